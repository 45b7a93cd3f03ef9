/* reason.h - why a job waits: a code with numbers, turned into text on demand. */
#ifndef WIKISCHED_CORE_REASON_H
#define WIKISCHED_CORE_REASON_H

#include <wikisched/core/policy.h>

enum reason_group {
    GROUP_NONE,
    GROUP_QUEUED,  /* competes for resources; Maui's "idle" */
    GROUP_BLOCKED, /* waits for something other than free resources */
    GROUP_NEVER,   /* cannot run unless the job, the cluster or the policy is changed */
};

/* X(constant, name in JSON and metrics, group, summary) */
#define REASON_TABLE(X)                                                                            \
    X(NONE, "none", NONE, "it is not waiting")                                                     \
    X(RESOURCES, "resources", QUEUED, "not enough resources are free for its time limit")          \
    X(PRIORITY, "priority", QUEUED, "it would delay a job with a higher priority")                 \
    X(RESERVATION, "reservation", QUEUED, "it would overlap a reservation")                        \
    X(VICTIM_CLAIM, "victim_claim", QUEUED, "it would keep a suspended job from resuming")         \
    X(LICENSES, "licenses", QUEUED, "the licenses that it needs are in use")                       \
    X(NO_BACKFILL, "no_backfill", QUEUED, "it may not be backfilled before an earlier job")        \
    X(BACKFILL_DEPTH, "backfill_depth", QUEUED, "its place in the queue is beyond BACKFILLDEPTH")  \
    X(SLURM_NO_ROOM, "slurm_no_room", QUEUED, "Slurm cannot place it on what is free now")         \
    X(PREEMPT_MEMORY, "preempt_memory", QUEUED, "suspending other jobs would not free memory")     \
    X(PREEMPT_GRES, "preempt_gres", QUEUED, "suspending other jobs would not free GRES")           \
    X(PREEMPTING, "preempting", QUEUED, "the jobs that it preempted are still ending")             \
    X(SUSPENDED, "suspended", QUEUED, "it was suspended, and its CPUs are still in use")           \
    X(ADMIN_SUSPENDED, "admin_suspended", BLOCKED, "an admin suspended it")                        \
    X(USER_HOLD, "user_hold", BLOCKED, "it is held by its owner")                                  \
    X(ADMIN_HOLD, "admin_hold", BLOCKED, "it is held by an admin")                                 \
    X(BATCH_HOLD, "batch_hold", BLOCKED, "it is held after too many refused starts")               \
    X(DEFERRED, "deferred", BLOCKED, "Slurm refused to start it")                                  \
    X(SUSPEND_FAILED, "suspend_failed", BLOCKED, "a job that it must preempt was not suspended")   \
    X(DEPENDENCY, "dependency", BLOCKED, "it depends on another job")                              \
    X(BEGIN_TIME, "begin_time", BLOCKED, "its begin time has not come")                            \
    X(ARRAY_THROTTLE, "array_throttle", BLOCKED, "its array has reached its limit on tasks")       \
    X(SLURM, "slurm", BLOCKED, "Slurm keeps it waiting")                                           \
    X(ASKING_SLURM, "asking_slurm", BLOCKED, "wikisched is asking Slurm where it could run")       \
    X(SLURM_DECLINES, "slurm_declines", BLOCKED,                                                   \
      "its nodes are idle, but Slurm will not start it")                                           \
    X(COMPONENTS, "components", BLOCKED, "the other components of the job are not ready")          \
    X(UNREADABLE, "unreadable", BLOCKED, "its record from Slurm cannot be trusted")                \
    X(PARTITION_DOWN, "partition_down", BLOCKED, "its partition is down")                          \
    X(NODES_UNAVAILABLE, "nodes_unavailable", BLOCKED, "nodes that it needs are down or drained")  \
    X(NEEDS_RESERVATION, "needs_reservation", BLOCKED, "it does not fit in its reservation")       \
    X(LIMIT, "limit", BLOCKED, "a limit on running jobs is reached")                               \
    X(WAITING_LIMIT, "waiting_limit", BLOCKED, "a limit on waiting jobs is reached")               \
    X(FAIRSHARE_CAP, "fairshare_cap", BLOCKED, "a fairshare cap is reached")                       \
    X(NEGATIVE_PRIORITY, "negative_priority", BLOCKED, "its priority is negative")                 \
    X(DEPENDENCY_NEVER, "dependency_never", NEVER, "its dependency can never be satisfied")        \
    X(DEADLINE, "deadline", NEVER, "it cannot end before its deadline")                            \
    X(JOB_LIMIT, "job_limit", NEVER, "it is larger than a limit allows")                           \
    X(PARTITION_CLOSED, "partition_closed", NEVER, "its partition does not admit it")              \
    X(NEVER_FITS, "never_fits", NEVER, "the cluster has too few suitable nodes")                   \
    X(BAD_REQUEST, "bad_request", NEVER, "its request cannot be met as written")

enum reason_code {
#define X(constant, name, group, summary) REASON_##constant,
    REASON_TABLE(X)
#undef X
    REASON_CODES
};

/* Values of `parameter` that select a special text for a reason. */
#define ABOUT_LICENSES "-L"
#define ABOUT_REQUIRED_NODES "-w"
#define ABOUT_CONTIGUOUS_NODES "--contiguous"
#define ABOUT_COMPLETE_WAIT "CompleteWait"
#define ABOUT_SWITCHES "--switches"
#define ABOUT_NODES_TOGETHER "together" /* `name` says what no set of nodes has */
#define ABOUT_REQUIRED_RESERVATION "tied"
#define ABOUT_SLURMS_ANSWER "selector"

#define GRES_LIMIT_PARAMETER "MAXGRES"
/* The `tres` of a limit on jobs or on wall time. */
#define NO_TRES "-"

struct reason {
    enum reason_code code;
    bool per_user; /* a class's limit on each user */
    bool soft;
    enum limit_kind limit_kind;
    enum credential_kind kind;
    const char *name;      /* the credential, partition, reservation or license; or Slurm's words */
    const char *parameter; /* a setting, option, command or unit, if the wording needs one */
    /* Set only for one of Slurm's limits, and for MAXGRES: "cpu", "gres/gpu", or NO_TRES.
     * `member` is then the user or account within `name` that it counts, or NULL. */
    const char *tres, *member;
    int64_t wanted, used, allowed;
    int64_t gpus; /* wanted too, by a job that waits for resources */
    int64_t time;
    job_id other_job;
};

const char *reason_name(enum reason_code code);
const char *reason_summary(enum reason_code code);
enum reason_group reason_group(enum reason_code code);

/* "MAXPROC", or "MAXIPROC" for the limit on waiting jobs. */
const char *limit_parameter(enum limit_kind limit_kind, bool waiting);

/* Both are for a reason with a `tres`. The first adds "GrpTRES for account lab allows 8 CPUs", and
 * the second the word that squeue would show for it, "AssocGrpCpuLimit". */
void reason_name_tres_limit(const struct reason *reason, struct text *out);
void reason_add_slurm_limit_word(const struct reason *reason, struct text *out);

/* Adds one printable sentence, with no full stop. Times are given relative to `now`. */
void reason_describe(const struct reason *reason, int64_t now, struct text *out);

#endif
