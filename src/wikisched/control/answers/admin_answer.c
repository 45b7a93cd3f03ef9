/* admin_answer.c - changes: a query becomes an admin request, and its outcomes the answer. */
#include <string.h>

#include <wikisched/config/config.h>

#include "wikisched/control/answers/answers.h"

#define LAST_TIME INT64_C(253402300799) /* the end of the year 9999 */

static void read_reservation(struct query *query, struct reservation_request *reservation)
{
    *reservation = (struct reservation_request){
        .name = argument_text(query, "name"),
        .nodes = argument_list(query, "nodes"),
        .node_count = argument_count(query, "node_count"),
        .cpus_per_node = argument_count(query, "cpus_per_node"),
        .start_time = argument_number(query, "start_time", 1, LAST_TIME),
        .end_time = argument_number(query, "end_time", 1, LAST_TIME),
    };
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        reservation->access[kind] = argument_list(query, credential_kind_name(kind));
    if (!reservation->start_time)
        reservation->start_time = query->now;
    if (!reservation->end_time)
        reservation->end_time = TIME_NEVER;
    if (!reservation->name)
        query_refuse(query, "bad_request", "the request must name a reservation");
}

static void read_job_order(struct query *query, struct admin_request *admin_request)
{
    admin_request->jobs = argument_jobs(query, "ids", &admin_request->job_count);
    admin_request->all_jobs = admin_request->kind == ADMIN_RELEASE && argument_flag(query, "all");
    admin_request->has_sequel = argument_flag(query, "more");
    admin_request->batch_hold = admin_request->admin && argument_flag(query, "batch");
    admin_request->priority = (int32_t)argument_number(query, "priority", -1000000000, 1000000000);
    admin_request->absolute = argument_flag(query, "absolute");
    admin_request->qos = argument_text(query, "qos");
    admin_request->nodes = argument_list(query, "nodes");
    admin_request->in_reservations = argument_flag(query, "in_reservations");
    if (!admin_request->job_count && !admin_request->all_jobs)
        query_refuse(query, "bad_request", "the request must name a job");
    if (admin_request->kind == ADMIN_QOS && !admin_request->qos)
        query_refuse(query, "bad_request", "the request must name a QOS");
}

/* Any name is a QOS, so a misspelt one would otherwise pass unnoticed. */
static void note_unknown_qos(struct query *query, json_t *details)
{
    const struct policy *policy = &daemon_config(query->daemon)->policy;
    const char *qos =
        query->command->admin_request == ADMIN_QOS ? argument_text(query, "qos") : NULL;
    if (qos && *qos && strcmp(qos, "DEFAULT") != 0 &&
        policy_credential(policy, CRED_QOS, qos) == policy_credential(policy, CRED_QOS, ""))
        json_array_append_new(
            details,
            text_value(
                "No QOSCFG line names this QOS, so it has the settings of QOSCFG[DEFAULT]."));
}

static void report_outcomes(void *context, const struct admin_outcome *outcomes, uint32_t count)
{
    json_t *answer = json_object(), *list = put_array(answer, "outcomes");
    for (uint32_t i = 0; i < count; i++) {
        json_t *item = append_object(list);
        if (outcomes[i].job)
            put_text(item, "id", job_id_text(outcomes[i].job).text);
        put_flag(item, "done", outcomes[i].done);
        put_flag(item, "denied", outcomes[i].denied);
        json_t *lines = split_value(outcomes[i].text, "\n");
        put_text(item, "text", json_string_value(json_array_get(lines, 0)));
        json_array_remove(lines, 0);
        if (outcomes[i].done && i + 1 == count)
            note_unknown_qos(context, lines);
        put(item, "details", lines);
    }
    query_finish(context, answer);
}

void answer_admin_request(struct query *query)
{
    enum role role = caller_role(&query->caller, &daemon_config(query->daemon)->settings);
    struct admin_request admin_request = {
        .kind = query->command->admin_request,
        .author = query->caller.name,
        .admin = role >= ROLE_OPERATOR,
        .hides_owners = viewer_is_restricted(&query->viewer),
    };
    if (admin_request.kind == ADMIN_RESERVE || admin_request.kind == ADMIN_UNRESERVE)
        read_reservation(query, &admin_request.reservation);
    else if (admin_request_is_on_jobs(admin_request.kind))
        read_job_order(query, &admin_request);

    if (query_refused(query))
        query_finish(query, NULL);
    else
        admin_request_submit(query->daemon, &admin_request, report_outcomes, query);
}
