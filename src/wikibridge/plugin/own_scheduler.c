#include "wikibridge/plugin/own_scheduler.h"

#include <dlfcn.h>

#include "wikibridge/plugin/job_locks.h"
#include "wikibridge/plugin/slurmctld.h"

static const slurmctld_lock_t config_lock = {.conf = WRITE_LOCK};

/* Guarded by the configuration's lock. */
static bool switched_on;
static char *site_parameters, *our_parameters;

static void *backfill;

/* defer_batch would override defer, and let srun and salloc start their own jobs. */
static char *with_defer(const char *parameters)
{
    char *result = xstrdup("defer"), *copy = xstrdup(parameters), *rest = copy;
    for (const char *item; (item = strsep(&rest, ","));) {
        if (*item && xstrncasecmp(item, "defer", strlen("defer")))
            xstrfmtcat(result, ",%s", item);
    }
    xfree(copy);
    return result;
}

void own_scheduler_apply_to_config(void)
{
    bool ours_in_force = our_parameters && !xstrcmp(slurm_conf.sched_params, our_parameters);
    if (switched_on && ours_in_force) {
        xfree(slurm_conf.sched_params);
        slurm_conf.sched_params = xstrdup(site_parameters);
    }
    if (switched_on || !ours_in_force) {
        xfree(site_parameters);
        xfree(our_parameters);
    }
    if (!switched_on && !ours_in_force && !plugin_is_misbuilt()) {
        site_parameters = slurm_conf.sched_params;
        our_parameters = with_defer(site_parameters);
        slurm_conf.sched_params = xstrdup(our_parameters);
    }
    /* In a federation the flag is Slurm's, which sets it for a cluster that is inactive. */
    if (!fed_mgr_fed_rec && (ours_in_force || our_parameters))
        slurmctld_config.scheduling_disabled = !switched_on;
}

static void switch_to(bool on)
{
    lock_slurmctld(config_lock);
    switched_on = on;
    bool was_applied = our_parameters;
    own_scheduler_apply_to_config();
    /* Slurm reads its parameters again only when this time has changed. */
    if (was_applied || our_parameters)
        slurm_conf.last_update = MAX(time(NULL), slurm_conf.last_update + 1);
    unlock_slurmctld(config_lock);
}

static void call_backfill(const char *name)
{
    void (*hook)(void) = backfill ? (void (*)(void))dlsym(backfill, name) : NULL;
    if (hook)
        hook();
}

static void load_backfill(void)
{
    lock_slurmctld(config_lock);
    char *folders = xstrdup(slurm_conf.plugindir), *rest = folders;
    unlock_slurmctld(config_lock);
    for (const char *folder; !backfill && (folder = strsep(&rest, ":"));) {
        char *path = xstrdup_printf("%s/sched_backfill.so", folder);
        backfill = dlopen(path, RTLD_LAZY);
        xfree(path);
    }
    if (!backfill)
        error("sched/wiki2: sched_backfill.so is not in PluginDir, so Slurm schedules in strict "
              "order of priority");
    xfree(folders);
    call_backfill("init");
}

/* Only unloading resets the flag that tells its thread to stop. */
static void unload_backfill(void)
{
    call_backfill("fini");
    if (backfill)
        dlclose(backfill);
    backfill = NULL;
}

void own_scheduler_set(bool running)
{
    if (running == switched_on)
        return;
    if (!running)
        unload_backfill();
    switch_to(running);
    if (!running)
        return;
    load_backfill();
    schedule(true);
}

bool own_scheduler_is_running(void)
{
    return switched_on;
}

void own_scheduler_reconfigured(void)
{
    call_backfill("sched_p_reconfig");
}

void own_scheduler_close(void)
{
    unload_backfill();
    switch_to(true);
    switched_on = false;
}
