#include "wikibridge/plugin/start/start.h"

#include "wikibridge/plugin/pending.h"
#include "wikibridge/plugin/start/launch.h"
#include "wikibridge/plugin/start/preempt.h"
#include "wikibridge/plugin/start/selector.h"

struct attempt {
    struct start_request *request;
    bool tried, exact;
    int error;
    uint32_t reason; /* that Slurm gave with the error */
};

static struct start_result refusal(enum order_outcome outcome, uint32_t reason, const char *text)
{
    return (struct start_result){outcome, reason, text, ""};
}

static struct start_result blocked(const job_record_t *job)
{
    if (!IS_JOB_PENDING(job))
        return refusal(OUTCOME_NOT_WAITING, WAIT_NO_REASON, "The job has ended");
    return refusal(OUTCOME_BLOCKED, job->state_reason, "The job may not start now");
}

/* The user may have changed the request since the plan was made. Returns NULL or the conflict. */
static const char *conflict_with_request(const job_details_t *details,
                                         const struct ordered_map *map)
{
    if (!map->count)
        return NULL;
    bool count_allowed = map->count >= details->min_nodes &&
                         (!details->max_nodes || map->count <= details->max_nodes);
#if SLURM_SINCE(23, 2)
    if (details->job_size_bitmap)
        count_allowed = map->count < bit_size(details->job_size_bitmap) &&
                        bit_test(details->job_size_bitmap, map->count);
#endif
    if (!count_allowed)
        return "The list has a number of nodes that the job did not ask for";
    if (details->req_node_bitmap && !bit_super_set(details->req_node_bitmap, map->nodes))
        return "The list lacks a node that the job requires";
    if (details->exc_node_bitmap && bit_overlap_any(details->exc_node_bitmap, map->nodes))
        return "The list has a node that the job excludes";
    return NULL;
}

static struct start_result check_nodes(const struct ordered_map *map)
{
    for (uint32_t i = 0; i < map->count; i++) {
        const node_record_t *node = map->items[i].node;
        if (!bit_test(avail_node_bitmap, node->index))
            return (struct start_result){OUTCOME_NODE_DOWN, WAIT_NODE_NOT_AVAIL,
                                         "A node is down, drained or not responding", node->name};
    }
    if (map->count && !preempt_is_ordered() && bit_overlap_any(map->nodes, cg_node_bitmap))
        return refusal(OUTCOME_COMPLETING, WAIT_RESOURCES,
                       "An earlier job is still completing on one of the nodes");
    return refusal(OUTCOME_DONE, WAIT_NO_REASON, "");
}

/* A job must end by its deadline, and --time-min lets it have less time than it asked for. */
static uint32_t limit_within_deadline(const job_record_t *job)
{
    if (!job->deadline || job->deadline == NO_VAL)
        return job->time_limit;
    const uint32_t limits[] = {job->time_limit, job->part_ptr->default_time,
                               job->part_ptr->max_time};
    uint32_t minutes_left = (uint32_t)MAX((job->deadline - time(NULL)) / 60, 1);
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        if (limits[i] != NO_VAL && limits[i] != INFINITE)
            return MIN(limits[i], minutes_left);
    }
    return minutes_left;
}

#if SLURM_SINCE(25, 5)
static int is_license(void *entry, void *item)
{
    const licenses_t *license = entry;
    size_t length = strcspn(item, ":");
    return license->op_or && !strncmp(license->name, item, length) && !license->name[length];
}
#endif

/* Slurm takes the first alternative that is free. The request's text keeps the user's order, and
 * Slurm makes the list from it again at a requeue. */
static void put_license_first(__attribute__((unused)) job_record_t *job,
                              __attribute__((unused)) const char *item)
{
#if SLURM_SINCE(25, 5)
    void *license = job->license_list && item && *item
                        ? list_remove_first(job->license_list, is_license, (void *)item)
                        : NULL;
    if (license)
        list_push(job->license_list, license);
#endif
}

