#include <wikisched/core/predict.h>

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    RUNS_KEPT = 8,
    SHORTEST_RUN_SECONDS = 10,
};

/* Relative to the run after it. */
#define OLDER_RUN_WEIGHT (2.0 / 3)
/* The job's time limit counts as one run with a small weight. For a new user, that is the whole
 * prediction. It also limits what a user can gain by running a few very short jobs before a long
 * one. */
#define LIMIT_WEIGHT 0.02

struct run_history {
    const char *user;
    struct past_run runs[RUNS_KEPT]; /* newest first */
    uint32_t count;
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

static bool is_newer(const struct past_run *a, const struct past_run *b)
{
    return a->end_time != b->end_time ? a->end_time > b->end_time : a->id > b->id;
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
    return true;
}

static void learn(struct predictor *predictor, const char *user, const struct job *job)
{
    struct past_run run = {job->id, job->end_time, job_run_seconds(job, job->end_time)};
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

static int64_t predict(const struct run_history *history, const struct job *job)
{
    double limit = (double)(job->limit_seconds > 0 ? job->limit_seconds : UNLIMITED_SECONDS);
    double weights = LIMIT_WEIGHT, total = LIMIT_WEIGHT * limit, weight = 1;
    for (uint32_t i = 0; history && i < history->count; i++) {
        double seconds = (double)history->runs[i].run_seconds;
        if (seconds < SHORTEST_RUN_SECONDS)
            seconds = SHORTEST_RUN_SECONDS;
        total += weight * (seconds < limit ? seconds : limit);
        weights += weight;
        weight *= OLDER_RUN_WEIGHT;
    }
    return (int64_t)(total / weights + 0.5);
}

void predictor_update(struct predictor *predictor, struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        if (job->state == JOB_FINISHED)
            learn(predictor, snapshot_text(snapshot, job->user), job);
    }
    const struct run_history **by_user = xcalloc(names_count(snapshot->names), sizeof *by_user);
    bool *looked_up = xcalloc(names_count(snapshot->names), sizeof *looked_up);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct job *job = &snapshot->jobs[i];
        if (job->state == JOB_FINISHED)
            continue;
        if (!looked_up[job->user])
            by_user[job->user] = find_history(predictor, snapshot_text(snapshot, job->user));
        looked_up[job->user] = true;
        job->predicted_seconds = predict(by_user[job->user], job);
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
