#include "wikisched/loop/shadow.h"

#include <stdlib.h>

#include "wikisched/util/log_format.h"

static void log_start(struct daemon *daemon, const struct plan *plan, const struct action *action)
{
    job_id id = plan->snapshot->jobs[action->job].id;
    if (action->victim_count) {
        char *victims = format_victims(plan, action);
        history_add(&daemon->history, id, "would %s %s",
                    format_preemption(plan->decisions[action->victims[0]].method).verb, victims);
        free(victims);
    }
    char *words = format_start(plan, action->job);
    history_add(&daemon->history, id, "would start %s", words);
    free(words);
}

void shadow_log(struct daemon *daemon, const struct plan *plan, const struct action *action)
{
    const struct job *job = &plan->snapshot->jobs[action->job];
    struct job_record *record = job_records_for_job(&daemon->records, plan->snapshot, job);
    if (record->logged_in_shadow)
        return;
    record->logged_in_shadow = true;
    if (action->kind == ACTION_RESUME)
        history_add(&daemon->history, job->id, "would resume");
    else
        log_start(daemon, plan, action);
}
