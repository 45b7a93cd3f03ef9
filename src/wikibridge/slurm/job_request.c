/* A job's request as the planner understands it, from the many ways in which Slurm can hold it. */
#include <sys/param.h>

#include <wikisched/base/slurm_gres.h>

#include "wikibridge/slurm/job_table.h"

/* Slurm allocates by the number of CPUs, which --overcommit and `scontrol update` can set apart
 * from the tasks. 0 means that the tasks follow from the nodes. */
static int64_t planned_tasks(const job_info_t *job, const struct job_shape *asked,
                             int64_t task_cpus)
{
    int64_t tasks = asked->tasks, nodes = asked->min_nodes;
    int64_t slots = howmany((int64_t)asked->cpus, task_cpus);
    if (!job->cpus_per_tres && asked->cpus > MAX(tasks * task_cpus, nodes * asked->cpus_per_node))
        return slots;
    int64_t implied = nodes * MAX(given16(job->ntasks_per_node), 1);
    if (!(job->bitflags & JOB_NTASKS_SET) && (tasks <= nodes || tasks == implied))
        return 0;
    return MAX(MIN(tasks, MAX(slots, nodes * (asked->cpus_per_node / task_cpus))), nodes);
}

static int64_t sharing_flags(const job_info_t *job)
{
#if SLURM_SINCE(26, 5)
    return job->exclusive == JOB_EXCLUSIVE_NODE   ? WIKI_JOB_EXCLUSIVE
           : job->exclusive == JOB_EXCLUSIVE_USER ? WIKI_JOB_EXCLUSIVE_USER
                                                  : 0;
#else
    return job->shared == JOB_SHARED_NONE   ? WIKI_JOB_EXCLUSIVE
           : job->shared == JOB_SHARED_USER ? WIKI_JOB_EXCLUSIVE_USER
                                            : 0;
#endif
}

static void describe_memory(const job_info_t *job, const struct slurm_config *config,
                            struct wiki_job *record)
{
    uint64_t memory = job->pn_min_memory == NO_VAL64 ? 0 : job->pn_min_memory;
    int64_t mb = (int64_t)(memory & ~MEM_PER_CPU);
    if (!mb && config->counts_memory)
        record->flags |= WIKI_JOB_ALL_MEMORY;
    else if (memory & MEM_PER_CPU)
        record->memory_per_cpu_mb = mb;
    else
        record->memory_per_node_mb = mb;
}

/* The sum, over `rates` such as --cpus-per-gpu, of each rate times the units in `held`. */
static int64_t at_rates(struct gres_list rates, struct gres_list held)
{
    uint64_t total = 0;
    for (size_t i = 0; i < rates.count; i++)
        total += rates.items[i].count * gres_total(held, rates.items[i].name, "");
    return (int64_t)total;
}

static void describe_gres(struct arena *arena, const job_info_t *job,
                          const struct node_table *nodes, struct wiki_job *record)
{
    struct gres_request request = {.min_nodes = record->min_nodes,
                                   .max_nodes = record->max_nodes,
                                   .tasks = record->tasks,
                                   .cpus_per_task = record->cpus_per_task,
                                   .tasks_per_node = record->tasks_per_node,
                                   .per_node = gres_parse(arena, job->tres_per_node),
                                   .per_task = gres_parse(arena, job->tres_per_task)};
    gres_extend(arena, &request.per_node, gres_parse(arena, job->tres_per_socket),
                MAX(given16(job->sockets_per_node), 1), 1);
    gres_spread_job_total(arena, &request, gres_parse(arena, job->tres_per_job), &nodes->kinds);
    record->min_nodes = request.min_nodes;
    record->max_nodes = request.max_nodes;
    record->tasks = request.tasks;
    struct gres_list per_node = request.per_node, per_task = request.per_task;
    record->gres_per_node = gres_format(arena, per_node);
    record->gres_per_task = gres_format(arena, per_task);

    struct gres_list cpus = gres_parse(arena, job->cpus_per_tres);
    record->min_cpus_per_node = MAX(record->min_cpus_per_node, at_rates(cpus, per_node));
    record->cpus_per_task = MAX(record->cpus_per_task, at_rates(cpus, per_task));

    struct gres_list memory = gres_parse(arena, job->mem_per_tres);
    int64_t node_mb = at_rates(memory, per_node), task_mb = at_rates(memory, per_task);
    if (node_mb || task_mb) {
        record->flags &= ~WIKI_JOB_ALL_MEMORY;
        record->memory_per_node_mb = node_mb;
        record->memory_per_cpu_mb = node_mb ? 0 : howmany(task_mb, record->cpus_per_task);
    }
}

