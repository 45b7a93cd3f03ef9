#include "wikisched/loop/pipeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include <wikisched/core/explain.h>
#include <wikisched/core/scheduler.h>

#include "wikisched/dispatch/action_queue.h"
#include "wikisched/dispatch/heartbeat.h"
#include "wikisched/dispatch/selector_memory.h"
#include "wikisched/loop/hold_mirror.h"
#include "wikisched/loop/job_notes.h"
#include "wikisched/loop/overlay.h"
#include "wikisched/loop/overrun.h"
#include "wikisched/loop/reconcile.h"
#include "wikisched/loop/rejected_plan.h"
#include "wikisched/loop/shadow.h"
#include "wikisched/loop/usage_gap.h"
#include "wikisched/util/poll_rate.h"

enum {
    SLICE_MS = 4,
    PAUSE_MS = 1,
    STEPS_PER_LOOK_AT_CLOCK = 64,
    SAVE_REJECTION_MS = 10 * 60 * 1000,
    LATEST_REPLAN_MS = 60 * 1000,
};

enum progress {
    AGAIN, /* call it for its next item */
    LATER, /* the same, after a pause */
    NEXT_STAGE,
    OVER,
};

struct pipeline {
    struct daemon *daemon;
    void (*done)(struct daemon *daemon);
    uv_work_t work;
    uv_timer_t pause;
    size_t stage;
    uint32_t item;
    double cpu_seconds;

    struct cycle *cycle;
    struct job_record *next_record;
    struct job_record **records; /* by job; only match_record frees any, so these stay valid */
    bool nodes_moved, outdated;
    uint32_t unfinished_jobs;
    job_id newest_job;

    bool save_if_rejected, accepted;
    uint32_t culprit;
    struct text complaint;
    char *saved;
    double plan_seconds, plan_cpu_seconds;
    int64_t forecast_began_ms;
};

static double thread_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static enum progress take_snapshot(struct pipeline *pipeline)
{
    struct snapshot *snapshot = link_snapshot(pipeline->daemon->link);
    snapshot->now = clock_wall();
    cycle_take_snapshot(pipeline->cycle, snapshot);
    pipeline->records = xcalloc(snapshot->job_count, sizeof *pipeline->records);
    return NEXT_STAGE;
}

static enum progress review_action_queue(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    cycle_index_nodes(pipeline->cycle, daemon->node_names);
    action_queue_review(daemon, pipeline->cycle);
    hold_mirror_begin(daemon, pipeline->cycle);
    reconcile_history(daemon, pipeline->cycle);
    usage_gap_check(daemon, pipeline->cycle);
    pipeline->nodes_moved = daemon->cycle && !cycle_same_nodes(daemon->cycle, pipeline->cycle);
    pipeline->next_record = daemon->records.table;
    return NEXT_STAGE;
}

/* This misses a record that is made later in the pass. Whoever makes one asks for another plan. */
static enum progress match_record(struct pipeline *pipeline)
{
    struct job_record *record = pipeline->next_record;
    if (!record)
        return NEXT_STAGE;
    pipeline->next_record = record->hh.next;
    if (pipeline->nodes_moved)
        job_carryover_drop_priority_resv(&record->carryover);
    const struct job *job = reconcile_record(pipeline->daemon, pipeline->cycle, record);
    if (job)
        pipeline->records[job - pipeline->cycle->snapshot->jobs] = record;
    return AGAIN;
}

static enum progress prepare_job(struct pipeline *pipeline)
{
    struct cycle *cycle = pipeline->cycle;
    if (pipeline->item == cycle->snapshot->job_count) {
        overlay_cluster(pipeline->daemon, cycle);
        return NEXT_STAGE;
    }
    struct job *job = &cycle->snapshot->jobs[pipeline->item];
    struct job_record **record = &pipeline->records[pipeline->item];
    *record = reconcile_job(pipeline->daemon, cycle, job, *record);
    hold_mirror_observe(pipeline->daemon, cycle, job, *record);
    overlay_job(pipeline->daemon, cycle, job, *record);
    pipeline->unfinished_jobs += job->state != JOB_FINISHED;
    pipeline->newest_job = MAX(pipeline->newest_job, MAX(job->id, job_id_plain(job->slurm_number)));
    return AGAIN;
}

/* Queries may read the fairshare usage while the planner runs. */
static bool before_plan(void *context)
{
    struct pipeline *pipeline = context;
    uv_mutex_unlock(&pipeline->daemon->fairshare_lock);
    pipeline->plan_seconds = -clock_seconds();
    pipeline->plan_cpu_seconds = -thread_cpu_seconds();
    return true;
}

