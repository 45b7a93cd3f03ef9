/* restriction.h - recognizing the settings that restrict jobs.
 *
 * Most settings that cannot be used cause only a warning, because a maui.cfg has many that do not
 * apply here. A restriction is different: without it, jobs would run that the site meant to stop.
 * So a restriction that is misspelled, misplaced or malformed is an error. */
#ifndef WIKISCHED_CONFIG_PARSE_RESTRICTION_H
#define WIKISCHED_CONFIG_PARSE_RESTRICTION_H

#include "config/parse/loader.h"

/* Whether a setting of this name would restrict jobs. Any name that starts with MAX does. */
bool name_restricts_jobs(enum scope scope, const char *name);

/* Whether any word of `text` is the name of such a setting. */
bool text_restricts_jobs(enum scope scope, const char *text);

/* Reports text that cannot be used. The format gives the cause, and this adds the consequence. */
PRINTF_LIKE(4)
void report_unusable(struct loader *loader, struct source_place place, bool restricts,
                     const char *format, ...);

/* For a value that is one word: like reject, but an error if the parameter restricts jobs. */
void reject_word(struct loader *loader, struct assignment *assignment, const char *cause);

#endif
