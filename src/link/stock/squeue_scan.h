/* squeue_scan.h - ask squeue for the two things that must be known before a job is read or started.
 *
 * Slurm's own plugin copies a job's dependency into a 16 KB buffer and writes on past its end, so
 * merely asking for a job with a longer one can crash slurmctld. It also hides `sbatch --hold`. */
#ifndef WIKISCHED_LINK_STOCK_SQUEUE_SCAN_H
#define WIKISCHED_LINK_STOCK_SQUEUE_SCAN_H

#include <stdbool.h>
#include <stddef.h>

#include "link/common/subprocess.h"

struct screened_job {
    uint32_t number;
    bool held;
    bool unsafe; /* to read */
};

/* Only the jobs that are held or unsafe, by number. Starts zeroed; free `jobs`. */
struct screening {
    struct screened_job *jobs;
    size_t count;
};

/* Runs the squeue that is beside `scontrol`. */
struct program *screening_run(uv_loop_t *loop, const char *scontrol, uint32_t timeout_ms,
                              program_handler *done, void *context);
/* Replaces `screening` with what that printed. */
void screening_read(struct screening *screening, char *output);

struct screened_job screening_find(const struct screening *screening, uint32_t number);

#endif
