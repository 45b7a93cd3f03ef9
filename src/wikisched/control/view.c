#include "wikisched/control/view.h"

#include <stdlib.h>

const char *view_text(const struct view *view, name_id id)
{
    return snapshot_text(view->snapshot, id);
}

enum job_state view_job_state(const struct view *view, uint32_t index)
{
    const struct job *job = &view->snapshot->jobs[index];
    return job->flags & JOB_PREEMPTING ? JOB_PENDING : job->state;
}

struct reason view_job_reason(const struct view *view, uint32_t job)
{
    return view->snapshot->jobs[job].flags & JOB_PREEMPTING
               ? (struct reason){.code = REASON_PREEMPTING}
               : view->plan->decisions[job].reason;
}

enum queue_section view_section(const struct view *view, uint32_t job)
{
    enum job_state state = view_job_state(view, job);
    if (state != JOB_PENDING)
        return state == JOB_FINISHED ? SECTION_FINISHED : SECTION_ACTIVE;
    enum reason_group group = reason_group(view_job_reason(view, job).code);
    return group == GROUP_BLOCKED || group == GROUP_NEVER ? SECTION_BLOCKED : SECTION_QUEUED;
}

static bool is_planned(const struct decision *decision)
{
    return decision->kind == DECISION_RESERVE || decision->kind == DECISION_START;
}

struct task_map view_job_map(const struct view *view, uint32_t job)
{
    const struct decision *decision = &view->plan->decisions[job];
    if (view->snapshot->jobs[job].state != JOB_PENDING)
        return view->snapshot->jobs[job].map;
    return is_planned(decision) ? decision->map : (struct task_map){0};
}

static int64_t planned_seconds(const struct job *job, const struct decision *decision)
{
    return decision->limit_seconds  ? decision->limit_seconds
           : job->min_limit_seconds ? job->min_limit_seconds
                                    : job->limit_seconds;
}

struct job_period view_job_period(const struct view *view, uint32_t index)
{
    const struct job *job = &view->snapshot->jobs[index];
    const struct decision *decision = &view->plan->decisions[index];
    int64_t now = view->snapshot->now;
    int64_t next = decision->kind == DECISION_RESERVE ? decision->time : now;
    if (job->state == JOB_PENDING)
        return is_planned(decision)
                   ? (struct job_period){next, next + planned_seconds(job, decision)}
                   : (struct job_period){0};

    int64_t left = job->limit_seconds - job_run_seconds(job, now);
    if (job->state != JOB_SUSPENDED)
        return (struct job_period){job->start_time, job->state == JOB_RUNNING ? now + left : now};
    bool resumes = decision->kind == DECISION_RESERVE || decision->kind == DECISION_RESUME;
    return resumes ? (struct job_period){next, next + left} : (struct job_period){0};
}

static void count_nodes(struct view *view, struct view_counts *counts)
{
    const struct node_use *uses = view_node_uses(view);
    for (uint32_t i = 0; i < view->snapshot->node_count; i++) {
        const struct node *node = &view->snapshot->nodes[i];
        counts->nodes[node->state]++;
        counts->busy_nodes += uses[i].jobs > 0;
        counts->cpus += node->cpus;
        counts->cpus_used += uses[i].cpus;
        counts->cpus_up += node->state < NODE_DRAINED ? node->cpus : uses[i].cpus;
    }
}

const struct view_counts *view_counts(struct view *view)
{
    if (view->counts)
        return view->counts;
    struct view_counts *counts = view->counts = arena_alloc(&view->arena, 1, sizeof *counts);
    for (uint32_t i = 0; i < view->snapshot->job_count; i++) {
        enum job_state state = view_job_state(view, i);
        enum queue_section section = view_section(view, i);
        uint32_t count = 1 + view->snapshot->jobs[i].array_rest;
        counts->jobs[state] += count;
        counts->sections[section] += count;
        counts->listed[section]++;
        counts->waiting[view_job_reason(view, i).code] += state == JOB_PENDING ? count : 0;
    }
    count_nodes(view, counts);
    return counts;
}

struct job_end {
    int64_t time;
    job_id id;
    uint32_t job;
};

