/* restore.h - undoes what release 0.1 wrote into a job.
 *
 * That release added a license to each job, and changed its request in order to start it. Slurm's
 * API could not undo this for a running or suspended job, and would exempt a waiting one from its
 * accounting limits. It needs the job locks. */
#ifndef WIKIBRIDGE_PLUGIN_RESTORE_H
#define WIKIBRIDGE_PLUGIN_RESTORE_H

#include "wikibridge/plugin/slurmctld.h"

struct own_request {
    uint32_t min_nodes, max_nodes, tasks, cpus, cpus_per_node;
    int32_t nice;
    const char *nodes, *excluded, *partitions;
};

/* Takes the license off, and sets admin_comment. `request` is NULL if it was never changed. */
void restore_job(job_record_t *job, const char *admin_comment, const struct own_request *request);

#endif
