#include "unit/core/support/site.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/hostlist.h>

struct site site;

void site_set_policy(const char *policy)
{
    config_destroy(site.config);
    site.config = config_parse("policy", policy);
    if (site.config->error_count)
        config_print_diagnostics(site.config, false, stderr);
    cr_assert_eq(site.config->error_count, 0, "the policy does not load:\n%s", policy);
}

void site_open(const char *policy)
{
    setenv("TZ", "UTC", 1);
    tzset();
    snapshot_destroy(site.snapshot);
    free(site.run_seconds);
    site = (struct site){.config = site.config, .generation = site.generation + 1};
    site.snapshot = snapshot_create();
    site.snapshot->now = SITE_EPOCH;
    site_set_policy(policy);
}

name_id named(const char *text)
{
    return snapshot_intern(site.snapshot, text);
}

struct node *node_named(const char *name)
{
    name_id id = named(name);
    for (uint32_t i = 0; i < site.snapshot->node_count; i++)
        if (site.snapshot->nodes[i].name == id)
            return &site.snapshot->nodes[i];
    cr_assert_fail("there is no node %s", name);
    return NULL;
}

struct job *job_at(uint32_t index)
{
    return &site.snapshot->jobs[index];
}

static void each_host(const char *hosts, hostlist_visitor *visit, void *context)
{
    const char *error = *hosts ? hostlist_each(hosts, visit, context) : NULL;
    if (error)
        cr_assert_fail("%s: %s", hosts, error);
}

static void add_node(void *context, const char *host, uint32_t count)
{
    const struct node_spec *spec = context;
    *APPEND(site.snapshot->nodes, site.snapshot->node_count) = (struct node){
        .name = named(host),
        .state = spec->state,
        .cpus = spec->cpus,
        .threads_per_core = spec->threads,
        .memory_mb = spec->memory,
        .disk_mb = spec->disk,
        .load_percent = spec->load < 0 ? LOAD_UNKNOWN : (int32_t)(spec->load * 100),
        .features = named(spec->features),
        .gres = named(spec->gres),
    };
}

void site_add_nodes(const char *hosts, struct node_spec spec)
{
    each_host(hosts, add_node, &spec);
}

struct share_list {
    struct node_share *shares;
    uint32_t count;
};

static void add_share(void *context, const char *host, uint32_t count)
{
    struct share_list *list = context;
    uint32_t node = (uint32_t)(node_named(host) - site.snapshot->nodes);
    *APPEND(list->shares, list->count) = (struct node_share){.node = node, .tasks = count};
}

/* Only nodes and tasks are filled in. */
static struct share_list read_hosts(const char *hosts)
{
    struct share_list list = {0};
    each_host(hosts, add_share, &list);
    struct node_share *kept = arena_alloc(&site.snapshot->arena, list.count, sizeof *kept);
    for (uint32_t i = 0; i < list.count; i++)
        kept[i] = list.shares[i];
    free(list.shares);
    return (struct share_list){kept, list.count};
}

void site_add_partition(const char *name, const char *hosts, struct partition settings)
{
    struct share_list list = read_hosts(hosts);
    uint32_t *nodes = arena_alloc(&site.snapshot->arena, list.count, sizeof *nodes);
    for (uint32_t i = 0; i < list.count; i++)
        nodes[i] = list.shares[i].node;
    settings.name = named(name);
    settings.nodes = nodes;
    settings.node_count = list.count;
    *APPEND(site.snapshot->partitions, site.snapshot->partition_count) = settings;
}

void site_reserve(const char *name, const char *hosts, struct reservation_spec spec)
{
    struct share_list list = read_hosts(hosts);
    struct reservation_share *shares =
        arena_alloc(&site.snapshot->arena, list.count, sizeof *shares);
    for (uint32_t i = 0; i < list.count; i++)
        shares[i] = (struct reservation_share){list.shares[i].node, spec.cpus, spec.memory};
    *APPEND(site.snapshot->reservations, site.snapshot->reservation_count) = (struct reservation){
        .name = named(name),
        .origin = spec.origin,
        .start_time = SITE_EPOCH + spec.start,
        .end_time = spec.end ? SITE_EPOCH + spec.end : TIME_NEVER,
        .shares = shares,
        .share_count = list.count,
        .licenses = named(spec.licenses),
        .access = {named(spec.users), named(spec.groups), named(spec.accounts), named(spec.classes),
                   named(spec.qos)},
        .max_job_seconds = spec.max_job_seconds,
        .by_name = spec.by_name,
        .flexible = spec.flexible,
    };
}

void site_add_license(const char *name, uint32_t count)
{
    *APPEND(site.snapshot->licenses, site.snapshot->license_count) =
        (struct license){named(name), count};
}

void site_add_usage(const char *user, double amount)
{
    *APPEND(site.snapshot->usages, site.snapshot->usage_count) =
        (struct usage){CRED_USER, named(user), amount};
    site.snapshot->total_usage += amount;
    site.usage_is_given = true;
}

