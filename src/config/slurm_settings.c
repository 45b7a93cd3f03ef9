#include <wikisched/config/slurm_settings.h>

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/core/priority.h>

/* What can undo a setting of Slurm's. All but the last are in wikisched.conf. */
enum override {
    BY_NOTHING,
    BY_WEIGHTS,
    BY_DEPTH,
    BY_NODE_ORDER,
    BY_LAYOUT,
    BY_OVERRUN,
    BY_PREEMPTOR,
    BY_WHOLE_NODES,
};

struct rule {
    /* A name or value that ends in * stands for all that begin so. */
    const char *name;
    const char *values; /* comma-separated; NULL for any */
    enum setting_fate fate;
    enum override override;
    const char *text;
};

#define KEPT(name, values)                                                                         \
    {                                                                                              \
        name, values, SETTING_KEPT, BY_NOTHING, ""                                                 \
    }
#define KEPT_BUT(name, values, text)                                                               \
    {                                                                                              \
        name, values, SETTING_KEPT, BY_NOTHING, text                                               \
    }
#define UNLESS(name, values, override)                                                             \
    {                                                                                              \
        name, values, SETTING_KEPT, override, ""                                                   \
    }
#define NOT_KEPT(name, values, text)                                                               \
    {                                                                                              \
        name, values, SETTING_NOT_KEPT, BY_NOTHING, text                                           \
    }
#define BY_SLURM "Slurm applies it at each start, but promised starts do not allow for it"
#define TUNING "it tunes Slurm's own scheduler"
#define OPTIONS "SchedulerParameters"

