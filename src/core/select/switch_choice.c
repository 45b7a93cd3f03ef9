/* Most jobs fit under one leaf switch on as few nodes as they could have anywhere. Going through
 * the candidates best first, such a job gets the first leaf for which that becomes true, so a
 * search can stop there.
 *
 * Any other job gets the lowest switch that can hold it, and under that the fewest leaves. The
 * fullest leaves are taken first, but the last is the smallest that completes the job. That leaves
 * large free leaves for later jobs.
 *
 * Example: `-N10`, and the leaves under one switch have 8, 6, 3 and 1 free nodes. The job gets the
 * leaves with 8 and 3. */
#include "core/select/switch_choice.h"

#include <stdlib.h>

#include "core/util/sort.h"

enum {
    MOST_COMBINATIONS = 128 /* of switches, that are tried for counted features */
};

void leaf_tally_init(struct leaf_tally *tally, const struct cluster *cluster, struct arena *arena)
{
    *tally = (struct leaf_tally){0};
    if (!cluster->topology.depth)
        return;
    tally->leaves = arena_alloc(arena, cluster->topology.levels[0].count, sizeof *tally->leaves);
    tally->nodes = arena_alloc(arena, cluster->node_count, sizeof *tally->nodes);
    tally->subset = arena_alloc(arena, cluster->node_count, sizeof *tally->subset);
    tally->trial = arena_alloc(arena, cluster->node_count, sizeof *tally->trial);
}

void leaf_tally_clear(struct leaf_tally *tally)
{
    tally->round++;
    tally->node_count = 0;
}

uint32_t leaf_tally_add(struct leaf_tally *tally, const struct cluster *cluster,
                        const struct shape *shape, struct node_candidate candidate, uint32_t nodes)
{
    struct tallied_leaf *leaf = &tally->leaves[cluster->topology.levels[0].of_node[candidate.node]];
    if (leaf->round != tally->round)
        *leaf = (struct tallied_leaf){.round = tally->round};
    tally->nodes[tally->node_count] = (struct tallied_node){candidate, leaf->last};
    leaf->last = tally->node_count++;
    leaf->tasks += candidate.tasks;
    if (++leaf->count < nodes || leaf->tasks < shape->tasks)
        return 0;
    for (uint32_t i = leaf->count, at = leaf->last; i-- > 0; at = tally->nodes[at].previous)
        tally->subset[i] = tally->nodes[at].candidate;
    return node_choice_make(cluster, shape, tally->subset, leaf->count, tally->trial) == nodes
               ? leaf->count
               : 0;
}

struct sums {
    int64_t nodes, required, tasks, gres;
};

/* The candidates under one switch, or of one segment. */
struct group {
    struct keyed *members; /* each item is an index of a candidate */
    struct sums sums;
    double rank; /* higher is taken first */
};

struct chooser {
    const struct cluster *cluster;
    struct shape shape; /* with the range of nodes that is being tried */
    const struct node_candidate *candidates;
    struct group all;
    bool *marked; /* by candidate */
    struct keyed *spare;
    struct leaf_tally *tally;

    /* The best choice so far. */
    struct node_candidate *chosen;
    uint32_t taken, switches;
    int64_t nodes_nearby; /* the candidates under the switch that it is under */
};

static struct sums add_sums(struct sums a, struct sums b)
{
    return (struct sums){a.nodes + b.nodes, a.required + b.required, a.tasks + b.tasks,
                         a.gres + b.gres};
}

static bool may_hold_job(const struct shape *shape, struct sums sums)
{
    return sums.nodes >= shape->min_nodes && sums.required == shape->required_count &&
           sums.tasks >= shape->tasks && sums.gres >= shape->split_gres;
}

