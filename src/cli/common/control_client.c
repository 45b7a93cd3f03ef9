#include "cli/common/control_client.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/active_daemon.h"

enum {
    STATUS_TIMEOUT_MS = 2000,
    CONTROL_VERSION = 1,
    BUSY_TRIES = 50,
    BUSY_PAUSE_MICROSECONDS = 200000,
};

/* A running daemon keeps its policy if the file has an error, so clients go on too. */
const struct settings *call_settings(struct call *call)
{
    if (call->config)
        return &call->config->settings;
    call->config = config_load(config_locate(call->config_path));
    for (uint32_t i = 0; i < call->config->diagnostic_count; i++) {
        const struct config_diagnostic *diagnostic = &call->config->diagnostics[i];
        if (diagnostic->is_error && !diagnostic->line)
            fail("%s; name another file with --config or WIKISCHED_CONF", diagnostic->text);
    }
    if (call->config->error_count)
        print_error("%s has %s; run 'wikisched --check' for details", call->config->path,
                    count_text(call->config->error_count, "error").text);
    return &call->config->settings;
}

static struct wiki_answer call_port(const struct wiki_client_settings *port, const char *body)
{
    /* Only for the call: output to a closed pipe should end the program quietly. */
    void (*before)(int) = signal(SIGPIPE, SIG_IGN);
    struct wiki_answer answer = wiki_call(port, body);
    signal(SIGPIPE, before);
    return answer;
}

static uint32_t milliseconds(int64_t seconds)
{
    return seconds < UINT32_MAX / 1000 ? (uint32_t)seconds * 1000 : UINT32_MAX;
}

static void describe_daemons(const struct settings *settings, uid_t *daemon_user,
                             struct wiki_client_settings ports[DAEMON_COUNT])
{
    bool known = settings_user_id(settings->server_user, daemon_user);
    ports[0] = ports[1] = (struct wiki_client_settings){
        .host = settings->server_host,
        .port = (uint16_t)settings->server_port,
        .service = WIKI_SERVICE_CONTROL,
        .auth = {.munge_socket = settings->munge_socket,
                 .trusted = daemon_user,
                 .trusted_count = known},
        .timeout_ms = milliseconds(settings->client_timeout_seconds),
    };
    ports[1].host = settings->standby_host;
    ports[1].port = (uint16_t)settings->standby_port;
}

static char *status_request(void)
{
    json_t *request = request_for("status");
    char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    return body;
}

/* The daemon that last answered as the active one; -1 if that is to be found out. */
static _Atomic int active_daemon = -1;

/* A request is sent again only if it is certain that it was not carried out. */
static struct wiki_answer call_active_daemon(const struct wiki_client_settings *ports,
                                             const char *body)
{
    for (int tries = 1;; tries++) {
        struct wiki_answer answer = {0};
        int index = active_daemon;
        if (index < 0) {
            char *request = status_request();
            void (*before)(int) = signal(SIGPIPE, SIG_IGN);
            index = active_daemon_find(ports, request, &answer);
            signal(SIGPIPE, before);
            free(request);
        }
        if (index < 0)
            return answer;
        answer = call_port(&ports[index], body);
        bool has_moved = answer.failure == WIKI_UNREACHABLE || answer_is_from_standby(&answer);
        active_daemon = has_moved || answer.failure ? -1 : index;
        if (!has_moved || tries == DAEMON_COUNT)
            return answer;
        wiki_answer_clear(&answer);
    }
}

struct wiki_answer call_control_port(const struct settings *settings, const json_t *request)
{
    uid_t daemon_user = 0;
    struct wiki_client_settings ports[DAEMON_COUNT];
    describe_daemons(settings, &daemon_user, ports);
    char *body = json_dumps(request, JSON_COMPACT);
    struct wiki_answer answer =
        settings->standby_host ? call_active_daemon(ports, body) : call_port(&ports[0], body);
    free(body);
    return answer;
}

json_t *ask_about_standby(const struct settings *settings)
{
    int active = active_daemon;
    if (!settings->standby_host || active < 0)
        return json_null();
    uid_t daemon_user = 0;
    struct wiki_client_settings ports[DAEMON_COUNT], *other = &ports[!active];
    describe_daemons(settings, &daemon_user, ports);
    other->timeout_ms = STATUS_TIMEOUT_MS;
    char *request = status_request();
    struct wiki_answer answer = call_port(other, request);
    json_t *report = json_pack("{ss ss si sb}", "active", active ? "standby" : "primary",
                               "other_host", other->host, "other_port", other->port,
                               "other_is_ready", answer_is_from_standby(&answer));
    wiki_answer_clear(&answer);
    free(request);
    return report;
}

