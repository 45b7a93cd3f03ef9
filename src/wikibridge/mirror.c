#include "mirror.h"

#include <sys/param.h>
#include <utlist.h>

#include "log.h"
#include "worker.h"

enum {
    /* Looks follow each other closely after a change, and ever less so. */
    SHORTEST_INTERVAL_MS = 5,
    LONGEST_INTERVAL_MS = 250,
    TABLES_INTERVAL_MS = 1000,
    SITE_INTERVAL_MS = 10000,
    RETRY_MS = 250,
    HUNG_MS = 8000,
    /* Pauses after reading all jobs, as multiples of what that took: when they had changed, when
     * they had not, and when they had not and the bridge is itself writing to them. */
    BUSY_PAUSE = 4,
    QUIET_PAUSE = 20,
    ECHO_PAUSE = 150,
    ECHO_MS = 7000, /* outlasts the gap between two bursts of notes */
    /* Reading one job costs about as much as this many in a full list. */
    SINGLE_JOB_COST = 100,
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

    bool reread_wanted;
    uint32_t *wanted_jobs;
    size_t wanted_count;
    struct waiter *waiters;
    bool refresh_wanted;
    uint64_t modified_before; /* the reading that will show the last change by a user */
    uint64_t last_full;

    /* In the loop's milliseconds. */
    uint64_t changed_at, looked_at, echo_until;
    uint64_t tables_due, site_due;
    uint64_t jobs_earliest, jobs_due;
    uint64_t full_cost_us, nodes_cost_us;
};

static uint64_t now_ms(void)
{
    return uv_now(uv_default_loop());
}

static bool is_reading(const struct mirror *mirror)
{
    return mirror->begun != mirror->ended;
}

static uint64_t next_look(const struct mirror *mirror)
{
    if (mirror->error)
        return mirror->looked_at + RETRY_MS;
    if (mirror->reread_wanted)
        return 0;
    uint64_t calm = mirror->looked_at - MIN(mirror->changed_at, mirror->looked_at);
    uint64_t interval = MIN(MAX(calm / 2, SHORTEST_INTERVAL_MS), LONGEST_INTERVAL_MS);
    uint64_t routine = mirror->looked_at + MAX(interval, mirror->nodes_cost_us * BUSY_PAUSE / 1000);
    if (mirror->refresh_wanted)
        return MIN(routine, mirror->jobs_earliest);
    return mirror->jobs_due > mirror->looked_at ? MIN(routine, mirror->jobs_due) : routine;
}

static void on_timer(uv_timer_t *timer);

