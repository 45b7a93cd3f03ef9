/* fallback_risk.h - the rules of wikisched that Slurm's own scheduler would break. */
#ifndef WIKISCHED_DAEMON_DISPATCH_FALLBACK_RISK_H
#define WIKISCHED_DAEMON_DISPATCH_FALLBACK_RISK_H

#include <wikisched/core/policy.h>

/* Names the first such rule in a clause, such as "it has a limit (MAXJOB) that Slurm does not
 * know". Returns NULL if there is none. The caller frees the result. Priorities and the limits on
 * waiting jobs do not count, because they only change the order in which jobs start. */
char *fallback_risk(const struct policy *policy, const struct snapshot *snapshot);

#endif
