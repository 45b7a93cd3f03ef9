#include "wikisched/dispatch/retry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>

#include "wikisched/loop/poller.h"
#include "wikisched/util/log_format.h"
#include "wikisched/util/poll_rate.h"

enum {
    LONGEST_PAUSE_SECONDS = 60,
    /* Another try disturbs victims again, so it comes later than a plain start's would. */
    FIRST_PREEMPTION_PAUSE_SECONDS = 5,
    LONGEST_AVOIDED_LIST = 4096,
    REFUSALS_TO_REST_A_NODE = 3,
    FIRST_REST_MS = 2000,
};

/* By node id. A streak is of refusals of different jobs, with no start on the node in between. */
struct node_health {
    uint32_t streak, rests;
    job_id last_job;
    uint64_t starts_before; /* anywhere, when the streak began */
    int64_t rest_until_ms;
};

static struct node_health *health_of(struct daemon *daemon, name_id node)
{
    while (daemon->node_health_count <= node)
        *APPEND(daemon->node_health, daemon->node_health_count) = (struct node_health){0};
    return &daemon->node_health[node];
}

static void blame_node(struct operation *operation, name_id node)
{
    struct daemon *daemon = operation->daemon;
    struct node_health *health = health_of(daemon, node);
    if (health->last_job == operation->job)
        return;
    health->last_job = operation->job;
    if (health->streak++ == 0)
        health->starts_before = daemon->status.counters.starts;
    if (health->streak < REFUSALS_TO_REST_A_NODE ||
        health->starts_before == daemon->status.counters.starts ||
        clock_ms() < health->rest_until_ms)
        return;
    health->rest_until_ms =
        clock_ms() + backoff(FIRST_REST_MS, ++health->rests, LONGEST_PAUSE_SECONDS * 1000);
    log_warning("Slurm keeps refusing starts on %s, so it is tried less often",
                names_text(daemon->node_names, node));
}

static void blame_host(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct operation *operation = context;
    name_id node = names_find(operation->daemon->node_names, host);
    if (node)
        blame_node(operation, node);
}

void setbacks_overlay_nodes(struct daemon *daemon, struct cycle *cycle)
{
    int64_t now_ms = clock_ms();
    for (name_id id = 1; id < daemon->node_health_count; id++) {
        uint32_t index;
        if (daemon->node_health[id].rest_until_ms <= now_ms || !cycle_find_node(cycle, id, &index))
            continue;
        struct node *node = &cycle->snapshot->nodes[index];
        if (node->state < NODE_DRAINED) {
            node->state = NODE_DRAINED;
            node->state_reason =
                snapshot_intern(cycle->snapshot, "Slurm keeps refusing starts here");
        }
        pass_replan_at_ms(daemon, daemon->node_health[id].rest_until_ms);
    }
}

static struct extras *extras_of(const struct operation *operation)
{
    return record_amend(operation_record(operation));
}

static char *own_nodes(const struct operation *operation)
{
    const char **hosts = xcalloc(operation->share_count, sizeof *hosts);
    for (uint32_t i = 0; i < operation->share_count; i++)
        hosts[i] = names_text(operation->daemon->node_names, operation->nodes[i]);
    char *list = hostlist_compress(hosts, operation->share_count);
    free(hosts);
    return list;
}

/* A list that repeats itself or has grown long starts afresh, so that all nodes get their turn. */
static void avoid(struct setbacks *setbacks, const char *nodes)
{
    char *old = setbacks->avoided_nodes;
    bool afresh = !old || strlen(old) > LONGEST_AVOIDED_LIST || list_contains(old, nodes);
    setbacks->avoided_nodes = afresh ? xstrdup(nodes) : xasprintf("%s,%s", old, nodes);
    free(old);
}

static int64_t pause_after(const struct operation *operation, int64_t first, uint32_t tries)
{
    int64_t defer_seconds = daemon_settings(operation->daemon)->defer_seconds;
    return backoff(first, tries,
                   defer_seconds ? MIN(defer_seconds, LONGEST_PAUSE_SECONDS)
                                 : LONGEST_PAUSE_SECONDS);
}

/* The first retry of a plain start comes at once, before another job can take its turn. */
static int64_t passing_pause(const struct operation *operation)
{
    uint32_t tries = ++extras_of(operation)->setbacks.passing_refusals;
    if (operation->victim_count)
        return pause_after(operation, FIRST_PREEMPTION_PAUSE_SECONDS, tries);
    return tries == 1 ? 0 : pause_after(operation, 1, tries - 1);
}

static void defer(struct operation *operation, int64_t seconds, const char *why)
{
    struct extras *extras = extras_of(operation);
    extras->saved.deferred_until = seconds ? MIN(clock_wall() + seconds, TIME_NEVER) : 0;
    extras->setbacks.suspend_failed = false;
    replace_text(&extras->saved.refusal, why);
    records_changed(&operation->daemon->records, operation_record(operation));
}

static void add_retry(struct text *sequel, int64_t seconds)
{
    if (seconds)
        text_addf(sequel, "trying again in %s", duration_text(seconds).text);
    else
        text_add(sequel, "trying again");
}

