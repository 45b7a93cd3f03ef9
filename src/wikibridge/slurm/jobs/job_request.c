/* A job's request as the planner understands it, from the many ways in which Slurm can hold it. */
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/slurm_gres.h>

#include "wikibridge/slurm/jobs/job_segments.h"
#include "wikibridge/slurm/jobs/job_table.h"

/* Slurm allocates by the number of CPUs, which --overcommit and `scontrol update` can set apart
 * from the tasks. 0 means that the tasks follow from the nodes. */
static int64_t planned_tasks(const job_info_t *job, const struct job_shape *asked,
                             int64_t task_cpus)
{
    int64_t tasks = asked->tasks, nodes = asked->min_nodes;
    /* Each task needs its GRES, however few CPUs there are. */
    if (job->bitflags & JOB_NTASKS_SET && strstr(or_empty(job->tres_per_task), "gres"))
        return MAX(tasks, nodes);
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
    if (job->oversubscribe != JOB_OVERSUBSCRIBE_NO && job->exclusive != JOB_EXCLUSIVE_NODE &&
        job->exclusive != JOB_EXCLUSIVE_USER)
        return WIKI_JOB_OVERSUBSCRIBE;
    return job->exclusive == JOB_EXCLUSIVE_NODE   ? WIKI_JOB_EXCLUSIVE
           : job->exclusive == JOB_EXCLUSIVE_USER ? WIKI_JOB_EXCLUSIVE_USER
                                                  : 0;
#else
    return job->shared == JOB_SHARED_NONE   ? WIKI_JOB_EXCLUSIVE
           : job->shared == JOB_SHARED_USER ? WIKI_JOB_EXCLUSIVE_USER
           : job->shared == JOB_SHARED_OK   ? WIKI_JOB_OVERSUBSCRIBE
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

static const char *gres_text(struct arena *arena, const char *text)
{
    return gres_format(arena, gres_parse(arena, text));
}

static void describe_gres(struct arena *arena, const job_info_t *job, struct wiki_job *record)
{
    record->gres_per_node = gres_text(arena, job->tres_per_node);
    record->gres_per_task = gres_text(arena, job->tres_per_task);
    record->gres_per_socket = gres_text(arena, job->tres_per_socket);
    record->gres_per_job = gres_text(arena, job->tres_per_job);
    record->tasks_per_gpu = given16(job->ntasks_per_tres);
    record->cpus_per_gpu = (int64_t)gres_total(gres_parse(arena, job->cpus_per_tres), "gpu", "");
    record->memory_per_gpu_mb =
        (int64_t)gres_total(gres_parse(arena, job->mem_per_tres), "gpu", "");
    if (!*record->gres_per_node && !*record->gres_per_task && !*record->gres_per_socket &&
        !*record->gres_per_job && !record->tasks_per_gpu)
        return;
    /* Slurm fills these in, differently in each release, but does not allocate by them. */
    if (record->memory_per_gpu_mb) {
        record->memory_per_node_mb = record->memory_per_cpu_mb = 0;
        record->flags &= ~WIKI_JOB_ALL_MEMORY;
    }
    /* A partition's defaults for each GPU apply only to what the user did not give. */
    if (!(job->bitflags & JOB_CPUS_SET) && record->cpus_per_task == 1)
        record->cpus_per_task = 0;
    if (!(job->bitflags & JOB_MEM_SET))
        record->flags |= WIKI_JOB_DEFAULT_MEMORY;
}

static void note_repeat(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    names_intern(context, host);
}

/* Slurm does not show -m or --overcommit. But it keeps a node twice in the list only for
 * -m arbitrary (from 23.11), and counts fewer CPUs than tasks only for --overcommit. */
static void describe_hidden_options(const job_info_t *job, const struct job_entry *entry,
                                    struct wiki_job *record)
{
    const struct job_shape *asked = &entry->shape;
    uint64_t listed = *asked->nodes ? hostlist_count(asked->nodes) : 0;
    if (listed > 1) {
        struct names *distinct = names_create();
        hostlist_each(asked->nodes, note_repeat, distinct);
        record->flags |= names_count(distinct) <= listed ? WIKI_JOB_ARBITRARY : 0;
        if (SLURM_SINCE(23, 2) && names_count(distinct) - 1 > asked->min_nodes)
            record->flags |= WIKI_JOB_FROM_LIST;
        names_destroy(distinct);
    }
    if (entry->state == JOB_PENDING && record->tasks_per_node > 1 &&
        asked->cpus < record->tasks_per_node * record->cpus_per_task &&
        asked->cpus < asked->tasks * record->cpus_per_task) {
        record->flags |= WIKI_JOB_OVERCOMMIT;
        record->tasks = asked->tasks;
    }
#if SLURM_SINCE(25, 5)
    record->segment_nodes = given16(job->segment_size);
#else
    record->segment_nodes = job_segments_find(job->job_id, entry->state == JOB_PENDING);
#endif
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
    /* Slurm counts such a job's tasks for its fewest nodes, and spreads it over no more than that.
     */
    if (job->bitflags & SPREAD_JOB && record->tasks_per_node && asked->tasks)
        record->max_nodes = MIN(record->max_nodes, MAX(asked->tasks, asked->min_nodes));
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
    describe_hidden_options(job, entry, record);
    describe_gres(arena, job, record);
}
