#include "wikibridge/slurm/accounting_table.h"

#include <inttypes.h>
#include <slurm/slurmdb.h>
#include <stdio.h>

#include <wikisched/base/slurm_limits.h>
#include <wikisched/base/text.h>

/* Exported, but not declared in the public header. */
int slurm_bit_test(bitstr_t *bits, int64_t bit);
int64_t slurm_bit_size(bitstr_t *bits);

/* The bits of AccountingStorageEnforce, which are part of Slurm's protocol. */
enum {
    ENFORCE_ASSOCIATIONS = 1 << 0,
    ENFORCE_LIMITS = 1 << 1,
    ENFORCE_QOS = 1 << 3,
    ENFORCE_SAFE = 1 << 4,
};

#ifndef PRIORITY_FLAGS_MAX_TRES_GRES
#define PRIORITY_FLAGS_MAX_TRES_GRES 0
#endif

/* The type of a list changed its name, and both are pointers. */
struct items {
    void **at;
    size_t count;
};

struct builder {
    const assoc_mgr_info_msg_t *info;
    struct accounting_table *table;
    struct arena *arena;
    struct items associations, qos, users;
    struct text limits, used; /* of the record under way */
};

uint32_t accounting_flags_of(const slurm_conf_t *conf)
{
    unsigned enforce = conf->accounting_storage_enforce;
    return (enforce & ENFORCE_ASSOCIATIONS ? ACCOUNTING_HAS_ASSOCIATIONS : 0) |
           (enforce & ENFORCE_LIMITS ? ACCOUNTING_HAS_LIMITS : 0) |
           (enforce & ENFORCE_QOS ? ACCOUNTING_HAS_QOS : 0) |
           (enforce & ENFORCE_SAFE ? ACCOUNTING_HAS_SAFE : 0) |
           (conf->priority_flags & PRIORITY_FLAGS_MAX_TRES ? ACCOUNTING_HAS_MAX_TRES : 0) |
           (conf->priority_flags & PRIORITY_FLAGS_MAX_TRES_GRES ? ACCOUNTING_HAS_MAX_TRES_GRES
                                                                : 0) |
           (SLURM_SINCE(23, 2) ? ACCOUNTING_HAS_SUBACCOUNTS : 0);
}

/* The caller frees `at`. Accepts NULL. */
static struct items items_of(void *list)
{
    struct items items = {0};
    if (!list)
        return items;
    void *iterator = slurm_list_iterator_create(list);
    for (void *item; (item = slurm_list_next(iterator));)
        *APPEND(items.at, items.count) = item;
    slurm_list_iterator_destroy(iterator);
    return items;
}

static void add_word(struct text *list, const char *word)
{
    text_addf(list, "%s%s", list->length ? "," : "", word);
}

static const char *take(struct builder *builder, struct text *text)
{
    const char *kept = text->length ? keep(builder->arena, text->data) : "";
    text->length = 0;
    return kept;
}

/* Slurm marks a figure that it has not computed with NO_VAL. The wire has room for 18 digits. */
static int64_t whole(long double value)
{
    return value > 0 && value < 1e17L ? (int64_t)value : 0;
}

static int64_t millionths(long double value)
{
    return value < NO_VAL - 1 ? whole(value * 1e6L + 0.5L) : 0;
}

/* `tres` and `who` may be NULL. */
static void add_entry(struct text *list, enum slurm_limit limit, const char *tres, const char *who,
                      uint64_t value)
{
    add_word(list, slurm_limit_info(limit)->name);
    text_addf(list, "%s%s%s%s=%" PRIu64, tres ? "." : "", or_empty(tres), who ? "+" : "",
              or_empty(who), value);
}

static void add_count(struct builder *builder, enum slurm_limit limit, uint32_t value)
{
    if (value < NO_VAL)
        add_entry(&builder->limits, limit, NULL, NULL, value);
}

static bool is_set(const uint64_t *values, uint32_t tres)
{
    return values && values[tres] < NO_VAL64;
}

static void add_tres(struct builder *builder, enum slurm_limit limit, const uint64_t *values)
{
    for (uint32_t i = 0; i < builder->info->tres_cnt; i++)
        if (is_set(values, i))
            add_entry(&builder->limits, limit, builder->info->tres_names[i], NULL, values[i]);
}

/* What the running jobs have left, by Slurm's reckoning, for each TRES that either limit covers. */
static void add_running(struct builder *builder, enum slurm_limit limit, const char *who,
                        const uint64_t *values, const uint64_t *more_values,
                        const uint64_t *seconds)
{
    for (uint32_t i = 0; i < builder->info->tres_cnt; i++) {
        if (!is_set(values, i) && !is_set(more_values, i))
            continue;
        builder->table->counts_minutes = true;
        if (seconds && seconds[i])
            add_entry(&builder->used, limit, builder->info->tres_names[i], who, seconds[i]);
    }
}

