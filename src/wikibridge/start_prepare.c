/* Checking an order against what Slurm holds, and deciding what to ask of it. */
#include <sys/param.h>
#include <unistd.h>

#include <wikisched/base/hostlist.h>

#include "controller.h"
#include "start.h"

/* Each fence costs slurmctld two calls and a record in accounting. */
enum {
    MOST_FENCES = 128
};

/* Frees `text`. */
static char *adopt(struct arena *arena, char *text)
{
    char *kept = arena_strdup(arena, text);
    free(text);
    return kept;
}

struct overlap {
    const struct start *start;
    size_t listed, shared;
};

static void count_host(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct overlap *overlap = context;
    overlap->listed++;
    overlap->shared += start_has_host(overlap->start, host);
}

static struct overlap overlap_with(const struct start *start, const char *hosts)
{
    struct overlap overlap = {.start = start};
    hostlist_each(hosts, count_host, &overlap);
    return overlap;
}

static bool refuse_for(struct start *start, enum job_state_reason reason, enum wiki_refusal refusal,
                       const char *detail)
{
    return start_refuse(start, WIKI_SC_NOT_STARTED - (int)reason, refusal,
                        "Could not start job %s: %s%s%s", start->id,
                        slurm_job_state_reason_string(reason), *detail ? ": " : "", detail);
}

static bool check_state(struct start *start, const struct job_entry *job,
                        const struct settings *settings)
{
    const struct wiki_job *record = &job->record.job;
    if (record->state != WIKI_JOB_PENDING)
        return start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE,
                            "Job not pending, can't start");
    if (job_entry_is_exempt(job, settings))
        return start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE,
                            "Slurm schedules this job itself");
    if (!job->priority)
        return refuse_for(start, (enum job_state_reason)job->reason, WIKI_REFUSAL_STATE, "");
    if (record->begin_time > time(NULL))
        return refuse_for(start, WAIT_TIME, WIKI_REFUSAL_STATE, "");
    return true;
}

/* The request may have changed since the plan was made. */
static bool check_request(struct start *start, const struct wiki_job *job)
{
    int64_t nodes = (int64_t)start->share_count, tasks = 0, most = 0;
    for (size_t i = 0; i < start->share_count; i++) {
        tasks += start->shares[i].tasks;
        most = MAX(most, start->shares[i].tasks);
    }
    struct overlap required = overlap_with(start, job->required_nodes);
    int64_t wanted = job->tasks ? job->tasks : nodes * MAX(job->tasks_per_node, 1);
    const char *problem = NULL;
    if (nodes < job->min_nodes || (job->max_nodes && nodes > job->max_nodes))
        problem = "the list has a number of nodes that the job did not ask for";
    else if (tasks != wanted || (job->tasks_per_node && most > job->tasks_per_node))
        problem = "the list has a number of tasks that the job did not ask for";
    else if (required.shared != required.listed)
        problem = "the list lacks a node that the job requires";
    else if (overlap_with(start, job->excluded_nodes).shared)
        problem = "the list has a node that the job excludes";
    return !problem || refuse_for(start, FAIL_BAD_CONSTRAINTS, WIKI_REFUSAL_JOB, problem);
}

/* A job with several partitions only starts in the first, so it is narrowed to one. */
static bool choose_partition(struct start *start, const struct job_entry *job,
                             const struct table *partitions)
{
    if (!strchr(job->asked.partitions, ',') && !*start->partition)
        return true;
    char *rest = arena_strdup(start->arena, job->asked.partitions);
    for (char *name; (name = strsep(&rest, ","));) {
        bool fits = !strcmp(name, start->partition);
        for (size_t i = 0; i < partitions->count && !*start->partition; i++) {
            const struct wiki_record *record = &partitions->records[i];
            fits |= !strcmp(record->key, name) &&
                    !(record->partition.flags & WIKI_PARTITION_DOWN) &&
                    overlap_with(start, record->partition.nodes).shared == start->share_count;
        }
        if (fits) {
            start->change.partition = name;
            return true;
        }
    }
    return refuse_for(start, FAIL_BAD_CONSTRAINTS, WIKI_REFUSAL_JOB,
                      "none of the job's partitions fits");
}

struct placed {
    const struct node_entry *node;
    struct wiki_share *share;
};

static int compare_places(const void *a, const void *b)
{
    const struct node_entry *left = ((const struct placed *)a)->node;
    const struct node_entry *right = ((const struct placed *)b)->node;
    return (left > right) - (left < right);
}

