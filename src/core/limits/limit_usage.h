/* limit_usage.h - limits on credentials, and how full they are. */
#ifndef WIKISCHED_CORE_LIMITS_LIMIT_USAGE_H
#define WIKISCHED_CORE_LIMITS_LIMIT_USAGE_H

#include <wikisched/core/reason.h>

#include "core/resources/node_state.h"

/* One job's count towards each measure, and when it counts. */
struct charge {
    const struct job_size *size;
    int64_t start, end;
    uint32_t job;
};

static inline struct charge charge_of(uint32_t job, const struct job_size *size, int64_t start,
                                      int64_t seconds)
{
    return (struct charge){size, start, start + seconds, job};
}

static inline int64_t charge_amount(const struct charge *charge, enum measure measure)
{
    switch (measure) {
    case MEASURE_CPUS:
        return charge->size->cpus;
    case MEASURE_NODES:
        return charge->size->nodes;
    case MEASURE_PE:
        return (int64_t)(charge->size->pe + 0.5);
    case MEASURE_MEMORY_MB:
        return charge->size->memory_mb;
    case MEASURE_CPU_SECONDS:
        return product(charge->size->cpus, charge->end - charge->start);
    case MEASURE_SECONDS:
        return charge->end - charge->start;
    default:
        return 1;
    }
}

struct meter {
    struct credential credential;  /* with the running totals */
    const struct credential *user; /* for a class's limits on each user */
    const struct limits *limits;
    uint32_t limited_running, limited_waiting; /* a bit for each measure with a limit */
    int64_t waiting[MEASURES], promised[MEASURES];
    int64_t started_jobs, started_cpus; /* by a user, in this pass */

    /* Kept only under a running limit, so that a start cannot use up what a promise will need. */
    struct charge_link {
        const struct charge *charge;
        struct charge_link *next;
    } * charges;
    struct checkpoint {
        int64_t time;
        uint32_t job;
        bool counted;           /* only once a limit is near */
        int64_t used[MEASURES]; /* at that time, the promised job included */
        struct checkpoint *next;
    } * checkpoints;

    bool has_counted; /* any of them */

    struct meter *next;
};

struct meter_list {
    struct meter *first;
    uint32_t count;
};

/* All that one job counts towards, and the limits among them that bind it. */
struct meters {
    struct meter *items[CRED_KINDS + 1]; /* the last, which may be NULL, is its user in its class */
    struct bound {
        struct meter *meter;
        const struct limit *limit;
        enum measure measure;
        bool waiting;
    } * bounds, *bounds_end;
};

bool limits_any(const struct limits *limits);
void meter_set_limits(struct meter *meter, const struct limits *limits);

/* Fills in the bounds, allowing for the QOS's overrides and exemptions. */
void meters_bind(struct meters *meters, struct arena *arena);

/* Each of these is true if the job passes, and otherwise fills in `why`. */
bool meters_allow_ever(const struct meters *meters, const struct charge *charge,
                       struct reason *why);
/* `counted`, which may be NULL, are those that already count the job among the waiting. */
bool meters_allow_waiting(const struct meters *meters, const struct charge *charge,
                          const struct meters *counted, struct reason *why);
bool meters_allow_running(const struct meters *meters, const struct charge *charge, bool hard,
                          struct reason *why);
/* Whether promised jobs could still start within their soft limits; sets `why->time` to when. */
bool meters_keep_promises(const struct meters *meters, const struct charge *charge,
                          struct reason *why);

/* Whether a soft limit on running jobs is passed, counting `added` too unless it is NULL. */
bool meters_over_soft_limit(const struct meters *meters, const struct charge *added);

/* Whether the job could run with all the promised ones, and those still running at its start. */
bool meters_allow_promise(const struct meters *meters, const struct charge *charge, int64_t now);

void meters_count_waiting(const struct meters *meters, const struct charge *charge);
/* These two keep the pointer to the charge's size. */
void meters_count_running(const struct meters *meters, const struct charge *charge,
                          struct arena *arena);
void meters_count_promise(const struct meters *meters, const struct charge *charge,
                          struct arena *arena);

#endif
