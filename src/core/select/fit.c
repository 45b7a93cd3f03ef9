#include "core/select/fit.h"

#include <stdlib.h>

uint32_t fit_threads(const struct shape *shape, const struct node_state *node_state)
{
    uint32_t asked = shape->key.request.threads_per_core;
    return asked ? min32(asked, node_state->core_threads) : node_state->core_threads;
}

static uint32_t cores_per_task(const struct shape *shape, const struct node_state *node_state)
{
    return (uint32_t)divide_up(shape->cpus_per_task, fit_threads(shape, node_state));
}

/* The cores that --ntasks-per-socket takes of each socket. */
static int64_t socket_cores(const struct shape *shape, const struct node_state *node_state)
{
    return divide_up(product(shape->key.request.tasks_per_socket, shape->cpus_per_task),
                     fit_threads(shape, node_state));
}

/* The most tasks on one socket, for a job with --ntasks-per-socket. */
static uint32_t socket_tasks(const struct shape *shape, const struct node_state *node_state)
{
    const struct request *request = &shape->key.request;
    if (!(request->flags & REQUEST_LENIENT) || !shape->may_fill_cores)
        return request->tasks_per_socket;
    int64_t cpus = product(socket_cores(shape, node_state), fit_threads(shape, node_state));
    return max32(request->tasks_per_socket, clamp32(cpus / shape->cpus_per_task));
}

/* Slurm wants room for all of --ntasks-per-node, even if the job has fewer tasks. */
static bool allow_tasks_per_node(const struct shape *shape, int64_t tasks_on_sockets)
{
    const struct request *request = &shape->key.request;
    return !request->tasks_per_socket || tasks_on_sockets >= request->tasks_per_node;
}

bool fit_hardware(const struct shape *shape, const struct node_state *node_state)
{
    const struct request *request = &shape->key.request;
    const struct node *node = node_state->node;
    return !node->sockets ||
           (request->sockets_per_node <= node->sockets &&
            request->cores_per_socket <= node->cores_per_socket &&
            request->threads_per_core <= node->hardware_threads &&
            (!node_state->gpu_sockets || shape->socket_gpus <= node_state->socket_gpus) &&
            allow_tasks_per_node(shape, product(node->sockets, request->tasks_per_socket)) &&
            request->tasks_per_socket <= product(node->cores_per_socket, node_state->core_threads));
}

/* CR_Socket */
static bool gives_whole_sockets(const struct node_state *node_state)
{
    return node_state->threads > node_state->core_threads;
}

static bool is_bound(const struct shape *shape, const struct node_state *node_state)
{
    return shape->key.request.flags & REQUEST_ENFORCE_BINDING && shape->gpus &&
           node_state->gpu_sockets;
}

/* The most sockets that the GPUs of a bound job can be on. */
static int64_t most_gpu_sockets(const struct shape *shape, const struct node_state *node_state)
{
    return shape->gpus->count_per_task || shape->split_gres
               ? node_state->gpu_sockets
               : min64(node_state->gpu_sockets, shape->gpus->count);
}

/* The most CPUs of the node that the job's tasks could ever use. */
static uint32_t cpus_for_tasks(const struct shape *shape, const struct node_state *node_state)
{
    const struct request *request = &shape->key.request;
    const struct node *node = node_state->node;
    int64_t socket_cpus = product(node->cores_per_socket, node_state->core_threads);
    /* --core-spec replaces what the node itself keeps back. */
    int64_t cpus = max64(product(node->sockets, socket_cpus), node_state->cpus) -
                   product(request->core_spec, node_state->core_threads) - request->thread_spec;
    if (request->tasks_per_socket && node->sockets && !shape->exclusive &&
        !gives_whole_sockets(node_state))
        cpus = min64(cpus, product(product(node->sockets, socket_cores(shape, node_state)),
                                   node_state->core_threads));
    if (is_bound(shape, node_state)) {
        int64_t sockets = most_gpu_sockets(shape, node_state);
        /* Slurm takes a node's GPUs from as few sockets as it can, unless each needs CPUs. */
        if (request->gres_per_node && !shape->total && !shape->gpus->count_per_task &&
            !request->cpus_per_gpu)
            sockets = min64(sockets, divide_up(shape->gpus->count, node_state->socket_gpus));
        cpus = min64(cpus, product(sockets, socket_cpus));
    }
    return clamp32(cpus);
}

