/* slurm_limits.h - the names of the limits and flags in Slurm's accounting.
 *
 * The wire, saved passes and JSON answers use these names: add rows, and never rename one. */
#ifndef WIKISCHED_BASE_SLURM_LIMITS_H
#define WIKISCHED_BASE_SLURM_LIMITS_H

#include <stdbool.h>
#include <string.h>

/* X(constant, name in sacctmgr, what it measures, whose jobs it counts). The order is the one in
 * which Slurm tests them. Times are minutes, and memory is MB. */
#define SLURM_LIMITS(X)                                                                            \
    X(GRP_JOBS, "GrpJobs", JOBS, GROUP)                                                            \
    X(GRP_WALL, "GrpWall", WALL, GROUP)                                                            \
    X(MAX_JOBS_PER_ACCOUNT, "MaxJobsPerAccount", JOBS, ACCOUNT)                                    \
    X(MAX_JOBS_PER_USER, "MaxJobsPerUser", JOBS, USER)                                             \
    X(MAX_JOBS, "MaxJobs", JOBS, GROUP)                                                            \
    X(MAX_WALL, "MaxWall", WALL, JOB)                                                              \
    X(GRP_TRES_MINS, "GrpTRESMins", MINUTES, GROUP)                                                \
    X(GRP_TRES, "GrpTRES", TRES, GROUP)                                                            \
    X(GRP_TRES_RUN_MINS, "GrpTRESRunMins", RUN_MINUTES, GROUP)                                     \
    X(MAX_TRES_MINS, "MaxTRESMins", MINUTES, JOB)                                                  \
    X(MAX_TRES, "MaxTRES", TRES, JOB)                                                              \
    X(MAX_TRES_PER_NODE, "MaxTRESPerNode", TRES, JOB)                                              \
    X(MIN_TRES, "MinTRES", TRES, JOB)                                                              \
    X(MAX_TRES_PER_ACCOUNT, "MaxTRESPerAccount", TRES, ACCOUNT)                                    \
    X(MAX_TRES_PER_USER, "MaxTRESPerUser", TRES, USER)                                             \
    X(MAX_TRES_RUN_MINS_PER_ACCOUNT, "MaxTRESRunMinsPerAccount", RUN_MINUTES, ACCOUNT)             \
    X(MAX_TRES_RUN_MINS_PER_USER, "MaxTRESRunMinsPerUser", RUN_MINUTES, USER)

enum slurm_limit {
#define X(constant, ...) SLURM_LIMIT_##constant,
    SLURM_LIMITS(X)
#undef X
    SLURM_LIMIT_COUNT
};

struct slurm_limit_info {
    const char *name;
    enum slurm_measure {
        SLURM_MEASURES_JOBS,
        SLURM_MEASURES_WALL,
        SLURM_MEASURES_TRES,
        SLURM_MEASURES_MINUTES,     /* of a TRES: all that a job has used or may use */
        SLURM_MEASURES_RUN_MINUTES, /* of a TRES: what running jobs have left */
    } measure;
    enum slurm_counted {
        SLURM_COUNTS_JOB,   /* each job by itself */
        SLURM_COUNTS_GROUP, /* all jobs of the QOS, or of the association and those below it */
        SLURM_COUNTS_USER,
        SLURM_COUNTS_ACCOUNT,
    } counts;
};

static inline const struct slurm_limit_info *slurm_limit_info(enum slurm_limit limit)
{
    static const struct slurm_limit_info all[] = {
#define X(constant, name, measure, counts) {name, SLURM_MEASURES_##measure, SLURM_COUNTS_##counts},
        SLURM_LIMITS(X)
#undef X
    };
    return &all[limit];
}

/* The name is the first `length` bytes. Returns SLURM_LIMIT_COUNT if no limit has it. */
static inline enum slurm_limit slurm_limit_named(const char *name, size_t length)
{
    enum slurm_limit limit = 0;
    while (limit < SLURM_LIMIT_COUNT && (strlen(slurm_limit_info(limit)->name) != length ||
                                         memcmp(slurm_limit_info(limit)->name, name, length) != 0))
        limit++;
    return limit;
}

