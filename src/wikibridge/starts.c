#include "starts.h"

#include <sys/param.h>
#include <utlist.h>

#include <wikisched/base/names.h>

#include "controller.h"
#include "log.h"
#include "mirror.h"
#include "parent.h"
#include "repair.h"
#include "start.h"
#include "upkeep.h"
#include "worker.h"

enum {
    /* Released jobs wait this long for the next one of a batch, and no longer than that in all. */
    STRAGGLER_MS = 500,
    LONGEST_GATHERING_MS = 10000,
    BATCH_JOBS = 16,
    FIRST_CHECK_MS = 1,
    LONGEST_CHECK_MS = 200,
    /* How long a job may stay pending: when Slurm has tried it and found no room, when a job that
     * is ending holds one of its nodes, and when Slurm has not tried it at all. */
    NO_ROOM_MS = 500,
    COMPLETING_MS = 5000,
    UNTRIED_MS = 10000,
    /* Slurm's default_queue_depth is 100. */
    SHALLOW_PASS_JOBS = 50,
};

#define TOP_PRIORITY UINT32_C(0xfffffff0)

enum stage {
    WAITING,    /* for its nodes to be quiet, or for a reading */
    RELEASING,  /* a worker opens the gate */
    RELEASED,   /* it is up to Slurm */
    UNDOING,    /* a worker removes the fences, and rolls back a job that did not start */
    CONFIRMING, /* the mirror is to show how that ended */
};

struct attempt {
    struct start start;
    struct starts *starts;
    struct batch *batch;
    struct wiki_record *result;
    enum stage stage;
    uint64_t ticket;   /* the reading that it waits for; 0: none was asked for */
    uint64_t woken_at; /* when Slurm was first asked to start it */
    uint32_t priority;
    bool rolls_back;
    int rollback_error;
    struct attempt *prev, *next;
    UT_hash_handle hh; /* by start.name, from RELEASING on */
};

struct batch {
    struct arena arena;
    struct wiki_record *results;
    size_t count, unfinished;
    starts_handler *done;
    void *context;
};

/* The starts that are using a node. */
struct claim {
    uint32_t users;
    bool sole;
    uint64_t queue_round; /* the last round in which an earlier start waited for it */
};

struct starts {
    struct bridge *bridge;
    struct attempt *all, *active;
    struct names *node_names;
    struct claim *claims; /* by the id of the name, less one */
    size_t claim_count;
    uint64_t round;
    uint32_t next_priority;
    size_t releasing;
    uv_timer_t timer;
    uint64_t gathering_since, check_ms;
};

static struct claim *claim_on(struct starts *starts, const char *node)
{
    name_id id = names_intern(starts->node_names, node);
    while (starts->claim_count < id)
        *APPEND(starts->claims, starts->claim_count) = (struct claim){0};
    return &starts->claims[id - 1];
}

static struct attempt *find_active(const struct starts *starts, struct job_name name)
{
    struct attempt *attempt;
    HASH_FIND(hh, starts->active, &name, sizeof name, attempt);
    return attempt;
}

static const struct job_entry *job_of(const struct attempt *attempt)
{
    return job_table_find(mirror_view(attempt->starts->bridge->mirror)->jobs, attempt->start.name);
}

static void release_batch(struct batch *batch)
{
    if (--batch->unfinished)
        return;
    batch->done(batch->context, batch->results, batch->count);
    arena_clear(&batch->arena);
    free(batch);
}

static void finish(struct attempt *attempt)
{
    struct starts *starts = attempt->starts;
    if (attempt->stage != WAITING) {
        HASH_DEL(starts->active, attempt);
        for (size_t i = 0; i < attempt->start.share_count; i++) {
            struct claim *claim = claim_on(starts, attempt->start.shares[i].hosts);
            claim->users--;
            claim->sole = false;
        }
    }
    DL_DELETE(starts->all, attempt);
    attempt->result->result = attempt->start.result;
    release_batch(attempt->batch);
}

static void ask_for_reading(struct attempt *attempt)
{
    attempt->ticket = mirror_reread(attempt->starts->bridge->mirror, attempt->start.name.number);
}

static bool has_reading(const struct attempt *attempt)
{
    return attempt->ticket && mirror_has(attempt->starts->bridge->mirror, attempt->ticket);
}

static bool has_started(const struct attempt *attempt)
{
    const struct job_entry *job = job_of(attempt);
    return job && (job->record.job.start_time || job->restart_count > attempt->start.restart_count);
}

