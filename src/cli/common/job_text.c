#include "cli/common/job_text.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/request_fields.h>

#include "cli/common/terminal.h"

json_t *job_request(const char *id, bool name_nodes)
{
    json_t *request = request_for("job");
    request_text(request, "id", id);
    request_flag(request, "name_nodes", name_nodes);
    return request;
}

static void add_node_range(struct text *text, const json_t *request)
{
    int64_t least = integer_at(request, "min_nodes"), most = integer_at(request, "max_nodes");
    if (most > least)
        text_addf(text, " -N%" PRId64 "-%" PRId64, least, most);
    else if (least > 1 || most)
        text_addf(text, " -N%" PRId64, least);
}

static void add_gres_per_task(struct text *text, const char *gres)
{
    if (strncmp(gres, "gpu:", 4) == 0 && !strchr(gres, ','))
        text_addf(text, " --gpus-per-task=%s", gres + 4);
    else if (*gres)
        text_addf(text, " --tres-per-task=gres/%s", gres);
}

char *request_options_text(const json_t *request)
{
    static const struct {
        const char *key, *option;
    } options[] = {
#define X(member, wire, key, option) {key, option},
        REQUEST_NUMBERS(X) REQUEST_TEXTS(X) REQUEST_FLAGS(X)
#undef X
    };
    struct text text = {0};
    add_node_range(&text, request);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *key = options[i].key, *option = options[i].option;
        const json_t *value = field(request, key);
        if (!value || !option)
            continue;
        /* Every job has one CPU for each task and on each node, so that is not worth showing. */
        int64_t usual = list_contains("cpus_per_task,min_cpus_per_node", key);
        if (!json_is_integer(value))
            text_addf(&text, " %s%s", option, text_at(request, key));
        else if (json_integer_value(value) != usual)
            text_addf(&text, " %s%lld%s", option, json_integer_value(value),
                      strstr(key, "_mb") ? "M" : "");
    }
    add_gres_per_task(&text, text_at(request, "gres_per_task"));
    char *options_text = xstrdup(text.length ? text.data + 1 : "");
    free(text.data);
    return options_text;
}

struct short_text time_limit_phrase(const json_t *job)
{
    int64_t seconds = integer_at(job, "time_limit_seconds");
    struct short_text phrase = {"with no time limit"};
    if (seconds && seconds != UNLIMITED_SECONDS)
        snprintf(phrase.text, sizeof phrase.text, "for %.24s", duration_text(seconds).text);
    return phrase;
}

static void print_time(const char *label, enum colour colour, int64_t time, int64_t now,
                       const char *kind)
{
    if (time > now)
        print_field(label, colour, "%s, in %s (%s)", time_text(time, now).text,
                    duration_text(time - now).text, kind);
    else
        print_field(label, colour, "at any moment (%s)", kind);
}

/* A time that equals the promise is shown only as the promise. */
static void print_start_times(const json_t *job)
{
    int64_t now = integer_at(job, "now"), promise = integer_at(job, "promised_start_time");
    int64_t likely = integer_at(job, "likely_start_time"), bound = integer_at(job, "start_by_time");
    print_time("Start", likely == promise ? GREEN : PLAIN, likely, now,
               likely == promise ? "promised" : "an estimate");
    if (bound != promise)
        print_time("By", PLAIN, bound, now, "with 95% confidence");
    if (promise && promise != likely)
        print_time(bound == promise ? "By" : "Reserved", GREEN, promise, now, "promised");
}

static void print_start(const json_t *job)
{
    if (flag_at(job, "reason.never"))
        print_field("Start", RED, "never, unless the job, the cluster or the policy changes");
    else if (field(job, "likely_start_time") && !flag_at(job, "starts_now"))
        print_start_times(job);
    else if (field(job, "start"))
        print_field("Start", GREEN, "now");
    else
        print_field("Start", PLAIN, "not known");
    char *map = task_map_text(field(job, "task_map"));
    if (!field(job, "components"))
        print_field("Tasks", PLAIN, "%s", map);
    free(map);
}

/* Lists only the nodes' names, since the reason's text already has their counts. */
static void print_node_reasons(const json_t *job)
{
    const json_t *node_reason;
    EACH_ITEM (node_reason, field(job, "node_verdicts"))
        if (field(node_reason, "node_list"))
            print_field(node_reason_index ? "" : "Nodes", PLAIN, "%s: %s",
                        text_at(node_reason, "text"), text_at(node_reason, "node_list"));
}

static void print_advice(const json_t *job)
{
    const json_t *advice;
    EACH_ITEM (advice, field(job, "would_start_now_if"))
        print_field(advice_index ? "" : "Advice", CYAN, "%s %s%s",
                    advice_index ? "or with" : "it would start now with",
                    text_at(advice, "options"),
                    field(advice, "time_limit_seconds") ? " or less" : "");
}

void print_outlook(const json_t *job)
{
    if (!text_is(job, "reason.code", "none"))
        print_field("Why", flag_at(job, "reason.never") ? RED : YELLOW, "%s",
                    text_at(job, "reason.text"));
    print_start(job);
    print_node_reasons(job);
    print_advice(job);
}
