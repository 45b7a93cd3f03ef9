#include "wikisim/report/summary.h"

#include <math.h>
#include <stdlib.h>

/* Keeps jobs that fail at once from ruling the mean slowdown. */
#define SHORTEST_RUN_SECONDS 10

/* Added to both sides when an estimate is compared with a wait. Nobody minds a bound of 5 minutes
 * on a wait of 10 seconds. */
#define ESTIMATE_SPARE_SECONDS 600

int64_t wait_seconds(const struct trace_job *job, const struct sim_outcome *outcome)
{
    return outcome->end_time - job->submit_time - outcome->run_seconds;
}

double bounded_slowdown(const struct trace_job *job, const struct sim_outcome *outcome)
{
    return fmax(1, (double)(outcome->end_time - job->submit_time) /
                       fmax((double)outcome->run_seconds, SHORTEST_RUN_SECONDS));
}

uint32_t size_class_most(uint32_t size_class)
{
    return UINT32_C(1) << size_class;
}

uint32_t size_class_least(uint32_t size_class)
{
    return size_class_most(size_class) / 2 + 1;
}

static uint32_t size_key(const struct trace_job *job)
{
    uint32_t size_class = 0;
    while (size_class_most(size_class) < job->cpus)
        size_class++;
    return size_class;
}

static uint32_t user_key(const struct trace_job *job)
{
    return job->user;
}

static uint32_t partition_key(const struct trace_job *job)
{
    return job->partition;
}

static uint32_t account_key(const struct trace_job *job)
{
    return job->account;
}

static uint32_t same_key(const struct trace_job *job)
{
    (void)job;
    return 0;
}

struct wait {
    int64_t seconds;
    uint32_t job;
};

struct source {
    const struct workload *workload;
    const struct sim_outcome *outcomes;
    struct wait *waits; /* of the jobs that ran, shortest first */
    uint32_t wait_count;
    double capacity; /* CPU-seconds */
    uint64_t cpus;
};

struct tally {
    struct summary_group group;
    double cpu_seconds_asked;
    uint32_t jobs_run, jobs_added, wide_jobs;
    double *bound_ratios;
    uint32_t estimate_count;
};

/* By nearest rank. */
static bool is_percentile(const struct tally *tally, uint32_t percent)
{
    return tally->jobs_added == ((uint64_t)tally->jobs_run * percent + 99) / 100;
}

static double ratio_to_wait(int64_t estimate, const struct trace_job *job,
                            const struct sim_outcome *outcome)
{
    return (double)(estimate - job->submit_time + ESTIMATE_SPARE_SECONDS) /
           (double)(outcome->first_start_time - job->submit_time + ESTIMATE_SPARE_SECONDS);
}

/* A job that had to wait but was given no bound counts as a miss. */
static void add_estimate(struct tally *tally, const struct trace_job *job,
                         const struct sim_outcome *outcome)
{
    double *figures = tally->group.figures;
    figures[FIGURE_ESTIMATES]++;
    if (!outcome->start_bound)
        return;
    double likely = ratio_to_wait(outcome->likely_start, job, outcome);
    figures[FIGURE_HIT_RATE] += outcome->first_start_time <= outcome->start_bound;
    figures[FIGURE_LIKELY_RATE] += likely >= 0.5 && likely <= 2;
    *APPEND(tally->bound_ratios, tally->estimate_count) =
        ratio_to_wait(outcome->start_bound, job, outcome);
}

/* Jobs must come shortest wait first. */
static void add_job(struct tally *tally, const struct trace_job *job,
                    const struct sim_outcome *outcome, uint64_t cluster_cpus)
{
    double *figures = tally->group.figures, wait = (double)wait_seconds(job, outcome);
    tally->jobs_added++;
    if (is_percentile(tally, 50))
        figures[FIGURE_MEDIAN_WAIT] = wait;
    if (is_percentile(tally, 95))
        figures[FIGURE_P95_WAIT] = wait;
    figures[FIGURE_MAX_WAIT] = wait;
    figures[FIGURE_JOBS]++;
    figures[FIGURE_MEAN_WAIT] += wait;
    figures[FIGURE_SLOWDOWN] += bounded_slowdown(job, outcome);
    figures[FIGURE_UTILIZATION] += (double)outcome->cpus * (double)outcome->run_seconds;
    if (4 * (uint64_t)job->cpus > cluster_cpus) {
        figures[FIGURE_WIDE_WAIT] += wait;
        tally->wide_jobs++;
    }
    figures[FIGURE_BACKFILLED] += outcome->backfilled;
    figures[FIGURE_PROMISES] += outcome->first_promise != 0;
    figures[FIGURE_LATE] += outcome->first_promise && outcome->start_time > outcome->first_promise;
    figures[FIGURE_PREEMPTIONS] += outcome->preemptions;
    figures[FIGURE_SPANNING] += outcome->switches > 0;
    figures[FIGURE_SWITCHES] += outcome->switches;
    figures[FIGURE_CANCELLED] += outcome->end_state == END_CANCELLED;
    if (outcome->first_start_time > job->submit_time)
        add_estimate(tally, job, outcome);
}

