#include "wikisched/state/suspension.h"

#include <stdlib.h>

enum {
    /* Slurm's own plugin gives a suspension's start only to within a second. */
    SLACK_SECONDS = 1,

    NONE = SUSPENSION_NONE,
    SENT = SUSPENSION_SENT,
    SEEN = SUSPENSION_SEEN,
    ENDED = SUSPENSION_ENDED,
    STATES,
    SKIP = -1, /* the event is ignored */
};

/* clang-format off */
static const int next_state[SUSPENSION_EVENTS][STATES] = {
    /*                       from: NONE   SENT   SEEN   ENDED */
    [SUSPENSION_SENDING]        = {SENT,  SENT,  SENT,  SENT},
    [SUSPENSION_GRANTED]        = {SKIP,  SENT,  SEEN,  SKIP},
    [SUSPENSION_WITHDRAWN]      = {SKIP,  NONE,  SKIP,  SKIP},
    [SUSPENSION_POLL_SUSPENDED] = {SKIP,  SEEN,  SEEN,  NONE},
    [SUSPENSION_POLL_RUNNING]   = {SKIP,  NONE,  ENDED, SKIP},
    [SUSPENSION_POLL_PENDING]   = {SKIP,  NONE,  NONE,  NONE},
    [SUSPENSION_RESUMED]        = {ENDED, ENDED, ENDED, ENDED},
    [SUSPENSION_RESUME_LOST]    = {SKIP,  SKIP,  SKIP,  SEEN},
    [SUSPENSION_ADMIN_KEEPS]    = {SKIP,  NONE,  NONE,  NONE},
    [SUSPENSION_ADMIN_ENDS]     = {SEEN,  SEEN,  SEEN,  SEEN},
};
/* clang-format on */

static void list_if_victim(struct job_records *records, struct job_record *record)
{
    if (!suspension_is_ours(record) || record->listed_as_victim)
        return;
    record->listed_as_victim = true;
    *APPEND(records->victims, records->victim_count) = record->id;
}

void suspension_apply(struct job_records *records, struct job_record *record,
                      enum suspension_event event, int64_t time)
{
    int64_t state = record->ext->saved.suspension;
    int next = next_state[event][state >= NONE && state < STATES ? state : NONE];
    if (next == SKIP)
        return;
    struct job_record_ext *ext = job_record_ext_mut(record);
    ext->saved.suspension = next;
    if (event == SUSPENSION_SENDING) {
        ext->saved.suspend_sent_time = time;
        ext->doubt_until_ms = 0;
        ext->suspension_granted = false;
    } else if (event == SUSPENSION_GRANTED) {
        ext->suspension_granted = true;
    } else if (event == SUSPENSION_POLL_SUSPENDED && next == SEEN) {
        ext->saved.suspend_time = time;
    } else if (event == SUSPENSION_ADMIN_ENDS) {
        ext->saved.suspend_sent_time = ext->saved.suspend_time = time;
        ext->saved.preemptor = 0;
    } else if (next == ENDED) {
        ext->saved.resume_time = time;
    }
    if (next != state || event == SUSPENSION_SENDING)
        job_records_changed(records, record);
    list_if_victim(records, record);
}

void suspension_find_victims(struct job_records *records)
{
    for (struct job_record *record = records->table; record; record = record->hh.next)
        list_if_victim(records, record);
}

char *suspension_list_victims(struct job_records *records)
{
    struct text list = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < records->victim_count; i++) {
        struct job_record *record = job_records_find(records, records->victims[i]);
        if (record)
            record->listed_as_victim = suspension_is_ours(record);
        if (!record || !record->listed_as_victim)
            continue;
        text_addf(&list, "%s%s", kept ? "," : "", job_id_text(record->id).text);
        records->victims[kept++] = record->id;
    }
    records->victim_count = kept;
    return text_take(&list);
}

/* After a lost resume, the suspension has its old start time. An admin's suspension can have that
 * time too, but only if ours was very short. In that case an outage decides. */
bool suspension_resume_was_lost(const struct job_record *record, const struct job *job,
                                int64_t outage_time)
{
    const struct stored_extras *saved = &record->ext->saved;
    return saved->suspension == ENDED &&
           llabs(job->suspend_time - saved->suspend_time) <= SLACK_SECONDS &&
           (saved->resume_time > saved->suspend_sent_time + 3 * SLACK_SECONDS ||
            outage_time >= saved->resume_time);
}

/* If an admin had resumed the job, its total time in suspension would have grown, unless the resume
 * came at once. In that case an outage decides. */
bool suspension_was_lost(const struct job_record *record, const struct job *job,
                         int64_t outage_time, int64_t now)
{
    const struct job_record_ext *ext = record->ext;
    int64_t sent_time = ext->saved.suspend_sent_time;
    bool was_made =
        ext->saved.suspension == SEEN || (ext->saved.suspension == SENT && ext->suspension_granted);
    return was_made && job->suspended_seconds <= ext->suspended_seconds &&
           (outage_time >= sent_time || now > sent_time + 3 * SLACK_SECONDS);
}
