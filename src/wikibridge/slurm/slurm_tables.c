#include "wikibridge/slurm/slurm_tables.h"

#include <stdio.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/slurm_ranges.h>

#include "wikibridge/slurm/site_order.h"

static struct record_table *table_create(time_t updated, size_t capacity)
{
    struct record_table *table = xcalloc(1, sizeof *table);
    table->updated = updated;
    table->records = arena_alloc(&table->arena, capacity, sizeof *table->records);
    return table;
}

static struct wiki_record *add_record(struct record_table *table, enum wiki_kind kind,
                                      const char *key)
{
    struct wiki_record *record = &table->records[table->count++];
    record->kind = kind;
    record->key = arena_strdup(&table->arena, key);
    return record;
}

void record_table_destroy(struct record_table *table)
{
    if (table)
        arena_clear(&table->arena);
    free(table);
}

static const char *keep_unless_all(struct arena *arena, const char *list)
{
    return strcasecmp(or_empty(list), "ALL") ? keep(arena, list) : "";
}

static struct wiki_partition describe_partition(struct arena *arena, const partition_info_t *from,
                                                const struct slurm_config *config)
{
    uint64_t memory =
        from->def_mem_per_cpu & ~MEM_PER_CPU ? from->def_mem_per_cpu : config->default_memory;
    struct gpu_defaults per_gpu = gpu_defaults_read(from->job_defaults_list, config->gpu_defaults);
    int64_t jobs_per_cpu = from->max_share & ~SHARED_FORCE;
    return (struct wiki_partition){
        .flags = (from->state_up & PARTITION_SCHED ? 0 : WIKI_PARTITION_DOWN) |
                 (from->max_share ? 0 : WIKI_PARTITION_EXCLUSIVE) |
                 (from->flags & PART_FLAG_HIDDEN ? WIKI_PARTITION_HIDDEN : 0) |
                 (from->flags & PART_FLAG_LLN || config->least_loaded ? WIKI_PARTITION_LEAST_LOADED
                                                                      : 0) |
                 (from->max_share & SHARED_FORCE ? WIKI_PARTITION_FORCES_OVERSUBSCRIBE : 0) |
                 (from->flags & PART_FLAG_DEFAULT ? WIKI_PARTITION_DEFAULT : 0),
        .max_seconds = given32(from->max_time) * INT64_C(60),
        .min_nodes = given32(from->min_nodes),
        .max_nodes = given32(from->max_nodes),
        .max_cpus_per_node = given32(from->max_cpus_per_node),
        .qos = keep(arena, from->qos_char),
        .billing_weights = keep(arena, from->billing_weights_str),
        .allow_groups = keep_unless_all(arena, from->allow_groups),
        .allow_accounts = keep_unless_all(arena, from->allow_accounts),
        .deny_accounts = keep(arena, from->deny_accounts),
        .allow_qos = keep_unless_all(arena, from->allow_qos),
        .deny_qos = keep(arena, from->deny_qos),
        .tier = from->priority_tier,
        .preempt_mode = site_order_partition_mode(&config->policy, from->preempt_mode),
        .default_seconds = given32(from->default_time) * INT64_C(60),
        .default_memory_per_cpu_mb = memory & MEM_PER_CPU ? (int64_t)(memory & ~MEM_PER_CPU) : 0,
        .default_memory_per_node_mb = memory & MEM_PER_CPU ? 0 : (int64_t)memory,
        .default_cpus_per_gpu = per_gpu.cpus,
        .default_memory_per_gpu_mb = per_gpu.memory_mb,
        .jobs_per_cpu = jobs_per_cpu > 1 ? jobs_per_cpu : 0,
        .nodes = keep(arena, from->nodes),
    };
}

struct record_table *partition_table_create(const partition_info_msg_t *partitions,
                                            const struct slurm_config *config)
{
    struct record_table *table = table_create(partitions->last_update, partitions->record_count);
    for (size_t i = 0; i < partitions->record_count; i++) {
        const partition_info_t *partition = &partitions->partition_array[i];
        if (partition->name)
            add_record(table, WIKI_PARTITION, partition->name)->partition =
                describe_partition(&table->arena, partition, config);
    }
    return table;
}

