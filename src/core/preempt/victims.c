#include "core/preempt/victims.h"

#include <stdlib.h>

/* What it would take to make room on one node. */
struct prospect {
    struct offer offer;
    double cost;
    double highest_priority;
    uint32_t victim_count;
};

struct hunt {
    struct pass *pass;
    uint32_t preemptor;
    const struct need *need;
    unsigned parts;
    struct prospect *prospects;
    uint32_t prospect_count;
    uint32_t *tasks; /* by node, as things stand */
    struct victims on_node;
};

static enum booking_kind kind_held_by(const struct pass *pass, uint32_t job)
{
    return pass_job(pass, job)->state == JOB_RUNNING ? BOOKED_RUNNING : BOOKED_CLAIM;
}

static void give_up_on_node(struct pass *pass, uint32_t job, uint32_t node, unsigned parts)
{
    enum booking_kind kind = kind_held_by(pass, job);
    unsigned held = kind == BOOKED_RUNNING ? PART_BOTH : PART_COMPUTE;
    booking_set_parts(&pass->cluster, booking_find(&pass->cluster, node, job, kind), held & ~parts);
    pass->preemption_work++;
}

void victim_give_up(struct pass *pass, uint32_t job, unsigned parts)
{
    struct task_map map = pass_job(pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++)
        give_up_on_node(pass, job, map.shares[i].node, parts);
}

static bool may_take(const struct hunt *hunt, const struct booking *booking)
{
    const struct pass *pass = hunt->pass;
    const struct entry *entry = &pass->entries[booking->job];
    if (!(booking->parts & PART_COMPUTE) || !entry->tenure || !entry->tenure->preemptible ||
        entry->action || booking->kind != kind_held_by(pass, booking->job) ||
        entry->tenure->spared_from == hunt->preemptor + 1)
        return false;
    double own = pass_decision(pass, booking->job)->priority;
    double theirs = pass_decision(pass, hunt->preemptor)->priority;
    /* Two preemptors of equal priority would take turns for ever. */
    return entry->option.identity->flags & FLAG_PREEMPTOR ? own < theirs : own <= theirs;
}

/* Cheapest first: jobs that are suspended already, then by priority, then by the work disturbed. */
static int compare_victims(const void *left, const void *right, void *context)
{
    const struct pass *pass = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct job *first = pass_job(pass, a), *second = pass_job(pass, b);
    const struct decision *one = pass_decision(pass, a), *other = pass_decision(pass, b);
    if (first->state != second->state)
        return first->state == JOB_SUSPENDED ? -1 : 1;
    if (one->priority != other->priority)
        return COMPARE(one->priority, other->priority);
    if (one->size->cpus != other->size->cpus)
        return COMPARE(one->size->cpus, other->size->cpus);
    if (first->start_time != second->start_time)
        return COMPARE(second->start_time, first->start_time);
    return COMPARE(second->id, first->id);
}

static void sort_victims(struct pass *pass, struct victims *victims)
{
    if (victims->count > 1)
        qsort_r(victims->jobs, victims->count, sizeof *victims->jobs, compare_victims, pass);
}

static void list_on_node(struct hunt *hunt, uint32_t node)
{
    hunt->on_node.count = 0;
    const struct booking *booking = hunt->pass->cluster.hosts[node].bookings;
    for (; booking; booking = booking->next)
        if (may_take(hunt, booking))
            *APPEND(hunt->on_node.jobs, hunt->on_node.count) = booking->job;
    sort_victims(hunt->pass, &hunt->on_node);
}

static uint32_t tasks_on(struct hunt *hunt, uint32_t node)
{
    return room_at(&hunt->pass->cluster, hunt->need, node, hunt->pass->cluster.now).tasks;
}

/* Lets the node's victims go one by one, then puts them all back. */
static struct prospect survey_node(struct hunt *hunt, uint32_t node)
{
    struct pass *pass = hunt->pass;
    struct node_version version = pass->cluster.versions[node];
    uint32_t gone = 0;
    hunt->tasks[node] = tasks_on(hunt, node);
    struct prospect best = {.offer = {node, hunt->tasks[node]}};
    double cost = 0;
    list_on_node(hunt, node);
    while (gone < hunt->on_node.count && best.offer.tasks < hunt->need->shape->most_tasks) {
        uint32_t job = hunt->on_node.jobs[gone++];
        const struct decision *victim = pass_decision(pass, job);
        give_up_on_node(pass, job, node, hunt->parts);
        if (pass_job(pass, job)->state == JOB_RUNNING)
            cost += (victim->priority > 1 ? victim->priority : 1) * victim->size->cpus;
        uint32_t tasks = tasks_on(hunt, node);
        if (tasks > best.offer.tasks)
            best = (struct prospect){{node, tasks}, cost / tasks, victim->priority, gone};
    }
    while (gone > 0)
        give_up_on_node(pass, hunt->on_node.jobs[--gone], node, 0);
    pass->cluster.versions[node] = version;
    return best;
}