static int compare_ratios(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Frees the tally's ratios. */
static struct summary_group averaged(struct tally *tally, double capacity)
{
    struct summary_group group = tally->group;
    if (tally->estimate_count) {
        qsort(tally->bound_ratios, tally->estimate_count, sizeof(double), compare_ratios);
        group.figures[FIGURE_BOUND_RATIO] = tally->bound_ratios[(tally->estimate_count - 1) / 2];
        group.figures[FIGURE_HIT_RATE] /= group.figures[FIGURE_ESTIMATES];
        group.figures[FIGURE_LIKELY_RATE] /= group.figures[FIGURE_ESTIMATES];
    }
    free(tally->bound_ratios);
    double jobs = fmax(1, group.figures[FIGURE_JOBS]);
    group.figures[FIGURE_MEAN_WAIT] /= jobs;
    group.figures[FIGURE_WIDE_WAIT] /= fmax(1, tally->wide_jobs);
    group.figures[FIGURE_SLOWDOWN] /= jobs;
    group.figures[FIGURE_SWITCHES] /= fmax(1, group.figures[FIGURE_SPANNING]);
    group.figures[FIGURE_UTILIZATION] /= fmax(1, capacity);
    return group;
}

static int compare_demand(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->cpu_seconds_asked != b->cpu_seconds_asked)
        return a->cpu_seconds_asked > b->cpu_seconds_asked ? -1 : 1;
    return (a->group.key > b->group.key) - (a->group.key < b->group.key);
}

static struct summary_group *group_by(const struct source *source,
                                      uint32_t (*key_of)(const struct trace_job *),
                                      uint32_t key_count, uint32_t *group_count)
{
    const struct trace_job *jobs = source->workload->jobs;
    struct tally *tallies = xcalloc(key_count, sizeof *tallies);
    for (uint32_t i = 0; i < source->workload->job_count; i++) {
        struct tally *tally = &tallies[key_of(&jobs[i])];
        tally->group.key = key_of(&jobs[i]);
        tally->cpu_seconds_asked += (double)jobs[i].cpus * (double)jobs[i].run_seconds;
        tally->jobs_run += source->outcomes[i].end_state != END_NEVER_STARTED;
    }
    for (uint32_t i = 0; i < source->wait_count; i++) {
        uint32_t job = source->waits[i].job;
        add_job(&tallies[key_of(&jobs[job])], &jobs[job], &source->outcomes[job], source->cpus);
    }
    if (key_of != size_key)
        qsort(tallies, key_count, sizeof *tallies, compare_demand);
    struct summary_group *groups = xcalloc(key_count, sizeof *groups);
    *group_count = 0;
    for (uint32_t i = 0; i < key_count; i++)
        if (tallies[i].cpu_seconds_asked > 0)
            groups[(*group_count)++] = averaged(&tallies[i], source->capacity);
    free(tallies);
    return groups;
}

static int compare_waits(const void *left, const void *right)
{
    const struct wait *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return (a->job > b->job) - (a->job < b->job);
}

void summarize(struct summary *summary, const struct simulation *simulation,
               const struct workload *workload, const struct sim_cluster *cluster)
{
    enum {
        SIZE_CLASSES = 32
    };
    *summary = (struct summary){0};
    struct source source = {
        workload, simulation->outcomes, xcalloc(workload->job_count, sizeof(struct wait)), 0,
        0,        cluster->cpus};
    int64_t first_submission = TIME_NEVER, last_end = 0;
    for (uint32_t i = 0; i < workload->job_count; i++) {
        const struct sim_outcome *outcome = &simulation->outcomes[i];
        if (outcome->end_state == END_NEVER_STARTED) {
            summary->never_started[outcome->reason]++;
            continue;
        }
        source.waits[source.wait_count++] =
            (struct wait){wait_seconds(&workload->jobs[i], outcome), i};
        if (first_submission == TIME_NEVER)
            first_submission = workload->jobs[i].submit_time;
        if (outcome->end_time > last_end)
            last_end = outcome->end_time;
    }
    source.capacity = (double)cluster->cpus * (double)(last_end - first_submission);
    qsort(source.waits, source.wait_count, sizeof *source.waits, compare_waits);

    uint32_t count;
    struct summary_group *all = group_by(&source, same_key, 1, &count);
    summary->all = *all;
    uint32_t (*const keys[GROUPINGS])(const struct trace_job *) = {size_key, user_key,
                                                                   partition_key, account_key};
    for (unsigned by = 0; by < GROUPINGS; by++)
        summary->groups[by] = group_by(
            &source, keys[by], by == BY_SIZE ? SIZE_CLASSES : names_count(cluster->snapshot->names),
            &summary->group_counts[by]);
    free(all);
    free(source.waits);
    summary->all.figures[FIGURE_STRANDED] = simulation->stranded_gpu_seconds / 3600;
}

void summary_clear(struct summary *summary)
{
    for (unsigned by = 0; by < GROUPINGS; by++)
        free(summary->groups[by]);
    *summary = (struct summary){0};
}