/* The first that matches counts. */
static const struct rule rules[] = {
    KEPT("AccountingStorageEnforce", NULL),
    KEPT("QOS", NULL),
    KEPT("TRESBillingWeights", NULL),
    KEPT("AllowGroups", NULL),
    KEPT("AllowAccounts", NULL),
    KEPT("DenyAccounts", NULL),
    KEPT("AllowQos", NULL),
    KEPT("DenyQos", NULL),
    KEPT("PrivateData", NULL),
    KEPT("Hidden", NULL),
    KEPT_BUT("AuthType", NULL,
             "wikisched also needs munged, with one key, on the controller and on each host where "
             "its commands are used"),

    UNLESS("PriorityType", "priority/multifactor", BY_WEIGHTS),
    KEPT("PriorityType", "priority/basic"),
    UNLESS("PriorityWeight*", NULL, BY_WEIGHTS),
    UNLESS("PrioritySiteFactorPlugin", NULL, BY_WEIGHTS),
    UNLESS("PriorityTier", NULL, BY_WEIGHTS),
    UNLESS(OPTIONS,
           "bf_max_job_test,bf_window,bf_max_job_user,bf_max_job_part,bf_max_job_user_part,"
           "bf_max_job_assoc,bf_max_job_array_resv,bf_job_part_count_reserve,bf_min_age_reserve,"
           "bf_min_prio_reserve",
           BY_DEPTH),
    NOT_KEPT(OPTIONS, "assoc_limit_stop", "a job at a limit never keeps other jobs waiting"),
    KEPT(OPTIONS, "bf_hetjob_prio=min*"),
    NOT_KEPT(OPTIONS, "bf_hetjob_prio",
             "a heterogeneous job has the priority of its lowest component"),

    NOT_KEPT("PreemptMode", "GANG",
             "jobs do not take turns on the same CPUs; a suspended victim resumes when its CPUs "
             "are free"),
    UNLESS("PreemptMode", NULL, BY_PREEMPTOR),
    UNLESS("PreemptType", "preempt/qos,preempt/partition_prio", BY_PREEMPTOR),
    UNLESS("PreemptExemptTime", NULL, BY_PREEMPTOR),
    UNLESS("GraceTime", NULL, BY_PREEMPTOR),
    UNLESS("PreemptParameters", "min_exempt_priority,send_user_signal,strict_order,youngest_first",
           BY_PREEMPTOR),
    UNLESS(OPTIONS, "preempt_strict_order,preempt_youngest_first", BY_PREEMPTOR),
    KEPT("PreemptParameters", "suspend_grace_time"),
    {"PreemptParameters", "reorder_count", SETTING_NOT_NEEDED, BY_NOTHING, TUNING},
    NOT_KEPT("PreemptParameters", "reclaim_licenses", "no job is preempted for its licenses"),
    UNLESS("OverTimeLimit", NULL, BY_OVERRUN),
    KEPT("ResvOverRun", NULL),

    KEPT("SelectType", "select/cons_tres,select/cons_res,select/linear"),
    UNLESS("SelectTypeParameters", "CR_LLN", BY_NODE_ORDER),
    UNLESS("LLN", NULL, BY_NODE_ORDER),
    UNLESS("Weight", NULL, BY_NODE_ORDER),
    UNLESS("SelectTypeParameters", "CR_Pack_Nodes", BY_LAYOUT),
    NOT_KEPT("SelectTypeParameters", "own", BY_SLURM),
    KEPT("SelectTypeParameters", NULL),
    UNLESS(OPTIONS, "pack_serial_at_end", BY_NODE_ORDER),
    KEPT(OPTIONS, "bf_busy_nodes"),
    {"OverSubscribe", "YES,FORCE", SETTING_KEPT, BY_WHOLE_NODES,
     "but jobs that get whole nodes do not share them"},
    KEPT("OverSubscribe", NULL),
    KEPT("ExclusiveUser", NULL),
    KEPT("MaxCPUsPerNode", NULL),
    KEPT("CoreSpecCount", NULL),
    KEPT("MemSpecLimit", NULL),
    KEPT("GresTypes", NULL),
    KEPT("JobDefaults", NULL),
    UNLESS("TopologyPlugin", "topology/tree", BY_NODE_ORDER),
    KEPT("TopologyPlugin", "topology/block"),
    NOT_KEPT("TopologyPlugin", NULL, "wikisched knows only trees and blocks"),
    NOT_KEPT("Topology", NULL, "wikisched plans with the cluster's default topology"),
    NOT_KEPT("TopologyParam", "Dragonfly", "every job gets the fewest switches"),
    KEPT("TopologyParam",
         "TopoOptional,RoutePart,RouteTree,SwitchAsNodeRank,BlockAsNodeRank,TopoMaxSizeUnroll"),
    KEPT("ResumeProgram", NULL),
    KEPT("State", "CLOUD"),
    NOT_KEPT("MaxCPUsPerSocket", NULL, BY_SLURM),
    NOT_KEPT("RestrictedCoresPerGPU", NULL, BY_SLURM),
    NOT_KEPT("ExclusiveTopo", NULL, BY_SLURM),
    NOT_KEPT("MCSPlugin", NULL, BY_SLURM),
    NOT_KEPT("SlurmctldParameters", "max_powered_nodes", BY_SLURM),
    NOT_KEPT("LastConsumed", NULL, BY_SLURM),
    NOT_KEPT("BurstBufferType", NULL, BY_SLURM),
    NOT_KEPT(OPTIONS, "extra_constraints", BY_SLURM),
    NOT_KEPT("NodeFeaturesPlugins", NULL,
             "nodes are chosen by the features that they can have, so more of them may reboot"),
    KEPT("CompleteWait", NULL),
    KEPT(OPTIONS, "reduce_completing_frag"),
    NOT_KEPT("Federation", NULL,
             "wikisched cannot schedule a cluster in a federation, so Slurm's own backfill does"),
    NOT_KEPT(OPTIONS, "time_min_as_soft_limit", "jobs are planned with their whole time limit"),

    /* slurmctld applies these, whoever schedules. */
    KEPT("DependencyParameters", NULL),
    KEPT(OPTIONS, "allow_zero_lic,bb_array_stage_cnt,bf_licenses,correspond_after_task_cnt,"
                  "default_gbytes,delay_boot,disable_hetjob_steps,disable_job_shrink,"
                  "enable_hetjob_steps,enable_job_state_cache,enable_user_top,Ignore_NUMA,"
                  "ignore_constraint_validation,ignore_prefer_validation,kill_invalid_depend,"
                  "max_array_tasks,max_depend_depth,max_script_size,max_submit_line_size,"
                  "max_switch_wait,no_backup_scheduling,no_env_cache,nohold_on_prolog_fail,"
                  "requeue_*,salloc_wait_nodes,sbatch_wait_nodes,spec_cores_first,step_retry_*,"
                  "whole_hetjob"),
    {OPTIONS,
     "assoc_limit_continue,batch_sched_delay,bf_allow_magnetic_slot,bf_continue,"
     "bf_hetjob_immediate,bf_interval,bf_max_job_start,bf_max_time,bf_node_space_size,"
     "bf_one_resv_per_job,bf_resolution,bf_running_job_reserve,bf_topopt_*,bf_window_linear,"
     "bf_yield_*,build_queue_timeout,default_queue_depth,defer,defer_batch,max_rpc_cnt,"
     "max_sched_time,partition_job_depth,preempt_reorder_count,"
     "sched_interval,sched_max_job_start,sched_min_interval",
     SETTING_NOT_NEEDED, BY_NOTHING, TUNING},
};

