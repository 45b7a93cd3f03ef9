/* Whether a map keeps to what a job asks of GPUs, sockets, switches and the number of its nodes. */
#include "core/check/checker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct word gpu = {"gpu", 3}, any_type = {0};

/* The item of --gpus and its kin that is split over the nodes; NULL if there is none. */
static const struct amount *split_total(struct checker *checker, const struct request *request)
{
    const struct amounts *totals = check_amounts(checker, request->gres_per_job);
    for (uint32_t i = 0; i < totals->count; i++) {
        struct word name = totals->items[i].name;
        if (totals->items[i].count &&
            !check_amount_in(checker, request->gres_per_node, name, any_type) &&
            !check_amount_in(checker, request->gres_per_socket, name, any_type) &&
            !check_amount_in(checker, request->gres_per_task, name, any_type))
            return &totals->items[i];
    }
    return NULL;
}

int64_t check_gres_of_share(struct checker *checker, const struct request *request,
                            const struct node_share *share, struct word name, struct word type)
{
    int64_t held = check_amount_in(checker, request->gres_per_node, name, type);
    if (!held) {
        held = check_amount_in(checker, request->gres_per_socket, name, type);
        held = held && share->job_gres > held ? share->job_gres : held;
    }
    int64_t for_tasks = check_amount_in(checker, request->gres_per_task, name, type) * share->tasks;
    if (held || for_tasks || !share->job_gres)
        return held > for_tasks ? held : for_tasks;
    const struct amount *total = split_total(checker, request);
    bool is_total = check_same_word(name, total ? total->name : gpu) &&
                    (!type.length || (total && check_same_word(type, total->type)));
    return is_total ? share->job_gres : 0;
}

/* Without --ntasks-per-node, Slurm may let further tasks fill a socket's last core. */
static uint64_t most_tasks_on_a_socket(const struct request *request, const struct node *node)
{
    uint64_t task_cpus = request->cpus_per_task ? request->cpus_per_task : 1;
    bool may_fill = !request->tasks_per_node && node->hardware_threads;
    return request->tasks_per_socket + (may_fill ? (node->hardware_threads - 1) / task_cpus : 0);
}

static const char *lack_on_node(struct checker *checker, const struct request *request,
                                const struct node_share *share)
{
    const struct node *node = &checker->snapshot->nodes[share->node];
    if (node->sockets && (request->sockets_per_node > node->sockets ||
                          request->cores_per_socket > node->cores_per_socket ||
                          request->threads_per_core > node->hardware_threads))
        return "too few sockets, cores or threads";
    if (node->sockets && request->tasks_per_socket &&
        share->tasks > most_tasks_on_a_socket(request, node) * node->sockets)
        return "more tasks than its sockets may have";
    const struct amount *total = split_total(checker, request);
    if (total && (!share->job_gres ||
                  share->job_gres > check_amount_in(checker, node->gres, total->name, total->type)))
        return "a wrong part of its total of GRES";
    if (!request->cpus_per_gpu && !request->memory_per_gpu_mb)
        return NULL;
    int64_t gpus = check_gres_of_share(checker, request, share, gpu, any_type);
    if (request->cpus_per_gpu && share->cpus / request->cpus_per_gpu < gpus)
        return "too few CPUs for its GPUs";
    if (request->memory_per_gpu_mb && share->memory_mb / request->memory_per_gpu_mb < gpus)
        return "too little memory for its GPUs";
    return NULL;
}

static bool lists_count(const char *list, unsigned long count)
{
    while (*list) {
        struct word item = check_take_word(&list, ",");
        list += *list == ',';
        const char *dash = memchr(item.text, '-', item.length);
        const char *colon = memchr(item.text, ':', item.length);
        unsigned long first = strtoul(item.text, NULL, 10);
        unsigned long last = dash ? strtoul(dash + 1, NULL, 10) : first;
        unsigned long step = colon ? strtoul(colon + 1, NULL, 10) : 1;
        if (count >= first && count <= last && step && (count - first) % step == 0)
            return true;
    }
    return false;
}

static int compare_names(const void *left, const void *right)
{
    name_id a = *(const name_id *)left, b = *(const name_id *)right;
    return (a > b) - (a < b);
}

struct spread {
    uint32_t leaves;
    bool in_one_fabric, in_whole_segments;
};

static struct spread spread_of(const struct snapshot *snapshot, const struct task_map *map,
                               uint32_t segment)
{
    name_id *paths = xcalloc(map->count, sizeof *paths);
    for (uint32_t i = 0; i < map->count; i++)
        paths[i] = snapshot->nodes[map->shares[i].node].switches;
    qsort(paths, map->count, sizeof *paths, compare_names);
    struct spread spread = {.in_one_fabric = true, .in_whole_segments = true};
    const char *first = snapshot_text(snapshot, paths[0]);
    struct word top = check_take_word(&first, ",");
    for (uint32_t i = 0; i < map->count; i++) {
        if (i > 0 && paths[i] == paths[i - 1])
            continue;
        const char *path = snapshot_text(snapshot, paths[i]);
        spread.leaves++;
        spread.in_one_fabric &= check_same_word(check_take_word(&path, ","), top);
        spread.in_whole_segments &= !segment || i % segment == 0;
    }
    free(paths);
    return spread;
}

static const char *breach_of_topology(const struct checker *checker, uint32_t index,
                                      const struct partition *partition)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct job *job = &snapshot->jobs[index];
    const struct request *request = &job->request;
    const struct decision *decision = &checker->plan->decisions[index];
    if (decision->map.count < 2 || !snapshot->nodes[decision->map.shares[0].node].switches)
        return NULL;
    uint32_t segment = request->segment_nodes;
    struct spread spread = spread_of(snapshot, &decision->map, segment);
    if (snapshot->block_nodes && segment)
        return decision->map.count % segment ||
                       (segment <= snapshot->block_nodes && !spread.in_whole_segments)
                   ? "do not form its segments"
                   : NULL;
    if (snapshot->block_nodes)
        return decision->map.count <= snapshot->block_nodes && spread.leaves > 1
                   ? "are not in one block"
                   : NULL;
    if (request->flags & (REQUEST_CONTIGUOUS | REQUEST_SPREAD) ||
        (partition && partition->least_loaded))
        return NULL;
    int64_t start = decision->kind == DECISION_START ? snapshot->now : decision->time;
    if (request->switches && spread.leaves > request->switches &&
        start < job->submit_time + request->switch_wait_seconds)
        return "are under more switches than it allows";
    return spread.in_one_fabric || snapshot->topology_optional ? NULL : "no switch joins";
}

bool check_placement(struct checker *checker, uint32_t index, const struct partition *partition)
{
    const struct request *request = &checker->snapshot->jobs[index].request;
    const struct task_map *map = &checker->plan->decisions[index].map;
    int64_t given = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        const char *lack = lack_on_node(checker, request, &map->shares[i]);
        if (lack)
            return check_fault(checker, index, "gets %s on %s", lack,
                               check_node_name(checker, map->shares[i].node));
        given += map->shares[i].job_gres;
    }
    const struct amount *total = split_total(checker, request);
    if (total && given != total->count)
        return check_fault(checker, index, "gets %" PRId64 " of a GRES instead of %" PRId64, given,
                           total->count);
    if (request->node_counts &&
        !lists_count(snapshot_text(checker->snapshot, request->node_counts), map->count))
        return check_fault(checker, index, "gets %" PRIu32 " nodes, which is not in its list",
                           map->count);
    const char *breach = breach_of_topology(checker, index, partition);
    return !breach || check_fault(checker, index, "is put on nodes that %s", breach);
}
