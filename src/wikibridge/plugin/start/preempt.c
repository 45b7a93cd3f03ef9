#include "wikibridge/plugin/start/preempt.h"

#include "wikibridge/plugin/job_watch.h"

/* In a rehearsal the victims end this soon, and all other jobs this late. */
enum {
    VICTIMS_END_SECONDS = 10,
    OTHERS_END_SECONDS = 10 * 365 * 24 * 3600,
};

static struct {
    bool is_ordered, by_slurm;
    struct victim_name {
        uint32_t number, task;
    } * victims;
    size_t count;
} order;

void preempt_forget_victims(void)
{
    xfree(order.victims);
    memset(&order, 0, sizeof order);
}

void preempt_take_victims(struct channel_reader *reader)
{
    preempt_forget_victims();
    order.is_ordered = true;
    order.by_slurm = channel_number(reader);
    order.count = (size_t)(reader->end - reader->next) / (2 * sizeof(uint64_t));
    order.victims = xcalloc(order.count + 1, sizeof *order.victims);
    for (size_t i = 0; i < order.count; i++) {
        order.victims[i].number = (uint32_t)channel_number(reader);
        order.victims[i].task = (uint32_t)channel_number(reader);
    }
}

bool preempt_is_ordered(void)
{
    return order.is_ordered;
}

/* NULL if it no longer runs. */
static job_record_t *victim_at(size_t index)
{
    struct victim_name name = order.victims[index];
    job_record_t *job = name.task == CHANNEL_NO_TASK ? find_job_record(name.number)
                        : name.task < NO_VAL         ? find_job_array_rec(name.number, name.task)
                                                     : NULL;
    return job && IS_JOB_RUNNING(job) ? job : NULL;
}

struct real_ends {
    bitstr_t *nodes;
    time_t now;
    struct real_end {
        job_record_t *job;
        time_t time;
    } * items;
    size_t count;
};

static void move_end(struct real_ends *ends, job_record_t *job, time_t seconds)
{
    xrecalloc(ends->items, ends->count + 1, sizeof *ends->items);
    ends->items[ends->count++] = (struct real_end){job, job->end_time};
    job->end_time = ends->now + seconds;
}

static int put_off_end(void *item, void *context)
{
    job_record_t *job = item;
    struct real_ends *ends = context;
    if ((IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job)) && job->node_bitmap &&
        bit_overlap_any(job->node_bitmap, ends->nodes))
        move_end(ends, job, OTHERS_END_SECONDS);
    return 0;
}

/* The selector can be told to leave out jobs only under Slurm's own PreemptType. But it always
 * works out when a job will run, by ending the others in a copy of its state. */
static bool fits_without_victims(job_record_t *job, bitstr_t *nodes, uint32_t *cpus)
{
    struct real_ends ends = {.nodes = nodes, .now = time(NULL)};
    list_for_each(job_list, put_off_end, &ends);
    for (size_t i = 0; i < order.count; i++)
        if (victim_at(i))
            move_end(&ends, victim_at(i), VICTIMS_END_SECONDS);

    job_details_t asked = *job->details;
    time_t start_time = job->start_time;
    uint32_t total_cpus = job->total_cpus;
    bitstr_t *chosen = bit_copy(nodes);
    if (!job->part_ptr->max_share) { /* OverSubscribe=EXCLUSIVE, as select_nodes applies it */
        job->details->whole_node = WHOLE_NODE_REQUIRED;
        job->details->share_res = 0;
    }
    free_job_resources(&job->job_resrcs);
    uint32_t count = (uint32_t)bit_set_count(nodes);
    struct node_counts counts = {count, count, count};
    bool fits = test_selection(job, chosen, counts, SELECT_MODE_WILL_RUN, NULL) == SLURM_SUCCESS &&
                job->start_time < ends.now + OTHERS_END_SECONDS;
    *cpus = job->total_cpus;

    free_job_resources(&job->job_resrcs);
    FREE_NULL_BITMAP(chosen);
    *job->details = asked;
    job->start_time = start_time;
    job->total_cpus = total_cpus;
    while (ends.count--)
        ends.items[ends.count].job->end_time = ends.items[ends.count].time;
    xfree(ends.items);
    return fits;
}

static bool is_unreserved(job_record_t *job, bitstr_t *nodes)
{
    time_t now = time(NULL), when = now;
    bitstr_t *usable = NULL;
    bool overlaps = false;
#if SLURM_SINCE(23, 11)
    resv_exc_t cores = {0};
#else
    bitstr_t *cores = NULL;
#endif
    bool free =
        job_test_resv(job, &when, false, &usable, &cores, &overlaps, true) == SLURM_SUCCESS &&
        when <= now && usable && bit_super_set(nodes, usable);
#if SLURM_SINCE(23, 11)
    reservation_delete_resv_exc_parts(&cores);
#else
    FREE_NULL_BITMAP(cores);
#endif
    FREE_NULL_BITMAP(usable);
    return free;
}

static bool suits(job_record_t *job, bitstr_t *nodes)
{
    bitstr_t *suitable = bit_copy(nodes);
    bool all =
        job_req_node_filter(job, suitable, true) == SLURM_SUCCESS && bit_equal(suitable, nodes);
    FREE_NULL_BITMAP(suitable);
    return all;
}