static void refuse_as_unsure(struct attempt *attempt, int error)
{
    start_refuse(&attempt->start, WIKI_SC_STARTING_UP, WIKI_REFUSAL_UNSURE, "%s",
                 slurm_strerror(error));
}

static void undo(void *context)
{
    struct attempt *attempt = context;
    if (attempt->rolls_back)
        attempt->rollback_error =
            repair_job(attempt->start.name, attempt->starts->bridge->settings);
    start_remove_fences(&attempt->start);
}

static void on_undone(void *context)
{
    struct attempt *attempt = context;
    struct starts *starts = attempt->starts;
    if (attempt->rollback_error)
        log_error("cannot roll back the start of job %s yet: %s", attempt->start.id,
                  slurm_strerror(attempt->rollback_error));
    if (attempt->rolls_back) {
        attempt->stage = CONFIRMING;
        ask_for_reading(attempt);
    } else {
        finish(attempt);
        starts_advance(starts);
    }
}

/* The result is decided, unless the job starts after all before it is gated again. */
static void conclude(struct attempt *attempt)
{
    attempt->rolls_back = attempt->start.result.status && attempt->start.change_sent;
    if (!attempt->rolls_back && !attempt->start.fences_tried) {
        finish(attempt);
        return;
    }
    attempt->stage = UNDOING;
    worker_run(LANE_START, undo, on_undone, attempt);
}

static void confirm_rollback(struct attempt *attempt, int error)
{
    if (!error && has_started(attempt))
        attempt->start.result = (struct wiki_result){0};
    else if (error || attempt->rollback_error)
        refuse_as_unsure(attempt, error ? error : attempt->rollback_error);
    finish(attempt);
}

static bool waits_for_completing_node(const struct attempt *attempt)
{
    const struct node_table *nodes = mirror_view(attempt->starts->bridge->mirror)->nodes;
    for (size_t i = 0; i < attempt->start.share_count; i++) {
        const struct node_entry *node = node_table_find(nodes, attempt->start.shares[i].hosts);
        if (node && node->record.node.state == WIKI_NODE_BUSY)
            return true;
    }
    return false;
}

/* How long Slurm's reason may stand before the start is given up, and what it then means. */
static uint64_t patience_ms(const struct attempt *attempt, uint32_t reason,
                            enum wiki_refusal *refusal)
{
    *refusal = WIKI_REFUSAL_PASSING;
    switch (reason) {
    case WAIT_NO_REASON:
        return UNTRIED_MS;
    case WAIT_CLEANING:
        return COMPLETING_MS;
    case WAIT_RESOURCES:
    case WAIT_PRIORITY:
    case WAIT_NODE_NOT_AVAIL:
    case WAIT_LICENSES:
        return waits_for_completing_node(attempt) ? COMPLETING_MS : NO_ROOM_MS;
    case WAIT_HELD:
    case WAIT_HELD_USER:
    case WAIT_DEPENDENCY:
    case WAIT_DEP_INVALID:
    case WAIT_TIME:
    case WAIT_ARRAY_TASK_LIMIT:
        *refusal = WIKI_REFUSAL_STATE;
        return 0;
    default:
        *refusal = WIKI_REFUSAL_JOB;
        return 0;
    }
}

/* Returns whether the outcome is known. */
static bool judge(struct attempt *attempt)
{
    struct start *start = &attempt->start;
    const struct job_entry *job = job_of(attempt);
    if (has_started(attempt))
        return true;
    if (!job || job->state != JOB_PENDING)
        return !start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE,
                             "Job not pending, can't start");
    enum wiki_refusal refusal;
    if (now_ms() - attempt->woken_at < patience_ms(attempt, job->reason, &refusal))
        return false;
    return !start_refuse(start, WIKI_SC_NOT_STARTED - (int)job->reason, refusal,
                         "Could not start job %s(%s): %s", start->id, start->nodes,
                         slurm_job_state_reason_string((enum job_state_reason)job->reason));
}

static void on_check_due(uv_timer_t *timer)
{
    struct starts *starts = timer->data;
    /* Slurm breaks off a long pass, so the next is asked for without waiting to see that. */
    if (!starts->releasing && HASH_COUNT(starts->active) > SHALLOW_PASS_JOBS)
        parent_tell(TO_PLUGIN_WAKE_FULL_QUEUE);
    for (struct attempt *attempt = starts->all; attempt; attempt = attempt->next) {
        if (attempt->stage == RELEASED && attempt->woken_at && !attempt->ticket)
            ask_for_reading(attempt);
    }
}

