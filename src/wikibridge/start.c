#include "start.h"

#include <stdarg.h>
#include <stdio.h>

#include "controller.h"

/* How long a job may stay pending: when Slurm has tried it and found no room, when a job that is
 * ending holds one of its nodes, and when Slurm has not tried it at all. */
enum {
    NO_ROOM_MS = 500,
    COMPLETING_MS = 5000,
    UNTRIED_MS = 10000,
};

bool start_refuse(struct start *start, int status, enum wiki_refusal refusal, const char *format,
                  ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    start->result = (struct wiki_result){
        .status = status, .refusal = refusal, .text = arena_strdup(start->arena, text)};
    return false;
}

void start_release(struct start *start, uint32_t priority)
{
    while (!start->error && start->fences_tried < start->layout.fence_count) {
        const struct fence *fence = &start->fences[start->fences_tried++];
        start->error = controller_create_fence(fence->name, fence->node, fence->cores);
    }
    if (start->error)
        return;
    start->change.priority = priority;
    start->change_sent = true;
    start->error = controller_update(&start->change);
}

void start_remove_fences(struct start *start)
{
    /* Any that stay are swept up once this start has let go of them. */
    for (size_t i = 0; i < start->fences_tried; i++) {
        if (controller_was_silent(controller_delete_reservation(start->fences[i].name)))
            break;
    }
}

void start_refuse_for_error(struct start *start)
{
    int error = start->error;
    bool moved_on = error == ESLURM_JOB_HELD || error == ESLURM_JOB_NOT_PENDING ||
                    error == ESLURM_JOB_FINISHED || error == ESLURM_INVALID_JOB_ID;
    enum wiki_refusal refusal = controller_was_silent(error) ? WIKI_REFUSAL_PASSING
                                : !start->change_sent        ? WIKI_REFUSAL_FENCE
                                : moved_on                   ? WIKI_REFUSAL_STATE
                                                             : WIKI_REFUSAL_JOB;
    start_refuse(start, WIKI_SC_NOT_STARTED, refusal, "Could not %s job %s(%s): %s",
                 start->change_sent ? "start" : "fence off cores for", start->id, start->nodes,
                 slurm_strerror(error));
}

bool start_has_happened(const struct start *start, const struct view *view)
{
    const struct job_entry *job = job_table_find(view->jobs, start->name);
    return job && (job->record.job.start_time || job->restart_count > start->restart_count);
}

static bool has_completing_node(const struct start *start, const struct node_table *nodes)
{
    for (size_t i = 0; i < start->share_count; i++) {
        const struct node_entry *node = node_table_find(nodes, start->shares[i].hosts);
        if (node && node->record.node.state == WIKI_NODE_BUSY)
            return true;
    }
    return false;
}

/* How long Slurm's reason may stand before the start is given up, and what it then means. */
struct patience {
    uint64_t ms;
    enum wiki_refusal refusal;
};

static struct patience patience_with(uint32_t reason, bool completing)
{
    switch (reason) {
    case WAIT_NO_REASON:
        return (struct patience){UNTRIED_MS, WIKI_REFUSAL_PASSING};
    case WAIT_CLEANING:
        return (struct patience){COMPLETING_MS, WIKI_REFUSAL_PASSING};
    case WAIT_RESOURCES:
    case WAIT_PRIORITY:
    case WAIT_NODE_NOT_AVAIL:
    case WAIT_LICENSES:
        return (struct patience){completing ? COMPLETING_MS : NO_ROOM_MS, WIKI_REFUSAL_PASSING};
    case WAIT_HELD:
    case WAIT_HELD_USER:
    case WAIT_DEPENDENCY:
    case WAIT_DEP_INVALID:
    case WAIT_TIME:
    case WAIT_ARRAY_TASK_LIMIT:
        return (struct patience){0, WIKI_REFUSAL_STATE};
    default:
        return (struct patience){0, WIKI_REFUSAL_JOB};
    }
}

bool start_judge(struct start *start, const struct view *view, uint64_t waited_ms)
{
    const struct job_entry *job = job_table_find(view->jobs, start->name);
    if (start_has_happened(start, view))
        return true;
    if (!job || job->state != JOB_PENDING) {
        start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, "Job not pending, can't start");
        return true;
    }
    struct patience patience = patience_with(job->reason, has_completing_node(start, view->nodes));
    if (waited_ms < patience.ms)
        return false;
    start_refuse(start, WIKI_SC_NOT_STARTED - (int)job->reason, patience.refusal,
                 "Could not start job %s(%s): %s", start->id, start->nodes,
                 slurm_job_state_reason_string((enum job_state_reason)job->reason));
    return true;
}
