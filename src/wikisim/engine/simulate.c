#include "wikisim/engine/simulate.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/core/explain.h>

#include "wikisim/engine/hidden_jobs.h"
#include "wikisim/engine/job_life.h"

enum {
    /* With nothing running, only the clock can help a waiting job: usage decays, a threshold is
     * passed. It is given this long, in steps that double, once no job is left to arrive. */
    PATIENCE_SECONDS = 366 * 86400,
    FIRST_IDLE_STEP_SECONDS = 60,
    LONGEST_IDLE_STEP_SECONDS = 86400,
    EVENTS_PER_PROGRESS = 256,
};

/* A pass */

static void note_waiting_job(struct engine *engine, uint32_t index, const struct decision *decision)
{
    struct job_carryover *memory = &engine->sim_jobs[index].carryover;
    struct sim_outcome *outcome = outcome_at(engine, index);
    job_carryover_note(memory, decision, engine->snapshot->now);
    job_carryover_recall(memory, &engine->snapshot->jobs[index], NULL);
    outcome->reason = decision->reason.code;
    if (decision->kind == DECISION_RESERVE && !decision->provisional && !outcome->first_promise)
        outcome->first_promise = decision->time;
    if (decision->kind == DECISION_WAIT && reason_group(decision->reason.code) == GROUP_NEVER)
        job_life_finish(engine, index, END_NEVER_STARTED);
}

static void note_usable_nodes(struct engine *engine, const struct plan *plan, uint32_t index)
{
    const struct snapshot *snapshot = engine->snapshot;
    struct sim_job *sim_job = &engine->sim_jobs[index];
    if (sim_job->usable_nodes || snapshot->node_count == 1 ||
        strchr(snapshot_text(snapshot, snapshot->jobs[index].request.partitions), ','))
        return;
    sim_job->usable_nodes = xcalloc(snapshot->node_count, sizeof(bool));
    plan_find_usable_nodes(plan, index, sim_job->usable_nodes);
}

/* The new jobs are the last that the pass began with. */
static void note_start_times(struct engine *engine, struct plan *plan)
{
    const struct snapshot *snapshot = engine->snapshot;
    for (uint32_t i = engine->first_job_count;
         i-- > 0 && trace_job_at(engine, i)->submit_time == snapshot->now;) {
        struct start_times times = plan_start_times(plan, i);
        outcome_at(engine, i)->likely_start = times.likely;
        outcome_at(engine, i)->start_bound = times.bound;
    }
}

static void carry_out(struct engine *engine, struct plan *plan)
{
    const struct slurmctld_model *slurmctld = engine->options->slurmctld;
    if (slurmctld && slurmctld->restrict_plan)
        engine->next_pass =
            earlier(engine->next_pass, slurmctld->restrict_plan(slurmctld->context, plan));
    if (!engine->scheduler.skip_bounds)
        note_start_times(engine, plan);
    for (uint32_t i = 0; i < engine->snapshot->job_count; i++) {
        const struct decision *decision = &plan->decisions[i];
        if (engine->snapshot->jobs[i].state == JOB_PENDING)
            note_waiting_job(engine, i, decision);
        if (decision->kind == DECISION_START)
            job_life_start(engine, i, decision);
        else if (decision->kind == DECISION_RESUME)
            job_life_resume(engine, i);
        else if (decision->kind == DECISION_PREEMPT)
            job_life_preempt(engine, i, plan->decisions[i].method);
        else if (engine->snapshot->jobs[i].state == JOB_PENDING && engine->may_skip_when_full)
            note_usable_nodes(engine, plan, i);
    }
}

static void describe_rejection(const struct engine *engine, const struct step_result *step,
                               struct text *error)
{
    text_addf(error, "the checker rejected the plan at time %lld, for job ",
              (long long)(engine->snapshot->now - engine->workload->epoch));
    text_add_printable(error, trace_job_at(engine, step->culprit)->label);
    text_addf(error, ": %s", step->complaint.data);
}

static void lay_out_reservations(struct engine *engine)
{
    if (engine->snapshot->now < engine->reservations_expire)
        return;
    engine->snapshot->reservation_count = 0;
    arena_clear(&engine->snapshot->arena);
    engine->reservations_expire =
        config_add_standing_reservations(engine->config, engine->snapshot);
}