static int allocate(job_record_t *job, struct attempt *attempt)
{
    struct start_request *request = attempt->request;
    uint32_t scheduler = request->is_backfill ? SLURMDB_JOB_FLAG_BACKFILL : SLURMDB_JOB_FLAG_SCHED;
    if (request->only_rehearse)
        scheduler = ONLY_REHEARSE;
    put_license_first(job, request->license);
    job_details_t *details = job->details, asked = *details;
    uint32_t time_limit = job->time_limit, expected_nodes = job->node_cnt_wag;
    uint32_t priority = job->priority;
    job->time_limit = limit_within_deadline(job);
    if (job->time_min && job->time_min != NO_VAL && request->minutes >= job->time_min)
        job->time_limit = MIN(job->time_limit, request->minutes);
    /* Before 23.11, select_nodes does not test licenses. */
    if (license_job_test(job, time(NULL), true) != SLURM_SUCCESS) {
        attempt->reason = WAIT_LICENSES;
        job->time_limit = time_limit;
        return ESLURM_NODES_BUSY;
    }
    if (preempt_is_ordered()) {
        int verdict = preempt_rehearse(job, &request->map, &attempt->reason);
        job->time_limit = time_limit;
        return verdict;
    }
    attempt->exact = true;
    int error = request->slurm_spreads ? selector_allocate(job, request->map.nodes, scheduler)
                : request->map.count
                    ? task_map_allocate(job, &request->map, scheduler, &attempt->exact)
                    : allocate_job(job, scheduler);
    if (!error && !request->only_rehearse)
        return SLURM_SUCCESS;

    /* The selector may have held the job, but it is the nodes that do not suit. */
    if (!job->priority && error != ESLURM_BURST_BUFFER_WAIT &&
        error != ESLURM_INVALID_BURST_BUFFER_REQUEST) {
        job->priority = priority;
        set_reason(job, WAIT_RESOURCES);
    }
    attempt->reason = job->state_reason;
    job->time_limit = time_limit;
    job->node_cnt_wag = expected_nodes;
    details->whole_node = asked.whole_node;
    details->share_res = asked.share_res;
    details->pn_min_memory = asked.pn_min_memory;
    if (job->priority && error != ESLURM_ACCOUNTING_POLICY && error != ESLURM_BURST_BUFFER_WAIT)
        set_reason(job, WAIT_NO_REASON);
    return error;
}

static int queue_in_reservation(void *reservation, void *queued)
{
    ((job_queue_req_t *)queued)->resv_ptr = reservation;
    job_queue_append_internal(queued);
    return 0;
}

/* Slurm's queue has a record for each reservation that the job could use, with and without its
 * preferred features. The caller frees the list. */
static list_t *list_variants(job_record_t *job)
{
    job_queue_req_t queued = {.job_ptr = job,
                              .job_queue = list_create(xfree_ptr),
                              .part_ptr = job->part_ptr,
                              .prio = job->priority};
    if (job->resv_list) {
        list_for_each(job->resv_list, queue_in_reservation, &queued);
    } else {
        job_queue_append_internal(&queued);
        if (!job->resv_name)
            job_resv_append_magnetic(&queued);
    }
    sort_job_queue(queued.job_queue);
    return queued.job_queue;
}

static void apply_variant(job_queue_rec_t *variant)
{
    job_record_t *job = variant->job_ptr;
    job_details_t *details = job->details;
    details->features_use = variant->use_prefer ? details->prefer : details->features;
    details->feature_list_use = variant->use_prefer ? details->prefer_list : details->feature_list;
    if (job->resv_list)
        job_queue_rec_resv_list(variant);
    else
        job_queue_rec_magnetic_resv(variant);
}

