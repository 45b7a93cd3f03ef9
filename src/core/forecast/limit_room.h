/* limit_room.h - the room under each limit on running jobs over time, for the forecast. */
#ifndef WIKISCHED_CORE_FORECAST_LIMIT_ROOM_H
#define WIKISCHED_CORE_FORECAST_LIMIT_ROOM_H

#include "core/forecast/capacity.h"
#include "core/forecast/forecast.h"

/* A job's claim on one limit. */
struct limit_claim {
    struct capacity *room; /* one for each basis */
    int64_t amount, allowed;
    bool binds; /* false: the job only counts towards it */
};

/* Zero it, then set `pass` and `arena`. */
struct limit_rooms {
    struct pass *pass;
    struct arena *arena;
    struct memo rooms, throttles;
    struct limit_claim *claims; /* from the last call; the caller frees them in the end */
    uint32_t claim_count, claim_room;
};

/* Slurm does not tell an array's "%N". But while a task waits for it, N others run or are free to.
 * Call this for every job before any claim is made. */
void limit_rooms_count_task(struct limit_rooms *rooms, const struct job *job);

/* Both fill in `claims`: for a waiting job in one partition, and for a job that has started. */
void limit_rooms_claim(struct limit_rooms *rooms, const struct job *job,
                       const struct job_partition *job_part);
void limit_rooms_claim_started(struct limit_rooms *rooms, uint32_t job);

/* Whether this is a limit on all usage so far. The end of a job makes no room under it. */
bool limit_rooms_is_budget(const struct reason *reason);

#endif
