#include "mirror.h"

#include <sys/param.h>
#include <utlist.h>

#include "log.h"
#include "worker.h"

enum {
    SLOW_READING_MS = 1000
};

struct waiter {
    uint64_t ticket; /* 0 until the reading of everything that it waits for begins */
    mirror_handler *done;
    void *context;
    struct waiter *prev, *next;
};

struct mirror {
    const struct settings *settings;
    struct mirror_listener listener;
    struct view view;
    int error;
    uv_timer_t timer;

    struct reading reading;
    uint64_t begun, ended; /* readings; one is under way if they differ */
    uint64_t began_ns;

    struct cadence cadence;
    uint32_t *wanted_jobs;
    size_t wanted_count;
    struct waiter *waiters;
    uint64_t modified_before; /* the reading that will show the last change by a user */
    uint64_t last_full;
};

static bool is_reading(const struct mirror *mirror)
{
    return mirror->begun != mirror->ended;
}

static void on_timer(uv_timer_t *timer);

static void schedule(struct mirror *mirror)
{
    if (is_reading(mirror))
        return;
    uint64_t at = cadence_next_look(&mirror->cadence), now = now_ms();
    uv_timer_start(&mirror->timer, on_timer, at > now ? at - now : 0, 0);
}

static void release_waiters(struct mirror *mirror, bool all, int error)
{
    struct waiter *ready = NULL, *waiter, *next;
    DL_FOREACH_SAFE(mirror->waiters, waiter, next)
    {
        if (all || (waiter->ticket && mirror_has(mirror, waiter->ticket))) {
            DL_DELETE(mirror->waiters, waiter);
            DL_APPEND(ready, waiter);
        }
    }
    DL_FOREACH_SAFE(ready, waiter, next)
    {
        waiter->done(waiter->context, error);
        free(waiter);
    }
}

#define ADOPT(mirror, part, destroy)                                                               \
    do {                                                                                           \
        if ((mirror)->reading.fresh.part) {                                                        \
            destroy((mirror)->view.part);                                                          \
            (mirror)->view.part = (mirror)->reading.fresh.part;                                    \
        }                                                                                          \
    } while (0)

static void adopt(struct mirror *mirror)
{
    ADOPT(mirror, site, site_destroy);
    ADOPT(mirror, nodes, node_table_destroy);
    ADOPT(mirror, partitions, table_destroy);
    ADOPT(mirror, reservations, table_destroy);
    ADOPT(mirror, licenses, table_destroy);
    if (mirror->reading.scope & READ_ALL_JOBS)
        ADOPT(mirror, jobs, job_table_destroy);
    else if (mirror->reading.fresh.jobs)
        job_table_merge(mirror->view.jobs, mirror->reading.fresh.jobs);
}

static void take_in(struct mirror *mirror)
{
    const struct reading *reading = &mirror->reading;
    const struct view *fresh = &reading->fresh, *view = &mirror->view;
    struct sighting sighting = {
        .scope = reading->scope,
        .jobs_sent = fresh->jobs,
        .nodes_sent = fresh->nodes,
        .changed = mirror->listener.on_fresh(reading),
        .nodes_moved = fresh->nodes && !node_tables_show_same_use(view->nodes, fresh->nodes),
        .found_new_job = reading->found_new_job,
        .cancellations = reading->cancellations,
    };
    adopt(mirror);
    if (reading->scope & READ_ALL_JOBS)
        mirror->last_full = mirror->ended;
    sighting.job_count = job_table_count(view->jobs);
    sighting.node_count = view->nodes->count;
    sighting.cost_us = (uv_hrtime() - mirror->began_ns) / 1000;
    cadence_end(&mirror->cadence, now_ms(), &sighting);
}

static void report_error(struct mirror *mirror, int error)
{
    if (error && !mirror->error)
        log_error("cannot read from slurmctld: %s", slurm_strerror(error));
    else if (!error && mirror->error)
        log_info("slurmctld answers again");
    mirror->error = error;
    if (error)
        cadence_fail(&mirror->cadence, now_ms());
}

static void take(void *context)
{
    reading_take(&((struct mirror *)context)->reading);
}

