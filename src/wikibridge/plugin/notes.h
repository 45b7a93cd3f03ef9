/* notes.h - shows the scheduler's reason, start time and nodes for a waiting job in squeue. */
#ifndef WIKIBRIDGE_PLUGIN_NOTES_H
#define WIKIBRIDGE_PLUGIN_NOTES_H

#include "wikibridge/plugin/slurmctld.h"

/* Kept apart from the job, because Slurm clears the text whenever it sets a reason. */
struct job_note {
    time_t start_time;
    uint32_t reason;
    char *text, *nodes; /* NULL: none */
};

/* `text` begins with Slurm's word for the reason. Empty texts stand for none. */
void job_note_set(struct job_note *note, time_t start_time, uint32_t reason, const char *text,
                  const char *nodes);
void job_note_clear(struct job_note *note);

/* Writes the note into a waiting job; an empty one clears what an earlier one wrote. A reason of
 * Slurm's own, such as a dependency or a limit, stays. Returns whether the job changed. */
bool job_note_show(const struct job_note *note, job_record_t *job);

#endif
