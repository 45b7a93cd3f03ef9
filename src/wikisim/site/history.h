/* history.h - what really happened to a workload's jobs, in the form of a simulation. */
#ifndef WIKISIM_SITE_HISTORY_H
#define WIKISIM_SITE_HISTORY_H

#include "wikisim/engine/simulate.h"

/* Returns false if the trace lacks the start of a job. Clear the simulation either way. */
bool history_as_simulation(struct simulation *simulation, const struct workload *workload);

#endif
