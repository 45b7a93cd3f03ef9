#include "job.h"

#include <stdio.h>
#include <sys/param.h>

#include "controller.h"
#include "plugins/gate.h"
#include "tres.h"

static void read_identity(struct arena *arena, const job_info_t *job, struct job_entry *entry)
{
    const char *tasks = or_empty(job->array_task_str);
    size_t length = strcspn(tasks, "%"), room = length + sizeof "4294967295_4294967295";
    char *id = arena_alloc(arena, room, 1);
    entry->number = job->job_id;
    entry->name = (struct job_name){job->job_id, NO_TASK};
    entry->waiting_tasks = "";
    entry->id = id;
    if (length) {
        snprintf(id, room, "%u_%.*s", job->array_job_id, (int)length, tasks);
        entry->waiting_tasks = strchr(id, '_') + 1;
    } else if (job->array_job_id && job->array_task_id != NO_VAL) {
        snprintf(id, room, "%u_%u", job->array_job_id, job->array_task_id);
        entry->name = (struct job_name){job->array_job_id, job->array_task_id};
    } else {
        snprintf(id, room, "%u", job->job_id);
    }
}

/* Slurm 26.05 writes "no maximum" as the number of tasks, and forgets why after an update. After
 * a restart it hides a real maximum, and then its own choice of nodes is a safe one. */
static uint32_t max_nodes_of(const job_info_t *job, uint32_t min_nodes)
{
    uint32_t shown = given32(job->max_nodes);
    if (!SLURM_IMPLIES_MAX_NODES)
        return shown;
    if (job->bitflags & JOB_IMPLICIT_MAX_NODES || (shown == job->num_tasks && shown > min_nodes))
        return 0;
    bool matters = job->num_tasks > min_nodes || job->num_nodes > min_nodes;
    return !shown && matters ? MAX(job->num_nodes, min_nodes) : shown;
}

static struct shape current_shape(struct arena *arena, const job_info_t *job)
{
    /* num_nodes is only Slurm's guess at what the job will get. */
    uint32_t min_nodes = MAX(tres_count(job->tres_req_str, "node"), 1);
    return (struct shape){
        .min_nodes = min_nodes,
        .max_nodes = max_nodes_of(job, min_nodes),
        .tasks = given32(job->num_tasks),
        .cpus =
            job->job_state == JOB_PENDING ? job->num_cpus : tres_count(job->tres_req_str, "cpu"),
        .cpus_per_node = MAX(given16(job->pn_min_cpus), 1),
        .nice = (int32_t)((int64_t)job->nice - NICE_OFFSET),
        .nodes = keep(arena, job->req_nodes),
        .excluded = keep(arena, job->exc_nodes),
        .partitions = keep(arena, job->partition),
    };
}

/* Slurm can hide the most nodes, as it does once a job has run. A changed least moves it along. */
static uint32_t hidden_max_nodes(const struct shape *saved, uint32_t min_nodes)
{
    if (!saved->max_nodes)
        return 0;
    return saved->max_nodes == saved->min_nodes ? min_nodes : MAX(saved->max_nodes, min_nodes);
}

static struct shape asked_shape(const struct job_entry *entry, bool max_hidden)
{
    const struct shape *saved = &entry->comment.saved;
    if (entry->comment.stage == COMMENT_STARTED)
        return *saved;
    struct shape shape = entry->current;
    if (entry->comment.stage == COMMENT_RESTORED) {
        if (max_hidden)
            shape.max_nodes = hidden_max_nodes(saved, shape.min_nodes);
        shape.nice = shape.nice ? shape.nice : saved->nice;
    }
    return shape;
}

void job_entry_read(struct arena *arena, const job_info_t *job, struct job_entry *entry)
{
    read_identity(arena, job, entry);
    entry->state = job->job_state & JOB_STATE_BASE;
    entry->reason = job->state_reason;
    entry->priority = job->priority;
    entry->restart_count = job->restart_cnt;
    entry->gated = gate_copies(job->licenses) > 0;
    entry->cron = job->bitflags & CRON_JOB;
    entry->counts_tasks = job->bitflags & JOB_NTASKS_SET || given16(job->ntasks_per_node);
    char *licenses = gate_rewrite(job->licenses, false);
    if (!licenses)
        abort();
    entry->licenses = keep(arena, licenses);
    free(licenses);
    entry->comment = comment_parse(arena, job->admin_comment);
    entry->current = current_shape(arena, job);
    entry->asked = asked_shape(entry, !job->max_nodes);
}

bool job_entry_covers(const struct job_entry *entry, struct job_name name)
{
    if (name.task == NO_TASK)
        return entry->number == name.number;
    return entry->name.number == name.number &&
           (entry->name.task == name.task || ranges_contain(entry->waiting_tasks, name.task));
}

struct job_name job_entry_first(const struct job_entry *entry)
{
    struct job_name name = entry->name;
    if (*entry->waiting_tasks)
        name.task = (uint32_t)strtoul(entry->waiting_tasks, NULL, 10);
    return name;
}

bool job_entry_is_exempt(const struct job_entry *entry, const struct settings *settings)
{
    return entry->cron || entry->comment.stage == COMMENT_RELEASED || settings->slurm_starts_jobs ||
           list_covers(settings->excluded_partitions, entry->asked.partitions);
}

void job_message_free(job_info_msg_t *message)
{
    /* libslurm 22.05 forgets these. Each is left NULL, so later versions do not mind. */
    for (uint32_t i = 0; message && i < message->record_count; i++) {
        job_info_t *job = &message->job_array[i];
        char **forgotten[] = {&job->admin_comment, &job->cluster_features, &job->cronspec,
                              &job->prefer, &job->system_comment};
        for (size_t j = 0; j < COUNT_OF(forgotten); j++)
            slurm_xfree((void **)forgotten[j]);
    }
    slurm_free_job_info_msg(message);
}

int job_entry_load(struct arena *arena, struct job_name name, struct job_entry *entry,
                   job_info_msg_t **message, const job_info_t **job)
{
    job_info_msg_t *jobs = NULL;
    int error = controller_error(slurm_load_job(&jobs, name.number, SHOW_ALL | SHOW_LOCAL));
    if (error)
        return error;
    error = ESLURM_INVALID_JOB_ID;
    for (uint32_t i = 0; i < jobs->record_count && error; i++) {
        job_entry_read(arena, &jobs->job_array[i], entry);
        error = job_entry_covers(entry, name) ? 0 : error;
        if (job)
            *job = &jobs->job_array[i];
    }
    if (message && !error)
        *message = jobs;
    else
        job_message_free(jobs);
    return error;
}
