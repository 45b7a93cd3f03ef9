/* query_policy.c - wikiquery fairshare. */
#include "cli/query/query_policy.h"

#include <string.h>

#include "cli/common/commands.h"
#include "cli/common/control_client.h"
#include "cli/common/table.h"

const struct option_spec credential_options[] = {
    {"user", 'u', "NAME", "only this user"},
    {"group", 'g', "NAME", "only this group"},
    {"account", 'A', "NAME", "only this account"},
    {"class", 'p', "NAME", "only this class, which is a partition"},
    {"qos", 'q', "NAME", "only this QOS"},
    {0},
};

json_t *credential_request(const struct call *call, const char *command)
{
    json_t *request = request_for(command);
    const char *kind = option_chosen(call, CRED_KINDS);
    request_text(request, "kind", kind);
    request_text(request, "name", kind ? option_text(call, kind) : NULL);
    return request;
}

static void add_target_cells(struct table *table, const json_t *row)
{
    double target = real_at(row, "target"), percent = real_at(row, "percent");
    const char *kind = text_at(row, "target_kind");
    bool absolute = strcmp(kind, "cap_absolute") == 0;
    if (!field(row, "target")) {
        table_text(table, "");
        table_text(table, "");
    } else if (absolute || strcmp(kind, "cap_percent") == 0) {
        bool reached = (absolute ? real_at(row, "usage") : percent) >= target;
        table_format(table, "cap %g%s", target, absolute ? " s" : "%");
        table_painted(table, reached ? RED : PLAIN, reached ? "at its cap" : "below its cap");
    } else {
        bool floor = strcmp(kind, "floor") == 0, ceiling = strcmp(kind, "ceiling") == 0;
        table_format(table, "%s%g%%", floor ? "floor " : ceiling ? "ceiling " : "", target);
        if (real_at(row, "weight") == 0)
            table_text(table, "none, because its weight is 0");
        else if (percent < target && !ceiling)
            table_painted(table, GREEN, "raises priority");
        else if (percent > target && !floor)
            table_painted(table, YELLOW, "lowers priority");
        else
            table_text(table, "none");
    }
}

static void print_fairshare(struct call *call, struct listing *shares)
{
    (void)call;
    const json_t *head = shares->head;
    if (text_is(head, "policy", "NONE")) {
        puts("Fairshare is off. To turn it on, set FSPOLICY, FSTARGET and a weight such as\n"
             "FSUSERWEIGHT in wikisched.conf.");
        return;
    }
    printf("%s over %s of %s, with a decay of %g\n\n", text_at(head, "policy"),
           count_text((int64_t)json_array_size(field(head, "windows")), "window").text,
           duration_text(integer_at(head, "interval_seconds")).text, real_at(head, "decay"));
    struct table *table = table_create("KIND|NAME|>CPU-HOURS|>SHARE|>TARGET|EFFECT");
    for (const json_t *row; (row = listing_next(shares));) {
        table_text(table, text_at(row, "kind"));
        table_text(table, text_at(row, "name"));
        table_format(table, "%.2f", real_at(row, "usage") / 3600);
        table_format(table, "%.1f%%", real_at(row, "percent"));
        add_target_cells(table, row);
    }
    table_finish(table, "No usage has been charged.");
}

static int run_fairshare(struct call *call)
{
    return show_listing(call, credential_request(call, "fairshare"), "credentials",
                        print_fairshare);
}

const struct command query_fairshare = {
    .name = "fairshare",
    .summary = "show recent usage against fairshare targets",
    .details = "SHARE is a percentage of all usage, not of the cluster's size. 'wikiquery\n"
               "priority' shows what fairshare adds to each waiting job, and 'diagnose -f'\n"
               "shows the usage in each time window.\n",
    .options = credential_options,
    .run = run_fairshare,
};
