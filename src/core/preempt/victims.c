/* Preemption should disturb as little work as possible, but trying every set of victims would take
 * too long. So this file uses three steps. First, for each node, it works out how many of the
 * preemptor's tasks would fit if victims left, and the cost per task. A victim costs its priority
 * multiplied by all its CPUs, also those on other nodes. Second, it places the preemptor on the
 * cheapest nodes, and takes every possible victim there. Third, it gives back each victim that is
 * not needed, the most expensive first.
 *
 * Example: the preemptor is `-N1 -n4`, and all victims have priority 1. Node n1 has 8 CPUs, and
 * runs job A on 4 of them and jobs B and C on 2 each. Node n2 runs part of a job with 64 CPUs. n1
 * is cheaper, so A, B and C are taken. A is given back, because the preemptor still fits. B and C
 * are both needed, so they are the victims.
 *
 * Under Slurm's rules, a victim's tier or QOS priority stands for its priority. And the search is
 * made again for the fewest victims, with the largest taken first. In the example that gives A
 * alone. This second choice is used unless it costs over twice the CPUs, or a higher rank. With
 * strict_order or youngest_first, a node whose victims rank lower is better whatever they cost.
 *
 * Slurm ends a heterogeneous job as a whole. So during a search one component stands for all. */
#include "core/preempt/victims.h"

#include <stdlib.h>

#include "core/preempt/slurm_rules.h"

/* What it would take to make room on one node. */
struct candidate_node {
    struct node_candidate candidate;
    double cost;
    double highest_priority;
    uint32_t victim_count;
};

struct victim_search {
    struct pass *pass;
    uint32_t preemptor;
    const struct select_request *select;
    unsigned parts;
    bool wants_fewest; /* rather than the cheapest */
    const char *named; /* the only jobs that may be taken, or NULL */
    struct candidate_node *candidates;
    uint32_t candidate_count;
    struct node_candidate *room; /* by node, as things stand */
    struct victims on_node;
};

static enum alloc_kind kind_held_by(const struct pass *pass, uint32_t job)
{
    return pass_job(pass, job)->state == JOB_RUNNING ? ALLOC_RUNNING : ALLOC_RESUME;
}

static void give_up_on_node(struct pass *pass, uint32_t job, uint32_t node, unsigned parts)
{
    enum alloc_kind kind = kind_held_by(pass, job);
    unsigned held = kind == ALLOC_RUNNING ? ALLOC_ALL : ALLOC_CPUS;
    if (parts == PARTS_BY_METHOD)
        parts =
            pass->job_scheds[job].running_job->method == PREEMPT_SUSPEND ? ALLOC_CPUS : ALLOC_ALL;
    allocation_set_parts(&pass->cluster, allocation_find(&pass->cluster, node, job, kind),
                         held & ~parts);
    pass->preemption->work++;
}

void victim_give_up(struct pass *pass, uint32_t job, unsigned parts)
{
    struct task_map map = pass_job(pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++)
        give_up_on_node(pass, job, map.shares[i].node, parts);
}

void victims_rollback(struct pass *pass, const struct trial *trial, struct victims *victims)
{
    cluster_rollback(&pass->cluster, trial);
    for (uint32_t i = 0; i < victims->count; i++)
        pass->preemption->work += pass_job(pass, victims->jobs[i])->map.count;
    free(victims->jobs);
}

static uint32_t next_component(const struct pass *pass, uint32_t job, uint32_t first)
{
    uint32_t next = pass->job_scheds[job].running_job->next_component;
    return next == first ? NO_JOB : next;
}

/* The job, and then its other components if it is heterogeneous. */
#define EACH_COMPONENT(part, pass, job)                                                            \
    for (uint32_t part = (job); (part) != NO_JOB; (part) = next_component(pass, part, job))

static bool may_take_job(const struct victim_search *search, uint32_t job)
{
    const struct pass *pass = search->pass;
    const struct job_sched *sched = &pass->job_scheds[job];
    if (!sched->running_job->preemptible || sched->action ||
        sched->running_job->exempt_from == search->preemptor + 1)
        return false;
    if (pass->preemption->slurm_rules)
        return slurm_rules_allow(pass, pass->preemption->slurm_rules, search->preemptor,
                                 search->select->shape->key.partition, job);
    double own = pass_decision(pass, job)->priority;
    double theirs = pass_decision(pass, search->preemptor)->priority;
    /* Two preemptors with equal priority would preempt each other forever. */
    if (sched->job_part.creds->flags & FLAG_PREEMPTOR)
        return own < theirs;
    /* Slurm's priority mostly favors the older job, which would protect every victim. */
    return own <= theirs ||
           priority_is_slurms(&pass->cluster.policy->priority, &pass->cluster.snapshot->slurm);
}

