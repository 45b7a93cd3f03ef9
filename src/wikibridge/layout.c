#include "layout.h"

#include <stdlib.h>
#include <sys/param.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/slurm_fill.h>

enum outcome {
    OUTCOME_WRONG,
    OUTCOME_SPARE_CORES, /* the planned tasks, on more cores than were planned */
    OUTCOME_RIGHT,
};

struct trial {
    const struct layout_request *request;
    struct layout_node *nodes;
    struct fill_node *fill;
    size_t count;
    struct fill_request own; /* as the job stands */
};

/* The threads of each core that Slurm counts as the job's CPUs. */
static uint32_t usable_threads(const struct layout_request *request, const struct layout_node *node)
{
    uint64_t threads = node->threads_per_core;
    if (request->threads_per_core)
        threads = MIN(threads, request->threads_per_core);
    if (request->tasks_per_core)
        threads = MIN(threads, (uint64_t)request->tasks_per_core * MAX(request->cpus_per_task, 1));
    return (uint32_t)threads;
}

static uint32_t clamped(uint64_t number)
{
    return (uint32_t)MIN(number, INT32_MAX);
}

static uint32_t planned_cores(const struct layout_request *request, const struct layout_node *node)
{
    uint64_t cpus =
        MAX((uint64_t)node->tasks * MAX(request->cpus_per_task, 1), request->min_cpus_per_node);
    return clamped(howmany(cpus, usable_threads(request, node)));
}

/* That Slurm would let the job have of so many cores. */
static uint32_t cpus_of(const struct layout_request *request, const struct layout_node *node,
                        uint64_t cores)
{
    uint64_t threads = usable_threads(request, node);
    if (!request->memory_per_cpu_mb || node->free_memory_mb == UINT64_MAX)
        return clamped(cores * threads);
    cores = MIN(cores, node->free_memory_mb / request->memory_per_cpu_mb / threads);
    return clamped(cores * threads - cores * threads % MAX(request->cpus_per_task, 1));
}

/* Fences each node that would be offered more than its share. */
static size_t place_fences(const struct trial *trial, const struct fill_request *asked)
{
    size_t fences = 0;
    int64_t left = asked->cpus;
    for (size_t i = 0; i < trial->count; i++) {
        struct layout_node *node = &trial->nodes[i];
        uint32_t offered = slurm_fill_offer(asked, trial->fill, i, trial->count, left);
        if (offered > (uint64_t)node->cores * trial->fill[i].threads) {
            node->fenced_cores = node->free_cores - node->cores;
            offered = trial->fill[i].free_cpus = cpus_of(trial->request, node, node->cores);
            fences++;
        }
        left -= offered;
    }
    return fences;
}

static enum outcome predict(const struct trial *trial, const struct fill_request *asked)
{
    if (!slurm_fill(asked, trial->fill, trial->count))
        return OUTCOME_WRONG;
    enum outcome outcome = OUTCOME_RIGHT;
    for (size_t i = 0; i < trial->count; i++) {
        if (trial->fill[i].tasks != trial->nodes[i].tasks)
            return OUTCOME_WRONG;
        if (trial->fill[i].cores > trial->nodes[i].cores)
            outcome = OUTCOME_SPARE_CORES;
    }
    return outcome;
}

/* As if just the planned cores were free, or else all that are. */
static void set_free_cpus(const struct trial *trial, bool just_planned)
{
    for (size_t i = 0; i < trial->count; i++) {
        struct layout_node *node = &trial->nodes[i];
        uint32_t cores = just_planned ? node->cores : MAX(node->free_cores, node->cores);
        trial->fill[i].free_cpus = cpus_of(trial->request, node, cores);
        node->fenced_cores = 0;
    }
}

/* Whether it comes out the same on the fullest nodes that will do and on boundless ones. */
static bool is_steady(const struct trial *trial, const struct fill_request *asked)
{
    set_free_cpus(trial, true);
    if (predict(trial, asked) != OUTCOME_RIGHT)
        return false;
    for (size_t i = 0; i < trial->count; i++)
        trial->fill[i].free_cpus = INT32_MAX;
    return predict(trial, asked) == OUTCOME_RIGHT;
}

