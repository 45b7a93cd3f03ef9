#include "core/select/node_avail.h"

#include <string.h>

#include "core/select/fit.h"

/* The run of one job on one node, while it is being judged. */
struct window {
    const struct select_request *select;
    const struct node_state *node_state;
    int64_t start, end;
    int64_t until;
    bool partly_reserved;
    const struct node_resv *tie; /* the part of the node that it must stay within, if any */
};

/* The answer may change when the run's start reaches `time`, or its end passes it. */
static void note_boundary(struct window *window, int64_t time)
{
    if (time >= TIME_NEVER || time <= window->start)
        return;
    if (time >= window->end)
        time -= window->end - window->start - 1;
    window->until = min64(window->until, time);
}

static bool closed_until(struct window *window, int64_t time)
{
    window->until = time;
    return false;
}

static bool runs_within(const struct node_resv *resv, const struct window *window)
{
    const struct reservation *reservation = resv->reservation;
    /* Slurm starts a job that will outlast its reservation, and ends it with it. */
    int64_t last = reservation->origin == RESERVATION_SLURM ? window->start + 1 : window->end;
    return reservation->start_time <= window->start && last <= reservation->end_time;
}

static bool passes_resvs(struct window *window)
{
    const struct resv_access *access = window->select->shape->key.access;
    int64_t reopens = 0;
    bool inside = !access->resv_required;
    for (const struct node_resv *resv = window->node_state->resvs; resv; resv = resv->next) {
        const struct reservation *reservation = resv->reservation;
        if (access->affinities[resv->rule] == AFFINITY_REQUIRED) {
            note_boundary(window, reservation->start_time);
            note_boundary(window, reservation->end_time);
            if (runs_within(resv, window) && (!inside || resv->whole)) {
                inside = true;
                window->tie = resv->whole ? NULL : resv;
            }
        } else if (resv_access_admits(access, resv, window->select->seconds)) {
            continue;
        } else if (!node_resv_overlaps(resv, window->start, window->end)) {
            note_boundary(window, reservation->start_time);
        } else if (resv->whole) {
            reopens = max64(reopens, resv->closed_until);
        } else {
            window->partly_reserved = true;
        }
    }
    return reopens ? closed_until(window, reopens) : inside;
}

/* What the jobs that may enter a partial reservation have left of it. */
static struct node_share unused_part(const struct node_state *node_state,
                                     const struct node_resv *resv, int64_t time)
{
    int64_t cpus = resv->cpus, memory_mb = resv->memory_mb;
    for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next) {
        if (!allocation_overlaps(alloc, time, time + 1) ||
            alloc->alloc_owner->access->affinities[resv->rule] == AFFINITY_CLOSED)
            continue;
        cpus -= alloc->parts & ALLOC_CPUS ? alloc->share->cpus : 0;
        memory_mb -= alloc->parts & ALLOC_MEM_GRES ? alloc->share->memory_mb : 0;
    }
    return (struct node_share){.cpus = clamp32(cpus), .memory_mb = clamp32(memory_mb)};
}

static int64_t unused_gres(const struct node_state *node_state, const struct node_resv *resv,
                           name_id word, int64_t time)
{
    int64_t count = 0;
    for (uint32_t i = 0; i < resv->gres->count; i++)
        count += resv->gres->items[i].word == word ? resv->gres->items[i].count : 0;
    for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next) {
        if (!(alloc->parts & ALLOC_MEM_GRES) || !allocation_overlaps(alloc, time, time + 1) ||
            alloc->alloc_owner->access->affinities[resv->rule] == AFFINITY_CLOSED)
            continue;
        count -= allocation_gres(alloc, word);
    }
    return max64(count, 0);
}

/* A job in a reservation that has GRES gets only those. Other jobs get only the rest. */
static void lower_by_reserved_gres(const struct window *window, const struct node_resv *resv,
                                   const int64_t *step, int64_t *least)
{
    const struct node_state *node_state = window->node_state;
    int64_t time = max64(step[STEP_TIME], window->start);
    for (uint32_t i = 0; i < resv->gres->count; i++) {
        name_id word = resv->gres->items[i].word;
        uint32_t column = node_gres_column(node_state, word);
        if (!column)
            continue;
        int64_t left =
            resv == window->tie ? unused_gres(node_state, resv, word, time) : step[column];
        for (const struct node_resv *other = node_state->resvs; resv != window->tie && other;
             other = other->next)
            if (node_resv_overlaps(other, time, time + 1) &&
                !resv_access_admits(window->select->shape->key.access, other,
                                    window->select->seconds))
                left -= unused_gres(node_state, other, word, time);
        least[column] = min64(least[column], max64(left, 0));
    }
}

