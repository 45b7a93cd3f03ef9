#include "wikisched/dispatch/action_preempt.h"

#include <stdlib.h>
#include <sys/param.h>

#include <wikisched/base/private_data.h>

#include "wikisched/dispatch/action_send.h"
#include "wikisched/dispatch/heartbeat.h"
#include "wikisched/dispatch/journal.h"
#include "wikisched/dispatch/retry.h"
#include "wikisched/util/log_format.h"

enum {
    /* Well past Slurm's KillWait and UnkillableStepTimeout, after which it drains the node. */
    MOST_WAIT_MS = 5 * 60 * 1000,
    MOST_START_TRIES = 3,
};

static void watch(struct operation *operation)
{
    operation->phase = PHASE_WATCHING;
    operation->settled_poll = operation->daemon->polls_begun;
    replan_now(operation->daemon);
}

/* The victims from `first` on were not suspended by this operation, and will not be. */
static void abandon(struct operation *operation, uint32_t first)
{
    struct job_records *records = &operation->daemon->records;
    for (uint32_t i = first; i < operation->victim_count; i++) {
        struct job_record *record = job_records_find(records, operation->victims[i].job);
        if (record)
            suspension_apply(records, record, SUSPENSION_WITHDRAWN, clock_wall());
    }
    operation_abandon(operation);
}

static void tell_next_victim(struct operation *operation);

static void announce(struct operation *operation, const struct victim *victim)
{
    struct daemon *daemon = operation->daemon;
    history_add(&daemon->history, victim->job, "%s for job %s",
                format_preemption(victim->method).past, job_id_text(operation->job).text)
        ->preemption_count++;
    daemon->status.counters.preemptions++;
}

static void note_granted(struct daemon *daemon, job_id victim)
{
    struct job_record *record = job_records_find(&daemon->records, victim);
    if (record)
        suspension_apply(&daemon->records, record, SUSPENSION_GRANTED, clock_wall());
}

static void on_victim_outcome(void *context, const struct link_outcome *outcome)
{
    struct operation *operation = context;
    uint32_t index = operation->victims_told - 1;
    const struct victim *victim = &operation->victims[index];
    command_answered(operation->daemon, victim->job);

    if (outcome->result == LINK_DONE) {
        announce(operation, victim);
        if (victim->method == PREEMPT_SUSPEND)
            note_granted(operation->daemon, victim->job);
        bool all_told = operation->victims_told == operation->victim_count;
        if (!daemon_may(operation->daemon, ACT_SCHEDULE) ||
            (all_told && victim->method != PREEMPT_SUSPEND))
            watch(operation);
        else if (all_told)
            action_send_start(operation);
        else
            tell_next_victim(operation);
    } else if (outcome->result == LINK_UNKNOWN) {
        log_warning(
            "Slurm did not answer a preemption; the next polls will show whether it worked: %s",
            outcome->text);
        operation->in_doubt = true;
        watch(operation);
    } else if (outcome->result == LINK_UNSENT && index > 0) {
        operation->victims_told--;
        watch(operation);
    } else {
        retry_after_preemption(operation, victim, outcome);
        abandon(operation, index);
    }
}

/* How many of the victims, from the first, slurmctld ends by itself. */
static uint32_t ended_by_slurm(const struct operation *operation)
{
    uint32_t count = 0;
    while (operation->by_slurm && count < operation->victim_count &&
           operation->victims[count].method != PREEMPT_SUSPEND)
        count++;
    return count;
}

/* The fault may lie with a victim, such as one that Slurm holds exempt, so the next try spares the
 * first, unless Slurm can be asked for its own. Nobody was touched. */
static void handle_denial(struct operation *operation, const struct link_outcome *outcome)
{
    if (outcome->result == LINK_REFUSED &&
        (outcome->refusal != WIKI_REFUSAL_PASSING || retry_asks_for_victims(operation, outcome))) {
        retry_after_start(operation, outcome);
    } else {
        struct link_outcome denial = *outcome;
        if (denial.result == LINK_UNKNOWN)
            denial.result = LINK_UNSENT;
        retry_after_preemption(operation, &operation->victims[0], &denial);
    }
    abandon(operation, operation->victims_told);
}

static void on_confirmation(void *context, const struct link_outcome *outcome)
{
    struct operation *operation = context;
    uint32_t ended = ended_by_slurm(operation);
    /* After no answer, a later plan takes the victims that are leaving again, at no cost. */
    if (outcome->result != LINK_DONE) {
        handle_denial(operation, outcome);
        return;
    }
    operation->is_confirmed = true;
    for (; operation->victims_told < ended; operation->victims_told++)
        if (!operation->victims[operation->victims_told].is_leaving)
            announce(operation, &operation->victims[operation->victims_told]);
    if (ended || !daemon_may(operation->daemon, ACT_SCHEDULE))
        watch(operation);
    else
        tell_next_victim(operation);
}