/* Associations and QOS have these limits in common. */
struct group_limits {
    uint32_t jobs, wall;
    const uint64_t *tres, *minutes, *run_minutes;
    double used_wall;
    const long double *used_seconds;
    const uint64_t *running_seconds;
};

static void add_group(struct builder *builder, struct group_limits group)
{
    add_count(builder, SLURM_LIMIT_GRP_JOBS, group.jobs);
    add_count(builder, SLURM_LIMIT_GRP_WALL, group.wall);
    add_tres(builder, SLURM_LIMIT_GRP_TRES_MINS, group.minutes);
    add_tres(builder, SLURM_LIMIT_GRP_TRES, group.tres);
    add_tres(builder, SLURM_LIMIT_GRP_TRES_RUN_MINS, group.run_minutes);
    builder->table->counts_minutes |= group.wall < NO_VAL;
    if (group.wall < NO_VAL && whole(group.used_wall))
        add_entry(&builder->used, SLURM_LIMIT_GRP_WALL, NULL, NULL,
                  (uint64_t)whole(group.used_wall));
    for (uint32_t i = 0; group.used_seconds && i < builder->info->tres_cnt; i++)
        if (is_set(group.minutes, i) && whole(group.used_seconds[i]))
            add_entry(&builder->used, SLURM_LIMIT_GRP_TRES_MINS, builder->info->tres_names[i], NULL,
                      (uint64_t)whole(group.used_seconds[i]));
    add_running(builder, SLURM_LIMIT_GRP_TRES_RUN_MINS, NULL, group.run_minutes, group.minutes,
                group.running_seconds);
}

#define GROUP_LIMITS(from)                                                                         \
    (struct group_limits)                                                                          \
    {                                                                                              \
        (from)->grp_jobs, (from)->grp_wall, (from)->grp_tres_ctld, (from)->grp_tres_mins_ctld,     \
            (from)->grp_tres_run_mins_ctld, (from)->usage->grp_used_wall,                          \
            (from)->usage->usage_tres_raw, (from)->usage->grp_used_tres_run_secs                   \
    }

static struct wiki_record *add_record(struct builder *builder, enum wiki_kind kind, const char *key)
{
    struct record_table *records = &builder->table->records;
    struct wiki_record *record = &records->records[records->count++];
    record->kind = kind;
    record->key = keep(builder->arena, key);
    return record;
}

static const char *qos_name(const struct builder *builder, uint32_t id)
{
    for (size_t i = 0; i < builder->qos.count; i++) {
        const slurmdb_qos_rec_t *qos = builder->qos.at[i];
        if (qos->id == id)
            return qos->name;
    }
    return NULL;
}

static void add_association(struct builder *builder, const slurmdb_assoc_rec_t *from)
{
    add_group(builder, GROUP_LIMITS(from));
    add_count(builder, SLURM_LIMIT_MAX_JOBS, from->max_jobs);
    add_count(builder, SLURM_LIMIT_MAX_WALL, from->max_wall_pj);
    add_tres(builder, SLURM_LIMIT_MAX_TRES_MINS, from->max_tres_mins_ctld);
    add_tres(builder, SLURM_LIMIT_MAX_TRES, from->max_tres_ctld);
    add_tres(builder, SLURM_LIMIT_MAX_TRES_PER_NODE, from->max_tres_pn_ctld);
    bool uses_parent = from->shares_raw == SLURMDB_FS_USE_PARENT;
    char key[16];
    snprintf(key, sizeof key, "%u", from->id);
    add_record(builder, WIKI_ASSOCIATION, key)->association = (struct wiki_association){
        .flags = (from->is_def == 1 ? WIKI_ASSOCIATION_DEFAULT : 0) |
                 (uses_parent ? WIKI_ASSOCIATION_PARENT_SHARES : 0),
        .parent_id = given32(from->parent_id),
        .account = keep(builder->arena, from->acct),
        .user = keep(builder->arena, from->user),
        .partition = keep(builder->arena, from->partition),
        .default_qos = keep(builder->arena, qos_name(builder, from->def_qos_id)),
        .shares = uses_parent ? 0 : given32(from->shares_raw),
        .min_priority = given32(from->min_prio_thresh),
        .normalized_shares = millionths(from->usage->shares_norm),
        .raw_usage = whole(from->usage->usage_raw),
        .effective_usage = millionths(from->usage->usage_efctv),
        .fairshare = millionths(from->usage->fs_factor),
        .limits = take(builder, &builder->limits),
        .used = take(builder, &builder->used),
    };
}

