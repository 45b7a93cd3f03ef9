/* Preloaded into the bridge, stops it dead after a chosen call that changes Slurm.
 *
 * The file $PAUSE_BRIDGE_AFTER holds a byte for each such call that is still to be made. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static intptr_t call_and_count(const char *name, void *first, void *second)
{
    intptr_t (*call)(void *, void *) = (intptr_t(*)(void *, void *))dlsym(RTLD_NEXT, name);
    intptr_t result = call(first, second);
    int error = errno;
    const char *path = getenv("PAUSE_BRIDGE_AFTER");
    struct stat file;
    if (path && stat(path, &file) == 0 && file.st_size && truncate(path, file.st_size - 1) == 0 &&
        file.st_size == 1)
        raise(SIGSTOP);
    errno = error;
    return result;
}

int slurm_update_job(void *change)
{
    return (int)call_and_count(__func__, change, NULL);
}

int slurm_update_job2(void *change, void *tasks)
{
    return (int)call_and_count(__func__, change, tasks);
}

intptr_t slurm_create_reservation(void *reservation)
{
    return call_and_count(__func__, reservation, NULL);
}

int slurm_delete_reservation(void *name)
{
    return (int)call_and_count(__func__, name, NULL);
}
