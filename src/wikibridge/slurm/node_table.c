#include "wikibridge/slurm/node_table.h"

#include <sys/param.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/slurm_gres.h>

static enum wiki_node_state node_state(uint32_t state)
{
    uint32_t base = state & NODE_STATE_BASE;
    /* A node that sleeps or boots is not expected to respond. */
    bool is_off = state & (NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_UP);
    if (base == NODE_STATE_DOWN || base == NODE_STATE_FUTURE ||
        (state & NODE_STATE_NO_RESPOND && !is_off))
        return WIKI_NODE_DOWN;
    if (state & (NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_INVALID_REG |
                 NODE_STATE_POWERING_DOWN | NODE_STATE_REBOOT_ISSUED))
        return WIKI_NODE_DRAINED;
    if (base == NODE_STATE_UNKNOWN)
        return WIKI_NODE_UNKNOWN;
    if (state & NODE_STATE_COMPLETING)
        return WIKI_NODE_BUSY;
    return base == NODE_STATE_IDLE ? WIKI_NODE_IDLE : WIKI_NODE_RUNNING;
}

/* All that follows from Slurm's state belongs here, because the plugin reports it by itself. */
static void describe_state(struct node_entry *entry, uint32_t state)
{
    struct wiki_node *node = &entry->record.node;
    node->state = node_state(state);
    node->flags &= ~(WIKI_NODE_WAKING | WIKI_NODE_ASLEEP);
    if (state & NODE_STATE_POWERING_UP)
        node->flags |= WIKI_NODE_WAKING;
    else if (state & NODE_STATE_POWERED_DOWN)
        node->flags |= WIKI_NODE_ASLEEP;
}

static void read_allocation(const node_info_t *node, struct node_entry *entry)
{
#if SLURM_SINCE(25, 5)
    entry->allocated_cpus = node->alloc_cpus;
    entry->allocated_memory_mb = node->alloc_memory;
#else
    uint16_t cpus = 0;
    slurm_get_select_nodeinfo(node->select_nodeinfo, SELECT_NODEDATA_SUBCNT, NODE_STATE_ALLOCATED,
                              &cpus);
    slurm_get_select_nodeinfo(node->select_nodeinfo, SELECT_NODEDATA_MEM_ALLOC,
                              NODE_STATE_ALLOCATED, &entry->allocated_memory_mb);
    entry->allocated_cpus = cpus;
#endif
}

static void describe(struct arena *arena, const node_info_t *node,
                     const struct slurm_config *config, struct node_entry *entry)
{
    /* A site may count cores as its CPUs, whatever threads they have. */
    uint32_t sockets = MAX(node->sockets, 1), cores = sockets * MAX(node->cores, 1);
    entry->threads_per_core = MAX(node->cpus / cores, 1);
    read_allocation(node, entry);

    bool has_load = node->cpu_load != NO_VAL;
    entry->record = (struct wiki_record){
        .kind = WIKI_NODE,
        .key = arena_strdup(arena, node->name),
        .node = {
            .flags = has_load ? WIKI_NODE_HAS_LOAD : 0,
            .load_percent = has_load ? node->cpu_load : 0,
            .cpus = node->cpus_efctv ? node->cpus_efctv : node->cpus,
            .threads_per_core =
                config->whole_sockets ? node->cpus / sockets : entry->threads_per_core,
            .memory_mb =
                (int64_t)(node->real_memory - MIN(node->mem_spec_limit, node->real_memory)),
            .disk_mb = node->tmp_disk,
            .sockets = sockets,
            .cores_per_socket = cores / sockets,
            .hardware_threads = MAX(node->threads, 1),
            .weight = node->weight,
            .boot_seconds = config->saves_power ? config->resume_seconds : 0,
            .switches = keep(arena, slurm_topology_path(&config->topology, node->name)),
            .gres_sockets = gres_bound_sockets(arena, node->gres),
            .reason = keep(arena, node->reason),
            .features = keep(arena, node->features),
            .gres = gres_format(arena, gres_parse(arena, node->gres)),
            .arch = keep(arena, node->arch),
            .os = arena_strndup(arena, or_empty(node->os), strcspn(or_empty(node->os), " ")),
        }};
    describe_state(entry, node->node_state);
}

