/* sbatch_reading.h - the options found so far, which the parts of the sbatch reader share. */
#ifndef WIKISCHED_CLI_SBATCH_SBATCH_READING_H
#define WIKISCHED_CLI_SBATCH_SBATCH_READING_H

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

#include "cli/sbatch/sbatch.h"

struct sbatch_reading {
    const struct sbatch_input *input;
    struct arena arena;
    /* One of each for each of sbatch_options. A value is "" for an option that was given none. */
    const char **values;
    bool *from_environment;
    uint32_t component; /* of a heterogeneous job: the one in hand, from 0 */
    bool has_more;      /* another follows it */
    char **words;       /* as for sbatch_set_words: the typed ones, from this component's on */
    size_t word_count, words_read;
    json_t *request, *warnings;
    struct text error; /* the first stands */
};

/* sbatch_options.c. Options go by their long names. */
size_t sbatch_option_count(void);
/* NULL if it was not given. */
const char *sbatch_value(const struct sbatch_reading *reading, const char *name);
/* `value` must outlive the reading. NULL takes the option back. */
void sbatch_set(struct sbatch_reading *reading, const char *name, const char *value);
/* Reads words as options; words[0] is not read. */
void sbatch_set_words(struct sbatch_reading *reading, char **words, size_t count);
/* The same, but only up to the first word that is no option. Returns its index. */
size_t sbatch_set_leading_words(struct sbatch_reading *reading, char **words, size_t count);
/* Takes back the options that a component does not inherit from the one before it. */
void sbatch_begin_next_component(struct sbatch_reading *reading);
void sbatch_set_environment(struct sbatch_reading *reading);
/* Of options that exclude each other, one that was typed overrules one from the environment. */
void sbatch_choose_one(struct sbatch_reading *reading, const char *names);
__attribute__((format(printf, 2, 3))) void sbatch_fail(struct sbatch_reading *reading,
                                                       const char *format, ...);
__attribute__((format(printf, 2, 3))) void sbatch_warn(struct sbatch_reading *reading,
                                                       const char *format, ...);

/* sbatch_script.c */
void sbatch_set_script(struct sbatch_reading *reading, const char *script);
/* Sets the reading's words from its input. */
void sbatch_gather_words(struct sbatch_reading *reading);

/* sbatch_foreign.c: the words of #PBS and #BSUB lines, as for sbatch_set_words. */
void sbatch_set_pbs_words(struct sbatch_reading *reading, char **words, size_t count);
void sbatch_set_bsub_words(struct sbatch_reading *reading, char **words, size_t count);

/* sbatch_time.c: a time as --begin and --deadline take it. */
bool sbatch_parse_time(const char *text, int64_t now, int64_t *time);

#endif