/* The rank is the part of the job that the group can hold. */
static struct group group_of(const struct chooser *chooser, struct keyed *members, uint32_t count)
{
    const struct shape *shape = &chooser->shape;
    struct group group = {.members = members, .sums.nodes = count};
    for (uint32_t i = 0; i < count; i++) {
        struct node_candidate candidate = chooser->candidates[members[i].item];
        group.sums.required += shape_requires(shape, candidate.node);
        group.sums.tasks += candidate.tasks;
        group.sums.gres += candidate.gres;
    }
    group.rank = (double)count / shape->min_nodes;
    if (shape->tasks && (double)group.sums.tasks / shape->tasks < group.rank)
        group.rank = (double)group.sums.tasks / shape->tasks;
    if (shape->split_gres && (double)group.sums.gres / shape->split_gres < group.rank)
        group.rank = (double)group.sums.gres / shape->split_gres;
    return group;
}

struct groups {
    struct group *items;
    uint32_t count;
    struct keyed *members;
};

static struct groups split(const struct chooser *chooser, const struct group *whole, uint32_t level)
{
    const uint32_t *switch_of = chooser->cluster->topology.levels[level].of_node;
    uint32_t count = (uint32_t)whole->sums.nodes;
    struct groups groups = {.members = xcalloc(count, sizeof *groups.members)};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t item = whole->members[i].item;
        groups.members[i] = (struct keyed){switch_of[chooser->candidates[item].node], item};
    }
    sort_by_key(groups.members, chooser->spare, count);
    for (uint32_t first = 0, past = 1; first < count; past++) {
        if (past < count && groups.members[past].key == groups.members[first].key)
            continue;
        *APPEND(groups.items, groups.count) =
            group_of(chooser, groups.members + first, past - first);
        first = past;
    }
    return groups;
}

static void groups_free(struct groups groups)
{
    free(groups.items);
    free(groups.members);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (!a->sums.required != !b->sums.required)
        return a->sums.required ? -1 : 1;
    if (a->rank != b->rank)
        return COMPARE(b->rank, a->rank);
    return COMPARE(a->members->item, b->members->item);
}

static void mark(struct chooser *chooser, const struct group *group, bool marked)
{
    for (int64_t i = 0; i < group->sums.nodes; i++)
        chooser->marked[group->members[i].item] = marked;
}

/* Leaves the choice in tally->trial, and returns its size. */
static uint32_t choose_marked(const struct chooser *chooser, const struct group *within)
{
    uint32_t count = 0;
    for (int64_t i = 0; i < within->sums.nodes; i++)
        if (chooser->marked[within->members[i].item])
            chooser->tally->subset[count++] = chooser->candidates[within->members[i].item];
    return node_choice_make(chooser->cluster, &chooser->shape, chooser->tally->subset, count,
                            chooser->tally->trial);
}

/* Whether the job fits on the marked candidates. If it does, the choice is kept if it is the best.
 */
static bool try_marked(struct chooser *chooser, const struct group *within, uint32_t switches)
{
    uint32_t taken = choose_marked(chooser, within);
    bool better = !chooser->taken || switches < chooser->switches ||
                  (switches == chooser->switches && within->sums.nodes < chooser->nodes_nearby);
    if (chooser->shape.widest && taken != chooser->taken)
        better = taken > chooser->taken;
    if (taken && better) {
        memcpy(chooser->chosen, chooser->tally->trial, taken * sizeof *chooser->chosen);
        chooser->taken = taken;
        chooser->switches = switches;
        chooser->nodes_nearby = within->sums.nodes;
    }
    return taken > 0;
}

/* `parts` are sorted, and the first `used` are marked. */
static bool try_smallest_last(struct chooser *chooser, const struct group *within,
                              struct groups parts, uint32_t used, struct sums sums)
{
    uint32_t last = parts.count - 1;
    while (last > used && !may_hold_job(&chooser->shape, add_sums(sums, parts.items[last].sums)))
        last--;
    if (last == used)
        return false;
    mark(chooser, &parts.items[last], true);
    bool fits = try_marked(chooser, within, used + 1);
    mark(chooser, &parts.items[last], false);
    return fits;
}

/* The fullest switches may lack the features that the job counts. This tries others, fuller ones
 * first, with `wanted` more beside the marked ones. */
