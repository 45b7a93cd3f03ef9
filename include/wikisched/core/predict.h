/* predict.h - how long a job will really run, judged from its owner's latest jobs, and most from
 * those with the same time limit and size.
 *
 * Promised starts never rest on a prediction, and no job is stopped for outlasting one. */
#ifndef WIKISCHED_CORE_PREDICT_H
#define WIKISCHED_CORE_PREDICT_H

#include <wikisched/core/snapshot.h>

struct predictor;

struct predictor *predictor_create(void);
/* Accepts NULL. */
void predictor_destroy(struct predictor *predictor);

/* Call before planning. Learns from the snapshot's finished jobs, each once however often it is
 * listed, then sets predicted_seconds of every other job: from 1 to its limit. Keeps no pointer. */
void predictor_update(struct predictor *predictor, struct snapshot *snapshot);

/* The same for one job that is not in a snapshot. */
void predictor_predict(const struct predictor *predictor, const char *user, struct job *job);

/* How much longer a job is likely to run, after `run_seconds` and with `most_seconds` left of its
 * limit. One that has outlasted its prediction is expected to run as long again. */
static inline int64_t predicted_seconds_left(const struct job *job, int64_t run_seconds,
                                             int64_t most_seconds)
{
    int64_t left = job->predicted_seconds - run_seconds;
    if (left <= 0)
        left = run_seconds > 60 ? run_seconds : 60;
    return job->predicted_seconds > 0 && left < most_seconds ? left : most_seconds;
}

struct past_run {
    job_id id;
    int64_t end_time, run_seconds;
    int64_t limit_seconds, cpus; /* 0: not known, so like any job's */
};

/* `runs` is all that is kept for the user, and replaces what was stored. */
typedef void history_visitor(void *context, const char *user, const struct past_run *runs,
                             uint32_t count);

/* To save: write these, and call predictor_mark_saved once they are committed. */
void predictor_each_unsaved(const struct predictor *predictor, history_visitor *visit,
                            void *context);
void predictor_mark_saved(struct predictor *predictor);

/* To load. Runs may come in any order; the name is copied. */
void predictor_restore(struct predictor *predictor, const char *user, const struct past_run *run);

#endif
