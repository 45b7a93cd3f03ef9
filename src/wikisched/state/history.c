#include "wikisched/state/history.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "wikisched/util/clock.h"
#include "wikisched/util/log.h"
#include "wikisched/util/log_format.h"

#define FORGOTTEN_SETTING "history_forgotten_until"

enum {
    MOST_EVENTS = 16,
    LONGEST_EVENT = 400,
    MOST_FINISHED_JOBS = 10000,
};

/* Owns all the text in `job`. */
struct history_entry {
    struct job_history job;
    struct job_event *events;
    bool unsaved;
    UT_hash_handle hh;
};

static struct history_entry *find(struct history_entry *table, job_id id)
{
    struct history_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, table, &id, sizeof id, job_id_hash(id), entry);
    return entry;
}

static struct history_entry *find_any(const struct history *history, job_id id)
{
    struct history_entry *entry = find(history->unfinished, id);
    return entry ? entry : find(history->finished, id);
}

static struct history_entry **table_of(struct history *history, const struct history_entry *entry)
{
    return entry->job.finished ? &history->finished : &history->unfinished;
}

static void insert(struct history *history, struct history_entry *entry)
{
    struct history_entry **table = table_of(history, entry);
    HASH_ADD_BYHASHVALUE(hh, *table, job.id, sizeof entry->job.id, job_id_hash(entry->job.id),
                         entry);
}

static void mark_unsaved(struct history *history, struct history_entry *entry)
{
    if (!entry->unsaved)
        *APPEND(history->unsaved, history->unsaved_count) = entry->job.id;
    entry->unsaved = true;
}

static void set_text(const char **field, char *text)
{
    free((char *)*field);
    *field = text;
}

static void destroy(struct history_entry **table, struct history_entry *entry)
{
    HASH_DEL(*table, entry);
    for (uint32_t i = 0; i < entry->job.event_count; i++)
        set_text(&entry->events[i].text, NULL);
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        set_text(&entry->job.credentials[kind], NULL);
    set_text(&entry->job.name, NULL);
    set_text(&entry->job.outcome, NULL);
    set_text(&entry->job.task_map, NULL);
    free(entry->events);
    free(entry);
}

static void forget(struct history *history, struct history_entry *entry)
{
    mark_unsaved(history, entry);
    destroy(table_of(history, entry), entry);
}

void history_clear(struct history *history)
{
    free(history->unsaved);
    while (history->unfinished)
        destroy(&history->unfinished, history->unfinished);
    while (history->finished)
        destroy(&history->finished, history->finished);
}

/* For a change. A finished job can be requeued, which brings its entry back. */
static struct history_entry *unfinished_entry(struct history *history, job_id id)
{
    struct history_entry *entry = find(history->unfinished, id);
    if (!entry) {
        entry = find(history->finished, id);
        if (entry)
            HASH_DEL(history->finished, entry);
        else
            entry = xcalloc(1, sizeof *entry);
        entry->job.id = id;
        entry->job.finished = false;
        insert(history, entry);
    }
    mark_unsaved(history, entry);
    return entry;
}

static void add_event(struct history_entry *entry, int64_t time, const char *words)
{
    uint32_t *count = &entry->job.event_count;
    if (*count == MOST_EVENTS) {
        set_text(&entry->events[0].text, NULL);
        memmove(entry->events, entry->events + 1, --*count * sizeof *entry->events);
    }
    char *start = xstrndup(words, strnlen(words, LONGEST_EVENT));
    struct text text = {0};
    text_add_printable(&text, start);
    text_add(&text, strlen(words) > LONGEST_EVENT ? "..." : "");
    entry->events = xrealloc(entry->events, *count + 1, sizeof *entry->events);
    entry->events[(*count)++] = (struct job_event){time, xstrdup(text.data)};
    entry->job.events = entry->events;
    free(text.data);
    free(start);
}

struct job_history *history_add(struct history *history, job_id id, const char *format, ...)
{
    struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vaddf(&words, format, arguments);
    va_end(arguments);

    struct history_entry *entry = unfinished_entry(history, id);
    log_info("job %s %s", job_id_text(id).text, words.data);
    add_event(entry, clock_wall(), words.data);
    free(words.data);
    return &entry->job;
}

void history_note_map(struct history *history, const struct snapshot *snapshot,
                      const struct job *job)
{
    struct job_history *past = &unfinished_entry(history, job->id)->job;
    char *map = format_map(snapshot, job->map);
    set_text(&past->task_map, xstrdup(map));
    free(map);
    past->nodes = job->map.count;
    past->tasks = past->cpus = 0;
    for (uint32_t i = 0; i < job->map.count; i++) {
        past->tasks += job->map.shares[i].tasks;
        past->cpus += job->map.shares[i].cpus;
    }
}

bool history_lacks_end(const struct history *history, const struct job *job)
{
    if (find(history->unfinished, job->id))
        return true;
    const struct history_entry *entry = find(history->finished, job->id);
    return entry ? entry->job.submit_time != job->submit_time
                 : !history->forgotten_until || job->end_time > history->forgotten_until;
}

static void describe(struct job_history *past, const struct snapshot *snapshot,
                     const struct job *job)
{
    const name_id credentials[CRED_KINDS] = {job->user, job->group, job->account,
                                             job->request.partitions, job->qos};
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        set_text(&past->credentials[kind], xstrdup(snapshot_text(snapshot, credentials[kind])));
    set_text(&past->name, xstrdup(snapshot_text(snapshot, job->name)));
    past->submit_time = job->submit_time;
    past->start_time = job->state == JOB_PENDING ? 0 : job->start_time;
    past->end_time = job->end_time ? job->end_time : snapshot->now;
    past->exit_status = job->exit_status;
    past->limit_seconds = job->limit_seconds;
    past->run_seconds = past->start_time ? job_run_seconds(job, snapshot->now) : 0;
}