/* Earlier releases store these two limits, and do not enforce them. */
#if SLURM_SINCE(24, 5)
static const char *user_name(const struct builder *builder, uint32_t uid)
{
    for (size_t i = 0; i < builder->users.count; i++) {
        const slurmdb_user_rec_t *user = builder->users.at[i];
        if (user->uid == uid)
            return user->name;
    }
    return NULL;
}

static void add_run_minutes_of_each(struct builder *builder, enum slurm_limit limit,
                                    const uint64_t *values, void *list)
{
    add_tres(builder, limit, values);
    add_running(builder, limit, NULL, values, NULL, NULL);
    struct items items = items_of(list);
    for (size_t i = 0; i < items.count; i++) {
        const slurmdb_used_limits_t *used = items.at[i];
        const char *who = !used->jobs ? NULL
                          : limit == SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_USER
                              ? user_name(builder, used->uid)
                              : used->acct;
        if (who)
            add_running(builder, limit, who, values, NULL, used->tres_run_secs);
    }
    free(items.at);
}
#endif

static void add_qos_limits(struct builder *builder, const slurmdb_qos_rec_t *from)
{
    add_group(builder, GROUP_LIMITS(from));
    add_count(builder, SLURM_LIMIT_MAX_JOBS_PER_ACCOUNT, from->max_jobs_pa);
    add_count(builder, SLURM_LIMIT_MAX_JOBS_PER_USER, from->max_jobs_pu);
    add_count(builder, SLURM_LIMIT_MAX_WALL, from->max_wall_pj);
    add_tres(builder, SLURM_LIMIT_MAX_TRES_MINS, from->max_tres_mins_pj_ctld);
    add_tres(builder, SLURM_LIMIT_MAX_TRES, from->max_tres_pj_ctld);
    add_tres(builder, SLURM_LIMIT_MAX_TRES_PER_NODE, from->max_tres_pn_ctld);
    add_tres(builder, SLURM_LIMIT_MIN_TRES, from->min_tres_pj_ctld);
    add_tres(builder, SLURM_LIMIT_MAX_TRES_PER_ACCOUNT, from->max_tres_pa_ctld);
    add_tres(builder, SLURM_LIMIT_MAX_TRES_PER_USER, from->max_tres_pu_ctld);
#if SLURM_SINCE(24, 5)
    add_run_minutes_of_each(builder, SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_ACCOUNT,
                            from->max_tres_run_mins_pa_ctld, from->usage->acct_limit_list);
    add_run_minutes_of_each(builder, SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_USER,
                            from->max_tres_run_mins_pu_ctld, from->usage->user_limit_list);
#endif
}

static int64_t qos_flags(const slurmdb_qos_rec_t *from)
{
    static const uint32_t pairs[][2] = {
        {QOS_FLAG_PART_MIN_NODE, SLURM_QOS_PARTITION_MIN_NODES},
        {QOS_FLAG_PART_MAX_NODE, SLURM_QOS_PARTITION_MAX_NODES},
        {QOS_FLAG_PART_TIME_LIMIT, SLURM_QOS_PARTITION_TIME_LIMIT},
        {QOS_FLAG_ENFORCE_USAGE_THRES, SLURM_QOS_ENFORCE_USAGE_THRESHOLD},
        {QOS_FLAG_NO_RESERVE, SLURM_QOS_NO_RESERVE},
        {QOS_FLAG_REQ_RESV, SLURM_QOS_REQUIRES_RESERVATION},
        {QOS_FLAG_OVER_PART_QOS, SLURM_QOS_OVER_PARTITION_QOS},
        {QOS_FLAG_USAGE_FACTOR_SAFE, SLURM_QOS_USAGE_FACTOR_SAFE},
    };
    uint32_t mode = given16(from->preempt_mode);
    int64_t flags = (mode & PREEMPT_MODE_WITHIN ? SLURM_QOS_PREEMPT_WITHIN : 0) |
                    (mode & PREEMPT_MODE_PRIORITY ? SLURM_QOS_PREEMPT_PRIORITY : 0) |
                    (mode & PREEMPT_MODE_GANG ? SLURM_QOS_PREEMPT_GANG : 0) |
                    (from->preempt_exempt_time < NO_VAL ? SLURM_QOS_HAS_EXEMPT_TIME : 0);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        flags |= from->flags & pairs[i][0] ? pairs[i][1] : 0;
    return flags;
}

static enum wiki_preempt_mode preempt_mode(uint32_t mode)
{
    return mode & PREEMPT_MODE_CANCEL     ? WIKI_PREEMPT_CANCEL
           : mode & PREEMPT_MODE_REQUEUE  ? WIKI_PREEMPT_REQUEUE
           : mode & PREEMPT_MODE_SUSPEND  ? WIKI_PREEMPT_SUSPEND
           : mode & PREEMPT_MODE_COND_OFF ? WIKI_PREEMPT_OFF
                                          : WIKI_PREEMPT_CLUSTER;
}

