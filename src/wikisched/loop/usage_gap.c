#include "wikisched/loop/usage_gap.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "wikisched/util/poll_rate.h"

enum {
    SHORTEST_GAP_SECONDS = 5,
    /* slurmctld tells slurmdbd of a job's end a little later. */
    FIRST_PAUSE_MS = 3000,
    LONGEST_PAUSE_MS = 10 * 60 * 1000,
    MOST_TRIES = 12, /* about an hour */
    MARGIN_SECONDS = 60,
};

struct listed_run {
    job_id job;
    int64_t start_time;
};

struct usage_gap {
    int64_t from, until;
    struct listed_run *listed; /* sorted: those that the snapshot at `until` showed */
    size_t listed_count;
    uint32_t tries;
    int64_t due_ms; /* INT64_MAX while sacct runs */
    struct usage_gap *next;
};

static int compare_runs(const void *left, const void *right)
{
    const struct listed_run *a = left, *b = right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return (a->start_time > b->start_time) - (a->start_time < b->start_time);
}

void usage_gap_check(struct daemon *daemon, struct cycle *cycle)
{
    const struct snapshot *snapshot = cycle->snapshot;
    if (daemon->clock_jumped) {
        /* The snapshot may be from just before the jump, and then the next one needs this too. */
        daemon->clock_jumped = llabs(snapshot->now - clock_wall()) >= SHORTEST_GAP_SECONDS;
        fairshare_skip_to(daemon->fairshare, snapshot->now);
    }
    int64_t from = fairshare_charged_until(daemon->fairshare);
    /* A later run can make up for lost time only if it knows when charging began. */
    daemon->job_ended |= !from;
    if (cycle->config->policy.fairshare.metric == FAIRSHARE_OFF || !from ||
        snapshot->now - from < SHORTEST_GAP_SECONDS ||
        (daemon->cycle && daemon->outage_time <= from))
        return;

    struct usage_gap *gap = xcalloc(1, sizeof *gap);
    *gap = (struct usage_gap){
        .from = from, .until = snapshot->now, .due_ms = clock_ms() + FIRST_PAUSE_MS};
    for (const struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
         job++)
        if (job->state != JOB_PENDING)
            *APPEND(gap->listed, gap->listed_count) = (struct listed_run){job->id, job->start_time};
    if (gap->listed_count)
        qsort(gap->listed, gap->listed_count, sizeof *gap->listed, compare_runs);
    LL_APPEND(daemon->usage_gaps, gap);
}

static void drop_first(struct daemon *daemon)
{
    struct usage_gap *gap = daemon->usage_gaps;
    daemon->usage_gaps = gap->next;
    free(gap->listed);
    free(gap);
}

/* Returns whether there was anything to charge. It is not known when a job was suspended, so that
 * is taken to be within the gap. */
static bool charge(struct daemon *daemon, const struct usage_gap *gap,
                   const struct link_past_run *run)
{
    int64_t suspended_seconds = MAX(run->end_time - run->start_time - run->run_seconds, 0);
    int64_t from = MAX(run->start_time, gap->from) + suspended_seconds;
    if (from >= run->end_time || run->end_time > gap->until ||
        (gap->listed_count && bsearch(&(struct listed_run){run->job, run->start_time}, gap->listed,
                                      gap->listed_count, sizeof *gap->listed, compare_runs)))
        return false;
    const char *credentials[CRED_KINDS] = {run->user, run->group, run->account, run->partition,
                                           run->qos};
    fairshare_charge_run(daemon->fairshare, &daemon_config(daemon)->policy, credentials, run->cpus,
                         from, run->end_time);
    return true;
}

static void on_runs(void *context, const char *error, const struct link_past_run *runs,
                    size_t count)
{
    struct daemon *daemon = context;
    struct usage_gap *gap = daemon->usage_gaps;
    struct short_text length = duration_text(gap->until - gap->from);
    if (error && gap->tries++ == 0)
        log_info("%s, so jobs that Slurm has forgotten in the %s without polls are not charged for "
                 "fairshare; this is normal if Slurm has no accounting",
                 error, length.text);
    if (error && gap->tries < MOST_TRIES) {
        gap->due_ms = clock_ms() + backoff(FIRST_PAUSE_MS, gap->tries, LONGEST_PAUSE_MS);
        return;
    }
    size_t charged = 0;
    uv_mutex_lock(&daemon->fairshare_lock);
    for (size_t i = 0; i < count; i++)
        charged += charge(daemon, gap, &runs[i]);
    uv_mutex_unlock(&daemon->fairshare_lock);
    if (charged) {
        log_info("charged %zu job%s from Slurm's accounting for the %s without polls", charged,
                 charged == 1 ? "" : "s", length.text);
        daemon->job_ended = true;
        replan_now(daemon);
    }
    drop_first(daemon);
}

void usage_gap_tick(struct daemon *daemon)
{
    struct usage_gap *gap = daemon->usage_gaps;
    if (!gap || clock_ms() < gap->due_ms)
        return;
    gap->due_ms = INT64_MAX;
    int64_t now = clock_wall();
    int64_t from = MAX(gap->from, fairshare_horizon(&daemon_config(daemon)->policy.fairshare, now));
    link_read_past_runs(daemon->link, MAX(now - from, 0) + MARGIN_SECONDS, on_runs, daemon);
}

void usage_gap_free_all(struct daemon *daemon)
{
    while (daemon->usage_gaps)
        drop_first(daemon);
}
