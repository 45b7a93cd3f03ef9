/* backend_parts.h - the operations of struct bridge_backend that have files of their own. */
#ifndef WIKIBRIDGE_BACKEND_BACKEND_PARTS_H
#define WIKIBRIDGE_BACKEND_BACKEND_PARTS_H

#include "wikibridge/slurm/slurm_cache.h"

/* In slurm_backend.c. */
struct slurm_cache *backend_cache(void);

/* In plugin_orders.c. */
void backend_start(const struct start_order *order, result_handler *done, void *context);
void backend_set_note(struct job_name job, const struct wiki_note *note);
void backend_set_hold(struct job_name job, enum wiki_hold_owner owner);
void backend_stand_in(bool on);
void backend_preempt(const struct preempt_order *order, result_handler *done, void *context);
void backend_confirm(result_handler *done, void *context);

/* In plugin_questions.c. */
void backend_ask(struct job_name job, const struct wiki_question *question, answer_handler *done,
                 void *context);

/* In job_control.c. */
void backend_control(const struct job_order *order, result_handler *done, void *context);

/* In will_run.c. */
void backend_will_run(const struct will_run_order *order, will_run_handler *done, void *context);

#endif
