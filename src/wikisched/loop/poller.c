#include "wikisched/loop/poller.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "wikisched/dispatch/action_queue.h"
#include "wikisched/loop/pipeline.h"
#include "wikisched/loop/slurm_health.h"
#include "wikisched/util/poll_rate.h"

enum {
    MOST_REFRESH_MS = 2000,
    OVERDUE_MS = 2000, /* on top of a few times what the last poll took */
    /* With nothing changed, plans take a 300th of the time, within the two ages below. */
    IDLE_PLAN_SHARE = 300,
    OLDEST_PLAN_MS = 60 * 1000,
    YOUNGEST_PLAN_MS = 900,
    CHEAP_PLAN_MS = 50,
    FURTHEST_WAKE_SECONDS = 24 * 3600,
};

enum stage {
    STAGE_IDLE,
    STAGE_POLLING,
    STAGE_PLANNING,
};

struct waiter {
    uint64_t after_poll;
    job_id job; /* that it also waits for; or 0 */
    int64_t deadline_ms;
    void (*done)(void *context);
    void *context;
    struct waiter *prev, *next;
};

struct poller {
    uv_timer_t timer;
    struct poll_rate poll_rate;
    enum stage stage;
    struct pass_result result;
    double began;
    uint64_t polls_ended;

    int64_t replan_ms; /* when a plan is due although Slurm shows no change */
    int64_t renew_ms;  /* from when a regular poll makes one anyway */

    struct waiter *waiters; /* oldest first */
    struct waiter *due;
};

static void on_timer(uv_timer_t *timer);

static bool waiter_is_due(const struct daemon *daemon, const struct waiter *waiter)
{
    bool job_seen = job_array(waiter->job) <= daemon->newest_job;
    return (daemon->poller->polls_ended > waiter->after_poll && job_seen) ||
           clock_ms() >= waiter->deadline_ms || daemon->poll_error;
}

static void move_due_waiters(struct daemon *daemon)
{
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE(daemon->poller->waiters, waiter, next)
    {
        if (waiter_is_due(daemon, waiter)) {
            DL_DELETE(daemon->poller->waiters, waiter);
            DL_APPEND(daemon->poller->due, waiter);
        }
    }
}

static void set_timer(struct daemon *daemon)
{
    struct poller *poller = daemon->poller;
    if (uv_is_closing((uv_handle_t *)&poller->timer))
        return;
    int64_t when_ms = INT64_MAX;
    if (poller->stage == STAGE_IDLE && !daemon->stopping) {
        /* While polls fail, only their own retries and events set the pace. */
        if (!daemon->poll_error)
            poll_rate_ask(&poller->poll_rate, poller->replan_ms);
        when_ms = poll_rate_next_ms(&poller->poll_rate);
    }
    if (poller->waiters)
        when_ms = MIN(when_ms, poller->waiters->deadline_ms);
    if (poller->due)
        when_ms = 0;
    if (when_ms == INT64_MAX) {
        uv_timer_stop(&poller->timer);
        return;
    }
    uv_update_time(&daemon->loop);
    uv_timer_start(&poller->timer, on_timer, (uint64_t)MAX(when_ms - clock_ms(), 0), 0);
}

void poller_poll(struct daemon *daemon)
{
    poll_rate_ask(&daemon->poller->poll_rate, clock_ms());
    set_timer(daemon);
}

void poller_replan_at_ms(struct daemon *daemon, int64_t time_ms)
{
    if (time_ms >= daemon->poller->replan_ms)
        return;
    daemon->poller->replan_ms = time_ms;
    set_timer(daemon);
}

/* A little late, since time() may lag the precise clock by a tick. */
void poller_replan_at(struct daemon *daemon, int64_t time)
{
    int64_t wall_ms = clock_wall_ms();
    if (time < wall_ms / 1000 + FURTHEST_WAKE_SECONDS)
        poller_replan_at_ms(daemon, clock_ms() + time * 1000 - wall_ms + 20);
}

void poller_replan(struct daemon *daemon)
{
    poller_replan_at_ms(daemon, 0);
}

void poller_start_over(struct daemon *daemon)
{
    pipeline_outdate(daemon);
    action_queue_drop_queued(daemon);
    poller_replan(daemon);
}

static void call_first(struct waiter **list)
{
    struct waiter *waiter = *list;
    DL_DELETE(*list, waiter);
    waiter->done(waiter->context);
    free(waiter);
}

static void add_waiter(struct daemon *daemon, struct waiter **list, job_id job,
                       void (*done)(void *context), void *context)
{
    struct waiter *waiter = xcalloc(1, sizeof *waiter);
    *waiter = (struct waiter){
        .after_poll = daemon->polls_begun,
        .job = job,
        .deadline_ms = clock_ms() + MOST_REFRESH_MS,
        .done = done,
        .context = context,
    };
    DL_APPEND(*list, waiter);
}

void poller_call_soon(struct daemon *daemon, void (*done)(void *context), void *context)
{
    add_waiter(daemon, &daemon->poller->due, 0, done, context);
    set_timer(daemon);
}

