/* job_answer.c - lists of jobs, and all that is known about one. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "wikisched/control/answers/answers.h"

static const char *const state_names[] = {
    [JOB_PENDING] = "pending",       [JOB_RUNNING] = "running",   [JOB_SUSPENDED] = "suspended",
    [JOB_COMPLETING] = "completing", [JOB_FINISHED] = "finished",
};

static const char *const section_names[] = {
    [SECTION_ACTIVE] = "active",
    [SECTION_QUEUED] = "queued",
    [SECTION_BLOCKED] = "blocked",
    [SECTION_FINISHED] = "finished",
};

const char *section_name(enum queue_section section)
{
    return section_names[section];
}

static const char *const credential_keys[CRED_KINDS] = {
    [CRED_USER] = "user",       [CRED_GROUP] = "group", [CRED_ACCOUNT] = "account",
    [CRED_CLASS] = "partition", [CRED_QOS] = "qos",
};

static const char *job_credential(const struct view *view, uint32_t index,
                                  enum credential_kind kind)
{
    const struct job *job = &view->snapshot->jobs[index];
    const struct decision *decision = &view->plan->decisions[index];
    if (kind == CRED_QOS && decision->credentials)
        return decision->credentials[CRED_QOS]->name;
    const name_id names[] = {job->user, job->group, job->account, job->request.partitions,
                             job->qos};
    return view_text(view, names[kind]);
}

/* The planner has no reason for a job that it would start, yet that job may go on waiting. */
static json_t *starting_reason(const struct query *query)
{
    struct daemon_status status = daemon_status(query->daemon);
    const char *code = "starting", *text = "it is being started";
    if (status.shadow) {
        code = "shadow";
        text = "it would start now, but wikisched starts no jobs under SERVERMODE TEST";
    } else if (status.paused) {
        code = "paused";
        text = "it could start now, but scheduling is paused";
    }
    return json_pack("{ss ss}", "code", code, "text", text);
}

static void add_times(const struct query *query, json_t *row, uint32_t index)
{
    const struct job *job = &query->view->snapshot->jobs[index];
    struct job_period span = view_job_period(query->view, index);
    bool pending = view_job_state(query->view, index) == JOB_PENDING;
    put_integer(row, "time_limit_seconds", job->limit_seconds);
    put_integer(row, "run_seconds", pending ? 0 : job_run_seconds(job, query->now));
    put_time(row, "submit_time", job->submit_time);
    put_start(row, pending ? span.start_time : job->start_time,
              !pending || !query->view->plan->decisions[index].provisional);
    put_time(row, "end_time", job->state == JOB_FINISHED ? job->end_time : span.end_time);
    if (pending) {
        struct start_times times = plan_start_times(query->view->plan, index);
        add_start_times(row, &times);
    }
    if (job->state == JOB_SUSPENDED)
        put_time(row, "resume_time", span.start_time);
}

json_t *job_row(const struct query *query, uint32_t index)
{
    const struct view *view = query->view;
    const struct job *job = &view->snapshot->jobs[index];
    const struct decision *decision = &view->plan->decisions[index];
    struct reason reason = view_job_reason(view, index);
    json_t *row = json_object();
    put_text(row, "id", job_id_text(job->id).text);
    put_text(row, "name", view_text(view, job->name));
    put_text(row, "state", state_names[view_job_state(view, index)]);
    put_text(row, "standing", section_names[view_section(view, index)]);
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        put_text(row, credential_keys[kind], job_credential(view, index, kind));
    put(row, "position", decision->position ? json_integer(decision->position) : json_null());
    put_real(row, "priority", decision->priority);
    put_integer(row, "nodes", decision->size ? decision->size->nodes : job->map.count);
    put_integer(row, "cpus", decision->size ? decision->size->cpus : 0);
    put(row, "node_list", map_node_list_value(view, view_job_map(view, index)));
    add_times(query, row, index);
    if (job->array_rest)
        put_integer(row, "later_array_tasks", job->array_rest);
    if (job->het_leader) {
        json_t *het_job = put_object(row, "het_job");
        put_text(het_job, "id", job_id_text(job_id_plain(job->het_leader)).text);
        put_integer(het_job, "offset", job->het_offset);
        put_integer(het_job, "size", job->het_size);
    }
    put(row, "reason",
        decision->kind == DECISION_START ? starting_reason(query)
                                         : reason_value(&reason, NULL, query->now));
    return row;
}

struct job_filter {
    const uint32_t *order;
    const char *section;
    bool booked; /* only jobs that hold nodes or are promised them */
    const char *credentials[CRED_KINDS];
};