static void list_entry(struct node_table *table, size_t index)
{
    struct node_entry *entry = &table->entries[index];
    entry->record.node.index = (int64_t)index;
    HASH_ADD_KEYPTR(hh, table->by_name, entry->record.key, strlen(entry->record.key), entry);
}

void node_table_set(struct node_table *table, size_t index, const node_info_t *node,
                    const struct slurm_config *config)
{
    describe(&table->arena, node, config, &table->entries[index]);
    list_entry(table, index);
}

void node_table_copy(struct node_table *table, size_t index, const struct node_entry *from)
{
    struct wiki_record *record = &table->entries[index].record;
    table->entries[index] = *from;
    struct wiki_node *node = &record->node;
    const char **texts[] = {&record->key, &node->reason, &node->features,     &node->gres,
                            &node->arch,  &node->os,     &node->gres_sockets, &node->switches};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = keep(&table->arena, *texts[i]);
    node->partitions = NULL;
    list_entry(table, index);
}

struct node_table *node_table_create(const node_info_msg_t *nodes,
                                     const struct slurm_config *config)
{
    struct node_table *table = xcalloc(1, sizeof *table);
    table->updated = nodes->last_update;
    table->count = nodes->record_count;
    table->entries = arena_alloc(&table->arena, table->count, sizeof *table->entries);
    for (size_t i = 0; i < table->count; i++)
        if (nodes->node_array[i].name)
            node_table_set(table, i, &nodes->node_array[i], config);
    return table;
}

void node_table_destroy(struct node_table *table)
{
    if (!table)
        return;
    HASH_CLEAR(hh, table->by_name);
    arena_clear(&table->arena);
    free(table);
}

const struct node_entry *node_table_find(const struct node_table *table, const char *name)
{
    struct node_entry *entry;
    HASH_FIND_STR(table->by_name, name, entry);
    return entry;
}

const struct node_entry *node_table_set_state(struct node_table *table, const char *name,
                                              uint32_t state)
{
    struct node_entry *entry;
    HASH_FIND_STR(table->by_name, name, entry);
    if (entry)
        describe_state(entry, state);
    return entry;
}

struct marking {
    const struct node_table *table;
    bool *listed;
};

static void mark_node(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct marking *marking = context;
    const struct node_entry *node = node_table_find(marking->table, host);
    if (node)
        marking->listed[node->record.node.index] = true;
}

char *node_table_others(const struct node_table *table, const char *hosts)
{
    struct marking marking = {table, xcalloc(table->count + 1, sizeof(bool))};
    const char **others = xcalloc(table->count + 1, sizeof *others);
    size_t count = 0;
    bool valid = !hostlist_each(hosts, mark_node, &marking);
    for (size_t i = 0; i < table->count; i++) {
        if (!marking.listed[i] && table->entries[i].record.key)
            others[count++] = table->entries[i].record.key;
    }
    char *result = valid ? hostlist_compress(others, count) : NULL;
    free(others);
    free(marking.listed);
    return result;
}

struct wiki_share *node_table_shares(struct arena *arena, const struct node_table *table,
                                     const int32_t *spans, size_t *count)
{
    size_t room = 0;
    for (size_t i = 0; spans && spans[i] >= 0; i += 2)
        room += (size_t)spans[i + 1] - (size_t)spans[i] + 1;
    struct wiki_share *shares = arena_alloc(arena, room, sizeof *shares);
    *count = 0;
    for (size_t i = 0; spans && spans[i] >= 0; i += 2) {
        for (size_t at = (size_t)spans[i]; at <= (size_t)spans[i + 1] && at < table->count; at++) {
            if (table->entries[at].record.key)
                shares[(*count)++].hosts = arena_strdup(arena, table->entries[at].record.key);
        }
    }
    return shares;
}

bool node_tables_show_same_use(const struct node_table *before, const struct node_table *after)
{
    if (!before || before->count != after->count)
        return false;
    for (size_t i = 0; i < after->count; i++) {
        const struct node_entry *a = &before->entries[i], *b = &after->entries[i];
        if (a->record.node.state != b->record.node.state ||
            a->allocated_cpus != b->allocated_cpus ||
            a->allocated_memory_mb != b->allocated_memory_mb)
            return false;
    }
    return true;
}
