/* old_comment.h - reads what release 0.1 kept in a job's admin_comment, beside the site's own text.
 *
 *     site's text {wiki2/1 waits: resources} {wiki2/1 started nodes=1-4 tasks=1 cpus=1/1 ...} */
#ifndef WIKIBRIDGE_BACKEND_OLD_COMMENT_H
#define WIKIBRIDGE_BACKEND_OLD_COMMENT_H

#include <stdbool.h>

#include <wikisched/base/alloc.h>

#include "wikibridge/slurm/jobs/job_shape.h"

enum comment_stage {
    COMMENT_UNTOUCHED,
    COMMENT_STARTED,  /* the job's fields are a start's; `saved` is the user's request */
    COMMENT_RESTORED, /* they are the user's again, but for what Slurm hides or would not take */
    COMMENT_RELEASED, /* handed back to Slurm */
};

struct old_comment {
    const char *other; /* the site's text */
    enum comment_stage stage;
    struct job_shape saved;
};

/* Accepts NULL. Whatever is not a well-formed part counts as the site's text. */
struct old_comment old_comment_parse(struct arena *arena, const char *text);

/* Returns false if the job's shape was never changed. Otherwise gives the user's own. */
bool old_comment_own_shape(const struct old_comment *comment, const struct job_shape *current,
                           struct job_shape *own);

#endif
