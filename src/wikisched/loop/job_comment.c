#include "wikisched/loop/job_comment.h"

#include <stdlib.h>
#include <sys/param.h>

#include <wikisched/core/explain.h>

#include "wikisched/loop/poller.h"

enum {
    MOST_PER_TICK = 100,
    MOST_EXAMINED = 10000, /* per tick, at the head of the queue and again in the round */
    MOST_EXPLAIN_MS = 10,  /* per tick; the loop has clients to answer */
    YOUNGEST_SECONDS = 2,  /* most jobs that start at once never get one */
    LEAST_GAP_MS = 5000,   /* between two notes for one job */
    RECHECK_MS = 5 * 60 * 1000,
    PROMISE_GRAIN_SECONDS = 60,
    ESTIMATE_GRAIN_SECONDS = 600,
};

struct job_comments {
    double allowance;
    uint32_t cursor;
    uint32_t unexamined; /* of the round that the latest plan calls for */
    bool odd_to_head, out_of_time;
    bool sending;
    struct link_note batch[MOST_PER_TICK];
    uint32_t batch_count;
    int64_t deadline_ms;
    struct arena arena;
};

static uint32_t digest_of(const struct reason *reason, int64_t time)
{
    const char *name = reason->name ? reason->name : "";
    uint32_t digest;
    HASH_VALUE(name, (unsigned)strlen(name), digest);
    return (digest ^ ((uint32_t)reason->code << 24) ^ ((uint32_t)time << 1)) | 1;
}

/* Tasks that still wait inside their array share one record in Slurm, and so one note. */
static bool has_own_record(const struct snapshot *snapshot, uint32_t index)
{
    const struct job *job = &snapshot->jobs[index];
    const struct job *before = index ? job - 1 : NULL;
    return !job_is_task(job->id) || !before || job_array(before->id) != job_array(job->id) ||
           before->state != JOB_PENDING || before->slurm_number != job->slurm_number;
}

static const char *short_reason(struct job_comments *notes, const struct reason *reason)
{
    bool named = reason->name && *reason->name &&
                 (reason->code == REASON_RESERVATION || reason->code == REASON_LIMIT ||
                  reason->code == REASON_WAITING_LIMIT || reason->code == REASON_LICENSES);
    if (!named)
        return reason_name(reason->code);
    char *text = xasprintf("%s:%.32s", reason_name(reason->code), reason->name);
    const char *copy = arena_strdup(&notes->arena, text);
    free(text);
    return copy;
}

/* The decision is cheap to compare, and its explanation is not: that is looked at only when the
 * decision has changed, or now and then for an estimate that may have drifted. */
static void examine(struct daemon *daemon, uint32_t index)
{
    struct job_comments *notes = daemon->job_comments;
    const struct snapshot *snapshot = daemon->cycle->snapshot;
    const struct job *job = &snapshot->jobs[index];
    const struct decision *decision = &daemon->cycle->plan->decisions[index];
    if (job->state != JOB_PENDING || decision->kind == DECISION_START ||
        !has_own_record(snapshot, index))
        return;

    bool promised = decision->kind == DECISION_RESERVE && !decision->provisional;
    uint32_t decided =
        digest_of(&decision->reason, promised ? decision->time / PROMISE_GRAIN_SECONDS : 0);
    struct job_record *record = job_records_find(&daemon->records, job->id);
    int64_t now_ms = clock_ms();
    if (record && record->comment_digest && record->decision_digest == decided &&
        now_ms < record->commented_ms + RECHECK_MS)
        return;
    if (llabs(clock_wall() - job->submit_time) < YOUNGEST_SECONDS ||
        (record && record->commented_ms && now_ms < record->commented_ms + LEAST_GAP_MS)) {
        job_comment_new_plan(daemon);
        return;
    }

    struct explanation told = plan_explain(daemon->cycle->plan, index, false, &notes->arena);
    uint32_t digest =
        digest_of(&told.reason,
                  told.start_time / (promised ? PROMISE_GRAIN_SECONDS : ESTIMATE_GRAIN_SECONDS));
    record = job_records_for_job(&daemon->records, snapshot, job);
    record->decision_digest = decided;
    record->commented_ms = now_ms;
    if (digest != record->comment_digest)
        notes->batch[notes->batch_count++] =
            (struct link_note){.job = job->id,
                               .reason = short_reason(notes, &told.reason),
                               .start_time = told.start_time};
    record->comment_digest = digest;
    notes->out_of_time = clock_ms() >= notes->deadline_ms;
}

