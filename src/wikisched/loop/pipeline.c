#include "wikisched/loop/pipeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include <wikisched/core/check.h>

#include "wikisched/control/control.h"
#include "wikisched/dispatch/action_queue.h"
#include "wikisched/loop/job_comment.h"
#include "wikisched/loop/overlay.h"
#include "wikisched/loop/overrun.h"
#include "wikisched/loop/poller.h"
#include "wikisched/loop/reconcile.h"
#include "wikisched/loop/rejected_plan.h"
#include "wikisched/loop/shadow.h"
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
    NEXT_STAGE,
    OVER,
};

struct planning {
    struct daemon *daemon;
    void (*done)(struct daemon *daemon);
    uv_work_t work;
    uv_timer_t pause;
    size_t stage;
    uint32_t item;
    double cpu_seconds;

    struct cycle *cycle;
    struct record *next_record;
    struct record **records; /* by job; only match_record frees any, so these stay valid */
    bool nodes_moved, outdated;
    uint32_t unfinished_jobs;
    job_id newest_job;

    bool save_if_rejected, accepted;
    uint32_t culprit;
    struct text complaint;
    char *saved;
    double plan_seconds, plan_cpu_seconds;
};

static double thread_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static enum progress take_snapshot(struct planning *planning)
{
    struct snapshot *snapshot = link_snapshot(planning->daemon->link);
    cycle_take_snapshot(planning->cycle, snapshot);
    planning->records = xcalloc(snapshot->job_count, sizeof *planning->records);
    return NEXT_STAGE;
}

static enum progress review_operations(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    cycle_index_nodes(planning->cycle, daemon->node_names);
    operations_review(daemon, planning->cycle);
    planning->nodes_moved = daemon->cycle && !cycle_same_nodes(daemon->cycle, planning->cycle);
    planning->next_record = daemon->records.table;
    return NEXT_STAGE;
}

/* A record made after this is missed, but whatever makes one that matters asks for another plan. */
static enum progress match_record(struct planning *planning)
{
    struct record *record = planning->next_record;
    if (!record)
        return NEXT_STAGE;
    planning->next_record = record->hh.next;
    if (planning->nodes_moved)
        job_carryover_drop_priority_resv(&record->memory);
    const struct job *job = observe_record(planning->daemon, planning->cycle, record);
    if (job)
        planning->records[job - planning->cycle->snapshot->jobs] = record;
    return AGAIN;
}

static enum progress prepare_job(struct planning *planning)
{
    struct cycle *cycle = planning->cycle;
    if (planning->item == cycle->snapshot->job_count) {
        overlay_cluster(planning->daemon, cycle);
        return NEXT_STAGE;
    }
    struct job *job = &cycle->snapshot->jobs[planning->item];
    struct record **record = &planning->records[planning->item];
    *record = observe_job(planning->daemon, cycle, job, *record);
    overlay_job(planning->daemon, cycle, job, *record);
    planning->unfinished_jobs += job->state != JOB_FINISHED;
    planning->newest_job = MAX(planning->newest_job, MAX(job->id, job_id_plain(job->slurm_number)));
    return AGAIN;
}

static enum progress plan_and_check(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    struct cycle *cycle = planning->cycle;
    predictor_update(daemon->predictor, cycle->snapshot);
    uv_mutex_lock(&daemon->fairshare_lock);
    fairshare_fill(daemon->fairshare, &cycle->config->policy.fairshare, cycle->snapshot);
    uv_mutex_unlock(&daemon->fairshare_lock);

    double began = clock_seconds(), cpu_before = thread_cpu_seconds();
    cycle->plan = plan_create(cycle->snapshot, &cycle->config->policy);
    planning->accepted = plan_check(cycle->plan, &planning->complaint, &planning->culprit);
    planning->plan_seconds = clock_seconds() - began;
    planning->plan_cpu_seconds = thread_cpu_seconds() - cpu_before;

    uv_mutex_lock(&daemon->fairshare_lock);
    fairshare_track(daemon->fairshare, cycle->plan);
    uv_mutex_unlock(&daemon->fairshare_lock);
    if (!planning->accepted && planning->save_if_rejected)
        planning->saved = rejection_save(cycle);
    return NEXT_STAGE;
}

static void reject(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    daemon->status.counters.rejected_plans++;
    log_error("the checker rejected a plan, which is a fault in wikisched: %s",
              planning->complaint.data ? planning->complaint.data : "");
    if (planning->saved) {
        log_error("%s", planning->saved);
        daemon->next_rejection_save_ms = clock_ms() + SAVE_REJECTION_MS;
    }
    if (rejection_sideline(daemon, planning->cycle, planning->culprit, ++daemon->rejections))
        pass_replan(daemon);
    else
        pass_replan_at_ms(daemon, clock_ms() + backoff(1000, daemon->rejections, LATEST_REPLAN_MS));
}