/* Puts the map in Slurm's order. */
static bool find_nodes(struct start *start, const struct node_table *nodes, struct placed *places)
{
    for (size_t i = 0; i < start->share_count; i++) {
        const char *host = start->shares[i].hosts;
        const struct node_entry *node = node_table_find(nodes, host);
        if (!node || node->record.node.state > WIKI_NODE_BUSY) {
            start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_NODE,
                         node ? "TASKLIST includes non-responsive node %s"
                              : "Invalid TASKLIST: no node %s",
                         host);
            start->result.nodes = host;
            return false;
        }
        places[i] = (struct placed){node, &start->shares[i]};
    }
    qsort(places, start->share_count, sizeof *places, compare_places);

    const char **names = xcalloc(start->share_count, sizeof *names);
    for (size_t i = 0; i < start->share_count; i++)
        names[i] = places[i].node->record.key;
    start->nodes = adopt(start->arena, hostlist_compress(names, start->share_count));
    free(names);
    return true;
}

static struct layout_node offer(const struct placed *place, const struct wiki_job *job,
                                const struct view *view)
{
    const struct node_entry *node = place->node;
    int64_t cpus = node->record.node.cpus - node->allocated_cpus;
    int64_t memory_mb = node->record.node.memory_mb - (int64_t)node->allocated_memory_mb;
    if (!*job->reservation)
        cpus -= reserved_cpus(view->reservations, node->record.key, time(NULL));
    return (struct layout_node){
        .tasks = (uint32_t)MIN(place->share->tasks, UINT16_MAX),
        .threads_per_core = node->threads_per_core,
        .free_cores = (uint32_t)MAX(cpus, 0) / node->threads_per_core,
        .free_memory_mb = view->site->counts_memory ? (uint64_t)MAX(memory_mb, 0) : UINT64_MAX,
    };
}

static bool plan_fences(struct start *start, const struct placed *places,
                        const struct layout_node *offers)
{
    static unsigned serial;
    if (start->layout.fence_count > MOST_FENCES)
        return start_refuse(start, WIKI_SC_NOT_STARTED, WIKI_REFUSAL_FENCE,
                            "The map would need more than %d fences", MOST_FENCES);
    start->fences = arena_alloc(start->arena, start->layout.fence_count, sizeof *start->fences);
    for (size_t i = 0, count = 0; count < start->layout.fence_count; i++) {
        if (offers[i].fenced_cores)
            start->fences[count++] = (struct fence){
                adopt(start->arena, xasprintf(FENCE_PREFIX "%d-%u", getpid(), ++serial)),
                arena_strdup(start->arena, places[i].node->record.key), offers[i].fenced_cores};
    }
    return true;
}

/* What the job is reported to hold while it starts. */
static void expect_share(const struct placed *place, int64_t cores, const struct wiki_job *job)
{
    const struct wiki_node *node = &place->node->record.node;
    struct wiki_share *share = place->share;
    share->cpus =
        job->flags & WIKI_JOB_EXCLUSIVE ? node->cpus : cores * place->node->threads_per_core;
    share->memory_mb = job->flags & WIKI_JOB_ALL_MEMORY
                           ? node->memory_mb
                           : job->memory_per_node_mb + job->memory_per_cpu_mb * share->cpus;
}

/* A Slurm that allocates by tasks holds --mincpus against only those CPUs of a node that whole
 * tasks could use, up to --ntasks-per-node. Any more were never going to be allocated, and have
 * served to choose the nodes. */
static uint32_t startable_cpus_per_node(const struct wiki_job *job, uint32_t cpus_per_node)
{
    if (!SLURM_ALLOCATES_BY_TASKS || cpus_per_node <= job->cpus_per_task)
        return cpus_per_node;
    int64_t tasks = cpus_per_node / job->cpus_per_task;
    if (job->tasks_per_node)
        tasks = MIN(tasks, job->tasks_per_node);
    return (uint32_t)(tasks * job->cpus_per_task);
}

