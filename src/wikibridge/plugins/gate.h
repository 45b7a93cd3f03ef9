/* gate.h - the gate licence within a job's list of licences. Safe to use inside slurmctld. */
#ifndef WIKIBRIDGE_PLUGINS_GATE_H
#define WIKIBRIDGE_PLUGINS_GATE_H

#include <stdint.h>

#include "channel.h"

/* How many copies of the gate licence a list such as "matlab:2,wiki2:1" names. Accepts NULL. */
int64_t gate_copies(const char *licenses);

/* The list without any mention of the gate, since "wiki2:0" would open it, and then with exactly
 * one if `gated`. Accepts NULL. The caller frees the result, which is NULL if memory ran out. */
char *gate_rewrite(const char *licenses, bool gated);

#endif
