#include "wikibridge/slurm/slurm_cache.h"

#include <utlist.h>

#include "wikibridge/common/bridge_log.h"
#include "wikibridge/common/worker.h"

enum {
    SLOW_LOAD_MS = 1000
};

struct load_waiter {
    uint64_t load; /* the number of the one it waits for; 0 until a load of everything begins */
    refresh_handler *done;
    void *context;
    struct load_waiter *prev, *next;
};

struct node_change {
    char *name;
    uint32_t state;
};

struct slurm_cache {
    struct cache_listener listener;
    struct slurm_state state;
    int error;
    uv_timer_t timer;

    struct slurm_load load;
    uint64_t begun, ended; /* loads; one is under way if they differ */
    uint64_t began_ms, began_ns;
    uint64_t owed; /* the first load that shows every order that has been carried out */

    struct load_rate rate;
    uint32_t *changed_jobs;
    size_t changed_count;
    struct node_change *node_changes; /* that the load under way may have missed */
    size_t node_change_count;
    struct load_waiter *waiters;
};

static bool is_loading(const struct slurm_cache *cache)
{
    return cache->begun != cache->ended;
}

static void on_timer(uv_timer_t *timer);

static void schedule(struct slurm_cache *cache)
{
    if (is_loading(cache))
        return;
    uint64_t at = load_rate_next(&cache->rate, cache->changed_count), now = now_ms();
    uv_timer_start(&cache->timer, on_timer, at > now ? at - now : 0, 0);
}

static const char *error_text(const struct slurm_cache *cache)
{
    return cache->error ? slurm_strerror(cache->error) : NULL;
}

static void release_waiters(struct slurm_cache *cache)
{
    struct load_waiter *ready = NULL, *waiter, *next;
    DL_FOREACH_SAFE(cache->waiters, waiter, next)
    {
        if (cache->error || (waiter->load && waiter->load <= cache->ended)) {
            DL_DELETE(cache->waiters, waiter);
            DL_APPEND(ready, waiter);
        }
    }
    DL_FOREACH_SAFE(ready, waiter, next)
    {
        waiter->done(waiter->context, error_text(cache));
        free(waiter);
    }
}

#define ADOPT(cache, part, destroy)                                                                \
    do {                                                                                           \
        if ((cache)->load.fresh.part) {                                                            \
            destroy((cache)->state.part);                                                          \
            (cache)->state.part = (cache)->load.fresh.part;                                        \
        }                                                                                          \
    } while (0)

static void take_in(struct slurm_cache *cache)
{
    const struct slurm_load *load = &cache->load;
    const struct slurm_state *fresh = &load->fresh;
    struct slurm_state *state = &cache->state;
    struct load_outcome outcome = {
        .scope = load->scope,
        .jobs_sent = fresh->jobs ? 1 + job_table_count(fresh->jobs) : 0,
        .nodes_sent = fresh->nodes ? fresh->nodes->count : 0,
        .nodes_moved = fresh->nodes && !node_tables_show_same_use(state->nodes, fresh->nodes),
        .accounting_records = fresh->accounting ? fresh->accounting->records.count : 0,
        .accounting_cost_us = load->accounting_cost_us,
        .counts_minutes = fresh->accounting && fresh->accounting->counts_minutes,
        .accounting_is_behind = load->accounting_is_behind,
    };
    ADOPT(cache, config, slurm_config_destroy);
    ADOPT(cache, nodes, node_table_destroy);
    ADOPT(cache, partitions, record_table_destroy);
    ADOPT(cache, reservations, record_table_destroy);
    ADOPT(cache, licenses, record_table_destroy);
    ADOPT(cache, accounting, accounting_table_destroy);
    if (fresh->nodes || fresh->partitions)
        list_partitions_of_nodes(state->nodes, state->partitions);
    outcome.changed = cache->listener.on_fresh(load);
    if (load->scope & LOAD_ALL_JOBS)
        ADOPT(cache, jobs, job_table_destroy);
    else if (fresh->jobs)
        job_table_merge(state->jobs, fresh->jobs);
    outcome.job_count = job_table_count(state->jobs);
    outcome.cost_us = (uv_hrtime() - cache->began_ns) / 1000;
    load_rate_end(&cache->rate, now_ms(), &outcome);
    cache->listener.on_loaded();
}

static void set_error(struct slurm_cache *cache, int error)
{
    if (error && !cache->error)
        log_error("cannot read from slurmctld: %s", slurm_strerror(error));
    else if (!error && cache->error)
        log_info("slurmctld answers again");
    cache->error = error;
    if (error)
        load_rate_fail(&cache->rate, now_ms());
}

static void run_load(void *context)
{
    slurm_load_run(&((struct slurm_cache *)context)->load);
}

