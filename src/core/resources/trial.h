/* trial.h - trying changes to the cluster, and then keeping them or taking them back.
 *
 * A trial is a transaction. For example, to start two jobs together or not at all:
 *
 *     struct trial trial = cluster_begin(cluster);
 *     for each job: find its nodes with try_start, and allocate them with place_allocate
 *     if both fit: cluster_commit(cluster, &trial), then try_start_record for each job
 *     otherwise:   cluster_rollback(cluster, &trial)
 *
 * A rollback restores allocations, licenses, resume reservations, what decision.h sets, and the
 * caches. It does not restore what try_start_record and priority_resv_make count (limits, the
 * order of nodes, actions), so call those after the commit. To bring more state under trials, call
 * TRIAL_SAVE on it before each change. That does nothing while no trial is open.
 *
 * Trials may be nested, and the inner one must end first. */
#ifndef WIKISCHED_CORE_RESOURCES_TRIAL_H
#define WIKISCHED_CORE_RESOURCES_TRIAL_H

#include "core/resources/node_state.h"

/* How things stood when the trial began. Only trial.c reads it. */
struct trial {
    size_t log_length;
    uint64_t outer_id, index_uses;
    uint32_t changed_count, release_generation;
};

struct trial cluster_begin(struct cluster *cluster);
void cluster_rollback(struct cluster *cluster, const struct trial *trial);
/* Keeps the changes. A rollback of an outer trial still takes them back. */
void cluster_commit(struct cluster *cluster, const struct trial *trial);

#define TRIAL_SAVE(cluster, object)                                                                \
    undo_log_save(&(cluster)->trials.log, &(object), sizeof(__typeof__(object)))

/* Call this before changing a node's state or profile. */
void trial_save_node(struct cluster *cluster, uint32_t node);

/* Call this when resources become free, because cached failures may then be wrong. `node` is
 * NO_NODE for licenses. */
static inline void trial_note_release(struct cluster *cluster, uint32_t node)
{
    cluster->release_generation++;
    if (node != NO_NODE)
        cluster->versions[node].release_generation = cluster->release_generation;
}

#endif
