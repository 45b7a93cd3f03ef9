#include <wikisched/core/predict.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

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

struct prediction {
    int64_t mean_seconds, harmonic_seconds;
};

struct known_prediction {
    int64_t limit_seconds, cpus; /* no job has a limit of 0 here */
    struct prediction prediction;
};

struct run_history {
    const char *user;
    struct past_run runs[RUNS_KEPT]; /* newest first */
    uint32_t count;
    /* A user's jobs come in few shapes, and every pass asks for each job again. */
    struct known_prediction known[SHAPES_REMEMBERED];
    uint32_t next_known;
    bool unsaved;
    struct run_history *next_unsaved;
    UT_hash_handle hh;
};

struct predictor {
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

/* By their starts. Of jobs that start together the long ones end last, so by their ends the newest
 * runs would be the longest, and a user's short jobs would be taken for long ones. */
static bool is_newer(const struct past_run *a, const struct past_run *b)
{
    int64_t a_start = a->end_time - a->run_seconds, b_start = b->end_time - b->run_seconds;
    return a_start != b_start ? a_start > b_start : a->id > b->id;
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

static struct prediction predict(const struct run_history *history, int64_t limit_seconds,
                                 int64_t cpus)
{
    double limit = (double)limit_seconds, by_age = 1;
    double weights = LIMIT_WEIGHT, total = LIMIT_WEIGHT * limit, rates = LIMIT_WEIGHT / limit;
    for (uint32_t i = 0; history && i < history->count; i++) {
        const struct past_run *run = &history->runs[i];
        double weight = by_age;
        if (run->limit_seconds && run->limit_seconds != limit_seconds)
            weight *= OTHER_LIMIT_WEIGHT;
        if (run->cpus && run->cpus != cpus)
            weight *= OTHER_SIZE_WEIGHT;
        double seconds = fmin(fmax((double)run->run_seconds, SHORTEST_RUN_SECONDS), limit);
        total += weight * seconds;
        rates += weight / seconds;
        weights += weight;
        by_age *= OLDER_RUN_WEIGHT;
    }
    return (struct prediction){(int64_t)(total / weights + 0.5), (int64_t)(weights / rates + 0.5)};
}

static struct prediction recall_or_predict(struct run_history *history, const struct job *job)
{
    int64_t limit = limit_of(job), cpus = request_least_cpus(&job->request);
    if (!history)
        return (struct prediction){limit, limit};
    for (const struct known_prediction *known = history->known;
         known < history->known + SHAPES_REMEMBERED; known++)
        if (known->limit_seconds == limit && known->cpus == cpus)
            return known->prediction;
    struct known_prediction *known = &history->known[history->next_known++ % SHAPES_REMEMBERED];
    *known = (struct known_prediction){limit, cpus, predict(history, limit, cpus)};
    return known->prediction;
}

static void set_prediction(struct job *job, struct prediction prediction)
{
    job->predicted_seconds = prediction.mean_seconds;
    job->predicted_short_seconds = prediction.harmonic_seconds;
}

void predictor_predict(const struct predictor *predictor, const char *user, struct job *job)
{
    set_prediction(job, predict(find_history(predictor, user), limit_of(job),
                                request_least_cpus(&job->request)));
}

void predictor_update(struct predictor *predictor, struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        if (job->state == JOB_FINISHED)
            learn(predictor, snapshot_text(snapshot, job->user), job);
    }
    struct run_history **by_user = xcalloc(names_count(snapshot->names), sizeof *by_user);
    bool *looked_up = xcalloc(names_count(snapshot->names), sizeof *looked_up);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct job *job = &snapshot->jobs[i];
        if (job->state == JOB_FINISHED)
            continue;
        if (!looked_up[job->user])
            by_user[job->user] = find_history(predictor, snapshot_text(snapshot, job->user));
        looked_up[job->user] = true;
        set_prediction(job, recall_or_predict(by_user[job->user], job));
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
