#include "workload.h"

#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "accounts.h"

enum {
    MINUTE = 60,
    HOUR = 3600,
    DAY = 86400,
    GB = 1024,
    LEAVES_PER_GROUP = 16,
    NODES_PER_RACK = 40,
    USERS_PER_ACCOUNT = 10,
};

/* Each has an unbroken run of nodes. */
static const struct node_type {
    uint32_t percent, cpus, threads, memory_mb, gpus;
    const char *feature, *gpu, *partition;
} node_types[] = {
    {35, 128, 1, 256 * GB, 0, "rome", NULL, "batch"},
    {25, 192, 2, 384 * GB, 0, "genoa", NULL, "batch"},
    {20, 48, 1, 192 * GB, 0, "skylake", NULL, "batch"},
    {5, 96, 1, 2048 * GB, 0, "icelake", NULL, "bigmem"},
    {10, 64, 1, 512 * GB, 4, "milan", "a100", "gpu"},
    {5, 32, 1, 192 * GB, 2, "broadwell", "v100", "gpu"},
};

struct maker {
    const struct workload *workload;
    struct snapshot *snapshot;
    unsigned short random[3];
    uint32_t *node_numbers; /* 0, 1, 2, ..., for partitions to point into */
};

static uint32_t below(struct maker *maker, uint32_t bound)
{
    return (uint32_t)nrand48(maker->random) % bound;
}

static bool chance(struct maker *maker, uint32_t percent)
{
    return below(maker, 100) < percent;
}

#define ONE_OF(maker, ...)                                                                         \
    ((const uint32_t[]){__VA_ARGS__})[below(maker, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))]

/* From 1 to `most`, with every doubling as likely as the last. */
static uint32_t log_uniform(struct maker *maker, uint32_t most)
{
    return (uint32_t)pow(most + 1, erand48(maker->random));
}

__attribute__((format(printf, 2, 3))) static name_id name(struct maker *maker, const char *format,
                                                          ...)
{
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return snapshot_intern(maker->snapshot, text);
}

static const struct node_type *type_of(const struct maker *maker, uint32_t node)
{
    const struct node_type *type = node_types;
    for (uint64_t percent = node * UINT64_C(100) / maker->workload->nodes;
         percent >= type->percent;)
        percent -= type++->percent;
    return type;
}

static void add_to_partition(struct maker *maker, name_id partition, uint32_t node)
{
    struct snapshot *snapshot = maker->snapshot;
    if (!snapshot->partition_count ||
        snapshot->partitions[snapshot->partition_count - 1].name != partition)
        *APPEND(snapshot->partitions, snapshot->partition_count) =
            (struct partition){.name = partition, .nodes = &maker->node_numbers[node]};
    snapshot->partitions[snapshot->partition_count - 1].node_count++;
}

static void add_nodes(struct maker *maker)
{
    struct snapshot *snapshot = maker->snapshot;
    uint32_t count = maker->workload->nodes, leaf = maker->workload->leaf_nodes;
    maker->node_numbers = arena_alloc(&snapshot->arena, count, sizeof *maker->node_numbers);
    for (uint32_t i = 0; i < count; i++) {
        const struct node_type *type = type_of(maker, i);
        bool down = chance(maker, 1) && !maker->workload->giant_nodes;
        maker->node_numbers[i] = i;
        *APPEND(snapshot->nodes, snapshot->node_count) = (struct node){
            .name = name(maker, "n%05u", i),
            .state = down ? NODE_DOWN : NODE_UP,
            .cpus = type->cpus,
            .threads_per_core = type->threads,
            .memory_mb = type->memory_mb,
            .features = name(maker, "%s,rack%u", type->feature, i / NODES_PER_RACK),
            .gres = type->gpu ? name(maker, "gpu:%s:%u", type->gpu, type->gpus) : NO_NAME,
            .switches =
                leaf ? name(maker, "core,group%u,leaf%u", i / leaf / LEAVES_PER_GROUP, i / leaf)
                     : NO_NAME,
        };
        add_to_partition(maker, name(maker, "%s", type->partition), i);
    }
    for (uint32_t i = 0; i < count; i++)
        add_to_partition(maker, name(maker, "all"), i);
}

