#include "wikibridge/slurm/used_settings.h"

#include <slurm/slurmdb.h>
#include <stdio.h>
#include <strings.h>

#include <wikisched/base/text.h>

/* Slurm's config_key_pair_t, which a public function returns but no public header declares. */
struct key_pair {
    char *name, *value;
};

/* As `scontrol show config` has them. Each item of a value is a setting of its own. */
static const struct {
    const char *name;
    const char *unused; /* the values that change nothing */
} cluster_settings[] = {
    {"AccountingStorageEnforce", ""},
    {"AuthType", "auth/munge"},
    {"BurstBufferType", ""},
    {"CompleteWait", ""},
    {"DependencyParameters", ""},
    {"GresTypes", ""},
    {"JobDefaults", ""},
    {"MCSPlugin", "mcs/none"},
    {"NodeFeaturesPlugins", ""},
    {"OverTimeLimit", ""},
    {"PreemptExemptTime", "00:00:00"},
    {"PreemptMode", "OFF"},
    {"PreemptParameters", ""},
    {"PreemptType", "preempt/none"},
    {"PrioritySiteFactorPlugin", "site_factor/none"},
    {"PriorityType", ""},
    {"PriorityWeightAge", ""},
    {"PriorityWeightAssoc", ""},
    {"PriorityWeightFairShare", ""},
    {"PriorityWeightJobSize", ""},
    {"PriorityWeightPartition", ""},
    {"PriorityWeightQOS", ""},
    {"PriorityWeightTRES", ""},
    {"PrivateData", ""},
    {"ResumeProgram", ""},
    {"ResvOverRun", ""},
    {"SchedulerParameters", "defer"}, /* the plugin adds it */
    {"SelectType", ""},
    {"SelectTypeParameters", ""},
    {"TopologyParam", ""},
    {"TopologyPlugin", "topology/none,topology/default,topology/flat"},
};

static void add_setting(struct text *list, const char *name, const char *value)
{
    text_addf(list, "%s%s=%.*s", list->length ? ";" : "", name, (int)strcspn(value, ";"), value);
}

static const char *keep_list(struct arena *arena, struct text *list)
{
    const char *kept = keep(arena, list->data);
    free(list->data);
    return kept;
}

static void add_cluster_setting(struct text *list, const struct key_pair *pair)
{
    size_t row = 0;
    while (row < COUNT_OF(cluster_settings) && strcmp(cluster_settings[row].name, pair->name) != 0)
        row++;
    if (row == COUNT_OF(cluster_settings))
        return;
    char *copy = xstrdup(or_empty(pair->value)), *rest = copy;
    for (char *item; (item = strsep(&rest, ","));) {
        item = trimmed(item);
        if (*item && !list_contains("none,NONE,(null),0,0 sec,0 min", item) &&
            !list_contains(cluster_settings[row].unused, item))
            add_setting(list, pair->name, item);
    }
    free(copy);
}

/* slurm.conf does not show it, so this asks slurmctld. */
static void add_federation(struct text *list)
{
    slurmdb_federation_rec_t *federation = NULL;
    if (slurm_load_federation((void **)&federation) != SLURM_SUCCESS || !federation)
        return;
    if (federation->name)
        add_setting(list, "Federation", federation->name);
    slurm_destroy_federation_rec(federation);
}

const char *settings_of_cluster(struct arena *arena, slurm_conf_t *conf)
{
    struct text list = {0};
    void *pairs = slurm_ctl_conf_2_key_pairs(conf);
    for (struct key_pair *pair; pairs && (pair = slurm_list_pop(pairs));) {
        add_cluster_setting(&list, pair);
        slurm_xfree((void **)&pair->name);
        slurm_xfree((void **)&pair->value);
        slurm_xfree((void **)&pair);
    }
    if (pairs)
        slurm_list_destroy(pairs);
    /* The other SlurmctldParameters have no bearing on scheduling. */
    if (strcasestr(or_empty(conf->slurmctld_params), "max_powered_nodes="))
        add_setting(&list, "SlurmctldParameters", "max_powered_nodes");
    add_federation(&list);
    return keep_list(arena, &list);
}

/* Each setting of nodes or partitions is listed once, with the first that has it. */
struct uses {
    struct use {
        const char *name, *owner;
        char *value;
        uint32_t others;
    } * items;
    size_t count;
    const char *owner; /* the node or partition that is being read */
};

static void note_text(struct uses *uses, const char *name, const char *value)
{
    if (!value || !*value || strcasecmp(value, "ALL") == 0)
        return;
    for (size_t i = 0; i < uses->count; i++) {
        if (strcmp(uses->items[i].name, name) == 0) {
            uses->items[i].others++;
            return;
        }
    }
    *APPEND(uses->items, uses->count) = (struct use){name, uses->owner, xstrdup(value), 0};
}

static void note_number(struct uses *uses, const char *name, uint64_t value)
{
    struct short_text number = {""};
    if (value)
        snprintf(number.text, sizeof number.text, "%llu", (unsigned long long)value);
    note_text(uses, name, number.text);
}

