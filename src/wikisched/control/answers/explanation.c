/* explanation.c - a job's request, and the planner's explanation of why it waits, as JSON. */
#include <inttypes.h>
#include <stdlib.h>

#include "wikisched/control/answers/answers.h"

void add_request(const struct names *names, json_t *answer, const struct request *request)
{
    json_t *asked = put_object(answer, "request");
#define X(member, wire, key, option)                                                               \
    if (request->member)                                                                           \
        put_integer(asked, key, request->member);
    REQUEST_NUMBERS(X)
#undef X
#define X(member, wire, key, option)                                                               \
    if (request->member)                                                                           \
        put_text(asked, key, names_text(names, request->member));
    REQUEST_TEXTS(X)
#undef X
#define X(name, wire, key, option)                                                                 \
    if (request->flags & REQUEST_##name)                                                           \
        put_flag(asked, key, true);
    REQUEST_FLAGS(X)
#undef X
}

int64_t window_left(const struct query *query, int64_t seconds)
{
    int64_t age = query->now - query->view->snapshot->now;
    if (age <= 0 || seconds >= TIME_NEVER || daemon_status(query->daemon).stale)
        return seconds;
    return seconds > age ? seconds - age : 1;
}

/* One key for scripts, and "options": the same change as sbatch takes it. */
static void add_advice(const struct query *query, json_t *list, const struct advice *advice)
{
    bool is_time = advice->kind == ADVICE_TIME_LIMIT;
    int64_t value = is_time ? window_left(query, advice->value) : advice->value;
    if ((is_time && value < 60) ||
        (advice->kind == ADVICE_PARTITION && !may_see_partition(&query->viewer, advice->name)))
        return;
    json_t *item = append_object(list);
    struct text options = {0};
    bool per_cpu = advice->request.memory_per_cpu_mb > 0;
    switch (advice->kind) {
    case ADVICE_TIME_LIMIT:
        put_integer(item, "time_limit_seconds", value);
        /* Slurm rounds a limit up to whole minutes, so round it down first. */
        text_addf(&options, "--time=%" PRId64 ":%02" PRId64 ":00", value / 3600, value / 60 % 60);
        break;
    case ADVICE_NODES:
        put_integer(item, "nodes", value);
        text_addf(&options, "--nodes=%" PRId64, value);
        if (advice->request.tasks) {
            put_integer(item, "tasks", advice->request.tasks);
            text_addf(&options, " --ntasks=%" PRIu32, advice->request.tasks);
        }
        break;
    case ADVICE_TASKS:
        put_integer(item, "tasks", value);
        text_addf(&options, "--ntasks=%" PRId64, value);
        break;
    case ADVICE_MEMORY:
        put_integer(item, per_cpu ? "memory_per_cpu_mb" : "memory_per_node_mb", value);
        text_addf(&options, "--mem%s=%" PRId64 "M", per_cpu ? "-per-cpu" : "", value);
        break;
    case ADVICE_PARTITION:
        put_text(item, "partition", advice->name);
        text_addf(&options, "--partition=%s", advice->name);
        break;
    }
    put_text(item, "options", options.data);
    free(options.data);
}

/* Puts those that the caller may see in `nodes`, and returns their number. */
static uint32_t nodes_with_reason(const struct query *query, const struct explanation *explanation,
                                  enum node_reason node_reason, uint32_t *nodes)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < query->view->snapshot->node_count; i++)
        if (explanation->node_reasons[i] == node_reason && may_see_node(&query->viewer, i))
            nodes[count++] = i;
    return count;
}

static void add_node_reasons(struct query *query, json_t *answer,
                             const struct explanation *explanation)
{
    json_t *node_reasons = put_array(answer, "node_verdicts");
    bool with_names = argument_flag(query, "name_nodes");
    uint32_t *nodes = arena_alloc(&query->arena, query->view->snapshot->node_count, sizeof *nodes);
    for (enum node_reason node_reason = 0; explanation->node_reasons && node_reason < NODE_REASONS;
         node_reason++) {
        uint32_t count = explanation->node_reason_counts[node_reason]
                             ? nodes_with_reason(query, explanation, node_reason, nodes)
                             : 0;
        if (!count)
            continue;
        json_t *item = append_object(node_reasons);
        put_text(item, "code", node_reason_name(node_reason));
        put_text(item, "text", node_reason_wording(node_reason));
        put_integer(item, "nodes", count);
        if (with_names)
            put(item, "node_list", node_list_value(query->view, nodes, count));
    }
}

void add_start_times(json_t *answer, const struct start_times *times)
{
    put_time(answer, "likely_start_time", times->likely);
    put_time(answer, "start_by_time", times->bound);
    put_time(answer, "promised_start_time", times->promise);
}

void add_explanation(struct query *query, json_t *answer, const struct explanation *explanation)
{
    put(answer, "reason", reason_value(&explanation->reason, explanation->text, query->now));
    put_start(answer, explanation->start_time, explanation->promised);
    add_start_times(answer, &explanation->times);
    put(answer, "task_map", task_map_value(query->view, explanation->map));
    put(answer, "node_list", map_node_list_value(query->view, explanation->map));
    put_text(answer, "start_partition", explanation->partition);

    json_t *advice = put_array(answer, "would_start_now_if");
    for (uint32_t i = 0; i < explanation->advice_count; i++)
        add_advice(query, advice, &explanation->advice[i]);
    json_t *fillers = put_array(answer, "limit_filled_by");
    for (uint32_t i = 0; i < explanation->limit_filler_count; i++)
        json_array_append_new(fillers, text_value(job_id_text(explanation->limit_fillers[i]).text));
    put_time(answer, "limit_clears_time", explanation->limit_clears_time);
    add_node_reasons(query, answer, explanation);
}
