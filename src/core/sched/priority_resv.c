#include "core/sched/priority_resv.h"

#include "core/sched/job_init.h"
#include "core/sched/job_limits.h"

void promises_init(struct pass *pass)
{
    const struct policy *policy = pass->cluster.policy;
    pass->promises_left =
        arena_alloc(&pass->cluster.arena, policy->bucket_count + 1, sizeof(uint32_t));
    pass->last_promised =
        arena_alloc(&pass->cluster.arena, policy->bucket_count + 1, sizeof(uint32_t));
    for (uint32_t i = 0; i <= policy->bucket_count; i++) {
        pass->promises_left[i] = i < policy->bucket_count ? policy->buckets[i].depth : 0;
        pass->last_promised[i] = NO_JOB;
    }
}

static int64_t waited_seconds(const struct pass *pass, uint32_t job)
{
    const struct option *option = &pass->entries[job].option;
    return intake_priority_input(pass, pass_job(pass, job), option->identity, &option->shape->size)
        .waited_seconds;
}

bool promise_is_firm(const struct pass *pass, uint32_t job)
{
    int64_t firm_after = pass->cluster.policy->firm_after_seconds;
    return firm_after == 0 || waited_seconds(pass, job) >= firm_after;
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

bool promise_is_open_to(const struct pass *pass, uint32_t job)
{
    const struct entry *entry = &pass->entries[job];
    const struct identity *identity = entry->option.identity;
    if (entry->keeps_promise || pass_job(pass, job)->flags & JOB_FORCED)
        return true;
    if (pass->cluster.policy->reservation == RESERVE_NEVER || identity->flags & FLAG_NO_RESERVATION)
        return false;
    return identity->flags & FLAG_RESERVE_ALWAYS ||
           (pass->promises_left[identity->bucket] > 0 && past_threshold(pass, job));
}

static void use_depth(struct pass *pass, uint32_t job)
{
    const struct identity *identity = pass->entries[job].option.identity;
    if (pass->promises_left[identity->bucket] == 0 || identity->flags & FLAG_RESERVE_ALWAYS)
        return;
    pass->promises_left[identity->bucket]--;
    pass->last_promised[identity->bucket] = job;
}

static void note_place(struct pass *pass, uint32_t job, const struct place *place)
{
    struct decision *decision = pass_decision(pass, job);
    decision->time = place->time;
    decision->map = place->map;
    decision->partition = option_partition(place->option);
    decision->credentials = place->option->identity->credentials;
}

struct place promise_of(const struct pass *pass, uint32_t job)
{
    const struct decision *decision = pass_decision(pass, job);
    const struct option *option = &pass->entries[job].option;
    while (option->identity->credentials != decision->credentials)
        option = option->next;
    return (struct place){option, decision->time, decision->map};
}

struct place promise_set_aside(struct pass *pass, uint32_t job)
{
    if (pass_decision(pass, job)->verdict != VERDICT_PROMISE)
        return (struct place){0};
    struct place promise = promise_of(pass, job);
    place_unbook(pass, job, &promise, BOOKED_PROMISED);
    return promise;
}

void promise_put_back(struct pass *pass, uint32_t job, const struct place *promise)
{
    if (promise->option)
        place_book(pass, job, promise, BOOKED_PROMISED);
}

static void try_last_promise(struct pass *pass, const struct job *job, const struct option *option,
                             int64_t from, struct place *best)
{
    struct need need = need_of(job, option);
    struct task_map map;
    int64_t time = max64(job->promised_time, from);
    if (time < best->time && place_as_promised(pass, job, &need, time, &map))
        *best = (struct place){option, time, place_keep(pass, map)};
}

/* If an overrun has taken the job's place, it keeps its claim to the next one. */
static struct place place_to_keep(struct pass *pass, const struct job *job,
                                  const struct option *options)
{
    struct place place = {.time = TIME_NEVER};
    for (const struct option *option = options; option; option = option->next)
        try_last_promise(pass, job, option, pass->cluster.now, &place);
    if (place.option)
        return place;
    for (const struct option *option = options; option; option = option->next)
        place_earliest(pass, job, option, pass->cluster.now + 1, &place);
    return place;
}

void promises_restore(struct pass *pass)
{
    if (pass->cluster.policy->reservation != RESERVE_HIGHEST)
        return;
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = pass->plan->queue[i];
        if (!pass_job(pass, job)->promised_time || pass_decision(pass, job)->reason.code ||
            !promise_is_firm(pass, job))
            continue;
        struct place place = place_to_keep(pass, pass_job(pass, job), &pass->entries[job].option);
        if (!place.option)
            continue;
        place_book(pass, job, &place, BOOKED_PROMISED);
        note_place(pass, job, &place);
        pass->entries[job].keeps_promise = true;
    }
}

void promise_keep(struct pass *pass, uint32_t job, const struct place *place)
{
    place_book(pass, job, place, BOOKED_PROMISED);
    note_place(pass, job, place);
    use_depth(pass, job);
}

