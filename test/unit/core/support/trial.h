/* trial.h - what else site.plan could have done, found by brute force with the checker as judge.
 *
 * For a few nodes only. It knows what the checker knows, so not limits or rules on sharing. */
#ifndef TEST_CORE_SUPPORT_TRIAL_H
#define TEST_CORE_SUPPORT_TRIAL_H

#include "unit/core/support/driver.h"

/* Starts again from site.plan. */
void trial_begin(void);
/* Takes back a pending job's start, with its preemptions, or its promise. */
void trial_drop(uint32_t job);
void trial_drop_promises(void);
/* Takes back all that the plan gives to the jobs behind this one. */
void trial_drop_behind(uint32_t job);
void trial_spare(uint32_t victim);
/* Takes a running job off its CPUs, and off all else unless it is only suspended. */
void trial_remove(uint32_t job, bool only_suspended);
/* As if no job had ever started, and all that were reserved were `kept`, for ever. */
void trial_empty_cluster(name_id kept);
void trial_drop_reservations(void);

bool trial_is_sound(void);
/* The fewest nodes on which the job could be added at that Unix time; 0 if it could not be. */
uint32_t trial_fewest_nodes(uint32_t job, int64_t time);
/* As above, and the most. */
uint32_t trial_most_nodes(uint32_t job, int64_t time);

#endif
