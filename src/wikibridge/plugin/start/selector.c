/* Slurm has no call that chooses nodes as a start would and then stops. select_g_job_test knows the
 * free resources, the sockets and the topology, but not alternative or counted features. With
 * test_only, select_nodes knows those, but says only whether the job could ever run. So a choice is
 * made by the first and confirmed by the second. */
#include "wikibridge/plugin/start/selector.h"

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/start/task_map.h"

enum {
    /* For each search that tests many sets of nodes. It then gives a coarser answer. */
    SEARCH_MS = 10
};

/* Returns the job's own exclusions, which restore_exclusions puts back. */
static bitstr_t *confine(job_record_t *job, bitstr_t *nodes)
{
    bitstr_t *own = job->details->exc_node_bitmap, *excluded = bit_copy(nodes);
    bit_not(excluded);
    if (own)
        bit_or(excluded, own);
    job->details->exc_node_bitmap = excluded;
    return own;
}

static void restore_exclusions(job_record_t *job, bitstr_t *own)
{
    FREE_NULL_BITMAP(job->details->exc_node_bitmap);
    job->details->exc_node_bitmap = own;
}

static bool has_required_nodes(const job_record_t *job, bitstr_t *nodes)
{
    return !job->details->req_node_bitmap || bit_super_set(job->details->req_node_bitmap, nodes);
}

bool selector_could_run(job_record_t *job, bitstr_t *nodes)
{
    if (bit_ffs(nodes) < 0 || !has_required_nodes(job, nodes))
        return false;
    const job_record_t before = *job;
    job_details_t *details = job->details, asked = *details;
    bitstr_t *own = confine(job, nodes);
    job->priority = MAX(job->priority, 1); /* a held job is not tested at all */
    job->state_desc = NULL;
    job->job_resrcs = NULL;

    int error = test_job(job);

    restore_exclusions(job, own);
    /* select_nodes replaces these by copies, or makes them. */
    asked.req_node_bitmap = details->req_node_bitmap;
    asked.mc_ptr = details->mc_ptr;
    *details = asked;
    free_job_resources(&job->job_resrcs);
    set_reason(job, before.state_reason);
    job->state_desc = before.state_desc;
    job->job_resrcs = before.job_resrcs;
    job->priority = before.priority;
    job->total_cpus = before.total_cpus;
    job->cpu_cnt = before.cpu_cnt;
    job->node_cnt_wag = before.node_cnt_wag;
    job->array_task_id = before.array_task_id;
    return error != ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE &&
           error != ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE && error != ESLURM_INVALID_FEATURE &&
           error != ESLURM_INVALID_NODE_COUNT;
}

/* Takes out what select_nodes would never show to the selector. */
static void keep_suitable(job_record_t *job, bitstr_t *nodes)
{
    bit_and(nodes, job->part_ptr->node_bitmap);
    if (job->details->exc_node_bitmap)
        bit_and_not(nodes, job->details->exc_node_bitmap);
    if (task_map_only_nodes(job))
        bit_and(nodes, task_map_only_nodes(job));
    if (job_req_node_filter(job, nodes, true) != SLURM_SUCCESS)
        bit_clear_all(nodes);
}

static void keep_usable_now(job_record_t *job, bitstr_t *nodes)
{
    bit_and(nodes, avail_node_bitmap);
    bit_and_not(nodes, cg_node_bitmap);
    filter_by_node_owner(job, nodes);
    filter_by_node_mcs(job, slurm_mcs_get_select(job), nodes);
    keep_unreserved(job, nodes);
}

enum width {
    AS_ASKED,
    FEWEST,
    EVERY_NODE,
};

