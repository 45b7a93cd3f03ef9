#include "wikisched/loop/hold_mirror.h"

#include <stdlib.h>

enum {
    MOST_PER_REQUEST = 20000,
    /* If Slurm has ignored a request, the same one is not sent again at once. */
    REPEAT_MS = 2000,
    /* slurmctld saves its state at most five seconds after a change. */
    UNSAVED_SECONDS = 10,
};

_Static_assert(WIKI_HOLD_USER == 1 && WIKI_HOLD_ADMIN == 2, "mirrored_hold has these on disk");

struct hold_changes {
    struct link_hold *items;
    uint32_t count;
};

struct hold_mirror {
    uint64_t settled_poll; /* only later polls show the last request */
    bool is_active;        /* in this pass */
    struct hold_changes wanted, sent;
    int64_t sent_ms;
};

static enum wiki_hold_owner owner_of(int64_t holds)
{
    return holds & ~HOLD_OWNER ? WIKI_HOLD_ADMIN : holds ? WIKI_HOLD_USER : WIKI_HOLD_NONE;
}

/* The bridge does not replace such a hold with one of ours. */
static bool has_slurms_own_hold(const struct job *job)
{
    return job->blocks & (BLOCK_SLURM_USER_HOLD | BLOCK_SLURM_ADMIN_HOLD);
}

static struct job_record *array_record(struct daemon *daemon, const struct job *job)
{
    return job_is_task(job->id) ? job_records_find(&daemon->records, job_array(job->id)) : NULL;
}

static void set_mirrored(struct daemon *daemon, struct job_record *record, int64_t owner)
{
    if (record->ext->saved.mirrored_hold == owner)
        return;
    job_record_ext_mut(record)->saved.mirrored_hold = owner;
    job_records_changed(&daemon->records, record);
}

/* Whoever may release a user's hold in Slurm need not be an admin, so that lifts only the owner's.
 */
static void release(struct daemon *daemon, struct job_record *record, int64_t owner)
{
    int64_t lifted =
        owner == WIKI_HOLD_ADMIN ? record->ext->saved.holds : record->ext->saved.holds & HOLD_OWNER;
    if (!lifted)
        return;
    job_record_ext_mut(record)->saved.holds &= ~lifted;
    if (lifted & HOLD_BATCH)
        job_record_clear_retry(record);
    job_records_changed(&daemon->records, record);
    history_add(&daemon->history, record->id, "was released with scontrol");
    replan_now(daemon);
}

void hold_mirror_begin(struct daemon *daemon, const struct cycle *cycle)
{
    struct hold_mirror *mirror = daemon->hold_mirror;
    mirror->is_active = cycle_poll(cycle) > mirror->settled_poll && daemon_may(daemon, ACT_INFORM);
    mirror->wanted.count = 0;
}

void hold_mirror_observe(struct daemon *daemon, const struct cycle *cycle, const struct job *job,
                         struct job_record *record)
{
    if (!daemon->hold_mirror->is_active || !cycle_job_leads_record(cycle, job))
        return;
    struct job_record *array = array_record(daemon, job);
    bool is_held = job->flags & JOB_HOLD_MIRRORED;
    if (array && is_held)
        job_record_ext_mut(array)->hold_mirror.held_poll = cycle_poll(cycle);
    if (job_shares_record(job))
        record = array;
    if (!record || (!record->ext->hold_mirror.sent && !record->ext->saved.mirrored_hold))
        return;

    struct hold_mirror_state *state = &job_record_ext_mut(record)->hold_mirror;
    int64_t mirrored = record->ext->saved.mirrored_hold;
    if (is_held && state->sent) {
        set_mirrored(daemon, record, state->sent);
        state->seen_time = clock_wall();
    } else if (!is_held) {
        set_mirrored(daemon, record, WIKI_HOLD_NONE);
    }
    state->sent = WIKI_HOLD_NONE;
    if (is_held || !mirrored || job->state != JOB_PENDING || has_slurms_own_hold(job))
        return;
    if (record != array)
        release(daemon, record, mirrored);
    if (array && mirrored >= (int64_t)owner_of(array->ext->saved.holds))
        job_record_ext_mut(array)->hold_mirror.released_poll = cycle_poll(cycle);
}

static void want(struct daemon *daemon, job_id job, enum wiki_hold_owner owner)
{
    struct hold_changes *wanted = &daemon->hold_mirror->wanted;
    *APPEND(wanted->items, wanted->count) = (struct link_hold){job, owner};
}

void hold_mirror_check_unlisted(struct daemon *daemon, const struct job_record *record)
{
    if (!daemon->hold_mirror->is_active || !job_is_task(record->id) || !record->ext->saved.holds)
        return;
    /* If the task exists, it gets a record of its own and is listed from then on. */
    enum wiki_hold_owner owner = owner_of(job_records_holds(&daemon->records, record->id));
    if (record->ext->hold_mirror.sent != owner)
        want(daemon, record->id, owner);
}

/* For the record in Slurm that `id` names, and that `job` shows. */
static void compare(struct daemon *daemon, job_id id, const struct job *job,
                    const struct job_record *record, enum wiki_hold_owner owner)
{
    bool is_held = job->flags & JOB_HOLD_MIRRORED;
    int64_t mirrored = record ? record->ext->saved.mirrored_hold : WIKI_HOLD_NONE;
    if (owner ? !has_slurms_own_hold(job) && (!is_held || mirrored != owner)
              : is_held && !daemon->must_adopt)
        want(daemon, id, owner);
}

