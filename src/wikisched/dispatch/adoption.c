#include "wikisched/dispatch/adoption.h"

#include <string.h>

#define ADOPTED_SETTING "adopted"

void adoption_load(struct daemon *daemon)
{
    daemon->must_adopt = !store_setting(daemon->store, ADOPTED_SETTING);
}

static bool adopt_hold(struct daemon *daemon, const struct job *job)
{
    const struct snapshot *snapshot = daemon->cycle->snapshot;
    job_id id = job_shares_record(job) ? job_array(job->id) : job->id;
    struct job_record *record =
        job_records_get(&daemon->records, id, snapshot_text(snapshot, job->user));
    if (record->ext->saved.holds || record->ext->saved.mirrored_hold)
        return false;
    bool by_owner = strcmp(snapshot_text(snapshot, job->block_text), "JobHeldUser") == 0;
    struct stored_extras *saved = &job_record_ext_mut(record)->saved;
    saved->holds = by_owner ? HOLD_OWNER : HOLD_ADMIN;
    saved->mirrored_hold = by_owner ? WIKI_HOLD_USER : WIKI_HOLD_ADMIN;
    job_records_changed(&daemon->records, record);
    return true;
}

static bool adopt_victim(struct daemon *daemon, const struct job *job)
{
    struct job_record *record = job_records_for_job(&daemon->records, daemon->cycle->snapshot, job);
    if (suspension_is_ours(record))
        return false;
    suspension_apply(&daemon->records, record, SUSPENSION_ADMIN_ENDS, job->suspend_time);
    return true;
}

static void adopt(struct daemon *daemon, const char *victims)
{
    const struct snapshot *snapshot = daemon->cycle->snapshot;
    uint32_t held = 0, suspended = 0;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        if (job->state == JOB_PENDING && job->flags & JOB_HOLD_MIRRORED)
            held += adopt_hold(daemon, job);
        else if (job->state == JOB_SUSPENDED && list_contains(victims, job_id_text(job->id).text))
            suspended += adopt_victim(daemon, job);
    }
    daemon->must_adopt = false;
    if (held || suspended) {
        log_warning("the state file is new, so wikisched has taken over the holds (%u) and the "
                    "suspended victims (%u) that it had left in Slurm",
                    held, suspended);
        job_records_save_all(&daemon->records, daemon->store);
        replan_now(daemon);
    }
    /* If this is not saved, the next start only looks again. */
    store_begin(daemon->store, SURVIVES_CRASH);
    store_put_setting(daemon->store, ADOPTED_SETTING, true);
    store_commit(daemon->store);
}

static void on_victims(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    daemon->asks_for_victims = false;
    if (outcome->result == LINK_DONE)
        adopt(daemon, outcome->victims ? outcome->victims : "");
}

static bool has_suspended_job(const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        if (snapshot->jobs[i].state == JOB_SUSPENDED)
            return true;
    return false;
}

bool adoption_complete(struct daemon *daemon)
{
    if (!daemon->must_adopt || daemon->asks_for_victims)
        return !daemon->must_adopt;
    daemon->asks_for_victims = has_suspended_job(daemon->cycle->snapshot);
    if (daemon->asks_for_victims)
        link_ask_victims(daemon->link, on_victims, daemon);
    else
        adopt(daemon, "");
    return !daemon->must_adopt;
}
