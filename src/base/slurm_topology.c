#include <wikisched/base/slurm_topology.h>

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/text.h>

/* Switches are numbered from 1, as their names are. */
struct topology_switch {
    const char *children; /* NULL for a leaf */
    const char *path;
    uint32_t parent;
    uint64_t nodes; /* under it, some perhaps more than once */
};

static struct topology_switch *switch_at(const struct slurm_topology *topology, uint32_t number)
{
    return &topology->switches[number - 1];
}

static void add_node(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct slurm_topology *topology = context;
    name_id node = names_intern(topology->node_names, host);
    if (node > topology->leaf_count)
        *APPEND(topology->leaves, topology->leaf_count) = topology->switch_count;
    else if (switch_at(topology, topology->leaves[node - 1])->nodes <
             switch_at(topology, topology->switch_count)->nodes)
        topology->leaves[node - 1] = topology->switch_count;
}

const char *slurm_topology_add(struct slurm_topology *topology, const char *name, const char *nodes,
                               const char *switches)
{
    if (!topology->switch_names) {
        topology->switch_names = names_create();
        topology->node_names = names_create();
    }
    const char *list = switches ? switches : nodes ? nodes : "";
    const char *fault = *list ? hostlist_each(list, NULL, NULL) : NULL;
    if (fault)
        return fault;
    uint64_t members = hostlist_count(list);
    if ((topology->members += members) > SLURM_TOPOLOGY_MOST_MEMBERS)
        return "the lists name more than 20,000,000 nodes and switches in all";
    if (!*name || strchr(name, ','))
        return "a name must not be empty or have a comma";
    if (names_intern(topology->switch_names, name) <= topology->switch_count)
        return "this name is defined twice";
    *APPEND(topology->switches, topology->switch_count) = (struct topology_switch){
        .children = switches ? arena_strdup(&topology->arena, switches) : NULL,
        .nodes = switches ? 0 : members};
    if (!switches && members)
        hostlist_each(list, add_node, topology);
    return NULL;
}

void slurm_topology_add_block_size(struct slurm_topology *topology, uint32_t nodes)
{
    uint32_t at = 0;
    while (at < topology->block_size_count && topology->block_sizes[at] > nodes)
        at++;
    if (!nodes || topology->block_size_count == SLURM_TOPOLOGY_MOST_LEVELS ||
        (at < topology->block_size_count && topology->block_sizes[at] == nodes))
        return;
    *APPEND(topology->block_sizes, topology->block_size_count) = 0;
    memmove(topology->block_sizes + at + 1, topology->block_sizes + at,
            (topology->block_size_count - 1 - at) * sizeof nodes);
    topology->block_sizes[at] = nodes;
    topology->block_nodes = topology->block_sizes[topology->block_size_count - 1];
}

struct linking {
    struct slurm_topology *topology;
    uint32_t parent;
    uint64_t nodes;
    const char *fault;
};

static void count_child(void *context, const char *name, __attribute__((unused)) uint32_t count)
{
    struct linking *linking = context;
    name_id child = names_find(linking->topology->switch_names, name);
    if (child)
        linking->nodes =
            MIN(linking->nodes + switch_at(linking->topology, child)->nodes, UINT32_MAX);
    else
        linking->fault = "Switches= names a switch that is not defined";
}

static void adopt_child(void *context, const char *name, __attribute__((unused)) uint32_t count)
{
    const struct linking *linking = context;
    const struct slurm_topology *topology = linking->topology;
    struct topology_switch *child = switch_at(topology, names_find(topology->switch_names, name));
    if (!child->parent ||
        switch_at(topology, child->parent)->nodes < switch_at(topology, linking->parent)->nodes)
        child->parent = linking->parent;
}

/* Each round settles the counts of one more level, in whatever order the switches were given. */
static const char *link_switches(struct slurm_topology *topology)
{
    struct linking linking = {.topology = topology};
    bool changed = true;
    for (uint32_t round = 0; changed && round < SLURM_TOPOLOGY_MOST_LEVELS; round++) {
        changed = false;
        for (uint32_t i = 0; i < topology->switch_count; i++) {
            struct topology_switch *parent = &topology->switches[i];
            if (!parent->children)
                continue;
            linking.nodes = 0;
            hostlist_each(parent->children, count_child, &linking);
            changed |= parent->nodes != linking.nodes;
            parent->nodes = linking.nodes;
        }
    }
    for (linking.parent = 1; !linking.fault && linking.parent <= topology->switch_count;
         linking.parent++)
        if (switch_at(topology, linking.parent)->children)
            hostlist_each(switch_at(topology, linking.parent)->children, adopt_child, &linking);
    return linking.fault;
}

/* Neighbouring blocks make up the larger ones, which are named by their first block and size. */
static void add_block_path(const struct slurm_topology *topology, uint32_t block, struct text *path)
{
    for (uint32_t i = 0; i + 1 < topology->block_size_count; i++) {
        uint32_t blocks = topology->block_sizes[i] / topology->block_nodes;
        text_addf(path, "%s+%u,", names_text(topology->switch_names, block - (block - 1) % blocks),
                  topology->block_sizes[i]);
    }
    text_add(path, names_text(topology->switch_names, block));
}

static void add_tree_path(const struct slurm_topology *topology, uint32_t leaf, struct text *path)
{
    uint32_t upwards[SLURM_TOPOLOGY_MOST_LEVELS], count = 0;
    for (uint32_t at = leaf; at && count < COUNT_OF(upwards); at = switch_at(topology, at)->parent)
        upwards[count++] = at;
    while (count-- > 0)
        text_addf(path, "%s%s", names_text(topology->switch_names, upwards[count]),
                  count ? "," : "");
}

const char *slurm_topology_finish(struct slurm_topology *topology)
{
    const char *fault = link_switches(topology);
    for (uint32_t number = 1; number <= topology->switch_count; number++) {
        struct text path = {0};
        (topology->block_nodes ? add_block_path : add_tree_path)(topology, number, &path);
        switch_at(topology, number)->path = arena_strdup(&topology->arena, path.data);
        free(path.data);
    }
    return fault;
}

const char *slurm_topology_path(const struct slurm_topology *topology, const char *node)
{
    name_id name = topology->node_names ? names_find(topology->node_names, node) : NO_NAME;
    return name ? switch_at(topology, topology->leaves[name - 1])->path : "";
}

void slurm_topology_clear(struct slurm_topology *topology)
{
    free(topology->block_sizes);
    free(topology->switches);
    free(topology->leaves);
    names_destroy(topology->switch_names);
    names_destroy(topology->node_names);
    arena_clear(&topology->arena);
    *topology = (struct slurm_topology){0};
}
