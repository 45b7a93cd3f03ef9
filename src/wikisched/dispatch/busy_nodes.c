#include "wikisched/dispatch/busy_nodes.h"

#include <string.h>

void busy_nodes_clear(struct busy_nodes *set)
{
    set->stamp++;
}

void busy_nodes_add(struct busy_nodes *set, const struct operation *operation)
{
    uint32_t size = names_count(operation->daemon->node_names);
    if (set->size < size) {
        set->stamps = xrealloc(set->stamps, size, sizeof *set->stamps);
        memset(set->stamps + set->size, 0, (size - set->size) * sizeof *set->stamps);
        set->size = size;
    }
    for (uint32_t i = 0; i < operation->node_count; i++)
        set->stamps[operation->nodes[i]] = set->stamp + 1;
}

bool busy_nodes_meets(const struct busy_nodes *set, const struct operation *operation)
{
    for (uint32_t i = 0; i < operation->node_count; i++)
        if (operation->nodes[i] < set->size && set->stamps[operation->nodes[i]] == set->stamp + 1)
            return true;
    return false;
}
