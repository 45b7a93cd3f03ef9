#include "wikibridge/plugin/submit/rpc_hook.h"

#include <poll.h>
#include <stdatomic.h>

static struct hook {
    slurmctld_rpc_t *rpc;
    rpc_handler *slurms;
    void (*ours)(slurm_msg_t *request, rpc_handler *slurms);
} * hooks;
static size_t hook_count;
static atomic_uint threads_inside;

static void on_request(slurm_msg_t *request)
{
    threads_inside++;
    const struct hook *hook = hooks;
    while (hook->rpc->msg_type != request->msg_type)
        hook++;
    hook->ours(request, hook->slurms);
    threads_inside--;
}

/* slurmctld loads the plugin before it serves requests, so no thread reads the list yet. */
void rpc_hook_add(uint16_t type, void (*ours)(slurm_msg_t *request, rpc_handler *slurms))
{
    for (slurmctld_rpc_t *rpc = slurmctld_rpcs; rpc->msg_type; rpc++) {
        if (rpc->msg_type != type)
            continue;
        xrecalloc(hooks, hook_count + 1, sizeof *hooks);
        hooks[hook_count++] = (struct hook){rpc, rpc->func, ours};
        rpc->func = on_request;
    }
}

void rpc_hooks_remove(void)
{
    for (size_t i = 0; i < hook_count; i++)
        hooks[i].rpc->func = hooks[i].slurms;
    /* The pauses are for a thread that is just entering or leaving. */
    for (bool was_busy = hook_count; was_busy; poll(NULL, 0, 5)) {
        poll(NULL, 0, 5);
        was_busy = threads_inside;
    }
    xfree(hooks);
    hook_count = 0;
}
