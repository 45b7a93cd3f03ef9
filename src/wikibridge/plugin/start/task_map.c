#include "wikibridge/plugin/start/task_map.h"

#include "wikibridge/plugin/start/selector.h"

static bool has_segments(__attribute__((unused)) const job_record_t *job)
{
#if SLURM_SINCE(24, 5)
    return job->details->segment_size;
#else
    return false;
#endif
}

static bool has_counted_features(const job_record_t *job)
{
    return job->details->feature_list_use && xstrchr(job->details->features_use, '*');
}

bitstr_t *task_map_only_nodes(const job_record_t *job)
{
    bool is_arbitrary = (job->details->task_dist & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY;
    return is_arbitrary ? job->details->req_node_bitmap : NULL;
}

bool task_map_rehearse(job_record_t *job, bitstr_t *nodes, struct node_counts counts, uint16_t mode,
                       struct preemptees *preemptees)
{
    job_details_t before = *job->details;
    uint32_t total_cpus = job->total_cpus, priority = job->priority, reason = job->state_reason;
    if (!job->part_ptr->max_share) { /* OverSubscribe=EXCLUSIVE, as select_nodes applies it */
        job->details->whole_node = WHOLE_NODE_REQUIRED;
        job->details->share_res = 0;
    }
    free_job_resources(&job->job_resrcs);
    if (has_segments(job))
        job->details->req_node_bitmap = NULL;
    bool fits = test_selection(job, nodes, counts, mode, preemptees) == SLURM_SUCCESS;
    *job->details = before;
    job->total_cpus = total_cpus;
    /* The selector holds a job whose tasks it cannot lay out on the cores that it has picked. */
    job->priority = priority;
    job->state_reason = reason;
    return fits;
}

static bool rehearse(job_record_t *job, bitstr_t *nodes, uint16_t mode)
{
    uint32_t count = (uint32_t)bit_set_count(nodes);
    bitstr_t *chosen = bit_copy(nodes);
    bool fits =
        task_map_rehearse(job, chosen, (struct node_counts){count, count, count}, mode, NULL);
    FREE_NULL_BITMAP(chosen);
    return fits;
}

/* A part of the job cannot hold the total that --gpus asks for, but needs its share nearby. */
static int drop_gres_total(void *item, void *tasks)
{
    gres_job_state_t *gres = ((gres_state_t *)item)->gres_data;
    bool follows_tasks = gres->ntasks_per_gres && gres->ntasks_per_gres < NO_VAL16;
    if (gres->gres_per_job && !gres->gres_per_node && !gres->gres_per_socket &&
        !gres->gres_per_task)
        gres->gres_per_node =
            follows_tasks ? MAX(*(uint16_t *)tasks / (uint64_t)gres->ntasks_per_gres, 1) : 1;
    gres->gres_per_job = 0;
    return 0;
}

/* Rehearses a job that has `tasks` on each of `nodes`, and is otherwise like this one. */
static bool rehearse_equal_shares(job_record_t *job, bitstr_t *nodes, uint16_t tasks, uint16_t mode)
{
    job_details_t *details = job->details, whole_job = *details;
    list_t *gres = job->gres_list_req;
    uint32_t switches = job->req_switch, count = (uint32_t)bit_set_count(nodes);
    uint32_t cpus_per_node = MAX(tasks * MAX(details->cpus_per_task, 1U), details->pn_min_cpus);

    details->req_node_bitmap = nodes;
    details->min_nodes = details->max_nodes = count;
    details->ntasks_per_node = tasks;
    details->num_tasks = count * tasks;
    details->min_cpus = count * cpus_per_node;
    details->pn_min_cpus = cpus_per_node;
    details->contiguous = 0;
#if SLURM_SINCE(23, 2)
    details->job_size_bitmap = NULL;
#endif
#if SLURM_SINCE(23, 11)
    details->arbitrary_tpn = NULL;
#endif
    job->req_switch = 0;
    job->gres_list_req = gres_job_state_list_dup(gres);
    if (job->gres_list_req)
        list_for_each(job->gres_list_req, drop_gres_total, &tasks);

#if SLURM_SINCE(24, 5)
    details->segment_size = 0;
#endif
    bool fits = rehearse(job, nodes, mode);

    FREE_NULL_LIST(job->gres_list_req);
    job->gres_list_req = gres;
    job->req_switch = switches;
    *details = whole_job;
    return fits;
}

bool task_map_could_hold_a_share(job_record_t *job, bitstr_t *node)
{
    return rehearse_equal_shares(job, node, 1, SELECT_MODE_TEST_ONLY);
}

enum picking {
    PICKED,
    CORES_BUSY,
    NEVER_FITS,
};

/* Slurm gives a socket whole cores for --ntasks-per-socket, and lets further tasks fill them. */
static bool rehearse_filling_cores(job_record_t *job, bitstr_t *nodes,
                                   const struct mapped_node *item)
{
    multi_core_data_t *layout = job->details->mc_ptr;
    uint16_t asked = layout->ntasks_per_socket, task_cpus = MAX(job->details->cpus_per_task, 1);
    if (!asked || asked >= NO_VAL16)
        return false;
    int cores = (asked * task_cpus + item->node->tpc - 1) / item->node->tpc;
    layout->ntasks_per_socket = (uint16_t)(cores * item->node->tpc / task_cpus);
    bool fits = rehearse_equal_shares(job, nodes, item->tasks, SELECT_MODE_RUN_NOW);
    layout->ntasks_per_socket = asked;
    return fits;
}

/* Nodes with equal shares go together, so that a wide job takes few rehearsals. In blocks they go
 * alone, since Slurm's rules for blocks hold for the whole map but not for its parts. */
static bool go_together(const struct mapped_node *a, const struct mapped_node *b)
{
    return a == b || (a->tasks == b->tasks && a->node->tpc == b->node->tpc &&
                      !xstrstr(slurm_conf.topology_plugin, "block"));
}

static enum picking pick_cores(job_record_t *job, struct ordered_map *map, uint32_t *total_cpus)
{
    enum picking result = PICKED;
    for (uint32_t first = 0; first < map->count && result == PICKED; first++) {
        if (map->items[first].cores)
            continue;
        uint16_t tasks = map->items[first].tasks;
        bitstr_t *group = bit_alloc(node_record_count);
        for (uint32_t i = first; i < map->count; i++) {
            if (go_together(&map->items[first], &map->items[i]))
                bit_set(group, map->items[i].node->index);
        }
        if (!rehearse_equal_shares(job, group, tasks, SELECT_MODE_RUN_NOW) &&
            !rehearse_filling_cores(job, group, &map->items[first]))
            result = rehearse_equal_shares(job, group, tasks, SELECT_MODE_TEST_ONLY) ? CORES_BUSY
                                                                                     : NEVER_FITS;
        for (uint32_t i = first, offset = 0; i < map->count && result == PICKED; i++) {
            if (!bit_test(group, map->items[i].node->index))
                continue;
            *total_cpus += job->job_resrcs->cpus[offset];
            map->items[i].cores = copy_job_resources_node(job->job_resrcs, offset++);
            if (!map->items[i].cores)
                result = NEVER_FITS;
        }
        FREE_NULL_BITMAP(group);
    }
    return result;
}

/* A set bit of node_spec_bitmap is a core that jobs may use. A second call undoes the first. */
static void swap_usable_cores(struct ordered_map *map)
{
    for (uint32_t i = 0; i < map->count; i++) {
        bitstr_t *other = map->items[i].node->node_spec_bitmap;
        map->items[i].node->node_spec_bitmap = map->items[i].cores;
        map->items[i].cores = other;
    }
}

/* With the other cores hidden, Slurm may still leave some of the picked ones out. */
static bool takes_all_usable_cores(job_record_t *job, const struct ordered_map *map)
{
    bool takes_all = rehearse(job, map->nodes, SELECT_MODE_RUN_NOW);
    for (uint32_t i = 0; i < map->count && takes_all; i++) {
        bitstr_t *taken = copy_job_resources_node(job->job_resrcs, i);
        takes_all =
            taken && bit_set_count(taken) == bit_set_count(map->items[i].node->node_spec_bitmap);
        FREE_NULL_BITMAP(taken);
    }
    return takes_all;
}

/* Slurm would look for counted features apart from the required nodes, and it takes no required
 * nodes with several segments. With all other nodes excluded, it takes the same ones without. */
static int allocate_without_required_nodes(job_record_t *job, uint32_t scheduler)
{
    bitstr_t *required = job->details->req_node_bitmap;
    job->details->req_node_bitmap = NULL;
    int error = allocate_job(job, scheduler);
    FREE_NULL_BITMAP(job->details->req_node_bitmap);
    job->details->req_node_bitmap = required;
    return error;
}

static int allocate(job_record_t *job, uint32_t scheduler)
{
    free_job_resources(&job->job_resrcs);
    if (scheduler != ONLY_REHEARSE)
        return has_segments(job) || has_counted_features(job)
                   ? allocate_without_required_nodes(job, scheduler)
                   : allocate_job(job, scheduler);
    bitstr_t *nodes = bit_copy(job->details->req_node_bitmap);
    int error = selector_allocate(job, nodes, ONLY_REHEARSE);
    FREE_NULL_BITMAP(nodes);
    return error;
}

/* Returns false if Slurm would not follow the map, and otherwise the outcome in *error. */
static bool allocate_picked_cores(job_record_t *job, struct ordered_map *map, uint32_t total_cpus,
                                  uint32_t scheduler, int *error)
{
    job_details_t *details = job->details;
    uint32_t min_cpus = details->min_cpus, max_cpus = details->max_cpus;
    /* Without room to spare, the selector saves CPUs for later nodes that have fewer threads. */
    details->max_cpus = max_cpus == NO_VAL ? INT32_MAX : max_cpus;
    /* These count free cores beyond those that the job takes, and the picking has seen to them. */
    multi_core_data_t layout = *details->mc_ptr;
    details->mc_ptr->sockets_per_node = details->mc_ptr->cores_per_socket = NO_VAL16;
    details->mc_ptr->ntasks_per_socket = INFINITE16;
    if (job->tres_per_socket)
        details->mc_ptr->sockets_per_node = layout.sockets_per_node;
    swap_usable_cores(map);
    bool exact = takes_all_usable_cores(job, map);
    if (!exact) {
        details->min_cpus = MAX(min_cpus, total_cpus);
        exact = takes_all_usable_cores(job, map);
    }
#if SLURM_SINCE(23, 11)
    /* From this release on, the selector also takes a limit on each node's tasks. */
    uint16_t *own_limits = details->arbitrary_tpn, *limits = xcalloc(map->count, sizeof *limits);
    for (uint32_t i = 0; i < map->count; i++)
        limits[i] = map->items[i].tasks;
    if (!exact && !own_limits) {
        details->min_cpus = min_cpus;
        details->arbitrary_tpn = limits;
        exact = takes_all_usable_cores(job, map);
    }
#endif
    if (exact)
        *error = allocate(job, scheduler);
#if SLURM_SINCE(23, 11)
    details->arbitrary_tpn = own_limits;
    xfree(limits);
#endif
    details->min_cpus = min_cpus;
    details->max_cpus = max_cpus;
    *details->mc_ptr = layout;
    swap_usable_cores(map);
    return exact;
}

static bool needs_picked_cores(const job_record_t *job, const struct ordered_map *map)
{
    const job_details_t *details = job->details;
    bool whole_nodes = details->whole_node == WHOLE_NODE_REQUIRED || !job->part_ptr->max_share ||
                       xstrstr(slurm_conf.select_type, "linear");
    /* With --overcommit, Slurm gives each node the CPUs of one task. */
    uint16_t own_tasks = details->overcommit ? 1 : details->ntasks_per_node;
    bool all_at_tasks_per_node = true;
    for (uint32_t i = 0; i < map->count; i++)
        all_at_tasks_per_node &= map->items[i].tasks == own_tasks;
    return map->count > 1 && details->mc_ptr && !whole_nodes && !all_at_tasks_per_node;
}

static uint16_t times(uint16_t limit, uint16_t factor)
{
    return limit && limit < NO_VAL16 ? (uint16_t)MIN(limit * factor, NO_VAL16 - 1) : limit;
}

/* With --gpus and CPUs for each GPU, a node's CPUs do not follow from its tasks. Returns 0 if they
 * do. */
static uint32_t cpus_for_gpus(const job_record_t *job, const struct mapped_node *item)
{
    const job_details_t *details = job->details;
    uint32_t for_tasks = item->tasks * MAX(details->cpus_per_task, 1U);
    bool uses_all_threads = details->mc_ptr->threads_per_core == NO_VAL16 &&
                            details->mc_ptr->ntasks_per_core >= NO_VAL16;
    return job->tres_per_job && uses_all_threads && item->cpus >= for_tasks + item->node->tpc
               ? item->cpus
               : 0;
}

/* The selector deals CPUs as if each were a task's, so it gives some nodes less than --mincpus and
 * others more. A job with a one-CPU task for each CPU that it is to get has no such leeway. Returns
 * whether it has made the job such a one. */
static bool restate_as_single_cpus(job_record_t *job, struct ordered_map *map)
{
    job_details_t *details = job->details;
    uint16_t task_cpus = MAX(details->cpus_per_task, 1);
    bool has_spare_cpus = false;
    for (uint32_t i = 0; i < map->count; i++)
        has_spare_cpus |= cpus_for_gpus(job, &map->items[i]) ||
                          details->pn_min_cpus > (uint32_t)map->items[i].tasks * task_cpus;
    if (!has_spare_cpus || xstrstr(job->tres_per_task, "gres") || details->overcommit)
        return false;
    details->num_tasks = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        uint32_t least = MAX(details->pn_min_cpus, cpus_for_gpus(job, &map->items[i]));
        map->items[i].tasks = (uint16_t)MAX(times(map->items[i].tasks, task_cpus), least);
        details->num_tasks += map->items[i].tasks;
    }
    details->min_cpus = details->num_tasks;
    details->cpus_per_task = 1;
    details->pn_min_cpus = 1;
    details->ntasks_per_node = 0;
    details->mc_ptr->ntasks_per_core = times(details->mc_ptr->ntasks_per_core, task_cpus);
    details->mc_ptr->ntasks_per_socket = times(details->mc_ptr->ntasks_per_socket, task_cpus);
    return true;
}

