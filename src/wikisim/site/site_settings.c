/* site_settings.c - slurm.conf's priorities and backfill, and the settings that are left out. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/slurm_conf.h>
#include <wikisched/base/slurm_values.h>

#include "wikisim/site/site.h"

enum {
    WEEK_SECONDS = 7 * 86400,
    DEFAULT_PERIOD_SECONDS = 300,
    DEFAULT_BF_INTERVAL = 30,
    LONGEST_BF_INTERVAL = 10800,
};

void site_lacks(struct site *site, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vaddf(&text, format, arguments);
    va_end(arguments);
    bool is_new = true;
    for (uint32_t i = 0; i < site->not_modelled_count; i++)
        is_new &= strcmp(site->not_modelled[i], text.data) != 0;
    if (is_new)
        *APPEND(site->not_modelled, site->not_modelled_count) =
            arena_strdup(&site->arena, text.data);
    free(text.data);
}

static double number(const struct slurm_conf *conf, const char *key)
{
    double value = strtod(slurm_conf_setting(conf, key), NULL);
    return value > 0 && value <= UINT32_MAX ? value : 0;
}

static int64_t duration(const struct slurm_conf *conf, const char *key, int64_t otherwise)
{
    int64_t seconds;
    return slurm_duration(slurm_conf_setting(conf, key), &seconds) ? seconds : otherwise;
}

static bool mentions(const struct slurm_conf *conf, const char *key, const char *word)
{
    return strcasestr(slurm_conf_setting(conf, key), word);
}

static void read_priorities(struct site *site, const struct slurm_conf *conf)
{
    struct priority_settings *priority = &site->priority;
    int64_t period = duration(conf, "PriorityCalcPeriod", 0);
    priority->period_seconds = period ? period : DEFAULT_PERIOD_SECONDS;
    if (mentions(conf, "PriorityType", "basic"))
        return;
    priority->age_weight = number(conf, "PriorityWeightAge");
    priority->association_weight = number(conf, "PriorityWeightAssoc");
    priority->fairshare_weight = number(conf, "PriorityWeightFairshare");
    priority->size_weight = number(conf, "PriorityWeightJobSize");
    priority->partition_weight = number(conf, "PriorityWeightPartition");
    priority->qos_weight = number(conf, "PriorityWeightQOS");
    const char *tres = slurm_conf_setting(conf, "PriorityWeightTRES");
    priority->cpu_weight = (double)slurm_parameter(tres, "cpu", 0, UINT32_MAX, 0);
    priority->memory_weight = (double)slurm_parameter(tres, "mem", 0, UINT32_MAX, 0);
    priority->node_weight = (double)slurm_parameter(tres, "node", 0, UINT32_MAX, 0);
    priority->gpu_weight = (double)slurm_parameter(tres, "gres/gpu", 0, UINT32_MAX, 0);
    priority->max_age_seconds = duration(conf, "PriorityMaxAge", WEEK_SECONDS);
    priority->half_life_seconds = duration(conf, "PriorityDecayHalfLife", WEEK_SECONDS);
    priority->favors_small = mentions(conf, "PriorityFavorSmall", "yes");
    priority->size_is_by_time = mentions(conf, "PriorityFlags", "SMALL_RELATIVE_TO_TIME");
    priority->uses_fair_tree = !mentions(conf, "PriorityFlags", "NO_FAIR_TREE") &&
                               !mentions(conf, "PriorityFlags", "DEPTH_OBLIVIOUS");
    priority->dampening = number(conf, "FairShareDampeningFactor");
    if (priority->fairshare_weight > 0)
        site_lacks(site, "Fairshare usage from before the period. Everyone begins with none.");
}

/* The last value of `key` on the partition's line, or on a DEFAULT line before it. */
static const char *partition_setting(const struct slurm_conf *conf, const char *name,
                                     const char *key)
{
    const char *value = "";
    for (const struct slurm_line *line = conf->lines; line < END_OF(conf->lines, conf->line_count);
         line++) {
        bool is_own = !strcmp(line->pairs->value, name);
        if (strcasecmp(line->pairs->key, "PartitionName") != 0 ||
            (!is_own && strcasecmp(line->pairs->value, "DEFAULT") != 0))
            continue;
        for (uint32_t i = 1; i < line->pair_count; i++)
            value = strcasecmp(line->pairs[i].key, key) ? value : line->pairs[i].value;
        if (is_own)
            break;
    }
    return value;
}

