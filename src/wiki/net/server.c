#include <wikisched/wiki/server.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>
#include <wikisched/wiki/message.h>

#include "wiki/auth/frame.h"
#include "wiki/auth/signer.h"
#include "wiki/net/listener.h"

enum {
    MOST_SKEW_SECONDS = 300,
    REPLY_TIMEOUTS = 6,
    UNVERIFIED_REQUESTS_HELD = 16,
    COMPLAINT_PERIOD_MS = 10000,
};

struct wiki_server {
    struct wiki_server_settings settings;
    char *service;
    struct listener *listener;
    struct signer *signer;
    uint64_t quiet_until_ms;
    unsigned unreported;
};

/* Goes through: read, verify, the owner's handler, sign, write. */
struct server_peer {
    struct connection connection;
    struct wiki_server *server;
    char address[INET6_ADDRSTRLEN];
    struct frame_reader reader;
    struct envelope envelope;
    struct signer_task *signing;
    char *credential;
    struct server_request *request; /* while the owner has it */
    char *reply_body;               /* while it is being signed */
};

/* May live longer than its connection. */
struct server_request {
    struct wiki_request public;
    struct server_peer *caller;
    char *payload;
    char address[INET6_ADDRSTRLEN];
};

struct outgoing {
    uv_write_t write;
    struct text frame;
};

static uint64_t now_ms(const struct server_peer *caller)
{
    return uv_now(caller->connection.tcp.loop);
}

static void complain(const struct server_peer *caller, const char *why)
{
    struct wiki_server *server = caller->server;
    if (!server->settings.on_complaint || now_ms(caller) < server->quiet_until_ms) {
        server->unreported++;
        return;
    }
    struct text line = {0};
    text_addf(&line, "rejected a connection from %s: ", caller->address);
    text_add_printable(&line, why);
    if (server->unreported)
        text_addf(&line, " (and %u more since the last report)", server->unreported);
    server->unreported = 0;
    server->quiet_until_ms = now_ms(caller) + COMPLAINT_PERIOD_MS;
    server->settings.on_complaint(server->settings.context, line.data);
    free(line.data);
}

static void on_written(uv_write_t *write, int status)
{
    struct outgoing *outgoing = (struct outgoing *)write;
    (void)status;
    connection_drop(write->data);
    free(outgoing->frame.data);
    free(outgoing);
}

static void send_frame(struct server_peer *caller, enum wiki_auth_type type, const char *credential,
                       const char *body)
{
    struct seal seal = {type, credential, caller->server->settings.key, time(NULL)};
    struct outgoing *outgoing = xcalloc(1, sizeof *outgoing);
    outgoing->frame = frame_build(&seal, body);
    outgoing->write.data = &caller->connection;
    uv_buf_t buffer = {.base = outgoing->frame.data, .len = outgoing->frame.length};
    int error =
        uv_write(&outgoing->write, (uv_stream_t *)&caller->connection.tcp, &buffer, 1, on_written);
    if (error)
        on_written(&outgoing->write, error);
}

/* Unsigned: a checksum would reveal the key, and an unknown caller could reuse a credential. */
static void send_refusal(struct server_peer *caller, enum wiki_status status, const char *why)
{
    char *body = xasprintf("SC=%d UID=%u RESPONSE=%s", status, geteuid(), why);
    send_frame(caller, WIKI_AUTH_NONE, NULL, body);
    free(body);
}

static void reject(struct server_peer *caller, enum wiki_status status, const char *why)
{
    complain(caller, why);
    send_refusal(caller, status, why);
}

static void send_reply_body(struct server_peer *caller, enum wiki_auth_type type,
                            const char *credential)
{
    char *body = caller->reply_body;
    caller->reply_body = NULL;
    send_frame(caller, type, credential, body);
    free(body);
}

static void on_reply_signed(void *context, const struct signature *signature)
{
    struct server_peer *caller = context;
    caller->signing = NULL;
    if (signature->verdict == SIGNATURE_GOOD) {
        send_reply_body(caller, WIKI_AUTH_MUNGE, signature->credential);
    } else {
        /* A refusal would claim that the request had not been carried out. */
        complain(caller, signature->problem);
        connection_drop(&caller->connection);
    }
}