struct wiki_answer call_slurm_port(const struct settings *settings, const char *host,
                                   const char *body)
{
    static const enum wiki_auth_type types[] = {
        [RM_AUTH_MUNGE] = WIKI_AUTH_MUNGE,
        [RM_AUTH_CHECKSUM] = WIKI_AUTH_CHECKSUM,
        [RM_AUTH_NONE] = WIKI_AUTH_NONE,
    };
    const struct rm_settings *rm = &settings->rm;
    uid_t slurm_user = 0;
    if (!rm->slurm_user || !settings_user_id(rm->slurm_user, &slurm_user))
        slurm_user = wiki_slurm_user();
    struct wiki_client_settings port = {
        .host = host,
        .port = (uint16_t)rm->port,
        .service = WIKI_SERVICE_SLURM,
        .auth = {.type = types[rm->auth],
                 .key = rm->key ? wiki_key_parse(rm->key) : 0,
                 .munge_socket = settings->munge_socket,
                 .trusted = &slurm_user,
                 .trusted_count = 1},
        .timeout_ms = milliseconds(rm->timeout_seconds),
    };
    return call_port(&port, body);
}

json_t *request_for(const char *command)
{
    return json_pack("{si ss}", "version", CONTROL_VERSION, "command", command);
}

static json_t *string_or_exit(const char *text)
{
    json_t *value = json_string(text);
    if (!value)
        fail_usage("'%s' is not valid UTF-8", text);
    return value;
}

void request_text(json_t *request, const char *key, const char *text)
{
    if (text)
        json_object_set_new(request, key, string_or_exit(text));
}

void request_number(json_t *request, const char *key, int64_t number)
{
    if (number)
        json_object_set_new(request, key, json_integer(number));
}

void request_flag(json_t *request, const char *key, bool flag)
{
    if (flag)
        json_object_set_new(request, key, json_true());
}

void request_option(json_t *request, const struct call *call, const char *name)
{
    request_text(request, name, option_text(call, name));
}

void request_jobs(json_t *request, char *const *words, int count)
{
    json_t *ids = json_array();
    json_object_set_new(request, "ids", ids);
    for (int i = 0; i < count; i++) {
        char *copy = xstrdup(words[i]), *rest = copy;
        for (const char *id; (id = strsep(&rest, ","));) {
            if (!job_id_parse(id))
                fail_usage("'%s' is not a job id such as 12 or 12_4", id);
            json_array_append_new(ids, json_string(id));
        }
        free(copy);
    }
}

static json_t *exchange(struct call *call, const json_t *request)
{
    struct wiki_answer reply = call_control_port(call_settings(call), request);
    if (reply.failure == WIKI_UNREACHABLE && call->on_daemon_down)
        call->on_daemon_down(call);
    if (reply.failure == WIKI_UNREACHABLE)
        fail("wikisched does not answer: %s; run 'wikiquery doctor' to find the cause",
             reply.error);
    if (reply.failure)
        fail("the request to wikisched failed: %s", reply.error);
    json_error_t error;
    json_t *answer = json_loadb(reply.body, reply.length, 0, &error);
    wiki_answer_clear(&reply);
    if (!answer)
        fail("cannot read wikisched's answer: %s", error.text);
    return answer;
}

static void warn_if_stale(struct call *call, const json_t *answer)
{
    if (!flag_at(answer, "stale") || !field(answer, "poll_time") || call->warned_stale ||
        call->json)
        return;
    call->warned_stale = true;
    print_error("this answer is stale and shows the cluster as it was %s ago: %s",
                duration_text(integer_at(answer, "now") - integer_at(answer, "poll_time")).text,
                text_at(answer, "stale_reason"));
}

static json_t *ask_with_retries(struct call *call, json_t *request)
{
    json_t *answer = exchange(call, request);
    for (int tries = 1; tries < BUSY_TRIES && text_is(answer, "error.code", "busy"); tries++) {
        json_decref(answer);
        usleep(BUSY_PAUSE_MICROSECONDS);
        answer = exchange(call, request);
    }
    json_decref(request);
    warn_if_stale(call, answer);
    return answer;
}

