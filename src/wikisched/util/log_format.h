/* log_format.h - jobs and task maps as the log shows them. The caller frees each result. */
#ifndef WIKISCHED_DAEMON_UTIL_LOG_FORMAT_H
#define WIKISCHED_DAEMON_UTIL_LOG_FORMAT_H

#include <wikisched/core/plan.h>

/* "n[1-2]*3,n5*1": the tasks on each node. */
char *format_map(const struct snapshot *snapshot, struct task_map map);

/* "on n[1-2]*3 in batch: user ann, -N2 -n6 -t 1:00:00, waited 00:00:04, backfilled" */
char *format_start(const struct plan *plan, uint32_t job);

/* "job 4" or "jobs 4, 7" */
char *format_victims(const struct plan *plan, const struct action *action);

struct preempt_words {
    const char *verb, *past;
};

struct preempt_words format_preemption(enum preempt_policy method);

#endif
