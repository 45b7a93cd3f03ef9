#include "wikisched/dispatch/heartbeat.h"

#include <stdlib.h>
#include <string.h>

#include "wikisched/dispatch/adoption.h"
#include "wikisched/dispatch/fallback_risk.h"

enum {
    /* The one-second tick sends them, so these mean every third tick and every tick. */
    INTERVAL_MS = 2500,
    URGENT_INTERVAL_MS = 500,
    URGENT_BELOW_SECONDS = 9, /* of FallbackAfter, which must outlast three intervals */
};

struct heartbeat_waiter {
    void (*done)(void *context);
    void *context;
};

struct heartbeat {
    /* Only one is sent at a time, because an old one must not overtake a new one. */
    bool under_way;
    bool last_failed;
    int64_t due_ms, sent_ms;
    char *unsafe, *victims; /* as last sent */
    char *risk;             /* of the latest plan's policy and reservations */
    uint64_t risk_poll;

    struct heartbeat_waiter *waiters;
    uint32_t waiter_count;
    uint32_t served_count; /* the first waiters, whose news the one under way carries */

    char *logged_text;
    char *text; /* from the last answer */
    struct link_fallback fallback;
    int64_t stood_in_seconds, stood_in_until;
};

static void take_answer(struct heartbeat *heartbeat, const struct link_outcome *outcome)
{
    heartbeat->fallback = outcome->fallback;
    if (outcome->fallback.stood_in_seconds > 0) {
        heartbeat->stood_in_seconds = outcome->fallback.stood_in_seconds;
        heartbeat->stood_in_until = clock_wall();
        log_info("Slurm's own scheduler stood in for %s, and wikisched is in charge again",
                 duration_text(heartbeat->stood_in_seconds).text);
    }
    /* Victims come and go with every preemption, and the log has those already. */
    if (!heartbeat->text ||
        (!*heartbeat->victims && strcmp(heartbeat->logged_text, outcome->text) != 0)) {
        log_info("%s", outcome->text);
        replace_text(&heartbeat->logged_text, outcome->text);
    }
    replace_text(&heartbeat->text, outcome->text);
}

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    struct heartbeat *heartbeat = daemon->heartbeat;
    if (outcome->result == LINK_DONE) {
        take_answer(heartbeat, outcome);
    } else {
        heartbeat->due_ms = clock_ms() + URGENT_INTERVAL_MS;
        /* The usual cause is that Slurm is down. A poll finds that out, and logs it. */
        if (heartbeat->last_failed)
            log_warning("cannot send the bridge a heartbeat: %s", outcome->text);
        else
            replan_now(daemon);
    }

    heartbeat->last_failed = outcome->result != LINK_DONE;

    uint32_t served = heartbeat->served_count;
    for (uint32_t i = 0; i < served; i++)
        heartbeat->waiters[i].done(heartbeat->waiters[i].context);
    heartbeat->waiter_count -= served;
    if (served)
        memmove(heartbeat->waiters, heartbeat->waiters + served,
                heartbeat->waiter_count * sizeof *heartbeat->waiters);
    heartbeat->under_way = false;
    if (outcome->result == LINK_DONE || heartbeat->waiter_count)
        heartbeat_update(daemon);
}

void heartbeat_update(struct daemon *daemon)
{
    struct heartbeat *heartbeat = daemon->heartbeat;
    /* Before the first plan, it is not known whether there are reservations. */
    if (heartbeat->under_way || !daemon->cycle ||
        (!heartbeat->waiter_count && !daemon_may(daemon, ACT_INFORM)) || !adoption_complete(daemon))
        return;
    if (heartbeat->risk_poll != cycle_poll(daemon->cycle)) {
        heartbeat->risk_poll = cycle_poll(daemon->cycle);
        free(heartbeat->risk);
        heartbeat->risk = fallback_risk(&daemon->cycle->config->policy, daemon->cycle->snapshot);
    }
    const char *unsafe = daemon->paused ? "it is paused" : heartbeat->risk ? heartbeat->risk : "";
    char *victims = suspension_list_victims(&daemon->records);
    if (heartbeat->waiter_count || clock_ms() >= heartbeat->due_ms ||
        strcmp(unsafe, heartbeat->unsafe) != 0 || strcmp(victims, heartbeat->victims) != 0) {
        int64_t after_seconds = heartbeat->fallback.after_seconds;
        bool is_urgent = after_seconds > 0 && after_seconds < URGENT_BELOW_SECONDS;
        heartbeat->due_ms = clock_ms() + (is_urgent ? URGENT_INTERVAL_MS : INTERVAL_MS);
        heartbeat->under_way = true;
        heartbeat->sent_ms = clock_ms();
        heartbeat->served_count = heartbeat->waiter_count;
        replace_text(&heartbeat->unsafe, unsafe);
        replace_text(&heartbeat->victims, victims);
        link_send_heartbeat(daemon->link, &(struct wiki_scheduler){unsafe, victims}, on_outcome,
                            daemon);
    }
    free(victims);
}

void heartbeat_renew(struct daemon *daemon)
{
    daemon->heartbeat->due_ms = 0;
    daemon->heartbeat->last_failed = false;
}

void heartbeat_await(struct daemon *daemon, void (*done)(void *context), void *context)
{
    struct heartbeat *heartbeat = daemon->heartbeat;
    *APPEND(heartbeat->waiters, heartbeat->waiter_count) = (struct heartbeat_waiter){done, context};
    heartbeat_update(daemon);
}

bool heartbeat_is_busy(const struct daemon *daemon)
{
    return daemon->heartbeat->under_way;
}

int64_t heartbeat_waiting_ms(const struct daemon *daemon)
{
    return daemon->heartbeat->under_way ? clock_ms() - daemon->heartbeat->sent_ms : 0;
}

bool heartbeat_epoch(const struct daemon *daemon, int64_t *epoch)
{
    *epoch = daemon->heartbeat->fallback.epoch;
    return daemon->heartbeat->text != NULL;
}

struct fallback_status heartbeat_status(const struct daemon *daemon)
{
    const struct heartbeat *heartbeat = daemon->heartbeat;
    if (daemon_in_shadow(daemon))
        return (struct fallback_status){0};
    return (struct fallback_status){
        .text = heartbeat->text,
        .unsafe = *heartbeat->unsafe ? heartbeat->unsafe : NULL,
        .after_seconds = heartbeat->fallback.after_seconds,
        .stood_in_seconds = heartbeat->stood_in_seconds,
        .stood_in_until = heartbeat->stood_in_until,
    };
}

void heartbeat_open(struct daemon *daemon)
{
    daemon->heartbeat = xcalloc(1, sizeof *daemon->heartbeat);
    daemon->heartbeat->unsafe = xstrdup("");
    daemon->heartbeat->victims = xstrdup("");
}

void heartbeat_free(struct daemon *daemon)
{
    struct heartbeat *heartbeat = daemon->heartbeat;
    free(heartbeat->unsafe);
    free(heartbeat->victims);
    free(heartbeat->risk);
    free(heartbeat->waiters);
    free(heartbeat->text);
    free(heartbeat->logged_text);
    free(heartbeat);
}
