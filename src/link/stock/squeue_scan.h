/* squeue_scan.h - ask squeue for the two things that must be known before a job is read or started.
 *
 * Slurm's own plugin copies a job's dependency into a 16 KB buffer and writes on past its end, so
 * merely asking for a job with a longer one can crash slurmctld. It also hides `sbatch --hold`. */
#ifndef WIKISCHED_LINK_STOCK_SQUEUE_SCAN_H
#define WIKISCHED_LINK_STOCK_SQUEUE_SCAN_H

#include <stdbool.h>
#include <stddef.h>

#include "link/common/subprocess.h"

struct scanned_job {
    uint32_t number;
    bool held;
    bool unsafe; /* to read */
};

/* Only the jobs that are held or unsafe, by number. Starts zeroed; free `jobs`. */
struct squeue_scan {
    struct scanned_job *jobs;
    size_t count;
};

/* Runs the squeue that is beside `scontrol`. */
struct subprocess *squeue_scan_run(uv_loop_t *loop, const char *scontrol, uint32_t timeout_ms,
                                   subprocess_handler *done, void *context);
/* Replaces `squeue_scan` with what that printed. */
void squeue_scan_read(struct squeue_scan *squeue_scan, char *output);

struct scanned_job squeue_scan_find(const struct squeue_scan *squeue_scan, uint32_t number);

#endif