struct job site_job(struct job_spec spec)
{
    struct job job = {
        .id = job_id_plain(site.snapshot->job_count + 1),
        .flags = spec.flags | JOB_REQUEUEABLE,
        .blocks = spec.blocks,
        .user = named(spec.user ? spec.user : "ann"),
        .group = named(spec.group),
        .account = named(spec.account),
        .qos = named(spec.qos),
        .request =
            {
                .min_nodes = spec.nodes,
                .max_nodes = spec.max_nodes ? spec.max_nodes : spec.nodes,
                .tasks = spec.tasks,
                .cpus_per_task = spec.cpus_per_task,
                .tasks_per_node = spec.tasks_per_node,
                .tasks_per_core = spec.tasks_per_core,
                .threads_per_core = spec.threads,
                .min_cpus_per_node = spec.min_cpus,
                .memory_per_node_mb = spec.memory,
                .memory_per_cpu_mb = spec.memory_per_cpu,
                .disk_mb = spec.disk,
                .flags = spec.request_flags,
                .partitions = named(spec.partition),
                .constraint = named(spec.constraint),
                .required_nodes = named(spec.with),
                .excluded_nodes = named(spec.without),
                .gres_per_node = named(spec.gres),
                .gres_per_task = named(spec.gres_per_task),
                .licenses = named(spec.licenses),
                .reservation = named(spec.reservation),
            },
        .limit_seconds = spec.limit ? spec.limit : HOUR,
        .submit_time = site.snapshot->now - spec.age,
        .begin_time = spec.begin ? SITE_EPOCH + spec.begin : 0,
    };
#define X(member, ...) job.request.member |= spec.more.member;
    REQUEST_NUMBERS(X)
    REQUEST_TEXTS(X)
#undef X
    return job;
}

uint32_t site_submit(struct job_spec spec)
{
    struct job job = site_job(spec);
    uint32_t index = site.snapshot->job_count, count = index;
    *APPEND(site.run_seconds, count) = spec.takes ? spec.takes : job.limit_seconds;
    *APPEND(site.snapshot->jobs, site.snapshot->job_count) = job;
    return index;
}

uint32_t site_run(const char *map, struct job_spec spec)
{
    uint32_t index = site_submit(spec);
    struct job *job = job_at(index);
    job->state = JOB_RUNNING;
    job->start_time = job->submit_time;
    job->map = site_map(&job->request, map);
    job->request.tasks = 0;
    for (uint32_t i = 0; i < job->map.count; i++)
        job->request.tasks += job->map.shares[i].tasks;
    return index;
}

void site_suspend(uint32_t index)
{
    struct job *job = job_at(index);
    job->state = JOB_SUSPENDED;
    job->flags |= JOB_PREEMPTED;
    job->suspend_time = site.snapshot->now;
}

struct node_share site_share(const struct request *request, uint32_t index, uint32_t tasks)
{
    const struct node *node = &site.snapshot->nodes[index];
    uint32_t threads = node->threads_per_core ? node->threads_per_core : 1, used = threads;
    if (request->threads_per_core && request->threads_per_core < threads)
        used = request->threads_per_core;

    /* Today's Slurm charges each node for all of --ntasks-per-node. */
    uint32_t charged = tasks, cores = 1;
    if (site.snapshot->srun_deals_tasks && request->tasks && request->tasks_per_node > tasks)
        charged = request->tasks_per_node;
    while (cores * used < charged * (request->cpus_per_task ? request->cpus_per_task : 1) ||
           cores * threads < request->min_cpus_per_node ||
           (request->tasks_per_core == 1 && cores / tasks * used < request->cpus_per_task) ||
           (request->tasks_per_core && cores * request->tasks_per_core < tasks))
        cores++;
    struct node_share share = {.node = index, .tasks = tasks, .cpus = cores * threads};
    if ((request->flags & REQUEST_EXCLUSIVE || site.snapshot->whole_nodes) &&
        share.cpus < node->cpus)
        share.cpus = node->cpus;

    if (request->flags & REQUEST_ALL_MEMORY)
        share.memory_mb = node->memory_mb;
    else if (node->memory_mb)
        share.memory_mb = request->memory_per_node_mb + request->memory_per_cpu_mb * share.cpus;
    return share;
}

struct task_map site_map(const struct request *request, const char *text)
{
    struct share_list list = read_hosts(text);
    for (uint32_t i = 0; i < list.count; i++)
        list.shares[i] = site_share(request, list.shares[i].node, list.shares[i].tasks);
    return (struct task_map){list.shares, list.count};
}

const char *map_text(struct task_map map)
{
    struct text text = {0};
    for (uint32_t i = 0; i < map.count; i++)
        text_addf(&text, "%s%s*%u", i ? "," : "",
                  snapshot_text(site.snapshot, site.snapshot->nodes[map.shares[i].node].name),
                  map.shares[i].tasks);
    return site_keep(&text);
}

const char *site_keep(struct text *text)
{
    char *owned = text_take(text), *kept = arena_strdup(&site.snapshot->arena, owned);
    free(owned);
    return kept;
}
