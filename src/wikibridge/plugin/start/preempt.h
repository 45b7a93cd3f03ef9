/* preempt.h - confirms that only its victims keep a job from starting, and ends them as Slurm
 * would.
 *
 * An ORDER_VICTIMS turns the next start into a preemption. That start goes through all its usual
 * checks, but the job is only rehearsed, as if the victims had ended. Under Slurm's rules, the
 * victims are then handed to Slurm's own preemption, so grace times, signals and accounting are
 * Slurm's. Victims that are to be suspended are left to the daemon, which must resume them.
 *
 * Only preempt_take_victims and preempt_forget_victims may be called without the job locks. */
#ifndef WIKIBRIDGE_PLUGIN_PREEMPT_H
#define WIKIBRIDGE_PLUGIN_PREEMPT_H

#include "wikibridge/plugin/start/start.h"

void preempt_take_victims(struct channel_reader *order);
bool preempt_is_ordered(void);
/* Call when a start has been answered, and when the bridge is replaced. */
void preempt_forget_victims(void);

/* Takes the place of the allocation. Returns Slurm's error number, and sets Slurm's reason. */
int preempt_rehearse(job_record_t *job, const struct ordered_map *map, uint32_t *reason);
/* Takes the place of the launch. A refusal touches no victim. */
struct start_result preempt_carry_out(job_record_t *job);

/* Ends a victim whose GraceTime is over. Slurm would, but only looks every 30 seconds. Returns when
 * the job's GraceTime will end, or 0. */
time_t preempt_review(job_record_t *job);

#endif
