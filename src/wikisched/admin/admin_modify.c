/* Orders that change only the scheduler's records: hold, release, priority and QOS. */
#include <stdlib.h>
#include <string.h>

#include "wikisched/admin/admin_run.h"

struct marking {
    struct changes changes;
    /* By id, so that an order that names a thousand arrays walks the records once. */
    struct record **releasable;
    uint32_t releasable_count;
};

static struct stored_extras *begin_change(struct item *item, struct marking *marking)
{
    struct record *record = records_get(&item->errand->daemon->records, item->target, item->owner);
    changes_add(&marking->changes, record);
    return &record_amend(record)->saved;
}

static void hold(struct item *item, struct marking *marking)
{
    const struct order *order = &item->errand->order;
    const struct job *job = cycle_job(item->errand->daemon->cycle, item->target);
    begin_change(item, marking)->holds |= !order->admin       ? HOLD_OWNER
                                          : order->batch_hold ? HOLD_BATCH
                                                              : HOLD_ADMIN;
    if (job && job->state != JOB_PENDING)
        item_done(item, "held, but it has started: that counts only if it is requeued");
    else
        item_done(item, "held");
}

static bool may_release(const struct order *order, const struct record *record)
{
    const struct stored_extras *saved = &record->extras->saved;
    if (order->admin)
        return saved->holds || saved->deferred_until > clock_wall();
    return saved->holds & HOLD_OWNER && strcmp(record->user, order->author) == 0;
}

static int compare_records(const void *left, const void *right)
{
    job_id a = (*(struct record *const *)left)->id, b = (*(struct record *const *)right)->id;
    return (a > b) - (a < b);
}

static void find_releasable(struct errand *errand, struct marking *marking)
{
    for (struct record *record = errand->daemon->records.table; record; record = record->hh.next)
        if (may_release(&errand->order, record))
            *APPEND(marking->releasable, marking->releasable_count) = record;
    if (marking->releasable_count)
        qsort(marking->releasable, marking->releasable_count, sizeof *marking->releasable,
              compare_records);
}

/* Releases the jobs with ids from `first` to `last`, and returns how many there were. */
static uint32_t release_between(const struct order *order, job_id first, job_id last,
                                struct marking *marking)
{
    uint32_t at = 0, count = 0;
    for (uint32_t end = marking->releasable_count; at < end;) {
        uint32_t middle = at + (end - at) / 2;
        if (marking->releasable[middle]->id < first)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at < marking->releasable_count && marking->releasable[at]->id <= last; at++) {
        struct record *record = marking->releasable[at];
        if (!may_release(order, record))
            continue;
        changes_add(&marking->changes, record);
        struct stored_extras *saved = &record_amend(record)->saved;
        saved->holds &= order->admin ? 0 : ~HOLD_OWNER;
        if (order->admin)
            saved->deferred_until = saved->deferrals = 0;
        count++;
    }
    return count;
}

static void release(struct item *item, struct marking *marking)
{
    struct errand *errand = item->errand;
    struct records *records = &errand->daemon->records;
    struct short_text id = job_id_text(item->target);
    const struct record *array =
        job_is_task(item->target) ? records_find(records, job_array(item->target)) : NULL;
    if (!errand->order.admin && (records_holds(records, item->target) & ~HOLD_OWNER)) {
        item_denied(item, "only an admin may lift the hold on job %s", id.text);
        return;
    }
    if (array && array->extras->saved.holds) {
        item_failed(item, "the whole array of job %s is held: release %s", id.text,
                    job_id_text(job_array(item->target)).text);
        return;
    }
    job_id last = item->whole_array ? item->target | UINT32_MAX : item->target;
    bool released = release_between(&errand->order, item->target, last, marking) > 0;
    const struct job *job = cycle_job(errand->daemon->cycle, item->target);
    bool held_in_slurm = job && (job->blocks & (BLOCK_SLURM_USER_HOLD | BLOCK_SLURM_ADMIN_HOLD));
    if (held_in_slurm && released)
        item_done(item, "released here, but still held in Slurm: scontrol release %s", id.text);
    else if (held_in_slurm)
        item_failed(item, "job %s is held in Slurm, not here: scontrol release %s", id.text,
                    id.text);
    else
        item_done(item, released ? "released" : "not held");
}

static void set_priority(struct item *item, struct marking *marking)
{
    const struct order *order = &item->errand->order;
    struct stored_extras *saved = begin_change(item, marking);
    saved->priority = order->priority;
    saved->priority_is_absolute = order->absolute;
    if (order->absolute)
        item_done(item, "given system priority %d", order->priority);
    else if (order->priority)
        item_done(item, "given a priority adjustment of %+d", order->priority);
    else
        item_done(item, "given its own priority back");
}

static void set_qos(struct item *item, struct marking *marking)
{
    const char *qos = item->errand->order.qos;
    bool clear = !qos || !*qos;
    replace_text(&begin_change(item, marking)->qos, clear ? NULL : qos);
    if (clear)
        item_done(item, "given its own QOS back");
    else
        item_done(item, "given QOS %s", qos);
}

static void announce(struct item *item)
{
    struct errand *errand = item->errand;
    struct record *record = records_find(&errand->daemon->records, item->target);
    if (errand->order.all_jobs)
        log_info("ordered by %s: %s", errand->order.author, item->outcome.text);
    else if (record)
        history_tell(&errand->daemon->history, item->target, "%s, by order of %s",
                     item->outcome.text, errand->order.author);
}

void errand_mark(struct errand *errand)
{
    static void (*const markers[])(struct item *, struct marking *) = {
        [ORDER_HOLD] = hold,
        [ORDER_RELEASE] = release,
        [ORDER_PRIORITY] = set_priority,
        [ORDER_QOS] = set_qos,
    };
    struct marking marking = {0};
    if (errand->order.kind == ORDER_RELEASE)
        find_releasable(errand, &marking);
    for (struct item *item = errand->items; item < errand->items + errand->item_count; item++) {
        if (item->outcome.text)
            continue;
        if (errand->order.all_jobs) {
            uint32_t count = release_between(&errand->order, 0, UINT64_MAX, &marking);
            item_done(item, "%u job%s released", count, count == 1 ? "" : "s");
        } else {
            markers[errand->order.kind](item, &marking);
        }
    }
    free(marking.releasable);
    bool changed = marking.changes.count > 0;
    if (changes_commit(&marking.changes, errand) && changed)
        for (uint32_t i = 0; i < errand->item_count; i++)
            if (errand->items[i].outcome.done)
                announce(&errand->items[i]);
    errand_conclude(errand);
}
