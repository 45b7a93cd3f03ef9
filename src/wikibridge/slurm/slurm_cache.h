/* slurm_cache.h - keeps a copy of slurmctld's state current, without ever costing it much.
 *
 * Loads go one at a time, so a later one never shows an earlier state. load_rate.h times them. */
#ifndef WIKIBRIDGE_SLURM_SLURM_CACHE_H
#define WIKIBRIDGE_SLURM_SLURM_CACHE_H

#include "wikibridge/common/backend.h"
#include "wikibridge/slurm/slurm_load.h"

struct slurm_cache;

struct cache_listener {
    /* Given the parts that a load brought. Returns whether any differs. */
    bool (*on_fresh)(const struct slurm_load *load);
    /* Called after each load that succeeded, when the state is complete again. */
    void (*on_loaded)(void);
};

struct slurm_cache *slurm_cache_create(struct cache_listener listener);

/* Its parts are NULL until a load has succeeded, and may be replaced by each later one. */
const struct slurm_state *slurm_cache_state(const struct slurm_cache *cache);
bool slurm_cache_is_failing(const struct slurm_cache *cache);

/* Whether every change will be passed to the next three functions. */
void slurm_cache_follow_plugin(struct slurm_cache *cache, bool follows);
void slurm_cache_job_changed(struct slurm_cache *cache, uint32_t job_number);
/* `scope` is LOAD_NODES or LOAD_TABLES. */
void slurm_cache_parts_changed(struct slurm_cache *cache, unsigned scope);
/* Returns the node, or NULL if it has not been loaded yet. */
const struct node_entry *slurm_cache_set_node_state(struct slurm_cache *cache, const char *name,
                                                    uint32_t state);
void slurm_cache_reconfigured(struct slurm_cache *cache);

/* An order has been carried out, so no load that has already begun will do for a refresh. */
void slurm_cache_order_done(struct slurm_cache *cache);

/* As in struct bridge_backend. It also calls `done` if slurmctld hangs. */
void slurm_cache_refresh(struct slurm_cache *cache, bool recent_will_do, refresh_handler *done,
                         void *context);

#endif
