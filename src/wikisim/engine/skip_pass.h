/* skip_pass.h - which passes a simulation may leave out. */
#ifndef WIKISIM_ENGINE_SKIP_PASS_H
#define WIKISIM_ENGINE_SKIP_PASS_H

#include <wikisched/core/policy.h>

/* Whether, on one node whose free CPUs are too few for any waiting job, a pass changes nothing that
 * a later one depends on: it preempts nobody, stops no waiting clock and makes no lasting promise.
 */
bool full_pass_is_idle(const struct policy *policy);

#endif
