/* Slurm cannot try a queued job on chosen nodes from a chosen time, so it is asked about a new job
 * with the same request, which excludes all the other nodes. */
#include "wikibridge/backend/backend_parts.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/slurm/slurm_rpc.h"

struct will_run_call {
    struct job_name name;
    char *other_nodes;
    int64_t begin_time;
    will_run_handler *done;
    void *context;
    will_run_response_msg_t *outcome;
    int error;
};

static job_desc_msg_t copy_request(const job_info_t *job, const struct job_entry *entry)
{
    const struct job_shape *asked = &entry->shape;
    job_desc_msg_t copy = rpc_change(NULL);
    copy.user_id = job->user_id;
    copy.group_id = job->group_id;
    copy.account = job->account;
    copy.qos = job->qos;
    copy.reservation = job->resv_name;
    copy.partition = (char *)asked->partitions;
    copy.req_nodes = *asked->nodes ? (char *)asked->nodes : NULL;
    copy.min_nodes = asked->min_nodes;
    copy.max_nodes = asked->max_nodes ? asked->max_nodes : NO_VAL;
    bool counts_tasks = job->bitflags & JOB_NTASKS_SET || given16(job->ntasks_per_node);
    copy.num_tasks = counts_tasks ? asked->tasks : NO_VAL;
    copy.min_cpus = asked->cpus;
    copy.pn_min_cpus = (uint16_t)asked->cpus_per_node;
    copy.cpus_per_task = job->cpus_per_task;
    copy.ntasks_per_node = job->ntasks_per_node ? job->ntasks_per_node : NO_VAL16;
    copy.pn_min_memory = job->pn_min_memory;
    copy.shared = job->shared;
    copy.features = job->features;
    copy.licenses = job->licenses;
    copy.tres_per_job = job->tres_per_job;
    copy.tres_per_node = job->tres_per_node;
    copy.tres_per_task = job->tres_per_task;
    copy.time_limit = job->time_limit;
    copy.work_dir = job->work_dir;
    return copy;
}

static void try_job(void *context)
{
    struct will_run_call *trial = context;
    struct arena arena = {0};
    struct job_entry entry;
    job_info_msg_t *message = NULL;
    const job_info_t *job;
    trial->error = job_entry_load(&arena, trial->name, &entry, &message, &job);
    if (!trial->error && entry.state != JOB_PENDING)
        trial->error = ESLURM_JOB_NOT_PENDING;
    if (!trial->error) {
        const char *own = entry.shape.excluded, *others = trial->other_nodes;
        job_desc_msg_t copy = copy_request(job, &entry);
        char *excluded = xasprintf("%s%s%s", own, *own && *others ? "," : "", others);
        copy.exc_nodes = *excluded ? excluded : NULL;
        copy.begin_time = trial->begin_time;
        int error = rpc_error(slurm_job_will_run2(&copy, &trial->outcome));
        trial->error = rpc_was_unanswered(error) ? error : 0;
        free(excluded);
    }
    job_message_free(message);
    arena_clear(&arena);
}

static void answer(void *context)
{
    struct will_run_call *trial = context;
    const will_run_response_msg_t *outcome = trial->outcome;
    struct wiki_result result = {0};
    struct will_run_estimate estimate;
    if (trial->error)
        result = (struct wiki_result){.status = WIKI_SC_FAILED,
                                      .refusal = WIKI_REFUSAL_STATE,
                                      .text = slurm_strerror(trial->error)};
    if (outcome)
        estimate = (struct will_run_estimate){outcome->proc_cnt, outcome->start_time,
                                              or_empty(outcome->node_list)};
    trial->done(trial->context, &result, outcome ? &estimate : NULL);
    if (outcome)
        slurm_free_will_run_response_msg(trial->outcome);
    free(trial->other_nodes);
    free(trial);
}

void backend_will_run(const struct will_run_order *order, will_run_handler *done, void *context)
{
    const struct node_table *nodes = slurm_cache_state(backend_cache())->nodes;
    char *others = *order->nodes ? node_table_others(nodes, order->nodes) : xstrdup("");
    if (!others) {
        done(context,
             &(struct wiki_result){.status = WIKI_SC_BAD_REQUEST, .text = "Invalid list of nodes"},
             NULL);
        return;
    }
    struct will_run_call *trial = xcalloc(1, sizeof *trial);
    *trial = (struct will_run_call){.name = order->job,
                                    .other_nodes = others,
                                    .begin_time = order->begin_time,
                                    .done = done,
                                    .context = context};
    worker_run(LANE_COMMAND, try_job, answer, trial);
}
