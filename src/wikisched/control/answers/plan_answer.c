/* plan_answer.c - every node and all that is booked on it, for the web page's chart.
 *
 * It shows what "nodes" shows with its bookings, in a tenth of the bytes: a row is an array, and a
 * job is listed once. Nodes are known by their number in the snapshot.
 *
 *     ["node", number, name, state, why, cpus, partitions, gres, private CPUs, private reserved]
 *     ["running", id, name, user, account, partition, start, end, [number, cpus, number, ...]]
 *
 * "planned", "suspended" and "reservation" rows are like "running" ones. An end of 0 is never. */
#include <stdlib.h>
#include <uthash.h>

#include "wikisched/control/answers/answers.h"

static void append_text(json_t *row, const char *text)
{
    json_array_append_new(row, text_value(text));
}

static void append_integer(json_t *row, int64_t number)
{
    json_array_append_new(row, json_integer(number < TIME_NEVER ? number : 0));
}

static bool is_shown(const struct page *page, uint32_t node)
{
    const bool *named = page->context;
    return (!named || named[node]) && may_see_node(&page->query->viewer, node);
}

static const char *plan_node_state(const struct node *node)
{
    if (node->state == NODE_DOWN || node->state == NODE_DRAINED)
        return node->state == NODE_DOWN ? "down" : "drained";
    return node->power == POWER_ASLEEP ? "asleep" : "up";
}

static json_t *plan_node_row(struct page *page, uint32_t index)
{
    if (!is_shown(page, index))
        return NULL;
    struct view *view = page->query->view;
    const struct node *node = &view->snapshot->nodes[index];
    const struct node_use *use = &view_node_uses(view)[index];
    struct text partitions = {0};
    for (uint32_t i = 0; i < use->partition_count; i++) {
        const char *name = view_text(view, view->snapshot->partitions[use->partitions[i]].name);
        if (may_see_partition(&page->query->viewer, name))
            text_addf(&partitions, "%s%s", partitions.length ? "," : "", name);
    }
    struct private_use hidden = private_use_of(page->query, use);

    json_t *row = json_array();
    append_text(row, "node");
    append_integer(row, index);
    append_text(row, view_text(view, node->name));
    append_text(row, plan_node_state(node));
    append_text(row, view_text(view, node->state_reason));
    append_integer(row, node->cpus);
    append_text(row, partitions.data);
    append_text(row, view_text(view, node->gres));
    append_integer(row, hidden.running_cpus);
    append_integer(row, hidden.reserved_cpus);
    free(partitions.data);
    return row;
}

static void add_share(struct page *page, json_t **shares, uint32_t node, uint32_t cpus)
{
    page->effort++;
    if (!is_shown(page, node))
        return;
    *shares = *shares ? *shares : json_array();
    append_integer(*shares, node);
    append_integer(*shares, cpus);
    page->effort += 3;
}

/* Takes over `shares`. `texts` are the row's first six members. */
static json_t *booking_row(const char *const texts[6], struct job_period period, json_t *shares)
{
    json_t *row = json_array();
    for (int i = 0; i < 6; i++)
        append_text(row, texts[i]);
    append_integer(row, period.start_time);
    append_integer(row, period.end_time);
    json_array_append_new(row, shares);
    return row;
}

static json_t *plan_job_row(struct page *page, uint32_t index)
{
    const struct view *view = page->query->view;
    const struct job *job = &view->snapshot->jobs[index];
    struct job_period period = view_job_period(view, index);
    if (!period.end_time || job->state == JOB_FINISHED || !may_see_job(&page->query->viewer, index))
        return NULL;
    struct task_map map = view_job_map(view, index);
    json_t *shares = NULL;
    for (uint32_t i = 0; i < map.count; i++)
        add_share(page, &shares, map.shares[i].node, map.shares[i].cpus);
    if (!shares)
        return NULL;

    enum job_state state = view_job_state(view, index);
    struct short_text id = job_id_text(job->id);
    const char *texts[] = {
        state == JOB_PENDING     ? "planned"
        : state == JOB_SUSPENDED ? "suspended"
                                 : "running",
        id.text,
        view_text(view, job->name),
        view_text(view, job->user),
        view_text(view, job->account),
        view_text(view, job->request.partitions),
    };
    return booking_row(texts, period, shares);
}

