#include "unit/daemon/fake_slurm.h"

#include <stdio.h>
#include <stdlib.h>

#include "wikisched/control/control.h"
#include "wikisched/util/clock.h"

struct fake_slurm fake;

struct link {
    uv_timer_t timer;
    link_poll_handler *done;
    void *context;
    struct fake_job *jobs; /* as last polled: snapshots are taken on another thread */
    uint32_t job_count;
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

struct link *link_create(uv_loop_t *loop, const struct link_settings *settings)
{
    struct link *link = xcalloc(1, sizeof *link);
    uv_timer_init(loop, &link->timer);
    return link;
}

void link_configure(struct link *link, const struct link_settings *settings)
{
}

static void free_link(uv_handle_t *timer)
{
    free(((struct link *)timer)->jobs);
    free(timer);
}

void link_close(struct link *link)
{
    if (link)
        uv_close((uv_handle_t *)&link->timer, free_link);
}

static void finish_poll(uv_timer_t *timer)
{
    struct link *link = (struct link *)timer;
    struct link_poll poll = {.changed = fake.changed};
    fake.changed = false;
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
        .flags = JOB_REQUEUEABLE,
        .array_rest = job->array_rest,
        .user = snapshot_intern(snapshot, job->user),
        .qos = snapshot_intern(snapshot, job->qos),
        .request = {.min_nodes = 1,
                    .max_nodes = 1,
                    .tasks = job->cpus,
                    .required_nodes = snapshot->nodes[job->node].name},
        .limit_seconds = job->limit_seconds,
        .submit_time = 1000000000,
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
    return (struct link_status){LINK_PEER_STOCK, "fake", false, "", "", 0, ""};
}

void link_send(struct link *link, const struct link_command *command, link_outcome_handler *done,
               void *context)
{
    *APPEND(fake.commands, fake.command_count) =
        (struct fake_command){command->action, command->job, done, context};
}

void link_send_notes(struct link *link, const struct link_note *notes, size_t count,
                     link_outcome_handler *done, void *context)
{
    abort(); /* Slurm's own plugin takes none */
}

/* No control port: tests give their orders directly. */

struct control *control_start(struct daemon *daemon, struct text *error)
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
