/* The nodes of a job have been chosen, and together they have room for all its tasks. This file
 * decides how many tasks go on each. A job that names a node count gets them as evenly as the
 * nodes allow. Any other job fills one node after another.
 *
 * The plugin gives each node exactly the cores that these tasks need, but it does not start the
 * tasks. srun does that later, and it deals them out one at a time over all the CPUs of the job.
 * Where a core is only partly used, srun may therefore put a task on another node than we planned.
 * The map must show what will really happen, so we deal the tasks in the same way.
 *
 * Example: `-n5` on two nodes that each have two free cores of two threads. Filling them in turn
 * gives 4+1 tasks. That takes two cores and one core, which is 4+2 CPUs. srun deals five tasks over
 * those CPUs as 3+2. These need the same cores, so the map is 3+2. */
#include "core/select/task_dist.h"

#include <string.h>

#include <wikisched/base/slurm_tasks.h>

#include "core/select/fit.h"

/* Each node takes as many tasks as it can, but leaves one for each later node. It leaves more if
 * the later node gets CPUs for more in any case, as with --mincpus. */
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

/* As Slurm does, each node gives all that it can of a total, but leaves one for each later node. */
static void split_total(const struct shape *shape, struct node_candidate *chosen, uint32_t count)
{
    uint32_t left = shape->total ? clamp32(shape->total->count_per_job) : 0;
    for (uint32_t i = 0; i < count; i++) {
        chosen[i].gres = shape->split_gres ? min32(chosen[i].gres, left - (count - 1 - i)) : left;
        left -= chosen[i].gres;
    }
}

static void make_shares(struct taskmap_space *space, const struct cluster *cluster,
                        const struct shape *shape, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        space->shares[i] = fit_share_with_gres(cluster, shape, space->chosen[i].node,
                                               space->tasks[i], space->chosen[i].gres);
}

/* The tasks as srun deals them may need fewer cores, so this repeats until nothing changes. */
static void deal_as_srun_will(struct taskmap_space *space, const struct cluster *cluster,
                              const struct shape *shape, uint32_t count)
{
    uint32_t *dealt = space->spare_tasks;
    for (;;) {
        for (uint32_t i = 0; i < count; i++)
            dealt[i] = min32(space->chosen[i].tasks,
                             fit_in_cpus(shape, &cluster->node_states[space->chosen[i].node],
                                         space->shares[i].cpus));
        slurm_deal_tasks(dealt, count, shape->tasks);
        if (memcmp(space->tasks, dealt, count * sizeof *dealt) == 0)
            return;
        memcpy(space->tasks, dealt, count * sizeof *dealt);
        make_shares(space, cluster, shape, count);
    }
}

void task_dist_make_shares(struct taskmap_space *space, const struct cluster *cluster,
                           const struct shape *shape, uint32_t count)
{
    uint32_t tasks_per_gpu = shape->split_gres ? shape->key.request.tasks_per_gpu : 0;
    if (!shape->if_free)
        split_total(shape, space->chosen, count);
    for (uint32_t i = 0; i < count; i++)
        space->tasks[i] = shape->listed_tasks ? shape->listed_tasks[i]
                          : tasks_per_gpu     ? tasks_per_gpu * space->chosen[i].gres
                                              : space->chosen[i].tasks;
    if (shape->listed_tasks || tasks_per_gpu) {
        make_shares(space, cluster, shape, count);
        return;
    }
    if (shape->tasks && shape->balanced && count > 1)
        slurm_deal_tasks(space->tasks, count, shape->tasks);
    else if (shape->tasks)
        fill_in_turn(shape, space->chosen, space->tasks, count);
    make_shares(space, cluster, shape, count);
    if (shape->tasks && count > 1 && cluster->snapshot->srun_deals_tasks)
        deal_as_srun_will(space, cluster, shape, count);
}
