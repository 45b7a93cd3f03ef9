/* The daemon's life: starting, reloading, its one-second tick, and stopping. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/wiki/event.h>

#include "wikisched/admin/admin_run.h"
#include "wikisched/control/control.h"
#include "wikisched/dispatch/action_queue.h"
#include "wikisched/dispatch/heartbeat.h"
#include "wikisched/dispatch/selector_memory.h"
#include "wikisched/loop/checkpoint.h"
#include "wikisched/loop/clock_jump.h"
#include "wikisched/loop/hold_mirror.h"
#include "wikisched/loop/job_notes.h"
#include "wikisched/loop/poller.h"
#include "wikisched/loop/usage_gap.h"
#include "wikisched/util/daemonize.h"

enum {
    TICK_MS = 1000,
    STOP_TICK_MS = 10,
    STOP_GRACE_MS = 2000,
    LONGEST_TIMEOUT_SECONDS = 24 * 3600,
};

bool daemon_open_log(const struct settings *settings, bool echo, struct text *error)
{
    struct log_settings log = {settings->log_file, (int)settings->log_level,
                               settings->log_max_bytes, (int)settings->log_roll_depth, echo};
    return log_open(&log, error);
}

static void log_findings(const struct config *config)
{
    for (uint32_t i = 0; i < config->diagnostic_count; i++)
        log_info("%s", config->diagnostics[i].text);
}

static void on_link_log(void *context, enum link_log_level level, const char *text)
{
    (void)context;
    if (level == LINK_LOG_WARNING)
        log_warning("%s", text);
    else
        log_info("%s", text);
}

struct link_settings daemon_link_settings(const struct settings *settings, uid_t *slurm_user)
{
    static const enum wiki_auth_type auth_types[] = {[RM_AUTH_MUNGE] = WIKI_AUTH_MUNGE,
                                                     [RM_AUTH_CHECKSUM] = WIKI_AUTH_CHECKSUM,
                                                     [RM_AUTH_NONE] = WIKI_AUTH_NONE};
    static const enum link_suspend suspends[] = {[RM_SUSPEND_AUTO] = LINK_SUSPEND_AUTO,
                                                 [RM_SUSPEND_WIKI] = LINK_SUSPEND_WIKI,
                                                 [RM_SUSPEND_SCONTROL] = LINK_SUSPEND_SCONTROL};
    const struct rm_settings *rm = &settings->rm;
    return (struct link_settings){
        .host = rm->host,
        .backup_host = rm->backup_host,
        .port = (uint16_t)rm->port,
        .watch_only = settings->mode == MODE_TEST,
        .auth.type = auth_types[rm->auth],
        .auth.key = rm->key ? wiki_key_parse(rm->key) : 0,
        .auth.munge_socket = settings->munge_socket,
        .auth.trusted = slurm_user,
        .auth.trusted_count = rm->slurm_user && settings_user_id(rm->slurm_user, slurm_user),
        .timeout_ms = 1000 * (uint32_t)MIN(rm->timeout_seconds, LONGEST_TIMEOUT_SECONDS),
        .suspend = suspends[rm->suspend],
        .scontrol = rm->scontrol,
        .log_wire = log_shows(LOG_WIRE),
        .log = on_link_log,
    };
}

static void configure_link(struct daemon *daemon)
{
    uid_t slurm_user;
    struct link_settings settings = daemon_link_settings(daemon_settings(daemon), &slurm_user);
    settings.controllers = daemon->saved_controllers;
    /* A daemon that only watches must not depose one that schedules. */
    settings.term = settings.watch_only ? 0 : lease_term(daemon->lease);
    if (daemon->link)
        link_configure(daemon->link, &settings);
    else
        daemon->link = link_create(&daemon->loop, &settings);
}

static void on_event(void *context, enum wiki_event event)
{
    struct daemon *daemon = context;
    daemon->status.counters.events++;
    log_detail(LOG_PASSES, "event %d from Slurm", (int)event);
    poller_poll(daemon);
}

static bool listen_for_events(struct daemon *daemon, struct text *error)
{
    const struct rm_settings *rm = &daemon_settings(daemon)->rm;
    char *why = NULL;
    if (!rm->event_port)
        return true;
    daemon->event_port = wiki_event_listen(&daemon->loop, rm->event_address,
                                           (uint16_t)rm->event_port, on_event, daemon, &why);
    /* With a standby, the other daemon may have the port. The bridge is then asked for news. */
    bool is_well = daemon->event_port || daemon_settings(daemon)->standby_host;
    if (!is_well)
        text_addf(error, "cannot open the event port (RMCFG EPORT): %s", why);
    free(why);
    return is_well;
}

