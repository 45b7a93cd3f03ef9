#include "config/parse/parameters.h"

#include <strings.h>

#include "config/parse/values.h"

static const struct keyword server_modes[] = {
    {"NORMAL", MODE_NORMAL, NULL},
    {"TEST", MODE_TEST, NULL},
    {"SIMULATION", MODE_TEST, "TEST is used instead; use wikisim to simulate a workload"},
    {"SINGLESTEP", MODE_TEST, "TEST is used instead"},
    {"PROFILE", MODE_TEST, "TEST is used instead"},
    {"MONITOR", MODE_TEST, "TEST is used instead"},
    {0},
};

static const struct keyword auth_types[] = {
    {"MUNGE", RM_AUTH_MUNGE, NULL},
    {"CHECKSUM", RM_AUTH_CHECKSUM, NULL},
    {"NONE", RM_AUTH_NONE, NULL},
    {0},
};

static const struct keyword suspend_methods[] = {
    {"AUTO", RM_SUSPEND_AUTO, NULL},
    {"WIKI", RM_SUSPEND_WIKI, NULL},
    {"SCONTROL", RM_SUSPEND_SCONTROL, NULL},
    {0},
};

static const struct keyword accrual_policies[] = {
    {"QUEUEPOLICY", ACCRUE_QUEUE_POLICY, NULL},
    {"FULLPOLICY", ACCRUE_FULL_POLICY, NULL},
    {"ALWAYS", ACCRUE_ALWAYS, NULL},
    {0},
};

static const struct keyword fairshare_metrics[] = {
    {"NONE", FAIRSHARE_OFF, NULL},
    {"DEDICATEDPS", FAIRSHARE_DEDICATED_PS, NULL},
    {"DEDICATEDPES", FAIRSHARE_DEDICATED_PES, NULL},
    {"UTILIZEDPS", FAIRSHARE_DEDICATED_PS, "DEDICATEDPS is used instead"},
    {"PSDEDICATED", FAIRSHARE_OFF, "fairshare is off, as in Maui; write DEDICATEDPS to turn it on"},
    {0},
};

static const struct keyword backfill_policies[] = {
    {"FIRSTFIT", BACKFILL_FIRSTFIT, NULL},
    {"BESTFIT", BACKFILL_BESTFIT, NULL},
    {"NONE", BACKFILL_NONE, NULL},
    {"GREEDY", BACKFILL_BESTFIT, "BESTFIT is used instead"},
    {"PREEMPT", BACKFILL_FIRSTFIT, "FIRSTFIT is used instead"},
    {0},
};

static const struct keyword backfill_metrics[] = {
    {"PROCS", METRIC_PROCS, NULL},
    {"SECONDS", METRIC_SECONDS, NULL},
    {"PROCSECONDS", METRIC_PROCSECONDS, NULL},
    {"NODES", METRIC_NODES, NULL},
    {0},
};

static const struct keyword reservation_policies[] = {
    {"CURRENTHIGHEST", RESERVE_CURRENT_HIGHEST, NULL},
    {"HIGHEST", RESERVE_HIGHEST, NULL},
    {"NEVER", RESERVE_NEVER, NULL},
    {0},
};

static const struct keyword threshold_types[] = {
    {"NONE", THRESHOLD_NONE, NULL},
    {"BYPASS", THRESHOLD_BYPASS, NULL},
    {"QUEUETIME", THRESHOLD_QUEUE_SECONDS, NULL},
    {"XFACTOR", THRESHOLD_XFACTOR, NULL},
    {0},
};

