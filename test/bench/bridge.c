/* Stands in for wikibridge, serving a seeded workload until it is killed.
 *
 *     bridge [WORKLOAD OPTIONS] PORT MUNGE_SOCKET
 *
 * It prints the workload's policy and closes its output once it listens. Each poll finds a few jobs
 * ended and as many submitted, and it starts what it is told to. After SIGHUP it has forgotten its
 * clients, as a restarted bridge has, so that the next poll reads everything. If $START_DELAYS
 * names a file, it adds a line there for each poll that led to starts: the seconds until the first.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/wiki/feed.h>
#include <wikisched/wiki/server.h>

#include "workload.h"

enum {
    ENDS_PER_POLL = 10,
    /* A prime, to pick jobs from all over the list. */
    STRIDE = 7919,
};

struct bridge {
    struct snapshot *snapshot;
    struct wiki_feed *feed;
    struct wiki_shares *shares; /* by job */
    uint32_t first_jobs, picked;
    uint64_t poll_time; /* in nanoseconds; 0 once a start has followed */
};

static const char *text_of(const struct bridge *bridge, name_id name)
{
    return snapshot_text(bridge->snapshot, name);
}

/* The workload's lists of nodes have no gaps. The caller frees the result. */
static char *node_range(const struct bridge *bridge, uint32_t first, uint32_t count)
{
    const char **names = xcalloc(count, sizeof *names);
    for (uint32_t i = 0; i < count; i++)
        names[i] = text_of(bridge, bridge->snapshot->nodes[first + i].name);
    char *range = hostlist_compress(names, count);
    free(names);
    return range;
}

static void put_node(struct bridge *bridge, uint32_t index)
{
    const struct node *node = &bridge->snapshot->nodes[index];
    struct wiki_record record = {.kind = WIKI_NODE, .key = text_of(bridge, node->name)};
    record.node = (struct wiki_node){
        .state = node->state == NODE_UP ? WIKI_NODE_RUNNING : WIKI_NODE_DOWN,
        .flags = WIKI_NODE_HAS_LOAD,
        .index = index,
        .load_percent = node->load_percent,
        .cpus = node->cpus,
        .threads_per_core = node->threads_per_core,
        .memory_mb = node->memory_mb,
        .features = text_of(bridge, node->features),
        .gres = text_of(bridge, node->gres),
    };
    wiki_feed_put(bridge->feed, &record);
}

static void put_partition(struct bridge *bridge, const struct partition *partition)
{
    char *nodes = node_range(bridge, partition->nodes[0], partition->node_count);
    struct wiki_record record = {.kind = WIKI_PARTITION, .key = text_of(bridge, partition->name)};
    record.partition.nodes = nodes;
    wiki_feed_put(bridge->feed, &record);
    free(nodes);
}

static void put_reservation(struct bridge *bridge, const struct reservation *reservation)
{
    char *nodes = node_range(bridge, reservation->shares[0].node, reservation->share_count);
    struct wiki_record record = {.kind = WIKI_RESERVATION,
                                 .key = text_of(bridge, reservation->name)};
    record.reservation = (struct wiki_reservation){
        .start_time = reservation->start_time,
        .end_time = reservation->end_time,
        .shares = {&(struct wiki_share){.hosts = nodes}, 1},
    };
    wiki_feed_put(bridge->feed, &record);
    free(nodes);
}

static int64_t flags_of(const struct job *job)
{
    return WIKI_JOB_REQUEUEABLE |
           (job->request.flags & REQUEST_EXCLUSIVE ? WIKI_JOB_EXCLUSIVE : 0) |
           (job->blocks & BLOCK_SLURM_USER_HOLD ? WIKI_JOB_USER_HOLD : 0) |
           (job->blocks & BLOCK_DEPENDENCY ? WIKI_JOB_DEPENDENCY : 0);
}

