/* Commands for the bridge, which takes many at once, and starts in batches. */
#include <stdlib.h>
#include <string.h>

#include "link/bridge/bridge_backend.h"

enum {
    /* Small enough to be answered well within a time-out, and to fit a request. */
    MOST_STARTS_IN_BATCH = 512,
    FULL_BATCH_BYTES = 1 << 20,
    MOST_BATCHES = 4,
    MOST_OTHER_COMMANDS = 32,
};

static bool is_start(const struct pending_command *pending)
{
    return !pending->request && pending->command.action == LINK_START;
}

static void finish_start(struct pending_command *pending, const struct wiki_result *result)
{
    struct text words = {0};
    text_add_printable(&words, result->text);
    pending_command_finish(
        pending, (struct link_outcome){.result = result->status ? LINK_REFUSED : LINK_DONE,
                                       .refusal = (enum wiki_refusal)result->refusal,
                                       .text = words.data,
                                       .nodes = result->nodes,
                                       .no_room = result->no_room});
    free(words.data);
}

static bool answers(const struct wiki_records *results, const struct pending_command *batch)
{
    size_t i = 0;
    for (; batch; batch = batch->next_in_batch, i++)
        if (i == results->count || results->items[i].kind != WIKI_RESULT ||
            results->items[i].gone || job_id_parse(results->items[i].key) != batch->command.job)
            return false;
    return i == results->count;
}

static void on_results(void *context, const struct reply *reply)
{
    struct pending_command *pending = context;
    struct wiki_records results = {0};
    struct link_outcome of_all = outcome_of(reply);
    const char *list = wiki_value(&reply->message, "ARG");
    if (of_all.result == LINK_DONE &&
        (!list || wiki_list_parse(list, &results) || !answers(&results, pending)))
        of_all = (struct link_outcome){.result = LINK_UNKNOWN,
                                       .text = "the bridge's results do not match the starts"};
    pending->link->batches--;
    for (size_t i = 0; pending; i++) {
        struct pending_command *next = pending->next_in_batch;
        if (of_all.result == LINK_DONE)
            finish_start(pending, &results.items[i].result);
        else
            pending_command_finish(pending, of_all);
        pending = next;
    }
    wiki_records_clear(&results);
}

static void add_start(struct wiki_list *list, const struct link_command *command)
{
    struct wiki_share *shares = xcalloc(command->share_count, sizeof *shares);
    for (uint32_t i = 0; i < command->share_count; i++)
        shares[i] = (struct wiki_share){.hosts = command->shares[i].node,
                                        .tasks = command->shares[i].tasks,
                                        .cpus = command->shares[i].cpus};
    struct short_text id = job_id_text(command->job);
    struct wiki_start start = {.flags = (command->backfilled ? WIKI_START_BACKFILL : 0) |
                                        (command->slurm_spreads ? WIKI_START_SLURM_SPREADS : 0),
                               .components = command->components,
                               .partition = command->partition,
                               .limit_seconds = command->limit_seconds,
                               .license = command->license,
                               .shares = {shares, command->share_count}};
    wiki_list_add(list, &(struct wiki_record){.kind = WIKI_START, .key = id.text, .start = start});
    free(shares);
}

static void claim_nodes(struct names *claimed, const struct link_command *command)
{
    for (uint32_t i = 0; i < command->share_count; i++)
        names_intern(claimed, command->shares[i].node);
}

static bool touches(const struct names *claimed, const struct link_command *command)
{
    for (uint32_t i = 0; i < command->share_count; i++)
        if (names_find(claimed, command->shares[i].node) != NO_NAME)
            return true;
    return false;
}

/* Two requests may overtake each other, so a start stays behind while an earlier one on any of its
 * nodes is in another request or has stayed behind itself. Returns whether any went. */
static bool send_batch(struct link *link)
{
    struct names *claimed = names_create();
    for (const struct pending_command *pending = link->under_way; pending; pending = pending->next)
        claim_nodes(claimed, &pending->command);
    struct wiki_list list = {0};
    struct pending_command *batch = NULL, **end = &batch;
    for (struct pending_command *pending = link->waiting, *next;
         pending && list.count < MOST_STARTS_IN_BATCH && list.text.length < FULL_BATCH_BYTES;
         pending = next) {
        next = pending->next;
        if (!is_start(pending) || touches(claimed, &pending->command)) {
            claim_nodes(claimed, &pending->command);
            continue;
        }
        add_start(&list, &pending->command);
        pending_command_take_up(pending);
        *end = pending;
        end = &pending->next_in_batch;
    }
    names_destroy(claimed);
    if (!batch)
        return false;
    char *head = xasprintf("CMD=STARTJOBS EXT=%d", WIKI_EXTENSION);
    link->batches++;
    link_rpc_ask(link->rpc, wiki_list_take(&list, head), on_results, batch);
    free(head);
    return true;
}

/* Notes, holds and heartbeats come one at a time, so they need not wait behind many cancellations.
 */
static void send_others(struct link *link)
{
    unsigned count = 0;
    for (const struct pending_command *pending = link->under_way; pending; pending = pending->next)
        count += !is_start(pending) && !pending->request;
    for (struct pending_command *pending = link->waiting, *next; pending; pending = next) {
        next = pending->next;
        if (pending->request) {
            pending_command_take_up(pending);
            link_rpc_ask(link->rpc, xstrdup(pending->request), pending_command_on_reply, pending);
        } else if (!is_start(pending) && count < MOST_OTHER_COMMANDS) {
            count++;
            pending_command_take_up(pending);
            pending_command_send_plain(pending);
        }
    }
}

void bridge_send_commands(struct link *link)
{
    send_others(link);
    while (link->waiting && link->batches < MOST_BATCHES && send_batch(link))
        continue;
}
