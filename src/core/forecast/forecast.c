#include "core/forecast/forecast.h"

#include <stdlib.h>

#include <wikisched/core/predict.h>

#include "core/forecast/dependencies.h"
#include "core/forecast/limit_room.h"
#include "core/forecast/node_pool.h"

/* This limits the work. Later jobs may use the gaps that the first ones leave, but among themselves
 * they only add up their CPU time. */
enum {
    MOST_FITTED = 500
};

struct forecast {
    struct pass *pass;
    struct arena arena;
    struct node_pools pools;
    struct limit_rooms limits;
    struct forecast_run *runs; /* by job */
    uint32_t fitted;
};

/* A waiting job while it is being placed. */
struct candidate {
    const struct job *job;
    const struct job_partition *job_parts;
    enum reason_code reason;
    struct turn from;
    int64_t promise; /* in seconds from now, or 0 */
};

static int64_t run_seconds(const struct job *job, enum basis basis)
{
    int64_t limit = job_seconds(job);
    return basis == BY_LIMITS || job->predicted_seconds <= 0 ? limit
                                                             : min64(job->predicted_seconds, limit);
}

static bool is_foreseeable(const struct job *job, const struct job_partition *job_parts,
                           const struct reason *reason)
{
    if (job->blocks & ~(uint32_t)(BLOCK_DEPENDENCY | BLOCK_ARRAY_THROTTLE) ||
        job_parts->shape->wait_reason.code)
        return false;
    switch (reason->code) {
    case REASON_DEFERRED:
    case REASON_SUSPEND_FAILED:
    case REASON_DEPENDENCY:
    case REASON_BEGIN_TIME:
    case REASON_ARRAY_THROTTLE:
    case REASON_WAITING_LIMIT:
        return true;
    case REASON_LIMIT:
        return !limit_rooms_is_budget(reason);
    default:
        return reason_group(reason->code) == GROUP_QUEUED;
    }
}

static struct candidate candidate_of(const struct pass *pass, const struct job *job,
                                     const struct job_partition *job_parts, enum reason_code reason)
{
    int64_t from = max64(max64(job->begin_time, job->deferred_until) - pass->cluster.now, 1);
    return (struct candidate){job, job_parts, reason, {{from, from}}, 0};
}

static int64_t gap_in_pool(struct pool_demand *demand, const struct candidate *candidate,
                           enum basis basis, int64_t from)
{
    const struct node_pool *pool = demand->pool;
    int64_t cpus = demand->shares[0].cpus, seconds = run_seconds(candidate->job, basis);
    /* The planner has just found that the job does not fit. If the pool seems to have room, that
     * room is in pieces that the job cannot use. */
    bool queued = reason_group(candidate->reason) == GROUP_QUEUED;
    if (queued)
        from = max64(from, pool->first_release[basis]);
    if (candidate->reason == REASON_RESOURCES)
        cpus += pool->idle_cpus >= cpus ? pool->idle_cpus : 0;
    bool is_plain = queued && from <= max64(pool->first_release[basis], 1);
    struct pool_gap *last = &demand->last_gap[basis];
    if (last->seconds <= seconds && last->cpus <= cpus)
        from = max64(from, last->time);
    int64_t time = capacity_earliest(&pool->free[basis], cpus, from, seconds);
    if (is_plain)
        *last = (struct pool_gap){cpus, seconds, time};
    return time;
}

/* The job's claims on limits must have been made. */
static int64_t first_gap(const struct forecast *forecast, struct pool_demand *demand,
                         const struct candidate *candidate, enum basis basis)
{
    const struct limit_rooms *limits = &forecast->limits;
    int64_t time = candidate->from.wait[basis], seconds = run_seconds(candidate->job, basis);
    if (forecast->fitted == MOST_FITTED) {
        time = max64(time, capacity_backlog(&demand->pool->free[basis]));
        for (uint32_t i = 0; i < limits->claim_count; i++)
            time = max64(time, capacity_backlog(&limits->claims[i].room[basis]));
    }
    for (int64_t before = -1; time != before;) {
        before = time = gap_in_pool(demand, candidate, basis, time);
        for (const struct limit_claim *claim = limits->claims;
             claim < END_OF(limits->claims, limits->claim_count); claim++)
            if (claim->binds)
                time = capacity_earliest(&claim->room[basis], claim->amount, time, seconds);
    }
    return time;
}

