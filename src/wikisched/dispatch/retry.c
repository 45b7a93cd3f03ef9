#include "wikisched/dispatch/retry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>

#include "wikisched/dispatch/selector_memory.h"
#include "wikisched/util/log_format.h"
#include "wikisched/util/poll_rate.h"

enum {
    LONGEST_PAUSE_SECONDS = 60,
    /* Each try disturbs the victims, so the pause is longer than after a plain start. */
    FIRST_PREEMPTION_PAUSE_SECONDS = 5,
    LONGEST_AVOIDED_LIST = 4096,
    REFUSALS_TO_BACK_OFF_A_NODE = 3,
    FIRST_BACKOFF_MS = 2000,
    FIRST_LIMIT_PAUSE_MS = 500,
    LONGEST_LIMIT_PAUSE_MS = 16000,
};

/* By node id. A streak is of refusals of different jobs, with no start on the node in between. */
struct node_health {
    uint32_t streak, backoffs;
    job_id last_job;
    uint64_t starts_before; /* anywhere, when the streak began */
    int64_t backoff_until_ms;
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
    if (health->streak < REFUSALS_TO_BACK_OFF_A_NODE ||
        health->starts_before == daemon->status.counters.starts ||
        clock_ms() < health->backoff_until_ms)
        return;
    health->backoff_until_ms =
        clock_ms() + backoff(FIRST_BACKOFF_MS, ++health->backoffs, LONGEST_PAUSE_SECONDS * 1000);
    log_warning("Slurm keeps refusing starts on %s, so that node is tried less often",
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

void retry_overlay_nodes(struct daemon *daemon, struct cycle *cycle)
{
    int64_t now_ms = clock_ms();
    for (name_id id = 1; id < daemon->node_health_count; id++) {
        uint32_t index;
        if (daemon->node_health[id].backoff_until_ms <= now_ms ||
            !cycle_find_node(cycle, id, &index))
            continue;
        struct node *node = &cycle->snapshot->nodes[index];
        if (node->state < NODE_DRAINED) {
            node->state = NODE_DRAINED;
            node->state_reason =
                snapshot_intern(cycle->snapshot, "Slurm keeps refusing starts here");
        }
        replan_at_ms(daemon, daemon->node_health[id].backoff_until_ms);
    }
}

static struct job_record_ext *ext_of(const struct operation *operation)
{
    return job_record_ext_mut(operation_record(operation));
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

/* The list starts again when it repeats itself or grows long, so that every node is tried again. */
static void avoid(struct retry_state *retry, const char *nodes)
{
    char *old = retry->avoided_nodes;
    bool restarts = !old || strlen(old) > LONGEST_AVOIDED_LIST || list_contains(old, nodes);
    retry->avoided_nodes = restarts ? xstrdup(nodes) : xasprintf("%s,%s", old, nodes);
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
static int64_t transient_pause(const struct operation *operation)
{
    uint32_t tries = ++ext_of(operation)->retry.transient_refusals;
    if (operation->victim_count)
        return pause_after(operation, FIRST_PREEMPTION_PAUSE_SECONDS, tries);
    return tries == 1 ? 0 : pause_after(operation, 1, tries - 1);
}

static void defer(struct operation *operation, int64_t seconds, const char *why)
{
    struct job_record_ext *ext = ext_of(operation);
    ext->saved.deferred_until = seconds ? MIN(clock_wall() + seconds, TIME_NEVER) : 0;
    ext->retry.suspend_failed = false;
    replace_text(&ext->saved.refusal, why);
    job_records_changed(&operation->daemon->records, operation_record(operation));
}

static void add_retry(struct text *sequel, int64_t seconds)
{
    if (seconds)
        text_addf(sequel, "wikisched will try again in %s", duration_text(seconds).text);
    else
        text_add(sequel, "wikisched will try again now");
}

/* Returns the pause. */
static int64_t count_own_refusal(struct operation *operation, struct text *sequel)
{
    const struct settings *settings = daemon_settings(operation->daemon);
    struct job_record_ext *ext = ext_of(operation);
    if (!settings->defer_seconds || ++ext->retry.permanent_refusals < settings->defer_start_count) {
        int64_t seconds = transient_pause(operation);
        add_retry(sequel, seconds);
        return seconds;
    }
    ext->retry.permanent_refusals = 0;
    if (++ext->saved.deferrals <= settings->defer_count) {
        text_addf(sequel, "the job is deferred for %s",
                  duration_text(settings->defer_seconds).text);
        return settings->defer_seconds;
    }
    ext->saved.holds |= HOLD_BATCH;
    text_addf(sequel,
              "the job was deferred DEFERCOUNT times, so it is held until 'wikictl release %s'",
              job_id_text(operation->job).text);
    return 0;
}

/* A limit was changed a moment ago, or Slurm counts in a way that the planner does not know. Until
 * the next try the job is blocked like any job at a limit, so it takes no promise from others. */
static void wait_for_limit(struct operation *operation, const char *why)
{
    struct daemon *daemon = operation->daemon;
    struct job_record_ext *ext = ext_of(operation);
    ext->retry.at_limit_until_ms =
        clock_ms() +
        backoff(FIRST_LIMIT_PAUSE_MS, ++ext->retry.limit_refusals, LONGEST_LIMIT_PAUSE_MS);
    replace_text(&ext->saved.refusal, why);
    daemon->status.counters.refusals++;
    if (ext->retry.limit_refusals == 1)
        history_add(&daemon->history, operation->job,
                    "was refused by Slurm: %s; it waits for that limit", why)
            ->refusal_count++;
}

bool retry_asks_for_victims(const struct operation *operation, const struct link_outcome *outcome)
{
    return operation->request_key && operation->by_slurm && !operation->is_confirmed &&
           outcome->refusal == WIKI_REFUSAL_PASSING &&
           operation->victims[0].method != PREEMPT_SUSPEND;
}

/* The plan was wrong, which is the fault of neither the job nor the nodes. After a preemption, a
 * lack of room more likely means that the victims are still ending. */
static bool leave_to_selector(struct operation *operation, const struct link_outcome *outcome)
{
    struct daemon *daemon = operation->daemon;
    bool lacks_room =
        operation->victim_count ? retry_asks_for_victims(operation, outcome) : outcome->no_room;
    if (!operation->request_key || (outcome->refusal != WIKI_REFUSAL_JOB && !lacks_room))
        return false;
    selector_memory_note_refusal(daemon, operation, outcome->text);
    daemon->status.counters.refusals++;
    char *nodes = own_nodes(operation);
    history_add(&daemon->history, operation->job,
                "was refused by Slurm on %s: %s; wikisched will ask Slurm where it fits", nodes,
                outcome->text)
        ->refusal_count++;
    free(nodes);
    return true;
}

void retry_after_start(struct operation *operation, const struct link_outcome *outcome)
{
    struct daemon *daemon = operation->daemon;
    struct retry_state *retry = &ext_of(operation)->retry;
    if (outcome->result == LINK_UNSENT) {
        log_warning("cannot send a start: %s", outcome->text);
        defer(operation, MIN(transient_pause(operation), 1), outcome->text);
        return;
    }
    if (outcome->refusal == WIKI_REFUSAL_LIMIT) {
        wait_for_limit(operation, outcome->text);
        return;
    }
    if (leave_to_selector(operation, outcome))
        return;
    char *nodes = own_nodes(operation);
    if (outcome->refusal != WIKI_REFUSAL_STATE) {
        const char *at_fault = *outcome->nodes ? outcome->nodes : nodes;
        avoid(retry, at_fault);
        if (outcome->refusal != WIKI_REFUSAL_JOB)
            hostlist_each(at_fault, blame_host, operation);
    }
    struct text sequel = {0};
    int64_t seconds;
    if (outcome->refusal == WIKI_REFUSAL_JOB) {
        seconds = count_own_refusal(operation, &sequel);
    } else {
        seconds = transient_pause(operation);
        add_retry(&sequel, seconds);
    }
    defer(operation, seconds, outcome->text);
    daemon->status.counters.refusals++;
    history_add(&daemon->history, operation->job, "was refused by Slurm on %s: %s; %s", nodes,
                outcome->text, sequel.data)
        ->refusal_count++;
    free(sequel.data);
    free(nodes);
}

void retry_after_no_answer(struct operation *operation)
{
    operation_record(operation)->start_sent = false;
    defer(operation, transient_pause(operation), "Slurm did not answer");
}

void retry_after_resume(struct operation *operation, const struct link_outcome *outcome)
{
    struct retry_state *retry = &ext_of(operation)->retry;
    retry->resume_after = clock_wall() + backoff(1, ++retry->failed_resumes, LONGEST_PAUSE_SECONDS);
    log_warning("cannot resume job %s: %s", job_id_text(operation->job).text, outcome->text);
}

/* The victim is protected a little longer than the job waits, so the next try takes other jobs. */
void retry_after_preemption(struct operation *operation, const struct victim *victim,
                            const struct link_outcome *outcome)
{
    struct daemon *daemon = operation->daemon;
    struct job_record_ext *ext = ext_of(operation);
    bool no_fault = outcome->result == LINK_UNSENT || outcome->refusal == WIKI_REFUSAL_STATE;
    uint32_t tries = ++ext->retry.failed_preemptions;
    if (no_fault && tries == 1)
        return;
    int64_t seconds = pause_after(operation, no_fault ? 1 : FIRST_PREEMPTION_PAUSE_SECONDS, tries);
    char *why = xasprintf("could not %s job %s: %s", format_preemption(victim->method).verb,
                          job_id_text(victim->job).text, outcome->text);
    defer(operation, seconds, why);
    ext->retry.suspend_failed = true;
    struct job_record *spared = job_records_find(&daemon->records, victim->job);
    if (spared && !no_fault)
        job_record_ext_mut(spared)->retry.no_preempt_until = ext->saved.deferred_until + 1;
    daemon->status.counters.failed_preemptions++;
    history_add(&daemon->history, operation->job, "%s; wikisched will try again in %s", why,
                duration_text(seconds).text);
    free(why);
}

void retry_after_no_journal(struct operation *operation)
{
    struct daemon *daemon = operation->daemon;
    char *why = xasprintf("no job is preempted while the journal cannot be written: %s",
                          store_error(daemon->store));
    log_warning("%s", why);
    defer(operation, FIRST_PREEMPTION_PAUSE_SECONDS, why);
    ext_of(operation)->retry.suspend_failed = true;
    daemon->status.counters.failed_preemptions++;
    free(why);
}

void retry_reset(struct operation *operation)
{
    struct daemon *daemon = operation->daemon;
    struct job_record *record = operation_record(operation);
    job_record_clear_retry(record);
    if (record->on_disk)
        job_records_changed(&daemon->records, record);
    for (uint32_t i = 0; i < operation->share_count; i++)
        if (operation->nodes[i] < daemon->node_health_count)
            daemon->node_health[operation->nodes[i]] = (struct node_health){0};
}

static void shift(int64_t *time, int64_t seconds)
{
    if (*time)
        *time += seconds;
}

void retry_shift(struct daemon *daemon, int64_t seconds)
{
    for (struct job_record *record = daemon->records.table; record; record = record->hh.next) {
        const struct retry_state *pauses = &record->ext->retry;
        if (!record->ext->saved.deferred_until && !pauses->no_preempt_until &&
            !pauses->resume_after && !pauses->quarantined_until)
            continue;
        struct job_record_ext *ext = job_record_ext_mut(record);
        shift(&ext->saved.deferred_until, seconds);
        shift(&ext->retry.no_preempt_until, seconds);
        shift(&ext->retry.resume_after, seconds);
        shift(&ext->retry.quarantined_until, seconds);
        if (ext->saved.deferred_until)
            job_records_changed(&daemon->records, record);
    }
}
