/* A preemption must not delay a priority reservation. With PREEMPTPOLICY SUSPEND, that is known
 * only afterwards, because a victim finishes later than it would have. So each preemption is a
 * trial. It finds victims, allocates the preemptor, and moves the rest of each victim's run to
 * after the preemptor. If a victim then collides with a priority reservation, the trial is rolled
 * back and tried again without that victim.
 *
 * Example: it is 9:00. Job A would end at 10:00, and its node is reserved for job R from then. A
 * preemptor that runs for two hours would move the end of A to 12:00, which delays R. So A is not
 * suspended, and the search looks for other victims. */
#include "core/preempt/preempt.h"

#include <stdlib.h>

#include "core/preempt/resume_resv.h"
#include "core/preempt/slurm_rules.h"
#include "core/preempt/victims.h"
#include "core/sched/decision.h"
#include "core/sched/job/job_init.h"
#include "core/sched/priority_resv.h"
#include "core/sched/slurm_choice.h"

/* Each search for victims looks at every running job, so a pass limits this work. When one
 * preemption has succeeded and the limit is reached, the other preemptors wait for the next pass.
 * That pass follows as soon as the actions of this one are done. Under Slurm's rules most of
 * the queue may be preemptors, so there is a second limit for searches that all fail. */
enum {
    MOST_PREEMPTION_WORK = 500 * 1000,
    MOST_VAIN_WORK = 2 * MOST_PREEMPTION_WORK,
};

/* The last search for victims that failed for a job of one shape. */
struct preempt_cache {
    struct failure_cache failure;
    enum reason_code wait_reason; /* set if the victims' memory or GRES was the obstacle */
    name_id qos;                  /* under Slurm's rules, these two decide who its victims are */
    uint32_t slurm_priority;
};

void preempt_init(struct pass *pass)
{
    pass->preemption = arena_alloc(&pass->cluster.arena, 1, sizeof *pass->preemption);
    pass->preemption->slurm_rules = slurm_rules_create(&pass->cluster);
}

/* A node can seem to have more CPUs allocated than it has, while another preemption is in progress
 * there. A job that was suspended now would have no CPUs to resume on. */
static bool is_on_an_overfull_node(const struct pass *pass, const struct job *job)
{
    for (uint32_t i = 0; i < job->map.count; i++) {
        const struct node_state *node_state = &pass->cluster.node_states[job->map.shares[i].node];
        if (node_state->allocated_cpus > node_state->cpus)
            return true;
    }
    return false;
}

static bool is_victim_by_flags(struct pass *pass, uint32_t index, bool over_soft_limit)
{
    const struct policy *policy = pass->cluster.policy;
    const struct job *job = pass_job(pass, index);
    struct job_sched *sched = &pass->job_scheds[index];
    uint32_t flags = sched->job_part.creds->flags;
    sched->running_job->method = policy->preempt;
    sched->running_job->victim_rank = pass_decision(pass, index)->priority;
    if (!(flags & FLAG_PREEMPTEE || (flags & FLAG_PREEMPT_OVER_SOFT_LIMIT && over_soft_limit)) ||
        job->flags & JOB_NO_PREEMPT || job->het_leader ||
        (policy->preempt == PREEMPT_REQUEUE && !(job->flags & JOB_REQUEUEABLE)))
        return false;
    int64_t to_run = policy->preempt_min_run_seconds - job_run_seconds(job, pass->cluster.now);
    if (job->state != JOB_RUNNING || to_run <= 0)
        return true;
    pass_expect_change(pass, pass->cluster.now + to_run);
    return false;
}

/* Adds a component of a heterogeneous job to the ring of those that were considered before it. */
static void join_components(struct pass *pass, uint32_t index)
{
    struct component_ring {
        uint32_t leader, first;
    };
    const struct job *job = pass_job(pass, index);
    bool is_new;
    struct component_ring *ring =
        memo_get(&pass->preemption->rings, &pass->cluster.arena, &job->het_leader,
                 sizeof job->het_leader, sizeof *ring, &is_new);
    if (is_new) {
        ring->first = index;
        return;
    }
    struct running_job *first = pass->job_scheds[ring->first].running_job;
    pass->job_scheds[index].running_job->next_component = first->next_component;
    first->next_component = index;
}

void preempt_consider(struct pass *pass, uint32_t index, bool over_soft_limit)
{
    const struct job *job = pass_job(pass, index);
    struct running_job *running_job = pass->job_scheds[index].running_job;
    struct slurm_rules *rules = pass->preemption->slurm_rules;
    running_job->next_component = index;
    if (job->het_leader && job->state != JOB_COMPLETING)
        join_components(pass, index);
    if (job->state == JOB_COMPLETING ||
        !(rules ? slurm_rules_consider(pass, rules, job, running_job)
                : is_victim_by_flags(pass, index, over_soft_limit)) ||
        (running_job->method == PREEMPT_SUSPEND && job->state == JOB_RUNNING &&
         is_on_an_overfull_node(pass, job)))
        return;
    running_job->preemptible = true;
    pass->preemptible_count++;
    pass->preemption->may_suspend |= running_job->method == PREEMPT_SUSPEND;
}

