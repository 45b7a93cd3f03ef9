#include "core/sched/place.h"

#include <stdlib.h>

/* `wanted` and `shunned` may be NULL. */
static enum placement search_domain(struct pass *pass, const struct need *need,
                                    const struct domain *domain, const uint64_t *wanted,
                                    const uint64_t *shunned, struct task_map *map)
{
    const uint64_t *nodes = domain->nodes;
    uint32_t words = pass->cluster.words;
    if (wanted || shunned) {
        nodes = bitmap_copy(pass->scratch_nodes, nodes, words);
        if (wanted)
            bitmap_and(pass->scratch_nodes, wanted, words);
        if (shunned)
            bitmap_and_not(pass->scratch_nodes, shunned, words);
    }
    return search_now(pass->search, need, nodes, map);
}

static enum placement search_domains(struct pass *pass, const struct need *need,
                                     const uint64_t *wanted, const uint64_t *shunned,
                                     struct task_map *map)
{
    const struct pool *pool = need->shape->pool;
    /* One look at all the nodes saves one at each of hundreds of node sets. */
    if (pool->domain_count > 2 && search_domain(pass, need, &(struct domain){.nodes = pool->nodes},
                                                wanted, shunned, map) == NO_ROOM)
        return NO_ROOM;
    enum placement result = NO_ROOM;
    for (uint32_t i = 0; i < pool->domain_count && result != PLACED; i++) {
        enum placement own = search_domain(pass, need, &pool->domains[i], wanted, shunned, map);
        result = own == NO_ROOM ? result : own;
    }
    return result;
}

static bool place_on_favourites(struct pass *pass, const struct job *job, const struct need *need,
                                const uint64_t *shunned, struct task_map *map)
{
    struct cluster *cluster = &pass->cluster;
    const struct access *access = need->shape->key.access;
    uint64_t *avoided = NULL;
    if (job->avoided_nodes || access->avoided_nodes) {
        avoided = xcalloc(cluster->words, sizeof *avoided);
        if (job->avoided_nodes)
            (void)cluster_read_hosts(cluster, job->avoided_nodes, avoided);
        if (access->avoided_nodes)
            bitmap_or(avoided, access->avoided_nodes, cluster->words);
        if (shunned)
            bitmap_or(avoided, shunned, cluster->words);
    }
    bool placed =
        (access->preferred_nodes && search_domains(pass, need, access->preferred_nodes,
                                                   avoided ? avoided : shunned, map) == PLACED) ||
        (avoided && search_domains(pass, need, NULL, avoided, map) == PLACED);
    free(avoided);
    return placed;
}

bool place_now(struct pass *pass, const struct job *job, const struct need *need,
               const uint64_t *shunned, struct task_map *map)
{
    enum question question = need->ignores_reservations ? ASK_INSTANT : ASK_NOW;
    if (search_known_to_fail(pass->search, need, question))
        return false;
    if (question == ASK_NOW && place_on_favourites(pass, job, need, shunned, map))
        return true;
    enum placement result = search_domains(pass, need, NULL, shunned, map);
    if (result == NO_ROOM && !shunned)
        search_note_failure(pass->search, need, question);
    return result == PLACED;
}

struct task_map place_keep(struct pass *pass, struct task_map map)
{
    map.shares = arena_copy(&pass->cluster.arena, map.shares, map.count, sizeof *map.shares);
    return map;
}

static bool improve(struct pass *pass, const struct need *need, const struct domain *domain,
                    int64_t from, int64_t before, struct place *best)
{
    struct task_map map;
    int64_t time = search_earliest(pass->search, need, domain->nodes, from, before, &map);
    if (time < TIME_NEVER) {
        best->time = time;
        best->map = place_keep(pass, map);
    }
    return time < TIME_NEVER;
}

void place_earliest(struct pass *pass, const struct job *job, const struct option *option,
                    int64_t from, struct place *best)
{
    struct need need = need_of(job, option);
    const struct pool *pool = need.shape->pool;
    if (from >= best->time || search_known_to_fail(pass->search, &need, ASK_LATER))
        return;
    bool improved = false;
    for (uint32_t i = 0; i < pool->domain_count; i++)
        if (!pool->domains[i].preferred_only)
            improved |= improve(pass, &need, &pool->domains[i], from, best->time, best);
    if (best->time == TIME_NEVER && from == pass->cluster.now + 1)
        search_note_failure(pass->search, &need, ASK_LATER);
    if (!improved)
        return;
    best->option = option;
    for (uint32_t i = 0; i < pool->domain_count; i++)
        if (pool->domains[i].preferred_only &&
            improve(pass, &need, &pool->domains[i], best->time, best->time + 1, best))
            break;
}

static bool lies_in_a_domain(const struct pool *pool, struct task_map map)
{
    for (uint32_t i = 0; i < pool->domain_count; i++) {
        uint32_t inside = 0;
        while (inside < map.count && bitmap_has(pool->domains[i].nodes, map.shares[inside].node))
            inside++;
        if (inside == map.count)
            return true;
    }
    return false;
}

bool place_as_promised(struct pass *pass, const struct job *job, const struct need *need,
                       int64_t time, struct task_map *map)
{
    const struct shape *shape = need->shape;
    if (!job->promised_time || !job->map.count || !lies_in_a_domain(shape->pool, job->map) ||
        licenses_lacking(shape->licenses, time, need->seconds))
        return false;
    /* The request may have changed since, so the map is built again within the old one. */
    for (uint32_t i = 0; i < job->map.count; i++) {
        const struct share *share = &job->map.shares[i];
        uint32_t tasks =
            min32(room_at(&pass->cluster, need, share->node, time).tasks, share->tasks);
        if (tasks < shape->least_tasks)
            return false;
        pass->scratch_offers[i] = (struct offer){share->node, tasks};
    }
    return taskmap_build(&pass->space, &pass->cluster, need, time, pass->scratch_offers,
                         job->map.count, map) == PLACED;
}

void place_book(struct pass *pass, uint32_t job, const struct place *place, enum booking_kind kind)
{
    struct need need = need_of(pass_job(pass, job), place->option);
    const struct shape *shape = need.shape;
    struct tenant tenant = {need.user, shape->key.access,
                            place->option->identity->key.names[CRED_CLASS], shape->alone,
                            shape->key.request.flags & REQUEST_EXCLUSIVE_USER};
    struct booking booking = {
        .start = place->time,
        .end = place->time + need.seconds,
        .job = job,
        .kind = (uint8_t)kind,
        .parts = PART_BOTH,
        .gres = shape->gres,
        .tenant = arena_copy(&pass->cluster.arena, &tenant, 1, sizeof tenant),
    };
    for (uint32_t i = 0; i < place->map.count; i++) {
        booking.share = &place->map.shares[i];
        booking_add(&pass->cluster, &booking);
    }
    licenses_change(&pass->cluster, shape->licenses, booking.start, booking.end, -1);
}

void place_unbook(struct pass *pass, uint32_t job, const struct place *place,
                  enum booking_kind kind)
{
    bookings_remove(&pass->cluster, place->map, job, kind);
    licenses_change(&pass->cluster, place->option->shape->licenses, place->time,
                    place->time + job_seconds(pass_job(pass, job)), 1);
}