static uint32_t whole_cores(const struct shape *shape, const struct node_state *node_state,
                            uint32_t cpus)
{
    /* With CR_Socket, a socket with specialized cores counts as used, except for a job with
     * --core-spec, which has the node to itself. */
    if (node_state->threads > 1 &&
        !(shape->exclusive && cpus == node_state->cpus && gives_whole_sockets(node_state)))
        cpus -= cpus % node_state->threads;
    if (shape->minds_sockets)
        cpus = fit_hardware(shape, node_state) ? min32(cpus, cpus_for_tasks(shape, node_state)) : 0;
    return node_state->core_threads == 1 ? cpus : cpus / node_state->core_threads;
}

uint32_t fit_in_cpus(const struct shape *shape, const struct node_state *node_state, uint32_t cpus)
{
    const struct request *request = &shape->key.request;
    uint32_t cores = whole_cores(shape, node_state, cpus);
    if (cores * node_state->core_threads < shape->least_cpus)
        return 0;
    uint32_t tasks = cores * fit_threads(shape, node_state);
    if (shape->cpus_per_task > 1)
        tasks /= shape->cpus_per_task;
    if (request->tasks_per_core == 1)
        tasks = cores / cores_per_task(shape, node_state);
    else if (request->tasks_per_core)
        tasks = min32(tasks, clamp32(product(cores, request->tasks_per_core)));
    if (request->tasks_per_socket && node_state->node->sockets) {
        uint32_t sockets = gives_whole_sockets(node_state) && !shape->gres->count
                               ? cpus / max32(node_state->threads, 1)
                               : node_state->node->sockets;
        tasks = min32(tasks, clamp32(product(sockets, socket_tasks(shape, node_state))));
    }
    return min32(tasks, node_state->single_task ? 1 : shape->most_tasks);
}

static int64_t memory_for(const struct cluster *cluster, const struct shape *shape,
                          const struct node_state *node_state, uint32_t cpus)
{
    const struct request *request = &shape->key.request;
    if (request->flags & REQUEST_ALL_MEMORY)
        return node_state->memory_mb;
    /* Threads that --threads-per-core leaves unused need no memory. */
    if (request->threads_per_core)
        cpus = cpus / node_state->core_threads * fit_threads(shape, node_state);
    int64_t by_cpu = product(cpus, request->memory_per_cpu_mb);
    /* select/linear hands out a node even if its memory does not cover every CPU. */
    if (cluster->snapshot->whole_nodes && node_state->memory_mb >= request->memory_per_cpu_mb)
        by_cpu = min64(by_cpu, node_state->memory_mb);
    return max64(request->memory_per_node_mb, by_cpu);
}

/* The CPUs that the free memory can serve. */
static uint32_t cpus_with_memory(const struct cluster *cluster, const struct shape *shape,
                                 const struct node_state *node_state, uint32_t cpus,
                                 int64_t free_mb)
{
    if (node_state->memory_mb == 0 || memory_for(cluster, shape, node_state, cpus) <= free_mb)
        return cpus;
    if (shape->exclusive || memory_for(cluster, shape, node_state, node_state->threads) > free_mb)
        return 0;
    uint32_t served = clamp32(free_mb) / shape->key.request.memory_per_cpu_mb;
    return min32(cpus, served / fit_threads(shape, node_state) * node_state->core_threads);
}

