/* Times the planner alone on a seeded workload, and prints the figures as JSON.
 *
 *     planner [WORKLOAD OPTIONS] [PASSES [MORE POLICY]]
 *
 * Times are of CPU, and the least over the passes. */
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <zlib.h>

#include <wikisched/config/config.h>
#include <wikisched/core/check.h>
#include <wikisched/core/explain.h>

#include "workload.h"

#ifdef NAIVE
#include "unit/core/support/naive.h"
#define plan_create plan_naively
#endif

#define SOME_TIME INT64_C(1800000000)

enum {
    JOBS_EXPLAINED = 100
};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static double time_check(const struct plan *plan)
{
    struct text complaint = {0};
    uint32_t job;
    double begun = cpu_seconds();
    if (!plan_check(plan, &complaint, &job)) {
        fprintf(stderr, "the checker rejects the plan: %s\n", complaint.data);
        exit(1);
    }
    return cpu_seconds() - begun;
}

/* The mean over jobs from all along the queue. */
static double time_explanations(struct plan *plan)
{
    double begun = cpu_seconds();
    for (uint64_t i = 0; plan->queue_length && i < JOBS_EXPLAINED; i++) {
        struct arena arena = {0};
        plan_explain(plan, plan->queue[i * plan->queue_length / JOBS_EXPLAINED], true, &arena);
        arena_clear(&arena);
    }
    return (cpu_seconds() - begun) / JOBS_EXPLAINED;
}

/* Of every verdict, place in the queue, time, reason and map. */
static unsigned long digest(const struct plan *plan)
{
    unsigned long sum = 0;
    for (uint32_t i = 0; i < plan->snapshot->job_count; i++) {
        const struct decision *decision = &plan->decisions[i];
        const int64_t facts[] = {decision->kind, decision->position, decision->time,
                                 decision->reason.code};
        sum = crc32_z(sum, (const Bytef *)facts, sizeof facts);
        if (decision->map.count)
            sum = crc32_z(sum, (const Bytef *)decision->map.shares,
                          decision->map.count * sizeof *decision->map.shares);
    }
    return sum;
}

static void print_outcome(const struct plan *plan)
{
    const struct snapshot *snapshot = plan->snapshot;
    uint32_t verdicts[DECISION_PREEMPT + 1] = {0}, reasons[REASON_CODES] = {0};
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        verdicts[plan->decisions[i].kind]++;
        reasons[plan->decisions[i].reason.code]++;
    }
    printf(
        "\"running\": %u, \"starts\": %u, \"promises\": %u, \"last_job\": \"%s\", \"reasons\": {",
        verdicts[DECISION_NONE], verdicts[DECISION_START], verdicts[DECISION_RESERVE],
        plan->decisions[snapshot->job_count - 1].map.count ? "placed" : "waits");
    const char *separator = "";
    for (int code = REASON_NONE + 1; code < REASON_CODES; code++)
        if (reasons[code]) {
            printf("%s\"%s\": %u", separator, reason_name(code), reasons[code]);
            separator = ", ";
        }
    printf("}");
}

int main(int argc, char **argv)
{
    struct workload workload;
    int operand = workload_read_options(&workload, argc, argv);
    long passes = operand < argc ? strtol(argv[operand], NULL, 10) : 1;
    char *policy = workload_policy(&workload);
    char *text = xasprintf("%s%s\n", policy, operand + 1 < argc ? argv[operand + 1] : "");
    struct config *config = config_parse("policy", text);
    free(text);
    free(policy);
    if (config->error_count) {
        config_print_diagnostics(config, false, stderr);
        return 1;
    }

    struct snapshot *snapshot = workload_snapshot(&workload, SOME_TIME);
    struct plan *plan = NULL;
    double planning = INFINITY, checking = INFINITY;
    do {
        plan_destroy(plan);
        double begun = cpu_seconds();
        plan = plan_create(snapshot, &config->policy);
        planning = fmin(planning, cpu_seconds() - begun);
        checking = fmin(checking, time_check(plan));
    } while (--passes > 0);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"plan_seconds\": %.4f, \"check_seconds\": %.4f, \"explain_seconds\": %.4f, "
           "\"peak_mb\": %ld, ",
           planning, checking, time_explanations(plan), usage.ru_maxrss / 1024);
    printf("\"digest\": \"%08lx\", ", digest(plan));
    print_outcome(plan);
    puts("}");

    plan_destroy(plan);
    snapshot_destroy(snapshot);
    config_destroy(config);
    return 0;
}
