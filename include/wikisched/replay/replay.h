/* replay.h - a scheduling pass saved as text: its configuration, its snapshot and what it decided.
 *
 * The format is a sequence of JSON objects, one to a line, so that neither side holds the tree of
 * a large queue. docs/simulation.md describes it. */
#ifndef WIKISCHED_REPLAY_REPLAY_H
#define WIKISCHED_REPLAY_REPLAY_H

#include <stdio.h>

#include <wikisched/core/plan.h>

enum {
    REPLAY_VERSION = 2
};

/* `config_text` is what the plan's policy was read from, with included files in place and without
 * keys. The result is valid UTF-8, about 400 bytes a job, and the caller frees it. Only reads the
 * plan, so any thread may call it. */
char *replay_encode(const struct plan *plan, const char *config_text);

struct replay {
    struct snapshot *snapshot;
    const char *config_text;
    /* For each job, what the saved pass decided: kind, provisional, position, priority, time,
     * map, partition and reason. */
    struct decision *decisions;
};

/* Reads to the end of `file`. NULL if it is not a whole and consistent saved pass, with the record
 * and the cause added to `error`. */
struct replay *replay_read(FILE *file, struct text *error);
/* Accepts NULL. */
void replay_destroy(struct replay *replay);

/* As a saved pass spells it: "start", "promise", ... */
const char *replay_decision_name(enum decision_kind decision_kind);

/* Whether the same happens to the job, at the same time and place, for the same kind of reason. */
bool replay_same_outcome(const struct decision *a, const struct decision *b);
/* Whether, besides, its rank and the reason's numbers are the same: all that is saved. */
bool replay_same_decision(const struct decision *a, const struct decision *b);

#endif
