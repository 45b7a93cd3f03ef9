#include "wikibridge/plugin/start/het_start.h"

#include "wikibridge/plugin/start/launch.h"
#include "wikibridge/plugin/start/preempt.h"

static bool are_all_components(const struct start_request *requests, uint32_t count)
{
    list_t *components = requests[0].job->het_job_list;
    bool are_all = components && (uint32_t)list_count(components) == count;
    bitstr_t *taken = bit_alloc(node_record_count);
    for (uint32_t i = 0; i < count && are_all; i++) {
        const job_record_t *job = requests[i].job;
        are_all = job->het_job_id == requests[0].job->job_id && job->het_job_offset == i &&
                  requests[i].map.count && !bit_overlap_any(taken, requests[i].map.nodes);
        bit_or(taken, requests[i].map.nodes);
    }
    FREE_NULL_BITMAP(taken);
    return are_all;
}

/* What the rehearsal would charge to the job's association and QOS. */
static uint64_t *rehearsed_tres(const job_record_t *job)
{
    uint64_t *tres = xcalloc((size_t)slurmctld_tres_cnt, sizeof *tres);
    memcpy(tres, job->tres_req_cnt, (size_t)slurmctld_tres_cnt * sizeof *tres);
    const job_resources_t *resources = job->job_resrcs;
    tres[TRES_ARRAY_NODE] = resources->nhosts;
    tres[TRES_ARRAY_CPU] = tres[TRES_ARRAY_MEM] = 0;
    for (uint32_t i = 0; i < resources->nhosts; i++) {
        tres[TRES_ARRAY_CPU] += resources->cpus[i];
        tres[TRES_ARRAY_MEM] += resources->memory_allocated ? resources->memory_allocated[i] : 0;
    }
    return tres;
}

/* Takes a trial charge back. With no run time, none of it counts as used. */
static void uncharge(job_record_t *job, uint64_t *own_tres)
{
    const job_record_t before = *job;
    job->end_time_exp = time(NULL);
    job->end_time = job->start_time;
    job->job_state = JOB_COMPLETE | JOB_COMPLETING;
    WITHOUT_ASSOC_LOCK(acct_policy_job_fini, job);
    job->job_state = before.job_state;
    job->end_time = before.end_time;
    job->end_time_exp = before.end_time_exp;
    xfree(job->tres_alloc_cnt);
    job->tres_alloc_cnt = own_tres;
}

/* Each component may be within Slurm's limits although their sum is not. Returns the first that is
 * over a limit once those before it are charged, or NULL. */
static job_record_t *first_over_a_limit(const struct start_request *requests, uint32_t count)
{
    if (!(accounting_enforce & ACCOUNTING_ENFORCE_LIMITS))
        return NULL;
    uint64_t **own_tres = xcalloc(count, sizeof *own_tres);
    uint32_t charged = 0;
    for (; charged < count; charged++) {
        job_record_t *job = requests[charged].job;
        uint64_t *tres = rehearsed_tres(job);
        if (!acct_policy_job_runnable_pre_select(job, false) ||
            !acct_policy_job_runnable_post_select(job, tres, false)) {
            xfree(tres);
            break;
        }
        own_tres[charged] = job->tres_alloc_cnt;
        job->tres_alloc_cnt = tres;
        WITHOUT_ASSOC_LOCK(acct_policy_job_begin, job);
    }
    for (uint32_t i = 0; i < charged; i++)
        uncharge(requests[i].job, own_tres[i]);
    xfree(own_tres);
    return charged < count ? requests[charged].job : NULL;
}

static struct start_result rehearse_all(struct start_request *requests, uint32_t count)
{
    struct start_result result = {OUTCOME_DONE, WAIT_NO_REASON, "", ""};
    uint32_t rehearsed = 0;
    for (; rehearsed < count && start_succeeded(result); rehearsed++) {
        requests[rehearsed].only_rehearse = true;
        result = start_job(&requests[rehearsed]);
        requests[rehearsed].only_rehearse = false;
    }
    const job_record_t *limited = start_succeeded(result) && !preempt_is_ordered()
                                      ? first_over_a_limit(requests, count)
                                      : NULL;
    if (limited)
        result = (struct start_result){OUTCOME_BLOCKED, limited->state_reason,
                                       "The components together are over a limit", ""};
    for (uint32_t i = 0; i < rehearsed; i++) {
        if (IS_JOB_PENDING(requests[i].job) && !IS_JOB_COMPLETING(requests[i].job))
            free_job_resources(&requests[i].job->job_resrcs);
    }
    return result;
}

/* Puts an allocated component back in the queue. Its nodes have revoked its credential, so it must
 * wait until they forget that. */
static void take_back(job_record_t *job)
{
    sched_info("Deallocate %pJ, because another component could not start", job);
    job->end_time = time(NULL);
    job->details->begin_time = job->end_time + credential_seconds() + 1;
    set_job_state(job, JOB_PENDING | JOB_COMPLETING);
    build_cg_bitmap(job);
    job_completion_logger(job, false);
    deallocate_nodes(job, false, false, false);
    /* The logger has stopped counting the job as submitted. */
    WITHOUT_ASSOC_LOCK(acct_policy_add_job_submit, job);
    if (!job->node_bitmap_cg || bit_ffs(job->node_bitmap_cg) < 0)
        batch_requeue_fini(job);
    last_job_update = last_node_update = time(NULL);
}

struct start_result het_start(struct start_request *requests, uint32_t count)
{
    if (!are_all_components(requests, count))
        return (struct start_result){
            OUTCOME_BLOCKED, WAIT_NO_REASON,
            "A heterogeneous job starts only whole, with each component on its own nodes", ""};
    struct start_result result = rehearse_all(requests, count);
    if (preempt_is_ordered())
        return start_succeeded(result) ? preempt_carry_out(requests[0].job) : result;
    uint32_t started = 0;
    while (started < count && start_succeeded(result)) {
        result = start_job(&requests[started]);
        started += start_succeeded(result);
    }
    /* srun would take a second message for an error, and end the job. */
    if (started == count)
        launch_allocated_job(requests[0].job);
    for (uint32_t i = 0; started < count && i < started; i++)
        take_back(requests[i].job);
    return result;
}
