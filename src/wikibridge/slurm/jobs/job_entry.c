#include "wikibridge/slurm/jobs/job_entry.h"

#include <stdio.h>
#include <sys/param.h>

#include <wikisched/base/slurm_gres.h>
#include <wikisched/base/slurm_ranges.h>

#include "wikibridge/slurm/slurm_rpc.h"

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
    /* That choice is for idle nodes, and --gpus may need more of them when they are partly busy. */
    bool matters = !job->tres_per_job && (job->num_tasks > min_nodes || job->num_nodes > min_nodes);
    return !shown && matters ? MAX(job->num_nodes, min_nodes) : shown;
}

static struct job_shape current_shape(struct arena *arena, const job_info_t *job)
{
    /* num_nodes is only Slurm's guess at what the job will get. */
    uint32_t min_nodes = MAX(tres_count(job->tres_req_str, "node"), 1);
    /* If a job gave no number of tasks, Slurm shows the number of nodes that it got. */
    bool tasks_follow_nodes = !(job->bitflags & JOB_NTASKS_SET) && job->job_state != JOB_PENDING &&
                              job->num_tasks == job->num_nodes;
    return (struct job_shape){
        .min_nodes = min_nodes,
        .max_nodes = max_nodes_of(job, min_nodes),
        .tasks = tasks_follow_nodes ? min_nodes : given32(job->num_tasks),
        .cpus =
            job->job_state == JOB_PENDING ? job->num_cpus : tres_count(job->tres_req_str, "cpu"),
        .cpus_per_node = MAX(given16(job->pn_min_cpus), 1),
        .nice = (int32_t)((int64_t)job->nice - NICE_OFFSET),
        .nodes = keep(arena, job->req_nodes),
        .excluded = keep(arena, job->exc_nodes),
        .partitions = keep(arena, job->partition),
    };
}

void job_entry_read(struct arena *arena, const job_info_t *job, struct job_entry *entry)
{
    read_identity(arena, job, entry);
    entry->state = job->job_state & JOB_STATE_BASE;
    entry->shape = current_shape(arena, job);
    entry->admin_comment = keep(arena, job->admin_comment);
}

bool job_entry_covers(const struct job_entry *entry, struct job_name name)
{
    if (name.task == NO_TASK)
        return entry->number == name.number;
    return entry->name.number == name.number &&
           (entry->name.task == name.task || ranges_contain(entry->waiting_tasks, name.task));
}

void job_message_drop_record(job_info_t *job)
{
    /* libslurm 22.05 forgets these. Each is left NULL, so later versions do not mind. */
    char **forgotten[] = {&job->admin_comment, &job->cluster_features, &job->cronspec, &job->prefer,
                          &job->system_comment};
    for (size_t i = 0; i < COUNT_OF(forgotten); i++)
        slurm_xfree((void **)forgotten[i]);
    slurm_free_job_info_members(job);
    *job = (job_info_t){0};
}

void job_message_free(job_info_msg_t *message)
{
    for (uint32_t i = 0; message && i < message->record_count; i++)
        job_message_drop_record(&message->job_array[i]);
    slurm_free_job_info_msg(message);
}

int job_entry_load(struct arena *arena, struct job_name name, struct job_entry *entry,
                   job_info_msg_t **message, const job_info_t **job)
{
    job_info_msg_t *jobs = NULL;
    int error = rpc_error(slurm_load_job(&jobs, name.number, SHOW_ALL | SHOW_LOCAL));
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
