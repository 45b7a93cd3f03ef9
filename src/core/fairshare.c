#include <wikisched/core/fairshare.h>

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "cpus_asked.h"

enum {
    LEDGER_KINDS = FAIRSHARE_TOTAL + 1
};

struct window {
    int64_t start_time;
    double amount;
    bool unsaved;
};

struct account {
    enum credential_kind kind;
    const char *name;
    struct window *windows; /* those with usage, oldest first */
    uint32_t window_count;
    bool unsaved;
    struct account *next_unsaved;
    UT_hash_handle hh;
};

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

struct fairshare {
    struct arena arena; /* accounts and their names */
    struct account *accounts[LEDGER_KINDS];
    struct account *unsaved;
    struct tab *tabs, *last_found;
    uint64_t pass;
    int64_t charged_until; /* 0: nothing has been charged yet */
};

struct fairshare *fairshare_create(void)
{
    return xcalloc(1, sizeof(struct fairshare));
}

static void drop_tabs_before(struct fairshare *ledger, uint64_t pass)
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

void fairshare_destroy(struct fairshare *ledger)
{
    if (!ledger)
        return;
    drop_tabs_before(ledger, UINT64_MAX);
    for (unsigned kind = 0; kind < LEDGER_KINDS; kind++) {
        for (struct account *account = ledger->accounts[kind]; account; account = account->hh.next)
            free(account->windows);
        HASH_CLEAR(hh, ledger->accounts[kind]);
    }
    arena_clear(&ledger->arena);
    free(ledger);
}

/* Windows */

static bool is_on(const struct fairshare_policy *policy)
{
    return policy->metric != FAIRSHARE_OFF && policy->depth > 0 && policy->interval_seconds > 0;
}

static int64_t window_start(const struct fairshare_policy *policy, int64_t time)
{
    return time - time % policy->interval_seconds;
}

int64_t fairshare_horizon(const struct fairshare_policy *policy, int64_t now)
{
    if (!is_on(policy) || now / policy->interval_seconds < policy->depth)
        return 0;
    return window_start(policy, now) - (policy->depth - 1) * policy->interval_seconds;
}

/* 0 for the current window, and for a later one that a clock set back has left behind. */
static int64_t window_age(const struct fairshare_policy *policy, int64_t current_start,
                          const struct window *window)
{
    int64_t before = current_start - window->start_time;
    return before > 0 ? (before - 1) / policy->interval_seconds + 1 : 0;
}

static double decayed_usage(const struct account *account, const struct fairshare_policy *policy,
                            int64_t current_start)
{
    double usage = 0, weight = 1;
    int64_t weight_age = 0;
    for (uint32_t i = account->window_count; i-- > 0;) {
        int64_t age = window_age(policy, current_start, &account->windows[i]);
        if (age >= policy->depth)
            break;
        for (; weight_age < age; weight_age++)
            weight *= policy->decay;
        usage += weight * account->windows[i].amount;
    }
    return usage;
}

static struct account *account_of(struct fairshare *ledger, enum credential_kind kind,
                                  const char *name)
{
    struct account *account;
    unsigned length = (unsigned)strlen(name);
    HASH_FIND(hh, ledger->accounts[kind], name, length, account);
    if (!account) {
        account = arena_alloc(&ledger->arena, 1, sizeof *account);
        account->kind = kind;
        account->name = arena_strdup(&ledger->arena, name);
        HASH_ADD_KEYPTR(hh, ledger->accounts[kind], account->name, length, account);
    }
    return account;
}

static struct window *window_of(struct account *account, int64_t start_time)
{
    uint32_t place = account->window_count;
    while (place > 0 && account->windows[place - 1].start_time > start_time)
        place--;
    if (place > 0 && account->windows[place - 1].start_time == start_time)
        return &account->windows[place - 1];
    account->windows = xrealloc(account->windows, account->window_count + 1, sizeof(struct window));
    struct window *window = &account->windows[place];
    memmove(window + 1, window, (account->window_count++ - place) * sizeof *window);
    *window = (struct window){.start_time = start_time};
    return window;
}

/* Keeps `depth` windows however old they seem, so that a clock that runs ahead for a moment does
 * not wipe the record. */
static void drop_old_windows(struct account *account, uint32_t depth, int64_t horizon)
{
    while (account->window_count > depth && account->windows[0].start_time < horizon)
        memmove(account->windows, account->windows + 1,
                --account->window_count * sizeof(struct window));
}

/* Charging */

static void charge_account(struct fairshare *ledger, struct account *account, int64_t start_time,
                           double amount)
{
    struct window *window = window_of(account, start_time);
    window->amount += amount;
    window->unsaved = true;
    if (!account->unsaved) {
        account->unsaved = true;
        account->next_unsaved = ledger->unsaved;
        ledger->unsaved = account;
    }
}

