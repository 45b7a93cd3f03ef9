#include "wikibridge/slurm/load_rate.h"

#include <sys/param.h>

enum {
    /* Loads follow each other closely after a change, and ever less so. */
    SHORTEST_INTERVAL_MS = 5,
    LONGEST_INTERVAL_MS = 250,
    TABLES_INTERVAL_MS = 1000,
    PLUGIN_NODES_INTERVAL_MS = 2000, /* for their load, and to notice a slurmctld that hangs */
    CONFIG_INTERVAL_MS = 10000,
    /* Slurm cannot tell whether its accounting has changed, so all of it is loaded each time. */
    ACCOUNTING_INTERVAL_MS = 2000,
    LONGEST_ACCOUNTING_INTERVAL_MS = 20000,
    ACCOUNTING_PAUSE = 100,
    LONGEST_URGENT_PAUSE_MS = 1000,
    /* A burst of starts is over when no order has been done for this long. */
    BURST_GAP_MS = 25,
    BURST_JOBS = 20,
    LONGEST_BURST_PAUSE_MS = 1500,
    RETRY_MS = 250,
    HUNG_MS = 8000,
    /* Pauses after loading all jobs, as multiples of what that took: when they had changed, when
     * they had not, and when the plugin reports the changes. It does not report that Slurm has
     * purged a finished job, so that much is still left to find. */
    BUSY_PAUSE = 4,
    QUIET_PAUSE = 20,
    PLUGIN_PAUSE = 300,
    SHORTEST_PLUGIN_PAUSE_MS = 5000,
    /* A load that took longer than this was held up by something else. */
    MOST_US_PER_JOB = 20,
    MOST_US_PER_NODE = 5,
    MOST_US_PER_ASSOCIATION = 100,
    /* Loading one job costs about as much as this many in a full list. */
    SINGLE_JOB_COST = 100,
};

static bool cheaper_singly(const struct load_rate *rate, size_t jobs)
{
    return jobs * SINGLE_JOB_COST <= rate->job_count;
}

static uint64_t nodes_due(const struct load_rate *rate)
{
    return rate->reported & LOAD_NODES ? rate->nodes_earliest : rate->nodes_due;
}

