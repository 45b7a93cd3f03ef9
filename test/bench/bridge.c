/* Stands in for wikibridge, serving a seeded workload until it is killed.
 *
 *     bridge [WORKLOAD OPTIONS] PORT MUNGE_SOCKET
 *
 * It prints the workload's policy and closes its output once it listens. Each poll finds a few jobs
 * changed. It carries out no order, so that every pass has the same work to do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/wiki/feed.h>
#include <wikisched/wiki/server.h>

#include "workload.h"

enum {
    CHANGES_PER_POLL = 20
};

struct bridge {
    struct snapshot *snapshot;
    struct wiki_feed *feed;
    uint32_t changes;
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
           (job->blocks & BLOCK_USER_HOLD ? WIKI_JOB_USER_HOLD : 0) |
           (job->blocks & BLOCK_DEPENDENCY ? WIKI_JOB_DEPENDENCY : 0);
}

static void put_job(struct bridge *bridge, const struct job *job)
{
    const struct request *request = &job->request;
    struct short_text id = job_id_text(job->id);
    struct wiki_record record = {.kind = WIKI_JOB, .key = id.text};
    record.job = (struct wiki_job){
        .state = job->state == JOB_RUNNING ? WIKI_JOB_RUNNING : WIKI_JOB_PENDING,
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
    };
    struct wiki_share share;
    char *nodes = NULL;
    if (job->map.count) {
        const struct share *first = job->map.shares;
        nodes = node_range(bridge, first->node, job->map.count);
        share = (struct wiki_share){nodes, first->tasks, first->cpus, first->memory_mb, NULL, NULL};
        record.job.shares = (struct wiki_shares){&share, 1};
    }
    wiki_feed_put(bridge->feed, &record);
    free(nodes);
}

static void put_everything(struct bridge *bridge)
{
    const struct snapshot *snapshot = bridge->snapshot;
    wiki_feed_put(bridge->feed, &(struct wiki_record){.kind = WIKI_CLUSTER, .key = "bench"});
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        put_node(bridge, i);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        put_partition(bridge, &snapshot->partitions[i]);
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        put_reservation(bridge, &snapshot->reservations[i]);
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        put_job(bridge, &snapshot->jobs[i]);
}

static void change_some_jobs(struct bridge *bridge)
{
    for (int i = 0; i < CHANGES_PER_POLL; i++) {
        struct job *job = &bridge->snapshot->jobs[bridge->changes++ % bridge->snapshot->job_count];
        job->limit_seconds++;
        put_job(bridge, job);
    }
}

static void answer(void *context, struct wiki_request *request)
{
    struct bridge *bridge = context;
    struct wiki_message message = {0};
    if (wiki_request_parse(request->body, &message) ||
        strcmp(wiki_value(&message, "CMD"), "GETSTATE") != 0) {
        wiki_reply(request, wiki_status_body(WIKI_SC_FORBIDDEN, "this bridge only answers polls"));
    } else {
        change_some_jobs(bridge);
        wiki_reply(request, wiki_feed_answer(bridge->feed, &message, time(NULL)));
    }
    wiki_message_clear(&message);
}

int main(int argc, char **argv)
{
    struct workload workload;
    int operand = workload_read_options(&workload, argc, argv);
    if (argc - operand != 2) {
        fputs("usage: bridge [WORKLOAD OPTIONS] PORT MUNGE_SOCKET\n", stderr);
        return 2;
    }
    struct bridge bridge = {workload_snapshot(&workload, time(NULL)), wiki_feed_create(), 0};
    put_everything(&bridge);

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
