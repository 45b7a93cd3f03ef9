/* Commands for Slurm's own plugin, which serves one connection at a time and checks little. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "link/stock/slurm_1_1.h"
#include "link/stock/stock_backend.h"
#include "link/stock/task_list.h"

/* STARTJOB's status is WIKI_SC_NOT_STARTED less the number of Slurm's reason. */
enum {
    SC_DEPENDENCY = -912,
    SC_RESOURCES = -913,
    SC_BEGIN_TIME_OF_1_1 = -918,
    SC_BEGIN_TIME = -919,
    SC_RESERVATION = -924,
    SC_NODE_NOT_AVAILABLE = -925,
    SC_BAD_CONSTRAINTS = -930,
    SC_DEPENDENCY_NEVER = -948,
    SC_ARRAY_THROTTLE = -981,
};

static uint64_t now_ms(const struct pending_command *pending)
{
    return uv_now(pending->link->dispatch.loop);
}

static void refuse(struct pending_command *pending, enum wiki_refusal refusal, const char *text)
{
    pending_command_finish(
        pending, (struct link_outcome){.result = LINK_REFUSED, .refusal = refusal, .text = text});
}

/* Starting */

static uint32_t block_behind(int64_t status)
{
    return status == SC_DEPENDENCY         ? BLOCK_DEPENDENCY
           : status == SC_DEPENDENCY_NEVER ? BLOCK_DEPENDENCY_NEVER
           : status == SC_ARRAY_THROTTLE   ? BLOCK_ARRAY_THROTTLE
                                           : 0;
}

/* The plugin hides OR constraints and reservations, so for those another node may do. */
static enum wiki_refusal refusal_of_start(int64_t status, const char *words)
{
    if (block_behind(status) || strstr(words, "No such job") || strstr(words, "not pending"))
        return WIKI_REFUSAL_STATE;
    if (status == SC_RESERVATION || status == SC_NODE_NOT_AVAILABLE ||
        status == SC_BAD_CONSTRAINTS || strstr(words, "non-responsive"))
        return WIKI_REFUSAL_NODE;
    if (status == WIKI_SC_NOT_STARTED || status == SC_RESOURCES || status == SC_BEGIN_TIME)
        return WIKI_REFUSAL_PASSING;
    return WIKI_REFUSAL_JOB;
}

static char *nodes_of(const struct link_command *command)
{
    const char **names = xcalloc(command->share_count, sizeof *names);
    for (uint32_t i = 0; i < command->share_count; i++)
        names[i] = command->shares[i].node;
    char *list = hostlist_compress(names, command->share_count);
    free(names);
    return list;
}

static void refuse_start(struct pending_command *pending)
{
    const struct link_command *command = &pending->command;
    struct link_outcome outcome = {.result = LINK_REFUSED,
                                   .refusal =
                                       refusal_of_start(pending->refusal_status, pending->refusal),
                                   .text = pending->refusal};
    if (pending->link->is_slurm_1_1 && pending->refusal_status == SC_BEGIN_TIME_OF_1_1)
        outcome.refusal = WIKI_REFUSAL_PASSING;
    bool several_cpus = false;
    for (uint32_t i = 0; i < command->share_count; i++)
        several_cpus |= command->shares[i].cpus > 1;
    if (pending->refusal_status == SC_RESOURCES && several_cpus)
        stock_jobs_suspect_memory(pending->link->stock_jobs, command->job, now_ms(pending));
    char *nodes = outcome.refusal == WIKI_REFUSAL_NODE ? nodes_of(command) : NULL;
    outcome.nodes = nodes;
    pending_command_finish(pending, outcome);
    free(nodes);
}

/* Nothing marks an array, but its tasks get new numbers as they start. */
static void on_listed_after_start(void *context, const struct reply *reply)
{
    struct pending_command *pending = context;
    struct wiki_records listed = {0};
    const char *list = wiki_value(&reply->message, "ARG");
    if (reply_is_success(reply) && list)
        stock_list_parse(pending->link, list, &listed);
    uint64_t started = 0;
    for (size_t i = 0; i < listed.count; i++)
        started += listed.items[i].job.state != WIKI_JOB_PENDING &&
                   number_of(&listed.items[i]) > pending->newest_before;
    wiki_records_clear(&listed);
    if (started == 0) {
        refuse_start(pending);
        return;
    }
    char *text = xasprintf("it is an array, of which Slurm started %" PRIu64 " task%s", started,
                           started == 1 ? "" : "s");
    pending_command_finish(pending, (struct link_outcome){.result = LINK_ARRAY_ADVANCED,
                                                          .refusal = WIKI_REFUSAL_STATE,
                                                          .text = text});
    free(text);
}

static void on_start_reply(void *context, const struct reply *reply)
{
    struct pending_command *pending = context;
    struct link *link = pending->link;
    job_id job = pending->command.job;
    struct link_outcome outcome = outcome_of(reply);
    if (outcome.result != LINK_REFUSED) {
        pending_command_finish(pending, outcome);
        return;
    }
    pending->refusal =
        xasprintf("%s%s", reply->words,
                  reply->status == WIKI_SC_NOT_STARTED
                      ? " (if this goes on, remove sched_min_interval from slurm.conf)"
                      : "");
    pending->refusal_status = reply->status;
    stock_jobs_block(link->stock_jobs, job, block_behind(reply->status), now_ms(pending));
    if (!link->is_slurm_1_1 &&
        (reply->status == SC_RESOURCES || reply->status == SC_ARRAY_THROTTLE))
        link_rpc_ask(link->rpc, xstrdup(STOCK_LIST_JOBS), on_listed_after_start, pending);
    else
        refuse_start(pending);
}

