#include "wikisched/admin/admin_request.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "wikisched/admin/admin_run.h"
#include "wikisched/loop/checkpoint.h"
#include "wikisched/loop/poller.h"

static const struct job *look_up(const struct cycle *cycle, struct item *item)
{
    job_id id = item->outcome.job;
    uint32_t index;
    item->target = id;
    if (!cycle)
        return NULL;
    if (!cycle_find_job(cycle, id, &index))
        return cycle_find_stand_in(cycle, id, &index) ? &cycle->snapshot->jobs[index] : NULL;
    const struct job *job = &cycle->snapshot->jobs[index];
    item->whole_array = job_is_task(job->id) && job_array(job->id) == id;
    if (!item->whole_array)
        item->target = job->id;
    return job;
}

static void admit(struct item *item)
{
    struct errand *errand = item->errand;
    struct daemon *daemon = errand->daemon;
    const struct job *job = look_up(daemon->cycle, item);
    struct short_text id = job_id_text(item->outcome.job);
    if (!job && !history_find(&daemon->history, item->target)) {
        item_failed(item, "there is no job %s%s", id.text,
                    pass_is_stale(daemon) ? ", as of the last time that Slurm answered" : "");
    } else if (!job || job->state == JOB_FINISHED) {
        item_failed(item, "job %s has finished", id.text);
    } else {
        item->owner =
            arena_strdup(&errand->arena, snapshot_text(daemon->cycle->snapshot, job->user));
        if (!errand->order.admin && strcmp(item->owner, errand->order.author) != 0)
            item_denied(item, "job %s belongs to %s", id.text, item->owner);
    }
}

static void set_paused(struct item *item, bool paused)
{
    struct daemon *daemon = item->errand->daemon;
    store_begin(daemon->store, SURVIVES_POWER_LOSS);
    store_put_setting(daemon->store, PAUSED_SETTING, paused);
    if (!store_commit(daemon->store)) {
        item_failed(item, "cannot save the change: %s", store_error(daemon->store));
        return;
    }
    daemon->paused = paused;
    item_done(item, paused ? "scheduling paused" : "scheduling continued");
}

static void change_reservations(struct item *item)
{
    struct daemon *daemon = item->errand->daemon;
    const struct order *order = &item->errand->order;
    struct text words = {0};
    bool done = false;
    if (!order->reservation.name || !*order->reservation.name)
        text_add(&words, "a reservation needs a name");
    else if (order->kind == ORDER_UNRESERVE)
        done = reservations_remove(&daemon->reservations, daemon->store, order->reservation.name,
                                   &words);
    else if (!daemon->cycle)
        text_add(&words, "the nodes are not known until Slurm has answered a poll");
    else
        done = reservations_make(&daemon->reservations, daemon->store, daemon->cycle,
                                 &order->reservation, &words);
    if (done) {
        item_done(item, "%s", words.data);
        pass_start_over(daemon);
    } else {
        item_failed(item, "%s", words.data);
    }
    free(words.data);
}

static void reload(struct item *item)
{
    struct text report = {0};
    log_info("reload ordered by %s", item->errand->order.author);
    item->outcome.done = daemon_reload(item->errand->daemon, &report);
    item->outcome.text = arena_strdup(&item->errand->arena, report.data);
    free(report.data);
}

static void carry_out_general(struct errand *errand)
{
    struct item *item = errand->items;
    enum order_kind kind = errand->order.kind;
    if (kind == ORDER_RELOAD) {
        reload(item);
    } else if (kind == ORDER_STOP) {
        item_done(item, "the scheduler is stopping");
        daemon_stop(errand->daemon);
    } else if (kind == ORDER_PAUSE || kind == ORDER_CONTINUE) {
        set_paused(item, kind == ORDER_PAUSE);
    } else {
        change_reservations(item);
    }
    if (item->outcome.done && kind != ORDER_RELOAD)
        log_info("ordered by %s: %s", errand->order.author, item->outcome.text);
    errand_conclude(errand);
}

static bool is_mark(enum order_kind kind)
{
    return kind == ORDER_HOLD || kind == ORDER_RELEASE || kind == ORDER_PRIORITY ||
           kind == ORDER_QOS;
}

static void carry_out(void *context)
{
    struct errand *errand = context;
    if (errand->daemon->stopping) {
        errand_answer(errand);
    } else if (!order_is_on_jobs(errand->order.kind)) {
        carry_out_general(errand);
    } else {
        for (uint32_t i = 0; i < errand->order.job_count; i++)
            admit(&errand->items[i]);
        if (is_mark(errand->order.kind))
            errand_mark(errand);
        else
            errand_command(errand);
    }
}

static void copy_text(struct errand *errand, const char **text)
{
    if (*text)
        *text = arena_strdup(&errand->arena, *text);
}

static void copy_order(struct errand *errand, const struct order *order)
{
    struct order *copy = &errand->order;
    *copy = *order;
    copy->jobs = NULL;
    if (order->all_jobs || !order_is_on_jobs(order->kind))
        copy->job_count = 0;
    copy_text(errand, &copy->author);
    copy_text(errand, &copy->qos);
    copy_text(errand, &copy->nodes);
    copy_text(errand, &copy->reservation.name);
    copy_text(errand, &copy->reservation.nodes);
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        copy_text(errand, &copy->reservation.access[kind]);

    errand->item_count = copy->job_count ? copy->job_count : 1;
    errand->items = arena_alloc(&errand->arena, errand->item_count, sizeof *errand->items);
    for (uint32_t i = 0; i < errand->item_count; i++)
        errand->items[i] =
            (struct item){.errand = errand, .outcome.job = copy->job_count ? order->jobs[i] : 0};
    if (!copy->job_count && order_is_on_jobs(order->kind) &&
        !(order->all_jobs && order->kind == ORDER_RELEASE))
        item_failed(errand->items, "no job was named");
}

static bool is_known(const struct cycle *cycle, job_id id)
{
    uint32_t index;
    return cycle && (cycle_find_job(cycle, id, &index) || cycle_find_stand_in(cycle, id, &index));
}

/* The highest of the jobs named that the latest cycle lacks; 0 if it has them all. */
static job_id newest_unknown_job(struct errand *errand)
{
    job_id newest = 0;
    for (struct item *item = errand->items; item < errand->items + errand->order.job_count; item++)
        if (item->outcome.job > newest && !is_known(errand->daemon->cycle, item->outcome.job))
            newest = item->outcome.job;
    return newest;
}

void daemon_order(struct daemon *daemon, const struct order *order, order_callback *done,
                  void *context)
{
    struct errand *errand = xcalloc(1, sizeof *errand);
    *errand = (struct errand){.daemon = daemon, .done = done, .context = context};
    copy_order(errand, order);
    DL_APPEND(daemon->errands, errand);
    /* Commands depend on a job's present state, and any order may name a job that is brand new. */
    job_id unknown = newest_unknown_job(errand);
    if (unknown || (order_is_on_jobs(order->kind) && !is_mark(order->kind)))
        daemon_await_job(daemon, unknown, carry_out, errand);
    else
        pass_call_soon(daemon, carry_out, errand);
}
