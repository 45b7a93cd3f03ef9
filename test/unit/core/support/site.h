/* site.h - a made-up cluster and its jobs, for one test at a time.
 *
 * Jobs are known by their index in the snapshot. Times given here count from SITE_EPOCH. */
#ifndef TEST_CORE_SUPPORT_SITE_H
#define TEST_CORE_SUPPORT_SITE_H

#include <criterion/criterion.h>

#include <wikisched/config/config.h>
#include <wikisched/core/plan.h>

/* A Monday, at midnight UTC. */
#define SITE_EPOCH INT64_C(1800230400)

enum {
    MINUTE = 60,
    HOUR = 3600,
    DAY = 86400,
    GB = 1024,
};

#define SUSPEND_SETUP                                                                              \
    "PREEMPTPOLICY SUSPEND\nQOSWEIGHT 1\nUSERCFG[DEFAULT] QLIST=hi,lo\n"                           \
    "QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE\n"

struct site {
    struct config *config;
    struct snapshot *snapshot;
    struct plan *plan;    /* the latest; see driver.h */
    int64_t *run_seconds; /* by job: how long it really takes */
    bool usage_is_given;  /* by site_add_usage, not by the fairshare usage */
    uint32_t generation;  /* of site_open calls */
};

extern struct site site;

struct node_spec {
    uint32_t cpus, threads, memory, disk;
    const char *features, *gres;
    enum node_status state;
    double load; /* below 0: unknown */
};

struct reservation_spec {
    enum reservation_origin origin;
    int64_t start, end; /* an end of 0 is never */
    uint32_t cpus, memory;
    const char *users, *groups, *accounts, *classes, *qos, *licenses;
    int64_t max_job_seconds;
    bool by_name, flexible;
};

/* Named after sbatch's options. */
struct job_spec {
    uint32_t nodes, max_nodes; /* `nodes` alone is -N with one number */
    uint32_t tasks, cpus_per_task, tasks_per_node, tasks_per_core, threads, min_cpus;
    uint32_t memory, memory_per_cpu, disk;
    uint32_t request_flags;
    const char *partition, *constraint, *with, *without, *gres, *gres_per_task;
    const char *licenses, *reservation;
    const char *user, *group, *account, *qos; /* the user is "ann" unless given */
    int64_t limit;                            /* an hour unless given */
    int64_t takes;                            /* its limit unless given */
    int64_t age;                              /* since it was submitted, or started */
    int64_t begin;
    uint32_t flags, blocks;
    struct request more; /* the fields of a request that are not above */
};

/* Replaces the site with an empty one. The policy is configuration text, and must draw no error. */
void site_open(const char *policy);
void site_set_policy(const char *policy);

void site_add_nodes(const char *hosts, struct node_spec spec);
void site_add_partition(const char *name, const char *hosts, struct partition settings);
void site_reserve(const char *name, const char *hosts, struct reservation_spec spec);
void site_add_license(const char *name, uint32_t count);
void site_add_usage(const char *user, double amount);
struct job site_job(struct job_spec spec);
uint32_t site_submit(struct job_spec spec);
/* `map` gives tasks by node, as "n1*2,n2". */
uint32_t site_run(const char *map, struct job_spec spec);
/* As if it had been preempted just now. */
void site_suspend(uint32_t job);

#define NODES(hosts, ...) site_add_nodes(hosts, (struct node_spec){__VA_ARGS__})
#define PARTITION(name, hosts, ...) site_add_partition(name, hosts, (struct partition){__VA_ARGS__})
#define RESERVE(name, hosts, ...)                                                                  \
    site_reserve(name, hosts, (struct reservation_spec){.origin = RESERVATION_ADMIN, __VA_ARGS__})
#define SLURM_RESERVE(name, hosts, ...)                                                            \
    site_reserve(name, hosts, (struct reservation_spec){.origin = RESERVATION_SLURM, __VA_ARGS__})
#define SUBMIT(...) site_submit((struct job_spec){__VA_ARGS__})
#define RUNNING(map, ...) site_run(map, (struct job_spec){__VA_ARGS__})

name_id named(const char *text);
struct node *node_named(const char *name);
struct job *job_at(uint32_t index);

/* With the CPUs and memory that Slurm would allocate for those tasks. */
struct node_share site_share(const struct request *request, uint32_t node, uint32_t tasks);
struct task_map site_map(const struct request *request, const char *text);
/* As site_map reads it, with every count written. Lives as long as the site. */
const char *map_text(struct task_map map);
/* Empties `text` into a string that lives as long as the site. */
const char *site_keep(struct text *text);

#endif
