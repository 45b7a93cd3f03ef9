/* scontrol.h - suspend or resume a job with Slurm's own command. */
#ifndef WIKISCHED_LINK_SCONTROL_H
#define WIKISCHED_LINK_SCONTROL_H

#include <wikisched/link/link.h>

struct scontrol;

/* Runs `program verb job`, with no shell. `done` is never called from inside this call. */
struct scontrol *scontrol_run(uv_loop_t *loop, const char *program, const char *verb, job_id job,
                              uint32_t timeout_ms, link_outcome_handler *done, void *context);

/* Ends the program, and does not call its handler. Accepts NULL. */
void scontrol_cancel(struct scontrol *scontrol);

/* What Slurm's words for a refused suspend, resume, requeue or cancel say about the next try. */
enum wiki_refusal refusal_in_words(const char *words);

#endif