/* Returns the pause. */
static int64_t count_own_refusal(struct operation *operation, struct text *sequel)
{
    const struct settings *settings = daemon_settings(operation->daemon);
    struct extras *extras = extras_of(operation);
    if (!settings->defer_seconds ||
        ++extras->setbacks.lasting_refusals < settings->defer_start_count) {
        int64_t seconds = passing_pause(operation);
        add_retry(sequel, seconds);
        return seconds;
    }
    extras->setbacks.lasting_refusals = 0;
    if (++extras->saved.deferrals <= settings->defer_count) {
        text_addf(sequel, "deferred for %s", duration_text(settings->defer_seconds).text);
        return settings->defer_seconds;
    }
    extras->saved.holds |= HOLD_BATCH;
    text_addf(sequel, "held after DEFERCOUNT deferrals, until `wikictl release %s`",
              job_id_text(operation->job).text);
    return 0;
}

void setback_start(struct operation *operation, const struct link_outcome *outcome)
{
    struct daemon *daemon = operation->daemon;
    struct setbacks *setbacks = &extras_of(operation)->setbacks;
    if (outcome->result == LINK_UNSENT) {
        log_warning("cannot send a start: %s", outcome->text);
        defer(operation, MIN(passing_pause(operation), 1), outcome->text);
        return;
    }
    char *nodes = own_nodes(operation);
    if (outcome->refusal == WIKI_REFUSAL_FENCE) {
        setbacks->needs_slurm_order = true;
    } else if (outcome->refusal != WIKI_REFUSAL_STATE) {
        const char *at_fault = *outcome->nodes ? outcome->nodes : nodes;
        avoid(setbacks, at_fault);
        if (outcome->refusal != WIKI_REFUSAL_JOB)
            hostlist_each(at_fault, blame_host, operation);
    }
    struct text sequel = {0};
    int64_t seconds;
    if (outcome->refusal == WIKI_REFUSAL_JOB) {
        seconds = count_own_refusal(operation, &sequel);
    } else {
        seconds = passing_pause(operation);
        add_retry(&sequel, seconds);
    }
    defer(operation, seconds, outcome->text);
    daemon->status.counters.refusals++;
    history_tell(&daemon->history, operation->job, "was refused on %s: %s; %s", nodes,
                 outcome->text, sequel.data)
        ->refusal_count++;
    free(sequel.data);
    free(nodes);
}

void setback_unanswered(struct operation *operation)
{
    operation_record(operation)->start_sent = false;
    defer(operation, passing_pause(operation), "Slurm did not answer");
}

void setback_resume(struct operation *operation, const struct link_outcome *outcome)
{
    struct setbacks *setbacks = &extras_of(operation)->setbacks;
    setbacks->resume_after =
        clock_wall() + backoff(1, ++setbacks->failed_resumes, LONGEST_PAUSE_SECONDS);
    log_warning("cannot resume job %s: %s", job_id_text(operation->job).text, outcome->text);
}

/* The victim is spared a little longer than the job waits, so the next try prefers others. */
void setback_preemption(struct operation *operation, job_id victim,
                        const struct link_outcome *outcome)
{
    struct daemon *daemon = operation->daemon;
    struct extras *extras = extras_of(operation);
    bool no_fault = outcome->result == LINK_UNSENT || outcome->refusal == WIKI_REFUSAL_STATE;
    uint32_t tries = ++extras->setbacks.failed_preemptions;
    if (no_fault && tries == 1)
        return;
    int64_t seconds = pause_after(operation, no_fault ? 1 : FIRST_PREEMPTION_PAUSE_SECONDS, tries);
    char *why = xasprintf("could not %s job %s: %s", word_preemption(operation->method).verb,
                          job_id_text(victim).text, outcome->text);
    defer(operation, seconds, why);
    extras->setbacks.suspend_failed = true;
    struct record *spared = records_find(&daemon->records, victim);
    if (spared && !no_fault)
        record_amend(spared)->setbacks.spared_until = extras->saved.deferred_until + 1;
    daemon->status.counters.failed_preemptions++;
    history_tell(&daemon->history, operation->job, "%s; trying again in %s", why,
                 duration_text(seconds).text);
    free(why);
}

void setback_no_journal(struct operation *operation)
{
    struct daemon *daemon = operation->daemon;
    char *why = xasprintf("nobody is preempted while the journal cannot be written: %s",
                          store_error(daemon->store));
    log_warning("%s", why);
    defer(operation, FIRST_PREEMPTION_PAUSE_SECONDS, why);
    extras_of(operation)->setbacks.suspend_failed = true;
    daemon->status.counters.failed_preemptions++;
    free(why);
}

void setback_lifted(struct operation *operation)
{
    struct daemon *daemon = operation->daemon;
    struct record *record = operation_record(operation);
    record_clear_setbacks(record);
    if (record->on_disk)
        records_changed(&daemon->records, record);
    for (uint32_t i = 0; i < operation->share_count; i++)
        if (operation->nodes[i] < daemon->node_health_count)
            daemon->node_health[operation->nodes[i]] = (struct node_health){0};
}

static void shift(int64_t *time, int64_t seconds)
{
    if (*time)
        *time += seconds;
}

void setbacks_shift(struct daemon *daemon, int64_t seconds)
{
    for (struct record *record = daemon->records.table; record; record = record->hh.next) {
        const struct setbacks *pauses = &record->extras->setbacks;
        if (!record->extras->saved.deferred_until && !pauses->spared_until &&
            !pauses->resume_after && !pauses->sidelined_until)
            continue;
        struct extras *extras = record_amend(record);
        shift(&extras->saved.deferred_until, seconds);
        shift(&extras->setbacks.spared_until, seconds);
        shift(&extras->setbacks.resume_after, seconds);
        shift(&extras->setbacks.sidelined_until, seconds);
        if (extras->saved.deferred_until)
            records_changed(&daemon->records, record);
    }
}
