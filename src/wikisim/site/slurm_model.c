#include "wikisim/site/slurm_model.h"

#include <math.h>
#include <stdlib.h>

#include "wikisim/site/share_tree.h"

struct totals {
    double cpus, memory_mb, gpus, nodes;
};

/* What does not change while a job waits. */
struct job_facts {
    uint32_t association; /* its id, or 0 */
    double fixed_points, usage_per_second;
    int64_t charged_until;
};

struct model {
    struct slurmctld_model hooks;
    const struct site *site;
    struct job_facts *facts; /* by index in the workload */
    struct share_tree *tree;
    int64_t updated;   /* when the priorities last were */
    bool has_news;     /* since backfill last ran */
    int64_t news_time; /* of the first of them, or 0 */
    bool backfills;    /* in this pass */
    struct config *main_scheduler, *backfill;
};

static void add_node(struct totals *totals, const struct snapshot *snapshot,
                     const struct node *node)
{
    struct arena arena = {0};
    totals->cpus += node->cpus;
    totals->memory_mb += node->memory_mb;
    totals->gpus +=
        (double)gres_total(gres_parse(&arena, snapshot_text(snapshot, node->gres)), "gpu", "");
    totals->nodes++;
    arena_clear(&arena);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? fmin(part / whole, 1) : 0;
}

static double size_factor(const struct priority_settings *settings, const struct trace_job *job,
                          const struct totals *cluster)
{
    double nodes = fmax(job->nodes, 1);
    double factor = settings->size_is_by_time
                        ? ratio(fmax(job->cpus, nodes * cluster->cpus / cluster->nodes) /
                                    fmax((double)job->limit_seconds / 60, 1),
                                cluster->cpus)
                        : (ratio(nodes, cluster->nodes) + ratio(job->cpus, cluster->cpus)) / 2;
    return settings->favors_small ? 1 - factor : factor;
}

static double tres_points(const struct priority_settings *settings, const struct trace_job *job,
                          const struct totals *partition)
{
    double memory_mb = (double)job->memory_per_node_mb * fmax(job->nodes, 1) +
                       (double)job->memory_per_cpu_mb * job->cpus;
    return settings->cpu_weight * ratio(job->cpus, partition->cpus) +
           settings->memory_weight * ratio(memory_mb, partition->memory_mb) +
           settings->gpu_weight * ratio(job->gpus, partition->gpus) +
           settings->node_weight * ratio(job->nodes, partition->nodes);
}

static double largest(const uint32_t *values, uint32_t count)
{
    double most = 0;
    for (uint32_t i = 0; i < count; i++)
        most = fmax(most, values[i]);
    return most;
}

static void find_facts(struct model *model, const struct snapshot *snapshot,
                       const struct workload *workload)
{
    const struct site *site = model->site;
    const struct priority_settings *settings = &site->priority;
    const struct accounting *accounting = &snapshot->accounting;
    struct totals cluster = {0}, *totals = xcalloc(snapshot->partition_count, sizeof *totals);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        add_node(&cluster, snapshot, &snapshot->nodes[i]);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        for (uint32_t j = 0; j < snapshot->partitions[i].node_count; j++)
            add_node(&totals[i], snapshot, &snapshot->nodes[snapshot->partitions[i].nodes[j]]);
    double top_partition = largest(site->partition_priorities, snapshot->partition_count);
    double top_association = largest(site->association_priorities, accounting->association_count);
    double top_qos = 0;
    for (uint32_t i = 0; i < accounting->qos_count; i++)
        top_qos = fmax(top_qos, accounting->qos[i].priority);

    /* Searching for an association is slow, and most jobs are like their owner's last one. */
    const struct trace_job **last = xcalloc(names_count(snapshot->names), sizeof *last);
    for (uint32_t i = 0; i < workload->job_count; i++) {
        const struct trace_job *job = &workload->jobs[i], *like = last[job->user];
        struct job_facts *facts = &model->facts[i];
        if (like && like->account == job->account && like->partition == job->partition) {
            facts->association = model->facts[like - workload->jobs].association;
        } else {
            const struct association *own =
                accounting_association_for(accounting, job->user, job->account, job->partition);
            facts->association = own ? own->id : 0;
        }
        last[job->user] = job;
        const struct slurm_qos *qos = accounting_qos(accounting, job->qos);
        facts->usage_per_second =
            (job->billing ? job->billing : job->cpus) * (qos ? qos->usage_factor : 1);
        facts->fixed_points = settings->size_weight * size_factor(settings, job, &cluster) +
                              settings->qos_weight * ratio(qos ? qos->priority : 0, top_qos);
        if (facts->association)
            facts->fixed_points +=
                settings->association_weight *
                ratio(site->association_priorities[facts->association - 1], top_association);
        for (uint32_t j = 0; j < snapshot->partition_count; j++)
            if (snapshot->partitions[j].name == job->partition)
                facts->fixed_points += tres_points(settings, job, &totals[j]) +
                                       settings->partition_weight *
                                           ratio(site->partition_priorities[j], top_partition);
    }
    free(last);
    free(totals);
}

static struct job_facts *facts_of(const struct model *model, const struct job *job)
{
    return &model->facts[job_id_number(job->id) - 1];
}

