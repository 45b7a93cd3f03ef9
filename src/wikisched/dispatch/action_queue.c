#include "wikisched/dispatch/action_queue.h"

#include <stdlib.h>
#include <utlist.h>

#include "wikisched/dispatch/action_alloc.h"
#include "wikisched/dispatch/action_preempt.h"
#include "wikisched/dispatch/action_send.h"
#include "wikisched/dispatch/busy_nodes.h"
#include "wikisched/dispatch/journal.h"
#include "wikisched/loop/poller.h"

enum {
    MOST_UNDER_WAY = 512,
    MOST_EXAMINED = 4096, /* at the head of the queue, in one turn of the loop */
};

struct operations {
    struct operation *queue; /* in order, up to PHASE_SENT */
    struct operation *settling;
    uint32_t queue_length;
    uv_idle_t dispatcher;
    struct node_set spoiled;          /* by a failure since the last dispatch */
    struct node_set blocked, batched; /* in one dispatch */

    bool submitting;
    struct node_set uncertain; /* with starts that the plan's snapshot did not show */
    struct node_set skipped;   /* with actions of the plan that were left out */
};

static void dispatch(uv_idle_t *dispatcher);

/* Waiting for the loop's next turn lets a whole batch of answers arrive first. */
static void dispatch_soon(struct daemon *daemon)
{
    uv_idle_start(&daemon->operations->dispatcher, dispatch);
}

struct operation *operation_create(struct daemon *daemon, enum action_kind kind,
                                   struct record *record)
{
    struct operation *operation = xcalloc(1, sizeof *operation);
    operation->daemon = daemon;
    operation->kind = kind;
    operation->job = record->id;
    record->operation = operation;
    DL_APPEND(daemon->operations->queue, operation);
    daemon->operations->queue_length++;
    return operation;
}

static void leave_queue(struct operation *operation)
{
    struct operations *operations = operation->daemon->operations;
    DL_DELETE(operations->queue, operation);
    operations->queue_length--;
}

static void destroy(struct operation *operation)
{
    if (operation->phase == PHASE_SETTLING)
        DL_DELETE(operation->daemon->operations->settling, operation);
    else
        leave_queue(operation);
    operation_record(operation)->operation = NULL;
    free(operation->words);
    free(operation->nodes);
    free(operation->shares);
    free(operation->partition);
    free(operation->victims);
    free(operation);
}

static void spoil_nodes(struct operation *operation)
{
    node_set_add(&operation->daemon->operations->spoiled, operation);
    dispatch_soon(operation->daemon);
}

void operation_abandon(struct operation *operation)
{
    spoil_nodes(operation);
    journal_erase(operation);
    pass_replan(operation->daemon);
    destroy(operation);
}

void operation_settle(struct operation *operation, bool in_doubt)
{
    struct daemon *daemon = operation->daemon;
    leave_queue(operation);
    DL_APPEND(daemon->operations->settling, operation);
    operation->phase = PHASE_SETTLING;
    operation->settled_poll = daemon->polls_begun;
    operation->in_doubt = in_doubt;
    if (in_doubt)
        spoil_nodes(operation);
    journal_erase(operation);
    dispatch_soon(daemon);
    pass_replan(daemon);
}

/* An order or a refusal may have come since the plan was made. */
static bool still_wanted(const struct operation *operation)
{
    if (operation->kind == ACTION_RESUME)
        return record_owns_suspension(operation_record(operation));
    return !operation->daemon->paused &&
           operation_record(operation)->extras->saved.deferred_until <= clock_wall() &&
           !records_holds(&operation->daemon->records, operation->job);
}

static bool is_plain_start(const struct operation *operation)
{
    return operation->kind == ACTION_START && operation->victim_count == 0;
}

static void drop_spoiled(struct operations *operations)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(operations->queue, operation, next)
    {
        if (operation->phase == PHASE_QUEUED && node_set_meets(&operations->spoiled, operation))
            operation_abandon(operation);
    }
    node_set_clear(&operations->spoiled);
}

/* Plain starts sent in one turn travel together and keep their order, so they may share nodes.
 * Returns whether it is now under way. */
static bool try_to_begin(struct operations *operations, struct operation *operation)
{
    bool plain = is_plain_start(operation);
    if (node_set_meets(&operations->blocked, operation) ||
        (!plain && node_set_meets(&operations->batched, operation))) {
        node_set_add(&operations->blocked, operation);
        return false;
    }
    bool wanted = still_wanted(operation);
    node_set_add(plain && wanted ? &operations->batched : &operations->blocked, operation);
    if (!wanted)
        operation_abandon(operation);
    else if (plain)
        delivery_send_start(operation);
    else if (operation->kind == ACTION_RESUME)
        delivery_send_resume(operation);
    else
        preempt_begin(operation);
    return wanted;
}

