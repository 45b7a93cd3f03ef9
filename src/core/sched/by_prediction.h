/* by_prediction.h - backfill by predicted run times (BACKFILLPREDICTION).
 *
 * Most jobs end long before their time limit. So a job may start in the way of a provisional
 * priority reservation if it is predicted to end in time. Promised starts and all other
 * reservations must still hold if it runs to its limit. The job is allocated for its whole limit,
 * and the provisional reservation moves behind that. It moves back when the job ends.
 *
 * Example: job A is to start at 10:00. At 9:00, job B has a limit of a day and is predicted to run
 * for 5 minutes. If A's start is provisional, B starts, and A waits for B to end, however long that
 * takes. If A's start is promised, B waits. */
#ifndef WIKISCHED_CORE_SCHED_BY_PREDICTION_H
#define WIKISCHED_CORE_SCHED_BY_PREDICTION_H

#include "core/sched/place.h"

/* For a job that place_now could not place for its time limit. */
bool by_prediction_place(struct pass *pass, const struct job *job,
                         const struct select_request *select, struct task_map *map);

/* Call this after the last start. It moves the provisional reservations that no longer fit. */
void by_prediction_move_resvs(struct pass *pass);

#endif
