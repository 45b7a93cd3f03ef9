/* tres_counter.h - the limits of each association and QOS, and what is counted against each.
 *
 * MAXGRES in wikisched.conf works like GrpTRES, so it is here too. An owner's texts are read only
 * when a job or a query first needs it. */
#ifndef WIKISCHED_CORE_LIMITS_TRES_COUNTER_H
#define WIKISCHED_CORE_LIMITS_TRES_COUNTER_H

#include "core/limits/tres.h"

/* A started or promised job's part of a counter. */
struct tres_holder {
    int64_t amount, start, end;
    uint32_t job;
    bool is_promised;
    struct tres_holder *next;
};

/* The start of a promised job, when the limit must still have room for it. */
struct tres_promise {
    int64_t time;
    uint32_t job;
    bool is_counted; /* only once the limit is near */
    int64_t used;    /* at that time, the promised job included */
    struct tres_promise *next;
};

/* One limit on one TRES. Limits on time are in minutes, and their usage is in seconds. */
struct tres_counter {
    int64_t used; /* by started jobs; for a limit on minutes, what they have left */
    int64_t promised;
    int64_t past; /* GrpWall and GrpTRESMins */
    int64_t allowed;
    enum slurm_limit limit;
    uint32_t counted_promises;
    const struct tres *tres;
    const struct tres_owner *owner;
    const char *member; /* the user of an association, or whom a QOS counts by itself; or NULL */
    uint64_t *nodes;    /* in use, as a shared node counts once; NULL if there are none */
    struct tres_holder *holders;
    struct tres_promise *promises;
    struct tres_counter *next_member; /* a limit for each user or account leads a list of theirs */
};

struct tres_owner {
    const void *source; /* the association, QOS or credential */
    enum credential_kind kind;
    bool is_ours; /* from wikisched.conf */
    const char *name;
    struct tres_counter *counters;
    uint32_t count;
    bool is_linked;
    const struct tres_owner *parent;
};

struct tres_counters {
    struct tres_table tres;
    struct memo owners, members, limit_texts;
};

/* Its ancestors follow through `parent`. */
const struct tres_owner *tres_owner_of_association(struct tres_counters *all,
                                                   const struct association *association);
const struct tres_owner *tres_owner_of_qos(struct tres_counters *all, const struct slurm_qos *qos);
/* `gres` is the value of MAXGRES. `user` is NULL, except for a class's limits on each user. */
const struct tres_owner *tres_owner_of_credential(struct tres_counters *all,
                                                  const struct credential *credential,
                                                  const struct credential *user, const char *gres);

/* The counter of one user or account under a limit for each. */
struct tres_counter *tres_counter_of_member(struct tres_counters *all, struct tres_counter *each,
                                            name_id member);

static inline bool tres_counter_is_for_each(const struct tres_counter *counter)
{
    return slurm_limit_info(counter->limit)->counts >= SLURM_COUNTS_USER;
}

const char *tres_counter_parameter(const struct tres_counter *counter);

#endif
