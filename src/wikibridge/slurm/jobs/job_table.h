/* job_table.h - Slurm's jobs at one moment, each with the record that the scheduler gets. */
#ifndef WIKIBRIDGE_SLURM_JOB_TABLE_H
#define WIKIBRIDGE_SLURM_JOB_TABLE_H

#include "wikibridge/slurm/jobs/job_entry.h"
#include "wikibridge/slurm/node_table.h"

struct job_table {
    time_t updated;
    struct job_entry *by_number; /* walk it with by_number.next */
    struct job_entry *by_name;
    struct arena arena;
    struct job_table *merged; /* the tables that later entries came from */
};

/* What a job is described against. */
struct job_context {
    const struct slurm_config *config;
    const struct node_table *nodes;
    const struct job_table *earlier; /* may be NULL */
};

struct job_table *job_table_create(void);
/* Accepts NULL. */
void job_table_destroy(struct job_table *table);

/* Empties the message's records as it goes, so that their memory serves for the entries. May block
 * on the user database and on slurmctld. Only one thread at a time may call it. */
void job_table_add(struct job_table *table, job_info_msg_t *jobs,
                   const struct job_context *context);

/* Replaces entries by those of `newer`, which it takes over. */
void job_table_merge(struct job_table *table, struct job_table *newer);

/* The record that covers the name, or NULL. */
const struct job_entry *job_table_find(const struct job_table *table, struct job_name name);

size_t job_table_count(const struct job_table *table);

/* The parts of a record, from job_request.c, job_key.c and job_alloc.c. */
void describe_request(struct arena *arena, const job_info_t *job, const struct job_entry *entry,
                      const struct job_context *context, struct wiki_job *record);
int64_t job_request_key(const job_info_t *job, const struct job_entry *entry);
struct wiki_shares describe_shares(struct arena *arena, const job_info_t *job,
                                   const struct wiki_job *record,
                                   const struct job_context *context);

#endif
