#include "core/preempt/slurm_rules.h"

#include <stdlib.h>

/* What the pass knows about one QOS. */
struct qos_rules {
    const struct slurm_qos *qos;
    const uint32_t *victims; /* the indexes of the other QOS that it may preempt */
    uint32_t victim_count;
    bool has_preemptible_job;
};

struct slurm_rules {
    const struct snapshot *snapshot;
    bool by_qos;
    bool has_borrower;    /* a job that can be preempted has --signal=R: */
    uint32_t lowest_tier; /* of a job that can be preempted */
    struct qos_rules *items;
    struct qos_rules **by_name; /* by the id of a name, up to name_limit */
    name_id name_limit;
};

static struct qos_rules *rules_of(const struct slurm_rules *rules, name_id qos)
{
    return qos < rules->name_limit ? rules->by_name[qos] : NULL;
}

static void read_preempt_list(struct cluster *cluster, struct slurm_rules *rules,
                              struct qos_rules *item)
{
    const struct accounting *accounting = &cluster->snapshot->accounting;
    const char *list = cluster_text(cluster, item->qos->preempts);
    if (!*list)
        return;
    uint32_t *victims = arena_alloc(&cluster->arena, accounting->qos_count, sizeof *victims);
    for (uint32_t i = 0; i < accounting->qos_count; i++)
        if (&rules->items[i] != item &&
            list_contains(list, cluster_text(cluster, accounting->qos[i].name)))
            victims[item->victim_count++] = i;
    item->victims = victims;
}

struct slurm_rules *slurm_rules_create(struct cluster *cluster)
{
    const struct snapshot *snapshot = cluster->snapshot;
    const struct accounting *accounting = &snapshot->accounting;
    if (!policy_leaves_preemption_to_slurm(cluster->policy, snapshot))
        return NULL;
    struct slurm_rules *rules = arena_alloc(&cluster->arena, 1, sizeof *rules);
    *rules = (struct slurm_rules){.snapshot = snapshot,
                                  .by_qos = snapshot->slurm.preempt_type == SLURM_PREEMPTS_BY_QOS,
                                  .lowest_tier = UINT32_MAX};
    if (!rules->by_qos)
        return rules;
    for (uint32_t i = 0; i < accounting->qos_count; i++)
        rules->name_limit = max32(rules->name_limit, accounting->qos[i].name + 1);
    rules->items = arena_alloc(&cluster->arena, accounting->qos_count, sizeof *rules->items);
    rules->by_name = arena_alloc(&cluster->arena, rules->name_limit, sizeof *rules->by_name);
    for (uint32_t i = 0; i < accounting->qos_count; i++) {
        rules->items[i].qos = &accounting->qos[i];
        rules->by_name[accounting->qos[i].name] = &rules->items[i];
        read_preempt_list(cluster, rules, &rules->items[i]);
    }
    return rules;
}

static const struct partition *partition_of(const struct snapshot *snapshot, const struct job *job)
{
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].name == job->request.partitions)
            return &snapshot->partitions[i];
    return NULL;
}

static int64_t mode_of_qos(const struct slurm_rules *rules, const struct slurm_qos *qos)
{
    static const int64_t modes[] = {[QOS_PREEMPT_OFF] = 0,
                                    [QOS_PREEMPT_CANCEL] = SLURM_MODE_CANCEL,
                                    [QOS_PREEMPT_REQUEUE] = SLURM_MODE_REQUEUE,
                                    [QOS_PREEMPT_SUSPEND] = SLURM_MODE_SUSPEND};
    return qos->preempt_mode == QOS_PREEMPT_CLUSTER ? rules->snapshot->slurm.preempt_mode
                                                    : modes[qos->preempt_mode];
}

bool slurm_rules_consider(struct pass *pass, struct slurm_rules *rules, const struct job *job,
                          struct running_job *running_job)
{
    const struct snapshot *snapshot = rules->snapshot;
    struct qos_rules *qos = rules_of(rules, job_slurm_qos(job));
    const struct partition *partition = partition_of(snapshot, job);
    if (!partition || (rules->by_qos && !qos))
        return false;
    int64_t mode = qos ? mode_of_qos(rules, qos->qos) : partition->preempt_mode;
    /* Slurm cancels a job that cannot be requeued. */
    running_job->method = mode & SLURM_MODE_SUSPEND ? PREEMPT_SUSPEND
                          : mode & SLURM_MODE_REQUEUE && job->flags & JOB_REQUEUEABLE
                              ? PREEMPT_REQUEUE
                              : PREEMPT_CANCEL;
    /* Slurm suspends no heterogeneous job for a preemptor. */
    if (!(mode & (SLURM_MODE_SUSPEND | SLURM_MODE_REQUEUE | SLURM_MODE_CANCEL)) ||
        (job->het_leader && running_job->method == PREEMPT_SUSPEND))
        return false;

    /* It is going to end whatever is decided, so taking it as well costs nothing. */
    bool is_leaving = job->grace_end_time && running_job->method != PREEMPT_SUSPEND;
    if (!is_leaving) {
        pass_expect_change(pass, job->preemptable_time);
        if (job->flags & JOB_NO_PREEMPT || job->preemptable_time > snapshot->now ||
            (snapshot->slurm.exempt_priority &&
             job->slurm_priority >= snapshot->slurm.exempt_priority))
            return false;
        running_job->victim_rank = 1.0 + (snapshot->slurm.victim_order == SLURM_VICTIMS_YOUNGEST
                                              ? (double)max64(snapshot->now - job->start_time, 0)
                                          : qos ? qos->qos->priority
                                                : partition->tier);
    }
    rules->has_borrower |= job->yield_seconds > 0;
    running_job->tier = partition->tier;
    rules->lowest_tier = min32(rules->lowest_tier, partition->tier);
    if (qos)
        qos->has_preemptible_job = true;
    return true;
}

