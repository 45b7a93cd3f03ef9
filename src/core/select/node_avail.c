#include "core/select/node_avail.h"

#include <string.h>

#include "core/select/fit.h"

/* The run of one job on one node, while it is being judged. */
struct window {
    const struct need *need;
    const struct host *host;
    int64_t start, end;
    int64_t until;
    bool partly_reserved;
    const struct hold *tie; /* the part of the node that it must stay within, if any */
};

/* The answer may change when the run's start reaches `time`, or its end passes it. */
static void note_boundary(struct window *window, int64_t time)
{
    if (time >= TIME_NEVER || time <= window->start)
        return;
    if (time >= window->end)
        time -= window->need->seconds - 1;
    window->until = min64(window->until, time);
}

static bool closed_until(struct window *window, int64_t time)
{
    window->until = time;
    return false;
}

static bool runs_within(const struct hold *hold, const struct window *window)
{
    const struct reservation *reservation = hold->reservation;
    /* Slurm starts a job that will outlast its reservation, and ends it with it. */
    int64_t last = reservation->origin == RESERVATION_SLURM ? window->start + 1 : window->end;
    return reservation->start_time <= window->start && last <= reservation->end_time;
}

static bool passes_holds(struct window *window)
{
    const struct access *access = window->need->shape->key.access;
    int64_t reopens = 0;
    bool inside = !access->tied;
    for (const struct hold *hold = window->host->holds; hold; hold = hold->next) {
        const struct reservation *reservation = hold->reservation;
        if (access->stances[hold->rule] == STANCE_TIED) {
            note_boundary(window, reservation->start_time);
            note_boundary(window, reservation->end_time);
            if (runs_within(hold, window) && (!inside || hold->whole)) {
                inside = true;
                window->tie = hold->whole ? NULL : hold;
            }
        } else if (access_admits(access, hold, window->need->seconds)) {
            continue;
        } else if (!hold_overlaps(hold, window->start, window->end)) {
            note_boundary(window, reservation->start_time);
        } else if (hold->whole) {
            reopens = max64(reopens, hold->closed_until);
        } else {
            window->partly_reserved = true;
        }
    }
    return reopens ? closed_until(window, reopens) : inside;
}

/* What the jobs that may enter a partial reservation have left of it. */
static struct share unused_part(const struct host *host, const struct hold *hold, int64_t time)
{
    int64_t cpus = hold->cpus, memory_mb = hold->memory_mb;
    for (const struct booking *booking = host->bookings; booking; booking = booking->next) {
        if (!booking_overlaps(booking, time, time + 1) ||
            booking->tenant->access->stances[hold->rule] == STANCE_CLOSED)
            continue;
        cpus -= booking->parts & PART_COMPUTE ? booking->share->cpus : 0;
        memory_mb -= booking->parts & PART_STORAGE ? booking->share->memory_mb : 0;
    }
    return (struct share){.cpus = clamp32(cpus), .memory_mb = clamp32(memory_mb)};
}

static void lower_by_partial_holds(const struct window *window, const int64_t *step,
                                   bool slurms_only, int64_t *least)
{
    const struct need *need = window->need;
    int64_t time = max64(step[STEP_TIME], window->start);
    int64_t cpus = step[STEP_CPUS], memory_mb = step[STEP_MEMORY];
    for (const struct hold *hold = window->host->holds; hold; hold = hold->next) {
        if (hold->whole || !hold_overlaps(hold, time, time + 1) ||
            (slurms_only && hold->reservation->origin != RESERVATION_SLURM))
            continue;
        bool tied = hold == window->tie;
        if (!tied && access_admits(need->shape->key.access, hold, need->seconds))
            continue;
        struct share unused = unused_part(window->host, hold, time);
        if (tied) {
            least[STEP_CPUS] = min64(least[STEP_CPUS], unused.cpus);
        } else {
            cpus -= unused.cpus;
            memory_mb -= unused.memory_mb;
        }
    }
    least[STEP_CPUS] = min64(least[STEP_CPUS], cpus);
    least[STEP_MEMORY] = min64(least[STEP_MEMORY], memory_mb);
}