static void note_flag(struct uses *uses, const char *name, bool is_set)
{
    note_text(uses, name, is_set ? "YES" : NULL);
}

static const char *list_uses(struct arena *arena, struct uses *uses, const char *kind)
{
    struct text list = {0};
    for (size_t i = 0; i < uses->count; i++) {
        const struct use *use = &uses->items[i];
        add_setting(&list, use->name, use->value);
        text_addf(&list, " (%s %.*s", kind, (int)strcspn(use->owner, ";"), use->owner);
        if (use->others)
            text_addf(&list, ", and %u more", use->others);
        text_add(&list, ")");
        free(use->value);
    }
    free(uses->items);
    return keep_list(arena, &list);
}

static void note_partition(struct uses *uses, const partition_info_t *partition)
{
    uint32_t sharers = partition->max_share & ~(uint32_t)SHARED_FORCE;
    note_text(uses, "OverSubscribe",
              !sharers                              ? "EXCLUSIVE"
              : partition->max_share & SHARED_FORCE ? "FORCE"
              : sharers > 1                         ? "YES"
                                                    : NULL);
    note_number(uses, "PriorityTier", partition->priority_tier == 1 ? 0 : partition->priority_tier);
    note_text(uses, "QOS", partition->qos_char);
    note_text(uses, "TRESBillingWeights", partition->billing_weights_str);
    note_text(uses, "AllowGroups", partition->allow_groups);
    note_text(uses, "AllowAccounts", partition->allow_accounts);
    note_text(uses, "DenyAccounts", partition->deny_accounts);
    note_text(uses, "AllowQos", partition->allow_qos);
    note_text(uses, "DenyQos", partition->deny_qos);
    note_text(uses, "JobDefaults", partition->job_defaults_str);
    if (partition->preempt_mode != NO_VAL16)
        note_text(uses, "PreemptMode",
                  partition->preempt_mode & PREEMPT_MODE_SUSPEND   ? "SUSPEND"
                  : partition->preempt_mode & PREEMPT_MODE_REQUEUE ? "REQUEUE"
                  : partition->preempt_mode & PREEMPT_MODE_CANCEL  ? "CANCEL"
                                                                   : "OFF");
    note_number(uses, "GraceTime", given32(partition->grace_time));
    note_number(uses, "OverTimeLimit",
                partition->over_time_limit == NO_VAL16 ? 0 : partition->over_time_limit);
    note_number(uses, "MaxCPUsPerNode", given32(partition->max_cpus_per_node));
    note_text(uses, "SelectTypeParameters", partition->cr_type ? "own" : NULL);
    note_flag(uses, "Hidden", partition->flags & PART_FLAG_HIDDEN);
    note_flag(uses, "LLN", partition->flags & PART_FLAG_LLN);
    note_flag(uses, "ExclusiveUser", partition->flags & PART_FLAG_EXCLUSIVE_USER);
#if SLURM_SINCE(23, 2)
    note_number(uses, "MaxCPUsPerSocket", given32(partition->max_cpus_per_socket));
#endif
#if SLURM_SINCE(24, 5)
    note_flag(uses, "ExclusiveTopo", partition->flags & PART_FLAG_EXCLUSIVE_TOPO);
#endif
#if SLURM_SINCE(25, 5)
    if (!list_contains("default", or_empty(partition->topology_name)))
        note_text(uses, "Topology", partition->topology_name);
#endif
}

const char *settings_of_partitions(struct arena *arena, const partition_info_msg_t *partitions)
{
    struct uses uses = {0};
    for (size_t i = 0; i < partitions->record_count; i++)
        if ((uses.owner = partitions->partition_array[i].name))
            note_partition(&uses, &partitions->partition_array[i]);
    return list_uses(arena, &uses, "partition");
}

const char *settings_of_nodes(struct arena *arena, const node_info_msg_t *nodes)
{
    struct uses uses = {0};
    for (size_t i = 0; i < nodes->record_count; i++) {
        const node_info_t *node = &nodes->node_array[i];
        if (!(uses.owner = node->name))
            continue;
        note_number(&uses, "Weight", node->weight == 1 ? 0 : node->weight);
        note_number(&uses, "CoreSpecCount", node->core_spec_cnt);
        note_number(&uses, "MemSpecLimit", node->mem_spec_limit);
        note_text(&uses, "State", node->node_state & NODE_STATE_CLOUD ? "CLOUD" : NULL);
#if SLURM_SINCE(24, 5)
        note_number(&uses, "RestrictedCoresPerGPU", node->res_cores_per_gpu);
#endif
    }
    return list_uses(arena, &uses, "node");
}

const char *settings_of_licenses(struct arena *arena, const license_info_msg_t *licenses)
{
    struct uses uses = {0};
    for (size_t i = 0; i < licenses->num_lic; i++) {
        if (!(uses.owner = licenses->lic_array[i].name))
            continue;
#if SLURM_SINCE(23, 2)
        /* The number changes all the time, and each new text would be logged. */
        note_flag(&uses, "LastConsumed", licenses->lic_array[i].last_consumed);
#endif
    }
    return list_uses(arena, &uses, "license");
}