static void lower_by_partial_resvs(const struct window *window, const int64_t *step, int64_t *least)
{
    const struct select_request *select = window->select;
    int64_t time = max64(step[STEP_TIME], window->start);
    int64_t cpus = step[STEP_CPUS], memory_mb = step[STEP_MEMORY];
    for (const struct node_resv *resv = window->node_state->resvs; resv; resv = resv->next) {
        if (resv->whole || !node_resv_overlaps(resv, time, time + 1))
            continue;
        bool resv_required = resv == window->tie;
        if (!resv_required && resv_access_admits(select->shape->key.access, resv, select->seconds))
            continue;
        lower_by_reserved_gres(window, resv, step, least);
        struct node_share unused = unused_part(window->node_state, resv, time);
        if (resv_required) {
            least[STEP_CPUS] = min64(least[STEP_CPUS], unused.cpus);
        } else {
            cpus -= unused.cpus;
            memory_mb -= unused.memory_mb;
        }
    }
    least[STEP_CPUS] = min64(least[STEP_CPUS], cpus);
    least[STEP_MEMORY] = min64(least[STEP_MEMORY], memory_mb);
}

/* With OverSubscribe, a job may also have the CPUs that its partition's jobs share already. It may
 * not where CPUs are kept for a job that does not share, because Slurm would hand out those first.
 */
static int64_t shared_cpus(const struct window *window, const int64_t *step)
{
    const struct shape *shape = window->select->shape;
    int64_t time = max64(step[STEP_TIME], window->start), shared = 0;
    for (const struct node_alloc *alloc = window->node_state->allocs; alloc; alloc = alloc->next) {
        if (!(alloc->parts & ALLOC_CPUS) || !allocation_overlaps(alloc, time, time + 1))
            continue;
        const struct alloc_owner *owner = alloc->alloc_owner;
        if (owner->oversubscribes && owner->partition == shape->key.partition->name)
            shared += alloc->share->cpus;
        else if (alloc->kind > ALLOC_STARTED)
            return step[STEP_CPUS];
    }
    int64_t open = max64(step[STEP_CPUS] + shared, 0);
    return min64(open, product(open, shape->jobs_per_cpu) - shared);
}

static int64_t free_cpus(const struct window *window, const int64_t *step)
{
    return window->select->shape->jobs_per_cpu ? shared_cpus(window, step) : step[STEP_CPUS];
}

static bool find_least(struct window *window, int64_t *least)
{
    const struct profile *profile = &window->node_state->profile;
    const struct shape *shape = window->select->shape;
    int64_t cpus_needed = (int64_t)shape->least_tasks * shape->cpus_per_task;
    uint32_t first = profile_find(profile, window->start), index = first;
    note_boundary(window, profile_step_end(profile, first));
    for (; index < profile->steps; index++) {
        const int64_t *step = profile_step(profile, index);
        if (step[STEP_TIME] >= window->end) {
            note_boundary(window, step[STEP_TIME]);
            break;
        }
        int64_t cpus = free_cpus(window, step);
        if (cpus < cpus_needed) {
            while (index + 1 < profile->steps &&
                   free_cpus(window, profile_step(profile, index + 1)) < cpus_needed)
                index++;
            return closed_until(window, profile_step_end(profile, index));
        }
        /* Slurm could give the job the very cores that a suspended job is coming back to. */
        if (step[STEP_RESUMES] && index > first)
            return closed_until(window, step[STEP_TIME]);
        least[STEP_CPUS] = index == first ? cpus : min64(least[STEP_CPUS], cpus);
        for (uint32_t column = STEP_CPUS + 1; column < profile->width; column++)
            least[column] = index == first ? step[column] : min64(least[column], step[column]);
        if (window->partly_reserved || window->tie)
            lower_by_partial_resvs(window, step, least);
    }
    return true;
}

bool node_avail_refuses_user(const struct node_state *node_state,
                             const struct select_request *select, int64_t start, int64_t end)
{
    bool one_user = node_state->policy->access == ACCESS_SINGLE_USER ||
                    select->shape->key.request.flags & REQUEST_EXCLUSIVE_USER;
    if (!one_user && !node_state->has_user_rules)
        return false;
    uint32_t own_jobs = 0;
    for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next) {
        if (!(alloc->parts & ALLOC_CPUS) || !allocation_overlaps(alloc, start, end))
            continue;
        if (alloc->alloc_owner->user == select->user)
            own_jobs++;
        else if (one_user || alloc->alloc_owner->own_user)
            return true;
    }
    return node_state->policy->max_jobs_per_user &&
           own_jobs >= node_state->policy->max_jobs_per_user;
}

