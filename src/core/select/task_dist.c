#include "core/select/task_dist.h"

#include <string.h>

#include "core/select/fit.h"

/* Each node takes all it can, leaving one task for each later node, or as many as
 * the CPUs that such a node gets anyway will run. */
static void fill_in_turn(const struct shape *shape, const struct node_candidate *chosen,
                         uint32_t *tasks, uint32_t count)
{
    uint32_t floor = max32(shape->least_cpus / shape->cpus_per_task, 1);
    int64_t left = shape->tasks, kept_back = 0;
    for (uint32_t i = 0; i < count; i++)
        kept_back += min32(floor, chosen[i].tasks);
    for (uint32_t i = 0; i < count; i++) {
        kept_back -= min32(floor, chosen[i].tasks);
        tasks[i] = min32(tasks[i], clamp32(max64(left - kept_back, 1)));
        left -= tasks[i];
    }
}

static int64_t sum_up_to(const uint32_t *tasks, uint32_t count, uint32_t level)
{
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += min32(tasks[i], level);
    return sum;
}

/* As if dealt out one at a time, so that earlier nodes get the odd ones. */
static void distribute_evenly(uint32_t *tasks, uint32_t count, uint32_t total)
{
    uint32_t level = 1;
    for (uint32_t high = total; level < high;) {
        uint32_t middle = high - (high - level) / 2;
        if (sum_up_to(tasks, count, middle) <= total)
            level = middle;
        else
            high = middle - 1;
    }
    int64_t odd = total - sum_up_to(tasks, count, level);
    for (uint32_t i = 0; i < count; i++)
        if (tasks[i] > level)
            tasks[i] = odd-- > 0 ? level + 1 : level;
}

static bool cannot_fence(const struct cluster *cluster, const struct select_request *select,
                         const struct node_candidate *chosen, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (cluster->node_states[chosen[i].node].suspended_jobs)
            return true;
    return select->slurm_order || select->shape->slurm_order;
}

static void make_shares(struct taskmap_space *space, const struct cluster *cluster,
                        const struct shape *shape, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        space->shares[i] = fit_share(cluster, shape, space->chosen[i].node, space->tasks[i]);
}

/* Slurm allocates CPUs, and srun then deals tasks out evenly over them. Where whole cores or nodes
 * leave CPUs to spare, that is another layout, and it may in turn need fewer cores. */
static void deal_as_srun_will(struct taskmap_space *space, const struct cluster *cluster,
                              const struct shape *shape, uint32_t count)
{
    uint32_t *dealt = space->spare_tasks;
    for (;;) {
        for (uint32_t i = 0; i < count; i++)
            dealt[i] = min32(space->chosen[i].tasks,
                             fit_in_cpus(shape, &cluster->node_states[space->chosen[i].node],
                                         space->shares[i].cpus));
        distribute_evenly(dealt, count, shape->tasks);
        if (memcmp(space->tasks, dealt, count * sizeof *dealt) == 0)
            return;
        memcpy(space->tasks, dealt, count * sizeof *dealt);
        make_shares(space, cluster, shape, count);
    }
}

static struct fill_request as_slurm_asks(const struct cluster *cluster, const struct shape *shape)
{
    return (struct fill_request){
        .tasks = shape->tasks,
        .cpus_per_task = shape->cpus_per_task,
        .tasks_per_node = shape->key.request.tasks_per_node,
        .cpus = clamp32(product(shape->tasks, shape->cpus_per_task)),
        .cpus_per_node = shape->least_cpus,
        .by_tasks = cluster->snapshot->allocates_by_tasks,
    };
}

/* A node on which Slurm finds room for so many tasks. */
static struct fill_node as_slurm_sees(const struct cluster *cluster, const struct shape *shape,
                                      uint32_t node, uint32_t tasks)
{
    const struct node_state *node_state = &cluster->node_states[node];
    uint32_t threads = fit_threads(shape, node_state), per_core = shape->key.request.tasks_per_core;
    if (per_core)
        threads = min32(threads, clamp32(product(per_core, shape->cpus_per_task)));
    uint32_t cpus = fit_share(cluster, shape, node, tasks).cpus / node_state->threads * threads;
    return (struct fill_node){
        .threads = threads,
        .free_cpus = max32(cpus - cpus % shape->cpus_per_task, shape->least_cpus),
    };
}

/* A Slurm that allocates by tasks fills one core before it takes another, even if it is offered
 * just the planned ones. Returns whether that moved any task. */
static bool fill_planned_cores(struct taskmap_space *space, const struct cluster *cluster,
                               const struct shape *shape, uint32_t count)
{
    struct fill_request request = as_slurm_asks(cluster, shape);
    int64_t offered = 0;
    for (uint32_t i = 0; i < count; i++) {
        space->fill[i] = as_slurm_sees(cluster, shape, space->chosen[i].node, space->tasks[i]);
        offered += space->fill[i].free_cpus;
    }
    request.cpus = clamp32(offered);
    if (!slurm_fill(&request, space->fill, count))
        return false;
    bool moved = false;
    for (uint32_t i = 0; i < count; i++) {
        if (space->fill[i].tasks > space->chosen[i].tasks)
            return false;
        moved |= space->fill[i].tasks != space->tasks[i];
    }
    for (uint32_t i = 0; i < count; i++)
        space->tasks[i] = space->fill[i].tasks;
    return moved;
}