static json_t *unless_refused(const struct call *call, json_t *answer)
{
    if (!field(answer, "error"))
        return answer;
    if (call->json)
        print_json(answer);
    if (text_is(answer, "error.code", "bad_request"))
        fail_usage("%s", text_at(answer, "error.text"));
    fail("%s", text_at(answer, "error.text"));
}

json_t *ask(struct call *call, json_t *request)
{
    return unless_refused(call, ask_with_retries(call, request));
}

json_t *ask_if_found(struct call *call, json_t *request)
{
    json_t *answer = ask_with_retries(call, request);
    if (!text_is(answer, "error.code", "not_found"))
        return unless_refused(call, answer);
    json_decref(answer);
    return NULL;
}

json_t *ask_about_node(struct call *call, const char *name)
{
    if (name[strcspn(name, "[,:*")] || !*name)
        fail_usage("'%s' is not the name of one node; use 'wikiquery nodes' for a list", name);
    json_t *request = request_for("nodes");
    request_text(request, "nodes", name);
    request_flag(request, "bookings", true);
    struct listing nodes = listing_open(call, request, "nodes");
    json_t *node = json_copy(listing_next(&nodes));
    json_object_update(node, nodes.head);
    json_object_del(node, "nodes");
    json_object_del(node, "next_page");
    listing_close(&nodes);
    return node;
}

#define JSON_STYLE (JSON_ENCODE_ANY | JSON_REAL_PRECISION(12))

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_STYLE | JSON_INDENT(2));
    putchar('\n');
}

int show(struct call *call, json_t *answer, answer_printer *print)
{
    if (call->json)
        print_json(answer);
    else
        print(call, answer);
    json_decref(answer);
    return EXIT_DONE;
}

int show_answer(struct call *call, json_t *request, answer_printer *print)
{
    return show(call, ask(call, request), print);
}

struct listing listing_open(struct call *call, json_t *request, const char *key)
{
    int64_t limit = option_number(call, "limit", 1, INT32_MAX);
    json_t *first = ask(call, json_incref(request));
    return (struct listing){.head = first,
                            .now = integer_at(first, "now"),
                            .rows_left = limit ? limit : INT64_MAX,
                            .call = call,
                            .key = key,
                            .request = request,
                            .page = json_incref(first)};
}

static void turn_page(struct listing *listing)
{
    json_object_set(listing->request, "page", field(listing->page, "next_page"));
    json_decref(listing->page);
    listing->page = ask(listing->call, json_incref(listing->request));
    listing->index = 0;
    listing->shifted |= flag_at(listing->page, "shifted");
}

json_t *listing_next(struct listing *listing)
{
    while (listing->rows_left > 0) {
        json_t *row = json_array_get(field(listing->page, listing->key), listing->index++);
        if (row) {
            listing->rows_left--;
            return row;
        }
        if (!field(listing->page, "next_page"))
            break;
        turn_page(listing);
    }
    return NULL;
}

void listing_close(struct listing *listing)
{
    if (listing->shifted)
        print_error("the cluster changed during the listing, so rows may be repeated or missing");
    json_decref(listing->head);
    json_decref(listing->page);
    json_decref(listing->request);
}

/* A row to a line, each written as it arrives. */
static void print_listing_json(struct listing *listing)
{
    const char *key;
    json_t *value;
    puts("{");
    json_object_foreach (listing->head, key, value) {
        if (strcmp(key, listing->key) == 0 || strcmp(key, "next_page") == 0)
            continue;
        printf("  \"%s\": ", key);
        json_dumpf(value, stdout, JSON_STYLE);
        puts(",");
    }
    printf("  \"%s\": [", listing->key);
    const char *separator = "";
    for (const json_t *row; (row = listing_next(listing)); separator = ",") {
        printf("%s\n    ", separator);
        json_dumpf(row, stdout, JSON_STYLE);
    }
    printf("%s]\n}\n", *separator ? "\n  " : "");
}

int show_listing(struct call *call, json_t *request, const char *key, listing_printer *print)
{
    struct listing listing = listing_open(call, request, key);
    if (call->json)
        print_listing_json(&listing);
    else
        print(call, &listing);
    listing_close(&listing);
    return EXIT_DONE;
}
