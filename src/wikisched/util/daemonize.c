#include "wikisched/util/daemonize.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>

#include "wikisched/util/clock.h"
#include "wikisched/util/log.h"

static int waiting_parent = -1;

/* With its parents. Only a folder that is new goes to `owner`, which may be NULL. */
static bool make_folder(const char *path, const struct passwd *owner, struct text *error)
{
    char *parents = xstrdup(path);
    for (char *slash = parents; (slash = strchr(slash + 1, '/')) && slash[1];) {
        *slash = '\0';
        mkdir(parents, 0755);
        *slash = '/';
    }
    free(parents);
    if (mkdir(path, 0750) == 0 ? !owner || lchown(path, owner->pw_uid, owner->pw_gid) == 0
                               : errno == EEXIST)
        return true;
    text_addf(error, "cannot make the folder %s: %s", path, strerror(errno));
    return false;
}

static bool make_folders(const struct settings *settings, const struct passwd *owner,
                         struct text *error)
{
    char *log_file = xstrdup(settings->log_file ? settings->log_file : "");
    bool made = make_folder(settings->state_dir, owner, error) &&
                make_folder(dirname(log_file), owner, error);
    free(log_file);
    return made;
}

static bool become(const struct passwd *user, struct text *error)
{
    if (initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
        setuid(user->pw_uid) == 0)
        return true;
    text_addf(error, "cannot become user %s: %s", user->pw_name, strerror(errno));
    return false;
}

bool drop_privileges(const struct settings *settings, struct text *error)
{
    uid_t uid;
    bool known = settings_user_id(settings->server_user, &uid);
    const struct passwd *user = known && uid != 0 && geteuid() == 0 ? getpwuid(uid) : NULL;
    if (!user && !(known && uid == geteuid()))
        log_warning(
            "running as uid %u, not as %s: set SERVERUSER so that clients trust the answers",
            (unsigned)geteuid(), settings->server_user);
    bool made = make_folders(settings, user, error);
    /* The state file and saved passes name everyone's jobs, and STATEDIR may be open to all. */
    umask(umask(0) | S_IRWXO);
    return made && (!user || become(user, error));
}

bool daemonize_detach(struct text *error)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        text_addf(error, "cannot go into the background: %s", strerror(errno));
        return false;
    }
    if (child > 0) {
        char byte;
        close(ends[1]);
        _exit(read(ends[0], &byte, 1) == 1 ? 0 : 1);
    }
    close(ends[0]);
    waiting_parent = ends[1];
    setsid();
    return true;
}

void daemonize_ready(void)
{
    daemonize_notify("READY=1");
    if (waiting_parent < 0)
        return;
    int nowhere = open("/dev/null", O_RDWR);
    for (int file = STDIN_FILENO; nowhere >= 0 && file <= STDERR_FILENO; file++)
        dup2(nowhere, file);
    if (nowhere > STDERR_FILENO)
        close(nowhere);
    if (write(waiting_parent, "", 1) != 1)
        log_warning("the process that started the daemon has gone");
    close(waiting_parent);
    waiting_parent = -1;
}

void daemonize_notify(const char *message)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (sender < 0)
        return;
    sendto(sender, message, strlen(message), 0, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(sender);
}

void daemonize_reloading(void)
{
    char message[64];
    snprintf(message, sizeof message, "RELOADING=1\nMONOTONIC_USEC=%llu",
             (unsigned long long)(clock_ns() / 1000));
    daemonize_notify(message);
}