static bool is_preemptor(const struct pass *pass, const struct job *job,
                         const struct job_partition *job_part)
{
    const struct slurm_rules *rules = pass->preemption->slurm_rules;
    return rules ? slurm_rules_is_preemptor(rules, job, job_part->shape->key.partition)
                 : job_part->creds->flags & FLAG_PREEMPTOR;
}

static bool is_out_of_work(const struct preemption *preemption)
{
    return preemption->has_preempted ? preemption->work > MOST_PREEMPTION_WORK
                                     : preemption->slurm_rules && preemption->work > MOST_VAIN_WORK;
}

bool preempt_is_possible(const struct pass *pass, uint32_t job)
{
    const struct job_partition *job_part =
        pass->preemptible_count ? &pass->job_scheds[job].job_part : NULL;
    while (job_part && !is_preemptor(pass, pass_job(pass, job), job_part))
        job_part = job_part->next;
    return job_part;
}

/* A preemptor can use only nodes that have a possible victim or an idle CPU. On a busy cluster
 * those are often few. */
static void find_useful_nodes(struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    for (uint32_t i = 0; i < cluster->snapshot->partition_count; i++)
        if (cluster->snapshot->partitions[i].jobs_per_cpu)
            return;
    uint64_t *useful = pass->preemption->useful_nodes = cluster_new_bitmap(cluster);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const struct node_state *node_state = &cluster->node_states[node];
        int64_t kept = 0;
        for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next)
            if (alloc->kind == ALLOC_RUNNING &&
                !pass->job_scheds[alloc->job].running_job->preemptible)
                kept += alloc->share->cpus;
        if (kept < node_state->cpus)
            bitmap_add(useful, node);
    }
}

static bool is_running(const struct pass *pass, uint32_t job)
{
    return pass_job(pass, job)->state == JOB_RUNNING;
}

static void free_licenses(struct pass *pass, uint32_t job)
{
    const struct running_job *running_job = pass->job_scheds[job].running_job;
    int64_t now = pass->cluster.now;
    licenses_change(&pass->cluster, running_job->licenses, now, now + running_job->seconds_left, 1);
}

static bool suspends(const struct pass *pass, uint32_t victim)
{
    return pass->job_scheds[victim].running_job->method == PREEMPT_SUSPEND;
}

/* Once the preemptor is allocated, moves its victims' remaining time to after it. */
static uint32_t postpone(struct pass *pass, const struct victims *victims)
{
    for (uint32_t i = 0; i < victims->count; i++) {
        if (is_running(pass, victims->jobs[i]) && suspends(pass, victims->jobs[i])) {
            victim_give_up(pass, victims->jobs[i], ALLOC_ALL);
            free_licenses(pass, victims->jobs[i]);
            resume_resv_add(pass, victims->jobs[i]);
        }
    }
    pass->preemption->work += resume_resv_count(pass);
    return resume_resv_settle(pass);
}

/* The first of the jobs gets all the victims. */
static void record(struct pass *pass, const uint32_t *jobs, const struct place *places,
                   uint32_t job_count, struct victims *victims)
{
    uint32_t *taken = arena_alloc(&pass->cluster.arena, victims->count, sizeof *taken), count = 0;
    for (uint32_t i = 0; i < victims->count; i++) {
        uint32_t victim = victims->jobs[i];
        if (!is_running(pass, victim))
            continue;
        taken[count++] = victim;
        pass->job_scheds[victim].action = pass->plan->action_count + 1;
        /* A victim that is suspended got its decision with its resume reservation. */
        if (!suspends(pass, victim))
            decide_preempt(pass, victim, 0);
        struct task_map map = pass_job(pass, victim)->map;
        for (uint32_t s = 0; s < map.count; s++) {
            /* What a killed job leaves is not free until it has finished ending. */
            struct node_state *node_state = &pass->cluster.node_states[map.shares[s].node];
            if (!suspends(pass, victim))
                node_state->closed_until = max64(node_state->closed_until, pass->cluster.now + 1);
            node_order_update(&pass->order, &pass->cluster, map.shares[s].node);
        }
    }
    for (uint32_t i = 0; i < job_count; i++)
        try_start_record(pass, jobs[i], &places[i], i ? NULL : taken, i ? 0 : count);
    for (uint32_t i = 0, displaced;
         i < pass->plan->queue_length && (displaced = resume_resv_displaced_job(pass)) != NO_JOB;
         i++)
        priority_resv_reschedule(pass, displaced);
    pass->preemption->has_preempted = true;
    free(victims->jobs);
}