static void put_job(struct bridge *bridge, uint32_t index)
{
    static const enum wiki_job_state states[] = {[JOB_PENDING] = WIKI_JOB_PENDING,
                                                 [JOB_RUNNING] = WIKI_JOB_RUNNING,
                                                 [JOB_FINISHED] = WIKI_JOB_COMPLETED};
    const struct job *job = &bridge->snapshot->jobs[index];
    const struct request *request = &job->request;
    struct short_text id = job_id_text(job->id);
    struct wiki_record record = {.kind = WIKI_JOB, .key = id.text};
    record.job = (struct wiki_job){
        .state = states[job->state],
        .flags = flags_of(job),
        .name = text_of(bridge, job->name),
        .user = text_of(bridge, job->user),
        .group = text_of(bridge, job->group),
        .account = text_of(bridge, job->account),
        .qos = text_of(bridge, job->qos),
        .min_nodes = request->min_nodes,
        .max_nodes = request->max_nodes,
        .tasks = request->tasks,
        .cpus_per_task = request->cpus_per_task,
        .tasks_per_node = request->tasks_per_node,
        .memory_per_node_mb = request->memory_per_node_mb,
        .memory_per_cpu_mb = request->memory_per_cpu_mb,
        .partitions = text_of(bridge, request->partitions),
        .constraint = text_of(bridge, request->constraint),
        .gres_per_node = text_of(bridge, request->gres_per_node),
        .limit_seconds = job->limit_seconds,
        .submit_time = job->submit_time,
        .start_time = job->start_time,
        .end_time = job->end_time,
        .shares = bridge->shares[index],
    };
    wiki_feed_put(bridge->feed, &record);
}

static void list_shares(struct bridge *bridge)
{
    struct snapshot *snapshot = bridge->snapshot;
    bridge->shares = array_create(snapshot->job_count, sizeof *bridge->shares);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        struct task_map map = snapshot->jobs[i].map;
        struct wiki_share *shares = arena_alloc(&snapshot->arena, map.count, sizeof *shares);
        for (uint32_t s = 0; s < map.count; s++)
            shares[s] = (struct wiki_share){
                .hosts = text_of(bridge, snapshot->nodes[map.shares[s].node].name),
                .tasks = map.shares[s].tasks,
                .cpus = map.shares[s].cpus,
                .memory_mb = map.shares[s].memory_mb};
        bridge->shares[i] = (struct wiki_shares){shares, map.count};
    }
}

static void put_everything(struct bridge *bridge)
{
    const struct snapshot *snapshot = bridge->snapshot;
    wiki_feed_destroy(bridge->feed);
    bridge->feed = wiki_feed_create();
    wiki_feed_put(bridge->feed, &(struct wiki_record){.kind = WIKI_CLUSTER, .key = "bench"});
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        put_node(bridge, i);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        put_partition(bridge, &snapshot->partitions[i]);
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        put_reservation(bridge, &snapshot->reservations[i]);
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        put_job(bridge, i);
}

/* Of the workload's own jobs; NULL if none is in that state. */
static struct job *pick_job(struct bridge *bridge, enum job_state state)
{
    for (uint32_t tries = 0; tries < bridge->first_jobs; tries++) {
        bridge->picked = (bridge->picked + STRIDE) % bridge->first_jobs;
        if (bridge->snapshot->jobs[bridge->picked].state == state)
            return &bridge->snapshot->jobs[bridge->picked];
    }
    return NULL;
}

static void end_a_job(struct bridge *bridge)
{
    struct job *job = pick_job(bridge, JOB_RUNNING);
    if (!job)
        return;
    job->state = JOB_FINISHED;
    job->end_time = time(NULL);
    put_job(bridge, bridge->picked);
}

static void submit_a_job(struct bridge *bridge)
{
    struct snapshot *snapshot = bridge->snapshot;
    const struct job *model = pick_job(bridge, JOB_PENDING);
    if (!model)
        return;
    struct job job = *model;
    uint32_t index = snapshot->job_count, count = index;
    job.id = job_id_plain(index + 1);
    job.submit_time = time(NULL);
    *APPEND(snapshot->jobs, snapshot->job_count) = job;
    *APPEND(bridge->shares, count) = (struct wiki_shares){0};
    put_job(bridge, index);
}

static char *answer_poll(struct bridge *bridge, const struct wiki_message *message)
{
    for (int i = 0; i < ENDS_PER_POLL; i++) {
        end_a_job(bridge);
        submit_a_job(bridge);
    }
    return wiki_feed_answer(bridge->feed, message, time(NULL));
}

