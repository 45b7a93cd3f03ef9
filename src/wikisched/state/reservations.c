#include "wikisched/state/reservations.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "wikisched/util/clock.h"
#include "wikisched/util/node_mask.h"

enum {
    /* So that none is deleted while the clock is wrong for a short time. */
    KEEP_ENDED_SECONDS = 7 * 24 * 3600,
};

static void add_copy(void *context, const struct stored_reservation *item)
{
    struct reservations *reservations = context;
    struct stored_reservation copy = *item;
    copy.name = xstrdup(item->name);
    copy.nodes = xstrdup(item->nodes);
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        copy.access[kind] = xstrdup(item->access[kind]);
    *APPEND(reservations->items, reservations->count) = copy;
}

static void drop(struct reservations *reservations, struct stored_reservation *item)
{
    free(item->name);
    free(item->nodes);
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        free(item->access[kind]);
    *item = reservations->items[--reservations->count];
}

void reservations_load(struct reservations *reservations, struct store *store)
{
    store_each_reservation(store, add_copy, reservations);
}

void reservations_clear(struct reservations *reservations)
{
    while (reservations->count)
        drop(reservations, &reservations->items[reservations->count - 1]);
    free(reservations->items);
}

static struct stored_reservation *find(const struct reservations *reservations, const char *name)
{
    for (uint32_t i = 0; i < reservations->count; i++)
        if (strcmp(reservations->items[i].name, name) == 0)
            return &reservations->items[i];
    return NULL;
}

struct candidate {
    uint32_t node;
    int64_t busy; /* CPUs that are taken when the reservation starts; more if it is unusable */
};

static int least_busy_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->busy != b->busy)
        return a->busy < b->busy ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

static bool outlasts(const struct snapshot *snapshot, const struct job *job, int64_t time)
{
    return job->state == JOB_SUSPENDED ||
           (job->state == JOB_RUNNING &&
            snapshot->now + job->limit_seconds - job_run_seconds(job, snapshot->now) > time);
}

static struct candidate *rank_nodes(const struct snapshot *snapshot,
                                    const struct reservation_request *request)
{
    struct candidate *nodes = xcalloc(snapshot->node_count, sizeof *nodes);
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        bool usable = snapshot->nodes[i].state <= NODE_COMPLETING &&
                      snapshot->nodes[i].cpus >= request->cpus_per_node;
        nodes[i] = (struct candidate){i, usable ? 0 : INT64_C(1) << 50};
    }
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        if (outlasts(snapshot, job, request->start_time))
            for (uint32_t s = 0; s < job->map.count; s++)
                nodes[job->map.shares[s].node].busy += job->map.shares[s].cpus;
    }
    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        const struct reservation *other = &snapshot->reservations[i];
        if (other->start_time < request->end_time && request->start_time < other->end_time)
            for (uint32_t s = 0; s < other->share_count; s++)
                nodes[other->shares[s].node].busy += INT64_C(1) << 32;
    }
    qsort(nodes, snapshot->node_count, sizeof *nodes, least_busy_first);
    return nodes;
}

/* Returns how many are left. */
static uint32_t keep_least_busy(const struct snapshot *snapshot,
                                const struct reservation_request *request, bool *chosen)
{
    struct candidate *ranked = rank_nodes(snapshot, request);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        bool *flag = &chosen[ranked[i].node];
        *flag = *flag && (!request->node_count || kept < request->node_count);
        kept += *flag;
    }
    free(ranked);
    return kept;
}

/* NULL, with the cause in `fault`, if the order cannot be met. */
static char *choose_nodes(const struct snapshot *snapshot,
                          const struct reservation_request *request, struct text *fault)
{
    bool all = !request->nodes || strcasecmp(request->nodes, "ALL") == 0;
    size_t clean_length = fault->length;
    bool *chosen = node_mask_read(snapshot, all ? "" : request->nodes, all ? NULL : fault);
    if (all)
        memset(chosen, true, snapshot->node_count);
    uint32_t count = keep_least_busy(snapshot, request, chosen);
    if (fault->length == clean_length && count < MAX(request->node_count, 1))
        text_addf(fault, "there are only %u nodes to choose from", count);
    char *list = fault->length == clean_length ? node_mask_list(snapshot, chosen) : NULL;
    free(chosen);
    return list;
}

static void warn_of_jobs(const struct snapshot *snapshot, const struct stored_reservation *item,
                         struct text *outcome)
{
    bool *reserved = node_mask_read(snapshot, item->nodes, NULL);
    uint32_t count = 0;
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        bool inside = false;
        for (uint32_t s = 0; s < job->map.count; s++)
            inside = inside || reserved[job->map.shares[s].node];
        count += inside && outlasts(snapshot, job, item->start_time);
    }
    if (count)
        text_addf(outcome, "; %u job%s on these nodes may still be running at its start", count,
                  count == 1 ? "" : "s");
    free(reserved);
}

