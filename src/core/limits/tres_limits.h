/* tres_limits.h - which of Slurm's limits bind a job, and whether it is within them.
 *
 * The answers must be Slurm's own. If we allow more, Slurm refuses the start. If we allow less, a
 * job waits for nothing. */
#ifndef WIKISCHED_CORE_LIMITS_TRES_LIMITS_H
#define WIKISCHED_CORE_LIMITS_TRES_LIMITS_H

#include <wikisched/core/reason.h>

#include "core/limits/limit_usage.h"
#include "core/limits/tres_counter.h"

/* The hot fields of a counter are copied here, so that a job's tests touch little memory. */
struct tres_limit {
    struct tres_counter *counter;
    const struct tres *tres;
    int64_t allowed; /* with the QOS's LimitFactor */
    uint8_t limit;   /* enum slurm_limit */
    uint8_t measure; /* enum slurm_measure */
    uint8_t kind;    /* enum tres_kind */
    bool is_per_job;
    bool binds; /* false if another limit overrides it; the job is counted all the same */
    bool is_ours;
};

/* The limits of the jobs that have the same association, QOS and partition. */
struct tres_limit_set {
    struct tres_limit *items;
    uint32_t count;
    uint32_t most_nodes;   /* that the limits allow one job; UINT32_MAX if they do not say */
    uint32_t min_priority; /* MinPrioThreshold, or 0 */
    const struct slurm_qos *qos;
    const struct billing_weights *weights;
    struct cluster *cluster;
};

struct tres_limit_key {
    const struct association *association; /* each pointer may be NULL */
    const struct slurm_qos *qos;
    const struct partition *partition;
    name_id user;
};

/* `ours` are the job's limits in wikisched.conf, which may have MAXGRES. */
void tres_limits_bind(struct tres_limit_set *set, struct tres_counters *all,
                      const struct tres_limit_key *key, const struct job_limit_set *ours);

/* Fetches what the tests will read into the processor's cache: first the set, later its counters.
 */
static inline void tres_limits_prefetch(const struct tres_limit_set *set, bool counters)
{
    for (uint32_t i = 0; i < set->count; i += counters ? 1 : 2)
        __builtin_prefetch(counters ? (const void *)set->items[i].counter : &set->items[i]);
}

/* Each of these is true if the job passes, and otherwise fills in `why`. */
/* Whether it would pass if no other job ran. */
bool tres_limits_allow_ever(const struct tres_limit_set *set, const struct tres_job *job,
                            struct reason *why);
/* Whether it may start now, and leaves promised jobs the room that they need. */
bool tres_limits_allow_start(const struct tres_limit_set *set, const struct tres_job *job,
                             struct reason *why);

/* Whether it could run from `start` with all promised jobs, and those that still run then. */
bool tres_limits_allow_priority_resv(const struct tres_limit_set *set, const struct tres_job *job,
                                     int64_t start);

void tres_limits_count_started(const struct tres_limit_set *set, const struct tres_job *job,
                               int64_t seconds_left);
void tres_limits_count_priority_resv(const struct tres_limit_set *set, const struct tres_job *job,
                                     int64_t start);

/* The limit that a reason names. Returns NULL if it is not in this set. */
const struct tres_limit *tres_limits_find(const struct tres_limit_set *set,
                                          const struct reason *reason);

#endif