static bool has_room(const struct job_comments *notes, uint32_t limit)
{
    return notes->batch_count < limit && !notes->out_of_time;
}

static void begin_half(struct job_comments *notes)
{
    notes->deadline_ms = clock_ms() + MOST_EXPLAIN_MS / 2;
    notes->out_of_time = false;
}

static void examine_head(struct daemon *daemon, uint32_t limit)
{
    struct job_comments *notes = daemon->job_comments;
    const struct plan *plan = daemon->cycle->plan;
    begin_half(notes);
    for (uint32_t i = 0; i < MIN(plan->queue_length, MOST_EXAMINED) && has_room(notes, limit); i++)
        examine(daemon, plan->queue[i]);
}

static void examine_round(struct daemon *daemon, uint32_t limit)
{
    struct job_comments *notes = daemon->job_comments;
    uint32_t job_count = daemon->cycle->snapshot->job_count;
    begin_half(notes);
    for (uint32_t i = 0; i < MIN(job_count, MOST_EXAMINED) && has_room(notes, limit); i++) {
        notes->unexamined -= notes->unexamined > 0;
        notes->cursor = (notes->cursor + 1) % job_count;
        examine(daemon, notes->cursor);
    }
}

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    struct job_comments *notes = daemon->job_comments;
    notes->sending = false;
    for (uint32_t i = 0; outcome->result != LINK_DONE && i < notes->batch_count; i++) {
        struct job_record *record = job_records_find(&daemon->records, notes->batch[i].job);
        if (record)
            record->comment_digest = 0;
    }
}

static bool slurm_takes_notes(const struct daemon *daemon)
{
    struct link_status link = link_status(daemon->link);
    return link.peer == LINK_PEER_BRIDGE && !link.read_only && !daemon_in_shadow(daemon) &&
           !poller_is_stale(daemon);
}

void job_comment_tick(struct daemon *daemon)
{
    struct job_comments *notes = daemon->job_comments;
    double per_tick = daemon_settings(daemon)->notes_per_minute / 60.0;
    notes->allowance = MIN(notes->allowance + per_tick, MAX(per_tick, 1));
    /* Starts come first. */
    if (notes->allowance < 1 || per_tick == 0 || notes->sending || !notes->unexamined ||
        !slurm_takes_notes(daemon) || daemon_status(daemon).actions_in_flight > MOST_PER_TICK)
        return;

    uint32_t limit = (uint32_t)MIN(notes->allowance, MOST_PER_TICK);
    notes->batch_count = 0;
    notes->odd_to_head = !notes->odd_to_head;
    examine_head(daemon, (limit + notes->odd_to_head) / 2);
    examine_round(daemon, limit);
    notes->allowance -= notes->batch_count;
    notes->sending = notes->batch_count > 0;
    if (notes->sending)
        link_send_notes(daemon->link, notes->batch, notes->batch_count, on_outcome, daemon);
    arena_clear(&notes->arena);
}

void job_comment_new_plan(struct daemon *daemon)
{
    daemon->job_comments->unexamined = daemon->cycle->snapshot->job_count;
}

void job_comment_open(struct daemon *daemon)
{
    daemon->job_comments = xcalloc(1, sizeof *daemon->job_comments);
}

void job_comment_close(struct daemon *daemon)
{
    free(daemon->job_comments);
}
