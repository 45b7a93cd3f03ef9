/* timeline.h - nodes against time, and the two ways to draw them. */
#ifndef WIKISCHED_CLI_QUERY_TIMELINE_H
#define WIKISCHED_CLI_QUERY_TIMELINE_H

#include <stdio.h>

#include <wikisched/base/alloc.h>

#include "cli/common/json_fields.h"

enum bar_kind {
    BAR_RUNNING,
    BAR_PLANNED, /* also a suspended job's return */
    BAR_RESERVED,
    BAR_KINDS
};

/* A job's or a reservation's part of one node. */
struct bar {
    enum bar_kind kind;
    const char *id, *name, *user;
    int64_t start_time, end_time; /* the end may be TIME_NEVER */
    int64_t cpus;
};

struct lane {
    const char *node;
    int64_t cpus;
    bool out_of_service;
    struct bar *bars; /* running ones, longest first; then each other kind by start */
    size_t bar_count;
};

struct timeline {
    int64_t start_time, end_time;
    struct lane *lanes;
    size_t lane_count;
    struct arena arena;
};

/* Adds a row of the "nodes" answer, with its bookings. */
void timeline_add_node(struct timeline *timeline, const json_t *node);
/* An end that shows most jobs and the next reservation, but is at most three days off. */
int64_t timeline_natural_end(const struct timeline *timeline);
void timeline_clear(struct timeline *timeline);

/* Round local times to mark, at most about `most` of them. */
int64_t timeline_tick_seconds(const struct timeline *timeline, int most);
int64_t timeline_next_tick(int64_t after, int64_t tick_seconds);
/* "14:30", or at midnight "Dec 26". */
struct short_text timeline_tick_text(int64_t time);

/* Where there are more nodes than `rows`, a row stands for several. */
void timeline_print(const struct timeline *timeline, int columns, size_t rows);
void timeline_write_svg(const struct timeline *timeline, FILE *out);

#endif
