/* starts.h - all the starts under way: released side by side, woken once, confirmed together. */
#ifndef WIKIBRIDGE_STARTS_H
#define WIKIBRIDGE_STARTS_H

#include "bridge.h"
#include "job.h"

/* One result for each order, valid during the call. */
typedef void starts_handler(void *context, const struct wiki_record *results, size_t count);

struct starts *starts_create(struct bridge *bridge);

/* Copies the orders. Calls `done`, perhaps at once, when each job runs or is back as it was, and
 * the mirror shows it. */
void starts_submit(struct starts *starts, const struct wiki_record *orders, size_t count,
                   starts_handler *done, void *context);

/* To be called after each reading, and when upkeep has let go of a job. */
void starts_advance(struct starts *starts);

bool starts_are_idle(const struct starts *starts);
/* Whether a start is changing this record, or will split a task off it. */
bool starts_hold(const struct starts *starts, const struct job_entry *job);
bool starts_own_fence(const struct starts *starts, const char *name);
/* If the job is being started, says so in `record` and returns true. */
bool starts_describe(const struct starts *starts, const struct job_entry *job,
                     struct wiki_job *record);

#endif
