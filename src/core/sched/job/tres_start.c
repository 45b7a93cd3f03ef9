#include "core/sched/job/tres_start.h"

bool tres_start_exclude_new_nodes(const struct pass *pass, const struct job_partition *job_part,
                                  const struct reason *why, struct task_map map, uint64_t *excluded)
{
    const struct tres_limit *limit =
        why->tres ? tres_limits_find(&job_part->creds->tres_limits, why) : NULL;
    if (!limit || !limit->counter->nodes)
        return false;
    const struct cluster *cluster = &pass->cluster;
    uint64_t *usable =
        bitmap_copy(pass->scratch_nodes, limit->counter->nodes, cluster->bitmap_words);
    int64_t room = why->allowed - why->used;
    /* Nodes that the job requires come first. */
    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < map.count && room > 0; i++) {
            uint32_t node = map.shares[i].node;
            if (!bitmap_has(usable, node) && (round || shape_requires(job_part->shape, node))) {
                bitmap_add(usable, node);
                room--;
            }
        }
    }
    bool changed = false;
    for (uint32_t i = 0; i < cluster->bitmap_words; i++) {
        uint64_t added = cluster->all_nodes[i] & ~usable[i] & ~excluded[i];
        excluded[i] |= added;
        changed |= added != 0;
    }
    return changed;
}