static void start_job(struct bridge *bridge, const struct wiki_record *order)
{
    struct snapshot *snapshot = bridge->snapshot;
    uint32_t index = job_id_number(job_id_parse(order->key)) - 1;
    struct job *job = &snapshot->jobs[index];
    size_t count = order->start.shares.count;
    struct wiki_share *shares = arena_alloc(&snapshot->arena, count, sizeof *shares);
    for (size_t i = 0; i < count; i++) {
        const struct wiki_share *share = &order->start.shares.items[i];
        shares[i] = (struct wiki_share){.hosts = arena_strdup(&snapshot->arena, share->hosts),
                                        .tasks = share->tasks,
                                        .cpus = share->cpus,
                                        .memory_mb = job->request.memory_per_node_mb +
                                                     share->cpus * job->request.memory_per_cpu_mb};
    }
    bridge->shares[index] = (struct wiki_shares){shares, count};
    job->state = JOB_RUNNING;
    job->start_time = time(NULL);
    job->request.partitions = snapshot_intern(snapshot, order->start.partition);
    put_job(bridge, index);
}

static char *answer_starts(struct bridge *bridge, const struct wiki_message *message)
{
    struct wiki_records orders = {0};
    struct wiki_list results = {0};
    wiki_list_parse(wiki_value(message, "ARG"), &orders);
    for (size_t i = 0; i < orders.count; i++) {
        start_job(bridge, &orders.items[i]);
        wiki_list_add(&results,
                      &(struct wiki_record){.kind = WIKI_RESULT, .key = orders.items[i].key});
    }
    wiki_records_clear(&orders);
    return wiki_list_take(&results, "SC=0 EXT=1");
}

static void time_starts(struct bridge *bridge, const char *command)
{
    const char *path = getenv("START_DELAYS");
    if (strcmp(command, "GETSTATE") == 0)
        bridge->poll_time = uv_hrtime();
    FILE *file =
        path && bridge->poll_time && strcmp(command, "STARTJOBS") == 0 ? fopen(path, "a") : NULL;
    if (!file)
        return;
    fprintf(file, "%.4f\n", (double)(uv_hrtime() - bridge->poll_time) / 1e9);
    fclose(file);
    bridge->poll_time = 0;
}

static void answer(void *context, struct wiki_request *request)
{
    struct wiki_message message = {0};
    const char *command =
        wiki_request_parse(request->body, &message) ? "" : wiki_value(&message, "CMD");
    time_starts(context, command);
    if (strcmp(command, "GETSTATE") == 0)
        wiki_reply(request, answer_poll(context, &message));
    else if (strcmp(command, "STARTJOBS") == 0)
        wiki_reply(request, answer_starts(context, &message));
    else if (strcmp(command, "SETNOTES") == 0)
        wiki_reply(request, wiki_status_body(WIKI_SC_OK, "noted"));
    else if (strcmp(command, "HEARTBEAT") == 0)
        wiki_reply(request, xstrdup("SC=0 EPOCH=1 AFTER=0 RESPONSE=nothing stands in here"));
    else
        wiki_reply(request, wiki_status_body(WIKI_SC_FORBIDDEN, "this bridge is only a stand-in"));
    wiki_message_clear(&message);
}

static void restart(uv_signal_t *hangup, int number)
{
    (void)number;
    put_everything(hangup->data);
}

int main(int argc, char **argv)
{
    struct workload workload;
    int operand = workload_read_options(&workload, argc, argv);
    if (argc - operand != 2) {
        fputs("usage: bridge [WORKLOAD OPTIONS] PORT MUNGE_SOCKET\n", stderr);
        return 2;
    }
    struct bridge bridge = {.snapshot = workload_snapshot(&workload, time(NULL))};
    bridge.first_jobs = bridge.snapshot->job_count;
    list_shares(&bridge);
    put_everything(&bridge);
    uv_signal_t hangup = {.data = &bridge};
    uv_signal_init(uv_default_loop(), &hangup);
    uv_signal_start(&hangup, restart, SIGHUP);

    struct wiki_server_settings settings = {
        .port = (uint16_t)strtoul(argv[operand], NULL, 10),
        .service = "wiki2",
        .munge_socket = argv[operand + 1],
        .on_request = answer,
        .context = &bridge,
    };
    char *error;
    if (!wiki_server_start(uv_default_loop(), &settings, &error)) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }
    char *policy = workload_policy(&workload);
    fputs(policy, stdout);
    free(policy);
    fclose(stdout);
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