/* Returns false if Slurm would not follow the map, and otherwise the outcome in *error. */
static bool allocate_exactly(job_record_t *job, struct ordered_map *map, uint32_t scheduler,
                             int *error)
{
    job_details_t *details = job->details, asked = *details;
    multi_core_data_t layout = *details->mc_ptr;
    bool restated = restate_as_single_cpus(job, map);

    uint32_t total_cpus = 0;
    enum picking picking = pick_cores(job, map, &total_cpus);
    *error = ESLURM_NODES_BUSY;
    bool settled =
        picking == CORES_BUSY ||
        (picking == PICKED && allocate_picked_cores(job, map, total_cpus, scheduler, error));
    if (restated) {
        details->num_tasks = asked.num_tasks;
        details->min_cpus = asked.min_cpus;
        details->cpus_per_task = asked.cpus_per_task;
        details->pn_min_cpus = asked.pn_min_cpus;
        details->ntasks_per_node = asked.ntasks_per_node;
        *details->mc_ptr = layout;
    }
    return settled;
}

/* Whether Slurm's own layout on the map's nodes takes no more CPUs of any than were planned. */
static bool own_layout_keeps_to_plan(job_record_t *job, const struct ordered_map *map)
{
    bool keeps = rehearse(job, map->nodes, SELECT_MODE_RUN_NOW) && job->job_resrcs &&
                 job->job_resrcs->nhosts == map->count;
    for (uint32_t i = 0; keeps && i < map->count; i++)
        keeps = job->job_resrcs->cpus[i] <= map->items[i].cpus;
    return keeps;
}

