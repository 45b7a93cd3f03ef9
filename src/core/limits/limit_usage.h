/* limit_usage.h - limits on credentials, and how full they are. */
#ifndef WIKISCHED_CORE_LIMITS_LIMIT_USAGE_H
#define WIKISCHED_CORE_LIMITS_LIMIT_USAGE_H

#include <wikisched/core/reason.h>

#include "core/resources/node_state.h"

/* One job's count towards each measure, and when it counts. */
struct job_usage {
    const struct job_size *size;
    int64_t start, end;
    uint32_t job;
};

static inline struct job_usage job_usage_of(uint32_t job, const struct job_size *size,
                                            int64_t start, int64_t seconds)
{
    return (struct job_usage){size, start, start + seconds, job};
}

static inline int64_t job_usage_amount(const struct job_usage *job_usage,
                                       enum limit_kind limit_kind)
{
    switch (limit_kind) {
    case LIMIT_CPUS:
        return job_usage->size->cpus;
    case LIMIT_NODES:
        return job_usage->size->nodes;
    case LIMIT_PE:
        return (int64_t)(job_usage->size->pe + 0.5);
    case LIMIT_MEMORY_MB:
        return job_usage->size->memory_mb;
    case LIMIT_CPU_SECONDS:
        return product(job_usage->size->cpus, job_usage->end - job_usage->start);
    case LIMIT_SECONDS:
        return job_usage->end - job_usage->start;
    default:
        return 1;
    }
}

struct limit_usage {
    struct credential credential;  /* with the running totals */
    const struct credential *user; /* for a class's limits on each user */
    const struct limits *limits;
    uint32_t limited_running, limited_waiting; /* a bit for each measure with a limit */
    int64_t waiting[LIMIT_KINDS], promised[LIMIT_KINDS];
    int64_t started_jobs, started_cpus; /* by a user, in this pass */

    /* Kept only under a running limit, so that a start cannot use up what a priority reservation
     * will need. */
    struct job_usage_link {
        const struct job_usage *job_usage;
        struct job_usage_link *next;
    } * job_usages;
    struct usage_at_resv {
        int64_t time;
        uint32_t job;
        bool counted;              /* only once a limit is near */
        int64_t used[LIMIT_KINDS]; /* at that time, the promised job included */
        struct usage_at_resv *next;
    } * at_resvs;

    bool has_counted; /* any of them */

    struct limit_usage *next;
};

struct limit_usage_list {
    struct limit_usage *first;
    uint32_t count;
};

/* All that one job counts towards, and the limits among them that bind it. */
struct job_limit_set {
    struct limit_usage
        *items[CRED_KINDS + 1]; /* the last, which may be NULL, is its user in its class */
    struct active_limit {
        struct limit_usage *limit_usage;
        const struct limit *limit;
        enum limit_kind limit_kind;
        bool waiting;
    } * active_limits, *active_limits_end;
};

void limit_usage_set_limits(struct limit_usage *limit_usage, const struct limits *limits);

/* Fills in the bounds, allowing for the QOS's overrides and exemptions. */
void limit_usage_bind(struct job_limit_set *limit_set, struct arena *arena);

/* Each of these is true if the job passes, and otherwise fills in `why`. */
bool limit_usage_allows_ever(const struct job_limit_set *limit_set,
                             const struct job_usage *job_usage, struct reason *why);
/* `counted`, which may be NULL, are those that already count the job among the waiting. */
bool limit_usage_allows_waiting(const struct job_limit_set *limit_set,
                                const struct job_usage *job_usage,
                                const struct job_limit_set *counted, struct reason *why);
bool limit_usage_allows_running(const struct job_limit_set *limit_set,
                                const struct job_usage *job_usage, bool hard, struct reason *why);
/* Whether promised jobs could still start within their soft limits; sets `why->time` to when. */
bool limit_usage_keeps_priority_resvs(const struct job_limit_set *limit_set,
                                      const struct job_usage *job_usage, struct reason *why);

/* Whether a soft limit on running jobs is passed, counting `added` too unless it is NULL. */
bool limit_usage_over_soft_limit(const struct job_limit_set *limit_set,
                                 const struct job_usage *added);

/* Whether the job could run with all the promised ones, and those still running at its start. */
bool limit_usage_allows_priority_resv(const struct job_limit_set *limit_set,
                                      const struct job_usage *job_usage, int64_t now);

void limit_usage_count_waiting(const struct job_limit_set *limit_set,
                               const struct job_usage *job_usage);
/* These two keep the pointer to the charge's size. */
void limit_usage_count_running(const struct job_limit_set *limit_set,
                               const struct job_usage *job_usage, struct arena *arena);
void limit_usage_count_priority_resv(const struct job_limit_set *limit_set,
                                     const struct job_usage *job_usage, struct arena *arena);

#endif