static bool find_least(struct window *window, int64_t *least)
{
    const struct profile *profile = &window->host->profile;
    const struct shape *shape = window->need->shape;
    int64_t cpus_needed = (int64_t)shape->least_tasks * shape->cpus_per_task;
    uint32_t first = profile_find(profile, window->start), index = first;
    note_boundary(window, profile_step_end(profile, first));
    for (; index < profile->steps; index++) {
        const int64_t *step = profile_step(profile, index);
        if (step[STEP_TIME] >= window->end) {
            note_boundary(window, step[STEP_TIME]);
            break;
        }
        if (step[STEP_CPUS] < cpus_needed) {
            while (index + 1 < profile->steps &&
                   profile_step(profile, index + 1)[STEP_CPUS] < cpus_needed)
                index++;
            return closed_until(window, profile_step_end(profile, index));
        }
        /* Slurm could give the job the very cores that a suspended job is coming back to. */
        if (step[STEP_CLAIMS] && index > first)
            return closed_until(window, step[STEP_TIME]);
        for (uint32_t column = STEP_CPUS; column < profile->width; column++)
            least[column] = index == first ? step[column] : min64(least[column], step[column]);
        if (window->partly_reserved || window->tie)
            lower_by_partial_holds(window, step, false, least);
    }
    return true;
}

bool room_refuses_user(const struct host *host, const struct need *need, int64_t start, int64_t end)
{
    bool one_user = host->policy->access == ACCESS_SINGLE_USER ||
                    need->shape->key.request.flags & REQUEST_EXCLUSIVE_USER;
    if (!one_user && !host->has_user_rules)
        return false;
    uint32_t own_jobs = 0;
    for (const struct booking *booking = host->bookings; booking; booking = booking->next) {
        if (!(booking->parts & PART_COMPUTE) || !booking_overlaps(booking, start, end))
            continue;
        if (booking->tenant->user == need->user)
            own_jobs++;
        else if (one_user || booking->tenant->own_user)
            return true;
    }
    return host->policy->max_jobs_per_user && own_jobs >= host->policy->max_jobs_per_user;
}

/* MaxCPUsPerNode. Jobs that overlap the run count as if they all ran at once. */
static void lower_to_partition_cap(const struct window *window, int64_t *least)
{
    const struct shape *shape = window->need->shape;
    if (shape->most_cpus >= window->host->cpus)
        return;
    int64_t cpus = shape->most_cpus;
    for (const struct booking *booking = window->host->bookings; booking; booking = booking->next)
        if (booking->parts & PART_COMPUTE &&
            booking_overlaps(booking, window->start, window->end) &&
            booking->tenant->partition == shape->key.partition->name)
            cpus -= booking->share->cpus;
    if (cpus < shape->most_cpus)
        least[STEP_CPUS] = min64(least[STEP_CPUS], cpus);
}

static bool judge(struct window *window, int64_t *least)
{
    const struct host *host = window->host;
    if (window->start < host->closed_until)
        return closed_until(window, host->closed_until);
    if (host->holds && !window->need->ignores_reservations && !passes_holds(window))
        return false;
    if (!find_least(window, least))
        return false;
    lower_to_partition_cap(window, least);
    if (window->start < host->load_until) {
        least[STEP_CPUS] = min64(least[STEP_CPUS], host->load_room);
        window->until = min64(window->until, host->load_until);
    }
    return !room_refuses_user(host, window->need, window->start, window->end);
}

static struct window open_window(const struct cluster *cluster, const struct need *need,
                                 uint32_t node, int64_t start)
{
    return (struct window){.need = need,
                           .host = &cluster->hosts[node],
                           .start = start,
                           .end = start + need->seconds,
                           .until = TIME_NEVER};
}

const int64_t *room_free(struct cluster *cluster, const struct need *need, uint32_t node,
                         int64_t start, int64_t *until)
{
    struct window window = open_window(cluster, need, node, start);
    bool open = judge(&window, cluster->row);
    *until = window.until;
    return open ? cluster->row : NULL;
}

struct room room_at(struct cluster *cluster, const struct need *need, uint32_t node, int64_t start)
{
    struct room room = {0};
    const int64_t *free = room_free(cluster, need, node, start, &room.until);
    if (free)
        room.tasks = fit_in(cluster, need->shape, &cluster->hosts[node], free);
    return room;
}

uint32_t room_in_slurm(struct cluster *cluster, const struct need *need, uint32_t node)
{
    struct window window = open_window(cluster, need, node, cluster->now);
    const struct host *host = window.host;
    const int64_t *step = host->profile.cells;
    int64_t *free = memcpy(cluster->row, step, host->profile.width * sizeof *step);
    if (host->holds) {
        (void)passes_holds(&window);
        lower_by_partial_holds(&window, step, true, free);
    }
    window.end = window.start + 1;
    lower_to_partition_cap(&window, free);
    return fit_in(cluster, need->shape, host, free);
}

bool room_holds(struct cluster *cluster, const struct need *need, struct task_map map,
                int64_t start)
{
    for (uint32_t i = 0; i < map.count; i++)
        if (room_at(cluster, need, map.shares[i].node, start).tasks < map.shares[i].tasks)
            return false;
    return true;
}
