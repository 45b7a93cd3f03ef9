/* Commands from link_send to their outcome, as far as the bridge and Slurm's own plugin agree. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "link/internal.h"

enum {
    LONGEST_COMMENT = 256,
    LONGEST_NOTE = 256,
    LONGEST_COMPLAINT = 512,
};

static void move_to(struct order *order, struct order **list)
{
    if (order->list)
        DL_DELETE(*order->list, order); // NOLINT(clang-analyzer-core.NullDereference): utlist
    order->list = list;
    if (list)
        DL_APPEND(*list, order);
}

static void dispatch_soon(struct link *link)
{
    if (link->waiting && !link->closed)
        uv_timer_start(&link->dispatch, orders_dispatch, 0, 0);
}

static struct order *add_order(struct link *link, link_outcome_handler *done, void *context)
{
    struct order *order = xcalloc(1, sizeof *order);
    order->link = link;
    order->done = done;
    order->context = context;
    move_to(order, &link->waiting);
    dispatch_soon(link);
    return order;
}

static void free_order(struct order *order)
{
    for (uint32_t i = 0; i < order->command.share_count; i++)
        free((char *)order->command.shares[i].node);
    free((struct link_share *)order->command.shares);
    free((char *)order->command.partition);
    free((char *)order->command.comment);
    free(order->notes);
    free(order->refusal);
    free(order);
}

void link_send(struct link *link, const struct link_command *command, link_outcome_handler *done,
               void *context)
{
    struct link_share *shares = xcalloc(command->share_count, sizeof *shares);
    for (uint32_t i = 0; i < command->share_count; i++) {
        shares[i] = command->shares[i];
        shares[i].node = xstrdup(shares[i].node);
    }
    struct order *order = add_order(link, done, context);
    order->command = *command;
    order->command.shares = shares;
    order->command.partition = xstrdup(command->partition ? command->partition : "");
    order->command.comment = xstrndup(command->comment ? command->comment : "", LONGEST_COMMENT);
}

void link_send_notes(struct link *link, const struct link_note *notes, size_t count,
                     link_outcome_handler *done, void *context)
{
    struct wiki_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct short_text id = job_id_text(notes[i].job);
        char *reason = xstrndup(notes[i].reason ? notes[i].reason : "", LONGEST_NOTE);
        wiki_list_add(&list, &(struct wiki_record){
                                 .kind = WIKI_NOTE,
                                 .key = id.text,
                                 .note = {.reason = reason, .start_time = notes[i].start_time}});
        free(reason);
    }
    char *head = xasprintf("CMD=SETNOTES EXT=%d", WIKI_EXTENSION);
    add_order(link, done, context)->notes = wiki_list_take(&list, head);
    free(head);
}

void order_take_up(struct order *order)
{
    move_to(order, &order->link->under_way);
}

void order_finish(struct order *order, struct link_outcome outcome)
{
    struct link *link = order->link;
    move_to(order, NULL);
    stock_jobs_doubt(link->stock_jobs, order->command.job);
    if (!outcome.nodes)
        outcome.nodes = "";
    if (outcome.result == LINK_REFUSED && outcome.refusal == WIKI_REFUSAL_UNSURE)
        outcome = (struct link_outcome){.result = LINK_UNKNOWN, .text = outcome.text, .nodes = ""};
    if (order->done && !link->closed)
        order->done(order->context, &outcome);
    free_order(order);
    dispatch_soon(link);
}

void orders_free_all(struct link *link)
{
    DL_CONCAT(link->waiting, link->under_way);
    for (struct order *order = link->waiting, *next; order; order = next) {
        next = order->next;
        program_cancel(order->scontrol);
        free_order(order);
    }
}

static bool mentions_any(const char *words, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(words, phrases[i]))
            return true;
    return false;
}

/* For a refusal that comes with no kind. */
static enum wiki_refusal refusal_in_words(const char *words)
{
    static const char *const phrases[] = {
        "Invalid job id", "No such job",   "already",     "is pending",
        "not running",    "not suspended", "not pending", "is finished",
    };
    return mentions_any(words, phrases, COUNT_OF(phrases)) ? WIKI_REFUSAL_STATE : WIKI_REFUSAL_JOB;
}