static const char *preempted_qos(struct builder *builder, bitstr_t *ids)
{
    struct text names = {0};
    for (size_t i = 0; ids && i < builder->qos.count; i++) {
        const slurmdb_qos_rec_t *other = builder->qos.at[i];
        if (other->name && other->id < slurm_bit_size(ids) && slurm_bit_test(ids, other->id))
            add_word(&names, other->name);
    }
    const char *kept = take(builder, &names);
    free(names.data);
    return kept;
}

static void add_qos(struct builder *builder, const slurmdb_qos_rec_t *from)
{
    add_qos_limits(builder, from);
    bool has_factor = from->usage_factor >= 0 && from->usage_factor < NO_VAL - 1;
    add_record(builder, WIKI_QOS, from->name)->qos = (struct wiki_qos){
        .flags = qos_flags(from),
        .priority = given32(from->priority),
        .min_priority = given32(from->min_prio_thresh),
        .preempts = preempted_qos(builder, from->preempt_bitstr),
        .preempt_mode = preempt_mode(given16(from->preempt_mode)),
        .grace_seconds = given32(from->grace_time),
        .exempt_seconds = given32(from->preempt_exempt_time),
        .usage_factor = millionths(has_factor ? from->usage_factor : 1),
        .limit_factor = millionths(from->limit_factor),
        .usage_threshold = millionths(from->usage_thres),
        .limits = take(builder, &builder->limits),
        .used = take(builder, &builder->used),
    };
}

static void add_user(struct builder *builder, const slurmdb_user_rec_t *from)
{
    struct items accounts = items_of(from->coord_accts);
    struct text names = {0};
    for (size_t i = 0; i < accounts.count; i++)
        add_word(&names, or_empty(((const slurmdb_coord_rec_t *)accounts.at[i])->name));
    add_record(builder, WIKI_USER, from->name)->user = (struct wiki_user){
        .admin_level = from->admin_level == SLURMDB_ADMIN_SUPER_USER ? WIKI_ADMIN_ADMINISTRATOR
                       : from->admin_level == SLURMDB_ADMIN_OPERATOR ? WIKI_ADMIN_OPERATOR
                                                                     : WIKI_ADMIN_NONE,
        .coordinates = take(builder, &names),
    };
    free(names.data);
    free(accounts.at);
}

struct accounting_table *accounting_table_create(const assoc_mgr_info_msg_t *info,
                                                 const struct slurm_config *config,
                                                 int64_t counted_until)
{
    struct accounting_table *table = xcalloc(1, sizeof *table);
    static const assoc_mgr_info_msg_t nothing;
    info = info ? info : &nothing;
    struct builder builder = {.info = info,
                              .table = table,
                              .arena = &table->records.arena,
                              .associations = items_of(info->assoc_list),
                              .qos = items_of(info->qos_list),
                              .users = items_of(info->user_list)};
    table->records.records = arena_alloc(
        builder.arena, 1 + builder.associations.count + builder.qos.count + builder.users.count,
        sizeof *table->records.records);
    struct wiki_record *settings = add_record(&builder, WIKI_ACCOUNTING, config->cluster_name);
    for (uint32_t i = 0; i < info->tres_cnt; i++)
        add_word(&builder.limits, or_empty(info->tres_names[i]));
    settings->accounting.tres = take(&builder, &builder.limits);
    settings->accounting.flags = config->accounting_flags;

    for (size_t i = 0; i < builder.associations.count; i++)
        if (((const slurmdb_assoc_rec_t *)builder.associations.at[i])->usage)
            add_association(&builder, builder.associations.at[i]);
    for (size_t i = 0; i < builder.qos.count; i++) {
        const slurmdb_qos_rec_t *qos = builder.qos.at[i];
        if (qos->name && qos->usage)
            add_qos(&builder, qos);
    }
    for (size_t i = 0; i < builder.users.count; i++)
        if (((const slurmdb_user_rec_t *)builder.users.at[i])->name)
            add_user(&builder, builder.users.at[i]);

    table->counts_minutes &= (config->accounting_flags & ACCOUNTING_HAS_LIMITS) != 0;
    settings->accounting.counted_until = table->counts_minutes ? counted_until : 0;
    free(builder.associations.at);
    free(builder.qos.at);
    free(builder.users.at);
    free(builder.limits.data);
    free(builder.used.data);
    return table;
}

void accounting_table_destroy(struct accounting_table *table)
{
    if (table)
        arena_clear(&table->records.arena);
    free(table);
}
