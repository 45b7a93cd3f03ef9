/* Whether slurm.conf and the QOS let one job preempt another in the planned way. */
#include "core/check/checker.h"

static const struct partition *partition_called(const struct snapshot *snapshot, const char *name)
{
    name_id id = names_find(snapshot->names, name);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].name == id)
            return &snapshot->partitions[i];
    return NULL;
}

/* Whether the victim has --signal=R:, and the preemptor's reservation has MaxStartDelay. */
static bool has_borrowed(const struct snapshot *snapshot, const struct job *victim,
                         const struct job *preemptor)
{
    for (uint32_t i = 0; victim->yield_seconds && i < snapshot->reservation_count; i++)
        if (snapshot->reservations[i].max_start_delay &&
            list_contains(snapshot_text(snapshot, preemptor->request.reservation),
                          snapshot_text(snapshot, snapshot->reservations[i].name)))
            return true;
    return false;
}

/* Each returns the victim's PreemptMode, or 0 if it may not be taken. */

static int64_t mode_by_tier(const struct checker *checker, uint32_t victim, uint32_t preemptor)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct decision *decisions = checker->plan->decisions;
    const struct partition *low = partition_called(snapshot, decisions[victim].partition);
    const struct partition *high = partition_called(snapshot, decisions[preemptor].partition);
    if (low && has_borrowed(snapshot, &snapshot->jobs[victim], &snapshot->jobs[preemptor]))
        return low->preempt_mode;
    if (!low || !high || low->tier >= high->tier)
        return 0;
    if (high->preempt_mode & SLURM_MODE_PRIORITY &&
        snapshot->jobs[preemptor].slurm_priority < snapshot->jobs[victim].slurm_priority)
        return 0;
    return low->preempt_mode;
}

static int64_t mode_by_qos(const struct snapshot *snapshot, const struct job *victim,
                           const struct job *preemptor)
{
    const struct slurm_qos *low = accounting_qos(&snapshot->accounting, job_slurm_qos(victim));
    const struct slurm_qos *high = accounting_qos(&snapshot->accounting, job_slurm_qos(preemptor));
    int64_t site = snapshot->slurm.preempt_mode;
    if (!low || !high)
        return 0;
    bool listed = low == high ? site & SLURM_MODE_WITHIN || high->flags & SLURM_QOS_PREEMPT_WITHIN
                              : list_contains(snapshot_text(snapshot, high->preempts),
                                              snapshot_text(snapshot, low->name));
    bool by_priority =
        low == high || site & SLURM_MODE_PRIORITY || high->flags & SLURM_QOS_PREEMPT_PRIORITY;
    if (!has_borrowed(snapshot, victim, preemptor) &&
        (!listed || (by_priority && preemptor->slurm_priority <= victim->slurm_priority)))
        return 0;
    return low->preempt_mode == QOS_PREEMPT_CLUSTER   ? site
           : low->preempt_mode == QOS_PREEMPT_SUSPEND ? SLURM_MODE_SUSPEND
           : low->preempt_mode == QOS_PREEMPT_OFF     ? 0
                                                      : SLURM_MODE_CANCEL;
}

static int64_t mode_for(const struct checker *checker, uint32_t victim, uint32_t preemptor)
{
    const struct snapshot *snapshot = checker->snapshot;
    return snapshot->slurm.preempt_type == SLURM_PREEMPTS_BY_QOS
               ? mode_by_qos(snapshot, &snapshot->jobs[victim], &snapshot->jobs[preemptor])
               : mode_by_tier(checker, victim, preemptor);
}

bool check_slurm_may_suspend(const struct checker *checker, uint32_t victim, uint32_t preemptor)
{
    return mode_for(checker, victim, preemptor) != 0;
}

/* Slurm ends all components of a heterogeneous job, so all must be victims. */
static bool is_ended_whole(const struct checker *checker, uint32_t victim)
{
    const struct snapshot *snapshot = checker->snapshot;
    uint32_t leader = snapshot->jobs[victim].het_leader;
    for (uint32_t i = 0; leader && i < snapshot->job_count; i++) {
        const struct decision *decision = &checker->plan->decisions[i];
        if (snapshot->jobs[i].het_leader == leader && snapshot->jobs[i].state == JOB_RUNNING &&
            (decision->kind != DECISION_PREEMPT || decision->method == PREEMPT_SUSPEND))
            return false;
    }
    return true;
}

bool check_slurm_victim(struct checker *checker, uint32_t victim, uint32_t preemptor)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct job *job = &snapshot->jobs[victim];
    bool suspends = checker->plan->decisions[victim].method == PREEMPT_SUSPEND;
    if (job->state == JOB_RUNNING && job->grace_end_time && !suspends)
        return true;
    if (!is_ended_whole(checker, victim))
        return check_fault(checker, preemptor, "takes job %s, but does not end all its components",
                           job_id_text(job->id).text);
    int64_t mode = mode_for(checker, victim, preemptor);
    if (job->state != JOB_RUNNING || job->flags & JOB_NO_PREEMPT ||
        !(mode & (suspends ? SLURM_MODE_SUSPEND : SLURM_MODE_REQUEUE | SLURM_MODE_CANCEL)))
        return check_fault(checker, preemptor, "takes job %s, which Slurm's settings do not allow",
                           job_id_text(job->id).text);
    if (job->preemptable_time > snapshot->now ||
        (snapshot->slurm.exempt_priority && job->slurm_priority >= snapshot->slurm.exempt_priority))
        return check_fault(checker, preemptor, "takes job %s, which is exempt from preemption",
                           job_id_text(job->id).text);
    return true;
}