static void on_load_ended(void *context)
{
    struct slurm_cache *cache = context;
    cache->ended++;
    for (size_t i = 0; i < cache->node_change_count; i++) {
        if (cache->load.fresh.nodes)
            node_table_set_state(cache->load.fresh.nodes, cache->node_changes[i].name,
                                 cache->node_changes[i].state);
        free(cache->node_changes[i].name);
    }
    free(cache->node_changes);
    cache->node_changes = NULL;
    cache->node_change_count = 0;
    set_error(cache, cache->load.error);
    if (!cache->error)
        take_in(cache);
    free((void *)cache->load.job_numbers);
    release_waiters(cache);
    schedule(cache);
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

static void begin_load(struct slurm_cache *cache)
{
    size_t count = drop_repeats(cache->changed_jobs, cache->changed_count);
    unsigned scope = load_rate_begin(&cache->rate, now_ms(), count);
    cache->begun++;
    for (struct load_waiter *waiter = cache->waiters; waiter; waiter = waiter->next) {
        if (!waiter->load && (scope & LOAD_AFRESH) == LOAD_AFRESH)
            waiter->load = cache->begun;
    }
    cache->began_ms = now_ms();
    cache->began_ns = uv_hrtime();
    cache->load = (struct slurm_load){.scope = scope,
                                      .job_numbers = cache->changed_jobs,
                                      .job_count = count,
                                      .known = &cache->state};
    cache->changed_jobs = NULL;
    cache->changed_count = 0;
    worker_run(LANE_READ, run_load, on_load_ended, cache);
    uv_timer_start(&cache->timer, on_timer, load_rate_patience_ms(&cache->rate), 0);
}

static void on_timer(uv_timer_t *timer)
{
    struct slurm_cache *cache = timer->data;
    if (!is_loading(cache)) {
        begin_load(cache);
        return;
    }
    set_error(cache, SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT);
    release_waiters(cache);
}

struct slurm_cache *slurm_cache_create(struct cache_listener listener)
{
    struct slurm_cache *cache = xcalloc(1, sizeof *cache);
    cache->listener = listener;
    uv_timer_init(uv_default_loop(), &cache->timer);
    cache->timer.data = cache;
    schedule(cache);
    return cache;
}

const struct slurm_state *slurm_cache_state(const struct slurm_cache *cache)
{
    return &cache->state;
}

bool slurm_cache_is_failing(const struct slurm_cache *cache)
{
    return cache->error;
}

void slurm_cache_follow_plugin(struct slurm_cache *cache, bool follows)
{
    cache->rate.follows_plugin = follows;
    cache->rate.jobs_due = 0;
}

void slurm_cache_job_changed(struct slurm_cache *cache, uint32_t job_number)
{
    *APPEND(cache->changed_jobs, cache->changed_count) = job_number;
    schedule(cache);
}

void slurm_cache_parts_changed(struct slurm_cache *cache, unsigned scope)
{
    cache->rate.reported |= scope;
    schedule(cache);
}

const struct node_entry *slurm_cache_set_node_state(struct slurm_cache *cache, const char *name,
                                                    uint32_t state)
{
    if (is_loading(cache))
        *APPEND(cache->node_changes, cache->node_change_count) =
            (struct node_change){xstrdup(name), state};
    return cache->state.nodes ? node_table_set_state(cache->state.nodes, name, state) : NULL;
}

void slurm_cache_reconfigured(struct slurm_cache *cache)
{
    cache->rate.config_due = 0;
    cache->rate.is_urgent = true;
    schedule(cache);
}

void slurm_cache_order_done(struct slurm_cache *cache)
{
    cache->owed = cache->begun + 1;
    cache->rate.order_done_at = now_ms();
    schedule(cache);
}

void slurm_cache_refresh(struct slurm_cache *cache, bool recent_will_do, refresh_handler *done,
                         void *context)
{
    bool hangs = is_loading(cache) && now_ms() > cache->began_ms + SLOW_LOAD_MS;
    bool is_recent = recent_will_do && load_rate_is_recent(&cache->rate, now_ms());
    uint64_t load = hangs && cache->owed < cache->begun ? cache->begun : cache->owed;
    if (cache->error || (is_recent && load <= cache->ended)) {
        done(context, error_text(cache));
        return;
    }
    cache->rate.refresh_wanted |= !is_recent;
    cache->rate.is_urgent |= is_recent && load > cache->begun;
    struct load_waiter *waiter = xcalloc(1, sizeof *waiter);
    *waiter = (struct load_waiter){.load = is_recent ? load : 0, .done = done, .context = context};
    DL_APPEND(cache->waiters, waiter);
    schedule(cache);
}
