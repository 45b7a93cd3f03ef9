/* wiki_conf.h - wiki.conf. */
#ifndef WIKIBRIDGE_COMMON_WIKI_CONF_H
#define WIKIBRIDGE_COMMON_WIKI_CONF_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/alloc.h>

/* The user that the shipped wikisched.conf and its service run as. */
#define DEFAULT_AUTH_USER "wikisched"

/* No text is NULL. Lists are joined by commas. */
struct wiki_conf {
    const char *bind_address; /* "": as the number of controllers calls for */
    uint32_t port;
    const char *auth_key;
    const char *auth_users;
    const char *event_host, *backup_event_host;
    uint32_t event_port; /* 0: no events */
    uint32_t aggregation_seconds;
    uint32_t host_format;
    bool slurm_starts_jobs;    /* JobPriority=run */
    uint32_t fallback_seconds; /* 0: Slurm never stands in */
    const char *excluded_partitions, *partitions_hiding_jobs, *partitions_hiding_nodes;

    /* Each is "FILE:LINE: ...". */
    const char **warnings;
    size_t warning_count;
    const char *error; /* NULL unless the settings cannot be used */

    const char *source; /* the file's text */
    struct arena arena;
};

struct wiki_conf *wiki_conf_parse(const char *path, const char *text);
/* A file that does not exist gives the defaults, unless it is `required`. */
struct wiki_conf *wiki_conf_load(const char *path, bool required);
/* Accepts NULL. */
void wiki_conf_destroy(struct wiki_conf *conf);

/* Whether every item of `items` is in `list`; false if there is none. */
bool list_covers(const char *list, const char *items);

#endif
