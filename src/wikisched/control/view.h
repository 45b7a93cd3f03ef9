/* view.h - a cycle, with the indexes that answers need. Each is built when first asked for. */
#ifndef WIKISCHED_CONTROL_VIEW_H
#define WIKISCHED_CONTROL_VIEW_H

#include "wikisched/state/daemon.h"

/* The parts of a job listing, in order. Maui calls the second "idle". */
enum queue_section {
    SECTION_ACTIVE,
    SECTION_QUEUED,
    SECTION_BLOCKED,
    SECTION_FINISHED,
};

struct view_counts {
    uint32_t jobs[JOB_FINISHED + 1]; /* by state */
    uint32_t waiting[REASON_CODES];  /* pending jobs by reason */
    uint32_t sections[SECTION_FINISHED + 1];
    uint32_t listed[SECTION_FINISHED + 1]; /* without the array tasks that a snapshot leaves out */
    uint32_t nodes[NODE_DOWN + 1];         /* by state */
    uint32_t busy_nodes;
    uint64_t cpus, cpus_up, cpus_used; /* up: on nodes that are not down or drained */
};

enum occupant_kind {
    OCCUPANT_RUNNING,
    OCCUPANT_SUSPENDED,
    OCCUPANT_PLANNED,
    OCCUPANT_RESERVATION,
};

/* A job's or a reservation's part of one node. */
struct node_occupant {
    enum occupant_kind kind;
    uint32_t owner; /* index of the job or the reservation */
    uint32_t cpus, memory_mb;
};

struct node_use {
    uint32_t cpus, jobs; /* of running and completing jobs */
    uint64_t memory_mb;  /* suspended jobs' too */
    struct node_occupant *occupants;
    uint32_t occupant_count;
    uint32_t *partitions;
    uint32_t partition_count;
};

struct view {
    uint32_t number;
    struct cycle *cycle;
    struct snapshot *snapshot;
    struct plan *plan;
    struct arena arena; /* for all that is cached below */

    /* Cached by the answers that list them. */
    const struct fairshare_row *fairshare_rows;
    const struct limit_use *limit_uses;
    const struct association_tree *association_tree;
    uint32_t fairshare_row_count, limit_use_count;

    /* Private. */
    struct view_counts *counts;
    struct node_use *node_uses;
    uint32_t *job_order;
    uint32_t *node_by_name; /* its index plus one */
    name_id last_node_name;
    bool kept, used;
    struct view *next;
};

/* The views in use. An idle one is soon dropped, as it holds on to a whole cycle. */
struct views;

struct views *views_create(struct daemon *daemon);
void views_destroy(struct views *views);
/* The view that view_keep gave this number, if it is still there, or else that of the latest
 * cycle; NULL if there is none yet. Valid until the caller returns to the loop. */
struct view *views_get(struct views *views, int64_t number);
/* Once a newer cycle is published: lets go of the last one, unless a listing needs it. */
void views_drop_superseded(struct views *views);
/* Asks that the view outlive its cycle's turn as the latest, for the next page of a listing. */
uint32_t view_keep(struct view *view);

const char *view_text(const struct view *view, name_id id);
/* As users know it: a job that waits for its victims to end is pending. */
enum job_state view_job_state(const struct view *view, uint32_t job);
struct reason view_job_reason(const struct view *view, uint32_t job);
enum queue_section view_section(const struct view *view, uint32_t job);
const struct view_counts *view_counts(struct view *view);
/* Unfinished jobs by section: active ones as they will end, the others in queue order. */
const uint32_t *view_job_order(struct view *view, uint32_t *count);
/* One for each node. */
const struct node_use *view_node_uses(struct view *view);
bool view_find_node(struct view *view, const char *name, uint32_t *node);

struct job_period {
    int64_t start_time, end_time;
};

/* When a job holds its nodes or is planned to; all zero if that is not known. */
struct job_period view_job_period(const struct view *view, uint32_t job);
/* Where it does. */
struct task_map view_job_map(const struct view *view, uint32_t job);

#endif
