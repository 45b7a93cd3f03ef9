#include "wikisched/dispatch/busy_nodes.h"

#include <string.h>

void node_set_clear(struct node_set *set)
{
    set->stamp++;
}

void node_set_add(struct node_set *set, const struct operation *operation)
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

bool node_set_meets(const struct node_set *set, const struct operation *operation)
{
    for (uint32_t i = 0; i < operation->node_count; i++)
        if (operation->nodes[i] < set->size && set->stamps[operation->nodes[i]] == set->stamp + 1)
            return true;
    return false;
}