static void add_time(struct text *text, const char *label, int64_t when)
{
    char words[32];
    struct tm local;
    time_t time = when;
    if (when < TIME_NEVER && localtime_r(&time, &local) &&
        strftime(words, sizeof words, "%Y-%m-%d %H:%M:%S", &local))
        text_addf(text, " %s %s", label, words);
}

static bool commit(struct store *store, struct text *outcome)
{
    if (store_commit(store))
        return true;
    text_addf(outcome, "cannot save the change: %s", store_error(store));
    return false;
}

bool reservations_make(struct reservations *reservations, struct store *store,
                       const struct cycle *cycle, const struct reservation_request *request,
                       struct text *outcome)
{
    struct stored_reservation *old = find(reservations, request->name);
    if (old && old->end_time > clock_wall()) {
        text_addf(outcome, "there is already a reservation named %s", request->name);
        return false;
    }
    if (request->end_time <= MAX(request->start_time, clock_wall())) {
        text_add(outcome, "the reservation must end after its start, and after now");
        return false;
    }
    struct stored_reservation item = {
        .name = (char *)request->name,
        .nodes = choose_nodes(cycle->snapshot, request, outcome),
        .cpus_per_node = request->cpus_per_node,
        .start_time = request->start_time,
        .end_time = request->end_time,
    };
    if (!item.nodes)
        return false;
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        item.access[kind] = (char *)(request->access[kind] ? request->access[kind] : "");

    store_begin(store, SURVIVES_POWER_LOSS);
    store_put_reservation(store, &item);
    bool saved = commit(store, outcome);
    if (saved) {
        if (old)
            drop(reservations, old);
        add_copy(reservations, &item);
        text_addf(outcome, "reservation %s made on %s", item.name, item.nodes);
        add_time(outcome, "from", item.start_time);
        add_time(outcome, "to", item.end_time);
        warn_of_jobs(cycle->snapshot, &item, outcome);
    }
    free(item.nodes);
    return saved;
}

bool reservations_remove(struct reservations *reservations, struct store *store, const char *name,
                         struct text *outcome)
{
    struct stored_reservation *item = find(reservations, name);
    if (!item) {
        text_addf(outcome,
                  "no reservation named %s was made with wikictl; standing ones are removed from "
                  "the configuration, and Slurm's own with scontrol",
                  name);
        return false;
    }
    store_begin(store, SURVIVES_POWER_LOSS);
    store_delete_reservation(store, name);
    if (!commit(store, outcome))
        return false;
    text_addf(outcome, "reservation %s removed", name);
    drop(reservations, item);
    return true;
}

static void add_to_snapshot(const struct stored_reservation *item, struct snapshot *snapshot)
{
    bool *chosen = node_mask_read(snapshot, item->nodes, NULL);
    uint32_t count = 0;
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        count += chosen[i];
    struct reservation_share *shares = arena_alloc(&snapshot->arena, count, sizeof *shares);
    struct reservation reservation = {
        .name = snapshot_intern(snapshot, item->name),
        .origin = RESERVATION_ADMIN,
        .start_time = item->start_time,
        .end_time = item->end_time,
        .shares = shares,
    };
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        uint32_t cpus = (uint32_t)MIN(item->cpus_per_node, snapshot->nodes[i].cpus);
        if (chosen[i])
            shares[reservation.share_count++] = (struct reservation_share){.node = i, .cpus = cpus};
    }
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        reservation.access[kind] = snapshot_intern(snapshot, item->access[kind]);
    *APPEND(snapshot->reservations, snapshot->reservation_count) = reservation;
    free(chosen);
}

void reservations_overlay(const struct reservations *reservations, struct snapshot *snapshot)
{
    for (uint32_t i = reservations->count; i-- > 0;)
        if (reservations->items[i].end_time > snapshot->now)
            add_to_snapshot(&reservations->items[i], snapshot);
}

void reservations_prune(struct reservations *reservations, struct store *store)
{
    for (uint32_t i = reservations->count; i-- > 0;) {
        struct stored_reservation *item = &reservations->items[i];
        if (item->end_time >= clock_wall() - KEEP_ENDED_SECONDS)
            continue;
        store_begin(store, SURVIVES_CRASH);
        store_delete_reservation(store, item->name);
        if (store_commit(store))
            drop(reservations, item);
    }
}
