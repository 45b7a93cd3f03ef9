#include "claims.h"

#include <stdlib.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/names.h>

struct claim {
    uint32_t users;
    bool sole;
    uint64_t queue; /* the last in which a start waited for the node */
};

struct claims {
    struct names *nodes;
    struct claim *items; /* by the id of the node's name, less one */
    size_t count;
    uint64_t queue;
};

static struct claim *claim_on(struct claims *claims, const struct wiki_share *share)
{
    name_id id = names_intern(claims->nodes, share->hosts);
    while (claims->count < id)
        *APPEND(claims->items, claims->count) = (struct claim){0};
    return &claims->items[id - 1];
}

struct claims *claims_create(void)
{
    struct claims *claims = xcalloc(1, sizeof *claims);
    claims->nodes = names_create();
    claims_clear_queue(claims);
    return claims;
}

void claims_destroy(struct claims *claims)
{
    names_destroy(claims->nodes);
    free(claims->items);
    free(claims);
}

void claims_take(struct claims *claims, struct wiki_shares map, bool alone)
{
    for (size_t i = 0; i < map.count; i++) {
        struct claim *claim = claim_on(claims, &map.items[i]);
        claim->users++;
        claim->sole = alone;
    }
}

void claims_drop(struct claims *claims, struct wiki_shares map)
{
    for (size_t i = 0; i < map.count; i++) {
        struct claim *claim = claim_on(claims, &map.items[i]);
        claim->users--;
        claim->sole = false;
    }
}

bool claims_block(struct claims *claims, struct wiki_shares map, bool alone)
{
    for (size_t i = 0; i < map.count; i++) {
        const struct claim *claim = claim_on(claims, &map.items[i]);
        if (claim->sole || claim->queue == claims->queue || (alone && claim->users))
            return true;
    }
    return false;
}

void claims_clear_queue(struct claims *claims)
{
    claims->queue++;
}

void claims_join_queue(struct claims *claims, struct wiki_shares map)
{
    for (size_t i = 0; i < map.count; i++)
        claim_on(claims, &map.items[i])->queue = claims->queue;
}