static bool may_take(const struct victim_search *search, const struct node_alloc *alloc)
{
    const struct pass *pass = search->pass;
    if (!(alloc->parts & ALLOC_CPUS) || !pass->job_scheds[alloc->job].running_job ||
        alloc->kind != kind_held_by(pass, alloc->job))
        return false;
    EACH_COMPONENT (part, pass, alloc->job)
        if (!may_take_job(search, part))
            return false;
    return true;
}

static int64_t cpus_lost(const struct pass *pass, uint32_t job)
{
    int64_t cpus = 0;
    EACH_COMPONENT (part, pass, job)
        cpus += pass_decision(pass, part)->size->cpus;
    return cpus;
}

static double rank_of(const struct pass *pass, uint32_t job)
{
    return pass->job_scheds[job].running_job->victim_rank;
}

/* Whether the job is suspended already, or is ending for another preemptor. */
static bool costs_nothing(const struct pass *pass, uint32_t job)
{
    return pass_job(pass, job)->state != JOB_RUNNING ||
           (pass->preemption->slurm_rules && rank_of(pass, job) == 0);
}

static double cost_of(const struct victim_search *search, uint32_t job)
{
    const struct job_size *size = pass_decision(search->pass, job)->size;
    double rank = rank_of(search->pass, job);
    if (costs_nothing(search->pass, job))
        return 0;
    /* One victim may make room on several of the preemptor's nodes. */
    if (search->wants_fewest)
        return 1.0 / max32(min32(size->nodes, search->select->shape->size.nodes), 1);
    return (rank > 1 ? rank : 1) * (double)cpus_lost(search->pass, job);
}

/* Cheapest first: jobs that are already suspended, then lower priority, fewer CPUs and later
 * start. */
static int compare_victims(const void *left, const void *right, void *context)
{
    const struct victim_search *search = context;
    const struct pass *pass = search->pass;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct job *first = pass_job(pass, a), *second = pass_job(pass, b);
    if (first->state != second->state)
        return first->state == JOB_SUSPENDED ? -1 : 1;
    if (rank_of(pass, a) != rank_of(pass, b))
        return COMPARE(rank_of(pass, a), rank_of(pass, b));
    int64_t one = cpus_lost(pass, a), other = cpus_lost(pass, b);
    if (one != other)
        return COMPARE(one, other) * (search->wants_fewest ? -1 : 1);
    if (first->start_time != second->start_time)
        return COMPARE(second->start_time, first->start_time);
    return COMPARE(second->id, first->id);
}

static void sort_victims(struct victim_search *search, struct victims *victims)
{
    if (victims->count > 1)
        qsort_r(victims->jobs, victims->count, sizeof *victims->jobs, compare_victims, search);
}

/* Slurm names a heterogeneous job by its first component. */
static bool is_named(const struct victim_search *search, uint32_t index)
{
    const struct job *job = pass_job(search->pass, index);
    return !search->named ||
           list_contains(
               search->named,
               job_id_text(job->het_leader ? job_id_plain(job->het_leader) : job->id).text);
}

static void list_on_node(struct victim_search *search, uint32_t node)
{
    search->on_node.count = 0;
    const struct node_alloc *alloc = search->pass->cluster.node_states[node].allocs;
    for (; alloc; alloc = alloc->next)
        if (may_take(search, alloc) && is_named(search, alloc->job))
            *APPEND(search->on_node.jobs, search->on_node.count) = alloc->job;
    sort_victims(search, &search->on_node);
}

static struct node_candidate room_on(struct victim_search *search, uint32_t node)
{
    return node_avail_candidate(&search->pass->cluster, search->select, node,
                                search->pass->cluster.now);
}

/* Removes the node's victims one by one to see what that gains, and then restores them all. */
static struct candidate_node collect_candidate(struct victim_search *search, uint32_t node)
{
    struct pass *pass = search->pass;
    struct trial trial = cluster_begin(&pass->cluster);
    uint32_t gone = 0;
    search->room[node] = room_on(search, node);
    struct candidate_node best = {.candidate = search->room[node]};
    double cost = 0;
    list_on_node(search, node);
    while (gone < search->on_node.count &&
           (best.candidate.tasks < search->select->shape->most_tasks ||
            best.candidate.gres < search->select->shape->split_gres)) {
        uint32_t job = search->on_node.jobs[gone++];
        give_up_on_node(pass, job, node, search->parts);
        cost += cost_of(search, job);
        struct node_candidate room = room_on(search, node);
        if (room.tasks > best.candidate.tasks || room.gres > best.candidate.gres)
            best = (struct candidate_node){room, cost / room.tasks, rank_of(pass, job), gone};
    }
    cluster_rollback(&pass->cluster, &trial);
    pass->preemption->work += gone;
    return best;
}