static void on_taken(void *context)
{
    struct mirror *mirror = context;
    struct reading *reading = &mirror->reading;
    mirror->ended++;
    report_error(mirror, reading->error);
    if (!reading->error)
        take_in(mirror);
    free((void *)reading->job_numbers);
    mirror->listener.on_read();
    release_waiters(mirror, mirror->error, mirror->error);
    schedule(mirror);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static size_t drop_repeats(uint32_t *numbers, size_t count)
{
    size_t kept = 0;
    if (count)
        qsort(numbers, count, sizeof *numbers, compare_numbers);
    for (size_t i = 0; i < count; i++) {
        if (!kept || numbers[kept - 1] != numbers[i])
            numbers[kept++] = numbers[i];
    }
    return kept;
}

static void begin_reading(struct mirror *mirror)
{
    size_t count = drop_repeats(mirror->wanted_jobs, mirror->wanted_count);
    unsigned scope = cadence_begin(&mirror->cadence, now_ms(), count);
    mirror->begun++;
    for (struct waiter *waiter = mirror->waiters; waiter; waiter = waiter->next) {
        if (!waiter->ticket && (scope & READ_AFRESH) == READ_AFRESH)
            waiter->ticket = mirror->begun;
    }
    mirror->began_ns = uv_hrtime();
    mirror->reading = (struct reading){.scope = scope,
                                       .job_numbers = mirror->wanted_jobs,
                                       .job_count = count,
                                       .settings = mirror->settings,
                                       .known = &mirror->view};
    mirror->wanted_jobs = NULL;
    mirror->wanted_count = 0;
    worker_run(LANE_READ, take, on_taken, mirror);
    uv_timer_start(&mirror->timer, on_timer, cadence_patience_ms(&mirror->cadence), 0);
}

static void on_timer(uv_timer_t *timer)
{
    struct mirror *mirror = timer->data;
    if (!is_reading(mirror)) {
        begin_reading(mirror);
        return;
    }
    report_error(mirror, SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT);
    release_waiters(mirror, true, mirror->error);
}

struct mirror *mirror_create(const struct settings *settings, struct mirror_listener listener)
{
    struct mirror *mirror = xcalloc(1, sizeof *mirror);
    mirror->settings = settings;
    mirror->listener = listener;
    uv_timer_init(uv_default_loop(), &mirror->timer);
    mirror->timer.data = mirror;
    schedule(mirror);
    return mirror;
}

const struct view *mirror_view(const struct mirror *mirror)
{
    return &mirror->view;
}

int mirror_error(const struct mirror *mirror)
{
    return mirror->error;
}

uint64_t mirror_reread(struct mirror *mirror, uint32_t job_number)
{
    if (job_number)
        *APPEND(mirror->wanted_jobs, mirror->wanted_count) = job_number;
    mirror->cadence.reread_wanted = true;
    schedule(mirror);
    return mirror->begun + 1;
}

bool mirror_has(const struct mirror *mirror, uint64_t ticket)
{
    return mirror->ended >= ticket;
}

void mirror_await(struct mirror *mirror, uint64_t ticket, mirror_handler *done, void *context)
{
    if (mirror->error) {
        done(context, mirror->error);
        return;
    }
    struct waiter *waiter = xcalloc(1, sizeof *waiter);
    *waiter = (struct waiter){.ticket = ticket, .done = done, .context = context};
    DL_APPEND(mirror->waiters, waiter);
}

void mirror_refresh(struct mirror *mirror, bool recent_will_do, mirror_handler *done, void *context)
{
    bool hangs = is_reading(mirror) && now_ms() > mirror->cadence.looked_at + SLOW_READING_MS;
    if (recent_will_do && !hangs && cadence_is_recent(&mirror->cadence, now_ms())) {
        done(context, mirror->error);
        return;
    }
    mirror->cadence.refresh_wanted = true;
    schedule(mirror);
    mirror_await(mirror, 0, done, context);
}

void mirror_nudge(struct mirror *mirror, enum channel_message message)
{
    if (message == TO_BRIDGE_MODIFIED)
        mirror->modified_before = mirror->begun + 1;
    cadence_nudge(&mirror->cadence, now_ms(), message);
    schedule(mirror);
}

bool mirror_is_behind(const struct mirror *mirror)
{
    return mirror->last_full < mirror->modified_before;
}

void mirror_expect_echo(struct mirror *mirror, uint64_t for_ms)
{
    mirror->cadence.echo_until = MAX(mirror->cadence.echo_until, now_ms() + for_ms);
}