static int allocate_on_required_nodes(job_record_t *job, struct ordered_map *map,
                                      uint32_t scheduler, bool *exact)
{
    *exact = !needs_picked_cores(job, map);
    int error = SLURM_SUCCESS;
    /* A part of a job can fail a test that the whole passes. */
    if (!*exact && allocate_exactly(job, map, scheduler, &error) &&
        (error != ESLURM_NODES_BUSY || !own_layout_keeps_to_plan(job, map))) {
        *exact = true;
        return error;
    }
    /* Where the job does not fit, select_nodes would preempt jobs of its own choice. */
    if (slurm_preemption_enabled() && !rehearse(job, map->nodes, SELECT_MODE_RUN_NOW))
        return rehearse(job, map->nodes, SELECT_MODE_TEST_ONLY)
                   ? ESLURM_NODES_BUSY
                   : ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    return allocate(job, scheduler);
}

/* With CR_Socket, Slurm would by default deal a node's tasks over its free sockets, and give the
 * job all that they touch. The plan has only as many sockets as the tasks fill. */
static void fill_sockets_in_turn(job_details_t *details)
{
    uint32_t base = details->task_dist & SLURM_DIST_STATE_BASE;
    bool limits_sockets = details->mc_ptr && details->mc_ptr->ntasks_per_socket &&
                          details->mc_ptr->ntasks_per_socket < NO_VAL16;
    if (slurm_conf.select_type_param & SELECT_SOCKET && !limits_sockets &&
        (base == SLURM_DIST_UNKNOWN || base == SLURM_DIST_BLOCK || base == SLURM_DIST_CYCLIC))
        details->task_dist =
            (details->task_dist & SLURM_DIST_STATE_FLAGS) |
            (base == SLURM_DIST_CYCLIC ? SLURM_DIST_CYCLIC_BLOCK : SLURM_DIST_BLOCK_BLOCK);
}

