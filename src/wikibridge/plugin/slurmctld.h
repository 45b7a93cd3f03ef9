/* slurmctld.h - slurmctld's own headers, with the differences between its releases evened out.
 *
 * The plugin allocates with Slurm's xmalloc, since Slurm frees what is put into its records. */
#ifndef WIKIBRIDGE_PLUGIN_SLURMCTLD_H
#define WIKIBRIDGE_PLUGIN_SLURMCTLD_H

#include <config.h>

#include <slurm/slurm.h>
#include <src/common/assoc_mgr.h>
#include <src/common/job_resources.h>
#include <src/common/node_conf.h>
#include <src/common/xstring.h>
#include <src/slurmctld/slurmctld.h>

#include <src/slurmctld/acct_policy.h>
#include <src/slurmctld/agent.h>
#include <src/slurmctld/fed_mgr.h>
#include <src/slurmctld/job_scheduler.h>
#include <src/slurmctld/licenses.h>
#include <src/slurmctld/locks.h>
#include <src/slurmctld/node_scheduler.h>
#include <src/slurmctld/proc_req.h>
#include <src/slurmctld/reservation.h>
#include <src/slurmctld/state_save.h>

#define SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

#if SLURM_SINCE(23, 2)
#include <src/common/job_features.h>
#include <src/interfaces/accounting_storage.h>
#include <src/interfaces/burst_buffer.h>
#include <src/interfaces/gres.h>
#include <src/interfaces/mcs.h>
#include <src/interfaces/preempt.h>
#include <src/interfaces/select.h>
#else
#include <src/common/gres.h>
#include <src/common/select.h>
#include <src/common/slurm_accounting_storage.h>
#include <src/common/slurm_mcs.h>
#include <src/slurmctld/burst_buffer.h>
#include <src/slurmctld/preempt.h>
typedef struct job_details job_details_t;
#endif

#if !SLURM_SINCE(23, 11)
typedef struct xlist list_t;
typedef struct listIterator list_itr_t;
#endif

#if SLURM_SINCE(24, 5)
#define job_reason_string job_state_reason_string
#else
#include <src/slurmctld/srun_comm.h>
#endif

#ifdef CR_SOCKET
#define SELECT_SOCKET CR_SOCKET
#endif

/* Commits the job to the nodes that Slurm's selector gives it. `scheduler` is for accounting. */
static inline int allocate_job(job_record_t *job, uint32_t scheduler)
{
#if SLURM_SINCE(24, 11)
    return select_nodes(&(job_node_select_t){.job_ptr = job}, false, false, scheduler);
#else
    return select_nodes(job, false, NULL, NULL, false, scheduler);
#endif
}

/* In place of such a `scheduler`: tell whether the allocation would work, and commit nothing. */
#define ONLY_REHEARSE SLURMDB_JOB_FLAG_NONE

/* Slurm's test at submission, of whether the job could ever run. It changes the job. */
static inline int test_job(job_record_t *job)
{
#if SLURM_SINCE(24, 11)
    return select_nodes(&(job_node_select_t){.job_ptr = job}, true, true, SLURMDB_JOB_FLAG_NONE);
#else
    return select_nodes(job, true, NULL, NULL, true, SLURMDB_JOB_FLAG_NONE);
#endif
}

/* What Slurm's reservations leave to a job that starts now. */
struct unreserved {
    bitstr_t *nodes; /* NULL if none */
#if SLURM_SINCE(23, 11)
    resv_exc_t except;
#else
    bitstr_t *except;
#endif
};

static inline struct unreserved unreserved_find(job_record_t *job)
{
    struct unreserved left = {0};
    time_t now = time(NULL);
    bool overlaps = false;
    if (job_test_resv(job, &now, false, &left.nodes, &left.except, &overlaps, true))
        FREE_NULL_BITMAP(left.nodes);
    return left;
}

static inline void unreserved_free(struct unreserved *left)
{
    FREE_NULL_BITMAP(left->nodes);
#if SLURM_SINCE(23, 11)
    reservation_delete_resv_exc_parts(&left->except);
#else
    FREE_NULL_BITMAP(left->except);
#endif
}

static inline void keep_unreserved(job_record_t *job, bitstr_t *nodes)
{
    struct unreserved left = unreserved_find(job);
    if (left.nodes)
        bit_and(nodes, left.nodes);
    else
        bit_clear_all(nodes);
    unreserved_free(&left);
}

struct node_counts {
    uint32_t least, wanted, most;
};

/* The jobs that the selector may count as gone, and those of them that its choice needs. */
struct preemptees {
    list_t *allowed, *needed;
};

