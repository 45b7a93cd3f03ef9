#include "wikisched/util/node_mask.h"

#include <stdlib.h>

#include <wikisched/base/hostlist.h>

struct marking {
    const struct snapshot *snapshot;
    uint32_t *node_by_name; /* its index plus one */
    bool *marks;
    struct text *fault;
};

static void mark_host(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct marking *marking = context;
    uint32_t node = marking->node_by_name[names_find(marking->snapshot->names, host)];
    if (node) {
        marking->marks[node - 1] = true;
    } else if (marking->fault) {
        text_addf(marking->fault, "Slurm has no node %s", host);
        marking->fault = NULL;
    }
}

bool *node_mask_read(const struct snapshot *snapshot, const char *list, struct text *fault)
{
    struct marking marking = {snapshot, xcalloc(names_count(snapshot->names), sizeof(uint32_t)),
                              xcalloc(snapshot->node_count, sizeof(bool)), fault};
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        marking.node_by_name[snapshot->nodes[i].name] = i + 1;
    const char *problem = hostlist_each(list, mark_host, &marking);
    if (problem && fault)
        text_addf(fault, "bad node list: %s", problem);
    free(marking.node_by_name);
    return marking.marks;
}

char *node_mask_list(const struct snapshot *snapshot, const bool *marks)
{
    const char **hosts = xcalloc(snapshot->node_count, sizeof *hosts);
    size_t count = 0;
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        if (marks[i])
            hosts[count++] = snapshot_text(snapshot, snapshot->nodes[i].name);
    char *list = hostlist_compress(hosts, count);
    free(hosts);
    return list;
}