static void send_reply(struct server_peer *caller, char *body)
{
    const struct wiki_server *server = caller->server;
    struct connection *connection = &caller->connection;
    if (strlen(body) > LONGEST_PAYLOAD - LONGEST_ENVELOPE) {
        free(body);
        body = wiki_status_body(WIKI_SC_FAILED, "the reply is too long for a frame");
    }
    caller->reply_body = body;
    connection->deadline_ms =
        now_ms(caller) + (uint64_t)REPLY_TIMEOUTS * server->settings.timeout_ms;
    /* A user who asks for much and reads nothing loses only their own replies. */
    if (connection_hold(connection, strlen(body), server->settings.most_reply_bytes))
        complain(caller, "too many bytes of replies to this user are waiting");
    if (connection_is_dropped(connection))
        return;
    if (caller->credential)
        caller->signing =
            signer_sign(server->signer, digest_of_reply(server->service, body, caller->credential),
                        connection->uid, on_reply_signed, caller);
    else
        send_reply_body(caller, WIKI_AUTH_CHECKSUM, NULL);
}

void wiki_reply(struct wiki_request *public, char *body)
{
    struct server_request *request = (struct server_request *)public;
    if (request->caller) {
        request->caller->request = NULL;
        send_reply(request->caller, body);
    } else {
        free(body);
    }
    free(request->payload);
    free(request);
}

static void admit(struct server_peer *caller, uid_t uid, gid_t gid)
{
    const struct wiki_server *server = caller->server;
    const struct envelope *envelope = &caller->envelope;
    if (!listener_has_room_for(server->listener, uid)) {
        reject(caller, WIKI_SC_BUSY, "this user has too many requests in progress");
        return;
    }
    caller->credential = envelope->credential ? xstrdup(envelope->credential) : NULL;
    caller->connection.vouched = true;
    caller->connection.uid = uid;
    caller->connection.deadline_ms = 0;

    struct server_request *request = xcalloc(1, sizeof *request);
    memcpy(request->address, caller->address, sizeof request->address);
    request->public = (struct wiki_request){
        envelope->body, envelope->body_length, envelope->type, uid, gid, request->address};
    request->payload = caller->reader.payload;
    caller->reader.payload = NULL;
    request->caller = caller;
    caller->request = request;
    server->settings.on_request(server->settings.context, &request->public);
}

static void on_request_checked(void *context, const struct signature *signature)
{
    struct server_peer *caller = context;
    caller->signing = NULL;
    if (signature->verdict == SIGNATURE_GOOD) {
        admit(caller, signature->uid, signature->gid);
    } else if (signature->verdict == SIGNATURE_FOR_ANOTHER_UID) {
        /* This is how a real client learns our uid, so it is not logged. */
        send_refusal(caller, WIKI_SC_BAD_SIGNATURE, "the credential is for another user");
    } else {
        char *why = xasprintf("MUNGE: %s", signature->problem);
        reject(caller,
               signature->verdict == SIGNATURE_NO_MUNGE      ? WIKI_SC_BUSY
               : signature->verdict == SIGNATURE_OUT_OF_TIME ? WIKI_SC_CLOCK_SKEW
                                                             : WIKI_SC_BAD_SIGNATURE,
               why);
        free(why);
    }
}

static void verify(struct server_peer *caller)
{
    const struct wiki_server *server = caller->server;
    const struct envelope *envelope = &caller->envelope;
    const char *problem = envelope_open(caller->reader.payload, &caller->envelope);
    if (problem) {
        char *why = xasprintf("not a wiki2 request: %s", problem);
        reject(caller, WIKI_SC_BAD_REQUEST, why);
        free(why);
    } else if (envelope->type == WIKI_AUTH_MUNGE) {
        caller->signing =
            signer_check(server->signer, digest_of_request(server->service, envelope->body),
                         envelope->credential, connection_is_in_crowd(&caller->connection),
                         on_request_checked, caller);
    } else if (envelope->type == WIKI_AUTH_NONE || !server->settings.takes_checksums) {
        reject(caller, WIKI_SC_BAD_SIGNATURE, "requests must be signed with MUNGE");
    } else if (!envelope_checksum_matches(envelope, server->settings.key)) {
        reject(caller, WIKI_SC_BAD_SIGNATURE, "bad checksum");
    } else if (llabs(envelope->time - time(NULL)) > MOST_SKEW_SECONDS) {
        reject(caller, WIKI_SC_CLOCK_SKEW,
               "the request's time (TS) is more than 300 s from the server's clock");
    } else {
        admit(caller, (uid_t)-1, (gid_t)-1);
    }
}

