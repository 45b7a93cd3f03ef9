/* json_values.h - the scheduler's data as JSON values. None of these returns NULL. */
#ifndef WIKISCHED_CONTROL_JSON_VALUES_H
#define WIKISCHED_CONTROL_JSON_VALUES_H

#include <jansson.h>

#include "wikisched/control/view.h"

/* Takes over `value`. */
void put(json_t *object, const char *key, json_t *value);
void put_integer(json_t *object, const char *key, int64_t value);
void put_real(json_t *object, const char *key, double value);
void put_flag(json_t *object, const char *key, bool value);
/* Control characters and invalid UTF-8 become \xHH, so the text is safe wherever it is shown. */
void put_text(json_t *object, const char *key, const char *untrusted);
/* Null for 0, which is "unknown", and for TIME_NEVER. */
void put_time(json_t *object, const char *key, int64_t time);
/* "start": {"time": ..., "promised": ...}, or null likewise. */
void put_start(json_t *object, int64_t time, bool promised);
/* Adds an empty object or array, and returns it. */
json_t *put_object(json_t *object, const char *key);
json_t *put_array(json_t *object, const char *key);
json_t *append_object(json_t *array);

json_t *text_value(const char *untrusted);
/* An array of the items that are not empty. */
json_t *split_value(const char *list, const char *separator);
/* Likewise, for commas. */
json_t *list_value(const char *list);
/* "n[1-4]", of nodes given by index. */
json_t *node_list_value(const struct view *view, const uint32_t *nodes, uint32_t count);
json_t *map_node_list_value(const struct view *view, struct task_map map);
/* {"n1": 3}: tasks on each node. */
json_t *task_map_value(const struct view *view, struct task_map map);
/* {"code": ..., "text": ...}. With `text` NULL, it is the reason's short wording. */
json_t *reason_value(const struct reason *reason, const char *text, int64_t now);

#endif
