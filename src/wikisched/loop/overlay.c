#include "wikisched/loop/overlay.h"

#include <stdlib.h>

#include "wikisched/dispatch/action_queue.h"
#include "wikisched/dispatch/retry.h"
#include "wikisched/dispatch/selector_memory.h"
#include "wikisched/loop/rejected_plan.h"
#include "wikisched/util/node_mask.h"

/* What people have ordered, for the job or for its whole array. */
static void overlay_admin_requests(const struct stored_extras *saved, struct snapshot *snapshot,
                                   struct job *job)
{
    if (saved->qos) {
        job->slurm_qos = job_slurm_qos(job);
        job->qos = snapshot_intern(snapshot, saved->qos);
        job->flags |= JOB_QOS_GRANTED;
    }
    if (saved->priority || saved->priority_is_absolute) {
        job->admin_priority = (int32_t)saved->priority;
        job->flags &= ~(uint32_t)JOB_SYSTEM_PRIORITY;
        job->flags |= saved->priority_is_absolute ? JOB_SYSTEM_PRIORITY : 0;
    }
    if (job->state != JOB_PENDING)
        return;
    job->blocks |= (saved->holds & HOLD_OWNER ? BLOCK_CTL_USER_HOLD : 0) |
                   (saved->holds & HOLD_ADMIN ? BLOCK_CTL_ADMIN_HOLD : 0) |
                   (saved->holds & HOLD_BATCH ? BLOCK_BATCH_HOLD : 0);
}

static void overlay_forced(const struct forced_start *forced, struct snapshot *snapshot,
                           struct job *job)
{
    job->flags |= JOB_FORCED | (forced->in_reservations ? JOB_IGNORES_RESERVATIONS : 0);
    if (!forced->nodes)
        return;
    bool *allowed = node_mask_read(snapshot, forced->nodes, NULL);
    bool *excluded =
        node_mask_read(snapshot, snapshot_text(snapshot, job->request.excluded_nodes), NULL);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        excluded[i] = excluded[i] || !allowed[i];
    char *list = node_mask_list(snapshot, excluded);
    job->request.excluded_nodes = snapshot_intern(snapshot, list);
    free(list);
    free(excluded);
    free(allowed);
}

static void overlay_waiting(struct daemon *daemon, const struct job_record *record,
                            struct snapshot *snapshot, struct job *job)
{
    const struct retry_state *retry = &record->ext->retry;
    bool deferred = record->ext->saved.deferred_until > snapshot->now;
    if (deferred) {
        job->deferred_until = record->ext->saved.deferred_until;
        job->flags |= retry->suspend_failed ? JOB_SUSPEND_FAILED : 0;
        replan_at(daemon, job->deferred_until);
    }
    if ((deferred || (record->ext->saved.holds & HOLD_BATCH)) &&
        (!job->block_text || (job->flags & JOB_HOLD_MIRRORED)))
        job->block_text = snapshot_intern(snapshot, record->ext->saved.refusal);
    if (retry->at_limit_until_ms > clock_ms() && !job->blocks) {
        job->blocks = BLOCK_SLURM;
        job->block_text = snapshot_intern(snapshot, record->ext->saved.refusal);
        replan_at_ms(daemon, retry->at_limit_until_ms);
    }
    job->avoided_nodes = snapshot_intern(snapshot, retry->avoided_nodes);
    if (record->ext->forced)
        overlay_forced(record->ext->forced, snapshot, job);
}

static void overlay_record(struct daemon *daemon, const struct job_record *record,
                           const struct cycle *cycle, struct job *job)
{
    struct snapshot *snapshot = cycle->snapshot;
    overlay_admin_requests(&record->ext->saved, snapshot, job);
    job_carryover_recall(&record->carryover, job, &snapshot->arena);
    if (job->state == JOB_PENDING)
        overlay_waiting(daemon, record, snapshot, job);
    if (job->state == JOB_SUSPENDED && suspension_is_ours(record)) {
        job->flags |= JOB_PREEMPTED;
        job->deferred_until = record->ext->retry.resume_after;
        if (job->deferred_until > snapshot->now)
            replan_at(daemon, job->deferred_until);
    }
    if (cycle_poll(cycle) <= record->settled_poll)
        job->flags |= JOB_NO_PREEMPT;
    if (record->ext->retry.no_preempt_until > snapshot->now) {
        job->flags |= JOB_NO_PREEMPT;
        replan_at(daemon, record->ext->retry.no_preempt_until);
    }
    if (record->ext->retry.quarantined_until)
        rejected_plan_overlay(daemon, record, snapshot, job);
}