static void give_space(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct server_peer *caller = handle->data;
    (void)suggested;
    buffer->base = frame_space(&caller->reader, &buffer->len);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct server_peer *caller = stream->data;
    (void)buffer;
    if (count < 0) {
        connection_drop(&caller->connection);
        return;
    }
    if (connection_hold(&caller->connection, caller->reader.capacity,
                        UNVERIFIED_REQUESTS_HELD * caller->server->settings.longest_request))
        complain(caller, "too many bytes of unverified requests are waiting");
    if (connection_is_dropped(&caller->connection))
        return;
    enum frame_progress progress = frame_advance(&caller->reader, (size_t)count);
    if (progress == FRAME_INCOMPLETE)
        return;
    uv_read_stop(stream);
    if (progress == FRAME_COMPLETE)
        verify(caller);
    else
        reject(caller, WIKI_SC_BAD_REQUEST,
               progress == FRAME_TOO_LONG ? "the request is too long" : "not a wiki2 frame");
}

static void on_open(struct connection *connection)
{
    struct server_peer *caller = (struct server_peer *)connection;
    caller->server = connection->listener->settings.owner;
    caller->reader.longest = caller->server->settings.longest_request;
    struct sockaddr_storage peer;
    int length = sizeof peer;
    if (uv_tcp_getpeername(&connection->tcp, (struct sockaddr *)&peer, &length) == 0)
        getnameinfo((struct sockaddr *)&peer, (socklen_t)length, caller->address,
                    sizeof caller->address, NULL, 0, NI_NUMERICHOST);
    uv_tcp_nodelay(&connection->tcp, 1);
    uv_read_start((uv_stream_t *)&connection->tcp, give_space, on_read);
}

static void on_drop(struct connection *connection)
{
    struct server_peer *caller = (struct server_peer *)connection;
    signer_cancel(caller->signing);
    if (caller->request)
        caller->request->caller = NULL;
    free(caller->reader.payload);
    free(caller->credential);
    free(caller->reply_body);
}

struct wiki_server *wiki_server_start(uv_loop_t *loop, const struct wiki_server_settings *settings,
                                      char **error)
{
    struct wiki_server *server = xcalloc(1, sizeof *server);
    server->settings = *settings;
    if (!settings->longest_request)
        server->settings.longest_request = WIKI_LONGEST_REQUEST;
    if (!settings->most_reply_bytes)
        server->settings.most_reply_bytes = WIKI_MOST_REPLY_BYTES;
    if (!settings->timeout_ms)
        server->settings.timeout_ms = WIKI_REQUEST_TIMEOUT_MS;
    if (!settings->most_connections)
        server->settings.most_connections = WIKI_MOST_CONNECTIONS;
    struct listener_settings port = {
        .address = settings->address,
        .port = settings->port,
        .most_connections = server->settings.most_connections,
        .timeout_ms = server->settings.timeout_ms,
        .connection_size = sizeof(struct server_peer),
        .on_open = on_open,
        .on_drop = on_drop,
        .owner = server,
    };
    server->listener = listener_start(loop, &port, error);
    if (!server->listener) {
        free(server);
        return NULL;
    }
    server->service = xstrdup(settings->service);
    server->signer = signer_create(loop, settings->munge_socket);
    return server;
}

uint16_t wiki_server_port(const struct wiki_server *server)
{
    return server->listener->settings.port;
}

void wiki_server_close(struct wiki_server *server)
{
    if (!server)
        return;
    listener_close(server->listener);
    signer_close(server->signer);
    free(server->service);
    free(server);
}