static int compare_candidates(const void *left, const void *right, void *context)
{
    const struct pass *pass = context;
    const struct candidate_node *a = left, *b = right;
    bool rank_decides = pass->preemption->slurm_rules &&
                        pass->cluster.snapshot->slurm.victim_order != SLURM_VICTIMS_FEWEST &&
                        a->highest_priority != b->highest_priority;
    if (a->cost != b->cost && !rank_decides)
        return COMPARE(a->cost, b->cost);
    if (a->highest_priority != b->highest_priority)
        return COMPARE(a->highest_priority, b->highest_priority);
    if (a->victim_count != b->victim_count)
        return COMPARE(a->victim_count, b->victim_count);
    return node_order_compare(&pass->order, a->candidate.node, b->candidate.node);
}

static void collect_candidates(struct victim_search *search, const uint64_t *nodes)
{
    struct cluster *cluster = &search->pass->cluster;
    const uint64_t *useful = search->pass->preemption->useful_nodes;
    BITMAP_EACH (node, nodes, cluster->bitmap_words) {
        if (useful && !bitmap_has(useful, node))
            continue;
        search->pass->preemption->work += useful != NULL;
        struct candidate_node candidate = collect_candidate(search, node);
        if (candidate.candidate.tasks)
            search->candidates[search->candidate_count++] = candidate;
    }
    search->pass->preemption->work += useful ? cluster->bitmap_words : cluster->node_count;
    qsort_r(search->candidates, search->candidate_count, sizeof *search->candidates,
            compare_candidates, search->pass);
}

/* Whether the preemptor fits on what is free now or, with `hoped`, on what would be free without
 * the possible victims. */
static bool fits(struct victim_search *search, bool hoped, struct task_map *map)
{
    struct pass *pass = search->pass;
    uint32_t count = 0;
    for (uint32_t i = 0; i < search->candidate_count; i++) {
        struct node_candidate candidate = search->candidates[i].candidate;
        if (!hoped)
            candidate = search->room[candidate.node];
        if (candidate.tasks)
            pass->scratch_candidates[count++] = candidate;
    }
    return taskmap_build(&pass->space, &pass->cluster, search->select->shape,
                         pass->scratch_candidates, count, map);
}

static void set_given_up(struct victim_search *search, uint32_t job, unsigned parts)
{
    EACH_COMPONENT (part, search->pass, job) {
        victim_give_up(search->pass, part, parts);
        struct task_map map = pass_job(search->pass, part)->map;
        for (uint32_t i = 0; i < map.count; i++)
            search->room[map.shares[i].node] = room_on(search, map.shares[i].node);
    }
}

static void clear_nodes(struct victim_search *search, struct task_map map, struct victims *victims)
{
    for (uint32_t i = 0; i < map.count; i++) {
        list_on_node(search, map.shares[i].node);
        for (uint32_t v = 0; v < search->on_node.count; v++) {
            uint32_t job = search->on_node.jobs[v];
            /* It may have gone with another component on this node. */
            if (pass_job(search->pass, job)->het_leader &&
                !may_take(search, allocation_find(&search->pass->cluster, map.shares[i].node, job,
                                                  kind_held_by(search->pass, job))))
                continue;
            set_given_up(search, job, search->parts);
            *APPEND(victims->jobs, victims->count) = job;
        }
    }
}

/* Gives each victim its resources back if the preemptor fits without them, the most expensive
 * first. Whether one victim is needed can depend on the others, so this repeats until no more are
 * given back. */
static void spare_the_unnecessary(struct victim_search *search, struct victims *victims)
{
    struct task_map map;
    sort_victims(search, victims);
    for (uint32_t before = victims->count + 1; victims->count < before;) {
        before = victims->count;
        for (uint32_t i = victims->count; i-- > 0;) {
            set_given_up(search, victims->jobs[i], 0);
            if (fits(search, false, &map))
                victims->jobs[i] = NO_JOB;
            else
                set_given_up(search, victims->jobs[i], search->parts);
        }
        victims->count = 0;
        for (uint32_t i = 0; i < before; i++)
            if (victims->jobs[i] != NO_JOB)
                victims->jobs[victims->count++] = victims->jobs[i];
    }
}

