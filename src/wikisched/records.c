#include "records.h"

#include <stdlib.h>

#include "cycle.h"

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

struct stored_job stored_job_copy(const struct stored_job *job)
{
    struct stored_job copy = *job;
    copy.user = copy_or_null(job->user);
    copy.qos = copy_or_null(job->qos);
    copy.refusal = copy_or_null(job->refusal);
    return copy;
}

void stored_job_clear(struct stored_job *job)
{
    free(job->user);
    free(job->qos);
    free(job->refusal);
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
        record = xcalloc(1, sizeof *record);
        record->saved.id = (int64_t)id;
        record->saved.user = xstrdup(user);
        HASH_ADD_BYHASHVALUE(hh, records->table, saved.id, sizeof id, job_id_hash(id), record);
    }
    return record;
}

struct record *records_for_job(struct records *records, const struct snapshot *snapshot,
                               const struct job *job)
{
    return records_get(records, job->id, snapshot_text(snapshot, job->user));
}

void record_clear_setbacks(struct record *record)
{
    free(record->setbacks.avoided_nodes);
    record->setbacks = (struct setbacks){0};
    record->saved.deferred_until = record->saved.deferrals = 0;
    replace_text(&record->saved.refusal, NULL);
}

void record_clear_forced(struct record *record)
{
    if (record->forced)
        free(record->forced->nodes);
    free(record->forced);
    record->forced = NULL;
}

static void destroy(struct records *records, struct record *record)
{
    HASH_DEL(records->table, record);
    record_clear_setbacks(record);
    record_clear_forced(record);
    job_memory_drop_promise(&record->memory);
    stored_job_clear(&record->saved);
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
    struct record *record = records_get(loading->records, (job_id)job->id, "");
    stored_job_clear(&record->saved);
    record->saved = stored_job_copy(job);
    if (!job->user)
        record->saved.user = xstrdup("");
    record->on_disk = true;
    record->memory.eligible_time = job->clock_is_held ? loading->now : job->eligible_time;
    record->memory.bypass_count = (uint32_t)job->bypass_count;
}

void records_load(struct records *records, struct store *store, int64_t now)
{
    store_each_job(store, load_one, &(struct loading){records, now});
}

void records_changed(struct records *records, struct record *record)
{
    if (!record->unsaved)
        *APPEND(records->unsaved, records->unsaved_count) = (job_id)record->saved.id;
    record->unsaved = true;
}

void record_put(struct record *record, struct store *store)
{
    record->saved.eligible_time = record->memory.eligible_time;
    record->saved.bypass_count = record->memory.bypass_count;
    record->on_disk = true;
    store_put_job(store, &record->saved);
}

void records_save(struct records *records, struct store *store, uint32_t most)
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

int64_t records_holds(const struct records *records, job_id id)
{
    const struct record *own = records_find(records, id);
    const struct record *array = job_is_task(id) ? records_find(records, job_array(id)) : NULL;
    return (own ? own->saved.holds : 0) | (array ? array->saved.holds : 0);
}
