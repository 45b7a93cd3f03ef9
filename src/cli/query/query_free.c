/* query_free.c - wikiquery free. */
#include <string.h>

#include "cli/common/commands.h"
#include "cli/common/default_user.h"
#include "cli/common/table.h"
#include "cli/common/time_parse.h"

enum {
    LONGEST_NODE_LIST = 50
};

static void print_free_limit(const json_t *answer)
{
    int64_t allowed = integer_at(answer, "cpus_allowed");
    if (text_is(answer, "reason.code", "none"))
        return;
    if (allowed > 0)
        printf("\nYour limits allow only %s in addition to those in use.\n",
               count_text(allowed, "CPU").text);
    else
        printf("Why: %s.\n", text_at(answer, "reason.text"));
}

static void print_windows(struct call *call, const json_t *answer)
{
    (void)call;
    struct table *table = table_create(">FOR UP TO|>CPUS|>NODES|NODELIST");
    const json_t *window;
    EACH_ITEM (window, field(answer, "windows")) {
        table_text(table, limit_text(integer_at(window, "seconds")).text);
        table_format(table, "%" PRId64, integer_at(window, "cpus"));
        table_format(table, "%" PRId64, integer_at(window, "nodes"));
        const char *nodes = text_at(window, "node_list");
        table_text(table, strlen(nodes) <= LONGEST_NODE_LIST ? nodes : "(see --per-node)");
    }
    table_finish(table, "Nothing could start now.");
    print_free_limit(answer);
}

static void print_openings(struct call *call, struct listing *openings)
{
    (void)call;
    struct table *table = table_create("NODE|>CPUS|>MEMORY|>FOR UP TO");
    for (const json_t *row; (row = listing_next(openings));) {
        table_text(table, text_at(row, "node"));
        table_format(table, "%" PRId64, integer_at(row, "cpus"));
        table_text(table, memory_text(integer_at(row, "memory_mb")).text);
        table_text(table, limit_text(integer_at(row, "seconds")).text);
    }
    table_finish(table, "Nothing could start now.");
    print_free_limit(openings->head);
}

static int run_free(struct call *call)
{
    json_t *request = request_for("free");
    request_identity(request, option_text(call, "user"), option_text(call, "group"));
    request_option(request, call, "account");
    request_option(request, call, "partition");
    request_option(request, call, "qos");
    request_option(request, call, "constraint");
    request_number(request, "time_limit_seconds", option_duration(call, "duration", false));
    request_flag(request, "per_node", option_given(call, "per-node"));
    return option_given(call, "per-node") ? show_listing(call, request, "openings", print_openings)
                                          : show_answer(call, request, print_windows);
}

const struct command query_free = {
    .name = "free",
    .synonyms = "backfill,showbf",
    .summary = "show what could start now, and for how long",
    .details = "The result respects your limits, reservations and the start times promised to\n"
               "waiting jobs. To ask about one particular job, use 'wikiquery try'.\n",
    .options =
        (const struct option_spec[]){
            {"partition", 'p', "NAME", "in this partition"},
            {"constraint", 'C', "FEATURES", "on nodes with these features"},
            {"duration", 'd', "LENGTH", "only what stays free this long: 2:00:00, 90m"},
            {"per-node", 'N', NULL, "list each node, with its memory"},
            {"user", 'u', "NAME", "for this user instead of you"},
            {"group", 'g', "NAME", "for this group"},
            {"account", 'A', "NAME", "for this account"},
            {"qos", 'q', "NAME", "with this QOS"},
            {0}},
    .run = run_free,
};
