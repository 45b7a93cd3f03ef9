/* history.h - what has happened to jobs, kept for a while after they finish. */
#ifndef WIKISCHED_DAEMON_STATE_HISTORY_H
#define WIKISCHED_DAEMON_STATE_HISTORY_H

#include <wikisched/store/store.h>

#include "wikisched/state/daemon.h"

/* A zeroed one is empty. */
struct history {
    struct history_entry *unfinished;
    struct history_entry *finished; /* oldest first */
    int64_t forgotten_until;        /* the latest end of a job that was dropped for room */
    job_id *unsaved;                /* changed or dropped, oldest first */
    uint32_t unsaved_count;
};

void history_load(struct history *history, struct store *store);
void history_clear(struct history *history);
/* Writes up to `most` changed entries, in a transaction of its own. */
void history_save(struct history *history, struct store *store, uint32_t most);

/* Drops the entry of an earlier job that had this job's id. */
void history_identify(struct history *history, const struct job *job);
/* Drops the unfinished jobs for which `is_gone` holds. */
void history_drop_gone(struct history *history, bool (*is_gone)(const void *context, job_id id),
                       const void *context);

/* Adds an event, and logs it as "job ID TEXT". Returns the job's entry, for its counts. */
__attribute__((format(printf, 3, 4))) struct job_history *
history_add(struct history *history, job_id id, const char *format, ...);

/* Keeps a started job's map, which Slurm may not give once it has finished. */
void history_note_map(struct history *history, const struct snapshot *snapshot,
                      const struct job *job);

/* Whether a finished job's end is news. */
bool history_lacks_end(const struct history *history, const struct job *job);
/* `job` is as it was last seen. */
const struct job_history *history_finish(struct history *history, const struct snapshot *snapshot,
                                         const struct job *job, const char *outcome);
/* For a job that has gone without a trace. */
void history_drop(struct history *history, job_id id);

const struct job_history *history_find(const struct history *history, job_id id);
void history_each_finished(const struct history *history,
                           void (*visit)(void *context, const struct job_history *job),
                           void *context);

#endif
