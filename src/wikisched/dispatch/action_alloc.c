#include "wikisched/dispatch/action_alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "wikisched/util/log_format.h"

static void add_nodes(struct operation *operation, const struct cycle *cycle, struct task_map map)
{
    operation->nodes =
        xrealloc(operation->nodes, operation->node_count + map.count, sizeof(name_id));
    for (uint32_t i = 0; i < map.count; i++)
        operation->nodes[operation->node_count++] = cycle_node_id(cycle, map.shares[i].node);
}

static void add_victims(struct operation *operation, const struct cycle *cycle,
                        const struct action *action, bool to_suspend)
{
    for (uint32_t i = 0; i < action->victim_count; i++) {
        const struct job *victim = &cycle->snapshot->jobs[action->victims[i]];
        enum preempt_policy method = cycle->plan->decisions[action->victims[i]].method;
        if ((method == PREEMPT_SUSPEND) != to_suspend)
            continue;
        job_records_for_job(&operation->daemon->records, cycle->snapshot, victim);
        *APPEND(operation->victims, operation->victim_count) = (struct victim){
            .job = victim->id,
            .start_time = victim->start_time,
            .method = method,
            .is_leaving = operation->by_slurm && !to_suspend && victim->grace_end_time};
        add_nodes(operation, cycle, victim->map);
    }
}

static void add_choices(struct operation *operation, const struct snapshot *snapshot,
                        const struct job *job, const struct decision *decision)
{
    operation->limit_seconds =
        decision->limit_seconds < UNLIMITED_SECONDS ? decision->limit_seconds : 0;
    if (decision->reservation)
        operation->reservation = xstrdup(snapshot_text(snapshot, decision->reservation));
    const char *license = snapshot_text(snapshot, job->request.licenses);
    for (uint32_t i = 1; i < decision->license; i++)
        license = strchr(license, '|') + 1;
    if (decision->license)
        operation->license = xstrndup(license, strcspn(license, "|"));
}

void action_alloc_of_start(struct operation *operation, const struct cycle *cycle,
                           const struct action *action)
{
    const struct decision *decision = &cycle->plan->decisions[action->job];
    add_nodes(operation, cycle, decision->map);
    operation->words = format_start(cycle->plan, action->job);
    operation->share_count = decision->map.count;
    operation->shares = xcalloc(decision->map.count, sizeof *operation->shares);
    for (uint32_t i = 0; i < decision->map.count; i++) {
        const struct node_share *share = &decision->map.shares[i];
        operation->shares[i] = (struct node_share){.tasks = share->tasks,
                                                   .cpus = share->cpus,
                                                   .memory_mb = share->memory_mb,
                                                   .job_gres = share->job_gres};
    }
    operation->partition = xstrdup(decision->partition ? decision->partition : "");
    const struct job *job = &cycle->snapshot->jobs[action->job];
    add_choices(operation, cycle->snapshot, job, decision);
    operation->backfilled = decision->backfilled;
    operation->request_key = job->request_key;
    operation->slurm_chose = decision->slurm_chose;
    operation->het_leader = job->het_leader;
    operation->het_offset = job->het_offset;
    operation->het_size = job->het_size;

    operation->by_slurm =
        policy_leaves_preemption_to_slurm(&cycle->config->policy, cycle->snapshot);
    add_victims(operation, cycle, action, false);
    add_victims(operation, cycle, action, true);
}

void action_alloc_of_resume(struct operation *operation, const struct cycle *cycle,
                            const struct job *job)
{
    int64_t now = cycle->snapshot->now;
    char *map = format_map(cycle->snapshot, job->map);
    add_nodes(operation, cycle, job->map);
    operation->words =
        job->suspend_time && job->suspend_time <= now
            ? xasprintf("on %s after %s", map, duration_text(now - job->suspend_time).text)
            : xasprintf("on %s", map);
    free(map);
}

