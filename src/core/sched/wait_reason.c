#include "core/sched/wait_reason.h"

#include <string.h>

#include "core/sched/place.h"
#include "core/select/fit.h"

static bool shuts_out(struct cluster *cluster, const struct need *need, const struct host *host,
                      const struct hold *hold, uint32_t tasks)
{
    if (!hold_overlaps(hold, cluster->now, cluster->now + need->seconds) ||
        access_admits(need->shape->key.access, hold, need->seconds))
        return false;
    if (hold->whole)
        return true;
    int64_t *left = memcpy(cluster->row, host->profile.cells, host->profile.width * sizeof *left);
    left[STEP_CPUS] -= hold->cpus;
    left[STEP_MEMORY] -= hold->memory_mb;
    return fit_in(cluster, need->shape, host, left) < tasks;
}

static struct reason closed_reservation(struct cluster *cluster, const struct need *need,
                                        const struct host *host, uint32_t tasks)
{
    struct reason first = {0};
    for (const struct hold *hold = host->holds; hold; hold = hold->next) {
        if (!shuts_out(cluster, need, host, hold, tasks))
            continue;
        const struct reservation *reservation = hold->reservation;
        const char *name = cluster_text(cluster, reservation->name);
        if (!first.code || reservation->start_time < first.time ||
            (reservation->start_time == first.time && strcmp(name, first.name) < 0))
            first = (struct reason){
                .code = REASON_RESERVATION, .name = name, .time = reservation->start_time};
    }
    return first;
}

static struct reason first_booking(const struct pass *pass, const struct need *need,
                                   const struct host *host, enum booking_kind kind,
                                   enum reason_code code)
{
    struct reason first = {0};
    /* The list is newest first, and the running jobs were booked before all else. */
    for (const struct booking *booking = host->bookings; booking && booking->kind != BOOKED_RUNNING;
         booking = booking->next) {
        if (booking->kind != kind || booking->start >= pass->cluster.now + need->seconds)
            continue;
        job_id id = pass_job(pass, booking->job)->id;
        if (!first.code || booking->start < first.time ||
            (booking->start == first.time && id < first.other_job))
            first = (struct reason){.code = code, .time = booking->start, .other_job = id};
    }
    return first;
}

struct reason obstacle_on_node(struct pass *pass, const struct need *need, uint32_t node,
                               uint32_t tasks)
{
    const struct host *host = &pass->cluster.hosts[node];
    struct reason reason = closed_reservation(&pass->cluster, need, host, tasks);
    if (!reason.code && host->suspended_jobs)
        reason = first_booking(pass, need, host, BOOKED_CLAIM, REASON_VICTIM_CLAIM);
    if (!reason.code)
        reason = first_booking(pass, need, host, BOOKED_PROMISED, REASON_PRIORITY);
    /* Several partial reservations may shut it out together. */
    if (!reason.code)
        reason = closed_reservation(&pass->cluster, need, host, UINT32_MAX);
    return reason;
}

/* One map serves all the jobs of a shape for as long as it fits. */
static bool fits_for_an_instant(struct pass *pass, const struct job *job, const struct need *need)
{
    struct need instant = need_for_an_instant(need);
    struct task_map *known = &need->shape->instant_map, map;
    if (known->count && room_holds(&pass->cluster, &instant, *known, pass->cluster.now))
        return true;
    bool fits = place_now(pass, job, &instant, NULL, &map);
    *known = fits ? place_keep(pass, map) : (struct task_map){0};
    return fits;
}

struct reason obstacle_find(struct pass *pass, const struct job *job, const struct need *need)
{
    struct cluster *cluster = &pass->cluster;
    const struct shape *shape = need->shape;
    struct reason reason = {0};
    if (fits_for_an_instant(pass, job, need)) {
        /* A promise is to blame only if no reservation is in the way as well. */
        for (uint32_t i = 0; i < shape->instant_map.count && reason.code != REASON_RESERVATION;
             i++) {
            const struct share *share = &shape->instant_map.shares[i];
            if ((reason.code && !cluster->hosts[share->node].holds) ||
                room_at(cluster, need, share->node, cluster->now).tasks >= share->tasks)
                continue;
            struct reason own = obstacle_on_node(pass, need, share->node, share->tasks);
            if (!reason.code || own.code == REASON_RESERVATION)
                reason = own;
        }
        if (!reason.code && shape->key.access->tied)
            reason = (struct reason){.code = REASON_RESERVATION,
                                     .parameter = ABOUT_TIED_RESERVATION,
                                     .name = shape->key.access->tied_name};
    }
    if (!reason.code)
        reason.code = REASON_RESOURCES;
    reason.measure = MEASURE_CPUS;
    reason.wanted = shape->size.cpus;
    return reason;
}

void obstacle_review(struct pass *pass, uint32_t index)
{
    struct reason *reason = &pass_decision(pass, index)->reason;
    if (reason->code != REASON_PRIORITY && reason->code != REASON_RESERVATION &&
        reason->code != REASON_VICTIM_CLAIM)
        return;
    const struct job *job = pass_job(pass, index);
    for (const struct option *option = &pass->entries[index].option; option;
         option = option->next) {
        struct need need = need_of(job, option);
        if (fits_for_an_instant(pass, job, &need))
            return;
    }
    *reason = (struct reason){
        .code = REASON_RESOURCES, .measure = MEASURE_CPUS, .wanted = reason->wanted};
}
