/* json_fields.h - reading the daemon's answers, and formatting their values.
 *
 * A path is keys joined by dots: "reason.text". What is absent or null reads as "", 0 or false, so
 * that a view works with the answers of any release. The golden tests fail if a key is misspelled.
 * The daemon's text is already printable. */
#ifndef WIKISCHED_CLI_COMMON_JSON_FIELDS_H
#define WIKISCHED_CLI_COMMON_JSON_FIELDS_H

#include <inttypes.h>
#include <jansson.h>

#include <wikisched/base/text.h>

/* NULL if absent or null. */
json_t *field(const json_t *object, const char *path);
const char *text_at(const json_t *object, const char *path);
int64_t integer_at(const json_t *object, const char *path);
double real_at(const json_t *object, const char *path);
bool flag_at(const json_t *object, const char *path);
bool text_is(const json_t *object, const char *path, const char *text);

#define EACH_ITEM(item, array)                                                                     \
    for (size_t item##_index = 0; ((item) = json_array_get((array), item##_index)); item##_index++)

/* The strings of an array, with `between` them. The caller frees the result. */
char *joined(const json_t *array, const char *between);
/* "n[1-2]*3 n5*1". The caller frees the result. */
char *task_map_text(const json_t *task_map);

/* "13:05:00" today, "Dec 26 13:05" within half a year, and beyond that with the year. */
struct short_text time_text(int64_t time, int64_t now);
/* "Fri Dec 25 11:30:30" */
struct short_text maui_time_text(int64_t time);
/* A length of time, where 0 and Slurm's value for no limit are "unlimited". */
struct short_text limit_text(int64_t seconds);
/* "500M", "16G" */
struct short_text memory_text(int64_t megabytes);
/* "1 node", "2 nodes" */
struct short_text count_text(int64_t count, const char *noun);
double percent_of(double part, double whole);

#endif