/* The operation's map with this cycle's node indexes; nodes that Slurm has lost are left out. */
static struct task_map map_in(const struct cycle *cycle, const struct operation *operation)
{
    struct node_share *shares =
        arena_alloc(&cycle->snapshot->arena, operation->share_count, sizeof *shares);
    uint32_t count = 0;
    for (uint32_t i = 0; i < operation->share_count; i++) {
        struct node_share share = operation->shares[i];
        if (!cycle_find_node(cycle, operation->nodes[i], &share.node))
            continue;
        uint32_t at = count++;
        for (; at > 0 && shares[at - 1].node > share.node; at--)
            shares[at] = shares[at - 1];
        shares[at] = share;
    }
    return (struct task_map){shares, count};
}

/* Slurm may take fewer CPUs than were planned. It does not report tasks, which are worked out from
 * the CPUs, so they count only where those differ. */
static bool is_as_planned(const struct node_share *planned, const struct node_share *given)
{
    return planned->node == given->node &&
           (given->cpus == planned->cpus ||
            (given->cpus < planned->cpus && given->tasks == planned->tasks));
}

void action_alloc_compare(struct operation *operation, const struct cycle *cycle,
                          const struct job *job)
{
    if (operation->slurm_chose)
        return;
    struct task_map planned = map_in(cycle, operation);
    bool same = planned.count == job->map.count;
    for (uint32_t i = 0; same && i < planned.count; i++)
        same = is_as_planned(&planned.shares[i], &job->map.shares[i]);
    if (same)
        return;
    uint32_t cpus = 0;
    for (uint32_t i = 0; i < job->map.count; i++)
        cpus += job->map.shares[i].cpus;
    char *map = format_map(cycle->snapshot, job->map);
    history_add(&operation->daemon->history, job->id,
                "was given %s (%u CPUs) by Slurm, which differs from the plan", map, cpus);
    free(map);
}

void action_alloc_overlay(const struct operation *operation, struct cycle *cycle)
{
    struct snapshot *snapshot = cycle->snapshot;
    for (uint32_t i = 0; i < operation->victim_count; i++) {
        struct job *victim = cycle_job(cycle, operation->victims[i].job);
        if (!victim)
            continue;
        victim->flags |= JOB_NO_PREEMPT;
        /* Otherwise the next preemptor on this node would find it overfull, and take too many. */
        if (operation->by_slurm && operation->victims[i].method != PREEMPT_SUSPEND &&
            victim->state == JOB_RUNNING && !victim->grace_end_time &&
            victim->start_time == operation->victims[i].start_time)
            victim->grace_end_time = snapshot->now;
    }
    struct job *job = cycle_job(cycle, operation->job);
    if (!job)
        return;
    job->flags |= JOB_NO_PREEMPT;
    if (operation->kind == ACTION_RESUME && job->state == JOB_SUSPENDED) {
        if (job->suspend_time && job->suspend_time < snapshot->now)
            job->suspended_seconds += snapshot->now - job->suspend_time;
        job->flags &= ~(uint32_t)JOB_PREEMPTED;
        job->state = JOB_RUNNING;
    } else if (operation->kind == ACTION_RESUME && job->state == JOB_PENDING) {
        job->begin_time = MAX(job->begin_time, snapshot->now + 1); /* one operation at a time */
    } else if (operation->kind == ACTION_START && job->state == JOB_PENDING) {
        job->state = JOB_RUNNING;
        job->blocks = 0;
        job->start_time = snapshot->now;
        job->suspended_seconds = job->promised_time = 0;
        job->map = map_in(cycle, operation);
        job->request.partitions = snapshot_intern(snapshot, operation->partition);
        if (operation->reservation)
            job->request.reservation = snapshot_intern(snapshot, operation->reservation);
        if (operation->license)
            job->request.licenses = snapshot_intern(snapshot, operation->license);
        if (operation->limit_seconds)
            job->limit_seconds = operation->limit_seconds;
        if (operation->phase == PHASE_FOLLOWING ||
            (operation->victim_count && operation->phase < PHASE_SENT))
            job->flags |= JOB_PREEMPTING;
    } else if (operation->kind == ACTION_START && job->state == JOB_RUNNING &&
               !operation->slurm_chose && (!job->map.count || !job->map.shares[0].cores)) {
        /* Until Slurm has chosen cores, the bridge knows less of the map than the plan did. */
        job->map = map_in(cycle, operation);
    }
}
