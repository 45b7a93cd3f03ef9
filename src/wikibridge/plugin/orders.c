#include "wikibridge/plugin/orders.h"

#include "wikibridge/plugin/bridge_process.h"
#include "wikibridge/plugin/holds.h"
#include "wikibridge/plugin/job_locks.h"
#include "wikibridge/plugin/job_watch.h"
#include "wikibridge/plugin/own_scheduler.h"
#include "wikibridge/plugin/restore.h"
#include "wikibridge/plugin/start/het_start.h"
#include "wikibridge/plugin/start/launch.h"
#include "wikibridge/plugin/start/preempt.h"
#include "wikibridge/plugin/start/questions.h"
#include "wikibridge/plugin/start/start.h"

/* Slurm starts nothing on a node where a job is completing, which usually takes milliseconds. Later
 * orders wait meanwhile, so after one such wait in vain there is a while without any. */
enum {
    COMPLETING_WAIT_MS = 200,
    NO_WAITING_MS = 2000,
};

static struct {
    bool wants_own_scheduler;
    bool changed_jobs, changed_nodes;
    uint64_t waiting_since_ms;
} orders;

/* NULL if there is no such job. */
static job_record_t *read_job(struct channel_reader *order, uint32_t *task)
{
    uint32_t number = (uint32_t)channel_number(order);
    *task = (uint32_t)channel_number(order);
    if (*task == CHANNEL_NO_TASK)
        return find_job_record(number);
    return *task < NO_VAL ? find_job_array_rec(number, *task) : NULL;
}

/* A task that got its own record has changed the array's too. */
static void report_change(job_record_t *job)
{
    job_watch_visit(job);
    job_record_t *array = job->array_job_id ? find_job_record(job->array_job_id) : NULL;
    if (array && array != job)
        job_watch_visit(array);
}

static void report_result(struct start_result result)
{
    preempt_forget_victims();
    bridge_report(REPORT_RESULT);
    bridge_report_number(result.outcome);
    bridge_report_number(result.reason);
    bridge_report_text(result.text);
    bridge_report_text(result.node);
}

static struct start_result result_of(enum order_outcome outcome, const char *text)
{
    return (struct start_result){.outcome = outcome, .text = text, .node = ""};
}

static int compare_nodes(const void *a, const void *b)
{
    int64_t left = ((const struct mapped_node *)a)->node->index;
    int64_t right = ((const struct mapped_node *)b)->node->index;
    return (left > right) - (left < right);
}

static struct start_result read_map(struct channel_reader *order, struct ordered_map *map)
{
    uint64_t count = channel_number(order);
    if (count > (uint64_t)node_record_count)
        return result_of(OUTCOME_UNSUITABLE, "The list has more nodes than the cluster");
    map->nodes = bit_alloc(node_record_count);
    map->items = xcalloc(count + 1, sizeof *map->items);
    for (; map->count < count; map->count++) {
        const char *name = channel_text(order);
        uint64_t tasks = channel_number(order), cpus = channel_number(order);
        node_record_t *node = order->failed ? NULL : find_node_record2((char *)name);
        if (!node)
            return (struct start_result){OUTCOME_NODE_DOWN, WAIT_NODE_NOT_AVAIL,
                                         "The list has a node that Slurm does not know", name};
        if (bit_test(map->nodes, node->index) || !tasks || tasks >= NO_VAL16)
            return result_of(OUTCOME_UNSUITABLE, "The list repeats a node, or has too many tasks");
        bit_set(map->nodes, node->index);
        map->items[map->count] = (struct mapped_node){
            .node = node, .tasks = (uint16_t)tasks, .cpus = cpus < NO_VAL16 ? (uint16_t)cpus : 0};
    }
    qsort(map->items, map->count, sizeof *map->items, compare_nodes);
    return result_of(OUTCOME_DONE, "");
}

static struct start_result read_start(struct channel_reader *order, struct start_request *request)
{
    request->job = read_job(order, &request->task);
    uint64_t deadline_ms = channel_number(order), flags = channel_number(order);
    request->is_backfill = flags & CHANNEL_START_BACKFILL;
    request->slurm_spreads = flags & CHANNEL_START_SLURM_SPREADS;
    const char *partition = channel_text(order);
    request->minutes = (uint32_t)channel_number(order);
    request->license = channel_text(order);
    if (order->failed || channel_clock_ms() > deadline_ms)
        return result_of(OUTCOME_NOT_TRIED, "slurmctld was too busy to try the start in time");
    if (!request->job)
        return result_of(OUTCOME_NOT_WAITING, "There is no such job");
    if (*partition && !(request->partition = find_part_record((char *)partition)))
        return result_of(OUTCOME_UNSUITABLE, "There is no such partition");
    return read_map(order, &request->map);
}

static struct start_result try_start(struct channel_reader *order)
{
    struct start_request *requests = NULL;
    struct start_result result;
    uint32_t count = 0;
    do {
        xrecalloc(requests, count + 1, sizeof *requests);
        result = read_start(order, &requests[count++]);
    } while (result.outcome == OUTCOME_DONE && order->next < order->end);

    if (result.outcome == OUTCOME_DONE) {
        result = count > 1 || requests->job->het_job_id ? het_start(requests, count)
                                                        : start_job(requests);
        for (uint32_t i = 0; i < count; i++)
            report_change(requests[i].job);
    }
    for (uint32_t i = 0; i < count; i++) {
        FREE_NULL_BITMAP(requests[i].map.nodes);
        xfree(requests[i].map.items);
    }
    xfree(requests);
    return result;
}

