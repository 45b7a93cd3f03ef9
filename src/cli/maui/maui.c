#include "cli/maui/maui.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/job_text.h"

json_t *maui_find_job(struct call *call, const char *id, bool name_nodes)
{
    json_t *job = job_id_parse(id) ? ask_if_found(call, job_request(id, name_nodes)) : NULL;
    if (!job || text_is(job, "state", "finished"))
        fail("cannot locate job '%s'", id);
    return job;
}

const char *maui_word(const char *const (*pairs)[2], size_t count, const char *word,
                      const char *otherwise)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(pairs[i][0], word) == 0)
            return pairs[i][1];
    return otherwise;
}

const char *maui_job_state(const json_t *job)
{
    static const char *const holds[][2] = {
        {"user_hold", "UserHold"}, {"admin_hold", "SystemHold"},   {"batch_hold", "BatchHold"},
        {"deferred", "Deferred"},  {"suspend_failed", "Deferred"},
    };
    if (text_is(job, "state", "pending"))
        return maui_word(holds, COUNT_OF(holds), text_at(job, "reason.code"), "Idle");
    return text_is(job, "state", "suspended") ? "Suspended" : "Running";
}

const char *maui_node_state(const json_t *node)
{
    static const char *const states[][2] = {
        {"idle", "Idle"},       {"mixed", "Running"},     {"full", "Running"},
        {"completing", "Busy"}, {"asleep", "Idle"},       {"waking", "Busy"},
        {"drained", "Drained"}, {"draining", "Draining"}, {"down", "Down"},
    };
    return maui_word(states, COUNT_OF(states), text_at(node, "state"), "Unknown");
}

struct short_text maui_offset(const json_t *row, const char *path, int64_t now)
{
    return field(row, path) ? duration_text(integer_at(row, path) - now)
                            : (struct short_text){"INFINITY"};
}

double maui_xfactor(const json_t *job, int64_t now)
{
    bool started = !text_is(job, "state", "pending") && field(job, "start");
    int64_t wait = (started ? integer_at(job, "start.time") : now) - integer_at(job, "submit_time");
    double limit = real_at(job, "time_limit_seconds");
    return limit > 0 ? ((double)wait + limit) / limit : 1;
}

char *maui_list(const json_t *array)
{
    char *items = joined(array, "]["), *list = xasprintf("[%s]", *items ? items : "NONE");
    free(items);
    return list;
}

const char *maui_text(const json_t *row, const char *path)
{
    return *text_at(row, path) ? text_at(row, path) : "[NONE]";
}
