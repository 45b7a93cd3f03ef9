/* The ledger: usage by credential and window. */
#include <stdlib.h>
#include <string.h>

#include "core/priority/fairshare_usage.h"
#include "core/util/numbers.h"

struct window {
    int64_t start_time;
    double amount;
    bool unsaved;
};

struct fairshare *fairshare_create(void)
{
    return xcalloc(1, sizeof(struct fairshare));
}

void fairshare_destroy(struct fairshare *ledger)
{
    if (!ledger)
        return;
    tabs_drop_before(ledger, UINT64_MAX);
    for (unsigned kind = 0; kind < LEDGER_KINDS; kind++) {
        for (struct account *account = ledger->accounts[kind]; account; account = account->hh.next)
            free(account->windows);
        HASH_CLEAR(hh, ledger->accounts[kind]);
    }
    arena_clear(&ledger->arena);
    free(ledger);
}

bool fairshare_is_on(const struct fairshare_policy *policy)
{
    return policy->metric != FAIRSHARE_OFF && policy->depth > 0 && policy->interval_seconds > 0;
}

static int64_t window_start(const struct fairshare_policy *policy, int64_t time)
{
    return time - time % policy->interval_seconds;
}

int64_t fairshare_horizon(const struct fairshare_policy *policy, int64_t now)
{
    if (!fairshare_is_on(policy) || now / policy->interval_seconds < policy->depth)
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

struct account *ledger_account(struct fairshare *ledger, enum credential_kind kind,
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

static void mark_unsaved(struct fairshare *ledger, struct account *account)
{
    if (account->unsaved)
        return;
    account->unsaved = true;
    account->next_unsaved = ledger->unsaved;
    ledger->unsaved = account;
}

void ledger_charge(struct fairshare *ledger, const struct fairshare_policy *policy,
                   struct account *const accounts[LEDGER_KINDS], double rate, int64_t from,
                   int64_t until)
{
    int64_t horizon = fairshare_horizon(policy, until);
    for (from = max64(from, horizon); from < until && rate > 0;) {
        int64_t start = window_start(policy, from);
        int64_t to = min64(start + policy->interval_seconds, until);
        for (unsigned kind = 0; kind < LEDGER_KINDS; kind++) {
            if (!accounts[kind])
                continue;
            struct window *window = window_of(accounts[kind], start);
            window->amount += rate * (double)(to - from);
            window->unsaved = true;
            mark_unsaved(ledger, accounts[kind]);
            drop_old_windows(accounts[kind], policy->depth, horizon);
        }
        from = to;
    }
}

void ledger_list_usages(const struct fairshare *ledger, const struct fairshare_policy *policy,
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
        window_of(ledger_account(ledger, entry->kind, entry->name), entry->start_time)->amount =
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
    const struct account *total =
        fairshare_is_on(policy) ? ledger->accounts[FAIRSHARE_TOTAL] : NULL;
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
