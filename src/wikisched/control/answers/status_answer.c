/* status_answer.c - the daemon itself: how it is doing, and what it is configured to do. */
#include <string.h>

#include <wikisched/config/config.h>

#include "wikisched/control/answers/answers.h"
#include "wikisched/control/counters.h"

static void add_counters(json_t *answer, const struct daemon_counters *counters)
{
    json_t *counted = put_object(answer, "counters");
#define X(field, help) put_integer(counted, #field, (int64_t)counters->field);
    DAEMON_COUNTERS(X)
#undef X
}

static void add_last_pass(json_t *answer, const struct pass_timing *timing)
{
    json_t *pass = put_object(answer, "last_pass");
    put_real(pass, "poll_seconds", timing->poll_seconds);
    put_real(pass, "plan_seconds", timing->plan_seconds);
    put_real(pass, "plan_cpu_seconds", timing->plan_cpu_seconds);
    put_real(pass, "cycle_seconds", timing->cycle_seconds);
    put_integer(pass, "jobs", timing->jobs);
    put_integer(pass, "nodes", timing->nodes);
}

static void add_counts(json_t *answer, const struct view_counts *counts)
{
    json_t *jobs = put_object(answer, "jobs");
    put_integer(jobs, "running", counts->jobs[JOB_RUNNING]);
    put_integer(jobs, "suspended", counts->jobs[JOB_SUSPENDED]);
    put_integer(jobs, "completing", counts->jobs[JOB_COMPLETING]);
    put_integer(jobs, "queued", counts->sections[SECTION_QUEUED]);
    put_integer(jobs, "blocked", counts->sections[SECTION_BLOCKED]);

    json_t *reasons = put_object(answer, "reasons");
    for (enum reason_code code = REASON_NONE + 1; code < REASON_CODES; code++)
        if (counts->waiting[code])
            put_integer(reasons, reason_name(code), counts->waiting[code]);

    json_t *nodes = put_object(answer, "nodes");
    put_integer(nodes, "up", counts->nodes[NODE_UP] + counts->nodes[NODE_COMPLETING]);
    put_integer(nodes, "drained", counts->nodes[NODE_DRAINED]);
    put_integer(nodes, "down", counts->nodes[NODE_DOWN]);
    put_integer(nodes, "busy", counts->busy_nodes);

    json_t *cpus = put_object(answer, "cpus");
    put_integer(cpus, "total", (int64_t)counts->cpus);
    put_integer(cpus, "up", (int64_t)counts->cpus_up);
    put_integer(cpus, "used", (int64_t)counts->cpus_used);
}

static void put_error(json_t *answer, const char *key, const char *error)
{
    put(answer, key, error ? text_value(error) : json_null());
}

static void add_fallback(json_t *answer, const struct fallback_status *status)
{
    if (!status->text) {
        put(answer, "fallback", json_null());
        return;
    }
    json_t *fallback = put_object(answer, "fallback");
    put_text(fallback, "text", status->text);
    put_error(fallback, "unsafe", status->unsafe);
    put_integer(fallback, "after_seconds", status->after_seconds);
    put_integer(fallback, "stood_in_seconds", status->stood_in_seconds);
    put_time(fallback, "stood_in_until", status->stood_in_until);
}

static void add_estimates(json_t *answer, const struct wait_totals *waits)
{
    json_t *estimates = put_object(answer, "estimates");
    put_integer(estimates, "scored", waits->scored);
    put_integer(estimates, "held", waits->held);
    put(estimates, "hit_rate",
        waits->recent_scored > 0 ? json_real(waits->recent_held / waits->recent_scored)
                                 : json_null());
}

void answer_status(struct query *query)
{
    struct daemon_status status = daemon_status(query->daemon);
    json_t *answer = json_object();
    put_text(answer, "version", PACKAGE_VERSION);
    put_flag(answer, "ok",
             query->view && status.counters.passes && !status.poll_error &&
                 !status.unanswered_seconds);
    put_flag(answer, "shadow", status.shadow);
    put_flag(answer, "paused", status.paused);
    put_time(answer, "start_time", status.start_time);
    put_error(answer, "poll_error", status.poll_error);
    put_integer(answer, "bridge_silent_seconds", status.unanswered_seconds);
    put_time(answer, "bridge_restart_time", status.bridge_restart_time);
    put_error(answer, "store_error", status.store_error);
    put_integer(answer, "passes", (int64_t)status.counters.passes);
    put_integer(answer, "actions_in_flight", status.actions_in_flight);
    add_fallback(answer, &status.fallback);
    add_last_pass(answer, &status.last_pass);
    add_counters(answer, &status.counters);
    add_estimates(answer, &status.waits);
    add_counts(answer, query->view ? view_counts(query->view) : &(struct view_counts){0});
    if (query->view && query->viewer.withheld & PRIVATE_NODES) {
        put(answer, "nodes", json_null());
        put(answer, "cpus", json_null());
    }
    query_finish(query, answer);
}

/* A setting's name is such as "USERCFG[ann] MAXJOB" or "CLASSCFG[long] MAXJOB[USER:ann]". */
static bool may_see_setting(struct query *query, const char *name)
{
    static const char *const openers[CRED_KINDS] = {"USERCFG[", "GROUPCFG[", "ACCOUNTCFG[",
                                                    "CLASSCFG[", "QOSCFG["};
    struct viewer *viewer = &query->viewer;
    bool shown = true;
    for (int i = 0; i <= CRED_KINDS; i++) {
        const char *opener = i < CRED_KINDS ? openers[i] : "[USER:", *index = strstr(name, opener);
        if (!index)
            continue;
        index += strlen(opener);
        index = arena_strndup(&query->arena, index, strcspn(index, "]"));
        shown &=
            strcmp(index, "DEFAULT") == 0 ||
            may_see_credential(viewer, i < CRED_KINDS ? (enum credential_kind)i : CRED_USER, index);
    }
    /* Standing reservations and the lists of admins name people, partitions and nodes. */
    if (strncmp(name, "SRCFG[", strlen("SRCFG[")) == 0)
        return !(viewer->withheld & PRIVATE_ANYTHING);
    if (strncmp(name, "ADMIN", strlen("ADMIN")) == 0)
        return !(viewer->withheld & PRIVATE_USERS);
    return shown && !(viewer->withheld & PRIVATE_NODES && strstr(name, "NODECFG["));
}

static json_t *setting_row(struct page *page, uint32_t index)
{
    struct query *query = page->query;
    const struct config_value *value = &daemon_config(query->daemon)->values[index];
    const char *match = argument_text(query, "match");
    if ((match && !strcasestr(value->name, match)) || !may_see_setting(query, value->name) ||
        (argument_flag(query, "changed") && !value->file))
        return NULL;
    json_t *row = json_object();
    put_text(row, "name", value->name);
    put_text(row, "value", value->value);
    put(row, "file", value->file ? text_value(value->file) : json_null());
    put(row, "line", value->file ? json_integer(value->line) : json_null());
    return row;
}

void answer_config(struct query *query)
{
    const struct config *config = daemon_config(query->daemon);
    json_t *answer = json_object();
    put_text(answer, "file", config->path);
    put_integer(answer, "warning_count", config->diagnostic_count);
    add_page(query, answer, "settings", config->value_count, setting_row, NULL);
    query_finish(query, answer);
}