/* How much of one GRES the job could have. A GPU is of no use without its CPUs and memory. */
static int64_t usable_gres(const struct cluster *cluster, const struct shape *shape,
                           const struct node_state *node_state, const int64_t *free, name_id word)
{
    const struct request *request = &shape->key.request;
    uint32_t column = node_gres_column(node_state, word);
    if (!column)
        return 0;
    int64_t usable = free[column];
    /* A job's shards all come from one GPU. */
    if (column == node_state->part_column) {
        int64_t in_use = product(free[node_state->gpu_column], node_state->parts_per_gpu) - usable;
        return min64(usable, node_state->parts_per_gpu -
                                 (node_state->parts_of_one_gpu ? max64(in_use, 0) : 0));
    }
    if (column != node_state->gpu_column)
        return usable;
    if (node_state->part_column)
        usable = min64(usable, free[node_state->part_column] / node_state->parts_per_gpu);
    if (request->memory_per_gpu_mb && node_state->memory_mb)
        usable = min64(usable, free[STEP_MEMORY] / request->memory_per_gpu_mb);
    if (request->cpus_per_gpu) {
        uint32_t cpus =
            cpus_with_memory(cluster, shape, node_state,
                             min32(clamp32(free[STEP_CPUS]), shape->most_cpus), free[STEP_MEMORY]);
        usable = min64(usable, whole_cores(shape, node_state, cpus) *
                                   fit_threads(shape, node_state) / request->cpus_per_gpu);
    }
    return usable;
}

static uint32_t tasks_with_gres(const struct cluster *cluster, const struct shape *shape,
                                const struct node_state *node_state, uint32_t tasks,
                                const int64_t *free)
{
    for (uint32_t i = 0; tasks && i < shape->gres->count; i++) {
        const struct resource *gres = &shape->gres->items[i];
        int64_t usable = usable_gres(cluster, shape, node_state, free, gres->word);
        if (usable < gres->count)
            return 0;
        if (gres->count_per_task)
            tasks = min32(tasks, clamp32(usable / gres->count_per_task));
    }
    return tasks;
}

uint32_t fit_split_gres(const struct cluster *cluster, const struct shape *shape,
                        const struct node_state *node_state, const int64_t *free, uint32_t tasks)
{
    int64_t most = !tasks ? 0 : shape->if_free ? shape->if_free->count_if_free : shape->split_gres;
    for (uint32_t i = 0; most > 0 && i < shape->gres->count; i++)
        if (shape->gres->items[i].count_per_job || shape->gres->items[i].count_if_free)
            most = min64(most,
                         usable_gres(cluster, shape, node_state, free, shape->gres->items[i].word));
    if (shape->key.request.tasks_per_gpu)
        most = min64(most, tasks / shape->key.request.tasks_per_gpu);
    return clamp32(most);
}

/* Whether Slurm looks at a node with so many free CPUs. It wants a full socket's or core's tasks to
 * fit, even if the job has fewer. */
static bool is_worth_a_look(const struct cluster *cluster, const struct shape *shape,
                            const struct node_state *node_state, uint32_t cpus)
{
    const struct request *request = &shape->key.request;
    if (gives_whole_sockets(node_state) && cpus / node_state->threads < request->sockets_per_node)
        return false;
    int64_t threads = fit_threads(shape, node_state);
    if (request->tasks_per_core)
        threads = min64(threads, product(request->tasks_per_core, shape->cpus_per_task));
    if (cluster->snapshot->srun_deals_tasks &&
        product(cpus / node_state->core_threads, threads) < shape->least_cpus)
        return false;
    uint32_t tasks =
        request->tasks_per_socket ? request->tasks_per_socket : request->tasks_per_core;
    return tasks < 2 || request->tasks_per_node || request->flags & REQUEST_OVERCOMMIT ||
           !cluster->snapshot->srun_deals_tasks ||
           product(cpus / node_state->core_threads, fit_threads(shape, node_state)) >=
               product(tasks, shape->cpus_per_task);
}

