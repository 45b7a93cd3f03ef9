#include "starts.h"

#include <sys/param.h>
#include <utlist.h>

#include "claims.h"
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

struct starts {
    struct bridge *bridge;
    struct attempt *all, *active;
    struct claims *claims;
    uint32_t next_priority;
    size_t releasing;
    uv_timer_t timer;
    uint64_t gathering_since, check_ms;
};

static struct wiki_shares map_of(const struct attempt *attempt)
{
    return (struct wiki_shares){attempt->start.shares, attempt->start.share_count};
}

static struct attempt *find_active(const struct starts *starts, struct job_name name)
{
    struct attempt *attempt;
    HASH_FIND(hh, starts->active, &name, sizeof name, attempt);
    return attempt;
}

static const struct view *view_of(const struct attempt *attempt)
{
    return mirror_view(attempt->starts->bridge->mirror);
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
        claims_drop(starts->claims, map_of(attempt));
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
    if (!error && start_has_happened(&attempt->start, view_of(attempt)))
        attempt->start.result = (struct wiki_result){0};
    else if (error || attempt->rollback_error)
        refuse_as_unsure(attempt, error ? error : attempt->rollback_error);
    finish(attempt);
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
        start_refuse_for_error(&attempt->start);
        conclude(attempt);
    }
}

static void admit(struct attempt *attempt)
{
    struct starts *starts = attempt->starts;
    if (!starts->active || starts->next_priority <= START_PRIORITY_FLOOR)
        starts->next_priority = TOP_PRIORITY;
    claims_take(starts->claims, map_of(attempt), attempt->start.layout.needs_quiet);
    attempt->stage = RELEASING;
    attempt->priority = starts->next_priority--;
    HASH_ADD(hh, starts->active, start.name, sizeof attempt->start.name, attempt);
    if (++starts->releasing == BATCH_JOBS)
        parent_tell(TO_PLUGIN_DOZE);
    worker_run(LANE_START, release, on_released, attempt);
}

/* Returns false if the attempt has to go on waiting. The mirror may lag, so it takes a reading to
 * refuse an order, to count free cores, or to trust a job after anyone has changed one. */
static bool try_to_admit(struct attempt *attempt)
{
    struct bridge *bridge = attempt->starts->bridge;
    struct claims *claims = attempt->starts->claims;
    struct start *start = &attempt->start;
    if (claims_block(claims, map_of(attempt), false) || upkeep_holds(bridge->upkeep, start->name))
        return false;
    bool ready = start_prepare(start, view_of(attempt), bridge->settings);
    if (find_active(attempt->starts, start->name))
        ready = start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, "Job is already starting");
    if (ready && claims_block(claims, map_of(attempt), start->layout.needs_quiet))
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
        claims_join_queue(starts->claims, map_of(attempt));
    }
}

static void advance_released(struct attempt *attempt, int error)
{
    attempt->ticket = 0;
    if (error)
        refuse_as_unsure(attempt, error);
    if (error || start_judge(&attempt->start, view_of(attempt), now_ms() - attempt->woken_at))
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
    claims_clear_queue(starts->claims);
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
    starts->claims = claims_create();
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
    const struct attempt *attempt = find_active(starts, job_entry_first(job));
    if (!attempt || attempt->stage > RELEASED)
        return false;
    record->flags |= WIKI_JOB_STARTING;
    record->shares = map_of(attempt);
    return true;
}
