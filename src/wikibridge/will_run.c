/* JOBWILLRUN. Slurm cannot try a queued job on chosen nodes, nor see past its gate, so it is asked
 * about a new job with the same request, which excludes all the other nodes. */
#include "commands.h"
#include "controller.h"
#include "mirror.h"
#include "worker.h"

struct trial {
    struct call *call;
    bool old_form;
    char *id;
    struct job_name name;
    char *other_nodes;
    int64_t begin_time;
    will_run_response_msg_t *outcome;
    int error;
};

static job_desc_msg_t copy_request(const job_info_t *job, const struct job_entry *entry)
{
    const struct shape *asked = &entry->asked;
    job_desc_msg_t copy = controller_change(NULL);
    copy.user_id = job->user_id;
    copy.group_id = job->group_id;
    copy.account = job->account;
    copy.qos = job->qos;
    copy.reservation = job->resv_name;
    copy.partition = (char *)asked->partitions;
    copy.req_nodes = *asked->nodes ? (char *)asked->nodes : NULL;
    copy.min_nodes = asked->min_nodes;
    copy.max_nodes = asked->max_nodes ? asked->max_nodes : NO_VAL;
    copy.num_tasks = entry->counts_tasks ? asked->tasks : NO_VAL;
    copy.min_cpus = asked->cpus;
    copy.pn_min_cpus = (uint16_t)asked->cpus_per_node;
    copy.cpus_per_task = job->cpus_per_task;
    copy.ntasks_per_node = job->ntasks_per_node ? job->ntasks_per_node : NO_VAL16;
    copy.pn_min_memory = job->pn_min_memory;
    copy.shared = job->shared;
    copy.features = job->features;
    copy.licenses = (char *)entry->licenses;
    copy.tres_per_job = job->tres_per_job;
    copy.tres_per_node = job->tres_per_node;
    copy.tres_per_task = job->tres_per_task;
    copy.time_limit = job->time_limit;
    copy.work_dir = job->work_dir;
    return copy;
}

static void try_job(void *context)
{
    struct trial *trial = context;
    struct arena arena = {0};
    struct job_entry entry;
    job_info_msg_t *message = NULL;
    const job_info_t *job;
    trial->error = job_entry_load(&arena, trial->name, &entry, &message, &job);
    if (!trial->error && entry.state != JOB_PENDING)
        trial->error = ESLURM_JOB_NOT_PENDING;
    if (!trial->error) {
        const char *own = entry.asked.excluded, *others = trial->other_nodes;
        job_desc_msg_t copy = copy_request(job, &entry);
        char *excluded = xasprintf("%s%s%s", own, *own && *others ? "," : "", others);
        copy.exc_nodes = *excluded ? excluded : NULL;
        copy.begin_time = trial->begin_time;
        int error = controller_error(slurm_job_will_run2(&copy, &trial->outcome));
        trial->error = controller_was_silent(error) ? error : 0;
        free(excluded);
    }
    job_message_free(message);
    arena_clear(&arena);
}

static void destroy_trial(struct trial *trial)
{
    if (trial->outcome)
        slurm_free_will_run_response_msg(trial->outcome);
    free(trial->id);
    free(trial->other_nodes);
    free(trial);
}

static void answer(void *context)
{
    struct trial *trial = context;
    const will_run_response_msg_t *outcome = trial->outcome;
    if (trial->error)
        call_refuse(trial->call, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, slurm_strerror(trial->error));
    else if (!outcome)
        call_reply(trial->call, xstrdup("SC=0 ARG=Jobs not runable on selected nodes"));
    else
        call_reply(trial->call,
                   xasprintf(trial->old_form
                                 ? "SC=0 ARG=STARTINFO=%s:%u@%ld,%s"
                                 : "SC=0 ARG=STARTINFO=%s TASKS=%u STARTTIME=%ld NODES=%s",
                             trial->id, outcome->proc_cnt, (long)outcome->start_time,
                             or_empty(outcome->node_list)));
    destroy_trial(trial);
}

void serve_will_run(struct call *call)
{
    struct trial *trial = xcalloc(1, sizeof *trial);
    const char *id = call->argument, *nodes = or_empty(wiki_value(&call->message, "NODES"));
    trial->call = call;
    trial->old_form = !strncmp(id, "JOBID=", strlen("JOBID="));
    if (trial->old_form) {
        id += strlen("JOBID=");
        nodes = strchr(id, ',') ? strchr(id, ',') + 1 : "";
    }
    trial->id = xstrndup(id, strcspn(id, ","));
    trial->other_nodes =
        *nodes ? node_table_others(mirror_view(call->bridge->mirror)->nodes, nodes) : xstrdup("");
    wiki_number(&call->message, "STARTTIME", &trial->begin_time);
    if (trial->other_nodes && job_name_parse(trial->id, &trial->name)) {
        worker_run(LANE_COMMAND, try_job, answer, trial);
        return;
    }
    call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "Invalid job id or list of nodes");
    destroy_trial(trial);
}
