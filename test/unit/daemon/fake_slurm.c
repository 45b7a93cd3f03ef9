#include "unit/daemon/fake_slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wikisched/control/control.h"
#include "wikisched/util/clock.h"

struct fake_slurm fake;

struct link {
    uv_timer_t timer;
    link_poll_handler *done;
    void *context;
    struct fake_job *jobs; /* as last polled: snapshots are taken on another thread */
    uint32_t job_count;
    struct fake_command *requests; /* notes, holds and heartbeats to answer */
    uint32_t request_count;
    uv_check_t answerer;
};

struct fake_job *fake_submit(job_id id, uint32_t cpus, uint32_t node)
{
    struct fake_job *job = APPEND(fake.jobs, fake.job_count);
    *job = (struct fake_job){
        .id = id, .cpus = cpus, .node = node, .user = "ann", .limit_seconds = 3600};
    fake.changed = true;
    return job;
}

static void carry_out(const struct fake_command *command)
{
    static const enum job_state results[] = {[LINK_START] = JOB_RUNNING,
                                             [LINK_SUSPEND] = JOB_SUSPENDED,
                                             [LINK_RESUME] = JOB_RUNNING,
                                             [LINK_REQUEUE] = JOB_COMPLETING,
                                             [LINK_CANCEL] = JOB_COMPLETING};
    for (struct fake_job *job = fake.jobs; job < fake.jobs + fake.job_count; job++) {
        if (job->id == command->job)
            job->state = results[command->action];
        if (job->id == command->job && command->action == LINK_START)
            job->start_time = clock_wall();
    }
    fake.changed = true;
}

void fake_answer(uint32_t index, enum link_result result, enum wiki_refusal refusal)
{
    struct fake_command command = fake.commands[index];
    fake.commands[index].done = NULL;
    if (result == LINK_DONE)
        carry_out(&command);
    command.done(command.context, &(struct link_outcome){.result = result,
                                                         .refusal = refusal,
                                                         .text = "as the test says",
                                                         .nodes = ""});
}

static void answer_requests(uv_check_t *answerer)
{
    struct link *link = answerer->data;
    for (uint32_t i = 0; !fake.is_silent && i < link->request_count; i++) {
        struct link_outcome outcome = {.text =
                                           *fake.unsafe ? "Slurm will wait" : "Slurm will stand in",
                                       .fallback = fake.fallback};
        link->requests[i].done(link->requests[i].context, &outcome);
    }
    link->request_count = fake.is_silent ? link->request_count : 0;
}

struct link *link_create(uv_loop_t *loop, const struct link_settings *settings)
{
    struct link *link = xcalloc(1, sizeof *link);
    uv_timer_init(loop, &link->timer);
    uv_check_init(loop, &link->answerer);
    link->answerer.data = link;
    uv_check_start(&link->answerer, answer_requests);
    fake.polls_answered = 0;
    snprintf(fake.known_controllers, sizeof fake.known_controllers, "%s", settings->controllers);
    return link;
}

void link_configure(struct link *link, const struct link_settings *settings)
{
}

static void free_link(uv_handle_t *timer)
{
    free(((struct link *)timer)->jobs);
    free(((struct link *)timer)->requests);
    free(timer);
}

static void close_timer(uv_handle_t *answerer)
{
    uv_close(answerer->data, free_link);
}

void link_close(struct link *link)
{
    if (!link)
        return;
    uv_timer_stop(&link->timer);
    uv_close((uv_handle_t *)&link->answerer, close_timer);
}

static void finish_poll(uv_timer_t *timer)
{
    struct link *link = (struct link *)timer;
    struct link_poll poll = {.changed = fake.changed, .restarted = fake.restarted};
    fake.changed = fake.restarted = false;
    fake.polls_answered++;
    link->job_count = fake.job_count;
    link->jobs = xrealloc(link->jobs, fake.job_count + 1, sizeof *link->jobs);
    for (uint32_t i = 0; i < fake.job_count; i++)
        link->jobs[i] = fake.jobs[i];
    link->done(link->context, &poll);
}

void link_poll(struct link *link, link_poll_handler *done, void *context)
{
    link->done = done;
    link->context = context;
    uv_timer_start(&link->timer, finish_poll, 0, 0);
}

static void add_job(struct snapshot *snapshot, const struct fake_job *job)
{
    struct node_share share = {.node = job->node, .tasks = job->cpus, .cpus = job->cpus};
    bool holds = job->state != JOB_PENDING && job->state != JOB_FINISHED;
    *APPEND(snapshot->jobs, snapshot->job_count) = (struct job){
        .id = job->id,
        .state = job->state,
        .flags = JOB_REQUEUEABLE | (job->hold ? JOB_HOLD_MIRRORED : 0),
        .blocks = job->hold ? BLOCK_SLURM : 0,
        .slurm_number = job->slurm_number,
        .array_rest = job->array_rest,
        .user = snapshot_intern(snapshot, job->user),
        .qos = snapshot_intern(snapshot, job->qos),
        .request = {.min_nodes = 1,
                    .max_nodes = 1,
                    .tasks = job->cpus,
                    .required_nodes = snapshot->nodes[job->node].name},
        .limit_seconds = job->limit_seconds,
        .submit_time = 1000000000 + job->submitted_later,
        .may_be_requeued = job->was_requeued,
        .end_time = job->end_time,
        .start_time = job->start_time,
        .suspended_seconds = job->suspended_seconds,
        .map = {holds ? arena_copy(&snapshot->arena, &share, 1, sizeof share) : NULL, holds},
    };
}

