#include "wikisched/state/history.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "wikisched/util/clock.h"
#include "wikisched/util/log.h"
#include "wikisched/util/log_format.h"

enum {
    MOST_EVENTS = 16,
    LONGEST_EVENT = 400,
    MOST_FINISHED_JOBS = 10000,
};

/* Owns all the text in `job`. */
struct history_entry {
    struct job_history job;
    struct job_event *events;
    UT_hash_handle hh;
};

static struct history_entry *find(struct history_entry *table, job_id id)
{
    struct history_entry *entry;
    HASH_FIND(hh, table, &id, sizeof id, entry);
    return entry;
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

void history_clear(struct history *history)
{
    while (history->unfinished)
        destroy(&history->unfinished, history->unfinished);
    while (history->finished)
        destroy(&history->finished, history->finished);
}

/* A finished job can be requeued, which brings its entry back. */
static struct history_entry *unfinished_entry(struct history *history, job_id id)
{
    struct history_entry *entry = find(history->unfinished, id);
    if (entry)
        return entry;
    entry = find(history->finished, id);
    if (entry)
        HASH_DEL(history->finished, entry);
    else
        entry = xcalloc(1, sizeof *entry);
    entry->job.id = id;
    entry->job.finished = false;
    HASH_ADD(hh, history->unfinished, job.id, sizeof id, entry);
    return entry;
}

static void add_event(struct history_entry *entry, const char *words)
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
    entry->events[(*count)++] = (struct job_event){clock_wall(), xstrdup(text.data)};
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
    add_event(entry, words.data);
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
        destroy(&history->finished, history->finished);
    }
    HASH_ADD(hh, history->finished, job.id, sizeof job->id, entry);
    return &entry->job;
}

void history_drop(struct history *history, job_id id)
{
    struct history_entry *entry = find(history->unfinished, id);
    if (entry)
        destroy(&history->unfinished, entry);
}

const struct job_history *history_find(const struct history *history, job_id id)
{
    struct history_entry *entry = find(history->unfinished, id);
    if (!entry)
        entry = find(history->finished, id);
    return entry ? &entry->job : NULL;
}

void history_each_finished(const struct history *history,
                           void (*visit)(void *context, const struct job_history *job),
                           void *context)
{
    for (const struct history_entry *entry = history->finished; entry; entry = entry->hh.next)
        visit(context, &entry->job);
}
