/* maui_checkjob.c - checkjob and showstart. */
#include <stdlib.h>

#include <wikisched/base/hostlist.h>

#include "cli/common/commands.h"
#include "cli/maui/maui.h"

static int64_t task_count(const json_t *job)
{
    int64_t tasks = 0, per_task = integer_at(job, "request.cpus_per_task");
    const char *node;
    json_t *count;
    json_object_foreach (field(job, "task_map"), node, count)
        tasks += json_integer_value(count);
    tasks = tasks ? tasks : integer_at(job, "request.tasks");
    return tasks ? tasks : integer_at(job, "cpus") / (per_task ? per_task : 1);
}

static void print_credentials(const json_t *job)
{
    static const char *const names[][2] = {{"user", "user"},
                                           {"group", "group"},
                                           {"account", "account"},
                                           {"partition", "class"},
                                           {"qos", "qos"}};
    printf("Creds:");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*text_at(job, names[i][0]))
            printf("  %s:%s", names[i][1], text_at(job, names[i][0]));
    putchar('\n');
}

static void print_job_times(const json_t *job, bool waits)
{
    int64_t until = integer_at(job, waits ? "now" : "start.time");
    int64_t eligible = until - integer_at(job, "eligible_time");
    printf("WallTime: %s of %s\n", duration_text(integer_at(job, "run_seconds")).text,
           duration_text(integer_at(job, "time_limit_seconds")).text);
    printf("SubmitTime: %s\n", maui_time_text(integer_at(job, "submit_time")).text);
    printf("  (Time Queued  Total: %s  Eligible: %s)\n\n",
           duration_text(until - integer_at(job, "submit_time")).text,
           duration_text(eligible > 0 ? eligible : 0).text);
    if (!waits)
        printf("StartTime: %s\n", maui_time_text(until).text);
}

static void print_requirement(const json_t *job, bool waits)
{
    printf("Total Tasks: %" PRId64 "\n\n", task_count(job));
    printf("Req[0]  TaskCount: %" PRId64 "  Partition: %s\n", task_count(job),
           waits ? "ALL" : text_at(job, "partition"));
    const char *features = text_at(job, "request.constraint");
    printf("Opsys: [NONE]  Arch: [NONE]  Features: [%s]\n", *features ? features : "NONE");
    if (!waits) {
        puts("Allocated Nodes:");
        const char *node;
        json_t *tasks;
        json_object_foreach (field(job, "task_map"), node, tasks)
            printf("[%s:%lld]", node, json_integer_value(tasks));
        putchar('\n');
    }
    printf("\nBypass: %" PRId64 "  StartCount: %" PRId64 "\n", integer_at(job, "bypass_count"),
           integer_at(job, "start_count"));
    printf("PartitionMask: [%s]\n", *text_at(job, "partition") ? text_at(job, "partition") : "ALL");
}

static const char *rejection_name(const json_t *node_reason)
{
    static const char *const names[][2] = {
        {"partition", "Class"},    {"excluded", "HostList"},    {"features", "Features"},
        {"too_few_cpus", "CPU"},   {"cpus_busy", "CPU"},        {"too_little_memory", "Memory"},
        {"memory_busy", "Memory"}, {"too_little_disk", "Disk"}, {"too_few_gres", "GRes"},
        {"gres_busy", "GRes"},     {"down", "State"},           {"load", "State"},
        {"sharing", "Policy"},     {"too_few_sockets", "CPU"},  {"sockets_busy", "CPU"},
        {"no_switch", "State"},
    };
    return maui_word(names, COUNT_OF(names), text_at(node_reason, "code"), "ReserveTime");
}

static void print_rejections(const json_t *job)
{
    json_t *totals = json_object(), *count;
    const json_t *node_reason;
    EACH_ITEM (node_reason, field(job, "node_verdicts")) {
        const char *name = rejection_name(node_reason);
        if (!text_is(node_reason, "code", "usable"))
            request_number(totals, name,
                           integer_at(totals, name) + integer_at(node_reason, "nodes"));
    }
    const char *name, *title = "Rejection Reasons: ";
    json_object_foreach (totals, name, count) {
        printf("%s[%-13s:%5lld]", title, name, json_integer_value(count));
        title = "";
    }
    if (!*title)
        putchar('\n');
    json_decref(totals);
}

static void print_node_reason(void *node_reason, const char *host, uint32_t count)
{
    (void)count;
    if (text_is(node_reason, "code", "usable"))
        printf("%-24s accepted\n", host);
    else
        printf("%-24s rejected : %s (%s)\n", host, rejection_name(node_reason),
               text_at(node_reason, "text"));
}