/* Charges the `seconds` that end at `until`. */
static void charge(struct fairshare *ledger, const struct fairshare_policy *policy,
                   const struct tab *tab, int64_t until, int64_t seconds)
{
    int64_t horizon = fairshare_horizon(policy, until);
    int64_t from = until - seconds > horizon ? until - seconds : horizon;
    while (from < until && tab->rate > 0) {
        int64_t start = window_start(policy, from), end = start + policy->interval_seconds;
        int64_t to = end < until ? end : until;
        for (unsigned kind = 0; kind < LEDGER_KINDS; kind++) {
            if (!tab->accounts[kind])
                continue;
            charge_account(ledger, tab->accounts[kind], start, tab->rate * (double)(to - from));
            drop_old_windows(tab->accounts[kind], policy->depth, horizon);
        }
        from = to;
    }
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

static void list_usages(const struct fairshare *ledger, const struct fairshare_policy *policy,
                        struct snapshot *snapshot)
{
    int64_t current_start = window_start(policy, snapshot->now);
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        for (struct account *account = ledger->accounts[kind]; account;
             account = account->hh.next) {
            double amount = decayed_usage(account, policy, current_start);
            if (amount <= 0)
                continue;
            /* The policy can give a job a QOS that the snapshot does not name. */
            name_id name = kind == CRED_QOS ? snapshot_intern(snapshot, account->name)
                                            : names_find(snapshot->names, account->name);
            if (name != NO_NAME)
                *APPEND(snapshot->usages, snapshot->usage_count) =
                    (struct usage){kind, name, amount};
        }
    }
    if (ledger->accounts[FAIRSHARE_TOTAL])
        snapshot->total_usage =
            decayed_usage(ledger->accounts[FAIRSHARE_TOTAL], policy, current_start);
}

void fairshare_fill(struct fairshare *ledger, const struct fairshare_policy *policy,
                    struct snapshot *snapshot)
{
    snapshot->usage_count = 0;
    snapshot->total_usage = 0;
    if (!is_on(policy))
        return;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        struct tab *tab = has_run(job) ? find_tab(ledger, job->id) : NULL;
        if (tab)
            update_tab(ledger, policy, tab, job, snapshot->now);
    }
    list_usages(ledger, policy, snapshot);
}

/* Tracking */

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
        cpus = decision->size ? decision->size->cpus : cpus_asked(&job->request);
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
            *account = account_of(ledger, kind, names[kind]);
    }
    if (!tab->accounts[FAIRSHARE_TOTAL])
        tab->accounts[FAIRSHARE_TOTAL] = account_of(ledger, FAIRSHARE_TOTAL, "");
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
    bool on = is_on(&plan->policy->fairshare);
    ledger->pass++;
    for (uint32_t i = 0; on && i < snapshot->job_count; i++)
        if (has_run(&snapshot->jobs[i]) || plan->decisions[i].verdict == VERDICT_START)
            track_job(ledger, plan, i);
    drop_tabs_before(ledger, ledger->pass);
    ledger->charged_until = snapshot->now;
}

/* Saving and showing */

void fairshare_each_unsaved(const struct fairshare *ledger, fairshare_visitor *visit, void *context)
{
    for (const struct account *account = ledger->unsaved; account;
         account = account->next_unsaved) {
        for (uint32_t i = 0; i < account->window_count; i++) {
            const struct window *window = &account->windows[i];
            if (window->unsaved)
                visit(context, &(struct fairshare_entry){account->kind, account->name,
                                                         window->start_time, window->amount});
        }
    }
}

void fairshare_mark_saved(struct fairshare *ledger)
{
    for (struct account *account = ledger->unsaved; account; account = account->next_unsaved) {
        account->unsaved = false;
        for (uint32_t i = 0; i < account->window_count; i++)
            account->windows[i].unsaved = false;
    }
    ledger->unsaved = NULL;
}

int64_t fairshare_charged_until(const struct fairshare *ledger)
{
    return ledger->charged_until;
}

void fairshare_restore(struct fairshare *ledger, const struct fairshare_entry *entry)
{
    if ((unsigned)entry->kind < LEDGER_KINDS)
        window_of(account_of(ledger, entry->kind, entry->name), entry->start_time)->amount =
            entry->amount;
}

void fairshare_restore_charged_until(struct fairshare *ledger, int64_t time)
{
    ledger->charged_until = time;
}

static struct fairshare_row row_of(const struct account *account,
                                   const struct fairshare_policy *policy, int64_t current_start,
                                   struct arena *arena)
{
    double *windows = arena_alloc(arena, policy->depth, sizeof *windows);
    for (uint32_t i = 0; i < account->window_count; i++) {
        int64_t age = window_age(policy, current_start, &account->windows[i]);
        if (age < policy->depth)
            windows[age] += account->windows[i].amount;
    }
    return (struct fairshare_row){account->kind, account->name,
                                  decayed_usage(account, policy, current_start), windows};
}

static int compare_rows(const void *left, const void *right)
{
    const struct fairshare_row *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

const struct fairshare_row *fairshare_rows(const struct fairshare *ledger,
                                           const struct fairshare_policy *policy, int64_t now,
                                           uint32_t *count, struct arena *arena)
{
    size_t most = 1;
    for (unsigned kind = 0; kind < CRED_KINDS; kind++)
        most += HASH_COUNT(ledger->accounts[kind]);
    struct fairshare_row *rows = arena_alloc(arena, most, sizeof *rows);
    const struct account none = {.kind = FAIRSHARE_TOTAL, .name = ""};
    const struct account *total = is_on(policy) ? ledger->accounts[FAIRSHARE_TOTAL] : NULL;
    int64_t current_start = total ? window_start(policy, now) : 0;
    rows[0] = row_of(total ? total : &none, policy, current_start, arena);
    *count = 1;
    for (unsigned kind = 0; total && kind < CRED_KINDS; kind++)
        for (const struct account *account = ledger->accounts[kind]; account;
             account = account->hh.next)
            if (decayed_usage(account, policy, current_start) > 0)
                rows[(*count)++] = row_of(account, policy, current_start, arena);
    qsort(rows + 1, *count - 1, sizeof *rows, compare_rows);
    return rows;
}
