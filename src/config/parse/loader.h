/* loader.h - the state of a configuration while it is being read.
 *
 * Text is split into lines, and lines into assignments. The assignments that are in force are
 * stored in the settings and the policy. Last, the result is checked for settings with no effect.
 */
#ifndef WIKISCHED_CONFIG_PARSE_LOADER_H
#define WIKISCHED_CONFIG_PARSE_LOADER_H

#include <regex.h>

#include <wikisched/config/config.h>

#include "config/parse/parameters.h"

struct config_private {
    struct arena arena;
    const struct standing_resv *standings;
    uint32_t standing_count;
    regex_t **patterns; /* every one that was compiled */
    uint32_t pattern_count;
};

struct source_place {
    const char *file;
    uint32_t line;
    uint32_t order; /* counts lines across all files */
};

/* One value given to one parameter. */
struct assignment {
    const struct parameter *parameter;
    enum scope scope;
    const char *index; /* "" if the scope has none */
    const char *user;  /* from MAXJOB[USER:name]; otherwise "" */
    struct source_place place;
    uint32_t sequence;
    const char *text; /* as written; a reader that uses something else puts that here */
    union value value;
    const char *rejection; /* why it cannot be used, or NULL */
};

struct loader {
    struct config *config;
    struct arena *arena; /* lives as long as the config */

    bool was_accepted; /* see config_parse_saved */

    /* After assignments_settle: only those in force, sorted by scope, index, parameter and user. */
    struct assignment *assignments;
    uint32_t assignment_count;

    struct pending_diagnostic *diagnostics;
    uint32_t diagnostic_count;
};

/* The assignments to one index of one scope. */
struct assignment_group {
    const struct assignment *first;
    uint32_t count;
};

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

/* diagnostics.c */

/* Both return text that lives as long as the config. The first frees its argument. */
char *loader_keep(struct loader *loader, char *text);
PRINTF_LIKE(2) char *loader_format(struct loader *loader, const char *format, ...);
PRINTF_LIKE(3)
void warn_at(struct loader *loader, struct source_place place, const char *format, ...);
PRINTF_LIKE(3)
void fail_at(struct loader *loader, struct source_place place, const char *format, ...);
/* These two begin the message with the assignment's name. */
PRINTF_LIKE(3)
void warn_about(struct loader *loader, const struct assignment *about, const char *format, ...);
PRINTF_LIKE(3)
void fail_about(struct loader *loader, struct assignment *about, const char *format, ...);
/* Marks the assignment as unusable. The warning is made later, when its replacement is known. */
PRINTF_LIKE(3)
void reject(struct loader *loader, struct assignment *assignment, const char *format, ...);
/* " (did you mean X?)", or "" if no candidate is close. */
const char *suggestion(struct loader *loader, const char *word, const char *const *candidates,
                       size_t count);
/* True when the limit on findings is reached, and further warnings are dropped. */
bool diagnostics_full(const struct loader *loader);
void diagnostics_publish(struct loader *loader);

/* source.c: each hands every logical line to statement_read. */

void source_read_file(struct loader *loader, const char *path);
void source_read_text(struct loader *loader, const char *name, const char *text);

/* statement.c */

/* `line` has no comment and no outer blanks, and is overwritten. */
void statement_read(struct loader *loader, struct source_place place, char *line);

/* assignments.c */

/* "BACKFILLPOLICY" or "USERCFG[ann] MAXJOB". */
const char *assignment_name(struct loader *loader, const struct assignment *assignment);
/* Drops the assignments that are rejected or overridden, with a warning for each. */
void assignments_settle(struct loader *loader);
/* Steps `group`, which starts zeroed, through the indexes of `scope` in order of name. */
bool assignments_next_group(const struct loader *loader, enum scope scope,
                            struct assignment_group *group);
struct assignment_group assignments_group(const struct loader *loader, enum scope scope,
                                          const char *index);
/* NULL if the group does not set the parameter. */
const struct assignment *group_find(struct assignment_group group, const char *name);
/* Fills `target`, the scope's own type, with the table's defaults. */
void store_defaults(struct loader *loader, enum scope scope, void *target);
void store_assignment(const struct assignment *assignment, void *target);
void store_group(struct assignment_group group, void *target);

#endif
