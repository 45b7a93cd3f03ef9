/* Without reservations, small jobs would take each CPU as it becomes free, and a large job would
 * wait forever. So a job that cannot start is allocated at the earliest time at which it fits. This
 * is its priority reservation, which users see as a promised start. Later jobs see that allocation
 * like any other, so they cannot delay it.
 *
 * Example: the cluster has 8 CPUs, and a running job has 6 of them until 10:00. Job A needs all 8,
 * so it is allocated from 10:00. Job B needs 2 CPUs. It starts now if its time limit ends by 10:00,
 * and otherwise it waits.
 *
 * Each pass makes the reservations again, in priority order. With RESERVATIONPOLICY HIGHEST, those
 * of the last pass are first restored, so that a new job with a higher priority must plan around
 * them. When the loop reaches such a job, its reservation is released and made again, so it can
 * move earlier. */
#include "core/sched/priority_resv.h"

#include "core/sched/decision.h"
#include "core/sched/job/job_init.h"
#include "core/sched/job/job_limits.h"
#include "core/sched/job/tres_start.h"
#include "core/sched/resv_depth.h"

/* There is one for each RESERVATIONDEPTH bucket, and a last one for the jobs that are in none. */
struct priority_resvs {
    uint32_t left;     /* how many more jobs may get a reservation */
    uint32_t last_job; /* the last job that got one, or NO_JOB */
};

void priority_resv_init(struct pass *pass)
{
    const struct policy *policy = pass->cluster.policy;
    pass->priority_resvs =
        arena_alloc(&pass->cluster.arena, policy->bucket_count + 1, sizeof *pass->priority_resvs);
    for (uint32_t i = 0; i <= policy->bucket_count; i++)
        pass->priority_resvs[i] = (struct priority_resvs){
            i < policy->bucket_count && !resv_depth_is_slurms(pass) ? policy->buckets[i].depth : 0,
            NO_JOB};
    resv_depth_init(pass);
}

uint32_t priority_resv_last_taker(const struct pass *pass, uint32_t bucket)
{
    return pass->priority_resvs[bucket].left ? NO_JOB : pass->priority_resvs[bucket].last_job;
}

static struct priority_input priority_input_of(const struct pass *pass, uint32_t job)
{
    const struct job_partition *job_part = &pass->job_scheds[job].job_part;
    return job_init_priority_input(pass, pass_job(pass, job), job_part->creds,
                                   &job_part->shape->size);
}

static int64_t waited_seconds(const struct pass *pass, uint32_t job)
{
    return priority_input_of(pass, job).waited_seconds;
}

bool priority_resv_is_firm(const struct pass *pass, uint32_t job)
{
    const struct policy *policy = pass->cluster.policy;
    if (policy->firm_factor > 0 && pass_job(pass, job)->promise_is_firm)
        return true;
    return policy->firm_after_seconds ? waited_seconds(pass, job) >= policy->firm_after_seconds
                                      : policy->firm_factor == 0;
}

/* A starving job's reservation becomes firm only if it is the first on its nodes. A chain of
 * promises, each by time limits, would stop backfill by prediction for days. */
static bool becomes_firm(const struct pass *pass, uint32_t job, struct task_map map)
{
    const struct policy *policy = pass->cluster.policy;
    if (policy->firm_factor == 0)
        return false;
    struct priority_input input = priority_input_of(pass, job);
    if (!priority_is_starving(&policy->priority, &input, policy->firm_factor))
        return false;
    for (uint32_t i = 0; i < map.count; i++)
        for (const struct node_alloc *alloc = pass->cluster.node_states[map.shares[i].node].allocs;
             alloc; alloc = alloc->next)
            if (alloc->kind == ALLOC_RESERVED && alloc->job != job)
                return false;
    return true;
}

static bool past_threshold(const struct pass *pass, uint32_t index)
{
    const struct policy *policy = pass->cluster.policy;
    if (policy->threshold == THRESHOLD_NONE)
        return true;
    const struct job *job = pass_job(pass, index);
    int64_t waited = waited_seconds(pass, index);
    double value = (double)waited;
    if (policy->threshold == THRESHOLD_BYPASS)
        value = job->bypass_count;
    else if (policy->threshold == THRESHOLD_XFACTOR)
        value = (double)(waited + job_seconds(job)) /
                (double)max64(job_seconds(job), policy->priority.xfactor_min_seconds);
    return value >= policy->threshold_value;
}

