#include "core/het_job.h"

#include <stdlib.h>
#include <string.h>

#include "core/preempt/preempt.h"
#include "core/sched/decision.h"
#include "core/sched/job/job_init.h"
#include "core/sched/job/time_min.h"
#include "core/sched/job/tres_start.h"
#include "core/sched/priority_resv.h"
#include "core/sched/slurm_choice.h"

enum {
    /* Each step of the search for a common time moves it past at least one job's end. */
    MOST_SEARCH_STEPS = 1000
};

/* Until then a component keeps its nodes from the others. */
#define SET_ASIDE_UNTIL (TIME_NEVER - 1)

struct het_job {
    uint32_t leader; /* the key */
    uint32_t count, found;
    uint32_t *jobs;       /* by offset */
    uint32_t last;        /* in the queue */
    bool is_ready;        /* no component is missing or blocked */
    uint32_t *order;      /* offsets, in the order in which they pick their nodes */
    struct place *places; /* by offset */
    /* For a job that is only being tried, in place of `jobs`. */
    const struct start_attempt *tried;
    bool lacks_nodes; /* each component would fit some time, but not on nodes of its own */
};

static struct het_job *het_job_of(struct pass *pass, uint32_t job)
{
    return memo_find(&pass->het_jobs, &pass_job(pass, job)->het_leader, sizeof(uint32_t));
}

struct job_list het_job_components(struct pass *pass, uint32_t job)
{
    const struct het_job *het = pass_job(pass, job)->het_leader ? het_job_of(pass, job) : NULL;
    return het && het->found == het->count ? (struct job_list){het->jobs, het->count}
                                           : (struct job_list){0};
}

static void share_reason(struct pass *pass, const struct het_job *het, struct reason reason)
{
    for (uint32_t i = 0; i < het->count; i++)
        if (het->jobs[i] != NO_JOB)
            pass_decision(pass, het->jobs[i])->reason = reason;
}

static void add_component(struct pass *pass, uint32_t index)
{
    struct cluster *cluster = &pass->cluster;
    const struct job *job = pass_job(pass, index);
    bool is_new;
    struct het_job *het = cluster_memo_get(cluster, &pass->het_jobs, &job->het_leader,
                                           sizeof job->het_leader, sizeof *het, &is_new);
    if (is_new) {
        /* One more than the queue could hold shows that some are missing. */
        het->count = min32(job->het_size, pass->plan->queue_length + 1);
        het->jobs = arena_alloc(&cluster->arena, het->count, sizeof *het->jobs);
        het->order = arena_alloc(&cluster->arena, het->count, sizeof *het->order);
        het->places = arena_alloc(&cluster->arena, het->count, sizeof *het->places);
        for (uint32_t i = 0; i < het->count; i++) {
            het->jobs[i] = NO_JOB;
            het->order[i] = i;
        }
    }
    het->last = index;
    if (job->het_offset < het->count && het->jobs[job->het_offset] == NO_JOB) {
        het->jobs[job->het_offset] = index;
        het->found++;
    } else {
        pass_decision(pass, index)->reason = (struct reason){.code = REASON_COMPONENTS};
    }
}

/* The job's reason is the most lasting of its components' own. */
static void settle_reason(struct pass *pass, struct het_job *het)
{
    struct reason worst = {0};
    for (uint32_t i = 0; i < het->count; i++) {
        struct reason own =
            het->jobs[i] == NO_JOB ? worst : pass_decision(pass, het->jobs[i])->reason;
        if (reason_group(own.code) > reason_group(worst.code))
            worst = own;
    }
    het->is_ready = !worst.code && het->count && het->found == het->count;
    share_reason(pass, het, worst.code ? worst : (struct reason){.code = REASON_COMPONENTS});
}

void het_jobs_gather(struct pass *pass)
{
    const struct plan *plan = pass->plan;
    for (uint32_t i = 0; pass->has_het_jobs && i < plan->queue_length; i++)
        if (pass_job(pass, plan->queue[i])->het_leader)
            add_component(pass, plan->queue[i]);
    for (uint32_t i = 0; i < pass->het_jobs.capacity; i++)
        if (pass->het_jobs.slots[i].item)
            settle_reason(pass, pass->het_jobs.slots[i].item);
}

static struct start_attempt component_at(const struct pass *pass, const struct het_job *het,
                                         uint32_t offset)
{
    return het->jobs ? queued_job_attempt(pass, het->jobs[offset]) : het->tried[offset];
}

