#include "cadence.h"

#include <sys/param.h>

enum {
    /* Looks follow each other closely after a change, and ever less so. */
    SHORTEST_INTERVAL_MS = 5,
    LONGEST_INTERVAL_MS = 250,
    TABLES_INTERVAL_MS = 1000,
    SITE_INTERVAL_MS = 10000,
    RETRY_MS = 250,
    HUNG_MS = 8000,
    /* Pauses after reading all jobs, as multiples of what that took: when they had changed, when
     * they had not, and when they had not and the bridge is itself writing to them. */
    BUSY_PAUSE = 4,
    QUIET_PAUSE = 20,
    ECHO_PAUSE = 300,
    /* Slurm frees the jobs that depend on one this soon after its end, and with no sign. */
    AFTERMATH_MS = 2000,
    /* A reading that took longer than this for each job was held up by something else. */
    MOST_US_PER_JOB = 20,
    US_PER_NODE = 5,
    /* Reading one job costs about as much as this many in a full list. */
    SINGLE_JOB_COST = 100,
    SEEKS = 6,
};

uint64_t cadence_next_look(const struct cadence *cadence)
{
    if (cadence->failing)
        return cadence->looked_at + RETRY_MS;
    if (cadence->reread_wanted || !cadence->looked_at)
        return 0;
    uint64_t calm = cadence->looked_at - MIN(cadence->changed_at, cadence->looked_at);
    uint64_t interval = MIN(MAX(calm / 2, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
    uint64_t routine = cadence->looked_at + MAX(interval, cadence->nodes_cost_ms * BUSY_PAUSE);
    if (cadence->refresh_wanted)
        return MIN(routine, cadence->jobs_earliest);
    /* A short pause after a change is kept to, but at rest the jobs wait for a routine look. */
    bool hurries =
        cadence->jobs_due > cadence->looked_at && cadence->jobs_due == cadence->jobs_earliest;
    return hurries ? MIN(routine, cadence->jobs_due) : routine;
}

static bool cheaper_singly(const struct cadence *cadence, size_t jobs)
{
    return jobs * SINGLE_JOB_COST <= cadence->job_count;
}

static bool has_long_queue(const struct cadence *cadence)
{
    return cheaper_singly(cadence, SEEKS);
}

static unsigned choose_jobs(struct cadence *cadence, uint64_t now, size_t single_jobs)
{
    if (cadence->refresh_wanted && now >= cadence->jobs_earliest)
        return READ_AFRESH;
    if (single_jobs ? !cheaper_singly(cadence, single_jobs) : now >= cadence->jobs_due)
        return READ_ALL_JOBS;
    if (!cadence->new_job_expected || !cadence->seeks_left)
        return 0;
    cadence->seeks_left--;
    return READ_NEW_JOBS;
}

unsigned cadence_begin(struct cadence *cadence, uint64_t now, size_t single_jobs)
{
    unsigned scope = choose_jobs(cadence, now, single_jobs);
    if (now >= cadence->site_due) {
        scope |= READ_SITE | READ_TABLES;
        cadence->site_due = now + SITE_INTERVAL_MS;
    }
    if (scope & READ_TABLES || now >= cadence->tables_due) {
        scope |= READ_TABLES;
        cadence->tables_due = now + TABLES_INTERVAL_MS;
        if (!(scope & READ_ALL_JOBS) && cadence->jobs_due > cadence->tables_due)
            scope |= READ_CANCELLATIONS;
    }
    cadence->refresh_wanted &= (scope & READ_AFRESH) != READ_AFRESH;
    cadence->new_job_expected &= !(scope & (READ_ALL_JOBS | READ_NEW_JOBS));
    cadence->reread_wanted = false;
    return scope;
}

static void pause_after_all_jobs(struct cadence *cadence, uint64_t now,
                                 const struct sighting *sighting)
{
    cadence->seeks_left = has_long_queue(cadence) ? SEEKS : 0;
    if (!sighting->jobs_sent) {
        cadence->jobs_earliest = now;
        cadence->jobs_due = now + MIN(cadence->full_cost_ms * BUSY_PAUSE, TABLES_INTERVAL_MS);
        return;
    }
    bool echoes = now < cadence->echo_until && now >= cadence->moved_at + AFTERMATH_MS;
    uint64_t pause = sighting->changed ? BUSY_PAUSE : echoes ? ECHO_PAUSE : QUIET_PAUSE;
    cadence->full_cost_ms =
        1 + MIN(sighting->cost_us, MOST_US_PER_JOB * sighting->job_count) / 1000;
    cadence->jobs_earliest = now + cadence->full_cost_ms * BUSY_PAUSE;
    cadence->jobs_due = now + cadence->full_cost_ms * pause;
}

void cadence_end(struct cadence *cadence, uint64_t now, const struct sighting *sighting)
{
    bool cancelled =
        sighting->scope & READ_CANCELLATIONS && sighting->cancellations != cadence->cancellations;
    if (cancelled)
        cadence->cancellations = sighting->cancellations;
    if (sighting->changed)
        cadence->changed_at = now;
    if (sighting->nodes_moved)
        cadence->moved_at = now;
    cadence->job_count = sighting->job_count;
    cadence->nodes_cost_ms = sighting->nodes_sent ? US_PER_NODE * sighting->node_count / 1000 : 0;
    if (sighting->scope & READ_ALL_JOBS)
        pause_after_all_jobs(cadence, now, sighting);
    else if (sighting->scope & READ_NEW_JOBS)
        cadence->new_job_expected |= !sighting->found_new_job;

    /* Slurm also marks the nodes as changed when the bridge has only written to a job. */
    if (cancelled || sighting->nodes_moved || cadence->changed_at > cadence->looked_at ||
        (sighting->nodes_sent && now >= cadence->echo_until))
        cadence->jobs_due = cadence->jobs_earliest;
    cadence->failing = false;
    cadence->looked_at = now;
}

void cadence_fail(struct cadence *cadence, uint64_t now)
{
    cadence->failing = true;
    cadence->looked_at = now;
    cadence->site_due = cadence->tables_due = cadence->jobs_earliest = cadence->jobs_due = 0;
}

void cadence_nudge(struct cadence *cadence, uint64_t now, enum channel_message message)
{
    /* A new job is sought at once, and has time to start before the whole queue is read. */
    if (message == TO_BRIDGE_SUBMITTED && cadence->seeks_left) {
        cadence->new_job_expected = cadence->reread_wanted = true;
        cadence->jobs_earliest = MAX(cadence->jobs_earliest, now + 2 * cadence->full_cost_ms);
    }
    if (message == TO_BRIDGE_RECONFIGURED)
        cadence->site_due = 0;
    /* The hooks run just before the change, so one look may come too early. */
    cadence->changed_at = now;
    cadence->jobs_due = cadence->jobs_earliest;
    cadence->refresh_wanted = true;
}

bool cadence_is_recent(const struct cadence *cadence, uint64_t now)
{
    return has_long_queue(cadence) ||
           now < MAX(cadence->jobs_due, cadence->looked_at + SHORTEST_INTERVAL_MS);
}

uint64_t cadence_patience_ms(const struct cadence *cadence)
{
    return HUNG_MS + cadence->full_cost_ms * BUSY_PAUSE;
}
