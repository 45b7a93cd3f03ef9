#include "wikibridge/backend/slurm_backend.h"

#include "wikibridge/backend/backend_parts.h"
#include "wikibridge/backend/job_priorities.h"
#include "wikibridge/backend/job_yields.h"
#include "wikibridge/backend/leaving.h"
#include "wikibridge/backend/migration.h"
#include "wikibridge/backend/plugin_channel.h"

static struct {
    struct backend_options options;
    struct slurm_cache *cache;
    enum plugin_mode mode;
    uint32_t controller_index;
    bool has_news; /* from the plugin's reports alone */
} backend;

struct slurm_cache *backend_cache(void)
{
    return backend.cache;
}

static const struct slurm_state *state(void)
{
    return slurm_cache_state(backend.cache);
}

struct backend_status slurm_backend_status(void)
{
    return (struct backend_status){
        .config = state()->config,
        .takes_orders = backend.mode == PLUGIN_OBEYING || backend.mode == PLUGIN_STANDING_IN,
        .controller_index = backend.controller_index,
        .is_current =
            state()->jobs && !slurm_cache_is_failing(backend.cache) && !migration_is_under_way(),
    };
}

static void report_status(void)
{
    struct backend_status status = slurm_backend_status();
    backend.options.on_status(&status);
}

static const char *plugin_problem(void)
{
    if (backend.mode == PLUGIN_MISBUILT)
        return "sched_wiki2.so was not built from the source of the running slurmctld, so Slurm's "
               "backfill schedules. Build it again with --with-slurm-source, and restart slurmctld";
    if (backend.mode == PLUGIN_FEDERATED)
        return "this cluster is in a federation, which wikisched cannot schedule, so Slurm's "
               "backfill does";
    return NULL;
}

static bool put_cluster(const struct slurm_config *config)
{
    const struct record_sink *sink = &backend.options.sink;
    struct text controllers = {0};
    for (size_t i = 0; i < config->controller_count && config->controller_count > 1; i++)
        text_addf(&controllers, "%s%s", i ? "," : "", config->controllers[i]);
    char *settings = xasprintf("%s;%s;%s;%s", config->settings, state()->partitions->settings,
                               state()->nodes->settings, state()->licenses->settings);
    struct wiki_record record = {
        .kind = WIKI_CLUSTER,
        .key = config->cluster_name,
        .cluster = {.flags = (config->whole_nodes ? WIKI_CLUSTER_WHOLE_NODES : 0) |
                             (config->topology_optional ? WIKI_CLUSTER_TOPOLOGY_OPTIONAL : 0) |
                             (config->counts_memory ? 0 : WIKI_CLUSTER_NO_MEMORY) |
                             (SLURM_FILLS_CORES ? WIKI_CLUSTER_FILLS_CORES : 0) |
                             (SLURM_ALLOCATES_BY_TASKS ? WIKI_CLUSTER_BY_TASKS : 0),
                    .slurm_version = config->version,
                    .block_nodes = config->topology.block_nodes,
                    .policy = config->policy,
                    .problem = plugin_problem(),
                    .private_data = config->private_data,
                    .slurm_uid = config->slurm_user,
                    .settings = settings,
                    .controllers = backend.options.supervised ? controllers.data : NULL}};
    report_status();
    bool changed = sink->put(sink->context, &record);
    free(controllers.data);
    free(settings);
    return sink->sweep(sink->context, WIKI_CLUSTER) || changed;
}

static void each_job(const struct job_table *jobs, record_visitor *visit, void *context)
{
    for (const struct job_entry *job = jobs->by_number; job; job = job->by_number.next)
        visit(context, &job->record);
}

static void each_record(enum wiki_kind kind, record_visitor *visit, void *context)
{
    const struct node_table *nodes = state()->nodes;
    const struct record_table *table = kind == WIKI_PARTITION     ? state()->partitions
                                       : kind == WIKI_RESERVATION ? state()->reservations
                                       : kind == WIKI_LICENSE     ? state()->licenses
                                                                  : NULL;
    for (size_t i = 0; table && i < table->count; i++)
        visit(context, &table->records[i]);
    for (size_t i = 0; kind == WIKI_NODE && i < nodes->count; i++) {
        if (nodes->entries[i].record.key)
            visit(context, &nodes->entries[i].record);
    }
    if (kind == WIKI_JOB)
        each_job(state()->jobs, visit, context);
}

static void put_record(void *changed, const struct wiki_record *record)
{
    *(bool *)changed |= backend.options.sink.put(backend.options.sink.context, record);
}

static void put_job(const struct job_entry *job, bool *changed)
{
    struct wiki_record record = job->record;
    record.job.yield_seconds = job_yield_seconds(job->number);
    job_priorities_apply(job->number, &record.job);
    put_record(changed, &record);
}

