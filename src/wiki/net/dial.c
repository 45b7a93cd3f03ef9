#include "wiki/net/dial.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include <wikisched/base/alloc.h>

#include "wiki/auth/frame.h"

struct dial {
    uv_loop_t *loop;
    uv_getaddrinfo_t lookup;
    bool looking_up;
    struct addrinfo *found;
    const struct sockaddr **addresses; /* in the order to try them */
    size_t address_count, tried;
    uv_tcp_t tcp;
    uv_connect_t connect;
    uv_write_t write;
    struct text bytes;
    bool wants_reply;
    uint32_t host_timeout_ms;
    struct frame_reader reader;
    struct dial_result result;
    dial_handler *done;
    void *context;
};

static void try_next_address(struct dial *dial);

static void conclude(struct dial *dial)
{
    if (dial->done) {
        if (!dial->result.problem) {
            dial->result.payload = dial->reader.payload;
            dial->reader.payload = NULL;
        }
        dial->done(dial->context, &dial->result);
    }
    uv_freeaddrinfo(dial->found);
    free(dial->addresses);
    free(dial->bytes.data);
    free(dial->reader.payload);
    free(dial);
}

static void on_closed(uv_handle_t *handle)
{
    struct dial *dial = handle->data;
    if (dial->done && !dial->result.connected && dial->tried < dial->address_count)
        try_next_address(dial);
    else
        conclude(dial);
}

/* Every path ends here, so that the handler runs from the loop once no callback is pending. */
static void hang_up(struct dial *dial, const char *problem)
{
    if (uv_is_closing((uv_handle_t *)&dial->tcp))
        return;
    dial->result.problem = problem;
    uv_close((uv_handle_t *)&dial->tcp, on_closed);
}

static void give_space(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct dial *dial = handle->data;
    (void)suggested;
    buffer->base = frame_space(&dial->reader, &buffer->len);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct dial *dial = stream->data;
    (void)buffer;
    if (count < 0) {
        hang_up(dial, dial->reader.header_length ? "the reply was cut off"
                                                 : "the connection was closed with no reply");
        return;
    }
    enum frame_progress progress = frame_advance(&dial->reader, (size_t)count);
    if (progress != FRAME_INCOMPLETE)
        hang_up(dial, progress == FRAME_COMPLETE ? NULL : "the reply is not a wiki2 frame");
}

/* A server may refuse a request before it has all of it, so a failed write still awaits a reply. */
static void on_written(uv_write_t *request, int status)
{
    struct dial *dial = request->handle->data;
    if (!dial->wants_reply)
        hang_up(dial, status < 0 ? uv_strerror(status) : NULL);
}

static void on_connected(uv_connect_t *request, int status)
{
    struct dial *dial = request->handle->data;
    uv_buf_t buffer = {.base = dial->bytes.data, .len = dial->bytes.length};
    if (status == 0)
        status = uv_write(&dial->write, request->handle, &buffer, 1, on_written);
    dial->result.connected = status == 0;
    if (status == 0 && dial->wants_reply)
        status = uv_read_start(request->handle, give_space, on_read);
    if (status < 0)
        hang_up(dial, uv_strerror(status));
}

static void open_socket(struct dial *dial)
{
    uv_tcp_init(dial->loop, &dial->tcp);
    uv_tcp_nodelay(&dial->tcp, 1);
    dial->tcp.data = dial;
}

/* TCP_USER_TIMEOUT bounds connecting and sending. The probes extend it to waiting for the reply. */
static void watch_host(struct dial *dial)
{
    int socket, probe_seconds = 1;
    if (uv_fileno((uv_handle_t *)&dial->tcp, &socket) != 0)
        return;
    uv_tcp_keepalive(&dial->tcp, 1, (unsigned)probe_seconds);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &dial->host_timeout_ms,
               sizeof dial->host_timeout_ms);
}

static void try_next_address(struct dial *dial)
{
    open_socket(dial);
    int error =
        uv_tcp_connect(&dial->connect, &dial->tcp, dial->addresses[dial->tried++], on_connected);
    if (error)
        hang_up(dial, uv_strerror(error));
    else if (dial->host_timeout_ms)
        watch_host(dial);
}

/* IPv4 comes first: Slurm listens there, and anyone could listen on the same port of ::1. */
static void use_addresses(struct dial *dial, int status, struct addrinfo *found)
{
    dial->found = found;
    for (int wants_ipv4 = 1; wants_ipv4 >= 0; wants_ipv4--)
        for (const struct addrinfo *address = found; address; address = address->ai_next)
            if ((address->ai_family == AF_INET) == wants_ipv4)
                *APPEND(dial->addresses, dial->address_count) = address->ai_addr;
    if (dial->done && dial->address_count) {
        try_next_address(dial);
    } else {
        open_socket(dial);
        hang_up(dial, uv_strerror(status < 0 ? status : UV_EAI_NODATA));
    }
}

static void on_looked_up(uv_getaddrinfo_t *request, int status, struct addrinfo *found)
{
    struct dial *dial = request->data;
    dial->looking_up = false;
    use_addresses(dial, status, found);
}

struct dial *dial_start(uv_loop_t *loop, const char *host, uint16_t port, struct text bytes,
                        bool wants_reply, uint32_t host_timeout_ms, dial_handler *done,
                        void *context)
{
    struct dial *dial = xcalloc(1, sizeof *dial);
    dial->loop = loop;
    dial->bytes = bytes;
    dial->wants_reply = wants_reply;
    dial->host_timeout_ms = host_timeout_ms;
    dial->reader.longest = LONGEST_PAYLOAD;
    dial->done = done;
    dial->context = context;
    dial->lookup.data = dial;

    struct short_text service;
    snprintf(service.text, sizeof service.text, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST}, *found = NULL;
    if (getaddrinfo(host, service.text, &hints, &found) == 0) { /* a number never blocks */
        use_addresses(dial, 0, found);
        return dial;
    }
    hints.ai_flags = 0;
    int error = uv_getaddrinfo(loop, &dial->lookup, on_looked_up, host, service.text, &hints);
    dial->looking_up = !error;
    if (error)
        use_addresses(dial, error, NULL);
    return dial;
}

bool dial_connected(const struct dial *dial)
{
    return dial->result.connected;
}

void dial_cancel(struct dial *dial)
{
    if (!dial)
        return;
    dial->done = NULL;
    if (dial->looking_up)
        uv_cancel((uv_req_t *)&dial->lookup);
    else
        hang_up(dial, NULL);
}
