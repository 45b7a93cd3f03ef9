#include "core/forecast/dependencies.h"

#include <stdlib.h>
#include <string.h>

#include "core/util/sort.h"

/* Thousands of jobs may each depend on thousands of tasks. Only this many tasks are looked at. */
enum {
    MOST_WORK = 2 * 1000 * 1000
};

static const struct turn unforeseen = {{TIME_NEVER, TIME_NEVER}};

void dependencies_init(struct dependencies *dependencies, const struct snapshot *snapshot,
                       const struct forecast_run *runs, struct arena *arena)
{
    struct keyed *by_id = arena_alloc(arena, snapshot->job_count, 2 * sizeof *by_id);
    uint32_t count = 0;
    for (uint32_t job = 0; job < snapshot->job_count; job++)
        if (snapshot->jobs[job].state != JOB_FINISHED)
            by_id[count++] = (struct keyed){snapshot->jobs[job].id, job};
    sort_by_key(by_id, by_id + count, count);
    *dependencies = (struct dependencies){snapshot, runs, by_id, count, {0}, arena, MOST_WORK};
}

static struct turn later(struct turn a, struct turn b)
{
    return (struct turn){{max64(a.wait[0], b.wait[0]), max64(a.wait[1], b.wait[1])}};
}

static struct turn sooner(struct turn a, struct turn b)
{
    return (struct turn){{min64(a.wait[0], b.wait[0]), min64(a.wait[1], b.wait[1])}};
}

static struct turn *namesakes_end(struct dependencies *dependencies, const struct job *job)
{
    const name_id key[] = {job->user, job->name};
    bool is_new;
    struct {
        name_id key[2];
        struct turn end;
    } *known = memo_get(&dependencies->namesakes, dependencies->arena, key, sizeof key,
                        sizeof *known, &is_new);
    return &known->end;
}

void dependencies_pass(struct dependencies *dependencies, uint32_t job)
{
    struct turn *end = namesakes_end(dependencies, &dependencies->snapshot->jobs[job]);
    const struct forecast_run *run = &dependencies->runs[job];
    *end = later(*end, run->end.wait[BY_LIMITS] ? run->end : unforeseen);
}

static uint32_t first_from(const struct dependencies *dependencies, job_id id)
{
    uint32_t low = 0, high = dependencies->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (dependencies->by_id[middle].key < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct turn start_after(const struct dependencies *dependencies, uint32_t parent,
                               int64_t delay)
{
    const struct job *job = &dependencies->snapshot->jobs[parent];
    struct turn start = dependencies->runs[parent].start;
    int64_t since = job->state == JOB_PENDING ? 0 : dependencies->snapshot->now - job->start_time;
    return (struct turn){{start.wait[0] + delay - since, start.wait[1] + delay - since}};
}

/* `parent` is "12", "12_3" or "12_*", perhaps with "+minutes". A job that is not listed has ended,
 * unless it is a later task of an array, which the last listed task stands for. */
static struct turn parent_met(struct dependencies *dependencies, const struct job *job,
                              const char *kind, const char *parent)
{
    char *rest;
    unsigned long number = strtoul(parent, &rest, 10);
    if (rest == parent || number > UINT32_MAX)
        return unforeseen;
    job_id first = job_id_plain((uint32_t)number), last = first | UINT32_MAX;
    if (rest[0] == '_' && rest[1] != '*')
        first = last = job_id_task((uint32_t)number, (uint32_t)strtoul(rest + 1, &rest, 10));
    else if (strcmp(kind, "aftercorr") == 0 && job_is_task(job->id))
        first = last = first | (uint32_t)job->id;
    rest = strchr(rest, '+');
    int64_t delay = rest ? 60 * (int64_t)(strtoul(rest + 1, NULL, 10) & UINT32_MAX) : 0;

    uint32_t at = first_from(dependencies, first);
    const struct keyed *by_id = dependencies->by_id;
    at -= at > 0 && job_array(by_id[at - 1].key) == job_array(first) &&
          dependencies->snapshot->jobs[by_id[at - 1].item].array_rest;
    struct turn met = {0};
    for (; at < dependencies->count && by_id[at].key <= last; at++) {
        const struct forecast_run *run = &dependencies->runs[by_id[at].item];
        if (!run->end.wait[BY_LIMITS] || dependencies->work_left == 0)
            return unforeseen;
        dependencies->work_left--;
        met =
            later(met, strcmp(kind, "after") == 0 ? start_after(dependencies, by_id[at].item, delay)
                                                  : run->end);
    }
    return met;
}

bool dependencies_met(struct dependencies *dependencies, const struct job *job, struct turn *met)
{
    char *text = xstrdup(snapshot_text(dependencies->snapshot, job->dependency)), *clauses = text;
    bool any_will_do = strchr(text, '?');
    *met = any_will_do ? unforeseen : (struct turn){0};
    for (char *clause; (clause = strsep(&clauses, ",?"));) {
        bool failed = strstr(clause, "(failed)");
        clause[strcspn(clause, "(")] = '\0';
        const char *kind = strsep(&clause, ":");
        struct turn own = {0};
        if (strcmp(kind, "singleton") == 0)
            own = *namesakes_end(dependencies, job);
        else if (failed || !clause ||
                 !list_contains("after,afterany,afterok,aftercorr,afterburstbuffer", kind))
            own = unforeseen;
        for (const char *parent; (parent = strsep(&clause, ":"));)
            own = later(own, parent_met(dependencies, job, kind, parent));
        *met = any_will_do ? sooner(*met, own) : later(*met, own);
    }
    free(text);
    return met->wait[BY_LIMITS] < TIME_NEVER;
}