static void read_partitions(struct site *site, struct snapshot *snapshot,
                            const struct slurm_conf *conf)
{
    site->partition_priorities =
        arena_alloc(&site->arena, snapshot->partition_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        struct partition *partition = &snapshot->partitions[i];
        const char *name = arena_strdup(&site->arena, snapshot_text(snapshot, partition->name));
        uint32_t both = 1; /* the older Priority= sets the tier and the factor */
        slurm_count(partition_setting(conf, name, "Priority"), &both);
        partition->tier = site->partition_priorities[i] = both;
        slurm_count(partition_setting(conf, name, "PriorityTier"), &partition->tier);
        slurm_count(partition_setting(conf, name, "PriorityJobFactor"),
                    &site->partition_priorities[i]);
        partition->qos = snapshot_intern(snapshot, partition_setting(conf, name, "QOS"));
        partition->billing_weights =
            snapshot_intern(snapshot, partition_setting(conf, name, "TRESBillingWeights"));
    }
}

static void read_enforcement(struct snapshot *snapshot, const struct slurm_conf *conf)
{
    const char *key = "AccountingStorageEnforce";
    struct accounting_settings *settings = &snapshot->accounting.settings;
    if (mentions(conf, key, "limits") || mentions(conf, key, "safe") || mentions(conf, key, "all"))
        settings->flags |= ACCOUNTING_HAS_ASSOCIATIONS | ACCOUNTING_HAS_LIMITS;
    if (mentions(conf, "PriorityFlags", "MAX_TRES"))
        settings->flags |= ACCOUNTING_HAS_MAX_TRES;
    settings->tres = snapshot_intern(snapshot, "cpu,mem,node,billing,gres/gpu");
}

static void name_what_is_left_out(struct site *site, const struct slurm_conf *conf)
{
    static const struct {
        const char *key, *word, *what;
    } left_out[] = {
        {"PreemptType", "qos", "Preemption. Each job runs once, for as long as its last run took."},
        {"PreemptType", "partition",
         "Preemption. Each job runs once, for as long as its last run took."},
        {"PreemptMode", "gang", "Gang scheduling."},
        {"Licenses", ":", "Licenses."},
        {"SuspendProgram", "/", "The time that sleeping nodes need to boot."},
        {"PriorityFlags", "DEPTH_OBLIVIOUS", "DEPTH_OBLIVIOUS. The classic formula is used."},
        {"PriorityFlags", "NO_NORMAL", "NO_NORMAL in PriorityFlags. All factors are normalized."},
        {"PriorityUsageResetPeriod", "LY", "PriorityUsageResetPeriod."},
        {"PrioritySiteFactorPlugin", "/", "The site's own priority factor."},
    };
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (mentions(conf, left_out[i].key, left_out[i].word))
            site_lacks(site, "%s", left_out[i].what);
}

bool site_read_slurm_conf(struct site *site, struct snapshot *snapshot, const char *path,
                          struct text *error)
{
    struct slurm_conf conf = {0};
    bool read = slurm_conf_read(&conf, path, error);
    const char *parameters = slurm_conf_setting(&conf, "SchedulerParameters");
    site->cluster_name = arena_strdup(&site->arena, slurm_conf_setting(&conf, "ClusterName"));
    int64_t interval =
        slurm_parameter(parameters, "bf_interval", -1, LONGEST_BF_INTERVAL, DEFAULT_BF_INTERVAL);
    site->backfill_seconds = interval < 0 || mentions(&conf, "SchedulerType", "builtin") ? 0
                             : interval                                                  ? interval
                                        : DEFAULT_BF_INTERVAL;
    slurm_policy_read_backfill(&snapshot->slurm, parameters);
    read_priorities(site, &conf);
    const struct priority_settings *p = &site->priority;
    snapshot->slurm.weight_sum =
        (int64_t)(p->age_weight + p->association_weight + p->fairshare_weight + p->size_weight +
                  p->partition_weight + p->qos_weight + p->cpu_weight + p->memory_weight +
                  p->gpu_weight + p->node_weight);
    read_partitions(site, snapshot, &conf);
    read_enforcement(snapshot, &conf);
    name_what_is_left_out(site, &conf);
    slurm_conf_clear(&conf);
    return read;
}

void site_clear(struct site *site)
{
    free(site->not_modelled);
    free(site->association_priorities);
    arena_clear(&site->arena);
}
