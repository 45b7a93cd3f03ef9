/* query_cluster.c - wikiquery nodes, node, partitions and reservations. */
#include <stdlib.h>

#include "cli/common/commands.h"
#include "cli/common/control_client.h"
#include "cli/common/table.h"

static enum colour node_colour(const json_t *node)
{
    if (text_is(node, "state", "down"))
        return RED;
    if (text_is(node, "state", "drained") || text_is(node, "state", "draining"))
        return YELLOW;
    return text_is(node, "state", "idle") || text_is(node, "state", "asleep") ? PLAIN : GREEN;
}

static void add_list_cell(struct table *table, const json_t *list)
{
    char *text = joined(list, ",");
    table_text(table, text);
    free(text);
}

static void print_nodes(struct call *call, struct listing *nodes)
{
    (void)call;
    struct table *table =
        table_create("NODE|STATE|>CPUS|>MEMORY|>LOAD|>JOBS|PARTITIONS|FEATURES|GRES|REASON");
    for (const json_t *node; (node = listing_next(nodes));) {
        table_text(table, text_at(node, "name"));
        table_painted(table, node_colour(node), text_at(node, "state"));
        table_format(table, "%" PRId64 "/%" PRId64, integer_at(node, "cpus_used"),
                     integer_at(node, "cpus"));
        if (integer_at(node, "memory_mb"))
            table_format(table, "%s/%s", memory_text(integer_at(node, "memory_used_mb")).text,
                         memory_text(integer_at(node, "memory_mb")).text);
        else
            table_text(table, "");
        if (field(node, "load"))
            table_format(table, "%.2f", real_at(node, "load"));
        else
            table_text(table, "-");
        table_format(table, "%" PRId64, integer_at(node, "running_jobs"));
        add_list_cell(table, field(node, "partitions"));
        add_list_cell(table, field(node, "features"));
        add_list_cell(table, field(node, "gres"));
        table_text(table, text_at(node, "state_reason"));
    }
    table_finish(table, "No nodes.");
}

static int run_nodes(struct call *call)
{
    json_t *request = request_for("nodes");
    request_text(request, "nodes", call->operands[0]);
    request_option(request, call, "partition");
    return show_listing(call, request, "nodes", print_nodes);
}

const struct command query_nodes = {
    .name = "nodes",
    .operands = "[LIST]",
    .summary = "list nodes, with their used CPUs and memory",
    .details = "LIST is in Slurm's notation, such as n[1-4,7]. CPUS and MEMORY are used/total.\n",
    .options =
        (const struct option_spec[]){{"partition", 'p', "NAME", "only the nodes of this partition"},
                                     {0}},
    .most_operands = 1,
    .run = run_nodes,
};

static void print_list_field(const char *label, const json_t *list)
{
    char *text = joined(list, ", ");
    print_field(label, PLAIN, "%s", text);
    free(text);
}

static void add_time_cell(struct table *table, const json_t *row, const char *key, int64_t now)
{
    table_text(table, field(row, key) ? time_text(integer_at(row, key), now).text : "-");
}

static void print_node(struct call *call, const json_t *node)
{
    (void)call;
    const char *reason = text_at(node, "state_reason");
    print_field("Node", node_colour(node), "%s, %s%s%s", text_at(node, "name"),
                text_at(node, "state"), *reason ? ": " : "", reason);
    print_field("CPUs", PLAIN, "%" PRId64 " of %" PRId64 " in use", integer_at(node, "cpus_used"),
                integer_at(node, "cpus"));
    if (integer_at(node, "memory_mb"))
        print_field("Memory", PLAIN, "%s of %s in use",
                    memory_text(integer_at(node, "memory_used_mb")).text,
                    memory_text(integer_at(node, "memory_mb")).text);
    if (field(node, "load"))
        print_field("Load", PLAIN, "%.2f", real_at(node, "load"));
    print_list_field("Partitions", field(node, "partitions"));
    print_list_field("Features", field(node, "features"));
    print_list_field("GRES", field(node, "gres"));

    putchar('\n');
    struct table *table = table_create("BOOKED|FOR|~NAME|USER|>CPUS|>MEMORY|>FROM|>UNTIL");
    const json_t *booking;
    EACH_ITEM (booking, field(node, "bookings")) {
        int64_t memory = integer_at(booking, "memory_mb");
        table_text(table, text_at(booking, "kind"));
        table_text(table, text_at(booking, "id"));
        table_text(table, text_at(booking, "name"));
        table_text(table, text_at(booking, "user"));
        table_format(table, "%" PRId64, integer_at(booking, "cpus"));
        table_text(table, memory ? memory_text(memory).text : "");
        add_time_cell(table, booking, "start_time", integer_at(node, "now"));
        add_time_cell(table, booking, "end_time", integer_at(node, "now"));
    }
    table_finish(table, "No job is running or planned on this node.");
}