static bool keeps_limits_on(job_record_t *job, uint32_t nodes, uint32_t cpus)
{
    if (!job->tres_req_cnt)
        return true;
    uint64_t *counts = xcalloc((size_t)slurmctld_tres_cnt, sizeof *counts);
    memcpy(counts, job->tres_req_cnt, (size_t)slurmctld_tres_cnt * sizeof *counts);
    counts[TRES_ARRAY_NODE] = nodes;
    counts[TRES_ARRAY_CPU] = MAX(counts[TRES_ARRAY_CPU], cpus);
    bool keeps = acct_policy_job_runnable_post_select(job, counts, false);
    xfree(counts);
    return keeps;
}

int preempt_rehearse(job_record_t *job, const struct ordered_map *map, uint32_t *reason)
{
    uint32_t cpus = 0;
    int error = SLURM_SUCCESS;
    *reason = WAIT_RESOURCES;
    if (bb_g_job_test_stage_in(job, true) != 1) {
        *reason = WAIT_BURST_BUFFER_STAGING;
        error = ESLURM_BURST_BUFFER_WAIT;
    } else if (!suits(job, map->nodes)) {
        error = ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    } else if (!is_unreserved(job, map->nodes)) {
        *reason = WAIT_RESERVATION;
        error = ESLURM_RESERVATION_BUSY;
    } else if (!fits_without_victims(job, map->nodes, &cpus)) {
        error = ESLURM_NODES_BUSY;
    } else if (!keeps_limits_on(job, map->count, cpus)) {
        *reason = job->state_reason;
        error = ESLURM_ACCOUNTING_POLICY;
    }
    return error;
}

/* A heterogeneous job is preempted as a whole, through its first component. */
static job_record_t *leader_of(job_record_t *job)
{
    job_record_t *leader = job && job->het_job_id ? find_job_record(job->het_job_id) : NULL;
    return leader ? leader : job;
}

static int is_same_job(void *job, void *other)
{
    return job == other;
}

static int add_preemptable_jobs(void *preemptor, void *all)
{
    list_t *own = slurm_find_preemptable_jobs(preemptor);
    if (own)
        list_transfer(all, own);
    FREE_NULL_LIST(own);
    return 0;
}

static bool slurm_allows_all(job_record_t *preemptor)
{
    list_t *allowed = list_create(NULL);
    /* Slurm reads the list of components again on the way. */
    list_t *components =
        preemptor->het_job_list ? list_shallow_copy(preemptor->het_job_list) : NULL;
    if (components)
        list_for_each(components, add_preemptable_jobs, allowed);
    else
        add_preemptable_jobs(preemptor, allowed);
    FREE_NULL_LIST(components);
    bool all = true;
    for (size_t i = 0; all && i < order.count; i++) {
        job_record_t *victim = leader_of(victim_at(i));
        all = !victim || victim->preempt_time ||
              (list_find_first(allowed, is_same_job, victim) &&
               slurm_job_preempt_mode(victim) != PREEMPT_MODE_OFF);
    }
    FREE_NULL_LIST(allowed);
    return all;
}

static bool is_ended_by_preemption(job_record_t *job)
{
    uint16_t mode = slurm_job_preempt_mode(job);
    return mode == PREEMPT_MODE_REQUEUE || mode == PREEMPT_MODE_CANCEL;
}

static void hand_to_slurm(job_record_t *victim, job_record_t *preemptor)
{
    /* Slurm reads this setting only on the way to a preemption of its own. */
    preempt_send_user_signal = xstrcasestr(slurm_conf.slurmctld_params, "preempt_send_user_signal");
#if SLURM_SINCE(23, 2)
    preempt_send_user_signal |= xstrcasestr(slurm_conf.preempt_params, "send_user_signal") != NULL;
#endif
    slurm_job_preempt(victim, preemptor, slurm_job_preempt_mode(victim), true);
    last_job_update = last_node_update = time(NULL);
}

struct start_result preempt_carry_out(job_record_t *job)
{
    bool allowed = !order.by_slurm || slurm_allows_all(job);
    for (size_t i = 0; allowed && order.by_slurm && i < order.count; i++) {
        job_record_t *victim = victim_at(i), *leader = leader_of(victim);
        if (!victim || !is_ended_by_preemption(leader))
            continue;
        hand_to_slurm(leader, job);
        job_watch_visit(victim);
    }
    job_resv_clear_magnetic_flag(job);
    return (struct start_result){
        .outcome = allowed ? OUTCOME_DONE : OUTCOME_BUSY,
        .text = allowed ? "" : "Slurm's settings do not let the job preempt one of the victims",
        .node = ""};
}

time_t preempt_review(job_record_t *job)
{
    if (!job->preempt_time || !IS_JOB_RUNNING(job) || leader_of(job) != job ||
        !is_ended_by_preemption(job))
        return 0;
    if (job->end_time > time(NULL))
        return job->end_time;
    hand_to_slurm(job, NULL);
    return 0;
}
