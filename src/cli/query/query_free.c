/* query_free.c - wikiquery free. */
#include <stdlib.h>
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

/* "5m", "3h" or "2d", rounded up. */
static struct short_text rough_text(int64_t seconds)
{
    int64_t unit = seconds <= 90 * 60 ? 60 : seconds <= 72 * 3600 ? 3600 : 86400;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64 "%c", seconds > 0 ? (seconds - 1) / unit + 1 : 1,
             unit == 60     ? 'm'
             : unit == 3600 ? 'h'
                            : 'd');
    return out;
}

static void add_wait_cell(struct table *table, const json_t *cell)
{
    if (flag_at(cell, "starts_now"))
        table_painted(table, GREEN, "now");
    else if (field(cell, "likely_wait_seconds"))
        table_format(table, "%s (%s)", rough_text(integer_at(cell, "likely_wait_seconds")).text,
                     rough_text(integer_at(cell, "wait_bound_seconds")).text);
    else
        table_painted(table, DIM, flag_at(cell, "reason.never") ? "never" : "?");
}

/* The cells come size by size, each with the same time limits. */
static void print_wait_table(struct call *call, const json_t *answer)
{
    (void)call;
    const json_t *cells = field(answer, "table"), *cell;
    struct text titles = {0};
    text_add(&titles, ">NODES|>CPUS");
    size_t columns = 0;
    for (; (cell = json_array_get(cells, columns)) &&
           integer_at(cell, "cpus") == integer_at(json_array_get(cells, 0), "cpus");
         columns++)
        text_addf(&titles, "|>%s", limit_text(integer_at(cell, "time_limit_seconds")).text);
    struct table *table = table_create(titles.data);
    free(titles.data);
    for (size_t i = 0; columns && (cell = json_array_get(cells, i)); i++) {
        if (i % columns == 0) {
            table_format(table, "%" PRId64, integer_at(cell, "nodes"));
            table_format(table, "%" PRId64, integer_at(cell, "cpus"));
        }
        add_wait_cell(table, cell);
    }
    table_finish(table, "There are no nodes.");
    if (columns)
        printf("\nThe likely wait for each time limit%s%s, and in brackets its 95%% bound.\n",
               *text_at(answer, "partition") ? " in partition " : "", text_at(answer, "partition"));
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
    if (option_given(call, "table")) {
        if (option_given(call, "per-node"))
            fail_usage("give --table or --per-node, not both");
        request_flag(request, "table", true);
        return show_answer(call, request, print_wait_table);
    }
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
            {"table", 't', NULL, "show the expected wait by size and time limit"},
            {"user", 'u', "NAME", "for this user instead of you"},
            {"group", 'g', "NAME", "for this group"},
            {"account", 'A', "NAME", "for this account"},
            {"qos", 'q', "NAME", "with this QOS"},
            {0}},
    .run = run_free,
};
