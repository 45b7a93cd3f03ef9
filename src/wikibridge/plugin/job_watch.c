#include "wikibridge/plugin/job_watch.h"

#include "wikibridge/plugin/bridge_process.h"
#include "wikibridge/plugin/checksum.h"
#include "wikibridge/plugin/holdings.h"
#include "wikibridge/plugin/job_locks.h"
#include "wikibridge/plugin/own_scheduler.h"
#include "wikibridge/plugin/pending.h"
#include "wikibridge/plugin/priorities.h"
#include "wikibridge/plugin/start/preempt.h"

#include <utlist.h>

enum {
    /* Pauses, as multiples of the work before them: after a change, and when nothing shows one.
     * Limits, reservations and dependencies on a time change without a sign. */
    BUSY_PAUSE = 20,
    QUIET_PAUSE = 300,
    SHORTEST_PAUSE_US = 2000,
    SHORTEST_QUIET_PAUSE_US = 1000000,
    LONGEST_QUIET_PAUSE_US = 60000000,
    /* More new job numbers than this mean that they have wrapped, and a sweep finds the jobs. */
    MOST_NEW_JOBS = 1000000,
};

struct watched_job {
    uint32_t number, state;
    uint64_t checksum, reported_priority, reported_holdings;
    unsigned sweep; /* the last that saw it */
    bool has_note, has_reported_yield;
    struct job_note note;
    struct watched_job *prev, *next; /* in `active`, while it holds nodes */
    UT_hash_handle hh;
};

/* A pass over some jobs, which may take several turns. */
struct scan {
    bool under_way;
    time_t began;
    uint64_t cost_us, ended_us;
};

static struct {
    struct watched_job *jobs, *active;
    size_t active_count;

    struct scan sweep;
    unsigned sweep_number;
    list_itr_t *next_job;    /* Slurm's iterators stay valid while their list changes */
    time_t first_begin_time; /* or the first end of a GraceTime */
    bool has_burst_buffers;

    struct scan quick;
    size_t active_left;
    uint32_t next_number;
} watch;

static uint64_t request_checksum(uint64_t checksum, const job_details_t *details)
{
    const uint64_t numbers[] = {
        details->min_nodes,   details->max_nodes,     details->num_tasks,
        details->min_cpus,    details->cpus_per_task, details->ntasks_per_node,
        details->pn_min_cpus, details->pn_min_memory, details->pn_min_tmp_disk,
        details->whole_node,  details->share_res,     details->contiguous,
        details->nice,        details->requeue,       (uint64_t)details->begin_time,
        details->core_spec,
    };
    const char *const texts[] = {details->dependency, details->features, details->prefer,
                                 details->req_nodes, details->exc_nodes};
    return mix_all(checksum, numbers, ARRAY_SIZE(numbers), texts, ARRAY_SIZE(texts));
}

/* Covers what the bridge reports but for the priority, and nothing that a note writes. */
static uint64_t job_checksum(const job_record_t *job)
{
    bool waits = IS_JOB_PENDING(job), has_own_reason = !reason_is_schedulers(job->state_reason);
    const uint64_t numbers[] = {
        job->job_state,
        waits ? !job->priority : (uint64_t)job->end_time,
        (uint64_t)job->preempt_time,
        waits && has_own_reason ? job->state_reason : WAIT_NO_REASON,
        waits && !job->priority && job->state_desc,
        job->time_limit,
        job->time_min,
        (uint64_t)job->deadline,
        job->node_cnt,
        job->restart_cnt,
        job->qos_id,
        job->assoc_id,
        job->array_task_id,
        job->array_recs ? job->array_recs->task_cnt : 0,
        job->array_recs ? job->array_recs->max_run_tasks : 0,
    };
    const char *const texts[] = {job->name,          job->account,       job->partition,
                                 job->resv_name,     job->licenses,      job->tres_per_job,
                                 job->tres_per_node, job->tres_per_task, job->tres_req_str};
    uint64_t checksum = mix_all(1, numbers, ARRAY_SIZE(numbers), texts, ARRAY_SIZE(texts));
    return job->details ? request_checksum(checksum, job->details) : checksum;
}

