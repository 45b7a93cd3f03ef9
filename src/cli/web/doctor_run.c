#include "cli/web/doctor_run.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

json_t *doctor_findings(const char *config_path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    /* The server's threads block Ctrl-C. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    const char *argv[] = {"wikiquery", "doctor", "--json", "--config", config_path, NULL};
    pid_t child = 0;
    int fault =
        posix_spawn(&child, "/proc/self/exe", &actions, &attributes, (char **)argv, environ);
    close(ends[1]);
    json_t *findings = json_loadfd(ends[0], 0, NULL);
    close(ends[0]);
    if (!fault)
        waitpid(child, NULL, 0);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return findings;
}
