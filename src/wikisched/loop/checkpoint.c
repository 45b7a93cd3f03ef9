#include "wikisched/loop/checkpoint.h"

#include <string.h>

#include "wikisched/dispatch/adoption.h"
#include "wikisched/dispatch/journal.h"
#include "wikisched/loop/clock_jump.h"

#define PAUSED_SETTING "paused"

enum {
    /* Slurm soon forgets a job that has ended. After that, a restarted daemon could not work out
     * the job's usage. */
    SOONEST_USAGE_SAVE_MS = 5000,
    MOST_HISTORIES_PER_SECOND = 2000,
};

bool checkpoint_load(struct daemon *daemon, struct text *error)
{
    struct store *store = daemon->store;
    daemon->paused = store_setting(store, PAUSED_SETTING);
    adoption_load(daemon);
    daemon->saved_controllers = store_controllers(store);
    job_records_load(&daemon->records, store, clock_wall());
    suspension_find_victims(&daemon->records);
    history_load(&daemon->history, store);
    reservations_load(&daemon->reservations, store);
    store_load_usage(store, daemon->fairshare);
    store_load_runs(store, daemon->predictor);
    store_load_waits(store, daemon->wait_history);
    if (store_error(store)) {
        text_addf(error, "cannot read %s. Restore it from a backup, or move it away",
                  store_error(store));
        return false;
    }
    journal_recover(daemon);
    daemon->checkpoint_ms = clock_ms();
    return true;
}

static void save_usage(struct daemon *daemon, enum durability durability)
{
    const struct fairshare_policy *policy = &daemon->config->config->policy.fairshare;
    /* Deleted usage cannot be brought back, so none is deleted soon after the clock has jumped. */
    bool prune = policy->metric != FAIRSHARE_OFF && !clock_jump_is_recent(daemon);
    store_begin(daemon->store, durability);
    store_put_usage(daemon->store, daemon->fairshare,
                    prune ? fairshare_horizon(policy, clock_wall()) : 0);
    store_put_runs(daemon->store, daemon->predictor);
    store_put_waits(daemon->store, daemon->wait_history);
    daemon->usage_saved_ms = clock_ms();
    if (durability == SURVIVES_POWER_LOSS)
        daemon->checkpoint_ms = clock_ms();
    if (!store_commit(daemon->store))
        return;
    fairshare_mark_saved(daemon->fairshare);
    predictor_mark_saved(daemon->predictor);
    wait_history_mark_saved(daemon->wait_history);
    daemon->job_ended = false;
}

bool checkpoint_set_paused(struct daemon *daemon, bool paused)
{
    store_begin(daemon->store, SURVIVES_POWER_LOSS);
    store_put_setting(daemon->store, PAUSED_SETTING, paused);
    if (!store_commit(daemon->store))
        return false;
    daemon->paused = paused;
    return true;
}

/* With these, a daemon that starts while the primary slurmctld is down still finds the backup. */
static void save_controllers(struct daemon *daemon)
{
    const char *controllers = link_status(daemon->link).controllers;
    if (strcmp(controllers, daemon->saved_controllers) == 0)
        return;
    store_begin(daemon->store, SURVIVES_POWER_LOSS);
    store_put_controllers(daemon->store, controllers);
    if (store_commit(daemon->store))
        replace_text(&daemon->saved_controllers, controllers);
}

static void report(struct daemon *daemon)
{
    const char *error = store_error(daemon->store);
    if (error && !daemon->store_failing)
        log_error("cannot write %s; jobs still start, but no job is preempted, and changes with "
                  "wikictl are refused",
                  error);
    else if (!error && daemon->store_failing)
        log_info("the state file can be written again");
    daemon->store_failing = error != NULL;
}

void checkpoint_tick(struct daemon *daemon)
{
    if (store_mend(daemon->store))
        log_warning("the state file was deleted, and has been written again");
    report(daemon);
    save_controllers(daemon);
    job_records_save_some(&daemon->records, daemon->store);
    history_save(&daemon->history, daemon->store, MOST_HISTORIES_PER_SECOND);
    /* What save_usage writes may be in use on the worker thread. */
    if (!daemon->pipeline)
        checkpoint_between_plans(daemon);
}

void checkpoint_between_plans(struct daemon *daemon)
{
    int64_t now_ms = clock_ms();
    if (daemon->cycle && !clock_jump_is_recent(daemon))
        reservations_prune(&daemon->reservations, daemon->store);
    /* A standby on another host sees only what was synced. */
    const struct settings *settings = daemon_settings(daemon);
    if ((now_ms - daemon->checkpoint_ms) / 1000 >= settings->checkpoint_seconds ||
        (settings->standby_host && now_ms - daemon->checkpoint_ms >= SOONEST_USAGE_SAVE_MS))
        save_usage(daemon, SURVIVES_POWER_LOSS);
    else if ((daemon->job_ended || daemon->store_failing) &&
             now_ms - daemon->usage_saved_ms >= SOONEST_USAGE_SAVE_MS)
        save_usage(daemon, SURVIVES_CRASH);
}

void checkpoint_save_all(struct daemon *daemon)
{
    save_controllers(daemon);
    job_records_save_all(&daemon->records, daemon->store);
    history_save(&daemon->history, daemon->store, UINT32_MAX);
    save_usage(daemon, SURVIVES_POWER_LOSS);
    report(daemon);
}