void overlay_name_special_tasks(struct daemon *daemon)
{
    struct link_special_task *tasks = NULL;
    size_t count = 0;
    for (const struct job_record *record = daemon->records.table; record;
         record = record->hh.next) {
        if (!job_is_task(record->id) || record->state != JOB_PENDING)
            continue;
        const struct stored_extras *saved = &record->ext->saved;
        bool is_stopped =
            saved->holds || saved->deferred_until || record->ext->retry.quarantined_until;
        bool is_raised = saved->priority > 0 || saved->priority_is_absolute || saved->qos;
        if (is_stopped || is_raised || saved->priority || record->ext->forced)
            *APPEND(tasks, count) = (struct link_special_task){
                record->id, record->ext->forced || (is_raised && !is_stopped)};
    }
    link_set_special_tasks(daemon->link, tasks, count);
}

void overlay_job(struct daemon *daemon, const struct cycle *cycle, struct job *job,
                 const struct job_record *record)
{
    const struct job_record *array =
        job_is_task(job->id) ? job_records_find(&daemon->records, job_array(job->id)) : NULL;
    if (array)
        overlay_admin_requests(&array->ext->saved, cycle->snapshot, job);
    if (record && job->state != JOB_FINISHED)
        overlay_record(daemon, record, cycle, job);
}

void overlay_cluster(struct daemon *daemon, struct cycle *cycle)
{
    action_queue_overlay(daemon, cycle);
    reservations_overlay(&daemon->reservations, cycle->snapshot);
    replan_at(daemon, config_add_standing_reservations(cycle->config, cycle->snapshot));
    retry_overlay_nodes(daemon, cycle);
    selector_memory_overlay(daemon, cycle);
}

static void log_reason(struct job_record *record, const struct plan *plan,
                       const struct reason *reason)
{
    if (reason->code == record->logged_reason)
        return;
    record->logged_reason = (uint8_t)reason->code;
    struct text words = {0};
    reason_describe(reason, plan->snapshot->now, &words);
    log_info("job %s %s: %s", job_id_text(record->id).text,
             reason_group(reason->code) == GROUP_NEVER ? "cannot run" : "waits", words.data);
    free(words.data);
}

static bool worth_logging(const struct reason *reason)
{
    return reason->code != REASON_NONE &&
           (log_shows(LOG_REASONS) || reason_group(reason->code) == GROUP_NEVER);
}

void remember_job(struct daemon *daemon, const struct plan *plan, uint32_t index,
                  struct job_record *record, bool acting)
{
    const struct job *job = &plan->snapshot->jobs[index];
    if (job->state != JOB_PENDING && job->state != JOB_SUSPENDED)
        return;
    struct decision decision = plan->decisions[index];
    decision.bypassed = decision.bypassed && acting;
    bool logged = job->state == JOB_PENDING && worth_logging(&decision.reason);
    if (!record && (decision.bypassed || decision.accrual_paused ||
                    decision.kind == DECISION_RESERVE || logged))
        record = job_records_for_job(&daemon->records, plan->snapshot, job);
    if (!record)
        return;

    /* While accrual is paused, the eligible time changes in every pass. So only a flag is saved. */
    if (decision.accrual_paused != record->accrual_is_paused)
        job_records_changed(&daemon->records, record);
    record->accrual_is_paused = decision.accrual_paused;
    if (decision.bypassed)
        job_records_bypassed(&daemon->records, record);
    job_carryover_note(&record->carryover, &decision, plan->snapshot->now);
    if (logged)
        log_reason(record, plan, &decision.reason);
}