static void dispatch(uv_idle_t *dispatcher)
{
    struct daemon *daemon = dispatcher->data;
    struct operations *operations = daemon->operations;
    if (!operations->submitting)
        drop_spoiled(operations);
    uv_idle_stop(dispatcher);
    if (operations->submitting || daemon->stopping)
        return;

    node_set_clear(&operations->blocked);
    node_set_clear(&operations->batched);
    uint32_t under_way = 0, examined = 0;
    struct operation *operation, *next;
    DL_FOREACH_SAFE(operations->queue, operation, next)
    {
        if (under_way == MOST_UNDER_WAY || examined++ == MOST_EXAMINED)
            break;
        if (operation->phase == PHASE_QUEUED) {
            under_way += try_to_begin(operations, operation);
        } else {
            node_set_add(&operations->blocked, operation);
            under_way += operation->phase != PHASE_WATCHING;
        }
    }
}

/* Slurm resumes a job onto busy cores without complaint, and a plan cannot know which cores a start
 * gets. So a resume waits until polls have shown every start on its nodes, including any that was
 * sent before an outage or by an earlier run of the daemon. */
static bool may_resume(const struct operation *operation, const struct node_set *uncertain)
{
    struct daemon *daemon = operation->daemon;
    if (clock_ms() >= daemon->contact_ms + DOUBT_MS)
        return !node_set_meets(uncertain, operation);
    pass_replan_at_ms(daemon, daemon->contact_ms + DOUBT_MS);
    return false;
}

static void add_all(struct node_set *set, const struct operation *list)
{
    for (; list; list = list->next)
        node_set_add(set, list);
}

void operations_begin_plan(struct daemon *daemon)
{
    struct operations *operations = daemon->operations;
    operations->submitting = true;
    node_set_clear(&operations->skipped);
    node_set_clear(&operations->uncertain);
    add_all(&operations->uncertain, operations->queue);
    add_all(&operations->uncertain, operations->settling);
}

void operations_submit(struct daemon *daemon, const struct cycle *cycle,
                       const struct action *action)
{
    struct operations *operations = daemon->operations;
    const struct job *job = &cycle->snapshot->jobs[action->job];
    bool resume = action->kind == ACTION_RESUME;
    if (!resume && daemon->paused)
        return;
    struct operation *operation = operation_create(
        daemon, action->kind, records_for_job(&daemon->records, cycle->snapshot, job));
    if (resume)
        placement_of_resume(operation, cycle, job);
    else
        placement_of_start(operation, cycle, action);

    if (node_set_meets(&operations->skipped, operation) ||
        (resume && !may_resume(operation, &operations->uncertain))) {
        node_set_add(&operations->skipped, operation);
        destroy(operation);
    } else if (!resume) {
        node_set_add(&operations->uncertain, operation);
    }
}

void operations_end_plan(struct daemon *daemon)
{
    daemon->operations->submitting = false;
    dispatch_soon(daemon);
}

void operations_drop_queued(struct daemon *daemon)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(daemon->operations->queue, operation, next)
    {
        if (operation->phase == PHASE_QUEUED)
            destroy(operation);
    }
}

void operations_review(struct daemon *daemon, const struct cycle *cycle)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(daemon->operations->settling, operation, next)
    {
        if (cycle_poll(cycle) > operation->settled_poll && delivery_review(operation, cycle))
            destroy(operation);
    }
    DL_FOREACH_SAFE(daemon->operations->queue, operation, next)
    {
        if (operation->phase == PHASE_WATCHING && cycle_poll(cycle) > operation->settled_poll)
            preempt_review(operation, cycle);
    }
}

void operations_overlay(struct daemon *daemon, struct cycle *cycle)
{
    const struct operation *operation;
    DL_FOREACH(daemon->operations->queue, operation)
    {
        placement_overlay(operation, cycle);
    }
    DL_FOREACH(daemon->operations->settling, operation)
    {
        placement_overlay(operation, cycle);
    }
}

uint32_t operations_count(const struct daemon *daemon)
{
    return daemon->operations->queue_length;
}

static bool any_in_phase(const struct daemon *daemon, enum phase phase)
{
    const struct operation *operation;
    DL_SEARCH_SCALAR(daemon->operations->queue, operation, phase, phase);
    return operation != NULL;
}

bool operations_await_answer(const struct daemon *daemon)
{
    return any_in_phase(daemon, PHASE_SENT) || any_in_phase(daemon, PHASE_PREEMPTING);
}

bool operations_await_poll(const struct daemon *daemon)
{
    return daemon->operations->settling || any_in_phase(daemon, PHASE_WATCHING);
}

void operations_open(struct daemon *daemon)
{
    daemon->operations = xcalloc(1, sizeof *daemon->operations);
    uv_idle_init(&daemon->loop, &daemon->operations->dispatcher);
    daemon->operations->dispatcher.data = daemon;
}

static void free_operations(uv_handle_t *dispatcher)
{
    struct operations *operations = ((struct daemon *)dispatcher->data)->operations;
    free(operations->spoiled.stamps);
    free(operations->blocked.stamps);
    free(operations->batched.stamps);
    free(operations->uncertain.stamps);
    free(operations->skipped.stamps);
    free(operations);
}

void operations_close(struct daemon *daemon)
{
    struct operation *operation, *next;
    DL_FOREACH_SAFE(daemon->operations->queue, operation, next)
    {
        destroy(operation);
    }
    DL_FOREACH_SAFE(daemon->operations->settling, operation, next)
    {
        destroy(operation);
    }
    uv_close((uv_handle_t *)&daemon->operations->dispatcher, free_operations);
}