/* Leaves the claims of the partition in which the job would start first. */
static struct pool_demand *find_turn(struct forecast *forecast, const struct candidate *candidate,
                                     struct turn *turn)
{
    const struct job_partition *best = NULL;
    struct pool_demand *best_demand = NULL;
    for (const struct job_partition *part = candidate->job_parts; part; part = part->next) {
        struct pool_demand *demand = node_pools_demand(&forecast->pools, part->shape);
        node_pools_share_out(&forecast->pools, demand);
        limit_rooms_claim(&forecast->limits, candidate->job, part);
        struct turn own;
        own.wait[BY_LIMITS] = first_gap(forecast, demand, candidate, BY_LIMITS);
        own.wait[BY_PREDICTIONS] =
            min64(first_gap(forecast, demand, candidate, BY_PREDICTIONS), own.wait[BY_LIMITS]);
        if (candidate->promise)
            own = turn_moved_to(own, candidate->promise);
        if (!best || own.wait[BY_PREDICTIONS] < turn->wait[BY_PREDICTIONS]) {
            best = part;
            best_demand = demand;
            *turn = own;
        }
    }
    if (best && best->next)
        limit_rooms_claim(&forecast->limits, candidate->job, best);
    return best_demand;
}

/* How many tasks of an array could run side by side. */
static int64_t tasks_at_once(const struct forecast *forecast, const struct pool_demand *demand)
{
    int64_t tasks = demand->pool->cpus / demand->shares[0].cpus;
    for (uint32_t i = 0; i < forecast->limits.claim_count; i++) {
        const struct limit_claim *claim = &forecast->limits.claims[i];
        tasks = min64(tasks, claim->allowed / max64(claim->amount, 1));
    }
    return max64(tasks, 1);
}

static void take(struct forecast *forecast, struct capacity *capacity, bool fitted, int64_t start,
                 int64_t end, int64_t amount)
{
    if (fitted)
        capacity_take(capacity, &forecast->arena, start, end, amount);
    else
        capacity_add_backlog(capacity, end - start, amount);
}

/* The tasks of its array that are not listed follow the job. They count as one block, which is as
 * wide as they are on average. */
static void place(struct forecast *forecast, uint32_t index, const struct candidate *candidate)
{
    struct forecast_run *run = &forecast->runs[index];
    const struct pool_demand *demand = find_turn(forecast, candidate, &run->start);
    int64_t tasks = 1 + (int64_t)candidate->job->array_rest;
    bool fitted = forecast->fitted < MOST_FITTED;
    forecast->fitted += fitted;
    for (enum basis basis = 0; basis < BASES; basis++) {
        int64_t start = run->start.wait[basis], seconds = run_seconds(candidate->job, basis);
        int64_t end = run->end.wait[basis] =
            tasks == 1 ? start + seconds
                       : capacity_end_of_tasks(&demand->pool->free[basis], start,
                                               demand->shares[0].cpus, seconds, tasks,
                                               min64(tasks, tasks_at_once(forecast, demand)));
        double width = (double)tasks * (double)seconds / (double)(end - start);
        for (uint32_t i = 0; i < demand->share_count; i++) {
            const struct pool_share *share = &demand->shares[i];
            /* A backlog fills a whole pool, which the jobs of a smaller pool cannot do. */
            if (fitted || share->pool->node_count <= demand->pool->node_count)
                take(forecast, &share->pool->free[basis], fitted, start, end,
                     (int64_t)(width * (double)share->cpus));
        }
        for (uint32_t i = 0; i < forecast->limits.claim_count; i++)
            take(forecast, &forecast->limits.claims[i].room[basis], fitted, start, end,
                 (int64_t)(width * (double)forecast->limits.claims[i].amount + 0.5));
    }
}

