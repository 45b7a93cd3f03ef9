#include "link/cache/arrays.h"

#include <stdlib.h>

#include <wikisched/base/slurm_ranges.h>

enum {
    /* Beyond those that fit now: for promises, preemption and CPUs that come free meanwhile. */
    SPARE_TASKS = 8,
    /* Any more that fit are started by the passes that follow. */
    MOST_TASKS_OF_ONE_ARRAY = 16384,
    MOST_TASKS_OF_ALL_ARRAYS = 262144,
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool is_active(const struct job *job)
{
    return job->state != JOB_PENDING && job->state != JOB_FINISHED;
}

static uint64_t cpus_in_use(const struct job *job)
{
    uint64_t cpus = 0;
    for (uint32_t i = 0; job->state == JOB_RUNNING && i < job->map.count; i++)
        cpus += job->map.shares[i].cpus;
    return cpus;
}

static uint64_t count_free_cpus(const struct snapshot *snapshot, const struct array_record *records,
                                size_t count)
{
    uint64_t cpus = 0, used = 0;
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        cpus += snapshot->nodes[i].cpus; /* also those out of service, where jobs may still run */
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        used += cpus_in_use(&snapshot->jobs[i]);
    for (size_t i = 0; i < count; i++)
        used += cpus_in_use(&records[i].job);
    return cpus - smaller(cpus, used);
}

struct expansion {
    struct snapshot *snapshot;
    struct special_tasks special;
    uint64_t free_cpus, most_tasks;
    uint64_t slots; /* that the throttle leaves to the array in hand */
};

static void add_task(struct expansion *expansion, const struct array_record *record, uint64_t index)
{
    struct snapshot *snapshot = expansion->snapshot;
    struct job *job = APPEND(snapshot->jobs, snapshot->job_count);
    *job = record->job;
    job->id = job_id_task(record->array_number, (uint32_t)index);
    if (job->state != JOB_PENDING || job->blocks || job->begin_time > snapshot->now)
        return;
    if (expansion->slots == 0)
        job->blocks = BLOCK_ARRAY_THROTTLE;
    else
        expansion->slots--;
}

static uint64_t tasks_wanted(const struct expansion *expansion, const struct job *job)
{
    uint64_t startable =
        job->blocks ? 0 : expansion->free_cpus / (uint64_t)request_least_cpus(&job->request);
    return smaller(smaller(startable, expansion->slots), expansion->most_tasks) + SPARE_TASKS;
}

/* The first special task whose id is at least `id`, or NULL. */
static const struct link_special_task *special_from(const struct expansion *expansion, job_id id)
{
    size_t at = 0;
    for (size_t end = expansion->special.count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (expansion->special.items[middle].id < id)
            at = middle + 1;
        else
            end = middle;
    }
    return at < expansion->special.count ? &expansion->special.items[at] : NULL;
}

static bool is_special(const struct expansion *expansion, job_id id)
{
    const struct link_special_task *task = special_from(expansion, id);
    return task && task->id == id;
}

/* Returns how many it has added. */
static uint64_t add_special_tasks(struct expansion *expansion, const struct array_record *record,
                                  bool going_first)
{
    uint64_t added = 0;
    const char *tasks = record->tasks;
    for (struct number_range range; expansion->special.count && ranges_next(&tasks, &range);) {
        job_id first = job_id_task(record->array_number, (uint32_t)range.first);
        job_id last = job_id_task(record->array_number, (uint32_t)range.last);
        const struct link_special_task *end = expansion->special.items + expansion->special.count;
        for (const struct link_special_task *task = special_from(expansion, first);
             task && task < end && task->id <= last; task++) {
            if (task->goes_first != going_first || (task->id - first) % range.step != 0)
                continue;
            add_task(expansion, record, range.first + (task->id - first));
            added++;
        }
    }
    return added;
}

static void expand_record(struct expansion *expansion, const struct array_record *record)
{
    struct snapshot *snapshot = expansion->snapshot;
    uint64_t total = record->task_count;
    if (total == 0) {
        struct job *job = APPEND(snapshot->jobs, snapshot->job_count);
        *job = record->job;
        job->blocks |= job->state == JOB_PENDING ? BLOCK_UNREADABLE : 0;
        return;
    }
    if (record->job.state != JOB_PENDING || total == 1) {
        add_task(expansion, record, record->first_task);
        snapshot->jobs[snapshot->job_count - 1].slurm_number = job_id_number(record->job.id);
        return;
    }

    /* The throttle's slots go to the tasks in the order in which they are added. */
    uint64_t special = add_special_tasks(expansion, record, true);
    uint64_t wanted = tasks_wanted(expansion, &record->job), added = 0;
    const char *tasks = record->tasks;
    for (struct number_range range; added < wanted && ranges_next(&tasks, &range);) {
        for (uint64_t index = range.first; added < wanted && index <= range.last;
             index += range.step) {
            if (is_special(expansion, job_id_task(record->array_number, (uint32_t)index)))
                continue;
            add_task(expansion, record, index);
            added++;
        }
    }
    uint32_t last = snapshot->job_count - 1;
    special += add_special_tasks(expansion, record, false);
    if (added)
        snapshot->jobs[last].array_rest =
            (uint32_t)smaller(total - smaller(total, added + special), UINT32_MAX);
}

/* A record is large, so these are sorted in its place. */
struct record_order {
    uint64_t array_and_task;
    const struct array_record *record;
};

static int by_array_and_task(const void *left, const void *right)
{
    const struct record_order *a = left, *b = right;
    if (a->array_and_task != b->array_and_task)
        return a->array_and_task < b->array_and_task ? -1 : 1;
    return (a->record->job.id > b->record->job.id) - (a->record->job.id < b->record->job.id);
}

/* Expands the first array of the sorted records, and returns how many records it had. */
static size_t expand_array(struct expansion *expansion, const struct record_order *order,
                           size_t count)
{
    size_t length = 0;
    uint64_t throttle = 0, active = 0;
    for (; length < count && order[length].record->array_number == order->record->array_number;
         length++) {
        const struct array_record *record = order[length].record;
        throttle = record->throttle ? record->throttle : throttle;
        active += is_active(&record->job);
    }
    expansion->slots = throttle ? throttle - smaller(throttle, active) : UINT64_MAX;
    for (size_t i = 0; i < length; i++)
        expand_record(expansion, order[i].record);
    return length;
}

static void count_tasks(struct array_record *record)
{
    const char *tasks = record->tasks;
    record->first_task = 0;
    record->task_count = 0;
    for (struct number_range range; ranges_next(&tasks, &range);) {
        record->first_task = record->task_count ? record->first_task : (uint32_t)range.first;
        record->task_count += (range.last - range.first) / range.step + 1;
    }
}

void arrays_expand(struct snapshot *snapshot, struct array_record *records, size_t count,
                   struct special_tasks special)
{
    if (count == 0)
        return;
    struct record_order *order = xrealloc(NULL, count, sizeof *order);
    size_t waiting = 1;
    for (size_t i = 0; i < count; i++) {
        struct array_record *record = &records[i];
        count_tasks(record);
        order[i] = (struct record_order){(uint64_t)record->array_number << 32 | record->first_task,
                                         record};
        waiting += record->job.state == JOB_PENDING && record->task_count != 1;
    }
    qsort(order, count, sizeof *order, by_array_and_task);
    struct expansion expansion = {
        .snapshot = snapshot,
        .special = special,
        .free_cpus = count_free_cpus(snapshot, records, count),
        .most_tasks = smaller(MOST_TASKS_OF_ONE_ARRAY, MOST_TASKS_OF_ALL_ARRAYS / waiting),
    };
    for (size_t i = 0; i < count;)
        i += expand_array(&expansion, order + i, count - i);
    free(order);
}