static void after_plan(void *context)
{
    struct pipeline *pipeline = context;
    pipeline->plan_seconds += clock_seconds();
    pipeline->plan_cpu_seconds += thread_cpu_seconds();
    uv_mutex_lock(&pipeline->daemon->fairshare_lock);
}

static struct scheduler scheduler_of(struct pipeline *pipeline)
{
    return (struct scheduler){.fairshare = pipeline->daemon->fairshare,
                              .predictor = pipeline->daemon->predictor,
                              .wait_history = pipeline->daemon->wait_history,
                              .before_plan = before_plan,
                              .after_plan = after_plan,
                              .context = pipeline};
}

static enum progress plan_and_check(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    struct cycle *cycle = pipeline->cycle;
    const struct scheduler scheduler = scheduler_of(pipeline);
    uv_mutex_lock(&daemon->fairshare_lock);
    struct step_result step = scheduler_step(&scheduler, cycle->snapshot, &cycle->config->policy);
    uv_mutex_unlock(&daemon->fairshare_lock);
    cycle->plan = step.plan;
    pipeline->accepted = !step.rejected;
    pipeline->complaint = step.complaint;
    pipeline->culprit = step.culprit;
    if (!pipeline->accepted && pipeline->save_if_rejected)
        pipeline->saved = rejected_plan_save(cycle);
    return NEXT_STAGE;
}

static enum progress ask_selector(struct pipeline *pipeline)
{
    if (!pipeline->accepted)
        return NEXT_STAGE;
    if (pipeline->item == 0)
        selector_memory_ask(pipeline->daemon, pipeline->cycle);
    enum plan_standing standing = selector_memory_standing(pipeline->daemon);
    return standing == PLAN_AWAITS_ANSWERS ? LATER : standing == PLAN_STANDS ? NEXT_STAGE : OVER;
}

static void reject(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    daemon->status.counters.rejected_plans++;
    log_error("the checker rejected a plan, which is a bug in wikisched: %s",
              pipeline->complaint.data ? pipeline->complaint.data : "");
    if (pipeline->saved) {
        log_error("%s", pipeline->saved);
        daemon->next_rejection_save_ms = clock_ms() + SAVE_REJECTION_MS;
    }
    if (rejected_plan_quarantine(daemon, pipeline->cycle, pipeline->culprit, ++daemon->rejections))
        replan_now(daemon);
    else
        replan_at_ms(daemon, clock_ms() + backoff(1000, daemon->rejections, LATEST_REPLAN_MS));
}

static enum progress publish(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    struct cycle *cycle = pipeline->cycle;
    struct pass_timing *timing = &daemon->status.last_pass;
    daemon->status.counters.plans++;
    daemon->status.waits = wait_history_totals(daemon->wait_history);
    daemon->status.counters.plan_seconds += pipeline->plan_seconds;
    timing->plan_seconds = pipeline->plan_seconds;
    timing->plan_cpu_seconds = pipeline->plan_cpu_seconds;
    if (!pipeline->accepted) {
        reject(pipeline);
        return OVER;
    }
    daemon->rejections = 0;
    cycle_release(daemon->cycle);
    daemon->cycle = cycle_retain(cycle);
    timing->nodes = cycle->snapshot->node_count;
    timing->jobs = pipeline->unfinished_jobs;
    daemon->newest_job = MAX(daemon->newest_job, pipeline->newest_job);

    log_detail(LOG_PASSES, "planned %u jobs on %u nodes in %.3f s: %u actions", timing->jobs,
               timing->nodes, timing->plan_seconds, cycle->plan->action_count);
    replan_at(daemon, MAX(cycle->plan->next_change, cycle->snapshot->now + 1));
    heartbeat_update(daemon);
    action_queue_begin_plan(daemon);
    return NEXT_STAGE;
}

static bool is_current(const struct pipeline *pipeline)
{
    return !pipeline->outdated && !pipeline->daemon->stopping;
}

static enum progress take_action(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    const struct plan *plan = pipeline->cycle->plan;
    if (pipeline->item == plan->action_count || !is_current(pipeline)) {
        action_queue_end_plan(daemon);
        return NEXT_STAGE;
    }
    if (daemon_in_shadow(daemon))
        shadow_log(daemon, plan, &plan->actions[pipeline->item]);
    else
        action_queue_submit(daemon, pipeline->cycle, &plan->actions[pipeline->item]);
    return AGAIN;
}