static void ask_for_confirmation(struct operation *operation)
{
    struct link_preemption preemption = {.start = action_start_command(operation),
                                         .by_slurm = operation->by_slurm};
    job_id *victims = xcalloc(operation->victim_count, sizeof *victims);
    for (uint32_t i = 0; i < operation->victim_count; i++)
        if (!operation->victims[i].has_made_way)
            victims[preemption.victim_count++] = operation->victims[i].job;
    preemption.victims = victims;
    operation->phase = PHASE_PREEMPTING;
    link_send_preemption(operation->daemon->link, &preemption, on_confirmation, operation);
    action_start_command_free(&preemption.start);
    free(victims);
}

static void tell_next_victim(struct operation *operation)
{
    /* Slurm's own plugin cannot be asked. */
    if (!operation->is_confirmed && link_status(operation->daemon->link).peer == LINK_PEER_BRIDGE) {
        ask_for_confirmation(operation);
        return;
    }
    static const enum link_action actions[] = {
        [PREEMPT_REQUEUE] = LINK_REQUEUE,
        [PREEMPT_SUSPEND] = LINK_SUSPEND,
        [PREEMPT_CANCEL] = LINK_CANCEL,
    };
    /* It becomes the comment of a cancelled victim, which its owner can read. */
    char *comment = operation->daemon->cycle->snapshot->private_data & PRIVATE_JOBS
                        ? xstrdup("preempted for another job")
                        : xasprintf("preempted for job %s", job_id_text(operation->job).text);
    const struct victim *victim = &operation->victims[operation->victims_told++];
    struct link_command command = {
        .action = actions[victim->method],
        .job = victim->job,
        .comment = comment,
    };
    operation->phase = PHASE_PREEMPTING;
    command_sent(operation->daemon, command.job);
    link_send(operation->daemon->link, &command, on_victim_outcome, operation);
    free(comment);
}

static bool victims_unchanged(const struct operation *operation)
{
    for (uint32_t i = 0; i < operation->victim_count; i++) {
        const struct victim *victim = &operation->victims[i];
        const struct job_record *record =
            job_records_find(&operation->daemon->records, victim->job);
        if (!record || record->state != JOB_RUNNING || record->settled_poll == POLL_NEVER)
            return false;
    }
    return true;
}

static void on_victims_reported(void *context)
{
    struct operation *operation = context;
    if (daemon_may(operation->daemon, ACT_SCHEDULE) && victims_unchanged(operation))
        tell_next_victim(operation);
    else
        abandon(operation, 0);
}

void action_preempt_begin(struct operation *operation)
{
    if (!victims_unchanged(operation)) {
        operation_abandon(operation);
    } else if (!journal_write(operation)) {
        retry_after_no_journal(operation);
        abandon(operation, 0);
    } else if (operation->victims[operation->victim_count - 1].method == PREEMPT_SUSPEND &&
               daemon_may(operation->daemon, ACT_INFORM)) {
        /* The bridge must know the victims first, in case the daemon dies after suspending them. */
        operation->phase = PHASE_PREEMPTING;
        heartbeat_await(operation->daemon, on_victims_reported, operation);
    } else {
        tell_next_victim(operation);
    }
}

enum progress {
    UNTOUCHED,
    IN_GRACE,
    ENDING,
    MADE_WAY,
};

static enum progress progress_of(const struct operation *operation, const struct cycle *cycle,
                                 uint32_t index)
{
    const struct victim *victim = &operation->victims[index];
    const struct job *job = cycle_job(cycle, victim->job);
    if (!job || job->state == JOB_PENDING || job->state == JOB_FINISHED)
        return MADE_WAY;
    if (job->state == JOB_COMPLETING)
        return ENDING;
    if (job->start_time != victim->start_time)
        return MADE_WAY;
    if (operation->by_slurm && job->grace_end_time && victim->method != PREEMPT_SUSPEND)
        return IN_GRACE;
    return job->state == JOB_SUSPENDED && victim->method == PREEMPT_SUSPEND ? MADE_WAY : UNTOUCHED;
}

static enum node_status worst_node_state(const struct operation *first, const struct cycle *cycle)
{
    enum node_status worst = NODE_UP;
    const struct operation *each = first;
    for (uint32_t left = operation_components(first); left > 0; left--, each = each->next) {
        for (uint32_t i = 0, index; i < each->share_count; i++) {
            if (!cycle_find_node(cycle, each->nodes[i], &index))
                return NODE_DOWN;
            if (cycle->snapshot->nodes[index].state > worst)
                worst = cycle->snapshot->nodes[index].state;
        }
    }
    return worst;
}

static bool could_still_start(const struct operation *first, const struct cycle *cycle)
{
    const struct daemon *daemon = first->daemon;
    const struct operation *each = first;
    for (uint32_t left = operation_components(first); left > 0; left--, each = each->next) {
        const struct job *job = cycle_job(cycle, each->job);
        if (!job || job->state != JOB_PENDING || job->blocks ||
            job_records_is_held(&daemon->records, operation_record(each)))
            return false;
    }
    return daemon_may(daemon, ACT_SCHEDULE) && worst_node_state(first, cycle) <= NODE_COMPLETING;
}

