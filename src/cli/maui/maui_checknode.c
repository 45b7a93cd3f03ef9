/* maui_checknode.c - checknode. */
#include <stdlib.h>

#include "cli/common/commands.h"
#include "cli/maui/maui.h"

static void print_node_bookings(const json_t *node)
{
    int64_t now = integer_at(node, "now");
    struct text jobs = {0};
    const json_t *booking;
    puts("Reservations:");
    EACH_ITEM (booking, field(node, "bookings")) {
        if (!field(booking, "start_time"))
            continue;
        printf("  %s '%s'(x%" PRId64 ")  %s -> %s (%s)\n",
               text_is(booking, "kind", "reservation") ? "User" : "Job", text_at(booking, "id"),
               integer_at(booking, "cpus"), maui_offset(booking, "start_time", now).text,
               maui_offset(booking, "end_time", now).text,
               maui_offset(booking, "end_time", integer_at(booking, "start_time")).text);
        if (text_is(booking, "kind", "running"))
            text_addf(&jobs, "%s%s", jobs.length ? "," : "", text_at(booking, "id"));
    }
    if (!json_array_size(field(node, "bookings")))
        puts("NOTE:  no reservations on node");
    if (jobs.length)
        printf("JobList:  %s\n", jobs.data);
    free(jobs.data);
}

static void print_resources(const char *label, int64_t cpus, int64_t memory_mb, int64_t disk_mb)
{
    printf("%-10s Resources:", label);
    if (cpus)
        printf(" PROCS: %" PRId64, cpus);
    if (memory_mb)
        printf("%s MEM: %" PRId64 "M", cpus ? " " : "", memory_mb);
    if (disk_mb)
        printf("  DISK: %" PRId64 "M", disk_mb);
    puts(cpus || memory_mb ? "" : " [NONE]");
}

static void print_checked_node(struct call *call, const json_t *node)
{
    (void)call;
    printf("checking node %s\n\nState: %9s\n", text_at(node, "name"), maui_node_state(node));
    print_resources("Configured", integer_at(node, "cpus"), integer_at(node, "memory_mb"),
                    integer_at(node, "disk_mb"));
    print_resources("Utilized", 0, 0, 0); /* Slurm does not report what jobs really use */
    print_resources("Dedicated", integer_at(node, "cpus_used"), integer_at(node, "memory_used_mb"),
                    0);
    char *features = maui_list(field(node, "features")),
         *classes = maui_list(field(node, "partitions"));
    printf("Speed: %9.2f  Load: %11.3f\nFeatures:   %s\nClasses:    %s\n\n", real_at(node, "speed"),
           real_at(node, "load"), features, classes);
    free(features);
    free(classes);
    print_node_bookings(node);
    if (*text_at(node, "state_reason"))
        printf("NOTE:  %s\n", text_at(node, "state_reason"));
}

static void print_node_attributes(struct call *call, const json_t *node)
{
    (void)call;
    printf("NAME=%s;STATE=%s;CPROC=%" PRId64 ";DPROC=%" PRId64 ";CMEMORY=%" PRId64
           ";DMEMORY=%" PRId64 ";CPULOAD=%.2f;\n",
           text_at(node, "name"), maui_node_state(node), integer_at(node, "cpus"),
           integer_at(node, "cpus_used"), integer_at(node, "memory_mb"),
           integer_at(node, "memory_used_mb"), real_at(node, "load"));
}

static int run_checknode(struct call *call)
{
    return show(call, ask_about_node(call, call->operands[0]),
                option_given(call, "attributes") ? print_node_attributes : print_checked_node);
}

const struct command maui_checknode = {
    .name = "checknode",
    .operands = "NAME",
    .summary = "show a node; see also 'wikiquery node'",
    .options =
        (const struct option_spec[]){{"attributes", 'A', NULL, "print one line of KEY=value;"},
                                     {"verbose", 'v', NULL, NULL},
                                     {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_checknode,
};
