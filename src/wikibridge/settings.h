/* settings.h - wiki.conf. */
#ifndef WIKIBRIDGE_SETTINGS_H
#define WIKIBRIDGE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/alloc.h>

/* No text is NULL. Lists are joined by commas. */
struct settings {
    const char *bind_address;
    uint32_t port;
    const char *auth_key;
    const char *auth_users;
    const char *event_host, *backup_event_host;
    uint32_t event_port; /* 0: no events */
    uint32_t aggregation_seconds;
    uint32_t host_format;
    bool slurm_starts_jobs; /* JobPriority=run */
    bool allows_cron;
    const char *excluded_partitions, *partitions_hiding_jobs, *partitions_hiding_nodes;

    /* Each is "FILE:LINE: ...". */
    const char **warnings;
    size_t warning_count;
    const char *error; /* NULL unless the settings cannot be used */

    const char *source; /* the file's text */
    struct arena arena;
};

struct settings *settings_parse(const char *path, const char *text);
/* A file that does not exist gives the defaults, unless it is `required`. */
struct settings *settings_load(const char *path, bool required);
/* Accepts NULL. */
void settings_destroy(struct settings *settings);

/* Whether every item of `items` is in `list`; false if there is none. */
bool list_covers(const char *list, const char *items);

#endif
