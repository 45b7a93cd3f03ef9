#include "core/sched/place.h"

#include <stdlib.h>

#include "core/sched/slurm_choice.h"

/* More nodes matter more to a job with a range of nodes than better ones. */
static bool is_too_narrow(const struct shape *shape, const struct placement_set *placement_set)
{
    return placement_set->is_tier && shape->widest;
}

/* `wanted` and `excluded` may be NULL. */
static bool search_placement_set(struct pass *pass, const struct select_request *select,
                                 const struct placement_set *placement_set, const uint64_t *wanted,
                                 const uint64_t *excluded, struct task_map *map)
{
    if (is_too_narrow(select->shape, placement_set))
        return false;
    const uint64_t *nodes = placement_set->nodes;
    uint32_t words = pass->cluster.bitmap_words;
    if (wanted || excluded) {
        nodes = bitmap_copy(pass->scratch_nodes, nodes, words);
        if (wanted)
            bitmap_and(pass->scratch_nodes, wanted, words);
        if (excluded)
            bitmap_and_not(pass->scratch_nodes, excluded, words);
    }
    return search_now(pass->search, select, nodes, map);
}

static bool has_many_sets(const struct eligible_nodes *eligible)
{
    return eligible->placement_set_count - eligible->tier_count > 2;
}

/* Whether the set has enough of the hopeful nodes to be worth a search. `hopeful` may be NULL. */
static bool is_hopeful(const struct shape *shape, const struct placement_set *placement_set,
                       const uint64_t *hopeful)
{
    uint32_t count = 0;
    for (uint32_t word = placement_set->first_word; hopeful && word < placement_set->end_word;
         word++)
        if (placement_set->nodes[word])
            count += (uint32_t)__builtin_popcountll(placement_set->nodes[word] & hopeful[word]);
    return !hopeful ||
           (count >= shape->min_nodes && product(count, shape->most_tasks) >= shape->tasks);
}

static bool search_placement_sets(struct pass *pass, const struct select_request *select,
                                  const uint64_t *wanted, const uint64_t *excluded,
                                  struct task_map *map)
{
    const struct eligible_nodes *eligible = select->shape->eligible;
    /* If the job does not fit on all its nodes together, there is no need to try each of hundreds
     * of node sets. */
    if (has_many_sets(eligible) &&
        !search_placement_set(pass, select, &(struct placement_set){.nodes = eligible->nodes},
                              wanted, excluded, map))
        return false;
    const uint64_t *hopeful =
        has_many_sets(eligible) ? search_hopeful_nodes(pass->search, select, pass->cluster.now + 1)
                                : NULL;
    for (uint32_t i = 0; i < eligible->placement_set_count; i++)
        if (is_hopeful(select->shape, &eligible->placement_sets[i], hopeful) &&
            search_placement_set(pass, select, &eligible->placement_sets[i], wanted, excluded, map))
            return true;
    return false;
}

/* For a job that is too large for its flexible reservation: takes the reservation's nodes, and as
 * few others as will do. */
static bool place_around_reservation(struct pass *pass, const struct select_request *select,
                                     const uint64_t *excluded, struct task_map *map)
{
    if (!search_placement_sets(pass, select, NULL, excluded, map))
        return false;
    const uint64_t *own = select->shape->key.access->preferred_nodes;
    uint32_t words = pass->cluster.bitmap_words, count = 0;
    uint32_t *others = xcalloc(map->count, sizeof *others);
    uint64_t *wanted = xcalloc(words, sizeof *wanted);
    for (uint32_t i = 0; i < map->count; i++)
        if (!bitmap_has(own, map->shares[i].node))
            others[count++] = map->shares[i].node;
    bool placed = false;
    for (uint32_t too_few = 0, enough = count, tried = UINT32_MAX;
         too_few + 1 < enough || tried != enough;) {
        tried = (too_few + enough + 1) / 2;
        bitmap_copy(wanted, own, words);
        for (uint32_t i = 0; i < tried; i++)
            bitmap_add(wanted, others[i]);
        placed = search_placement_sets(pass, select, wanted, excluded, map);
        *(placed ? &enough : &too_few) = tried;
    }
    free(others);
    free(wanted);
    return placed;
}

