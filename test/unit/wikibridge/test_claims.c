#include <criterion/criterion.h>

#include "wikibridge/claims.h"

static const struct wiki_share nodes[] = {{.hosts = "a"}, {.hosts = "b"}, {.hosts = "c"}};
static const struct wiki_shares ab = {nodes, 2}, bc = {nodes + 1, 2}, c = {nodes + 2, 1};
static struct claims *claims;

static void create(void)
{
    claims = claims_create();
}

static void destroy(void)
{
    claims_destroy(claims);
}

TestSuite(claims, .init = create, .fini = destroy);

Test(claims, starts_share_a_node_unless_one_needs_it_alone)
{
    claims_take(claims, ab, false);
    cr_assert(!claims_block(claims, bc, false) && claims_block(claims, bc, true));
    claims_drop(claims, ab);
    claims_take(claims, bc, true);
    cr_assert(claims_block(claims, ab, false));
    claims_drop(claims, bc);
    cr_assert(!claims_block(claims, ab, true));
}

Test(claims, no_start_overtakes_a_waiting_one_on_its_nodes)
{
    claims_join_queue(claims, ab);
    cr_assert(claims_block(claims, bc, false) && !claims_block(claims, c, true));
    claims_clear_queue(claims);
    cr_assert(!claims_block(claims, bc, false));
}
