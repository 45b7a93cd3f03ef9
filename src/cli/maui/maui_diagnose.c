/* maui_diagnose.c - diagnose. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/commands.h"
#include "cli/maui/maui.h"

static bool is_named(const struct call *call, const char *name)
{
    return !call->operand_count || strcmp(call->operands[0], name) == 0;
}

static void print_nodes(struct call *call, struct listing *nodes)
{
    int64_t total = 0, active = 0, idle = 0;
    puts(
        "Name                    State  Procs     Memory         Disk          Swap      Speed  "
        "Opsys   Arch Par   Load Res Classes                        Network                        "
        "Features\n");
    for (const json_t *node; (node = listing_next(nodes));) {
        if (!is_named(call, text_at(node, "name")))
            continue;
        int64_t cpus = integer_at(node, "cpus"), memory = integer_at(node, "memory_mb");
        char *classes = maui_list(field(node, "partitions"));
        char *features = maui_list(field(node, "features"));
        printf("%-20s %8s %3" PRId64 ":%-3" PRId64 " %6" PRId64 ":%-6" PRId64 " %6" PRId64
               ":%-6" PRId64 " %6d:%-6d %5.2f %6s %6s %3s %6.2f %03" PRId64 " %-30s %-30s %s\n",
               text_at(node, "name"), maui_node_state(node), cpus - integer_at(node, "cpus_used"),
               cpus, memory ? memory - integer_at(node, "memory_used_mb") : 0, memory,
               integer_at(node, "disk_mb"), integer_at(node, "disk_mb"), 0, 0,
               real_at(node, "speed"), "[NONE]", "[NONE]", "DEF", real_at(node, "load"),
               integer_at(node, "booking_count"), classes, "[NONE]", features);
        free(classes);
        free(features);
        total++;
        active += integer_at(node, "running_jobs") > 0;
        idle += text_is(node, "state", "idle");
    }
    printf("\nTotal Nodes: %" PRId64 "  (Active: %" PRId64 "  Idle: %" PRId64 "  Down: %" PRId64
           ")\n",
           total, active, idle, total - active - idle);
}

static void print_jobs(struct call *call, struct listing *jobs)
{
    printf("%-18s %10s %5s %-9s %11s %9s %8s %9s %11s %s\n\n", "Name", "State", "Proc", "QOS",
           "WCLimit", "User", "Group", "Account", "QueuedTime", "Class");
    for (const json_t *job; (job = listing_next(jobs));) {
        int64_t until =
            text_is(job, "state", "pending") ? jobs->now : integer_at(job, "start.time");
        if (is_named(call, text_at(job, "id")))
            printf("%-18s %10s %5" PRId64 " %-9s %11s %9s %8s %9s %11s [%s]\n", text_at(job, "id"),
                   maui_job_state(job), integer_at(job, "cpus"), maui_text(job, "qos"),
                   duration_text(integer_at(job, "time_limit_seconds")).text, text_at(job, "user"),
                   text_at(job, "group"), maui_text(job, "account"),
                   duration_text(until - integer_at(job, "submit_time")).text,
                   text_at(job, "partition"));
    }
}

static void print_partitions(struct call *call, struct listing *partitions)
{
    printf("%-20s %5s %6s %10s %10s %10s\n\n", "Partition", "State", "Nodes", "Configured", "Up",
           "Dedicated");
    for (const json_t *row; (row = listing_next(partitions));)
        if (is_named(call, text_at(row, "name")))
            printf("%-20s %5s %6" PRId64 " %10" PRId64 " %10" PRId64 " %10" PRId64 "\n",
                   text_at(row, "name"), text_at(row, "state"), integer_at(row, "nodes"),
                   integer_at(row, "cpus"), integer_at(row, "cpus_up"),
                   integer_at(row, "cpus_used"));
}

static void print_limit_list(const json_t *credential)
{
    const json_t *limit;
    EACH_ITEM (limit, field(credential, "limits")) {
        printf(" %s=", text_at(limit, "parameter"));
        if (integer_at(limit, "soft") != integer_at(limit, "hard"))
            printf("%" PRId64 ",", integer_at(limit, "soft"));
        printf("%" PRId64, integer_at(limit, "hard"));
    }
    puts(json_array_size(field(credential, "limits")) ? "" : " [NONE]");
}

static void print_credentials(struct call *call, struct listing *credentials)
{
    printf("%-14s %9s %10s %16s %5s %6s Limits\n\n", "Name", "Priority", "QDef", "QOSList", "Jobs",
           "Procs");
    for (const json_t *row; (row = listing_next(credentials));) {
        if (field(row, "user") || !is_named(call, text_at(row, "name")))
            continue;
        char *qos_list = maui_list(field(row, "qos_list"));
        printf("%-14s %9.0f %10s %16s %5" PRId64 " %6" PRId64, text_at(row, "name"),
               real_at(row, "priority"), maui_text(row, "default_qos"), qos_list,
               integer_at(row, "running_jobs"), integer_at(row, "running_cpus"));
        print_limit_list(row);
        free(qos_list);
    }
}

/* A column for the current window, and for each earlier one that has usage. */
static void print_window_cells(const json_t *head, const json_t *cells, const char *key)
{
    const json_t *window;
    EACH_ITEM (window, field(head, "windows")) {
        if (window_index && real_at(window, "usage") <= 0)
            continue;
        if (cells)
            printf(" %7.2f", json_number_value(json_array_get(cells, window_index)));
        else if (strcmp(key, "weight") == 0)
            printf(" %7.4f", real_at(window, key));
        else if (strcmp(key, "usage") == 0)
            printf(" %7.1f", real_at(window, key) / 3600);
        else
            printf(" %7zu", window_index);
    }
    putchar('\n');
}

