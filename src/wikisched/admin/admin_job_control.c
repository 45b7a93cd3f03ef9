/* Orders that end in a command to Slurm. Cancel and suspend are sent as they come. Run and resume
 * go through the planner and the checker, since they take resources. */
#include <stdlib.h>

#include <wikisched/core/explain.h>

#include "wikisched/admin/admin_run.h"
#include "wikisched/dispatch/action_send.h"
#include "wikisched/loop/hold_mirror.h"
#include "wikisched/loop/poller.h"
#include "wikisched/util/log_format.h"
#include "wikisched/util/node_mask.h"

enum {
    MOST_WATCH_MS = 20000,
};

struct job_command {
    struct admin_target *target;
    job_id job;
};

/* The jobs in `state` that a target stands for, valid until the next cycle. */
struct targets {
    const struct job **jobs;
    uint32_t count;
};

static struct targets targets_of(const struct admin_target *target, enum job_state state)
{
    const struct cycle *cycle = target->admin_run->daemon->cycle;
    const struct snapshot *snapshot = cycle->snapshot;
    struct targets targets = {0};
    const struct job *job = cycle_job(cycle, target->id);
    if (job && job->state == state)
        *APPEND(targets.jobs, targets.count) = job;
    for (uint32_t i = 0; target->whole_array && i < snapshot->job_count; i++)
        if (job_array(snapshot->jobs[i].id) == target->id && snapshot->jobs[i].state == state)
            *APPEND(targets.jobs, targets.count) = &snapshot->jobs[i];
    return targets;
}

static struct job_record *record_for(const struct admin_target *target, job_id job)
{
    return job_records_get(&target->admin_run->daemon->records, job, target->owner);
}

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct job_command *command = context;
    struct admin_target *target = command->target;
    struct admin_run *admin_run = target->admin_run;
    struct daemon *daemon = admin_run->daemon;
    bool suspend = admin_run->request.kind == ADMIN_SUSPEND;
    const char *done = suspend ? "suspended" : "cancelled";
    command_answered(daemon, command->job);
    if (outcome->result == LINK_DONE) {
        struct job_record *record = record_for(target, command->job);
        if (suspend)
            record->state = JOB_SUSPENDED;
        history_add(&daemon->history, command->job, "%s, by order of %s", done,
                    admin_run->request.author);
        if (!target->outcome.text)
            admin_target_done(target, "%s", done);
    } else {
        admin_target_failed(target, "job %s %s %s: %s", job_id_text(command->job).text,
                            outcome->result == LINK_UNKNOWN ? "may not have been" : "was not", done,
                            outcome->text);
    }
    if (--admin_run->commands == 0)
        admin_run_conclude(admin_run);
}

static void send_command(struct admin_target *target, enum link_action action, job_id job)
{
    struct admin_run *admin_run = target->admin_run;
    struct job_command *command = arena_alloc(&admin_run->arena, 1, sizeof *command);
    *command = (struct job_command){target, job};
    admin_run->commands++;
    record_for(target, job);
    command_sent(admin_run->daemon, job);
    link_send(admin_run->daemon->link, &(struct link_command){.action = action, .job = job},
              on_outcome, command);
}

/* A job that was preempted is already suspended. From now on only an admin resumes it. */
static void disown_suspensions(struct admin_target *target, struct record_changes *changes)
{
    for (enum job_state state = JOB_RUNNING; state <= JOB_SUSPENDED; state++) {
        struct targets targets = targets_of(target, state);
        for (uint32_t i = 0; i < targets.count; i++) {
            struct job_record *record = record_for(target, targets.jobs[i]->id);
            if (record->ext->saved.suspension != SUSPENSION_NONE) {
                record_changes_add(changes, record);
                suspension_apply(&target->admin_run->daemon->records, record,
                                 SUSPENSION_ADMIN_KEEPS, clock_wall());
            }
        }
        free(targets.jobs);
    }
}

