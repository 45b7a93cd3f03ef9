#include "core/sched/complete_wait.h"

static bool has_a_node_in(const struct partition *partition, const uint64_t *nodes)
{
    for (uint32_t i = 0; i < partition->node_count; i++)
        if (bitmap_has(nodes, partition->nodes[i]))
            return true;
    return false;
}

static void add_nodes(uint64_t *nodes, const struct partition *partition)
{
    for (uint32_t i = 0; i < partition->node_count; i++)
        bitmap_add(nodes, partition->nodes[i]);
}

/* The nodes of the partitions whose jobs are waited for; NULL if there is no such job. */
static uint64_t *nodes_in_flux(struct pass *pass)
{
    const struct snapshot *snapshot = pass->cluster.snapshot;
    uint64_t *nodes = NULL;
    name_id last = NO_NAME;
    for (const struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
         job++) {
        int64_t until = job->end_time + snapshot->slurm.complete_wait_seconds + 1;
        if (job->state != JOB_COMPLETING || until <= snapshot->now)
            continue;
        pass_expect_change(pass, until);
        nodes = nodes ? nodes : cluster_new_bitmap(&pass->cluster);
        for (uint32_t i = 0; job->request.partitions != last && i < snapshot->partition_count; i++)
            if (snapshot->partitions[i].name == job->request.partitions)
                add_nodes(nodes, &snapshot->partitions[i]);
        last = job->request.partitions;
    }
    return nodes;
}

void complete_wait_close_nodes(struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    const struct snapshot *snapshot = cluster->snapshot;
    const uint64_t *in_flux =
        pass->has_completing && snapshot->slurm.complete_wait_seconds ? nodes_in_flux(pass) : NULL;
    if (!in_flux)
        return;
    pass->complete_wait_nodes = cluster_new_bitmap(cluster);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (!snapshot->slurm.complete_wait_is_local ||
            has_a_node_in(&snapshot->partitions[i], in_flux))
            add_nodes(pass->complete_wait_nodes, &snapshot->partitions[i]);
    BITMAP_EACH (node, pass->complete_wait_nodes, cluster->bitmap_words)
        cluster->node_states[node].closed_until =
            max64(cluster->node_states[node].closed_until, cluster->now + 1);
}

bool complete_wait_holds(const struct pass *pass, const struct shape *shape)
{
    for (uint32_t i = 0; pass->complete_wait_nodes && i < pass->cluster.bitmap_words; i++)
        if (pass->complete_wait_nodes[i] & shape->eligible->nodes[i])
            return true;
    return false;
}
