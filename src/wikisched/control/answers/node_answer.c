/* node_answer.c - nodes and what is booked on them; partitions; reservations. */
#include <stdlib.h>
#include <string.h>

#include "wikisched/control/answers/answers.h"

const struct partition *find_partition(struct query *query, const char *name)
{
    const struct snapshot *snapshot = query->view->snapshot;
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (strcmp(snapshot_text(snapshot, snapshot->partitions[i].name), name) == 0 &&
            !partition_is_hidden(&query->viewer, name))
            return &snapshot->partitions[i];
    query_refuse(query, "not_found", "there is no partition %s", name);
    return NULL;
}

static const char *node_state_name(const struct node *node, const struct node_use *use)
{
    if (node->state == NODE_UP && node->power != POWER_ON)
        return node->power == POWER_ASLEEP ? "asleep" : "waking";
    switch (node->state) {
    case NODE_DOWN:
        return "down";
    case NODE_DRAINED:
        return use->jobs ? "draining" : "drained";
    case NODE_COMPLETING:
        return "completing";
    case NODE_UP:
        break;
    }
    return !use->jobs ? "idle" : use->cpus < node->cpus ? "mixed" : "full";
}

static void add_occupant(const struct view *view, json_t *list,
                         const struct node_occupant *occupant)
{
    static const char *const kinds[] = {
        [OCCUPANT_RUNNING] = "running",
        [OCCUPANT_SUSPENDED] = "suspended",
        [OCCUPANT_PLANNED] = "planned",
        [OCCUPANT_RESERVATION] = "reservation",
    };
    json_t *item = append_object(list);
    struct job_period span;
    put_text(item, "kind", kinds[occupant->kind]);
    if (occupant->kind == OCCUPANT_RESERVATION) {
        const struct reservation *reservation = &view->snapshot->reservations[occupant->owner];
        put_text(item, "id", view_text(view, reservation->name));
        span = (struct job_period){reservation->start_time, reservation->end_time};
    } else {
        const struct job *job = &view->snapshot->jobs[occupant->owner];
        put_text(item, "id", job_id_text(job->id).text);
        put_text(item, "name", view_text(view, job->name));
        put_text(item, "user", view_text(view, job->user));
        span = view_job_period(view, occupant->owner);
    }
    put_time(item, "start_time", span.start_time);
    put_time(item, "end_time", span.end_time);
    put_integer(item, "cpus", occupant->cpus);
    put_integer(item, "memory_mb", occupant->memory_mb);
}

static bool may_see_occupant(struct query *query, const struct node_occupant *occupant)
{
    return occupant->kind == OCCUPANT_RESERVATION
               ? may_see_reservation(&query->viewer,
                                     &query->view->snapshot->reservations[occupant->owner])
               : may_see_job(&query->viewer, occupant->owner);
}

static void add_private_booking(const struct view *view, json_t *list, const char *kind,
                                int64_t cpus)
{
    if (!cpus || !list)
        return;
    json_t *item = append_object(list);
    put_text(item, "kind", kind);
    put_text(item, "id", PRIVATE_NAME);
    put_time(item, "start_time", view->snapshot->now);
    put_time(item, "end_time", 0);
    put_integer(item, "cpus", cpus);
    put_integer(item, "memory_mb", 0);
}

struct private_use private_use_of(struct query *query, const struct node_use *use)
{
    const struct snapshot *snapshot = query->view->snapshot;
    struct private_use hidden = {0};
    for (uint32_t i = 0; i < use->occupant_count; i++) {
        const struct node_occupant *occupant = &use->occupants[i];
        if (may_see_occupant(query, occupant))
            continue;
        if (occupant->kind == OCCUPANT_RUNNING)
            hidden.running_cpus += occupant->cpus;
        else if (occupant->kind == OCCUPANT_RESERVATION &&
                 snapshot->reservations[occupant->owner].start_time <= snapshot->now)
            hidden.reserved_cpus += occupant->cpus;
    }
    return hidden;
}

