#include "core/sched/job/time_min.h"

#include "core/sched/job/job_init.h"
#include "core/sched/job/job_limits.h"
#include "core/sched/queued_job.h"
#include "core/sched/slurm_choice.h"

enum {
    MINUTE = 60 /* Slurm's limits are whole minutes */
};

static struct job lasting(const struct job *job, int64_t seconds)
{
    struct job copy = *job;
    copy.limit_seconds = seconds;
    copy.min_limit_seconds = 0;
    return copy;
}

struct job time_min_longest(const struct pass *pass, const struct job *job,
                            const struct job_partition *job_part)
{
    int64_t seconds = job->limit_seconds, most = job_limits_partition_seconds(job, job_part);
    if (most > 0)
        seconds = min64(seconds, most);
    if (job->deadline_time)
        seconds = min64(seconds, (job->deadline_time - pass->cluster.now) / MINUTE * MINUTE);
    return lasting(job, max64(seconds, job_seconds(job)));
}

static bool is_within_limits(const struct pass *pass, const struct start_attempt *attempt,
                             const struct place *place)
{
    struct job_size size = size_of_map(&pass->cluster, attempt->job, place->map);
    struct reason why;
    return try_start_within_limits(pass, attempt, place->job_part, &size, &why) &&
           job_limits_allow(pass, attempt->job, place->job_part->creds, &size, &why);
}

static bool may_last(struct pass *pass, struct start_attempt attempt, const struct place *place,
                     int64_t seconds)
{
    struct select_request least = select_request_of(attempt.job, place->job_part), longer = least;
    longer.seconds = seconds;
    struct job copy = lasting(attempt.job, seconds);
    attempt.job = &copy;
    if (least.shape->chooser && !slurm_choice_fits(pass, &attempt, place->job_part, place->map))
        return false;
    for (const struct node_share *share = place->map.shares;
         !least.shape->chooser && share < END_OF(place->map.shares, place->map.count); share++) {
        struct node_avail had = node_avail_tasks(&pass->cluster, &least, share->node, place->time);
        struct node_avail has = node_avail_tasks(&pass->cluster, &longer, share->node, place->time);
        if (!has.tasks || has.tasks < min32(had.tasks, share->tasks) ||
            has.gres < min32(had.gres, share->job_gres))
            return false;
    }
    return !licenses_lacking(least.shape->licenses, place->time, seconds) &&
           is_within_limits(pass, &attempt, place);
}

int64_t time_min_most_at(struct pass *pass, uint32_t job, const struct place *place)
{
    struct start_attempt attempt = queued_job_attempt(pass, job);
    attempt.hard_limits = !is_within_limits(pass, &attempt, place);
    int64_t good = job_seconds(attempt.job);
    int64_t most = time_min_longest(pass, attempt.job, place->job_part).limit_seconds;
    if (may_last(pass, attempt, place, most))
        good = most;
    while (most - good > MINUTE) {
        int64_t middle = good + max64((most - good) / (INT64_C(2) * MINUTE), 1) * MINUTE;
        if (may_last(pass, attempt, place, middle))
            good = middle;
        else
            most = middle;
    }
    return good;
}

int64_t time_min_grant(struct pass *pass, uint32_t job, const struct place *place)
{
    struct decision *decision = pass_decision(pass, job);
    if (decision->limit_seconds)
        return decision->limit_seconds;
    place_deallocate(pass, job, place, ALLOC_STARTED);
    decision->limit_seconds = time_min_most_at(pass, job, place);
    place_allocate(pass, job, place, ALLOC_STARTED);
    return decision->limit_seconds;
}
