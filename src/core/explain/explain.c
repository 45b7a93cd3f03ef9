#include <wikisched/core/explain.h>

#include <stdlib.h>
#include <string.h>

#include "core/explain/advice.h"
#include "core/explain/limit_detail.h"
#include "core/explain/node_reasons.h"
#include "core/explain/query_scope.h"
#include "core/explain/start_estimate.h"
#include "core/explain/what_if.h"
#include "core/het_job.h"
#include "core/sched/job/job_init.h"
#include "core/sched/priority_resv.h"

enum {
    MOST_FILLERS_LISTED = 8
};

/* A pending job, in the snapshot or only being tried. */
struct subject {
    const struct job *job;
    uint32_t index;
    const struct job_partition *job_parts;
};

static bool is_about_resources(enum reason_code code)
{
    if (code == REASON_LICENSES || code == REASON_BACKFILL_DEPTH || code == REASON_SLURM_NO_ROOM)
        return false;
    return reason_group(code) == GROUP_QUEUED || code == REASON_NEVER_FITS ||
           code == REASON_NODES_UNAVAILABLE || code == REASON_NEEDS_RESERVATION;
}

static bool fills(const struct pass *pass, const struct subject *subject,
                  const struct reason *limit, uint32_t job)
{
    const struct decision *decision = pass_decision(pass, job);
    const struct job_creds *own = subject->job_parts->creds;
    if (!decision->credentials || job == subject->index ||
        decision->credentials[limit->kind]->name != limit->name ||
        (limit->per_user && decision->credentials[CRED_USER] != own->credentials[CRED_USER]))
        return false;
    enum job_state state = pass_job(pass, job)->state;
    if (state != JOB_PENDING || decision->kind == DECISION_START)
        return limit->code == REASON_LIMIT && state != JOB_COMPLETING;
    if (limit->code == REASON_LIMIT)
        return limit->time && decision->kind == DECISION_RESERVE;
    return decision_competes(decision);
}

static void find_fillers(const struct pass *pass, const struct subject *subject,
                         struct explanation *explanation, struct arena *arena)
{
    job_id *ids = arena_alloc(arena, MOST_FILLERS_LISTED + 1, sizeof *ids);
    uint32_t count = 0;
    for (uint32_t job = 0; job < pass->plan->snapshot->job_count; job++) {
        if (!fills(pass, subject, &explanation->reason, job))
            continue;
        uint32_t at = count;
        for (; at > 0 && ids[at - 1] > pass_job(pass, job)->id; at--)
            ids[at] = ids[at - 1];
        ids[at] = pass_job(pass, job)->id;
        count = min32(count + 1, MOST_FILLERS_LISTED);
    }
    explanation->limit_fillers = ids;
    explanation->limit_filler_count = count;
}

static void estimate(struct pass *pass, const struct subject *subject,
                     struct explanation *explanation)
{
    struct place place;
    if (subject->index == NO_JOB) {
        struct forecast_probe probe =
            start_estimate_probe(pass, subject->job, subject->job_parts, explanation->reason);
        forecast_probes(pass, &probe, 1);
        explanation->times = start_estimate_of_probe(pass, &probe, &place);
    } else {
        explanation->times = start_estimate(pass, subject->index, &place);
    }
    if (explanation->start_time)
        return;
    explanation->start_time = explanation->times.likely;
    if (place.job_part) {
        explanation->map = place.map;
        explanation->partition = job_partition_name(place.job_part);
    }
}

/* The last job ahead that took one of the priority reservations that this job competes for. */
static void describe_missing_priority_resv(const struct pass *pass, const struct subject *subject,
                                           struct text *out)
{
    uint32_t last = priority_resv_last_taker(pass, subject->job_parts->creds->bucket);
    job_id taker = last == NO_JOB ? 0 : pass_job(pass, last)->id;
    if (taker && subject->job->promised_time)
        text_addf(out, "; it lost its %s start to job %s",
                  priority_resv_is_firm(pass, subject->index) ? "promised" : "provisional",
                  job_id_text(taker).text);
    else if (taker)
        text_addf(out, "; the last job that has a promised start is job %s",
                  job_id_text(taker).text);
}