/* `culprit` is a suspended job that would now delay a priority reservation. This excludes it from
 * the preemptor's next try. Returns false if another try cannot succeed. */
static bool spare(struct pass *pass, uint32_t job, const struct victims *victims, uint32_t culprit)
{
    bool any = false;
    for (uint32_t i = 0; i < victims->count; i++)
        any |= victims->jobs[i] == culprit;
    /* If the culprit is not one of these victims, it is delayed by one of them or by the preemptor
     * itself. Then all of them are excluded. */
    for (uint32_t i = 0; i < victims->count; i++)
        if (!any || victims->jobs[i] == culprit)
            pass->job_scheds[victims->jobs[i]].running_job->exempt_from = job + 1;
    return victims->count > 0;
}

enum preempt_result {
    PREEMPTED,
    NO_VICTIMS,
    NOT_ALLOWED
};

/* A preemption that has been allocated, but not recorded. */
struct takeover {
    struct place place;
    struct victims victims;
};

/* The search for victims is on `nodes`, unless Slurm has made a `choice`. */
static enum preempt_result preempt_in(struct pass *pass, const struct start_attempt *attempt,
                                      const uint64_t *nodes, const struct slurm_choice *choice,
                                      struct takeover *takeover)
{
    struct place *place = &takeover->place;
    struct victims *victims = &takeover->victims;
    struct select_request select = select_request_of(attempt->job, place->job_part);
    for (enum preempt_result outcome = NO_VICTIMS;; outcome = NOT_ALLOWED) {
        struct trial trial = cluster_begin(&pass->cluster);
        if (!(choice
                  ? victims_take_slurms(pass, attempt->index, &select, choice, victims, &place->map)
                  : victims_find(pass, attempt->index, &select, nodes, PARTS_BY_METHOD, victims,
                                 &place->map))) {
            victims_rollback(pass, &trial, victims);
            return outcome;
        }
        struct reason why;
        if (!try_start_map_within_limits(pass, attempt, place->job_part, place->map, &why)) {
            victims_rollback(pass, &trial, victims);
            return NOT_ALLOWED;
        }
        place->map = place_keep(pass, place->map);
        place_allocate(pass, attempt->index, place, ALLOC_STARTED);
        uint32_t culprit = postpone(pass, victims);
        if (culprit == NO_JOB) {
            cluster_commit(&pass->cluster, &trial);
            return PREEMPTED;
        }
        bool may_retry = spare(pass, attempt->index, victims, culprit);
        victims_rollback(pass, &trial, victims);
        pass->preemption->work += resume_resv_count(pass);
        if (!may_retry || pass->preemption->work > MOST_PREEMPTION_WORK)
            return NOT_ALLOWED;
    }
}

static bool lacks_gres(const struct cluster *cluster, const struct shape *shape,
                       const struct node_share *share)
{
    const struct node_state *node_state = &cluster->node_states[share->node];
    for (uint32_t i = 0; i < shape->gres->count; i++) {
        const struct resource *gres = &shape->gres->items[i];
        if (node_state->profile.cells[node_gres_column(node_state, gres->word)] <
            resource_amount(gres, share->tasks, share->job_gres))
            return true;
    }
    return false;
}

/* Whether the job would fit if suspending freed more than CPUs. */
static enum reason_code kept_by_victims(struct pass *pass, uint32_t job,
                                        const struct select_request *select, const uint64_t *nodes)
{
    struct victims victims;
    struct task_map map;
    if (!pass->preemption->may_suspend)
        return REASON_NONE;
    struct trial trial = cluster_begin(&pass->cluster);
    bool found = victims_find(pass, job, select, nodes, ALLOC_ALL, &victims, &map);
    victims_rollback(pass, &trial, &victims);
    if (!found)
        return REASON_NONE;
    for (uint32_t i = 0; i < map.count; i++)
        if (lacks_gres(&pass->cluster, select->shape, &map.shares[i]))
            return REASON_PREEMPT_GRES;
    return REASON_PREEMPT_MEMORY;
}

static bool preempt_with(struct pass *pass, const struct start_attempt *attempt,
                         struct takeover *takeover)
{
    struct cluster *cluster = &pass->cluster;
    const struct job_partition *job_part = takeover->place.job_part;
    struct shape *shape = job_part->shape;
    struct select_request select = select_request_of(attempt->job, job_part);
    if (!shape->preempt_cache) {
        TRIAL_SAVE(cluster, shape->preempt_cache);
        shape->preempt_cache = arena_alloc(&cluster->arena, 1, sizeof *shape->preempt_cache);
    }
    struct preempt_cache *cache = shape->preempt_cache;
    /* Jobs come in order of priority, so a later one has no more victims than an earlier one. */
    bool has_no_more_victims =
        !pass->preemption->slurm_rules || (cache->qos == job_slurm_qos(attempt->job) &&
                                           cache->slurm_priority >= attempt->job->slurm_priority);
    if (has_no_more_victims && failure_cache_applies(cluster, &cache->failure, &select))
        return false;

