#include "core/sched/blocked_nodes.h"

#include "core/select/fit.h"

/* The first waiting job of a shape. Later jobs of that shape would block the same nodes. */
struct blocker {
    const struct shape *shape;
    uint32_t job;
    struct blocker *next;
};

/* Most passes never ask for the nodes, so a blocker's nodes are only worked out on demand. */
struct blockers {
    struct blocker *unread, *last;
    uint64_t *nodes, *nodes_ahead;
    uint32_t *job_by_node;
};

void blocked_nodes_add(struct pass *pass, uint32_t job, struct shape *shape)
{
    if (shape->blocker)
        return;
    struct arena *arena = &pass->cluster.arena;
    if (!pass->blockers)
        pass->blockers = arena_alloc(arena, 1, sizeof *pass->blockers);
    struct blockers *blockers = pass->blockers;
    shape->blocker =
        arena_copy(arena, &(struct blocker){shape, job, NULL}, 1, sizeof *shape->blocker);
    *(blockers->unread ? &blockers->last->next : &blockers->unread) = shape->blocker;
    blockers->last = shape->blocker;
}

static void add_blocked_nodes(struct pass *pass, const struct blocker *blocker)
{
    struct cluster *cluster = &pass->cluster;
    const struct shape *shape = blocker->shape;
    const uint64_t *usable =
        shape->required_count == shape->max_nodes ? shape->required : shape->eligible->nodes;
    uint64_t *nodes = bitmap_copy(pass->scratch_nodes, usable, cluster->bitmap_words);
    bitmap_and_not(nodes, pass->blockers->nodes, cluster->bitmap_words);
    uint32_t last_kind = UINT32_MAX;
    bool suits = false;
    BITMAP_EACH (node, nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        if (node_state->node_type != last_kind)
            suits = fit_when_idle(cluster, shape, node_state) > 0;
        last_kind = node_state->node_type;
        if (suits) {
            bitmap_add(pass->blockers->nodes, node);
            pass->blockers->job_by_node[node] = blocker->job;
        }
    }
}

static const uint64_t *blocked_by_jobs_ahead(struct pass *pass, uint32_t position)
{
    struct blockers *blockers = pass->blockers;
    uint32_t words = pass->cluster.bitmap_words;
    bitmap_copy(blockers->nodes_ahead, blockers->nodes, words);
    BITMAP_EACH (node, blockers->nodes, words)
        if (pass_decision(pass, blockers->job_by_node[node])->position >= position)
            bitmap_remove(blockers->nodes_ahead, node);
    return blockers->nodes_ahead;
}

const uint64_t *blocked_nodes(struct pass *pass, uint32_t position)
{
    const struct cluster *cluster = &pass->cluster;
    struct blockers *blockers = pass->blockers;
    if (!blockers)
        return NULL;
    if (!blockers->nodes) {
        struct arena *arena = cluster->lasting_arena;
        blockers->nodes = arena_alloc(arena, cluster->bitmap_words, sizeof(uint64_t));
        blockers->nodes_ahead = arena_alloc(arena, cluster->bitmap_words, sizeof(uint64_t));
        blockers->job_by_node = arena_alloc(arena, cluster->node_count, sizeof(uint32_t));
    }
    for (; blockers->unread; blockers->unread = blockers->unread->next)
        add_blocked_nodes(pass, blockers->unread);
    return position ? blocked_by_jobs_ahead(pass, position) : blockers->nodes;
}

uint32_t blocked_nodes_blocker(const struct pass *pass, uint32_t node)
{
    return pass->blockers->job_by_node[node];
}
