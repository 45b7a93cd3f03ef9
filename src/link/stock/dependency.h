/* dependency.h - judge a job's dependency, which Slurm's own plugin reports but never clears. */
#ifndef WIKISCHED_LINK_STOCK_DEPENDENCY_H
#define WIKISCHED_LINK_STOCK_DEPENDENCY_H

#include <stdbool.h>
#include <stdint.h>

enum parent_state {
    PARENT_UNKNOWN, /* counts as met, as it does in Slurm */
    PARENT_WAITING,
    PARENT_STARTED,
    PARENT_SUCCEEDED,
    PARENT_FAILED,
};

/* Worst last. */
enum dependency_state {
    DEPENDENCY_MET,
    DEPENDENCY_UNMET,
    DEPENDENCY_NEVER,
};

struct dependency_facts {
    /* Is asked about every parent that is named. */
    enum parent_state (*parent)(void *context, uint32_t number);
    /* Whether no job of the same user and name is ahead of this one. */
    bool (*is_first_of_its_name)(void *context);
    void *context;
};

/* Reads "afterok:1:2,singleton" or "afterok:1?afterany:2". What cannot be judged from here, such as
 * a single task of an array, counts as met, and so is left to Slurm to refuse. */
enum dependency_state dependency_judge(const char *text, const struct dependency_facts *facts);

#endif
