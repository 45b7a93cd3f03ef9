/* job_entry.h - one of Slurm's job records, and how the bridge names jobs. */
#ifndef WIKIBRIDGE_SLURM_JOB_ENTRY_H
#define WIKIBRIDGE_SLURM_JOB_ENTRY_H

#include <uthash.h>

#include <wikisched/wiki/record.h>

#include "wikibridge/common/job_name.h"
#include "wikibridge/slurm/jobs/job_shape.h"
#include "wikibridge/slurm/slurm_api.h"

/* No text is NULL. */
struct job_entry {
    uint32_t number;
    struct job_name name;      /* an array's record of waiting tasks has NO_TASK */
    const char *waiting_tasks; /* of such a record; otherwise "" */
    const char *id;            /* selects exactly this record: "12", "12_4" or "12_5-9" */
    uint32_t state;            /* JOB_PENDING and so on, without flags */
    struct job_shape shape;
    const char *admin_comment;

    /* Only in a job_table. */
    struct wiki_record record;
    UT_hash_handle by_number, by_name;
};

/* Fills in all but the record. */
void job_entry_read(struct arena *arena, const job_info_t *job, struct job_entry *entry);

/* Whether the record is that job or task, or stands for it. */
bool job_entry_covers(const struct job_entry *entry, struct job_name name);

/* Frees what one record of a message holds, and leaves it empty. */
void job_message_drop_record(job_info_t *job);
/* For any message of jobs from libslurm. Accepts NULL. */
void job_message_free(job_info_msg_t *message);

/* Blocks. Returns 0 or Slurm's error number. If `message` is not NULL, the caller frees it with
 * job_message_free, and *job points into it. */
int job_entry_load(struct arena *arena, struct job_name name, struct job_entry *entry,
                   job_info_msg_t **message, const job_info_t **job);

#endif
