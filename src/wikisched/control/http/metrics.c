#include "wikisched/control/http/metrics.h"

#include <inttypes.h>

#include <wikisched/base/private_data.h>

#include "wikisched/control/counters.h"

static void declare(struct text *out, const char *name, const char *type, const char *help)
{
    text_addf(out, "# HELP wikisched_%s %s\n# TYPE wikisched_%s %s\n", name, help, name, type);
}

static void add_single(struct text *out, const char *name, const char *type, const char *help,
                       double value)
{
    declare(out, name, type, help);
    text_addf(out, "wikisched_%s %.15g\n", name, value);
}

static void add_gauge(struct text *out, const char *name, const char *help, double value)
{
    add_single(out, name, "gauge", help, value);
}

static void add_labelled(struct text *out, const char *name, const char *label, const char *text,
                         uint64_t value)
{
    text_addf(out, "wikisched_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

static void add_health(struct text *out, const struct daemon_status *status, int64_t now)
{
    declare(out, "build_info", "gauge", "The version that is running.");
    add_labelled(out, "build_info", "version", PACKAGE_VERSION, 1);
    add_gauge(out, "start_time_seconds", "When the daemon started.", (double)status->start_time);
    int64_t good = status->last_good_poll_time ? status->last_good_poll_time : status->start_time;
    add_gauge(out, "last_good_poll_age_seconds",
              "Time since Slurm was last read, or else since the daemon started.",
              (double)(now - good));
    add_gauge(out, "stale", "1 while Slurm cannot be read.", status->stale);
    add_gauge(out, "state_unwritable", "1 while the state file cannot be written.",
              status->store_error != NULL);
    add_gauge(out, "paused", "1 while scheduling is paused.", status->paused);
    add_gauge(out, "shadow", "1 under SERVERMODE TEST.", status->shadow);
}

static void add_estimates(struct text *out, const struct wait_totals *waits)
{
    add_single(out, "start_bounds_total", "counter",
               "Jobs that were given a 95% bound on their start, and have started.",
               (double)waits->scored);
    add_single(out, "start_bounds_held_total", "counter", "Those that started by their bound.",
               (double)waits->held);
    if (waits->recent_scored > 0)
        add_gauge(out, "estimate_hit_rate", "The share of recent bounds that held.",
                  waits->recent_held / waits->recent_scored);
}

static void add_work(struct text *out, const struct daemon_status *status)
{
    const struct daemon_counters *counters = &status->counters;
#define X(field, help) add_single(out, #field "_total", "counter", help, (double)counters->field);
    DAEMON_COUNTERS(X)
#undef X
    add_single(out, "poll_seconds_total", "counter", "Time spent polling Slurm.",
               counters->poll_seconds);
    add_single(out, "plan_seconds_total", "counter", "Time spent planning.",
               counters->plan_seconds);
    add_single(out, "cycle_seconds_total", "counter", "Time spent in whole passes.",
               counters->cycle_seconds);
    add_gauge(out, "last_poll_seconds", "How long the last poll took.",
              status->last_pass.poll_seconds);
    add_gauge(out, "last_plan_seconds", "How long the last plan took.",
              status->last_pass.plan_seconds);
    add_gauge(out, "last_cycle_seconds", "How long the last pass took.",
              status->last_pass.cycle_seconds);
}

static void add_job_counts(struct text *out, const struct view_counts *counts)
{
    declare(out, "jobs", "gauge", "Unfinished jobs by state.");
    add_labelled(out, "jobs", "state", "pending", counts->jobs[JOB_PENDING]);
    add_labelled(out, "jobs", "state", "running", counts->jobs[JOB_RUNNING]);
    add_labelled(out, "jobs", "state", "suspended", counts->jobs[JOB_SUSPENDED]);
    add_labelled(out, "jobs", "state", "completing", counts->jobs[JOB_COMPLETING]);

    declare(out, "waiting_jobs", "gauge", "Pending jobs by the reason that they wait.");
    for (enum reason_code code = 0; code < REASON_CODES; code++)
        add_labelled(out, "waiting_jobs", "reason", reason_name(code), counts->waiting[code]);
}

static void add_node_counts(struct text *out, const struct view_counts *counts)
{
    declare(out, "nodes", "gauge", "Nodes by state.");
    add_labelled(out, "nodes", "state", "up", counts->nodes[NODE_UP]);
    add_labelled(out, "nodes", "state", "completing", counts->nodes[NODE_COMPLETING]);
    add_labelled(out, "nodes", "state", "drained", counts->nodes[NODE_DRAINED]);
    add_labelled(out, "nodes", "state", "down", counts->nodes[NODE_DOWN]);

    uint64_t used = counts->cpus_used < counts->cpus_up ? counts->cpus_used : counts->cpus_up;
    declare(out, "cpus", "gauge", "CPUs by state.");
    add_labelled(out, "cpus", "state", "used", used);
    add_labelled(out, "cpus", "state", "free", counts->cpus_up - used);
    add_labelled(out, "cpus", "state", "unavailable",
                 counts->cpus > counts->cpus_up ? counts->cpus - counts->cpus_up : 0);
}

char *metrics_text(const struct daemon_status *status, struct view *view, int64_t now)
{
    struct text out = {0};
    add_health(&out, status, now);
    add_work(&out, status);
    add_estimates(&out, &status->waits);
    if (view)
        add_job_counts(&out, view_counts(view));
    /* Anyone may read this page. Slurm too shows anyone the totals of jobs, in sdiag. */
    if (view && !(view->snapshot->private_data & PRIVATE_NODES))
        add_node_counts(&out, view_counts(view));
    return text_take(&out);
}