    TRIAL_SAVE(cluster, *cache);
    if (!has_no_more_victims)
        cache->failure = (struct failure_cache){0};
    cache->qos = job_slurm_qos(attempt->job);
    cache->slurm_priority = attempt->job->slurm_priority;
    bool hopeless = !(attempt->job->flags & JOB_FORCED);
    cache->wait_reason = REASON_NONE;
    for (uint32_t i = 0; i < shape->eligible->placement_set_count; i++) {
        const struct placement_set *placement_set = &shape->eligible->placement_sets[i];
        enum preempt_result outcome =
            preempt_in(pass, attempt, placement_set->nodes, NULL, takeover);
        if (outcome == PREEMPTED)
            return true;
        hopeless &= outcome == NO_VICTIMS;
        if (outcome == NO_VICTIMS && !cache->wait_reason && !placement_set->preferred_only)
            cache->wait_reason =
                kept_by_victims(pass, attempt->index, &select, placement_set->nodes);
    }
    if (hopeless)
        cache->failure = failure_cache_for(cluster, &select);
    return false;
}

static bool find_takeover(struct pass *pass, const struct start_attempt *attempt,
                          struct takeover *takeover, struct reason *why)
{
    if (is_out_of_work(pass->preemption))
        return false;
    if (pass->preemption->slurm_rules && !pass->preemption->useful_nodes)
        find_useful_nodes(pass);
    for (const struct job_partition *job_part = attempt->job_parts; job_part;
         job_part = job_part->next) {
        const struct shape *shape = job_part->shape;
        struct reason limit;
        if (!is_preemptor(pass, attempt->job, job_part) ||
            !try_start_within_limits(pass, attempt, job_part, &shape->size, &limit) ||
            licenses_lacking(shape->licenses, pass->cluster.now, job_seconds(attempt->job)))
            continue;
        takeover->place = (struct place){.job_part = job_part, .time = pass->cluster.now};
        if (shape->chooser) {
            const struct slurm_choice *choice = slurm_choice_with_victims(job_part);
            if (choice && preempt_in(pass, attempt, NULL, choice, takeover) == PREEMPTED)
                return true;
            continue;
        }
        if (preempt_with(pass, attempt, takeover))
            return true;
        if (shape->preempt_cache->wait_reason) {
            *why = (struct reason){.code = shape->preempt_cache->wait_reason};
            if (why->code == REASON_PREEMPT_MEMORY)
                why->wanted = shape->size.memory_mb;
            else
                why->name = cluster_text(&pass->cluster, attempt->job->request.gres_per_job
                                                             ? attempt->job->request.gres_per_job
                                                             : attempt->job->request.gres_per_node);
        }
    }
    return false;
}

bool preempt_for(struct pass *pass, const struct start_attempt *attempt, struct reason *why)
{
    struct takeover takeover;
    if (!find_takeover(pass, attempt, &takeover, why))
        return false;
    record(pass, &attempt->index, &takeover.place, 1, &takeover.victims);
    return true;
}

bool preempt_make_room(struct pass *pass, const struct start_attempt *attempt, struct place *place,
                       struct victims *victims, struct reason *why)
{
    struct takeover takeover;
    if (!find_takeover(pass, attempt, &takeover, why))
        return false;
    *place = takeover.place;
    place_deallocate(pass, attempt->index, place, ALLOC_STARTED);
    for (uint32_t i = 0; i < takeover.victims.count; i++)
        *APPEND(victims->jobs, victims->count) = takeover.victims.jobs[i];
    free(takeover.victims.jobs);
    return true;
}

bool preempt_start_together(struct pass *pass, const uint32_t *jobs, const struct place *places,
                            uint32_t count, struct victims *victims)
{
    struct trial trial = cluster_begin(&pass->cluster);
    for (uint32_t i = 0; i < victims->count; i++)
        victim_give_up(pass, victims->jobs[i], PARTS_BY_METHOD);
    for (uint32_t i = 0; i < count; i++)
        place_allocate(pass, jobs[i], &places[i], ALLOC_STARTED);
    if (postpone(pass, victims) != NO_JOB) {
        victims_rollback(pass, &trial, victims);
        return false;
    }
    cluster_commit(&pass->cluster, &trial);
    record(pass, jobs, places, count, victims);
    return true;
}
