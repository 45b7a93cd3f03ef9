/* Orders that change only the scheduler's records: hold, release, priority and QOS. */
#include <stdlib.h>
#include <string.h>

#include "errand.h"

static struct stored_job *begin_change(struct item *item, struct changes *changes)
{
    struct record *record = records_get(&item->errand->daemon->records, item->target, item->owner);
    changes_add(changes, record);
    return &record->saved;
}

static void hold(struct item *item, struct changes *changes)
{
    const struct order *order = &item->errand->order;
    const struct job *job = cycle_job(item->errand->daemon->cycle, item->target);
    begin_change(item, changes)->holds |= !order->admin       ? HOLD_OWNER
                                          : order->batch_hold ? HOLD_BATCH
                                                              : HOLD_ADMIN;
    if (job && job->state != JOB_PENDING)
        item_done(item, "held, but it has started: that counts only if it is requeued");
    else
        item_done(item, "held");
}

static bool release_record(const struct order *order, struct record *record,
                           struct changes *changes)
{
    struct stored_job *saved = &record->saved;
    bool deferred = saved->deferred_until > clock_wall();
    if (order->admin ? !saved->holds && !deferred : !(saved->holds & HOLD_OWNER))
        return false;
    changes_add(changes, record);
    saved->holds &= order->admin ? 0 : ~HOLD_OWNER;
    if (order->admin)
        saved->deferred_until = saved->deferrals = 0;
    return true;
}

/* Returns how many there were. With `array` 0, those of every job. */
static uint32_t release_each(struct errand *errand, job_id array, struct changes *changes)
{
    const struct order *order = &errand->order;
    uint32_t count = 0;
    for (struct record *record = errand->daemon->records.table; record; record = record->hh.next)
        if (array ? job_array((job_id)record->saved.id) == array
                  : order->admin || strcmp(record->saved.user, order->author) == 0)
            count += release_record(order, record, changes);
    return count;
}

static void release(struct item *item, struct changes *changes)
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
    if (array && array->saved.holds) {
        item_failed(item, "the whole array of job %s is held: release %s", id.text,
                    job_id_text(job_array(item->target)).text);
        return;
    }
    struct record *record = records_find(records, item->target);
    bool released = item->whole_array ? release_each(errand, item->target, changes) > 0
                                      : record && release_record(&errand->order, record, changes);
    const struct job *job = cycle_job(errand->daemon->cycle, item->target);
    bool held_in_slurm = job && (job->blocks & (BLOCK_USER_HOLD | BLOCK_ADMIN_HOLD));
    if (held_in_slurm && released)
        item_done(item, "released here, but still held in Slurm: scontrol release %s", id.text);
    else if (held_in_slurm)
        item_failed(item, "job %s is held in Slurm, not here: scontrol release %s", id.text,
                    id.text);
    else
        item_done(item, released ? "released" : "not held");
}

static void set_priority(struct item *item, struct changes *changes)
{
    const struct order *order = &item->errand->order;
    struct stored_job *saved = begin_change(item, changes);
    saved->priority = order->priority;
    saved->priority_is_absolute = order->absolute;
    if (order->absolute)
        item_done(item, "given system priority %d", order->priority);
    else if (order->priority)
        item_done(item, "given a priority adjustment of %+d", order->priority);
    else
        item_done(item, "given its own priority back");
}

static void set_qos(struct item *item, struct changes *changes)
{
    const char *qos = item->errand->order.qos;
    bool clear = !qos || !*qos;
    replace_text(&begin_change(item, changes)->qos, clear ? NULL : qos);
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
    static void (*const markers[])(struct item *, struct changes *) = {
        [ORDER_HOLD] = hold,
        [ORDER_RELEASE] = release,
        [ORDER_PRIORITY] = set_priority,
        [ORDER_QOS] = set_qos,
    };
    struct changes changes = {0};
    for (struct item *item = errand->items; item < errand->items + errand->item_count; item++) {
        if (item->outcome.text)
            continue;
        if (errand->order.all_jobs) {
            uint32_t count = release_each(errand, 0, &changes);
            item_done(item, "%u job%s released", count, count == 1 ? "" : "s");
        } else {
            markers[errand->order.kind](item, &changes);
        }
    }
    bool changed = changes.count > 0;
    if (changes_commit(&changes, errand) && changed)
        for (uint32_t i = 0; i < errand->item_count; i++)
            if (errand->items[i].outcome.done)
                announce(&errand->items[i]);
    errand_conclude(errand);
}
