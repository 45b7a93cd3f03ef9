#include "wikibridge/plugin/start/questions.h"

#include <inttypes.h>

#include "wikibridge/plugin/bridge_process.h"
#include "wikibridge/plugin/job_locks.h"
#include "wikibridge/plugin/start/selector.h"
#include "wikibridge/plugin/start/start.h"

struct question {
    job_record_t *job;
    uint64_t wanted;
    bool wants_unfit;
    bitstr_t *free_now, *all;
    struct node_sequence order; /* of the nodes that are up */
    bool has_choice, could_run;
};

/* A node that Slurm has lost since the plan is left out. */
static void read_nodes(struct channel_reader *order, struct question *question)
{
    question->free_now = bit_alloc(node_record_count);
    question->all = bit_alloc(node_record_count);
    question->order.items = xcalloc((size_t)node_record_count, sizeof *question->order.items);
    while (order->next < order->end && !order->failed) {
        uint64_t offer = channel_number(order);
        const char *name = channel_text(order);
        node_record_t *node = *name ? find_node_record2((char *)name) : NULL;
        if (!node)
            continue;
        if (offer == CHANNEL_OFFER_NOW)
            bit_set(question->free_now, node->index);
        if (offer == CHANNEL_OFFER_NOW || bit_test(question->all, node->index))
            continue;
        bit_set(question->all, node->index);
        if (offer == CHANNEL_OFFER_LATER)
            question->order.items[question->order.count++] = node->index;
    }
}

/* The selector records its choice only for GRES that are not asked for by the node. */
static char *chosen_gres(const job_record_t *job, const node_record_t *node)
{
    char *text = NULL;
    list_itr_t *each = job->gres_list_req ? list_iterator_create(job->gres_list_req) : NULL;
    for (const gres_state_t *state; each && (state = list_next(each));) {
        const gres_job_state_t *gres = state->gres_data;
        uint64_t count = gres->gres_per_node;
        if (!count && gres->gres_cnt_node_select && (uint32_t)node->index < gres->total_node_cnt)
            count = gres->gres_cnt_node_select[node->index];
        if (count)
            xstrfmtcat(text, "%s%s%s%s:%" PRIu64, text ? "," : "", state->gres_name,
                       gres->type_name ? ":" : "", gres->type_name ? gres->type_name : "", count);
    }
    if (each)
        list_iterator_destroy(each);
    return text;
}

/* Slurm counts only the threads that the job uses, but holds whole cores. */
static uint64_t held_cpus(job_resources_t *resources, const node_record_t *node, uint32_t offset)
{
    bitstr_t *cores = copy_job_resources_node(resources, offset);
    uint64_t cpus =
        cores ? (uint64_t)bit_set_count(cores) * node->cpus / MAX(node->tot_cores, 1) : 0;
    FREE_NULL_BITMAP(cores);
    return MAX(cpus, resources->cpus[offset]);
}

static void report_nodes(enum channel_answer kind, const job_record_t *job, bitstr_t *nodes)
{
    job_resources_t *resources = kind == CHANNEL_ANSWER_NOW ? job->job_resrcs : NULL;
    bridge_report_number(kind);
    bridge_report_number((uint64_t)bit_set_count(nodes));
    uint32_t offset = 0;
    for (bitoff_t index = 0; index < node_record_count; index++) {
        if (!bit_test(nodes, index))
            continue;
        const node_record_t *node = node_record_table_ptr[index];
        bridge_report_text(node->name);
        if (kind != CHANNEL_ANSWER_NOW)
            continue;
        char *gres = resources ? chosen_gres(job, node) : NULL;
        bridge_report_number(resources ? held_cpus(resources, node, offset) : 0);
        bridge_report_number(
            resources && resources->memory_allocated ? resources->memory_allocated[offset] : 0);
        bridge_report_text(gres ? gres : "");
        xfree(gres);
        offset++;
    }
}

/* The choices of one call share no node, so that equal jobs can all start on them. */
static void report_choices(struct question *question, bool fewest)
{
    job_record_t *job = question->job;
    bitstr_t *offered = bit_copy(question->free_now), *nodes;
    for (uint64_t count = 0; count < question->wanted && (count < 2 || job_locks_have_time()) &&
                             (nodes = selector_choose_now(job, offered, fewest));
         count++) {
        report_nodes(CHANNEL_ANSWER_NOW, job, nodes);
        bridge_report_text("");
        question->has_choice = true;
        bit_and_not(offered, nodes);
        FREE_NULL_BITMAP(nodes);
        free_job_resources(&job->job_resrcs);
    }
    FREE_NULL_BITMAP(offered);
}