static void describe_placement(struct arena *arena, const job_info_t *job, struct wiki_job *record)
{
    record->tasks_per_socket = given16(job->ntasks_per_socket);
    record->sockets_per_node = given16(job->sockets_per_node);
    record->cores_per_socket = given16(job->cores_per_socket);
    uint32_t kept_back = given16(job->core_spec);
    if (kept_back & CORE_SPEC_THREAD)
        record->thread_spec = kept_back - CORE_SPEC_THREAD;
    else
        record->core_spec = kept_back;
    record->switches = given32(job->req_switch);
    record->switch_wait_seconds = record->switches ? given32(job->wait4switch) : 0;
    record->prefer = keep(arena, job->prefer);
#if SLURM_SINCE(23, 2)
    record->node_counts = keep(arena, job->job_size_str);
#endif
    record->flags |= (job->bitflags & USE_MIN_NODES ? WIKI_JOB_USE_MIN_NODES : 0) |
                     (job->bitflags & GRES_ENFORCE_BIND ? WIKI_JOB_ENFORCE_BINDING : 0);
}

void describe_request(struct arena *arena, const job_info_t *job, const struct job_entry *entry,
                      const struct job_context *context, struct wiki_job *record)
{
    const struct job_shape *asked = &entry->shape;
    record->min_nodes = asked->min_nodes;
    record->max_nodes = asked->max_nodes;
    record->cpus_per_task = MAX(given16(job->cpus_per_task), 1);
    record->tasks = planned_tasks(job, asked, record->cpus_per_task);
    record->tasks_per_node = given16(job->ntasks_per_node);
    record->tasks_per_core = given16(job->ntasks_per_core);
    if (!record->tasks_per_core && context->config->one_task_per_core)
        record->tasks_per_core = 1;
    record->threads_per_core = given16(job->threads_per_core);
    if (asked->cpus_per_node > record->cpus_per_task)
        record->min_cpus_per_node = asked->cpus_per_node;
    record->disk_mb = given32(job->pn_min_tmp_disk);
    record->nice = asked->nice;
    record->flags |= sharing_flags(job) | (job->contiguous == 1 ? WIKI_JOB_CONTIGUOUS : 0) |
                     (job->bitflags & SPREAD_JOB ? WIKI_JOB_SPREAD : 0);
    /* Slurm moves the partition that a job runs in to the front of its list. */
    record->partitions =
        entry->state == JOB_PENDING
            ? asked->partitions
            : arena_strndup(arena, asked->partitions, strcspn(asked->partitions, ","));
    record->required_nodes = asked->nodes;
    record->excluded_nodes = asked->excluded;
    record->constraint = keep(arena, job->features);
    record->reservation = keep(arena, job->resv_name);
    record->licenses = keep(arena, job->licenses);
#if SLURM_SINCE(25, 5)
    /* Of "a|b", a started job holds one. */
    if (strchr(record->licenses, '|') && job->licenses_allocated &&
        (job->job_state & JOB_STATE_BASE) != JOB_PENDING)
        record->licenses = keep(arena, job->licenses_allocated);
#endif
    describe_placement(arena, job, record);
    describe_memory(job, context->config, record);
    describe_gres(arena, job, context->nodes, record);
}
