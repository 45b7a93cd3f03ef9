/* publisher.h - keeps the feed that clients poll, and tells them when it has changed. */
#ifndef WIKIBRIDGE_SERVER_PUBLISHER_H
#define WIKIBRIDGE_SERVER_PUBLISHER_H

#include <wikisched/wiki/feed.h>

#include "wikibridge/server/bridge.h"

struct publisher *publisher_create(struct bridge *bridge);
/* Only for one that has no event port. */
void publisher_destroy(struct publisher *publisher);

/* For the backend to pass its records to. */
struct record_sink publisher_sink(struct publisher *publisher);

/* To be called once a second. */
void publisher_tick(struct publisher *publisher);

const struct wiki_feed *publisher_feed(const struct publisher *publisher);
time_t publisher_last_change(const struct publisher *publisher, enum wiki_kind kind);

/* No event is sent before this, or with port 0. The new port gets one at once. */
void publisher_set_event_port(struct publisher *publisher, uint16_t port);

/* Whether HidePartitionJobs or HidePartitionNodes leaves the record out of reports. */
bool record_is_hidden(const struct wiki_conf *conf, const struct wiki_record *record);

#endif