static void suspend(struct admin_target *target)
{
    struct admin_run *admin_run = target->admin_run;
    struct targets running = targets_of(target, JOB_RUNNING);
    struct targets suspended = targets_of(target, JOB_SUSPENDED);
    for (uint32_t i = 0; i < running.count; i++)
        send_command(target, LINK_SUSPEND, running.jobs[i]->id);
    for (uint32_t i = 0; i < suspended.count; i++)
        history_add(&admin_run->daemon->history, suspended.jobs[i]->id,
                    "kept suspended, by order of %s", admin_run->request.author);
    if (!running.count && suspended.count)
        admin_target_done(target,
                          "was suspended already, and now stays suspended until 'wikictl resume'");
    else if (!running.count)
        admin_target_failed(target, "job %s is not running", job_id_text(target->id).text);
    free(running.jobs);
    free(suspended.jobs);
}

static void adopt_suspensions(struct admin_target *target, struct record_changes *changes)
{
    struct targets targets = targets_of(target, JOB_SUSPENDED);
    for (uint32_t i = 0; i < targets.count; i++) {
        struct job_record *record = record_for(target, targets.jobs[i]->id);
        record_changes_add(changes, record);
        suspension_apply(&target->admin_run->daemon->records, record, SUSPENSION_ADMIN_ENDS,
                         targets.jobs[i]->suspend_time);
        job_record_ext_mut(record)->retry.resume_after = 0;
    }
    if (targets.count)
        target->watched = targets.jobs[0]->id;
    else
        admin_target_failed(target, "job %s is not suspended", job_id_text(target->id).text);
    free(targets.jobs);
}

static void force(struct admin_target *target)
{
    const struct admin_request *request = &target->admin_run->request;
    struct daemon *daemon = target->admin_run->daemon;
    struct targets targets = targets_of(target, JOB_PENDING);
    uint32_t stand_in;
    bool is_unlisted = !cycle_job(daemon->cycle, target->id) && job_is_task(target->id) &&
                       cycle_find_stand_in(daemon->cycle, target->id, &stand_in);
    struct text fault = {0};
    if (request->nodes)
        free(node_mask_read(daemon->cycle->snapshot, request->nodes, &fault));
    if (fault.length) {
        admin_target_failed(target, "%s", fault.data);
    } else if (!targets.count && !is_unlisted) {
        admin_target_failed(target, "job %s is not waiting", job_id_text(target->id).text);
    } else {
        target->watched = is_unlisted ? target->id : targets.jobs[0]->id;
        struct job_record *record = record_for(target, target->watched);
        job_record_clear_retry(record);
        job_record_clear_forced(record);
        struct forced_start *forced = job_record_ext_mut(record)->forced =
            xcalloc(1, sizeof *forced);
        forced->in_reservations = request->in_reservations;
        replace_text(&forced->nodes, request->nodes);
    }
    free(fault.data);
    free(targets.jobs);
}

static void judge_run(struct admin_target *target, const struct job *job)
{
    struct admin_run *admin_run = target->admin_run;
    const struct cycle *cycle = admin_run->daemon->shown_cycle;
    struct short_text id = job_id_text(target->watched);
    const struct job_record *record =
        job_records_find(&admin_run->daemon->records, target->watched);
    if (!job || (job->state == JOB_FINISHED && !job->start_time)) {
        admin_target_failed(target, "job %s ended before it could start", id.text);
    } else if (job->flags & JOB_PREEMPTING) {
        admin_target_done(target, "will start as soon as the jobs that it preempted have ended");
    } else if (job->state != JOB_PENDING) {
        char *map = format_map(cycle->snapshot, job->map);
        admin_target_done(target, "started%s%s", *map ? " on " : "", map);
        free(map);
    } else if (record && record->ext->saved.refusal) {
        admin_target_failed(target, "job %s did not start: %s", id.text,
                            record->ext->saved.refusal);
    } else {
        uint32_t index = (uint32_t)(job - cycle->snapshot->jobs);
        admin_target_failed(target, "job %s cannot start now: %s", id.text,
                            plan_explain(cycle->plan, index, false, &admin_run->arena).text);
    }
}

static void judge(struct admin_target *target)
{
    struct daemon *daemon = target->admin_run->daemon;
    const struct job *job = cycle_job(daemon->shown_cycle, target->watched);
    if (target->admin_run->request.kind == ADMIN_RESUME) {
        admin_target_done(target, job && job->state == JOB_SUSPENDED
                                      ? "will resume once its CPUs are free"
                                      : "resumed");
        return;
    }
    if (poller_is_stale(daemon))
        admin_target_failed(target, "Slurm does not answer; job %s may still start",
                            job_id_text(target->watched).text);
    else
        judge_run(target, job);
    struct job_record *record = job_records_find(&daemon->records, target->watched);
    if (record && record->ext->forced) {
        job_record_clear_forced(record);
        replan_now(daemon);
    }
}