const struct job_history *history_finish(struct history *history, const struct snapshot *snapshot,
                                         const struct job *job, const char *outcome)
{
    struct history_entry *entry = unfinished_entry(history, job->id);
    if (!entry->job.task_map && job->state != JOB_PENDING)
        history_note_map(history, snapshot, job);
    if (!entry->job.task_map)
        entry->job.task_map = xstrdup("");
    describe(&entry->job, snapshot, job);
    set_text(&entry->job.outcome, xstrdup(outcome));
    entry->job.finished = true;
    HASH_DEL(history->unfinished, entry);

    if (HASH_COUNT(history->finished) >= MOST_FINISHED_JOBS) {
        if (history->finished->job.end_time > history->forgotten_until)
            history->forgotten_until = history->finished->job.end_time;
        forget(history, history->finished);
    }
    insert(history, entry);
    return &entry->job;
}

void history_drop(struct history *history, job_id id)
{
    struct history_entry *entry = find(history->unfinished, id);
    if (entry)
        forget(history, entry);
}

void history_drop_gone(struct history *history, bool (*is_gone)(const void *context, job_id id),
                       const void *context)
{
    for (struct history_entry *entry = history->unfinished, *next; entry; entry = next) {
        next = entry->hh.next;
        if (is_gone(context, entry->job.id))
            forget(history, entry); // NOLINT(clang-analyzer-unix.Malloc): uthash
    }
}

void history_identify(struct history *history, const struct job *job)
{
    struct history_entry *entry = find_any(history, job->id);
    if (!entry || entry->job.submit_time == job->submit_time)
        return;
    if (entry->job.submit_time && !job->may_be_requeued) {
        forget(history, entry);
    } else if (!entry->job.finished) {
        entry->job.submit_time = job->submit_time;
        mark_unsaved(history, entry);
    }
}

const struct job_history *history_find(const struct history *history, job_id id)
{
    const struct history_entry *entry = find_any(history, id);
    return entry ? &entry->job : NULL;
}

void history_each_finished(const struct history *history,
                           void (*visit)(void *context, const struct job_history *job),
                           void *context)
{
    for (const struct history_entry *entry = history->finished; entry; entry = entry->hh.next)
        visit(context, &entry->job);
}

/* The numbers that a job_history and a stored_history both have. */
/* clang-format off */
#define SAVED_NUMBERS(X) \
    X(id) X(start_count) X(refusal_count) X(preemption_count) X(exit_status) X(nodes) X(tasks) \
    X(cpus) X(submit_time) X(start_time) X(end_time) X(limit_seconds) X(run_seconds)
/* clang-format on */

static void put(const struct job_history *job, struct store *store)
{
    struct text events = {0};
    for (uint32_t i = 0; i < job->event_count; i++)
        text_addf(&events, "%lld %s\n", (long long)job->events[i].time, job->events[i].text);
    struct stored_history row = {.events = events.data,
                                 .is_finished = job->finished,
                                 .name = job->name,
                                 .outcome = job->outcome,
                                 .task_map = job->task_map};
    memcpy(row.credentials, job->credentials, sizeof row.credentials);
#define X(member) row.member = (int64_t)job->member;
    SAVED_NUMBERS(X)
#undef X
    store_put_history(store, &row);
    free(events.data);
}

void history_save(struct history *history, struct store *store, uint32_t most)
{
    uint32_t count = history->unsaved_count < most ? history->unsaved_count : most;
    if (count == 0)
        return;
    store_begin(store, SURVIVES_CRASH);
    for (uint32_t i = 0; i < count && !store_error(store); i++) {
        const struct history_entry *entry = find_any(history, history->unsaved[i]);
        if (entry)
            put(&entry->job, store);
        else
            store_delete_history(store, history->unsaved[i]);
    }
    store_put_setting(store, FORGOTTEN_SETTING, history->forgotten_until);
    if (!store_commit(store))
        return;
    for (uint32_t i = 0; i < count; i++) {
        struct history_entry *entry = find_any(history, history->unsaved[i]);
        if (entry)
            entry->unsaved = false;
    }
    history->unsaved_count -= count;
    memmove(history->unsaved, history->unsaved + count,
            history->unsaved_count * sizeof *history->unsaved);
}

static char *copy_or_empty(const char *text)
{
    return xstrdup(text ? text : "");
}

static void load_one(void *history, const struct stored_history *row)
{
    struct history_entry *entry = xcalloc(1, sizeof *entry);
    struct job_history *job = &entry->job;
#define X(member) job->member = (__typeof__(job->member))row->member;
    SAVED_NUMBERS(X)
#undef X
    job->finished = row->is_finished;
    job->name = copy_or_empty(row->name);
    job->outcome = copy_or_empty(row->outcome);
    job->task_map = row->task_map || job->finished ? copy_or_empty(row->task_map) : NULL;
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        job->credentials[kind] = copy_or_empty(row->credentials[kind]);
    char *events = copy_or_empty(row->events), *rest = events;
    for (char *line; (line = strsep(&rest, "\n"));) {
        int64_t time = strtoll(line, &line, 10);
        if (*line == ' ')
            add_event(entry, time, line + 1);
    }
    free(events);
    insert(history, entry);
}

void history_load(struct history *history, struct store *store)
{
    store_each_history(store, load_one, history);
    history->forgotten_until = store_setting(store, FORGOTTEN_SETTING);
}
