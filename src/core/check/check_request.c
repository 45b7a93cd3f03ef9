/* Whether one planned map gives its job what it asked for, other jobs aside. */
#include "core/check/checker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct checked_map {
    struct checker *checker;
    uint32_t index;
    const struct request *request;
    const struct decision *decision;
    const struct task_map *map;
    const struct partition *partition; /* NULL if it names none */
    bool exclusive;
};

#define FAULT(placement, ...) check_fault((placement)->checker, (placement)->index, __VA_ARGS__)

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t divide_up(uint64_t total, uint64_t each)
{
    return (total + each - 1) / each;
}

static int compare_share(const void *node, const void *share)
{
    uint32_t wanted = *(const uint32_t *)node, found = ((const struct node_share *)share)->node;
    return (wanted > found) - (wanted < found);
}

bool check_map_uses(const struct task_map *map, uint32_t node)
{
    return bsearch(&node, map->shares, map->count, sizeof *map->shares, compare_share);
}

static bool check_form(const struct checked_map *placement)
{
    const struct task_map *map = placement->map;
    if (map->count == 0)
        return FAULT(placement, "has an empty map");
    for (uint32_t i = 0; i < map->count; i++) {
        const struct node_share *share = &map->shares[i];
        if (share->node >= placement->checker->snapshot->node_count || share->tasks == 0 ||
            (i > 0 && share->node <= share[-1].node))
            return FAULT(placement, "has a malformed map");
    }
    return true;
}

static const bool *members_of(struct checker *checker, const struct partition *partition)
{
    bool **members = &checker->members[partition - checker->snapshot->partitions];
    if (!*members) {
        *members = arena_alloc(&checker->arena, checker->snapshot->node_count, sizeof **members);
        for (uint32_t i = 0; i < partition->node_count; i++)
            (*members)[partition->nodes[i]] = true;
    }
    return *members;
}

static bool find_partition(struct checked_map *placement)
{
    const struct snapshot *snapshot = placement->checker->snapshot;
    if (!placement->request->partitions)
        return true;
    const char *name = placement->decision->partition ? placement->decision->partition : "";
    if (!list_contains(snapshot_text(snapshot, placement->request->partitions), name))
        return FAULT(placement, "is put in partition '%s', which it did not ask for", name);

    name_id id = names_find(snapshot->names, name);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].name == id) {
            placement->partition = &snapshot->partitions[i];
            placement->exclusive |= placement->partition->exclusive;
            return true;
        }
    return FAULT(placement, "is put in partition '%s', which does not exist", name);
}

static bool check_partition(const struct checked_map *placement)
{
    const struct partition *partition = placement->partition;
    if (!partition)
        return true;
    const char *name = placement->decision->partition;
    if (partition->down)
        return FAULT(placement, "is put in partition %s, which is down", name);
    if (partition->max_nodes && placement->map->count > partition->max_nodes &&
        !check_has_qos_flag(placement->checker, placement->index, SLURM_QOS_PARTITION_MAX_NODES))
        return FAULT(placement, "gets more nodes than partition %s allows", name);

    if (!check_partition_admits(placement->checker, placement->index, partition))
        return FAULT(placement, "is put in partition %s, which does not admit it", name);

    const bool *members = members_of(placement->checker, partition);
    for (uint32_t i = 0; i < placement->map->count; i++) {
        uint32_t node = placement->map->shares[i].node;
        if (!members[node])
            return FAULT(placement, "is put on %s, which is not in partition %s",
                         check_node_name(placement->checker, node), name);
    }
    return true;
}

static bool check_named_nodes(const struct checked_map *placement)
{
    struct checker *checker = placement->checker;
    const struct hosts *required = check_hosts(checker, placement->request->required_nodes);
    const struct hosts *excluded = check_hosts(checker, placement->request->excluded_nodes);
    bool needs_all = !(placement->request->flags & REQUEST_FROM_LIST);
    uint32_t listed = 0;

    if (required->names_unknown_node && needs_all)
        return FAULT(placement, "requires a node that does not exist");
    for (uint32_t i = 0; i < required->count; i++) {
        bool is_used = check_map_uses(placement->map, required->nodes[i]);
        listed += is_used;
        if (!is_used && needs_all)
            return FAULT(placement, "does not get %s, which it requires",
                         check_node_name(checker, required->nodes[i]));
    }
    if (!needs_all && required->count && listed < placement->map->count)
        return FAULT(placement, "is put on a node that is not in its list");
    for (uint32_t i = 0; i < excluded->count; i++)
        if (check_map_uses(placement->map, excluded->nodes[i]))
            return FAULT(placement, "is put on %s, which it excludes",
                         check_node_name(checker, excluded->nodes[i]));
    return true;
}