/* Returns false until a command that had no answer is seen to have worked, or has had its time. */
static bool resolve_doubt(struct operation *operation, const struct cycle *cycle)
{
    uint32_t last = operation->victims_told - 1;
    if (!operation->doubt_until_ms)
        operation->doubt_until_ms = clock_ms() + DOUBT_MS;
    if (progress_of(operation, cycle, last) != UNTOUCHED)
        announce(operation, &operation->victims[last]);
    else if (clock_ms() < operation->doubt_until_ms)
        return false;
    operation->in_doubt = false;
    operation->doubt_until_ms = 0;
    return true;
}

static void give_up(struct operation *operation, uint32_t victim, const char *why)
{
    struct link_outcome outcome = {
        .result = LINK_REFUSED, .refusal = WIKI_REFUSAL_PASSING, .text = why, .nodes = ""};
    retry_after_preemption(operation, &operation->victims[victim], &outcome);
    abandon(operation, operation->victims_told);
}

/* Returns when the last GraceTime ends, or 0 if no victim is in one. */
static int64_t review_victims(struct operation *operation, const struct cycle *cycle)
{
    int64_t grace_end = 0;
    for (uint32_t i = 0; i < operation->victim_count; i++) {
        struct victim *victim = &operation->victims[i];
        enum progress progress = progress_of(operation, cycle, i);
        victim->has_made_way = progress == MADE_WAY;
        victim->is_leaving |= progress != UNTOUCHED;
        if (progress == IN_GRACE)
            grace_end = MAX(grace_end, cycle_job(cycle, victim->job)->grace_end_time);
    }
    return grace_end;
}

void action_preempt_review(struct operation *operation, const struct cycle *cycle)
{
    if (operation->daemon->stopping) /* the journal keeps it for the next run */
        return;
    if (!could_still_start(operation, cycle)) {
        /* After a restart it is not known who was told, so polls must decide about them all. */
        abandon(operation,
                operation->victims_told ? operation->victims_told : operation->victim_count);
        return;
    }
    if (operation->in_doubt && !resolve_doubt(operation, cycle))
        return;
    int64_t grace_end = review_victims(operation, cycle);
    bool was_in_grace = operation->in_grace;
    operation->in_grace = grace_end > cycle->snapshot->now;
    if (!operation->give_up_ms || was_in_grace)
        operation->give_up_ms = clock_ms() + MOST_WAIT_MS;
    if (operation->in_grace) {
        replan_at(operation->daemon, grace_end);
        action_queue_dispatch_soon(operation->daemon);
        return;
    }

    uint32_t untouched = 0, ending = operation->victim_count;
    for (; untouched < operation->victim_count; untouched++) {
        enum progress progress = progress_of(operation, cycle, untouched);
        if (progress == UNTOUCHED)
            break;
        if (progress != MADE_WAY)
            ending = untouched;
    }
    if (untouched < operation->victims_told) {
        give_up(operation, untouched, "it is still running");
    } else if (untouched < operation->victim_count &&
               (ending > untouched || !operation->by_slurm || !operation->is_confirmed)) {
        operation->victims_told = untouched;
        tell_next_victim(operation);
    } else if (ending == untouched && worst_node_state(operation, cycle) == NODE_UP) {
        operation->victims_told = untouched;
        action_send_start(operation);
    } else if (clock_ms() > operation->give_up_ms) {
        give_up(operation, ending < untouched ? ending : 0, "its nodes are still not free");
    }
}

bool action_preempt_retry_start(struct operation *operation, const struct link_outcome *outcome)
{
    if (operation->victim_count == 0)
        return false;
    if (outcome->result == LINK_REFUSED) {
        if (outcome->refusal != WIKI_REFUSAL_PASSING)
            return false;
        if (++operation->start_tries == MOST_START_TRIES)
            return false;
    }
    watch(operation);
    return true;
}

struct renewal {
    struct daemon *daemon;
    job_id victim;
};

static void on_renewal_outcome(void *context, const struct link_outcome *outcome)
{
    struct renewal *renewal = context;
    command_answered(renewal->daemon, renewal->victim);
    if (outcome->result == LINK_DONE)
        note_granted(renewal->daemon, renewal->victim);
    else
        log_warning("cannot suspend job %s again; if its processes are stopped, run 'scontrol "
                    "suspend' and then 'scontrol resume' on it: %s",
                    job_id_text(renewal->victim).text, outcome->text);
    replan_now(renewal->daemon);
    free(renewal);
}

void action_preempt_renew_suspension(struct daemon *daemon, struct job_record *victim)
{
    struct renewal *renewal = xcalloc(1, sizeof *renewal);
    *renewal = (struct renewal){daemon, victim->id};
    history_add(&daemon->history, victim->id,
                "is being suspended again, because slurmctld has forgotten its suspension");
    suspension_apply(&daemon->records, victim, SUSPENSION_SENDING, clock_wall());
    /* slurmd may still be at work on the first suspension too. */
    job_record_ext_mut(victim)->retry.resume_after = clock_wall() + INT64_C(2) * SUSPENDING_SECONDS;
    command_sent(daemon, victim->id);
    link_send(daemon->link, &(struct link_command){.action = LINK_SUSPEND, .job = victim->id},
              on_renewal_outcome, renewal);
}
