/* Fairshare usage by credential and window. */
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

void fairshare_destroy(struct fairshare *fairshare)
{
    if (!fairshare)
        return;
    fairshare_charge_drop_before(fairshare, UINT64_MAX);
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++) {
        for (struct cred_usage *cred_usage = fairshare->cred_usages[kind]; cred_usage;
             cred_usage = cred_usage->hh.next)
            free(cred_usage->windows);
        HASH_CLEAR(hh, fairshare->cred_usages[kind]);
    }
    arena_clear(&fairshare->arena);
    free(fairshare);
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

static double decayed_usage(const struct cred_usage *cred_usage,
                            const struct fairshare_policy *policy, int64_t current_start)
{
    double usage = 0, weight = 1;
    int64_t weight_age = 0;
    for (uint32_t i = cred_usage->window_count; i-- > 0;) {
        int64_t age = window_age(policy, current_start, &cred_usage->windows[i]);
        if (age >= policy->depth)
            break;
        for (; weight_age < age; weight_age++)
            weight *= policy->decay;
        usage += weight * cred_usage->windows[i].amount;
    }
    return usage;
}

struct cred_usage *fairshare_usage_for(struct fairshare *fairshare, enum credential_kind kind,
                                       const char *name)
{
    struct cred_usage *cred_usage;
    unsigned length = (unsigned)strlen(name);
    HASH_FIND(hh, fairshare->cred_usages[kind], name, length, cred_usage);
    if (!cred_usage) {
        cred_usage = arena_alloc(&fairshare->arena, 1, sizeof *cred_usage);
        cred_usage->kind = kind;
        cred_usage->name = arena_strdup(&fairshare->arena, name);
        HASH_ADD_KEYPTR(hh, fairshare->cred_usages[kind], cred_usage->name, length, cred_usage);
    }
    return cred_usage;
}

static struct window *window_of(struct cred_usage *cred_usage, int64_t start_time)
{
    uint32_t place = cred_usage->window_count;
    while (place > 0 && cred_usage->windows[place - 1].start_time > start_time)
        place--;
    if (place > 0 && cred_usage->windows[place - 1].start_time == start_time)
        return &cred_usage->windows[place - 1];
    cred_usage->windows =
        xrealloc(cred_usage->windows, cred_usage->window_count + 1, sizeof(struct window));
    struct window *window = &cred_usage->windows[place];
    memmove(window + 1, window, (cred_usage->window_count++ - place) * sizeof *window);
    *window = (struct window){.start_time = start_time};
    return window;
}

/* Keeps `depth` windows however old they seem, so that a clock that runs ahead for a moment does
 * not wipe the record. */
static void drop_old_windows(struct cred_usage *cred_usage, uint32_t depth, int64_t horizon)
{
    while (cred_usage->window_count > depth && cred_usage->windows[0].start_time < horizon)
        memmove(cred_usage->windows, cred_usage->windows + 1,
                --cred_usage->window_count * sizeof(struct window));
}

static void mark_unsaved(struct fairshare *fairshare, struct cred_usage *cred_usage)
{
    if (cred_usage->unsaved)
        return;
    cred_usage->unsaved = true;
    cred_usage->next_unsaved = fairshare->unsaved;
    fairshare->unsaved = cred_usage;
}

void fairshare_usage_add(struct fairshare *fairshare, const struct fairshare_policy *policy,
                         struct cred_usage *const cred_usages[USAGE_KINDS], double rate,
                         int64_t from, int64_t until)
{
    int64_t horizon = fairshare_horizon(policy, until);
    for (from = max64(from, horizon); from < until && rate > 0;) {
        int64_t start = window_start(policy, from);
        int64_t to = min64(start + policy->interval_seconds, until);
        for (unsigned kind = 0; kind < USAGE_KINDS; kind++) {
            if (!cred_usages[kind])
                continue;
            struct window *window = window_of(cred_usages[kind], start);
            window->amount += rate * (double)(to - from);
            window->unsaved = true;
            mark_unsaved(fairshare, cred_usages[kind]);
            drop_old_windows(cred_usages[kind], policy->depth, horizon);
        }
        from = to;
    }
}