/* Narrows `nodes` to the selector's choice. */
static bool select_without(job_record_t *job, bitstr_t *nodes, uint16_t mode, enum width width,
                           struct preemptees *preemptees)
{
    const job_record_t before = *job;
    struct node_counts counts;
    job->state_desc = NULL;
    int error = get_node_cnts(job, job->qos_ptr ? job->qos_ptr->flags : 0, job->part_ptr,
                              &counts.least, &counts.wanted, &counts.most);
    set_reason(job, before.state_reason);
    job->state_desc = before.state_desc;
    if (error || !has_required_nodes(job, nodes))
        return false;
    uint32_t offered = (uint32_t)bit_set_count(nodes);
    if (job->details->req_node_bitmap)
        counts.least = MAX(counts.least, (uint32_t)bit_set_count(job->details->req_node_bitmap));
    if (width == EVERY_NODE)
        counts.least = MAX(counts.least, offered);
    counts.wanted = width == FEWEST ? counts.least : MAX(counts.least, MIN(counts.wanted, offered));
    return offered && offered >= counts.least && counts.least <= counts.most &&
           task_map_rehearse(job, nodes, counts, mode, preemptees);
}

static bool select_among(job_record_t *job, bitstr_t *nodes, uint16_t mode, enum width width)
{
    return select_without(job, nodes, mode, width, NULL);
}

static bitstr_t *first_of(struct node_sequence order, uint32_t count, bitstr_t *also)
{
    bitstr_t *nodes = also ? bit_copy(also) : bit_alloc(node_record_count);
    for (uint32_t i = 0; i < count; i++)
        bit_set(nodes, order.items[i]);
    return nodes;
}

typedef bool nodes_test(job_record_t *job, bitstr_t *nodes);

static bool selector_accepts(job_record_t *job, bitstr_t *nodes)
{
    keep_suitable(job, nodes);
    return select_among(job, nodes, SELECT_MODE_TEST_ONLY, FEWEST);
}

/* The least number of nodes from the head of `order` that pass together with `also`. All of
 * `order` is taken to pass. */
static uint32_t shortest_head(job_record_t *job, struct node_sequence order, bitstr_t *also,
                              nodes_test *passes)
{
    uint32_t low = 0, high = order.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        bitstr_t *nodes = first_of(order, middle, also);
        if (passes(job, nodes))
            high = middle;
        else
            low = middle + 1;
        FREE_NULL_BITMAP(nodes);
    }
    return high;
}

/* The last node of the shortest head is needed. With it, the same goes for the nodes before it. */
static bitstr_t *needed_nodes(job_record_t *job, struct node_sequence order)
{
    bitstr_t *needed = first_of(order, order.count, NULL);
    if (!selector_could_run(job, needed)) {
        FREE_NULL_BITMAP(needed);
        return NULL;
    }
    bit_clear_all(needed);
    uint64_t until_ms = channel_clock_ms() + SEARCH_MS;
    while ((order.count = shortest_head(job, order, needed, selector_could_run))) {
        bit_set(needed, order.items[--order.count]);
        if (channel_clock_ms() > until_ms)
            break;
    }
    bitstr_t *nodes = first_of(order, order.count, needed);
    FREE_NULL_BITMAP(needed);
    return nodes;
}

bitstr_t *selector_choose_when_idle(job_record_t *job, struct node_sequence order)
{
    bitstr_t *nodes = first_of(order, shortest_head(job, order, NULL, selector_accepts), NULL);
    bool found = selector_accepts(job, nodes) && selector_could_run(job, nodes);
    free_job_resources(&job->job_resrcs);
    if (found)
        return nodes;
    FREE_NULL_BITMAP(nodes);
    return needed_nodes(job, order);
}

/* Idle nodes come first, because a set that could ever hold the job is then sure to hold it now. */
static bitstr_t *needed_nodes_now(job_record_t *job, bitstr_t *usable)
{
    struct node_sequence order = {xcalloc((size_t)node_record_count, sizeof *order.items), 0};
    for (int busy = 0; busy < 2; busy++) {
        for (bitoff_t node = 0; node < node_record_count; node++) {
            if (bit_test(usable, node) && busy == !bit_test(idle_node_bitmap, node))
                order.items[order.count++] = node;
        }
    }
    bitstr_t *nodes = needed_nodes(job, order);
    xfree(order.items);
    return nodes;
}