static void on_gathered(uv_timer_t *timer)
{
    struct starts *starts = timer->data;
    parent_tell(HASH_COUNT(starts->active) > SHALLOW_PASS_JOBS ? TO_PLUGIN_WAKE_FULL_QUEUE
                                                               : TO_PLUGIN_WAKE);
    if (starts->releasing >= BATCH_JOBS)
        parent_tell(TO_PLUGIN_DOZE);
    starts->gathering_since = 0;
    for (struct attempt *attempt = starts->active; attempt; attempt = attempt->hh.next) {
        if (attempt->stage == RELEASED && !attempt->woken_at)
            attempt->woken_at = now_ms();
    }
    starts->check_ms = FIRST_CHECK_MS;
    uv_timer_start(timer, on_check_due, starts->check_ms, 0);
}

static void check_again_later(struct starts *starts)
{
    if (uv_is_active((uv_handle_t *)&starts->timer))
        return;
    starts->check_ms = MIN(starts->check_ms * 2 + 1, LONGEST_CHECK_MS);
    if (starts->check_ms > LONGEST_CHECK_MS / 4)
        parent_tell(TO_PLUGIN_WAKE_FULL_QUEUE);
    uv_timer_start(&starts->timer, on_check_due, starts->check_ms, 0);
}

static void release(void *context)
{
    struct attempt *attempt = context;
    start_release(&attempt->start, attempt->priority);
}

static void refuse_for_error(struct attempt *attempt)
{
    struct start *start = &attempt->start;
    int error = start->error;
    bool moved_on = error == ESLURM_JOB_HELD || error == ESLURM_JOB_NOT_PENDING ||
                    error == ESLURM_JOB_FINISHED || error == ESLURM_INVALID_JOB_ID;
    enum wiki_refusal refusal = controller_was_silent(error) ? WIKI_REFUSAL_PASSING
                                : !start->change_sent        ? WIKI_REFUSAL_FENCE
                                : moved_on                   ? WIKI_REFUSAL_STATE
                                                             : WIKI_REFUSAL_JOB;
    start_refuse(start, WIKI_SC_NOT_STARTED, refusal, "Could not %s job %s(%s): %s",
                 start->change_sent ? "start" : "fence off cores for", start->id, start->nodes,
                 slurm_strerror(error));
}

static void on_released(void *context)
{
    struct attempt *attempt = context;
    struct starts *starts = attempt->starts;
    attempt->stage = RELEASED;
    attempt->ticket = 0;
    starts->releasing--;
    if (!starts->gathering_since)
        starts->gathering_since = now_ms();
    bool more_to_come =
        starts->releasing && now_ms() < starts->gathering_since + LONGEST_GATHERING_MS;
    if (more_to_come)
        mirror_expect_echo(starts->bridge->mirror, STRAGGLER_MS);
    uv_timer_start(&starts->timer, on_gathered, more_to_come ? STRAGGLER_MS : 0, 0);
    if (attempt->start.error) {
        refuse_for_error(attempt);
        conclude(attempt);
    }
}

static void admit(struct attempt *attempt)
{
    struct starts *starts = attempt->starts;
    if (!starts->active || starts->next_priority <= START_PRIORITY_FLOOR)
        starts->next_priority = TOP_PRIORITY;
    for (size_t i = 0; i < attempt->start.share_count; i++) {
        struct claim *claim = claim_on(starts, attempt->start.shares[i].hosts);
        claim->users++;
        claim->sole = attempt->start.layout.needs_quiet;
    }
    attempt->stage = RELEASING;
    attempt->priority = starts->next_priority--;
    HASH_ADD(hh, starts->active, start.name, sizeof attempt->start.name, attempt);
    if (++starts->releasing == BATCH_JOBS)
        parent_tell(TO_PLUGIN_DOZE);
    worker_run(LANE_START, release, on_released, attempt);
}

static bool must_queue(const struct attempt *attempt, bool needs_quiet)
{
    struct starts *starts = attempt->starts;
    for (size_t i = 0; i < attempt->start.share_count; i++) {
        const struct claim *claim = claim_on(starts, attempt->start.shares[i].hosts);
        if (claim->sole || claim->queue_round == starts->round || (needs_quiet && claim->users))
            return true;
    }
    return false;
}

/* Returns false if the attempt has to go on waiting. The mirror may lag, so it takes a reading to
 * refuse an order, to count free cores, or to trust a job after anyone has changed one. */
