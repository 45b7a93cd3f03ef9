#include "wikisched/dispatch/action_send.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "wikisched/dispatch/action_alloc.h"
#include "wikisched/dispatch/action_preempt.h"
#include "wikisched/dispatch/retry.h"
#include "wikisched/dispatch/selector_memory.h"

enum {
    /* A later start is Slurm's own, or an admin's. */
    LATEST_START_SECONDS = 5 * 60,
};

void command_sent(struct daemon *daemon, job_id job)
{
    struct job_record *record = job_records_find(&daemon->records, job);
    if (record)
        record->settled_poll = POLL_NEVER;
}

void command_answered(struct daemon *daemon, job_id job)
{
    struct job_record *record = job_records_find(&daemon->records, job);
    if (record)
        record->settled_poll = daemon->polls_begun;
}

static void count_start(struct daemon *daemon, struct job_record *record, const char *words,
                        bool backfilled)
{
    history_add(&daemon->history, record->id, "started %s", words)->start_count++;
    daemon->status.counters.starts++;
    daemon->status.counters.backfilled_starts += backfilled;
    if (record->ext->late_start.words)
        replace_text(&job_record_ext_mut(record)->late_start.words, NULL);
}

static void announce_start(struct operation *operation)
{
    count_start(operation->daemon, operation_record(operation), operation->words,
                operation->backfilled);
    operation->daemon->status.counters.slurm_chosen_starts += operation->slurm_chose;
    selector_memory_note_success(operation->daemon, operation);
    retry_reset(operation);
}

static void expect_late_start(const struct operation *operation)
{
    struct late_start *late = &job_record_ext_mut(operation_record(operation))->late_start;
    /* If Slurm has several starts waiting, it makes the first. */
    if (!late->words) {
        late->words = xstrdup(operation->words);
        late->backfilled = operation->backfilled;
    }
    late->given_up_time = clock_wall();
}

bool action_send_claim_late_start(struct daemon *daemon, struct job_record *record,
                                  const struct job *job)
{
    const struct late_start *late = &record->ext->late_start;
    if (!late->words)
        return false;
    if (job->start_time > late->given_up_time + LATEST_START_SECONDS) {
        replace_text(&job_record_ext_mut(record)->late_start.words, NULL);
        return false;
    }
    count_start(daemon, record, late->words, late->backfilled);
    job_record_clear_retry(record);
    if (record->on_disk)
        job_records_changed(&daemon->records, record);
    return true;
}

/* Returns whether the start is to be sent again. */
static bool take_start_outcome(struct operation *operation, const struct link_outcome *outcome)
{
    struct daemon *daemon = operation->daemon;
    command_answered(daemon, operation->job);
    if (outcome->result == LINK_DONE) {
        announce_start(operation);
        operation_settle(operation, false);
    } else if (outcome->result == LINK_ARRAY_ADVANCED) {
        history_add(&daemon->history, operation->job, "was not started: %s", outcome->text);
        operation_record(operation)->start_sent = false;
        retry_reset(operation);
        operation_abandon(operation);
    } else if (outcome->result == LINK_UNKNOWN) {
        log_warning("Slurm did not answer a start; the next polls will show whether it worked: %s",
                    outcome->text);
        operation_settle(operation, true);
    } else if (outcome->result == LINK_REFUSED && outcome->refusal == WIKI_REFUSAL_STATE &&
               operation_record(operation)->ext->late_start.words) {
        /* An earlier start may have got there first, and a poll will show that. */
        operation_settle(operation, true);
    } else {
        operation_record(operation)->start_sent = false;
        if (action_preempt_retry_start(operation, outcome))
            return true;
        retry_after_start(operation, outcome);
        operation_abandon(operation);
    }
    return false;
}

struct link_command action_start_command(const struct operation *first)
{
    struct link_share *shares = NULL;
    uint32_t share_count = 0;
    struct text components = {0};
    const struct operation *each = first;
    for (uint32_t left = operation_components(first); left > 0; left--, each = each->next) {
        for (uint32_t i = 0; i < each->share_count; i++)
            *APPEND(shares, share_count) =
                (struct link_share){names_text(first->daemon->node_names, each->nodes[i]),
                                    each->shares[i].tasks, each->shares[i].cpus};
        if (first->het_leader)
            text_addf(&components, "%s%s:%u:%d:%" PRId64 ":%s:%s", each == first ? "" : ",",
                      job_id_text(each->job).text, each->share_count, each->slurm_chose,
                      each->limit_seconds, each->partition, each->license ? each->license : "");
    }
    return (struct link_command){
        .action = LINK_START,
        .job = first->job,
        .limit_seconds = first->limit_seconds,
        .license = first->license,
        .shares = shares,
        .share_count = share_count,
        .partition = first->partition,
        .backfilled = first->backfilled,
        .slurm_spreads = first->slurm_chose,
        .components = components.data,
    };
}

