/* selector_memory.h - asks Slurm's selector the plan's questions, and remembers the answers.
 *
 * An answer is about a request in a partition, so it serves all equal jobs, and is forgotten when
 * none of them waits any more. Nothing is saved, since asking again takes milliseconds. A plan that
 * has questions waits for their answers. If they change it, it is made again before any job starts,
 * so the job in question keeps its turn. core/sched/slurm_choice.h says how answers are used.
 *
 * For example, Slurm refuses job 5 on n1. The next plan asks about job 5, and would give the free
 * n2 to job 6. Slurm answers that job 5 fits on n2. That plan is dropped, and the next starts job 5
 * there. */
#ifndef WIKISCHED_DAEMON_DISPATCH_SELECTOR_MEMORY_H
#define WIKISCHED_DAEMON_DISPATCH_SELECTOR_MEMORY_H

#include "wikisched/dispatch/action_queue.h"

void selector_memory_open(struct daemon *daemon);
/* After the link is closed. */
void selector_memory_free(struct daemon *daemon);

/* Puts the answers into a snapshot whose jobs are complete. */
void selector_memory_overlay(struct daemon *daemon, struct cycle *cycle);

enum plan_standing {
    PLAN_AWAITS_ANSWERS,
    PLAN_STANDS,
    PLAN_SUPERSEDED, /* another has been asked for */
};

/* Call the first once for each checked plan, and then the second until the plan awaits no more. */
void selector_memory_ask(struct daemon *daemon, const struct cycle *cycle);
enum plan_standing selector_memory_standing(struct daemon *daemon);

/* A start on a choice uses up all the choices of that answer. */
void selector_memory_note_start(struct daemon *daemon, const struct operation *start);
void selector_memory_note_success(struct daemon *daemon, const struct operation *start);
/* Slurm found that the nodes cannot hold the job. `words` are Slurm's. */
void selector_memory_note_refusal(struct daemon *daemon, const struct operation *start,
                                  const char *words);

#endif
