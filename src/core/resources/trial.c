#include "core/resources/trial.h"

struct trial cluster_begin(struct cluster *cluster)
{
    struct trials *trials = &cluster->trials;
    struct trial trial = {trials->log.length, trials->open_id, trials->index_uses,
                          trials->changed_count, cluster->release_generation};
    trials->open_id = ++trials->last_id;
    trials->log.recording = true;
    return trial;
}

void trial_save_node(struct cluster *cluster, uint32_t node)
{
    struct trials *trials = &cluster->trials;
    struct node_state *node_state = &cluster->node_states[node];
    if (!trials->open_id || node_state->saved_by_trial == trials->open_id)
        return;
    const struct profile *profile = &node_state->profile;
    undo_log_save(&trials->log, profile->cells,
                  (size_t)profile->steps * profile->width * sizeof *profile->cells);
    TRIAL_SAVE(cluster, *node_state);
    TRIAL_SAVE(cluster, cluster->versions[node]);
    TRIAL_SAVE(cluster, cluster->owners[node]);
    node_state->saved_by_trial = trials->open_id;
    *APPEND(trials->changed_nodes, trials->changed_count) = node;
}

void cluster_commit(struct cluster *cluster, const struct trial *trial)
{
    struct trials *trials = &cluster->trials;
    trials->open_id = trial->outer_id;
    if (trials->open_id)
        return;
    trials->log.recording = false;
    trials->log.length = 0;
    trials->changed_count = 0;
}

void cluster_rollback(struct cluster *cluster, const struct trial *trial)
{
    struct trials *trials = &cluster->trials;
    undo_log_rewind(&trials->log, trial->log_length);
    if (trials->index_uses == trial->index_uses) {
        cluster->release_generation = trial->release_generation;
    } else {
        /* The search indexes are too large to save, and they may have read a node while the trial
         * had filled it. To them, the rollback frees resources on every node that was changed. */
        for (uint32_t i = trial->changed_count; i < trials->changed_count; i++)
            trial_note_release(cluster, trials->changed_nodes[i]);
    }
    trials->changed_count = trial->changed_count;
    cluster_commit(cluster, trial);
}
