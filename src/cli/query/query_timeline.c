/* query_timeline.c - wikiquery timeline. */
#include "cli/common/commands.h"
#include "cli/common/control_client.h"
#include "cli/common/terminal.h"
#include "cli/common/time_parse.h"
#include "cli/query/timeline.h"

enum {
    USUAL_COLUMNS = 100,
    USUAL_ROWS = 40,
};

static void write_picture(const struct timeline *timeline, const char *path)
{
    FILE *out = output_open(path);
    timeline_write_svg(timeline, out);
    output_close(out, path);
}

static void draw(struct call *call, struct listing *nodes)
{
    int64_t span = option_duration(call, "span", false);
    int64_t columns = option_number(call, "width", 1, 10000),
            rows = option_number(call, "rows", 1, INT32_MAX);
    if (span > UNLIMITED_SECONDS)
        fail_usage("--span may be at most 365d");
    columns = columns ? columns : terminal_columns();

    struct timeline timeline = {.start_time = nodes->now};
    for (const json_t *node; (node = listing_next(nodes));)
        timeline_add_node(&timeline, node);
    timeline.end_time = span ? timeline.start_time + span : timeline_natural_end(&timeline);
    if (!timeline.lane_count)
        fail("there are no nodes to draw");
    if (option_given(call, "svg"))
        write_picture(&timeline, option_text(call, "svg"));
    else
        timeline_print(&timeline, columns ? (int)columns : USUAL_COLUMNS,
                       rows ? (size_t)rows : USUAL_ROWS);
    timeline_clear(&timeline);
}

static int run_timeline(struct call *call)
{
    if (call->json && option_given(call, "svg"))
        fail_usage("give only one of --json and --svg");
    json_t *request = request_for("nodes");
    request_flag(request, "bookings", true);
    request_text(request, "nodes", call->operands[0]);
    request_option(request, call, "partition");
    return show_listing(call, request, "nodes", draw);
}

const struct command query_timeline = {
    .name = "timeline",
    .operands = "[LIST]",
    .summary = "draw jobs, planned starts and reservations over time",
    .details = "LIST names the nodes to draw, such as n[1-8]. Each job is drawn up to its time\n"
               "limit. A waiting job appears only if it has a promised start; RESERVATIONDEPTH\n"
               "sets how many jobs get one.\n",
    .options =
        (const struct option_spec[]){
            {"svg", 0, "FILE", "write a picture instead; - is standard output"},
            {"span", 's', "LENGTH", "how far ahead: 2:00:00, 90m, 7d"},
            {"partition", 'p', "NAME", "only the nodes of this partition"},
            {"rows", 'r', "N", "merge nodes into at most N rows (40)"},
            {"width", 'w', "N", "use N columns"},
            {0}},
    .most_operands = 1,
    .run = run_timeline,
};
