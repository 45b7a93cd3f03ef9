#include "wikisim/engine/job_life.h"

#include <stdlib.h>

struct job job_from_trace(const struct trace_job *source, uint32_t trace_index)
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

struct job *job_life_add(struct engine *engine, uint32_t trace_index)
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
    *job = job_from_trace(&engine->workload->jobs[trace_index], trace_index);
    const struct slurmctld_model *slurmctld = engine->options->slurmctld;
    if (slurmctld)
        slurmctld->receive_job(slurmctld->context, job);
    return job;
}

bool job_life_submit_next(struct engine *engine)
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
    (void)job_life_add(engine, trace_index);
    return true;
}

static void take_cpus(struct engine *engine, uint32_t index)
{
    struct job *job = &engine->snapshot->jobs[index];
    job->state = JOB_RUNNING;
    struct sim_job *sim_job = &engine->sim_jobs[index];
    sim_job->end_time = (sim_job->boot_end_time ? sim_job->boot_end_time : job->start_time) +
                        job->suspended_seconds + trace_job_at(engine, index)->run_seconds;
    engine->busy_cpus += outcome_at(engine, index)->cpus;
    placement_meter_count(&engine->meter, engine->snapshot, job->map, 1);
    engine->waiting--;
}

void job_life_end_boot(struct engine *engine, uint32_t index)
{
    if (engine->sim_jobs[index].boot_end_time)
        engine->snapshot->jobs[index].start_time = engine->snapshot->now;
    engine->sim_jobs[index].boot_end_time = 0;
}

static void release_cpus(struct engine *engine, uint32_t index, enum job_state state)
{
    struct job *job = &engine->snapshot->jobs[index];
    if (job->state != JOB_PENDING && state != JOB_SUSPENDED)
        power_saving_release(&engine->power, job->map);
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

void job_life_start(struct engine *engine, uint32_t index, const struct decision *decision)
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
    sim_job->boot_end_time = power_saving_take(&engine->power, job->map);
    take_cpus(engine, index);
}

void job_life_resume(struct engine *engine, uint32_t index)
{
    struct job *job = &engine->snapshot->jobs[index];
    job->suspended_seconds += engine->snapshot->now - job->suspend_time;
    job->flags &= ~(uint32_t)JOB_PREEMPTED;
    take_cpus(engine, index);
}

void job_life_finish(struct engine *engine, uint32_t index, enum end_state end_state)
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

void job_life_preempt(struct engine *engine, uint32_t index, enum preempt_policy method)
{
    struct job *job = &engine->snapshot->jobs[index];
    outcome_at(engine, index)->preemptions++;
    job_life_end_boot(engine, index);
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
        job_life_finish(engine, index, END_CANCELLED);
        break;
    }
    /* As the daemon would, when it sees the change. */
    engine->next_pass = earlier(engine->next_pass, engine->snapshot->now + 1);
}

void job_life_remove_finished(struct engine *engine)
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
