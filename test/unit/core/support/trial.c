#include "unit/core/support/trial.h"

#include <stdlib.h>

#include <wikisched/core/check.h>

enum {
    MOST_NODES = 8
};

static struct {
    struct arena arena;
    struct snapshot snapshot;
    struct plan plan;
} trial;

void trial_begin(void)
{
    uint32_t jobs = site.snapshot->job_count;
    arena_clear(&trial.arena);
    trial.snapshot = *site.snapshot;
    trial.snapshot.jobs = arena_copy(&trial.arena, site.snapshot->jobs, jobs, sizeof(struct job));
    trial.plan = *site.plan;
    trial.plan.snapshot = &trial.snapshot;
    trial.plan.decisions =
        arena_copy(&trial.arena, site.plan->decisions, jobs, sizeof(struct decision));
    trial.plan.actions = arena_alloc(&trial.arena, jobs + 1, sizeof(struct action));
    for (uint32_t i = 0; i < site.plan->action_count; i++)
        trial.plan.actions[i] = site.plan->actions[i];
}

void trial_drop(uint32_t job)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < trial.plan.action_count; i++) {
        struct action action = trial.plan.actions[i];
        if (action.job != job)
            trial.plan.actions[kept++] = action;
        for (uint32_t v = 0; action.job == job && v < action.victim_count; v++)
            trial.plan.decisions[action.victims[v]].kind = DECISION_NONE;
    }
    trial.plan.action_count = kept;
    trial.plan.decisions[job].kind = DECISION_WAIT;
}

void trial_drop_promises(void)
{
    for (uint32_t i = 0; i < trial.snapshot.job_count; i++)
        if (job_at(i)->state == JOB_PENDING && decision_of(i)->kind == DECISION_RESERVE)
            trial_drop(i);
}

void trial_drop_behind(uint32_t job)
{
    for (uint32_t i = decision_of(job)->position; i < site.plan->queue_length; i++)
        trial_drop(site.plan->queue[i]);
}

void trial_spare(uint32_t victim)
{
    for (uint32_t i = 0; i < trial.plan.action_count; i++) {
        struct action *action = &trial.plan.actions[i];
        uint32_t *kept = arena_alloc(&trial.arena, action->victim_count, sizeof *kept), count = 0;
        for (uint32_t v = 0; v < action->victim_count; v++)
            if (action->victims[v] != victim)
                kept[count++] = action->victims[v];
        action->victims = kept;
        action->victim_count = count;
    }
    trial.plan.decisions[victim].kind = DECISION_NONE;
}

void trial_remove(uint32_t job, bool only_suspended)
{
    trial.snapshot.jobs[job].state = only_suspended ? JOB_SUSPENDED : JOB_FINISHED;
}

void trial_drop_reservations(void)
{
    trial.snapshot.reservation_count = 0;
}

void trial_empty_cluster(name_id kept)
{
    trial_drop_reservations();
    for (uint32_t i = 0; i < site.snapshot->reservation_count; i++) {
        struct reservation always = site.snapshot->reservations[i];
        if (always.name != kept)
            continue;
        always.start_time = 0;
        always.end_time = TIME_NEVER;
        trial.snapshot.reservations = arena_copy(&trial.arena, &always, 1, sizeof always);
        trial.snapshot.reservation_count = 1;
    }
    trial.plan.action_count = 0;
    for (uint32_t i = 0; i < trial.snapshot.job_count; i++) {
        trial.snapshot.jobs[i].state = JOB_PENDING;
        trial.snapshot.jobs[i].blocks = 0;
        trial.snapshot.jobs[i].begin_time = 0;
        trial.plan.decisions[i].kind = DECISION_WAIT;
    }
}

bool trial_is_sound(void)
{
    struct text complaint = {0};
    uint32_t job;
    bool sound = plan_check(&trial.plan, &complaint, &job);
    free(complaint.data);
    return sound;
}

/* `tasks` is by node. The checker sees `request` in place of the job's own. */
static bool accepts(uint32_t job, const struct request *request, int64_t time,
                    const uint32_t *tasks)
{
    struct node_share shares[MOST_NODES];
    struct decision *decision = &trial.plan.decisions[job];
    bool now = time == trial.snapshot.now;
    decision->map = (struct task_map){shares, 0};
    for (uint32_t node = 0; node < trial.snapshot.node_count; node++)
        if (tasks[node])
            shares[decision->map.count++] = site_share(request, node, tasks[node]);
    decision->kind = now ? DECISION_START : DECISION_RESERVE;
    decision->time = time;
    trial.snapshot.jobs[job].request = *request;
    trial.plan.actions[trial.plan.action_count] = (struct action){.kind = ACTION_START, .job = job};
    trial.plan.action_count += now;

    bool sound = trial_is_sound();
    trial.plan.action_count -= now;
    trial.snapshot.jobs[job].request = job_at(job)->request;
    decision->kind = DECISION_WAIT;
    return sound;
}

static uint32_t capacity(uint32_t job, int64_t time, uint32_t node)
{
    struct request alone = job_at(job)->request;
    alone.min_nodes = alone.max_nodes = 1;
    alone.required_nodes = alone.constraint = NO_NAME;
    uint32_t tasks[MOST_NODES] = {0};
    do
        alone.tasks = ++tasks[node];
    while (accepts(job, &alone, time, tasks));
    return tasks[node] - 1;
}

/* Whether the job can run on exactly the nodes in the set. */
static bool fits_on(uint32_t job, int64_t time, uint32_t set, const uint32_t *capacities)
{
    const struct request *request = &job_at(job)->request;
    uint32_t tasks[MOST_NODES] = {0}, nodes = trial.snapshot.node_count, total = 0;
    uint32_t least = !request->tasks && request->tasks_per_node ? request->tasks_per_node : 1;
    for (uint32_t node = 0; node < nodes; node++) {
        total += tasks[node] = set >> node & 1 ? least : 0;
        if (tasks[node] > capacities[node])
            return false;
    }
    for (uint32_t node = 0; node < nodes; node++)
        for (; tasks[node] && tasks[node] < capacities[node] && total < request->tasks; total++)
            tasks[node]++;
    return total >= request->tasks && accepts(job, request, time, tasks);
}

/* A bit for each number of nodes that will do, in the first partition where any will. */
static uint32_t node_counts(uint32_t job, int64_t time)
{
    uint32_t nodes = trial.snapshot.node_count, counts = 0;
    cr_assert_leq(nodes, MOST_NODES);
    char *partitions =
        arena_strdup(&trial.arena, snapshot_text(site.snapshot, job_at(job)->request.partitions));
    while (!counts && partitions) {
        trial.plan.decisions[job].partition = strsep(&partitions, ",");
        uint32_t capacities[MOST_NODES] = {0};
        for (uint32_t node = 0; node < nodes; node++)
            capacities[node] = capacity(job, time, node);
        for (uint32_t set = 1; set < 1u << nodes; set++) {
            uint32_t bit = 1u << __builtin_popcount(set);
            if (!(counts & bit) && fits_on(job, time, set, capacities))
                counts |= bit;
        }
    }
    return counts;
}

uint32_t trial_fewest_nodes(uint32_t job, int64_t time)
{
    uint32_t counts = node_counts(job, time);
    return counts ? (uint32_t)__builtin_ctz(counts) : 0;
}

uint32_t trial_most_nodes(uint32_t job, int64_t time)
{
    uint32_t counts = node_counts(job, time);
    return counts ? 31 - (uint32_t)__builtin_clz(counts) : 0;
}