static void finish_text(struct text *text, struct explanation *explanation, struct arena *arena)
{
    explanation->text = arena_strdup(arena, text->data ? text->data : "");
    free(text->data);
}

static void describe(const struct pass *pass, const struct subject *subject,
                     struct explanation *explanation, struct arena *arena)
{
    struct text text = {0};
    reason_describe(&explanation->reason, pass->cluster.now, &text);
    for (uint32_t i = 0; i < explanation->limit_filler_count; i++)
        text_addf(&text, "%s%s",
                  i                                      ? ", "
                  : explanation->limit_filler_count == 1 ? "; the limit is used by job "
                                                         : "; the limit is used by jobs ",
                  job_id_text(explanation->limit_fillers[i]).text);
    if (explanation->limit_filler_count == MOST_FILLERS_LISTED)
        text_add(&text, " and perhaps more");
    if (explanation->limit_clears_time)
        text_addf(&text, "; by their time limits, it has room for this job in %s",
                  duration_text(explanation->limit_clears_time - pass->cluster.now).text);
    if (explanation->node_reasons) {
        text_add(&text, "; ");
        node_reasons_describe(explanation, pass->cluster.node_count, &text);
    }
    if (subject->job->deadline_time && reason_group(explanation->reason.code) != GROUP_NEVER)
        text_addf(&text, "; to meet its deadline, it must start within %s",
                  duration_text(job_too_late(subject->job) - 1 - pass->cluster.now).text);
    if (!explanation->promised && reason_group(explanation->reason.code) == GROUP_QUEUED)
        describe_missing_priority_resv(pass, subject, &text);
    finish_text(&text, explanation, arena);
}

static void explain_waiting(struct pass *pass, const struct subject *subject, bool with_advice,
                            struct explanation *explanation)
{
    struct arena *arena = &pass->cluster.arena;
    enum reason_code code = explanation->reason.code;
    /* The planner's idea of which nodes suit the job is no explanation where Slurm's differs. */
    bool is_slurms = explanation->reason.parameter &&
                     strcmp(explanation->reason.parameter, ABOUT_SLURMS_ANSWER) == 0;
    if (is_about_resources(code) && !is_slurms) {
        struct select_request select = select_request_of(subject->job, subject->job_parts);
        node_reasons_find(pass, &select, explanation, arena);
    }
    if (code == REASON_LIMIT && explanation->reason.tres)
        limit_detail_find(pass, subject->job_parts, MOST_FILLERS_LISTED, explanation);
    else if (code == REASON_LIMIT || code == REASON_WAITING_LIMIT)
        find_fillers(pass, subject, explanation, arena);
    estimate(pass, subject, explanation);
    if (with_advice && code != REASON_NEGATIVE_PRIORITY)
        advice_find(pass, subject->job, subject->index, explanation, arena);
    describe(pass, subject, explanation, arena);
}

static struct explanation explanation_of(const struct decision *decision)
{
    return (struct explanation){
        .reason = decision->reason,
        .start_time = decision->time,
        .promised = decision->time != 0,
        .map = decision->map,
        .partition = decision->partition,
    };
}

struct explanation plan_explain(struct plan *plan, uint32_t job, bool with_advice,
                                struct arena *arena)
{
    struct pass *pass = plan->pass;
    const struct decision *decision = &plan->decisions[job];
    struct explanation explanation = explanation_of(decision);
    if (pass_job(pass, job)->state != JOB_PENDING || decision->kind == DECISION_START) {
        struct text text = {0};
        reason_describe(&explanation.reason, plan->snapshot->now, &text);
        finish_text(&text, &explanation, arena);
        return explanation;
    }

    struct subject subject = {pass_job(pass, job), job, &pass->job_scheds[job].job_part};
    struct query_scope scope;
    query_scope_open(&scope, pass, plan->snapshot->names, arena);
    if (decision->kind == DECISION_RESERVE)
        priority_resv_deallocate(pass, job);
    explain_waiting(pass, &subject, with_advice, &explanation);
    query_scope_close(&scope, pass);
    explanation.promised &= !(decision->kind == DECISION_RESERVE && decision->provisional);
    return explanation;
}