static bool place_on_preferred(struct pass *pass, const struct job *job,
                               const struct select_request *select, const uint64_t *excluded,
                               struct task_map *map)
{
    struct cluster *cluster = &pass->cluster;
    const struct resv_access *access = select->shape->key.access;
    uint64_t *avoided = NULL;
    if (job->avoided_nodes || access->avoided_nodes) {
        avoided = xcalloc(cluster->bitmap_words, sizeof *avoided);
        if (job->avoided_nodes)
            (void)cluster_read_hosts(cluster, job->avoided_nodes, avoided);
        if (access->avoided_nodes)
            bitmap_or(avoided, access->avoided_nodes, cluster->bitmap_words);
        if (excluded)
            bitmap_or(avoided, excluded, cluster->bitmap_words);
    }
    bool placed =
        (access->preferred_nodes && search_placement_sets(pass, select, access->preferred_nodes,
                                                          avoided ? avoided : excluded, map)) ||
        (access->preferred_nodes && select->shape->key.request.reservation &&
         place_around_reservation(pass, select, avoided ? avoided : excluded, map)) ||
        (avoided && search_placement_sets(pass, select, NULL, avoided, map));
    free(avoided);
    return placed;
}

bool place_now(struct pass *pass, const struct job *job, const struct select_request *select,
               const uint64_t *excluded, struct task_map *map)
{
    enum search_kind search_kind = select->ignores_reservations ? SEARCH_INSTANT : SEARCH_NOW;
    if (search_known_to_fail(pass->search, select, search_kind))
        return false;
    /* As in Slurm, a job shares CPUs only if there are no idle ones. */
    struct select_request unshared = *select;
    unshared.shape = select->shape->unshared;
    if (unshared.shape && place_now(pass, job, &unshared, excluded, map))
        return true;
    if (search_kind == SEARCH_NOW && place_on_preferred(pass, job, select, excluded, map))
        return true;
    bool placed = search_placement_sets(pass, select, NULL, excluded, map);
    if (!placed && !excluded)
        search_note_failure(pass->search, select, search_kind);
    return placed;
}

struct task_map place_keep(struct pass *pass, struct task_map map)
{
    map.shares = arena_copy(&pass->cluster.arena, map.shares, map.count, sizeof *map.shares);
    return map;
}

static bool improve(struct pass *pass, const struct select_request *select,
                    const struct placement_set *placement_set, int64_t from, int64_t before,
                    struct place *best)
{
    struct task_map map;
    int64_t time = search_earliest(pass->search, select, placement_set->nodes, from, before, &map);
    if (time < TIME_NEVER) {
        best->time = time;
        best->map = place_keep(pass, map);
    }
    return time < TIME_NEVER;
}

static void improve_in_sets(struct pass *pass, struct select_request select,
                            const struct job_partition *job_part, int64_t from, struct place *best)
{
    const struct eligible_nodes *eligible = select.shape->eligible;
    bool is_window =
        best->time == pass->cluster.now + pass->plan->snapshot->slurm.bf_window_seconds;
    if (from >= best->time || search_known_to_fail(pass->search, &select, SEARCH_LATER) ||
        (is_window && search_known_to_fail(pass->search, &select, SEARCH_IN_WINDOW)))
        return;
    bool improved = false;
    const uint64_t *hopeful = NULL;
    for (uint32_t i = 0; i < eligible->placement_set_count && from < best->time; i++) {
        const struct placement_set *placement_set = &eligible->placement_sets[i];
        if (placement_set->preferred_only || !is_hopeful(select.shape, placement_set, hopeful) ||
            !improve(pass, &select, placement_set, from, best->time, best))
            continue;
        improved = true;
        if (has_many_sets(eligible))
            hopeful = search_hopeful_nodes(pass->search, &select, best->time);
    }
    if (best->time == TIME_NEVER && from == pass->cluster.now + 1)
        search_note_failure(pass->search, &select, SEARCH_LATER);
    if (is_window && !improved && from == pass->cluster.now + 1)
        search_note_failure(pass->search, &select, SEARCH_IN_WINDOW);
    if (!improved)
        return;
    best->job_part = job_part;
    for (uint32_t i = 0; i < eligible->placement_set_count; i++)
        if (eligible->placement_sets[i].preferred_only &&
            !is_too_narrow(select.shape, &eligible->placement_sets[i]) &&
            improve(pass, &select, &eligible->placement_sets[i], best->time, best->time + 1, best))
            break;
}

void place_earliest(struct pass *pass, const struct job *job, const struct job_partition *job_part,
                    int64_t from, struct place *best)
{
    if (job_part->shape->chooser) {
        slurm_choice_earliest(pass, job, job_part, from, best);
        return;
    }
    struct place own = {.time = min64(best->time, job_too_late(job))};
    struct select_request select = select_request_of(job, job_part);
    improve_in_sets(pass, select, job_part, from, &own);
    select.shape = select.shape->unswitched;
    if (select.shape)
        improve_in_sets(pass, select, job_part, max64(from, job_switch_wait_end(job)), &own);
    if (own.job_part)
        *best = own;
}

