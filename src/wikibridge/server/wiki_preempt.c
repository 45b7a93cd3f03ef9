/* PREEMPT. The plugin checks the order under Slurm's locks, so only its form is checked here. */
#include <stdlib.h>
#include <string.h>

#include "wikibridge/server/excluded_jobs.h"
#include "wikibridge/server/wiki_router.h"

static void on_result(void *call, const struct wiki_result *result)
{
    if (result->status)
        call_refuse_for(call, result);
    else
        call_reply(call, wiki_status_body(0, "only the victims keep the job from starting"));
}

/* Returns NULL, or what is wrong. */
static const char *read_order(struct wiki_records *records, struct preempt_order *order)
{
    if (records->count != 1)
        return "PREEMPT takes exactly one record";
    const struct wiki_preemption *from = &records->items->preemption;
    if (!job_name_parse(records->items->key, &order->start.job))
        return "Invalid job id";
    for (size_t i = 0; i < from->shares.count; i++)
        if (from->shares.items[i].tasks < 1 || from->shares.items[i].tasks > UINT16_MAX)
            return "a node's tasks must be from 1 to 65535";
    if (!from->shares.count || !*from->victims)
        return "PREEMPT needs SHARE and VICTIMS";
    order->start.partition = from->partition;
    order->start.shares = from->shares;
    order->start.limit_seconds = from->limit_seconds;
    if (*from->components) {
        const struct start_order *first =
            split_components(&order->start, from->components, &records->arena);
        if (!first)
            return "COMPONENTS does not match the shares";
        order->start = *first;
    }
    order->by_slurm = from->flags & WIKI_PREEMPTION_BY_SLURM;

    struct job_name *victims =
        arena_alloc(&records->arena, strlen(from->victims) / 2 + 1, sizeof *victims);
    order->victims = victims;
    for (char *rest = arena_strdup(&records->arena, from->victims); rest; order->victim_count++)
        if (!job_name_parse(strsep(&rest, ","), &victims[order->victim_count]))
            return "VICTIMS has an invalid job id";
    return NULL;
}

void serve_preempt(struct wiki_call *call)
{
    const struct bridge *bridge = call->bridge;
    struct wiki_records records = {0};
    if (call_read_list(call, WIKI_PREEMPTION, &records)) {
        struct preempt_order order = {0};
        const char *problem = read_order(&records, &order);
        const struct wiki_record *job = problem ? NULL : bridge->backend->find_job(order.start.job);
        if (problem)
            call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, problem);
        else if (!job || job_is_excluded(bridge->conf, &job->job))
            call_refuse(call, WIKI_SC_FAILED, WIKI_REFUSAL_STATE,
                        job ? EXCLUDED_JOB_REASON : "There is no such job");
        else
            bridge->backend->preempt(&order, on_result, call);
    }
    wiki_records_clear(&records);
}
