#include <wikisched/core/wait_history.h>

#include <math.h>
#include <stdlib.h>
#include <uthash.h>

#include <wikisched/core/explain.h>

#include "core/util/numbers.h"

enum {
    STEPS_PER_DOUBLING = 16,
    LOWEST_STEP = -5 * STEPS_PER_DOUBLING,
    HIGHEST_STEP = 10 * STEPS_PER_DOUBLING,
    STEPS = HIGHEST_STEP - LOWEST_STEP + 1,

    /* A job or a start may show in a snapshot this long after it happened. */
    NEWS_SECONDS = 120,
    /* This limits the work that a flood of jobs adds to one pass. */
    MOST_NOTED_PER_PASS = 100,
    SWEEP_SECONDS = 86400,
    RECORD_HALF_LIFE_SECONDS = 180 * 86400,
};

#define MISSES_ALLOWED 0.05
/* An error counts less with each later one of its class. After this many, it counts a third. */
#define ERRORS_REMEMBERED 1000.0
/* A new site begins as if it had seen this many errors, all at first_bound_factor. */
#define FIRST_ERRORS 5.0

struct followed_job {
    struct given_bound given;
    bool unsaved, listed;
    UT_hash_handle hh;
};

struct error_spread {
    double weights[STEPS], total;
    double factor; /* 0: to be worked out again */
    bool unsaved;
};

struct wait_history {
    struct followed_job *jobs;
    job_id *unsaved;
    uint32_t unsaved_count;
    struct error_spread errors[BOUND_CLASSES];
    struct wait_totals totals;
    int64_t last_update, next_sweep;
};

static int64_t step_of(double factor)
{
    /* The small amount keeps a factor that is exactly on a step from being rounded up. */
    double step = ceil(STEPS_PER_DOUBLING * log2(fmax(factor, 1e-9)) - 1e-9);
    return min64(max64((int64_t)step, LOWEST_STEP), HIGHEST_STEP);
}

struct wait_history *wait_history_create(void)
{
    struct wait_history *history = xcalloc(1, sizeof *history);
    for (enum bound_class i = 0; i < BOUND_CLASSES; i++)
        history->errors[i].weights[step_of(first_bound_factor(i)) - LOWEST_STEP] =
            history->errors[i].total = FIRST_ERRORS;
    return history;
}

static struct followed_job *find(const struct wait_history *history, job_id id)
{
    struct followed_job *job;
    HASH_FIND_BYHASHVALUE(hh, history->jobs, &id, sizeof id, job_id_hash(id), job);
    return job;
}

static struct followed_job *follow(struct wait_history *history, const struct given_bound *given)
{
    struct followed_job *job = xcalloc(1, sizeof *job);
    job->given = *given;
    HASH_ADD_BYHASHVALUE(hh, history->jobs, given.id, sizeof given->id, job_id_hash(given->id),
                         job);
    return job;
}

static void forget(struct wait_history *history, struct followed_job *job)
{
    if (!job->unsaved)
        *APPEND(history->unsaved, history->unsaved_count) = job->given.id;
    HASH_DEL(history->jobs, job);
    free(job);
}

void wait_history_destroy(struct wait_history *history)
{
    if (!history)
        return;
    while (history->jobs)
        forget(history, history->jobs); // NOLINT(clang-analyzer-unix.Malloc): uthash
    free(history->unsaved);
    free(history);
}

static int64_t longest_recent_wait(const struct wait_totals *totals, int64_t now)
{
    double age = (double)max64(now - totals->longest_time, 0);
    return (int64_t)((double)totals->longest_seconds * exp2(-age / RECORD_HALF_LIFE_SECONDS));
}

static void score(struct wait_history *history, const struct given_bound *given, int64_t start_time)
{
    const double kept = 1 - 1 / ERRORS_REMEMBERED;
    struct error_spread *spread = &history->errors[given->bound_class];
    for (int step = 0; step < STEPS; step++)
        spread->weights[step] = spread->weights[step] > 1e-6 ? spread->weights[step] * kept : 0;
    double error = (double)(start_time - given->from) / (double)given->unit_seconds;
    spread->weights[step_of(error) - LOWEST_STEP] += 1;
    spread->total = spread->total * kept + 1;
    spread->factor = 0;
    spread->unsaved = true;

    struct wait_totals *totals = &history->totals;
    bool held = start_time <= given->bound;
    totals->scored++;
    totals->held += held;
    totals->recent_scored = totals->recent_scored * kept + 1;
    totals->recent_held = totals->recent_held * kept + held;
}

/* The wait is counted as for a job's priority, so holds and dependencies are left out. */
static void note_wait(struct wait_totals *totals, const struct job *job)
{
    int64_t seconds =
        job->start_time - max64(job->submit_time, max64(job->begin_time, job->eligible_time));
    if (seconds > 0 && job->start_time >= totals->longest_time &&
        seconds > longest_recent_wait(totals, job->start_time)) {
        totals->longest_seconds = seconds;
        totals->longest_time = job->start_time;
    }
}

/* Slurm gives a job that was cancelled while it waited a start equal to its end. */
static bool has_started(const struct job *job)
{
    return job->state != JOB_PENDING && job->start_time > 0 &&
           (job->state != JOB_FINISHED || job->end_time > job->start_time);
}

static double factor_of(struct error_spread *spread)
{
    if (spread->factor == 0) {
        int step = STEPS - 1;
        for (double above = spread->weights[step];
             step > 0 && above <= MISSES_ALLOWED * spread->total; above += spread->weights[step])
            step--;
        spread->factor = exp2((double)(step + LOWEST_STEP) / STEPS_PER_DOUBLING);
    }
    return spread->factor;
}

