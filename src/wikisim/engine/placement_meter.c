#include "wikisim/engine/placement_meter.h"

#include <math.h>
#include <stdlib.h>

void placement_meter_init(struct placement_meter *meter, const struct snapshot *snapshot)
{
    struct arena arena = {0};
    *meter = (struct placement_meter){.nodes = xcalloc(snapshot->node_count, sizeof *meter->nodes)};
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        meter->nodes[i].gpus = (int64_t)gres_total(
            gres_parse(&arena, snapshot_text(snapshot, snapshot->nodes[i].gres)), "gpu", "");
    arena_clear(&arena);
}

void placement_meter_clear(struct placement_meter *meter)
{
    free(meter->nodes);
    *meter = (struct placement_meter){0};
}

static double stranded_gpus(const struct node *node, const struct metered_node *use)
{
    double busy_part = fmin((double)use->busy_cpus / node->cpus, 1);
    if (node->memory_mb)
        busy_part = fmax(busy_part, (double)use->busy_mb / node->memory_mb);
    return fmax(busy_part * (double)use->gpus - (double)use->busy_gpus, 0);
}

void placement_meter_count(struct placement_meter *meter, const struct snapshot *snapshot,
                           struct task_map map, int sign)
{
    for (const struct node_share *share = map.shares; share < END_OF(map.shares, map.count);
         share++) {
        struct metered_node *use = &meter->nodes[share->node];
        if (use->gpus)
            meter->stranded_gpu_seconds += stranded_gpus(&snapshot->nodes[share->node], use) *
                                           (double)(snapshot->now - use->since);
        use->since = snapshot->now;
        use->busy_gpus += sign * (int64_t)share->job_gres;
        use->busy_cpus += sign * (int64_t)share->cpus;
        use->busy_mb += sign * (int64_t)share->memory_mb;
    }
}

static int compare_names(const void *left, const void *right)
{
    name_id a = *(const name_id *)left, b = *(const name_id *)right;
    return (a > b) - (a < b);
}

uint32_t placement_switches(const struct snapshot *snapshot, struct task_map map)
{
    if (map.count < 2 || !snapshot->nodes[map.shares[0].node].switches)
        return 0;
    name_id *paths = xcalloc(map.count, sizeof *paths);
    for (uint32_t i = 0; i < map.count; i++)
        paths[i] = snapshot->nodes[map.shares[i].node].switches;
    qsort(paths, map.count, sizeof *paths, compare_names);
    uint32_t switches = 1;
    for (uint32_t i = 1; i < map.count; i++)
        switches += paths[i] != paths[i - 1];
    free(paths);
    return switches;
}