static const struct keyword allocation_policies[] = {
    {"SLURM", ALLOCATE_AS_SLURM, NULL},
    {"LASTAVAILABLE", ALLOCATE_LAST_AVAILABLE, NULL},
    {"FIRSTAVAILABLE", ALLOCATE_FIRST_AVAILABLE, NULL},
    {"MINRESOURCE", ALLOCATE_MIN_RESOURCE, NULL},
    {"CPULOAD", ALLOCATE_CPU_LOAD, NULL},
    {"PRIORITY", ALLOCATE_PRIORITY, NULL},
    {"FASTEST", ALLOCATE_FASTEST, NULL},
    {"CONTIGUOUS", ALLOCATE_CONTIGUOUS, NULL},
    {"MACHINEPRIO", ALLOCATE_PRIORITY, "PRIORITY is used instead"},
    {"MAXBALANCE", ALLOCATE_FASTEST,
     "FASTEST is used instead; NODESETATTRIBUTE PROCSPEED keeps a job on nodes of one speed"},
    {0},
};

static const struct keyword access_policies[] = {
    {"SHARED", ACCESS_SHARED, NULL},
    {"SINGLEUSER", ACCESS_SINGLE_USER, NULL},
    {"SINGLEJOB", ACCESS_SINGLE_JOB, NULL},
    {"SINGLETASK", ACCESS_SINGLE_TASK, NULL},
    {"DEDICATED", ACCESS_SINGLE_JOB, "SINGLEJOB is used instead"},
    {0},
};

static const struct keyword load_policies[] = {
    {"ADJUSTSTATE", LOAD_ADJUST_STATE, NULL},
    {"ADJUSTPROCS", LOAD_ADJUST_PROCS, NULL},
    {0},
};

static const struct keyword availability_policies[] = {
    {"DEDICATED", false, NULL},
    {"UTILIZED", true, NULL},
    {"COMBINED", true, NULL},
    {0},
};

static const struct keyword task_layouts[] = {
    {"BALANCED", LAYOUT_BALANCED, NULL},
    {"PACKED", LAYOUT_PACKED, NULL},
    {0},
};

static const struct keyword node_set_policies[] = {
    {"NONE", NODE_SET_NONE, NULL},
    {"ONEOF", NODE_SET_ONE_OF, NULL},
    {"FIRSTOF", NODE_SET_FIRST_OF, NULL},
    {"ANYOF", NODE_SET_ANY_OF, NULL},
    {0},
};

static const struct keyword node_set_attributes[] = {
    {"FEATURE", NODE_SET_FEATURE, NULL},
    {"MEMORY", NODE_SET_MEMORY, NULL},
    {"PROCSPEED", NODE_SET_PROCSPEED, NULL},
    {0},
};

static const struct keyword node_set_priorities[] = {
    {"MINLOSS", NODE_SET_MIN_LOSS, NULL},
    {"BESTFIT", NODE_SET_BEST_FIT, NULL},
    {"WORSTFIT", NODE_SET_WORST_FIT, NULL},
    {"BESTRESOURCE", NODE_SET_BEST_RESOURCE, NULL},
    {0},
};

static const struct keyword preempt_policies[] = {
    {"REQUEUE", PREEMPT_REQUEUE, NULL},
    {"SUSPEND", PREEMPT_SUSPEND, NULL},
    {"CANCEL", PREEMPT_CANCEL, NULL},
    {"CHECKPOINT", PREEMPT_SUSPEND, "SUSPEND is used instead, as it loses no work"},
    {"OVERCOMMIT", PREEMPT_SUSPEND, "SUSPEND is used instead, as it loses no work"},
    {0},
};

static const struct keyword periods[] = {
    {"DAY", PERIOD_DAY, NULL},
    {"WEEK", PERIOD_WEEK, NULL},
    {"INFINITY", PERIOD_INFINITY, NULL},
    {0},
};

const struct keyword day_keywords[] = {
    {"SUN", 1 << 0, NULL}, {"MON", 1 << 1, NULL},    {"TUE", 1 << 2, NULL},
    {"WED", 1 << 3, NULL}, {"THU", 1 << 4, NULL},    {"FRI", 1 << 5, NULL},
    {"SAT", 1 << 6, NULL}, {"ALL", EVERY_DAY, NULL}, {0},
};

