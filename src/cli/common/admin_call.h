/* admin_call.h - sending a change, and reporting its result. */
#ifndef WIKISCHED_CLI_COMMON_ADMIN_CALL_H
#define WIKISCHED_CLI_COMMON_ADMIN_CALL_H

#include "cli/common/control_client.h"

enum {
    MOST_PRIORITY = 1000000000
};

/* Takes ownership of `request`. Prints a line for each outcome, and returns the exit status. */
int admin_call(struct call *call, json_t *request);

/* The same, for any number of jobs, named by the operands from `first` on. */
int admin_call_on_jobs(struct call *call, json_t *request, int first);

/* Starts the operands' jobs, with --nodes and --in-reservations. */
int admin_call_run(struct call *call);

/* Sets "start_time" and "end_time" from --start, --end and --duration. */
void request_period(json_t *request, const struct call *call, bool bare_seconds);

#endif
