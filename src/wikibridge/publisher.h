/* publisher.h - turns readings into the feed that clients poll, and sends them events. */
#ifndef WIKIBRIDGE_PUBLISHER_H
#define WIKIBRIDGE_PUBLISHER_H

#include <wikisched/wiki/feed.h>

#include "bridge.h"
#include "reading.h"

struct publisher *publisher_create(struct bridge *bridge);

/* Returns whether any record changed. */
bool publisher_take(struct publisher *publisher, const struct reading *reading);

const struct wiki_feed *publisher_feed(const struct publisher *publisher);
time_t publisher_last_change(const struct publisher *publisher, enum wiki_kind kind);

/* No event is sent before this, or with port 0. The new port gets one at once. */
void publisher_set_event_port(struct publisher *publisher, uint16_t port);
uint16_t publisher_event_port(const struct publisher *publisher);

/* Each node's partitions, "a,b", by the node's index. Lives in the arena. */
const char **partitions_by_node(struct arena *arena, const struct node_table *nodes,
                                const struct table *partitions);

#endif