static void print_share(const json_t *head, const json_t *row)
{
    static const char *const marks[][2] = {
        {"floor", "+"}, {"ceiling", "-"}, {"cap_percent", "%"}, {"cap_absolute", "^"}};
    const char *mark = maui_word(marks, COUNT_OF(marks), text_at(row, "target_kind"), " ");
    bool over = field(row, "target") && *mark != '+' &&
                real_at(row, *mark == '^' ? "usage" : "percent") > real_at(row, "target");
    char *name = xasprintf("%s%s", text_at(row, "name"), over ? "*" : "");
    printf("%-14s %7.2f", name, real_at(row, "percent"));
    free(name);
    if (field(row, "target"))
        printf(" %6.2f%s", real_at(row, "target"), mark);
    else
        printf(" -------");
    print_window_cells(head, field(row, "window_percents"), "");
}

static void print_fairshare(struct call *call, struct listing *shares)
{
    static const char *const titles[][2] = {{"user", "USER"},
                                            {"group", "GROUP"},
                                            {"account", "ACCT"},
                                            {"class", "CLASS"},
                                            {"qos", "QOS"}};
    const json_t *head = shares->head;
    printf("FairShare Information\n\nDepth: %zu intervals   Interval Length: %s   Decay Rate: "
           "%.2f\n\n",
           json_array_size(field(head, "windows")),
           duration_text(integer_at(head, "interval_seconds")).text, real_at(head, "decay"));
    printf("FS Policy: %s\n\nFSInterval        %%     Target", text_at(head, "policy"));
    print_window_cells(head, NULL, "");
    printf("FSWeight       ------- -------");
    print_window_cells(head, NULL, "weight");
    printf("TotalUsage      100.00 -------");
    print_window_cells(head, NULL, "usage");
    const char *last_title = "";
    for (const json_t *row; (row = listing_next(shares));) {
        const char *title = maui_word(titles, COUNT_OF(titles), text_at(row, "kind"), "OTHER");
        if (!is_named(call, text_at(row, "name")))
            continue;
        if (strcmp(title, last_title) != 0)
            printf("\n%s\n-------------\n", title);
        last_title = title;
        print_share(head, row);
    }
}

static const struct option_spec diagnose_options[] = {
    {"priority", 'p', NULL, "how waiting jobs' priorities are calculated"},
    {"fairshare", 'f', NULL, "usage and targets, window by window"},
    {"nodes", 'n', NULL, "nodes; pairs are available:configured"},
    {"jobs", 'j', NULL, "jobs"},
    {"blocked", 'q', NULL, "blocked jobs, with reasons"},
    {"partitions", 't', NULL, "partitions"},
    {"reservations", 'r', NULL, "reservations"},
    {"user", 'u', NULL, "users, with their limits"},
    {"group", 'g', NULL, "groups, with their limits"},
    {"account", 'a', NULL, "accounts, with their limits"},
    {"class", 'c', NULL, "classes, with their limits"},
    {"qos", 'Q', NULL, "QOSs, with their limits"},
    {0},
};

static int run_diagnose(struct call *call)
{
    static const struct {
        const char *option, *command, *key, *standing;
        listing_printer *print;
    } topics[] = {
        {"priority", "priorities", "jobs", NULL, maui_print_priorities},
        {"fairshare", "fairshare", "credentials", NULL, print_fairshare},
        {"nodes", "nodes", "nodes", NULL, print_nodes},
        {"jobs", "jobs", "jobs", NULL, print_jobs},
        {"blocked", "jobs", "jobs", "blocked", maui_print_blocked},
        {"partitions", "partitions", "partitions", NULL, print_partitions},
    };
    const char *chosen = option_chosen(call, COUNT_OF(diagnose_options) - 1);
    if (!chosen)
        fail_usage("choose what to diagnose with an option, such as -p or -f");
    if (strcmp(chosen, "reservations") == 0)
        return maui_show_reservations(call, call->operands[0]);
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (strcmp(chosen, topics[i].option) == 0) {
            json_t *request = request_for(topics[i].command);
            request_text(request, "standing", topics[i].standing);
            return show_listing(call, request, topics[i].key, topics[i].print);
        }
    }
    json_t *request = request_for("limits");
    request_text(request, "kind", chosen);
    return show_listing(call, request, "credentials", print_credentials);
}

const struct command maui_diagnose = {
    .name = "diagnose",
    .operands = "[NAME]",
    .summary = "show one part of the scheduler's state; see also 'wikiquery --help'",
    .options = diagnose_options,
    .most_operands = 1,
    .run = run_diagnose,
};
