/* The forecast knows the whole queue, but not single nodes. The planner's search knows the nodes,
 * licenses and reservations, but not the jobs ahead that have no reservation. So the search begins
 * at the job's turn in the forecast, and the first time that it finds is the start by time limits.
 * The likely start is the turn by predictions, moved in proportion.
 *
 * The bound is the wait by time limits, multiplied by a factor that wait_history.h learns. Bounds
 * that were made from the wait by predictions had to be twice as long to hold as often. */
#include "core/explain/start_estimate.h"

#include <math.h>

#include "core/het_job.h"
#include "core/sched/job/job_init.h"
#include "core/sched/priority_resv.h"
#include "core/sched/slurm_order.h"

/* This limits the work of a long listing. Further back in the queue, the jobs ahead decide. */
enum {
    MOST_SEARCHED = 10000
};

/* Added to a wait before it is multiplied, so that a forecast of one second is not wrong by a
 * factor of thousands. */
enum {
    SPARE_SECONDS = 30
};

static struct place search_from_turn(struct pass *pass, const struct job *job,
                                     const struct job_partition *job_parts, int64_t turn)
{
    struct place best = {.time = TIME_NEVER};
    for (const struct job_partition *job_part = job_parts; job_part; job_part = job_part->next)
        place_earliest(pass, job, job_part, turn, &best);
    /* If the job must run in a reservation, that may end before its turn. */
    int64_t from = max64(max64(job->begin_time, job->deferred_until), pass->cluster.now + 1);
    for (const struct job_partition *job_part = job_parts; job_part && !best.job_part;
         job_part = job_part->next)
        place_earliest(pass, job, job_part, from, &best);
    return best;
}

/* No early end of another job lets this one into a reservation, or ahead of its own. Returns the
 * first time from `time` that the reservations on its nodes allow, or 0 if that is `time`. */
static int64_t wait_for_reservations(const struct pass *pass, const struct job *job,
                                     const struct place *place, int64_t time)
{
    const struct resv_access *access = place->job_part->shape->key.access;
    int64_t seconds = job_seconds(job), asked = time;
    for (int64_t before = 0; time != before;) {
        before = time;
        for (uint32_t i = 0; i < place->map.count; i++) {
            for (const struct node_resv *resv =
                     pass->cluster.node_states[place->map.shares[i].node].resvs;
                 resv; resv = resv->next) {
                if (access->affinities[resv->rule] == AFFINITY_REQUIRED) {
                    if (node_resv_overlaps(resv, place->time, place->time + 1))
                        time = max64(time, resv->reservation->start_time);
                } else if (resv->whole && node_resv_overlaps(resv, time, time + seconds) &&
                           !resv_access_admits(access, resv, seconds)) {
                    time = min64(resv->closed_until, place->time);
                }
            }
        }
    }
    return time > asked ? time : 0;
}

static enum bound_class class_of(int64_t seconds)
{
    if (seconds <= 1800)
        return BOUND_MINUTES;
    return seconds <= 4 * 3600 ? BOUND_HOURS : seconds <= 86400 ? BOUND_DAY : BOUND_DAYS;
}

/* `latest` is the start by time limits. */
static void set_bound(struct start_times *times, int64_t latest, const struct recent_waits *waits)
{
    int64_t seconds = max64(latest - times->from, 0);
    times->unit_seconds = times->promise ? max64(seconds, 1) : seconds + SPARE_SECONDS;
    times->bound_class = times->promise ? BOUND_PROMISED : class_of(seconds);
    double factor = waits->bound_factors[times->bound_class];
    if (factor == 0)
        factor = first_bound_factor(times->bound_class);
    times->bound =
        max64(times->from + (int64_t)ceil(factor * (double)times->unit_seconds), times->likely);
    /* A promise is the bound, unless over 5% of them are broken. That happens if jobs with a higher
     * priority may take the nodes, or if jobs end late. */
    if (times->promise && (factor <= 1 || seconds == 0))
        times->bound = times->promise;
}