static int64_t time_limit(struct maker *maker)
{
    if (chance(maker, 20))
        return (int64_t)MINUTE * (4 + log_uniform(maker, 3 * DAY / MINUTE));
    return ONE_OF(maker, 10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, 12 * HOUR,
                  DAY, DAY, 2 * DAY, 3 * DAY);
}

static void set_owner(struct maker *maker, struct job *job, uint32_t user)
{
    job->user = name(maker, "user%u", user);
    job->group = name(maker, "group%u", user / USERS_PER_ACCOUNT);
    job->account = name(maker, "project%u", user / USERS_PER_ACCOUNT);
}

/* A few users submit much, and many a little. */
static struct job new_job(struct maker *maker)
{
    struct job job = {.flags = JOB_REQUEUEABLE, .limit_seconds = time_limit(maker)};
    uint32_t users = maker->workload->users;
    set_owner(maker, &job, chance(maker, 30) ? log_uniform(maker, users) - 1 : below(maker, users));
    job.name = name(maker, "run%u", below(maker, 1000));
    job.qos = chance(maker, 5) ? name(maker, "high") : NO_NAME;
    return job;
}

static void add_job(struct maker *maker, struct job job)
{
    job.id = job_id_plain(maker->snapshot->job_count + 1);
    *APPEND(maker->snapshot->jobs, maker->snapshot->job_count) = job;
}

/* Gives it the same share of `count` nodes from `share.node` on. */
static void add_running(struct maker *maker, struct node_share share, uint32_t count, name_id gres)
{
    struct snapshot *snapshot = maker->snapshot;
    struct job job = new_job(maker);
    struct node_share *shares = arena_alloc(&snapshot->arena, count, sizeof *shares);
    for (uint32_t i = 0; i < count; i++) {
        shares[i] = share;
        shares[i].node += i;
        snapshot->nodes[shares[i].node].load_percent +=
            (int32_t)(share.cpus * (70 + below(maker, 31)));
    }
    job.state = JOB_RUNNING;
    job.start_time = snapshot->now - below(maker, (uint32_t)job.limit_seconds - 2 * MINUTE);
    job.submit_time = job.start_time - below(maker, DAY);
    job.map = (struct task_map){shares, count};
    job.request = (struct request){
        .min_nodes = count,
        .max_nodes = count,
        .tasks = share.tasks * count,
        .memory_per_node_mb = share.memory_mb,
        .gres_per_node = gres,
        .partitions = name(maker, "%s", type_of(maker, share.node)->partition),
    };
    add_job(maker, job);
}

/* Until the next job would lack CPUs, memory or a GPU, which leaves some of each idle. */
static void fill_with_small_jobs(struct maker *maker, uint32_t node)
{
    const struct node_type *type = type_of(maker, node);
    uint32_t cpus = 0, memory_mb = 0;
    for (uint32_t jobs = 0; !type->gpus || jobs < type->gpus; jobs++) {
        struct node_share share = {.node = node, .cpus = ONE_OF(maker, 2, 4, 8, 8, 16, 16, 32)};
        if (share.cpus > type->cpus - cpus && chance(maker, 90))
            share.cpus = type->cpus - cpus;
        share.tasks = share.cpus;
        share.memory_mb = share.cpus * ONE_OF(maker, 500, GB, GB, 2 * GB, 3 * GB);
        cpus += share.cpus;
        memory_mb += share.memory_mb;
        if (share.cpus == 0 || cpus > type->cpus || memory_mb > type->memory_mb)
            return;
        add_running(maker, share, 1, type->gpus ? name(maker, "gpu:1") : NO_NAME);
    }
}