void promise_lift(struct pass *pass, uint32_t job)
{
    if (!pass->entries[job].keeps_promise)
        return;
    struct place place = promise_of(pass, job);
    place_unbook(pass, job, &place, BOOKED_PROMISED);
    note_place(pass, job, &(struct place){.option = &pass->entries[job].option});
}

/* A job that is over a limit gets no promise, but keeps one that the limit will allow by then:
 * a short job may have been backfilled against that limit. TIME_NEVER if it can have none. */
static int64_t allowed_from(const struct pass *pass, uint32_t index, const struct option *option)
{
    const struct job *job = pass_job(pass, index);
    const struct meters *meters = &option->identity->meters;
    int64_t now = pass->cluster.now;
    if (!meters->bounds || job->flags & JOB_FORCED)
        return now + 1;
    struct charge charge = charge_of(index, &option->shape->size, now, job_seconds(job));
    struct reason why;
    if (!meters_allow_waiting(meters, &charge, NULL, &why))
        return TIME_NEVER;
    if (meters_allow_promise(meters, &charge, now))
        return now + 1;
    if (job->promised_time <= now)
        return TIME_NEVER;
    charge = charge_of(index, &option->shape->size, job->promised_time, job_seconds(job));
    return meters_allow_promise(meters, &charge, now) ? job->promised_time : TIME_NEVER;
}

/* A job that takes as many nodes as it can is trimmed to its limits when it starts. */
static struct job_size size_at(const struct pass *pass, uint32_t job, const struct place *place)
{
    const struct shape *shape = place->option->shape;
    return shape->tasks || !shape->widest
               ? size_of_map(&pass->cluster, pass_job(pass, job), place->map)
               : shape->size;
}

/* The map may be larger than the least that the request needs. */
static bool is_within_limits(const struct pass *pass, uint32_t index, const struct place *place)
{
    const struct job *job = pass_job(pass, index);
    struct job_size size = size_at(pass, index, place);
    struct charge charge = charge_of(index, &size, place->time, job_seconds(job));
    struct reason why;
    return job->flags & JOB_FORCED ||
           (job_limits_allow(pass, job, place->option->identity, &size, &why) &&
            meters_allow_promise(&place->option->identity->meters, &charge, pass->cluster.now));
}

static void record(struct pass *pass, uint32_t job, const struct place *place)
{
    place_book(pass, job, place, BOOKED_PROMISED);
    note_place(pass, job, place);
    pass_decision(pass, job)->verdict = VERDICT_PROMISE;
    pass_decision(pass, job)->provisional = !promise_is_firm(pass, job);
    struct job_size size = size_at(pass, job, place);
    struct arena *arena = &pass->cluster.arena;
    struct charge charge = charge_of(job, arena_copy(arena, &size, 1, sizeof size), place->time,
                                     job_seconds(pass_job(pass, job)));
    meters_count_promise(&place->option->identity->meters, &charge, arena);
}

bool promise_make(struct pass *pass, uint32_t index)
{
    const struct job *job = pass_job(pass, index);
    struct place best = {.time = TIME_NEVER};
    for (const struct option *option = &pass->entries[index].option; option;
         option = option->next) {
        int64_t from = allowed_from(pass, index, option);
        /* The last promise wins a tie, so that those made around it stay good. */
        try_last_promise(pass, job, option, from, &best);
        place_earliest(pass, job, option, from, &best);
    }
    if (!best.option || !is_within_limits(pass, index, &best))
        return false;
    record(pass, index, &best);
    if (!pass->entries[index].keeps_promise)
        use_depth(pass, index);
    return true;
}

void promise_again(struct pass *pass, uint32_t job)
{
    struct place old = promise_of(pass, job), place = {.option = old.option, .time = TIME_NEVER};
    place_unbook(pass, job, &old, BOOKED_PROMISED);
    place_earliest(pass, pass_job(pass, job), old.option, old.time, &place);
    if (place.time < TIME_NEVER) {
        place_book(pass, job, &place, BOOKED_PROMISED);
    } else {
        place.time = 0;
        pass_decision(pass, job)->verdict = VERDICT_WAIT;
    }
    note_place(pass, job, &place);
}

bool promise_after_completing(struct pass *pass, uint32_t index)
{
    if (!pass->has_completing)
        return false;
    const struct cluster *cluster = &pass->cluster;
    struct place best = {.time = cluster->now + 2};
    for (const struct option *option = &pass->entries[index].option; option; option = option->next)
        place_earliest(pass, pass_job(pass, index), option, allowed_from(pass, index, option),
                       &best);
    if (!best.option)
        return false;

    /* A job that has overrun also seems about to end, but may not. */
    bool completing = false;
    for (uint32_t i = 0; i < best.map.count; i++) {
        const struct host *host = &cluster->hosts[best.map.shares[i].node];
        completing |= host->closed_until > cluster->now;
        for (const struct booking *booking = host->bookings; booking; booking = booking->next)
            completing |= pass_job(pass, booking->job)->state == JOB_COMPLETING;
    }
    if (completing)
        record(pass, index, &best);
    return completing;
}
