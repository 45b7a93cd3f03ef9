/* Charging running jobs for fairshare.
 *
 * A job is charged while it runs, so that a long job lowers its owner's priority before it ends.
 * Each job has a record of the seconds that have been charged, and each pass charges the difference
 * from its run time. So irregular or repeated passes charge the same total.
 *
 * Example: a job with 4 CPUs has been charged for 600 seconds, and has now run for 630. This pass
 * adds 4 * 30 CPU-seconds to each of its credentials. */
#include <stdlib.h>
#include <string.h>

#include "core/priority/fairshare_usage.h"

enum {
    MOST_SKEW_SECONDS = 120, /* between the clock of a snapshot and that of its jobs' times */
};

/* A started job, and how much of its run has been charged. */
struct job_charge {
    job_id id;
    int64_t start_time; /* 0 until it is seen running */
    int64_t charged_seconds;
    double rate;                                 /* usage per second */
    struct cred_usage *cred_usages[USAGE_KINDS]; /* NULL for a credential that the job lacks */
    uint64_t last_pass;
    UT_hash_handle hh;
};

void fairshare_charge_drop_before(struct fairshare *fairshare, uint64_t pass)
{
    fairshare->last_found = NULL;
    struct job_charge *job_charge, *next;
    HASH_ITER(hh, fairshare->job_charges, job_charge, next)
    {
        if (job_charge->last_pass < pass) {
            // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash
            HASH_DEL(fairshare->job_charges, job_charge);
            free(job_charge);
        }
    }
}

/* Charges the `seconds` that end at `until`. */
static void charge(struct fairshare *fairshare, const struct fairshare_policy *policy,
                   const struct job_charge *job_charge, int64_t until, int64_t seconds)
{
    fairshare_usage_add(fairshare, policy, job_charge->cred_usages, job_charge->rate,
                        until - seconds, until);
}

/* Whether the job has run, and we know until when. */
static bool has_run(const struct job *job)
{
    if (job->state == JOB_SUSPENDED ? !job->suspend_time
                                    : job->state == JOB_FINISHED && !job->end_time)
        return false;
    return job->state != JOB_PENDING && job->start_time > 0;
}

static int64_t last_moment_running(const struct job *job, int64_t now)
{
    int64_t stop = job->state == JOB_SUSPENDED ? job->suspend_time
                   : job->state == JOB_RUNNING ? 0
                                               : job->end_time;
    return stop > 0 && stop < now ? stop : now;
}

static int64_t seconds_run(const struct job *job, int64_t now)
{
    int64_t seconds = last_moment_running(job, now) - job->start_time - job->suspended_seconds;
    return seconds > 0 ? seconds : 0;
}

static void update_job_charge(struct fairshare *fairshare, const struct fairshare_policy *policy,
                              struct job_charge *job_charge, const struct job *job, int64_t now)
{
    bool is_new_run = job->start_time >= job_charge->start_time + job_charge->charged_seconds;
    if (is_new_run)
        job_charge->charged_seconds = 0;
    job_charge->start_time = job->start_time;
    int64_t seconds = seconds_run(job, now);
    charge(fairshare, policy, job_charge, last_moment_running(job, now),
           seconds - job_charge->charged_seconds);
    job_charge->charged_seconds = seconds;
}

/* Jobs usually come in the order in which their charges were added. Trying the next charge first
 * saves most look-ups in the hash table. */
static struct job_charge *find_job_charge(struct fairshare *fairshare, job_id id)
{
    struct job_charge *job_charge = fairshare->last_found ? fairshare->last_found->hh.next : NULL;
    if (!job_charge || job_charge->id != id)
        HASH_FIND_BYHASHVALUE(hh, fairshare->job_charges, &id, sizeof id, job_id_hash(id),
                              job_charge);
    if (job_charge)
        fairshare->last_found = job_charge;
    return job_charge;
}

void fairshare_fill(struct fairshare *fairshare, const struct fairshare_policy *policy,
                    struct snapshot *snapshot)
{
    snapshot->usage_count = 0;
    snapshot->total_usage = 0;
    if (!fairshare_is_on(policy))
        return;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        struct job_charge *job_charge = has_run(job) ? find_job_charge(fairshare, job->id) : NULL;
        if (job_charge)
            update_job_charge(fairshare, policy, job_charge, job, snapshot->now);
    }
    fairshare_usage_list(fairshare, policy, snapshot);
}

static uint32_t cpus_in(const struct task_map *map)
{
    uint32_t cpus = 0;
    for (uint32_t i = 0; i < map->count; i++)
        cpus += map->shares[i].cpus;
    return cpus;
}

/* The plan says nothing about a finished job, so one that was never seen running is charged to the
 * credentials that it asked for. */
static void name_credentials(const struct plan *plan, uint32_t index, const char *names[CRED_KINDS])
{
    const struct job *job = &plan->snapshot->jobs[index];
    const struct decision *decision = &plan->decisions[index];
    const name_id asked[CRED_KINDS] = {job->user, job->group, job->account, job->request.partitions,
                                       job->qos};
    for (unsigned kind = 0; kind < CRED_KINDS; kind++)
        names[kind] = decision->credentials ? decision->credentials[kind]->name
                                            : snapshot_text(plan->snapshot, asked[kind]);
    if (!*names[CRED_QOS])
        names[CRED_QOS] = "DEFAULT";
    if (decision->kind == DECISION_START && decision->partition && *decision->partition)
        names[CRED_CLASS] = decision->partition;
}