struct link_outcome outcome_of(const struct reply *reply)
{
    struct link_outcome outcome = {.result = LINK_REFUSED, .text = reply->words};
    const char *kind = wiki_value(&reply->message, "KIND");
    if (reply->failure >= WIKI_TIMED_OUT)
        outcome.result = LINK_UNKNOWN;
    else if (reply->failure != WIKI_ANSWERED ||
             (!kind && (reply->status == WIKI_SC_STARTING_UP || reply->status == WIKI_SC_BUSY)) ||
             reply->status == WIKI_SC_FORBIDDEN)
        outcome.result = LINK_UNSENT;
    else if (reply->status == WIKI_SC_OK)
        outcome.result = LINK_DONE;
    else
        outcome.refusal = kind ? wiki_refusal_parse(kind) : refusal_in_words(reply->words);
    return outcome;
}

void order_on_reply(void *order, const struct reply *reply)
{
    order_finish(order, outcome_of(reply));
}

static enum link_result result_of_scontrol(enum program_end end, const char *complaint)
{
    static const char *const unanswered[] = {"timed out", "Zero Bytes", "receive failure"};
    if (end == PROGRAM_SUCCEEDED)
        return LINK_DONE;
    if (end == PROGRAM_KILLED || mentions_any(complaint, unanswered, COUNT_OF(unanswered)))
        return LINK_UNKNOWN;
    return strstr(complaint, "Unable to contact") ? LINK_UNSENT : LINK_REFUSED;
}

static void on_scontrol_done(void *order, enum program_end end, char *complaint)
{
    enum link_result result = result_of_scontrol(end, complaint);
    complaint[strnlen(complaint, LONGEST_COMPLAINT)] = '\0';
    complaint[strcspn(complaint, "\n")] = '\0';
    struct text words = {0};
    text_add_printable(&words, *complaint || end == PROGRAM_SUCCEEDED ? complaint
                               : end == PROGRAM_KILLED                ? "scontrol did not finish"
                                                                      : "scontrol failed");
    order_finish(order, (struct link_outcome){.result = result,
                                              .refusal = refusal_in_words(words.data),
                                              .text = words.data});
    free(words.data);
}

static bool needs_scontrol(const struct order *order)
{
    const struct link *link = order->link;
    if (order->command.action != LINK_SUSPEND && order->command.action != LINK_RESUME)
        return false;
    return link->suspend == LINK_SUSPEND_SCONTROL ||
           (link->suspend == LINK_SUSPEND_AUTO && link->peer != LINK_PEER_BRIDGE);
}

void order_send_plain(struct order *order)
{
    static const char *const names[] = {
        [LINK_SUSPEND] = "SUSPENDJOB",
        [LINK_RESUME] = "RESUMEJOB",
        [LINK_REQUEUE] = "REQUEUEJOB",
        [LINK_CANCEL] = "CANCELJOB",
    };
    struct link *link = order->link;
    const struct link_command *command = &order->command;
    struct short_text id = job_id_text(command->job);
    if (needs_scontrol(order)) {
        const char *verb = command->action == LINK_SUSPEND ? "suspend" : "resume";
        order->scontrol =
            program_run(link->dispatch.loop, (const char *[]){link->scontrol, verb, id.text, NULL},
                        STDERR_FILENO, link->timeout_ms, on_scontrol_done, order);
        return;
    }
    struct text body = {0};
    text_addf(&body, "CMD=%s ARG=%s", names[command->action], id.text);
    if (link->peer == LINK_PEER_BRIDGE)
        text_addf(&body, " EXT=%d", WIKI_EXTENSION);
    if (command->action == LINK_CANCEL)
        text_add(&body, " TYPE=ADMIN");
    if (command->action == LINK_CANCEL && *command->comment)
        wiki_add_free_text(&body, "COMMENT", command->comment);
    channel_ask(link->channel, text_take(&body), order_on_reply, order);
}

/* Those that a handler adds meanwhile are left for the next turn. */
static void turn_away_orders(struct link *link)
{
    size_t count;
    struct order *order;
    DL_COUNT(link->waiting, order, count);
    for (order = link->waiting; order && count > 0; count--) {
        struct order *next = order->next;
        order_finish(order, (struct link_outcome){.result = LINK_UNSENT,
                                                  .text = "Slurm has not answered yet"});
        order = next;
    }
}

void orders_dispatch(uv_timer_t *timer)
{
    struct link *link = timer->data;
    if (link->peer == LINK_PEER_BRIDGE)
        bridge_send_orders(link);
    else if (link->peer == LINK_PEER_STOCK)
        stock_send_orders(link);
    else
        turn_away_orders(link);
}