static bool check_counts(const struct checked_map *placement)
{
    const struct request *request = placement->request;
    const struct task_map *map = placement->map;
    uint64_t least_nodes = request->min_nodes;
    if (!(request->flags & REQUEST_FROM_LIST))
        least_nodes =
            larger(least_nodes, check_hosts(placement->checker, request->required_nodes)->count);

    if (map->count < least_nodes ||
        (request->max_nodes && map->count > larger(request->max_nodes, least_nodes)))
        return FAULT(placement, "gets %" PRIu32 " nodes, which is not what it asked for",
                     map->count);

    uint64_t tasks = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        tasks += map->shares[i].tasks;
        if (request->tasks_per_node && map->shares[i].tasks > request->tasks_per_node)
            return FAULT(placement, "gets more tasks on %s than it allows on a node",
                         check_node_name(placement->checker, map->shares[i].node));
    }
    /* With these options the number of tasks follows from something else, or means no CPUs. */
    if (request->tasks_per_gpu || request->flags & (REQUEST_OVERCOMMIT | REQUEST_ARBITRARY) ||
        (request->gres_per_job && request->gres_per_task && !request->tasks))
        return true;
    if (strchr(snapshot_text(placement->checker->snapshot, request->constraint), '*'))
        least_nodes = map->count;
    uint64_t wanted = request->tasks ? larger(request->tasks, least_nodes)
                                     : map->count * larger(request->tasks_per_node, 1);
    if (tasks != wanted)
        return FAULT(placement, "gets %" PRIu64 " tasks instead of %" PRIu64, tasks, wanted);
    return true;
}

static bool check_node_group(const struct checked_map *placement)
{
    const struct task_map *map = placement->map;
    const char *constraint =
        snapshot_text(placement->checker->snapshot, placement->request->constraint);
    const char *prefer = snapshot_text(placement->checker->snapshot, placement->request->prefer);

    if (*constraint && !check_constraint_met(placement->checker, constraint, map) &&
        !(*prefer && check_constraint_met(placement->checker, prefer, map)))
        return FAULT(placement, "is put on nodes that do not satisfy '%s'", constraint);
    if (placement->request->flags & REQUEST_CONTIGUOUS &&
        !placement->checker->snapshot->block_nodes &&
        map->shares[map->count - 1].node - map->shares[0].node >= map->count)
        return FAULT(placement, "is put on nodes that are not contiguous");
    return true;
}

/* With CR_Socket, a node's threads_per_core are those of a whole socket. */
static uint32_t threads_in_core(const struct node *node)
{
    uint64_t cores = (uint64_t)node->sockets * node->cores_per_socket;
    uint64_t threads = larger(node->threads_per_core, 1);
    if (cores && node->cpus <= cores && threads == node->cores_per_socket)
        return 1;
    if (cores && threads > node->hardware_threads && threads % node->cores_per_socket == 0)
        threads /= node->cores_per_socket;
    return (uint32_t)threads;
}

static uint64_t cpus_needed(const struct checked_map *placement, const struct node *node,
                            uint32_t tasks)
{
    const struct request *request = placement->request;
    uint64_t threads = threads_in_core(node), used_threads = threads;
    if (request->threads_per_core && request->threads_per_core < threads)
        used_threads = request->threads_per_core;

    uint64_t cores = divide_up(tasks * larger(request->cpus_per_task, 1), used_threads);
    if (request->tasks_per_core)
        cores = larger(cores, divide_up(tasks, request->tasks_per_core));
    if (request->tasks_per_core == 1) /* two tasks never share a core, not even a part of it */
        cores = tasks * divide_up(larger(request->cpus_per_task, 1), used_threads);
    cores = larger(cores, divide_up(request->min_cpus_per_node, threads));

    /* A node's last core may be short of threads. */
    uint64_t cpus = cores * threads;
    if (cores == divide_up(node->cpus, threads) && tasks <= node->cpus)
        cpus = node->cpus;
    return larger(cpus, placement->exclusive
                            ? node->cpus - node->cpus % larger(node->threads_per_core, 1)
                            : 0);
}

static uint64_t memory_needed_mb(const struct checked_map *placement, const struct node *node,
                                 uint32_t cpus)
{
    const struct request *request = placement->request;
    /* The memory for each GPU replaces any other. */
    if (request->memory_per_gpu_mb ||
        (request->flags & REQUEST_DEFAULT_MEMORY && placement->partition &&
         placement->partition->default_memory_per_gpu_mb))
        return 0;
    if (node->memory_mb == 0 || request->flags & REQUEST_ALL_MEMORY)
        return node->memory_mb;
    if (request->memory_per_node_mb)
        return request->memory_per_node_mb;
    /* select/linear does not charge for every CPU of a node, nor any plugin for idle threads. */
    if (placement->checker->snapshot->whole_nodes)
        cpus = 1;
    else if (request->threads_per_core && request->threads_per_core < threads_in_core(node))
        cpus = cpus / threads_in_core(node) * request->threads_per_core;
    return (uint64_t)request->memory_per_cpu_mb * cpus;
}

