/* cycle.h - the daemon's own side of a cycle: making one, and finding jobs and nodes in it. */
#ifndef WIKISCHED_DAEMON_STATE_CYCLE_H
#define WIKISCHED_DAEMON_STATE_CYCLE_H

#include "wikisched/state/daemon.h"

/* A configuration lives until a reload has replaced it and no cycle uses it. */
struct shared_config {
    struct config *config;
    uint32_t users;
};

/* Takes over `config`. */
struct shared_config *shared_config_create(struct config *config);
/* Accepts NULL. */
void shared_config_release(struct shared_config *shared);

/* `poll` counts polls as they begin. The two calls below complete it. */
struct cycle *cycle_create(struct shared_config *config, uint64_t poll);
/* Takes over `snapshot`. Any thread may call it. */
void cycle_take_snapshot(struct cycle *cycle, struct snapshot *snapshot);
/* Nodes keep their ids in `node_names` from one snapshot to the next, unlike their indexes. */
void cycle_index_nodes(struct cycle *cycle, struct names *node_names);

uint64_t cycle_poll(const struct cycle *cycle);

/* The job with exactly this id, or NULL. */
struct job *cycle_job(const struct cycle *cycle, job_id id);

/* The job, or else a task of the array that `id` names or belongs to. Accepts a NULL cycle. */
const struct job *cycle_job_or_sibling(const struct cycle *cycle, job_id id);

/* Whether a job is a task that still waits inside its array's record in Slurm. */
static inline bool job_shares_record(const struct job *job)
{
    return job_is_task(job->id) && job->state == JOB_PENDING && !job->slurm_number;
}

/* False for all but the first of the listed tasks that share one record. */
bool cycle_job_leads_record(const struct cycle *cycle, const struct job *job);

name_id cycle_node_id(const struct cycle *cycle, uint32_t index);
bool cycle_find_node(const struct cycle *cycle, name_id id, uint32_t *index);
/* Whether each node has the same index in both. */
bool cycle_same_nodes(const struct cycle *a, const struct cycle *b);

#endif