struct explanation plan_estimate(struct plan *plan, uint32_t job, struct arena *arena)
{
    struct pass *pass = plan->pass;
    const struct decision *decision = &plan->decisions[job];
    struct explanation explanation = explanation_of(decision);
    if (pass_job(pass, job)->state != JOB_PENDING || decision->kind == DECISION_START)
        return explanation;
    struct query_scope scope;
    query_scope_open(&scope, pass, plan->snapshot->names, arena);
    estimate(pass, &(struct subject){pass_job(pass, job), job, &pass->job_scheds[job].job_part},
             &explanation);
    query_scope_close(&scope, pass);
    explanation.promised = explanation.times.promise != 0;
    return explanation;
}

void plan_forecast(struct plan *plan)
{
    struct arena arena = {0};
    struct query_scope scope;
    query_scope_open(&scope, plan->pass, plan->snapshot->names, &arena);
    (void)forecast_turns(plan->pass);
    query_scope_close(&scope, plan->pass);
    arena_clear(&arena);
}

struct start_times plan_start_times(struct plan *plan, uint32_t job)
{
    struct arena arena = {0};
    struct start_times times = plan_estimate(plan, job, &arena).times;
    arena_clear(&arena);
    return times;
}

static struct explanation starts_now_at(const struct place *place)
{
    return (struct explanation){.text = "it would start now",
                                .start_time = place->time,
                                .map = place->map,
                                .partition = job_partition_name(place->job_part)};
}

struct explanation plan_try(struct plan *plan, const struct job *job, struct names *names,
                            struct arena *arena)
{
    struct pass *pass = plan->pass;
    struct explanation explanation = {0};
    struct job_partition job_parts;
    struct place place;
    struct query_scope scope;
    query_scope_open(&scope, pass, names, arena);
    if (what_if_starts(pass, job, NO_JOB, &job_parts, &place, &explanation.reason)) {
        place.map = place_keep(pass, place.map);
        explanation = starts_now_at(&place);
    } else {
        explanation.partition = job_partition_name(&job_parts);
        explain_waiting(pass, &(struct subject){job, NO_JOB, &job_parts}, true, &explanation);
    }
    query_scope_close(&scope, pass);
    return explanation;
}

/* Of components that would each wait by themselves, the one whose start is latest or unknown. */
static uint32_t slowest_component(struct pass *pass, struct forecast_probe *probes, uint32_t count)
{
    forecast_probes(pass, probes, count);
    uint32_t slowest = 0;
    int64_t latest = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!probes[i].reason.code)
            continue;
        int64_t likely = start_estimate_of_probe(pass, &probes[i], &(struct place){0}).likely;
        int64_t time = likely ? likely : TIME_NEVER + reason_group(probes[i].reason.code);
        slowest = time > latest ? i : slowest;
        latest = max64(latest, time);
    }
    return slowest;
}

struct explanation plan_try_components(struct plan *plan, const struct job *jobs, uint32_t count,
                                       struct names *names, struct task_map *maps,
                                       struct arena *arena)
{
    struct pass *pass = plan->pass;
    struct job_partition *job_parts = arena_alloc(arena, count, sizeof *job_parts);
    struct start_attempt *components = arena_alloc(arena, count, sizeof *components);
    struct forecast_probe *probes = arena_alloc(arena, count, sizeof *probes);
    struct place *places = arena_alloc(arena, count, sizeof *places);
    struct query_scope scope;
    query_scope_open(&scope, pass, names, arena);
    bool each_starts = true;
    for (uint32_t i = 0; i < count; i++) {
        struct reason why;
        if (what_if_starts(pass, &jobs[i], NO_JOB, &job_parts[i], &places[i], &why))
            why = (struct reason){0};
        each_starts &= !why.code;
        probes[i] = start_estimate_probe(pass, &jobs[i], &job_parts[i], why);
        components[i] =
            (struct start_attempt){.job = &jobs[i], .index = NO_JOB, .job_parts = &job_parts[i]};
    }
    uint32_t offset = each_starts ? 0 : slowest_component(pass, probes, count);
    struct subject subject = {&jobs[offset], NO_JOB, &job_parts[offset]};
    struct explanation explanation = {.reason = probes[offset].reason,
                                      .partition = job_partition_name(subject.job_parts)};
    struct text text = {0};
    if (!each_starts) {
        explain_waiting(pass, &subject, false, &explanation);
        explanation.map = (struct task_map){0};
        text_addf(&text, "for component %u of %u, %s", offset + 1, count, explanation.text);
    } else if (het_job_would_start(pass, components, count, places, &explanation.reason)) {
        for (uint32_t i = 0; i < count; i++)
            maps[i] = places[i].map;
        explanation = starts_now_at(places);
    } else {
        if (reason_group(explanation.reason.code) == GROUP_QUEUED)
            explanation.reason = (struct reason){.code = REASON_RESOURCES};
        text_add(&text, "each component could start by itself, but not all at once: ");
        if (explanation.reason.code == REASON_RESOURCES)
            text_add(&text, "too few nodes are free to give each its own");
        else
            reason_describe(&explanation.reason, pass->cluster.now, &text);
    }
    if (text.length)
        finish_text(&text, &explanation, &pass->cluster.arena);
    query_scope_close(&scope, pass);
    return explanation;
}