static void place_waiting_job(struct forecast *forecast, uint32_t index, const struct turn *from)
{
    const struct pass *pass = forecast->pass;
    const struct decision *decision = pass_decision(pass, index);
    struct candidate candidate = candidate_of(
        pass, pass_job(pass, index), &pass->job_scheds[index].job_part, decision->reason.code);
    for (enum basis basis = 0; from && basis < BASES; basis++)
        candidate.from.wait[basis] = max64(candidate.from.wait[basis], from->wait[basis]);
    if (decision->kind == DECISION_RESERVE && decision->provisional)
        candidate.from.wait[BY_LIMITS] = max64(decision->time - pass->cluster.now, 1);
    else if (decision->kind == DECISION_RESERVE)
        candidate.promise = max64(decision->time - pass->cluster.now, 1);
    place(forecast, index, &candidate);
}

static bool has_turn(const struct pass *pass, uint32_t index)
{
    const struct decision *decision = pass_decision(pass, index);
    return decision->position &&
           (decision->kind == DECISION_RESERVE ||
            (decision->kind == DECISION_WAIT &&
             is_foreseeable(pass_job(pass, index), &pass->job_scheds[index].job_part,
                            &decision->reason)));
}

static void make_pools(struct forecast *forecast, const struct job_partition *job_parts)
{
    for (const struct job_partition *part = job_parts; part; part = part->next)
        (void)node_pools_demand(&forecast->pools, part->shape);
}

/* A suspended job counts as if it had been running, but ended later. */
static bool find_started_run(const struct pass *pass, uint32_t index, struct forecast_run *run)
{
    const struct job *job = pass_job(pass, index);
    const struct decision *decision = pass_decision(pass, index);
    const struct running_job *running = pass->job_scheds[index].running_job;
    if (!running && decision->kind != DECISION_START)
        return false;
    bool rests = running && (decision->kind == DECISION_PREEMPT ||
                             (job->state == JOB_SUSPENDED && decision->kind != DECISION_RESUME));
    if (rests && !decision->time)
        return false;
    int64_t pause = rests ? max64(decision->time - pass->cluster.now, 0) : 0;
    int64_t left = running ? running->seconds_left : job_seconds(job);
    run->end.wait[BY_LIMITS] = pause + left;
    run->end.wait[BY_PREDICTIONS] =
        pause + predicted_seconds_left(job, running ? job_seconds(job) - left : 0, left);
    return true;
}

static void take_started_jobs(struct forecast *forecast)
{
    const struct pass *pass = forecast->pass;
    uint32_t job_count = pass->plan->snapshot->job_count;
    size_t most = job_count - pass->plan->queue_length + pass->plan->action_count;
    struct keyed *keyed = xrealloc(NULL, most, (BASES + 1) * sizeof *keyed);
    struct started_jobs started = {{keyed, keyed + most}, 0};
    for (uint32_t job = 0; job < job_count; job++) {
        const struct forecast_run *run = &forecast->runs[job];
        if (!find_started_run(pass, job, &forecast->runs[job]))
            continue;
        limit_rooms_claim_started(&forecast->limits, job);
        for (enum basis basis = 0; basis < BASES; basis++) {
            started.by_end[basis][started.count] =
                (struct keyed){(uint64_t)run->end.wait[basis], job};
            for (uint32_t i = 0; i < forecast->limits.claim_count; i++) {
                const struct limit_claim *claim = &forecast->limits.claims[i];
                capacity_take_until(&claim->room[basis], &forecast->arena, run->end.wait[basis],
                                    claim->amount);
            }
        }
        started.count++;
    }
    for (enum basis basis = 0; basis < BASES; basis++)
        sort_by_key(started.by_end[basis], keyed + BASES * most, started.count);
    node_pools_fill(&forecast->pools, &started);
    free(keyed);
}

static void forecast_open(struct forecast *forecast, struct pass *pass)
{
    const struct snapshot *snapshot = pass->plan->snapshot;
    *forecast = (struct forecast){.pass = pass,
                                  .pools = {.pass = pass, .arena = &forecast->arena},
                                  .limits = {.pass = pass, .arena = &forecast->arena},
                                  .runs = xcalloc(snapshot->job_count, sizeof *forecast->runs)};
    for (uint32_t job = 0; job < snapshot->job_count; job++) {
        limit_rooms_count_task(&forecast->limits, &snapshot->jobs[job]);
        if (has_turn(pass, job))
            make_pools(forecast, &pass->job_scheds[job].job_part);
    }
}

