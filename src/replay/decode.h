/* decode.h - one JSON value into one structure. */
#ifndef WIKISCHED_REPLAY_DECODE_H
#define WIKISCHED_REPLAY_DECODE_H

#include <jansson.h>

#include "replay/json_layouts.h"

/* Fills `item`, which must be zeroed. Names, texts and lists go into the snapshot, whose nodes
 * bound the node indexes. On failure, adds the key and what is wrong with it to `error`. */
bool decode_item(struct snapshot *snapshot, const struct json_layout *layout, json_t *json,
                 void *item, struct text *error);

#endif
