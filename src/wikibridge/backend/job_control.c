/* The orders that do one thing to one job through libslurm. */
#include <signal.h>

#include <wikisched/base/slurm_ranges.h>

#include "wikibridge/backend/backend_parts.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/slurm/slurm_rpc.h"

struct control_call {
    struct job_order order;
    struct short_text id;
    result_handler *done;
    void *context;
    int error;
};

static void finish(struct control_call *call, struct wiki_result result)
{
    call->done(call->context, &result);
    free(call);
}

static struct wiki_result failure(enum wiki_refusal refusal, const char *text)
{
    return (struct wiki_result){.status = WIKI_SC_FAILED, .refusal = refusal, .text = text};
}

static enum wiki_refusal refusal_for(int error)
{
    switch (error) {
    case ESLURM_INVALID_JOB_ID:
    case ESLURM_ALREADY_DONE:
    case ESLURM_JOB_FINISHED:
    case ESLURM_JOB_PENDING:
    case ESLURM_JOB_SUSPENDED:
    case ESLURM_JOB_NOT_PENDING:
    case ESLURM_JOB_NOT_RUNNING:
    case ESLURM_JOB_NOT_SUSPENDED:
        return WIKI_REFUSAL_STATE;
    case ESLURM_TRANSITION_STATE_NO_UPDATE:
        return WIKI_REFUSAL_PASSING;
    default:
        return rpc_was_unanswered(error) ? WIKI_REFUSAL_UNSURE : WIKI_REFUSAL_JOB;
    }
}

static int modify(const struct job_order *order, job_desc_msg_t *change)
{
    change->account = (char *)order->account;
    change->dependency = (char *)order->dependency;
    change->features = (char *)order->features;
    change->name = (char *)order->name;
    change->partition = (char *)order->partition;
    change->wckey = (char *)order->wckey;
    if (order->time_limit_minutes >= 0)
        change->time_limit = (uint32_t)order->time_limit_minutes;
    if (order->node_count >= 0)
        change->min_nodes = change->max_nodes = (uint32_t)order->node_count;
    if (order->begin_time >= 0)
        change->begin_time = order->begin_time;
    change->req_nodes = order->required_nodes ? xstrdup(order->required_nodes) : NULL;
    for (char *colon = change->req_nodes; colon && (colon = strchr(colon, ':'));)
        *colon = ',';

    /* Slurm wants each item of "gpu:2,widget" marked as a generic resource. */
    struct text gres = {0};
    char *items = xstrdup(or_empty(order->gres)), *rest = items;
    for (const char *item; (item = strsep(&rest, ",")) && *item;)
        text_addf(&gres, "%sgres%c%s", gres.length ? "," : "", SLURM_SINCE(23, 11) ? '/' : ':',
                  item);
    change->tres_per_node = order->gres ? text_take(&gres) : NULL;
    int error = rpc_update(change);
    free(change->tres_per_node);
    free(change->req_nodes);
    free(items);
    return error;
}

static int notify(const struct job_order *order)
{
    struct arena arena = {0};
    struct job_entry job;
    int error = job_entry_load(&arena, order->job, &job, NULL, NULL);
    if (!error)
        error = rpc_error(slurm_notify_job(job.number, (char *)order->comment));
    arena_clear(&arena);
    return error;
}

/* Blocks, and returns 0 or Slurm's error number. */
static int act(const struct job_order *order, char *id)
{
    job_desc_msg_t change = rpc_change(id);
    change.comment = (char *)order->comment;
    switch (order->action) {
    case JOB_ACTION_SUSPEND:
        return rpc_suspend(id);
    case JOB_ACTION_RESUME:
        return rpc_resume(id);
    case JOB_ACTION_REQUEUE:
        return rpc_requeue(id);
    case JOB_ACTION_CANCEL:
        if (change.comment)
            rpc_update(&change);
        return rpc_error(slurm_kill_job2(id, SIGKILL, 0, NULL));
    case JOB_ACTION_TIME_OUT:
        change.end_time = time(NULL) + 2; /* Slurm refuses a time that has passed */
        return rpc_update(&change);
    case JOB_ACTION_MODIFY:
        return modify(order, &change);
    case JOB_ACTION_SIGNAL:
        return rpc_error(slurm_kill_job2(id, order->signal, KILL_FULL_JOB, NULL));
    default:
        return notify(order);
    }
}

static void run_call(void *context)
{
    struct control_call *call = context;
    call->error = act(&call->order, call->id.text);
}

static void on_called(void *context)
{
    struct control_call *call = context;
    slurm_cache_job_changed(backend_cache(), call->order.job.number);
    slurm_cache_order_done(backend_cache());
    finish(call, call->error ? failure(refusal_for(call->error), slurm_strerror(call->error))
                             : (struct wiki_result){0});
}

static bool cores_are_taken(const struct wiki_share *wanted, const struct job_table *jobs)
{
    for (const struct job_entry *job = jobs->by_number; job; job = job->by_number.next) {
        const struct wiki_shares *held = &job->record.job.shares;
        for (size_t i = 0; job->state == JOB_RUNNING && i < held->count; i++) {
            if (!strcmp(held->items[i].hosts, wanted->hosts) &&
                ranges_overlap(or_empty(held->items[i].cores), or_empty(wanted->cores)))
                return true;
        }
    }
    return false;
}

/* NULL if all of a suspended job's CPUs are free. */
static const char *node_taken_from(const struct job_entry *job, const struct slurm_state *state)
{
    for (size_t i = 0; i < job->record.job.shares.count; i++) {
        const struct wiki_share *share = &job->record.job.shares.items[i];
        const struct node_entry *node = node_table_find(state->nodes, share->hosts);
        if (node && node->allocated_cpus &&
            (node->allocated_cpus + share->cpus > node->record.node.cpus ||
             cores_are_taken(share, state->jobs)))
            return share->hosts;
    }
    return NULL;
}

/* Slurm would resume a job on top of another. */
static void resume_if_clear(void *context, const char *error)
{
    struct control_call *call = context;
    const struct slurm_state *state = slurm_cache_state(backend_cache());
    const struct job_entry *job = job_table_find(state->jobs, call->order.job);
    const char *node = job && job->state == JOB_SUSPENDED ? node_taken_from(job, state) : NULL;
    if (!error && !node) {
        worker_run(LANE_COMMAND, run_call, on_called, call);
        return;
    }
    char *text =
        error ? xstrdup(error) : xasprintf("A running job has some of its CPUs on %s", node);
    finish(call, failure(WIKI_REFUSAL_PASSING, text));
    free(text);
}

static void on_earlier_starts_done(void *call, const struct wiki_result *result)
{
    if (result->status)
        finish(call, failure(WIKI_REFUSAL_PASSING, result->text));
    else
        slurm_cache_refresh(backend_cache(), false, resume_if_clear, call);
}

void backend_control(const struct job_order *order, result_handler *done, void *context)
{
    struct control_call *call = xcalloc(1, sizeof *call);
    *call = (struct control_call){
        .order = *order, .id = job_name_text(order->job), .done = done, .context = context};
    if (order->action == JOB_ACTION_RESUME)
        backend_confirm(on_earlier_starts_done, call);
    else
        worker_run(LANE_COMMAND, run_call, on_called, call);
}