/* `list` may be NULL. Returns the number of bookings. */
static uint32_t add_bookings(struct page *page, json_t *list, const struct node_use *use)
{
    const struct view *view = page->query->view;
    uint32_t count = 0;
    for (uint32_t i = 0; i < use->occupant_count; i++) {
        if (!may_see_occupant(page->query, &use->occupants[i]))
            continue;
        count++;
        if (list)
            add_occupant(view, list, &use->occupants[i]);
    }
    struct private_use hidden = private_use_of(page->query, use);
    add_private_booking(view, list, "running", hidden.running_cpus);
    add_private_booking(view, list, "reservation", hidden.reserved_cpus);
    page->effort += list ? count * PAGE_ROW_EFFORT / 2 : 0;
    return count + (hidden.running_cpus > 0) + (hidden.reserved_cpus > 0);
}

struct node_filter {
    const bool *named;
    const struct partition *partition;
    bool with_occupants;
};

static bool passes(const struct view *view, const struct node_filter *filter, uint32_t node,
                   const struct node_use *use)
{
    bool in_partition = !filter->partition;
    for (uint32_t i = 0; i < use->partition_count; i++)
        in_partition |= &view->snapshot->partitions[use->partitions[i]] == filter->partition;
    return in_partition && (!filter->named || filter->named[node]);
}

static void add_site_settings(const struct view *view, json_t *row, const struct node *node)
{
    const struct node_policy *policy = policy_node(view->plan->policy, view_text(view, node->name));
    char *features = xasprintf("%s,%s", view_text(view, node->features),
                               policy->features ? policy->features : "");
    put(row, "features", list_value(features));
    free(features);
    put_real(row, "speed", policy->speed > 0 ? policy->speed : 1);
}

static json_t *node_row(struct page *page, uint32_t index)
{
    const struct node_filter *filter = page->context;
    struct view *view = page->query->view;
    const struct node *node = &view->snapshot->nodes[index];
    const struct node_use *use = &view_node_uses(view)[index];
    if (!passes(view, filter, index, use) || !may_see_node(&page->query->viewer, index))
        return NULL;

    json_t *row = json_object();
    put_text(row, "name", view_text(view, node->name));
    put_text(row, "state", node_state_name(node, use));
    put_text(row, "state_reason", view_text(view, node->state_reason));
    put_integer(row, "cpus", node->cpus);
    put_integer(row, "cpus_used", use->cpus);
    put_integer(row, "memory_mb", node->memory_mb);
    put_integer(row, "memory_used_mb", (int64_t)use->memory_mb);
    put_integer(row, "disk_mb", node->disk_mb);
    put(row, "load", node->load_percent < 0 ? json_null() : json_real(node->load_percent / 100.0));
    put_integer(row, "running_jobs", use->jobs);
    put(row, "gres", list_value(view_text(view, node->gres)));
    add_site_settings(view, row, node);
    json_t *partitions = put_array(row, "partitions");
    for (uint32_t i = 0; i < use->partition_count; i++) {
        const char *name = view_text(view, view->snapshot->partitions[use->partitions[i]].name);
        if (may_see_partition(&page->query->viewer, name))
            json_array_append_new(partitions, text_value(name));
    }

    json_t *bookings = filter->with_occupants ? put_array(row, "bookings") : NULL;
    put_integer(row, "booking_count", add_bookings(page, bookings, use));
    return row;
}

void answer_nodes(struct query *query)
{
    const char *partition = argument_text(query, "partition");
    struct node_filter filter = {
        .named = argument_nodes(query, "nodes"),
        .partition = partition ? find_partition(query, partition) : NULL,
        .with_occupants = argument_flag(query, "bookings"),
    };
    json_t *answer = json_object();
    add_page(query, answer, "nodes", query->view->snapshot->node_count, node_row, &filter);
    query_finish(query, answer);
}