static void read_filter(struct query *query, struct job_filter *filter)
{
    filter->booked = argument_flag(query, "booked");
    filter->section = argument_text(query, "standing");
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        filter->credentials[kind] = argument_text(query, credential_keys[kind]);
}

static json_t *listed_job(struct page *page, uint32_t position)
{
    const struct job_filter *filter = page->context;
    const struct view *view = page->query->view;
    uint32_t job = filter->order[position];
    if (!may_see_job(&page->query->viewer, job))
        return NULL;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        if (filter->credentials[kind] &&
            !list_contains(job_credential(view, job, kind), filter->credentials[kind]))
            return NULL;
    if (filter->booked && !view_job_period(view, job).end_time)
        return NULL;
    page->effort += view_job_map(view, job).count;
    /* The start times of a waiting job need a search among the nodes. */
    if (view->plan->decisions[job].position)
        page->effort += view->snapshot->node_count / 32;
    return job_row(page->query, job);
}

/* The order is sorted by standing, so one standing is a slice of it. */
static uint32_t narrow_to_section(struct query *query, struct job_filter *filter)
{
    const uint32_t *sizes = view_counts(query->view)->listed;
    for (enum queue_section section = 0; section < SECTION_FINISHED; section++) {
        if (strcmp(filter->section, section_names[section]) == 0)
            return sizes[section];
        filter->order += sizes[section];
    }
    query_refuse(query, "bad_request", "\"standing\" must be active, queued or blocked");
    return 0;
}

void answer_jobs(struct query *query)
{
    uint32_t count = 0;
    struct job_filter filter = {.order = view_job_order(query->view, &count)};
    read_filter(query, &filter);
    if (filter.credentials[CRED_CLASS])
        find_partition(query, filter.credentials[CRED_CLASS]);
    if (filter.section)
        count = narrow_to_section(query, &filter);
    json_t *answer = json_object();
    add_page(query, answer, "jobs", count, listed_job, &filter);
    query_finish(query, answer);
}

static json_t *finished_row(const struct job_history *job)
{
    json_t *row = json_object();
    put_text(row, "id", job_id_text(job->id).text);
    put_text(row, "name", job->name);
    put_text(row, "state", state_names[JOB_FINISHED]);
    put_text(row, "standing", section_names[SECTION_FINISHED]);
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        put_text(row, credential_keys[kind], job->credentials[kind]);
    put_text(row, "outcome", job->outcome);
    put_integer(row, "exit_status", job->exit_status);
    put_integer(row, "nodes", job->nodes);
    put_integer(row, "cpus", job->cpus);
    put_integer(row, "time_limit_seconds", job->limit_seconds);
    put_integer(row, "run_seconds", job->run_seconds);
    put_time(row, "submit_time", job->submit_time);
    put_start(row, job->start_time, true);
    put_time(row, "end_time", job->end_time);
    put(row, "reason", reason_value(&(struct reason){0}, "it has finished", 0));
    return row;
}

struct finished_jobs {
    const struct viewer *viewer;
    struct job_filter filter;
    struct job_history *jobs;
    uint32_t count;
};

static void collect_finished(void *context, const struct job_history *job)
{
    struct finished_jobs *finished = context;
    if (!may_see_finished_job(finished->viewer, job))
        return;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        if (finished->filter.credentials[kind] &&
            !list_contains(job->credentials[kind], finished->filter.credentials[kind]))
            return;
    *APPEND(finished->jobs, finished->count) = *job;
}

static json_t *listed_finished_job(struct page *page, uint32_t index)
{
    const struct finished_jobs *finished = page->context;
    return finished_row(&finished->jobs[index]);
}

void answer_finished(struct query *query)
{
    struct finished_jobs finished = {.viewer = &query->viewer};
    read_filter(query, &finished.filter);
    daemon_each_finished_job(query->daemon, collect_finished, &finished);
    json_t *answer = json_object();
    add_page(query, answer, "jobs", finished.count, listed_finished_job, &finished);
    free(finished.jobs);
    query_finish(query, answer);
}

static void add_history(json_t *answer, const struct job_history *history)
{
    const struct job_history none = {0};
    history = history ? history : &none;
    put_integer(answer, "start_count", history->start_count);
    put_integer(answer, "refusal_count", history->refusal_count);
    put_integer(answer, "preemption_count", history->preemption_count);
    json_t *events = put_array(answer, "events");
    for (uint32_t i = 0; i < history->event_count; i++) {
        json_t *event = append_object(events);
        put_time(event, "time", history->events[i].time);
        put_text(event, "text", history->events[i].text);
    }
}

