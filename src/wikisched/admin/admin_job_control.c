/* Orders that end in a command to Slurm. Cancel and suspend are sent as they come. Run and resume
 * go through the planner and the checker, since they take resources. */
#include <stdlib.h>

#include <wikisched/core/explain.h>

#include "wikisched/admin/admin_run.h"
#include "wikisched/dispatch/action_send.h"
#include "wikisched/loop/poller.h"
#include "wikisched/util/log_format.h"
#include "wikisched/util/node_mask.h"

enum {
    MOST_WATCH_MS = 20000,
};

struct command {
    struct item *item;
    job_id job;
};

/* The jobs in `state` that an item stands for, valid until the next cycle. */
struct targets {
    const struct job **jobs;
    uint32_t count;
};

static struct targets targets_of(const struct item *item, enum job_state state)
{
    const struct cycle *cycle = item->errand->daemon->cycle;
    const struct snapshot *snapshot = cycle->snapshot;
    struct targets targets = {0};
    const struct job *job = cycle_job(cycle, item->target);
    if (job && job->state == state)
        *APPEND(targets.jobs, targets.count) = job;
    for (uint32_t i = 0; item->whole_array && i < snapshot->job_count; i++)
        if (job_array(snapshot->jobs[i].id) == item->target && snapshot->jobs[i].state == state)
            *APPEND(targets.jobs, targets.count) = &snapshot->jobs[i];
    return targets;
}

static struct record *record_for(const struct item *item, job_id job)
{
    return records_get(&item->errand->daemon->records, job, item->owner);
}

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct command *command = context;
    struct item *item = command->item;
    struct errand *errand = item->errand;
    struct daemon *daemon = errand->daemon;
    bool suspend = errand->order.kind == ORDER_SUSPEND;
    const char *done = suspend ? "suspended" : "cancelled";
    command_answered(daemon, command->job);
    if (outcome->result == LINK_DONE) {
        struct record *record = record_for(item, command->job);
        if (suspend)
            record->state = JOB_SUSPENDED;
        history_tell(&daemon->history, command->job, "%s, by order of %s", done,
                     errand->order.author);
        if (!item->outcome.text)
            item_done(item, "%s", done);
    } else {
        item_failed(item, "job %s %s %s: %s", job_id_text(command->job).text,
                    outcome->result == LINK_UNKNOWN ? "may not have been" : "was not", done,
                    outcome->text);
    }
    if (--errand->commands == 0)
        errand_conclude(errand);
}

static void send_command(struct item *item, enum link_action action, job_id job)
{
    struct errand *errand = item->errand;
    struct command *command = arena_alloc(&errand->arena, 1, sizeof *command);
    *command = (struct command){item, job};
    errand->commands++;
    record_for(item, job);
    command_sent(errand->daemon, job);
    link_send(errand->daemon->link, &(struct link_command){.action = action, .job = job},
              on_outcome, command);
}

/* A job that was preempted only changes hands: it is now the admin's to resume. */
static void disown_suspensions(struct item *item, struct changes *changes)
{
    for (enum job_state state = JOB_RUNNING; state <= JOB_SUSPENDED; state++) {
        struct targets targets = targets_of(item, state);
        for (uint32_t i = 0; i < targets.count; i++) {
            struct record *record = record_for(item, targets.jobs[i]->id);
            if (record->extras->saved.suspension != SUSPENSION_NONE) {
                changes_add(changes, record);
                record_amend(record)->saved.suspension = SUSPENSION_NONE;
            }
        }
        free(targets.jobs);
    }
}

static void suspend(struct item *item)
{
    struct errand *errand = item->errand;
    struct targets running = targets_of(item, JOB_RUNNING);
    struct targets suspended = targets_of(item, JOB_SUSPENDED);
    for (uint32_t i = 0; i < running.count; i++)
        send_command(item, LINK_SUSPEND, running.jobs[i]->id);
    for (uint32_t i = 0; i < suspended.count; i++)
        history_tell(&errand->daemon->history, suspended.jobs[i]->id,
                     "kept suspended, by order of %s", errand->order.author);
    if (!running.count && suspended.count)
        item_done(item, "was suspended already, and now stays so until it is resumed");
    else if (!running.count)
        item_failed(item, "job %s is not running", job_id_text(item->target).text);
    free(running.jobs);
    free(suspended.jobs);
}

static void adopt_suspensions(struct item *item, struct changes *changes)
{
    struct targets targets = targets_of(item, JOB_SUSPENDED);
    for (uint32_t i = 0; i < targets.count; i++) {
        struct record *record = record_for(item, targets.jobs[i]->id);
        changes_add(changes, record);
        struct extras *extras = record_amend(record);
        extras->saved.suspension = SUSPENSION_SEEN;
        extras->saved.suspend_sent_time = extras->saved.suspend_time =
            targets.jobs[i]->suspend_time;
        extras->saved.preemptor = 0;
        extras->setbacks.resume_after = 0;
    }
    if (targets.count)
        item->watched = targets.jobs[0]->id;
    else
        item_failed(item, "job %s is not suspended", job_id_text(item->target).text);
    free(targets.jobs);
}