static void warn_of_restart(const struct settings *old, const struct settings *new,
                            struct text *report)
{
    const struct {
        const char *name;
        bool changed;
    } fixed[] = {
        {"SERVERHOST", strcmp(old->server_host, new->server_host) != 0},
        {"SERVERPORT", old->server_port != new->server_port},
        {"STANDBYHOST", strcmp(old->standby_host ? old->standby_host : "",
                               new->standby_host ? new->standby_host : "") != 0},
        {"STANDBYPORT", old->standby_port != new->standby_port},
        {"SERVERUSER", strcmp(old->server_user, new->server_user) != 0},
        {"STATEDIR", strcmp(old->state_dir, new->state_dir) != 0},
        {"RMCFG EHOST", strcmp(old->rm.event_address, new->rm.event_address) != 0},
        {"RMCFG EPORT", old->rm.event_port != new->rm.event_port},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (!fixed[i].changed)
            continue;
        log_warning("the new %s takes effect only at a restart", fixed[i].name);
        text_addf(report, "warning: the new %s takes effect only at a restart\n", fixed[i].name);
    }
}

static void reopen_log(struct daemon *daemon, const struct settings *settings, struct text *report)
{
    struct text error = {0};
    if (!daemon_open_log(settings, daemon->echo_log, &error)) {
        log_warning("%s", error.data);
        text_addf(report, "warning: %s\n", error.data);
    }
    free(error.data);
}

static bool reload(struct daemon *daemon, struct text *report)
{
    daemonize_reloading();
    struct config *config = config_load(daemon_config(daemon)->path);
    bool good = config->error_count == 0;
    reopen_log(daemon, good ? &config->settings : daemon_settings(daemon), report);
    log_findings(config);
    for (uint32_t i = 0; i < config->diagnostic_count; i++)
        text_addf(report, "%s\n", config->diagnostics[i].text);
    if (good) {
        warn_of_restart(daemon_settings(daemon), &config->settings, report);
        shared_config_release(daemon->config);
        daemon->config = shared_config_create(config);
        configure_link(daemon);
        control_reconfigure(daemon->control);
        poller_start_over(daemon);
        poller_poll(daemon);
    } else {
        config_destroy(config);
    }
    char *result = xasprintf(good ? "reloaded %s" : "%s has errors; the old settings stay in force",
                             daemon_config(daemon)->path);
    log_info("%s%s", good ? "" : "error: ", result);
    text_add(report, result);
    free(result);
    daemonize_notify("READY=1");
    return good;
}

static void close_handles(struct daemon *daemon)
{
    link_close(daemon->link);
    wiki_event_close(daemon->event_port);
    poller_close(daemon);
    admin_run_close_all(daemon);
    control_stop(daemon->control);
    action_queue_close(daemon);
    job_notes_close(daemon);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->tick, NULL);
}

static void on_stop_tick(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    if (daemon->pipeline || (action_queue_await_answer(daemon) && clock_ms() < daemon->stop_by_ms))
        return;
    if (lease_confirm(daemon->lease))
        checkpoint_save_all(daemon);
    close_handles(daemon);
    if (!daemon->deposed)
        log_info("wikisched has stopped");
}

static void wind_down(struct daemon *daemon, int64_t grace_ms)
{
    if (daemon->stopping)
        return;
    daemon->stopping = true;
    daemon->stop_by_ms = clock_ms() + grace_ms;
    uv_timer_start(&daemon->tick, on_stop_tick, STOP_TICK_MS, STOP_TICK_MS);
}

void daemon_stop(struct daemon *daemon)
{
    daemonize_notify("STOPPING=1");
    daemon->deposed = false;
    wind_down(daemon, STOP_GRACE_MS);
}

/* The bridge can know a higher term than STATEDIR does, as when that was restored from a backup.
 * The daemon passes it only once its holder is silent, since that may have another STATEDIR. */
static bool keep_lease(struct daemon *daemon)
{
    if (!lease_renew(daemon->lease))
        return false;
    struct link_hearing deposer = link_status(daemon->link).deposer;
    if (deposer.term > lease_term(daemon->lease) && deposer.silent_seconds >= CUT_OFF_SECONDS &&
        lease_take(daemon->lease, deposer.term)) {
        log_warning("taking over from a wikisched that is silent and that STATEDIR does not know");
        configure_link(daemon);
        poller_poll(daemon);
    }
    return true;
}

