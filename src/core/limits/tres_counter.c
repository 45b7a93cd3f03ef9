#include "core/limits/tres_counter.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/core/reason.h>

#include "core/resources/trial.h"

/* Above any real limit or usage, and far from overflow. */
#define LARGEST_VALUE (INT64_C(1) << 60)

/* One item of a text of limits or usage. */
struct entry {
    enum slurm_limit limit;
    const struct tres *tres;
    struct text_span member;
    int64_t value;
};

struct entries {
    name_id text;
    uint32_t count;
    struct entry *items;
};

/* Skips a limit that a later release has added, which Slurm still enforces. */
static bool next_entry(struct tres_table *table, const char **list, struct entry *entry)
{
    for (struct text_span item; list_next(list, &item);) {
        const char *equals = memrchr(item.text, '=', item.length);
        const char *tres = item.text + strcspn(item.text, ".=,");
        entry->limit = slurm_limit_named(item.text, (size_t)(tres - item.text));
        if (!equals || entry->limit == SLURM_LIMIT_COUNT)
            continue;
        tres += *tres == '.';
        const char *plus = tres + strcspn(tres, "+=");
        const char *member = plus + (*plus == '+');
        entry->tres =
            tres_named(table, plus > tres ? (struct text_span){tres, (size_t)(plus - tres)}
                                          : (struct text_span){NO_TRES, strlen(NO_TRES)});
        entry->member = (struct text_span){member, (size_t)(equals - member)};
        entry->value = min64(max64(strtoll(equals + 1, NULL, 10), 0), LARGEST_VALUE);
        if ((entry->tres->kind != TRES_NONE) ==
            (slurm_limit_info(entry->limit)->measure >= SLURM_MEASURES_TRES))
            return true;
    }
    return false;
}

static size_t most_items(const char *list)
{
    size_t count = 1;
    for (; (list = strchr(list, ',')); list++)
        count++;
    return count;
}

/* Many associations have the same limits, so each text is read once. */
static const struct entries *entries_of(struct tres_counters *all, name_id text)
{
    struct cluster *cluster = all->tres.cluster;
    bool is_new;
    struct entries *entries =
        cluster_memo_get(cluster, &all->limit_texts, &text, sizeof text, sizeof *entries, &is_new);
    if (is_new) {
        const char *list = cluster_text(cluster, text);
        entries->items = arena_alloc(&cluster->arena, most_items(list), sizeof *entries->items);
        for (struct entry entry; next_entry(&all->tres, &list, &entry);)
            entries->items[entries->count++] = entry;
    }
    return entries;
}

struct tres_counter *tres_counter_of_member(struct tres_counters *all, struct tres_counter *each,
                                            name_id member)
{
    struct cluster *cluster = all->tres.cluster;
    const uint64_t key[] = {(uintptr_t)each, member};
    bool is_new;
    struct {
        uint64_t key[COUNT_OF(key)];
        struct tres_counter counter;
    } *known = cluster_memo_get(cluster, &all->members, key, sizeof key, sizeof *known, &is_new);
    if (is_new) {
        known->counter = *each;
        known->counter.member = cluster_text(cluster, member);
        TRIAL_SAVE(cluster, each->next_member);
        each->next_member = &known->counter;
    }
    return &known->counter;
}

static void take_usage(struct tres_counters *all, struct tres_counter *counter,
                       const struct entry *entry)
{
    if (counter->tres != entry->tres)
        return;
    if (counter->limit == SLURM_LIMIT_GRP_TRES_MINS &&
        entry->limit == SLURM_LIMIT_GRP_TRES_RUN_MINS)
        counter->used = entry->value;
    if (counter->limit != entry->limit)
        return;
    if (tres_counter_is_for_each(counter)) {
        char *text = xstrndup(entry->member.text, entry->member.length);
        name_id member = names_find(all->tres.cluster->snapshot->names, text);
        free(text);
        if (!member)
            return;
        counter = tres_counter_of_member(all, counter, member);
    }
    if (slurm_limit_info(counter->limit)->measure == SLURM_MEASURES_RUN_MINUTES)
        counter->used = entry->value;
    else
        counter->past = entry->value;
}

