/* maui.h - what Maui's commands share. Their layouts are Maui's, as scripts depend on them. */
#ifndef WIKISCHED_CLI_MAUI_MAUI_H
#define WIKISCHED_CLI_MAUI_MAUI_H

#include "cli/common/control_client.h"

/* Fails in Maui's words if the job is unknown or has finished. */
json_t *maui_find_job(struct call *call, const char *id, bool name_nodes);

/* The second of the pair whose first is `word`. */
const char *maui_word(const char *const (*pairs)[2], size_t count, const char *word,
                      const char *otherwise);
/* "Running", "Idle", "BatchHold", ... */
const char *maui_job_state(const json_t *job);
const char *maui_node_state(const json_t *node);

/* From `now` until the time at `path`; "INFINITY" if there is none. */
struct short_text maui_offset(const json_t *row, const char *path, int64_t now);
/* (wait + limit) / limit */
double maui_xfactor(const json_t *job, int64_t now);
/* "[a][b]", or "[NONE]". The caller frees the result. */
char *maui_list(const json_t *array);
/* The text at `path`, or "[NONE]". */
const char *maui_text(const json_t *row, const char *path);

/* showq -b, which is also diagnose -q. */
void maui_print_blocked(struct call *call, struct listing *jobs);

/* showres, which is also diagnose -r. `name` may be NULL for all. */
int maui_show_reservations(struct call *call, const char *name);

/* diagnose -p */
void maui_print_priorities(struct call *call, struct listing *jobs);

#endif