static void forecast_close(struct forecast *forecast)
{
    free(forecast->limits.claims);
    free(forecast->runs);
    arena_clear(&forecast->arena);
}

static bool is_promised(const struct decision *decision)
{
    return decision->kind == DECISION_RESERVE && !decision->provisional;
}

/* Promises come first, because they hold wherever their jobs are in the queue. */
static void place_promised_jobs(struct forecast *forecast)
{
    const struct plan *plan = forecast->pass->plan;
    for (uint32_t i = 0; i < plan->queue_length; i++)
        if (is_promised(&plan->decisions[plan->queue[i]]))
            place_waiting_job(forecast, plan->queue[i], NULL);
}

/* Places the jobs from one index of the queue up to another. Returns whether any of them was left
 * out because it has a dependency. */
static bool place_queue(struct forecast *forecast, uint32_t first, uint32_t past)
{
    const struct pass *pass = forecast->pass;
    bool depends = false;
    for (uint32_t i = first; i < past; i++) {
        uint32_t job = pass->plan->queue[i];
        if (!has_turn(pass, job) || is_promised(pass_decision(pass, job)))
            continue;
        if (pass_job(pass, job)->blocks & BLOCK_DEPENDENCY)
            depends = true;
        else
            place_waiting_job(forecast, job, NULL);
    }
    return depends;
}

/* A job can depend only on older jobs, unless it was changed later. */
static void place_dependent_jobs(struct forecast *forecast)
{
    const struct pass *pass = forecast->pass;
    struct dependencies dependencies;
    dependencies_init(&dependencies, pass->plan->snapshot, forecast->runs, &forecast->arena);
    for (uint32_t i = 0; i < dependencies.count; i++) {
        uint32_t job = dependencies.by_id[i].item;
        struct turn met;
        if (pass_job(pass, job)->blocks & BLOCK_DEPENDENCY && has_turn(pass, job) &&
            dependencies_met(&dependencies, pass_job(pass, job), &met))
            place_waiting_job(forecast, job, &met);
        dependencies_pass(&dependencies, job);
    }
}

const struct turn *forecast_turns(struct pass *pass)
{
    if (pass->turns)
        return pass->turns;
    struct forecast forecast;
    forecast_open(&forecast, pass);
    take_started_jobs(&forecast);
    place_promised_jobs(&forecast);
    if (place_queue(&forecast, 0, pass->plan->queue_length))
        place_dependent_jobs(&forecast);
    uint32_t job_count = pass->plan->snapshot->job_count;
    struct turn *turns = arena_alloc(pass->cluster.lasting_arena, job_count, sizeof *turns);
    for (uint32_t job = 0; job < job_count; job++)
        turns[job] = forecast.runs[job].start;
    forecast_close(&forecast);
    return pass->turns = turns;
}

void forecast_probes(struct pass *pass, struct forecast_probe *probes, uint32_t count)
{
    struct forecast forecast;
    forecast_open(&forecast, pass);
    struct keyed *order = arena_alloc(&forecast.arena, count, 2 * sizeof *order);
    uint32_t foreseeable = 0, placed = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_foreseeable(probes[i].job, probes[i].job_parts, &probes[i].reason))
            continue;
        make_pools(&forecast, probes[i].job_parts);
        order[foreseeable++] = (struct keyed){probes[i].position, i};
    }
    sort_by_key(order, order + count, foreseeable);
    take_started_jobs(&forecast);
    place_promised_jobs(&forecast);
    for (uint32_t i = 0; i < foreseeable; i++) {
        struct forecast_probe *probe = &probes[order[i].item];
        (void)place_queue(&forecast, placed, probe->position - 1);
        placed = probe->position - 1;
        struct candidate candidate =
            candidate_of(pass, probe->job, probe->job_parts, probe->reason.code);
        (void)find_turn(&forecast, &candidate, &probe->turn);
    }
    forecast_close(&forecast);
}