static bool is_pass_needed(struct engine *engine)
{
    if (engine->waiting == 0)
        return false;
    const struct snapshot *snapshot = engine->snapshot;
    /* A new job is told when it will start. */
    if (!engine->may_skip_when_full ||
        snapshot->jobs[snapshot->job_count - 1].submit_time == snapshot->now)
        return true;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (snapshot->jobs[i].state != JOB_PENDING ||
            snapshot->jobs[i].request.tasks > engine->cpus - engine->busy_cpus)
            continue;
        /* A job's reason is about only one of its partitions. */
        const bool *usable = engine->sim_jobs[i].usable_nodes;
        if (free_room_may_hold(&engine->room, trace_job_at(engine, i), usable,
                               usable && outcome_at(engine, i)->reason == REASON_RESOURCES))
            return true;
    }
    return false;
}

static bool prepare_plan(void *context)
{
    struct engine *engine = context;
    job_life_remove_finished(engine);
    bool is_needed = is_pass_needed(engine);
    free_room_forget_ends(&engine->room);
    if (!is_needed)
        return false;
    lay_out_reservations(engine);
    if (engine->scheduler.skip_bounds)
        hidden_jobs_count(engine);
    engine->first_job_count = engine->snapshot->job_count;
    return true;
}

static bool run_pass(struct engine *engine, struct text *error)
{
    const struct slurmctld_model *slurmctld = engine->options->slurmctld;
    const struct policy *policy =
        slurmctld && slurmctld->policy_at
            ? slurmctld->policy_at(slurmctld->context, engine->snapshot->now)
            : &engine->config->policy;
    struct step_result step = scheduler_step(&engine->scheduler, engine->snapshot, policy);
    if (!step.plan)
        return true;
    if (step.rejected)
        describe_rejection(engine, &step, error);
    else
        scheduler_note_start_times(&engine->scheduler, step.plan);
    engine->simulation->passes++;
    if (step.plan->next_change > engine->snapshot->now)
        engine->next_pass = step.plan->next_change;
    carry_out(engine, step.plan);
    if (engine->equal_jobs.sets)
        hidden_jobs_hide_new(engine, step.plan);
    plan_destroy(step.plan);
    free(step.complaint.data);
    return !step.rejected;
}

/* The clock */

static int64_t next_multiple(int64_t now, int64_t interval)
{
    return now - now % interval + interval;
}

static void schedule_timed_pass(struct engine *engine)
{
    const struct fairshare_policy *fairshare = &engine->config->policy.fairshare;
    int64_t now = engine->snapshot->now, next = engine->next_pass;
    if (engine->options->poll_seconds)
        next = earlier(next, next_multiple(now, engine->options->poll_seconds));
    if (fairshare->metric != FAIRSHARE_OFF && fairshare->interval_seconds > 0)
        next = earlier(next, next_multiple(now, fairshare->interval_seconds));
    if (engine->busy_cpus == 0)
        next = earlier(next, now + earlier(now - engine->last_activity + FIRST_IDLE_STEP_SECONDS,
                                           LONGEST_IDLE_STEP_SECONDS));
    bool hopeless = engine->busy_cpus == 0 && now - engine->last_activity > PATIENCE_SECONDS;
    engine->next_pass = engine->waiting && !hopeless ? next : TIME_NEVER;
}

static int64_t next_event(const struct engine *engine)
{
    int64_t next = engine->next_pass;
    if (engine->arrived < engine->workload->job_count)
        next = earlier(next, engine->workload->jobs[engine->arrived].submit_time);
    for (const struct sim_job *job = engine->sim_jobs;
         job != END_OF(engine->sim_jobs, engine->snapshot->job_count); job++)
        next = earlier(next, job->boot_end_time ? job->boot_end_time : job->end_time);
    return next;
}

static void record_sample(struct engine *engine)
{
    struct simulation *simulation = engine->simulation;
    const struct sample *last =
        simulation->sample_count ? &simulation->samples[simulation->sample_count - 1] : NULL;
    if (!last || last->busy_cpus != engine->busy_cpus || last->waiting_jobs != engine->waiting)
        *APPEND(simulation->samples, simulation->sample_count) =
            (struct sample){engine->snapshot->now, engine->busy_cpus, engine->waiting};
}

