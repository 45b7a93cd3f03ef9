#include "wikisched/standby.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "wikisched/control/control.h"
#include "wikisched/state/daemon_private.h"
#include "wikisched/util/daemonize.h"

enum {
    LOOK_MS = 250,
    ASK_BRIDGE_MS = 1000,
    /* A new holder of the lease sends no heartbeat until it has made its first plan. */
    FIRST_HEARTBEAT_MS = 30 * 1000,
};

struct standby {
    uv_loop_t loop;
    uv_timer_t timer;
    uv_signal_t signals[4];
    const struct settings *settings;
    bool echo_log;
    struct lease *lease;
    struct link *link;
    struct wiki_server *server;
    int64_t ask_due_ms; /* INT64_MAX while a question is on its way */
    int64_t asked_term, logged_term;
    enum standby_end end;
};

static void finish(struct standby *standby, enum standby_end end)
{
    standby->end = end;
    link_close(standby->link);
    wiki_server_close(standby->server);
    for (size_t i = 0; i < COUNT_OF(standby->signals); i++)
        uv_close((uv_handle_t *)&standby->signals[i], NULL);
    uv_close((uv_handle_t *)&standby->timer, NULL);
}

static void take_over(struct standby *standby, struct lease_sighting seen, const char *because)
{
    if (!lease_take(standby->lease, 0)) {
        if (errno != EEXIST)
            log_error("cannot take over: cannot write in STATEDIR: %s", strerror(errno));
        return;
    }
    if (seen.term)
        log_warning("taking over from the %s, because %s", seen.holder, because);
    finish(standby, STANDBY_TAKES_OVER);
}

static void on_bridge_answer(void *context, const struct link_hearing *hearing)
{
    struct standby *standby = context;
    standby->ask_due_ms = clock_ms() + ASK_BRIDGE_MS;
    struct lease_sighting seen = lease_watch(standby->lease);
    if (hearing && hearing->silent_seconds >= CUT_OFF_SECONDS && seen.term == standby->asked_term &&
        (hearing->term == seen.term || seen.watched_ms >= FIRST_HEARTBEAT_MS))
        take_over(standby, seen, "it no longer reaches Slurm");
}

static void on_timer(uv_timer_t *timer)
{
    struct standby *standby = timer->data;
    struct lease_sighting seen = lease_watch(standby->lease);
    if (seen.term && seen.term != standby->logged_term && !seen.is_vacant)
        log_info("standing by for the %s", seen.holder);
    standby->logged_term = seen.term;
    log_flush_repeats();
    if (seen.is_vacant) {
        take_over(standby, seen, "it has stopped");
    } else if (clock_ms() >= standby->ask_due_ms) {
        standby->ask_due_ms = INT64_MAX;
        standby->asked_term = seen.term;
        link_ask_hearing(standby->link, on_bridge_answer, standby);
    }
}

static void reopen_log(const struct standby *standby)
{
    struct text error = {0};
    if (!daemon_open_log(standby->settings, standby->echo_log, &error))
        log_error("%s", error.data);
    free(error.data);
}

/* There is nothing to reload: the configuration is read again at the takeover. */
static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGINT || number == SIGTERM)
        finish(handle->data, STANDBY_STOPPED);
    else if (number == SIGUSR1)
        reopen_log(handle->data);
    else
        daemonize_notify("READY=1");
}

static void open_handles(struct standby *standby, const struct settings *settings)
{
    static const int numbers[COUNT_OF(standby->signals)] = {SIGHUP, SIGUSR1, SIGINT, SIGTERM};
    uv_loop_init(&standby->loop);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(&standby->loop, &standby->signals[i]);
        standby->signals[i].data = standby;
        uv_signal_start(&standby->signals[i], on_signal, numbers[i]);
    }
    uv_timer_init(&standby->loop, &standby->timer);
    standby->timer.data = standby;
    uv_timer_start(&standby->timer, on_timer, 0, LOOK_MS);
    uid_t slurm_user;
    struct link_settings link = daemon_link_settings(settings, &slurm_user);
    standby->link = link_create(&standby->loop, &link);
    /* A daemon that only watches sends the bridge no heartbeats. */
    standby->ask_due_ms = settings->mode == MODE_TEST ? INT64_MAX : 0;
}

enum standby_end standby_wait(const struct config *config, struct lease *lease, bool echo_log,
                              struct text *error)
{
    if (!daemon_open_log(&config->settings, echo_log, error))
        return STANDBY_FAILED;
    struct standby standby = {.settings = &config->settings, .echo_log = echo_log, .lease = lease};
    open_handles(&standby, &config->settings);
    standby.server =
        control_listen_as_standby(&standby.loop, &config->settings, lease_is_standby(lease), error);
    if (standby.server) {
        daemonize_ready();
        daemonize_notify("STATUS=standing by");
    } else {
        finish(&standby, STANDBY_FAILED);
    }
    uv_run(&standby.loop, UV_RUN_DEFAULT);
    uv_loop_close(&standby.loop);
    log_close();
    return standby.end;
}
