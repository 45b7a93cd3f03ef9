/* slurm_ranges.h - Slurm's lists of array tasks or cores, such as "1-9:2,20".
 *
 * A list is read as far as it is well formed. */
#ifndef WIKISCHED_BASE_SLURM_RANGES_H
#define WIKISCHED_BASE_SLURM_RANGES_H

#include <stdbool.h>
#include <stdint.h>

/* Each number fits in 32 bits, so adding a step cannot overflow. */
struct number_range {
    uint64_t first, last, step;
};

/* Takes a job, task or core number off `*text`. False if there is none that Slurm could use. */
bool ranges_read_number(const char **text, uint32_t *number);

/* Takes the next range off `*list`. False at the end. */
bool ranges_next(const char **list, struct number_range *range);

bool ranges_contain(const char *list, uint32_t number);
int64_t ranges_count(const char *list);
/* For lists without steps. */
bool ranges_overlap(const char *one, const char *other);

#endif
