/* slurm_values.h - numbers as slurm.conf, sbatch and sacct spell them. Each call returns false for
 * text that is anything more or less than one such value. */
#ifndef WIKISCHED_BASE_SLURM_VALUES_H
#define WIKISCHED_BASE_SLURM_VALUES_H

#include <stdbool.h>
#include <stdint.h>

/* "12", or with a suffix for a power of 1,024: "1.50K". */
bool slurm_count(const char *text, uint32_t *count);

/* "500", "500M", "4GB" or "1.5G", rounded up. */
bool slurm_megabytes(const char *text, uint32_t *megabytes);

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. UNLIMITED and INFINITE give 0. */
bool slurm_duration(const char *text, int64_t *seconds);

/* "2024-03-01T12:00:00" in local time, or Unix seconds. */
bool slurm_date(const char *text, int64_t *time);

#endif
