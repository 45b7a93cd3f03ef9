/* reason.h - why a job waits: a code with numbers, worded only on demand. */
#ifndef WIKISCHED_CORE_REASON_H
#define WIKISCHED_CORE_REASON_H

#include <wikisched/core/policy.h>

enum reason_group {
    GROUP_NONE,
    GROUP_QUEUED,  /* competes for resources; Maui's "idle" */
    GROUP_BLOCKED, /* waits for something other than room */
    GROUP_NEVER,   /* cannot run unless the job, the cluster or the policy is changed */
};

/* X(constant, name in JSON and metrics, group, summary) */
#define REASON_TABLE(X)                                                                            \
    X(NONE, "none", NONE, "not waiting")                                                           \
    X(RESOURCES, "resources", QUEUED, "too little is free for its time limit")                     \
    X(PRIORITY, "priority", QUEUED, "it would delay a job ahead of it")                            \
    X(RESERVATION, "reservation", QUEUED, "it would run into a reservation")                       \
    X(VICTIM_CLAIM, "victim_claim", QUEUED, "it would keep a suspended job from resuming")         \
    X(LICENSES, "licenses", QUEUED, "its licences are in use")                                     \
    X(NO_BACKFILL, "no_backfill", QUEUED, "it may not pass a job ahead of it")                     \
    X(BACKFILL_DEPTH, "backfill_depth", QUEUED, "it is beyond BACKFILLDEPTH")                      \
    X(PREEMPT_MEMORY, "preempt_memory", QUEUED, "suspending would free no memory")                 \
    X(PREEMPT_GRES, "preempt_gres", QUEUED, "suspending would free no GPUs or other GRES")         \
    X(PREEMPTING, "preempting", QUEUED, "jobs in its way are still ending")                        \
    X(SUSPENDED, "suspended", QUEUED, "it was suspended, and its CPUs are still in use")           \
    X(ADMIN_SUSPENDED, "admin_suspended", BLOCKED, "an admin suspended it")                        \
    X(USER_HOLD, "user_hold", BLOCKED, "its owner holds it")                                       \
    X(ADMIN_HOLD, "admin_hold", BLOCKED, "an admin holds it")                                      \
    X(BATCH_HOLD, "batch_hold", BLOCKED, "Slurm refused it too many times")                        \
    X(DEFERRED, "deferred", BLOCKED, "Slurm refused to start it")                                  \
    X(SUSPEND_FAILED, "suspend_failed", BLOCKED, "a job in its way could not be suspended")        \
    X(DEPENDENCY, "dependency", BLOCKED, "it depends on another job")                              \
    X(BEGIN_TIME, "begin_time", BLOCKED, "its begin time has not come")                            \
    X(ARRAY_THROTTLE, "array_throttle", BLOCKED, "its array runs as many tasks as it may")         \
    X(SLURM, "slurm", BLOCKED, "Slurm keeps it waiting")                                           \
    X(UNREADABLE, "unreadable", BLOCKED, "its record from Slurm cannot be trusted")                \
    X(PARTITION_DOWN, "partition_down", BLOCKED, "its partition is down")                          \
    X(NODES_UNAVAILABLE, "nodes_unavailable", BLOCKED, "nodes that it needs are out of service")   \
    X(NEEDS_RESERVATION, "needs_reservation", BLOCKED, "its reservation has no room for it")       \
    X(LIMIT, "limit", BLOCKED, "a limit on running jobs is reached")                               \
    X(WAITING_LIMIT, "waiting_limit", BLOCKED, "a limit on waiting jobs is reached")               \
    X(FAIRSHARE_CAP, "fairshare_cap", BLOCKED, "a fairshare cap is reached")                       \
    X(NEGATIVE_PRIORITY, "negative_priority", BLOCKED, "its priority is below zero")               \
    X(DEPENDENCY_NEVER, "dependency_never", NEVER, "its dependency can never be met")              \
    X(JOB_LIMIT, "job_limit", NEVER, "it is larger than a limit allows")                           \
    X(NEVER_FITS, "never_fits", NEVER, "the cluster has no nodes that could hold it")              \
    X(BAD_REQUEST, "bad_request", NEVER, "its request cannot be met as written")

enum reason_code {
#define X(constant, name, group, summary) REASON_##constant,
    REASON_TABLE(X)
#undef X
    REASON_CODES
};

/* Parameters that change how a reason is worded. */
#define ABOUT_LICENSES "-L"
#define ABOUT_REQUIRED_NODES "-w"
#define ABOUT_CONTIGUOUS_NODES "--contiguous"
#define ABOUT_REQUIRED_RESERVATION "tied"

struct reason {
    enum reason_code code;
    bool per_user; /* a class's limit on each user */
    bool soft;
    enum limit_kind limit_kind;
    enum credential_kind kind;
    const char *name;      /* the credential, partition, reservation or licence; or Slurm's words */
    const char *parameter; /* a setting, option, command or unit, if the wording needs one */
    int64_t wanted, used, allowed;
    int64_t time;
    job_id other_job;
};

const char *reason_name(enum reason_code code);
const char *reason_summary(enum reason_code code);
enum reason_group reason_group(enum reason_code code);

/* "MAXPROC", or "MAXIPROC" for the limit on waiting jobs. */
const char *limit_parameter(enum limit_kind limit_kind, bool waiting);

/* Adds one printable sentence, with no full stop. Times are worded relative to `now`. */
void reason_describe(const struct reason *reason, int64_t now, struct text *out);

#endif