/* With --time-min, it may have been granted more than its least. */
static int64_t seconds_of(const struct pass *pass, const struct start_attempt *component)
{
    int64_t granted =
        component->index == NO_JOB ? 0 : pass_decision(pass, component->index)->limit_seconds;
    return max64(job_seconds(component->job), granted);
}

/* Within a trial: takes the component's licenses, and closes its nodes to the other components. */
static void set_aside(struct pass *pass, const struct start_attempt *component,
                      const struct place *place)
{
    struct cluster *cluster = &pass->cluster;
    const struct shape *shape = place->job_part->shape;
    struct alloc_owner owner = {.user = place->job_part->creds->credentials[CRED_USER],
                                .access = shape->key.access,
                                .alone = true};
    struct node_alloc alloc = {.start = place->time,
                               .end = SET_ASIDE_UNTIL,
                               .job = component->index,
                               .kind = place->time > cluster->now ? ALLOC_RESERVED : ALLOC_STARTED,
                               .parts = ALLOC_CPUS,
                               .gres = shape->gres,
                               .alloc_owner = arena_copy(&cluster->arena, &owner, 1, sizeof owner)};
    for (uint32_t i = 0; i < place->map.count; i++) {
        alloc.share = &place->map.shares[i];
        allocation_add(cluster, &alloc);
    }
    licenses_change(cluster, shape->licenses, place->time,
                    place->time + job_seconds(component->job), -1);
}

/* The earlier components may have taken the only nodes that this one can use. */
static void move_to_front(struct het_job *het, uint32_t turn)
{
    uint32_t offset = het->order[turn];
    memmove(het->order + 1, het->order, turn * sizeof *het->order);
    het->order[0] = offset;
}

static bool counts_towards(const struct place *place, const struct limit_usage *limit_usage)
{
    const struct job_limit_set *limit_set = &place->job_part->creds->limit_set;
    for (size_t i = 0; i < COUNT_OF(limit_set->items); i++)
        if (limit_set->items[i] == limit_usage)
            return true;
    return false;
}

static struct job_size size_towards(struct pass *pass, const struct het_job *het,
                                    const struct limit_usage *limit_usage)
{
    struct job_size total = {0};
    for (uint32_t i = 0; i < het->count; i++) {
        if (!counts_towards(&het->places[i], limit_usage))
            continue;
        struct job_size size =
            size_of_map(&pass->cluster, component_at(pass, het, i).job, het->places[i].map);
        total.cpus += size.cpus;
        total.nodes += size.nodes;
        total.memory_mb += size.memory_mb;
        total.pe += size.pe;
    }
    return total;
}

/* Each component is within the policy's limits by itself, but they add up. Slurm's limits are
 * counted as the components are placed. */
static bool sum_is_within_limits(struct pass *pass, const struct het_job *het, bool hard,
                                 struct reason *why)
{
    for (uint32_t i = 0; i < het->count; i++) {
        const struct start_attempt component = component_at(pass, het, i);
        const struct job_limit_set *all = &het->places[i].job_part->creds->limit_set;
        for (struct active_limit *limit = all->active_limits;
             limit && limit < all->active_limits_end && !(component.job->flags & JOB_FORCED);
             limit++) {
            struct job_limit_set one = *all;
            one.active_limits = limit;
            one.active_limits_end = limit + 1;
            struct job_size size = size_towards(pass, het, limit->limit_usage);
            struct job_usage usage = job_usage_of(component.index, &size, pass->cluster.now,
                                                  seconds_of(pass, &component));
            if (!limit_usage_allows_running(&one, &usage, hard, why) ||
                !limit_usage_keeps_priority_resvs(&one, &usage, why))
                return false;
        }
    }
    return true;
}

/* Within a trial. */
static void count_under_slurms_limits(struct pass *pass, const struct start_attempt *component,
                                      const struct place *place)
{
    struct job_size size = size_of_map(&pass->cluster, component->job, place->map);
    struct tres_job tres_job =
        tres_job_of(component->job, component->index, place->job_part, &size);
    tres_job.seconds = seconds_of(pass, component);
    tres_limits_count_started(&place->job_part->creds->tres_limits, &tres_job, tres_job.seconds);
}

static bool place_now_by_any_means(struct pass *pass, const struct start_attempt *attempt,
                                   struct place *place, struct victims *victims, struct reason *why)
{
    if (try_start(pass, attempt, place, why)) {
        place->map = place_keep(pass, place->map);
        return true;
    }
    return victims && reason_group(why->code) == GROUP_QUEUED && why->code != REASON_NO_BACKFILL &&
           preempt_is_possible(pass, attempt->index) &&
           preempt_make_room(pass, attempt, place, victims, why);
}