/* The job may get a reservation in this partition that starts before the result; 0: none. */
static int64_t horizon_in(const struct pass *pass, uint32_t job,
                          const struct job_partition *job_part)
{
    const struct job_sched *sched = &pass->job_scheds[job];
    const struct job_creds *creds = sched->job_part.creds;
    if (sched->keeps_priority_resv || pass_job(pass, job)->flags & JOB_FORCED)
        return TIME_NEVER;
    if (pass->cluster.policy->reservation == RESERVE_NEVER || creds->flags & FLAG_NO_RESERVATION)
        return 0;
    if (creds->flags & FLAG_RESERVE_ALWAYS)
        return TIME_NEVER;
    int64_t horizon = pass->priority_resvs[creds->bucket].left > 0 ? TIME_NEVER
                      : pass->resv_depth ? resv_depth_horizon(pass, job, job_part)
                                         : 0;
    return horizon && past_threshold(pass, job) ? horizon : 0;
}

bool priority_resv_is_allowed(const struct pass *pass, uint32_t job)
{
    const struct job_partition *job_part = &pass->job_scheds[job].job_part;
    while (job_part && !horizon_in(pass, job, job_part))
        job_part = pass->resv_depth ? job_part->next : NULL;
    return job_part;
}

static void use_depth(struct pass *pass, uint32_t job, const struct place *place)
{
    const struct job_creds *creds = pass->job_scheds[job].job_part.creds;
    struct priority_resvs *bucket = &pass->priority_resvs[creds->bucket];
    if (creds->flags & FLAG_RESERVE_ALWAYS || (bucket->left == 0 && !pass->resv_depth))
        return;
    bucket->left -= bucket->left > 0;
    bucket->last_job = job;
    if (pass->resv_depth)
        resv_depth_count_resv(pass, place->job_part, 1);
}

struct place priority_resv_of(const struct pass *pass, uint32_t job)
{
    const struct decision *decision = pass_decision(pass, job);
    const struct job_partition *job_part = &pass->job_scheds[job].job_part;
    while (job_part->creds->credentials != decision->credentials ||
           job_part->shape->key.request.reservation != decision->reservation ||
           job_part->shape->key.license != decision->license ||
           (job_part->shape->chooser != NULL) != decision->slurm_chose)
        job_part = job_part->next;
    return (struct place){job_part, decision->time, decision->map};
}

void priority_resv_deallocate(struct pass *pass, uint32_t job)
{
    struct place place = priority_resv_of(pass, job);
    place_deallocate(pass, job, &place, ALLOC_RESERVED);
}

static void try_last_priority_resv(struct pass *pass, const struct job *job,
                                   const struct job_partition *job_part, int64_t from,
                                   struct place *best)
{
    struct select_request select = select_request_of(job, job_part);
    struct task_map map;
    int64_t time = max64(job->promised_time, from);
    if (time < best->time && place_as_promised(pass, job, &select, time, &map))
        *best = (struct place){job_part, time, place_keep(pass, map)};
}

/* If the old time is no longer possible, for example after an overrun, the job gets the earliest
 * time that is. */
static struct place place_to_keep(struct pass *pass, const struct job *job,
                                  const struct job_partition *job_parts)
{
    struct place place = {.time = TIME_NEVER};
    for (const struct job_partition *job_part = job_parts; job_part; job_part = job_part->next)
        try_last_priority_resv(pass, job, job_part, pass->cluster.now, &place);
    if (place.job_part)
        return place;
    for (const struct job_partition *job_part = job_parts; job_part; job_part = job_part->next)
        place_earliest(pass, job, job_part, pass->cluster.now + 1, &place);
    return place;
}

void priority_resv_restore_all(struct pass *pass)
{
    if (pass->cluster.policy->reservation != RESERVE_HIGHEST)
        return;
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = pass->plan->queue[i];
        if (!pass_job(pass, job)->promised_time || pass_decision(pass, job)->reason.code ||
            !priority_resv_is_firm(pass, job))
            continue;
        struct place place =
            place_to_keep(pass, pass_job(pass, job), &pass->job_scheds[job].job_part);
        if (!place.job_part)
            continue;
        place_allocate(pass, job, &place, ALLOC_RESERVED);
        decide_reserve(pass, job, &place);
        pass->job_scheds[job].keeps_priority_resv = true;
    }
}

void priority_resv_keep(struct pass *pass, uint32_t job, const struct place *place)
{
    place_allocate(pass, job, place, ALLOC_RESERVED);
    decide_reserve(pass, job, place);
    use_depth(pass, job, place);
}