static void fill_cluster(struct maker *maker)
{
    const struct snapshot *snapshot = maker->snapshot;
    for (uint32_t node = 0, count; node < snapshot->node_count; node += count ? count : 1) {
        const struct node_type *type = type_of(maker, node);
        uint32_t wanted = type->gpus || chance(maker, 90) ? 0 : log_uniform(maker, 32);
        for (count = 0; count < wanted && node + count < snapshot->node_count; count++)
            if (snapshot->nodes[node + count].state != NODE_UP ||
                type_of(maker, node + count) != type)
                break;
        struct node_share whole = {.node = node,
                                   .tasks = type->cpus,
                                   .cpus = type->cpus,
                                   .memory_mb = type->memory_mb / 2};
        if (count)
            add_running(maker, whole, count, NO_NAME);
        else if (snapshot->nodes[node].state == NODE_UP)
            fill_with_small_jobs(maker, node);
    }
}

static struct request gpu_request(struct maker *maker)
{
    struct request request = {.partitions = name(maker, "gpu")};
    request.min_nodes = request.max_nodes = chance(maker, 85) ? 1 : ONE_OF(maker, 2, 4, 8);
    request.cpus_per_task = ONE_OF(maker, 4, 8, 16);
    request.memory_per_node_mb = ONE_OF(maker, 16, 32, 64, 100) * GB;
    request.gres_per_node = chance(maker, 50) ? name(maker, "gpu:%u", ONE_OF(maker, 1, 1, 2))
                                              : name(maker, "gpu:a100:%u", ONE_OF(maker, 1, 2, 4));
    return request;
}

static struct request cpu_request(struct maker *maker)
{
    struct request request = {.partitions =
                                  name(maker, chance(maker, 90) ? "batch" : "batch,bigmem")};
    uint32_t kind = below(maker, 100);
    request.memory_per_cpu_mb = ONE_OF(maker, 500, 1000, GB, 1500, 2000);
    if (kind < 60) {
        request.cpus_per_task = ONE_OF(maker, 1, 1, 1, 2, 4, 4, 6, 8, 12, 16, 24, 32);
        if (chance(maker, 50)) {
            request.memory_per_cpu_mb = 0;
            request.memory_per_node_mb = log_uniform(maker, 128) * GB;
        }
    } else if (kind < 75) {
        request.tasks = 1 + log_uniform(maker, 1024);
    } else {
        request.min_nodes = request.max_nodes = log_uniform(maker, chance(maker, 98) ? 32 : 128);
        request.tasks_per_node = ONE_OF(maker, 8, 16, 32, 48, 64, 128);
        request.flags = chance(maker, 50) ? REQUEST_EXCLUSIVE : 0;
    }
    if (chance(maker, 20))
        request.constraint = name(maker, chance(maker, 50) ? "rome" : "rome|genoa");
    return request;
}

static struct request any_request(struct maker *maker)
{
    uint32_t kind = below(maker, 100);
    if (kind < 12)
        return gpu_request(maker);
    if (kind >= 15)
        return cpu_request(maker);
    struct request request = {.partitions = name(maker, "bigmem")};
    request.cpus_per_task = ONE_OF(maker, 8, 24, 48);
    request.memory_per_node_mb = ONE_OF(maker, 256, 500, 1000, 2000) * GB;
    return request;
}

/* Users submit runs of like jobs. */
static void add_waiting(struct maker *maker)
{
    const struct workload *workload = maker->workload;
    bool crowd = workload->users > workload->jobs / 10;
    for (uint32_t added = 0; added < workload->jobs;) {
        struct job job = new_job(maker);
        job.request = any_request(maker);
        job.submit_time = maker->snapshot->now - 100 - below(maker, 3 * DAY);
        if (chance(maker, 5))
            job.blocks = ONE_OF(maker, BLOCK_DEPENDENCY, BLOCK_SLURM_USER_HOLD);
        uint32_t run = job.request.min_nodes > 1 || chance(maker, 50) ? 1 : log_uniform(maker, 64);
        for (; run > 0 && added < workload->jobs; run--, added++, job.submit_time++) {
            if (crowd)
                set_owner(maker, &job, added % workload->users);
            add_job(maker, job);
        }
    }
}

