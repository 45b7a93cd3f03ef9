/* The commands that do one thing to one job. Each is answered once the mirror shows its effect. */
#include <signal.h>
#include <strings.h>

#include "commands.h"
#include "controller.h"
#include "mirror.h"
#include "ranges.h"
#include "repair.h"
#include "worker.h"

struct order {
    struct call *call;
    struct job_name name;
    int (*act)(struct order *order); /* blocks; returns 0 or Slurm's error number */
    const char *outcome;             /* "job 12 <outcome> successfully" */
    job_desc_msg_t change;
    uint16_t signal;
    int error;
};

static struct order *create_order(struct call *call, int (*act)(struct order *order),
                                  const char *outcome)
{
    struct order *order = xcalloc(1, sizeof *order);
    *order = (struct order){.call = call, .act = act, .outcome = outcome};
    /* Unsigned, so that the submit hook treats it as anyone's change. */
    order->change = controller_change(call->argument);
    order->change.submit_line = NULL;
    return order;
}

static void refuse(struct order *order, const char *text)
{
    call_refuse(order->call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, text);
    free(order);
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
        return controller_was_silent(error) ? WIKI_REFUSAL_UNSURE : WIKI_REFUSAL_JOB;
    }
}

static void answer(void *context, __attribute__((unused)) int reading_error)
{
    struct order *order = context;
    struct call *call = order->call;
    if (order->error)
        call_refuse(call, WIKI_SC_FAILED, refusal_for(order->error), slurm_strerror(order->error));
    else
        call_reply(call,
                   wiki_status_body(0, "job %s %s successfully", call->argument, order->outcome));
    free(order);
}

static void act(void *context)
{
    struct order *order = context;
    order->error = order->act(order);
}

static void on_acted(void *context)
{
    struct order *order = context;
    struct mirror *mirror = order->call->bridge->mirror;
    mirror_await(mirror, mirror_reread(mirror, order->name.number), answer, order);
}

static void carry_out(struct order *order)
{
    if (job_name_parse(order->call->argument, &order->name))
        worker_run(LANE_COMMAND, act, on_acted, order);
    else
        refuse(order, "Invalid job id");
}

static char *word(const struct order *order, const char *key)
{
    return (char *)wiki_value(&order->call->message, key);
}

/* A job that has only just started still lacks its gate, and cannot get it once suspended.
 * Fails only if slurmctld does not answer. */
static int regate(const struct order *order)
{
    int error = repair_running_job(order->name, order->call->bridge->settings);
    return controller_was_silent(error) ? error : 0;
}

static int suspend(struct order *order)
{
    int error = regate(order);
    return error ? error : controller_suspend(order->change.job_id_str);
}

