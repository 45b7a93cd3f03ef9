/* doctor_run.h - runs "wikiquery doctor" in a process of its own.
 *
 * Its checks read files and may end the program, and the server must outlive that. */
#ifndef WIKISCHED_CLI_WEB_DOCTOR_RUN_H
#define WIKISCHED_CLI_WEB_DOCTOR_RUN_H

#include <jansson.h>

/* What it prints with --json; NULL if it could not be run. */
json_t *doctor_findings(const char *config_path);

#endif
