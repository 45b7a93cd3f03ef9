/* limit_room.h - the room under each limit on running jobs over time, for the forecast. */
#ifndef WIKISCHED_CORE_FORECAST_LIMIT_ROOM_H
#define WIKISCHED_CORE_FORECAST_LIMIT_ROOM_H

#include "core/forecast/capacity.h"
#include "core/forecast/forecast.h"

/* A job's claim on one limit. */
struct limit_claim {
    struct capacity *room; /* one for each basis */
    int64_t amount, allowed;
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

/* Fills in `claims` for the job, with its credentials and size in one partition. */
void limit_rooms_claim(struct limit_rooms *rooms, const struct job *job,
                       const struct job_creds *creds, const struct job_size *size);

#endif