bitstr_t *selector_choose_now(job_record_t *job, bitstr_t *offered, bool fewest)
{
    bitstr_t *usable = bit_copy(offered);
    bit_and(usable, share_node_bitmap);
    keep_usable_now(job, usable);
    keep_suitable(job, usable);
    bitstr_t *nodes = bit_copy(usable);
    bool found = select_among(job, nodes, SELECT_MODE_RUN_NOW, fewest ? FEWEST : AS_ASKED);
    enum width width = AS_ASKED;
    if (found && !selector_could_run(job, nodes)) {
        FREE_NULL_BITMAP(nodes);
        nodes = needed_nodes_now(job, usable);
        found = nodes != NULL;
        width = EVERY_NODE; /* some may be there only for their features */
    }
    /* A start offers only the chosen nodes, and the selector may then spread the job otherwise. */
    if (!found || !select_among(job, nodes, SELECT_MODE_RUN_NOW, width) || !job->job_resrcs) {
        FREE_NULL_BITMAP(nodes);
        free_job_resources(&job->job_resrcs);
    }
    FREE_NULL_BITMAP(usable);
    return nodes;
}

bitstr_t *selector_choose_victims(job_record_t *job, bitstr_t *offered, list_t **victims)
{
    struct preemptees preemptees = {slurm_find_preemptable_jobs(job), NULL};
    if (!preemptees.allowed)
        return NULL;
    bitstr_t *nodes = bit_copy(offered);
    keep_usable_now(job, nodes);
    keep_suitable(job, nodes);
    bool found = select_without(job, nodes, SELECT_MODE_RUN_NOW, FEWEST, &preemptees) &&
                 preemptees.needed && list_count(preemptees.needed);
    free_job_resources(&job->job_resrcs);
    if (!found || !selector_could_run(job, nodes)) {
        FREE_NULL_BITMAP(nodes);
        FREE_NULL_LIST(preemptees.needed);
    }
    FREE_NULL_LIST(preemptees.allowed);
    *victims = preemptees.needed;
    return nodes;
}

/* The nodes of one NodeName line are alike, so one of them is tested for all. */
bitstr_t *selector_unfit_nodes(job_record_t *job, bitstr_t *nodes)
{
    bitstr_t *untested = bit_copy(nodes), *unfit = bit_copy(nodes);
    keep_suitable(job, untested);
    bit_and_not(unfit, untested);
    bitstr_t *one = bit_alloc(node_record_count);
    uint64_t until_ms = channel_clock_ms() + SEARCH_MS;
    for (bitoff_t node; (node = bit_ffs(untested)) >= 0 && channel_clock_ms() <= until_ms;) {
        bitstr_t *alike = bit_copy(node_record_table_ptr[node]->config_ptr->node_bitmap);
        bit_set(alike, node);
        bit_and(alike, untested);
        bit_and_not(untested, alike);
        bit_clear_all(one);
        bit_set(one, node);
        if (job->details->max_nodes == 1 && !job->details->req_node_bitmap
                ? !selector_accepts(job, one)
                : !task_map_could_hold_a_share(job, one))
            bit_or(unfit, alike);
        FREE_NULL_BITMAP(alike);
    }
    free_job_resources(&job->job_resrcs);
    FREE_NULL_BITMAP(one);
    FREE_NULL_BITMAP(untested);
    return unfit;
}

int selector_allocate(job_record_t *job, bitstr_t *nodes, uint32_t scheduler)
{
    /* Where the job does not fit, select_nodes would preempt jobs of its own choice. */
    bitstr_t *chosen = selector_choose_now(job, nodes, false);
    if (!chosen)
        return ESLURM_NODES_BUSY;
    int error = SLURM_SUCCESS;
    if (scheduler != ONLY_REHEARSE) {
        free_job_resources(&job->job_resrcs);
        bitstr_t *own = confine(job, nodes);
        error = allocate_job(job, scheduler);
        restore_exclusions(job, own);
    }
    if (error)
        free_job_resources(&job->job_resrcs);
    FREE_NULL_BITMAP(chosen);
    return error;
}
