/* The site and its plan in words, for the message of a failed test. */
#include "unit/core/support/driver.h"

#include <stdarg.h>
#include <stdlib.h>

static char label[128];

void site_label(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label, sizeof label, format, arguments);
    va_end(arguments);
}

static void add_number(struct text *out, const char *name, int64_t value)
{
    if (value)
        text_addf(out, " %s=%lld", name, (long long)value);
}

static void add_name(struct text *out, const char *name, name_id value)
{
    if (value)
        text_addf(out, " %s=%s", name, snapshot_text(site.snapshot, value));
}

/* Counted from now. */
static void add_time(struct text *out, const char *name, int64_t time)
{
    if (time && time < TIME_NEVER)
        text_addf(out, " %s=%+lld", name, (long long)(time - site.snapshot->now));
}

#define ADD_NUMBER(out, item, field) add_number(out, #field, (item)->field)
#define ADD_NAME(out, item, field) add_name(out, #field, (item)->field)
#define ADD_TIME(out, item, field) add_time(out, #field, (item)->field)

const char *decision_text(const struct decision *decision)
{
    static const char *const decision_kinds[] = {"none",  "wait",   "promise",
                                                 "start", "resume", "preempt"};
    struct text out = {0};
    text_addf(&out, "%s %s %s", decision_kinds[decision->kind], map_text(decision->map),
              reason_name(decision->reason.code));
    ADD_TIME(&out, decision, time);
    ADD_NUMBER(&out, decision, position);
    return site_keep(&out);
}

const char *outcome(uint32_t job)
{
    struct text out = {0};
    text_add(&out, decision_text(decision_of(job)));
    if (job_at(job)->state == JOB_PENDING) {
        struct explanation explanation = explain(job);
        text_addf(&out, " (%s: %s)", reason_name(explanation.reason.code), explanation.text);
    }
    return site_keep(&out);
}

static void add_node(struct text *out, const struct node *node)
{
    text_addf(out, "\nnode %s", snapshot_text(site.snapshot, node->name));
    ADD_NUMBER(out, node, state);
    ADD_NUMBER(out, node, cpus);
    ADD_NUMBER(out, node, threads_per_core);
    ADD_NUMBER(out, node, memory_mb);
    ADD_NUMBER(out, node, load_percent);
    ADD_NAME(out, node, features);
    ADD_NAME(out, node, gres);
}

static void add_reservation(struct text *out, const struct reservation *reservation)
{
    text_addf(out, "\nreservation %s", snapshot_text(site.snapshot, reservation->name));
    ADD_TIME(out, reservation, start_time);
    ADD_TIME(out, reservation, end_time);
    add_name(out, "users", reservation->access[CRED_USER]);
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        add_name(out, "node", site.snapshot->nodes[reservation->shares[i].node].name);
        ADD_NUMBER(out, &reservation->shares[i], cpus);
    }
}

static void add_request(struct text *out, const struct request *request)
{
    ADD_NUMBER(out, request, min_nodes);
    ADD_NUMBER(out, request, max_nodes);
    ADD_NUMBER(out, request, tasks);
    ADD_NUMBER(out, request, cpus_per_task);
    ADD_NUMBER(out, request, tasks_per_node);
    ADD_NUMBER(out, request, min_cpus_per_node);
    ADD_NUMBER(out, request, memory_per_node_mb);
    ADD_NUMBER(out, request, memory_per_cpu_mb);
    ADD_NUMBER(out, request, flags);
    ADD_NAME(out, request, partitions);
    ADD_NAME(out, request, constraint);
    ADD_NAME(out, request, required_nodes);
    ADD_NAME(out, request, excluded_nodes);
    ADD_NAME(out, request, gres_per_node);
    ADD_NAME(out, request, gres_per_task);
    ADD_NAME(out, request, licenses);
    ADD_NAME(out, request, reservation);
}

static void add_job(struct text *out, uint32_t index)
{
    static const char *const states[] = {"pending", "running", "suspended", "completing"};
    const struct job *job = job_at(index);
    text_addf(out, "\njob %u %s %s", index + 1, states[job->state], map_text(job->map));
    add_number(out, "left", job->limit_seconds - job_run_seconds(job, site.snapshot->now));
    ADD_NAME(out, job, user);
    ADD_NAME(out, job, qos);
    ADD_NUMBER(out, job, blocks);
    ADD_TIME(out, job, begin_time);
    ADD_TIME(out, job, start_time);
    ADD_TIME(out, job, suspend_time);
    ADD_TIME(out, job, promised_time);
    add_request(out, &job->request);
    if (decision_of(index)->kind != DECISION_NONE)
        text_addf(out, " => %s", decision_text(decision_of(index)));
}

const char *site_report(void)
{
    const struct snapshot *snapshot = site.snapshot;
    struct text out = {0};
    text_addf(&out, "%s at %lld s\n%s", label, (long long)(snapshot->now - SITE_EPOCH),
              site.config->flattened);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        add_node(&out, &snapshot->nodes[i]);
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        text_addf(&out, "\npartition %s", snapshot_text(snapshot, snapshot->partitions[i].name));
        for (uint32_t n = 0; n < snapshot->partitions[i].node_count; n++)
            add_name(&out, "node", snapshot->nodes[snapshot->partitions[i].nodes[n]].name);
    }
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        add_reservation(&out, &snapshot->reservations[i]);
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        if (job_at(i)->state != JOB_FINISHED)
            add_job(&out, i);

    /* Criterion cuts long messages short. */
    fprintf(stderr, "%s\n", out.data);
    free(out.data);
    return label;
}