static bool preempts_within(const struct slurm_rules *rules, const struct qos_rules *qos)
{
    return qos->qos->flags & SLURM_QOS_PREEMPT_WITHIN ||
           rules->snapshot->slurm.preempt_mode & SLURM_MODE_WITHIN;
}

/* A job in a reservation with MaxStartDelay may preempt those that have borrowed its nodes. With
 * `borrower` NULL, whether the job is in such a reservation. */
static bool reclaims_from(const struct slurm_rules *rules, const struct job *job,
                          const struct job *borrower)
{
    const struct snapshot *snapshot = rules->snapshot;
    if (!rules->has_borrower || !job->request.reservation ||
        (borrower && (!borrower->yield_seconds || borrower->request.reservation)))
        return false;
    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        const struct reservation *reservation = &snapshot->reservations[i];
        if (!reservation->max_start_delay ||
            !list_contains(snapshot_text(snapshot, job->request.reservation),
                           snapshot_text(snapshot, reservation->name)))
            continue;
        for (uint32_t k = 0; k < reservation->share_count; k++)
            for (uint32_t n = 0; !borrower || n < borrower->map.count; n++)
                if (!borrower || borrower->map.shares[n].node == reservation->shares[k].node)
                    return true;
    }
    return false;
}

bool slurm_rules_is_preemptor(const struct slurm_rules *rules, const struct job *job,
                              const struct partition *partition)
{
    if (reclaims_from(rules, job, NULL))
        return true;
    if (!rules->by_qos)
        return partition && partition->tier > rules->lowest_tier;
    const struct qos_rules *qos = rules_of(rules, job_slurm_qos(job));
    for (uint32_t i = 0; qos && i < qos->victim_count; i++)
        if (rules->items[qos->victims[i]].has_preemptible_job)
            return true;
    return qos && qos->has_preemptible_job && preempts_within(rules, qos);
}

bool slurm_rules_allow(const struct pass *pass, const struct slurm_rules *rules, uint32_t preemptor,
                       const struct partition *partition, uint32_t victim)
{
    const struct job *job = pass_job(pass, preemptor), *other = pass_job(pass, victim);
    const struct running_job *running_job = pass->job_scheds[victim].running_job;
    if (running_job->victim_rank == 0 || reclaims_from(rules, job, other))
        return true;
    if (!rules->by_qos)
        return partition->tier > running_job->tier &&
               (!(partition->preempt_mode & SLURM_MODE_PRIORITY) ||
                job->slurm_priority >= other->slurm_priority);

    const struct qos_rules *own = rules_of(rules, job_slurm_qos(job)),
                           *theirs = rules_of(rules, job_slurm_qos(other));
    if (!own || !theirs)
        return false;
    /* Slurm shows no priority for a suspended job, and jobs of one QOS would displace each other.
     */
    bool is_higher = job->slurm_priority > other->slurm_priority && other->state == JOB_RUNNING;
    if (own == theirs)
        return is_higher && preempts_within(rules, own);
    for (uint32_t i = 0; i < own->victim_count; i++)
        if (&rules->items[own->victims[i]] == theirs)
            return is_higher || !(own->qos->flags & SLURM_QOS_PREEMPT_PRIORITY ||
                                  rules->snapshot->slurm.preempt_mode & SLURM_MODE_PRIORITY);
    return false;
}

bool slurm_rules_put_victims_behind(const struct pass *pass, const struct slurm_rules *rules,
                                    struct keyed *order, uint32_t count)
{
    uint32_t qos_count = rules->snapshot->accounting.qos_count;
    if (!rules->by_qos || !qos_count)
        return false;
    /* A key is a place in the queue in its upper half, which leaves room between two places. */
    struct {
        uint64_t last, least; /* the keys of its jobs that could start; 0 if it has none */
    } *keys = xcalloc(qos_count, sizeof *keys);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t job = (uint32_t)order[i].key;
        const struct qos_rules *qos = rules_of(rules, job_slurm_qos(pass_job(pass, job)));
        if (qos && !pass_decision(pass, job)->reason.code)
            keys[qos - rules->items].last = (uint64_t)(i + 1) << 32;
    }
    /* slurmdbd allows no circle of preemption, so this ends long before the bound. */
    bool any = false, moved = true;
    for (uint32_t round = 0; moved && round < qos_count; round++) {
        moved = false;
        for (uint32_t qos = 0; qos < qos_count; qos++) {
            uint64_t behind =
                1 + (keys[qos].last > keys[qos].least ? keys[qos].last : keys[qos].least);
            for (uint32_t i = 0; keys[qos].last && i < rules->items[qos].victim_count; i++) {
                uint64_t *least = &keys[rules->items[qos].victims[i]].least;
                if (*least < behind) {
                    *least = behind;
                    any = moved = true;
                }
            }
        }
    }
    for (uint32_t i = 0; any && i < count; i++) {
        const struct job *job = pass_job(pass, (uint32_t)order[i].key);
        const struct qos_rules *qos = rules_of(rules, job_slurm_qos(job));
        order[i].key = (uint64_t)(i + 1) << 32;
        if (qos && !(job->flags & (JOB_FORCED | JOB_SYSTEM_PRIORITY)) &&
            order[i].key < keys[qos - rules->items].least)
            order[i].key = keys[qos - rules->items].least;
    }
    free(keys);
    return any;
}
