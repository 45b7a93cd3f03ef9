#include "wikisched/dispatch/action_queue.h"

#include <stdlib.h>
#include <utlist.h>

#include "wikisched/dispatch/action_alloc.h"
#include "wikisched/dispatch/action_preempt.h"
#include "wikisched/dispatch/action_send.h"
#include "wikisched/dispatch/busy_nodes.h"
#include "wikisched/dispatch/journal.h"
#include "wikisched/dispatch/selector_memory.h"

enum {
    MOST_UNDER_WAY = 512,
    MOST_EXAMINED = 4096, /* at the head of the queue, in one turn of the loop */
};

struct action_queue {
    struct operation *queue; /* in order, up to PHASE_SENT */
    struct operation *settling;
    uint32_t queue_length;
    uv_idle_t dispatcher;
    struct busy_nodes spoiled;          /* by a failure since the last dispatch */
    struct busy_nodes blocked, batched; /* in one dispatch */

    bool submitting;
    struct busy_nodes uncertain; /* with starts that the plan's snapshot did not show */
    struct busy_nodes skipped;   /* with actions of the plan that were left out */
};

static void dispatch(uv_idle_t *dispatcher);

/* Waiting for the loop's next turn lets a whole batch of answers arrive first. */
void action_queue_dispatch_soon(struct daemon *daemon)
{
    uv_idle_start(&daemon->action_queue->dispatcher, dispatch);
}

struct operation *operation_create(struct daemon *daemon, enum action_kind kind,
                                   struct job_record *record)
{
    struct operation *operation = xcalloc(1, sizeof *operation);
    operation->daemon = daemon;
    operation->kind = kind;
    operation->job = record->id;
    record->operation = operation;
    DL_APPEND(daemon->action_queue->queue, operation);
    daemon->action_queue->queue_length++;
    return operation;
}

static void leave_queue(struct operation *operation)
{
    struct action_queue *action_queue = operation->daemon->action_queue;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist
    DL_DELETE(action_queue->queue, operation);
    action_queue->queue_length--;
}

static void destroy(struct operation *operation)
{
    /* Without their first component, the next dispatch drops the others. */
    for (struct operation *next = operation->next; next && next->phase == PHASE_FOLLOWING;
         next = next->next)
        next->phase = PHASE_QUEUED;
    if (operation->phase == PHASE_SETTLING)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist
        DL_DELETE(operation->daemon->action_queue->settling, operation);
    else
        leave_queue(operation);
    operation_record(operation)->operation = NULL;
    free(operation->words);
    free(operation->nodes);
    free(operation->shares);
    free(operation->partition);
    free(operation->reservation);
    free(operation->license);
    free(operation->victims);
    free(operation);
}

static void spoil_nodes(struct operation *operation)
{
    busy_nodes_add(&operation->daemon->action_queue->spoiled, operation);
    action_queue_dispatch_soon(operation->daemon);
}

void operation_abandon(struct operation *operation)
{
    spoil_nodes(operation);
    journal_erase(operation);
    replan_now(operation->daemon);
    destroy(operation);
}

void operation_settle(struct operation *operation, bool in_doubt)
{
    struct daemon *daemon = operation->daemon;
    leave_queue(operation);
    DL_APPEND(daemon->action_queue->settling, operation);
    operation->phase = PHASE_SETTLING;
    operation->settled_poll = daemon->polls_begun;
    operation->in_doubt = in_doubt;
    if (in_doubt)
        spoil_nodes(operation);
    journal_erase(operation);
    action_queue_dispatch_soon(daemon);
    replan_now(daemon);
}

/* A request or a refusal may have come since the plan was made. */
static bool still_wanted(const struct operation *operation)
{
    if (operation->kind == ACTION_RESUME)
        return daemon_may(operation->daemon, ACT_MAINTAIN) &&
               suspension_is_ours(operation_record(operation));
    return daemon_may(operation->daemon, ACT_SCHEDULE) &&
           operation_record(operation)->ext->saved.deferred_until <= clock_wall() &&
           !job_records_is_held(&operation->daemon->records, operation_record(operation));
}

static bool is_plain_start(const struct operation *operation)
{
    return operation->kind == ACTION_START && operation->victim_count == 0;
}

static void drop_spoiled(struct action_queue *action_queue)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(action_queue->queue, operation, next)
    {
        if (operation->phase == PHASE_QUEUED && busy_nodes_meets(&action_queue->spoiled, operation))
            operation_abandon(operation);
    }
    busy_nodes_clear(&action_queue->spoiled);
}

