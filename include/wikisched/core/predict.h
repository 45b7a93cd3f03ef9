/* predict.h - how long a job will really run, judged from its owner's last few jobs.
 *
 * A prediction only orders jobs. The planner fits and priority reservations by time limits. */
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

struct past_run {
    job_id id;
    int64_t end_time, run_seconds;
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
