/* query_limits.c - wikiquery limits: those of wikisched.conf, Slurm's account tree, and its QOS. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/commands.h"
#include "cli/common/control_client.h"
#include "cli/common/table.h"
#include "cli/query/query_policy.h"

enum {
    DEEPEST_INDENT = 20
};

static void add_name_cell(struct table *table, const json_t *limit)
{
    const char *tres = text_at(limit, "tres");
    table_format(table, "%s%s%s", text_at(limit, "parameter"), *tres ? " " : "", tres);
}

static void add_policy_row(struct table *table, const json_t *credential, const json_t *limit)
{
    int64_t used = integer_at(limit, "used"), soft = integer_at(limit, "soft");
    int64_t hard = integer_at(limit, "hard");
    table_text(table, text_at(credential, "kind"));
    table_text(table, text_at(credential, "name"));
    table_text(table, text_at(credential, "user"));
    add_name_cell(table, limit);
    table_format(table, "%" PRId64, used);
    if (soft != hard)
        table_format(table, "%" PRId64, soft);
    else
        table_text(table, "");
    table_format(table, "%" PRId64, hard);
    table_painted(table, used >= hard ? RED : YELLOW,
                  used >= hard   ? "full"
                  : used >= soft ? "at its soft limit"
                                 : "");
}

/* The last four cells of a row. `limit` is NULL for an owner with no limits. */
static void add_slurm_cells(struct table *table, const json_t *limit)
{
    bool is_counted = limit && field(limit, "used");
    if (limit)
        add_name_cell(table, limit);
    else
        table_text(table, "");
    if (is_counted)
        table_format(table, "%" PRId64, integer_at(limit, "used"));
    else
        table_text(table, "");
    if (limit)
        table_format(table, "%" PRId64, integer_at(limit, "hard"));
    else
        table_text(table, "");
    bool is_full = is_counted && integer_at(limit, "used") >= integer_at(limit, "hard");
    table_painted(table, RED, is_full ? "full" : "");
}

static void add_association_rows(struct table *table, const json_t *row)
{
    const json_t *limits = field(row, "limits");
    int64_t depth = integer_at(row, "depth");
    for (size_t i = 0; i == 0 || i < json_array_size(limits); i++) {
        table_format(table, "%*s%s", depth < DEEPEST_INDENT ? (int)depth : DEEPEST_INDENT, "",
                     text_at(row, "name"));
        table_text(table, text_at(row, "user"));
        table_text(table, text_at(row, "partition"));
        add_slurm_cells(table, json_array_get(limits, i));
    }
}

static void add_qos_rows(struct table *table, const json_t *row)
{
    const json_t *limits = field(row, "limits");
    char *partitions = joined(field(row, "partitions"), ",");
    for (size_t i = 0; i == 0 || i < json_array_size(limits); i++) {
        const json_t *limit = json_array_get(limits, i);
        table_text(table, text_at(row, "name"));
        table_text(table, partitions);
        table_text(table, limit ? text_at(limit, "member") : "");
        add_slurm_cells(table, limit);
    }
    free(partitions);
}

/* The rows come in three runs, and each run is a table. */
static void print_limits(struct call *call, struct listing *listing)
{
    (void)call;
    static const char *const titles[] = {"KIND|NAME|FOR USER|LIMIT|>USED|>SOFT|>HARD|STATE",
                                         "ACCOUNT|USER|PARTITION|LIMIT|>USED|>ALLOWED|STATE",
                                         "QOS|OF PARTITION|FOR|LIMIT|>USED|>ALLOWED|STATE"};
    struct table *table = NULL;
    size_t open = 0;
    for (const json_t *row, *limit; (row = listing_next(listing));) {
        size_t run = text_is(row, "kind", "association") ? 1
                     : text_is(row, "kind", "slurm_qos") ? 2
                                                         : 0;
        if (run == 0 && json_array_size(field(row, "limits")) == 0)
            continue;
        if (table && run != open) {
            table_finish(table, "");
            puts("");
        }
        table = table && run == open ? table : table_create(titles[run]);
        open = run;
        if (run == 1)
            add_association_rows(table, row);
        else if (run == 2)
            add_qos_rows(table, row);
        else
            EACH_ITEM (limit, field(row, "limits"))
                add_policy_row(table, row, limit);
    }
    if (table)
        table_finish(table, "");
    else
        puts("No limits apply.");
    if (open && !flag_at(listing->head, "slurm_limits_enforced"))
        puts("\nSlurm's limits do not apply, because AccountingStorageEnforce lacks 'limits'.");
}

static int run_limits(struct call *call)
{
    json_t *request = credential_request(call, "limits");
    request_flag(request, "slurm", true);
    return show_listing(call, request, "credentials", print_limits);
}

const struct command query_limits = {
    .name = "limits",
    .summary = "show the limits in force, and how much of each is used",
    .details = "Lists the limits in wikisched.conf, then Slurm's tree of accounts and users, and\n"
               "then Slurm's QOS. Memory is in MB. Time is in minutes in Slurm's limits, and in\n"
               "seconds in those of wikisched.conf. Limits that start with MAXI count waiting\n"
               "jobs. A limit on each single job has nothing under USED.\n",
    .options = credential_options,
    .run = run_limits,
};