static int compare_endings(const void *left, const void *right)
{
    const struct job_end *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void sort_by_end(const struct view *view, uint32_t *jobs, uint32_t count)
{
    struct job_end *endings = xcalloc(count, sizeof *endings);
    for (uint32_t i = 0; i < count; i++) {
        int64_t end = view_job_period(view, jobs[i]).end_time;
        endings[i] =
            (struct job_end){end ? end : TIME_NEVER, view->snapshot->jobs[jobs[i]].id, jobs[i]};
    }
    qsort(endings, count, sizeof *endings, compare_endings);
    for (uint32_t i = 0; i < count; i++)
        jobs[i] = endings[i].job;
    free(endings);
}

const uint32_t *view_job_order(struct view *view, uint32_t *count)
{
    const uint32_t *sizes = view_counts(view)->listed;
    uint32_t next[SECTION_FINISHED + 1] = {0};
    for (enum queue_section section = 0; section < SECTION_FINISHED; section++)
        next[section + 1] = next[section] + sizes[section];
    *count = next[SECTION_FINISHED];
    if (view->job_order)
        return view->job_order;

    uint32_t *order = view->job_order = arena_alloc(&view->arena, *count, sizeof *order);
    for (uint32_t i = 0; i < view->plan->queue_length; i++)
        order[next[view_section(view, view->plan->queue[i])]++] = view->plan->queue[i];
    for (uint32_t i = 0; i < view->snapshot->job_count; i++)
        if (!view->plan->decisions[i].position && view_section(view, i) != SECTION_FINISHED)
            order[next[view_section(view, i)]++] = i;
    sort_by_end(view, order, sizes[SECTION_ACTIVE]);
    return order;
}

/* Node uses are filled in two sweeps. The first, with no arrays yet, only counts. */
static void book(struct node_use *use, struct node_occupant occupant)
{
    if (use->occupants)
        use->occupants[use->occupant_count] = occupant;
    use->occupant_count++;
}

static void book_job(const struct view *view, uint32_t job, struct node_use *uses)
{
    enum job_state state = view_job_state(view, job);
    if (state == JOB_FINISHED)
        return;
    enum occupant_kind kind = state == JOB_PENDING     ? OCCUPANT_PLANNED
                              : state == JOB_SUSPENDED ? OCCUPANT_SUSPENDED
                                                       : OCCUPANT_RUNNING;
    struct task_map map = view_job_map(view, job);
    for (const struct node_share *share = map.shares;
         share && share < END_OF(map.shares, map.count); share++) {
        struct node_use *use = &uses[share->node];
        book(use, (struct node_occupant){kind, job, share->cpus, share->memory_mb});
        use->jobs += kind == OCCUPANT_RUNNING;
        use->cpus += kind == OCCUPANT_RUNNING ? share->cpus : 0;
        use->memory_mb += kind != OCCUPANT_PLANNED ? share->memory_mb : 0;
    }
}

static void book_all(const struct view *view, struct node_use *uses)
{
    const struct snapshot *snapshot = view->snapshot;
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        book_job(view, i, uses);
    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        for (uint32_t k = 0; k < snapshot->reservations[i].share_count; k++) {
            struct reservation_share share = snapshot->reservations[i].shares[k];
            uint32_t cpus = share.cpus ? share.cpus : snapshot->nodes[share.node].cpus;
            book(&uses[share.node],
                 (struct node_occupant){OCCUPANT_RESERVATION, i, cpus, share.memory_mb});
        }
    }
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        for (uint32_t k = 0; k < snapshot->partitions[i].node_count; k++) {
            struct node_use *use = &uses[snapshot->partitions[i].nodes[k]];
            if (use->partitions)
                use->partitions[use->partition_count] = i;
            use->partition_count++;
        }
    }
}

const struct node_use *view_node_uses(struct view *view)
{
    if (view->node_uses)
        return view->node_uses;
    struct arena *arena = &view->arena;
    struct node_use *uses = arena_alloc(arena, view->snapshot->node_count, sizeof *uses);
    book_all(view, uses);
    for (uint32_t i = 0; i < view->snapshot->node_count; i++)
        uses[i] = (struct node_use){
            .occupants = arena_alloc(arena, uses[i].occupant_count, sizeof(struct node_occupant)),
            .partitions = arena_alloc(arena, uses[i].partition_count, sizeof(uint32_t)),
        };
    book_all(view, uses);
    return view->node_uses = uses;
}

bool view_find_node(struct view *view, const char *name, uint32_t *node)
{
    const struct snapshot *snapshot = view->snapshot;
    if (!view->node_by_name) {
        for (uint32_t i = 0; i < snapshot->node_count; i++)
            if (snapshot->nodes[i].name > view->last_node_name)
                view->last_node_name = snapshot->nodes[i].name;
        view->node_by_name = arena_alloc(&view->arena, view->last_node_name + 1, sizeof(uint32_t));
        for (uint32_t i = 0; i < snapshot->node_count; i++)
            view->node_by_name[snapshot->nodes[i].name] = i + 1;
    }
    name_id id = names_find(snapshot->names, name);
    if (id > view->last_node_name || !view->node_by_name[id])
        return false;
    *node = view->node_by_name[id] - 1;
    return true;
}