void plan_try_times(struct plan *plan, const struct job *jobs, uint32_t count, struct names *names,
                    struct explanation *results, struct arena *arena)
{
    struct pass *pass = plan->pass;
    struct job_partition *job_parts = arena_alloc(arena, count, sizeof *job_parts);
    struct forecast_probe *probes = arena_alloc(arena, count, sizeof *probes);
    struct place place;
    struct query_scope scope;
    query_scope_open(&scope, pass, names, arena);
    for (uint32_t i = 0; i < count; i++) {
        results[i] = (struct explanation){0};
        if (what_if_starts(pass, &jobs[i], NO_JOB, &job_parts[i], &place, &results[i].reason))
            results[i] = (struct explanation){.start_time = place.time};
        probes[i] = start_estimate_probe(pass, &jobs[i], &job_parts[i], results[i].reason);
    }
    forecast_probes(pass, probes, count);
    for (uint32_t i = 0; i < count; i++)
        results[i].times = start_estimate_of_probe(pass, &probes[i], &place);
    query_scope_close(&scope, pass);
}

void plan_priority_detail(struct plan *plan, uint32_t job, struct priority_detail *detail)
{
    const struct pass *pass = plan->pass;
    const struct job_partition *job_part = &pass->job_scheds[job].job_part;
    *detail = (struct priority_detail){0};
    if (!job_part->creds)
        return;
    /* Priorities were worked out before this pass's starts were counted. */
    struct job_creds before = *job_part->creds;
    struct credential user = *before.credentials[CRED_USER];
    user.running[LIMIT_JOBS] -= before.limit_set.items[CRED_USER]->started_jobs;
    user.running[LIMIT_CPUS] -= before.limit_set.items[CRED_USER]->started_cpus;
    before.credentials[CRED_USER] = &user;
    struct priority_input input = job_init_priority_input(
        pass, pass_job(pass, job), &before,
        job_part->shape ? &job_part->shape->size : plan->decisions[job].size);
    input.over_soft_limit = pass->job_scheds[job].over_soft_limit;
    (void)priority_of(&plan->policy->priority, &plan->policy->fairshare, &input, detail);
}

const struct partition *plan_first_partition(const struct plan *plan, uint32_t job)
{
    const struct shape *shape = plan->pass->job_scheds[job].job_part.shape;
    return shape ? shape->key.partition : NULL;
}

const struct limit_use *plan_limit_uses(struct plan *plan, uint32_t *count, struct arena *arena)
{
    const struct limit_usage_list *limit_set = &plan->pass->creds_table.all_limit_usages;
    struct limit_use *uses = arena_alloc(arena, limit_set->count, sizeof *uses);
    *count = 0;
    for (const struct limit_usage *limit_usage = limit_set->first; limit_usage;
         limit_usage = limit_usage->next) {
        if (!*limit_usage->credential.name)
            continue;
        struct limit_use *use = &uses[(*count)++];
        *use = (struct limit_use){.credential = &limit_usage->credential,
                                  .user = limit_usage->user,
                                  .limits = limit_usage->limits};
        memcpy(use->running, limit_usage->credential.running, sizeof use->running);
        memcpy(use->waiting, limit_usage->waiting, sizeof use->waiting);
    }
    return uses;
}