void daemon_tick(struct daemon *daemon)
{
    if (!keep_lease(daemon)) {
        log_warning("another wikisched has taken over, so this one stops scheduling");
        daemon->deposed = true;
        wind_down(daemon, 0);
        return;
    }
    clock_jump_check(daemon);
    usage_gap_tick(daemon);
    checkpoint_tick(daemon);
    heartbeat_update(daemon);
    job_notes_tick(daemon);
    log_flush_repeats();
}

static void on_tick(uv_timer_t *timer)
{
    daemon_tick(timer->data);
}

static void on_cycle_shown(struct daemon *daemon)
{
    control_new_cycle(daemon->control);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    struct text report = {0};
    if (number == SIGHUP)
        reload(daemon, &report);
    else if (number == SIGUSR1)
        reopen_log(daemon, daemon_settings(daemon), &report);
    else
        daemon_stop(daemon);
    free(report.data);
}

static void open_handles(struct daemon *daemon)
{
    static const int numbers[COUNT_OF(daemon->signals)] = {SIGHUP, SIGUSR1, SIGINT, SIGTERM};
    uv_loop_init(&daemon->loop);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
    uv_timer_init(&daemon->loop, &daemon->tick);
    daemon->tick.data = daemon;
    uv_timer_start(&daemon->tick, on_tick, TICK_MS, TICK_MS);
    poller_open(daemon);
    action_queue_open(daemon);
    heartbeat_open(daemon);
    hold_mirror_open(daemon);
    selector_memory_open(daemon);
    job_notes_open(daemon);
}

static bool start(struct daemon *daemon, struct text *error)
{
    const struct settings *settings = daemon_settings(daemon);
    daemon->store = store_open_leased(daemon->lease, error);
    if (!daemon->store || !daemon_open_log(settings, daemon->echo_log, error))
        return false;
    log_info("wikisched " PACKAGE_VERSION " is starting with %s", daemon_config(daemon)->path);
    log_findings(daemon_config(daemon));
    bool loaded = checkpoint_load(daemon, error);
    configure_link(daemon);
    if (!loaded || !listen_for_events(daemon, error) ||
        !(daemon->control = control_start(daemon, lease_is_standby(daemon->lease), error))) {
        if (settings->log_file && !daemon->echo_log)
            log_error("%s", error->data);
        return false;
    }
    if (daemon_in_shadow(daemon))
        log_info("SERVERMODE is TEST: plans are logged, and nothing in Slurm is changed");
    if (daemon->paused)
        log_info("scheduling is still paused; use 'wikictl continue' to go on");
    return true;
}

struct daemon *daemon_create(struct config *config, struct lease *lease, bool echo_log,
                             struct text *error)
{
    struct daemon *daemon = xcalloc(1, sizeof *daemon);
    daemon->config = shared_config_create(config);
    daemon->lease = lease;
    daemon->echo_log = echo_log;
    daemon->fairshare = fairshare_create();
    uv_mutex_init(&daemon->fairshare_lock);
    daemon->predictor = predictor_create();
    daemon->wait_history = wait_history_create();
    daemon->node_names = names_create();
    clock_jump_check(daemon);
    daemon->status.start_time = clock_wall();
    daemon->outage_time = clock_wall();
    daemon->hooks = (struct daemon_hooks){reload, daemon_stop, on_cycle_shown};
    open_handles(daemon);
    if (start(daemon, error))
        return daemon;
    daemon->stopping = true;
    close_handles(daemon);
    daemon_run(daemon);
    return NULL;
}

bool daemon_run(struct daemon *daemon)
{
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    bool was_stopped = !daemon->deposed;
    poller_free(daemon);
    usage_gap_free_all(daemon);
    heartbeat_free(daemon);
    hold_mirror_free(daemon);
    selector_memory_free(daemon);
    job_records_clear(&daemon->records);
    history_clear(&daemon->history);
    reservations_clear(&daemon->reservations);
    fairshare_destroy(daemon->fairshare);
    uv_mutex_destroy(&daemon->fairshare_lock);
    predictor_destroy(daemon->predictor);
    wait_history_destroy(daemon->wait_history);
    names_destroy(daemon->node_names);
    shared_config_release(daemon->config);
    log_close();
    store_close(daemon->store);
    free(daemon->saved_controllers);
    free(daemon->poll_error);
    free(daemon->link_problem);
    free(daemon->lost_settings);
    free(daemon->node_health);
    free(daemon);
    return was_stopped;
}
