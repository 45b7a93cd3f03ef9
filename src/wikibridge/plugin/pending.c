#include "wikibridge/plugin/pending.h"

#include <wikisched/base/slurm_limits.h>

/* Slurm's default for both bb_array_stage_cnt and correspond_after_task_cnt. */
enum {
    TASKS_SPLIT_AHEAD = 10
};

bool reason_is_schedulers(uint32_t reason)
{
    return reason == WAIT_NO_REASON || reason == WAIT_PRIORITY || reason == WAIT_RESOURCES ||
           reason == WAIT_LICENSES || reason == WAIT_NODE_NOT_AVAIL ||
           slurm_reason_is_planned_limit(reason_word(reason));
}

static bool is_hold_reason(uint32_t reason)
{
#if SLURM_SINCE(24, 11)
    if (reason == WAIT_RESV_INVALID)
        return true;
#endif
    return reason == WAIT_HELD || reason == WAIT_HELD_USER || reason == WAIT_MAX_REQUEUE ||
           reason == WAIT_RESV_DELETED || reason == FAIL_BAD_CONSTRAINTS ||
           reason == FAIL_BURST_BUFFER_OP;
}

bool pending_is_eligible(job_record_t *job)
{
    set_job_failed_assoc_qos_ptr(job);
    acct_policy_handle_accrue_time(job, false);
    if (!reason_is_schedulers(job->state_reason) || is_accounting_reason(job))
        job->state_reason_prev_db = job->state_reason; /* what sacct shows as the reason */
    if (job->resv_list)
        job->resv_ptr = NULL;
    if (IS_JOB_COMPLETING(job) || IS_JOB_REVOKED(job) || !job->details)
        return false;
    if (job->details->prolog_running || (job->step_list && list_count(job->step_list))) {
        set_reason(job, WAIT_CLEANING);
        return false;
    }
    bool independent = job_independent(job);
    if (!IS_JOB_PENDING(job))
        return false;
    if (!job->priority && !is_hold_reason(job->state_reason))
        set_reason(job, WAIT_HELD);
    else if (job->priority &&
             (job->state_reason == WAIT_HELD || job->state_reason == WAIT_HELD_USER))
        set_reason(job, WAIT_DEPENDENCY); /* released; the next review finds the true reason */
    if (!independent || !job->priority)
        return false;
    return !job->deadline || job->deadline == NO_VAL || deadline_ok(job, "sched/wiki2");
}

static bool qos_is_allowed(job_record_t *job)
{
    if (!(accounting_enforce & ACCOUNTING_ENFORCE_QOS) || job->limit_set.qos)
        return true;
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = READ_LOCK};
    assoc_mgr_lock(&locks);
    const slurmdb_assoc_usage_t *usage = job->assoc_ptr ? job->assoc_ptr->usage : NULL;
    bool allowed = !job->assoc_ptr || !job->qos_ptr ||
                   (job->qos_ptr->id < g_qos_count && usage && usage->valid_qos &&
                    bit_test(usage->valid_qos, job->qos_ptr->id));
    assoc_mgr_unlock(&locks);
    return allowed;
}

static bool keeps_limits(job_record_t *job)
{
    uint32_t reason = (uint32_t)job_limits_check(&job, true);
    if (reason != WAIT_NO_REASON) {
        set_reason(job, reason);
        return false;
    }
    if (!qos_is_allowed(job)) {
        job_fail_qos(job, "sched/wiki2", false);
        return false;
    }
    if (accounting_enforce &&
        assoc_mgr_validate_assoc_id(acct_db_conn, job->assoc_id, accounting_enforce)) {
        set_reason(job, FAIL_ACCOUNT);
        return false;
    }
    if (!reason_is_schedulers(job->state_reason))
        set_reason(job, WAIT_NO_REASON);
    return true;
}

struct choosing {
    job_record_t *job;
    const part_record_t *only_partition;
    bool (*visit)(job_record_t *job, void *context);
    void *context;
    bool is_review; /* the scheduler keeps the limits of waiting jobs, and says more about them */
};