static bool has_value(const char *values, const char *value)
{
    size_t length = strcspn(value, "= ");
    for (const char *item = values; *item;) {
        size_t size = strcspn(item, ",");
        if (item[size - 1] == '*' ? strncasecmp(item, value, size - 1) == 0
                                  : size == length && strncasecmp(item, value, size) == 0)
            return true;
        item += size + (item[size] == ',');
    }
    return false;
}

static const struct rule *rule_for(const char *setting)
{
    size_t length = strcspn(setting, "=");
    const char *value = setting + length + (setting[length] == '=');
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (has_value(rule->name, setting) && (!rule->values || has_value(rule->values, value)))
            return rule;
    return NULL;
}

/* NULL if nothing undoes it. */
static const char *overriding_text(const struct config *config, const char *settings,
                                   enum override override)
{
    const struct policy *policy = &config->policy;
    bool has_own_order =
        !priority_uses_slurms(&policy->priority, &(struct slurm_policy){.has_priorities = 1});
    if (override == BY_WEIGHTS && has_own_order)
        return "the priority weights in wikisched.conf set the order; SLURMPRIOWEIGHT adds "
               "Slurm's priority to them";
    if (override == BY_DEPTH && (has_own_order || !policy->depth_follows_slurm))
        return "RESERVATIONDEPTH and PARTITIONRESERVATIONDEPTH say how many waiting jobs are "
               "protected";
    if (override == BY_NODE_ORDER && policy->allocation != ALLOCATE_AS_SLURM)
        return "NODEALLOCATIONPOLICY in wikisched.conf chooses the nodes";
    if (override == BY_LAYOUT && !policy->layout_follows_slurm && policy->layout == LAYOUT_BALANCED)
        return "TASKLAYOUT in wikisched.conf spreads the tasks evenly";
    if (override == BY_PREEMPTOR && policy->has_preemptor)
        return "the PREEMPTOR flags in wikisched.conf say who may preempt whom, and how";
    if (override == BY_OVERRUN && config->settings.max_overrun_seconds >= 0)
        return "JOBMAXOVERRUN in wikisched.conf also ends jobs that run too long";
    if (override == BY_WHOLE_NODES && strstr(settings, "SelectType=select/linear"))
        return "under select/linear, no two jobs share a node";
    return NULL;
}

const struct setting_verdict *slurm_settings_judge(const struct config *config,
                                                   const char *settings, struct arena *arena,
                                                   size_t *count)
{
    struct setting_verdict *verdicts = NULL;
    char *rest = arena_strdup(arena, settings);
    *count = 0;
    for (const char *setting; (setting = strsep(&rest, ";"));) {
        if (!*setting)
            continue;
        const struct rule *rule = rule_for(setting);
        const char *loss = rule ? overriding_text(config, settings, rule->override)
                                : "this release of wikisched does not know it";
        *APPEND(verdicts, *count) = (struct setting_verdict){
            setting, loss ? SETTING_NOT_KEPT : rule->fate, loss ? loss : rule->text};
    }
    const struct setting_verdict *kept = arena_copy(arena, verdicts, *count, sizeof *verdicts);
    free(verdicts);
    return kept;
}

const char *slurm_setting_at_risk(size_t index)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((rule->fate == SETTING_NOT_KEPT || rule->override) && index-- == 0)
            return strcmp(rule->name, OPTIONS) == 0 ? rule->values : rule->name;
    return NULL;
}