void action_start_command_free(struct link_command *command)
{
    free((void *)command->shares);
    free((void *)command->components);
}

static void on_start_outcome(void *context, const struct link_outcome *outcome)
{
    struct operation *operation = context;
    bool is_retried = false;
    for (uint32_t left = operation_components(operation); left > 0; left--) {
        struct operation *next = operation->next;
        if (is_retried) {
            command_answered(operation->daemon, operation->job);
            operation_record(operation)->start_sent = false;
            operation->phase = PHASE_FOLLOWING;
        } else {
            is_retried = take_start_outcome(operation, outcome);
        }
        operation = next;
    }
}

void action_send_start(struct operation *first)
{
    struct operation *each = first;
    for (uint32_t left = operation_components(first); left > 0; left--, each = each->next) {
        each->phase = PHASE_SENT;
        operation_record(each)->start_sent = true;
        command_sent(first->daemon, each->job);
    }
    struct link_command command = action_start_command(first);
    link_send(first->daemon->link, &command, on_start_outcome, first);
    action_start_command_free(&command);
}

static void announce_resume(struct operation *operation)
{
    struct daemon *daemon = operation->daemon;
    struct job_record *record = operation_record(operation);
    history_add(&daemon->history, operation->job, "resumed %s", operation->words);
    daemon->status.counters.resumes++;
    struct job_record_ext *ext = job_record_ext_mut(record);
    ext->retry.failed_resumes = 0;
    ext->retry.no_preempt_until =
        MAX(ext->retry.no_preempt_until, ext->saved.suspend_sent_time + SUSPENDING_SECONDS);
    suspension_apply(&daemon->records, record, SUSPENSION_RESUMED, clock_wall());
}

static void on_resume_outcome(void *context, const struct link_outcome *outcome)
{
    struct operation *operation = context;
    command_answered(operation->daemon, operation->job);
    if (outcome->result == LINK_DONE) {
        announce_resume(operation);
        operation_settle(operation, false);
    } else if (outcome->result == LINK_UNKNOWN) {
        log_warning("Slurm did not answer a resume; the next polls will show whether it worked: %s",
                    outcome->text);
        operation_settle(operation, true);
    } else {
        retry_after_resume(operation, outcome);
        operation_abandon(operation);
    }
}

void action_send_resume(struct operation *operation)
{
    operation->phase = PHASE_SENT;
    command_sent(operation->daemon, operation->job);
    link_send(operation->daemon->link,
              &(struct link_command){.action = LINK_RESUME, .job = operation->job},
              on_resume_outcome, operation);
}

static bool shows_effect(const struct operation *operation, const struct job *job)
{
    /* After a resume that was answered, a suspension is a new one. */
    if (operation->kind == ACTION_RESUME)
        return job->state != JOB_SUSPENDED || !operation->in_doubt;
    return job->state == JOB_RUNNING ? job->map.count > 0 : job->state != JOB_PENDING;
}

/* One poll that lacks the effect is not believed, or a second job would get the same resources. */
bool action_send_review(struct operation *operation, const struct cycle *cycle)
{
    const struct job *job = cycle_job(cycle, operation->job);
    bool resume = operation->kind == ACTION_RESUME;
    if (job && !shows_effect(operation, job)) {
        if (!operation->doubt_until_ms)
            operation->doubt_until_ms = clock_ms() + DOUBT_MS;
        if (clock_ms() < operation->doubt_until_ms)
            return false;
        if (operation->in_doubt && !resume) {
            expect_late_start(operation);
            retry_after_no_answer(operation);
        }
    } else if (job && operation->in_doubt) {
        if (resume && job->state == JOB_RUNNING)
            announce_resume(operation);
        else if (!resume && job->start_time)
            announce_start(operation);
    }
    if (job && !resume && job->state == JOB_RUNNING)
        action_alloc_compare(operation, cycle, job);
    return true;
}