void fairshare_usage_list(const struct fairshare *fairshare, const struct fairshare_policy *policy,
                          struct snapshot *snapshot)
{
    int64_t current_start = window_start(policy, snapshot->now);
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        for (struct cred_usage *cred_usage = fairshare->cred_usages[kind]; cred_usage;
             cred_usage = cred_usage->hh.next) {
            double amount = decayed_usage(cred_usage, policy, current_start);
            if (amount <= 0)
                continue;
            /* The policy can give a job a QOS that the snapshot does not name. */
            name_id name = kind == CRED_QOS ? snapshot_intern(snapshot, cred_usage->name)
                                            : names_find(snapshot->names, cred_usage->name);
            if (name != NO_NAME)
                *APPEND(snapshot->usages, snapshot->usage_count) =
                    (struct usage){kind, name, amount};
        }
    }
    if (fairshare->cred_usages[FAIRSHARE_TOTAL])
        snapshot->total_usage =
            decayed_usage(fairshare->cred_usages[FAIRSHARE_TOTAL], policy, current_start);
}

void fairshare_each_unsaved(const struct fairshare *fairshare, fairshare_visitor *visit,
                            void *context)
{
    for (const struct cred_usage *cred_usage = fairshare->unsaved; cred_usage;
         cred_usage = cred_usage->next_unsaved) {
        for (uint32_t i = 0; i < cred_usage->window_count; i++) {
            const struct window *window = &cred_usage->windows[i];
            if (window->unsaved)
                visit(context, &(struct fairshare_entry){cred_usage->kind, cred_usage->name,
                                                         window->start_time, window->amount});
        }
    }
}

void fairshare_mark_saved(struct fairshare *fairshare)
{
    for (struct cred_usage *cred_usage = fairshare->unsaved; cred_usage;
         cred_usage = cred_usage->next_unsaved) {
        cred_usage->unsaved = false;
        for (uint32_t i = 0; i < cred_usage->window_count; i++)
            cred_usage->windows[i].unsaved = false;
    }
    fairshare->unsaved = NULL;
}

int64_t fairshare_charged_until(const struct fairshare *fairshare)
{
    return fairshare->charged_until;
}

void fairshare_restore(struct fairshare *fairshare, const struct fairshare_entry *entry)
{
    if ((unsigned)entry->kind < USAGE_KINDS)
        window_of(fairshare_usage_for(fairshare, entry->kind, entry->name), entry->start_time)
            ->amount = entry->amount;
}

void fairshare_restore_charged_until(struct fairshare *fairshare, int64_t time)
{
    fairshare->charged_until = time;
}

static struct fairshare_row row_of(const struct cred_usage *cred_usage,
                                   const struct fairshare_policy *policy, int64_t current_start,
                                   struct arena *arena)
{
    double *windows = arena_alloc(arena, policy->depth, sizeof *windows);
    for (uint32_t i = 0; i < cred_usage->window_count; i++) {
        int64_t age = window_age(policy, current_start, &cred_usage->windows[i]);
        if (age < policy->depth)
            windows[age] += cred_usage->windows[i].amount;
    }
    return (struct fairshare_row){cred_usage->kind, cred_usage->name,
                                  decayed_usage(cred_usage, policy, current_start), windows};
}

static int compare_rows(const void *left, const void *right)
{
    const struct fairshare_row *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

const struct fairshare_row *fairshare_rows(const struct fairshare *fairshare,
                                           const struct fairshare_policy *policy, int64_t now,
                                           uint32_t *count, struct arena *arena)
{
    size_t most = 1;
    for (unsigned kind = 0; kind < CRED_KINDS; kind++)
        most += HASH_COUNT(fairshare->cred_usages[kind]);
    struct fairshare_row *rows = arena_alloc(arena, most, sizeof *rows);
    const struct cred_usage none = {.kind = FAIRSHARE_TOTAL, .name = ""};
    const struct cred_usage *total =
        fairshare_is_on(policy) ? fairshare->cred_usages[FAIRSHARE_TOTAL] : NULL;
    int64_t current_start = total ? window_start(policy, now) : 0;
    rows[0] = row_of(total ? total : &none, policy, current_start, arena);
    *count = 1;
    for (unsigned kind = 0; total && kind < CRED_KINDS; kind++)
        for (const struct cred_usage *cred_usage = fairshare->cred_usages[kind]; cred_usage;
             cred_usage = cred_usage->hh.next)
            if (decayed_usage(cred_usage, policy, current_start) > 0)
                rows[(*count)++] = row_of(cred_usage, policy, current_start, arena);
    qsort(rows + 1, *count - 1, sizeof *rows, compare_rows);
    return rows;
}
