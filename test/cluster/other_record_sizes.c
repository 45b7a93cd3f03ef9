/* Preloaded into slurmctld, makes its records seem larger to the plugin, and to nobody else. */
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

size_t xsize(void *block)
{
    size_t (*real)(void *) = (size_t(*)(void *))dlsym(RTLD_NEXT, __func__);
    Dl_info caller;
    dladdr(__builtin_return_address(0), &caller);
    return real(block) + (strstr(caller.dli_fname, "sched_wiki2") ? 8 : 0);
}
