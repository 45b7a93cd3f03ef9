/* maui_showbf.c - showbf. */
#include "cli/common/commands.h"
#include "cli/common/default_user.h"
#include "cli/common/time_parse.h"
#include "cli/maui/maui.h"

static void print_window_title(const struct call *call, int64_t now)
{
    json_t *asker = json_object();
    request_identity(asker, option_text(call, "user"), option_text(call, "group"));
    const char *partition = option_text(call, option_given(call, "class") ? "class" : "partition");
    printf("backfill window (user: '%s' group: '%s' partition: %s) %s\n\n", text_at(asker, "user"),
           text_at(asker, "group"), partition ? partition : "ALL", maui_time_text(now).text);
    json_decref(asker);
}

static void print_windows(struct call *call, const json_t *answer)
{
    int64_t cpus = option_number(call, "procs", 0, INT32_MAX);
    int64_t nodes = option_number(call, "nodes", 0, INT32_MAX);
    bool any = false;
    print_window_title(call, integer_at(answer, "now"));
    const json_t *window;
    EACH_ITEM (window, field(answer, "windows")) {
        int64_t free_cpus = integer_at(window, "cpus");
        if (free_cpus < cpus || integer_at(window, "nodes") < nodes)
            continue;
        any = true;
        printf("%3" PRId64 " proc%s available ", free_cpus, free_cpus == 1 ? "" : "s");
        if (field(window, "seconds"))
            printf("for %13s\n", duration_text(integer_at(window, "seconds")).text);
        else
            puts("with no timelimit");
    }
    if (!any)
        puts("no procs available");
}

static void print_openings(struct call *call, struct listing *openings)
{
    print_window_title(call, openings->now);
    printf("%-20s %5s %8s %14s\n", "HostName", "Procs", "Memory", "Time Available");
    for (const json_t *row; (row = listing_next(openings));)
        printf("%-20s %5" PRId64 " %8" PRId64 " %14s\n", text_at(row, "node"),
               integer_at(row, "cpus"), integer_at(row, "memory_mb"),
               maui_offset(row, "seconds", 0).text);
}

static int run_showbf(struct call *call)
{
    json_t *request = request_for("free");
    request_identity(request, option_text(call, "user"), option_text(call, "group"));
    request_option(request, call, "account");
    request_option(request, call, "qos");
    request_option(request, call, "partition");
    request_text(request, "partition", option_text(call, "class"));
    request_text(request, "constraint", option_text(call, "feature"));
    request_number(request, "time_limit_seconds", option_duration(call, "duration", true));
    request_flag(request, "per_node", option_given(call, "per-node"));
    return option_given(call, "per-node") ? show_listing(call, request, "openings", print_openings)
                                          : show_answer(call, request, print_windows);
}

const struct command maui_showbf = {
    .name = "showbf",
    .summary = "show what could start now; see also 'wikiquery free'",
    .options =
        (const struct option_spec[]){
            {"user", 'u', "NAME", "for this user instead of you"},
            {"group", 'g', "NAME", "for this group"},
            {"account", 'a', "NAME", "for this account"},
            {"class", 'c', "NAME", "in this class, which is a Slurm partition"},
            {"partition", 'p', "NAME", "the same as --class"},
            {"qos", 'q', "NAME", "with this QOS"},
            {"feature", 'f', "NAME", "on nodes with this feature"},
            {"duration", 'd', "DURATION", "only windows at least this long"},
            {"procs", 'r', "N", "only windows with this many processors"},
            {"nodes", 'n', "N", "only windows with this many nodes"},
            {"per-node", 'S', NULL, "list each node"},
            {0}},
    .run = run_showbf,
};
