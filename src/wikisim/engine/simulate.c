#include "wikisim/engine/simulate.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/core/explain.h>
#include <wikisched/core/job_carryover.h>
#include <wikisched/core/scheduler.h>

#include "wikisim/engine/equal_jobs.h"
#include "wikisim/engine/free_room.h"

enum {
    /* With nothing running, only the clock can help a waiting job: usage decays, a threshold is
     * passed. It is given this long, in steps that double, once no job is left to arrive. */
    PATIENCE_SECONDS = 366 * 86400,
    FIRST_IDLE_STEP_SECONDS = 60,
    LONGEST_IDLE_STEP_SECONDS = 86400,
    EVENTS_PER_PROGRESS = 256,
    EQUAL_JOBS_SHOWN = 6,
};

/* What goes with the snapshot's job at the same index. */
struct sim_job {
    uint32_t trace_index;
    int64_t end_time; /* while it runs; otherwise TIME_NEVER */
    struct node_share *shares;
    struct job_carryover carryover;
    bool *usable_nodes; /* NULL until it has waited, and if it has several partitions */
};

struct engine {
    struct simulation *simulation;
    struct snapshot *snapshot;
    const struct workload *workload;
    const struct config *config;
    const struct simulation_options *options;
    struct scheduler scheduler;
    bool may_skip_when_full;
    struct equal_job_sets equal_jobs; /* zeroed if none may be hidden */

