/* log.h - the daemon's log: one timestamped line for each thing that happened.
 *
 * Every line is made printable as a whole, so users' text may be passed as it is. A line that was
 * written lately is counted instead of repeated. Call these on the event loop's thread only. */
#ifndef WIKISCHED_DAEMON_UTIL_LOG_H
#define WIKISCHED_DAEMON_UTIL_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/text.h>

/* The least LOGLEVEL that shows each kind of detail. */
enum log_level {
    LOG_REASONS = 4, /* why a job waits, whenever that changes */
    LOG_PASSES = 6,  /* each pass, event and control request */
    LOG_WIRE = 8,
};

struct log_settings {
    const char *path; /* NULL: standard error */
    int level;
    int64_t most_bytes; /* before the file is rolled; 0: never */
    int roll_depth;
    bool echo; /* also to standard error */
};

/* Opens or reopens the log. On failure the old one stays in use. */
bool log_open(const struct log_settings *settings, struct text *error);
void log_close(void);
/* Writes out the counts of repeats that have waited long enough. */
void log_flush_repeats(void);
/* Writes out all of them, so that the next complaint shows even if it is an old one. */
void log_forget_repeats(void);

bool log_shows(enum log_level level);
__attribute__((format(printf, 1, 2))) void log_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) void log_warning(const char *format, ...);
__attribute__((format(printf, 1, 2))) void log_info(const char *format, ...);
__attribute__((format(printf, 2, 3))) void log_detail(enum log_level level, const char *format,
                                                      ...);

#endif