static json_t *plan_reservation_row(struct page *page, uint32_t index)
{
    const struct view *view = page->query->view;
    const struct reservation *reservation = &view->snapshot->reservations[index];
    if (!may_see_reservation(&page->query->viewer, reservation))
        return NULL;
    json_t *shares = NULL;
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        struct reservation_share share = reservation->shares[i];
        add_share(page, &shares, share.node,
                  share.cpus ? share.cpus : view->snapshot->nodes[share.node].cpus);
    }
    const char *texts[] = {"reservation", view_text(view, reservation->name), "", "", "", ""};
    struct job_period period = {reservation->start_time, reservation->end_time};
    return shares ? booking_row(texts, period, shares) : NULL;
}

static json_t *plan_row(struct page *page, uint32_t index)
{
    const struct snapshot *snapshot = page->query->view->snapshot;
    page->short_rows = true;
    if (index < snapshot->node_count)
        return plan_node_row(page, index);
    index -= snapshot->node_count;
    return index < snapshot->reservation_count
               ? plan_reservation_row(page, index)
               : plan_job_row(page, index - snapshot->reservation_count);
}

/* The waiting jobs that ask for one list of partitions. */
struct partition_demand {
    name_id partitions;
    uint32_t queued, blocked, behind_reservation;
    UT_hash_handle hh;
};

/* From this the page tells why a node with nothing planned on it is idle. */
static void add_demand(struct query *query, json_t *answer)
{
    const struct view *view = query->view;
    struct partition_demand *demands = NULL, *demand = NULL;
    for (uint32_t i = 0; i < view->snapshot->job_count; i++) {
        const struct job *job = &view->snapshot->jobs[i];
        if (job->state != JOB_PENDING || !may_see_job(&query->viewer, i))
            continue;
        HASH_FIND(hh, demands, &job->request.partitions, sizeof(name_id), demand);
        if (!demand) {
            demand = arena_alloc(&query->arena, 1, sizeof *demand);
            demand->partitions = job->request.partitions;
            HASH_ADD(hh, demands, partitions, sizeof(name_id), demand);
        }
        demand->queued += view_section(view, i) == SECTION_QUEUED;
        demand->blocked += view_section(view, i) == SECTION_BLOCKED;
        demand->behind_reservation += view_job_reason(view, i).code == REASON_RESERVATION;
    }
    json_t *list = put_array(answer, "demand");
    for (demand = demands; demand; demand = demand->hh.next) {
        json_t *item = append_object(list);
        put_text(item, "partition", view_text(view, demand->partitions));
        put_integer(item, "queued", demand->queued);
        put_integer(item, "blocked", demand->blocked);
        put_integer(item, "behind_reservation", demand->behind_reservation);
    }
    HASH_CLEAR(hh, demands);
}

void answer_plan(struct query *query)
{
    const struct snapshot *snapshot = query->view->snapshot;
    const bool *named = argument_nodes(query, "nodes");
    json_t *answer = json_object();
    put_integer(answer, "plan_time", snapshot->now);
    put_flag(answer, "partly_private",
             viewer_is_restricted(&query->viewer) || query->viewer.withheld & PRIVATE_RESERVATIONS);
    if (!named && !json_is_object(json_object_get(query->arguments, "page")))
        add_demand(query, answer);
    add_page(query, answer, "rows",
             snapshot->node_count + snapshot->reservation_count + snapshot->job_count, plan_row,
             named);
    query_finish(query, answer);
}
