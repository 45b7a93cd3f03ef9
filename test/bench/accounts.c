#include "accounts.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ACCOUNTS_PER_DEPARTMENT = 10,
    LOOSE_FACTOR = 1000
};

__attribute__((format(printf, 2, 3))) static name_id name(struct snapshot *snapshot,
                                                          const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return snapshot_intern(snapshot, text);
}

static uint32_t add(struct snapshot *snapshot, struct association association)
{
    struct accounting *accounting = &snapshot->accounting;
    association.id = accounting->association_count + 1;
    association.shares = 1;
    *APPEND(accounting->associations, accounting->association_count) = association;
    return association.id;
}

/* No two accounts have the same limits. */
static uint32_t add_account(struct snapshot *snapshot, name_id account, uint32_t department,
                            unsigned long scale)
{
    unsigned long number = snapshot->accounting.association_count;
    return add(snapshot, (struct association){
                             .parent_id = department,
                             .account = account,
                             .limits = name(snapshot,
                                            "GrpTRESMins.billing=%lu,GrpTRES.cpu=%lu,"
                                            "GrpTRES.gres/gpu=%lu",
                                            (20000000 + number) * scale,
                                            (1500 + number % 500) * scale, 16 * scale),
                             .used = name(snapshot, "GrpTRESMins.billing=%lu", 60000 * number)});
}

/* The workload gives a running job the same share of each of its nodes. */
static name_id tres_of(struct snapshot *snapshot, const struct job *job)
{
    unsigned long nodes = job->map.count, cpus = nodes * job->map.shares[0].cpus;
    unsigned long memory_mb = nodes * job->map.shares[0].memory_mb;
    bool has_gpu = job->request.gres_per_node;
    return name(snapshot, "cpu=%lu,mem=%luM,node=%lu,billing=%lu%s", cpus, memory_mb, nodes,
                cpus + memory_mb / 4096 + (has_gpu ? 16 : 0), has_gpu ? ",gres/gpu=1" : "");
}

void accounts_add(struct snapshot *snapshot, uint32_t associations, bool tight)
{
    struct accounting *accounting = &snapshot->accounting;
    unsigned long scale = tight ? 1 : LOOSE_FACTOR;
    accounting->settings = (struct accounting_settings){
        .flags = ACCOUNTING_HAS_ASSOCIATIONS | ACCOUNTING_HAS_LIMITS | ACCOUNTING_HAS_SAFE,
        .tres = name(snapshot, "cpu,mem,energy,node,billing,gres/gpu,gres/gpu:a100")};
    name_id normal = name(snapshot, "normal");
    *APPEND(accounting->qos, accounting->qos_count) = (struct slurm_qos){
        .name = normal,
        .usage_factor = 1,
        .limits = name(snapshot, "MaxWall=%lu,MaxTRESPerUser.node=%lu", 4320 * scale, 128 * scale)};
    *APPEND(accounting->qos, accounting->qos_count) = (struct slurm_qos){
        .name = name(snapshot, "high"),
        .usage_factor = 2,
        .limits = name(snapshot, "MaxJobsPerUser=%lu,GrpTRES.cpu=%lu", 10 * scale, 100000 * scale)};
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        snapshot->partitions[i].billing_weights = name(snapshot, "CPU=1,Mem=0.25G,GRES/gpu=16");

    uint32_t *by_name = xcalloc(names_count(snapshot->names), sizeof *by_name);
    uint32_t root = add(snapshot, (struct association){.account = name(snapshot, "root")});
    uint32_t department = 0, accounts = 0;
    struct association user = {.limits = name(snapshot, "MaxJobs=%lu", 50 * scale)};
    for (struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++) {
        if (!by_name[job->account] && accounts++ % ACCOUNTS_PER_DEPARTMENT == 0)
            department =
                add(snapshot,
                    (struct association){.parent_id = root,
                                         .account = name(snapshot, "department%u", accounts),
                                         .limits = name(snapshot, "GrpTRES.cpu=%lu,GrpTRES.mem=%lu",
                                                        20000 * scale, 40000000 * scale)});
        if (!by_name[job->account])
            by_name[job->account] = add_account(snapshot, job->account, department, scale);
        user.parent_id = by_name[job->account];
        user.account = job->account;
        user.user = job->user;
        if (!by_name[job->user])
            by_name[job->user] = add(snapshot, user);
        job->association = by_name[job->user];
        if (job->state == JOB_RUNNING)
            job->allocated_tres = tres_of(snapshot, job);
        job->slurm_qos = job->qos ? NO_NAME : normal;
    }
    while (accounting->association_count < associations) {
        user.user = name(snapshot, "idle%u", accounting->association_count);
        add(snapshot, user);
    }
    free(by_name);
}