static enum outcome attempt(const struct trial *trial, const struct fill_request *asked,
                            bool fenced, struct layout *layout)
{
    /* Given only the CPUs for each node, Slurm would reckon the total anew from them. */
    bool raised = asked->cpus_per_node != trial->own.cpus_per_node;
    *layout = (struct layout){
        .cpus = raised || asked->cpus != trial->own.cpus ? asked->cpus : 0,
        .cpus_per_node = raised ? asked->cpus_per_node : 0,
        .needs_quiet = fenced || !is_steady(trial, asked),
    };
    set_free_cpus(trial, false);
    if (fenced)
        layout->fence_count = place_fences(trial, asked);
    return predict(trial, asked);
}

enum {
    TOTALS = 3,
    FLOORS = 3,
    WAYS = TOTALS * FLOORS
};

/* The least CPUs worth asking for, in all and on each node, from the job's own upwards. */
static void list_ways(const struct trial *trial, struct fill_request ways[WAYS])
{
    const struct fill_request *own = &trial->own;
    uint64_t in_cores = 0, least_in_tasks = UINT16_MAX, least_in_cores = UINT16_MAX;
    for (size_t i = 0; i < trial->count; i++) {
        uint64_t cpus = (uint64_t)trial->nodes[i].cores * trial->fill[i].threads;
        in_cores += cpus;
        least_in_cores = MIN(least_in_cores, cpus);
        least_in_tasks = MIN(least_in_tasks, (uint64_t)trial->nodes[i].tasks * own->cpus_per_task);
    }
    /* CPUs short of one more task make up for those that an earlier node is offered in vain. */
    uint64_t totals[TOTALS] = {own->cpus, in_cores, (uint64_t)own->cpus + own->cpus_per_task - 1};
    uint64_t floors[FLOORS] = {own->cpus_per_node, least_in_tasks, least_in_cores};
    for (int i = 0; i < WAYS; i++) {
        ways[i] = *own;
        ways[i].cpus_per_node = clamped(MAX(floors[i % FLOORS], own->cpus_per_node));
        uint64_t least = MAX(own->cpus, trial->count * ways[i].cpus_per_node);
        ways[i].cpus = clamped(MAX(totals[i / FLOORS], least));
    }
}

/* Best is the planned map; then no fence; then no need for quiet; then the least change. */
static struct layout choose_way(const struct trial *trial)
{
    struct fill_request ways[WAYS];
    list_ways(trial, ways);
    struct layout layout;
    int best = 0, best_score = 0;
    for (int i = 0; i < (trial->request->may_fence ? 2 * WAYS : WAYS); i++) {
        enum outcome outcome = attempt(trial, &ways[i % WAYS], i >= WAYS, &layout);
        if (outcome == OUTCOME_RIGHT && !layout.needs_quiet)
            return layout;
        int score = outcome == OUTCOME_WRONG ? 0 : 2 * (int)outcome + !layout.fence_count;
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    (void)attempt(trial, &ways[best % WAYS], best >= WAYS, &layout);
    return layout;
}

struct layout layout_decide(const struct layout_request *request, struct layout_node *nodes,
                            size_t count)
{
    struct trial trial = {request, nodes, xcalloc(count, sizeof *trial.fill), count, {0}};
    uint64_t tasks = 0, each = MAX(request->cpus_per_task, 1);
    for (size_t i = 0; i < count; i++) {
        nodes[i].cores = planned_cores(request, &nodes[i]);
        nodes[i].fenced_cores = 0;
        trial.fill[i].threads = usable_threads(request, &nodes[i]);
        tasks += nodes[i].tasks;
    }
    trial.own = (struct fill_request){
        .tasks = clamped(tasks),
        .cpus_per_task = clamped(each),
        .tasks_per_node = request->tasks_per_node,
        .cpus = clamped(MAX(tasks * each, request->min_cpus)),
        .cpus_per_node = clamped(MAX(request->min_cpus_per_node, each)),
        .by_tasks = request->by_tasks,
    };
    struct layout layout = count > 1 ? choose_way(&trial) : (struct layout){0};
    free(trial.fill);
    return layout;
}
