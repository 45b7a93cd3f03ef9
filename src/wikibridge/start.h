/* start.h - one order to start a job: checking it, and carrying it out in Slurm. */
#ifndef WIKIBRIDGE_START_H
#define WIKIBRIDGE_START_H

#include "layout.h"
#include "reading.h"

struct fence {
    const char *name, *node;
    uint32_t cores;
};

struct start {
    struct arena *arena; /* holds all that the fields point to */

    /* The order. Each share is one host and its tasks. */
    struct job_name name;
    const char *partition; /* "": the first of the job's that has all the nodes */
    bool may_fence;
    struct wiki_share *shares;
    size_t share_count;

    /* From start_prepare. */
    const char *id, *nodes;
    uint32_t restart_count;
    struct layout layout;
    struct fence *fences; /* layout.fence_count of them */
    job_desc_msg_t change;

    /* From start_release. */
    size_t fences_tried;
    bool change_sent;
    int error;

    struct wiki_result result;
};

/* In start_order.c. Returns false with the refusal in `result`. */
bool start_read_order(struct start *start, const struct wiki_record *order);
bool start_has_host(const struct start *start, const char *host);

/* In start_prepare.c. Checks the order against the view, and decides what to ask of Slurm. Returns
 * false with the refusal in `result`. May be repeated. */
bool start_prepare(struct start *start, const struct view *view, const struct settings *settings);

/* Blocks. Puts up the fences and lets the job through the gate. Slurm starts higher priorities,
 * which must be above START_PRIORITY_FLOOR, first. */
void start_release(struct start *start, uint32_t priority);
/* Blocks. */
void start_remove_fences(struct start *start);

/* Whether the view shows that the job has been started, even if it is over already. */
bool start_has_happened(const struct start *start, const struct view *view);
/* For a job that Slurm was asked to start `waited_ms` ago: whether the outcome is known. If it is a
 * refusal, that is then in `result`. */
bool start_judge(struct start *start, const struct view *view, uint64_t waited_ms);

/* Puts `error` into `result`. */
void start_refuse_for_error(struct start *start);
/* Returns false, for use in a return statement. */
__attribute__((format(printf, 4, 5))) bool
start_refuse(struct start *start, int status, enum wiki_refusal refusal, const char *format, ...);

#endif
