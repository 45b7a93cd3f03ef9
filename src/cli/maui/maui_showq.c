/* maui_showq.c - showq. */
#include <string.h>

#include "cli/common/commands.h"
#include "cli/maui/maui.h"

static void print_queue_row(const json_t *job)
{
    bool waits = text_is(job, "state", "pending");
    int64_t seconds = integer_at(job, "time_limit_seconds") - integer_at(job, "run_seconds");
    printf("%-18s %8s %10s %5" PRId64 " %11s %20s\n", text_at(job, "id"), text_at(job, "user"),
           maui_job_state(job), integer_at(job, "cpus"), duration_text(seconds).text,
           maui_time_text(integer_at(job, waits ? "submit_time" : "start.time")).text);
}

static void print_use(struct call *call, int64_t jobs)
{
    json_t *status = ask(call, request_for("status"));
    int64_t used = integer_at(status, "cpus.used"), cpus = integer_at(status, "cpus.up");
    int64_t busy = integer_at(status, "nodes.busy"), nodes = integer_at(status, "nodes.up");
    nodes = nodes > busy ? nodes : busy;
    if (!field(status, "nodes")) { /* they are private */
        printf("\n%6" PRId64 " Active Job%s\n", jobs, jobs == 1 ? "" : "s");
        json_decref(status);
        return;
    }
    printf("\n%6" PRId64 " Active Job%c %7" PRId64 " of %4" PRId64 " Processors Active (%.2f%%)\n",
           jobs, jobs == 1 ? ' ' : 's', used, cpus, percent_of((double)used, (double)cpus));
    printf("%26" PRId64 " of %4" PRId64 " Nodes Active      (%.2f%%)\n", busy, nodes,
           percent_of((double)busy, (double)nodes));
    json_decref(status);
}

/* `*job` is the next row of the listing, before and after. Returns the number of rows printed. */
static int64_t print_section(struct listing *jobs, const json_t **job, const char *standing,
                             const char *title)
{
    bool active = strcmp(standing, "active") == 0;
    printf("%s\n%-18s %8s %10s %5s %11s %20s\n\n", title, "JOBNAME", "USERNAME", "STATE", "PROC",
           active ? "REMAINING" : "WCLIMIT", active ? "STARTTIME" : "QUEUETIME");
    int64_t count = 0;
    bool takes_the_rest = strcmp(standing, "blocked") == 0;
    for (; *job && (takes_the_rest || text_is(*job, "standing", standing)); count++) {
        print_queue_row(*job);
        *job = listing_next(jobs);
    }
    return count;
}

static void print_queue(struct call *call, struct listing *jobs)
{
    const json_t *job = listing_next(jobs);
    int64_t active = print_section(jobs, &job, "active", "ACTIVE JOBS--------------------");
    print_use(call, active);
    int64_t idle = print_section(jobs, &job, "queued", "\nIDLE JOBS----------------------");
    printf("\n%" PRId64 " Idle Job%c\n", idle, idle == 1 ? ' ' : 's');
    int64_t blocked = print_section(jobs, &job, "blocked", "\nBLOCKED JOBS----------------");
    printf("\nTotal Jobs: %" PRId64 "   Active Jobs: %" PRId64 "   Idle Jobs: %" PRId64
           "   Blocked Jobs: %" PRId64 "\n",
           active + idle + blocked, active, idle, blocked);
}

static void print_running(struct call *call, struct listing *jobs)
{
    printf("%18s %2s %9s %8s %9s %8s %5s %11s %20s  %s\n\n", "JobName", "S", "Par", "XFactor",
           "User", "Group", "Procs", "Remaining", "StartTime", "Nodes");
    int64_t count = 0;
    for (const json_t *job; (job = listing_next(jobs)); count++)
        printf("%18s %2.1s %9s %8.1f %9s %8s %5" PRId64 " %11s %20s  %s\n", text_at(job, "id"),
               maui_job_state(job), maui_text(job, "partition"), maui_xfactor(job, jobs->now),
               text_at(job, "user"), text_at(job, "group"), integer_at(job, "cpus"),
               duration_text(integer_at(job, "time_limit_seconds") - integer_at(job, "run_seconds"))
                   .text,
               maui_time_text(integer_at(job, "start.time")).text, text_at(job, "node_list"));
    print_use(call, count);
}

static void print_idle(struct call *call, struct listing *jobs)
{
    (void)call;
    printf("%18s  %11s %8s %9s %8s %6s %11s %9s %20s\n\n", "JobName", "Priority", "XFactor", "User",
           "Group", "Procs", "WCLimit", "Class", "SystemQueueTime");
    int64_t count = 0;
    double backlog = 0;
    for (const json_t *job; (job = listing_next(jobs)); count++) {
        printf("%18s%c %11.0f %8.1f %9s %8s %6" PRId64 " %11s %9s %20s\n", text_at(job, "id"),
               field(job, "start") ? '*' : ' ', real_at(job, "priority"),
               maui_xfactor(job, jobs->now), text_at(job, "user"), text_at(job, "group"),
               integer_at(job, "cpus"), duration_text(integer_at(job, "time_limit_seconds")).text,
               maui_text(job, "partition"), maui_time_text(integer_at(job, "submit_time")).text);
        backlog += real_at(job, "cpus") * real_at(job, "time_limit_seconds") / 3600;
    }
    printf("\nJobs: %" PRId64 "  Total BackLog: %.2f ProcHours\n", count, backlog);
}

void maui_print_blocked(struct call *call, struct listing *jobs)
{
    (void)call;
    printf("%18s %9s %10s  %s\n\n", "JobName", "User", "State", "Reason");
    for (const json_t *job; (job = listing_next(jobs));)
        printf("%18s %9s %10s  %s\n", text_at(job, "id"), text_at(job, "user"), maui_job_state(job),
               text_at(job, "reason.text"));
}

static int run_showq(struct call *call)
{
    static const struct {
        const char *option, *standing;
        listing_printer *print;
    } views[] = {
        {"running", "active", print_running},
        {"idle", "queued", print_idle},
        {"blocked", "blocked", maui_print_blocked},
    };
    json_t *request = request_for("jobs");
    request_option(request, call, "user");
    request_option(request, call, "partition");
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (option_given(call, views[i].option)) {
            request_text(request, "standing", views[i].standing);
            return show_listing(call, request, "jobs", views[i].print);
        }
    }
    return show_listing(call, request, "jobs", print_queue);
}

const struct command maui_showq = {
    .name = "showq",
    .summary = "list active, idle and blocked jobs; see also 'wikiquery jobs'",
    .options =
        (const struct option_spec[]){
            {"running", 'r', NULL, "only active jobs, with their nodes"},
            {"idle", 'i', NULL, "only idle jobs, by priority; * marks a reservation"},
            {"blocked", 'b', NULL, "only blocked jobs, with reasons"},
            {"user", 'u', "NAME", "only this user's jobs"},
            {"partition", 'p', "NAME", "only this partition's jobs"},
            {"verbose", 'v', NULL, NULL},
            {0}},
    .run = run_showq,
};
