#include "core/resources/allocation.h"

#include <string.h>

#include "core/resources/trial.h"

static const int64_t *amounts_of(struct cluster *cluster, const struct node_alloc *alloc,
                                 unsigned parts)
{
    const struct node_share *share = alloc->share;
    const struct node_state *node_state = &cluster->node_states[share->node];
    int64_t *row = cluster->row;
    bool cpus_part = parts & ALLOC_CPUS, mem_gres_part = parts & ALLOC_MEM_GRES;
    bool whole = alloc->kind == ALLOC_RESERVED && cluster->policy->reserves_whole_nodes;
    row[STEP_CPUS] = !cpus_part ? 0 : whole ? node_state->cpus : share->cpus;
    row[STEP_SLOTS] = !cpus_part ? 0 : alloc->alloc_owner->alone ? node_state->slots : 1;
    row[STEP_MEMORY] = mem_gres_part && node_state->memory_mb ? share->memory_mb : 0;
    row[STEP_RESUMES] = 0;
    if (node_state->gres->count == 0)
        return row;
    memset(row + STEP_GRES, 0, node_state->gres->count * sizeof *row);
    for (uint32_t i = 0; mem_gres_part && i < alloc->gres->count; i++) {
        const struct resource *gres = &alloc->gres->items[i];
        uint32_t column = node_gres_column(node_state, gres->word);
        if (column)
            row[column] = resource_amount(gres, share->tasks, share->job_gres);
    }
    if (node_state->part_column)
        row[node_state->part_column] +=
            product(row[node_state->gpu_column], node_state->parts_per_gpu);
    return row;
}

/* A step that is made by splitting is a copy of the one before it, so the marks must be set
 * again. */
static void mark_resume_resvs(struct node_state *node_state)
{
    struct profile *profile = &node_state->profile;
    for (uint32_t index = 0; index < profile->steps; index++)
        profile_step(profile, index)[STEP_RESUMES] = 0;
    for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next)
        if (alloc->kind == ALLOC_RESUME && alloc->parts)
            profile_step(profile, profile_find(profile, alloc->start))[STEP_RESUMES]++;
}

static void count_allocation(struct cluster *cluster, const struct node_alloc *alloc, int sign)
{
    struct node_state *node_state = &cluster->node_states[alloc->share->node];
    node_state->allocated_cpus += (uint32_t)sign * alloc->share->cpus;
    node_state->running_jobs += (uint32_t)sign;
    if (alloc->alloc_owner->own_user || node_state->policy->access == ACCESS_SINGLE_USER)
        cluster->owners[alloc->share->node] = sign > 0 ? alloc->alloc_owner->user : NULL;
}

static void change(struct cluster *cluster, const struct node_alloc *alloc, unsigned parts,
                   int sign)
{
    if (!parts)
        return;
    struct node_state *node_state = &cluster->node_states[alloc->share->node];
    profile_change(&node_state->profile, &cluster->arena, alloc->start, alloc->end,
                   amounts_of(cluster, alloc, parts), sign);
    if (parts & ALLOC_CPUS && alloc->kind <= ALLOC_STARTED)
        count_allocation(cluster, alloc, -sign);
    if (node_state->suspended_jobs)
        mark_resume_resvs(node_state);
    cluster->versions[alloc->share->node].changes++;
    if (sign > 0)
        trial_note_release(cluster, alloc->share->node);
}

void allocation_set_parts(struct cluster *cluster, struct node_alloc *alloc, unsigned parts)
{
    unsigned before = alloc->parts;
    trial_save_node(cluster, alloc->share->node);
    TRIAL_SAVE(cluster, alloc->parts);
    alloc->parts = (uint8_t)parts;
    change(cluster, alloc, before & ~parts, 1);
    change(cluster, alloc, parts & ~before, -1);
}

struct user_nodes {
    const struct credential *user;
    struct user_node {
        const struct user_node *next;
        uint32_t node;
    } * first;
};

static void note_user_node(struct cluster *cluster, const struct credential *user, uint32_t node)
{
    for (const struct node_alloc *alloc = cluster->node_states[node].allocs; alloc;
         alloc = alloc->next)
        if (alloc->alloc_owner->user == user)
            return;
    bool is_new;
    struct user_nodes *nodes =
        cluster_memo_get(cluster, &cluster->single_user_nodes, (const void *)&user, sizeof(void *),
                         sizeof *nodes, &is_new);
    TRIAL_SAVE(cluster, *nodes);
    nodes->first = arena_copy(&cluster->arena, &(struct user_node){nodes->first, node}, 1,
                              sizeof *nodes->first);
}

void allocation_add_nodes_of(const struct cluster *cluster, const struct credential *user,
                             uint64_t *nodes)
{
    const struct user_nodes *known =
        memo_find(&cluster->single_user_nodes, (const void *)&user, sizeof(void *));
    for (const struct user_node *item = known ? known->first : NULL; item; item = item->next)
        bitmap_add(nodes, item->node);
}

void allocation_add(struct cluster *cluster, const struct node_alloc *alloc)
{
    struct node_state *node_state = &cluster->node_states[alloc->share->node];
    struct node_alloc *copy = arena_copy(&cluster->arena, alloc, 1, sizeof *alloc);
    if (alloc->kind != ALLOC_RUNNING)
        trial_save_node(cluster, alloc->share->node);
    if (node_state->policy->access == ACCESS_SINGLE_USER)
        note_user_node(cluster, alloc->alloc_owner->user, alloc->share->node);
    copy->next = node_state->allocs;
    node_state->allocs = copy;
    if (alloc->alloc_owner->own_user) {
        TRIAL_SAVE(cluster, cluster->has_user_rules);
        node_state->has_user_rules = cluster->has_user_rules = true;
    }
    if (alloc->kind == ALLOC_RUNNING) {
        profile_take_until(&node_state->profile, &cluster->arena, alloc->end,
                           amounts_of(cluster, alloc, alloc->parts));
        count_allocation(cluster, alloc, 1);
    } else {
        change(cluster, copy, copy->parts, -1);
    }
}

void allocation_settle_all(struct cluster *cluster)
{
    for (uint32_t node = 0; node < cluster->node_count; node++)
        profile_settle(&cluster->node_states[node].profile);
}

static struct node_alloc **link_to(const struct cluster *cluster, uint32_t node, uint32_t job,
                                   enum alloc_kind kind)
{
    struct node_alloc **link = &cluster->node_states[node].allocs;
    while (*link && ((*link)->job != job || (*link)->kind != kind))
        link = &(*link)->next;
    return link;
}

struct node_alloc *allocation_find(const struct cluster *cluster, uint32_t node, uint32_t job,
                                   enum alloc_kind kind)
{
    return *link_to(cluster, node, job, kind);
}

void allocation_remove_map(struct cluster *cluster, struct task_map map, uint32_t job,
                           enum alloc_kind kind)
{
    for (uint32_t i = 0; i < map.count; i++) {
        struct node_alloc **link = link_to(cluster, map.shares[i].node, job, kind);
        if (*link) {
            allocation_set_parts(cluster, *link, 0);
            TRIAL_SAVE(cluster, *link);
            *link = (*link)->next;
        }
    }
}