static bool try_combinations(struct chooser *chooser, const struct group *within,
                             struct groups parts, uint32_t wanted, uint32_t switches,
                             uint32_t *tries_left)
{
    if (!wanted) {
        --*tries_left;
        return try_marked(chooser, within, switches);
    }
    bool fits = false;
    while (!fits && *tries_left && parts.count >= wanted) {
        const struct group *part = parts.items++;
        parts.count--;
        mark(chooser, part, true);
        fits = try_combinations(chooser, within, parts, wanted - 1, switches, tries_left);
        mark(chooser, part, false);
    }
    return fits;
}

/* Tries the job under one switch, on at most `most` of the switches of `level` that it has. */
static void gather(struct chooser *chooser, const struct group *within, uint32_t level,
                   uint32_t most)
{
    const struct shape *shape = &chooser->shape;
    mark(chooser, within, true);
    bool fits = choose_marked(chooser, within) > 0;
    mark(chooser, within, false);
    if (!fits)
        return;
    struct groups parts = split(chooser, within, level);
    qsort(parts.items, parts.count, sizeof *parts.items, compare_groups);
    most = min32(most, parts.count);
    bool takes_all = shape->widest && shape->min_nodes < shape->max_nodes;
    struct sums sums = {0};
    uint32_t used = 0, tries_left = MOST_COMBINATIONS;
    for (; used < most; used++) {
        struct sums with = add_sums(sums, parts.items[used].sums);
        bool ready = may_hold_job(shape, with) && (!takes_all || used + 1 == most);
        if (ready && !takes_all && try_smallest_last(chooser, within, parts, used, sums))
            break;
        mark(chooser, &parts.items[used], true);
        sums = with;
        if (ready && try_marked(chooser, within, used + 1))
            break;
    }
    mark(chooser, within, false);
    if (used == most && shape->eligible->counted.count)
        (void)try_combinations(chooser, within, parts, most, most, &tries_left);
    groups_free(parts);
}

/* Tries each switch of `level`, with at most `most` switches of `lower_level` under it. */
static void try_level(struct chooser *chooser, uint32_t level, uint32_t lower_level, uint32_t most)
{
    struct groups switches = split(chooser, &chooser->all, level);
    for (uint32_t i = 0; i < switches.count; i++)
        if (may_hold_job(&chooser->shape, switches.items[i].sums))
            gather(chooser, &switches.items[i], lower_level, most);
    groups_free(switches);
}

/* `nodes` is how many the job would get without a topology. */
static void choose_in_tree(struct chooser *chooser, const struct shape *shape, uint32_t nodes)
{
    uint32_t depth = chooser->cluster->topology.depth;
    uint32_t most = shape->key.request.switches ? shape->key.request.switches : UINT32_MAX;
    if (shape->widest)
        chooser->shape.min_nodes = chooser->shape.max_nodes = nodes;
    for (uint32_t level = 0; level <= depth && !chooser->taken; level++)
        try_level(chooser, level, 0, most);
    if (!chooser->taken && shape->min_nodes < chooser->shape.min_nodes) {
        chooser->shape.min_nodes = shape->min_nodes;
        try_level(chooser, depth, 0, most);
    }
}

static uint32_t block_level_for(const struct topology *topology, uint32_t nodes)
{
    uint32_t level = 0;
    while (topology->levels[level].block_nodes < nodes)
        level++;
    return level;
}

/* A job must stay within the smallest size of block that is large enough for its nodes, and use no
 * more blocks of the size below than its nodes would fill. Each turn tries the numbers of nodes for
 * which that means the same. */
static void choose_in_blocks(struct chooser *chooser, const struct shape *shape, uint32_t nodes)
{
    const struct topology *topology = &chooser->cluster->topology;
    uint32_t most_nodes = min32(shape->max_nodes, (uint32_t)chooser->all.sums.nodes);
    while (!chooser->taken && nodes >= shape->min_nodes && nodes <= most_nodes) {
        uint32_t level = block_level_for(topology, nodes), lower_level = level - (level > 0);
        uint32_t size = topology->levels[lower_level].block_nodes;
        int64_t blocks = divide_up(nodes, size);
        chooser->shape.min_nodes = max32(clamp32((blocks - 1) * size + 1), shape->min_nodes);
        chooser->shape.max_nodes = min32(clamp32(blocks * size), most_nodes);
        try_level(chooser, level, lower_level, (uint32_t)blocks);
        nodes = shape->widest ? chooser->shape.min_nodes - 1 : chooser->shape.max_nodes + 1;
    }
}

