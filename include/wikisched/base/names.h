/* names.h - strings as small numbers, so that equal text compares and hashes as an integer. */
#ifndef WIKISCHED_BASE_NAMES_H
#define WIKISCHED_BASE_NAMES_H

#include <stdint.h>

/* Ids count up from 1 in order of first use. */
typedef uint32_t name_id;

/* The id of NULL and of the empty string. */
#define NO_NAME ((name_id)0)

struct names;

struct names *names_create(void);
/* The same text under the same ids, sharing nothing with the original. */
struct names *names_copy(const struct names *names);
/* A table that has all of `base` under the same ids, and keeps new names to itself. Nothing is
 * copied, so `base` must outlive it and must not grow meanwhile. */
struct names *names_extend(const struct names *base);
void names_destroy(struct names *names);

name_id names_intern(struct names *names, const char *text);
/* NO_NAME if the text was never interned. */
name_id names_find(const struct names *names, const char *text);
/* Never NULL; lives as long as the table. */
const char *names_text(const struct names *names, name_id id);
/* One more than the largest id. */
uint32_t names_count(const struct names *names);

#endif