static struct wiki_shares listed_cores(struct arena *arena, const reserve_info_t *from,
                                       const struct node_table *nodes)
{
    struct wiki_share *items = arena_alloc(arena, from->core_spec_cnt, sizeof *items);
    size_t count = 0;
    for (uint32_t i = 0; i < from->core_spec_cnt; i++) {
        const resv_core_spec_t *part = &from->core_spec[i];
        const struct node_entry *node = node_table_find(nodes, or_empty(part->node_name));
        int64_t cores = ranges_count(or_empty(part->core_id));
        if (node && cores)
            items[count++] = (struct wiki_share){.hosts = arena_strdup(arena, part->node_name),
                                                 .cpus = cores * node->threads_per_core,
                                                 .cores = arena_strdup(arena, part->core_id)};
    }
    return (struct wiki_shares){items, count};
}

/* Slurm 22.05 does not always list the cores, and then they are taken to be spread evenly. */
static struct wiki_shares reserved_shares(struct arena *arena, const reserve_info_t *from,
                                          const struct node_table *nodes)
{
    if (from->core_spec_cnt)
        return listed_cores(arena, from, nodes);
    size_t count;
    struct wiki_share *items = node_table_shares(arena, nodes, from->node_inx, &count);
    int64_t all_cores = 0, cores = given32(from->core_cnt);
    for (size_t i = 0; i < count; i++) {
        const struct node_entry *node = node_table_find(nodes, items[i].hosts);
        int64_t cpus = howmany(cores, (int64_t)count) * node->threads_per_core;
        items[i].cpus = MIN(cpus, node->record.node.cpus);
        all_cores += node->record.node.cpus / node->threads_per_core;
    }
    if (count && (!cores || cores >= all_cores)) {
        items[0] = (struct wiki_share){.hosts = keep(arena, from->node_list)};
        count = 1;
    }
    return (struct wiki_shares){items, count};
}

/* Slurm shows only the total of a reservation's GRES, so they too are taken to be spread evenly. */
static struct wiki_shares with_gres(struct arena *arena, struct wiki_shares shares,
                                    const char *tres)
{
    struct text listed = {0};
    char *rest = arena_strdup(arena, or_empty(tres));
    for (const char *item; (item = strsep(&rest, ","));)
        if (!strncmp(item, "gres/", strlen("gres/")))
            text_addf(&listed, "%s%s", listed.length ? "," : "", item);
    struct gres_list all = gres_parse(arena, listed.data);
    free(listed.data);
    if (!all.count || !shares.count)
        return shares;
    /* "gres/gpu=3,gres/gpu:a100=2" counts the typed ones twice. */
    for (struct gres *item = all.items; item < END_OF(all.items, all.count); item++)
        if (!*item->type)
            item->count -= MIN(item->count, gres_total(all, item->name, "") - item->count);
    for (struct gres *item = all.items; item < END_OF(all.items, all.count); item++)
        item->count = howmany(item->count, shares.count);
    struct wiki_share *items = arena_copy(arena, shares.items, shares.count, sizeof *items);
    for (size_t i = 0; i < shares.count; i++)
        items[i].gres = items[i].cpus ? gres_format(arena, all) : NULL;
    return (struct wiki_shares){items, shares.count};
}

static int64_t reservation_flags(uint64_t flags)
{
    bool any_nodes = flags & RESERVE_FLAG_ANY_NODES, flex = flags & RESERVE_FLAG_FLEX;
    return (any_nodes || flex ? WIKI_RESERVATION_FLEXIBLE : 0) |
           (any_nodes && !flex ? WIKI_RESERVATION_KEEPS_TIME : 0) |
           (flags & RESERVE_FLAG_MAGNETIC ? WIKI_RESERVATION_MAGNETIC : 0) |
           (flags & RESERVE_FLAG_MAINT ? WIKI_RESERVATION_MAINTENANCE : 0) |
           (flags & RESERVE_FLAG_OVERLAP ? WIKI_RESERVATION_OVERLAP : 0);
}