static void add_giant(struct maker *maker)
{
    const struct workload *workload = maker->workload;
    struct job job = {.limit_seconds = HOUR, .submit_time = maker->snapshot->now - 100 * DAY};
    job.user = name(maker, "giant");
    job.request = (struct request){
        .min_nodes = workload->giant_nodes,
        .max_nodes = workload->giant_nodes,
        .tasks = workload->giant_tasks,
        .partitions = name(maker, "all"),
    };
    add_job(maker, job);
}

/* One rack is down for maintenance tomorrow. */
static void add_maintenance(struct maker *maker)
{
    struct snapshot *snapshot = maker->snapshot;
    uint32_t count = snapshot->node_count < NODES_PER_RACK ? snapshot->node_count : NODES_PER_RACK;
    struct reservation_share *shares = arena_alloc(&snapshot->arena, count, sizeof *shares);
    for (uint32_t i = 0; i < count; i++)
        shares[i].node = i;
    *APPEND(snapshot->reservations, snapshot->reservation_count) = (struct reservation){
        .name = name(maker, "maint"),
        .origin = RESERVATION_SLURM,
        .start_time = snapshot->now + DAY,
        .end_time = snapshot->now + DAY + 8 * HOUR,
        .shares = shares,
        .share_count = count,
    };
}

static void add_usage(struct maker *maker)
{
    struct snapshot *snapshot = maker->snapshot;
    double account = 0;
    for (uint32_t user = 0; user < maker->workload->users; user++) {
        double amount = (double)HOUR * log_uniform(maker, 100000);
        *APPEND(snapshot->usages, snapshot->usage_count) =
            (struct usage){CRED_USER, name(maker, "user%u", user), amount};
        snapshot->total_usage += amount;
        account += amount;
        if ((user + 1) % USERS_PER_ACCOUNT == 0) {
            *APPEND(snapshot->usages, snapshot->usage_count) = (struct usage){
                CRED_ACCOUNT, name(maker, "project%u", user / USERS_PER_ACCOUNT), account};
            account = 0;
        }
    }
}

/* Multifactor priorities that differ between a job's partitions, and Slurm's default depth. */
static void add_slurm_policy(struct maker *maker)
{
    struct snapshot *snapshot = maker->snapshot;
    slurm_policy_read_backfill(&snapshot->slurm, "");
    snapshot->slurm.weight_sum = 20000;
    if (maker->workload->preemptable_percent)
        snapshot->slurm.preempt_type = SLURM_PREEMPTS_BY_TIER;
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        snapshot->partitions[i].tier = 2;
    struct partition spare = {.name = name(maker, "spare"),
                              .tier = 1,
                              .preempt_mode = SLURM_MODE_REQUEUE,
                              .nodes = maker->node_numbers,
                              .node_count = snapshot->node_count};
    *APPEND(snapshot->partitions, snapshot->partition_count) = spare;
    for (struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++) {
        job->slurm_priority =
            1 + job->user * 7919 % 10000 + (uint32_t)(snapshot->now - job->submit_time) / MINUTE;
        if (job->state != JOB_PENDING && chance(maker, maker->workload->preemptable_percent))
            job->request.partitions = spare.name;
        if (strchr(snapshot_text(snapshot, job->request.partitions), ','))
            job->partition_priorities =
                name(maker, "batch=%u,bigmem=%u", job->slurm_priority + 500, job->slurm_priority);
    }
}

