#include "core/resources/allocation.h"

#include <string.h>

static const int64_t *amounts_of(struct cluster *cluster, const struct booking *booking,
                                 unsigned parts)
{
    const struct share *share = booking->share;
    const struct host *host = &cluster->hosts[share->node];
    int64_t *row = cluster->row;
    bool compute = parts & PART_COMPUTE, storage = parts & PART_STORAGE;
    row[STEP_CPUS] = compute ? share->cpus : 0;
    row[STEP_SLOTS] = !compute ? 0 : booking->tenant->alone ? host->slots : 1;
    row[STEP_MEMORY] = storage && host->memory_mb ? share->memory_mb : 0;
    row[STEP_CLAIMS] = 0;
    if (host->gres->count == 0)
        return row;
    memset(row + STEP_GRES, 0, host->gres->count * sizeof *row);
    for (uint32_t i = 0; storage && i < booking->gres->count; i++) {
        const struct resource *gres = &booking->gres->items[i];
        uint32_t column = host_gres_column(host, gres->word);
        if (column)
            row[column] = gres->count + product(gres->count_per_task, share->tasks);
    }
    return row;
}

/* A step made by splitting copies its neighbour, so the marks are laid afresh. */
static void mark_claims(struct host *host)
{
    struct profile *profile = &host->profile;
    for (uint32_t index = 0; index < profile->steps; index++)
        profile_step(profile, index)[STEP_CLAIMS] = 0;
    for (const struct booking *booking = host->bookings; booking; booking = booking->next)
        if (booking->kind == BOOKED_CLAIM && booking->parts)
            profile_step(profile, profile_find(profile, booking->start))[STEP_CLAIMS]++;
}

static void count_allocation(struct cluster *cluster, const struct booking *booking, int sign)
{
    struct host *host = &cluster->hosts[booking->share->node];
    host->allocated_cpus += (uint32_t)sign * booking->share->cpus;
    host->running_jobs += (uint32_t)sign;
    if (booking->tenant->own_user || host->policy->access == ACCESS_SINGLE_USER)
        cluster->owners[booking->share->node] = sign > 0 ? booking->tenant->user : NULL;
}

static void change(struct cluster *cluster, const struct booking *booking, unsigned parts, int sign)
{
    if (!parts)
        return;
    struct host *host = &cluster->hosts[booking->share->node];
    profile_change(&host->profile, &cluster->arena, booking->start, booking->end,
                   amounts_of(cluster, booking, parts), sign);
    if (parts & PART_COMPUTE && booking->kind <= BOOKED_STARTED)
        count_allocation(cluster, booking, -sign);
    if (host->suspended_jobs)
        mark_claims(host);
    struct node_version *version = &cluster->versions[booking->share->node];
    version->changes++;
    if (sign > 0)
        version->growth = ++cluster->growth;
}

void booking_set_parts(struct cluster *cluster, struct booking *booking, unsigned parts)
{
    unsigned before = booking->parts;
    booking->parts = (uint8_t)parts;
    change(cluster, booking, before & ~parts, 1);
    change(cluster, booking, parts & ~before, -1);
}

void booking_add(struct cluster *cluster, const struct booking *booking)
{
    struct host *host = &cluster->hosts[booking->share->node];
    struct booking *copy = arena_copy(&cluster->arena, booking, 1, sizeof *booking);
    copy->next = host->bookings;
    host->bookings = copy;
    if (booking->tenant->own_user)
        host->has_user_rules = cluster->has_user_rules = true;
    if (booking->kind == BOOKED_RUNNING) {
        profile_take_until(&host->profile, &cluster->arena, booking->end,
                           amounts_of(cluster, booking, booking->parts));
        count_allocation(cluster, booking, 1);
    } else {
        change(cluster, copy, copy->parts, -1);
    }
}

void bookings_settle(struct cluster *cluster)
{
    for (uint32_t node = 0; node < cluster->node_count; node++)
        profile_settle(&cluster->hosts[node].profile);
}

static struct booking **link_to(const struct cluster *cluster, uint32_t node, uint32_t job,
                                enum booking_kind kind)
{
    struct booking **link = &cluster->hosts[node].bookings;
    while (*link && ((*link)->job != job || (*link)->kind != kind))
        link = &(*link)->next;
    return link;
}

struct booking *booking_find(const struct cluster *cluster, uint32_t node, uint32_t job,
                             enum booking_kind kind)
{
    return *link_to(cluster, node, job, kind);
}

void bookings_remove(struct cluster *cluster, struct task_map map, uint32_t job,
                     enum booking_kind kind)
{
    for (uint32_t i = 0; i < map.count; i++) {
        struct booking **link = link_to(cluster, map.shares[i].node, job, kind);
        if (*link) {
            booking_set_parts(cluster, *link, 0);
            *link = (*link)->next;
        }
    }
}
