#include "core/sched/blocked_nodes.h"

#include "core/select/fit.h"

void held_nodes_add(struct pass *pass, uint32_t job, struct shape *shape)
{
    if (!shape->holds_nodes)
        *APPEND(pass->blocked, pass->blocked_count) = (struct blocked){shape, job};
    shape->holds_nodes = true;
}

static void add_held_nodes(struct pass *pass, struct blocked blocked)
{
    struct cluster *cluster = &pass->cluster;
    const struct shape *shape = blocked.shape;
    const uint64_t *usable =
        shape->required_count == shape->max_nodes ? shape->required : shape->pool->nodes;
    uint64_t *nodes = bitmap_copy(pass->scratch_nodes, usable, cluster->words);
    bitmap_and_not(nodes, pass->held_nodes, cluster->words);
    uint32_t last_kind = UINT32_MAX;
    bool suits = false;
    BITMAP_EACH (node, nodes, cluster->words) {
        const struct host *host = &cluster->hosts[node];
        if (host->kind != last_kind)
            suits = fit_when_idle(cluster, shape, host) > 0;
        last_kind = host->kind;
        if (suits) {
            bitmap_add(pass->held_nodes, node);
            pass->holder_of[node] = blocked.job;
        }
    }
}

/* After the pass, the explained job and those behind it have held nodes too. */
static const uint64_t *held_by_jobs_ahead(struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    uint32_t position = pass_decision(pass, pass->explained)->position;
    bitmap_copy(pass->held_ahead, pass->held_nodes, cluster->words);
    BITMAP_EACH (node, pass->held_nodes, cluster->words)
        if (pass_decision(pass, pass->holder_of[node])->position >= position)
            bitmap_remove(pass->held_ahead, node);
    return pass->held_ahead;
}

const uint64_t *held_nodes(struct pass *pass)
{
    if (pass->blocked_count && !pass->held_nodes) {
        pass->held_nodes = cluster_new_bitmap(&pass->cluster);
        pass->held_ahead = cluster_new_bitmap(&pass->cluster);
        pass->holder_of =
            arena_alloc(&pass->cluster.arena, pass->cluster.node_count, sizeof(uint32_t));
    }
    for (uint32_t i = 0; i < pass->blocked_count; i++)
        add_held_nodes(pass, pass->blocked[i]);
    pass->blocked_count = 0;
    return pass->held_nodes && pass->explained != NO_JOB ? held_by_jobs_ahead(pass)
                                                         : pass->held_nodes;
}