/* Whether the latest plan knew of the request, and nothing that it decided for the job is open. */
static bool has_settled(const struct admin_target *target)
{
    const struct daemon *daemon = target->admin_run->daemon;
    const struct job_record *record = job_records_find(&daemon->records, target->watched);
    uint32_t index;
    if (cycle_poll(daemon->cycle) <= target->admin_run->after_poll ||
        daemon->cycle != daemon->shown_cycle || (record && record->operation) ||
        hold_mirror_is_busy(daemon))
        return false;
    if (!cycle_find_job(daemon->cycle, target->watched, &index))
        return true;
    enum decision_kind decision_kind = daemon->cycle->plan->decisions[index].kind;
    return decision_kind != DECISION_START && decision_kind != DECISION_RESUME;
}

static void watch(void *context)
{
    struct admin_run *admin_run = context;
    struct daemon *daemon = admin_run->daemon;
    bool last_look =
        daemon->stopping || poller_is_stale(daemon) || clock_ms() > admin_run->deadline_ms;
    bool open = false;
    for (struct admin_target *target = admin_run->targets;
         target < END_OF(admin_run->targets, admin_run->target_count); target++) {
        if (!target->outcome.text && (last_look || has_settled(target)))
            judge(target);
        open = open || !target->outcome.text;
    }
    if (open)
        daemon_refresh(daemon, watch, admin_run);
    else
        admin_run_conclude(admin_run);
}

static void each_open_target(struct admin_run *admin_run, void (*step)(struct admin_target *))
{
    for (uint32_t i = 0; i < admin_run->target_count; i++)
        if (!admin_run->targets[i].outcome.text)
            step(&admin_run->targets[i]);
}

static void change_open_targets(struct admin_run *admin_run,
                                void (*step)(struct admin_target *, struct record_changes *))
{
    struct record_changes changes = {0};
    for (uint32_t i = 0; i < admin_run->target_count; i++)
        if (!admin_run->targets[i].outcome.text)
            step(&admin_run->targets[i], &changes);
    record_changes_commit(&changes, admin_run);
}

static void refuse_if_forbidden(struct admin_target *target)
{
    const struct admin_run *admin_run = target->admin_run;
    const char *why = daemon_why_not(
        admin_run->daemon, admin_run->request.kind == ADMIN_RUN ? ACT_SCHEDULE : ACT_MAINTAIN);
    if (why)
        admin_target_failed(target, "%s", why);
}

static void cancel(struct admin_target *target)
{
    send_command(target, LINK_CANCEL, target->id);
}

static void announce_watched(struct admin_target *target)
{
    const struct admin_request *request = &target->admin_run->request;
    history_add(&target->admin_run->daemon->history, target->watched, "is to %s, by order of %s",
                request->kind == ADMIN_RUN ? "start now" : "resume", request->author);
}

static void begin_watch(struct admin_run *admin_run)
{
    each_open_target(admin_run, announce_watched);
    admin_run->after_poll = admin_run->daemon->polls_begun;
    admin_run->deadline_ms = clock_ms() + MOST_WATCH_MS;
    replan_now(admin_run->daemon);
    watch(admin_run);
}

void admin_job_control(struct admin_run *admin_run)
{
    each_open_target(admin_run, refuse_if_forbidden);
    switch (admin_run->request.kind) {
    case ADMIN_RUN:
        each_open_target(admin_run, force);
        begin_watch(admin_run);
        return;
    case ADMIN_RESUME:
        change_open_targets(admin_run, adopt_suspensions);
        begin_watch(admin_run);
        return;
    case ADMIN_SUSPEND:
        change_open_targets(admin_run, disown_suspensions);
        each_open_target(admin_run, suspend);
        break;
    default:
        each_open_target(admin_run, cancel);
    }
    if (admin_run->commands == 0)
        admin_run_conclude(admin_run);
}
