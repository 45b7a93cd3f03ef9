#include "wikisched/state/job_record.h"

#include <stdlib.h>
#include <string.h>

#include "wikisched/state/cycle.h"

enum {
    MOST_SAVED_PER_SECOND = 2000,
    BYPASSES_SAVED_PER_SECOND = 200, /* on average */
};

_Static_assert(REASON_CODES <= UINT8_MAX, "logged_reason holds a reason code");

static const struct job_record_ext blank;

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void replace_text(char **field, const char *text)
{
    char *copy = copy_or_null(text);
    free(*field);
    *field = copy;
}

struct stored_extras stored_extras_copy(const struct stored_extras *ext)
{
    struct stored_extras copy = *ext;
    copy.qos = copy_or_null(ext->qos);
    copy.refusal = copy_or_null(ext->refusal);
    return copy;
}

void stored_extras_clear(struct stored_extras *ext)
{
    free(ext->qos);
    free(ext->refusal);
}

struct job_record_ext *job_record_ext_mut(struct job_record *record)
{
    if (record->ext == &blank)
        record->ext = xcalloc(1, sizeof blank);
    return (struct job_record_ext *)record->ext;
}

struct job_record *job_records_find(const struct job_records *records, job_id id)
{
    struct job_record *record;
    HASH_FIND_BYHASHVALUE(hh, records->table, &id, sizeof id, job_id_hash(id), record);
    return record;
}

struct job_record *job_records_get(struct job_records *records, job_id id, const char *user)
{
    struct job_record *record = job_records_find(records, id);
    if (!record) {
        size_t length = strlen(user);
        record = xcalloc(1, sizeof *record + length + 1);
        record->id = id;
        record->ext = &blank;
        memcpy(record->user, user, length);
        HASH_ADD_BYHASHVALUE(hh, records->table, id, sizeof id, job_id_hash(id), record);
    }
    return record;
}

struct job_record *job_records_for_job(struct job_records *records, const struct snapshot *snapshot,
                                       const struct job *job)
{
    return job_records_get(records, job->id, snapshot_text(snapshot, job->user));
}

/* Job numbers wrap at MaxJobId, and start again when Slurm loses its state. A requeue gives a job a
 * new submit time too. */
bool job_records_identify(struct job_records *records, struct job_record *record,
                          const struct snapshot *snapshot, const struct job *job)
{
    if (strcmp(record->user, snapshot_text(snapshot, job->user)) != 0)
        return false;
    if (record->submit_time == job->submit_time)
        return true;
    if (record->submit_time && !job->may_be_requeued)
        return false;
    if (job->id == record->id || !job->may_be_requeued) {
        record->submit_time = job->submit_time;
        if (record->on_disk)
            job_records_changed(records, record);
    }
    return true;
}

void job_record_clear_retry(struct job_record *record)
{
    if (record->ext == &blank)
        return;
    struct job_record_ext *ext = job_record_ext_mut(record);
    free(ext->retry.avoided_nodes);
    ext->retry = (struct retry_state){0};
    ext->saved.deferred_until = ext->saved.deferrals = 0;
    replace_text(&ext->saved.refusal, NULL);
}

void job_record_clear_forced(struct job_record *record)
{
    if (!record->ext->forced)
        return;
    free(record->ext->forced->nodes);
    free(record->ext->forced);
    job_record_ext_mut(record)->forced = NULL;
}

static void destroy(struct job_records *records, struct job_record *record)
{
    HASH_DEL(records->table, record);
    job_carryover_drop_priority_resv(&record->carryover);
    if (record->ext != &blank) {
        job_record_clear_retry(record);
        job_record_clear_forced(record);
        stored_extras_clear(&job_record_ext_mut(record)->saved);
        free(record->ext->late_start.words);
        free(job_record_ext_mut(record));
    }
    free(record);
}

void job_records_forget(struct job_records *records, struct job_record *record)
{
    if (record->on_disk)
        job_records_changed(records, record);
    destroy(records, record);
}

