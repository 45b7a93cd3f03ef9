#include "wikisched/loop/poller.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "wikisched/dispatch/action_queue.h"
#include "wikisched/dispatch/heartbeat.h"
#include "wikisched/loop/checkpoint.h"
#include "wikisched/loop/hold_mirror.h"
#include "wikisched/loop/pipeline.h"
#include "wikisched/loop/slurm_health.h"
#include "wikisched/util/plan_delay.h"
#include "wikisched/util/poll_rate.h"

enum {
    MOST_REFRESH_MS = 2000,
    OVERDUE_MS = 2000,       /* on top of a few times what the last poll took */
    SILENT_BRIDGE_MS = 5000, /* it answers a heartbeat by itself, however slow Slurm is */
    /* With nothing changed, plans take a 300th of the time, within the two ages below. */
    IDLE_PLAN_SHARE = 300,
    OLDEST_PLAN_MS = 60 * 1000,
    YOUNGEST_PLAN_MS = 900,
    CHEAP_PLAN_MS = 50,
    /* While no controller answers, a backup may take over at any moment. */
    TAKEOVER_INTERVAL_MS = 1000,
    LONGEST_INTERVAL_SECONDS = 24 * 3600,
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

    int64_t renew_ms; /* from this time on, a poll is planned even if it shows no change */
    int64_t postponed_until_ms; /* see plan_delay.h */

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
            poll_rate_ask(&poller->poll_rate, daemon->replan.due_ms);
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

void poller_start_over(struct daemon *daemon)
{
    pipeline_outdate(daemon);
    action_queue_drop_queued(daemon);
    replan_now(daemon);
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
    /* The times in an answer count from when the plan was made, so a cheap plan is made again. */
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

static void on_change(void *daemon)
{
    poller_poll(daemon);
}

static void end_pass(struct daemon *daemon)
{
    struct poller *poller = daemon->poller;
    if (!poller->result.failed && !poller->postponed_until_ms) {
        struct daemon_status *status = &daemon->status;
        status->last_pass.cycle_seconds = clock_seconds() - poller->began;
        status->counters.passes++;
        status->counters.cycle_seconds += status->last_pass.cycle_seconds;
    }
    poller->result.unsettled = poller->result.unsettled || action_queue_await_poll(daemon);
    int64_t interval_ms =
        MIN(daemon_settings(daemon)->poll_seconds, LONGEST_INTERVAL_SECONDS) * 1000;
    /* A bridge sends its events to one address, which is right for only one of the controllers,
     * and for only one of two daemons. */
    bool has_backup = *link_status(daemon->link).controllers;
    if (has_backup && poller->result.failed)
        interval_ms = MIN(interval_ms, TAKEOVER_INTERVAL_MS);
    else if ((has_backup || daemon_settings(daemon)->standby_host) && !daemon->stopping)
        link_await_change(daemon->link, on_change, daemon);
    poll_rate_end(&poller->poll_rate, clock_ms(), poller->result, interval_ms);
    poller->stage = STAGE_IDLE;
    poller->polls_ended = daemon->polls_begun;
    move_due_waiters(daemon);
    set_timer(daemon);
}

static void on_planned(struct daemon *daemon)
{
    int64_t age_ms = (int64_t)MIN(1000 * daemon->planning_cost * IDLE_PLAN_SHARE, OLDEST_PLAN_MS);
    daemon->poller->renew_ms = clock_ms() + MAX(age_ms, YOUNGEST_PLAN_MS);
    daemon->poller->result.forecast_ms = daemon->forecast_ms;
    checkpoint_between_plans(daemon);
    end_pass(daemon);
}

static void begin_planning(struct daemon *daemon)
{
    daemon->poller->stage = STAGE_PLANNING;
    daemon->replan.due_ms = INT64_MAX;
    pipeline_begin(daemon, on_planned);
}

static void note_success(struct daemon *daemon, bool restarted)
{
    struct poller *poller = daemon->poller;
    struct daemon_status *status = &daemon->status;
    if (restarted) {
        status->bridge_restart_time = clock_wall();
        log_info("the bridge has been started again");
    }
    if (restarted || daemon->poll_error) {
        hold_mirror_doubt_recent(daemon, status->last_good_poll_time);
        heartbeat_renew(daemon);
    }
    if (slurm_health_poll_succeeded(daemon, poller->poll_rate.failures) || restarted)
        daemon->replan.due_ms = 0;
    status->last_pass.poll_seconds = clock_seconds() - poller->began;
    status->counters.poll_seconds += status->last_pass.poll_seconds;
}

static bool postpones_plan(struct daemon *daemon, const struct link_poll *poll)
{
    struct poller *poller = daemon->poller;
    bool was_postponed = poller->postponed_until_ms;
    poller->postponed_until_ms =
        poller->waiters ? 0
                        : plan_delay_until(poller->postponed_until_ms, poll, clock_ms(),
                                           (int64_t)(1000 * daemon->planning_cost));
    /* Either way, the changes of the earlier polls are still to be planned. */
    if (poller->postponed_until_ms || was_postponed)
        daemon->replan.due_ms = poller->postponed_until_ms;
    return poller->postponed_until_ms;
}

static void on_polled(void *context, const struct link_poll *poll)
{
    struct daemon *daemon = context;
    struct poller *poller = daemon->poller;
    poller->result = (struct pass_result){.failed = poll->error != NULL,
                                          .changed = !poll->error && poll->changed,
                                          .unsettled = !poll->error && poll->unsettled};
    if (poll->error)
        slurm_health_poll_failed(daemon, poll->error);
    else
        note_success(daemon, poll->restarted);

    if (!poll->error && !daemon->stopping && !postpones_plan(daemon, poll) &&
        (poll->changed || clock_ms() >= MIN(daemon->replan.due_ms, poller->renew_ms) ||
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

struct daemon_status daemon_status(const struct daemon *daemon)
{
    struct daemon_status status = daemon->status;
    status.poll_error = daemon->poll_error;
    if (heartbeat_waiting_ms(daemon) >= SILENT_BRIDGE_MS)
        status.unanswered_seconds = heartbeat_waiting_ms(daemon) / 1000;
    status.stale = poller_is_stale(daemon) || status.unanswered_seconds;
    status.store_error = store_error(daemon->store);
    status.paused = daemon->paused;
    status.shadow = daemon_in_shadow(daemon);
    status.actions_in_flight = action_queue_count(daemon);
    status.fallback = heartbeat_status(daemon);
    return status;
}

void poller_open(struct daemon *daemon)
{
    daemon->poller = xcalloc(1, sizeof *daemon->poller);
    uv_timer_init(&daemon->loop, &daemon->poller->timer);
    daemon->poller->timer.data = daemon;
    daemon->replan.on_earlier = set_timer;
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
    cycle_release(daemon->shown_cycle);
    free(daemon->poller);
}
