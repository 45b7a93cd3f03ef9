#include "site.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text.h>

#include "plugins/gate.h"

enum {
    TOLERABLE_MIN_INTERVAL_US = 100000
};

/* AuthInfo is a list of options or, in its old form, just the path. */
static const char *munge_socket(struct arena *arena, const char *auth_info)
{
    const char *option = strstr(auth_info, "socket=");
    if (option) {
        option += strlen("socket=");
        return arena_strndup(arena, option, strcspn(option, ","));
    }
    return strchr(auth_info, '=') ? "" : arena_strdup(arena, auth_info);
}

static long scheduler_number(const char *parameters, const char *name)
{
    const char *found = strcasestr(parameters, name);
    return found ? strtol(found + strlen(name), NULL, 10) : 0;
}

static bool hook_comes_last(const char *plugins)
{
    const char *comma = strrchr(plugins, ','), *last = comma ? comma + 1 : plugins;
    return !strcmp(last, "wiki2") || !strcmp(last, "job_submit/wiki2");
}

static void find_problems(struct site *site, const slurm_conf_t *conf)
{
    const char *parameters = or_empty(conf->sched_params);
    const struct {
        bool applies;
        const char *text;
    } checks[] = {
        {!site->uses_wiki2, "set SchedulerType=sched/wiki2; until then the bridge is read-only"},
        {!hook_comes_last(or_empty(conf->job_submit_plugins)),
         "end JobSubmitPlugins with wiki2, or jobs can start past the scheduler"},
        {gate_copies(conf->licenses) != 1,
         "put exactly wiki2:1 in Licenses, since that licence is the gate"},
        {!strcasestr(parameters, "disable_job_shrink"),
         "add disable_job_shrink to SchedulerParameters, or undoing a start can shrink a job"},
        {scheduler_number(parameters, "sched_interval=") < 0,
         "remove sched_interval=-1 from SchedulerParameters, since no job can start with it"},
        {scheduler_number(parameters, "sched_min_interval=") > TOLERABLE_MIN_INTERVAL_US,
         "lower sched_min_interval in SchedulerParameters to 100000, since it delays every start"},
        {strcasestr(parameters, "bf_licenses") != NULL,
         "remove bf_licenses from SchedulerParameters, since one gated job then blocks the rest"},
        {conf->complete_wait != 0, "set CompleteWait=0, or no job starts while another is ending"},
        {conf->preempt_mode != PREEMPT_MODE_OFF,
         "set PreemptMode=OFF and PreemptType=preempt/none, since the scheduler preempts"},
    };
    site->problems = arena_alloc(&site->arena, COUNT_OF(checks), sizeof *site->problems);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (checks[i].applies)
            site->problems[site->problem_count++] = checks[i].text;
    }
}

struct site *site_create(const slurm_conf_t *conf)
{
    struct site *site = xcalloc(1, sizeof *site);
    struct arena *arena = &site->arena;
    site->updated = conf->last_update;
    site->cluster_name = arena_strdup(arena, conf->cluster_name ? conf->cluster_name : "cluster");
    site->version = keep(arena, conf->version);
    site->munge_socket = munge_socket(arena, or_empty(conf->authinfo));
    site->slurm_user = conf->slurm_user_id;
    site->uses_wiki2 = !strcmp(or_empty(conf->schedtype), "sched/wiki2");
    site->has_gate_license = gate_copies(conf->licenses) > 0;
    site->whole_nodes = strstr(or_empty(conf->select_type), "linear") != NULL;
    site->whole_sockets = conf->select_type_param & SELECT_SOCKET;
    site->counts_memory = conf->select_type_param & SELECT_MEMORY;
    site->one_task_per_core = conf->select_type_param & SELECT_ONE_TASK_PER_CORE;
    site->default_memory = conf->def_mem_per_cpu;
    find_problems(site, conf);
    return site;
}

void site_destroy(struct site *site)
{
    if (site)
        arena_clear(&site->arena);
    free(site);
}