static void set_priority(void *context, struct job *job)
{
    struct model *model = context;
    const struct priority_settings *settings = &model->site->priority;
    const struct job_facts *facts = facts_of(model, job);
    double waited = fmax((double)(model->updated - job->submit_time), 0);
    double age = settings->max_age_seconds ? ratio(waited, (double)settings->max_age_seconds) : 1;
    double points = facts->fixed_points + settings->age_weight * age;
    if (facts->association)
        points +=
            settings->fairshare_weight * share_tree_factor(model->tree, facts->association - 1);
    job->association = facts->association;
    model->has_news = true;
    job->slurm_priority = (uint32_t)fmin(fmax(points, 1), UINT32_MAX);
}

static void charge(struct model *model, const struct job *job, int64_t now)
{
    struct job_facts *facts = facts_of(model, job);
    if (!facts->association || !job->start_time)
        return;
    int64_t since = facts->charged_until > job->start_time ? facts->charged_until : job->start_time;
    share_tree_charge(model->tree, facts->association - 1,
                      (double)(now - since) * facts->usage_per_second);
    facts->charged_until = now;
}

static int64_t advance(void *context, struct snapshot *snapshot)
{
    struct model *model = context;
    const struct priority_settings *settings = &model->site->priority;
    for (uint32_t i = 0; i < snapshot->job_count && !model->has_news; i++)
        model->has_news = snapshot->jobs[i].state == JOB_FINISHED && snapshot->jobs[i].end_time;
    if (model->has_news && !model->news_time)
        model->news_time = snapshot->now;
    if (!snapshot->slurm.weight_sum)
        return TIME_NEVER;
    int64_t now = snapshot->now, period = settings->period_seconds;
    bool is_due = now / period != model->updated / period;
    if (is_due && settings->half_life_seconds)
        share_tree_decay(model->tree, exp2((double)(model->updated - now) /
                                           (double)settings->half_life_seconds));
    for (const struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
         job++)
        if (job->state == JOB_FINISHED ? job->end_time == now : is_due && job->state == JOB_RUNNING)
            charge(model, job, now);
    if (is_due) {
        model->updated = now;
        if (settings->fairshare_weight > 0)
            share_tree_update(model->tree, settings);
        for (struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
             job++)
            if (job->state == JOB_PENDING)
                set_priority(model, job);
    }
    return now - now % period + period;
}

/* Times are whole seconds. What happens in the very second of a cycle is as often too late for it
 * as not. */
static const struct policy *policy_at(void *context, int64_t now)
{
    struct model *model = context;
    int64_t interval = model->site->backfill_seconds;
    model->backfills =
        interval && now % interval == 0 && (model->news_time != now || now / interval % 2 == 0);
    return &(model->backfills ? model->backfill : model->main_scheduler)->policy;
}

/* Backfill is the costly one, so it is asked for only if a job within its reach would fit now. */
static int64_t restrict_plan(void *context, struct plan *plan)
{
    struct model *model = context;
    const struct snapshot *snapshot = plan->snapshot;
    int64_t now = snapshot->now, interval = model->site->backfill_seconds, tested = 0;
    bool backfills = model->backfills, has_chance = false;
    for (uint32_t place = 0; place < plan->queue_length; place++) {
        struct decision *decision = &plan->decisions[plan->queue[place]];
        bool is_reached = tested < snapshot->slurm.bf_max_job_test;
        if (decision->kind == DECISION_START && backfills && !is_reached) {
            decision->kind = DECISION_WAIT;
            decision->reason.code = REASON_PRIORITY;
        }
        has_chance |= is_reached && decision->reason.code == REASON_NO_BACKFILL;
        if (decision->kind != DECISION_START && reason_group(decision->reason.code) == GROUP_QUEUED)
            tested += 1 + (int64_t)snapshot->jobs[plan->queue[place]].array_rest;
    }
    model->has_news &= !backfills;
    model->news_time = backfills ? 0 : model->news_time;
    /* The main scheduler starts jobs in other partitions that backfill did not reach. */
    if (backfills)
        return tested >= snapshot->slurm.bf_max_job_test && interval > 1 ? now + 1 : TIME_NEVER;
    return has_chance && model->has_news && interval ? now - now % interval + interval : TIME_NEVER;
}

struct slurmctld_model *slurm_model_create(const struct site *site, const struct snapshot *snapshot,
                                           const struct workload *workload, bool schedules)
{
    struct model *model = xcalloc(1, sizeof *model);
    *model = (struct model){
        .hooks = {model, set_priority, advance, schedules ? policy_at : NULL,
                  schedules ? restrict_plan : NULL},
        .site = site,
        .facts = xcalloc(workload->job_count, sizeof *model->facts),
        .tree = share_tree_create(&snapshot->accounting),
        .main_scheduler = config_parse("main", "BACKFILLPOLICY NONE\nRESERVATIONPOLICY NEVER"),
        .backfill = config_parse("backfill", ""),
    };
    model->backfill->policy.reserves_whole_nodes = true;
    find_facts(model, snapshot, workload);
    return &model->hooks;
}

void slurm_model_destroy(struct slurmctld_model *hooks)
{
    struct model *model = hooks->context;
    share_tree_destroy(model->tree);
    free(model->facts);
    config_destroy(model->main_scheduler);
    config_destroy(model->backfill);
    free(model);
}