    struct sim_job *sim_jobs;
    uint32_t capacity;
    uint32_t first_job_count; /* in this pass, before any hidden job was shown */
    uint32_t arrived, done;
    uint32_t waiting; /* pending or suspended */
    uint64_t cpus, busy_cpus;
    struct placement_meter meter;
    struct free_room room;
    int64_t next_pass;           /* whether or not a job arrives or ends before */
    int64_t last_activity;       /* the last arrival or end */
    int64_t reservations_expire; /* when the standing ones must be laid out anew */
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static const struct trace_job *trace_job_at(const struct engine *engine, uint32_t index)
{
    return &engine->workload->jobs[engine->sim_jobs[index].trace_index];
}

static struct sim_outcome *outcome_at(const struct engine *engine, uint32_t index)
{
    return &engine->simulation->outcomes[engine->sim_jobs[index].trace_index];
}

/* A job's life */

static struct job job_from(const struct trace_job *source, uint32_t trace_index)
{
    return (struct job){
        .id = job_id_plain(trace_index + 1),
        .flags = JOB_REQUEUEABLE,
        .user = source->user,
        .group = source->group,
        .account = source->account,
        .qos = source->qos,
        .limit_seconds = source->limit_seconds,
        .submit_time = source->submit_time,
        .request = {.min_nodes = source->nodes,
                    .max_nodes = source->nodes,
                    .tasks = source->cpus,
                    .memory_per_node_mb = source->memory_per_node_mb,
                    .memory_per_cpu_mb = source->memory_per_cpu_mb,
                    .partitions = source->partition,
                    .constraint = source->constraint,
                    .gres_per_job = source->gres_per_job},
    };
}

static struct job *add_waiting_job(struct engine *engine, uint32_t trace_index)
{
    struct snapshot *snapshot = engine->snapshot;
    if (snapshot->job_count == engine->capacity) {
        engine->capacity = 2 * engine->capacity + 1;
        snapshot->jobs = xrealloc(snapshot->jobs, engine->capacity, sizeof *snapshot->jobs);
        engine->sim_jobs = xrealloc(engine->sim_jobs, engine->capacity, sizeof(struct sim_job));
    }
    engine->sim_jobs[snapshot->job_count] =
        (struct sim_job){.trace_index = trace_index, .end_time = TIME_NEVER};
    struct job *job = &snapshot->jobs[snapshot->job_count++];
    *job = job_from(&engine->workload->jobs[trace_index], trace_index);
    const struct slurmctld_model *slurmctld = engine->options->slurmctld;
    if (slurmctld)
        slurmctld->receive_job(slurmctld->context, job);
    return job;
}

/* Returns false if the job needs no pass: it is hidden at once, and is told no start times. */
static bool submit_next(struct engine *engine)
{
    const struct equal_job_sets *sets = &engine->equal_jobs;
    uint32_t trace_index = engine->arrived++;
    struct equal_jobs *set = sets->sets ? &sets->sets[sets->set_of_job[trace_index]] : NULL;
    engine->waiting++;
    engine->last_activity = engine->snapshot->now;
    if (set && equal_jobs_hidden(set) && engine->scheduler.skip_bounds) {
        *APPEND(set->hidden, set->hidden_end) = trace_index;
        return false;
    }
    (void)add_waiting_job(engine, trace_index);
    return true;
}

static void take_cpus(struct engine *engine, uint32_t index)
{
    struct job *job = &engine->snapshot->jobs[index];
    job->state = JOB_RUNNING;
    engine->sim_jobs[index].end_time =
        job->start_time + job->suspended_seconds + trace_job_at(engine, index)->run_seconds;
    engine->busy_cpus += outcome_at(engine, index)->cpus;
    placement_meter_count(&engine->meter, engine->snapshot, job->map, 1);
    engine->waiting--;
}

static void release_cpus(struct engine *engine, uint32_t index, enum job_state state)
{
    struct job *job = &engine->snapshot->jobs[index];
    if (job->state == JOB_RUNNING) {
        engine->busy_cpus -= outcome_at(engine, index)->cpus;
        placement_meter_count(&engine->meter, engine->snapshot, job->map, -1);
        free_room_note_end(&engine->room, job->map);
    } else {
        engine->waiting--;
    }
    job->state = state;
    engine->sim_jobs[index].end_time = TIME_NEVER;
    engine->waiting += state != JOB_FINISHED;
}

static void start(struct engine *engine, uint32_t index, const struct decision *decision)
{
    struct job *job = &engine->snapshot->jobs[index];
    struct sim_job *sim_job = &engine->sim_jobs[index];
    struct sim_outcome *outcome = outcome_at(engine, index);
    sim_job->shares = xrealloc(sim_job->shares, decision->map.count, sizeof(struct node_share));
    outcome->cpus = 0;
    for (uint32_t i = 0; i < decision->map.count; i++) {
        sim_job->shares[i] = decision->map.shares[i];
        outcome->cpus += decision->map.shares[i].cpus;
    }
    outcome->backfilled = decision->backfilled;
    outcome->switches = placement_switches(engine->snapshot, decision->map);
    if (!outcome->preemptions)
        outcome->first_start_time = engine->snapshot->now;
    job->map = (struct task_map){sim_job->shares, decision->map.count};
    job->request.partitions = names_find(engine->snapshot->names, decision->partition);
    job->start_time = engine->snapshot->now;
    job->suspended_seconds = 0;
    take_cpus(engine, index);
}

static void resume(struct engine *engine, uint32_t index)
{
    struct job *job = &engine->snapshot->jobs[index];
    job->suspended_seconds += engine->snapshot->now - job->suspend_time;
    job->flags &= ~(uint32_t)JOB_PREEMPTED;
    take_cpus(engine, index);
}

static void finish(struct engine *engine, uint32_t index, enum end_state end_state)
{
    struct job *job = &engine->snapshot->jobs[index];
    struct sim_outcome *outcome = outcome_at(engine, index);
    outcome->end_state = end_state;
    outcome->start_time = job->start_time;
    outcome->run_seconds = job_run_seconds(job, engine->snapshot->now);
    outcome->end_time = job->end_time = engine->last_activity = engine->snapshot->now;
    release_cpus(engine, index, JOB_FINISHED);
    engine->done++;
}

static void preempt(struct engine *engine, uint32_t index, enum preempt_policy method)
{
    struct job *job = &engine->snapshot->jobs[index];
    outcome_at(engine, index)->preemptions++;
    switch (method) {
    case PREEMPT_SUSPEND:
        release_cpus(engine, index, JOB_SUSPENDED);
        job->suspend_time = engine->snapshot->now;
        job->flags |= JOB_PREEMPTED;
        break;
    case PREEMPT_REQUEUE:
        release_cpus(engine, index, JOB_PENDING);
        job->start_time = 0;
        job->request.partitions = trace_job_at(engine, index)->partition;
        job->submit_time = engine->snapshot->now; /* as Slurm does */
        job_carryover_requeue(&engine->sim_jobs[index].carryover);
        job_carryover_recall(&engine->sim_jobs[index].carryover, job, NULL);
        break;
    case PREEMPT_CANCEL:
        finish(engine, index, END_CANCELLED);
        break;
    }
    /* As the daemon would, when it sees the change. */
    engine->next_pass = earlier(engine->next_pass, engine->snapshot->now + 1);
}

/* Keeps the order of submission, which often spares the planner a sort. */
static void remove_finished(struct engine *engine)
{
    struct snapshot *snapshot = engine->snapshot;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (snapshot->jobs[i].state == JOB_FINISHED) {
            free(engine->sim_jobs[i].shares);
            free(engine->sim_jobs[i].usable_nodes);
            job_carryover_drop_priority_resv(&engine->sim_jobs[i].carryover);
        } else if (kept++ != i) {
            snapshot->jobs[kept - 1] = snapshot->jobs[i];
            engine->sim_jobs[kept - 1] = engine->sim_jobs[i];
        }
    }
    snapshot->job_count = kept;
}

/* Equal jobs. See equal_jobs.h. */

static struct equal_jobs *equal_jobs_at(const struct engine *engine, uint32_t index)
{
    const struct equal_job_sets *sets = &engine->equal_jobs;
    return &sets->sets[sets->set_of_job[engine->sim_jobs[index].trace_index]];
}

static bool has_just_arrived(const struct engine *engine, uint32_t index)
{
    return index < engine->first_job_count &&
           engine->snapshot->jobs[index].submit_time == engine->snapshot->now;
}

