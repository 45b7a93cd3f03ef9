/* The daemon's life: starting, reloading, its one-second tick, and stopping. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/wiki/event.h>

#include "wikisched/admin/admin_run.h"
#include "wikisched/control/control.h"
#include "wikisched/dispatch/action_queue.h"
#include "wikisched/dispatch/retry.h"
#include "wikisched/loop/checkpoint.h"
#include "wikisched/loop/job_comment.h"
#include "wikisched/loop/poller.h"
#include "wikisched/util/daemonize.h"

enum {
    TICK_MS = 1000,
    STOP_TICK_MS = 10,
    STOP_GRACE_MS = 2000,
    CLOCK_JUMP_MS = 5000,
    CLOCK_DISTRUST_MS = 10 * 60 * 1000,
    LONGEST_TIMEOUT_SECONDS = 24 * 3600,
};

uv_loop_t *daemon_loop(struct daemon *daemon)
{
    return &daemon->loop;
}

const struct config *daemon_config(const struct daemon *daemon)
{
    return daemon->config->config;
}

struct daemon_status daemon_status(const struct daemon *daemon)
{
    struct daemon_status status = daemon->status;
    status.poll_error = daemon->poll_error;
    status.stale = poller_is_stale(daemon);
    status.store_error = store_error(daemon->store);
    status.paused = daemon->paused;
    status.shadow = daemon_in_shadow(daemon);
    status.actions_in_flight = action_queue_count(daemon);
    return status;
}

struct cycle *daemon_cycle(struct daemon *daemon)
{
    return daemon->cycle;
}

const struct fairshare_row *daemon_fairshare_rows(struct daemon *daemon,
                                                  const struct fairshare_policy *policy,
                                                  int64_t now, uint32_t *count, struct arena *arena)
{
    uv_mutex_lock(&daemon->fairshare_lock);
    const struct fairshare_row *rows = fairshare_rows(daemon->fairshare, policy, now, count, arena);
    uv_mutex_unlock(&daemon->fairshare_lock);
    return rows;
}

const struct job_history *daemon_job_history(const struct daemon *daemon, job_id id)
{
    return history_find(&daemon->history, id);
}

void daemon_each_finished_job(const struct daemon *daemon,
                              void (*visit)(void *context, const struct job_history *job),
                              void *context)
{
    history_each_finished(&daemon->history, visit, context);
}

static bool open_log(const struct daemon *daemon, const struct settings *settings,
                     struct text *error)
{
    struct log_settings log = {settings->log_file, (int)settings->log_level,
                               settings->log_max_bytes, (int)settings->log_roll_depth,
                               daemon->echo_log};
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

static void configure_link(struct daemon *daemon)
{
    static const enum wiki_auth_type auth_types[] = {[RM_AUTH_MUNGE] = WIKI_AUTH_MUNGE,
                                                     [RM_AUTH_CHECKSUM] = WIKI_AUTH_CHECKSUM,
                                                     [RM_AUTH_NONE] = WIKI_AUTH_NONE};
    static const enum link_suspend suspends[] = {[RM_SUSPEND_AUTO] = LINK_SUSPEND_AUTO,
                                                 [RM_SUSPEND_WIKI] = LINK_SUSPEND_WIKI,
                                                 [RM_SUSPEND_SCONTROL] = LINK_SUSPEND_SCONTROL};
    const struct rm_settings *rm = &daemon_settings(daemon)->rm;
    uid_t slurm_user;
    struct link_settings settings = {
        .host = rm->host,
        .backup_host = rm->backup_host,
        .port = (uint16_t)rm->port,
        .auth.type = auth_types[rm->auth],
        .auth.key = rm->key ? wiki_key_parse(rm->key) : 0,
        .auth.munge_socket = daemon_settings(daemon)->munge_socket,
        .auth.trusted = &slurm_user,
        .auth.trusted_count = rm->slurm_user && settings_user_id(rm->slurm_user, &slurm_user),
        .timeout_ms = 1000 * (uint32_t)MIN(rm->timeout_seconds, LONGEST_TIMEOUT_SECONDS),
        .suspend = suspends[rm->suspend],
        .scontrol = rm->scontrol,
        .log_wire = log_shows(LOG_WIRE),
        .log = on_link_log,
    };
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
    if (!daemon->event_port)
        text_addf(error, "the event port (RMCFG EPORT): %s", why);
    free(why);
    return daemon->event_port != NULL;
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
    if (!open_log(daemon, settings, &error)) {
        log_warning("%s", error.data);
        text_addf(report, "warning: %s\n", error.data);
    }
    free(error.data);
}

bool daemon_reload(struct daemon *daemon, struct text *report)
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

static void watch_clock(struct daemon *daemon)
{
    int64_t offset_ms = clock_wall_ms() - clock_ms();
    int64_t jump_ms = offset_ms - daemon->clock_offset_ms;
    daemon->clock_offset_ms = offset_ms;
    if (llabs(jump_ms) < CLOCK_JUMP_MS)
        return;
    log_warning("the clock has jumped %s by %s", jump_ms > 0 ? "forward" : "back",
                duration_text((llabs(jump_ms) + 500) / 1000).text);
    daemon->clock_trusted_ms = clock_ms() + CLOCK_DISTRUST_MS;
    retry_shift(daemon, jump_ms / 1000);
    poller_replan(daemon);
}

bool daemon_doubts_clock(struct daemon *daemon)
{
    watch_clock(daemon);
    return clock_ms() < daemon->clock_trusted_ms;
}

static void close_handles(struct daemon *daemon)
{
    link_close(daemon->link);
    wiki_event_close(daemon->event_port);
    poller_close(daemon);
    admin_run_close_all(daemon);
    control_stop(daemon->control);
    action_queue_close(daemon);
    for (size_t i = 0; i < COUNT_OF(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->tick, NULL);
}

static void on_stop_tick(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    if (daemon->pipeline || (action_queue_await_answer(daemon) && clock_ms() < daemon->stop_by_ms))
        return;
    checkpoint_save_all(daemon);
    close_handles(daemon);
    log_info("wikisched has stopped");
}

void daemon_stop(struct daemon *daemon)
{
    if (daemon->stopping)
        return;
    daemonize_notify("STOPPING=1");
    daemon->stopping = true;
    daemon->stop_by_ms = clock_ms() + STOP_GRACE_MS;
    uv_timer_start(&daemon->tick, on_stop_tick, STOP_TICK_MS, STOP_TICK_MS);
}

static void on_tick(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    watch_clock(daemon);
    checkpoint_tick(daemon);
    job_comment_tick(daemon);
    log_flush_repeats();
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    struct text report = {0};
    if (number == SIGHUP)
        daemon_reload(daemon, &report);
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
    job_comment_open(daemon);
}

/* The state comes first: a second daemon must not get as far as the first one's log. */
static bool start(struct daemon *daemon, struct text *error)
{
    const struct settings *settings = daemon_settings(daemon);
    daemon->store = store_open(settings->state_dir, error);
    if (!daemon->store || !open_log(daemon, settings, error))
        return false;
    log_info("wikisched " PACKAGE_VERSION " is starting with %s", daemon_config(daemon)->path);
    log_findings(daemon_config(daemon));
    configure_link(daemon);
    if (!checkpoint_load(daemon, error) || !listen_for_events(daemon, error) ||
        !(daemon->control = control_start(daemon, error))) {
        if (settings->log_file && !daemon->echo_log)
            log_error("%s", error->data);
        return false;
    }
    if (daemon_in_shadow(daemon))
        log_info("SERVERMODE is TEST: plans are logged, and nothing in Slurm is changed");
    if (daemon->paused)
        log_info("scheduling is still paused; `wikictl continue` ends that");
    return true;
}