static int run_node(struct call *call)
{
    return show(call, ask_about_node(call, call->operands[0]), print_node);
}

const struct command query_node = {
    .name = "node",
    .operands = "NAME",
    .summary = "show one node, with its jobs and reservations",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_node,
};

static void print_partitions(struct call *call, struct listing *partitions)
{
    (void)call;
    struct table *table = table_create("PARTITION|STATE|>TIME LIMIT|>CPUS|>NODES|NODELIST");
    for (const json_t *row; (row = listing_next(partitions));) {
        table_format(table, "%s%s", text_at(row, "name"), flag_at(row, "default") ? "*" : "");
        table_painted(table, text_is(row, "state", "up") ? PLAIN : RED, text_at(row, "state"));
        table_text(table, limit_text(integer_at(row, "max_seconds")).text);
        table_format(table, "%" PRId64 "/%" PRId64, integer_at(row, "cpus_used"),
                     integer_at(row, "cpus_up"));
        table_format(table, "%" PRId64, integer_at(row, "nodes"));
        table_text(table, text_at(row, "node_list"));
    }
    table_finish(table, "No partitions.");
}

static int run_partitions(struct call *call)
{
    return show_listing(call, request_for("partitions"), "partitions", print_partitions);
}

const struct command query_partitions = {
    .name = "partitions",
    .summary = "list Slurm's partitions, which wikisched.conf calls classes",
    .details = "CPUS is used/in service. A * marks the default partition.\n",
    .run = run_partitions,
};

static void add_access_cell(struct table *table, const json_t *reservation)
{
    struct text text = {0};
    const char *kind;
    json_t *names;
    json_object_foreach (field(reservation, "access"), kind, names) {
        char *list = joined(names, ",");
        text_addf(&text, "%s%s %s", text.length ? "; " : "", kind, list);
        free(list);
    }
    if (field(reservation, "max_job_seconds"))
        text_addf(&text, "%sjobs up to %s", text.length ? "; " : "",
                  duration_text(integer_at(reservation, "max_job_seconds")).text);
    table_text(table, text.length                               ? text.data
                      : text_is(reservation, "origin", "slurm") ? "jobs that request it"
                                                                : "no jobs");
    free(text.data);
}

static void print_reservations(struct call *call, struct listing *reservations)
{
    (void)call;
    struct table *table =
        table_create("RESERVATION|MADE BY|STATE|>FROM|>UNTIL|>CPUS|NODES|OPEN TO");
    for (const json_t *row; (row = listing_next(reservations));) {
        int64_t wait = integer_at(row, "start_time") - reservations->now;
        table_text(table, text_at(row, "name"));
        table_text(table, text_is(row, "origin", "standing") ? "SRCFG"
                          : text_is(row, "origin", "slurm")  ? "scontrol"
                                                             : "wikictl");
        if (wait > 0)
            table_format(table, "in %s", duration_text(wait).text);
        else
            table_painted(table, GREEN, "active");
        add_time_cell(table, row, "start_time", reservations->now);
        add_time_cell(table, row, "end_time", reservations->now);
        table_format(table, "%" PRId64, integer_at(row, "cpus"));
        table_text(table, text_at(row, "node_list"));
        add_access_cell(table, row);
    }
    table_finish(table, "No reservations.");
}

static int run_reservations(struct call *call)
{
    return show_listing(call, request_for("reservations"), "reservations", print_reservations);
}

const struct command query_reservations = {
    .name = "reservations",
    .summary = "list standing, one-time and Slurm's own reservations",
    .details = "For nodes that are promised to waiting jobs, see 'wikiquery timeline'.\n",
    .run = run_reservations,
};
