#include "core/sched/blocked_nodes.h"

#include "core/select/fit.h"

void blocked_nodes_add(struct pass *pass, uint32_t job, struct shape *shape)
{
    if (!shape->blocks_nodes)
        *APPEND(pass->blocked, pass->blocked_count) = (struct blocked){shape, job};
    shape->blocks_nodes = true;
}

static void add_blocked_nodes(struct pass *pass, struct blocked blocked)
{
    struct cluster *cluster = &pass->cluster;
    const struct shape *shape = blocked.shape;
    const uint64_t *usable =
        shape->required_count == shape->max_nodes ? shape->required : shape->eligible->nodes;
    uint64_t *nodes = bitmap_copy(pass->scratch_nodes, usable, cluster->bitmap_words);
    bitmap_and_not(nodes, pass->blocked_nodes, cluster->bitmap_words);
    uint32_t last_kind = UINT32_MAX;
    bool suits = false;
    BITMAP_EACH (node, nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        if (node_state->node_type != last_kind)
            suits = fit_when_idle(cluster, shape, node_state) > 0;
        last_kind = node_state->node_type;
        if (suits) {
            bitmap_add(pass->blocked_nodes, node);
            pass->blocker_of[node] = blocked.job;
        }
    }
}

/* After the pass, the explained job and those behind it have held nodes too. */
static const uint64_t *blocked_by_jobs_ahead(struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    uint32_t position = pass_decision(pass, pass->explained)->position;
    bitmap_copy(pass->blocked_ahead, pass->blocked_nodes, cluster->bitmap_words);
    BITMAP_EACH (node, pass->blocked_nodes, cluster->bitmap_words)
        if (pass_decision(pass, pass->blocker_of[node])->position >= position)
            bitmap_remove(pass->blocked_ahead, node);
    return pass->blocked_ahead;
}

const uint64_t *blocked_nodes(struct pass *pass)
{
    if (pass->blocked_count && !pass->blocked_nodes) {
        pass->blocked_nodes = cluster_new_bitmap(&pass->cluster);
        pass->blocked_ahead = cluster_new_bitmap(&pass->cluster);
        pass->blocker_of =
            arena_alloc(&pass->cluster.arena, pass->cluster.node_count, sizeof(uint32_t));
    }
    for (uint32_t i = 0; i < pass->blocked_count; i++)
        add_blocked_nodes(pass, pass->blocked[i]);
    pass->blocked_count = 0;
    return pass->blocked_nodes && pass->explained != NO_JOB ? blocked_by_jobs_ahead(pass)
                                                            : pass->blocked_nodes;
}