void serve_suspend(struct call *call)
{
    carry_out(create_order(call, suspend, "suspended"));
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
static const char *node_taken_from(const struct job_entry *job, const struct view *view)
{
    for (size_t i = 0; i < job->record.job.shares.count; i++) {
        const struct wiki_share *share = &job->record.job.shares.items[i];
        const struct node_entry *node = node_table_find(view->nodes, share->hosts);
        if (node && node->allocated_cpus &&
            (node->allocated_cpus + share->cpus > node->record.node.cpus ||
             cores_are_taken(share, view->jobs)))
            return share->hosts;
    }
    return NULL;
}

static int resume(struct order *order)
{
    return controller_resume(order->change.job_id_str);
}

/* Slurm would resume a job on top of another. */
static void resume_if_clear(void *context, int error)
{
    struct order *order = context;
    const struct view *view = mirror_view(order->call->bridge->mirror);
    const struct job_entry *job = NULL;
    if (job_name_parse(order->call->argument, &order->name))
        job = job_table_find(view->jobs, order->name);
    const char *node = job && job->state == JOB_SUSPENDED ? node_taken_from(job, view) : NULL;
    if (!error && !node) {
        carry_out(order);
        return;
    }
    char *text = error ? xstrdup(slurm_strerror(error))
                       : xasprintf("A running job has some of its CPUs on %s", node);
    call_refuse(order->call, WIKI_SC_FAILED, WIKI_REFUSAL_PASSING, text);
    free(text);
    free(order);
}

void serve_resume(struct call *call)
{
    mirror_refresh(call->bridge->mirror, false, resume_if_clear,
                   create_order(call, resume, "resumed"));
}

static int requeue(struct order *order)
{
    int error = regate(order);
    return error ? error : controller_requeue(order->change.job_id_str);
}

void serve_requeue(struct call *call)
{
    carry_out(create_order(call, requeue, "requeued"));
}

static int cancel(struct order *order)
{
    if (order->change.comment)
        controller_update(&order->change);
    return controller_error(slurm_kill_job2(order->change.job_id_str, SIGKILL, 0, NULL));
}

static int time_out(struct order *order)
{
    order->change.end_time = time(NULL) + 2; /* Slurm refuses a time that has passed */
    return controller_update(&order->change);
}

void serve_cancel(struct call *call)
{
    struct order *order = create_order(call, cancel, "cancelled");
    const char *type = or_empty(word(order, "TYPE"));
    order->change.comment = word(order, "COMMENT");
    if (!strcmp(type, "WALLCLOCK") || !strcmp(type, "TIMEOUT"))
        order->act = time_out;
    if (order->act == time_out || !strcmp(type, "ADMIN"))
        carry_out(order);
    else
        refuse(order, "CANCELJOB needs TYPE=ADMIN, WALLCLOCK or TIMEOUT");
}

static int modify(struct order *order)
{
    return controller_update(&order->change);
}

/* Returns false if the word is there, but is not a number that Slurm could hold. */
static bool read_count(const struct order *order, const char *key, uint32_t *count)
{
    int64_t number = -1;
    if (!word(order, key))
        return true;
    wiki_number(&order->call->message, key, &number);
    *count = (uint32_t)number;
    return number >= 0 && number < NO_VAL;
}

static bool read_changes(struct order *order)
{
    job_desc_msg_t *change = &order->change;
    change->account = word(order, "BANK");
    change->comment = word(order, "COMMENT");
    change->dependency = word(order, "DEPEND");
    change->features = word(order, "RFEATURES");
    change->name = word(order, "JOBNAME");
    change->partition = word(order, "PARTITION");
    change->req_nodes = word(order, "HOSTLIST");
    change->wckey = word(order, "WCKEY");
    for (char *colon = change->req_nodes; colon && (colon = strchr(colon, ':'));)
        *colon = ',';
    uint32_t begin_time = 0;
    bool valid = read_count(order, "TIMELIMIT", &change->time_limit) &&
                 read_count(order, "NODES", &change->min_nodes) &&
                 read_count(order, "MINSTARTTIME", &begin_time);
    change->max_nodes = change->min_nodes;
    change->begin_time = begin_time;
    return valid;
}

/* Slurm wants each item of "gpu:2,widget" marked as a generic resource. */
static int modify_with_gres(struct order *order)
{
    struct text list = {0};
    char *rest = word(order, "GRES");
    for (const char *item; (item = strsep(&rest, ",")) && *item;)
        text_addf(&list, "%sgres%c%s", list.length ? "," : "", SLURM_SINCE(23, 11) ? '/' : ':',
                  item);
    order->change.tres_per_node = text_take(&list);
    int error = modify(order);
    free(order->change.tres_per_node);
    return error;
}

void serve_modify(struct call *call)
{
    struct order *order = create_order(call, modify, "modified");
    if (word(order, "GRES"))
        order->act = modify_with_gres;
    if (read_changes(order))
        carry_out(order);
    else
        refuse(order, "TIMELIMIT, NODES and MINSTARTTIME must be whole numbers");
}

static int send_signal(struct order *order)
{
    return controller_error(
        slurm_kill_job2(order->change.job_id_str, order->signal, KILL_FULL_JOB, NULL));
}

static uint16_t signal_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end != text)
        return !*end && number > 0 && number < NSIG ? (uint16_t)number : 0;
    text += strncasecmp(text, "SIG", 3) ? 0 : 3;
    for (uint16_t signal = 1; signal < NSIG; signal++) {
        if (!strcasecmp(text, or_empty(sigabbrev_np(signal))) && *text)
            return signal;
    }
    return 0;
}

void serve_signal(struct call *call)
{
    struct order *order = create_order(call, send_signal, "signalled");
    order->signal = signal_number(or_empty(word(order, "VALUE")));
    if (order->signal)
        carry_out(order);
    else
        refuse(order, "SIGNALJOB needs VALUE=<a signal's number or name>");
}

static int notify(struct order *order)
{
    struct arena arena = {0};
    struct job_entry job;
    int error = job_entry_load(&arena, order->name, &job, NULL, NULL);
    if (!error)
        error = controller_error(slurm_notify_job(job.number, word(order, "MSG")));
    arena_clear(&arena);
    return error;
}

void serve_notify(struct call *call)
{
    struct order *order = create_order(call, notify, "notified");
    if (word(order, "MSG"))
        carry_out(order);
    else
        refuse(order, "NOTIFYJOB lacks MSG");
}