/* Returns how many components found a place, in turn. `victims` is NULL if none may be taken. */
static uint32_t place_all_now(struct pass *pass, struct het_job *het, bool hard,
                              struct victims *victims, struct reason *why)
{
    struct trial trial = cluster_begin(&pass->cluster);
    uint32_t turn = 0;
    if (victims)
        victims->count = 0;
    for (; turn < het->count; turn++) {
        struct place *place = &het->places[het->order[turn]];
        struct start_attempt attempt = component_at(pass, het, het->order[turn]);
        attempt.hard_limits = hard;
        if (!place_now_by_any_means(pass, &attempt, place, victims, why))
            break;
        set_aside(pass, &attempt, place);
        count_under_slurms_limits(pass, &attempt, place);
    }
    cluster_rollback(&pass->cluster, &trial);
    return turn;
}

static bool find_places_now(struct pass *pass, struct het_job *het, bool hard,
                            struct victims *victims, struct reason *why)
{
    uint32_t placed = place_all_now(pass, het, hard, victims, why);
    for (uint32_t tries = 1; placed && placed < het->count && tries <= het->count; tries++) {
        move_to_front(het, placed);
        placed = place_all_now(pass, het, hard, victims, why);
    }
    return placed == het->count && sum_is_within_limits(pass, het, hard, why);
}

/* A component with --time-min gets only the time that the others leave it. */
static void grant_time(struct pass *pass, const struct het_job *het, uint32_t offset)
{
    struct trial trial = cluster_begin(&pass->cluster);
    for (uint32_t i = 0; i < het->count; i++) {
        if (i == offset)
            continue;
        place_allocate(pass, het->jobs[i], &het->places[i], ALLOC_STARTED);
        struct start_attempt other = component_at(pass, het, i);
        count_under_slurms_limits(pass, &other, &het->places[i]);
    }
    int64_t seconds = time_min_most_at(pass, het->jobs[offset], &het->places[offset]);
    cluster_rollback(&pass->cluster, &trial);

    struct reason why;
    pass_decision(pass, het->jobs[offset])->limit_seconds = seconds;
    if (!sum_is_within_limits(pass, het, true, &why))
        pass_decision(pass, het->jobs[offset])->limit_seconds =
            job_seconds(pass_job(pass, het->jobs[offset]));
}

static bool start_all(struct pass *pass, struct het_job *het, bool hard, struct reason *why)
{
    if (!find_places_now(pass, het, hard, NULL, why))
        return false;
    for (uint32_t i = 0; i < het->count; i++)
        if (pass_job(pass, het->jobs[i])->min_limit_seconds)
            grant_time(pass, het, i);
    for (uint32_t i = 0; i < het->count; i++)
        queued_job_start(pass, het->jobs[i], &het->places[i]);
    return true;
}

/* Returns how many components can start at `*time`, in turn. Moves it on to when the next can. */
static uint32_t place_all_at(struct pass *pass, struct het_job *het, int64_t *time)
{
    struct trial trial = cluster_begin(&pass->cluster);
    uint32_t turn = 0;
    for (int64_t wanted = *time; turn < het->count; turn++) {
        uint32_t job = het->jobs[het->order[turn]];
        struct place *place = &het->places[het->order[turn]];
        *place = priority_resv_find(pass, job, wanted);
        *time = place->time;
        if (*time != wanted)
            break;
        struct start_attempt component = queued_job_attempt(pass, job);
        set_aside(pass, &component, place);
    }
    cluster_rollback(&pass->cluster, &trial);
    return turn;
}

/* A component that fails gets the first pick at the same time. Only when all have had that, or the
 * first itself fails, is a later time tried. */
static bool find_common_time(struct pass *pass, struct het_job *het)
{
    int64_t time = pass->cluster.now + 1, soonest = TIME_NEVER;
    for (uint32_t step = 0, tries = 0; step < MOST_SEARCH_STEPS && time < SET_ASIDE_UNTIL; step++) {
        int64_t next = time;
        uint32_t placed = place_all_at(pass, het, &next);
        if (placed == het->count)
            return true;
        move_to_front(het, placed);
        soonest = placed ? min64(soonest, next) : next;
        if (!placed || ++tries == het->count) {
            time = soonest;
            soonest = TIME_NEVER;
            tries = 0;
        }
    }
    het->lacks_nodes = time == SET_ASIDE_UNTIL;
    return false;
}