static int try_qos(void *qos, void *context)
{
    struct choosing *choosing = context;
    choosing->job->qos_ptr = qos;
    return keeps_limits(choosing->job) &&
           (choosing->is_review || acct_policy_job_runnable_pre_select(choosing->job, false)) &&
           choosing->visit(choosing->job, choosing->context);
}

/* A list is locked while it is searched, and a start reads the job's lists again. */
static bool any_of(list_t *list, void *only_item, ListFindF accepts, struct choosing *choosing)
{
    if (!list)
        return accepts(only_item, choosing);
    list_t *copy = list_shallow_copy(list);
    bool found = list_find_first(copy, accepts, choosing);
    FREE_NULL_LIST(copy);
    return found;
}

static int try_partition(void *partition, void *context)
{
    struct choosing *choosing = context;
    job_record_t *job = choosing->job;
    if (!partition || (choosing->only_partition && choosing->only_partition != partition))
        return false;
    job->part_ptr = partition;
    return any_of(qos_choices(job), job->qos_ptr, try_qos, choosing);
}

bool pending_each_choice(job_record_t *job, const part_record_t *partition,
                         bool (*visit)(job_record_t *job, void *context), void *context)
{
    struct choosing choosing = {job, partition, visit, context, false};
    return any_of(job->part_ptr_list, job->part_ptr, try_partition, &choosing);
}

static int is_aftercorr(void *dependency, __attribute__((unused)) void *nothing)
{
    return ((depend_spec_t *)dependency)->depend_type == SLURM_DEPEND_AFTER_CORRESPOND;
}

/* A task needs its own record to follow its own parent, or to stage its own burst buffer. */
static void split_tasks_ahead(job_record_t *job)
{
    list_t *dependencies = job->details ? job->details->depend_list : NULL;
    if (!is_array_record(job) ||
        !(job->burst_buffer || (dependencies && list_find_first(dependencies, is_aftercorr, NULL))))
        return;
    while (is_array_record(job) && job->array_recs->task_cnt &&
           num_pending_job_array_tasks(job->array_job_id) < TASKS_SPLIT_AHEAD) {
        job_record_t *task = job;
        job = split_array(task, (uint32_t)bit_ffs(task->array_recs->task_id_bitmap));
        if (job != task && task->burst_buffer)
            bb_g_job_validate2(SLURM_SINCE(24, 11) ? job : task, NULL);
    }
}

/* The planner does not see some TRES, such as burst buffers, so a refused start is what finds their
 * limits. The job keeps that reason for as long as even its least request would be refused. */
static bool keeps_tres_limits(job_record_t *job, void *was_at_limit)
{
    return !*(bool *)was_at_limit ||
           acct_policy_job_runnable_post_select(job, job->tres_req_cnt, false);
}

/* Slurm forgets its guess of a job's nodes at a restart, until its own scheduler tries the job.
 * With no guess, Slurm 24.11 shows the fewest nodes that would do as the job's maximum. */
static void guess_node_count(job_record_t *job)
{
    if (job->node_cnt_wag || !job->details || !job->part_ptr)
        return;
    uint32_t node_cpus = MAX(job->part_ptr->max_cpu_cnt, 1U);
    uint32_t for_cpus = (MAX(job->details->min_cpus, 1U) - 1) / node_cpus + 1;
    job->node_cnt_wag = MAX(job->details->min_nodes, for_cpus);
}

void pending_review(job_record_t *job)
{
    guess_node_count(job);
    /* Slurm would show the nodes of a requeued job's last run in place of its request. */
    if (!IS_JOB_COMPLETING(job) && job->total_nodes) {
        job->total_nodes = job->total_cpus = 0;
        job_set_req_tres(job, false);
    }
    split_tasks_ahead(job);
    bool was_at_limit = is_accounting_reason(job) && !reason_is_schedulers(job->state_reason);
    if (pending_is_eligible(job))
        any_of(job->part_ptr_list, job->part_ptr, try_partition,
               &(struct choosing){job, NULL, keeps_tres_limits, &was_at_limit, true});
}