static void read_limits(struct tres_counters *all, struct tres_owner *owner, const char *member,
                        name_id limits, name_id used)
{
    struct cluster *cluster = all->tres.cluster;
    if (!limits)
        return;
    const struct entries *entries = entries_of(all, limits);
    owner->counters = arena_alloc(&cluster->arena, entries->count, sizeof *owner->counters);
    for (; owner->count < entries->count; owner->count++) {
        const struct entry *entry = &entries->items[owner->count];
        owner->counters[owner->count] = (struct tres_counter){.allowed = entry->value,
                                                              .limit = entry->limit,
                                                              .tres = entry->tres,
                                                              .owner = owner,
                                                              .member = member};
    }
    const char *list = used ? cluster_text(cluster, used) : NULL;
    for (struct entry entry; next_entry(&all->tres, &list, &entry);)
        for (uint32_t i = 0; i < owner->count; i++)
            take_usage(all, &owner->counters[i], &entry);
}

static struct tres_owner *owner_for(struct tres_counters *all, const void *source, bool *is_new)
{
    return cluster_memo_get(all->tres.cluster, &all->owners, (const void *)&source, sizeof source,
                            sizeof(struct tres_owner), is_new);
}

/* An association whose parent is missing counts as a root, and so does one that closes a circle. */
const struct tres_owner *tres_owner_of_association(struct tres_counters *all,
                                                   const struct association *association)
{
    const struct cluster *cluster = all->tres.cluster;
    bool is_new;
    struct tres_owner *first = owner_for(all, association, &is_new);
    for (struct tres_owner *owner = first; is_new;) {
        owner->kind = CRED_ACCOUNT;
        owner->name = cluster_text(cluster, association->account);
        read_limits(all, owner, association->user ? cluster_text(cluster, association->user) : NULL,
                    association->limits, association->used);
        association =
            accounting_association(&cluster->snapshot->accounting, association->parent_id);
        if (!association)
            break;
        struct tres_owner *parent = owner_for(all, association, &is_new);
        if (is_new || parent->is_linked)
            owner->parent = parent;
        owner = parent;
    }
    for (struct tres_owner *owner = first; owner && !owner->is_linked;
         owner = (struct tres_owner *)owner->parent)
        owner->is_linked = true;
    return first;
}

const struct tres_owner *tres_owner_of_qos(struct tres_counters *all, const struct slurm_qos *qos)
{
    bool is_new;
    struct tres_owner *owner = owner_for(all, qos, &is_new);
    if (is_new) {
        owner->kind = CRED_QOS;
        owner->name = cluster_text(all->tres.cluster, qos->name);
        read_limits(all, owner, NULL, qos->limits, qos->used);
    }
    return owner;
}

const struct tres_owner *tres_owner_of_credential(struct tres_counters *all,
                                                  const struct credential *credential,
                                                  const struct credential *user, const char *gres)
{
    bool is_new;
    struct tres_owner *owner = owner_for(all, credential, &is_new);
    if (!is_new)
        return owner;
    owner->kind = credential->kind;
    owner->is_ours = true;
    owner->name = credential->name;
    owner->counters =
        arena_alloc(&all->tres.cluster->arena, most_items(gres), sizeof *owner->counters);
    for (struct text_span item; list_next(&gres, &item);) {
        struct counted counted = counted_read(item);
        char *name = xasprintf("gres/%.*s", (int)counted.typed.length, counted.typed.text);
        owner->counters[owner->count++] = (struct tres_counter){
            .allowed = counted.count,
            .limit = SLURM_LIMIT_GRP_TRES,
            .tres = tres_named(&all->tres, (struct text_span){name, strlen(name)}),
            .owner = owner,
            .member = user ? user->name : NULL};
        free(name);
    }
    return owner;
}

const char *tres_counter_parameter(const struct tres_counter *counter)
{
    return counter->owner->is_ours ? GRES_LIMIT_PARAMETER : slurm_limit_info(counter->limit)->name;
}
