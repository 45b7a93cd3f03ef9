/* feed.h - the server's side of GETSTATE: remembers records, and tells each client what changed.
 *
 * Not thread-safe. Finish a round of changes before answering, so that replies are consistent. */
#ifndef WIKISCHED_WIKI_FEED_H
#define WIKISCHED_WIKI_FEED_H

#include <wikisched/wiki/record.h>

struct wiki_feed;

/* Cursors from any other feed, such as the one before a restart, get everything afresh. */
struct wiki_feed *wiki_feed_create(void);
/* Accepts NULL. */
void wiki_feed_destroy(struct wiki_feed *feed);

/* Adds or replaces the record of that kind and key, keeping no pointer. Returns whether it differs
 * from what was there. */
bool wiki_feed_put(struct wiki_feed *feed, const struct wiki_record *record);

/* Removes the records of `kind` that were not put since its last sweep. Returns
 * whether there were any. */
bool wiki_feed_sweep(struct wiki_feed *feed, enum wiki_kind kind);

/* Whether a GETSTATE with this cursor, which may be NULL, would bring any record. */
bool wiki_feed_has_news(const struct wiki_feed *feed, const char *cursor);

/* The reply body for a GETSTATE request, which the caller frees. */
char *wiki_feed_answer(const struct wiki_feed *feed, const struct wiki_message *request,
                       int64_t now);

#endif
