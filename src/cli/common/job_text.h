/* job_text.h - the parts of a job's answer that several commands put into words. */
#ifndef WIKISCHED_CLI_COMMON_JOB_TEXT_H
#define WIKISCHED_CLI_COMMON_JOB_TEXT_H

#include "cli/common/control_client.h"

json_t *job_request(const char *id, bool name_nodes);

/* A "request" as sbatch's options. The caller frees the result. */
char *request_options_text(const json_t *request);

/* "for 1:00:00", or "with no time limit". */
struct short_text time_limit_phrase(const json_t *job);

/* For a job that waits: why, when and where it will start, and what would start it now. */
void print_outlook(const json_t *job);

#endif