static bool search_once(struct victim_search search, const uint64_t *nodes, struct victims *victims,
                        struct task_map *map)
{
    struct pass *pass = search.pass;
    search.candidates = xcalloc(pass->cluster.node_count, sizeof *search.candidates);
    search.room = xcalloc(pass->cluster.node_count, sizeof *search.room);
    *victims = (struct victims){0};

    collect_candidates(&search, nodes);
    bool found = fits(&search, true, map);
    if (found) {
        clear_nodes(&search, *map, victims);
        spare_the_unnecessary(&search, victims);
        found = fits(&search, false, map);
    }
    free(search.on_node.jobs);
    free(search.room);
    free(search.candidates);
    return found;
}

/* What a set of victims would lose. */
struct loss {
    uint32_t jobs;
    int64_t cpus;
    double highest_rank;
};

static struct loss loss_of(const struct pass *pass, const struct victims *victims)
{
    struct loss loss = {0};
    for (uint32_t i = 0; i < victims->count; i++) {
        uint32_t job = victims->jobs[i];
        if (costs_nothing(pass, job))
            continue;
        loss.jobs++;
        loss.cpus += cpus_lost(pass, job);
        if (rank_of(pass, job) > loss.highest_rank)
            loss.highest_rank = rank_of(pass, job);
    }
    return loss;
}

static void add_other_components(const struct pass *pass, struct victims *victims)
{
    for (uint32_t i = 0, count = victims->count; i < count; i++) {
        uint32_t job = victims->jobs[i];
        EACH_COMPONENT (part, pass, job)
            if (part != job)
                *APPEND(victims->jobs, victims->count) = part;
    }
}

bool victims_find(struct pass *pass, uint32_t preemptor, const struct select_request *select,
                  const uint64_t *nodes, unsigned parts, struct victims *victims,
                  struct task_map *map)
{
    struct victim_search search = {
        .pass = pass, .preemptor = preemptor, .select = select, .parts = parts};
    if (!pass->preemption->slurm_rules)
        return search_once(search, nodes, victims, map);

    struct trial trial = cluster_begin(&pass->cluster);
    bool found = search_once(search, nodes, victims, map);
    struct loss cheapest = loss_of(pass, victims);
    if (found && cheapest.jobs > 1) {
        victims_rollback(pass, &trial, victims);
        trial = cluster_begin(&pass->cluster);
        search.wants_fewest = true;
        found = search_once(search, nodes, victims, map);
        struct loss fewest = loss_of(pass, victims);
        if (!found || fewest.jobs >= cheapest.jobs || fewest.cpus > 2 * cheapest.cpus ||
            fewest.highest_rank > cheapest.highest_rank) {
            victims_rollback(pass, &trial, victims);
            trial = cluster_begin(&pass->cluster);
            search.wants_fewest = false;
            found = search_once(search, nodes, victims, map);
        }
    }
    cluster_commit(&pass->cluster, &trial);
    add_other_components(pass, victims);
    return found;
}

bool victims_take_slurms(struct pass *pass, uint32_t preemptor, const struct select_request *select,
                         const struct slurm_choice *choice, struct victims *victims,
                         struct task_map *map)
{
    struct victim_search search = {.pass = pass,
                                   .preemptor = preemptor,
                                   .select = select,
                                   .parts = PARTS_BY_METHOD,
                                   .named = cluster_text(&pass->cluster, choice->victims),
                                   .room = xcalloc(pass->cluster.node_count, sizeof *search.room)};
    *victims = (struct victims){0};
    clear_nodes(&search, choice->map, victims);
    add_other_components(pass, victims);
    bool fits = victims->count > 0;
    for (uint32_t i = 0; i < choice->map.count; i++) {
        uint32_t node = choice->map.shares[i].node;
        pass->scratch_candidates[i] = room_on(&search, node);
        fits &=
            bitmap_has(select->shape->eligible->nodes, node) && pass->scratch_candidates[i].tasks;
    }
    free(search.on_node.jobs);
    free(search.room);
    struct shape on_all = *select->shape;
    on_all.min_nodes = on_all.max_nodes = choice->map.count;
    return fits && taskmap_build(&pass->space, &pass->cluster, &on_all, pass->scratch_candidates,
                                 choice->map.count, map);
}
