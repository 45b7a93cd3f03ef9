/* The orders that the plugin carries out, and what its results mean for the scheduler. */
#include <sys/param.h>

#include "wikibridge/backend/backend_parts.h"
#include "wikibridge/backend/plugin_channel.h"
#include "wikibridge/common/bridge_log.h"

enum {
    MOST_REASONS = 256, /* above the number of any limit */
    LONGEST_NOTE = 200
};

struct sent_order {
    struct job_name job;
    result_handler *done;
    void *context;
};

static enum wiki_refusal refusal_for(enum order_outcome outcome)
{
    switch (outcome) {
    case OUTCOME_NOT_WAITING:
    case OUTCOME_BLOCKED:
        return WIKI_REFUSAL_STATE;
    case OUTCOME_NODE_DOWN:
        return WIKI_REFUSAL_NODE;
    case OUTCOME_UNSUITABLE:
        return WIKI_REFUSAL_JOB;
    default:
        return WIKI_REFUSAL_PASSING;
    }
}

static void on_result(void *context, const struct plugin_result *result)
{
    struct sent_order *order = context;
    struct wiki_result answer = {.text = "", .nodes = ""};
    char *text = NULL;
    if (!result) {
        answer.status = WIKI_SC_FAILED;
        answer.refusal = WIKI_REFUSAL_UNSURE;
        answer.text = "slurmctld did not answer in time";
    } else if (result->outcome == OUTCOME_OTHER_LAYOUT) {
        log_error("job %s started on the planned nodes, but Slurm spread its tasks in another way",
                  job_name_text(order->job).text);
    } else if (result->outcome != OUTCOME_DONE) {
        bool gives_reason = result->reason && result->outcome != OUTCOME_NODE_DOWN;
        const char *word = slurm_job_state_reason_string((enum job_state_reason)result->reason);
        answer.status = gives_reason ? WIKI_SC_NOT_STARTED - (int)result->reason : WIKI_SC_FAILED;
        answer.refusal = result->outcome == OUTCOME_BLOCKED && slurm_reason_is_planned_limit(word)
                             ? WIKI_REFUSAL_LIMIT
                             : refusal_for(result->outcome);
        answer.nodes = result->node;
        answer.no_room = result->outcome == OUTCOME_BUSY && result->reason != WAIT_LICENSES;
        answer.text = text = *result->node  ? xasprintf("%s: %s", result->text, result->node)
                             : gives_reason ? xasprintf("%s (%s)", result->text, word)
                                            : xstrdup(result->text);
        /* The plugin may not have reported a new reservation yet, and the next plan must see it. */
        slurm_cache_parts_changed(backend_cache(), LOAD_TABLES);
        if (answer.refusal == WIKI_REFUSAL_LIMIT)
            slurm_cache_parts_changed(backend_cache(), LOAD_ACCOUNTING);
    }
    slurm_cache_order_done(backend_cache());
    order->done(order->context, &answer);
    free(text);
    free(order);
}

static void await_result(struct job_name job, result_handler *done, void *context)
{
    struct sent_order *order = xcalloc(1, sizeof *order);
    *order = (struct sent_order){job, done, context};
    plugin_order_await(on_result, order);
}

static void add_start(const struct start_order *order)
{
    plugin_order_job(order->job);
    plugin_order_number(channel_clock_ms() + PLUGIN_ORDER_LIFETIME_MS);
    plugin_order_number((order->is_backfill ? CHANNEL_START_BACKFILL : 0) |
                        (order->slurm_spreads ? CHANNEL_START_SLURM_SPREADS : 0));
    plugin_order_text(order->partition);
    plugin_order_number((uint64_t)MIN(MAX(order->limit_seconds, 0) / 60, INT32_MAX));
    plugin_order_text(or_empty(order->license));
    /* The plugin refuses a list that is longer than the cluster, so the rest need not be sent. */
    size_t most = slurm_cache_state(backend_cache())->nodes->count + 1;
    size_t count = MIN(order->shares.count, most);
    plugin_order_number(count);
    for (size_t i = 0; i < count; i++) {
        plugin_order_text(order->shares.items[i].hosts);
        plugin_order_number((uint64_t)order->shares.items[i].tasks);
        plugin_order_number((uint64_t)order->shares.items[i].cpus);
    }
}

void backend_start(const struct start_order *order, result_handler *done, void *context)
{
    plugin_order(ORDER_START);
    for (const struct start_order *component = order; component; component = component->next)
        add_start(component);
    await_result(order->job, done, context);
}

/* The victims go ahead in an order of their own, and apply to the start that follows them. */
void backend_preempt(const struct preempt_order *order, result_handler *done, void *context)
{
    plugin_order(ORDER_VICTIMS);
    plugin_order_number(order->by_slurm);
    for (size_t i = 0; i < order->victim_count; i++)
        plugin_order_job(order->victims[i]);
    backend_start(&order->start, done, context);
}

void backend_confirm(result_handler *done, void *context)
{
    plugin_order(ORDER_CONFIRM);
    await_result((struct job_name){0}, done, context);
}

/* Slurm acts on most of its reasons, so a note may set only those that say "it waits its turn",
 * and the limits that the scheduler keeps. */
static enum job_state_reason reason_for(const char *word)
{
    const enum job_state_reason harmless[] = {WAIT_PRIORITY, WAIT_LICENSES, WAIT_NODE_NOT_AVAIL};
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (!strcmp(word, slurm_job_state_reason_string(harmless[i])))
            return harmless[i];
    }
    for (unsigned reason = 0; slurm_reason_is_planned_limit(word) && reason < MOST_REASONS;
         reason++) {
        if (!strcmp(word, slurm_job_state_reason_string((enum job_state_reason)reason)))
            return (enum job_state_reason)reason;
    }
    return WAIT_RESOURCES;
}

void backend_set_note(struct job_name job, const struct wiki_note *note)
{
    bool is_empty = !*note->slurm_reason && !*note->reason;
    const char *word = *note->slurm_reason ? note->slurm_reason : "Priority";
    struct text text = {0};
    text_add_printable(&text, is_empty ? "" : word);
    text_add(&text, *note->reason ? ": " : "");
    text_add_printable(&text, note->reason);
    if (text.length > LONGEST_NOTE) {
        size_t length = LONGEST_NOTE;
        while ((text.data[length] & 0xc0) == 0x80) /* not within a character */
            length--;
        text.data[length] = '\0';
    }
    char *nodes = printable_copy(note->nodes);
    plugin_order(ORDER_NOTE);
    plugin_order_job(job);
    plugin_order_number((uint64_t)MAX(note->start_time, 0));
    plugin_order_number(is_empty ? WAIT_NO_REASON : reason_for(word));
    plugin_order_text(text.data);
    plugin_order_text(nodes);
    free(nodes);
    free(text.data);
}

void backend_set_hold(struct job_name job, enum wiki_hold_owner owner)
{
    plugin_order(ORDER_HOLD);
    plugin_order_job(job);
    plugin_order_number(owner == WIKI_HOLD_USER    ? CHANNEL_USER_HOLD
                        : owner == WIKI_HOLD_ADMIN ? CHANNEL_ADMIN_HOLD
                                                   : CHANNEL_RELEASE);
}

void backend_stand_in(bool on)
{
    plugin_order(ORDER_STAND_IN);
    plugin_order_number(on);
}