/* Whether a reason of Slurm's, such as "AssocGrpCpuLimit", is a limit that the planner keeps too.
 * Such a reason may be out of date, so it does not block a job, and a note may replace it. */
static inline bool slurm_reason_is_planned_limit(const char *word)
{
    static const char *const others[] = {"BB",         "Energy",    "Unknown",        "Submit",
                                         "NotAllowed", "Threshold", "MaxMemPerLimit", "PoweredUp"};
    bool is_limit =
        !strncmp(word, "QOS", 3) || !strncmp(word, "Assoc", 5) || !strncmp(word, "Max", 3);
    for (size_t i = 0; is_limit && i < sizeof others / sizeof *others; i++)
        is_limit = !strstr(word, others[i]);
    return is_limit;
}

/* X(constant, word) */
#define SLURM_QOS_FLAGS(X)                                                                         \
    X(PARTITION_MIN_NODES, "PartitionMinNodes")                                                    \
    X(PARTITION_MAX_NODES, "PartitionMaxNodes")                                                    \
    X(PARTITION_TIME_LIMIT, "PartitionTimeLimit")                                                  \
    X(ENFORCE_USAGE_THRESHOLD, "EnforceUsageThreshold")                                            \
    X(NO_RESERVE, "NoReserve")                                                                     \
    X(REQUIRES_RESERVATION, "RequiresReservation")                                                 \
    X(OVER_PARTITION_QOS, "OverPartQOS")                                                           \
    X(USAGE_FACTOR_SAFE, "UsageFactorSafe")                                                        \
    /* Its PreemptMode has WITHIN or GANG. */                                                      \
    X(PREEMPT_WITHIN, "Within")                                                                    \
    X(PREEMPT_GANG, "Gang")                                                                        \
    X(HAS_EXEMPT_TIME, "HasExemptTime")                                                            \
    /* Its PreemptMode has PRIORITY. */                                                            \
    X(PREEMPT_PRIORITY, "Priority")

/* X(constant, word) */
#define ACCOUNTING_FLAGS(X)                                                                        \
    /* AccountingStorageEnforce has these. */                                                      \
    X(ASSOCIATIONS, "associations")                                                                \
    X(LIMITS, "limits")                                                                            \
    X(QOS, "qos")                                                                                  \
    X(SAFE, "safe")                                                                                \
    /* PriorityFlags has these, which change how billing adds up. */                               \
    X(MAX_TRES, "maxtres")                                                                         \
    X(MAX_TRES_GRES, "maxtresgres")                                                                \
    /* AllowAccounts and DenyAccounts also cover the accounts below those named. */                \
    X(SUBACCOUNTS, "subaccounts")

/* X(constant, word). When an operator changes a part of a job's request, Slurm stops testing the
 * limits on that part. */
#define LIMIT_EXEMPTIONS(X)                                                                        \
    X(TIME, "time")                                                                                \
    X(CPU, "cpu")                                                                                  \
    X(NODE, "node")                                                                                \
    X(MEMORY, "mem")                                                                               \
    /* The job named no time limit, so it is never too long for MaxWall. */                        \
    X(MAX_WALL, "maxwall")

enum limit_exemption_bit {
#define X(constant, word) EXEMPTION_BIT_##constant,
    LIMIT_EXEMPTIONS(X)
#undef X
};

enum limit_exemption {
#define X(constant, word) EXEMPT_FROM_##constant = 1 << EXEMPTION_BIT_##constant,
    LIMIT_EXEMPTIONS(X)
#undef X
};

enum slurm_qos_flag_bit {
#define X(constant, word) SLURM_QOS_BIT_##constant,
    SLURM_QOS_FLAGS(X)
#undef X
};

enum slurm_qos_flag {
#define X(constant, word) SLURM_QOS_##constant = 1 << SLURM_QOS_BIT_##constant,
    SLURM_QOS_FLAGS(X)
#undef X
};

enum accounting_flag_bit {
#define X(constant, word) ACCOUNTING_BIT_##constant,
    ACCOUNTING_FLAGS(X)
#undef X
};

enum accounting_flag {
#define X(constant, word) ACCOUNTING_HAS_##constant = 1 << ACCOUNTING_BIT_##constant,
    ACCOUNTING_FLAGS(X)
#undef X
};

#endif