static void send_start(struct pending_command *pending)
{
    const struct link_command *command = &pending->command;
    if (command->share_count == 0) { /* Slurm would choose the nodes itself */
        refuse(pending, WIKI_REFUSAL_JOB, "the start names no nodes");
        return;
    }
    stock_jobs_starting(pending->link->stock_jobs, command->job);
    pending->newest_before = pending->link->newest_job;
    /* Slurm 1.1 takes only the nodes, and lays the tasks out by itself. */
    char *tasks = pending->link->is_slurm_1_1
                      ? nodes_of(command)
                      : task_list_for_stock(command->shares, command->share_count);
    link_rpc_ask(
        pending->link->rpc,
        xasprintf("CMD=STARTJOB ARG=%s TASKLIST=%s", job_id_text(command->job).text, tasks),
        on_start_reply, pending);
    free(tasks);
}

/* Requeueing and resuming, which first look at the job */

static void on_limit_extended(void *context, const struct reply *reply)
{
    struct pending_command *pending = context;
    struct link *link = pending->link;
    if (reply_is_success(reply))
        stock_jobs_extended(link->stock_jobs, pending->command.job, pending->extension_seconds);
    if (reply->failure != WIKI_ANSWERED) {
        pending_command_finish(pending,
                               (struct link_outcome){.result = LINK_UNSENT, .text = reply->words});
        return;
    }
    if (!reply_is_success(reply))
        link_rpc_log(link->rpc, LINK_LOG_WARNING, "job %s loses the time that it was suspended: %s",
                     job_id_text(pending->command.job).text, reply->words);
    pending_command_send_plain(pending);
}

/* The job's end does not move by itself, and Slurm kills a job that is resumed past it. */
static void extend_and_resume(struct pending_command *pending, const struct wiki_job *job,
                              int64_t now)
{
    struct link *link = pending->link;
    int64_t owed = stock_jobs_time_owed(link->stock_jobs, pending->command.job,
                                        job->suspend_time ? now - job->suspend_time : 0);
    if (link->is_slurm_1_1 /* which moves it */ || owed <= 0 || job->limit_seconds == 0 ||
        job->limit_seconds == UNLIMITED_SECONDS) {
        pending_command_send_plain(pending);
        return;
    }
    int64_t minutes = (job->limit_seconds + owed + 59) / 60;
    pending->extension_seconds = minutes * 60 - job->limit_seconds;
    link_rpc_ask(link->rpc,
                 xasprintf("CMD=MODIFYJOB ARG=%s TIMELIMIT=%" PRId64,
                           job_id_text(pending->command.job).text, minutes),
                 on_limit_extended, pending);
}

static void on_job_read(void *context, const struct reply *reply)
{
    struct pending_command *pending = context;
    const char *list = wiki_value(&reply->message, "ARG");
    if (!reply_is_success(reply) || !list) {
        pending_command_finish(pending,
                               (struct link_outcome){.result = LINK_UNSENT, .text = reply->words});
        return;
    }
    struct wiki_records records = {0};
    struct wiki_stock_style style = {.now = reply->server_time};
    struct link *link = pending->link;
    char *rewritten = link->is_slurm_1_1 ? slurm_1_1_jobs(list, link->squeue_scan) : NULL;
    if (wiki_stock_parse(rewritten ? rewritten : list, WIKI_JOB, &style, &records))
        wiki_stock_salvage(list, &records);
    free(rewritten);
    int64_t state = records.count == 1 ? records.items[0].job.state : WIKI_JOB_REMOVED;
    if (pending->command.action == LINK_RESUME && state == WIKI_JOB_SUSPENDED)
        extend_and_resume(pending, &records.items[0].job, style.now);
    else if (pending->command.action == LINK_RESUME)
        refuse(pending, WIKI_REFUSAL_STATE, "the job is not suspended");
    else if (state == WIKI_JOB_RUNNING || state == WIKI_JOB_SUSPENDED)
        pending_command_send_plain(pending);
    else /* the plugin would run a finished job again */
        refuse(pending, WIKI_REFUSAL_STATE, "the job is not running");
    wiki_records_clear(&records);
}

void stock_send_commands(struct link *link)
{
    struct pending_command *pending = link->waiting;
    if (!pending || link->under_way)
        return;
    pending_command_take_up(pending);
    enum link_action action = pending->command.action;
    if (pending->request)
        refuse(pending, WIKI_REFUSAL_JOB, "Slurm's own plugin takes no notes, holds or heartbeats");
    else if (job_is_task(pending->command.job)) /* the plugin would act on the whole array */
        refuse(pending, WIKI_REFUSAL_JOB, "Slurm's own plugin cannot address an array task");
    else if (action == LINK_START)
        send_start(pending);
    else if (action != LINK_RESUME && action != LINK_REQUEUE)
        pending_command_send_plain(pending);
    else if (squeue_scan_find(link->squeue_scan, job_id_number(pending->command.job)).unsafe)
        refuse(pending, WIKI_REFUSAL_JOB, "asking about the job could crash slurmctld");
    else
        link_rpc_ask(link->rpc,
                     xasprintf("CMD=GETJOBS ARG=0:%s", job_id_text(pending->command.job).text),
                     on_job_read, pending);
}