static void obey_ask(struct channel_reader *order)
{
    uint32_t task;
    job_record_t *job = read_job(order, &task);
    part_record_t *partition = find_part_record((char *)channel_text(order));
    if (!job || !IS_JOB_PENDING(job) || IS_JOB_COMPLETING(job) || !job->details || !partition ||
        !partition->node_bitmap) {
        report_result(result_of(OUTCOME_NOT_WAITING, "The job is not waiting in that partition"));
        return;
    }
    report_result(result_of(OUTCOME_DONE, ""));
    question_answer(job, partition, order);
}

/* Returns false if the order is to be tried again in a moment. */
static bool obey_start(struct channel_reader *order)
{
    struct start_result result = try_start(order);
    if (result.outcome == OUTCOME_COMPLETING) {
        uint64_t now_ms = channel_clock_ms();
        if (now_ms > orders.waiting_since_ms + COMPLETING_WAIT_MS + NO_WAITING_MS)
            orders.waiting_since_ms = now_ms;
        if (now_ms < orders.waiting_since_ms + COMPLETING_WAIT_MS)
            return false;
    } else if (channel_clock_ms() < orders.waiting_since_ms + COMPLETING_WAIT_MS) {
        orders.waiting_since_ms = 0;
    }
    if (result.outcome == OUTCOME_DONE || result.outcome == OUTCOME_OTHER_LAYOUT)
        orders.changed_jobs = orders.changed_nodes = true;
    report_result(result);
    return true;
}

static void obey_note(struct channel_reader *order)
{
    uint32_t task;
    job_record_t *job = read_job(order, &task);
    time_t start_time = (time_t)channel_number(order);
    uint32_t reason = (uint32_t)channel_number(order);
    const char *text = channel_text(order);
    const char *nodes = channel_text(order);
    if (order->failed || !job || !IS_JOB_PENDING(job))
        return;
    job_note_set(job_watch_note(job), start_time, reason, text, nodes);
    job_watch_visit(job);
}

static void obey_hold(struct channel_reader *order)
{
    uint32_t task;
    job_record_t *job = read_job(order, &task);
    uint64_t hold = channel_number(order);
    if (order->failed || !job || hold > CHANNEL_ADMIN_HOLD)
        return;
    hold_set(job, task, (enum channel_hold)hold);
    report_change(job);
    orders.changed_jobs = true;
}

static void obey_restore(struct channel_reader *order)
{
    uint32_t task;
    job_record_t *job = read_job(order, &task);
    const char *admin_comment = channel_text(order);
    bool has_request = channel_number(order);
    struct own_request request;
    uint32_t *const counts[] = {&request.min_nodes,     &request.max_nodes,
                                &request.tasks,         &request.cpus,
                                &request.cpus_per_node, (uint32_t *)&request.nice};
    const char **const lists[] = {&request.nodes, &request.excluded, &request.partitions};
    for (size_t i = 0; has_request && i < ARRAY_SIZE(counts); i++)
        *counts[i] = (uint32_t)channel_number(order);
    for (size_t i = 0; has_request && i < ARRAY_SIZE(lists); i++)
        *lists[i] = channel_text(order);
    if (order->failed || !job)
        return;
    restore_job(job, admin_comment, has_request ? &request : NULL);
    job_watch_visit(job);
    orders.changed_jobs = true;
}

/* Returns false if the order has to wait. */
static bool obey_on_jobs(enum channel_kind kind, struct channel_reader *order)
{
    bool schedules = !own_scheduler_is_running() && !cluster_is_federated();
    if (kind == ORDER_START && schedules)
        return obey_start(order);
    if (kind == ORDER_ASK)
        obey_ask(order);
    else if (kind == ORDER_START)
        report_result(result_of(OUTCOME_NOT_TRIED, "Slurm's own scheduler is in charge"));
    else if (kind == ORDER_NOTE && schedules)
        obey_note(order);
    else if (kind == ORDER_HOLD)
        obey_hold(order);
    else if (kind == ORDER_RESTORE)
        obey_restore(order);
    return true;
}

static void end_turn(void)
{
    if (orders.changed_jobs)
        last_job_update = time(NULL);
    if (orders.changed_nodes)
        last_node_update = time(NULL);
    job_locks_release();
    if (orders.changed_jobs)
        schedule_job_save();
    if (orders.changed_nodes)
        schedule_node_save();
    orders.changed_jobs = orders.changed_nodes = false;
}

bool orders_advance(void)
{
    enum channel_kind kind;
    struct channel_reader order;
    bool locked = launch_is_waiting() && job_locks_take();
    if (locked)
        launch_send(true);
    bool goes_on = !locked || job_locks_have_time();
    while (goes_on && bridge_peek_order(&kind, &order)) {
        if (kind == ORDER_STAND_IN) {
            orders.wants_own_scheduler = channel_number(&order);
            goes_on = false; /* the change is made with no lock held */
        } else if (kind == ORDER_VICTIMS) {
            preempt_take_victims(&order);
        } else if (kind == ORDER_CONFIRM) {
            report_result(result_of(OUTCOME_DONE, ""));
        } else if (kind != ORDER_ALIVE) {
            locked = locked || job_locks_take();
            if (locked && !obey_on_jobs(kind, &order))
                break;
            if (!locked && (kind == ORDER_START || kind == ORDER_ASK))
                report_result(result_of(OUTCOME_NOT_TRIED, "slurmctld takes no orders now"));
            goes_on = !locked || job_locks_have_time();
        }
        bridge_finish_order();
    }
    bool has_more = bridge_peek_order(&kind, &order);
    if (locked) {
        launch_send(has_more && kind == ORDER_START);
        end_turn();
    }
    return has_more;
}

bool orders_want_own_scheduler(void)
{
    return orders.wants_own_scheduler;
}

void orders_reset(void)
{
    preempt_forget_victims();
    memset(&orders, 0, sizeof orders);
}
