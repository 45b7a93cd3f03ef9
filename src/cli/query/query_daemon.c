/* query_daemon.c - wikiquery status, config, snapshot and raw. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/wiki/message.h>

#include "cli/common/commands.h"
#include "cli/common/control_client.h"
#include "cli/common/table.h"

static void print_health(const json_t *status)
{
    int64_t now = integer_at(status, "now");
    const char *mode = flag_at(status, "shadow")   ? "watching only (SERVERMODE TEST)"
                       : flag_at(status, "paused") ? "paused until 'wikictl continue'"
                       : !flag_at(status, "ok")    ? "waiting for Slurm"
                                                   : "scheduling";
    print_field("wikisched", flag_at(status, "paused") ? YELLOW : PLAIN, "%s, %s, up for %s",
                text_at(status, "version"), mode,
                duration_text(now - integer_at(status, "start_time")).text);
    if (field(status, "poll_error"))
        print_field("Slurm", RED, "cannot be read: %s", text_at(status, "poll_error"));
    else if (!field(status, "poll_time"))
        print_field("Slurm", YELLOW, "has not been read yet");
    else
        print_field("Slurm", flag_at(status, "stale") ? YELLOW : GREEN, "last read %s ago",
                    duration_text(now - integer_at(status, "poll_time")).text);
    if (integer_at(status, "bridge_silent_seconds"))
        print_field("Bridge", RED, "has not answered for %s; slurmctld replaces one that hangs",
                    duration_text(integer_at(status, "bridge_silent_seconds")).text);
    else if (field(status, "bridge_restart_time"))
        print_field("Bridge", PLAIN, "was started again %s ago",
                    duration_text(now - integer_at(status, "bridge_restart_time")).text);
    if (field(status, "store_error"))
        print_field("State", RED, "cannot be saved: %s", text_at(status, "store_error"));
    bool is_ready = flag_at(status, "standby.other_is_ready");
    if (field(status, "standby"))
        print_field(
            "Standby", is_ready ? PLAIN : YELLOW, "the %s is active, and the %s at %s port %d %s",
            text_at(status, "standby.active"),
            text_is(status, "standby.active", "primary") ? "standby" : "primary",
            text_at(status, "standby.other_host"), (int)integer_at(status, "standby.other_port"),
            is_ready ? "is ready to take over" : "does not answer");
    if (field(status, "fallback"))
        print_field("Fallback", PLAIN, "%s", text_at(status, "fallback.text"));
    if (field(status, "fallback.stood_in_until"))
        print_field("Stood in", PLAIN, "Slurm's own scheduler ran for %s, until %s ago",
                    duration_text(integer_at(status, "fallback.stood_in_seconds")).text,
                    duration_text(now - integer_at(status, "fallback.stood_in_until")).text);
}

static void print_reasons(json_t *reasons)
{
    struct text text = {0};
    const char *code;
    json_t *count;
    json_object_foreach (reasons, code, count)
        text_addf(&text, "%s%s %lld", text.length ? ", " : "", code, json_integer_value(count));
    if (text.length)
        print_field("Waiting for", PLAIN, "%s", text.data);
    free(text.data);
}

static void print_nodes_in_use(const json_t *status)
{
    print_field("Nodes", PLAIN,
                "%" PRId64 " up, %" PRId64 " drained, %" PRId64 " down; %" PRId64 " with jobs",
                integer_at(status, "nodes.up"), integer_at(status, "nodes.drained"),
                integer_at(status, "nodes.down"), integer_at(status, "nodes.busy"));
    print_field("CPUs", PLAIN, "%" PRId64 " of %" PRId64 " in use (%.0f%%)",
                integer_at(status, "cpus.used"), integer_at(status, "cpus.up"),
                percent_of(real_at(status, "cpus.used"), real_at(status, "cpus.up")));
}

static void print_load(const json_t *status)
{
    if (field(status, "nodes"))
        print_nodes_in_use(status);
    print_field("Jobs", PLAIN,
                "%" PRId64 " running, %" PRId64 " suspended, %" PRId64 " queued, %" PRId64
                " blocked",
                integer_at(status, "jobs.running") + integer_at(status, "jobs.completing"),
                integer_at(status, "jobs.suspended"), integer_at(status, "jobs.queued"),
                integer_at(status, "jobs.blocked"));
    print_reasons(field(status, "reasons"));
    print_field("Passes", PLAIN, "%" PRId64 "; the last took %.1f ms, and its plan %.1f ms",
                integer_at(status, "passes"), 1000 * real_at(status, "last_pass.cycle_seconds"),
                1000 * real_at(status, "last_pass.plan_seconds"));
    print_field(
        "So far", PLAIN,
        "%" PRId64 " started (%" PRId64 " by backfill), %" PRId64 " preempted, %" PRId64
        " refused by Slurm",
        integer_at(status, "counters.starts"), integer_at(status, "counters.backfilled_starts"),
        integer_at(status, "counters.preemptions"), integer_at(status, "counters.refusals"));
    if (field(status, "estimates.hit_rate"))
        print_field("Estimates", PLAIN,
                    "%.1f%% of recent jobs started by their 95%% bound; %" PRId64 " of %" PRId64
                    " in all",
                    100 * real_at(status, "estimates.hit_rate"),
                    integer_at(status, "estimates.held"), integer_at(status, "estimates.scored"));
}

/* While the daemon is down, only the bridge can say whether Slurm's own scheduler stands in. */
static void print_bridges_fallback(struct call *call)
{
    const struct settings *settings = call_settings(call);
    struct wiki_answer answer =
        call_slurm_port(settings, settings->rm.host, "CMD=GETFALLBACK EXT=1");
    struct wiki_message message = {0};
    int64_t standing_in;
    if (!answer.failure && !wiki_reply_parse(answer.body, &message) &&
        wiki_number(&message, "STANDINGIN", &standing_in) && wiki_value(&message, "RESPONSE")) {
        char *text = printable_copy(wiki_value(&message, "RESPONSE"));
        json_t *report = json_pack("{sb s{sb ss}}", "ok", false, "fallback", "standing_in",
                                   standing_in != 0, "text", text);
        if (call->json)
            print_json(report);
        else
            print_field("Fallback", YELLOW, "%s",
                        standing_in ? "Slurm's own scheduler is standing in" : text);
        json_decref(report);
        free(text);
    }
    wiki_message_clear(&message);
    wiki_answer_clear(&answer);
}

