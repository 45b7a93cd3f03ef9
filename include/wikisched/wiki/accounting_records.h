/* accounting_records.h - associations, QOS and users as records on the wire.
 *
 * core/accounting.h says what each member means. Fractions and factors are in millionths. */
#ifndef WIKISCHED_WIKI_ACCOUNTING_RECORDS_H
#define WIKISCHED_WIKI_ACCOUNTING_RECORDS_H

#include <stdint.h>

#include <wikisched/base/slurm_limits.h>

struct wiki_accounting {
    int64_t flags; /* enum accounting_flag */
    const char *tres;
    int64_t counted_until;
};

enum wiki_association_flag {
    WIKI_ASSOCIATION_DEFAULT = 1 << 0,
    WIKI_ASSOCIATION_PARENT_SHARES = 1 << 1,
};

struct wiki_association {
    int64_t flags;
    int64_t parent_id;
    const char *account, *user, *partition, *default_qos;
    int64_t shares, raw_usage, min_priority;
    int64_t normalized_shares, effective_usage, fairshare;
    const char *limits, *used;
};

enum wiki_preempt_mode {
    WIKI_PREEMPT_CLUSTER,
    WIKI_PREEMPT_OFF,
    WIKI_PREEMPT_CANCEL,
    WIKI_PREEMPT_REQUEUE,
    WIKI_PREEMPT_SUSPEND,
};

struct wiki_qos {
    int64_t flags; /* enum slurm_qos_flag */
    int64_t priority, min_priority;
    const char *preempts;
    int64_t preempt_mode; /* enum wiki_preempt_mode */
    int64_t grace_seconds, exempt_seconds;
    int64_t usage_factor, limit_factor, usage_threshold;
    const char *limits, *used;
};

enum wiki_admin_level {
    WIKI_ADMIN_NONE,
    WIKI_ADMIN_OPERATOR,
    WIKI_ADMIN_ADMINISTRATOR,
};

struct wiki_user {
    int64_t admin_level; /* enum wiki_admin_level */
    const char *coordinates;
};

#endif