static bool lies_in_a_placement_set(const struct eligible_nodes *eligible, struct task_map map)
{
    for (uint32_t i = 0; i < eligible->placement_set_count; i++) {
        uint32_t inside = 0;
        while (inside < map.count &&
               bitmap_has(eligible->placement_sets[i].nodes, map.shares[inside].node))
            inside++;
        if (inside == map.count)
            return true;
    }
    return false;
}

bool place_as_promised(struct pass *pass, const struct job *job,
                       const struct select_request *select, int64_t time, struct task_map *map)
{
    const struct shape *shape = select->shape;
    if (shape->unswitched && time >= job_switch_wait_end(job))
        shape = shape->unswitched;
    if (!job->promised_time || !job->map.count || time >= job_too_late(job) ||
        select->shape->chooser || !lies_in_a_placement_set(shape->eligible, job->map) ||
        licenses_lacking(shape->licenses, time, select->seconds))
        return false;
    /* The request may have changed since, so the map is built again within the old one. */
    for (uint32_t i = 0; i < job->map.count; i++) {
        const struct node_share *share = &job->map.shares[i];
        struct node_candidate candidate =
            node_avail_candidate(&pass->cluster, select, share->node, time);
        candidate.tasks = min32(candidate.tasks, share->tasks);
        if (share->job_gres)
            candidate.gres = min32(candidate.gres, share->job_gres);
        if (candidate.tasks < shape->least_tasks)
            return false;
        pass->scratch_candidates[i] = candidate;
    }
    return taskmap_build(&pass->space, &pass->cluster, shape, pass->scratch_candidates,
                         job->map.count, map);
}

static int64_t allocated_seconds(const struct pass *pass, uint32_t job)
{
    int64_t granted = pass_decision(pass, job)->limit_seconds;
    return granted ? granted : job_seconds(pass_job(pass, job));
}

bool place_on_fewer(struct pass *pass, const struct select_request *select, struct task_map *map)
{
    struct shape fewer = *select->shape;
    if (map->count <= fewer.min_nodes)
        return false;
    fewer.max_nodes = map->count - 1;
    for (uint32_t i = 0; i < map->count; i++)
        pass->scratch_candidates[i] =
            node_avail_candidate(&pass->cluster, select, map->shares[i].node, pass->cluster.now);
    return taskmap_build(&pass->space, &pass->cluster, &fewer, pass->scratch_candidates, map->count,
                         map);
}

void place_allocate(struct pass *pass, uint32_t job, const struct place *place,
                    enum alloc_kind kind)
{
    struct select_request select = select_request_of(pass_job(pass, job), place->job_part);
    const struct shape *shape = select.shape;
    struct alloc_owner alloc_owner = {select.user,
                                      shape->key.access,
                                      place->job_part->creds->key.names[CRED_CLASS],
                                      shape->alone,
                                      shape->key.request.flags & REQUEST_EXCLUSIVE_USER,
                                      shape->jobs_per_cpu > 0,
                                      !pass_job(pass, job)->het_size};
    struct node_alloc alloc = {
        .start = place->time,
        .end = place->time + allocated_seconds(pass, job),
        .job = job,
        .kind = (uint8_t)kind,
        .parts = ALLOC_ALL,
        .gres = shape->gres,
        .alloc_owner = arena_copy(&pass->cluster.arena, &alloc_owner, 1, sizeof alloc_owner),
    };
    for (uint32_t i = 0; i < place->map.count; i++) {
        struct node_alloc on_node = alloc;
        on_node.share = &place->map.shares[i];
        if (shape->chooser)
            on_node.gres = cluster_resources(&pass->cluster, on_node.share->gres, NO_NAME);
        on_node.end += pass->cluster.node_states[on_node.share->node].boot_seconds;
        allocation_add(&pass->cluster, &on_node);
    }
    licenses_change(&pass->cluster, shape->licenses, alloc.start, alloc.end, -1);
}

void place_deallocate(struct pass *pass, uint32_t job, const struct place *place,
                      enum alloc_kind kind)
{
    allocation_remove_map(&pass->cluster, place->map, job, kind);
    licenses_change(&pass->cluster, place->job_part->shape->licenses, place->time,
                    place->time + allocated_seconds(pass, job), 1);
}
