/* het_submission.h - makes slurmctld accept heterogeneous jobs.
 *
 * slurmctld takes them only under the name sched/backfill. It compares the name at the first such
 * request, and keeps the result for as long as it runs. So the plugin sends an empty request first,
 * and slurmctld has that name just while it answers. Users' requests wait until then. */
#ifndef WIKIBRIDGE_PLUGIN_HET_SUBMISSION_H
#define WIKIBRIDGE_PLUGIN_HET_SUBMISSION_H

/* Call it before slurmctld serves requests. */
void het_submission_open(void);

/* Call it once slurmctld is up, with no lock held. */
void het_submission_allow(void);

#endif