static struct watched_job *entry_for(uint32_t number)
{
    struct watched_job *entry;
    HASH_FIND(hh, watch.jobs, &number, sizeof number, entry);
    if (!entry) {
        entry = xmalloc(sizeof *entry);
        entry->number = number;
        HASH_ADD(hh, watch.jobs, number, sizeof number, entry);
    }
    entry->sweep = watch.sweep_number;
    return entry;
}

static void set_active(struct watched_job *entry, bool active)
{
    if (active && !entry->prev) {
        DL_APPEND(watch.active, entry);
        watch.active_count++;
    } else if (!active && entry->prev) {
        DL_DELETE(watch.active, entry);
        entry->prev = NULL;
        watch.active_count--;
    }
}

static void forget(struct watched_job *entry)
{
    set_active(entry, false);
    HASH_DEL(watch.jobs, entry);
    job_note_clear(&entry->note);
    xfree(entry);
}

struct job_note *job_watch_note(const job_record_t *job)
{
    struct watched_job *entry = entry_for(job->job_id);
    entry->has_note = true;
    return &entry->note;
}

static void report_yield(struct watched_job *entry, uint32_t seconds)
{
    entry->has_reported_yield = seconds > 0;
    bridge_report(REPORT_YIELD);
    bridge_report_number(entry->number);
    bridge_report_number(seconds);
}

void job_watch_visit(job_record_t *job)
{
    struct watched_job *entry = entry_for(job->job_id);
    if (!IS_JOB_PENDING(job) && entry->has_note) {
        job_note_clear(&entry->note);
        entry->has_note = false;
    }
    /* Clients are sent nothing new until last_job_update moves. */
    if (entry->has_note && job_note_show(&entry->note, job))
        last_job_update = time(NULL);
#if SLURM_SINCE(24, 5) && !SLURM_SINCE(25, 5)
    if (IS_JOB_PENDING(job) && job->details && job->details->segment_size) {
        bridge_report(REPORT_SEGMENT);
        bridge_report_number(job->job_id);
        bridge_report_number(job->details->segment_size);
    }
#endif
    entry->state = job->job_state;
    set_active(entry, IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job) || IS_JOB_COMPLETING(job));
    priority_report_change(job, &entry->reported_priority);
    holdings_report_change(job, &entry->reported_holdings);
    if (job->warn_flags & KILL_JOB_RESV && !entry->has_reported_yield)
        report_yield(entry, MAX(job->warn_time, 1));
    uint64_t checksum = job_checksum(job);
    if (checksum == entry->checksum)
        return;
    entry->checksum = checksum;
    last_job_update = time(NULL);
    bridge_report_job(job->job_id);
}

static void review(job_record_t *job)
{
    if (IS_JOB_PENDING(job) && !own_scheduler_is_running() && !cluster_is_federated()) {
        pending_review(job);
        time_t begin_time = job->details ? job->details->begin_time : 0;
        if (begin_time > time(NULL) &&
            (!watch.first_begin_time || begin_time < watch.first_begin_time))
            watch.first_begin_time = begin_time;
        watch.has_burst_buffers |= job->burst_buffer != NULL;
    }
    time_t grace_end = preempt_review(job);
    if (grace_end && (!watch.first_begin_time || grace_end < watch.first_begin_time))
        watch.first_begin_time = grace_end;
    job_watch_visit(job);
}

/* A job that Slurm has purged needs reporting only if its end was never seen. */
static void forget_purged_jobs(void)
{
    struct watched_job *entry, *next;
    HASH_ITER(hh, watch.jobs, entry, next)
    {
        if (entry->sweep == watch.sweep_number)
            continue;
        if (entry->prev || (entry->state & JOB_STATE_BASE) == JOB_PENDING)
            bridge_report_job(entry->number);
        priority_report_gone(entry->number, entry->reported_priority);
        holdings_report_gone(entry->number, entry->reported_holdings);
        if (entry->has_reported_yield)
            report_yield(entry, 0);
        forget(entry);
    }
}

