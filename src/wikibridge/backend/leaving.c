#include "wikibridge/backend/leaving.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include <wikisched/base/text.h>

#include "wikibridge/common/bridge_log.h"
#include "wikibridge/common/bridge_state.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/slurm/slurm_config.h"
#include "wikibridge/slurm/slurm_rpc.h"

#define OPTION " --resume-suspended "

static struct {
    bool is_set; /* or being set */
    const char *slurm_conf;
    int error;
} trigger;

/* Returns 0 or Slurm's error number. */
static int clear_triggers(void)
{
    trigger_info_msg_t *triggers = NULL;
    int error = rpc_error(slurm_get_triggers(&triggers));
    for (uint32_t i = 0; !error && i < triggers->record_count; i++) {
        trigger_info_t ours;
        slurm_init_trigger_msg(&ours);
        ours.trig_id = triggers->trigger_array[i].trig_id;
        if (strstr(or_empty(triggers->trigger_array[i].program), "/wikibridge" OPTION))
            slurm_clear_trigger(&ours);
    }
    if (triggers)
        slurm_free_trigger_msg(triggers);
    return error;
}

/* An earlier trigger may name a program that has since been moved. */
static void set_trigger(__attribute__((unused)) void *nothing)
{
    char program[PATH_MAX];
    size_t size = sizeof program;
    if (uv_exepath(program, &size) != 0) {
        trigger.error = ENOENT;
        return;
    }
    trigger_info_t request;
    slurm_init_trigger_msg(&request);
    request.flags = TRIGGER_FLAG_PERM;
    request.res_type = TRIGGER_RES_TYPE_SLURMCTLD;
    request.trig_type = TRIGGER_TYPE_PRI_CTLD_RES_OP;
    request.offset = 0x8000; /* Slurm's way to write "no delay" */
    request.program = xasprintf("%s" OPTION "--slurm-conf %s --", program, trigger.slurm_conf);
    trigger.error = clear_triggers();
    if (!trigger.error)
        trigger.error = rpc_error(slurm_set_trigger(&request));
    free(request.program);
}

static void on_trigger_set(__attribute__((unused)) void *nothing)
{
    trigger.is_set = !trigger.error;
    if (trigger.error)
        log_error("cannot set the trigger that resumes suspended jobs if SchedulerType is "
                  "changed: %s",
                  slurm_strerror(trigger.error));
}

void leaving_set_trigger(const char *slurm_conf)
{
    if (trigger.is_set)
        return;
    trigger.is_set = true;
    trigger.slurm_conf = slurm_conf;
    worker_run(LANE_COMMAND, set_trigger, on_trigger_set, NULL);
}

static bool resume_all(char *victims)
{
    bool all = true;
    for (char *id; (id = strsep(&victims, ",")) && *id;) {
        int error = rpc_resume(id);
        if (!error)
            log_info("resumed job %s", id);
        if (rpc_was_unanswered(error) || error == ESLURM_ACCESS_DENIED) {
            log_error("cannot resume job %s: %s", id, slurm_strerror(error));
            all = false;
        }
    }
    return all;
}

bool leaving_resume_victims(void)
{
    slurm_conf_t *conf = NULL;
    int error = rpc_error(slurm_load_ctl_conf(0, &conf));
    if (error) {
        log_error("cannot read from slurmctld: %s", slurm_strerror(error));
        return false;
    }
    struct slurm_config *config = slurm_config_create(conf);
    slurm_free_conf(conf);
    bool done = true;
    if (config->uses_wiki2) {
        log_info("SchedulerType is still sched/wiki2, so wikisched resumes its victims itself");
    } else {
        struct bridge_state state = bridge_state_load(config->state_folder);
        done = !state.is_unreadable && resume_all(state.victims) && !clear_triggers();
        if (done)
            unlink(state.path);
        bridge_state_clear(&state);
    }
    slurm_config_destroy(config);
    return done;
}
