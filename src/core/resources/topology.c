#include "core/resources/topology.h"

#include <stdlib.h>
#include <string.h>

#include "core/util/numbers.h"

static uint32_t depth_of(const struct snapshot *snapshot)
{
    uint32_t depth = 0;
    name_id last = NO_NAME;
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        name_id path = snapshot->nodes[node].switches;
        if (path == last || !path)
            continue;
        last = path;
        uint32_t length = 1;
        for (const char *at = snapshot_text(snapshot, path); *at; at++)
            length += *at == ',';
        depth = max32(depth, length);
    }
    return depth;
}

/* A switch is known by the path from the top down to it. */
static void number_level(struct switch_level *level, const struct snapshot *snapshot,
                         uint32_t height)
{
    struct names *known = names_create();
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        name_id path = snapshot->nodes[node].switches;
        if (node > 0 && path == snapshot->nodes[node - 1].switches) {
            level->of_node[node] = level->of_node[node - 1];
            continue;
        }
        char *text = xstrdup(snapshot_text(snapshot, path));
        for (uint32_t cut = 0; cut < height && strchr(text, ','); cut++)
            *strrchr(text, ',') = '\0';
        level->of_node[node] = names_intern(known, text);
        free(text);
    }
    level->count = names_count(known);
    names_destroy(known);
}

/* Slurm's block sizes are the smallest one times a power of two. */
static uint32_t block_size(const struct topology *topology, const struct snapshot *snapshot,
                           const struct switch_level *level)
{
    bool *seen = xcalloc(topology->levels[0].count, sizeof *seen);
    uint32_t *leaves = xcalloc(level->count, sizeof *leaves), most = 1;
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        uint32_t leaf = topology->levels[0].of_node[node];
        if (!seen[leaf])
            most = max32(most, ++leaves[level->of_node[node]]);
        seen[leaf] = true;
    }
    free(leaves);
    free(seen);
    int64_t blocks = 1;
    while (blocks < most)
        blocks *= 2;
    return clamp32(product(blocks, snapshot->block_nodes));
}

void topology_init(struct topology *topology, const struct snapshot *snapshot, struct arena *arena)
{
    uint32_t depth = depth_of(snapshot);
    *topology = (struct topology){.depth = depth};
    if (!depth)
        return;
    struct switch_level *levels = topology->levels = arena_alloc(arena, depth + 1, sizeof *levels);
    for (uint32_t height = 0; height <= depth; height++) {
        levels[height].of_node = arena_alloc(arena, snapshot->node_count, sizeof(uint32_t));
        levels[height].count = 1;
        if (height < depth)
            number_level(&levels[height], snapshot, height);
        if (snapshot->block_nodes)
            levels[height].block_nodes =
                height < depth ? block_size(topology, snapshot, &levels[height]) : UINT32_MAX;
    }
    uint32_t *sizes = xcalloc(levels[0].count, sizeof *sizes);
    for (uint32_t node = 0; node < snapshot->node_count; node++)
        topology->largest_leaf = max32(topology->largest_leaf, ++sizes[levels[0].of_node[node]]);
    free(sizes);
}