/* Everything that happens in one second is seen by one pass. */
static bool advance_to(struct engine *engine, int64_t now, struct text *error)
{
    const struct workload *workload = engine->workload;
    struct snapshot *snapshot = engine->snapshot;
    uint32_t done_before = engine->done;
    snapshot->now = now;
    bool has_news = now >= engine->next_pass;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (engine->sim_jobs[i].boot_end_time && engine->sim_jobs[i].boot_end_time <= now) {
            job_life_end_boot(engine, i);
            has_news = true;
        }
        if (engine->sim_jobs[i].end_time <= now)
            job_life_finish(engine, i, END_COMPLETED);
    }
    has_news |= engine->done > done_before;
    power_saving_advance(&engine->power);
    while (engine->arrived < workload->job_count &&
           workload->jobs[engine->arrived].submit_time <= now)
        has_news |= job_life_submit_next(engine);
    if (!has_news) {
        record_sample(engine);
        return true;
    }
    engine->next_pass = TIME_NEVER;
    const struct slurmctld_model *slurmctld = engine->options->slurmctld;
    int64_t new_priorities =
        slurmctld ? slurmctld->advance(slurmctld->context, snapshot) : TIME_NEVER;
    bool safe = run_pass(engine, error);
    if (engine->busy_cpus)
        engine->next_pass = earlier(engine->next_pass, new_priorities);
    schedule_timed_pass(engine);
    record_sample(engine);
    return safe;
}

static void clear_engine(struct engine *engine)
{
    struct snapshot *snapshot = engine->snapshot;
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        snapshot->jobs[i].state = JOB_FINISHED;
    job_life_remove_finished(engine);
    free(snapshot->jobs);
    snapshot->jobs = NULL;
    snapshot->ranks_only_pending = false;
    snapshot->reservation_count = snapshot->usage_count = 0;
    free(engine->sim_jobs);
    free_room_clear(&engine->room);
    power_saving_clear(&engine->power);
    equal_job_sets_clear(&engine->equal_jobs);
    fairshare_destroy(engine->scheduler.fairshare);
    predictor_destroy(engine->scheduler.predictor);
    wait_history_destroy(engine->scheduler.wait_history);
}

bool simulate(struct simulation *simulation, struct sim_cluster *cluster,
              const struct workload *workload, const struct config *config,
              const struct simulation_options *options, struct text *error)
{
    *simulation =
        (struct simulation){.outcomes = xcalloc(workload->job_count, sizeof(struct sim_outcome))};
    bool is_slurms = options->slurmctld && options->slurmctld->policy_at;
    struct engine engine = {
        .simulation = simulation,
        .snapshot = cluster->snapshot,
        .workload = workload,
        .config = config,
        .options = options,
        .scheduler = {.fairshare = fairshare_create(),
                      .predictor = is_slurms ? NULL : predictor_create(),
                      .wait_history = is_slurms ? NULL : wait_history_create(),
                      .skip_check = !options->check,
                      .skip_bounds = options->slurmctld,
                      .before_plan = prepare_plan,
                      .context = &engine},
        .cpus = cluster->cpus,
        .next_pass = TIME_NEVER,
    };
    if (!options->check && policy_lets_equal_jobs_be_hidden(&config->policy)) {
        equal_job_sets_init(&engine.equal_jobs, workload, job_from_trace);
        engine.snapshot->ranks_only_pending = true;
        engine.scheduler.needs_more_jobs = hidden_jobs_show_more;
    }
    engine.snapshot->job_count = 0;
    placement_meter_init(&engine.meter, engine.snapshot);
    power_saving_init(&engine.power, cluster,
                      workload->job_count ? workload->jobs[0].submit_time : 0);
    engine.may_skip_when_full = free_room_init(&engine.room, engine.snapshot, &engine.meter) &&
                                !options->poll_seconds && !cluster->suspend_seconds &&
                                policy_lets_full_passes_be_skipped(&config->policy);
    bool safe = true;
    int64_t now;
    for (uint64_t events = 0; safe && (now = next_event(&engine)) < TIME_NEVER; events++) {
        safe = advance_to(&engine, now, error);
        if (options->progress && events % EVENTS_PER_PROGRESS == 0)
            options->progress(options->progress_context, engine.done);
    }
    simulation->stranded_gpu_seconds = engine.meter.stranded_gpu_seconds;
    placement_meter_clear(&engine.meter);
    clear_engine(&engine);
    return safe;
}

void simulation_clear(struct simulation *simulation)
{
    free(simulation->outcomes);
    free(simulation->samples);
    *simulation = (struct simulation){0};
}