static bool preempt_for_all(struct pass *pass, struct het_job *het)
{
    bool may_preempt = false;
    for (uint32_t i = 0; i < het->count; i++)
        may_preempt |= preempt_is_possible(pass, het->jobs[i]);
    /* Jobs that are ending anyway may make the room. */
    if (!may_preempt || (pass->has_completing && find_common_time(pass, het) &&
                         het->places[0].time == pass->cluster.now + 1))
        return false;
    struct victims victims = {0};
    struct reason why;
    if (!find_places_now(pass, het, false, &victims, &why)) {
        free(victims.jobs);
        return false;
    }
    if (!preempt_start_together(pass, het->jobs, het->places, het->count, &victims))
        return false;
    pass->last_release = pass_decision(pass, het->last)->position;
    return true;
}

/* A limit on a later component outlasts the lack of room that stopped an earlier one. */
static void prefer_a_limit(struct pass *pass, const struct het_job *het, struct reason *why)
{
    for (uint32_t i = 0; i < het->count && reason_group(why->code) == GROUP_QUEUED; i++) {
        struct start_attempt attempt = queued_job_attempt(pass, het->jobs[i]);
        const struct job_partition *job_part = attempt.job_parts;
        struct reason limit = {0};
        while (job_part &&
               !try_start_within_limits(pass, &attempt, job_part, &job_part->shape->size, &limit))
            job_part = job_part->next;
        if (!job_part)
            *why = limit;
    }
}

static int64_t least_cpus(const struct pass *pass, const struct het_job *het)
{
    int64_t cpus = 0;
    for (uint32_t i = 0; i < het->count; i++)
        cpus += pass->job_scheds[het->jobs[i]].job_part.shape->size.cpus;
    return cpus;
}

void het_job_take_turn(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct het_job *het = het_job_of(pass, job);
    struct reason why = {0};
    if (job != het->last || !het->is_ready || start_all(pass, het, false, &why))
        return;
    prefer_a_limit(pass, het, &why);
    if (reason_group(why.code) == GROUP_QUEUED && preempt_for_all(pass, het))
        return;
    if (why.code == REASON_RESOURCES && !why.parameter)
        why.wanted = least_cpus(pass, het);
    share_reason(pass, het, why);
    for (uint32_t i = 0; i < het->count; i++)
        for (const struct job_partition *job_part = &pass->job_scheds[het->jobs[i]].job_part;
             job_part; job_part = job_part->next)
            if (job_part->shape->chooser)
                slurm_choice_ask(pass, het->jobs[i], job_part);
    bool promised = reason_group(why.code) == GROUP_QUEUED && priority_resv_is_allowed(pass, job) &&
                    find_common_time(pass, het);
    if (het->lacks_nodes)
        share_reason(pass, het,
                     (struct reason){.code = REASON_COMPONENTS, .parameter = ABOUT_NODES_TOGETHER});
    for (uint32_t i = 0; i < het->count; i++) {
        if (promised)
            priority_resv_record(pass, het->jobs[i], &het->places[i], het->jobs[i] == job);
        queued_job_leave_waiting(pass, het->jobs[i], over_soft);
    }
}

void het_job_try_under_hard_limits(struct pass *pass, uint32_t job)
{
    struct reason why;
    if (pass_decision(pass, job)->kind == DECISION_WAIT)
        (void)start_all(pass, het_job_of(pass, job), true, &why);
}

bool het_job_would_start(struct pass *pass, const struct start_attempt *components, uint32_t count,
                         struct place *places, struct reason *why)
{
    struct het_job het = {.count = count, .tried = components, .places = places};
    het.order = arena_alloc(&pass->cluster.arena, count, sizeof *het.order);
    for (uint32_t i = 0; i < count; i++)
        het.order[i] = i;
    return find_places_now(pass, &het, true, NULL, why);
}

static void review(struct pass *pass, const struct het_job *het)
{
    const struct decision *first = pass_decision(pass, het->jobs[0]);
    bool agree = true;
    for (uint32_t i = 1; i < het->count; i++)
        agree &= pass_decision(pass, het->jobs[i])->time == first->time;
    for (uint32_t i = 0; i < het->count && !agree; i++) {
        if (pass_decision(pass, het->jobs[i])->kind != DECISION_RESERVE)
            continue;
        priority_resv_deallocate(pass, het->jobs[i]);
        decide_wait(pass, het->jobs[i], &pass->job_scheds[het->jobs[i]].job_part);
    }
    share_reason(pass, het, first->reason);
}

void het_jobs_review(struct pass *pass)
{
    for (uint32_t i = 0; i < pass->het_jobs.capacity; i++) {
        const struct het_job *het = pass->het_jobs.slots[i].item;
        if (het && het->is_ready)
            review(pass, het);
    }
}
