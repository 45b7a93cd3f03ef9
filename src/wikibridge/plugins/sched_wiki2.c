/* SchedulerType=sched/wiki2: keeps wikibridge running, passes its log on to slurmctld's, and wakes
 * Slurm's main scheduler when the bridge has let jobs through the gate. */
#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "slurmctld.h"

EXPORTED const char plugin_name[] = "wikisched's wiki2 bridge";
EXPORTED const char plugin_type[] = "sched/wiki2";
EXPORTED const uint32_t plugin_version = SLURM_VERSION_NUMBER;

enum {
    SHORTEST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 10000,
    EXIT_PATIENCE_MS = 1000,
    DOZE_SECONDS = 9999, /* also tells a doze from any delay that a site would set */
};

enum {
    OURS,
    THEIRS
};

static char program[PATH_MAX], *slurm_conf_path;
static pthread_t supervisor;
static int stop_event = -1;
/* Outlives each bridge, so that the hooks never race with a close. */
static int sockets[2] = {-1, -1};
static atomic_bool cron_allowed;

static void tell(enum channel_message message)
{
    char byte = (char)message;
    send(sockets[OURS], &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool allows_cron(void)
{
    return cron_allowed;
}

EXPORTED const struct channel wiki2_channel = {tell, allows_cron};

/* The bridge is sought from where this file lies, so an installation may be moved as a whole. */
static void find_program(void)
{
    Dl_info self;
    char real[PATH_MAX];
    if (!dladdr(plugin_type, &self) || !realpath(self.dli_fname, real) ||
        snprintf(program, sizeof program, "%s/" PLUGINS_TO_SBIN "/wikibridge", dirname(real)) < 0 ||
        access(program, X_OK) != 0)
        snprintf(program, sizeof program, "%s", SBINDIR "/wikibridge");
}

/* Returns an errno value. */
static int spawn_bridge(pid_t *pid, int log_pipe)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, sockets[THEIRS], STDIN_FILENO);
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

    char *arguments[] = {program, "--supervised", "--slurm-conf", slurm_conf_path, NULL};
    int error = posix_spawn(pid, program, &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* Each update asks slurmctld for a pass, which would start a batch piecemeal and slow the rest of
 * its updates. This lengthens the delay before such a pass, and then puts it back. */
static void doze(bool dozing)
{
    static int configured;
    int *delay = dlsym(RTLD_DEFAULT, "batch_sched_delay");
    if (!delay || dozing == (*delay == DOZE_SECONDS))
        return;
    if (dozing)
        configured = *delay;
    *delay = dozing ? DOZE_SECONDS : configured;
}

/* Where slurmctld does not export this, it still starts the jobs within a second. */
static void wake(bool full_queue)
{
    void (*schedule)(bool full_queue) = (void (*)(bool))dlsym(RTLD_DEFAULT, "schedule");
    doze(false);
    if (schedule)
        schedule(full_queue);
}

static void obey_bridge(void)
{
    char bytes[256];
    ssize_t count = recv(sockets[OURS], bytes, sizeof bytes, MSG_DONTWAIT);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] == TO_PLUGIN_ALLOW_CRON || bytes[i] == TO_PLUGIN_REFUSE_CRON)
            cron_allowed = bytes[i] == TO_PLUGIN_ALLOW_CRON;
        else if (bytes[i] == TO_PLUGIN_DOZE)
            doze(true);
        else
            wake(bytes[i] == TO_PLUGIN_WAKE_FULL_QUEUE);
    }
}

/* Returns false once the bridge has closed its end. */
static bool relay_log(int log_pipe)
{
    char text[8 * PIPE_BUF], *rest = NULL;
    ssize_t count = read(log_pipe, text, sizeof text - 1);
    if (count <= 0)
        return count < 0 && errno == EINTR;
    text[count] = '\0';
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!strncmp(line, "error: ", strlen("error: ")))
            slurm_error("wikibridge: %s", line + strlen("error: "));
        else
            slurm_info("wikibridge: %s", line);
    }
    return true;
}

static bool readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, milliseconds) > 0;
}

/* Serves the bridge until it ends or slurmctld stops, and returns its wait status. */
static int attend(pid_t pid, int log_pipe)
{
    struct pollfd watched[] = {{.fd = stop_event, .events = POLLIN},
                               {.fd = sockets[OURS], .events = POLLIN},
                               {.fd = log_pipe, .events = POLLIN}};
    for (bool open = true; open && !watched[0].revents;) {
        if (poll(watched, 3, -1) <= 0)
            continue;
        if (watched[1].revents)
            obey_bridge();
        if (watched[2].revents)
            open = relay_log(log_pipe);
    }
    doze(false);
    kill(pid, SIGTERM);
    while (readable(log_pipe, EXIT_PATIENCE_MS) && relay_log(log_pipe))
        continue;
    kill(pid, SIGKILL);
    int status = 0;
    waitpid(pid, &status, 0);
    return status;
}

/* Returns whether the bridge failed by itself, and so is likely to again. */
static bool run_bridge(void)
{
    int log_pipe[2], status = 0;
    pid_t pid;
    if (pipe2(log_pipe, O_CLOEXEC) != 0)
        return true;
    int error = spawn_bridge(&pid, log_pipe[1]);
    close(log_pipe[1]);
    if (!error)
        status = attend(pid, log_pipe[0]);
    close(log_pipe[0]);

    if (error) {
        errno = error;
        slurm_error("sched/wiki2: cannot run %s: %m", program);
        return true;
    }
    if (readable(stop_event, 0) || (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_RESTART))
        return false;
    slurm_error("sched/wiki2: wikibridge ended with %s %d, and will be started again",
                WIFEXITED(status) ? "status" : "signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) != 0 : WTERMSIG(status) != SIGKILL;
}

static void *supervise(__attribute__((unused)) void *nothing)
{
    for (int pause_ms = SHORTEST_PAUSE_MS; !readable(stop_event, pause_ms);) {
        time_t began = time(NULL);
        if (!run_bridge() || time(NULL) - began > LONGEST_PAUSE_MS / 1000)
            pause_ms = SHORTEST_PAUSE_MS;
        else
            pause_ms = pause_ms * 2 < LONGEST_PAUSE_MS ? pause_ms * 2 : LONGEST_PAUSE_MS;
    }
    return NULL;
}

static void release_resources(void)
{
    int *descriptors[] = {&stop_event, &sockets[OURS], &sockets[THEIRS]};
    for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++) {
        int descriptor = *descriptors[i];
        *descriptors[i] = -1;
        if (descriptor >= 0)
            close(descriptor);
    }
    free(slurm_conf_path);
    slurm_conf_path = NULL;
}

EXPORTED int init(void)
{
    if (stop_event >= 0)
        return SLURM_SUCCESS;
    find_program();
    if ((slurm_conf_path = strdup(slurm_conf.slurm_conf)) &&
        (stop_event = eventfd(0, EFD_CLOEXEC)) >= 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
        (errno = pthread_create(&supervisor, NULL, supervise, NULL)) == 0)
        return SLURM_SUCCESS;
    slurm_error("sched/wiki2: cannot start: %m");
    release_resources();
    return SLURM_ERROR;
}

EXPORTED int fini(void)
{
    if (stop_event >= 0 && eventfd_write(stop_event, 1) == 0)
        pthread_join(supervisor, NULL);
    release_resources();
    return SLURM_SUCCESS;
}

EXPORTED int sched_p_reconfig(void)
{
    tell(TO_BRIDGE_RECONFIGURED);
    return SLURM_SUCCESS;
}
