/* sbatch.h - reads a batch script and options as sbatch does, into the arguments of "try".
 *
 * It knows the options of Slurm 22.05 to 26.05. It never prints and never ends the program. */
#ifndef WIKISCHED_CLI_SBATCH_SBATCH_H
#define WIKISCHED_CLI_SBATCH_SBATCH_H

#include <jansson.h>

#include "cli/common/command.h"

enum {
    SBATCH_MOST_SCRIPT_BYTES = 4 << 20,
    SBATCH_MOST_COMPONENTS = 16, /* as the daemon allows */
};

/* Every option of sbatch. It ends with a zeroed one. */
extern const struct option_spec sbatch_options[];

/* Any pointer may be NULL. Each source overrules those before it. */
struct sbatch_input {
    const char *script;
    /* For the user's own command only: also reads SBATCH_ variables, and files that options name.
     */
    bool is_local;
    const char *option_line;   /* "-N2 -t 1:00:00", split as an #SBATCH line is */
    const char *const *values; /* from a command line: one for each of sbatch_options, or NULL */
    char *const *later_words;  /* that follow those options, from a ":" on */
    size_t later_word_count;
    int64_t now;
};

/* Returns {"request": {...}, "warnings": ["..."]} or {"error": "..."}, which the caller owns. The
 * texts are printable. The request has "user" and "group" only from --uid and --gid. That of a
 * heterogeneous job is its first component's, and has the others as "later_components". */
json_t *sbatch_read(const struct sbatch_input *input);

/* How many of a command's operands are a ":" and the options of a further component. */
size_t sbatch_count_later_words(char **operands);

#endif
