/* action_alloc.h - an operation's job and nodes, taken from one cycle and put into later ones. */
#ifndef WIKISCHED_DAEMON_DISPATCH_ACTION_ALLOC_H
#define WIKISCHED_DAEMON_DISPATCH_ACTION_ALLOC_H

#include "wikisched/dispatch/action_queue.h"

/* Both fill in a new operation, which keeps no pointer to the cycle. */
void action_alloc_of_start(struct operation *operation, const struct cycle *cycle,
                           const struct action *action);
void action_alloc_of_resume(struct operation *operation, const struct cycle *cycle,
                            const struct job *job);

/* Shows its job as running, and keeps the job and its victims from being preempted. */
void action_alloc_overlay(const struct operation *operation, struct cycle *cycle);

/* Logs it if Slurm gave a started job something other than was planned. */
void action_alloc_compare(struct operation *operation, const struct cycle *cycle,
                          const struct job *job);

#endif
