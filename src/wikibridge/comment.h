/* comment.h - what the bridge keeps in a job's admin_comment, beside any text of the site's own.
 *
 *     site's text {wiki2/1 waits: resources} {wiki2/1 started nodes=1-4 tasks=1 cpus=1/1 ...}
 *
 * Users cannot write the field, and Slurm saves it with the job, so it is all the state that the
 * bridge needs in order to recover from a crash. */
#ifndef WIKIBRIDGE_COMMENT_H
#define WIKIBRIDGE_COMMENT_H

#include <stdint.h>

#include <wikisched/base/alloc.h>

/* The parts of a request that a start changes. No text is NULL. */
struct shape {
    uint32_t min_nodes, max_nodes; /* no maximum is 0 */
    uint32_t tasks;
    uint32_t cpus, cpus_per_node;
    int32_t nice;
    const char *nodes, *excluded, *partitions;
};

enum comment_stage {
    COMMENT_UNTOUCHED,
    COMMENT_STARTED,  /* the job's fields are a start's; `saved` is the user's request */
    COMMENT_RESTORED, /* they are the user's again, but for what Slurm hides or would not take */
    COMMENT_RELEASED, /* handed back to Slurm for good */
};

struct comment {
    const char *other;   /* the site's text */
    const char *waiting; /* why the job waits, or "" */
    enum comment_stage stage;
    struct shape saved;
};

/* Accepts NULL. Whatever is not a well-formed part of this version counts as the site's text. */
struct comment comment_parse(struct arena *arena, const char *text);

/* The caller frees the result. */
char *comment_format(const struct comment *comment);

#endif
