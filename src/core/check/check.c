#include "core/check/checker.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_COMPLAINT = 1024
};

bool check_fault(struct checker *checker, uint32_t job, const char *format, ...)
{
    char message[LONGEST_COMPLAINT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    text_addf(checker->complaint, "job %s ", job_id_text(checker->snapshot->jobs[job].id).text);
    text_add_printable(checker->complaint, message);
    *checker->faulty_job = job;
    return false;
}

uint32_t check_job_flags(const struct checker *checker, uint32_t job)
{
    const struct credential *const *credentials = checker->plan->decisions[job].credentials;
    uint32_t flags = checker->plan->policy->system.flags;
    for (int kind = 0; credentials && kind < CRED_KINDS; kind++)
        flags |= credentials[kind]->policy->flags;
    return flags;
}

const char *check_node_name(const struct checker *checker, uint32_t node)
{
    return snapshot_text(checker->snapshot, checker->snapshot->nodes[node].name);
}

static bool share_a_node(const struct task_map *a, const struct task_map *b)
{
    for (uint32_t i = 0; i < a->count; i++)
        if (check_map_uses(b, a->shares[i].node))
            return true;
    return false;
}

static bool check_victim_by_flags(struct checker *checker, uint32_t victim, uint32_t preemptor)
{
    const struct plan *plan = checker->plan;
    const struct job *job = &checker->snapshot->jobs[victim];

    if (!(check_job_flags(checker, preemptor) & FLAG_PREEMPTOR))
        return check_fault(checker, preemptor, "preempts without being a PREEMPTOR");
    if (job->state != JOB_RUNNING || job->flags & JOB_NO_PREEMPT || job->het_leader ||
        !(check_job_flags(checker, victim) & (FLAG_PREEMPTEE | FLAG_PREEMPT_OVER_SOFT_LIMIT)))
        return check_fault(checker, preemptor, "takes job %s, which may not be preempted",
                           job_id_text(job->id).text);
    bool priority_protects = check_job_flags(checker, victim) & FLAG_PREEMPTOR ||
                             !plan->policy->priority.follows_slurm ||
                             !checker->snapshot->slurm.has_priorities;
    if (priority_protects &&
        plan->decisions[victim].priority > plan->decisions[preemptor].priority &&
        !(checker->snapshot->jobs[preemptor].flags & JOB_FORCED))
        return check_fault(checker, preemptor, "takes job %s, which has a higher priority",
                           job_id_text(job->id).text);
    if (job_run_seconds(job, checker->snapshot->now) < plan->policy->preempt_min_run_seconds)
        return check_fault(checker, preemptor, "takes job %s before its minimum run time",
                           job_id_text(job->id).text);
    if (plan->decisions[victim].method != plan->policy->preempt)
        return check_fault(checker, preemptor, "takes job %s in another way than PREEMPTPOLICY",
                           job_id_text(job->id).text);
    return true;
}

static bool check_victim(struct checker *checker, uint32_t victim, uint32_t preemptor)
{
    const struct plan *plan = checker->plan;
    const struct job *job = &checker->snapshot->jobs[victim];
    if (!(policy_leaves_preemption_to_slurm(plan->policy, checker->snapshot)
              ? check_slurm_victim(checker, victim, preemptor)
              : check_victim_by_flags(checker, victim, preemptor)))
        return false;
    if (plan->decisions[victim].method == PREEMPT_SUSPEND &&
        !share_a_node(&job->map, &plan->decisions[preemptor].map))
        return check_fault(checker, preemptor, "suspends job %s, which is on none of its nodes",
                           job_id_text(job->id).text);
    return true;
}

/* The first component of a heterogeneous job has the victims of all. */
static bool check_victim_of_action(struct checker *checker, uint32_t victim, uint32_t action)
{
    const struct plan *plan = checker->plan;
    const struct job *first = &checker->snapshot->jobs[plan->actions[action].job];
    for (uint32_t i = action + 1;
         first->het_leader && i < plan->action_count &&
         checker->snapshot->jobs[plan->actions[i].job].het_leader == first->het_leader;
         i++) {
        struct checker quiet = *checker;
        quiet.complaint = &(struct text){0};
        quiet.faulty_job = &(uint32_t){0};
        if (check_victim(&quiet, victim, plan->actions[i].job))
            return true;
        free(quiet.complaint->data);
    }
    return check_victim(checker, victim, plan->actions[action].job);
}

static bool note_action(struct checker *checker, uint32_t action, uint32_t job,
                        enum decision_kind decision_kind)
{
    if (checker->action_of[job] != NO_ACTION)
        return check_fault(checker, job, "is in two actions");
    if (checker->plan->decisions[job].kind != decision_kind)
        return check_fault(checker, job, "is in an action that its decision does not call for");
    checker->action_of[job] = action;
    return true;
}

static bool check_actions(struct checker *checker)
{
    for (uint32_t i = 0; i < checker->plan->action_count; i++) {
        const struct action *action = &checker->plan->actions[i];
        if (!note_action(checker, i, action->job,
                         action->kind == ACTION_START ? DECISION_START : DECISION_RESUME))
            return false;
        for (uint32_t v = 0; v < action->victim_count; v++)
            if (!note_action(checker, i, action->victims[v], DECISION_PREEMPT) ||
                !check_victim_of_action(checker, action->victims[v], i))
                return false;
    }
    return true;
}

static bool check_start(struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    int64_t now = checker->snapshot->now;
    bool forced = job->flags & JOB_FORCED;
    uint32_t overridden =
        forced ? BLOCK_CTL_USER_HOLD | BLOCK_CTL_ADMIN_HOLD | BLOCK_BATCH_HOLD : 0;

    if (job->state != JOB_PENDING)
        return check_fault(checker, index, "is started although it is not pending");
    if (job->blocks & ~overridden)
        return check_fault(checker, index, "is started although it is held or blocked");
    if (job->begin_time > now)
        return check_fault(checker, index, "is started before its begin time");
    if (job->deferred_until > now && !forced)
        return check_fault(checker, index, "is started while deferred");
    return check_request(checker, index);
}

static bool check_resumable(struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    if (job->state != JOB_SUSPENDED || !(job->flags & JOB_PREEMPTED))
        return check_fault(checker, index, "is to resume although it was not preempted");
    return true;
}

static bool check_priority_resv(struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    int64_t time = checker->plan->decisions[index].time;

    if (time < checker->snapshot->now)
        return check_fault(checker, index, "is promised a time in the past");
    if (job->state != JOB_PENDING)
        return check_resumable(checker, index);
    if (time < job->begin_time)
        return check_fault(checker, index, "is promised a time before its begin time");
    return check_request(checker, index);
}

static bool check_decision(struct checker *checker, uint32_t job)
{
    enum decision_kind decision_kind = checker->plan->decisions[job].kind;
    if (decision_kind == DECISION_NONE || decision_kind == DECISION_WAIT)
        return true;
    *APPEND(checker->decided, checker->decided_count) = job;
    if (decision_kind == DECISION_RESERVE)
        return check_priority_resv(checker, job);
    if (checker->action_of[job] == NO_ACTION)
        return check_fault(checker, job, "has a decision that no action carries out");
    if (decision_kind == DECISION_START)
        return check_start(checker, job);
    return decision_kind == DECISION_PREEMPT || check_resumable(checker, job);
}

static bool check_decisions(struct checker *checker)
{
    for (uint32_t job = 0; job < checker->snapshot->job_count; job++)
        if (!check_decision(checker, job))
            return false;
    return true;
}

bool plan_check(const struct plan *plan, struct text *complaint, uint32_t *job)
{
    const struct snapshot *snapshot = plan->snapshot;
    struct checker checker = {
        .plan = plan, .snapshot = snapshot, .complaint = complaint, .faulty_job = job};
    struct arena *arena = &checker.arena;

    checker.action_of = arena_alloc(arena, snapshot->job_count, sizeof *checker.action_of);
    memset(checker.action_of, 0xff, snapshot->job_count * sizeof *checker.action_of);
    checker.members = arena_alloc(arena, snapshot->partition_count, sizeof *checker.members);

    bool safe = check_actions(&checker) && check_decisions(&checker) && check_het_jobs(&checker) &&
                check_overcommit(&checker) && check_limits(&checker);
    HASH_CLEAR(hh, checker.amounts);
    HASH_CLEAR(hh, checker.hosts);
    free(checker.decided);
    arena_clear(arena);
    return safe;
}
