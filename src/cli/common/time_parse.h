/* time_parse.h - times, lengths of time and sizes, as people type them. Bad text gives false. */
#ifndef WIKISCHED_CLI_COMMON_TIME_PARSE_H
#define WIKISCHED_CLI_COMMON_TIME_PARSE_H

#include "cli/common/command.h"

/* In local time: "now"; "+2:00:00" or "now+2h"; "18:00", today or tomorrow; "today 18:00" or
 * "tomorrow 8:00"; "2027-01-31", with "T18:00" or " 18:00:00" after it; Maui's "18:00:00_01/31/27",
 * where the year, or the time, may be left out. */
bool parse_time(const char *text, int64_t now, int64_t *time);

/* sbatch's --time: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to a minute. 0 is unlimited. */
bool parse_sbatch_duration(const char *text, int64_t *seconds);

/* As sbatch takes it: megabytes, or a whole number with K, M, G or T. */
bool parse_megabytes(const char *text, int64_t *megabytes);

/* These give 0 for an option that was not given, and end the program for a bad one. A duration is
 * written as in wikisched.conf; a bare number is refused unless `bare_seconds`, since Slurm would
 * take it for minutes and Maui for seconds. */
int64_t option_time(const struct call *call, const char *name, int64_t now);
int64_t option_duration(const struct call *call, const char *name, bool bare_seconds);

#endif