void daemon_await_job(struct daemon *daemon, job_id id, void (*done)(void *context), void *context)
{
    struct poller *poller = daemon->poller;
    bool hopeless = daemon->stopping || (poller_is_stale(daemon) && poller->polls_ended);
    add_waiter(daemon, hopeless ? &poller->due : &poller->waiters, id, done, context);
    /* Answers count from the plan's time, so an old plan is renewed if that is cheap. */
    if (daemon->cycle && daemon->cycle->snapshot->now != clock_wall() &&
        1000 * daemon->planning_cost < CHEAP_PLAN_MS)
        poller->renew_ms = 0;
    if (!daemon->poll_error)
        poll_rate_ask(&poller->poll_rate, clock_ms());
    set_timer(daemon);
}

void daemon_refresh(struct daemon *daemon, void (*done)(void *context), void *context)
{
    daemon_await_job(daemon, 0, done, context);
}

static void end_pass(struct daemon *daemon)
{
    struct poller *poller = daemon->poller;
    if (!poller->result.failed) {
        struct daemon_status *status = &daemon->status;
        status->last_pass.cycle_seconds = clock_seconds() - poller->began;
        status->counters.passes++;
        status->counters.cycle_seconds += status->last_pass.cycle_seconds;
    }
    poller->result.unsettled = poller->result.unsettled || action_queue_await_poll(daemon);
    poll_rate_end(&poller->poll_rate, clock_ms(), poller->result,
                  MIN(daemon_settings(daemon)->poll_seconds, FURTHEST_WAKE_SECONDS) * 1000);
    poller->stage = STAGE_IDLE;
    poller->polls_ended = daemon->polls_begun;
    move_due_waiters(daemon);
    set_timer(daemon);
}

static void on_planned(struct daemon *daemon)
{
    int64_t age_ms = (int64_t)MIN(1000 * daemon->planning_cost * IDLE_PLAN_SHARE, OLDEST_PLAN_MS);
    daemon->poller->renew_ms = clock_ms() + MAX(age_ms, YOUNGEST_PLAN_MS);
    end_pass(daemon);
}

static void begin_planning(struct daemon *daemon)
{
    daemon->poller->stage = STAGE_PLANNING;
    daemon->poller->replan_ms = INT64_MAX;
    pipeline_begin(daemon, on_planned);
}

static void note_success(struct daemon *daemon)
{
    struct poller *poller = daemon->poller;
    struct daemon_status *status = &daemon->status;
    if (slurm_health_poll_succeeded(daemon, poller->poll_rate.failures))
        poller->replan_ms = 0;
    status->last_pass.poll_seconds = clock_seconds() - poller->began;
    status->counters.poll_seconds += status->last_pass.poll_seconds;
}

static void on_polled(void *context, const struct link_poll *poll)
{
    struct daemon *daemon = context;
    struct poller *poller = daemon->poller;
    poller->result = (struct pass_result){poll->error != NULL, !poll->error && poll->changed,
                                          !poll->error && poll->unsettled};
    if (poll->error)
        slurm_health_poll_failed(daemon, poll->error);
    else
        note_success(daemon);

    if (!poll->error && !daemon->stopping &&
        (poll->changed || clock_ms() >= MIN(poller->replan_ms, poller->renew_ms) ||
         action_queue_await_poll(daemon)))
        begin_planning(daemon);
    else
        end_pass(daemon);
}

static void begin_pass(struct daemon *daemon)
{
    struct poller *poller = daemon->poller;
    poller->stage = STAGE_POLLING;
    poller->began = clock_seconds();
    poll_rate_begin(&poller->poll_rate, clock_ms());
    daemon->polls_begun++;
    link_poll(daemon->link, on_polled, daemon);
}

static void on_timer(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    struct poller *poller = daemon->poller;
    move_due_waiters(daemon);
    struct waiter *due = poller->due;
    poller->due = NULL;
    while (due)
        call_first(&due);

    if (poller->stage == STAGE_IDLE && !daemon->stopping &&
        clock_ms() >= poll_rate_next_ms(&poller->poll_rate))
        begin_pass(daemon);
    set_timer(daemon);
}

bool poller_is_stale(const struct daemon *daemon)
{
    const struct poller *poller = daemon->poller;
    double usual_ms = MIN(3000 * daemon->status.last_pass.poll_seconds, 5 * OVERDUE_MS);
    return daemon->poll_error || !daemon->cycle ||
           (poller->stage == STAGE_POLLING &&
            clock_ms() > poller->poll_rate.began_ms + OVERDUE_MS + (int64_t)usual_ms);
}

void poller_open(struct daemon *daemon)
{
    daemon->poller = xcalloc(1, sizeof *daemon->poller);
    uv_timer_init(&daemon->loop, &daemon->poller->timer);
    daemon->poller->timer.data = daemon;
    daemon->outage_time = clock_wall();
    set_timer(daemon);
}

void poller_close(struct daemon *daemon)
{
    uv_close((uv_handle_t *)&daemon->poller->timer, NULL);
    while (daemon->poller->waiters)
        call_first(&daemon->poller->waiters);
    while (daemon->poller->due)
        call_first(&daemon->poller->due);
}

void poller_free(struct daemon *daemon)
{
    cycle_release(daemon->cycle);
    free(daemon->poller);
}
