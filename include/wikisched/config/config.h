/* config.h - wikisched.conf, which has maui.cfg's syntax, read into settings and a policy.
 *
 * A config never changes once made, so threads may share one. It owns all that it points to. */
#ifndef WIKISCHED_CONFIG_CONFIG_H
#define WIKISCHED_CONFIG_CONFIG_H

#include <stdio.h>

#include <wikisched/config/settings.h>
#include <wikisched/core/policy.h>

enum {
    CONFIG_MOST_BYTES = 16 << 20, /* in all files together */
    CONFIG_MOST_FILES = 1000,
    CONFIG_DEEPEST_INCLUDE = 8,
    CONFIG_MOST_NODE_SETTINGS = 2000000, /* NODECFG's nodes times attributes, added up */
    CONFIG_STANDING_DAYS_AHEAD = 15,
};

struct config_diagnostic {
    bool is_error; /* otherwise a warning */
    const char *file;
    uint32_t line;       /* 0: the file as a whole */
    const char *message; /* printable */
    const char *text;    /* "FILE:LINE: warning: MESSAGE", printable, with no newline */
};

struct config_value {
    const char *name;  /* "BACKFILLPOLICY", or "USERCFG[ann] MAXJOB" */
    const char *value; /* a key shows as "(hidden)" */
    const char *file;  /* NULL: the default */
    uint32_t line;
};

struct config {
    const char *path;
    struct settings settings;
    struct policy policy;

    /* In order of file and line. After an error all else is still filled in, as if the bad value
     * had not been written: enough to find the daemon by, but not to schedule by. */
    const struct config_diagnostic *diagnostics;
    uint32_t diagnostic_count, error_count;

    /* Every plain parameter and every attribute that was set, sorted by name. */
    const struct config_value *values;
    uint32_t value_count;

    /* All files as one text without comments or keys; config_parse makes the same policy of it. */
    const char *flattened;

    struct config_private *private;
};

/* `option` (from --config) unless NULL, then $WIKISCHED_CONF, then <sysconfdir>/wikisched.conf. */
const char *config_locate(const char *option);

/* Reads `path`, what it includes, and wikisched-private.conf or maui-private.cfg beside it. Those
 * two may be unreadable, as they are to ordinary users; that is only a warning. Contacts nothing.
 * Never returns NULL: a file that cannot be read is an error among the diagnostics. */
struct config *config_load(const char *path);

/* As config_load, but opens no file: #INCLUDE is an error. `name` is what diagnostics call the
 * text. The empty text gives the defaults. */
struct config *config_parse(const char *name, const char *text);

/* As config_parse, for the `flattened` text of a configuration that some release has accepted. A
 * misspelled restriction is only a warning here, as it was in release 0.1. */
struct config *config_parse_saved(const char *name, const char *text);

/* Accepts NULL. */
void config_destroy(struct config *config);

/* One line for each error and, if asked, each warning. */
void config_print_diagnostics(const struct config *config, bool warnings_too, FILE *out);

/* Appends the periods of each SRCFG that have not ended by snapshot->now, in local time, for the
 * snapshot's nodes and partitions. They reach CONFIG_STANDING_DAYS_AHEAD days ahead, or DEPTH
 * periods if that is further. The pattern repeats weekly, so a job of any length that starts in
 * the next week meets a period if it ever would.
 *
 * Returns the time until which the same nodes would give the same result, or TIME_NEVER. */
int64_t config_add_standing_reservations(const struct config *config, struct snapshot *snapshot);

/* Reads a duration as the file has them: seconds, HH:MM, HH:MM:SS, DD:HH:MM:SS, DD-HH:MM:SS, a
 * number with s, m, h or d, or INFINITY (TIME_NEVER). Returns false for anything else. */
bool config_parse_duration(const char *text, int64_t *seconds);

#endif
