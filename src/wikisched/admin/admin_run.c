#include "wikisched/admin/admin_run.h"

#include <stdarg.h>
#include <stdlib.h>
#include <utlist.h>

#include "wikisched/dispatch/heartbeat.h"
#include "wikisched/loop/hold_mirror.h"
#include "wikisched/loop/poller.h"

enum {
    MOST_WAIT_FOR_SLURM_MS = 2000,
};

__attribute__((format(printf, 2, 0))) static void decide(struct admin_target *target,
                                                         const char *format, va_list arguments)
{
    struct text words = {0};
    text_vaddf(&words, format, arguments);
    char *printable = printable_copy(words.data);
    target->outcome.text = arena_strdup(&target->admin_run->arena, printable);
    free(printable);
    free(words.data);
}

void admin_target_done(struct admin_target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decide(target, format, arguments);
    va_end(arguments);
    target->outcome.done = true;
}

void admin_target_failed(struct admin_target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decide(target, format, arguments);
    va_end(arguments);
    target->outcome.done = false;
}

void admin_target_denied(struct admin_target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decide(target, format, arguments);
    va_end(arguments);
    target->outcome.done = false;
    target->outcome.denied = true;
}

void admin_run_answer(void *context)
{
    struct admin_run *admin_run = context;
    struct admin_outcome *outcomes =
        arena_alloc(&admin_run->arena, admin_run->target_count, sizeof *outcomes);
    for (uint32_t i = 0; i < admin_run->target_count; i++) {
        if (!admin_run->targets[i].outcome.text)
            admin_target_failed(&admin_run->targets[i], "the scheduler is stopping");
        outcomes[i] = admin_run->targets[i].outcome;
    }
    DL_DELETE(admin_run->daemon->admin_runs, admin_run);
    admin_run->done(admin_run->context, outcomes, admin_run->target_count);
    arena_clear(&admin_run->arena);
    free(admin_run);
}

void admin_run_close_all(struct daemon *daemon)
{
    struct admin_run *admin_run, *next;
    DL_FOREACH_SAFE(daemon->admin_runs, admin_run, next)
    {
        admin_run_answer(admin_run);
    }
}

/* Once a hold or a pause is acknowledged, it should stay in force even if the daemon dies. */
static void answer_when_slurm_knows(void *context)
{
    struct admin_run *admin_run = context;
    struct daemon *daemon = admin_run->daemon;
    if ((heartbeat_is_busy(daemon) || hold_mirror_is_busy(daemon)) &&
        daemon_may(daemon, ACT_INFORM) && !poller_is_stale(daemon) &&
        clock_ms() < admin_run->deadline_ms)
        daemon_refresh(daemon, answer_when_slurm_knows, admin_run);
    else
        admin_run_answer(admin_run);
}

void admin_run_conclude(struct admin_run *admin_run)
{
    for (uint32_t i = 0; i < admin_run->target_count; i++) {
        if (admin_run->targets[i].outcome.done) {
            replan_now(admin_run->daemon);
            if (admin_run->request.has_sequel)
                break;
            admin_run->deadline_ms = clock_ms() + MOST_WAIT_FOR_SLURM_MS;
            daemon_refresh(admin_run->daemon, answer_when_slurm_knows, admin_run);
            return;
        }
    }
    admin_run_answer(admin_run);
}

void record_changes_add(struct record_changes *changes, struct job_record *record)
{
    *APPEND(changes->items, changes->count) =
        (struct record_change){record, stored_extras_copy(&record->ext->saved)};
}

bool record_changes_commit(struct record_changes *changes, struct admin_run *admin_run)
{
    struct daemon *daemon = admin_run->daemon;
    struct store *store = daemon->store;
    if (changes->count == 0)
        return true;
    store_begin(store, SURVIVES_POWER_LOSS);
    for (uint32_t i = 0; i < changes->count; i++) {
        struct job_record *record = changes->items[i].record;
        const struct job *job = cycle_job_or_sibling(daemon->cycle, record->id);
        if (job)
            job_records_identify(&daemon->records, record, daemon->cycle->snapshot, job);
        job_record_put(record, store);
    }
    bool saved = store_commit(store);

    /* Backwards, as a request may name a job twice. */
    while (changes->count) {
        struct record_change *change = &changes->items[--changes->count];
        struct stored_extras *after = &job_record_ext_mut(change->record)->saved;
        stored_extras_clear(saved ? &change->before : after);
        if (!saved)
            *after = change->before;
    }
    free(changes->items);
    changes->items = NULL;
    for (uint32_t i = 0; !saved && i < admin_run->target_count; i++)
        if (admin_run->targets[i].outcome.done || !admin_run->targets[i].outcome.text)
            admin_target_failed(&admin_run->targets[i], "cannot save the change: %s",
                                store_error(store));
    return saved;
}
