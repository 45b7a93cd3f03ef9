#include "wikibridge/plugin/bridge_process.h"

#include "wikibridge/plugin/slurmctld.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    SHORTEST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 10000,
    EXIT_PATIENCE_MS = 1000,
    /* The bridge speaks every second. A longer gap of our own, as when slurmctld is stopped or its
     * locks are held, counts for no more than LONGEST_GAP_MS. */
    HUNG_MS = 15000,
    LONGEST_GAP_MS = 200,
    READ_BYTES = 1 << 16,
    LONGEST_REPORT = 1 << 16,
};

/* The bytes from `done` up to `length` are still to be dealt with. */
struct buffer {
    char *data;
    size_t done, length, capacity;
};

static struct {
    char program[PATH_MAX];
    const char *slurm_conf_path;
    pid_t pid; /* 0 while there is no bridge */
    int socket, log_pipe;
    uint64_t started_ms, pause_ms, restart_ms;
    uint64_t exchanged_ms, silent_ms;

    struct buffer orders, reports;
    size_t order_size;
    size_t last_report; /* where its header is; it can grow until a byte of it has been sent */
} bridge;

static char *make_room(struct buffer *buffer, size_t size)
{
    if (buffer->length + size > buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + size);
        xrealloc_nz(buffer->data, buffer->capacity);
    }
    return buffer->data + buffer->length;
}

static void clear(struct buffer *buffer)
{
    xfree(buffer->data);
    *buffer = (struct buffer){0};
}

/* The bridge is sought from where this file lies, so an installation may be moved as a whole. */
void bridge_open(const char *slurm_conf_path)
{
    Dl_info self;
    char real[PATH_MAX];
    memset(&bridge, 0, sizeof bridge);
    bridge.slurm_conf_path = slurm_conf_path;
    if (!dladdr(&bridge, &self) || !realpath(self.dli_fname, real) ||
        snprintf(bridge.program, sizeof bridge.program, "%s/" PLUGINS_TO_SBIN "/wikibridge",
                 dirname(real)) < 0 ||
        access(bridge.program, X_OK) != 0)
        snprintf(bridge.program, sizeof bridge.program, "%s", SBINDIR "/wikibridge");
}

/* Returns an errno value. */
static int spawn(int socket, int log_pipe)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, log_pipe, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, log_pipe, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *arguments[] = {bridge.program, "--supervised", "--slurm-conf",
                         (char *)bridge.slurm_conf_path, NULL};
    int failure = posix_spawn(&bridge.pid, bridge.program, &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* A bridge that fails by itself is likely to fail again, so it is started less and less often. */
static void plan_restart(bool failed)
{
    uint64_t now_ms = channel_clock_ms();
    bool again = failed && now_ms < bridge.started_ms + LONGEST_PAUSE_MS;
    bridge.pause_ms =
        again ? MIN(2 * bridge.pause_ms + SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS) : SHORTEST_PAUSE_MS;
    bridge.restart_ms = now_ms + bridge.pause_ms;
    bridge.pid = 0;
}

static void start(void)
{
    int sockets[2] = {-1, -1}, log_pipe[2] = {-1, -1};
    bridge.started_ms = channel_clock_ms();
    bridge.silent_ms = 0;
    int failure = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0 ||
                          pipe2(log_pipe, O_CLOEXEC) != 0
                      ? errno
                      : spawn(sockets[1], log_pipe[1]);
    const int ends[] = {sockets[1], log_pipe[1], sockets[0], log_pipe[0]};
    for (size_t i = 0; i < (failure ? 4U : 2U); i++) {
        if (ends[i] >= 0)
            close(ends[i]);
    }
    bridge.socket = sockets[0];
    bridge.log_pipe = log_pipe[0];
    if (failure) {
        error("sched/wiki2: cannot run %s: %s", bridge.program, strerror(failure));
        plan_restart(true);
    }
}

/* Returns false once the bridge has closed its end. */
static bool relay_log(void)
{
    char text[8 * PIPE_BUF], *rest = NULL;
    ssize_t count = read(bridge.log_pipe, text, sizeof text - 1);
    if (count <= 0)
        return count < 0 && errno == EINTR;
    text[count] = '\0';
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!strncmp(line, "error: ", strlen("error: ")))
            error("wikibridge: %s", line + strlen("error: "));
        else
            info("wikibridge: %s", line);
    }
    return true;
}

/* Returns its wait status. */
static int stop(void)
{
    struct pollfd log_pipe = {.fd = bridge.log_pipe, .events = POLLIN};
    kill(bridge.pid, SIGTERM);
    while (poll(&log_pipe, 1, EXIT_PATIENCE_MS) > 0 && relay_log())
        continue;
    kill(bridge.pid, SIGKILL);
    int status = 0;
    waitpid(bridge.pid, &status, 0);
    close(bridge.socket);
    close(bridge.log_pipe);
    clear(&bridge.orders);
    clear(&bridge.reports);
    return status;
}

