#include <wikisched/core/predict.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "core/util/memo.h"

enum {
    RUNS_KEPT = 32,
    SHORTEST_RUN_SECONDS = 10,
    SHAPES_REMEMBERED = 8,
};

/* Relative to the run after it. */
#define OLDER_RUN_WEIGHT 0.8
/* Of a run that had another time limit than the new job, or another number of CPUs. */
#define OTHER_LIMIT_WEIGHT (1.0 / 32)
#define OTHER_SIZE_WEIGHT (1.0 / 8)
/* The job's time limit counts as one run with a small weight. For a new user, that is the whole
 * prediction. It also limits what a user can gain by running a few very short jobs before a long
 * one. */
#define LIMIT_WEIGHT 0.03

/* All the running jobs of one shape together count at most as much as a full history. */
#define MOST_RUNNING_WEIGHT (1 / (1 - OLDER_RUN_WEIGHT))

struct prediction {
    double weight, seconds, rate; /* weighted sums of 1, the run times, and their inverses */
};

struct known_prediction {
    int64_t limit_seconds, cpus; /* no job has a limit of 0 here */
    struct prediction prediction;
    int64_t seconds, short_seconds; /* what follows from it */
};

struct run_history {
    const char *user;
    struct past_run runs[RUNS_KEPT]; /* newest first */
    uint32_t count;
    /* A user's jobs come in few shapes, and every pass asks for each job again. */
    struct known_prediction known[SHAPES_REMEMBERED];
    uint32_t next_known;
    uint64_t overdue_update; /* the last update in which one of its jobs was overdue */
    bool unsaved;
    struct run_history *next_unsaved;
    UT_hash_handle hh;
};

/* The running jobs of one user and shape that have outlasted their prediction. */
struct overdue_jobs {
    struct shape_of_user {
        const struct run_history *history;
        int64_t limit_seconds, cpus;
    } key;
    struct prediction runs;
};

struct predictor {
    uint64_t updates;
    struct memo overdue; /* as of the last update */
    struct arena overdue_arena;
    struct arena arena;
    struct run_history *histories;
    struct run_history *unsaved;
};

struct predictor *predictor_create(void)
{
    return xcalloc(1, sizeof(struct predictor));
}

void predictor_destroy(struct predictor *predictor)
{
    if (!predictor)
        return;
    HASH_CLEAR(hh, predictor->histories);
    arena_clear(&predictor->arena);
    arena_clear(&predictor->overdue_arena);
    free(predictor);
}

static struct run_history *find_history(const struct predictor *predictor, const char *user)
{
    struct run_history *history;
    HASH_FIND(hh, predictor->histories, user, (unsigned)strlen(user), history);
    return history;
}

static struct run_history *history_of(struct predictor *predictor, const char *user)
{
    struct run_history *history = find_history(predictor, user);
    if (!history) {
        history = arena_alloc(&predictor->arena, 1, sizeof *history);
        history->user = arena_strdup(&predictor->arena, user);
        HASH_ADD_KEYPTR(hh, predictor->histories, history->user, (unsigned)strlen(user), history);
    }
    return history;
}

static int64_t start_of(const struct past_run *run)
{
    return run->end_time - run->run_seconds;
}

/* By their starts. Of jobs that start together the long ones end last, so by their ends the newest
 * runs would be the longest, and a user's short jobs would be taken for long ones. */
static bool is_newer(const struct past_run *a, const struct past_run *b)
{
    return start_of(a) != start_of(b) ? start_of(a) > start_of(b) : a->id > b->id;
}

/* False if the run is already there, or is older than all that are kept. */
static bool add_run(struct run_history *history, const struct past_run *run)
{
    uint32_t place = 0;
    while (place < history->count && is_newer(&history->runs[place], run))
        place++;
    if (place == RUNS_KEPT || (place < history->count && !is_newer(run, &history->runs[place])))
        return false;
    if (history->count < RUNS_KEPT)
        history->count++;
    memmove(&history->runs[place + 1], &history->runs[place],
            (history->count - 1 - place) * sizeof *run);
    history->runs[place] = *run;
    memset(history->known, 0, sizeof history->known);
    history->next_known = 0;
    return true;
}