/* How many the node has is a matter of load; here, only that it has the kind at all. */
static bool has_gres_kinds(struct checker *checker, const struct node *node, name_id list)
{
    const struct amounts *wanted = check_amounts(checker, list);
    for (uint32_t i = 0; i < wanted->count; i++) {
        const struct amount *item = &wanted->items[i];
        if (item->count && !check_amount_in(checker, node->gres, item->name, item->type))
            return false;
    }
    return true;
}

static bool check_share(const struct checked_map *placement, const struct node_share *share)
{
    struct checker *checker = placement->checker;
    const struct request *request = placement->request;
    const struct node *node = &checker->snapshot->nodes[share->node];
    const char *lack = NULL;

    if (node->state != NODE_UP &&
        (placement->decision->kind == DECISION_START || node->state != NODE_COMPLETING))
        return FAULT(placement, "is put on %s, which takes no new jobs",
                     check_node_name(checker, share->node));
    if (share->cpus < cpus_needed(placement, node, share->tasks))
        lack = "too few CPUs";
    else if (share->memory_mb < memory_needed_mb(placement, node, share->cpus))
        lack = "too little memory";
    else if (request->disk_mb > node->disk_mb)
        lack = "too little disk";
    else if (!has_gres_kinds(checker, node, request->gres_per_node) ||
             !has_gres_kinds(checker, node, request->gres_per_task))
        lack = "none of a GRES that it needs";
    return !lack || FAULT(placement, "gets %s on %s", lack, check_node_name(checker, share->node));
}

static bool is_same_map(const struct task_map *a, const struct task_map *b)
{
    return a->count == b->count && memcmp(a->shares, b->shares, a->count * sizeof *a->shares) == 0;
}

static bool has_same_nodes(const struct task_map *a, const struct task_map *b)
{
    bool same = a->count == b->count;
    for (uint32_t i = 0; same && i < a->count; i++)
        same = a->shares[i].node == b->shares[i].node;
    return same;
}

/* Whether the nodes suit the request is for Slurm to say, so the map must be just what it said. */
static bool check_slurms_choice(const struct checked_map *placement)
{
    const struct snapshot *snapshot = placement->checker->snapshot;
    bool starts = placement->decision->kind == DECISION_START, is_answer = false;
    for (uint32_t i = 0; i < snapshot->answer_count && placement->partition; i++) {
        const struct slurm_answer *answer = &snapshot->answers[i];
        if (answer->request_key != snapshot->jobs[placement->index].request_key ||
            answer->partition != placement->partition->name)
            continue;
        for (uint32_t choice = 0; choice < answer->choice_count; choice++)
            is_answer |= answer->choices[choice].for_now == starts &&
                         (answer->choices[choice].victims ? has_same_nodes : is_same_map)(
                             &answer->choices[choice].map, placement->map);
    }
    if (!is_answer)
        return FAULT(placement, "is put on nodes that Slurm did not choose");
    for (uint32_t i = 0; i < placement->map->count; i++) {
        uint32_t node = placement->map->shares[i].node;
        enum node_status state = snapshot->nodes[node].state;
        if (state != NODE_UP && (starts || state != NODE_COMPLETING))
            return FAULT(placement, "is put on %s, which takes no new jobs",
                         check_node_name(placement->checker, node));
    }
    return true;
}

bool check_request(struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    const struct decision *decision = &checker->plan->decisions[index];
    struct checked_map placement = {
        .checker = checker,
        .index = index,
        .request = &job->request,
        .decision = decision,
        .map = &decision->map,
        .exclusive = checker->snapshot->whole_nodes || job->request.flags & REQUEST_EXCLUSIVE,
    };
    if (decision->slurm_chose)
        return check_form(&placement) && find_partition(&placement) &&
               check_slurms_choice(&placement) && check_time_limit(checker, index);
    if (!check_form(&placement) || !find_partition(&placement) || !check_partition(&placement) ||
        !check_named_nodes(&placement) || !check_counts(&placement) ||
        !check_node_group(&placement) || !check_named_reservation(checker, index) ||
        !check_time_limit(checker, index))
        return false;
    for (uint32_t i = 0; i < decision->map.count; i++)
        if (!check_share(&placement, &decision->map.shares[i]))
            return false;
    return check_placement(checker, index, placement.partition);
}