static void replace(void)
{
    int status = stop();
    bool asked = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_RESTART;
    if (!asked)
        error("sched/wiki2: wikibridge ended with %s %d, and will be started again",
              WIFEXITED(status) ? "status" : "signal",
              WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    plan_restart(!asked &&
                 (WIFEXITED(status) ? WEXITSTATUS(status) != 0 : WTERMSIG(status) != SIGKILL));
}

void bridge_close(void)
{
    if (bridge.pid)
        stop();
    bridge.pid = 0;
}

static void send_reports(void)
{
    struct buffer *reports = &bridge.reports;
    if (reports->done == reports->length)
        return;
    ssize_t count = send(bridge.socket, reports->data + reports->done,
                         reports->length - reports->done, MSG_DONTWAIT | MSG_NOSIGNAL);
    reports->done += (size_t)MAX(count, 0);
    if (reports->done == reports->length)
        reports->done = reports->length = bridge.last_report = 0;
}

/* Returns false once the bridge has closed its end. */
static bool receive_orders(void)
{
    struct buffer *orders = &bridge.orders;
    if (orders->done) {
        orders->length -= orders->done;
        memmove(orders->data, orders->data + orders->done, orders->length);
        orders->done = 0;
    }
    bridge.silent_ms = 0;
    for (;;) {
        ssize_t count =
            recv(bridge.socket, make_room(orders, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
        if (count <= 0)
            return count < 0 && (errno == EAGAIN || errno == EINTR);
        orders->length += (size_t)count;
        if (orders->length > CHANNEL_LONGEST_MESSAGE)
            return true;
    }
}

bool bridge_exchange(int timeout_ms)
{
    if (!bridge.pid) {
        if (channel_clock_ms() >= bridge.restart_ms)
            start();
        else
            poll(NULL, 0, timeout_ms);
        return bridge.pid;
    }
    send_reports();
    struct pollfd watched[] = {
        {.fd = bridge.socket, .events = POLLIN | (bridge.reports.length ? POLLOUT : 0)},
        {.fd = bridge.log_pipe, .events = POLLIN}};
    poll(watched, ARRAY_SIZE(watched), timeout_ms);
    uint64_t now_ms = channel_clock_ms();
    bridge.silent_ms += MIN(now_ms - bridge.exchanged_ms, LONGEST_GAP_MS);
    bridge.exchanged_ms = now_ms;

    bool alive = (!watched[1].revents || relay_log()) &&
                 (!(watched[0].revents & ~POLLOUT) || receive_orders());
    if (alive && bridge.silent_ms > HUNG_MS) {
        error("sched/wiki2: wikibridge has not spoken for %d seconds", HUNG_MS / 1000);
        alive = false;
    }
    if (!alive)
        replace();
    return false;
}

bool bridge_peek_order(enum channel_kind *kind, struct channel_reader *reader)
{
    const struct buffer *orders = &bridge.orders;
    bridge.order_size = orders->length ? channel_open(orders->data + orders->done,
                                                      orders->length - orders->done, kind, reader)
                                       : 0;
    return bridge.order_size;
}

void bridge_finish_order(void)
{
    bridge.orders.done += bridge.order_size;
}

static struct channel_header last_header(void)
{
    struct channel_header header;
    memcpy(&header, bridge.reports.data + bridge.last_report, sizeof header);
    return header;
}

static void append(const void *bytes, size_t size)
{
    memcpy(make_room(&bridge.reports, size), bytes, size);
    bridge.reports.length += size;
}

void bridge_report(enum channel_kind kind)
{
    if (!bridge.pid)
        return;
    bridge.last_report = bridge.reports.length;
    append(&(struct channel_header){.kind = kind}, sizeof(struct channel_header));
}

static void add_value(const void *bytes, size_t size)
{
    if (!bridge.pid)
        return;
    append(bytes, size);
    struct channel_header header = last_header();
    header.length += (uint32_t)size;
    memcpy(bridge.reports.data + bridge.last_report, &header, sizeof header);
}

void bridge_report_number(uint64_t number)
{
    add_value(&number, sizeof number);
}

void bridge_report_text(const char *text)
{
    add_value(text, strlen(text) + 1);
}

void bridge_report_job(uint32_t number)
{
    if (!bridge.reports.length || bridge.reports.done > bridge.last_report ||
        last_header().kind != REPORT_JOBS || last_header().length >= LONGEST_REPORT)
        bridge_report(REPORT_JOBS);
    bridge_report_number(number);
}
