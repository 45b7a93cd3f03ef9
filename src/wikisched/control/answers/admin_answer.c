/* admin_answer.c - changes: a request becomes an order, and its outcomes the answer. */
#include <string.h>

#include <wikisched/config/config.h>

#include "wikisched/control/answers/answers.h"

#define LAST_TIME INT64_C(253402300799) /* the end of the year 9999 */

static void read_reservation(struct query *query, struct reservation_order *reservation)
{
    *reservation = (struct reservation_order){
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
        query_refuse(query, "bad_request", "the request names no reservation");
}

static void read_job_order(struct query *query, struct order *order)
{
    order->jobs = argument_jobs(query, "ids", &order->job_count);
    order->all_jobs = order->kind == ORDER_RELEASE && argument_flag(query, "all");
    order->batch_hold = order->admin && argument_flag(query, "batch");
    order->priority = (int32_t)argument_number(query, "priority", -1000000000, 1000000000);
    order->absolute = argument_flag(query, "absolute");
    order->qos = argument_text(query, "qos");
    order->nodes = argument_list(query, "nodes");
    order->in_reservations = argument_flag(query, "in_reservations");
    if (!order->job_count && !order->all_jobs)
        query_refuse(query, "bad_request", "the request names no job");
    if (order->kind == ORDER_QOS && !order->qos)
        query_refuse(query, "bad_request", "the request names no QOS");
}

/* Any name is a QOS, so a misspelt one would otherwise pass unnoticed. */
static void note_unknown_qos(struct query *query, json_t *details)
{
    const struct policy *policy = &daemon_config(query->daemon)->policy;
    const char *qos = query->command->order == ORDER_QOS ? argument_text(query, "qos") : NULL;
    if (qos && *qos && strcmp(qos, "DEFAULT") != 0 &&
        policy_credential(policy, CRED_QOS, qos) == policy_credential(policy, CRED_QOS, ""))
        json_array_append_new(
            details,
            text_value(
                "No QOSCFG line names this QOS, so it has the settings of QOSCFG[DEFAULT]."));
}

static void report_outcomes(void *context, const struct outcome *outcomes, uint32_t count)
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

void answer_order(struct query *query)
{
    enum role role = caller_role(&query->caller, &daemon_config(query->daemon)->settings);
    struct order order = {
        .kind = query->command->order,
        .author = query->caller.name,
        .admin = role >= ROLE_OPERATOR,
    };
    if (order.kind == ORDER_RESERVE || order.kind == ORDER_UNRESERVE)
        read_reservation(query, &order.reservation);
    else if (order_is_on_jobs(order.kind))
        read_job_order(query, &order);

    if (query_refused(query))
        query_finish(query, NULL);
    else
        daemon_order(query->daemon, &order, report_outcomes, query);
}