/* MaxCPUsPerNode. Jobs that overlap the run count as if they all ran at once. */
static void lower_to_partition_cap(const struct window *window, int64_t *least)
{
    const struct shape *shape = window->select->shape;
    if (shape->most_cpus >= window->node_state->cpus)
        return;
    int64_t cpus = shape->most_cpus;
    for (const struct node_alloc *alloc = window->node_state->allocs; alloc; alloc = alloc->next)
        if (alloc->parts & ALLOC_CPUS && allocation_overlaps(alloc, window->start, window->end) &&
            alloc->alloc_owner->partition == shape->key.partition->name)
            cpus -= alloc->share->cpus;
    if (cpus < shape->most_cpus)
        least[STEP_CPUS] = min64(least[STEP_CPUS], cpus);
}

static bool judge(struct window *window, int64_t *least)
{
    const struct node_state *node_state = window->node_state;
    if (window->start < node_state->closed_until)
        return closed_until(window, node_state->closed_until);
    if (node_state->resvs && !window->select->ignores_reservations && !passes_resvs(window))
        return false;
    if (!find_least(window, least))
        return false;
    lower_to_partition_cap(window, least);
    if (window->start < node_state->load_until) {
        least[STEP_CPUS] = min64(least[STEP_CPUS], node_state->load_spare_cpus);
        window->until = min64(window->until, node_state->load_until);
    }
    return !node_avail_refuses_user(node_state, window->select, window->start, window->end);
}

static struct window open_window(const struct cluster *cluster, const struct select_request *select,
                                 uint32_t node, int64_t start)
{
    /* Slurm counts a job's time from when its nodes have booted. */
    int64_t boot = select->ignores_reservations ? 0 : cluster->node_states[node].boot_seconds;
    return (struct window){.select = select,
                           .node_state = &cluster->node_states[node],
                           .start = start,
                           .end = start + boot + select->seconds,
                           .until = TIME_NEVER};
}

const int64_t *node_avail_resources(struct cluster *cluster, const struct select_request *select,
                                    uint32_t node, int64_t start, int64_t *until)
{
    struct window window = open_window(cluster, select, node, start);
    bool open = judge(&window, cluster->row);
    *until = window.until;
    return open ? cluster->row : NULL;
}

/* Slurm itself settles a node's part of split_gres or if_free, and takes any that are free at the
 * start. Returns whether it could take some here that are promised to a job that starts later. */
static bool risks_promised_gres(const struct select_request *select,
                                const struct node_state *node_state, int64_t start,
                                const int64_t *free)
{
    const struct shape *shape = select->shape;
    name_id word = (shape->if_free ? shape->if_free : shape->total)->word;
    uint32_t column = node_gres_column(node_state, word);
    int64_t at_start = node_state->gres->items[column - STEP_GRES].count;
    bool is_promised = false;
    for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next) {
        if (!(alloc->parts & ALLOC_MEM_GRES) ||
            !allocation_overlaps(alloc, start, start + select->seconds))
            continue;
        int64_t held = allocation_gres(alloc, word);
        is_promised |= held && alloc->kind == ALLOC_RESERVED && alloc->start > start;
        at_start -= alloc->kind == ALLOC_RUNNING ? held : 0;
    }
    int64_t on_others = max32(shape->min_nodes, 2) - 1;
    int64_t most = shape->if_free ? shape->if_free->count_if_free : shape->split_gres - on_others;
    return is_promised && free[column] < min64(at_start, most);
}

struct node_avail node_avail_tasks(struct cluster *cluster, const struct select_request *select,
                                   uint32_t node, int64_t start)
{
    struct node_avail avail = {0};
    const struct shape *shape = select->shape;
    const struct node_state *node_state = &cluster->node_states[node];
    const int64_t *free = node_avail_resources(cluster, select, node, start, &avail.until);
    if (free)
        avail.tasks = fit_in(cluster, shape, node_state, free);
    if (avail.tasks && shape->minds_free_sockets && node_state->allocs &&
        sockets_are_known(node_state->node)) {
        uint32_t most =
            fit_in_sockets(shape, node_state,
                           sockets_free(cluster, node_state, start, &avail.until), cluster->row);
        avail.tasks =
            most < shape->least_tasks ? 0 : min32(most, fit_in(cluster, shape, node_state, free));
    }
    if (avail.tasks && shape_gres_varies(shape) &&
        risks_promised_gres(select, node_state, start, free))
        avail.tasks = 0;
    if (avail.tasks && shape_gres_varies(shape))
        avail.gres = fit_split_gres(cluster, shape, node_state, free, avail.tasks);
    return avail;
}

bool node_avail_fits_map(struct cluster *cluster, const struct select_request *select,
                         struct task_map map, int64_t start)
{
    for (uint32_t i = 0; i < map.count; i++) {
        struct node_avail avail = node_avail_tasks(cluster, select, map.shares[i].node, start);
        if (avail.tasks < map.shares[i].tasks ||
            (shape_gres_varies(select->shape) && avail.gres < map.shares[i].job_gres))
            return false;
    }
    return true;
}