struct snapshot *workload_snapshot(const struct workload *workload, int64_t now)
{
    struct maker maker = {
        .workload = workload,
        .snapshot = snapshot_create(),
        .random = {0x330e, (unsigned short)workload->seed, (unsigned short)(workload->seed >> 16)},
    };
    maker.snapshot->now = now;
    maker.snapshot->srun_deals_tasks = true;
    add_nodes(&maker);
    if (!workload->empty)
        fill_cluster(&maker);
    add_waiting(&maker);
    if (workload->giant_nodes || workload->giant_tasks)
        add_giant(&maker);
    add_maintenance(&maker);
    add_usage(&maker);
    if (workload->associations)
        accounts_add(maker.snapshot, workload->associations, workload->tight_limits);
    if (workload->by_slurm)
        add_slurm_policy(&maker);
    return maker.snapshot;
}

char *workload_policy(const struct workload *workload)
{
    if (workload->by_slurm)
        return xstrdup("");
    double share = 100.0 / workload->users;
    uint32_t cpus = 110 * workload->nodes;
    return xasprintf("RESERVATIONDEPTH %u\n"
                     "NODEALLOCATIONPOLICY MINRESOURCE\n"
                     "FSPOLICY DEDICATEDPS%%\nFSUSERWEIGHT 200\nFSACCOUNTWEIGHT 200\n"
                     "XFACTORWEIGHT 10\nQOSWEIGHT 1\nENABLENEGJOBPRIORITY TRUE\n"
                     "SYSCFG QLIST=high\nQOSCFG[high] PRIORITY=1000 MAXPROC=%u\n"
                     "USERCFG[DEFAULT] FSTARGET=%f MAXJOB=1000 MAXPROC=%u,%u MAXIJOB=5000\n"
                     "USERCFG[giant] MAXPROC=%u\n"
                     "ACCOUNTCFG[DEFAULT] FSTARGET=%f MAXPROC=%u\n"
                     "CLASSCFG[gpu] MAXJOBPERUSER=100\n",
                     workload->reservations, cpus / 5, share, cpus / 10, cpus / 5, 2 * cpus,
                     fmin(100, USERS_PER_ACCOUNT * share), cpus / 3);
}

int workload_read_options(struct workload *workload, int argc, char **argv)
{
    static const struct option options[] = {
        {"nodes", required_argument, NULL, 0},
        {"jobs", required_argument, NULL, 0},
        {"reservations", required_argument, NULL, 0},
        {"users", required_argument, NULL, 0},
        {"seed", required_argument, NULL, 0},
        {"giant-nodes", required_argument, NULL, 0},
        {"giant-tasks", required_argument, NULL, 0},
        {"associations", required_argument, NULL, 0},
        {"tight-limits", required_argument, NULL, 0},
        {"leaf-nodes", required_argument, NULL, 0},
        {"preemptable-percent", required_argument, NULL, 'p'},
        {"by-slurm", no_argument, NULL, 's'},
        {"empty", no_argument, NULL, 'e'},
        {0},
    };
    *workload = (struct workload){.nodes = 1000, .jobs = 3000, .reservations = 100, .seed = 1};
    uint32_t *numbers[] = {&workload->nodes,       &workload->jobs,         &workload->reservations,
                           &workload->users,       &workload->seed,         &workload->giant_nodes,
                           &workload->giant_tasks, &workload->associations, &workload->tight_limits,
                           &workload->leaf_nodes};
    for (int letter, index; (letter = getopt_long(argc, argv, "", options, &index)) != -1;) {
        if (letter == '?')
            exit(2);
        if (letter == 'e')
            workload->empty = true;
        else if (letter == 'p')
            workload->preemptable_percent = (uint32_t)strtoul(optarg, NULL, 10);
        else if (letter != 's')
            *numbers[index] = (uint32_t)strtoul(optarg, NULL, 10);
        workload->by_slurm |= letter == 's' || letter == 'p';
    }
    if (!workload->users)
        workload->users = 1 + workload->nodes / 5;
    return optind;
}
