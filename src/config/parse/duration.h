/* duration.h - the ways in which a length of time may be written. */
#ifndef WIKISCHED_CONFIG_PARSE_DURATION_H
#define WIKISCHED_CONFIG_PARSE_DURATION_H

#include <stdbool.h>

/* Every whole number up to this is exact in a double. */
#define LARGEST_NUMBER 1e15

enum duration_form {
    FORM_MALFORMED,
    FORM_PLAIN,
    FORM_HOURS_MINUTES, /* "10:30", which Slurm would take for minutes and seconds */
    FORM_WITH_UNIT,     /* "5m", which Maui would take for 5 seconds */
};

/* Takes no sign, and nothing above LARGEST_NUMBER seconds. */
enum duration_form parse_duration(const char *text, double *seconds);

bool is_infinity(const char *text);

#endif
