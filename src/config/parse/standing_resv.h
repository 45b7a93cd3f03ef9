/* standing_resv.h - a standing reservation, as SRCFG describes it. */
#ifndef WIKISCHED_CONFIG_PARSE_STANDING_RESV_H
#define WIKISCHED_CONFIG_PARSE_STANDING_RESV_H

#include <regex.h>

#include <wikisched/core/policy.h>

#define DAY_SECONDS INT64_C(86400)
#define WEEK_SECONDS (7 * DAY_SECONDS)

enum period {
    PERIOD_DAY,
    PERIOD_WEEK,
    PERIOD_INFINITY,
};

enum {
    EVERY_DAY = (1 << 7) - 1
};

enum standing_flag {
    STANDING_BY_NAME = 1 << 0,
};

/* HOSTLIST. */
struct host_choice {
    bool given, all;
    const char *names; /* in range notation; or NULL */
    const regex_t *const *patterns;
    uint32_t pattern_count;
};

struct task_size {
    uint32_t cpus; /* 0: the whole node */
    uint32_t memory_mb;
};

struct standing_resv {
    const char *name;

    enum period period;
    uint32_t days;                      /* a bit for each, from Sunday */
    int64_t start_seconds, end_seconds; /* on the wall clock, from the start of the period */
    uint32_t depth;

    struct host_choice hosts;
    const char *features, *partition;
    uint32_t task_count;
    struct task_size task_size;

    const char *access[CRED_KINDS];
    int64_t max_job_seconds;
    uint32_t flags; /* enum standing_flag */
};

#endif
