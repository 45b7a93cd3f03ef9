/* SchedulerType=sched/wiki2: the part of wikisched that runs inside slurmctld.
 *
 * It switches Slurm's own scheduling off, starts jobs on the orders of wikibridge, and does the
 * main scheduler's chores. A fault here would bring slurmctld down, so everything that can be done
 * elsewhere is done in the bridge: sockets, MUNGE, parsing and all decisions. One thread does all
 * the work, and Slurm may load and unload the plugin many times in one process. */
#include "wikibridge/plugin/slurmctld.h"

#include <poll.h>
#include <stdatomic.h>

#include "wikibridge/plugin/bridge_process.h"
#include "wikibridge/plugin/job_locks.h"
#include "wikibridge/plugin/job_watch.h"
#include "wikibridge/plugin/node_watch.h"
#include "wikibridge/plugin/orders.h"
#include "wikibridge/plugin/own_scheduler.h"
#include "wikibridge/plugin/start/launch.h"
#include "wikibridge/plugin/start/preempt.h"
#include "wikibridge/plugin/submit/het_submission.h"
#include "wikibridge/plugin/submit/immediate.h"
#include "wikibridge/plugin/submit/rpc_hook.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char plugin_name[] = "wikisched's wiki2 plugin";
EXPORTED const char plugin_type[] = "sched/wiki2";
EXPORTED const uint32_t plugin_version = SLURM_VERSION_NUMBER;

enum {
    /* Between two turns, so that slurmctld's other threads get the locks. */
    YIELD_MS = 1,
    /* Nothing wakes the thread when a job is submitted or ends, so it looks this often. It looks
     * more often in the seconds after a change, since changes come in groups. */
    WATCH_MS = 10,
    CLOSE_WATCH_MS = 2,
    CLOSE_WATCH_SECONDS = 2,
    TICK_MS = 1000,
};

static pthread_t thread;
static bool has_thread;
static atomic_bool stopping, reconfigured;
static char *slurm_conf_path, *state_folder;

static enum plugin_mode wanted_mode(void)
{
    return plugin_is_misbuilt()          ? PLUGIN_MISBUILT
           : cluster_is_federated()      ? PLUGIN_FEDERATED
           : orders_want_own_scheduler() ? PLUGIN_STANDING_IN
                                         : PLUGIN_OBEYING;
}

static void report_mode(enum plugin_mode mode)
{
    bridge_report(REPORT_MODE);
    bridge_report_number(mode);
    bridge_report_number((uint64_t)MAX(backup_inx, 0));
}

static void change_mode(enum plugin_mode mode)
{
    if (mode == PLUGIN_FEDERATED)
        error("sched/wiki2: this cluster is in a federation, which wikisched cannot schedule. "
              "Slurm's backfill schedules instead.");
    if (mode != PLUGIN_OBEYING)
        job_watch_clear_notes();
    own_scheduler_set(mode != PLUGIN_OBEYING);
    report_mode(mode);
}

/* Slurm 22.05 loads the plugin before its jobs, and before the plugins that a start needs. */
static bool slurmctld_is_up(void)
{
#if SLURM_SINCE(23, 11)
    return true;
#else
    return plugin_is_misbuilt() || slurmctld_config.thread_id_purge_files;
#endif
}

static void *run(__attribute__((unused)) void *nothing)
{
    while (!stopping && !slurmctld_is_up())
        poll(NULL, 0, WATCH_MS);
    if (!stopping && !plugin_is_misbuilt())
        het_submission_allow();
    bridge_open(slurm_conf_path);
    launch_open(state_folder);
    enum plugin_mode mode = PLUGIN_OBEYING;
    uint64_t tick_due_ms = 0;
    for (bool busy = true; !stopping;) {
        bool has_changed = time(NULL) - last_job_update < CLOSE_WATCH_SECONDS;
        if (bridge_exchange(busy ? YIELD_MS : has_changed ? CLOSE_WATCH_MS : WATCH_MS)) {
            report_mode(mode);
            job_watch_report_again();
            node_watch_reset();
            preempt_forget_victims();
        }
        if (atomic_exchange(&reconfigured, false)) {
            own_scheduler_reconfigured();
            bridge_report(REPORT_RECONFIGURED);
        }
        /* Orders go first, and the bridge is told their results before any other turn. */
        enum channel_kind kind;
        struct channel_reader order;
        busy = bridge_peek_order(&kind, &order) || launch_is_waiting();
        if (busy)
            orders_advance();
        else
            busy = job_watch_advance();
        node_watch_advance();
        if (mode != wanted_mode())
            change_mode(mode = wanted_mode());
        immediate_advance(mode == PLUGIN_OBEYING);
        if (channel_clock_ms() >= tick_due_ms) {
            launch_tick();
            tick_due_ms = channel_clock_ms() + TICK_MS;
        }
    }
    bridge_close();
    launch_close();
    return NULL;
}

EXPORTED int init(void)
{
    if (has_thread)
        return SLURM_SUCCESS;
    job_locks_init();
    orders_reset();
    own_scheduler_apply_to_config();
    slurm_conf_path = xstrdup(slurm_conf.slurm_conf);
    state_folder = xstrdup(slurm_conf.state_save_location);
    stopping = reconfigured = false;
    if (!plugin_is_misbuilt()) {
        het_submission_open();
        immediate_open();
    }
    int failure = pthread_create(&thread, NULL, run, NULL);
    has_thread = !failure;
    if (failure)
        error("sched/wiki2: cannot start its thread: %s", strerror(failure));
    return failure ? SLURM_ERROR : SLURM_SUCCESS;
}

EXPORTED int fini(void)
{
    if (!has_thread)
        return SLURM_SUCCESS;
    stopping = true;
    pthread_join(thread, NULL);
    has_thread = false;
    rpc_hooks_remove();
    immediate_close();
    /* Slurm saves the notes with the jobs, and they would go stale if the site is leaving. After a
     * hand-over, the state files belong to the other controller. */
    if (!plugin_is_misbuilt() && !slurmctld_config.resume_backup) {
        job_watch_clear_notes();
        schedule_job_save();
    }
    job_watch_close();
    node_watch_reset();
    own_scheduler_close();
    xfree(slurm_conf_path);
    xfree(state_folder);
    return SLURM_SUCCESS;
}

/* Slurm holds the configuration's write lock, and may have read slurm.conf again. */
EXPORTED int sched_p_reconfig(void)
{
    own_scheduler_apply_to_config();
    reconfigured = true;
    return SLURM_SUCCESS;
}
