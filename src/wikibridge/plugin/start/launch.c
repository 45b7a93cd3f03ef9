#include "wikibridge/plugin/start/launch.h"

#include <inttypes.h>
#include <unistd.h>

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/job_locks.h"

#define FILE_HEADING "wiki2_launches 1\n"

enum {
    /* Once the agent's queue is empty, launches of this age have reached their nodes. */
    DELIVERY_MS = 3000,
    ASK_AGAIN_MS = 5000,
    LONGEST_DELAY_MS = 250,
};

struct launch {
    uint32_t job;
    time_t start_time; /* tells this run from a later one */
    uint64_t due_ms;   /* when it is to be sent, forgotten, or its node asked */
    time_t mark;       /* the job's time_last_active when its node was asked; 0 before */
    bool awaits_resume;
};

/* This slurmctld's launches that wait, those that may be under way, and those left by the last. */
static list_t *unsent, *recent, *doubtful;
static char *path;

static void add(list_t *list, uint32_t job, time_t start_time, uint64_t delay_ms)
{
    struct launch *launch = xmalloc(sizeof *launch);
    *launch = (struct launch){job, start_time, channel_clock_ms() + delay_ms, 0, false};
    list_append(list, launch);
}

void launch_open(const char *state_folder)
{
    unsent = list_create(xfree_ptr);
    recent = list_create(xfree_ptr);
    doubtful = list_create(xfree_ptr);
    path = xstrdup_printf("%s/wiki2_launches", state_folder);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[64];
    bool known = fgets(line, sizeof line, file) && !strcmp(line, FILE_HEADING);
    while (known && fgets(line, sizeof line, file)) {
        char *rest;
        uint32_t job = (uint32_t)strtoul(line, &rest, 10);
        /* A node may be running its prolog for this long, and does not list the job meanwhile. */
        add(doubtful, job, strtoll(rest, NULL, 10),
            slurm_conf.batch_start_timeout * UINT64_C(1000));
    }
    fclose(file);
    unlink(path);
}

static void send_launch(job_record_t *job)
{
    launch_job(job);
    add(recent, job->job_id, job->start_time, DELIVERY_MS);
}

void launch_allocated_job(job_record_t *job)
{
    if (!job->batch_flag)
        srun_allocate(job); /* if this is lost, srun asks by itself */
    else if (IS_JOB_CONFIGURING(job))
        return; /* Slurm launches it when its nodes are ready */
    else if (job->batch_host && !job->het_job_id)
        add(unsent, job->job_id, job->start_time, LONGEST_DELAY_MS);
    else
        send_launch(job); /* other threads expect what the launch fills in */
}

/* Returns NULL once that run of the job is over. */
static job_record_t *job_of(const struct launch *launch)
{
    job_record_t *job = find_job_record(launch->job);
    bool holds_nodes = job && (IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job));
    return holds_nodes && job->start_time == launch->start_time ? job : NULL;
}

bool launch_is_waiting(void)
{
    return list_count(unsent);
}

void launch_send(bool starts_follow)
{
    for (struct launch *launch; (launch = list_peek(unsent)) && job_locks_have_time();) {
        if (starts_follow && launch->due_ms > channel_clock_ms())
            return;
        job_record_t *job = job_of(launch);
        if (job)
            send_launch(job);
        xfree_ptr(list_pop(unsent));
    }
}

/* A registration sets the node's slurmd_start_time, and the time_last_active of each job that it
 * lists. So the first shows that the answer has come, and the second what it was. */
static void ask_node(struct launch *launch, job_record_t *job, node_record_t *node)
{
    launch->mark = job->time_last_active = time(NULL) - 1;
    launch->due_ms = channel_clock_ms() + ASK_AGAIN_MS;
    node->slurmd_start_time = 0;
    agent_arg_t *request = xmalloc(sizeof *request);
    request->msg_type = REQUEST_NODE_REGISTRATION_STATUS;
    request->protocol_version = node->protocol_version;
    request->hostlist = hostlist_create(node->name);
    request->node_count = 1;
    set_agent_arg_r_uid(request, (uid_t)SLURM_AUTH_UID_ANY);
    agent_queue_request(request);
}

static void launch_again(job_record_t *job)
{
    info("sched/wiki2: %pJ was allocated just as slurmctld stopped, and is launched now", job);
    slurm_step_id_t batch = {
        .job_id = job->job_id, .step_id = SLURM_BATCH_SCRIPT, .step_het_comp = NO_VAL};
    step_record_t *step = find_step_record(job, &batch);
    if (step)
        delete_step_record(job, step);
    job->time_last_active = time(NULL);
    launch_allocated_job(job);
}

/* Returns whether the launch is settled. */
static int check_launch(void *item, __attribute__((unused)) void *nothing)
{
    struct launch *launch = item;
    if (!job_locks_have_time())
        return false;
    job_record_t *job = job_of(launch);
    if (!job || !job->batch_host)
        return true;
    /* Slurm notes what a registration lists only for a job's first node. */
    node_record_t *node = find_node_record(job->batch_host);
    if (!node || (bitoff_t)node->index != bit_ffs(job->node_bitmap))
        return true;
    if (job->suspend_time >= launch->mark)
        launch->mark = 0; /* a suspension or a resumption sets time_last_active too */
    if (launch->mark && job->time_last_active != launch->mark)
        return true;
    if (launch->mark && node->slurmd_start_time && IS_JOB_SUSPENDED(job)) {
        if (!launch->awaits_resume)
            info("sched/wiki2: %pJ has not reached its node, and is launched once it has resumed",
                 job);
        launch->awaits_resume = true;
        launch->mark = 0;
    }
    if (launch->mark && node->slurmd_start_time) {
        /* If slurmd has restarted, the job may have run and died; Slurm deals with that. */
        if (node->slurmd_start_time <= job->start_time)
            launch_again(job);
        return true;
    }
    if (channel_clock_ms() >= launch->due_ms && !(launch->awaits_resume && IS_JOB_SUSPENDED(job)))
        ask_node(launch, job, node);
    else if (!launch->mark)
        job->time_last_active = time(NULL); /* or Slurm would give the job up first */
    return false;
}

static int is_delivered(void *launch, void *now_ms)
{
    return ((struct launch *)launch)->due_ms <= *(uint64_t *)now_ms;
}

void launch_tick(void)
{
    uint64_t now_ms = channel_clock_ms();
    if (!retry_list_size() && !slurmctld_config.shutdown_time)
        list_delete_all(recent, is_delivered, &now_ms);
    if (list_count(doubtful) && job_locks_take()) {
        list_delete_all(doubtful, check_launch, NULL);
        job_locks_release();
    }
}

static int write_launch(void *item, void *file)
{
    const struct launch *launch = item;
    return fprintf(file, "%u %" PRId64 "\n", launch->job, (int64_t)launch->start_time) < 0 ? -1 : 0;
}

void launch_close(void)
{
    list_transfer(doubtful, recent);
    list_transfer(doubtful, unsent);
    if (list_count(doubtful)) {
        FILE *file = fopen(path, "we");
        bool written = file && fputs(FILE_HEADING, file) >= 0 &&
                       list_for_each(doubtful, write_launch, file) >= 0;
        if ((file && fclose(file) != 0) || !written)
            error("sched/wiki2: cannot write %s: %m", path);
    }
    FREE_NULL_LIST(unsent);
    FREE_NULL_LIST(recent);
    FREE_NULL_LIST(doubtful);
    xfree(path);
}