/* A job that was held, cancelled or requeued says nothing about its bound. */
static void observe(struct wait_history *history, struct followed_job *followed,
                    const struct job *job)
{
    bool same = job->submit_time == followed->given.submit_time;
    if (same && job->state == JOB_PENDING &&
        !(job->blocks & ~(uint32_t)(BLOCK_DEPENDENCY | BLOCK_ARRAY_THROTTLE))) {
        followed->listed = true;
        return;
    }
    if (same && has_started(job))
        score(history, &followed->given, job->start_time);
    forget(history, followed);
}

/* Drops the jobs that have gone without being seen to end. */
static void sweep(struct wait_history *history)
{
    struct followed_job *job, *next;
    HASH_ITER(hh, history->jobs, job, next)
    {
        if (job->listed)
            job->listed = false;
        else
            forget(history, job); // NOLINT(clang-analyzer-unix.Malloc): uthash
    }
}

void wait_history_update(struct wait_history *history, struct snapshot *snapshot)
{
    int64_t now = snapshot->now;
    bool has_unlisted = false; /* wikisim lets a job stand for equal ones, as for an array */
    bool sweeps = now >= history->next_sweep || now < history->last_update;
    for (const struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
         job++) {
        bool is_news = job->state == JOB_PENDING
                           ? job->blocks != 0
                           : job->start_time >= history->last_update - NEWS_SECONDS;
        has_unlisted |= job->array_rest && !job_is_task(job->id);
        if (is_news && has_started(job))
            note_wait(&history->totals, job);
        struct followed_job *followed = is_news || sweeps ? find(history, job->id) : NULL;
        if (followed)
            observe(history, followed, job);
    }
    if (sweeps) {
        if (!has_unlisted)
            sweep(history);
        history->next_sweep = now + SWEEP_SECONDS;
    }
    history->last_update = now;
    for (int i = 0; i < BOUND_CLASSES; i++)
        snapshot->waits.bound_factors[i] = factor_of(&history->errors[i]);
    snapshot->waits.longest_seconds = longest_recent_wait(&history->totals, now);
}

void wait_history_note_plan(struct wait_history *history, struct plan *plan)
{
    const struct snapshot *snapshot = plan->snapshot;
    uint32_t noted = 0;
    for (uint32_t index = 0; index < snapshot->job_count && noted < MOST_NOTED_PER_PASS; index++) {
        const struct job *job = &snapshot->jobs[index];
        if (job->submit_time < snapshot->now - NEWS_SECONDS || job->state != JOB_PENDING ||
            plan->decisions[index].kind == DECISION_START || find(history, job->id))
            continue;
        struct start_times times = plan_start_times(plan, index);
        if (!times.bound)
            continue;
        noted++;
        follow(history, &(struct given_bound){job->id, job->submit_time, times.bound, times.from,
                                              times.unit_seconds, times.bound_class})
            ->unsaved = true;
        *APPEND(history->unsaved, history->unsaved_count) = job->id;
    }
}

struct wait_totals wait_history_totals(const struct wait_history *history)
{
    return history->totals;
}

void wait_history_each_unsaved(const struct wait_history *history,
                               const struct wait_history_writer *writer)
{
    for (uint32_t i = 0; i < history->unsaved_count; i++) {
        const struct followed_job *job = find(history, history->unsaved[i]);
        writer->put_bound(writer->context,
                          job ? &job->given : &(struct given_bound){.id = history->unsaved[i]});
    }
    for (int i = 0; i < BOUND_CLASSES; i++)
        for (int step = 0; history->errors[i].unsaved && step < STEPS; step++)
            writer->put_error(
                writer->context,
                &(struct error_count){i, step + LOWEST_STEP, history->errors[i].weights[step]});
}

void wait_history_mark_saved(struct wait_history *history)
{
    for (; history->unsaved_count > 0; history->unsaved_count--) {
        struct followed_job *job = find(history, history->unsaved[history->unsaved_count - 1]);
        if (job)
            job->unsaved = false;
    }
    for (int i = 0; i < BOUND_CLASSES; i++)
        history->errors[i].unsaved = false;
}

void wait_history_restore_totals(struct wait_history *history, const struct wait_totals *totals)
{
    if (totals->held >= 0 && totals->held <= totals->scored && totals->longest_seconds >= 0 &&
        totals->longest_seconds < TIME_NEVER && totals->longest_time >= 0)
        history->totals = *totals;
}

static bool is_class(int64_t bound_class)
{
    return bound_class >= 0 && bound_class < BOUND_CLASSES;
}

void wait_history_restore_bound(struct wait_history *history, const struct given_bound *bound)
{
    if (is_class(bound->bound_class) && bound->unit_seconds > 0 && bound->from >= 0 &&
        !find(history, bound->id))
        (void)follow(history, bound);
}

void wait_history_restore_error(struct wait_history *history, const struct error_count *error)
{
    if (!is_class(error->bound_class) || error->step < LOWEST_STEP || error->step > HIGHEST_STEP ||
        !(error->weight >= 0 && error->weight <= 2 * ERRORS_REMEMBERED))
        return;
    struct error_spread *spread = &history->errors[error->bound_class];
    spread->total += error->weight - spread->weights[error->step - LOWEST_STEP];
    spread->weights[error->step - LOWEST_STEP] = error->weight;
    spread->factor = 0;
}
