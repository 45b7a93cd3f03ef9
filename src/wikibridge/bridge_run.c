#include "wikibridge/bridge_run.h"

#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "wikibridge/backend/slurm_backend.h"
#include "wikibridge/channel/channel.h"
#include "wikibridge/common/bridge_log.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/server/excluded_jobs.h"
#include "wikibridge/server/fallback.h"
#include "wikibridge/server/publisher.h"
#include "wikibridge/server/terms.h"
#include "wikibridge/server/wiki_router.h"

#define LOOPBACK "127.0.0.1"

enum {
    TICK_MS = 1000
};

static struct {
    struct bridge bridge;
    struct bridge_state state;
    const struct bridge_options *options;
    struct wiki_server *servers[2]; /* the first is NULL until the bridge serves */
    uv_signal_t signals[2];
    uv_timer_t tick;
} run;

/* Nothing is left half done in Slurm, so there is nothing to wind down. An ordinary exit would wait
 * for calls to a slurmctld that may be gone. */
static _Noreturn void end(int status)
{
    if (worker_is_idle())
        exit(status);
    _exit(status);
}

static void on_signal(__attribute__((unused)) uv_signal_t *handle,
                      __attribute__((unused)) int number)
{
    end(EXIT_SUCCESS);
}

static void on_complaint(__attribute__((unused)) void *context, const char *text)
{
    log_error("%s", text);
}

static struct wiki_server *listen_on(const char *address, const struct slurm_config *config)
{
    const struct wiki_conf *conf = run.bridge.conf;
    struct wiki_server_settings settings = {
        .address = address,
        .port = (uint16_t)conf->port,
        .service = WIKI_SERVICE_SLURM,
        .munge_socket = config->munge_socket,
        .takes_checksums = *conf->auth_key,
        .key = wiki_key_parse(conf->auth_key),
        .on_request = router_serve,
        .on_complaint = on_complaint,
        .context = &run.bridge,
    };
    char *error = NULL;
    struct wiki_server *server = wiki_server_start(uv_default_loop(), &settings, &error);
    if (!server) {
        log_error("%s (BindAddress and Port in wiki.conf)", error);
        free(error);
        end(EXIT_FAILURE);
    }
    log_info("serving wiki2 on %s port %u%s", address, settings.port,
             run.bridge.read_only ? ", read-only" : "");
    return server;
}

static bool is_loopback(const char *host)
{
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        return false;
    bool same = ((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr == htonl(INADDR_LOOPBACK);
    freeaddrinfo(found);
    return same;
}

/* With a backup controller, the scheduler must reach the bridge on another host, so the bridge
 * listens where slurmctld does. The weak checksum is never offered there unasked. */
static void open_port(const struct backend_status *status)
{
    const struct wiki_conf *conf = run.bridge.conf;
    const struct slurm_config *config = status->config;
    bool is_remote = !*conf->bind_address && !*conf->auth_key && run.options->supervised &&
                     config->controller_count > 1;
    const char *address = *conf->bind_address ? conf->bind_address : LOOPBACK;
    if (is_remote && !config->listens_on_own_address)
        address = config->uses_ipv6 ? "::" : "0.0.0.0";
    run.servers[0] = listen_on(address, config);
    if (is_remote && config->listens_on_own_address &&
        status->controller_index < config->controller_count &&
        !is_loopback(config->controllers[status->controller_index]))
        run.servers[1] = listen_on(config->controllers[status->controller_index], config);
}

static void trust(uid_t uid)
{
    *APPEND(run.bridge.trusted, run.bridge.trusted_count) = uid;
}

/* MUNGE vouches for a number, and a backup controller may not know the name. So the primary writes
 * down the numbers that the names have there. */
static void trust_auth_users(const struct backend_status *status)
{
    struct text uids = {0};
    char *names = xstrdup(run.bridge.conf->auth_users), *rest = names;
    for (const char *name; (name = strsep(&rest, ","));) {
        const struct passwd *user = *name ? getpwnam(name) : NULL;
        if (user) {
            trust(user->pw_uid);
            text_addf(&uids, "%s%u", uids.length ? "," : "", user->pw_uid);
        } else if (*name && !status->controller_index && strcmp(name, DEFAULT_AUTH_USER) != 0) {
            log_error("wiki.conf: AuthUsers names %s, who is not a user", name);
        }
    }
    if (status->controller_index) {
        for (char *next = run.state.uids; *next >= '0' && *next <= '9'; next += *next == ',')
            trust((uid_t)strtoul(next, &next, 10));
    } else if (run.state.path && bridge_state_set(&run.state.uids, uids.data)) {
        bridge_state_save(&run.state);
    }
    free(uids.data);
    free(names);
}

static void on_tick(__attribute__((unused)) uv_timer_t *timer)
{
    struct bridge *bridge = &run.bridge;
    publisher_tick(bridge->publisher);
    if (bridge->read_only || !slurm_backend_status().is_current)
        return;
    fallback_tick(bridge->fallback);
    terms_tick(bridge->terms);
    if (!fallback_is_standing_in(bridge->fallback))
        excluded_jobs_tick(bridge->excluded_jobs);
}

static void begin_serving(const struct backend_status *status)
{
    struct bridge *bridge = &run.bridge;
    if (run.options->supervised) {
        run.state = bridge_state_load(status->config->state_folder);
        bridge->fallback = fallback_create(bridge, &run.state);
        bridge->terms = terms_create(&run.state);
    } else if (!run.options->read_only) {
        log_info("the bridge is read-only, because only slurmctld can start one that takes orders; "
                 "it does so when slurm.conf has SchedulerType=sched/wiki2");
    }
    trust(getuid());
    trust(status->config->slurm_user);
    trust_auth_users(status);
    open_port(status);
    publisher_set_event_port(bridge->publisher, (uint16_t)bridge->conf->event_port);
    uv_timer_init(uv_default_loop(), &run.tick);
    uv_timer_start(&run.tick, on_tick, TICK_MS, TICK_MS);
}

static void on_status(const struct backend_status *status)
{
    run.bridge.read_only = run.options->read_only || !status->takes_orders;
    if (status->is_current && !run.servers[0])
        begin_serving(status);
}

static void on_reconfigured(void)
{
    struct wiki_conf *conf = wiki_conf_load(run.options->wiki_conf, false);
    bool changed = !conf->error && strcmp(conf->source, run.bridge.conf->source) != 0;
    if (conf->error)
        log_error("%s; keeping the old settings", conf->error);
    wiki_conf_destroy(conf);
    if (changed) {
        log_info("wiki.conf has changed; restarting");
        end(EXIT_RESTART);
    }
    if (run.bridge.fallback)
        fallback_begin_epoch(run.bridge.fallback);
}

_Noreturn void bridge_run(const struct wiki_conf *conf, const struct bridge_options *options)
{
    struct bridge *bridge = &run.bridge;
    run.options = options;
    *bridge =
        (struct bridge){.conf = conf, .send_reply = wiki_reply, .host_format = conf->host_format};
    const int numbers[COUNT_OF(run.signals)] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(uv_default_loop(), &run.signals[i]);
        uv_signal_start(&run.signals[i], on_signal, numbers[i]);
    }
    bridge->publisher = publisher_create(bridge);
    bridge->excluded_jobs = excluded_jobs_create(bridge);
    bridge->backend = slurm_backend_open(&(struct backend_options){
        .slurm_conf = options->slurm_conf,
        .supervised = options->supervised,
        .sink = publisher_sink(bridge->publisher),
        .on_status = on_status,
        .on_reconfigured = on_reconfigured,
    });
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    end(EXIT_FAILURE);
}
