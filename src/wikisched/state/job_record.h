/* job_record.h - what the scheduler remembers about jobs, and Slurm does not.
 *
 * A job has a record only once there is something to remember, and loses it when it finishes. A
 * record under an array's number applies to all its tasks. */
#ifndef WIKISCHED_DAEMON_STATE_JOB_RECORD_H
#define WIKISCHED_DAEMON_STATE_JOB_RECORD_H

#include <uthash.h>

#include <wikisched/core/job_carryover.h>
#include <wikisched/store/store.h>

/* For `settled_poll`, while a command is on its way. */
#define POLL_NEVER UINT64_MAX

/* Why a job may not start or be preempted for now, and for how long. Times are on the wall clock.
 */
struct retry_state {
    uint32_t transient_refusals, permanent_refusals; /* since its last start or deferral */
    uint32_t failed_preemptions, failed_resumes, rejections;
    bool suspend_failed; /* the cause of its deferral */
    char *avoided_nodes;
    uint32_t limit_refusals;
    int64_t
        at_limit_until_ms; /* Slurm refused it for a limit that the planner did not see reached */
    int64_t no_preempt_until;
    int64_t resume_after;
    int64_t quarantined_until; /* since the checker rejected what was planned for it */
};

/* An admin's request to start the job now. */
struct forced_start {
    bool in_reservations;
    char *nodes; /* or NULL */
};

/* A start that had no answer, and did not show in the next polls. A slow Slurm may still make it.
 */
struct late_start {
    char *words; /* for the log; NULL if there is no such start */
    bool backfilled;
    int64_t given_up_time;
};

/* What hold_mirror.c keeps about a job, besides saved.mirrored_hold. */
struct hold_mirror_state {
    int64_t sent;      /* the enum wiki_hold_owner that Slurm has accepted, until a poll shows it */
    int64_t seen_time; /* when a poll first showed it */
    /* For an array: the last polls in which a part of it was still held, and was released. */
    uint64_t held_poll, released_poll;
};

/* What only a few jobs ever need. */
struct job_record_ext {
    struct stored_extras saved; /* owns its text; call job_records_changed after a change */
    struct retry_state retry;
    struct forced_start *forced;
    int64_t doubt_until_ms;    /* when to stop expecting a suspension that had no answer */
    bool suspension_granted;   /* Slurm has answered that it is made */
    int64_t suspended_seconds; /* when the job was last seen running, with no suspension of ours */
    int64_t cancel_after_ms;
    struct late_start late_start;
    struct hold_mirror_state hold_mirror;
};

/* On a busy site every job has one, so keep it small. */
struct job_record {
    job_id id;
    int64_t submit_time; /* 0 until a poll has shown the job */
    struct job_carryover carryover;
    const struct job_record_ext *ext; /* never NULL; change them through job_record_ext_mut */

    struct operation *operation; /* that starts or resumes it */
    uint64_t settled_poll;       /* only later polls show the effect of the last command */
    enum job_state state;        /* as last observed */
    bool start_sent : 1;         /* or made before this daemon ran, so that it is no news */
    bool accrual_is_paused : 1;
    bool listed_as_victim : 1;
    bool on_disk : 1, unsaved : 1, bypass_unsaved : 1;

    /* What people have been told. */
    bool logged_in_shadow : 1;
    uint8_t logged_reason; /* enum reason_code */
    uint32_t note_digest;  /* 0: squeue shows no note */
    int64_t noted_start_time;

    UT_hash_handle hh;
    char user[];
};

/* A zeroed one is empty. */
struct job_records {
    struct job_record *table;
    job_id *unsaved;
    uint32_t unsaved_count;
    uint32_t bypassed_count; /* with bypass_unsaved, or more */
    uint32_t bypass_allowance;
    job_id *victims; /* suspension.c; it may still list jobs that were resumed */
    uint32_t victim_count;
};

void job_records_load(struct job_records *records, struct store *store, int64_t now);
void job_records_clear(struct job_records *records);

struct job_record *job_records_find(const struct job_records *records, job_id id);
/* Makes one if there is none. */
struct job_record *job_records_get(struct job_records *records, job_id id, const char *user);
struct job_record *job_records_for_job(struct job_records *records, const struct snapshot *snapshot,
                                       const struct job *job);
void job_records_forget(struct job_records *records, struct job_record *record);

/* Notes what tells the record's job from a later one with the same number. For an array's record,
 * or an unlisted task's, `job` may be any task of the array. Returns false if it is such a later
 * job. */
bool job_records_identify(struct job_records *records, struct job_record *record,
                          const struct snapshot *snapshot, const struct job *job);

/* The record's extras, made its own if they were the shared blank ones. */
struct job_record_ext *job_record_ext_mut(struct job_record *record);

/* Has the record written within a second or so. */
void job_records_changed(struct job_records *records, struct job_record *record);
/* Has it written when its turn comes. One pass can bypass the whole queue, and every pass may. */
void job_records_bypassed(struct job_records *records, struct job_record *record);
/* Writes it as part of the caller's transaction. */
void job_record_put(struct job_record *record, struct store *store);
/* Both write changed records in a transaction of their own. Call the first once a second. */
void job_records_save_some(struct job_records *records, struct store *store);
void job_records_save_all(struct job_records *records, struct store *store);

/* The holds on a job, its array's included. */
int64_t job_records_holds(const struct job_records *records, job_id id);

/* Whether a hold keeps the job from starting. `wikictl run` overrides all holds. */
bool job_records_is_held(const struct job_records *records, const struct job_record *record);

/* Lifts a deferral, and forgets the refusals behind it. */
void job_record_clear_retry(struct job_record *record);
void job_record_clear_forced(struct job_record *record);

/* Frees the old text, and copies the new unless it is NULL. */
void replace_text(char **field, const char *text);

/* A copy with its own text. */
struct stored_extras stored_extras_copy(const struct stored_extras *ext);
void stored_extras_clear(struct stored_extras *ext);

#endif