static void schedule(struct mirror *mirror)
{
    if (is_reading(mirror))
        return;
    uint64_t at = next_look(mirror), now = now_ms();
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

/* A job that starts or ends changes its nodes, which are much cheaper to watch. */
static void pace(struct mirror *mirror, bool changed, bool nodes_moved)
{
    const struct reading *reading = &mirror->reading;
    uint64_t now = now_ms(), cost_us = (uv_hrtime() - mirror->began_ns) / 1000;
    if (changed)
        mirror->changed_at = now;
    if (reading->scope & READ_ALL_JOBS) {
        mirror->last_full = mirror->ended;
        if (reading->fresh.jobs)
            mirror->full_cost_us = MIN(cost_us, 1000 + 20 * job_table_count(mirror->view.jobs));
        uint64_t spent_us = reading->fresh.jobs ? mirror->full_cost_us : 0;
        uint64_t pause = changed ? BUSY_PAUSE : now < mirror->echo_until ? ECHO_PAUSE : QUIET_PAUSE;
        mirror->jobs_earliest = now + spent_us * BUSY_PAUSE / 1000;
        mirror->jobs_due = now + spent_us * pause / 1000;
    }
    mirror->nodes_cost_us = reading->fresh.nodes ? 5 * mirror->view.nodes->count : 0;
    /* Slurm also marks the nodes as changed when the bridge has only written to a job. */
    if (nodes_moved || (reading->fresh.nodes && now >= mirror->echo_until) ||
        mirror->changed_at > mirror->looked_at)
        mirror->jobs_due = mirror->jobs_earliest;
}

static void report_error(struct mirror *mirror, int error)
{
    if (error && !mirror->error)
        log_error("cannot read from slurmctld: %s", slurm_strerror(error));
    else if (!error && mirror->error)
        log_info("slurmctld answers again");
    mirror->error = error;
    if (error)
        mirror->site_due = mirror->tables_due = mirror->jobs_earliest = mirror->jobs_due = 0;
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
    if (!reading->error) {
        bool changed = mirror->listener.on_fresh(mirror->listener.context, reading);
        bool nodes_moved = reading->fresh.nodes &&
                           !node_tables_show_same_use(mirror->view.nodes, reading->fresh.nodes);
        adopt(mirror);
        pace(mirror, changed, nodes_moved);
    }
    free((void *)reading->job_numbers);
    mirror->looked_at = now_ms();
    mirror->listener.on_read(mirror->listener.context);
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

static unsigned choose_scope(struct mirror *mirror, size_t single_jobs)
{
    uint64_t now = now_ms();
    unsigned scope = 0;
    bool refreshes = mirror->refresh_wanted && now >= mirror->jobs_earliest;
    if (refreshes || !mirror->view.jobs ||
        (single_jobs ? single_jobs * SINGLE_JOB_COST > job_table_count(mirror->view.jobs)
                     : now >= mirror->jobs_due))
        scope |= READ_ALL_JOBS;
    if (now >= mirror->site_due) {
        scope |= READ_SITE | READ_TABLES;
        mirror->site_due = now + SITE_INTERVAL_MS;
    }
    if (refreshes || now >= mirror->tables_due) {
        scope |= READ_TABLES;
        mirror->tables_due = now + TABLES_INTERVAL_MS;
    }
    if (refreshes) {
        mirror->refresh_wanted = false;
        for (struct waiter *waiter = mirror->waiters; waiter; waiter = waiter->next)
            waiter->ticket = waiter->ticket ? waiter->ticket : mirror->begun;
    }
    return scope;
}

static void begin_reading(struct mirror *mirror)
{
    size_t count = drop_repeats(mirror->wanted_jobs, mirror->wanted_count);
    mirror->begun++;
    mirror->began_ns = uv_hrtime();
    mirror->reading = (struct reading){.scope = choose_scope(mirror, count),
                                       .job_numbers = mirror->wanted_jobs,
                                       .job_count = count,
                                       .settings = mirror->settings,
                                       .known = &mirror->view};
    mirror->wanted_jobs = NULL;
    mirror->wanted_count = 0;
    mirror->reread_wanted = false;
    worker_run(LANE_READ, take, on_taken, mirror);
    uv_timer_start(&mirror->timer, on_timer, HUNG_MS + mirror->full_cost_us * BUSY_PAUSE / 1000, 0);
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
    mirror->reread_wanted = true;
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
    mirror->reread_wanted = true;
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
    uint64_t now = now_ms();
    bool hangs = is_reading(mirror) && now > mirror->looked_at + TABLES_INTERVAL_MS;
    bool recent = now < MAX(mirror->jobs_due, mirror->looked_at + SHORTEST_INTERVAL_MS) && !hangs;
    if (recent_will_do && recent) {
        done(context, mirror->error);
        return;
    }
    mirror->refresh_wanted = true;
    schedule(mirror);
    mirror_await(mirror, 0, done, context);
}

void mirror_nudge(struct mirror *mirror, enum channel_message message)
{
    /* The hooks run just before the change, so one look may come too early. */
    mirror->changed_at = now_ms();
    mirror->jobs_due = mirror->jobs_earliest;
    mirror->refresh_wanted = true;
    if (message == TO_BRIDGE_MODIFIED)
        mirror->modified_before = mirror->begun + 1;
    if (message == TO_BRIDGE_RECONFIGURED)
        mirror->site_due = 0;
    schedule(mirror);
}

bool mirror_is_behind(const struct mirror *mirror)
{
    return mirror->last_full < mirror->modified_before;
}

void mirror_expect_echo(struct mirror *mirror)
{
    mirror->echo_until = now_ms() + ECHO_MS;
}