static void print_diagnosis(const json_t *job, bool verbose)
{
    bool queued = text_is(job, "standing", "queued") || flag_at(job, "reason.never");
    if (queued)
        printf("job cannot run in partition %s (%s)\n", maui_text(job, "partition"),
               text_at(job, "reason.text"));
    else
        printf("cannot select job %s for partition %s (%s)\n", text_at(job, "id"),
               maui_text(job, "partition"), text_at(job, "reason.text"));
    print_rejections(job);
    json_t *item;
    EACH_ITEM (item, field(job, "would_start_now_if"))
        printf("NOTE:  job would start now with %s\n", text_at(item, "options"));
    if (!verbose)
        return;
    puts("\nDetailed Node Availability Information:\n");
    EACH_ITEM (item, field(job, "node_verdicts"))
        hostlist_each(text_at(item, "node_list"), print_node_reason, item);
}

static void print_checked_job(struct call *call, const json_t *job)
{
    int64_t now = integer_at(job, "now");
    bool waits = text_is(job, "state", "pending");
    printf("checking job %s\n\nState: %s\n", text_at(job, "id"), maui_job_state(job));
    print_credentials(job);
    print_job_times(job, waits);
    print_requirement(job, waits);
    if (flag_at(job, "start.promised") && field(job, "end_time"))
        printf("Reservation '%s' (%s -> %s  Duration: %s)\n", text_at(job, "id"),
               maui_offset(job, "start.time", now).text, maui_offset(job, "end_time", now).text,
               duration_text(integer_at(job, "time_limit_seconds")).text);
    printf("PE:  %.2f  StartPriority:  %.0f\n", real_at(job, "processor_equivalents"),
           real_at(job, "priority"));
    if (waits)
        print_diagnosis(job, option_given(call, "verbose"));
}

/* Users choose some of these names, which must not be able to add a field. */
static void print_attribute(const char *key, const char *value)
{
    printf("%s=", key);
    for (; *value; value++) {
        if (*value == ';' || *value == '=')
            printf("\\x%02x", *value);
        else
            putchar(*value);
    }
    putchar(';');
}

static void print_job_attributes(struct call *call, const json_t *job)
{
    (void)call;
    static const char *const names[][2] = {{"UNAME", "user"},
                                           {"GNAME", "group"},
                                           {"ACCOUNT", "account"},
                                           {"CLASS", "partition"},
                                           {"QOS", "qos"}};
    printf("NAME=%s;STATE=%s;", text_at(job, "id"), maui_job_state(job));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        print_attribute(names[i][0], text_at(job, names[i][1]));
    printf("WCLIMIT=%" PRId64 ";QUEUETIME=%" PRId64 ";STARTTIME=%" PRId64 ";TASKS=%" PRId64
           ";NODES=%" PRId64 ";PROCS=%" PRId64 ";PRIORITY=%.0f;REASON=%s;\n",
           integer_at(job, "time_limit_seconds"), integer_at(job, "submit_time"),
           text_is(job, "state", "pending") ? 0 : integer_at(job, "start.time"), task_count(job),
           integer_at(job, "nodes"), integer_at(job, "cpus"), real_at(job, "priority"),
           text_at(job, "reason.code"));
}

static int run_checkjob(struct call *call)
{
    return show(call, maui_find_job(call, call->operands[0], option_given(call, "verbose")),
                option_given(call, "attributes") ? print_job_attributes : print_checked_job);
}

const struct command maui_checkjob = {
    .name = "checkjob",
    .operands = "ID",
    .summary = "show a job, and why it waits; see also 'wikiquery job'",
    .options =
        (const struct option_spec[]){
            {"verbose", 'v', NULL, "say why each node can or cannot run the job"},
            {"attributes", 'A', NULL, "print one line of KEY=value;"},
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_checkjob,
};

static void print_expected_start(const json_t *job)
{
    int64_t now = integer_at(job, "now"), start = integer_at(job, "start.time");
    int64_t limit = integer_at(job, "time_limit_seconds");
    int64_t end = field(job, "end_time") ? integer_at(job, "end_time") : start + limit;
    printf("job %s requires %s for %s\n", text_at(job, "id"),
           count_text(integer_at(job, "cpus"), "proc").text, duration_text(limit).text);
    printf("Earliest start in %16s on %s\n", duration_text(start - now).text,
           maui_time_text(start).text);
    printf("Earliest completion in %11s on %s\n", duration_text(end - now).text,
           maui_time_text(end).text);
    printf("Best Partition: %s\n",
           maui_text(job, *text_at(job, "start_partition") ? "start_partition" : "partition"));
    if (!flag_at(job, "start.promised"))
        puts("NOTE:  an estimate; the job has no reservation");
}

static int run_showstart(struct call *call)
{
    json_t *job = maui_find_job(call, call->operands[0], false);
    if (call->json)
        print_json(job);
    if (!field(job, "start"))
        fail("cannot determine start time for job %s (%s)", text_at(job, "id"),
             text_at(job, "reason.text"));
    if (!call->json)
        print_expected_start(job);
    json_decref(job);
    return EXIT_DONE;
}

const struct command maui_showstart = {
    .name = "showstart",
    .operands = "ID",
    .summary = "show when a job will start; see also 'wikiquery job'",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_showstart,
};