static void distribute_freely(struct taskmap_space *space, const struct cluster *cluster,
                              const struct shape *shape, uint32_t count, bool evenly)
{
    for (uint32_t i = 0; i < count; i++)
        space->tasks[i] = space->chosen[i].tasks;
    if (shape->tasks && evenly && count > 1)
        distribute_evenly(space->tasks, count, shape->tasks);
    else if (shape->tasks)
        fill_in_turn(shape, space->chosen, space->tasks, count);
    make_shares(space, cluster, shape, count);
    if (!shape->tasks || count == 1 || !cluster->snapshot->needs_fences)
        return;
    deal_as_srun_will(space, cluster, shape, count);
    while (cluster->snapshot->allocates_by_tasks && !shape->exclusive &&
           fill_planned_cores(space, cluster, shape, count))
        make_shares(space, cluster, shape, count);
}

/* The bridge gets equal shares of like nodes without a fence, by asking for that many CPUs each. */
static bool distribute_equally(struct taskmap_space *space, const struct cluster *cluster,
                               const struct shape *shape, uint32_t count)
{
    distribute_freely(space, cluster, shape, count, true);
    const struct node_share *first = space->shares;
    for (const struct node_share *share = first + 1; share < first + count; share++)
        if (share->cpus != first->cpus ||
            cluster->node_states[share->node].threads !=
                cluster->node_states[first->node].threads ||
            (share->tasks != first->tasks && shape->cpus_per_task > 1))
            return false;
    return true;
}

static bool distribute_as_slurm_will(struct taskmap_space *space, struct cluster *cluster,
                                     const struct select_request *select, uint32_t count)
{
    const struct shape *shape = select->shape;
    struct fill_request request = as_slurm_asks(cluster, shape);
    for (uint32_t i = 0; i < count; i++) {
        struct node_candidate candidate = space->chosen[i];
        uint32_t avail =
            max32(node_avail_in_slurm(cluster, select, candidate.node), candidate.tasks);
        space->fill[i] = as_slurm_sees(cluster, shape, candidate.node, avail);
    }
    if (!slurm_fill(&request, space->fill, count))
        return false;

    for (uint32_t i = 0; i < count; i++) {
        const struct fill_node *filled = &space->fill[i];
        struct node_candidate candidate = space->chosen[i];
        uint32_t cpus = filled->cores * cluster->node_states[candidate.node].threads;
        if (filled->tasks > candidate.tasks ||
            cpus > fit_share(cluster, shape, candidate.node, candidate.tasks).cpus)
            return false;
        /* It may be given cores that srun then leaves idle. */
        uint32_t paid_for = fit_in_cpus(shape, &cluster->node_states[candidate.node], cpus);
        space->shares[i] = fit_share(cluster, shape, candidate.node,
                                     min32(max32(paid_for, filled->tasks), candidate.tasks));
        space->shares[i].tasks = filled->tasks;
    }
    return true;
}

/* Slurm keeps back a core of this node's size for each later node, which no fence can prevent. */
static bool fences_can_make(const struct taskmap_space *space, const struct cluster *cluster,
                            uint32_t count)
{
    int64_t later_cpus = 0;
    for (uint32_t i = count; i-- > 0; later_cpus += space->shares[i].cpus)
        if (later_cpus <
            product(count - 1 - i, cluster->node_states[space->shares[i].node].threads))
            return false;
    return true;
}

bool task_dist_rough(struct taskmap_space *space, const struct cluster *cluster,
                     const struct shape *shape, uint32_t count)
{
    distribute_freely(space, cluster, shape, count, shape->balanced && !shape->slurm_order);
    bool idle = true;
    for (uint32_t i = 0; i < count; i++)
        idle &= cluster->node_states[space->chosen[i].node].allocated_cpus == 0;
    return idle || fences_can_make(space, cluster, count);
}

bool task_dist_exact(struct taskmap_space *space, struct cluster *cluster,
                     const struct select_request *select, int64_t start, uint32_t count)
{
    const struct shape *shape = select->shape;
    bool by_slurm =
        cluster->snapshot->needs_fences && count > 1 && shape->tasks && !shape->exclusive;
    bool later = start > cluster->now;
    if (!by_slurm || !cannot_fence(cluster, select, space->chosen, count)) {
        distribute_freely(space, cluster, shape, count, shape->balanced);
        if (!by_slurm || later || fences_can_make(space, cluster, count))
            return true;
    } else if (shape->balanced && distribute_equally(space, cluster, shape, count)) {
        return true;
    } else if (later) {
        /* What Slurm will find free by then is not known yet. */
        (void)task_dist_rough(space, cluster, shape, count);
        return true;
    }
    return distribute_as_slurm_will(space, cluster, select, count) ||
           distribute_equally(space, cluster, shape, count);
}