static int64_t limit_of(const struct job *job)
{
    return job->limit_seconds > 0 ? job->limit_seconds : UNLIMITED_SECONDS;
}

static void learn(struct predictor *predictor, const char *user, const struct job *job)
{
    struct past_run run = {job->id, job->end_time, job_run_seconds(job, job->end_time),
                           limit_of(job), request_least_cpus(&job->request)};
    /* Slurm gives a job that was cancelled while it waited a start equal to its end. */
    if (job->start_time <= 0 || run.run_seconds <= 0)
        return;
    struct run_history *history = history_of(predictor, user);
    if (add_run(history, &run) && !history->unsaved) {
        history->unsaved = true;
        history->next_unsaved = predictor->unsaved;
        predictor->unsaved = history;
    }
}

static void add_to(struct prediction *prediction, double weight, double seconds)
{
    prediction->weight += weight;
    prediction->seconds += weight * seconds;
    prediction->rate += weight / seconds;
}

static struct prediction from_ended_runs(const struct shape_of_user *shape)
{
    double limit = (double)shape->limit_seconds, by_age = 1;
    struct prediction prediction = {0};
    add_to(&prediction, LIMIT_WEIGHT, limit);
    for (uint32_t i = 0; shape->history && i < shape->history->count; i++) {
        const struct past_run *run = &shape->history->runs[i];
        double weight = by_age;
        if (run->limit_seconds && run->limit_seconds != shape->limit_seconds)
            weight *= OTHER_LIMIT_WEIGHT;
        if (run->cpus && run->cpus != shape->cpus)
            weight *= OTHER_SIZE_WEIGHT;
        add_to(&prediction, weight,
               fmin(fmax((double)run->run_seconds, SHORTEST_RUN_SECONDS), limit));
        by_age *= OLDER_RUN_WEIGHT;
    }
    return prediction;
}

static int64_t mean_of(const struct prediction *prediction)
{
    return (int64_t)(prediction->seconds / prediction->weight + 0.5);
}

static int64_t harmonic_mean_of(const struct prediction *prediction)
{
    return (int64_t)(prediction->weight / prediction->rate + 0.5);
}

static const struct known_prediction *recall(struct run_history *history,
                                             const struct shape_of_user *shape)
{
    for (const struct known_prediction *known = history->known;
         known < END_OF(history->known, SHAPES_REMEMBERED); known++)
        if (known->limit_seconds == shape->limit_seconds && known->cpus == shape->cpus)
            return known;
    struct known_prediction *known = &history->known[history->next_known++ % SHAPES_REMEMBERED];
    struct prediction prediction = from_ended_runs(shape);
    *known = (struct known_prediction){shape->limit_seconds, shape->cpus, prediction,
                                       mean_of(&prediction), harmonic_mean_of(&prediction)};
    return known;
}

/* Short runs end first. So if a few jobs of a large batch fail at once, the others are predicted to
 * be short, and nothing corrects that until they end. A job that has outlasted its prediction
 * therefore counts as a run of twice its time so far, in its place among the ended runs. */
static void note_overdue(struct predictor *predictor, struct run_history *history,
                         const struct shape_of_user *shape, const struct job *job, int64_t seconds)
{
    double weight = 1;
    uint32_t newer = 0;
    if (history->count == RUNS_KEPT && start_of(&history->runs[RUNS_KEPT - 1]) > job->start_time)
        return;
    for (; newer < history->count && start_of(&history->runs[newer]) > job->start_time; newer++)
        weight *= OLDER_RUN_WEIGHT;
    bool is_new;
    struct overdue_jobs *overdue = memo_get(&predictor->overdue, &predictor->overdue_arena, shape,
                                            sizeof *shape, sizeof *overdue, &is_new);
    add_to(&overdue->runs, weight, fmin(2 * (double)seconds, (double)shape->limit_seconds));
    history->overdue_update = predictor->updates;
}

