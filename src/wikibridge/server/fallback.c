#include "wikibridge/server/fallback.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "wikibridge/common/bridge_log.h"
#include "wikibridge/server/wiki_router.h"

struct fallback {
    const struct bridge *bridge;
    struct bridge_state *state;
    bool is_saved;
    uint64_t epoch;
    uint32_t silent_seconds;
    uint32_t stood_in_seconds; /* of which the scheduler has not been told */
    bool veto_logged;
};

struct fallback *fallback_create(const struct bridge *bridge, struct bridge_state *state)
{
    struct fallback *fallback = xcalloc(1, sizeof *fallback);
    *fallback = (struct fallback){
        .bridge = bridge, .state = state, .is_saved = true, .epoch = uv_hrtime() / 1000};
    /* A restart of slurmctld or of the bridge does not end a stand-in. */
    if (state->standing_in && !bridge->conf->fallback_seconds) {
        state->standing_in = false;
        fallback->is_saved = bridge_state_save(state);
    }
    bridge->backend->stand_in(fallback_is_standing_in(fallback));
    if (*state->victims)
        bridge->backend->watch_for_leaving();
    return fallback;
}

bool fallback_is_standing_in(const struct fallback *fallback)
{
    return fallback->state->standing_in || fallback->bridge->conf->slurm_starts_jobs;
}

void fallback_begin_epoch(struct fallback *fallback)
{
    fallback->epoch++;
}

static void set_standing_in(struct fallback *fallback, bool on)
{
    fallback->state->standing_in = on;
    fallback->bridge->backend->stand_in(fallback_is_standing_in(fallback));
    fallback->is_saved = bridge_state_save(fallback->state);
    fallback_begin_epoch(fallback);
}

static bool has_suspended_victim(const struct fallback *fallback)
{
    char *victims = xstrdup(fallback->state->victims), *rest = victims;
    bool found = false;
    for (const char *id; !found && (id = strsep(&rest, ","));) {
        struct job_name name;
        const struct wiki_record *job =
            job_name_parse(id, &name) ? fallback->bridge->backend->find_job(name) : NULL;
        found = job && job->job.state == WIKI_JOB_SUSPENDED;
    }
    free(victims);
    return found;
}

/* Why Slurm must not stand in, as words that can follow "because"; NULL if it may. */
static const char *veto(const struct fallback *fallback)
{
    if (!fallback->bridge->conf->fallback_seconds)
        return "FallbackAfter is 0 in wiki.conf";
    if (*fallback->state->unsafe)
        return fallback->state->unsafe;
    return has_suspended_victim(fallback) ? "jobs that it has suspended are waiting to resume"
                                          : NULL;
}

void fallback_tick(struct fallback *fallback)
{
    const struct wiki_conf *conf = fallback->bridge->conf;
    fallback->stood_in_seconds += fallback->state->standing_in;
    if (fallback_is_standing_in(fallback) || !conf->fallback_seconds ||
        ++fallback->silent_seconds <= conf->fallback_seconds)
        return;
    const char *cause = veto(fallback);
    if (!cause) {
        log_error("the scheduler has been silent for %u seconds, so Slurm's own scheduler stands "
                  "in until it is back",
                  conf->fallback_seconds);
        set_standing_in(fallback, true);
    } else if (!fallback->veto_logged) {
        log_error("the scheduler has been silent for %u seconds, and no job starts. Slurm's own "
                  "scheduler does not stand in for it, because %s",
                  conf->fallback_seconds, cause);
        fallback->veto_logged = true;
    }
}

void fallback_take_sign_of_life(struct fallback *fallback)
{
    fallback->silent_seconds = 0;
    fallback->veto_logged = false;
    if (!fallback->state->standing_in)
        return;
    log_info("the scheduler is back, so Slurm's own scheduler stands down");
    fallback->stood_in_seconds += !fallback->stood_in_seconds;
    set_standing_in(fallback, false);
}

static char *describe(const struct fallback *fallback)
{
    if (fallback->bridge->conf->slurm_starts_jobs)
        return xstrdup("Slurm's own scheduler starts all jobs, because wiki.conf has "
                       "JobPriority=run");
    if (fallback->state->standing_in)
        return xstrdup("Slurm's own scheduler is standing in until the scheduler is back");
    const char *cause = veto(fallback);
    return cause ? xasprintf("No job starts while the scheduler is down, because %s", cause)
                 : xasprintf("Slurm's own scheduler stands in if the scheduler is down for %u "
                             "seconds",
                             fallback->bridge->conf->fallback_seconds);
}

void serve_get_fallback(struct wiki_call *call)
{
    const struct fallback *fallback = call->bridge->fallback;
    if (call->bridge->read_only) {
        call_reply(call, xstrdup("SC=0 EPOCH=0 AFTER=0 STANDINGIN=1 STOODIN=0 RESPONSE=Slurm's own "
                                 "scheduler starts all jobs, and the bridge is read-only"));
        return;
    }
    char *sentence = describe(fallback), *shown = printable_copy(sentence);
    const char *victims = fallback->state->victims;
    int length = (int)strspn(victims, "0123456789_,");
    call_reply(call, xasprintf("SC=0 EPOCH=%" PRIu64 " AFTER=%u STANDINGIN=%d STOODIN=%u%s%.*s "
                               "RESPONSE=%s",
                               fallback->epoch, fallback->bridge->conf->fallback_seconds,
                               fallback_is_standing_in(fallback), fallback->stood_in_seconds,
                               length ? " VICTIMS=" : "", length, victims, shown));
    free(shown);
    free(sentence);
}

/* Returns whether it is on disk. */
static bool remember(struct fallback *fallback, const struct wiki_scheduler *scheduler)
{
    struct bridge_state *state = fallback->state;
    fallback->is_saved &= !bridge_state_set(&state->unsafe, scheduler->unsafe);
    fallback->is_saved &= !bridge_state_set(&state->victims, scheduler->victims);
    if (*state->victims)
        fallback->bridge->backend->watch_for_leaving();
    fallback->is_saved = fallback->is_saved || bridge_state_save(state);
    return fallback->is_saved;
}

void serve_heartbeat(struct wiki_call *call)
{
    struct fallback *fallback = call->bridge->fallback;
    struct wiki_records records = {0};
    if (!call_read_list(call, WIKI_SCHEDULER, &records)) {
        /* It has been refused. */
    } else if (records.count != 1) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "HEARTBEAT takes one record");
    } else if (!remember(fallback, &records.items->scheduler)) {
        call_refuse(call, WIKI_SC_FAILED, WIKI_REFUSAL_PASSING,
                    "The bridge cannot write its state file in StateSaveLocation");
    } else {
        serve_get_fallback(call);
        fallback->stood_in_seconds = 0;
    }
    wiki_records_clear(&records);
}