void priority_resv_release(struct pass *pass, uint32_t job)
{
    if (!pass->job_scheds[job].keeps_priority_resv)
        return;
    priority_resv_deallocate(pass, job);
    decide_wait(pass, job, &pass->job_scheds[job].job_part);
}

/* Returns the earliest time for which the job's limits allow a priority reservation, or TIME_NEVER.
 * A job that is over a limit now gets no new reservation. But it keeps its old one if the limit
 * allows it by that time, because a short backfilled job may be using the limit until then. */
static int64_t allowed_by_policy_from(const struct pass *pass, uint32_t index,
                                      const struct job_partition *job_part)
{
    const struct job *job = pass_job(pass, index);
    const struct job_limit_set *limit_set = &job_part->creds->limit_set;
    int64_t now = pass->cluster.now;
    if (!limit_set->active_limits || job->flags & JOB_FORCED)
        return now + 1;
    struct job_usage job_usage = job_usage_of(index, &job_part->shape->size, now, job_seconds(job));
    struct reason why;
    if (!limit_usage_allows_waiting(limit_set, &job_usage, NULL, &why))
        return TIME_NEVER;
    if (limit_usage_allows_priority_resv(limit_set, &job_usage, now))
        return now + 1;
    if (job->promised_time <= now)
        return TIME_NEVER;
    job_usage = job_usage_of(index, &job_part->shape->size, job->promised_time, job_seconds(job));
    return limit_usage_allows_priority_resv(limit_set, &job_usage, now) ? job->promised_time
                                                                        : TIME_NEVER;
}

/* The same, with Slurm's limits too. */
static int64_t allowed_from(const struct pass *pass, uint32_t index,
                            const struct job_partition *job_part)
{
    const struct job *job = pass_job(pass, index);
    const struct tres_limit_set *limits = &job_part->creds->tres_limits;
    int64_t from = allowed_by_policy_from(pass, index, job_part), now = pass->cluster.now;
    if (!limits->count || from == TIME_NEVER)
        return from;
    struct tres_job tres_job = tres_job_of(job, index, job_part, &job_part->shape->size);
    if (tres_limits_allow_priority_resv(limits, &tres_job, now))
        return from;
    return job->promised_time > now &&
                   tres_limits_allow_priority_resv(limits, &tres_job, job->promised_time)
               ? job->promised_time
               : TIME_NEVER;
}

/* A job that takes as many nodes as it can is trimmed to its limits when it starts. One that Slurm
 * places is promised whole nodes, but will use only its part of them. */
static struct job_size size_at(const struct pass *pass, uint32_t job, const struct place *place)
{
    const struct shape *shape = place->job_part->shape;
    return (shape->tasks || !shape->widest) && !shape->chooser
               ? size_of_map(&pass->cluster, pass_job(pass, job), place->map)
               : shape->size;
}

/* The map may be larger than the least that the request needs. */
static bool is_within_limits(const struct pass *pass, uint32_t index, const struct place *place)
{
    const struct job *job = pass_job(pass, index);
    struct job_size size = size_at(pass, index, place);
    struct job_usage job_usage = job_usage_of(index, &size, place->time, job_seconds(job));
    struct reason why;
    const struct tres_limit_set *limits = &place->job_part->creds->tres_limits;
    struct tres_job tres_job = tres_job_of(job, index, place->job_part, &size);
    if (!tres_limits_allow_ever(limits, &tres_job, &why) ||
        !tres_limits_allow_priority_resv(limits, &tres_job, place->time))
        return false;
    return job->flags & JOB_FORCED ||
           (job_limits_allow(pass, job, place->job_part->creds, &size, &why) &&
            limit_usage_allows_priority_resv(&place->job_part->creds->limit_set, &job_usage,
                                             pass->cluster.now));
}

static void record(struct pass *pass, uint32_t job, const struct place *place)
{
    place_allocate(pass, job, place, ALLOC_RESERVED);
    decide_reserve(pass, job, place);
    pass_decision(pass, job)->provisional =
        !priority_resv_is_firm(pass, job) && !becomes_firm(pass, job, place->map);
    struct job_size size = size_at(pass, job, place);
    struct arena *arena = &pass->cluster.arena;
    struct job_usage job_usage = job_usage_of(job, arena_copy(arena, &size, 1, sizeof size),
                                              place->time, job_seconds(pass_job(pass, job)));
    limit_usage_count_priority_resv(&place->job_part->creds->limit_set, &job_usage, arena);
    struct tres_job tres_job = tres_job_of(pass_job(pass, job), job, place->job_part, &size);
    tres_limits_count_priority_resv(&place->job_part->creds->tres_limits, &tres_job, place->time);
}