static bool answer_for_now(job_record_t *job, void *context)
{
    struct question *question = context;
    report_choices(question, false);
    /* The scheduler's limits may not allow as many nodes as the job would take. */
    if (question->has_choice && job->details->max_nodes > job->details->min_nodes)
        report_choices(question, true);
    job_resv_clear_magnetic_flag(job);
    return question->has_choice;
}

static int add_victim(void *item, void *list)
{
    const job_record_t *job = item;
    char **text = list;
    if (job->array_task_id == NO_VAL)
        xstrfmtcat(*text, "%s%u", *text ? "," : "", job->job_id);
    else
        xstrfmtcat(*text, "%s%u_%u", *text ? "," : "", job->array_job_id, job->array_task_id);
    return 0;
}

static bool answer_with_victims(job_record_t *job, void *context)
{
    struct question *question = context;
    list_t *victims = NULL;
    bitstr_t *nodes = selector_choose_victims(job, question->all, &victims);
    job_resv_clear_magnetic_flag(job);
    if (!nodes)
        return false;
    char *text = NULL;
    list_for_each(victims, add_victim, &text);
    report_nodes(CHANNEL_ANSWER_NOW, job, nodes);
    bridge_report_text(text);
    xfree(text);
    FREE_NULL_LIST(victims);
    FREE_NULL_BITMAP(nodes);
    return question->has_choice = true;
}

static int answer_when_idle(void *reservation, void *context)
{
    struct question *question = context;
    job_record_t *job = question->job;
    job->resv_ptr = reservation;
    bitstr_t *nodes = selector_choose_when_idle(job, question->order);
    if (nodes)
        report_nodes(CHANNEL_ANSWER_WHEN_IDLE, job, nodes);
    question->could_run |= nodes || selector_could_run(job, question->all);
    FREE_NULL_BITMAP(nodes);
    return 0;
}

static void answer_with_features(struct question *question, char *features, list_t *feature_list)
{
    job_record_t *job = question->job;
    job->details->features_use = features;
    job->details->feature_list_use = feature_list;
    if (job->resv_list) {
        list_t *reservations = list_shallow_copy(job->resv_list);
        list_for_each(reservations, answer_when_idle, question);
        FREE_NULL_LIST(reservations);
    } else {
        answer_when_idle(job->resv_ptr, question);
    }
}

/* Preferred features are no condition. But Slurm uses them in place of the constraint, so they can
 * make a job run that otherwise could not. */
static void answer_for_later(struct question *question)
{
    job_record_t *job = question->job;
    job_details_t *details = job->details;
    answer_with_features(question, details->features, details->feature_list);
    if (!question->could_run && details->prefer)
        answer_with_features(question, details->prefer, details->prefer_list);
    if (!question->has_choice && !question->could_run)
        bridge_report_number(CHANNEL_ANSWER_NEVER);
    if (!question->wants_unfit)
        return;
    bitstr_t *nodes = selector_unfit_nodes(job, question->all);
    report_nodes(CHANNEL_ANSWER_UNFIT, job, nodes);
    FREE_NULL_BITMAP(nodes);
}

void question_answer(job_record_t *job, part_record_t *partition, struct channel_reader *order)
{
    struct question question = {.job = job};
    question.wanted = channel_number(order);
    question.wants_unfit = channel_number(order);
    read_nodes(order, &question);

    part_record_t *own_partition = job->part_ptr;
    job->part_ptr = partition;
    /* With --time-min, the job fits before a reservation if its least time does. */
    uint32_t time_limit = job->time_limit;
    if (job->time_min && job->time_min != NO_VAL)
        job->time_limit = MIN(time_limit, job->time_min);
    if (bit_ffs(question.free_now) >= 0)
        start_each_variant(job, answer_for_now, &question);
    if (!question.has_choice && slurm_preemption_enabled())
        start_each_variant(job, answer_with_victims, &question);
    answer_for_later(&question);
    job->time_limit = time_limit;
    job->part_ptr = own_partition;

    FREE_NULL_BITMAP(question.free_now);
    FREE_NULL_BITMAP(question.all);
    xfree(question.order.items);
}