static void add_tasks_on_host(void *tasks, const char *host, uint32_t count)
{
    json_t *name = text_value(host);
    put_integer(tasks, json_string_value(name), count);
    json_decref(name);
}

static json_t *finished_job(const struct job_history *history)
{
    json_t *answer = finished_row(history);
    hostlist_each(history->task_map, add_tasks_on_host, put_object(answer, "task_map"));
    put_array(answer, "would_start_now_if");
    return answer;
}

static json_t *unfinished_job(struct query *query, uint32_t index)
{
    struct view *view = query->view;
    const struct job *job = &view->snapshot->jobs[index];
    const struct decision *decision = &view->plan->decisions[index];
    json_t *answer = job_row(query, index);
    add_request(view->snapshot->names, answer, &job->request);
    put_text(answer, "dependency", view_text(view, job->dependency));
    put_time(answer, "eligible_time", job->eligible_time ? job->eligible_time : job->submit_time);
    if (priority_uses_predictions(&view->plan->policy->priority))
        put_time(answer, "predicted_seconds", job->predicted_seconds);
    put_time(answer, "min_time_limit_seconds",
             job->state == JOB_PENDING ? job->min_limit_seconds : 0);
    put_time(answer, "deadline_time", job->deadline_time);
    put_integer(answer, "bypass_count", job->bypass_count);
    put_real(answer, "processor_equivalents", decision->size ? decision->size->pe : 0);
    put_integer(answer, "queue_length", view->plan->queue_length);
    put(answer, "task_map", task_map_value(view, view_job_map(view, index)));
    put_array(answer, "would_start_now_if");
    if (job->state == JOB_FINISHED)
        put_text(answer, "outcome", view_text(view, job->block_text));
    if (job->state == JOB_PENDING && decision->kind != DECISION_START) {
        struct explanation explanation = plan_explain(view->plan, index, true, &query->arena);
        add_explanation(query, answer, &explanation);
    }
    return answer;
}

static json_t *later_task(struct query *query, job_id id, uint32_t last_listed)
{
    const struct job *last = &query->view->snapshot->jobs[last_listed];
    json_t *answer = unfinished_job(query, last_listed),
           *reason = json_object_get(answer, "reason");
    char *text =
        xasprintf("%u later %s of this array %s behind task %s, which waits for this reason: %s",
                  last->array_rest, last->array_rest == 1 ? "task" : "tasks",
                  last->array_rest == 1 ? "waits" : "wait", job_id_text(last->id).text,
                  json_string_value(json_object_get(reason, "text")));
    put_text(reason, "text", text);
    free(text);
    put_text(answer, "id", job_id_text(id).text);
    put(answer, "position", json_null());
    put_start(answer, 0, false);
    add_start_times(answer, &(struct start_times){0});
    put_time(answer, "end_time", 0);
    put_text(answer, "node_list", "");
    put_object(answer, "task_map");
    put_array(answer, "would_start_now_if");
    json_object_del(answer, "later_array_tasks");
    return answer;
}

void answer_job(struct query *query)
{
    const char *text = argument_text(query, "id");
    job_id id = text ? job_id_parse(text) : 0;
    uint32_t index = 0;
    /* A private job is answered for as one that does not exist. */
    bool shown = id && may_see_job_id(&query->viewer, query->daemon, id);
    bool listed = shown && cycle_find_job(query->view->cycle, id, &index);
    const struct job_history *history =
        shown
            ? daemon_job_history(query->daemon, listed ? query->view->snapshot->jobs[index].id : id)
            : NULL;

    json_t *answer = NULL;
    if (!id) {
        query_refuse(query, "bad_request", "'%s' is not a job id such as 12 or 12_4",
                     text ? text : "");
    } else if (history && history->finished &&
               (!listed || query->view->snapshot->jobs[index].state == JOB_FINISHED)) {
        answer = finished_job(history);
    } else if (listed) {
        answer = unfinished_job(query, index);
    } else if (shown && cycle_find_stand_in(query->view->cycle, id, &index)) {
        answer = later_task(query, id, index);
    } else if (!query->refreshed) {
        query_await_job(query, id);
        return;
    } else {
        query_refuse(query, "not_found", "there is no job %s%s, or it finished long ago", text,
                     viewer_is_restricted(&query->viewer) ? " that you may see" : "");
    }
    if (answer)
        add_history(answer, history);
    query_finish(query, answer);
}
