#include "wikisim/engine/hidden_jobs.h"

#include "wikisim/engine/job_life.h"

enum {
    EQUAL_JOBS_SHOWN = 6
};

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

void hidden_jobs_hide_new(struct engine *engine, const struct plan *plan)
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

void hidden_jobs_count(struct engine *engine)
{
    for (uint32_t i = 0; i < engine->snapshot->job_count; i++)
        if (engine->snapshot->jobs[i].array_rest)
            engine->snapshot->jobs[i].array_rest = equal_jobs_hidden(equal_jobs_at(engine, i));
}

bool hidden_jobs_show_more(void *context, const struct plan *plan)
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
            job = job_life_add(engine, set->hidden[set->first_hidden++]);
            job->predicted_seconds = snapshot->jobs[i].predicted_seconds;
            job->predicted_short_seconds = snapshot->jobs[i].predicted_short_seconds;
        }
        if (job)
            job->array_rest = equal_jobs_hidden(set);
    }
    return snapshot->job_count > planned;
}