struct snapshot *link_snapshot(const struct link *link)
{
    struct snapshot *snapshot = snapshot_create();
    snapshot->now = clock_wall();
    for (uint32_t i = 0; i < fake.node_count; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%u", i);
        *APPEND(snapshot->nodes, snapshot->node_count) =
            (struct node){.name = snapshot_intern(snapshot, name), .cpus = FAKE_CPUS};
    }
    for (uint32_t i = 0; i < link->job_count; i++)
        add_job(snapshot, &link->jobs[i]);
    return snapshot;
}

struct link_status link_status(const struct link *link)
{
    return (struct link_status){.peer = fake.is_bridge ? LINK_PEER_BRIDGE : LINK_PEER_STOCK,
                                .host = "fake",
                                .slurm_version = "",
                                .problem = "",
                                .settings = "",
                                .clock_skew_seconds = fake.clock_skew_seconds,
                                .controllers = fake.controllers ? fake.controllers : ""};
}

void link_send(struct link *link, const struct link_command *command, link_outcome_handler *done,
               void *context)
{
    *APPEND(fake.commands, fake.command_count) =
        (struct fake_command){command->action, command->job, done, context};
}

void link_await_change(struct link *link, void (*changed)(void *context), void *context)
{
}

void link_set_special_tasks(struct link *link, struct link_special_task *tasks, size_t count)
{
    free(tasks);
}

void link_read_past_runs(struct link *link, int64_t seconds, link_past_runs_handler *done,
                         void *context)
{
    fake.past_runs_done = done;
}

static void take_request(struct link *link, link_outcome_handler *done, void *context)
{
    if (!fake.is_bridge)
        abort(); /* Slurm's own plugin takes none */
    *APPEND(link->requests, link->request_count) =
        (struct fake_command){.done = done, .context = context};
}

void link_send_notes(struct link *link, const struct link_note *notes, size_t count,
                     link_outcome_handler *done, void *context)
{
    for (const struct link_note *note = notes; note < notes + count; note++, fake.note_count++)
        for (struct fake_job *job = fake.jobs; job < fake.jobs + fake.job_count; job++)
            if (job->id == note->job)
                snprintf(job->note, sizeof job->note, "%s: %s|%lld|%s",
                         note->slurm_reason ? note->slurm_reason : "", note->reason,
                         (long long)note->start_time, note->nodes);
    take_request(link, done, context);
}

/* As in Slurm, an array's number means the tasks with no number of their own, and a task that is
 * named gets one. */
void link_send_holds(struct link *link, const struct link_hold *holds, size_t count,
                     link_outcome_handler *done, void *context)
{
    for (const struct link_hold *hold = holds; hold < holds + count; hold++, fake.hold_count++) {
        for (struct fake_job *job = fake.jobs;
             !fake.ignores_holds && job < fake.jobs + fake.job_count; job++) {
            if (job->id == hold->job && job_is_task(job->id) && !job->slurm_number)
                job->slurm_number = 1000 + (uint32_t)job->id;
            if (job->id == hold->job || (job_array(job->id) == hold->job && !job->slurm_number))
                job->hold = hold->owner;
        }
    }
    fake.changed = true;
    take_request(link, done, context);
}

/* No job of this Slurm has a request_key, so there is nothing to ask about. */
void link_ask_selector(struct link *link, struct wiki_list *questions, link_outcome_handler *done,
                       void *context)
{
    (void)link, (void)questions, (void)done, (void)context;
    abort();
}

void link_ask_victims(struct link *link, link_outcome_handler *done, void *context)
{
    take_request(link, done, context);
}

void link_send_heartbeat(struct link *link, const struct wiki_scheduler *heartbeat,
                         link_outcome_handler *done, void *context)
{
    snprintf(fake.unsafe, sizeof fake.unsafe, "%s", heartbeat->unsafe);
    snprintf(fake.victims, sizeof fake.victims, "%s", heartbeat->victims);
    fake.heartbeat_count++;
    take_request(link, done, context);
}

/* No control port: tests give their orders directly. */

struct control *control_start(struct daemon *daemon, bool is_standby, struct text *error)
{
    return (struct control *)daemon;
}

void control_reconfigure(struct control *control)
{
}

void control_new_cycle(struct control *control)
{
}

void control_stop(struct control *control)
{
}

void link_send_preemption(struct link *link, const struct link_preemption *preemption,
                          link_outcome_handler *done, void *context)
{
    take_request(link, done, context);
}
