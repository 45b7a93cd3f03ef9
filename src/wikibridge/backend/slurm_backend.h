/* slurm_backend.h - the bridge's backend for a real Slurm. There is one in a process.
 *
 * It reads through libslurm. Starts, notes and holds go to the plugin inside slurmctld, and all
 * other orders through libslurm again. */
#ifndef WIKIBRIDGE_BACKEND_SLURM_BACKEND_H
#define WIKIBRIDGE_BACKEND_SLURM_BACKEND_H

#include "wikibridge/common/backend.h"
#include "wikibridge/slurm/slurm_config.h"

struct backend_status {
    const struct slurm_config *config; /* valid until the loop runs on */
    bool takes_orders;
    uint32_t controller_index; /* of this host among the SlurmctldHost lines */
    bool is_current;           /* slurmctld answers, and the records may be served */
};

struct backend_options {
    const char *slurm_conf; /* may be NULL unless supervised */
    bool supervised;        /* standard input is the plugin's channel */
    struct record_sink sink;
    /* Called before the cluster's record is put, and after each load. */
    void (*on_status)(const struct backend_status *status);
    void (*on_reconfigured)(void);
};

const struct bridge_backend *slurm_backend_open(const struct backend_options *options);

/* The configuration is NULL until slurmctld has answered. */
struct backend_status slurm_backend_status(void);

#endif
