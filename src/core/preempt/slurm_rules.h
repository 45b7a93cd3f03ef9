/* slurm_rules.h - who may preempt whom under Slurm's PreemptType, and what becomes of a victim. */
#ifndef WIKISCHED_CORE_PREEMPT_SLURM_RULES_H
#define WIKISCHED_CORE_PREEMPT_SLURM_RULES_H

#include "core/sched/pass.h"
#include "core/util/sort.h"

/* NULL if the site does not leave preemption to Slurm's settings. */
struct slurm_rules *slurm_rules_create(struct cluster *cluster);

/* Whether any job could preempt this started one now. If so, sets its method and its rank. */
bool slurm_rules_consider(struct pass *pass, struct slurm_rules *rules, const struct job *job,
                          struct running_job *running_job);

/* Whether one of the jobs that were considered could be this job's victim, judged quickly. */
bool slurm_rules_is_preemptor(const struct slurm_rules *rules, const struct job *job,
                              const struct partition *partition);

bool slurm_rules_allow(const struct pass *pass, const struct slurm_rules *rules, uint32_t preemptor,
                       const struct partition *partition, uint32_t victim);

/* A job that started would be preempted at once by a job further back, and one with a reservation
 * would keep that job out. So, as in Slurm, each job goes behind all that may preempt it by QOS.
 * Each of `order` has a job as its key, and this sets the key by which to sort them instead.
 * Returns false if none needs to move. */
bool slurm_rules_put_victims_behind(const struct pass *pass, const struct slurm_rules *rules,
                                    struct keyed *order, uint32_t count);

#endif