uint32_t fit_without_gres(const struct cluster *cluster, const struct shape *shape,
                          const struct node_state *node_state, const int64_t *free)
{
    if (free[STEP_CPUS] < (shape->alone ? node_state->cpus : 1) ||
        free[STEP_SLOTS] < (shape->alone ? node_state->slots : 1))
        return 0;
    if (shape->exclusive && node_state->cpus > shape->most_cpus)
        return 0;
    uint32_t cpus = min32((uint32_t)free[STEP_CPUS], shape->most_cpus);
    cpus = cpus_with_memory(cluster, shape, node_state, cpus, free[STEP_MEMORY]);
    if (shape->minds_sockets && !is_worth_a_look(cluster, shape, node_state, cpus))
        return 0;
    uint32_t tasks = fit_in_cpus(shape, node_state, cpus);
    return tasks >= shape->least_tasks ? tasks : 0;
}

uint32_t fit_in(const struct cluster *cluster, const struct shape *shape,
                const struct node_state *node_state, const int64_t *free)
{
    uint32_t tasks = tasks_with_gres(cluster, shape, node_state,
                                     fit_without_gres(cluster, shape, node_state, free), free);
    return tasks >= shape->least_tasks ? tasks : 0;
}

/* Slurm passes over a socket with fewer free cores than --cores-per-socket, and with bound
 * --gpus-per-socket over one with no free GPU. Returns whether enough sockets are left. */
static bool drop_full_sockets(const struct shape *shape, const struct node_state *node_state,
                              struct free_socket *sockets, int64_t free_cores)
{
    const struct request *request = &shape->key.request;
    uint32_t least_cores = max32(request->cores_per_socket, 1), usable = 0, most_gpus = 0;
    bool needs_gpus = shape->socket_gpus && is_bound(shape, node_state);
    for (uint32_t i = 0; i < node_state->node->sockets; i++) {
        if (sockets[i].cores < least_cores || (needs_gpus && !sockets[i].gpus))
            sockets[i] = (struct free_socket){0};
        usable += sockets[i].cores > 0;
        most_gpus = max32(most_gpus, sockets[i].gpus);
    }
    return min64(usable, free_cores / least_cores) >= max32(request->sockets_per_node, 1) &&
           (!node_state->gpu_sockets || most_gpus >= shape->socket_gpus);
}

static int compare_sockets(const void *left, const void *right)
{
    const struct free_socket *a = left, *b = right;
    return COMPARE(b->cores, a->cores);
}

/* A bound job gets only GPUs that have a free core beside them, and only cores beside its GPUs. */
static void keep_to_gpu_sockets(const struct shape *shape, const struct node_state *node_state,
                                struct free_socket *sockets, int64_t *free)
{
    qsort(sockets, node_state->node->sockets, sizeof *sockets, compare_sockets);
    int64_t gpus = 0, open = most_gpu_sockets(shape, node_state);
    for (uint32_t i = 0; i < node_state->node->sockets; i++) {
        gpus += sockets[i].gpus;
        if (!sockets[i].gpus || open-- <= 0)
            sockets[i].cores = 0;
    }
    free[node_state->gpu_column] = min64(free[node_state->gpu_column], gpus);
}

/* Of a total such as --gpus, Slurm takes from a socket only the GPUs whose CPUs that socket has,
 * unless this leaves none. */
static void keep_to_served_gpus(const struct shape *shape, const struct node_state *node_state,
                                const struct free_socket *sockets, int64_t *free)
{
    int64_t gpus = 0;
    for (uint32_t i = 0; i < node_state->node->sockets; i++)
        gpus += min64(sockets[i].gpus, product(sockets[i].cores, node_state->core_threads) /
                                           shape_cpus_per_total_gpu(shape));
    if (gpus)
        free[node_state->gpu_column] = min64(free[node_state->gpu_column], gpus);
}

