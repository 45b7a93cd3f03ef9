#include "release.h"

#include <stdio.h>

#include "controller.h"
#include "plugins/channel.h"
#include "reading.h"
#include "repair.h"

static bool needs_release(const struct job_entry *job, const struct site *site)
{
    if (job->state == JOB_RUNNING || job->state == JOB_SUSPENDED)
        return job->gated && !site->uses_wiki2;
    enum comment_stage wanted = site->uses_wiki2 ? COMMENT_RELEASED : COMMENT_UNTOUCHED;
    return job->state == JOB_PENDING && !job->cron &&
           (job->gated || *job->comment.waiting || job->comment.stage != wanted);
}

/* Under sched/wiki2 the job is marked, or the running bridge would gate it again. A running job
 * keeps its saved request, which only a waiting one can be given back. */
static int open_gate(struct job_name name, const struct site *site)
{
    struct arena arena = {0};
    struct job_entry job;
    int error = job_entry_load(&arena, name, &job, NULL, NULL);
    if (!error) {
        job_desc_msg_t change = controller_change(job.id);
        change.submit_line = RELEASE_SIGNATURE;
        job.comment.waiting = "";
        if (job.state == JOB_PENDING)
            job.comment.stage = site->uses_wiki2 ? COMMENT_RELEASED : COMMENT_UNTOUCHED;
        change.admin_comment = comment_format(&job.comment);
        change.licenses = (char *)job.licenses;
        error = controller_update(&change);
        free(change.admin_comment);
    }
    arena_clear(&arena);
    bool harmless = error == ESLURM_INVALID_JOB_ID || error == ESLURM_JOB_FINISHED ||
                    error == ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE;
    return harmless ? 0 : error;
}

static int release_job(const struct job_entry *job, const struct site *site)
{
    struct settings repairing = {.excluded_partitions = "",
                                 .slurm_starts_jobs = !site->has_gate_license};
    struct job_name name = {job->number, NO_TASK};
    if (job->state == JOB_SUSPENDED)
        return ESLURM_JOB_SUSPENDED;
    int error = job->comment.stage == COMMENT_UNTOUCHED ? 0 : repair_job(name, &repairing);
    return error ? error : open_gate(name, site);
}

static bool succeeded(int error, const char *kind, const char *name)
{
    if (error)
        fprintf(stderr, "wikibridge: %s %s: %s\n", kind, name, slurm_strerror(error));
    return !error;
}

static bool delete_reservations(const struct table *reservations)
{
    bool complete = true;
    for (size_t i = 0; i <= reservations->fence_count; i++) {
        const char *name = i ? reservations->fences[i - 1] : GATE_RESERVATION;
        complete &= succeeded(controller_delete_reservation(name), "reservation", name);
    }
    return complete;
}

bool release_all(const struct settings *settings)
{
    struct reading reading = {.scope = READ_SITE, .settings = settings, .known = &(struct view){0}};
    reading_take(&reading);
    if (!succeeded(reading.error, "cannot read from", "slurmctld"))
        return false;
    const struct site *site = reading.fresh.site;
    bool complete = true;
    size_t released = 0;
    for (const struct job_entry *job = reading.fresh.jobs->by_number; job;
         job = job->by_number.next) {
        if (!needs_release(job, site))
            continue;
        bool done = succeeded(release_job(job, site), "job", job->id);
        complete &= done;
        released += done;
    }
    printf("Handed %zu job%s back to Slurm.\n", released, released == 1 ? "" : "s");
    if (site->uses_wiki2)
        puts(
            "SchedulerType is still sched/wiki2, so new jobs wait for the scheduler. To leave for\n"
            "good, change it and JobSubmitPlugins, restart slurmctld, and run this again.");
    else
        complete &= delete_reservations(reading.fresh.reservations);
    view_clear(&reading.fresh);
    return complete;
}
