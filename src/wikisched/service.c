#include "service.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "clock.h"
#include "log.h"

static int waiting_parent = -1;

static bool become(const struct passwd *user, const char *new_folder, struct text *error)
{
    if ((!new_folder || lchown(new_folder, user->pw_uid, user->pw_gid) == 0) &&
        initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
        setuid(user->pw_uid) == 0)
        return true;
    text_addf(error, "cannot become user %s: %s", user->pw_name, strerror(errno));
    return false;
}

bool service_settle_in(const struct settings *settings, struct text *error)
{
    bool made = mkdir(settings->state_dir, 0750) == 0;
    if (!made && errno != EEXIST) {
        text_addf(error, "cannot make STATEDIR %s: %s", settings->state_dir, strerror(errno));
        return false;
    }
    uid_t uid;
    bool known = settings_user_id(settings->server_user, &uid);
    if (known && uid == geteuid())
        return true;
    const struct passwd *user = known ? getpwuid(uid) : NULL;
    if (user && geteuid() == 0)
        return become(user, made ? settings->state_dir : NULL, error);
    log_warning(
        "running as uid %u, not as %s: set SERVERUSER so that all clients trust the answers",
        (unsigned)geteuid(), settings->server_user);
    return true;
}

bool service_detach(struct text *error)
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

void service_ready(void)
{
    service_notify("READY=1");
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

void service_notify(const char *message)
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

void service_reloading(void)
{
    char message[64];
    snprintf(message, sizeof message, "RELOADING=1\nMONOTONIC_USEC=%llu",
             (unsigned long long)(uv_hrtime() / 1000));
    service_notify(message);
}
