/* job.h - one of Slurm's job records, and how the bridge names jobs. */
#ifndef WIKIBRIDGE_JOB_H
#define WIKIBRIDGE_JOB_H

#include <uthash.h>

#include <wikisched/wiki/record.h>

#include "comment.h"
#include "ranges.h"
#include "settings.h"
#include "slurm_api.h"

/* Slurm's own priorities stay below this, and a start's above. */
#define START_PRIORITY_FLOOR UINT32_C(0xffff0000)

/* No text is NULL. */
struct job_entry {
    uint32_t number;
    struct job_name name;      /* an array's record of waiting tasks has NO_TASK */
    const char *waiting_tasks; /* of such a record; otherwise "" */
    const char *id;            /* selects exactly this record: "12", "12_4" or "12_5-9" */
    uint32_t state;            /* JOB_PENDING and so on, without flags */
    uint32_t reason, priority, restart_count;
    bool gated, cron;
    bool counts_tasks;    /* Slurm holds a number of tasks, and does not just follow the nodes */
    const char *licenses; /* without the gate */
    struct comment comment;
    struct shape current, asked; /* what Slurm holds now, and what the user asked for */

    /* Only in a job_table. */
    struct wiki_record record;
    bool comment_lost; /* an admin replaced admin_comment, and `comment` is from memory */
    struct job_entry *next_suspect;
    UT_hash_handle by_number, by_name;
};

/* Fills in all but the record. */
void job_entry_read(struct arena *arena, const job_info_t *job, struct job_entry *entry);

/* Whether the record is that job or task, or stands for it. */
bool job_entry_covers(const struct job_entry *entry, struct job_name name);

/* The job or task that the record is, or the first that it stands for. */
struct job_name job_entry_first(const struct job_entry *entry);

/* Whether the job is meant to start without the scheduler. */
bool job_entry_is_exempt(const struct job_entry *entry, const struct settings *settings);

/* For any message of jobs from libslurm. Accepts NULL. */
void job_message_free(job_info_msg_t *message);

/* Blocks. Returns 0 or Slurm's error number. If `message` is not NULL, the caller frees it with
 * job_message_free, and *job points into it. */
int job_entry_load(struct arena *arena, struct job_name name, struct job_entry *entry,
                   job_info_msg_t **message, const job_info_t **job);

#endif