static json_t *partition_row(struct page *page, uint32_t index)
{
    struct view *view = page->query->view;
    const struct partition *partition = &view->snapshot->partitions[index];
    if (!may_see_partition(&page->query->viewer, view_text(view, partition->name)))
        return NULL;
    int64_t cpus = 0, cpus_up = 0, cpus_used = 0;
    for (uint32_t i = 0; i < partition->node_count; i++) {
        const struct node *node = &view->snapshot->nodes[partition->nodes[i]];
        uint32_t used = view_node_uses(view)[partition->nodes[i]].cpus;
        cpus += node->cpus;
        cpus_up += node->state < NODE_DRAINED ? node->cpus : used;
        cpus_used += used;
    }
    page->effort += partition->node_count;

    json_t *row = json_object();
    put_text(row, "name", view_text(view, partition->name));
    put_text(row, "state", partition->down ? "down" : "up");
    put_flag(row, "default", partition->is_default);
    put_time(row, "max_seconds", partition->max_seconds);
    put_integer(row, "nodes", partition->node_count);
    put(row, "node_list", node_list_value(view, partition->nodes, partition->node_count));
    put_integer(row, "cpus", cpus);
    if (page->query->viewer.withheld & PRIVATE_NODES)
        return row;
    put_integer(row, "cpus_up", cpus_up);
    put_integer(row, "cpus_used", cpus_used);
    return row;
}

void answer_partitions(struct query *query)
{
    json_t *answer = json_object();
    add_page(query, answer, "partitions", query->view->snapshot->partition_count, partition_row,
             NULL);
    query_finish(query, answer);
}

static void add_reserved_nodes(struct page *page, json_t *row,
                               const struct reservation *reservation)
{
    const struct view *view = page->query->view;
    uint32_t *nodes = arena_alloc(&page->query->arena, reservation->share_count, sizeof *nodes);
    int64_t cpus = 0;
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        const struct reservation_share *share = &reservation->shares[i];
        nodes[i] = share->node;
        cpus += share->cpus ? share->cpus : view->snapshot->nodes[share->node].cpus;
    }
    put_integer(row, "nodes", reservation->share_count);
    put_integer(row, "cpus", cpus);
    put(row, "node_list", node_list_value(view, nodes, reservation->share_count));
    page->effort += reservation->share_count;
}

static json_t *reservation_row(struct page *page, uint32_t position)
{
    static const char *const origins[] = {
        [RESERVATION_SLURM] = "slurm",
        [RESERVATION_STANDING] = "standing",
        [RESERVATION_ADMIN] = "admin",
    };
    const struct view *view = page->query->view;
    const struct reservation *reservation = &((const struct reservation *)page->context)[position];
    if (!may_see_reservation(&page->query->viewer, reservation))
        return NULL;
    json_t *row = json_object();
    put_text(row, "name", view_text(view, reservation->name));
    put_text(row, "origin", origins[reservation->origin]);
    put_time(row, "start_time", reservation->start_time);
    put_time(row, "end_time", reservation->end_time);
    add_reserved_nodes(page, row, reservation);
    put(row, "licenses", list_value(view_text(view, reservation->licenses)));
    json_t *access = put_object(row, "access");
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        if (reservation->access[kind])
            put(access, credential_kind_name(kind),
                list_value(view_text(view, reservation->access[kind])));
    put_time(row, "max_job_seconds", reservation->max_job_seconds);
    return row;
}

static int compare_reservations(const void *left, const void *right)
{
    const struct reservation *a = left, *b = right;
    if (a->start_time != b->start_time)
        return a->start_time < b->start_time ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

void answer_reservations(struct query *query)
{
    const struct snapshot *snapshot = query->view->snapshot;
    uint32_t count = snapshot->reservation_count;
    struct reservation *sorted = arena_alloc(&query->arena, count, sizeof *sorted);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = snapshot->reservations[i];
    qsort(sorted, count, sizeof *sorted, compare_reservations);
    json_t *answer = json_object();
    add_page(query, answer, "reservations", count, reservation_row, sorted);
    query_finish(query, answer);
}