static void add_overdue(const struct predictor *predictor, const struct shape_of_user *shape,
                        struct prediction prediction, struct job *job)
{
    const struct overdue_jobs *overdue = memo_find(&predictor->overdue, shape, sizeof *shape);
    if (overdue) {
        double part = fmin(MOST_RUNNING_WEIGHT / overdue->runs.weight, 1);
        prediction.weight += part * overdue->runs.weight;
        prediction.seconds += part * overdue->runs.seconds;
        prediction.rate += part * overdue->runs.rate;
    }
    job->predicted_seconds = mean_of(&prediction);
    job->predicted_short_seconds = harmonic_mean_of(&prediction);
}

static struct shape_of_user shape_of(const struct run_history *history, const struct job *job)
{
    return (struct shape_of_user){history, limit_of(job), request_least_cpus(&job->request)};
}

void predictor_predict(const struct predictor *predictor, const char *user, struct job *job)
{
    struct shape_of_user shape = shape_of(find_history(predictor, user), job);
    add_overdue(predictor, &shape, from_ended_runs(&shape), job);
}

static void predict_from_ended_runs(struct predictor *predictor, struct run_history *history,
                                    struct job *job, int64_t now)
{
    if (!history) {
        job->predicted_seconds = job->predicted_short_seconds = limit_of(job);
        return;
    }
    struct shape_of_user shape = shape_of(history, job);
    const struct known_prediction *known = recall(history, &shape);
    job->predicted_seconds = known->seconds;
    job->predicted_short_seconds = known->short_seconds;
    int64_t seconds = job->state == JOB_RUNNING ? job_run_seconds(job, now) : 0;
    if (seconds > job->predicted_seconds)
        note_overdue(predictor, history, &shape, job, seconds);
}

void predictor_update(struct predictor *predictor, struct snapshot *snapshot)
{
    struct job *const first = snapshot->jobs, *const past = first + snapshot->job_count;
    for (const struct job *job = first; job < past; job++)
        if (job->state == JOB_FINISHED)
            learn(predictor, snapshot_text(snapshot, job->user), job);
    predictor->updates++;
    predictor->overdue = (struct memo){0};
    arena_clear(&predictor->overdue_arena);

    struct run_history **by_user = xcalloc(names_count(snapshot->names), sizeof *by_user);
    bool *looked_up = xcalloc(names_count(snapshot->names), sizeof *looked_up);
    for (struct job *job = first; job < past; job++) {
        if (job->state == JOB_FINISHED)
            continue;
        if (!looked_up[job->user])
            by_user[job->user] = find_history(predictor, snapshot_text(snapshot, job->user));
        looked_up[job->user] = true;
        predict_from_ended_runs(predictor, by_user[job->user], job, snapshot->now);
    }
    for (struct job *job = first; predictor->overdue.count && job < past; job++) {
        struct run_history *history = job->state == JOB_PENDING ? by_user[job->user] : NULL;
        if (!history || history->overdue_update != predictor->updates)
            continue;
        struct shape_of_user shape = shape_of(history, job);
        add_overdue(predictor, &shape, recall(history, &shape)->prediction, job);
    }
    free(looked_up);
    free(by_user);
}

void predictor_each_unsaved(const struct predictor *predictor, history_visitor *visit,
                            void *context)
{
    for (const struct run_history *history = predictor->unsaved; history;
         history = history->next_unsaved)
        visit(context, history->user, history->runs, history->count);
}

void predictor_mark_saved(struct predictor *predictor)
{
    for (struct run_history *history = predictor->unsaved; history; history = history->next_unsaved)
        history->unsaved = false;
    predictor->unsaved = NULL;
}

void predictor_restore(struct predictor *predictor, const char *user, const struct past_run *run)
{
    add_run(history_of(predictor, user), run);
}
