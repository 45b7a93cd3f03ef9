/* Whether suspended jobs can have their own cores back. */
#include "core/check/check_holders.h"

static bool may_hold_cores_of(const struct snapshot *snapshot, const struct occupant *other,
                              const struct occupant *victim)
{
    name_id theirs = other->share->cores, own = victim->share->cores;
    if (theirs && own)
        return check_cores_overlap(snapshot_text(snapshot, theirs), snapshot_text(snapshot, own));
    int64_t suspended = snapshot->jobs[victim->holder->job].suspend_time;
    return suspended && snapshot->jobs[other->holder->job].start_time >= suspended;
}

/* Slurm resumes a job on its old cores, whoever has them. */
static bool check_resume_beside(struct checker *checker, uint32_t node,
                                const struct occupant *victim, const struct occupant *other)
{
    const struct job *job = &checker->snapshot->jobs[other->holder->job];
    enum decision_kind decision_kind = other->holder->kind;
    bool acts_first =
        checker->action_of[other->holder->job] < checker->action_of[victim->holder->job];
    bool runs = decision_kind == DECISION_RESUME ||
                (job->state == JOB_RUNNING && !(decision_kind == DECISION_PREEMPT && acts_first));
    if ((runs && may_hold_cores_of(checker->snapshot, other, victim)) ||
        (decision_kind == DECISION_START && acts_first))
        return check_fault(checker, victim->holder->job,
                           "resumes on %s, where job %s may hold its cores",
                           check_node_name(checker, node), job_id_text(job->id).text);
    return true;
}

/* Slurm may give a suspended job's cores to any job that starts on its node. */
static bool check_resume_resv(struct checker *checker, uint32_t node, const struct holder *victim,
                              const struct holder *other)
{
    if (other->kind != DECISION_START || other->cpus.end <= victim->cpus.start)
        return true;
    bool before_suspension = checker->action_of[victim->job] != NO_ACTION &&
                             checker->action_of[other->job] < checker->action_of[victim->job];
    if (before_suspension || check_job_flags(checker, other->job) & FLAG_PREEMPTOR ||
        (policy_leaves_preemption_to_slurm(checker->plan->policy, checker->snapshot) &&
         check_slurm_may_suspend(checker, victim->job, other->job)))
        return true;
    return check_fault(checker, other->job, "would keep job %s from resuming on %s",
                       job_id_text(checker->snapshot->jobs[victim->job].id).text,
                       check_node_name(checker, node));
}

bool check_resume(struct checker *checker, uint32_t node, const struct occupant *occupants)
{
    for (const struct occupant *victim = occupants; victim; victim = victim->next) {
        if (!holder_is_victim(victim->holder))
            continue;
        for (const struct occupant *other = occupants; other; other = other->next)
            if (other != victim &&
                !(victim->holder->kind == DECISION_RESUME
                      ? check_resume_beside(checker, node, victim, other)
                      : check_resume_resv(checker, node, victim->holder, other->holder)))
                return false;
    }
    return true;
}