bool start_each_variant(job_record_t *job, bool (*visit)(job_record_t *job, void *context),
                        void *context)
{
    list_t *variants = list_variants(job);
    bool done = false;
    for (job_queue_rec_t *variant; !done && (variant = list_pop(variants));) {
        apply_variant(variant);
        done = visit(job, context);
        xfree(variant);
    }
    FREE_NULL_LIST(variants);
    return done;
}

static bool try_variant(job_record_t *job, void *context)
{
    struct attempt *attempt = context;
    attempt->tried = true;
    attempt->error = allocate(job, attempt);
    if (attempt->error || attempt->request->only_rehearse)
        job_resv_clear_magnetic_flag(job);
    return !attempt->error;
}

static bool try_choice(job_record_t *job, void *context)
{
    struct attempt *attempt = context;
    const struct ordered_map *map = &attempt->request->map;
    if (map->count && !bit_super_set(map->nodes, job->part_ptr->node_bitmap))
        return false;
    return start_each_variant(job, try_variant, attempt);
}

static struct start_result explain_failure(job_record_t *job, const struct attempt *attempt)
{
    if (!attempt->tried)
        return reason_is_schedulers(job->state_reason) && !is_accounting_reason(job)
                   ? refusal(OUTCOME_UNSUITABLE, FAIL_BAD_CONSTRAINTS,
                             "None of the job's partitions has all of these nodes")
                   : blocked(job);
    switch (attempt->error) {
    case ESLURM_ACCOUNTING_POLICY:
    case ESLURM_BURST_BUFFER_WAIT:
    case ESLURM_JOB_HELD:
        return refusal(OUTCOME_BLOCKED, attempt->reason, "The job may not start now");
    case ESLURM_NODES_BUSY:
    case ESLURM_NODE_NOT_AVAIL:
    case ESLURM_RESERVATION_BUSY:
    case ESLURM_RESERVATION_NOT_USABLE:
    case ESLURM_PORTS_BUSY:
#if SLURM_SINCE(24, 11)
    case ESLURM_LICENSES_UNAVAILABLE:
    case ESLURM_MAX_POWERED_NODES:
#endif
        return refusal(OUTCOME_BUSY, attempt->reason ? attempt->reason : WAIT_RESOURCES,
                       "What the job needs is in use or reserved");
    default:
        return refusal(OUTCOME_UNSUITABLE, FAIL_BAD_CONSTRAINTS, slurm_strerror(attempt->error));
    }
}

struct start_result start_job(struct start_request *request)
{
    job_record_t *job = request->job;
    if (!IS_JOB_PENDING(job) || IS_JOB_COMPLETING(job))
        return refusal(OUTCOME_NOT_WAITING, WAIT_NO_REASON, "The job is not waiting");
    if (!pending_is_eligible(job))
        return blocked(job);
    struct start_result result = check_nodes(&request->map);
    if (result.outcome != OUTCOME_DONE)
        return result;
    const char *conflict =
        request->slurm_spreads ? NULL : conflict_with_request(job->details, &request->map);
    if (conflict)
        return refusal(OUTCOME_UNSUITABLE, FAIL_BAD_CONSTRAINTS, conflict);

    /* select_nodes would take the lowest task, and copy the planned nodes to all the others. */
    if (is_array_record(job))
        split_array(job, request->task != CHANNEL_NO_TASK
                             ? request->task
                             : (uint32_t)bit_ffs(job->array_recs->task_id_bitmap));
    struct attempt attempt = {.request = request};
    if (!pending_each_choice(job, request->partition, try_choice, &attempt))
        return explain_failure(job, &attempt);
    if (request->only_rehearse)
        return result;
    if (preempt_is_ordered())
        return preempt_carry_out(job);

    sched_info("Allocate %pJ NodeList=%s #CPUs=%u Partition=%s", job, job->nodes, job->total_cpus,
               job->part_ptr->name);
    if (!job->het_job_id)
        launch_allocated_job(job);
    result.outcome = attempt.exact ? OUTCOME_DONE : OUTCOME_OTHER_LAYOUT;
    return result;
}
