/* questions.h - answers ORDER_ASK, with which the scheduler asks where Slurm would put a job. */
#ifndef WIKIBRIDGE_PLUGIN_QUESTIONS_H
#define WIKIBRIDGE_PLUGIN_QUESTIONS_H

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/slurmctld.h"

/* Reads the rest of the order, and adds the answer to the REPORT_RESULT that is being written.
 * Needs the job locks, and leaves the job as it was. */
void question_answer(job_record_t *job, part_record_t *partition, struct channel_reader *order);

#endif