void job_records_clear(struct job_records *records)
{
    while (records->table)
        destroy(records, records->table); // NOLINT(clang-analyzer-unix.Malloc): uthash
    free(records->unsaved);
    free(records->victims);
}

struct loading {
    struct job_records *records;
    int64_t now;
};

static void load_one(void *context, const struct stored_job *job)
{
    struct loading *loading = context;
    struct job_record *record =
        job_records_get(loading->records, (job_id)job->id, job->user ? job->user : "");
    if (memcmp(&job->extras, &blank.saved, sizeof blank.saved) != 0)
        job_record_ext_mut(record)->saved = stored_extras_copy(&job->extras);
    record->accrual_is_paused = job->accrual_is_paused;
    record->on_disk = true;
    record->submit_time = job->submit_time;
    record->carryover.eligible_time = job->accrual_is_paused ? loading->now : job->eligible_time;
    record->carryover.bypass_count = (uint32_t)job->bypass_count;
}

void job_records_load(struct job_records *records, struct store *store, int64_t now)
{
    store_each_job(store, load_one, &(struct loading){records, now});
}

void job_records_changed(struct job_records *records, struct job_record *record)
{
    if (!record->unsaved)
        *APPEND(records->unsaved, records->unsaved_count) = record->id;
    record->unsaved = true;
}

void job_records_bypassed(struct job_records *records, struct job_record *record)
{
    records->bypassed_count += !record->bypass_unsaved;
    record->bypass_unsaved = true;
}

void job_record_put(struct job_record *record, struct store *store)
{
    record->on_disk = true;
    store_put_job(store, &(struct stored_job){.id = (int64_t)record->id,
                                              .user = record->user,
                                              .submit_time = record->submit_time,
                                              .eligible_time = record->carryover.eligible_time,
                                              .accrual_is_paused = record->accrual_is_paused,
                                              .bypass_count = record->carryover.bypass_count,
                                              .extras = record->ext->saved});
}

/* They are not marked as unsaved, so that a change that matters more still goes ahead of them. */
static void queue_bypassed(struct job_records *records)
{
    for (struct job_record *record = records->table; record; record = record->hh.next) {
        if (record->bypass_unsaved)
            *APPEND(records->unsaved, records->unsaved_count) = record->id;
        record->bypass_unsaved = false;
    }
    records->bypassed_count = records->bypass_allowance = 0;
}

/* The latest first. */
static void save(struct job_records *records, struct store *store, uint32_t most)
{
    if (records->unsaved_count == 0)
        return;
    uint32_t first = records->unsaved_count > most ? records->unsaved_count - most : 0;
    store_begin(store, SURVIVES_CRASH);
    for (uint32_t i = first; i < records->unsaved_count; i++) {
        struct job_record *record = job_records_find(records, records->unsaved[i]);
        if (record)
            job_record_put(record, store);
        else
            store_delete_job(store, records->unsaved[i]);
    }
    if (!store_commit(store))
        return;
    while (records->unsaved_count > first) {
        struct job_record *record =
            job_records_find(records, records->unsaved[--records->unsaved_count]);
        if (record)
            record->unsaved = false;
    }
}

void job_records_save_some(struct job_records *records, struct store *store)
{
    if (records->bypassed_count && !records->unsaved_count) {
        records->bypass_allowance += BYPASSES_SAVED_PER_SECOND;
        if (records->bypass_allowance >= records->bypassed_count)
            queue_bypassed(records);
    }
    save(records, store, MOST_SAVED_PER_SECOND);
}

void job_records_save_all(struct job_records *records, struct store *store)
{
    queue_bypassed(records);
    save(records, store, UINT32_MAX);
}

int64_t job_records_holds(const struct job_records *records, job_id id)
{
    const struct job_record *own = job_records_find(records, id);
    const struct job_record *array =
        job_is_task(id) ? job_records_find(records, job_array(id)) : NULL;
    return (own ? own->ext->saved.holds : 0) | (array ? array->ext->saved.holds : 0);
}

bool job_records_is_held(const struct job_records *records, const struct job_record *record)
{
    return !record->ext->forced && job_records_holds(records, record->id);
}