uint32_t fit_in_sockets(const struct shape *shape, const struct node_state *node_state,
                        struct free_socket *sockets, int64_t *free)
{
    if (!drop_full_sockets(shape, node_state, sockets, free[STEP_CPUS] / node_state->core_threads))
        return 0;
    if (is_bound(shape, node_state))
        keep_to_gpu_sockets(shape, node_state, sockets, free);
    if (shape_cpus_per_total_gpu(shape))
        keep_to_served_gpus(shape, node_state, sockets, free);
    uint32_t each = socket_tasks(shape, node_state);
    uint32_t threads = fit_threads(shape, node_state);
    int64_t cores = 0, task_cores = 0, tasks = 0;
    for (uint32_t i = 0; i < node_state->node->sockets; i++) {
        cores += sockets[i].cores;
        task_cores += min64(sockets[i].cores, socket_cores(shape, node_state));
        tasks += min64(product(sockets[i].cores, threads), each);
    }
    if (!allow_tasks_per_node(shape, tasks))
        return 0;
    free[STEP_CPUS] = min64(free[STEP_CPUS], product(cores, node_state->core_threads));
    /* For a job with GRES, Slurm limits only the cores of each socket, and not its tasks. */
    int64_t by_cores = product(task_cores, threads) / shape->cpus_per_task;
    return !each ? UINT32_MAX : clamp32(shape->gres->count ? by_cores : min64(by_cores, tasks));
}

uint32_t fit_when_idle(struct cluster *cluster, const struct shape *shape,
                       const struct node_state *node_state)
{
    int64_t *row = cluster->row;
    row[STEP_CPUS] = node_state->cpus;
    row[STEP_MEMORY] = node_state->memory_mb;
    row[STEP_SLOTS] = node_state->slots;
    for (uint32_t i = 0; i < node_state->gres->count; i++)
        row[STEP_GRES + i] = node_state->gres->items[i].count;
    return fit_in(cluster, shape, node_state, row);
}

struct node_share fit_share(const struct cluster *cluster, const struct shape *shape, uint32_t node,
                            uint32_t tasks)
{
    return fit_share_with_gres(cluster, shape, node, tasks,
                               shape->total ? clamp32(shape->total->count) : 0);
}

struct node_share fit_share_with_gres(const struct cluster *cluster, const struct shape *shape,
                                      uint32_t node, uint32_t tasks, uint32_t job_gres)
{
    const struct request *request = &shape->key.request;
    const struct node_state *node_state = &cluster->node_states[node];
    struct node_share share = {
        .node = node, .tasks = tasks, .cpus = node_state->cpus, .job_gres = job_gres};
    int64_t gpus = shape->gpus ? resource_amount(shape->gpus, tasks, job_gres) : 0;
    if (!shape->exclusive) {
        int64_t cores = divide_up(
            max64(product(tasks, shape->cpus_per_task), product(gpus, request->cpus_per_gpu)),
            fit_threads(shape, node_state));
        if (request->tasks_per_core == 1)
            cores = max64(cores, product(tasks, cores_per_task(shape, node_state)));
        else if (request->tasks_per_core)
            cores = max64(cores, divide_up(tasks, request->tasks_per_core));
        if (shape->least_cpus)
            cores = max64(cores, divide_up(shape->least_cpus, node_state->core_threads));
        int64_t units = divide_up(cores * node_state->core_threads, node_state->threads);
        if (request->tasks_per_socket && gives_whole_sockets(node_state) && !shape->gres->count)
            units = max64(units, divide_up(tasks, socket_tasks(shape, node_state)));
        if (shape->socket_gpus && gives_whole_sockets(node_state))
            units = max64(units, min32(request->sockets_per_node, tasks));
        share.cpus = clamp32(units * node_state->threads);
        if (gives_whole_sockets(node_state) && cores * node_state->core_threads <= node_state->cpus)
            share.cpus = min32(share.cpus, node_state->cpus);
    }
    share.memory_mb = clamp32(max64(memory_for(cluster, shape, node_state, share.cpus),
                                    product(gpus, request->memory_per_gpu_mb)));
    return share;
}
