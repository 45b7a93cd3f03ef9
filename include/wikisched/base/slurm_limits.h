/* slurm_limits.h - the names of the limits and flags in Slurm's accounting.
 *
 * The wire, saved passes and JSON answers use these names: add rows, and never rename one. */
#ifndef WIKISCHED_BASE_SLURM_LIMITS_H
#define WIKISCHED_BASE_SLURM_LIMITS_H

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
    X(HAS_EXEMPT_TIME, "HasExemptTime")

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
