/* claims.h - which nodes the starts under way are using, so that those that share one keep their
 * order, and one that counts on a node's free cores has it alone. */
#ifndef WIKIBRIDGE_CLAIMS_H
#define WIKIBRIDGE_CLAIMS_H

#include <stdbool.h>

#include <wikisched/wiki/record.h>

struct claims;

/* Each share of a map is one host. */
struct claims *claims_create(void);
void claims_destroy(struct claims *claims);

void claims_take(struct claims *claims, struct wiki_shares map, bool alone);
void claims_drop(struct claims *claims, struct wiki_shares map);

/* Whether a start has to wait, for those under way or behind one in the queue. */
bool claims_block(struct claims *claims, struct wiki_shares map, bool alone);

/* The queue is made anew each time that the waiting starts are gone through, oldest first. */
void claims_clear_queue(struct claims *claims);
void claims_join_queue(struct claims *claims, struct wiki_shares map);

#endif
