#include "core/preempt/preempt.h"

#include <stdlib.h>

#include "core/preempt/resume_resv.h"
#include "core/preempt/victims.h"
#include "core/sched/job_init.h"
#include "core/sched/job_limits.h"
#include "core/sched/priority_resv.h"

/* Each search for victims looks at every running job. After one has succeeded and this many have
 * been looked at, the rest wait for the next pass, which follows as soon as this one has acted. */
enum {
    MOST_PREEMPTION_WORK = 500 * 1000
};

/* As it seems while another preemption is under way there. A victim would find no room to resume.
 */
static bool is_on_an_overfull_node(const struct pass *pass, const struct job *job)
{
    for (uint32_t i = 0; i < job->map.count; i++) {
        const struct host *host = &pass->cluster.hosts[job->map.shares[i].node];
        if (host->allocated_cpus > host->cpus)
            return true;
    }
    return false;
}

void preempt_consider(struct pass *pass, uint32_t index, bool over_soft_limit)
{
    const struct policy *policy = pass->cluster.policy;
    const struct job *job = pass_job(pass, index);
    uint32_t flags = pass->entries[index].option.identity->flags;
    if (!(flags & FLAG_PREEMPTEE || (flags & FLAG_PREEMPT_OVER_SOFT_LIMIT && over_soft_limit)) ||
        job->state == JOB_COMPLETING || job->flags & JOB_SPARED ||
        (policy->preempt == PREEMPT_REQUEUE && !(job->flags & JOB_REQUEUEABLE)))
        return;
    if (policy->preempt == PREEMPT_SUSPEND && job->state == JOB_RUNNING &&
        is_on_an_overfull_node(pass, job))
        return;
    int64_t to_run = policy->preempt_min_run_seconds - job_run_seconds(job, pass->cluster.now);
    if (job->state == JOB_RUNNING && to_run > 0) {
        pass_expect_change(pass, pass->cluster.now + to_run);
        return;
    }
    pass->entries[index].tenure->preemptible = true;
    pass->preemptible_count++;
}

static void restore(struct pass *pass, struct victims *victims)
{
    for (uint32_t i = 0; i < victims->count; i++)
        victim_give_up(pass, victims->jobs[i], 0);
    free(victims->jobs);
}

static bool is_running(const struct pass *pass, uint32_t job)
{
    return pass_job(pass, job)->state == JOB_RUNNING;
}

static void change_licenses(struct pass *pass, uint32_t job, int sign)
{
    const struct tenure *tenure = pass->entries[job].tenure;
    int64_t now = pass->cluster.now;
    licenses_change(&pass->cluster, tenure->licenses, now, now + tenure->seconds_left, sign);
}

static bool suspends(const struct pass *pass)
{
    return pass->cluster.policy->preempt == PREEMPT_SUSPEND;
}

/* Books the preemptor, and moves its victims' remaining time to after it. */
static uint32_t apply(struct pass *pass, uint32_t job, const struct place *place,
                      const struct victims *victims)
{
    place_book(pass, job, place, BOOKED_STARTED);
    for (uint32_t i = 0; suspends(pass) && i < victims->count; i++) {
        if (is_running(pass, victims->jobs[i])) {
            victim_give_up(pass, victims->jobs[i], PART_BOTH);
            change_licenses(pass, victims->jobs[i], 1);
            claims_add(pass, victims->jobs[i]);
        }
    }
    return claims_settle(pass);
}

static void undo(struct pass *pass, uint32_t job, const struct place *place,
                 struct victims *victims)
{
    place_unbook(pass, job, place, BOOKED_STARTED);
    for (uint32_t i = victims->count; suspends(pass) && i-- > 0;) {
        if (is_running(pass, victims->jobs[i])) {
            claims_drop_last(pass);
            change_licenses(pass, victims->jobs[i], -1);
        }
    }
    restore(pass, victims);
    (void)claims_settle(pass);
}

static void record(struct pass *pass, uint32_t job, const struct place *place,
                   struct victims *victims)
{
    uint32_t *taken = arena_alloc(&pass->cluster.arena, victims->count, sizeof *taken), count = 0;
    for (uint32_t i = 0; i < victims->count; i++) {
        uint32_t victim = victims->jobs[i];
        if (!is_running(pass, victim))
            continue;
        taken[count++] = victim;
        pass->entries[victim].action = pass->plan->action_count + 1;
        pass_decision(pass, victim)->verdict = VERDICT_PREEMPT;
        struct task_map map = pass_job(pass, victim)->map;
        for (uint32_t s = 0; s < map.count; s++) {
            /* What a killed job leaves is not free until it has finished ending. */
            struct host *host = &pass->cluster.hosts[map.shares[s].node];
            if (!suspends(pass))
                host->closed_until = max64(host->closed_until, pass->cluster.now + 1);
            node_order_update(&pass->order, &pass->cluster, map.shares[s].node);
        }
    }
    attempt_record_start(pass, job, place, taken, count);
    for (uint32_t i = 0, displaced;
         i < pass->plan->queue_length && (displaced = claims_displaced_promise(pass)) != NO_JOB;
         i++)
        promise_again(pass, displaced);
    pass->has_preempted = true;
    free(victims->jobs);
}