static bool is_component(const struct operation *operation, uint32_t leader, uint32_t offset)
{
    return operation && operation->phase == PHASE_QUEUED && operation->het_leader == leader &&
           operation->het_offset == offset;
}

/* The first component goes for all, once none of them has to wait. If one was dropped, all are. */
static bool try_to_begin_component(struct action_queue *action_queue, struct operation *operation)
{
    uint32_t leader = operation->het_leader, offset = operation->het_offset;
    bool wanted = offset == 0 || (operation != action_queue->queue &&
                                  is_component(operation->prev, leader, offset - 1));
    bool waits = offset > 0;
    const struct operation *component = operation;
    for (; offset < operation->het_size && wanted; offset++) {
        wanted = is_component(component, leader, offset) && still_wanted(component);
        waits |=
            wanted &&
            (busy_nodes_meets(&action_queue->blocked, component) ||
             (!is_plain_start(operation) && busy_nodes_meets(&action_queue->batched, component)));
        component = wanted ? component->next : NULL;
    }
    busy_nodes_add(&action_queue->blocked, operation);
    if (!wanted) {
        operation_abandon(operation);
    } else if (!waits && is_plain_start(operation)) {
        action_send_start(operation);
    } else if (!waits) {
        for (struct operation *next = operation->next; next != component; next = next->next)
            next->phase = PHASE_FOLLOWING;
        action_preempt_begin(operation);
    }
    return wanted && !waits;
}

/* Plain starts sent in one turn travel together and keep their order, so they may share nodes.
 * Returns whether it is now under way. */
static bool try_to_begin(struct action_queue *action_queue, struct operation *operation)
{
    if (operation->het_leader)
        return try_to_begin_component(action_queue, operation);
    bool plain = is_plain_start(operation);
    if (busy_nodes_meets(&action_queue->blocked, operation) ||
        (!plain && busy_nodes_meets(&action_queue->batched, operation))) {
        busy_nodes_add(&action_queue->blocked, operation);
        return false;
    }
    bool wanted = still_wanted(operation);
    busy_nodes_add(plain && wanted ? &action_queue->batched : &action_queue->blocked, operation);
    if (!wanted)
        operation_abandon(operation);
    else if (plain)
        action_send_start(operation);
    else if (operation->kind == ACTION_RESUME)
        action_send_resume(operation);
    else
        action_preempt_begin(operation);
    return wanted;
}

static void dispatch(uv_idle_t *dispatcher)
{
    struct daemon *daemon = dispatcher->data;
    struct action_queue *action_queue = daemon->action_queue;
    if (!action_queue->submitting)
        drop_spoiled(action_queue);
    uv_idle_stop(dispatcher);
    if (action_queue->submitting || daemon->stopping)
        return;

    busy_nodes_clear(&action_queue->blocked);
    busy_nodes_clear(&action_queue->batched);
    uint32_t under_way = 0, examined = 0;
    struct operation *operation, *next;
    DL_FOREACH_SAFE(action_queue->queue, operation, next)
    {
        if (under_way == MOST_UNDER_WAY || examined++ == MOST_EXAMINED)
            break;
        if (operation->phase == PHASE_QUEUED) {
            under_way += try_to_begin(action_queue, operation);
        } else if (!operation->in_grace && operation->phase != PHASE_FOLLOWING) {
            busy_nodes_add(&action_queue->blocked, operation);
            under_way += operation->phase != PHASE_WATCHING;
        }
    }
}

/* Slurm resumes a job onto busy cores without complaint, and a plan cannot know which cores a start
 * gets. So a resume waits until polls have shown every start on its nodes, including any that was
 * sent before an outage or by an earlier run of the daemon. */
static bool may_resume(const struct operation *operation, const struct busy_nodes *uncertain)
{
    struct daemon *daemon = operation->daemon;
    if (clock_ms() >= daemon->contact_ms + DOUBT_MS)
        return !busy_nodes_meets(uncertain, operation);
    replan_at_ms(daemon, daemon->contact_ms + DOUBT_MS);
    return false;
}

static void add_all(struct busy_nodes *set, const struct operation *list)
{
    for (; list; list = list->next)
        busy_nodes_add(set, list);
}