static const struct keyword standing_flags[] = {
    {"BYNAME", STANDING_BY_NAME, NULL},
    {"SPACEFLEX", 0, "a reservation with TASKCOUNT moves only when its nodes are down or drained"},
    {"DEDICATEDRESOURCE", 0, "the reservation may overlap running jobs and other reservations"},
    {"SINGLEUSE", 0, "any number of jobs may use the reservation"},
    {"OWNERPREEMPT", 0, "only PREEMPTOR jobs preempt"},
    {0},
};

static const struct keyword standing_access[] = {
    {"DEDICATED", 0, NULL},
    {"SHARED", 0, "DEDICATED is used instead"},
    {0},
};

#define FIELD(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define ROW(in, word, kind, ...)                                                                   \
    {                                                                                              \
        .scopes = (in), .name = (word), .type = &type_##kind, __VA_ARGS__                          \
    }

/* Each takes a name, a type, a field, a default, and then any other members of the row. */
#define SETTING(word, kind, member, ...)                                                           \
    ROW(IN(SCOPE_GLOBAL), word, kind, FIELD(struct config, settings.member), .initial = __VA_ARGS__)
#define POLICY(word, kind, member, ...)                                                            \
    ROW(IN(SCOPE_GLOBAL), word, kind, FIELD(struct config, policy.member), .initial = __VA_ARGS__)
#define BUCKET(word, kind, member, ...)                                                            \
    ROW(IN(SCOPE_BUCKET), word, kind, FIELD(struct reservation_bucket, member),                    \
        .initial = __VA_ARGS__)
#define RM(word, kind, member, ...)                                                                \
    ROW(IN(SCOPE_RM), word, kind, FIELD(struct rm_settings, member), .initial = __VA_ARGS__)
#define NODE(word, kind, member, ...)                                                              \
    ROW(IN(SCOPE_NODE), word, kind, FIELD(struct node_policy, member), .initial = __VA_ARGS__)
#define STANDING(word, kind, member, ...)                                                          \
    ROW(IN(SCOPE_STANDING), word, kind, FIELD(struct standing_resv, member), .initial = __VA_ARGS__)
#define CREDENTIAL(in, word, kind, member, ...)                                                    \
    ROW(in, word, kind, FIELD(struct credential_policy, member), .initial = __VA_ARGS__)

#define ANY_SIGN (-1e15)

#define COMPONENT(weight_name, cap_name, which)                                                    \
    POLICY(weight_name, real, priority.components[which].weight, "1", .least = ANY_SIGN,           \
           .need = NEED_WEIGHTED_PART, .component = (which)),                                      \
        POLICY(cap_name, real, priority.components[which].cap, "0", .least = ANY_SIGN,             \
               .need = NEED_WEIGHTED_PART, .component = (which))

#define PART(stem, which, owner, weight_default)                                                   \
    POLICY(stem "WEIGHT", real, priority.parts[which].weight, weight_default, .least = ANY_SIGN,   \
           .need = NEED_PART_INPUT, .part = (which), .component = (owner)),                        \
        POLICY(stem "CAP", real, priority.parts[which].cap, "0", .least = ANY_SIGN,                \
               .need = NEED_PART_WEIGHT, .part = (which), .component = (owner))

// NOLINTBEGIN(bugprone-macro-parentheses): `array` is a member's name
#define LIMITS(in, prefix, suffix, array)                                                          \
    CREDENTIAL(in, prefix "JOB" suffix, limit, array[LIMIT_JOBS], NULL),                           \
        CREDENTIAL(in, prefix "PROC" suffix, limit, array[LIMIT_CPUS], NULL),                      \
        CREDENTIAL(in, prefix "NODE" suffix, limit, array[LIMIT_NODES], NULL),                     \
        CREDENTIAL(in, prefix "PE" suffix, limit, array[LIMIT_PE], NULL),                          \
        CREDENTIAL(in, prefix "MEM" suffix, limit_megabytes, array[LIMIT_MEMORY_MB], NULL),        \
        CREDENTIAL(in, prefix "PS" suffix, limit_seconds, array[LIMIT_CPU_SECONDS], NULL),         \
        CREDENTIAL(in, prefix "WC" suffix, limit_seconds, array[LIMIT_SECONDS], NULL)