static enum progress follow_up_job(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    const struct cycle *cycle = pipeline->cycle;
    uint32_t index = pipeline->item;
    if (index == cycle->snapshot->job_count) {
        hold_mirror_send(daemon);
        pipeline->forecast_began_ms = clock_ms();
        job_notes_go_on(daemon);
        return NEXT_STAGE;
    }
    hold_mirror_check(daemon, cycle, &cycle->snapshot->jobs[index], pipeline->records[index]);
    bool acting = !pipeline->outdated && daemon_may(daemon, ACT_SCHEDULE);
    remember_job(daemon, cycle->plan, index, pipeline->records[index], acting);
    if (acting)
        overrun_check(daemon, cycle, &cycle->snapshot->jobs[index]);
    return AGAIN;
}

static enum progress forecast(struct pipeline *pipeline)
{
    const struct scheduler scheduler = scheduler_of(pipeline);
    plan_forecast(pipeline->cycle->plan);
    scheduler_note_start_times(&scheduler, pipeline->cycle->plan);
    return NEXT_STAGE;
}

static enum progress show(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    daemon->forecast_ms = clock_ms() - pipeline->forecast_began_ms;
    cycle_release(daemon->shown_cycle);
    daemon->shown_cycle = cycle_retain(pipeline->cycle);
    daemon->hooks.cycle_shown(daemon);
    job_notes_new_plan(daemon);
    return OVER;
}

static const struct {
    enum progress (*step)(struct pipeline *pipeline);
    bool on_worker;
} stages[] = {
    {take_snapshot, true},  {review_action_queue, false},
    {match_record, false},  {prepare_job, false},
    {plan_and_check, true}, {ask_selector, false},
    {publish, false},       {take_action, false},
    {follow_up_job, false}, {forecast, true},
    {show, false},
};

static void free_pipeline(uv_handle_t *pause)
{
    free(pause->data);
}

static void finish(struct pipeline *pipeline)
{
    struct daemon *daemon = pipeline->daemon;
    daemon->pipeline = NULL;
    daemon->planning_cost = pipeline->cpu_seconds;
    cycle_release(pipeline->cycle);
    free(pipeline->records);
    free(pipeline->complaint.data);
    free(pipeline->saved);
    uv_close((uv_handle_t *)&pipeline->pause, free_pipeline);
    pipeline->done(daemon);
}

static void proceed(struct pipeline *pipeline);

static void work(uv_work_t *request)
{
    struct pipeline *pipeline = request->data;
    double before = thread_cpu_seconds();
    stages[pipeline->stage++].step(pipeline);
    pipeline->cpu_seconds += thread_cpu_seconds() - before;
}

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    proceed(request->data);
}

static void after_pause(uv_timer_t *pause)
{
    proceed(pause->data);
}

static enum progress run_slice(struct pipeline *pipeline)
{
    int64_t until_ms = clock_ms() + SLICE_MS;
    while (!stages[pipeline->stage].on_worker) {
        enum progress progress = stages[pipeline->stage].step(pipeline);
        if (progress == OVER)
            return OVER;
        pipeline->stage += progress == NEXT_STAGE;
        pipeline->item = progress == NEXT_STAGE ? 0 : pipeline->item + 1;
        if (progress == LATER ||
            (pipeline->item % STEPS_PER_LOOK_AT_CLOCK == 0 && clock_ms() >= until_ms))
            return AGAIN;
    }
    return NEXT_STAGE;
}

static void proceed(struct pipeline *pipeline)
{
    uv_loop_t *loop = &pipeline->daemon->loop;
    double before = thread_cpu_seconds();
    enum progress progress = run_slice(pipeline);
    pipeline->cpu_seconds += thread_cpu_seconds() - before;
    uv_update_time(loop);
    if (progress == OVER)
        finish(pipeline);
    else if (progress == AGAIN)
        uv_timer_start(&pipeline->pause, after_pause, PAUSE_MS, 0);
    else
        uv_queue_work(loop, &pipeline->work, work, after_work);
}

void pipeline_begin(struct daemon *daemon, void (*done)(struct daemon *daemon))
{
    struct pipeline *pipeline = xcalloc(1, sizeof *pipeline);
    *pipeline = (struct pipeline){
        .daemon = daemon,
        .done = done,
        .work.data = pipeline,
        .pause.data = pipeline,
        .cycle = cycle_create(daemon->config, daemon->polls_begun),
        .save_if_rejected = clock_ms() >= daemon->next_rejection_save_ms,
    };
    uv_timer_init(&daemon->loop, &pipeline->pause);
    daemon->pipeline = pipeline;
    daemon->forecast_ms = 0;
    overlay_name_special_tasks(daemon);
    proceed(pipeline);
}

void pipeline_outdate(struct daemon *daemon)
{
    if (daemon->pipeline)
        daemon->pipeline->outdated = true;
}