static uint64_t next_routine_load(const struct load_rate *rate)
{
    if (rate->follows_plugin)
        return rate->reported & LOAD_TABLES ? 0
                                            : MIN(MIN(rate->config_due, rate->accounting_due),
                                                  MIN(rate->jobs_due, nodes_due(rate)));
    uint64_t calm = rate->loaded_at - MIN(rate->changed_at, rate->loaded_at);
    return rate->loaded_at + MIN(MAX(calm / 2, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
}

static uint64_t next_load(const struct load_rate *rate, size_t changed_jobs)
{
    if (rate->failing)
        return rate->loaded_at + RETRY_MS;
    if (!rate->loaded_at || (rate->is_urgent && cheaper_singly(rate, changed_jobs)))
        return 0;
    /* During a burst of starts, each poll would load the whole queue and hold the starts up. */
    if (rate->is_urgent)
        return MIN(rate->jobs_earliest, rate->loaded_at + LONGEST_URGENT_PAUSE_MS);
    uint64_t rested = rate->loaded_at + rate->partial_cost_ms * BUSY_PAUSE;
    if (changed_jobs)
        return cheaper_singly(rate, changed_jobs) ? rested : MAX(rested, rate->jobs_earliest);
    uint64_t routine = MAX(next_routine_load(rate), rested);
    /* A short pause after a change is kept to, but at rest the jobs wait for a routine load. */
    bool hurries = rate->jobs_due > rate->loaded_at && rate->jobs_due == rate->jobs_earliest;
    return rate->refresh_wanted || hurries ? MIN(routine, rate->jobs_earliest) : routine;
}

/* A load of all jobs takes slurmctld's locks from a burst of starts, and is out of date at once. */
uint64_t load_rate_next(const struct load_rate *rate, size_t changed_jobs)
{
    uint64_t next = next_load(rate, changed_jobs);
    if (changed_jobs < BURST_JOBS || cheaper_singly(rate, changed_jobs))
        return next;
    return MAX(next,
               MIN(rate->order_done_at + BURST_GAP_MS, rate->loaded_at + LONGEST_BURST_PAUSE_MS));
}

unsigned load_rate_begin(struct load_rate *rate, uint64_t now, size_t changed_jobs)
{
    unsigned scope = 0;
    if (rate->refresh_wanted && now >= rate->jobs_earliest)
        scope = LOAD_AFRESH;
    else if (!cheaper_singly(rate, changed_jobs) || now >= rate->jobs_due)
        scope = LOAD_ALL_JOBS;
    if (now >= rate->config_due) {
        scope |= LOAD_CONFIG | LOAD_TABLES;
        rate->config_due = now + CONFIG_INTERVAL_MS;
    }
    if (!rate->follows_plugin || now >= nodes_due(rate))
        scope |= LOAD_NODES;
    if ((scope | rate->reported) & LOAD_TABLES ||
        (!rate->follows_plugin && now >= rate->tables_due)) {
        scope |= LOAD_TABLES;
        rate->tables_due = now + TABLES_INTERVAL_MS;
    }
    /* Each start and end changes the minutes that limits count. */
    if ((rate->counts_minutes && changed_jobs) || rate->reported & LOAD_ACCOUNTING)
        rate->accounting_due = rate->accounting_earliest;
    if (now >= rate->accounting_due)
        scope |= LOAD_ACCOUNTING;
    rate->refresh_wanted &= (scope & LOAD_AFRESH) != LOAD_AFRESH;
    rate->is_urgent = false;
    rate->reported &= ~scope;
    return scope;
}

static void pause_after_all_jobs(struct load_rate *rate, uint64_t now,
                                 const struct load_outcome *outcome, uint64_t cost_ms)
{
    if (outcome->jobs_sent) {
        rate->full_cost_ms = 1 + cost_ms;
        rate->replaced_jobs = 0;
    }
    uint64_t busy_ms = rate->full_cost_ms * BUSY_PAUSE;
    rate->jobs_earliest = now + (outcome->jobs_sent ? busy_ms : 0);
    if (rate->follows_plugin)
        rate->jobs_due = now + MAX(rate->full_cost_ms * PLUGIN_PAUSE, SHORTEST_PLUGIN_PAUSE_MS);
    else if (!outcome->jobs_sent)
        rate->jobs_due = now + MIN(busy_ms, TABLES_INTERVAL_MS);
    else
        rate->jobs_due = now + (outcome->changed ? busy_ms : rate->full_cost_ms * QUIET_PAUSE);
}

static void pause_after_accounting(struct load_rate *rate, uint64_t now,
                                   const struct load_outcome *outcome)
{
    uint64_t cost_ms =
        MIN(outcome->accounting_cost_us, MOST_US_PER_ASSOCIATION * outcome->accounting_records) /
        1000;
    uint64_t interval = MIN(MAX(cost_ms * ACCOUNTING_PAUSE, ACCOUNTING_INTERVAL_MS),
                            LONGEST_ACCOUNTING_INTERVAL_MS);
    rate->counts_minutes = outcome->counts_minutes;
    rate->accounting_earliest = now + MIN(cost_ms * BUSY_PAUSE, interval);
    bool is_behind = outcome->counts_minutes && outcome->accounting_is_behind;
    rate->accounting_due = is_behind ? rate->accounting_earliest : now + interval;
}

void load_rate_end(struct load_rate *rate, uint64_t now, const struct load_outcome *outcome)
{
    uint64_t jobs_ms = MIN(outcome->cost_us, MOST_US_PER_JOB * outcome->jobs_sent) / 1000;
    uint64_t nodes_ms = MIN(outcome->cost_us, MOST_US_PER_NODE * outcome->nodes_sent) / 1000;
    rate->partial_cost_ms = rate->follows_plugin ? 0 : nodes_ms;
    if (outcome->scope & LOAD_NODES) {
        rate->nodes_earliest = now + nodes_ms * BUSY_PAUSE;
        rate->nodes_due = now + MAX(nodes_ms * PLUGIN_PAUSE, PLUGIN_NODES_INTERVAL_MS);
    }
    rate->job_count = outcome->job_count;
    if (outcome->scope & LOAD_ACCOUNTING)
        pause_after_accounting(rate, now, outcome);
    else if (rate->counts_minutes && outcome->changed)
        rate->accounting_due = rate->accounting_earliest;
    if (outcome->changed)
        rate->changed_at = now;
    if (outcome->scope & LOAD_ALL_JOBS) {
        pause_after_all_jobs(rate, now, outcome, jobs_ms);
    } else {
        rate->partial_cost_ms += jobs_ms;
        rate->replaced_jobs += outcome->jobs_sent;
    }
    /* Only a load of all jobs frees the records that single ones have replaced. */
    if (rate->replaced_jobs > rate->job_count || (!rate->follows_plugin && outcome->nodes_moved))
        rate->jobs_due = rate->jobs_earliest;
    rate->failing = false;
    rate->loaded_at = now;
}

void load_rate_fail(struct load_rate *rate, uint64_t now)
{
    rate->failing = true;
    rate->loaded_at = now;
    rate->accounting_due = 0;
    rate->config_due = rate->tables_due = rate->jobs_earliest = rate->jobs_due = 0;
    rate->nodes_earliest = rate->nodes_due = 0;
}

bool load_rate_is_recent(const struct load_rate *rate, uint64_t now)
{
    return rate->follows_plugin ||
           now < MAX(rate->jobs_due, rate->loaded_at + SHORTEST_INTERVAL_MS);
}

uint64_t load_rate_patience_ms(const struct load_rate *rate)
{
    return HUNG_MS + rate->full_cost_ms * BUSY_PAUSE;
}
