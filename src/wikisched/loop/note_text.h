/* note_text.h - the words of one job's note for squeue.
 *
 * Every user can read them, whatever PrivateData says, so they name no other job. They have no
 * countdowns or running totals either, because a note is sent again whenever its text changes. */
#ifndef WIKISCHED_DAEMON_LOOP_NOTE_TEXT_H
#define WIKISCHED_DAEMON_LOOP_NOTE_TEXT_H

#include <wikisched/core/explain.h>
#include <wikisched/link/link.h>

/* For the pending job at `index`. `expected` gives the start time and the nodes, and may be zeroed.
 * The reason is NULL where Slurm shows one of its own. The texts live in `arena` or are static. */
struct link_note note_text_compose(const struct plan *plan, uint32_t index,
                                   const struct explanation *expected, bool paused,
                                   struct arena *arena);

#endif
