/* checker.h - what the parts of the plan checker share. The planner must use none of it.
 *
 * A rejected plan stops scheduling, so where a request can be read in two ways the checker accepts
 * both. Each check returns false once it has recorded a fault. */
#ifndef WIKISCHED_CORE_CHECK_CHECKER_H
#define WIKISCHED_CORE_CHECK_CHECKER_H

#include <uthash.h>

#include <wikisched/core/check.h>

#define NO_ACTION UINT32_MAX

/* Part of a longer string. */
struct word {
    const char *text;
    size_t length;
};

/* One item of a GRES or license list. */
struct amount {
    struct word name, type;
    int64_t count;
};

struct amounts {
    name_id list;
    struct amount *items;
    uint32_t count;
    UT_hash_handle hh;
};

/* Node indexes, ascending and distinct. */
struct hosts {
    name_id list;
    uint32_t *nodes;
    uint32_t count;
    bool names_unknown_node;
    UT_hash_handle hh;
};

struct checker {
    const struct plan *plan;
    const struct snapshot *snapshot;
    struct text *complaint;
    uint32_t *faulty_job;
    struct arena arena;
    uint32_t *action_of; /* by job: the action that starts, resumes or preempts it */
    uint32_t *decided;   /* the jobs with an action or a priority reservation */
    uint32_t decided_count;

    /* Filled on first use. */
    struct amounts *amounts;
    struct hosts *hosts;
    uint32_t *node_numbers; /* by name: index plus one */
    bool **members;         /* by partition, then by node */
};

/* check.c */

/* Always returns false. The message may hold users' text. */
__attribute__((format(printf, 3, 4))) bool check_fault(struct checker *checker, uint32_t job,
                                                       const char *format, ...);
/* The policy flags of all the job's credentials. */
uint32_t check_job_flags(const struct checker *checker, uint32_t job);
const char *check_node_name(const struct checker *checker, uint32_t node);

/* check_lists.c */

bool check_same_word(struct word a, struct word b);
/* Moves up to the first of `stops`, or to the end. */
struct word check_take_word(const char **text, const char *stops);
/* Reads "name[:type][:count],...". */
const struct amounts *check_amounts(struct checker *checker, name_id list);
/* How many `list` has of this name: of one type, or of all if `type` is empty. */
int64_t check_amount_in(struct checker *checker, name_id list, struct word name, struct word type);
const struct hosts *check_hosts(struct checker *checker, name_id list);
bool check_cores_overlap(const char *a, const char *b);

/* check_constraint.c */

bool check_constraint_met(const struct checker *checker, const char *constraint,
                          const struct task_map *map);

/* check_placement.c */

/* The part of check_request for GPUs, sockets and switches. `partition` may be NULL. */
bool check_placement(struct checker *checker, uint32_t job, const struct partition *partition);
/* What a planned share holds of a GRES: of one type, or of all if `type` is empty. */
int64_t check_gres_of_share(struct checker *checker, const struct request *request,
                            const struct node_share *share, struct word name, struct word type);

/* check_request.c */

/* Whether a start's or a priority reservation's map gives the job what it asked for. */
bool check_request(struct checker *checker, uint32_t job);
bool check_map_uses(const struct task_map *map, uint32_t node);

/* check_het.c */

bool check_het_jobs(struct checker *checker);

/* check_access.c */

bool check_admits(const struct checker *checker, const struct reservation *reservation,
                  uint32_t job);
/* Whether a job that names one of Slurm's reservations is planned inside it. */
/* The time limit that the plan gives a job, and the reservation that it puts it in. */
int64_t check_seconds_of(const struct checker *checker, uint32_t index);
name_id check_reservation_of(const struct checker *checker, uint32_t index);
bool check_named_reservation(struct checker *checker, uint32_t job);
bool check_time_limit(struct checker *checker, uint32_t index);

/* check_limits.c */

/* Whether each start is within Slurm's limits, and the limits on running jobs in the policy. */
bool check_limits(struct checker *checker);

/* check_partition_access.c */

/* Whether the job's QOS has the flag, or any of them if it names several. */
bool check_has_qos_flag(const struct checker *checker, uint32_t job, enum slurm_qos_flag flag);
bool check_partition_admits(const struct checker *checker, uint32_t job,
                            const struct partition *partition);

/* check_overcommit.c: whether all that the plan adds has room, on nodes and among licenses. */
bool check_overcommit(struct checker *checker);

/* For a site that leaves preemption to Slurm's settings. */
bool check_slurm_victim(struct checker *checker, uint32_t victim, uint32_t preemptor);
bool check_slurm_may_suspend(const struct checker *checker, uint32_t victim, uint32_t preemptor);

#endif