void hold_mirror_check(struct daemon *daemon, const struct cycle *cycle, const struct job *job,
                       struct job_record *record)
{
    if (!daemon->hold_mirror->is_active || job->state != JOB_PENDING)
        return;
    struct job_record *array = array_record(daemon, job);
    if (array && array->ext->hold_mirror.released_poll == cycle_poll(cycle) &&
        array->ext->hold_mirror.held_poll != cycle_poll(cycle))
        release(daemon, array, WIKI_HOLD_ADMIN);

    int64_t array_holds = array ? array->ext->saved.holds : 0;
    int64_t own_holds = record ? record->ext->saved.holds : 0;
    bool is_forced = record && record->ext->forced; /* `wikictl run` overrides the holds */
    if (!job_shares_record(job) || own_holds || is_forced)
        compare(daemon, job->id, job, record,
                is_forced ? WIKI_HOLD_NONE : owner_of(own_holds | array_holds));
    if (job_shares_record(job) && cycle_job_leads_record(cycle, job))
        compare(daemon, job_array(job->id), job, array, owner_of(array_holds));
}

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    struct hold_mirror *mirror = daemon->hold_mirror;
    mirror->settled_poll = daemon->polls_begun;
    replan_now(daemon);
    if (outcome->result != LINK_DONE) {
        log_warning("cannot hold or release jobs in Slurm, and will try again: %s", outcome->text);
        return;
    }
    for (uint32_t i = 0; i < mirror->sent.count; i++) {
        const struct link_hold *hold = &mirror->sent.items[i];
        const struct job *job = cycle_job(daemon->cycle, hold->job);
        struct job_record *record =
            job && hold->owner ? job_records_for_job(&daemon->records, daemon->cycle->snapshot, job)
                               : job_records_find(&daemon->records, hold->job);
        if (record)
            job_record_ext_mut(record)->hold_mirror.sent = hold->owner;
    }
}

/* A task's own change comes before its array's, so that it is not free for a moment in between. */
static int tasks_first(const void *left, const void *right)
{
    job_id a = ((const struct link_hold *)left)->job, b = ((const struct link_hold *)right)->job;
    if (job_is_task(a) != job_is_task(b))
        return job_is_task(a) ? -1 : 1;
    return (a > b) - (a < b);
}

static bool are_same(const struct hold_changes *a, const struct hold_changes *b)
{
    for (uint32_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].job != b->items[i].job || a->items[i].owner != b->items[i].owner)
            return false;
    return a->count == b->count;
}

void hold_mirror_send(struct daemon *daemon)
{
    struct hold_mirror *mirror = daemon->hold_mirror;
    struct hold_changes *wanted = &mirror->wanted;
    if (!mirror->is_active)
        return;
    if (!wanted->count) {
        mirror->sent.count = 0;
        return;
    }
    qsort(wanted->items, wanted->count, sizeof *wanted->items, tasks_first);
    if (wanted->count > MOST_PER_REQUEST)
        wanted->count = MOST_PER_REQUEST;
    if (are_same(wanted, &mirror->sent) && clock_ms() < mirror->sent_ms + REPEAT_MS) {
        replan_at_ms(daemon, mirror->sent_ms + REPEAT_MS);
        return;
    }

    /* Our own release must not be taken for one by scontrol. */
    for (uint32_t i = 0; i < wanted->count; i++) {
        struct job_record *record = job_records_find(&daemon->records, wanted->items[i].job);
        if (record && !wanted->items[i].owner)
            set_mirrored(daemon, record, WIKI_HOLD_NONE);
    }
    free(mirror->sent.items);
    mirror->sent = *wanted;
    *wanted = (struct hold_changes){0};
    mirror->sent_ms = clock_ms();
    mirror->settled_poll = POLL_NEVER;
    link_send_holds(daemon->link, mirror->sent.items, mirror->sent.count, on_outcome, daemon);
}

bool hold_mirror_is_busy(const struct daemon *daemon)
{
    return daemon->cycle && cycle_poll(daemon->cycle) <= daemon->hold_mirror->settled_poll;
}

void hold_mirror_doubt_recent(struct daemon *daemon, int64_t last_poll_time)
{
    for (struct job_record *record = daemon->records.table; record; record = record->hh.next) {
        const struct hold_mirror_state *state = &record->ext->hold_mirror;
        if (state->sent)
            job_record_ext_mut(record)->hold_mirror.sent = WIKI_HOLD_NONE;
        if (state->seen_time && state->seen_time >= last_poll_time - UNSAVED_SECONDS)
            set_mirrored(daemon, record, WIKI_HOLD_NONE);
    }
}

void hold_mirror_open(struct daemon *daemon)
{
    daemon->hold_mirror = xcalloc(1, sizeof *daemon->hold_mirror);
}

void hold_mirror_free(struct daemon *daemon)
{
    free(daemon->hold_mirror->wanted.items);
    free(daemon->hold_mirror->sent.items);
    free(daemon->hold_mirror);
}
