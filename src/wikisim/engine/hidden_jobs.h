/* hidden_jobs.h - takes equal jobs out of the snapshot, and brings them back. See equal_jobs.h. */
#ifndef WIKISIM_ENGINE_HIDDEN_JOBS_H
#define WIKISIM_ENGINE_HIDDEN_JOBS_H

#include "wikisim/engine/engine.h"

/* A new job is shown to one pass, which tells it its start times. If it then waits behind enough
 * equal jobs, it is marked as finished, so that the next pass removes it. */
void hidden_jobs_hide_new(struct engine *engine, const struct plan *plan);
void hidden_jobs_count(struct engine *engine);
/* The last shown job of a set must go on waiting, and must not be given up as hopeless. */
bool hidden_jobs_show_more(void *context, const struct plan *plan);

#endif
