#include "cli/common/admin_call.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/common/time_parse.h"

enum {
    JOBS_AT_ONCE = 1000
};

static bool print_outcome(const json_t *outcome)
{
    const char *id = text_at(outcome, "id");
    bool done = flag_at(outcome, "done");
    const char *text = text_at(outcome, "text");
    char *job = xasprintf("job %s", id);
    char *line = *id && !strstr(text, job) ? xasprintf("%s: %s", job, text) : xstrdup(text);
    free(job);
    if (done)
        puts(line);
    else
        report_failure("%s", line);
    free(line);
    const json_t *detail;
    EACH_ITEM (detail, field(outcome, "details"))
        fprintf(done ? stdout : stderr, "%s\n", json_string_value(detail));
    return done;
}

static int report(const struct call *call, json_t *answer)
{
    bool all_done = true;
    const json_t *outcome;
    EACH_ITEM (outcome, field(answer, "outcomes"))
        all_done &= call->json ? flag_at(outcome, "done") : print_outcome(outcome);
    if (call->json)
        print_json(answer);
    json_decref(answer);
    return all_done ? EXIT_DONE : EXIT_FAILED;
}

int admin_call(struct call *call, json_t *request)
{
    return report(call, ask(call, request));
}

int admin_call_on_jobs(struct call *call, json_t *request, int first)
{
    request_jobs(request, call->operands + first, call->operand_count - first);
    json_t *ids = json_incref(field(request, "ids")), *whole = NULL;
    size_t next = 0;
    do {
        json_t *batch = json_array();
        for (; next < json_array_size(ids) && json_array_size(batch) < JOBS_AT_ONCE; next++)
            json_array_append(batch, json_array_get(ids, next));
        json_object_set_new(request, "ids", batch);
        json_object_del(request, "more");
        request_flag(request, "more", next < json_array_size(ids));
        json_t *answer = ask(call, json_incref(request));
        if (whole) {
            json_array_extend(field(whole, "outcomes"), field(answer, "outcomes"));
            json_decref(answer);
        } else {
            whole = answer;
        }
    } while (next < json_array_size(ids));
    json_decref(ids);
    json_decref(request);
    return report(call, whole);
}

int admin_call_run(struct call *call)
{
    json_t *request = request_for("run");
    request_option(request, call, "nodes");
    request_flag(request, "in_reservations", option_given(call, "in-reservations"));
    return admin_call_on_jobs(call, request, 0);
}

void request_period(json_t *request, const struct call *call, bool bare_seconds)
{
    int64_t now = time(NULL);
    int64_t start = option_given(call, "start") ? option_time(call, "start", now) : now;
    int64_t duration = option_duration(call, "duration", bare_seconds);
    /* An end such as 06:00 is the first such time after the start; +1h counts from now. */
    const char *end_text = option_text(call, "end");
    bool clock_only = end_text && !end_text[strspn(end_text, "0123456789:")];
    int64_t end = option_time(call, "end", clock_only ? start : now);
    if (duration && end)
        fail_usage("give only one of --end and --duration");
    if (end && end <= start)
        fail_usage("the end, %s, is not after the start, %s", time_text(end, now).text,
                   time_text(start, now).text);
    request_number(request, "start_time", start);
    request_number(request, "end_time", duration && duration < TIME_NEVER ? start + duration : end);
}