static void force(struct item *item)
{
    const struct order *order = &item->errand->order;
    struct daemon *daemon = item->errand->daemon;
    struct targets targets = targets_of(item, JOB_PENDING);
    struct text fault = {0};
    if (order->nodes)
        free(node_marks_read(daemon->cycle->snapshot, order->nodes, &fault));
    if (daemon->paused) {
        item_failed(item, "scheduling is paused; `wikictl continue` ends that");
    } else if (fault.length) {
        item_failed(item, "%s", fault.data);
    } else if (!targets.count) {
        item_failed(item, "job %s is not waiting", job_id_text(item->target).text);
    } else {
        item->watched = targets.jobs[0]->id;
        struct record *record = record_for(item, item->watched);
        record_clear_setbacks(record);
        record_clear_forced(record);
        struct forced_start *forced = record_amend(record)->forced = xcalloc(1, sizeof *forced);
        forced->in_reservations = order->in_reservations;
        replace_text(&forced->nodes, order->nodes);
    }
    free(fault.data);
    free(targets.jobs);
}

static void judge_run(struct item *item, const struct job *job)
{
    struct errand *errand = item->errand;
    const struct cycle *cycle = errand->daemon->cycle;
    struct short_text id = job_id_text(item->watched);
    const struct record *record = records_find(&errand->daemon->records, item->watched);
    if (!job || (job->state == JOB_FINISHED && !job->start_time)) {
        item_failed(item, "job %s ended before it could start", id.text);
    } else if (job->flags & JOB_PREEMPTING) {
        item_done(item, "will start as soon as the jobs that it preempted have ended");
    } else if (job->state != JOB_PENDING) {
        char *map = word_map(cycle->snapshot, job->map);
        item_done(item, "started%s%s", *map ? " on " : "", map);
        free(map);
    } else if (record && record->extras->saved.refusal) {
        item_failed(item, "job %s did not start: %s", id.text, record->extras->saved.refusal);
    } else {
        uint32_t index = (uint32_t)(job - cycle->snapshot->jobs);
        item_failed(item, "job %s cannot start now: %s", id.text,
                    plan_explain(cycle->plan, index, false, &errand->arena).text);
    }
}

static void judge(struct item *item)
{
    struct daemon *daemon = item->errand->daemon;
    const struct job *job = cycle_job(daemon->cycle, item->watched);
    if (item->errand->order.kind == ORDER_RESUME) {
        item_done(item, job && job->state == JOB_SUSPENDED ? "will resume once its CPUs are free"
                                                           : "resumed");
        return;
    }
    if (pass_is_stale(daemon))
        item_failed(item, "Slurm does not answer; job %s may yet start",
                    job_id_text(item->watched).text);
    else
        judge_run(item, job);
    struct record *record = records_find(&daemon->records, item->watched);
    if (record && record->extras->forced) {
        record_clear_forced(record);
        pass_replan(daemon);
    }
}

/* Whether the latest plan knew of the order, and nothing that it decided for the job is open. */
static bool has_settled(const struct item *item)
{
    const struct daemon *daemon = item->errand->daemon;
    const struct record *record = records_find(&daemon->records, item->watched);
    uint32_t index;
    if (cycle_poll(daemon->cycle) <= item->errand->after_poll || (record && record->operation))
        return false;
    if (!cycle_find_job(daemon->cycle, item->watched, &index))
        return true;
    enum decision_kind decision_kind = daemon->cycle->plan->decisions[index].kind;
    return decision_kind != DECISION_START && decision_kind != DECISION_RESUME;
}

static void watch(void *context)
{
    struct errand *errand = context;
    struct daemon *daemon = errand->daemon;
    bool last_look = daemon->stopping || pass_is_stale(daemon) || clock_ms() > errand->deadline_ms;
    bool open = false;
    for (struct item *item = errand->items; item < errand->items + errand->item_count; item++) {
        if (!item->outcome.text && (last_look || has_settled(item)))
            judge(item);
        open = open || !item->outcome.text;
    }
    if (open)
        daemon_refresh(daemon, watch, errand);
    else
        errand_conclude(errand);
}

static void each_open_item(struct errand *errand, void (*step)(struct item *))
{
    for (uint32_t i = 0; i < errand->item_count; i++)
        if (!errand->items[i].outcome.text)
            step(&errand->items[i]);
}

static void change_open_items(struct errand *errand, void (*step)(struct item *, struct changes *))
{
    struct changes changes = {0};
    for (uint32_t i = 0; i < errand->item_count; i++)
        if (!errand->items[i].outcome.text)
            step(&errand->items[i], &changes);
    changes_commit(&changes, errand);
}

static void refuse_in_shadow(struct item *item)
{
    item_failed(item, "SERVERMODE is TEST, so nothing in Slurm is changed");
}

static void cancel(struct item *item)
{
    send_command(item, LINK_CANCEL, item->target);
}

static void announce_watched(struct item *item)
{
    const struct order *order = &item->errand->order;
    history_tell(&item->errand->daemon->history, item->watched, "is to %s, by order of %s",
                 order->kind == ORDER_RUN ? "start now" : "resume", order->author);
}

static void begin_watch(struct errand *errand)
{
    each_open_item(errand, announce_watched);
    errand->after_poll = errand->daemon->polls_begun;
    errand->deadline_ms = clock_ms() + MOST_WATCH_MS;
    pass_replan(errand->daemon);
    watch(errand);
}

void errand_command(struct errand *errand)
{
    if (daemon_in_shadow(errand->daemon))
        each_open_item(errand, refuse_in_shadow);
    switch (errand->order.kind) {
    case ORDER_RUN:
        each_open_item(errand, force);
        begin_watch(errand);
        return;
    case ORDER_RESUME:
        change_open_items(errand, adopt_suspensions);
        begin_watch(errand);
        return;
    case ORDER_SUSPEND:
        change_open_items(errand, disown_suspensions);
        each_open_item(errand, suspend);
        break;
    default:
        each_open_item(errand, cancel);
    }
    if (errand->commands == 0)
        errand_conclude(errand);
}
