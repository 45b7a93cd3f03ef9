/* lists.h - reading the comma-separated lists in a snapshot or policy. */
#ifndef WIKISCHED_CORE_UTIL_LISTS_H
#define WIKISCHED_CORE_UTIL_LISTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Part of a string. */
struct text_span {
    const char *text;
    size_t length;
};

/* Takes the next item that is not empty off `*list`, which may be NULL. False at the end. */
bool list_next(const char **list, struct text_span *item);

bool text_span_equals(struct text_span span, const char *text);

/* One of "gpu", "gpu:2", "gpu:a100" and "gpu:a100:2". */
struct counted {
    struct text_span name;  /* "gpu" */
    struct text_span typed; /* "gpu:a100", or the same as `name` */
    int64_t count;
};

/* The count is as gres_read_count reads it, and is 1 if absent. */
struct counted counted_read(struct text_span item);

#endif