/* Returns false if no other try could succeed. */
static bool spare(struct pass *pass, uint32_t job, const struct victims *victims, uint32_t culprit)
{
    bool any = false;
    for (uint32_t i = 0; i < victims->count; i++)
        any |= victims->jobs[i] == culprit;
    /* Otherwise the culprit waits on one of the victims or on the preemptor's own nodes. */
    for (uint32_t i = 0; i < victims->count; i++)
        if (!any || victims->jobs[i] == culprit)
            pass->entries[victims->jobs[i]].tenure->spared_from = job + 1;
    return victims->count > 0;
}

enum outcome {
    PREEMPTED,
    NO_VICTIMS,
    NOT_ALLOWED
};

static enum outcome preempt_in(struct pass *pass, const struct attempt *attempt,
                               const struct option *option, const struct need *need,
                               const uint64_t *nodes)
{
    unsigned parts = suspends(pass) ? PART_COMPUTE : PART_BOTH;
    struct place place = {.option = option, .time = pass->cluster.now};
    struct victims victims;
    enum outcome outcome = NO_VICTIMS;
    while (victims_find(pass, attempt->index, need, nodes, parts, &victims, &place.map)) {
        outcome = NOT_ALLOWED;
        struct reason why;
        struct job_size size = size_of_map(&pass->cluster, attempt->job, place.map);
        if (!attempt_within_limits(pass, attempt, option, &size, &why) ||
            !job_limits_allow(pass, attempt->job, option->identity, &size, &why)) {
            restore(pass, &victims);
            break;
        }
        place.map = place_keep(pass, place.map);
        uint32_t culprit = apply(pass, attempt->index, &place, &victims);
        if (culprit == NO_JOB) {
            record(pass, attempt->index, &place, &victims);
            return PREEMPTED;
        }
        bool may_retry = spare(pass, attempt->index, &victims, culprit);
        undo(pass, attempt->index, &place, &victims);
        if (!may_retry || pass->preemption_work > MOST_PREEMPTION_WORK)
            break;
    }
    return outcome;
}

static bool lacks_gres(const struct cluster *cluster, const struct shape *shape,
                       const struct share *share)
{
    const struct host *host = &cluster->hosts[share->node];
    for (uint32_t i = 0; i < shape->gres->count; i++) {
        const struct resource *gres = &shape->gres->items[i];
        if (host->profile.cells[host_gres_column(host, gres->word)] <
            gres->count + product(gres->count_per_task, share->tasks))
            return true;
    }
    return false;
}

/* Whether the job would fit if suspending freed more than CPUs. */
static enum reason_code kept_by_victims(struct pass *pass, uint32_t job, const struct need *need,
                                        const uint64_t *nodes)
{
    struct victims victims;
    struct task_map map;
    if (!suspends(pass) || !victims_find(pass, job, need, nodes, PART_BOTH, &victims, &map))
        return REASON_NONE;
    restore(pass, &victims);
    for (uint32_t i = 0; i < map.count; i++)
        if (lacks_gres(&pass->cluster, need->shape, &map.shares[i]))
            return REASON_PREEMPT_GRES;
    return REASON_PREEMPT_MEMORY;
}

static bool preempt_with(struct pass *pass, const struct attempt *attempt,
                         const struct option *option)
{
    struct cluster *cluster = &pass->cluster;
    struct shape *shape = option->shape;
    struct need need = need_of(attempt->job, option);
    need.slurm_order = suspends(pass);
    /* Jobs come in order of priority, so a later one has no more victims than an earlier one. */
    if (finding_applies(cluster, &shape->preempt_failure, &need))
        return false;

    uint32_t growth = cluster->growth;
    bool hopeless = !(attempt->job->flags & JOB_FORCED);
    shape->preempt_obstacle = REASON_NONE;
    for (uint32_t i = 0; i < shape->pool->domain_count; i++) {
        const struct domain *domain = &shape->pool->domains[i];
        enum outcome outcome = preempt_in(pass, attempt, option, &need, domain->nodes);
        if (outcome == PREEMPTED)
            return true;
        hopeless &= outcome == NO_VICTIMS;
        if (outcome == NO_VICTIMS && !shape->preempt_obstacle && !domain->preferred_only)
            shape->preempt_obstacle = kept_by_victims(pass, attempt->index, &need, domain->nodes);
    }
    /* Everything is as it was. */
    cluster->growth = growth;
    if (hopeless)
        shape->preempt_failure = finding_about(cluster, &need);
    return false;
}

bool preempt_for(struct pass *pass, const struct attempt *attempt, struct reason *why)
{
    if (pass->has_preempted && pass->preemption_work > MOST_PREEMPTION_WORK)
        return false;
    for (const struct option *option = attempt->options; option; option = option->next) {
        const struct shape *shape = option->shape;
        struct reason limit;
        if (!(option->identity->flags & FLAG_PREEMPTOR) ||
            !attempt_within_limits(pass, attempt, option, &shape->size, &limit) ||
            licenses_lacking(shape->licenses, pass->cluster.now, job_seconds(attempt->job)))
            continue;
        if (preempt_with(pass, attempt, option))
            return true;
        if (shape->preempt_obstacle) {
            *why = (struct reason){.code = shape->preempt_obstacle};
            if (why->code == REASON_PREEMPT_MEMORY)
                why->wanted = shape->size.memory_mb;
            else
                why->name = cluster_text(&pass->cluster, attempt->job->request.gres_per_node);
        }
    }
    return false;
}
