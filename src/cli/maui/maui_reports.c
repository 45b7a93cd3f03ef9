/* maui_reports.c - showconfig and showstats. */
#include <string.h>

#include "cli/common/commands.h"
#include "cli/maui/maui.h"

static void print_settings(struct call *call, struct listing *settings)
{
    (void)call;
    printf("# %s\n", text_at(settings->head, "file"));
    for (const json_t *row; (row = listing_next(settings));) {
        const char *name = text_at(row, "name");
        if (strchr(name, ' '))
            printf("%s=%s\n", name, text_at(row, "value"));
        else
            printf("%-33s %s\n", name, maui_text(row, "value"));
    }
}

static int run_showconfig(struct call *call)
{
    json_t *request = request_for("config");
    request_flag(request, "changed", !option_given(call, "verbose"));
    return show_listing(call, request, "settings", print_settings);
}

const struct command maui_showconfig = {
    .name = "showconfig",
    .summary = "list the settings in force; see also 'wikiquery config'",
    .options = (const struct option_spec[]){{"verbose", 'v', NULL, "also list the defaults"}, {0}},
    .run = run_showconfig,
};

static void add_to(json_t *totals, const char *key, double amount)
{
    json_object_set_new(totals, key, json_real(real_at(totals, key) + amount));
}

/* Over the recently finished jobs that ran, for each value of `key`, or else under "all". */
static json_t *finished_totals(struct call *call, const char *key)
{
    json_t *all = json_object();
    struct listing jobs = listing_open(call, request_for("finished"), "jobs");
    for (const json_t *job; (job = listing_next(&jobs));) {
        const char *name = key ? maui_text(job, key) : "all";
        if (!field(job, "start"))
            continue;
        if (!json_object_get(all, name))
            json_object_set_new(all, name, json_object());
        json_t *totals = json_object_get(all, name);
        request_number(totals, "jobs", integer_at(totals, "jobs") + 1);
        add_to(totals, "requested_cpu_hours",
               real_at(job, "cpus") * real_at(job, "time_limit_seconds") / 3600);
        add_to(totals, "dedicated_cpu_hours",
               real_at(job, "cpus") * real_at(job, "run_seconds") / 3600);
        add_to(totals, "wait_hours",
               (real_at(job, "start.time") - real_at(job, "submit_time")) / 3600);
        add_to(totals, "xfactor_sum", maui_xfactor(job, jobs.now));
    }
    listing_close(&jobs);
    return all;
}

static double mean_of(const json_t *totals, const char *key)
{
    return real_at(totals, "jobs") > 0 ? real_at(totals, key) / real_at(totals, "jobs") : 0;
}

static void print_totals(const char *kind, json_t *all)
{
    const char *name;
    json_t *totals;
    printf("%-14s %6s %10s %10s %7s %7s %7s\n", kind, "Jobs", "PHReq", "PHDed", "AvgXF", "AvgQH",
           "WCAcc");
    json_object_foreach (all, name, totals)
        printf("%-14s %6" PRId64 " %10.2f %10.2f %7.2f %7.2f %7.2f\n", name,
               integer_at(totals, "jobs"), real_at(totals, "requested_cpu_hours"),
               real_at(totals, "dedicated_cpu_hours"), mean_of(totals, "xfactor_sum"),
               mean_of(totals, "wait_hours"),
               percent_of(real_at(totals, "dedicated_cpu_hours"),
                          real_at(totals, "requested_cpu_hours")));
}

static void print_ratio(const char *label, int64_t part, int64_t whole)
{
    printf("%-32s %9" PRId64 "/%-9" PRId64 " (%.3f%%)\n", label, part, whole,
           percent_of((double)part, (double)whole));
}

static void print_summary(struct call *call, const json_t *totals)
{
    json_t *status = ask(call, request_for("status"));
    int64_t started = integer_at(status, "start_time"), queued = integer_at(status, "jobs.queued");
    printf("wikisched active for %s  stats initialized on %s\n\n",
           duration_text(integer_at(status, "now") - started).text, maui_time_text(started).text);
    print_ratio("Eligible/Idle Jobs:", queued, queued + integer_at(status, "jobs.blocked"));
    printf("%-32s %9" PRId64 "\n", "Active Jobs:", integer_at(status, "jobs.running"));
    print_ratio("Backfilled/Started Jobs:", integer_at(status, "counters.backfilled_starts"),
                integer_at(status, "counters.starts"));
    if (field(status, "cpus"))
        print_ratio("Current Active/Total Procs:", integer_at(status, "cpus.used"),
                    integer_at(status, "cpus.up"));
    printf("\n%-32s %9" PRId64 "\n", "Recently Completed Jobs:", integer_at(totals, "jobs"));
    printf("%-32s %9.2f\n", "Dedicated ProcHours:", real_at(totals, "dedicated_cpu_hours"));
    printf("%-32s %9.2f\n", "Avg QueueTime (Hours):", mean_of(totals, "wait_hours"));
    printf("%-32s %9.2f\n", "Avg XFactor:", mean_of(totals, "xfactor_sum"));
    json_decref(status);
}

static int run_showstats(struct call *call)
{
    const char *kind = option_chosen(call, CRED_KINDS);
    json_t *totals = finished_totals(call, kind);
    if (call->json)
        print_json(totals);
    else if (kind)
        print_totals(kind, totals);
    else
        print_summary(call, field(totals, "all"));
    json_decref(totals);
    return EXIT_DONE;
}

const struct command maui_showstats = {
    .name = "showstats",
    .summary = "summarize the cluster's use and the recently finished jobs",
    .details = "For longer history, use Slurm's sacct and sreport.\n",
    .options = (const struct option_spec[]){{"user", 'u', NULL, "for each user"},
                                            {"group", 'g', NULL, "for each group"},
                                            {"account", 'a', NULL, "for each account"},
                                            {"partition", 'c', NULL, "for each class"},
                                            {"qos", 'q', NULL, "for each QOS"},
                                            {"verbose", 'v', NULL, NULL},
                                            {0}},
    .run = run_showstats,
};
