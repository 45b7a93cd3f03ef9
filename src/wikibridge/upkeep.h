/* upkeep.h - what the bridge does unasked: keeps the gate shut, sweeps up fences that no start
 * owns, repairs jobs, and shows the scheduler's notes at a bounded rate. */
#ifndef WIKIBRIDGE_UPKEEP_H
#define WIKIBRIDGE_UPKEEP_H

#include "bridge.h"
#include "job.h"

struct upkeep *upkeep_create(struct bridge *bridge);

/* To be called after each reading. */
void upkeep_advance(struct upkeep *upkeep);

/* Whether the gate has been seen shut, or an attempt to shut it has ended. */
bool upkeep_has_tried_gate(const struct upkeep *upkeep);

/* Whether it is writing to the record of that job or task. */
bool upkeep_holds(const struct upkeep *upkeep, struct job_name name);

/* Replaces any note for the job that has not been written yet. */
void upkeep_set_note(struct upkeep *upkeep, struct job_name name, const struct wiki_note *note);

#endif
