#include "unit/wikibridge/fake_backend.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "wikibridge/server/excluded_jobs.h"
#include "wikibridge/server/fallback.h"
#include "wikibridge/server/publisher.h"
#include "wikibridge/server/terms.h"
#include "wikibridge/server/wiki_router.h"

struct fake_cluster fake;

static const struct wiki_record *find(enum wiki_kind kind, const char *key)
{
    for (size_t i = fake.records.count; i-- > 0;) {
        if (fake.records.items[i].kind == kind && !strcmp(fake.records.items[i].key, key))
            return &fake.records.items[i];
    }
    return NULL;
}

void fake_put(const char *records)
{
    size_t count = 1, first = fake.records.count;
    for (const char *at = records; (at = strchr(at, '#')); at++)
        count++;
    char *list = xasprintf("%zu#%s", count, records);
    if (wiki_list_parse(list, &fake.records))
        abort();
    free(list);
    struct record_sink sink = publisher_sink(fake.bridge.publisher);
    for (size_t i = first; i < fake.records.count; i++)
        sink.put(sink.context, &fake.records.items[i]);
    sink.end_round(sink.context);
}

static void refresh(bool recent_will_do, refresh_handler *done, void *context)
{
    if (fake.unread && !recent_will_do) {
        fake_put(fake.unread);
        fake.unread = NULL;
    }
    done(context, fake.error);
}

static void each_record(enum wiki_kind kind, record_visitor *visit, void *context)
{
    for (size_t i = 0; i < fake.records.count; i++) {
        if (find(kind, fake.records.items[i].key) == &fake.records.items[i])
            visit(context, &fake.records.items[i]);
    }
}

static const struct wiki_record *find_job(struct job_name job)
{
    return find(WIKI_JOB, job_name_text((struct job_name){job.number, NO_TASK}).text);
}

static const struct wiki_record *find_node(const char *name)
{
    return find(WIKI_NODE, name);
}

static void await_answer(result_handler *done, void *context)
{
    *APPEND(fake.unanswered, fake.unanswered_count) = (struct fake_order){done, context};
}

void fake_answer(int status, enum wiki_refusal refusal, const char *text)
{
    assert(fake.answered_count < fake.unanswered_count);
    struct fake_order order = fake.unanswered[fake.answered_count++];
    order.done(order.context,
               &(struct wiki_result){.status = status, .refusal = refusal, .text = text});
}

static void start(const struct start_order *order, result_handler *done, void *context)
{
    text_addf(&fake.orders, "start %s%s%s%s", job_name_text(order->job).text,
              order->is_backfill ? " backfilled" : "", *order->partition ? " in " : "",
              order->partition);
    for (size_t i = 0; i < order->shares.count; i++)
        text_addf(&fake.orders, " %s*%" PRId64, order->shares.items[i].hosts,
                  order->shares.items[i].tasks);
    text_add(&fake.orders, "; ");
    await_answer(done, context);
}

static void set_note(struct job_name job, const struct wiki_note *note)
{
    text_addf(&fake.orders, "note %s %s; ", job_name_text(job).text, note->reason);
}

static void set_hold(struct job_name job, enum wiki_hold_owner owner)
{
    text_addf(&fake.orders, "hold %s %d; ", job_name_text(job).text, owner);
}

static void stand_in(bool on)
{
    text_add(&fake.orders, on ? "stand in; " : "stand down; ");
}

static void preempt(const struct preempt_order *order, result_handler *done, void *context)
{
    text_add(&fake.orders, order->by_slurm ? "end" : "suppose the end of");
    for (size_t i = 0; i < order->victim_count; i++)
        text_addf(&fake.orders, " %s", job_name_text(order->victims[i]).text);
    text_add(&fake.orders, " to ");
    start(&order->start, done, context);
}

static void control(const struct job_order *order, result_handler *done, void *context)
{
    text_addf(&fake.orders, "action %d on %s; ", order->action, job_name_text(order->job).text);
    await_answer(done, context);
}

static void will_run(const struct will_run_order *order, will_run_handler *done, void *context)
{
    done(context, &(struct wiki_result){0},
         &(struct will_run_estimate){4, order->begin_time, order->nodes});
}

static void watch_for_leaving(void)
{
    text_add(&fake.orders, "watch; ");
}

static void keep_reply(struct wiki_request *request, char *body)
{
    free(fake.reply);
    fake.reply = body;
    free(request);
}

const char *ask(const char *request)
{
    struct wiki_request *sent = xcalloc(1, sizeof *sent);
    char *body = xasprintf("CMD=%s", request);
    *sent = (struct wiki_request){.body = body, .auth = WIKI_AUTH_MUNGE, .uid = fake.caller};
    free(fake.reply);
    fake.reply = NULL;
    router_serve(&fake.bridge, sent);
    free(body);
    return fake.reply;
}

const char *orders_given(void)
{
    char *taken = text_take(&fake.orders);
    const char *kept = arena_strdup(&fake.records.arena, taken);
    free(taken);
    return kept;
}

static void stop_bridge(void)
{
    publisher_destroy(fake.bridge.publisher);
    free(fake.bridge.fallback);
    free(fake.bridge.terms);
    free(fake.bridge.excluded_jobs);
    bridge_state_clear(&fake.state);
    wiki_conf_destroy(fake.conf);
}

/* Chooses all the free nodes. */
static void ask_selector(struct job_name job, const struct wiki_question *question,
                         answer_handler *done, void *context)
{
    (void)job;
    struct wiki_share share = {.hosts = question->free_nodes, .cpus = 1};
    done(context, &(struct wiki_selection){.kind = WIKI_ANSWER_NOW, .shares = {&share, 1}},
         *share.hosts != '\0');
}

void fake_open(const char *wiki_conf)
{
    static const struct bridge_backend backend = {
        refresh,  each_record, find_job,     find_node, start,   ask_selector, set_note,
        set_hold, stand_in,    await_answer, preempt,   control, will_run,     watch_for_leaving};
    if (fake.conf)
        stop_bridge();
    else if (!*fake.folder && !mkdtemp(strcpy(fake.folder, "/tmp/wikibridge-test-XXXXXX")))
        abort();
    fake.conf = wiki_conf_parse("wiki.conf", wiki_conf);
    fake.state = bridge_state_load(fake.folder);
    fake.bridge = (struct bridge){.conf = fake.conf, .backend = &backend, .send_reply = keep_reply};
    fake.bridge.publisher = publisher_create(&fake.bridge);
    fake.bridge.fallback = fallback_create(&fake.bridge, &fake.state);
    fake.bridge.terms = terms_create(&fake.state);
    fake.bridge.excluded_jobs = excluded_jobs_create(&fake.bridge);
}

void fake_close(void)
{
    unlink(fake.state.path);
    rmdir(fake.folder);
    fake_forget();
}

void fake_forget(void)
{
    stop_bridge();
    wiki_records_clear(&fake.records);
    free(fake.orders.data);
    free(fake.unanswered);
    free(fake.reply);
}
