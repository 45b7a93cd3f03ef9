/* The tabs: what each running job has been charged so far. */
#include <stdlib.h>
#include <string.h>

#include "core/priority/fairshare_usage.h"

/* A started job, and how much of its run has been charged. */
struct tab {
    job_id id;
    int64_t start_time; /* 0 until it is seen running */
    int64_t charged_seconds;
    double rate;                            /* usage per second */
    struct account *accounts[LEDGER_KINDS]; /* NULL for a credential that the job lacks */
    uint64_t last_pass;
    UT_hash_handle hh;
};

void tabs_drop_before(struct fairshare *ledger, uint64_t pass)
{
    ledger->last_found = NULL;
    struct tab *tab, *next;
    HASH_ITER(hh, ledger->tabs, tab, next)
    {
        if (tab->last_pass < pass) {
            HASH_DEL(ledger->tabs, tab); // NOLINT(clang-analyzer-unix.Malloc): uthash
            free(tab);
        }
    }
}

/* Charges the `seconds` that end at `until`. */
static void charge(struct fairshare *ledger, const struct fairshare_policy *policy,
                   const struct tab *tab, int64_t until, int64_t seconds)
{
    ledger_charge(ledger, policy, tab->accounts, tab->rate, until - seconds, until);
}

/* And whether we know until when. */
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

static void update_tab(struct fairshare *ledger, const struct fairshare_policy *policy,
                       struct tab *tab, const struct job *job, int64_t now)
{
    bool is_new_run = job->start_time >= tab->start_time + tab->charged_seconds;
    if (is_new_run)
        tab->charged_seconds = 0;
    tab->start_time = job->start_time;
    int64_t seconds = seconds_run(job, now);
    charge(ledger, policy, tab, last_moment_running(job, now), seconds - tab->charged_seconds);
    tab->charged_seconds = seconds;
}

/* Jobs mostly come in the order that their tabs were added, and a guess spares the table's chains.
 */
static struct tab *find_tab(struct fairshare *ledger, job_id id)
{
    struct tab *tab = ledger->last_found ? ledger->last_found->hh.next : NULL;
    if (!tab || tab->id != id)
        HASH_FIND_BYHASHVALUE(hh, ledger->tabs, &id, sizeof id, job_id_hash(id), tab);
    if (tab)
        ledger->last_found = tab;
    return tab;
}

void fairshare_fill(struct fairshare *ledger, const struct fairshare_policy *policy,
                    struct snapshot *snapshot)
{
    snapshot->usage_count = 0;
    snapshot->total_usage = 0;
    if (!fairshare_is_on(policy))
        return;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        struct tab *tab = has_run(job) ? find_tab(ledger, job->id) : NULL;
        if (tab)
            update_tab(ledger, policy, tab, job, snapshot->now);
    }
    ledger_list_usages(ledger, policy, snapshot);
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
    if (decision->verdict == VERDICT_START && decision->partition && *decision->partition)
        names[CRED_CLASS] = decision->partition;
}

static double undiscounted_rate(const struct plan *plan, uint32_t index)
{
    const struct job *job = &plan->snapshot->jobs[index];
    const struct decision *decision = &plan->decisions[index];
    double cpus = cpus_in(decision->verdict == VERDICT_START ? &decision->map : &job->map);
    if (cpus == 0)
        cpus = decision->size ? decision->size->cpus : (double)request_least_cpus(&job->request);
    bool by_pe = plan->policy->fairshare.metric == FAIRSHARE_DEDICATED_PES && decision->size;
    return by_pe && decision->size->pe > cpus ? decision->size->pe : cpus;
}

static void connect_tab(struct fairshare *ledger, struct tab *tab, const struct plan *plan,
                        uint32_t index)
{
    const char *names[CRED_KINDS];
    name_credentials(plan, index, names);
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        struct account **account = &tab->accounts[kind];
        if (!*names[kind])
            *account = NULL;
        else if (!*account || strcmp((*account)->name, names[kind]) != 0)
            *account = ledger_account(ledger, kind, names[kind]);
    }
    if (!tab->accounts[FAIRSHARE_TOTAL])
        tab->accounts[FAIRSHARE_TOTAL] = ledger_account(ledger, FAIRSHARE_TOTAL, "");
    const struct decision *decision = &plan->decisions[index];
    const struct credential_policy *qos =
        decision->credentials ? decision->credentials[CRED_QOS]->policy
                              : policy_credential(plan->policy, CRED_QOS, names[CRED_QOS]);
    tab->rate = undiscounted_rate(plan, index) * (1 - qos->priority.usage_discount);
}

/* Of a job that has no tab. When its suspensions happened is not known, so they are taken to lie
 * in the gap: better to miss some running than to charge for being suspended. */
static int64_t seconds_uncharged(const struct fairshare *ledger, const struct job *job, int64_t now)
{
    if (!has_run(job) || ledger->charged_until == 0)
        return 0;
    int64_t from =
        job->start_time > ledger->charged_until ? job->start_time : ledger->charged_until;
    return last_moment_running(job, now) - from - job->suspended_seconds;
}

static struct tab *add_tab(struct fairshare *ledger, const struct job *job, int64_t now)
{
    struct tab *tab = xcalloc(1, sizeof *tab);
    tab->id = job->id;
    if (has_run(job)) {
        tab->start_time = job->start_time;
        tab->charged_seconds = seconds_run(job, now);
    }
    HASH_ADD_BYHASHVALUE(hh, ledger->tabs, id, sizeof tab->id, job_id_hash(tab->id), tab);
    return tab;
}

static void track_job(struct fairshare *ledger, const struct plan *plan, uint32_t index)
{
    const struct job *job = &plan->snapshot->jobs[index];
    int64_t now = plan->snapshot->now;
    struct tab *tab = find_tab(ledger, job->id);
    int64_t owed_seconds = tab ? 0 : seconds_uncharged(ledger, job, now);
    if (job->state == JOB_FINISHED && owed_seconds <= 0)
        return;
    if (!tab)
        tab = add_tab(ledger, job, now);
    tab->last_pass = ledger->pass;
    connect_tab(ledger, tab, plan, index);
    if (owed_seconds > 0)
        charge(ledger, &plan->policy->fairshare, tab, last_moment_running(job, now), owed_seconds);
}

void fairshare_track(struct fairshare *ledger, const struct plan *plan)
{
    const struct snapshot *snapshot = plan->snapshot;
    bool on = fairshare_is_on(&plan->policy->fairshare);
    ledger->pass++;
    for (uint32_t i = 0; on && i < snapshot->job_count; i++)
        if (has_run(&snapshot->jobs[i]) || plan->decisions[i].verdict == VERDICT_START)
            track_job(ledger, plan, i);
    tabs_drop_before(ledger, ledger->pass);
    ledger->charged_until = snapshot->now;
}
