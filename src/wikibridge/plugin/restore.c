#include "wikibridge/plugin/restore.h"

#include "wikibridge/channel/channel.h"

/* Release 0.1 gave each job that it started a priority above this. */
#define OLD_START_PRIORITY UINT32_C(0xffff0000)

static int is_old_license(void *license, __attribute__((unused)) void *nothing)
{
    return !xstrcasecmp(((licenses_t *)license)->name, OLD_LICENSE);
}

static void remove_license(job_record_t *job)
{
    char *all = job->licenses, *rest = all;
    job->licenses = NULL;
    for (const char *item; (item = strsep(&rest, ",;"));) {
        size_t length = strcspn(item, ":=");
        if (*item && (length != strlen(OLD_LICENSE) || xstrncasecmp(item, OLD_LICENSE, length)))
            xstrfmtcat(job->licenses, "%s%s", job->licenses ? "," : "", item);
    }
    xfree(all);
    if (job->license_list)
        list_delete_all(job->license_list, is_old_license, NULL);
    if (!job->licenses)
        FREE_NULL_LIST(job->license_list);
}

static void set_nodes(char **names, bitstr_t **bitmap, const char *wanted)
{
    xfree(*names);
    FREE_NULL_BITMAP(*bitmap);
    if (!*wanted)
        return;
    *names = xstrdup(wanted);
#if SLURM_SINCE(24, 11)
    node_name2bitmap(*names, true, bitmap, NULL);
#else
    node_name2bitmap(*names, true, bitmap);
#endif
}

/* The job was narrowed to one of its partitions, which a running job must keep in front. */
static void set_partitions(job_record_t *job, const char *wanted)
{
    if (!strchr(wanted, ',') || !job->part_ptr)
        return;
    list_t *partitions = list_create(NULL);
    char *names = xstrdup(wanted), *rest = names;
    for (char *name; (name = strsep(&rest, ","));) {
        part_record_t *partition = find_part_record(name);
        if (partition)
            list_append(partitions, partition);
    }
    xfree(names);
    if (list_count(partitions) < 2) {
        FREE_NULL_LIST(partitions);
        return;
    }
    forget_partition_priorities(job);
    FREE_NULL_LIST(job->part_ptr_list);
    job->part_ptr_list = partitions;
    xfree(job->partition);
    job->partition = xstrdup(wanted);
    if (!IS_JOB_PENDING(job))
        rebuild_job_part_list(job);
}

static void set_request(job_record_t *job, const struct own_request *request)
{
    job_details_t *details = job->details;
    /* A job that gave no number of tasks has none in Slurm, and showed its nodes instead. */
    if (details->num_tasks)
        details->num_tasks = request->tasks;
    details->min_nodes = request->min_nodes;
    details->max_nodes = request->max_nodes;
    details->min_cpus = details->orig_min_cpus = request->cpus;
    details->pn_min_cpus = details->orig_pn_min_cpus = request->cpus_per_node;
    details->nice = (uint32_t)((int64_t)NICE_OFFSET + request->nice);
    set_nodes(&details->req_nodes, &details->req_node_bitmap, request->nodes);
    set_nodes(&details->exc_nodes, &details->exc_node_bitmap, request->excluded);
    set_partitions(job, request->partitions);
}

/* Slurm took each change for an operator's, and has since skipped the job's limits on them. */
static void subject_to_limits(job_record_t *job)
{
    const int changed[] = {TRES_ARRAY_CPU, TRES_ARRAY_NODE};
    for (size_t i = 0; job->limit_set.tres && i < ARRAY_SIZE(changed); i++) {
        if (job->limit_set.tres[changed[i]] == ADMIN_SET_LIMIT)
            job->limit_set.tres[changed[i]] = 0;
    }
}

void restore_job(job_record_t *job, const char *admin_comment, const struct own_request *request)
{
    if (IS_JOB_FINISHED(job) && !job->details)
        return;
    remove_license(job);
    xfree(job->admin_comment);
    job->admin_comment = *admin_comment ? xstrdup(admin_comment) : NULL;
    if (!request || !job->details)
        return;
    set_request(job, request);
    subject_to_limits(job);
    /* job_set_req_tres prefers what the job holds to what it asked for. */
    uint32_t total_cpus = job->total_cpus, node_cnt = job->node_cnt;
    job->total_cpus = job->node_cnt = 0;
    job_set_req_tres(job, false);
    job->total_cpus = total_cpus;
    job->node_cnt = node_cnt;
    /* A suspended job has priority 0, and is given a new one when it resumes. */
    if (job->priority > OLD_START_PRIORITY || IS_JOB_SUSPENDED(job))
        job->direct_set_prio = 0;
    if (job->priority && !job->direct_set_prio)
        set_job_prio(job);
}
