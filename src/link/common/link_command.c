/* Commands from link_send to their outcome, as far as the bridge and Slurm's own plugin agree. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "link/common/link_private.h"

enum {
    LONGEST_COMMENT = 256,
    LONGEST_ERROR = 512,
};

static void move_to(struct pending_command *pending, struct pending_command **list)
{
    if (pending->list)
        DL_DELETE(*pending->list, pending); // NOLINT(clang-analyzer-core.NullDereference): utlist
    pending->list = list;
    if (list)
        DL_APPEND(*list, pending);
}

static void dispatch_soon(struct link *link)
{
    if (link->waiting && !link->closed)
        uv_timer_start(&link->dispatch, link_command_dispatch, 0, 0);
}

static struct pending_command *add_command(struct link *link, link_outcome_handler *done,
                                           void *context)
{
    struct pending_command *pending = xcalloc(1, sizeof *pending);
    pending->link = link;
    pending->done = done;
    pending->context = context;
    move_to(pending, &link->waiting);
    dispatch_soon(link);
    return pending;
}

static void free_command(struct pending_command *pending)
{
    for (uint32_t i = 0; i < pending->command.share_count; i++)
        free((char *)pending->command.shares[i].node);
    free((struct link_share *)pending->command.shares);
    free((char *)pending->command.partition);
    free((char *)pending->command.components);
    free((char *)pending->command.comment);
    free(pending->request);
    free(pending->refusal);
    free(pending);
}

void link_send(struct link *link, const struct link_command *command, link_outcome_handler *done,
               void *context)
{
    struct link_share *shares = xcalloc(command->share_count, sizeof *shares);
    for (uint32_t i = 0; i < command->share_count; i++) {
        shares[i] = command->shares[i];
        shares[i].node = xstrdup(shares[i].node);
    }
    struct pending_command *pending = add_command(link, done, context);
    pending->command = *command;
    pending->command.shares = shares;
    pending->command.partition = xstrdup(command->partition ? command->partition : "");
    pending->command.components = xstrdup(command->components ? command->components : "");
    pending->command.comment = xstrndup(command->comment ? command->comment : "", LONGEST_COMMENT);
}

static void send_list(struct link *link, const char *command, struct wiki_list *list,
                      link_outcome_handler *done, void *context)
{
    char *head = xasprintf("CMD=%s EXT=%d", command, WIKI_EXTENSION);
    add_command(link, done, context)->request = wiki_list_take(list, head);
    free(head);
}

void link_send_notes(struct link *link, const struct link_note *notes, size_t count,
                     link_outcome_handler *done, void *context)
{
    struct wiki_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct short_text id = job_id_text(notes[i].job);
        struct wiki_note note = {.reason = notes[i].reason,
                                 .start_time = notes[i].start_time,
                                 .slurm_reason = notes[i].slurm_reason,
                                 .nodes = notes[i].nodes};
        wiki_list_add(&list,
                      &(struct wiki_record){.kind = WIKI_NOTE, .key = id.text, .note = note});
    }
    send_list(link, "SETNOTES", &list, done, context);
}

void link_send_holds(struct link *link, const struct link_hold *holds, size_t count,
                     link_outcome_handler *done, void *context)
{
    struct wiki_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct short_text id = job_id_text(holds[i].job);
        wiki_list_add(&list, &(struct wiki_record){
                                 .kind = WIKI_HOLD, .key = id.text, .hold.owner = holds[i].owner});
    }
    send_list(link, "SETHOLDS", &list, done, context);
}

void link_ask_selector(struct link *link, struct wiki_list *questions, link_outcome_handler *done,
                       void *context)
{
    send_list(link, "ASKSELECTOR", questions, done, context);
}

void link_ask_victims(struct link *link, link_outcome_handler *done, void *context)
{
    add_command(link, done, context)->request = xasprintf("CMD=GETFALLBACK EXT=%d", WIKI_EXTENSION);
}

void link_send_heartbeat(struct link *link, const struct wiki_scheduler *heartbeat,
                         link_outcome_handler *done, void *context)
{
    struct wiki_list list = {0};
    wiki_list_add(&list, &(struct wiki_record){
                             .kind = WIKI_SCHEDULER, .key = "wikisched", .scheduler = *heartbeat});
    send_list(link, "HEARTBEAT", &list, done, context);
}

void link_send_preemption(struct link *link, const struct link_preemption *preemption,
                          link_outcome_handler *done, void *context)
{
    const struct link_command *start = &preemption->start;
    struct wiki_share *shares = xcalloc(start->share_count, sizeof *shares);
    for (uint32_t i = 0; i < start->share_count; i++)
        shares[i] = (struct wiki_share){.hosts = start->shares[i].node,
                                        .tasks = start->shares[i].tasks,
                                        .cpus = start->shares[i].cpus};
    struct text victims = {0};
    for (uint32_t i = 0; i < preemption->victim_count; i++)
        text_addf(&victims, "%s%s", i ? "," : "", job_id_text(preemption->victims[i]).text);
    struct short_text id = job_id_text(start->job);
    struct wiki_list list = {0};
    wiki_list_add(&list,
                  &(struct wiki_record){
                      .kind = WIKI_PREEMPTION,
                      .key = id.text,
                      .preemption = {.flags = preemption->by_slurm ? WIKI_PREEMPTION_BY_SLURM : 0,
                                     .partition = start->partition,
                                     .shares = {shares, start->share_count},
                                     .limit_seconds = start->limit_seconds,
                                     .components = start->components,
                                     .victims = victims.data}});
    send_list(link, "PREEMPT", &list, done, context);
    free(victims.data);
    free(shares);
}

void pending_command_take_up(struct pending_command *pending)
{
    move_to(pending, &pending->link->under_way);
}

void pending_command_finish(struct pending_command *pending, struct link_outcome outcome)
{
    struct link *link = pending->link;
    move_to(pending, NULL);
    link->stock->job_changed(link, pending->command.job);
    if (!outcome.nodes)
        outcome.nodes = "";
    if (outcome.result == LINK_REFUSED && outcome.refusal == WIKI_REFUSAL_UNSURE)
        outcome = (struct link_outcome){.result = LINK_UNKNOWN, .text = outcome.text, .nodes = ""};
    if (pending->done && !link->closed)
        pending->done(pending->context, &outcome);
    free_command(pending);
    dispatch_soon(link);
}

void link_command_free_all(struct link *link)
{
    DL_CONCAT(link->waiting, link->under_way);
    for (struct pending_command *pending = link->waiting, *next; pending; pending = next) {
        next = pending->next;
        subprocess_cancel(pending->scontrol);
        free_command(pending);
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
             reply->status == WIKI_SC_FORBIDDEN || reply->status == WIKI_SC_DEPOSED)
        outcome.result = LINK_UNSENT;
    else if (reply->status == WIKI_SC_OK)
        outcome.result = LINK_DONE;
    else
        outcome.refusal = kind ? wiki_refusal_parse(kind) : refusal_in_words(reply->words);
    outcome.list = wiki_value(&reply->message, "ARG");
    outcome.victims = wiki_value(&reply->message, "VICTIMS");
    wiki_number(&reply->message, "EPOCH", &outcome.fallback.epoch);
    wiki_number(&reply->message, "AFTER", &outcome.fallback.after_seconds);
    wiki_number(&reply->message, "STOODIN", &outcome.fallback.stood_in_seconds);
    return outcome;
}

void pending_command_on_reply(void *pending, const struct reply *reply)
{
    pending_command_finish(pending, outcome_of(reply));
}

static enum link_result result_of_scontrol(enum subprocess_end end, const char *error_text)
{
    static const char *const unanswered[] = {"timed out", "Zero Bytes", "receive failure"};
    if (end == SUBPROCESS_SUCCEEDED)
        return LINK_DONE;
    if (end == SUBPROCESS_KILLED || mentions_any(error_text, unanswered, COUNT_OF(unanswered)))
        return LINK_UNKNOWN;
    return strstr(error_text, "Unable to contact") ? LINK_UNSENT : LINK_REFUSED;
}

static void on_scontrol_done(void *pending, enum subprocess_end end, char *error_text)
{
    enum link_result result = result_of_scontrol(end, error_text);
    error_text[strnlen(error_text, LONGEST_ERROR)] = '\0';
    error_text[strcspn(error_text, "\n")] = '\0';
    struct text words = {0};
    text_add_printable(&words, *error_text || end == SUBPROCESS_SUCCEEDED ? error_text
                               : end == SUBPROCESS_KILLED ? "scontrol did not finish"
                                                          : "scontrol failed");
    pending_command_finish(pending, (struct link_outcome){.result = result,
                                                          .refusal = refusal_in_words(words.data),
                                                          .text = words.data});
    free(words.data);
}

static bool needs_scontrol(const struct pending_command *pending)
{
    const struct link *link = pending->link;
    if (pending->command.action != LINK_SUSPEND && pending->command.action != LINK_RESUME)
        return false;
    return link->suspend == LINK_SUSPEND_SCONTROL ||
           (link->suspend == LINK_SUSPEND_AUTO && link->peer != LINK_PEER_BRIDGE);
}

void pending_command_send_plain(struct pending_command *pending)
{
    static const char *const names[] = {
        [LINK_SUSPEND] = "SUSPENDJOB",
        [LINK_RESUME] = "RESUMEJOB",
        [LINK_REQUEUE] = "REQUEUEJOB",
        [LINK_CANCEL] = "CANCELJOB",
    };
    struct link *link = pending->link;
    const struct link_command *command = &pending->command;
    struct short_text id = job_id_text(command->job);
    if (needs_scontrol(pending)) {
        const char *verb = command->action == LINK_SUSPEND ? "suspend" : "resume";
        pending->scontrol = subprocess_run(
            link->dispatch.loop, (const char *[]){link->scontrol, verb, id.text, NULL},
            STDERR_FILENO, link->timeout_ms, on_scontrol_done, pending);
        return;
    }
    struct text body = {0};
    bool has_old_name = link->is_slurm_1_1 && command->action == LINK_REQUEUE;
    text_addf(&body, "CMD=%s ARG=%s", has_old_name ? "JOBREQUEUE" : names[command->action],
              id.text);
    if (link->peer == LINK_PEER_BRIDGE)
        text_addf(&body, " EXT=%d", WIKI_EXTENSION);
    if (command->action == LINK_CANCEL)
        text_add(&body, " TYPE=ADMIN");
    if (command->action == LINK_CANCEL && *command->comment)
        wiki_add_free_text(&body, "COMMENT", command->comment);
    link_rpc_ask(link->rpc, text_take(&body), pending_command_on_reply, pending);
}

/* Those that a handler adds meanwhile are left for the next turn. */
static void refuse_commands(struct link *link, const char *why)
{
    size_t count;
    struct pending_command *pending;
    DL_COUNT(link->waiting, pending, count);
    for (pending = link->waiting; pending && count > 0; count--) {
        struct pending_command *next = pending->next;
        pending_command_finish(pending, (struct link_outcome){.result = LINK_UNSENT, .text = why});
        pending = next;
    }
}

void link_command_dispatch(uv_timer_t *timer)
{
    struct link *link = timer->data;
    if (link->watch_only)
        refuse_commands(link, "the scheduler is set to only watch Slurm");
    else if (link->peer == LINK_PEER_BRIDGE)
        link->bridge->send_commands(link);
    else if (link->peer == LINK_PEER_STOCK)
        link->stock->send_commands(link);
    else
        refuse_commands(link, "Slurm has not answered yet");
}