static enum wiki_repetition repetition_of(uint64_t flags)
{
    return flags & RESERVE_FLAG_TIME_FLOAT ? WIKI_REPEATS_NEVER
           : flags & RESERVE_FLAG_HOURLY   ? WIKI_REPEATS_HOURLY
           : flags & RESERVE_FLAG_DAILY    ? WIKI_REPEATS_DAILY
           : flags & RESERVE_FLAG_WEEKDAY  ? WIKI_REPEATS_ON_WEEKDAYS
           : flags & RESERVE_FLAG_WEEKEND  ? WIKI_REPEATS_ON_WEEKENDS
           : flags & RESERVE_FLAG_WEEKLY   ? WIKI_REPEATS_WEEKLY
                                           : WIKI_REPEATS_NEVER;
}

static void add_reservation(struct record_table *table, const reserve_info_t *from,
                            const struct node_table *nodes)
{
    /* A floating one moves with the clock, and Slurm does not count that as a change. It is
     * widened to whole minutes, so that its record changes only once a minute. */
    time_t step = from->flags & RESERVE_FLAG_TIME_FLOAT ? 60 : 1;
    if (step > 1)
        table->updated = 0;
    add_record(table, WIKI_RESERVATION, from->name)->reservation = (struct wiki_reservation)
    {
        .flags = reservation_flags(from->flags), .repetition = repetition_of(from->flags),
        .max_start_delay = given32(from->max_start_delay),
#if SLURM_SINCE(25, 11)
        .partitions = keep(&table->arena, from->allowed_parts),
        .qos = keep(&table->arena, from->qos),
#endif
        .start_time = from->start_time / step * step,
        .end_time = howmany(from->end_time, step) * step,
        .licenses = keep(&table->arena, from->licenses), .users = keep(&table->arena, from->users),
        .groups = keep(&table->arena, from->groups),
        .accounts = keep(&table->arena, from->accounts),
        .shares =
            with_gres(&table->arena, reserved_shares(&table->arena, from, nodes), from->tres_str),
    };
}

struct record_table *reservation_table_create(const reserve_info_msg_t *reservations,
                                              const struct node_table *nodes)
{
    struct record_table *table =
        table_create(reservations->last_update, reservations->record_count);
    for (size_t i = 0; i < reservations->record_count; i++) {
        const reserve_info_t *from = &reservations->reservation_array[i];
        if (from->name)
            add_reservation(table, from, nodes);
    }
    return table;
}

struct record_table *license_table_create(const license_info_msg_t *licenses)
{
    struct record_table *table = table_create(0, licenses->num_lic);
    for (size_t i = 0; i < licenses->num_lic; i++) {
        const slurm_license_info_t *license = &licenses->lic_array[i];
        if (license->name)
            add_record(table, WIKI_LICENSE, license->name)->license.count = license->total;
    }
    return table;
}

struct membership {
    struct node_table *nodes;
    const char *partition;
    const char *last_list, *last_longer; /* neighbours mostly have the same partitions */
};

static void add_member(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct membership *membership = context;
    const struct node_entry *node = node_table_find(membership->nodes, host);
    if (!node)
        return;
    const char **list = &membership->nodes->entries[node->record.node.index].record.node.partitions;
    if (!membership->last_longer || *list != membership->last_list) {
        size_t room = strlen(or_empty(*list)) + strlen(membership->partition) + sizeof ",";
        char *longer = arena_alloc(&membership->nodes->arena, room, 1);
        snprintf(longer, room, "%s%s%s", or_empty(*list), *list ? "," : "", membership->partition);
        membership->last_list = *list;
        membership->last_longer = longer;
    }
    *list = membership->last_longer;
}

void list_partitions_of_nodes(struct node_table *nodes, const struct record_table *partitions)
{
    for (size_t i = 0; i < nodes->count; i++)
        nodes->entries[i].record.node.partitions = NULL;
    for (size_t i = 0; i < partitions->count; i++) {
        struct membership membership = {.nodes = nodes, .partition = partitions->records[i].key};
        hostlist_each(partitions->records[i].partition.nodes, add_member, &membership);
    }
}
