/* answers.h - a handler for each control command. query.h says how one ends. */
#ifndef WIKISCHED_CONTROL_ANSWERS_ANSWERS_H
#define WIKISCHED_CONTROL_ANSWERS_ANSWERS_H

#include <wikisched/core/explain.h>

#include "wikisched/admin/admin_request.h"
#include "wikisched/control/json_values.h"
#include "wikisched/control/query.h"

typedef void query_handler(struct query *query);

enum control_need {
    NEEDS_VIEW = 1 << 0,
    NEEDS_CALLER = 1 << 1, /* by name; implied by a role above ROLE_USER */
};

struct control_command {
    const char *name;
    query_handler *handler;
    unsigned needs;
    enum role role;
    enum admin_request_kind admin_request; /* for answer_admin_request */
    uint32_t withheld_by; /* enum private_data: any of these refuses the whole command */
};

/* All of them. */
const struct control_command *control_commands(size_t *count);

query_handler answer_status, answer_config;
query_handler answer_jobs, answer_job, answer_finished;
query_handler answer_nodes, answer_partitions, answer_reservations;
query_handler answer_priority, answer_fairshare, answer_limits;
query_handler answer_try, answer_free;
query_handler answer_plan, answer_queue;
query_handler answer_admin_request, answer_snapshot;

/* A job's row in a listing, by its index in the snapshot. */
json_t *job_row(const struct query *query, uint32_t index);
/* As "standing" has it. */
const char *section_name(enum queue_section section);

/* Of what is private, Slurm shows only how much is in use or reserved now. */
struct private_use {
    int64_t running_cpus, reserved_cpus;
};

struct private_use private_use_of(struct query *query, const struct node_use *use);

/* Adds the reason, start, task map, advice and reasons on nodes. */
void add_explanation(struct query *query, json_t *answer, const struct explanation *explanation);
/* Adds the likely start, the 95% bound and the promise. */
void add_start_times(json_t *answer, const struct start_times *times);
/* Adds the waits that jobs like `asker` would have. `partition` may be NULL, and the limit 0. */
void add_wait_table(struct query *query, json_t *answer, const struct job *asker,
                    const struct partition *partition, int64_t limit_seconds, struct names *names);
/* What is left of a time window that the plan found, after subtracting the plan's age. */
int64_t window_left(const struct query *query, int64_t seconds);
void add_request(const struct names *names, json_t *answer, const struct request *request);
/* NULL, with the query refused, if there is none of this name. */
const struct partition *find_partition(struct query *query, const char *name);

/* The snapshot file that a client is fetching. */
struct saved_pass *saved_pass_create(uv_loop_t *loop);
void saved_pass_destroy(struct saved_pass *saved);

/* Slurm's associations in the order of their tree, and then its QOS. */
struct slurm_limit_rows {
    uint32_t count;
    const bool *chosen;
    const char *kind, *name;
};

/* `kind` and `name` choose a credential, and each may be NULL. */
struct slurm_limit_rows slurm_limit_rows_open(struct query *query, const char *kind,
                                              const char *name);
json_t *slurm_limit_row(struct page *page, const struct slurm_limit_rows *rows, uint32_t index);
void add_tres_limits(struct page *page, json_t *list, const struct tres_limit_owner *owner);

#endif