// NOLINTEND(bugprone-macro-parentheses)

#define ANY_CREDENTIAL (IN_CREDENTIALS | IN(SCOPE_SYSTEM))
#define NOT_QOS (ANY_CREDENTIAL & ~IN(SCOPE_QOS))

const struct parameter parameters[] = {
    SETTING("SERVERHOST", name, server_host, "localhost"),
    SETTING("SERVERPORT", port, server_port, "40559", .least = 1),
    SETTING("STANDBYHOST", name, standby_host, NULL),
    SETTING("STANDBYPORT", port, standby_port, "40560", .least = 1),
    SETTING("SERVERUSER", name, server_user, NULL),
    SETTING("SERVERMODE", keyword, mode, "NORMAL", .keywords = server_modes),
    SETTING("ADMIN1", admins, admins[0].users, "root"),
    SETTING("ADMIN2", admins, admins[1].users, NULL),
    SETTING("ADMIN3", admins, admins[2].users, NULL),
    ROW(IN(SCOPE_ADMIN), "USERS", admins, FIELD(struct admin_list, users)),
    ROW(IN(SCOPE_ADMIN), "GROUPS", list, FIELD(struct admin_list, groups)),
    SETTING("CLIENTTIMEOUT", duration, client_timeout_seconds, "30", .least = 1, .most = 86400),
    SETTING("MUNGESOCKET", path, munge_socket, NULL),
    SETTING("STATEDIR", path, state_dir, LOCALSTATEDIR "/lib/wikisched"),
    SETTING("CHECKPOINTINTERVAL", duration, checkpoint_seconds, "00:05:00", .least = 1),
    SETTING("LOGFILE", path, log_file, NULL),
    SETTING("LOGLEVEL", count, log_level, "0", .most = 9),
    SETTING("LOGFILEMAXSIZE", bytes, log_max_bytes, "100000000"),
    SETTING("LOGFILEROLLDEPTH", count, log_roll_depth, "4", .most = 1000),
    SETTING("METRICSHOST", name, metrics_host, "127.0.0.1", .need = NEED_METRICS),
    SETTING("METRICSPORT", port, metrics_port, "0"),

    ROW(IN(SCOPE_RM), "TYPE", name, .initial = "WIKI"),
    RM("HOST", name, host, "127.0.0.1"),
    RM("BACKUPHOST", name, backup_host, NULL),
    RM("PORT", port, port, "7321", .least = 1),
    RM("EHOST", name, event_address, "127.0.0.1"),
    RM("EPORT", port, event_port, "15017"),
    RM("TIMEOUT", duration, timeout_seconds, "9", .least = 1, .most = 86400),
    RM("AUTHTYPE", keyword, auth, "MUNGE", .keywords = auth_types),
    RM("SLURMUSER", name, slurm_user, NULL),
    RM("SUSPEND", keyword, suspend, "AUTO", .keywords = suspend_methods),
    RM("SCONTROL", path, scontrol, "scontrol"),
    ROW(IN(SCOPE_CLIENT), "CSKEY", key, FIELD(struct rm_settings, key), .need = NEED_CHECKSUM),
    SETTING("RMPOLLINTERVAL", duration, poll_seconds, "00:01:00", .least = 1, .most = 86400),
    SETTING("DEFERTIME", duration, defer_seconds, "00:05:00"),
    SETTING("DEFERSTARTCOUNT", count, defer_start_count, "1"),
    SETTING("DEFERCOUNT", count, defer_count, "24"),
    SETTING("JOBMAXOVERRUN", duration, max_overrun_seconds, "-1", .least = ANY_SIGN),
    SETTING("JOBNOTERATE", count, notes_per_minute, "1000000", .most = 1e6),

    COMPONENT("CREDWEIGHT", "CREDCAP", COMPONENT_CREDENTIAL),
    PART("USER", PART_USER, COMPONENT_CREDENTIAL, "0"),
    PART("GROUP", PART_GROUP, COMPONENT_CREDENTIAL, "0"),
    PART("ACCOUNT", PART_ACCOUNT, COMPONENT_CREDENTIAL, "0"),
    PART("CLASS", PART_CLASS, COMPONENT_CREDENTIAL, "0"),
    PART("QOS", PART_QOS, COMPONENT_CREDENTIAL, "0"),
    COMPONENT("FSWEIGHT", "FSCAP", COMPONENT_FAIRSHARE),
    PART("FSUSER", PART_FS_USER, COMPONENT_FAIRSHARE, "0"),
    PART("FSGROUP", PART_FS_GROUP, COMPONENT_FAIRSHARE, "0"),
    PART("FSACCOUNT", PART_FS_ACCOUNT, COMPONENT_FAIRSHARE, "0"),
    PART("FSCLASS", PART_FS_CLASS, COMPONENT_FAIRSHARE, "0"),
    PART("FSQOS", PART_FS_QOS, COMPONENT_FAIRSHARE, "0"),
    COMPONENT("SERVICEWEIGHT", "SERVICECAP", COMPONENT_SERVICE),
    PART("QUEUETIME", PART_QUEUE_TIME, COMPONENT_SERVICE, "1"),
    PART("XFACTOR", PART_XFACTOR, COMPONENT_SERVICE, "0"),
    PART("WIDTHTIME", PART_WIDTH_TIME, COMPONENT_SERVICE, "0"),
    PART("STARVATION", PART_STARVATION, COMPONENT_SERVICE, "0"),
    PART("BYPASS", PART_BYPASS, COMPONENT_SERVICE, "0"),
    PART("SPVIOLATION", PART_SOFT_LIMIT_VIOLATION, COMPONENT_SERVICE, "0"),
    COMPONENT("TARGETWEIGHT", "TARGETCAP", COMPONENT_TARGET),
    PART("TARGETQUEUETIME", PART_TARGET_QUEUE_TIME, COMPONENT_TARGET, "0"),
    PART("TARGETXFACTOR", PART_TARGET_XFACTOR, COMPONENT_TARGET, "0"),
    COMPONENT("RESWEIGHT", "RESCAP", COMPONENT_RESOURCE),
    PART("NODE", PART_NODES, COMPONENT_RESOURCE, "0"),
    PART("PROC", PART_CPUS, COMPONENT_RESOURCE, "0"),
    PART("MEM", PART_MEMORY, COMPONENT_RESOURCE, "0"),
    PART("DISK", PART_DISK, COMPONENT_RESOURCE, "0"),
    PART("WALLTIME", PART_WALLTIME, COMPONENT_RESOURCE, "0"),
    PART("PS", PART_CPU_SECONDS, COMPONENT_RESOURCE, "0"),
    PART("PE", PART_PE, COMPONENT_RESOURCE, "0"),
    PART("UPROC", PART_USER_CPUS, COMPONENT_RESOURCE, "0"),
    PART("UJOB", PART_USER_JOBS, COMPONENT_RESOURCE, "0"),
    PART("SMALLNESS", PART_SMALLNESS, COMPONENT_RESOURCE, "0"),
    PART("SHORTNESS", PART_SHORTNESS, COMPONENT_RESOURCE, "0"),
    COMPONENT("SLURMWEIGHT", "SLURMCAP", COMPONENT_SLURM),
    PART("SLURMPRIO", PART_SLURM_PRIORITY, COMPONENT_SLURM, "0"),
    PART("SLURMPERCENT", PART_SLURM_PERCENT, COMPONENT_SLURM, "0"),
    POLICY("XFMINWCLIMIT", duration, priority.xfactor_min_seconds, "00:02:00"),
    POLICY("STARVATIONFACTOR", real, priority.starvation_factor, "1.05", .most = 1000),
    POLICY("STARVATIONMINWAIT", duration, priority.starvation_min_seconds, "4:00:00"),
    POLICY("STARVATIONQUICKTIME", duration, priority.quick_seconds, "0:15:00"),
    POLICY("ENABLENEGJOBPRIORITY", boolean, priority.allow_negative, "FALSE"),
    POLICY("REJECTNEGPRIOJOBS", boolean, priority.reject_negative, "FALSE"),
    POLICY("JOBPRIOACCRUALPOLICY", keyword, priority.accrual, "QUEUEPOLICY",
           .keywords = accrual_policies),

    POLICY("FSPOLICY", fairshare_policy, fairshare, "NONE", .keywords = fairshare_metrics,
           .need = NEED_FAIRSHARE_USE),
    POLICY("FSDEPTH", count, fairshare.depth, "8", .least = 1, .most = 1000,
           .need = NEED_FAIRSHARE),
    POLICY("FSINTERVAL", duration, fairshare.interval_seconds, "12:00:00", .least = 1,
           .need = NEED_FAIRSHARE),
    POLICY("FSDECAY", real, fairshare.decay, "1", .most = 1, .need = NEED_OLDER_WINDOWS),

    POLICY("SYSTEMMAXJOBWALLTIME", duration, max_job_seconds, "0"),
    POLICY("SYSTEMMAXPROCPERJOB", count, max_job_cpus, "0"),
    POLICY("SYSTEMMAXPROCSECONDPERJOB", duration, max_job_cpu_seconds, "0", .most = 1e15),

    POLICY("BACKFILLPOLICY", keyword, backfill, "FIRSTFIT", .keywords = backfill_policies),
    POLICY("BACKFILLMETRIC", keyword, priority.backfill_metric, "PROCS",
           .keywords = backfill_metrics, .need = NEED_BESTFIT),
    POLICY("BACKFILLDEPTH", count, backfill_depth, "0", .need = NEED_BACKFILL),
    POLICY("BACKFILLPREDICTION", real, backfill_prediction, "0", .most = 1000,
           .need = NEED_BACKFILL),
    POLICY("RESERVATIONPOLICY", keyword, reservation, "CURRENTHIGHEST",
           .keywords = reservation_policies),
    POLICY("RESERVATIONFIRMAFTER", duration, firm_after_seconds, "0", .need = NEED_RESERVATIONS),
    POLICY("RESERVATIONFIRMFACTOR", real, firm_factor, "0", .most = 1000,
           .need = NEED_RESERVATIONS),
    POLICY("PARTITIONRESERVATIONDEPTH", count, partition_depth, "0", .need = NEED_RESERVATIONS),
    BUCKET("RESERVATIONDEPTH", count, depth, "1", .need = NEED_RESERVATIONS),
    BUCKET("RESERVATIONQOSLIST", qos_bucket, qos_list, "ALL", .need = NEED_RESERVATIONS),
    POLICY("RESERVATIONTHRESHOLDTYPE", keyword, threshold, "NONE", .keywords = threshold_types,
           .need = NEED_RESERVATIONS),
    POLICY("RESERVATIONTHRESHOLDVALUE", real_or_duration, threshold_value, "0",
           .need = NEED_THRESHOLD),

    POLICY("PREEMPTPOLICY", keyword, preempt, "REQUEUE", .keywords = preempt_policies,
           .need = NEED_PREEMPTION),
    POLICY("PREEMPTMINRUNTIME", duration, preempt_min_run_seconds, "0", .need = NEED_PREEMPTION),

    POLICY("NODEALLOCATIONPOLICY", keyword, allocation, "SLURM", .keywords = allocation_policies),
    POLICY("TASKLAYOUT", keyword, layout, "BALANCED", .keywords = task_layouts),
    POLICY("NODEACCESSPOLICY", keyword, default_node.access, "SHARED", .keywords = access_policies),
    POLICY("NODEMAXLOAD", real, default_node.max_load, "0", .most = 1e6),
    POLICY("NODELOADPOLICY", keyword, load, "ADJUSTSTATE", .keywords = load_policies,
           .need = NEED_MAX_LOAD),
    POLICY("NODEAVAILABILITYPOLICY", availability, load_occupies_cpus, "DEDICATED",
           .keywords = availability_policies),
    POLICY("NODESETPOLICY", keyword, node_sets.policy, "NONE", .keywords = node_set_policies),
    POLICY("NODESETATTRIBUTE", keyword, node_sets.attribute, "FEATURE",
           .keywords = node_set_attributes, .need = NEED_NODE_SETS),
    POLICY("NODESETLIST", list, node_sets.list, NULL, .need = NEED_NODE_SETS),
    POLICY("NODESETPRIORITYTYPE", keyword, node_sets.priority, "MINLOSS",
           .keywords = node_set_priorities, .need = NEED_NODE_SETS),
    POLICY("NODESETTOLERANCE", real, node_sets.tolerance, "0", .need = NEED_NODE_SETS),
    POLICY("NODESETDELAY", delay_is_set, node_sets.required, "0", .need = NEED_NODE_SETS),

    CREDENTIAL(IN_CREDENTIALS, "PRIORITY", real, priority.priority, NULL, .least = ANY_SIGN,
               .need = NEED_CREDENTIAL_WEIGHT),
    CREDENTIAL(IN_CREDENTIALS, "FSTARGET", fairshare_target, priority, NULL,
               .need = NEED_FAIRSHARE_WEIGHT),
    LIMITS(IN_CREDENTIALS, "MAX", "", limits.running),
    LIMITS(IN_CREDENTIALS, "MAXI", "", limits.waiting),
    CREDENTIAL(IN_CREDENTIALS, "MAXGRES", gres_limits, limits.gres, NULL),
    CREDENTIAL(NOT_QOS, "QLIST", access_list, qos_list, NULL),
    CREDENTIAL(NOT_QOS, "QDEF", name, default_qos, NULL),
    CREDENTIAL(NOT_QOS, "PLIST", access_list, partition_list, NULL, .need = NEED_NODE_PARTITION),
    CREDENTIAL(NOT_QOS, "PDEF", name, default_partition, NULL, .need = NEED_NODE_PARTITION),
    CREDENTIAL(ANY_CREDENTIAL, "JOBFLAGS", keyword_set, flags, NULL, .keywords = job_flag_keywords,
               .need = NEED_PREEMPTION_PARTNER),

    CREDENTIAL(IN(SCOPE_CLASS), "MAX.WCLIMIT", duration, max_job_seconds, NULL),
    CREDENTIAL(IN(SCOPE_CLASS), "MAXPROCPERJOB", count, max_job_cpus, NULL),
    CREDENTIAL(IN(SCOPE_CLASS), "MAXNODEPERJOB", count, max_job_nodes, NULL),
    LIMITS(IN(SCOPE_CLASS), "MAX", "PERUSER", per_user.running),
    LIMITS(IN(SCOPE_CLASS), "MAXI", "PERUSER", per_user.waiting),
    CREDENTIAL(IN(SCOPE_CLASS), "MAXGRESPERUSER", gres_limits, per_user.gres, NULL),

    /* After JOBFLAGS, whose flags it adds to. Its field is the whole credential. */
    ROW(IN(SCOPE_QOS), "QFLAGS", qos_flags, .keywords = qos_flag_keywords,
        .need = NEED_PREEMPTION_PARTNER),
    CREDENTIAL(IN(SCOPE_QOS), "QTWEIGHT", real, priority.queue_time_weight, NULL, .least = ANY_SIGN,
               .need = NEED_SERVICE_WEIGHT),
    CREDENTIAL(IN(SCOPE_QOS), "XFWEIGHT", real, priority.xfactor_weight, NULL, .least = ANY_SIGN,
               .need = NEED_SERVICE_WEIGHT),
    CREDENTIAL(IN(SCOPE_QOS), "QTTARGET", duration, priority.queue_time_target_seconds, NULL,
               .need = NEED_PART_WEIGHT, .part = PART_TARGET_QUEUE_TIME,
               .component = COMPONENT_TARGET),
    CREDENTIAL(IN(SCOPE_QOS), "XFTARGET", real, priority.xfactor_target, NULL,
               .need = NEED_PART_WEIGHT, .part = PART_TARGET_XFACTOR,
               .component = COMPONENT_TARGET),
    CREDENTIAL(IN(SCOPE_QOS), "FSDISCOUNT", real, priority.usage_discount, NULL, .most = 1,
               .need = NEED_FAIRSHARE),
    LIMITS(IN(SCOPE_QOS), "OMAX", "", overrides.running),
    LIMITS(IN(SCOPE_QOS), "OMAXI", "", overrides.waiting),

    NODE("PARTITION", name, partition, NULL),
    NODE("FEATURES", list, features, NULL),
    NODE("PRIORITY", real, priority, NULL, .least = ANY_SIGN, .need = NEED_NODE_PRIORITY),
    NODE("PRIORITYF", formula, formula, NULL, .keywords = formula_keywords,
         .need = NEED_NODE_PRIORITY),
    NODE("SPEED", real, speed, NULL),
    NODE("PROCSPEED", real, processor_speed, NULL),
    NODE("MAXJOB", count, max_jobs, NULL),
    NODE("MAXJOBPERUSER", count, max_jobs_per_user, NULL),
    NODE("MAXLOAD", real, max_load, NULL, .most = 1e6),
    NODE("ACCESS", keyword, access, NULL, .keywords = access_policies),

    STANDING("PERIOD", keyword, period, "DAY", .keywords = periods),
    STANDING("DAYS", keyword_set, days, "ALL", .keywords = day_keywords),
    STANDING("STARTTIME", time_of_period, start_seconds, NULL, .most = WEEK_SECONDS),
    STANDING("ENDTIME", time_of_period, end_seconds, NULL, .most = WEEK_SECONDS),
    STANDING("DEPTH", count, depth, "2", .most = 366),
    STANDING("HOSTLIST", hosts, hosts, NULL),
    STANDING("NODEFEATURES", list, features, NULL),
    STANDING("PARTITION", name, partition, NULL),
    STANDING("TASKCOUNT", count, task_count, NULL),
    STANDING("RESOURCES", task_size, task_size, NULL),
    STANDING("USERLIST", access_names, access[CRED_USER], NULL),
    STANDING("GROUPLIST", access_names, access[CRED_GROUP], NULL),
    STANDING("ACCOUNTLIST", access_names, access[CRED_ACCOUNT], NULL),
    STANDING("CLASSLIST", access_names, access[CRED_CLASS], NULL),
    STANDING("QOSLIST", access_names, access[CRED_QOS], NULL),
    STANDING("MAXTIME", admitted_duration, max_job_seconds, NULL),
    STANDING("FLAGS", keyword_set, flags, NULL, .keywords = standing_flags),
    ROW(IN(SCOPE_STANDING), "ACCESS", keyword, .keywords = standing_access),
};

const size_t parameter_count = COUNT_OF(parameters);

const char *scope_header(enum scope scope)
{
    static const char *const headers[SCOPES] = {
        [SCOPE_USER] = "USERCFG",     [SCOPE_GROUP] = "GROUPCFG", [SCOPE_ACCOUNT] = "ACCOUNTCFG",
        [SCOPE_CLASS] = "CLASSCFG",   [SCOPE_QOS] = "QOSCFG",     [SCOPE_SYSTEM] = "SYSCFG",
        [SCOPE_NODE] = "NODECFG",     [SCOPE_STANDING] = "SRCFG", [SCOPE_RM] = "RMCFG",
        [SCOPE_CLIENT] = "CLIENTCFG", [SCOPE_ADMIN] = "ADMINCFG", [SCOPE_SCHED] = "SCHEDCFG",
    };
    return headers[scope];
}

const struct parameter *parameter_find(enum scope scope, const char *name)
{
    for (size_t i = 0; i < parameter_count; i++)
        if ((parameters[i].scopes & IN(scope)) && strcasecmp(parameters[i].name, name) == 0)
            return &parameters[i];
    return NULL;
}
