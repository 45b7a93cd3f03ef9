#include "core/sched/slurm_order.h"

#include <stdlib.h>
#include <string.h>

uint32_t slurm_priority_in(const struct cluster *cluster, const struct job *job, name_id partition)
{
    if (!job->partition_priorities)
        return job->slurm_priority;
    const char *name = cluster_text(cluster, partition);
    const char *list = cluster_text(cluster, job->partition_priorities);
    size_t length = strlen(name);
    for (struct text_span item; list_next(&list, &item);)
        if (item.length > length && item.text[length] == '=' && !memcmp(item.text, name, length))
            return (uint32_t)strtoul(item.text + length + 1, NULL, 10);
    return job->slurm_priority;
}

/* Positive if `a` goes first. */
static int compare(const struct pass *pass, const struct job *job, const struct job_partition *a,
                   const struct job_partition *b)
{
    uint64_t level = slurm_order_level(pass, job, a), other = slurm_order_level(pass, job, b);
    if (level != other)
        return COMPARE(level, other);
    uint32_t priority = slurm_priority_in(&pass->cluster, job, a->creds->key.names[CRED_CLASS]);
    uint32_t theirs = slurm_priority_in(&pass->cluster, job, b->creds->key.names[CRED_CLASS]);
    return COMPARE(priority, theirs);
}

bool slurm_order_is_equal(const struct pass *pass, const struct job *job,
                          const struct job_partition *a, const struct job_partition *b)
{
    return compare(pass, job, a, b) == 0;
}

/* The list is short, and its head is not a pointer, so the items trade contents and keep links. */
void slurm_order_sort_partitions(const struct pass *pass, const struct job *job,
                                 struct job_partition *first)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (struct job_partition *item = first; item->next; item = item->next) {
            struct job_partition *next = item->next;
            if (compare(pass, job, item, next) >= 0)
                continue;
            struct job_partition lower = *item;
            lower.next = next->next;
            *item = *next;
            item->next = next;
            *next = lower;
            moved = true;
        }
    }
}