struct daemon *daemon_create(struct config *config, bool echo_log, struct text *error)
{
    struct daemon *daemon = xcalloc(1, sizeof *daemon);
    daemon->config = shared_config_create(config);
    daemon->echo_log = echo_log;
    daemon->fairshare = fairshare_create();
    uv_mutex_init(&daemon->fairshare_lock);
    daemon->predictor = predictor_create();
    daemon->node_names = names_create();
    daemon->status.start_time = clock_wall();
    daemon->clock_offset_ms = clock_wall_ms() - clock_ms();
    open_handles(daemon);
    if (start(daemon, error))
        return daemon;
    daemon->stopping = true;
    close_handles(daemon);
    daemon_run(daemon);
    return NULL;
}

void daemon_run(struct daemon *daemon)
{
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    poller_free(daemon);
    job_comment_close(daemon);
    job_records_clear(&daemon->records);
    history_clear(&daemon->history);
    reservations_clear(&daemon->reservations);
    fairshare_destroy(daemon->fairshare);
    uv_mutex_destroy(&daemon->fairshare_lock);
    predictor_destroy(daemon->predictor);
    names_destroy(daemon->node_names);
    shared_config_release(daemon->config);
    log_close();
    store_close(daemon->store);
    free(daemon->poll_error);
    free(daemon->link_problem);
    free(daemon->node_health);
    free(daemon);
}