static bool on_fresh(const struct slurm_load *load)
{
    const struct record_sink *sink = &backend.options.sink;
    const struct slurm_state *fresh = &load->fresh;
    const bool is_fresh[WIKI_KINDS] = {[WIKI_NODE] = fresh->nodes || fresh->partitions,
                                       [WIKI_PARTITION] = fresh->partitions,
                                       [WIKI_RESERVATION] = fresh->reservations,
                                       [WIKI_LICENSE] = fresh->licenses};
    bool changed = (fresh->config || is_fresh[WIKI_NODE]) && put_cluster(state()->config);
    for (enum wiki_kind kind = 0; kind < WIKI_KINDS; kind++) {
        if (!is_fresh[kind])
            continue;
        each_record(kind, put_record, &changed);
        changed |= sink->sweep(sink->context, kind);
    }
    for (size_t i = 0; fresh->accounting && i < fresh->accounting->records.count; i++)
        put_record(&changed, &fresh->accounting->records.records[i]);
    for (enum wiki_kind kind = WIKI_ACCOUNTING; fresh->accounting && kind <= WIKI_USER; kind++)
        changed |= sink->sweep(sink->context, kind);
    for (const struct job_entry *job = fresh->jobs ? fresh->jobs->by_number : NULL; job;
         job = job->by_number.next)
        put_job(job, &changed);
    if (fresh->jobs && load->scope & LOAD_ALL_JOBS)
        changed |= sink->sweep(sink->context, WIKI_JOB);
    if (slurm_backend_status().takes_orders)
        migration_take(fresh->jobs, fresh->reservations);
    return changed;
}

static void on_loaded(void)
{
    backend.options.sink.end_round(backend.options.sink.context);
    report_status();
}

static void open_cache(void)
{
    backend.cache = slurm_cache_create((struct cache_listener){on_fresh, on_loaded});
}

/* This is the plugin's first report. */
static void on_mode(enum plugin_mode mode, uint32_t controller_index)
{
    backend.mode = mode;
    backend.controller_index = controller_index;
    if (!backend.cache)
        open_cache();
    slurm_cache_follow_plugin(backend.cache, mode != PLUGIN_MISBUILT);
    if (state()->config && put_cluster(state()->config))
        on_loaded();
}

static void on_reconfigured(void)
{
    backend.options.on_reconfigured();
    slurm_cache_reconfigured(backend.cache);
}

static void on_job_changed(uint32_t number)
{
    slurm_cache_job_changed(backend.cache, number);
}

static void on_node_state(const char *name, uint32_t node_state)
{
    const struct node_entry *node = slurm_cache_set_node_state(backend.cache, name, node_state);
    if (node)
        put_record(&backend.has_news, &node->record);
}

static void on_changed(unsigned scope)
{
    slurm_cache_parts_changed(backend.cache, scope);
}

static void on_priority(struct channel_reader *report)
{
    bool has_new_exemptions = false;
    uint32_t number = job_priorities_take(report, &has_new_exemptions);
    if (has_new_exemptions) {
        on_job_changed(number);
        return;
    }
    const struct job_entry *job =
        number && state()->jobs ? job_table_find(state()->jobs, (struct job_name){number, NO_TASK})
                                : NULL;
    if (job)
        put_job(job, &backend.has_news);
}

static void on_reports_taken(void)
{
    if (backend.has_news)
        backend.options.sink.end_round(backend.options.sink.context);
    backend.has_news = false;
}

static void refresh(bool recent_will_do, refresh_handler *done, void *context)
{
    slurm_cache_refresh(backend.cache, recent_will_do, done, context);
}

static const struct wiki_record *find_job(struct job_name name)
{
    const struct job_entry *job = job_table_find(state()->jobs, name);
    return job ? &job->record : NULL;
}

static const struct wiki_record *find_node(const char *name)
{
    const struct node_entry *node = node_table_find(state()->nodes, name);
    return node ? &node->record : NULL;
}

static void watch_for_leaving(void)
{
    leaving_set_trigger(backend.options.slurm_conf);
}

const struct bridge_backend *slurm_backend_open(const struct backend_options *options)
{
    static const struct bridge_backend operations = {
        .refresh = refresh,
        .each_record = each_record,
        .find_job = find_job,
        .find_node = find_node,
        .start = backend_start,
        .ask = backend_ask,
        .set_note = backend_set_note,
        .set_hold = backend_set_hold,
        .stand_in = backend_stand_in,
        .confirm = backend_confirm,
        .preempt = backend_preempt,
        .control = backend_control,
        .will_run = backend_will_run,
        .watch_for_leaving = watch_for_leaving,
    };
    backend.options = *options;
    if (options->supervised)
        plugin_channel_open((struct plugin_listener){on_mode, on_reconfigured, on_job_changed,
                                                     on_node_state, on_changed, on_priority,
                                                     on_reports_taken});
    else
        open_cache();
    return &operations;
}