/* A new job is shown to one pass, which tells it its start times. If it then waits behind enough
 * equal jobs, it is marked as finished, so that the next pass removes it. */
static void hide_new_jobs(struct engine *engine, const struct plan *plan)
{
    struct snapshot *snapshot = engine->snapshot;
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        if (snapshot->jobs[i].state == JOB_PENDING)
            equal_jobs_at(engine, i)->shown = 0;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (snapshot->jobs[i].state != JOB_PENDING || has_just_arrived(engine, i))
            continue;
        equal_jobs_at(engine, i)->shown++;
        equal_jobs_at(engine, i)->last_shown = i;
    }
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct job *job = &snapshot->jobs[i];
        if (job->state != JOB_PENDING || !has_just_arrived(engine, i))
            continue;
        struct equal_jobs *set = equal_jobs_at(engine, i);
        if (!equal_jobs_hidden(set) && (set->shown < EQUAL_JOBS_SHOWN ||
                                        plan->decisions[set->last_shown].kind != DECISION_WAIT ||
                                        plan->decisions[i].kind != DECISION_WAIT)) {
            set->shown++;
            set->last_shown = i;
            continue;
        }
        *APPEND(set->hidden, set->hidden_end) = engine->sim_jobs[i].trace_index;
        snapshot->jobs[set->last_shown].array_rest = equal_jobs_hidden(set);
        job->state = JOB_FINISHED;
    }
}

static void count_hidden_jobs(struct engine *engine)
{
    for (uint32_t i = 0; i < engine->snapshot->job_count; i++)
        if (engine->snapshot->jobs[i].array_rest)
            engine->snapshot->jobs[i].array_rest = equal_jobs_hidden(equal_jobs_at(engine, i));
}

/* The last shown job of a set must go on waiting, and must not be given up as hopeless. */
static bool show_more_equal_jobs(void *context, const struct plan *plan)
{
    struct engine *engine = context;
    struct snapshot *snapshot = engine->snapshot;
    uint32_t planned = snapshot->job_count;
    for (uint32_t i = 0; i < planned; i++) {
        const struct decision *decision = &plan->decisions[i];
        if (!snapshot->jobs[i].array_rest ||
            (decision->kind == DECISION_WAIT && reason_group(decision->reason.code) != GROUP_NEVER))
            continue;
        snapshot->jobs[i].array_rest = 0;
        struct equal_jobs *set = equal_jobs_at(engine, i);
        struct job *job = NULL;
        /* The number doubles, so that a pass that starts thousands is made only a few times. */
        uint32_t more = EQUAL_JOBS_SHOWN + (planned - engine->first_job_count);
        for (; more > 0 && equal_jobs_hidden(set); more--) {
            job = add_waiting_job(engine, set->hidden[set->first_hidden++]);
            job->predicted_seconds = snapshot->jobs[i].predicted_seconds;
            job->predicted_short_seconds = snapshot->jobs[i].predicted_short_seconds;
        }
        if (job)
            job->array_rest = equal_jobs_hidden(set);
    }
    return snapshot->job_count > planned;
}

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
        finish(engine, index, END_NEVER_STARTED);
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
            start(engine, i, decision);
        else if (decision->kind == DECISION_RESUME)
            resume(engine, i);
        else if (decision->kind == DECISION_PREEMPT)
            preempt(engine, i, plan->decisions[i].method);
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
    remove_finished(engine);
    bool is_needed = is_pass_needed(engine);
    free_room_forget_ends(&engine->room);
    if (!is_needed)
        return false;
    lay_out_reservations(engine);
    if (engine->scheduler.skip_bounds)
        count_hidden_jobs(engine);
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
        hide_new_jobs(engine, step.plan);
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
    for (uint32_t i = 0; i < engine->snapshot->job_count; i++)
        next = earlier(next, engine->sim_jobs[i].end_time);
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
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        if (engine->sim_jobs[i].end_time <= now)
            finish(engine, i, END_COMPLETED);
    bool has_news = engine->done > done_before || now >= engine->next_pass;
    while (engine->arrived < workload->job_count &&
           workload->jobs[engine->arrived].submit_time <= now)
        has_news |= submit_next(engine);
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
    remove_finished(engine);
    free(snapshot->jobs);
    snapshot->jobs = NULL;
    snapshot->ranks_only_pending = false;
    snapshot->reservation_count = snapshot->usage_count = 0;
    free(engine->sim_jobs);
    free_room_clear(&engine->room);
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
        equal_job_sets_init(&engine.equal_jobs, workload, job_from);
        engine.snapshot->ranks_only_pending = true;
        engine.scheduler.needs_more_jobs = show_more_equal_jobs;
    }
    engine.snapshot->job_count = 0;
    placement_meter_init(&engine.meter, engine.snapshot);
    engine.may_skip_when_full = free_room_init(&engine.room, engine.snapshot, &engine.meter) &&
                                !options->poll_seconds &&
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
