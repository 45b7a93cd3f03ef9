#include "wikibridge/common/bridge_state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/text_file.h>
#include <wikisched/wiki/record.h>

#include "wikibridge/common/bridge_log.h"

#define FILE_NAME "wiki2_scheduler"

enum {
    FORMAT_VERSION = 1,
    LONGEST_FILE = 8 << 20,
};

bool bridge_state_set(char **field, const char *text)
{
    text = text ? text : "";
    if (*field && !strcmp(*field, text))
        return false;
    free(*field);
    *field = xstrdup(text);
    return true;
}

/* Returns NULL, or what is wrong. */
static const char *parse(char *text, struct bridge_state *state)
{
    if (strncmp(text, FILE_NAME " ", strlen(FILE_NAME " ")) != 0)
        return "it is not a state file of the bridge";
    char *body = xasprintf("CMD=%s", trimmed(text));
    struct wiki_message message = {0};
    struct wiki_records records = {0};
    int64_t version = 0, standing_in = 0;
    const char *problem = wiki_request_parse(body, &message);
    if (!problem && (!wiki_number(&message, "VERSION", &version) || version != FORMAT_VERSION))
        problem = "a later release wrote it";
    if (!problem)
        problem = wiki_value(&message, "ARG")
                      ? wiki_list_parse(wiki_value(&message, "ARG"), &records)
                      : "it is cut short";
    if (!problem && records.count == 1 && records.items->kind == WIKI_SCHEDULER) {
        wiki_number(&message, "STANDINGIN", &standing_in);
        state->standing_in = standing_in;
        wiki_number(&message, "TERM", &state->term);
        bridge_state_set(&state->uids, wiki_value(&message, "UIDS"));
        bridge_state_set(&state->unsafe, records.items->scheduler.unsafe);
        bridge_state_set(&state->victims, records.items->scheduler.victims);
    } else if (!problem) {
        problem = "it describes no scheduler";
    }
    wiki_records_clear(&records);
    wiki_message_clear(&message);
    free(body);
    return problem;
}

struct bridge_state bridge_state_load(const char *folder)
{
    struct bridge_state state = {.path = xasprintf("%s/" FILE_NAME, folder),
                                 .unsafe = xstrdup(""),
                                 .victims = xstrdup(""),
                                 .uids = xstrdup("")};
    char *text = text_file_read(state.path, LONGEST_FILE);
    const char *problem = text              ? parse(text, &state)
                          : errno == ENOENT ? NULL
                                            : text_file_problem(errno);
    if (problem) {
        log_error("cannot read %s: %s", state.path, problem);
        state.is_unreadable = true;
        bridge_state_set(&state.unsafe, "the bridge could not read what it last said");
    }
    free(text);
    return state;
}

bool bridge_state_save(const struct bridge_state *state)
{
    struct wiki_list list = {0};
    wiki_list_add(&list, &(struct wiki_record){.kind = WIKI_SCHEDULER,
                                               .key = "last",
                                               .scheduler = {state->unsafe, state->victims}});
    char *head = xasprintf(FILE_NAME " VERSION=%d STANDINGIN=%d TERM=%lld%s%s", FORMAT_VERSION,
                           state->standing_in, (long long)state->term, *state->uids ? " UIDS=" : "",
                           state->uids);
    char *line = wiki_list_take(&list, head), *draft = xasprintf("%s.new", state->path);
    FILE *file = fopen(draft, "we");
    bool saved =
        file && fprintf(file, "%s\n", line) > 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
    saved = (!file || fclose(file) == 0) && saved && rename(draft, state->path) == 0;
    if (!saved)
        log_error("cannot write %s: %m", state->path);
    free(draft);
    free(line);
    free(head);
    return saved;
}

void bridge_state_clear(struct bridge_state *state)
{
    free(state->path);
    free(state->unsafe);
    free(state->victims);
    free(state->uids);
    *state = (struct bridge_state){0};
}