/* The earliest place before `before` in the partitions from `first` on. */
static struct place find_place(struct pass *pass, uint32_t index, const struct job_partition *first,
                               int64_t before)
{
    const struct job *job = pass_job(pass, index);
    struct place best = {.time = before};
    for (const struct job_partition *job_part = first; job_part; job_part = job_part->next) {
        int64_t horizon = horizon_in(pass, index, job_part);
        int64_t from = horizon ? allowed_from(pass, index, job_part) : TIME_NEVER;
        if (from == TIME_NEVER)
            continue;
        if (pass->resv_depth)
            resv_depth_count_search(pass, index, job_part);
        struct place own = {.time = min64(best.time, horizon)};
        /* If the times are equal, the nodes of the last pass are kept. The reservations that were
         * made around them then stay valid. */
        try_last_priority_resv(pass, job, job_part, from, &own);
        place_earliest(pass, job, job_part, from, &own);
        if (own.job_part)
            best = own;
    }
    return best;
}

bool priority_resv_make(struct pass *pass, uint32_t index)
{
    struct place best = find_place(pass, index, &pass->job_scheds[index].job_part, TIME_NEVER);
    if (!best.job_part || !is_within_limits(pass, index, &best))
        return false;
    record(pass, index, &best);
    if (!pass->job_scheds[index].keeps_priority_resv)
        use_depth(pass, index, &best);
    return true;
}

struct place priority_resv_find(struct pass *pass, uint32_t index, int64_t from)
{
    const struct job *job = pass_job(pass, index);
    struct place best = {.time = TIME_NEVER};
    for (const struct job_partition *job_part = &pass->job_scheds[index].job_part; job_part;
         job_part = job_part->next) {
        int64_t own_from = max64(from, allowed_from(pass, index, job_part));
        if (job->promised_time <= own_from)
            try_last_priority_resv(pass, job, job_part, own_from, &best);
        place_earliest(pass, job, job_part, own_from, &best);
    }
    return best.job_part && is_within_limits(pass, index, &best)
               ? best
               : (struct place){.time = TIME_NEVER};
}

void priority_resv_record(struct pass *pass, uint32_t job, const struct place *place,
                          bool uses_depth)
{
    record(pass, job, place);
    if (uses_depth)
        use_depth(pass, job, place);
}

void priority_resv_improve(struct pass *pass, uint32_t job, const struct job_partition *job_parts)
{
    struct place best = find_place(pass, job, job_parts, pass_decision(pass, job)->time);
    if (!best.job_part || !is_within_limits(pass, job, &best))
        return;
    if (pass->resv_depth) {
        resv_depth_count_resv(pass, priority_resv_of(pass, job).job_part, -1);
        resv_depth_count_resv(pass, best.job_part, 1);
    }
    priority_resv_deallocate(pass, job);
    record(pass, job, &best);
    pass->last_release = UINT32_MAX;
}

void priority_resv_reschedule(struct pass *pass, uint32_t job)
{
    struct place old = priority_resv_of(pass, job),
                 place = {.job_part = old.job_part, .time = TIME_NEVER};
    place_deallocate(pass, job, &old, ALLOC_RESERVED);
    place_earliest(pass, pass_job(pass, job), old.job_part, old.time, &place);
    if (place.time < TIME_NEVER) {
        place_allocate(pass, job, &place, ALLOC_RESERVED);
        decide_reserve(pass, job, &place);
    } else {
        decide_wait(pass, job, old.job_part);
    }
}

bool priority_resv_after_completing(struct pass *pass, uint32_t index)
{
    if (!pass->has_completing)
        return false;
    const struct cluster *cluster = &pass->cluster;
    struct place best = {.time = cluster->now + 2};
    for (const struct job_partition *job_part = &pass->job_scheds[index].job_part; job_part;
         job_part = job_part->next)
        place_earliest(pass, pass_job(pass, index), job_part, allowed_from(pass, index, job_part),
                       &best);
    if (!best.job_part)
        return false;

    /* A job that has overrun also seems about to end, but may not. */
    bool completing = false;
    for (uint32_t i = 0; i < best.map.count; i++) {
        const struct node_state *node_state = &cluster->node_states[best.map.shares[i].node];
        completing |= node_state->closed_until > cluster->now;
        for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next)
            completing |= pass_job(pass, alloc->job)->state == JOB_COMPLETING;
    }
    if (completing)
        record(pass, index, &best);
    return completing;
}
