#include "wikibridge/plugin/priorities.h"

#include <wikisched/base/slurm_limits.h>
#include <wikisched/base/slurm_policy.h>

#include "wikibridge/plugin/bridge_process.h"

/* One for each pair of a partition and a QOS, in the order of the job's lists. */
static const uint32_t *priority_array(const job_record_t *job)
{
#if SLURM_SINCE(25, 5)
    return job->prio_mult ? job->prio_mult->priority_array : NULL;
#elif SLURM_SINCE(24, 5)
    return job->part_prio ? job->part_prio->priority_array : NULL;
#else
    return job->priority_array;
#endif
}

/* NULL if all the job's partitions have the job's own priority. The caller frees the result. */
static char *list_by_partition(const job_record_t *job)
{
    const uint32_t *priorities = priority_array(job);
    if (!priorities || !job->part_ptr_list || job->direct_set_prio)
        return NULL;
    size_t choices = qos_choices(job) ? (size_t)MAX(list_count(qos_choices(job)), 1) : 1;
    /* After the job's lists have changed, the array may still have its old length. */
    if (xsize((void *)priorities) / sizeof *priorities <
        choices * (size_t)list_count(job->part_ptr_list))
        return NULL;
    char *list = NULL;
    bool differs = false;
    list_itr_t *partitions = list_iterator_create(job->part_ptr_list);
    for (const part_record_t *partition; (partition = list_next(partitions));) {
        uint32_t best = 0;
        for (size_t i = 0; i < choices; i++, priorities++)
            best = MAX(best, *priorities);
        differs |= best && best != job->priority;
        if (best)
            xstrfmtcat(list, "%s%s=%u", list ? "," : "", partition->name, best);
    }
    list_iterator_destroy(partitions);
    if (!differs)
        xfree(list);
    return list;
}

static int64_t points(double factor)
{
    return factor > -1e15 && factor < 1e15 ? (int64_t)factor : 0;
}

static void read_factors(const job_record_t *job, int64_t *factors)
{
    if (!job->prio_factors || job->direct_set_prio)
        return;
    factors[SLURM_FACTOR_age] = points(job->prio_factors->priority_age);
    factors[SLURM_FACTOR_association] = points(job->prio_factors->priority_assoc);
    factors[SLURM_FACTOR_fairshare] = points(job->prio_factors->priority_fs);
    factors[SLURM_FACTOR_job_size] = points(job->prio_factors->priority_js);
    factors[SLURM_FACTOR_partition] = points(job->prio_factors->priority_part);
    factors[SLURM_FACTOR_qos] = points(job->prio_factors->priority_qos);
    if (job->prio_factors->priority_site)
        factors[SLURM_FACTOR_site] = (int64_t)job->prio_factors->priority_site - NICE_OFFSET;
    double tres = 0;
    for (uint32_t i = 0; job->prio_factors->priority_tres && i < job->prio_factors->tres_cnt; i++)
        tres += job->prio_factors->priority_tres[i];
    factors[SLURM_FACTOR_tres] = points(tres);
}

/* Slurm's API does not show these. */
static uint64_t limit_exemptions(const job_record_t *job)
{
    const uint16_t *tres = job->limit_set.tres;
    return (job->limit_set.time == ADMIN_SET_LIMIT ? EXEMPT_FROM_TIME : 0) |
           (job->limit_set.time || job->time_limit == NO_VAL ? EXEMPT_FROM_MAX_WALL : 0) |
           (tres && tres[TRES_ARRAY_CPU] == ADMIN_SET_LIMIT ? EXEMPT_FROM_CPU : 0) |
           (tres && tres[TRES_ARRAY_NODE] == ADMIN_SET_LIMIT ? EXEMPT_FROM_NODE : 0) |
           (tres && tres[TRES_ARRAY_MEM] == ADMIN_SET_LIMIT ? EXEMPT_FROM_MEMORY : 0);
}

void priority_report_gone(uint32_t number, uint64_t reported)
{
    if (!reported)
        return;
    bridge_report(REPORT_PRIORITY);
    bridge_report_number(number);
    bridge_report_number(0);
}

void priority_report_change(const job_record_t *job, uint64_t *reported)
{
    if (!IS_JOB_PENDING(job) || !job->priority) {
        priority_report_gone(job->job_id, *reported);
        *reported = 0;
        return;
    }
    int64_t factors[SLURM_FACTOR_COUNT] = {0};
    read_factors(job, factors);
    char *by_partition = list_by_partition(job);
    const uint64_t multiplier = UINT64_C(0x100000001b3);
    uint64_t exemptions = limit_exemptions(job), checksum = job->priority | exemptions << 32;
    for (size_t i = 0; i < SLURM_FACTOR_COUNT; i++)
        checksum = checksum * multiplier + (uint64_t)factors[i];
    for (const char *letter = by_partition; letter && *letter; letter++)
        checksum = checksum * multiplier + (unsigned char)*letter;
    checksum += !checksum;
    if (checksum != *reported) {
        *reported = checksum;
        bridge_report(REPORT_PRIORITY);
        bridge_report_number(job->job_id);
        bridge_report_number(job->priority);
        for (size_t i = 0; i < SLURM_FACTOR_COUNT; i++)
            bridge_report_number((uint64_t)factors[i]);
        bridge_report_text(by_partition ? by_partition : "");
        bridge_report_number(exemptions);
    }
    xfree(by_partition);
}