static double undiscounted_rate(const struct plan *plan, uint32_t index)
{
    const struct job *job = &plan->snapshot->jobs[index];
    const struct decision *decision = &plan->decisions[index];
    double cpus = cpus_in(decision->kind == DECISION_START ? &decision->map : &job->map);
    if (cpus == 0)
        cpus = decision->size ? decision->size->cpus : (double)request_least_cpus(&job->request);
    bool by_pe = plan->policy->fairshare.metric == FAIRSHARE_DEDICATED_PES && decision->size;
    return by_pe && decision->size->pe > cpus ? decision->size->pe : cpus;
}

static void connect_job_charge(struct fairshare *fairshare, struct job_charge *job_charge,
                               const struct plan *plan, uint32_t index)
{
    const char *names[CRED_KINDS];
    name_credentials(plan, index, names);
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        struct cred_usage **account = &job_charge->cred_usages[kind];
        if (!*names[kind])
            *account = NULL;
        else if (!*account || strcmp((*account)->name, names[kind]) != 0)
            *account = fairshare_usage_for(fairshare, kind, names[kind]);
    }
    if (!job_charge->cred_usages[FAIRSHARE_TOTAL])
        job_charge->cred_usages[FAIRSHARE_TOTAL] =
            fairshare_usage_for(fairshare, FAIRSHARE_TOTAL, "");
    const struct decision *decision = &plan->decisions[index];
    const struct credential_policy *qos =
        decision->credentials ? decision->credentials[CRED_QOS]->policy
                              : policy_credential(plan->policy, CRED_QOS, names[CRED_QOS]);
    job_charge->rate = undiscounted_rate(plan, index) * (1 - qos->priority.usage_discount);
}

/* The seconds to charge for a job that is not tracked yet. We do not know when it was suspended, so
 * we assume that it was since the last charge. It is better to charge too little than to charge for
 * a suspension. */
static int64_t seconds_uncharged(const struct fairshare *fairshare, const struct job *job,
                                 int64_t now)
{
    /* A job ends in the future if the clock has been set back since. */
    if (!has_run(job) || fairshare->charged_until == 0 || job->end_time > now + MOST_SKEW_SECONDS)
        return 0;
    int64_t from =
        job->start_time > fairshare->charged_until ? job->start_time : fairshare->charged_until;
    return last_moment_running(job, now) - from - job->suspended_seconds;
}

static struct job_charge *add_job_charge(struct fairshare *fairshare, const struct job *job,
                                         int64_t now)
{
    struct job_charge *job_charge = xcalloc(1, sizeof *job_charge);
    job_charge->id = job->id;
    if (has_run(job)) {
        job_charge->start_time = job->start_time;
        job_charge->charged_seconds = seconds_run(job, now);
    }
    HASH_ADD_BYHASHVALUE(hh, fairshare->job_charges, id, sizeof job_charge->id,
                         job_id_hash(job_charge->id), job_charge);
    return job_charge;
}

static void track_job(struct fairshare *fairshare, const struct plan *plan, uint32_t index)
{
    const struct job *job = &plan->snapshot->jobs[index];
    int64_t now = plan->snapshot->now;
    struct job_charge *job_charge = find_job_charge(fairshare, job->id);
    int64_t owed_seconds = job_charge ? 0 : seconds_uncharged(fairshare, job, now);
    if (job->state == JOB_FINISHED && owed_seconds <= 0)
        return;
    if (!job_charge)
        job_charge = add_job_charge(fairshare, job, now);
    job_charge->last_pass = fairshare->pass;
    connect_job_charge(fairshare, job_charge, plan, index);
    if (owed_seconds > 0)
        charge(fairshare, &plan->policy->fairshare, job_charge, last_moment_running(job, now),
               owed_seconds);
}

void fairshare_track(struct fairshare *fairshare, const struct plan *plan)
{
    const struct snapshot *snapshot = plan->snapshot;
    bool on = fairshare_is_on(&plan->policy->fairshare);
    fairshare->pass++;
    for (uint32_t i = 0; on && i < snapshot->job_count; i++)
        if (has_run(&snapshot->jobs[i]) || plan->decisions[i].kind == DECISION_START)
            track_job(fairshare, plan, i);
    fairshare_charge_drop_before(fairshare, fairshare->pass);
    fairshare->charged_until = snapshot->now;
}

void fairshare_skip_to(struct fairshare *fairshare, int64_t now)
{
    fairshare_charge_drop_before(fairshare, UINT64_MAX);
    fairshare->charged_until = now;
}

void fairshare_charge_run(struct fairshare *fairshare, const struct policy *policy,
                          const char *const credentials[CRED_KINDS], uint32_t cpus, int64_t from,
                          int64_t until)
{
    struct cred_usage *cred_usages[USAGE_KINDS] = {0};
    const char *qos = *credentials[CRED_QOS] ? credentials[CRED_QOS] : "DEFAULT";
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        const char *name = kind == CRED_QOS ? qos : credentials[kind];
        if (*name)
            cred_usages[kind] = fairshare_usage_for(fairshare, kind, name);
    }
    cred_usages[FAIRSHARE_TOTAL] = fairshare_usage_for(fairshare, FAIRSHARE_TOTAL, "");
    double discount = policy_credential(policy, CRED_QOS, qos)->priority.usage_discount;
    if (fairshare_is_on(&policy->fairshare))
        fairshare_usage_add(fairshare, &policy->fairshare, cred_usages, cpus * (1 - discount), from,
                            until);
}