/* This and the next return whether the scan is complete. */
static bool advance_sweep(void)
{
    if (!watch.next_job) {
        watch.next_job = list_iterator_create(job_list);
        watch.sweep_number++;
        watch.first_begin_time = 0;
        watch.has_burst_buffers = false;
    }
    while (job_locks_have_time()) {
        job_record_t *job = list_next(watch.next_job);
        if (job) {
            review(job);
            continue;
        }
        list_iterator_destroy(watch.next_job);
        watch.next_job = NULL;
        if (HASH_COUNT(watch.jobs) != (unsigned)list_count(job_list))
            forget_purged_jobs();
        if (watch.has_burst_buffers)
            bb_g_job_try_stage_in();
        return true;
    }
    return false;
}

static bool advance_quick_scan(void)
{
    uint32_t unused_number = get_next_job_id(true);
    if (!watch.next_number || unused_number - watch.next_number > MOST_NEW_JOBS)
        watch.next_number = unused_number;
    for (; watch.next_number < unused_number && job_locks_have_time(); watch.next_number++) {
        job_record_t *job = find_job_record(watch.next_number);
        if (job)
            review(job);
    }
    if (!watch.quick.under_way)
        watch.active_left = watch.active_count;
    for (; watch.active_left && watch.active && job_locks_have_time(); watch.active_left--) {
        struct watched_job *entry = watch.active;
        set_active(entry, false);
        set_active(entry, true);
        job_record_t *job = find_job_record(entry->number);
        if (job && job->job_state != entry->state)
            review(job);
    }
    return (!watch.active_left || !watch.active) && watch.next_number >= unused_number;
}

static bool has_paused(const struct scan *scan, uint64_t pause_us)
{
    return channel_clock_us() >= scan->ended_us + MAX(pause_us, SHORTEST_PAUSE_US);
}

/* Slurm's times are whole seconds, so a change in the second of the last scan may be a new one. */
static bool is_due(const struct scan *scan)
{
    return scan->under_way || (MAX(last_job_update, last_node_update) >= scan->began &&
                               has_paused(scan, scan->cost_us * BUSY_PAUSE));
}

static bool sweep_is_due(void)
{
    uint64_t quiet_us = MAX(watch.sweep.cost_us * QUIET_PAUSE, SHORTEST_QUIET_PAUSE_US);
    bool begins = watch.first_begin_time && watch.first_begin_time <= time(NULL);
    return is_due(&watch.sweep) ||
           has_paused(&watch.sweep, MIN(quiet_us, LONGEST_QUIET_PAUSE_US)) ||
           (begins && has_paused(&watch.sweep, watch.sweep.cost_us * BUSY_PAUSE));
}

static void run(struct scan *scan, bool (*advance)(void))
{
    uint64_t began_us = channel_clock_us();
    if (!scan->under_way) {
        scan->began = time(NULL);
        scan->cost_us = 0;
    }
    scan->under_way = !advance();
    scan->ended_us = channel_clock_us();
    scan->cost_us += scan->ended_us - began_us;
}

bool job_watch_advance(void)
{
    bool quick = is_due(&watch.quick), sweep = sweep_is_due();
    if ((!quick && !sweep) || !job_locks_take())
        return false;
    if (quick)
        run(&watch.quick, advance_quick_scan);
    if (sweep)
        run(&watch.sweep, advance_sweep);
    job_locks_release();
    return watch.quick.under_way || watch.sweep.under_way;
}

void job_watch_report_again(void)
{
    for (struct watched_job *entry = watch.jobs; entry; entry = entry->hh.next) {
        entry->reported_priority = entry->reported_holdings = 0;
        entry->has_reported_yield = false;
    }
    watch.sweep.began = 0;
}

void job_watch_clear_notes(void)
{
    struct watched_job *entry = watch.jobs;
    while (entry && job_locks_take_at_stop()) {
        do {
            job_record_t *job = entry->has_note ? find_job_record(entry->number) : NULL;
            job_note_clear(&entry->note);
            entry->has_note = false;
            if (job && IS_JOB_PENDING(job) && job_note_show(&entry->note, job))
                last_job_update = time(NULL);
            entry = entry->hh.next;
        } while (entry && (job_locks_have_time() || slurmctld_config.shutdown_time));
        job_locks_release();
    }
}

void job_watch_close(void)
{
    if (watch.next_job)
        list_iterator_destroy(watch.next_job);
    while (watch.jobs)
        forget(watch.jobs);
    memset(&watch, 0, sizeof watch);
}
