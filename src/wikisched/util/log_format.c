#include "wikisched/util/log_format.h"

#include <stdlib.h>

#include <wikisched/base/hostlist.h>

char *format_map(const struct snapshot *snapshot, struct task_map map)
{
    struct text text = {0};
    const char **hosts = xcalloc(map.count, sizeof *hosts);
    for (uint32_t first = 0, end = 0; first < map.count; first = end) {
        uint32_t tasks = map.shares[first].tasks;
        for (; end < map.count && map.shares[end].tasks == tasks; end++)
            hosts[end] = snapshot_text(snapshot, snapshot->nodes[map.shares[end].node].name);
        /* "a,b[1-2]" becomes "a*3,b[1-2]*3", so that each count stands by its nodes. */
        char *ranges = hostlist_compress(hosts + first, end - first);
        bool in_brackets = false;
        text_add(&text, first ? "," : "");
        for (const char *at = ranges; *at; at++) {
            in_brackets = *at == '[' || (in_brackets && *at != ']');
            if (*at == ',' && !in_brackets)
                text_addf(&text, "*%u", tasks);
            text_add_bytes(&text, at, 1);
        }
        text_addf(&text, "*%u", tasks);
        free(ranges);
    }
    free(hosts);
    return text_take(&text);
}

static void add_number(struct text *text, const char *option, uint32_t value, const char *unit)
{
    if (value)
        text_addf(text, " %s%u%s", option, value, unit);
}

static void add_name(struct text *text, const char *option, const struct snapshot *snapshot,
                     name_id name)
{
    if (name)
        text_addf(text, " %s%s", option, snapshot_text(snapshot, name));
}

static void add_request(struct text *text, const struct snapshot *snapshot, const struct job *job)
{
    const struct request *request = &job->request;
    if (request->max_nodes || request->min_nodes > 1)
        add_number(text, "-N", request->min_nodes ? request->min_nodes : 1, "");
    if (request->max_nodes > request->min_nodes && request->max_nodes > 1)
        text_addf(text, "-%u", request->max_nodes);
    add_number(text, "-n", request->tasks, "");
    add_number(text, "-c", request->cpus_per_task > 1 ? request->cpus_per_task : 0, "");
    add_number(text, "--ntasks-per-node=", request->tasks_per_node, "");
    add_number(text, "--mem=", request->memory_per_node_mb, "M");
    add_number(text, "--mem-per-cpu=", request->memory_per_cpu_mb, "M");
    add_name(text, "--gres=", snapshot, request->gres_per_node);
    add_name(text, "in all ", snapshot, request->gres_per_job);
    add_name(text, "-C ", snapshot, request->constraint);
    add_name(text, "-w ", snapshot, request->required_nodes);
    add_name(text, "-L ", snapshot, request->licenses);
    text_add(text, request->flags & REQUEST_EXCLUSIVE ? " --exclusive" : "");
    text_addf(text, " -t %s",
              job->limit_seconds >= UNLIMITED_SECONDS ? "UNLIMITED"
                                                      : duration_text(job->limit_seconds).text);
}

char *format_start(const struct plan *plan, uint32_t index)
{
    const struct snapshot *snapshot = plan->snapshot;
    const struct job *job = &snapshot->jobs[index];
    const struct decision *decision = &plan->decisions[index];
    int64_t waited = snapshot->now - job->submit_time;
    char *map = format_map(snapshot, decision->map);

    struct text text = {0};
    text_addf(&text, "on %s", map);
    if (decision->partition && *decision->partition)
        text_addf(&text, " in %s", decision->partition);
    text_addf(&text, ": user %s,", snapshot_text(snapshot, job->user));
    add_request(&text, snapshot, job);
    if (decision->limit_seconds && decision->limit_seconds < job->limit_seconds)
        text_addf(&text, " cut to %s", duration_text(decision->limit_seconds).text);
    text_addf(&text, ", waited %s%s", duration_text(waited > 0 ? waited : 0).text,
              decision->backfilled ? ", backfilled" : "");
    text_add(&text, decision->slurm_chose ? ", nodes chosen by Slurm" : "");
    free(map);
    return text_take(&text);
}

char *format_victims(const struct plan *plan, const struct action *action)
{
    struct text text = {0};
    text_add(&text, action->victim_count == 1 ? "job" : "jobs");
    for (uint32_t i = 0; i < action->victim_count; i++)
        text_addf(&text, "%s %s", i ? "," : "",
                  job_id_text(plan->snapshot->jobs[action->victims[i]].id).text);
    return text_take(&text);
}

struct preempt_words format_preemption(enum preempt_policy method)
{
    static const struct preempt_words words[] = {
        [PREEMPT_REQUEUE] = {"requeue", "requeued"},
        [PREEMPT_SUSPEND] = {"suspend", "suspended"},
        [PREEMPT_CANCEL] = {"cancel", "cancelled"},
    };
    return words[method];
}