/* Cuts each block's candidates into segments, the largest nodes together. Of equal segments, those
 * of the fullest blocks rank highest. */
static struct groups cut_segments(struct chooser *chooser, uint32_t size)
{
    struct groups blocks =
        split(chooser, &chooser->all, block_level_for(&chooser->cluster->topology, size));
    struct groups segments = {.members = blocks.members};
    for (const struct group *block = blocks.items; block < END_OF(blocks.items, blocks.count);
         block++) {
        uint32_t count = (uint32_t)block->sums.nodes;
        for (uint32_t i = 0; i < count; i++) {
            struct node_candidate candidate = chooser->candidates[block->members[i].item];
            block->members[i].key =
                ~((uint64_t)shape_requires(&chooser->shape, candidate.node) << 63 |
                  (uint64_t)(candidate.gres & INT32_MAX) << 32 | candidate.tasks);
        }
        sort_by_key(block->members, chooser->spare, count);
        for (uint32_t first = 0; first + size <= count; first += size) {
            struct group segment = group_of(chooser, block->members + first, size);
            segment.rank = (double)(segment.sums.tasks + segment.sums.gres) + count / (count + 1.0);
            *APPEND(segments.items, segments.count) = segment;
        }
    }
    free(blocks.items);
    if (segments.count)
        qsort(segments.items, segments.count, sizeof *segments.items, compare_groups);
    return segments;
}

static void choose_segments(struct chooser *chooser, const struct shape *shape)
{
    uint32_t size = shape->key.request.segment_nodes;
    struct groups segments = cut_segments(chooser, size);
    uint32_t most = min32(segments.count, shape->max_nodes / size);
    struct sums sums = {0};
    for (uint32_t used = 0; used < most && (shape->widest || !chooser->taken); used++) {
        mark(chooser, &segments.items[used], true);
        sums = add_sums(sums, segments.items[used].sums);
        chooser->shape.min_nodes = chooser->shape.max_nodes = (used + 1) * size;
        if (may_hold_job(shape, sums))
            (void)try_marked(chooser, &chooser->all, used + 1);
    }
    groups_free(segments);
}

uint32_t switch_choice_make(struct leaf_tally *tally, const struct cluster *cluster,
                            const struct shape *shape, const struct node_candidate *candidates,
                            uint32_t count, struct node_candidate *chosen)
{
    uint32_t nodes = node_choice_make(cluster, shape, candidates, count, chosen);
    if (nodes <= 1)
        return nodes;
    leaf_tally_clear(tally);
    if (nodes <= cluster->topology.largest_leaf && !node_choice_is_particular(cluster, shape))
        for (uint32_t i = 0; i < count; i++)
            if (leaf_tally_add(tally, cluster, shape, candidates[i], nodes)) {
                memcpy(chosen, tally->trial, nodes * sizeof *chosen);
                return nodes;
            }

    struct keyed *keyed = xcalloc(2 * (size_t)count, sizeof *keyed);
    struct chooser chooser = {.cluster = cluster,
                              .shape = *shape,
                              .candidates = candidates,
                              .marked = xcalloc(count, sizeof *chooser.marked),
                              .spare = keyed + count,
                              .tally = tally,
                              .chosen = chosen};
    for (uint32_t i = 0; i < count; i++)
        keyed[i].item = i;
    chooser.all = group_of(&chooser, keyed, count);
    uint32_t segment = shape->key.request.segment_nodes;
    if (segment && segment < shape->max_nodes)
        choose_segments(&chooser, shape);
    else if (cluster->snapshot->block_nodes)
        choose_in_blocks(&chooser, shape, nodes);
    else
        choose_in_tree(&chooser, shape, nodes);
    free(chooser.marked);
    free(keyed);
    return chooser.taken;
}
