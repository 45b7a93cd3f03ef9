/* squeue_scan.h - ask squeue for the two things that must be known before a job is read or started.
 *
 * Slurm's own plugin copies a job's dependency into a 16 KB buffer and writes on past its end, so
 * merely asking for a job with a longer one can crash slurmctld. It also hides `sbatch --hold`. */
#ifndef WIKISCHED_LINK_STOCK_SQUEUE_SCAN_H
#define WIKISCHED_LINK_STOCK_SQUEUE_SCAN_H

#include <stdbool.h>
#include <stddef.h>

#include <wikisched/base/alloc.h>

#include "link/common/subprocess.h"

struct scanned_job {
    uint32_t number;
    bool held;
    bool unsafe;       /* to read */
    const char *nodes; /* under Slurm 1.1, where it runs; or NULL */
};

/* Only the jobs that are held or unsafe or have nodes, by number. Starts zeroed. */
struct squeue_scan {
    struct scanned_job *jobs;
    size_t count;
    struct arena arena;
};

/* Runs the squeue that is beside `scontrol`. */
struct subprocess *squeue_scan_run(uv_loop_t *loop, const char *scontrol, bool is_slurm_1_1,
                                   uint32_t timeout_ms, subprocess_handler *done, void *context);
/* Replaces `squeue_scan` with what that printed. */
void squeue_scan_read(struct squeue_scan *squeue_scan, bool is_slurm_1_1, char *output);
void squeue_scan_clear(struct squeue_scan *squeue_scan);

struct scanned_job squeue_scan_find(const struct squeue_scan *squeue_scan, uint32_t number);

#endif