static bool decide_layout(struct start *start, const struct job_entry *entry,
                          const struct view *view, const struct placed *places,
                          struct layout_node *offers)
{
    const struct wiki_job *job = &entry->record.job;
    struct layout_request request = {
        .cpus_per_task = (uint32_t)job->cpus_per_task,
        .min_cpus = entry->asked.cpus,
        .min_cpus_per_node = startable_cpus_per_node(job, (uint32_t)job->min_cpus_per_node),
        .tasks_per_node = (uint32_t)job->tasks_per_node,
        .tasks_per_core = (uint32_t)job->tasks_per_core,
        .threads_per_core = (uint32_t)job->threads_per_core,
        .memory_per_cpu_mb = (uint64_t)job->memory_per_cpu_mb,
        .may_fence = start->may_fence && !*job->reservation,
        .by_tasks = SLURM_ALLOCATES_BY_TASKS,
    };
    for (size_t i = 0; i < start->share_count; i++)
        offers[i] = offer(&places[i], job, view);
    start->layout = layout_decide(&request, offers, start->share_count);
    for (size_t i = 0; i < start->share_count; i++) {
        const struct node_entry *node = places[i].node;
        expect_share(&places[i], offers[i].cores, job);
        if (offers[i].cores > offers[i].free_cores && node->record.node.state != WIKI_NODE_BUSY)
            return refuse_for(
                start, WAIT_RESOURCES, WIKI_REFUSAL_PASSING,
                adopt(start->arena,
                      xasprintf("%s has %u free cores", node->record.key, offers[i].free_cores)));
    }
    if (job->flags & WIKI_JOB_EXCLUSIVE || view->site->whole_nodes || view->site->whole_sockets)
        start->layout = (struct layout){0};
    return plan_fences(start, places, offers);
}

/* Slurm 26.05 never launches the step of an srun that leaves its tasks to -c, if the job's required
 * nodes are no longer the ones that srun itself asks for. Such a job, with one task on each node,
 * keeps its own and is barred from all that were not planned. */
static void name_nodes(struct start *start, const struct job_entry *job,
                       const struct node_table *nodes)
{
    const struct wiki_job *record = &job->record.job;
    bool by_exclusion = record->flags & WIKI_JOB_INTERACTIVE && *job->asked.nodes &&
                        !record->tasks && !record->tasks_per_node && start->share_count > 1;
    job_desc_msg_t *change = &start->change;
    change->req_nodes = arena_strdup(start->arena, by_exclusion ? job->asked.nodes : start->nodes);
    if (by_exclusion)
        change->exc_nodes = adopt(start->arena, node_table_others(nodes, start->nodes));
    else if (job->comment.stage == COMMENT_STARTED)
        change->exc_nodes = arena_strdup(start->arena, job->asked.excluded);
}

/* One update saves the request, names the nodes and opens the gate. Slurm applies it in that
 * order, and stops at a refusal. */
static void build_change(struct start *start, const struct job_entry *job)
{
    job_desc_msg_t *change = &start->change;
    const struct shape *asked = &job->asked;
    struct comment comment = {job->comment.other, "", COMMENT_STARTED, *asked};
    bool pristine = job->comment.stage != COMMENT_STARTED;
    uint32_t nodes = (uint32_t)start->share_count;
    change->admin_comment = adopt(start->arena, comment_format(&comment));
    change->max_nodes = nodes;
    if (nodes != asked->min_nodes || !pristine)
        change->min_nodes = nodes;
    if (!job->record.job.tasks && job->record.job.tasks_per_node && nodes != asked->min_nodes)
        change->num_tasks = nodes * (uint32_t)job->record.job.tasks_per_node;
    uint32_t cpus_per_node = startable_cpus_per_node(
        &job->record.job, MAX(start->layout.cpus_per_node, asked->cpus_per_node));
    if (cpus_per_node != asked->cpus_per_node || !pristine)
        change->pn_min_cpus = (uint16_t)cpus_per_node;
    if (start->layout.cpus || cpus_per_node != asked->cpus_per_node || !pristine)
        change->min_cpus = MAX(start->layout.cpus, asked->cpus);
    change->licenses = arena_strdup(start->arena, job->licenses);
}

/* An array's own number stands for its first waiting task. */
static void name_exactly(struct start *start, const struct job_entry *job)
{
    if (start->name.task == NO_TASK)
        start->name = job_entry_first(job);
    start->id = arena_strdup(start->arena, job_name_text(start->name).text);
    start->restart_count = job->restart_count;
    start->change = controller_change(start->id);
}

bool start_prepare(struct start *start, const struct view *view, const struct settings *settings)
{
    const struct job_entry *job = job_table_find(view->jobs, start->name);
    if (!job)
        return start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, "No such job");
    start->result = (struct wiki_result){0};
    name_exactly(start, job);
    struct placed *places = xcalloc(start->share_count, sizeof *places);
    struct layout_node *offers = xcalloc(start->share_count, sizeof *offers);
    bool ready = check_state(start, job, settings) && find_nodes(start, view->nodes, places) &&
                 check_request(start, &job->record.job) &&
                 choose_partition(start, job, view->partitions) &&
                 decide_layout(start, job, view, places, offers);
    if (ready) {
        name_nodes(start, job, view->nodes);
        build_change(start, job);
    }
    free(places);
    free(offers);
    return ready;
}