static enum progress publish(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    struct cycle *cycle = planning->cycle;
    struct pass_timing *timing = &daemon->status.last_pass;
    daemon->status.counters.plans++;
    daemon->status.counters.plan_seconds += planning->plan_seconds;
    timing->plan_seconds = planning->plan_seconds;
    timing->plan_cpu_seconds = planning->plan_cpu_seconds;
    if (!planning->accepted) {
        reject(planning);
        return OVER;
    }
    daemon->rejections = 0;
    cycle_release(daemon->cycle);
    daemon->cycle = cycle_retain(cycle);
    control_new_cycle(daemon->control);
    timing->nodes = cycle->snapshot->node_count;
    timing->jobs = planning->unfinished_jobs;
    daemon->newest_job = MAX(daemon->newest_job, planning->newest_job);

    log_detail(LOG_PASSES, "planned %u jobs on %u nodes in %.3f s: %u actions", timing->jobs,
               timing->nodes, timing->plan_seconds, cycle->plan->action_count);
    pass_replan_at(daemon, MAX(cycle->plan->next_change, cycle->snapshot->now + 1));
    notes_new_plan(daemon);
    operations_begin_plan(daemon);
    return NEXT_STAGE;
}

static bool is_current(const struct planning *planning)
{
    return !planning->outdated && !planning->daemon->stopping;
}

static enum progress take_action(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    const struct plan *plan = planning->cycle->plan;
    if (planning->item == plan->action_count || !is_current(planning)) {
        operations_end_plan(daemon);
        return NEXT_STAGE;
    }
    if (daemon_in_shadow(daemon))
        shadow_log(daemon, plan, &plan->actions[planning->item]);
    else
        operations_submit(daemon, planning->cycle, &plan->actions[planning->item]);
    return AGAIN;
}

static enum progress follow_up_job(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    const struct cycle *cycle = planning->cycle;
    uint32_t index = planning->item;
    if (index == cycle->snapshot->job_count)
        return OVER;
    bool acting = is_current(planning) && !daemon->paused && !daemon_in_shadow(daemon);
    remember_job(daemon, cycle->plan, index, planning->records[index], acting);
    if (acting)
        overrun_check(daemon, cycle, &cycle->snapshot->jobs[index]);
    return AGAIN;
}

static const struct {
    enum progress (*step)(struct planning *planning);
    bool on_worker;
} stages[] = {
    {take_snapshot, true}, {review_operations, false}, {match_record, false},
    {prepare_job, false},  {plan_and_check, true},     {publish, false},
    {take_action, false},  {follow_up_job, false},
};

static void free_planning(uv_handle_t *pause)
{
    free(pause->data);
}

static void finish(struct planning *planning)
{
    struct daemon *daemon = planning->daemon;
    daemon->planning = NULL;
    daemon->planning_cost = planning->cpu_seconds;
    cycle_release(planning->cycle);
    free(planning->records);
    free(planning->complaint.data);
    free(planning->saved);
    uv_close((uv_handle_t *)&planning->pause, free_planning);
    planning->done(daemon);
}

static void proceed(struct planning *planning);

static void work(uv_work_t *request)
{
    struct planning *planning = request->data;
    double before = thread_cpu_seconds();
    stages[planning->stage++].step(planning);
    planning->cpu_seconds += thread_cpu_seconds() - before;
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

static enum progress run_slice(struct planning *planning)
{
    int64_t until_ms = clock_ms() + SLICE_MS;
    while (!stages[planning->stage].on_worker) {
        enum progress progress = stages[planning->stage].step(planning);
        if (progress == OVER)
            return OVER;
        planning->stage += progress == NEXT_STAGE;
        planning->item = progress == NEXT_STAGE ? 0 : planning->item + 1;
        if (planning->item % STEPS_PER_LOOK_AT_CLOCK == 0 && clock_ms() >= until_ms)
            return AGAIN;
    }
    return NEXT_STAGE;
}

static void proceed(struct planning *planning)
{
    uv_loop_t *loop = &planning->daemon->loop;
    double before = thread_cpu_seconds();
    enum progress progress = run_slice(planning);
    planning->cpu_seconds += thread_cpu_seconds() - before;
    uv_update_time(loop);
    if (progress == OVER)
        finish(planning);
    else if (progress == AGAIN)
        uv_timer_start(&planning->pause, after_pause, PAUSE_MS, 0);
    else
        uv_queue_work(loop, &planning->work, work, after_work);
}

void planning_begin(struct daemon *daemon, void (*done)(struct daemon *daemon))
{
    struct planning *planning = xcalloc(1, sizeof *planning);
    *planning = (struct planning){
        .daemon = daemon,
        .done = done,
        .work.data = planning,
        .pause.data = planning,
        .cycle = cycle_create(daemon->config, daemon->polls_begun),
        .save_if_rejected = clock_ms() >= daemon->next_rejection_save_ms,
        .culprit = UINT32_MAX,
    };
    uv_timer_init(&daemon->loop, &planning->pause);
    daemon->planning = planning;
    proceed(planning);
}

void planning_outdate(struct daemon *daemon)
{
    if (daemon->planning)
        daemon->planning->outdated = true;
}
