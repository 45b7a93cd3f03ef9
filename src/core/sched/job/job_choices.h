/* job_choices.h - the ways in which a job could run in one partition: in one or another of Slurm's
 * reservations, and with one or another of the licenses in "a|b". */
#ifndef WIKISCHED_CORE_SCHED_JOB_CHOICES_H
#define WIKISCHED_CORE_SCHED_JOB_CHOICES_H

#include "core/sched/pass.h"

struct job_choice {
    name_id reservation;
    uint32_t license; /* see licenses_needed */
    bool is_magnetic; /* the job did not name the reservation */
    bool attracts;    /* and it would end within it, so this is to be tried first */
};

struct job_choices {
    const struct job_choice *items; /* at least one; the first is never magnetic */
    uint32_t count;
};

/* `partition` may be NULL. `only` is room for the result if there is just one choice. */
struct job_choices job_choices_in(struct pass *pass, const struct job *job,
                                  const struct partition *partition, struct job_choice *only);

#endif