static int compare_prospects(const void *left, const void *right, void *order)
{
    const struct prospect *a = left, *b = right;
    if (a->cost != b->cost)
        return COMPARE(a->cost, b->cost);
    if (a->highest_priority != b->highest_priority)
        return COMPARE(a->highest_priority, b->highest_priority);
    if (a->victim_count != b->victim_count)
        return COMPARE(a->victim_count, b->victim_count);
    return node_order_compare(order, a->offer.node, b->offer.node);
}

static void survey(struct hunt *hunt, const uint64_t *nodes)
{
    struct cluster *cluster = &hunt->pass->cluster;
    uint32_t growth = cluster->growth;
    BITMAP_EACH (node, nodes, cluster->words) {
        struct prospect prospect = survey_node(hunt, node);
        if (prospect.offer.tasks)
            hunt->prospects[hunt->prospect_count++] = prospect;
    }
    cluster->growth = growth;
    hunt->pass->preemption_work += cluster->node_count;
    qsort_r(hunt->prospects, hunt->prospect_count, sizeof *hunt->prospects, compare_prospects,
            &hunt->pass->order);
}

/* On the nodes as they stand, or as they would be without their victims. */
static bool fits(struct hunt *hunt, bool hoped, struct task_map *map)
{
    struct pass *pass = hunt->pass;
    uint32_t count = 0;
    for (uint32_t i = 0; i < hunt->prospect_count; i++) {
        struct offer offer = hunt->prospects[i].offer;
        if (!hoped)
            offer.tasks = hunt->tasks[offer.node];
        if (offer.tasks)
            pass->scratch_offers[count++] = offer;
    }
    /* Slurm's own order can only be worked out on nodes that really are free, as only a start now
     * has to follow it. */
    return taskmap_build(&pass->space, &pass->cluster, hunt->need, pass->cluster.now + hoped,
                         pass->scratch_offers, count, map) == PLACED;
}

static void set_given_up(struct hunt *hunt, uint32_t job, unsigned parts)
{
    victim_give_up(hunt->pass, job, parts);
    struct task_map map = pass_job(hunt->pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++)
        hunt->tasks[map.shares[i].node] = tasks_on(hunt, map.shares[i].node);
}

static void clear_nodes(struct hunt *hunt, struct task_map map, struct victims *victims)
{
    for (uint32_t i = 0; i < map.count; i++) {
        list_on_node(hunt, map.shares[i].node);
        for (uint32_t v = 0; v < hunt->on_node.count; v++) {
            set_given_up(hunt, hunt->on_node.jobs[v], hunt->parts);
            *APPEND(victims->jobs, victims->count) = hunt->on_node.jobs[v];
        }
    }
}

/* Dearest first, gives each victim its place back if the job fits without it. Slurm's own order can
 * make a victim necessary only because of another, so this repeats until none is spared. */
static void spare_the_unnecessary(struct hunt *hunt, struct victims *victims)
{
    struct task_map map;
    sort_victims(hunt->pass, victims);
    for (uint32_t before = victims->count + 1; victims->count < before;) {
        before = victims->count;
        for (uint32_t i = victims->count; i-- > 0;) {
            set_given_up(hunt, victims->jobs[i], 0);
            if (fits(hunt, false, &map))
                victims->jobs[i] = NO_JOB;
            else
                set_given_up(hunt, victims->jobs[i], hunt->parts);
        }
        victims->count = 0;
        for (uint32_t i = 0; i < before; i++)
            if (victims->jobs[i] != NO_JOB)
                victims->jobs[victims->count++] = victims->jobs[i];
    }
}

bool victims_find(struct pass *pass, uint32_t preemptor, const struct need *need,
                  const uint64_t *nodes, unsigned parts, struct victims *victims,
                  struct task_map *map)
{
    struct hunt hunt = {.pass = pass, .preemptor = preemptor, .need = need, .parts = parts};
    hunt.prospects = xcalloc(pass->cluster.node_count, sizeof *hunt.prospects);
    hunt.tasks = xcalloc(pass->cluster.node_count, sizeof *hunt.tasks);
    *victims = (struct victims){0};

    survey(&hunt, nodes);
    bool found = fits(&hunt, true, map);
    if (found) {
        clear_nodes(&hunt, *map, victims);
        spare_the_unnecessary(&hunt, victims);
        found = fits(&hunt, false, map);
    }
    if (!found) {
        while (victims->count > 0)
            victim_give_up(pass, victims->jobs[--victims->count], 0);
        free(victims->jobs);
    }
    free(hunt.on_node.jobs);
    free(hunt.tasks);
    free(hunt.prospects);
    return found;
}
