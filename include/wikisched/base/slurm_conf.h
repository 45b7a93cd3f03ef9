/* slurm_conf.h - a file in slurm.conf's syntax, as lines of KEY=value. */
#ifndef WIKISCHED_BASE_SLURM_CONF_H
#define WIKISCHED_BASE_SLURM_CONF_H

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

enum {
    SLURM_CONF_MOST_BYTES = 64 << 20, /* in all files together */
    SLURM_CONF_MOST_FILES = 1000,
    SLURM_CONF_DEEPEST_INCLUDE = 8,
};

struct slurm_pair {
    const char *key, *value;
};

/* One line, without its comment and with its continuations. */
struct slurm_line {
    const char *file;
    uint32_t number;
    const struct slurm_pair *pairs;
    uint32_t pair_count; /* at least 1 */
    const char *rest;    /* from the first text that is not KEY=value; or "" */
};

struct slurm_conf {
    struct slurm_line *lines; /* with those of each Include in its place */
    uint32_t line_count;
    struct arena arena;
};

/* Fails, with the place and the cause in `error`, if this or an included file cannot be read.
 * Clear `conf` either way. */
bool slurm_conf_read(struct slurm_conf *conf, const char *path, struct text *error);
void slurm_conf_clear(struct slurm_conf *conf);

/* The last value of `key`, in any case, outside the lines that describe nodes and partitions; ""
 * if it has none. */
const char *slurm_conf_setting(const struct slurm_conf *conf, const char *key);

#endif