static int is_changeable(void *feature, __attribute__((unused)) void *nothing)
{
    return ((job_feature_t *)feature)->changeable;
}

int task_map_allocate(job_record_t *job, struct ordered_map *map, uint32_t scheduler, bool *exact)
{
    if (task_map_only_nodes(job) && !bit_super_set(map->nodes, task_map_only_nodes(job)))
        return ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    /* Slurm looks for each counted feature with the whole job's GPUs and tasks, which no part of a
     * map holds. So the features are confirmed first, and then hidden, unless they need a boot. */
    bool hides_features = has_counted_features(job) &&
                          !list_find_first(job->details->feature_list_use, is_changeable, NULL);
    if (hides_features && !selector_could_run(job, map->nodes))
        return ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    job_details_t *details = job->details, asked = *details;
    if (hides_features)
        details->feature_list_use = NULL;
    /* Slurm would want free CPUs for all of a node's tasks, though it gives only those of one. It
     * then gives CPUs to no more nodes than there are tasks, which it counted for the fewest. */
    bool overcommits = details->overcommit && !xstrstr(job->tres_per_task, "gres") &&
                       (!details->ntasks_per_tres || details->ntasks_per_tres >= NO_VAL16);
    if (overcommits) {
        details->ntasks_per_node = 0;
        details->num_tasks = details->num_tasks ? MAX(details->num_tasks, map->count) : 0;
    }
    details->req_node_bitmap = bit_copy(map->nodes);
    details->exc_node_bitmap = bit_copy(map->nodes);
    bit_not(details->exc_node_bitmap);
    details->min_nodes = details->max_nodes = map->count;
    /* The plan has allowed for --switches, and Slurm's wait for them may have begun later. */
    uint32_t switches = job->req_switch;
    job->req_switch = 0;
    job->best_switch = true; /* the verdict of the last test, which only --switches renews */
    /* Slurm would deal whole planes, and leave the last nodes of the map with no CPUs. */
    if ((details->task_dist & SLURM_DIST_STATE_BASE) == SLURM_DIST_PLANE)
        details->task_dist = (details->task_dist & SLURM_DIST_STATE_FLAGS) | SLURM_DIST_BLOCK;
    fill_sockets_in_turn(details);

    int error = allocate_on_required_nodes(job, map, scheduler, exact);

    FREE_NULL_BITMAP(details->req_node_bitmap);
    FREE_NULL_BITMAP(details->exc_node_bitmap);
    details->req_node_bitmap = asked.req_node_bitmap;
    details->exc_node_bitmap = asked.exc_node_bitmap;
    details->min_nodes = asked.min_nodes;
    details->max_nodes = asked.max_nodes;
    details->task_dist = asked.task_dist;
    details->ntasks_per_node = asked.ntasks_per_node;
    if (overcommits)
        details->num_tasks = asked.num_tasks;
    details->feature_list_use = asked.feature_list_use;
    job->req_switch = switches;
    if (error)
        free_job_resources(&job->job_resrcs);
    for (uint32_t i = 0; i < map->count; i++)
        FREE_NULL_BITMAP(map->items[i].cores);
    return error;
}