static int run_status(struct call *call)
{
    call->warned_stale = true; /* the status itself shows that it is stale */
    call->on_daemon_down = print_bridges_fallback;
    json_t *status = ask(call, request_for("status"));
    json_object_set_new(status, "standby", ask_about_standby(call_settings(call)));
    if (call->json) {
        print_json(status);
    } else {
        print_health(status);
        if (field(status, "poll_time"))
            print_load(status);
    }
    bool ok = flag_at(status, "ok");
    if (!ok)
        print_error("%s", field(status, "poll_error")
                              ? "the last poll of Slurm failed; try 'wikiquery doctor'"
                          : integer_at(status, "bridge_silent_seconds")
                              ? "the bridge does not answer"
                              : "no poll of Slurm has finished yet");
    json_decref(status);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const struct command query_status = {
    .name = "status",
    .synonyms = "ping,info",
    .summary = "show the scheduler's health and the cluster's load",
    .details = "Exits with status 1 unless the last poll of Slurm succeeded.\n",
    .run = run_status,
};

static void print_config(struct call *call, struct listing *settings)
{
    struct table *table = table_create("SETTING|VALUE|FROM");
    for (const json_t *row; (row = listing_next(settings));) {
        const char *file = text_at(row, "file");
        table_text(table, text_at(row, "name"));
        table_text(table, *text_at(row, "value") ? text_at(row, "value") : "-");
        if (*file)
            table_format(table, "%s:%" PRId64, file, integer_at(row, "line"));
        else
            table_painted(table, DIM, "default");
    }
    table_finish(table, "No setting matches.");
    int64_t warnings = integer_at(settings->head, "warning_count");
    if (warnings && !call->operand_count)
        printf("\nThe configuration has %s. Run 'wikisched --check' for details.\n",
               count_text(warnings, "warning").text);
}

static int run_config(struct call *call)
{
    json_t *request = request_for("config");
    request_text(request, "match", call->operands[0]);
    request_flag(request, "changed", option_given(call, "changed"));
    return show_listing(call, request, "settings", print_config);
}

const struct command query_config = {
    .name = "config",
    .operands = "[WORD]",
    .summary = "show each setting in force, and where it came from",
    .details = "With WORD, only the settings whose names contain it. These are the running\n"
               "daemon's values; after editing the file, use 'wikictl reload'.\n",
    .options = (const struct option_spec[]){{"changed", 'c', NULL, "leave out defaults"}, {0}},
    .most_operands = 1,
    .run = run_config,
};

static size_t fetch_snapshot(struct call *call, FILE *file)
{
    size_t bytes = 0;
    json_t *piece = NULL;
    do {
        json_t *request = request_for("snapshot");
        if (piece)
            json_object_set_new(request, "piece", piece);
        json_t *answer = ask(call, request);
        bytes +=
            fwrite(text_at(answer, "text"), 1, json_string_length(field(answer, "text")), file);
        piece = json_incref(field(answer, "next_piece"));
        json_decref(answer);
    } while (piece);
    return bytes;
}

static void copy_out(FILE *from, const char *path)
{
    FILE *to = output_open(path);
    char buffer[BUFSIZ];
    for (size_t length; (length = fread(buffer, 1, sizeof buffer, from));)
        fwrite(buffer, 1, length, to);
    if (ferror(from))
        fail("cannot read a temporary file: %s", strerror(errno));
    output_close(to, path);
}

/* FILE is touched only once the whole snapshot has arrived. */
static int run_snapshot(struct call *call)
{
    const char *path = call->operands[0];
    FILE *whole = tmpfile();
    size_t bytes = whole ? fetch_snapshot(call, whole) : 0;
    if (!whole || ferror(whole) || fseek(whole, 0, SEEK_SET) != 0)
        fail("cannot write a temporary file: %s", strerror(errno));
    copy_out(whole, path);
    fclose(whole);
    if (strcmp(path, "-") == 0)
        return EXIT_DONE;
    json_t *report = json_pack("{sI}", "bytes", (json_int_t)bytes);
    if (call->json)
        print_json(report);
    else
        printf("Saved %zu bytes. To repeat this pass, run 'wikisim --replay FILE'.\n", bytes);
    json_decref(report);
    return EXIT_DONE;
}

const struct command query_snapshot = {
    .name = "snapshot",
    .operands = "FILE",
    .summary = "save the last pass, for wikisim --replay",
    .details = "Only ADMIN1, ADMIN2 and ADMIN3 may do this. The file contains the policy, the\n"
               "nodes and every job, but no secret keys. FILE may be - for standard output.\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_snapshot,
};

static int run_raw(struct call *call)
{
    const struct settings *settings = call_settings(call);
    struct text request = {0};
    for (int i = 0; i < call->operand_count; i++)
        text_addf(&request, "%s%s", i ? " " : "", call->operands[i]);
    struct wiki_answer answer = call_slurm_port(settings, settings->rm.host, request.data);
    if (answer.failure == WIKI_UNREACHABLE && settings->rm.backup_host) {
        wiki_answer_clear(&answer);
        answer = call_slurm_port(settings, settings->rm.backup_host, request.data);
    }
    if (answer.failure)
        fail("%s", answer.error);

    struct wiki_message message = {0};
    int64_t status = -1;
    bool readable =
        !wiki_reply_parse(answer.body, &message) && wiki_number(&message, "SC", &status);
    char *printable = printable_copy(answer.body);
    json_t *report =
        json_pack("{so? ss}", "status", readable ? json_integer(status) : NULL, "reply", printable);
    if (call->json)
        print_json(report);
    else
        puts(printable);
    json_decref(report);
    free(printable);
    free(request.data);
    wiki_message_clear(&message);
    wiki_answer_clear(&answer);
    return status == WIKI_SC_OK ? EXIT_DONE : EXIT_FAILED;
}

const struct command query_raw = {
    .name = "raw",
    .operands = "'CMD=...'",
    .summary = "send one signed wiki2 request straight to Slurm",
    .details = "This works while the daemon is down. It prints the reply, and exits with status\n"
               "1 unless the reply has SC=0.\n"
               "\n"
               "Example:\n"
               "  wikiquery raw 'CMD=GETNODES ARG=0:ALL'\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_raw,
};