void action_queue_begin_plan(struct daemon *daemon)
{
    struct action_queue *action_queue = daemon->action_queue;
    action_queue->submitting = true;
    busy_nodes_clear(&action_queue->skipped);
    busy_nodes_clear(&action_queue->uncertain);
    add_all(&action_queue->uncertain, action_queue->queue);
    add_all(&action_queue->uncertain, action_queue->settling);
}

void action_queue_submit(struct daemon *daemon, const struct cycle *cycle,
                         const struct action *action)
{
    struct action_queue *action_queue = daemon->action_queue;
    const struct job *job = &cycle->snapshot->jobs[action->job];
    bool resume = action->kind == ACTION_RESUME;
    if (!daemon_may(daemon, resume ? ACT_MAINTAIN : ACT_SCHEDULE))
        return;
    struct operation *operation = operation_create(
        daemon, action->kind, job_records_for_job(&daemon->records, cycle->snapshot, job));
    if (resume)
        action_alloc_of_resume(operation, cycle, job);
    else
        action_alloc_of_start(operation, cycle, action);

    selector_memory_note_start(daemon, operation);
    if (busy_nodes_meets(&action_queue->skipped, operation) ||
        (resume && !may_resume(operation, &action_queue->uncertain))) {
        busy_nodes_add(&action_queue->skipped, operation);
        destroy(operation);
    } else if (!resume) {
        busy_nodes_add(&action_queue->uncertain, operation);
    }
}

void action_queue_end_plan(struct daemon *daemon)
{
    daemon->action_queue->submitting = false;
    action_queue_dispatch_soon(daemon);
}

void action_queue_drop_queued(struct daemon *daemon)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(daemon->action_queue->queue, operation, next)
    {
        if (operation->phase == PHASE_QUEUED)
            destroy(operation);
    }
}

void action_queue_review(struct daemon *daemon, const struct cycle *cycle)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(daemon->action_queue->settling, operation, next)
    {
        if (cycle_poll(cycle) > operation->settled_poll && action_send_review(operation, cycle))
            destroy(operation);
    }
    DL_FOREACH_SAFE(daemon->action_queue->queue, operation, next)
    {
        if (operation->phase == PHASE_WATCHING && cycle_poll(cycle) > operation->settled_poll)
            action_preempt_review(operation, cycle);
    }
}

void action_queue_overlay(struct daemon *daemon, struct cycle *cycle)
{
    const struct operation *operation;
    DL_FOREACH(daemon->action_queue->queue, operation)
    {
        action_alloc_overlay(operation, cycle);
    }
    DL_FOREACH(daemon->action_queue->settling, operation)
    {
        action_alloc_overlay(operation, cycle);
    }
}

uint32_t action_queue_count(const struct daemon *daemon)
{
    return daemon->action_queue->queue_length;
}

static bool any_in_phase(const struct daemon *daemon, enum phase phase)
{
    const struct operation *operation;
    DL_FOREACH(daemon->action_queue->queue, operation)
    {
        if (operation->phase == phase && !operation->in_grace)
            return true;
    }
    return false;
}

bool action_queue_await_answer(const struct daemon *daemon)
{
    return any_in_phase(daemon, PHASE_SENT) || any_in_phase(daemon, PHASE_PREEMPTING);
}

bool action_queue_await_poll(const struct daemon *daemon)
{
    return daemon->action_queue->settling || any_in_phase(daemon, PHASE_WATCHING);
}

void action_queue_open(struct daemon *daemon)
{
    daemon->action_queue = xcalloc(1, sizeof *daemon->action_queue);
    uv_idle_init(&daemon->loop, &daemon->action_queue->dispatcher);
    daemon->action_queue->dispatcher.data = daemon;
}

static void free_action_queue(uv_handle_t *dispatcher)
{
    struct action_queue *action_queue = ((struct daemon *)dispatcher->data)->action_queue;
    free(action_queue->spoiled.stamps);
    free(action_queue->blocked.stamps);
    free(action_queue->batched.stamps);
    free(action_queue->uncertain.stamps);
    free(action_queue->skipped.stamps);
    free(action_queue);
}

void action_queue_close(struct daemon *daemon)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(daemon->action_queue->queue, operation, next)
    {
        destroy(operation);
    }
    DL_FOREACH_SAFE(daemon->action_queue->settling, operation, next)
    {
        destroy(operation);
    }
    uv_close((uv_handle_t *)&daemon->action_queue->dispatcher, free_action_queue);
}
