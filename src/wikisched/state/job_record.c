#include "wikisched/state/job_record.h"

#include <stdlib.h>
#include <string.h>

#include "wikisched/state/cycle.h"

enum {
    MOST_SAVED_PER_SECOND = 2000,
    BYPASSES_SAVED_PER_SECOND = 200, /* on average */
};

_Static_assert(REASON_CODES <= UINT8_MAX, "logged_reason holds a reason code");

static const struct extras blank;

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

struct stored_extras stored_extras_copy(const struct stored_extras *extras)
{
    struct stored_extras copy = *extras;
    copy.qos = copy_or_null(extras->qos);
    copy.refusal = copy_or_null(extras->refusal);
    return copy;
}

void stored_extras_clear(struct stored_extras *extras)
{
    free(extras->qos);
    free(extras->refusal);
}

struct extras *record_amend(struct record *record)
{
    if (record->extras == &blank)
        record->extras = xcalloc(1, sizeof blank);
    return (struct extras *)record->extras;
}

struct record *records_find(const struct records *records, job_id id)
{
    struct record *record;
    HASH_FIND_BYHASHVALUE(hh, records->table, &id, sizeof id, job_id_hash(id), record);
    return record;
}

struct record *records_get(struct records *records, job_id id, const char *user)
{
    struct record *record = records_find(records, id);
    if (!record) {
        size_t length = strlen(user);
        record = xcalloc(1, sizeof *record + length + 1);
        record->id = id;
        record->extras = &blank;
        memcpy(record->user, user, length);
        HASH_ADD_BYHASHVALUE(hh, records->table, id, sizeof id, job_id_hash(id), record);
    }
    return record;
}

struct record *records_for_job(struct records *records, const struct snapshot *snapshot,
                               const struct job *job)
{
    return records_get(records, job->id, snapshot_text(snapshot, job->user));
}

void record_begin_suspension(struct record *record, int64_t now)
{
    struct extras *extras = record_amend(record);
    extras->saved.suspension = SUSPENSION_SENT;
    extras->saved.suspend_sent_time = now;
    extras->doubt_until_ms = 0;
    extras->suspension_granted = false;
}

void record_clear_setbacks(struct record *record)
{
    if (record->extras == &blank)
        return;
    struct extras *extras = record_amend(record);
    free(extras->setbacks.avoided_nodes);
    extras->setbacks = (struct setbacks){0};
    extras->saved.deferred_until = extras->saved.deferrals = 0;
    replace_text(&extras->saved.refusal, NULL);
}

void record_clear_forced(struct record *record)
{
    if (!record->extras->forced)
        return;
    free(record->extras->forced->nodes);
    free(record->extras->forced);
    record_amend(record)->forced = NULL;
}

static void destroy(struct records *records, struct record *record)
{
    HASH_DEL(records->table, record);
    job_carryover_drop_priority_resv(&record->memory);
    if (record->extras != &blank) {
        record_clear_setbacks(record);
        record_clear_forced(record);
        stored_extras_clear(&record_amend(record)->saved);
        free(record_amend(record));
    }
    free(record);
}

void records_forget(struct records *records, struct record *record)
{
    if (record->on_disk)
        records_changed(records, record);
    destroy(records, record);
}

void records_clear(struct records *records)
{
    while (records->table)
        destroy(records, records->table); // NOLINT(clang-analyzer-unix.Malloc): uthash
    free(records->unsaved);
}

struct loading {
    struct records *records;
    int64_t now;
};

static void load_one(void *context, const struct stored_job *job)
{
    struct loading *loading = context;
    struct record *record =
        records_get(loading->records, (job_id)job->id, job->user ? job->user : "");
    if (memcmp(&job->extras, &blank.saved, sizeof blank.saved) != 0)
        record_amend(record)->saved = stored_extras_copy(&job->extras);
    record->accrual_is_paused = job->accrual_is_paused;
    record->on_disk = true;
    record->memory.eligible_time = job->accrual_is_paused ? loading->now : job->eligible_time;
    record->memory.bypass_count = (uint32_t)job->bypass_count;
}

void records_load(struct records *records, struct store *store, int64_t now)
{
    store_each_job(store, load_one, &(struct loading){records, now});
}

void records_changed(struct records *records, struct record *record)
{
    if (!record->unsaved)
        *APPEND(records->unsaved, records->unsaved_count) = record->id;
    record->unsaved = true;
}

void records_bypassed(struct records *records, struct record *record)
{
    records->bypassed_count += !record->bypass_unsaved;
    record->bypass_unsaved = true;
}

void record_put(struct record *record, struct store *store)
{
    record->on_disk = true;
    store_put_job(store, &(struct stored_job){.id = (int64_t)record->id,
                                              .user = record->user,
                                              .eligible_time = record->memory.eligible_time,
                                              .accrual_is_paused = record->accrual_is_paused,
                                              .bypass_count = record->memory.bypass_count,
                                              .extras = record->extras->saved});
}

/* They are not marked as unsaved, so that a change that matters more still goes ahead of them. */
static void queue_bypassed(struct records *records)
{
    for (struct record *record = records->table; record; record = record->hh.next) {
        if (record->bypass_unsaved)
            *APPEND(records->unsaved, records->unsaved_count) = record->id;
        record->bypass_unsaved = false;
    }
    records->bypassed_count = records->bypass_allowance = 0;
}

/* The latest first. */
static void save(struct records *records, struct store *store, uint32_t most)
{
    if (records->unsaved_count == 0)
        return;
    uint32_t first = records->unsaved_count > most ? records->unsaved_count - most : 0;
    store_begin(store, SURVIVES_CRASH);
    for (uint32_t i = first; i < records->unsaved_count; i++) {
        struct record *record = records_find(records, records->unsaved[i]);
        if (record)
            record_put(record, store);
        else
            store_delete_job(store, records->unsaved[i]);
    }
    if (!store_commit(store))
        return;
    while (records->unsaved_count > first) {
        struct record *record = records_find(records, records->unsaved[--records->unsaved_count]);
        if (record)
            record->unsaved = false;
    }
}

void records_save_some(struct records *records, struct store *store)
{
    if (records->bypassed_count && !records->unsaved_count) {
        records->bypass_allowance += BYPASSES_SAVED_PER_SECOND;
        if (records->bypass_allowance >= records->bypassed_count)
            queue_bypassed(records);
    }
    save(records, store, MOST_SAVED_PER_SECOND);
}

void records_save_all(struct records *records, struct store *store)
{
    queue_bypassed(records);
    save(records, store, UINT32_MAX);
}

int64_t records_holds(const struct records *records, job_id id)
{
    const struct record *own = records_find(records, id);
    const struct record *array = job_is_task(id) ? records_find(records, job_array(id)) : NULL;
    return (own ? own->extras->saved.holds : 0) | (array ? array->extras->saved.holds : 0);
}