static bool try_to_admit(struct attempt *attempt)
{
    struct bridge *bridge = attempt->starts->bridge;
    struct start *start = &attempt->start;
    if (must_queue(attempt, false) || upkeep_holds(bridge->upkeep, start->name))
        return false;
    bool ready = start_prepare(start, mirror_view(bridge->mirror), bridge->settings);
    if (find_active(attempt->starts, start->name))
        ready = start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, "Job is already starting");
    if (ready && must_queue(attempt, start->layout.needs_quiet))
        return false;
    bool needs_reading = !ready || start->layout.needs_quiet || mirror_is_behind(bridge->mirror);
    if (needs_reading && !has_reading(attempt)) {
        if (!attempt->ticket)
            ask_for_reading(attempt);
        return false;
    }
    if (ready)
        admit(attempt);
    else
        finish(attempt);
    return true;
}

static void advance_waiting(struct attempt *attempt, int error)
{
    struct starts *starts = attempt->starts;
    if (error) {
        start_refuse(&attempt->start, WIKI_SC_STARTING_UP, WIKI_REFUSAL_PASSING, "%s",
                     slurm_strerror(error));
        finish(attempt);
    } else if (!try_to_admit(attempt)) {
        for (size_t i = 0; i < attempt->start.share_count; i++)
            claim_on(starts, attempt->start.shares[i].hosts)->queue_round = starts->round;
    }
}

static void advance_released(struct attempt *attempt, int error)
{
    attempt->ticket = 0;
    if (error)
        refuse_as_unsure(attempt, error);
    if (error || judge(attempt))
        conclude(attempt);
    else
        check_again_later(attempt->starts);
}

void starts_advance(struct starts *starts)
{
    int error = mirror_error(starts->bridge->mirror);
    struct attempt *attempt, *next;
    DL_FOREACH_SAFE(starts->all, attempt, next)
    {
        if (attempt->stage == RELEASED && has_reading(attempt))
            advance_released(attempt, error);
        else if (attempt->stage == CONFIRMING && has_reading(attempt))
            confirm_rollback(attempt, error);
    }
    starts->round++;
    DL_FOREACH_SAFE(starts->all, attempt, next)
    {
        if (attempt->stage == WAITING)
            advance_waiting(attempt, error);
    }
}

struct starts *starts_create(struct bridge *bridge)
{
    struct starts *starts = xcalloc(1, sizeof *starts);
    starts->bridge = bridge;
    starts->node_names = names_create();
    uv_timer_init(uv_default_loop(), &starts->timer);
    starts->timer.data = starts;
    return starts;
}

void starts_submit(struct starts *starts, const struct wiki_record *orders, size_t count,
                   starts_handler *done, void *context)
{
    struct batch *batch = xcalloc(1, sizeof *batch);
    *batch =
        (struct batch){.count = count, .unfinished = count + 1, .done = done, .context = context};
    batch->results = arena_alloc(&batch->arena, count, sizeof *batch->results);
    struct attempt *attempts = arena_alloc(&batch->arena, count, sizeof *attempts);
    for (size_t i = 0; i < count; i++) {
        struct attempt *attempt = &attempts[i];
        attempt->start.arena = &batch->arena;
        attempt->starts = starts;
        attempt->batch = batch;
        attempt->result = &batch->results[i];
        attempt->result->kind = WIKI_RESULT;
        attempt->result->key = arena_strdup(&batch->arena, orders[i].key);
        DL_APPEND(starts->all, attempt);
        if (!start_read_order(&attempt->start, &orders[i]))
            finish(attempt);
    }
    starts_advance(starts);
    release_batch(batch);
}

bool starts_are_idle(const struct starts *starts)
{
    return !starts->all;
}

bool starts_hold(const struct starts *starts, const struct job_entry *job)
{
    if (!*job->waiting_tasks)
        return find_active(starts, job->name);
    for (const struct attempt *attempt = starts->active; attempt; attempt = attempt->hh.next) {
        if (attempt->start.name.number == job->number)
            return true;
    }
    return false;
}

bool starts_own_fence(const struct starts *starts, const char *name)
{
    for (const struct attempt *attempt = starts->active; attempt; attempt = attempt->hh.next) {
        for (size_t i = 0; i < attempt->start.layout.fence_count; i++) {
            if (!strcmp(attempt->start.fences[i].name, name))
                return true;
        }
    }
    return false;
}

bool starts_describe(const struct starts *starts, const struct job_entry *job,
                     struct wiki_job *record)
{
    struct job_name name = job->name;
    if (*job->waiting_tasks)
        name.task = (uint32_t)strtoul(job->waiting_tasks, NULL, 10);
    const struct attempt *attempt = find_active(starts, name);
    if (!attempt || attempt->stage > RELEASED)
        return false;
    record->flags |= WIKI_JOB_STARTING;
    record->shares = (struct wiki_shares){attempt->start.shares, attempt->start.share_count};
    return true;
}
