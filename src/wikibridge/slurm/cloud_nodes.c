/* Partitions still name these nodes, and Slurm still describes each when asked for it alone. Its
 * table is sorted by name, so the sorted missing names match the gaps in turn. */
#include "wikibridge/slurm/cloud_nodes.h"

#include <wikisched/base/hostlist.h>

enum {
    /* In each load, so that a node that was drained in its sleep is noticed in the end. */
    ASKED_AGAIN = 20
};

struct missing {
    const struct node_table *table;
    struct names *known;
    const char **names;
    size_t count;
};

static void note_missing(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct missing *missing = context;
    if (!node_table_find(missing->table, host) && !names_find(missing->known, host))
        *APPEND(missing->names, missing->count) =
            names_text(missing->known, names_intern(missing->known, host));
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Marks the indexes that any partition has. */
static int find_missing(struct missing *missing, bool *in_partition)
{
    partition_info_msg_t *partitions = NULL;
    int result = slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL);
    if (result != SLURM_SUCCESS)
        return result;
    for (uint32_t i = 0; i < partitions->record_count; i++) {
        const partition_info_t *partition = &partitions->partition_array[i];
        hostlist_each(or_empty(partition->nodes), note_missing, missing);
        for (const int32_t *span = partition->node_inx; span && span[0] >= 0; span += 2)
            for (size_t at = (size_t)span[0]; at <= (size_t)span[1] && at < missing->table->count;
                 at++)
                in_partition[at] = true;
    }
    slurm_free_partition_info_msg(partitions);
    if (missing->count)
        qsort(missing->names, missing->count, sizeof *missing->names, compare_names);
    return SLURM_SUCCESS;
}

static int ask_for(struct node_table *table, size_t index, const char *name,
                   const struct slurm_config *config)
{
    node_info_msg_t *one = NULL;
    char *copy = xstrdup(name);
    int result = slurm_load_node_single(&one, copy, SHOW_ALL | SHOW_LOCAL);
    free(copy);
    if (result != SLURM_SUCCESS)
        return result;
    if (one && one->record_count && one->node_array[0].name)
        node_table_set(table, index, &one->node_array[0], config);
    slurm_free_node_info_msg(one);
    return SLURM_SUCCESS;
}

int cloud_nodes_add(struct node_table *table, const struct node_table *earlier,
                    const struct slurm_config *config)
{
    if (SLURM_SINCE(23, 2) || !config->saves_power || HASH_COUNT(table->by_name) == table->count)
        return SLURM_SUCCESS;
    struct missing missing = {.table = table, .known = names_create()};
    bool *in_partition = xcalloc(table->count, sizeof *in_partition);
    int result = find_missing(&missing, in_partition);
    size_t first = earlier && missing.count ? earlier->next_asked % missing.count : 0;
    table->next_asked = first + ASKED_AGAIN;
    for (size_t index = 0, next = 0;
         index < table->count && next < missing.count && result == SLURM_SUCCESS; index++) {
        if (table->entries[index].record.key || !in_partition[index])
            continue;
        const struct node_entry *old =
            earlier ? node_table_find(earlier, missing.names[next]) : NULL;
        bool is_due = (next + missing.count - first) % missing.count < ASKED_AGAIN;
        if (old && old->record.node.flags & WIKI_NODE_ASLEEP && !is_due)
            node_table_copy(table, index, old);
        else
            result = ask_for(table, index, missing.names[next], config);
        next++;
    }
    free(in_partition);
    free(missing.names);
    names_destroy(missing.known);
    return result;
}
