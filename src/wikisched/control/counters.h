/* counters.h - the daemon's counters, under the names that status and the metrics give them. */
#ifndef WIKISCHED_CONTROL_COUNTERS_H
#define WIKISCHED_CONTROL_COUNTERS_H

/* X(field of struct daemon_counters, description) */
#define DAEMON_COUNTERS(X)                                                                         \
    X(passes, "Completed polls of Slurm.")                                                         \
    X(plans, "Plans made.")                                                                        \
    X(rejected_plans, "Plans that the checker rejected.")                                          \
    X(failed_polls, "Polls of Slurm that failed.")                                                 \
    X(events, "Events received from Slurm.")                                                       \
    X(starts, "Jobs started.")                                                                     \
    X(backfilled_starts, "Jobs started past a waiting job.")                                       \
    X(slurm_chosen_starts,                                                                         \
      "Jobs started on nodes that Slurm chose, as the plan had none for them.")                    \
    X(refusals, "Starts that Slurm refused.")                                                      \
    X(preemptions, "Jobs preempted.")                                                              \
    X(failed_preemptions, "Preemptions that failed.")                                              \
    X(resumes, "Suspended jobs resumed.")                                                          \
    X(overrun_cancels, "Jobs cancelled under JOBMAXOVERRUN.")

#endif