/* Asks the selector to choose among `nodes`, without the cores of other jobs' reservations. It
 * commits nothing and preempts nobody, but leaves its choice in job_resrcs and changes the details.
 */
static inline int test_selection(job_record_t *job, bitstr_t *nodes, struct node_counts counts,
                                 uint16_t mode, struct preemptees *preemptees)
{
    list_t *allowed = preemptees ? preemptees->allowed : NULL;
    list_t **needed = preemptees ? &preemptees->needed : NULL;
    struct unreserved left = {0};
    if (mode != SELECT_MODE_TEST_ONLY)
        left = unreserved_find(job);
#if SLURM_SINCE(24, 11)
    int error = select_g_job_test(job, nodes, counts.least, counts.most, counts.wanted, mode,
                                  allowed, needed, &left.except, NULL);
#elif SLURM_SINCE(23, 11)
    int error = select_g_job_test(job, nodes, counts.least, counts.most, counts.wanted, mode,
                                  allowed, needed, &left.except);
#else
    int error = select_g_job_test(job, nodes, counts.least, counts.most, counts.wanted, mode,
                                  allowed, needed, left.except);
#endif
    unreserved_free(&left);
    return error;
}

/* Whether the record stands for waiting tasks of an array, rather than for one job. */
static inline bool is_array_record(const job_record_t *job)
{
    return job->array_recs && job->array_recs->task_id_bitmap && job->array_task_id == NO_VAL;
}

/* Makes such a record that of one task, with a new job number. Returns the record that takes over
 * the other tasks and the array's number, which is `job` itself if there are none. */
static inline job_record_t *split_array(job_record_t *job, uint32_t task)
{
    job->array_job_id = job->job_id;
    job->array_task_id = task;
#if SLURM_SINCE(24, 11)
    return job_array_post_sched(job, true);
#else
    return job_array_post_sched(job);
#endif
}

static inline const char *reason_word(uint32_t reason)
{
#if SLURM_SINCE(24, 5)
    return job_state_reason_string(reason);
#else
    return job_reason_string(reason);
#endif
}

static inline bool is_accounting_reason(job_record_t *job)
{
#if SLURM_SINCE(24, 5)
    return job_state_reason_check(job->state_reason, JSR_QOS_ASSOC);
#else
    return !acct_policy_job_runnable_state(job);
#endif
}

/* The QOS that a job may choose from; NULL if it has just one. */
static inline list_t *qos_choices(__attribute__((unused)) const job_record_t *job)
{
#if SLURM_SINCE(24, 11)
    return job->qos_list;
#else
    return NULL;
#endif
}

/* Drops the job's priority in each of its partitions. Slurm works them out again when needed. */
static inline void forget_partition_priorities(job_record_t *job)
{
#if SLURM_SINCE(25, 5)
    if (job->prio_mult)
        xfree(job->prio_mult->priority_array);
#elif SLURM_SINCE(24, 5)
    if (job->part_prio)
        xfree(job->part_prio->priority_array);
#else
    xfree(job->priority_array);
#endif
}

/* Calls a function of acct_policy.h, for a caller that does not hold the associations' lock. */
#if SLURM_SINCE(23, 11)
#define WITHOUT_ASSOC_LOCK(function, job) function(job, false)
#else
#define WITHOUT_ASSOC_LOCK(function, job) function(job)
#endif

static inline void set_job_state(job_record_t *job, uint32_t state)
{
#if SLURM_SINCE(23, 11) && !SLURM_SINCE(26, 5)
    job_state_set(job, state);
#else
    job->job_state = state;
#endif
}

/* How long a node remembers that it has revoked a job's credential. */
static inline int credential_seconds(void)
{
#if SLURM_SINCE(23, 11)
    return cred_expiration();
#else
    int seconds = 0;
    slurm_cred_ctx_get(slurmctld_config.cred_ctx, SLURM_CRED_OPT_EXPIRY_WINDOW, &seconds);
    return seconds;
#endif
}

static inline bool send_reply(slurm_msg_t *request, uint16_t type, void *data)
{
#if SLURM_SINCE(24, 11)
    return send_msg_response(request, type, data) == SLURM_SUCCESS;
#else
    slurm_msg_t reply;
#if SLURM_SINCE(23, 2)
    response_init(&reply, request, type, data);
#else
    response_init(&reply, request);
    reply.msg_type = type;
    reply.data = data;
#endif
    return slurm_send_node_msg(request->conn_fd, &reply) >= 0;
#endif
}

static inline void set_reason(job_record_t *job, uint32_t reason)
{
    job->state_reason = reason;
    xfree(job->state_desc);
}

#endif