static struct start_times times_for(struct pass *pass, const struct job *job, struct turn turn,
                                    const struct place *place, int64_t promise)
{
    int64_t now = pass->cluster.now;
    struct start_times times = {.from = max64(max64(job->begin_time, job->deferred_until), now),
                                .promise = promise};
    if (place->job_part) {
        turn = turn_moved_to(turn, max64(place->time - now, 1));
        if (pass->cluster.has_reservations)
            times.from = max64(times.from, wait_for_reservations(pass, job, place,
                                                                 now + turn.wait[BY_PREDICTIONS]));
    }
    times.likely = max64(now + turn.wait[BY_PREDICTIONS], times.from);
    set_bound(&times, now + turn.wait[BY_LIMITS], &pass->cluster.snapshot->waits);
    return times;
}

static struct start_times estimate_alone(struct pass *pass, uint32_t index, struct place *place)
{
    const struct job *job = pass_job(pass, index);
    const struct decision *decision = pass_decision(pass, index);
    struct turn turn = forecast_turns(pass)[index];
    bool reserved = decision->kind == DECISION_RESERVE;
    *place = (struct place){0};
    if (!turn.wait[BY_LIMITS])
        return (struct start_times){0};
    if (reserved) {
        *place = priority_resv_of(pass, index);
        place->time = pass->cluster.now + turn.wait[BY_LIMITS];
    } else if (decision->position <= MOST_SEARCHED) {
        *place = search_from_turn(pass, job, &pass->job_scheds[index].job_part,
                                  pass->cluster.now + turn.wait[BY_LIMITS]);
        if (!place->job_part)
            return (struct start_times){0};
    }
    return times_for(pass, job, turn, place,
                     reserved && !decision->provisional ? decision->time : 0);
}

/* A heterogeneous job starts when the last of its components can. */
struct start_times start_estimate(struct pass *pass, uint32_t index, struct place *place)
{
    struct start_times times = estimate_alone(pass, index, place);
    struct job_list components = het_job_components(pass, index);
    for (uint32_t i = 0; i < components.count && times.likely; i++) {
        struct start_times other = estimate_alone(pass, components.jobs[i], &(struct place){0});
        int64_t bound = max64(times.bound, other.bound);
        if (!other.likely || other.likely > times.likely)
            times = other;
        times.bound = times.likely ? bound : 0;
    }
    return times;
}

struct forecast_probe start_estimate_probe(const struct pass *pass, const struct job *job,
                                           const struct job_partition *job_parts,
                                           struct reason reason)
{
    const struct plan *plan = pass->plan;
    struct priority_input input =
        job_init_priority_input(pass, job, job_parts->creds, &job_parts->shape->size);
    double priority = priority_of(&plan->policy->priority, &plan->policy->fairshare, &input, NULL);
    uint32_t ahead = plan->queue_length;
    uint64_t level = slurm_order_level(pass, job, job_parts);
    /* Slurm gives a job its priority only when it is submitted. */
    if (priority_is_slurms(&plan->policy->priority, input.slurm))
        priority = -HUGE_VAL;
    for (uint32_t low = 0; low < ahead;) {
        uint32_t middle = low + (ahead - low) / 2, other = plan->queue[middle];
        uint64_t others =
            slurm_order_level(pass, pass_job(pass, other), &pass->job_scheds[other].job_part);
        if (others != level ? others > level : plan->decisions[other].priority >= priority)
            low = middle + 1;
        else
            ahead = middle;
    }
    return (struct forecast_probe){job, job_parts, reason, ahead + 1, {{0}}};
}

struct start_times start_estimate_of_probe(struct pass *pass, const struct forecast_probe *probe,
                                           struct place *place)
{
    *place = (struct place){0};
    if (!probe->turn.wait[BY_LIMITS])
        return (struct start_times){0};
    *place = search_from_turn(pass, probe->job, probe->job_parts,
                              pass->cluster.now + probe->turn.wait[BY_LIMITS]);
    return place->job_part ? times_for(pass, probe->job, probe->turn, place, 0)
                           : (struct start_times){0};
}
