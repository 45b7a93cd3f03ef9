#include "wikibridge/backend/migration.h"

#include "wikibridge/backend/backend_parts.h"
#include "wikibridge/backend/old_comment.h"
#include "wikibridge/backend/plugin_channel.h"
#include "wikibridge/common/bridge_log.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/slurm/slurm_rpc.h"

#define OLD_GATE "wiki2-gate"
#define OLD_FENCE_PREFIX "wiki2-fence-"

static unsigned steps_under_way;

bool migration_is_under_way(void)
{
    return steps_under_way > 0;
}

static void on_refreshed(__attribute__((unused)) void *nothing,
                         __attribute__((unused)) const char *error)
{
    steps_under_way--;
}

static void end_step(void)
{
    slurm_cache_refresh(backend_cache(), false, on_refreshed, NULL);
}

static bool has_old_license(const char *licenses)
{
    return list_contains(licenses, OLD_LICENSE) || list_contains(licenses, OLD_LICENSE ":1");
}

/* Returns whether the job needed it. */
static bool restore(struct arena *arena, const struct job_entry *job)
{
    struct old_comment comment = old_comment_parse(arena, job->admin_comment);
    if (!has_old_license(job->record.job.licenses) && !strcmp(comment.other, job->admin_comment))
        return false;
    struct job_shape shape;
    bool was_changed = old_comment_own_shape(&comment, &job->shape, &shape);
    plugin_order(ORDER_RESTORE);
    plugin_order_job((struct job_name){job->number, NO_TASK});
    plugin_order_text(comment.other);
    plugin_order_number(was_changed);
    if (!was_changed)
        return true;
    const uint32_t counts[] = {shape.min_nodes, shape.max_nodes,     shape.tasks,
                               shape.cpus,      shape.cpus_per_node, (uint32_t)shape.nice};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        plugin_order_number(counts[i]);
    plugin_order_text(shape.nodes);
    plugin_order_text(shape.excluded);
    plugin_order_text(shape.partitions);
    return true;
}

static void on_restored(__attribute__((unused)) void *nothing,
                        __attribute__((unused)) const struct wiki_result *result)
{
    end_step();
}

static void restore_all(const struct job_table *jobs)
{
    struct arena arena = {0};
    size_t count = 0;
    for (const struct job_entry *job = jobs->by_number; job; job = job->by_number.next)
        count += restore(&arena, job);
    arena_clear(&arena);
    if (!count)
        return;
    log_info("undoing what release 0.1 wrote into %zu job%s", count, count == 1 ? "" : "s");
    steps_under_way++;
    backend_confirm(on_restored, NULL);
}

struct deletion {
    char *name;
    int error;
};

static void delete_reservation(void *context)
{
    struct deletion *deletion = context;
    deletion->error = rpc_delete_reservation(deletion->name);
}

static void on_deleted(void *context)
{
    struct deletion *deletion = context;
    if (deletion->error)
        log_error("cannot delete the reservation %s of release 0.1: %s", deletion->name,
                  slurm_strerror(deletion->error));
    else
        log_info("deleted the reservation %s of release 0.1", deletion->name);
    free(deletion->name);
    free(deletion);
    end_step();
}

void migration_take(const struct job_table *jobs, const struct record_table *reservations)
{
    /* A load that began before the last step ended shows nothing new. */
    if (steps_under_way)
        return;
    if (jobs)
        restore_all(jobs);
    for (size_t i = 0; reservations && i < reservations->count; i++) {
        const char *name = reservations->records[i].key;
        if (strcmp(name, OLD_GATE) != 0 &&
            strncmp(name, OLD_FENCE_PREFIX, strlen(OLD_FENCE_PREFIX)) != 0)
            continue;
        struct deletion *deletion = xcalloc(1, sizeof *deletion);
        deletion->name = xstrdup(name);
        steps_under_way++;
        worker_run(LANE_COMMAND, delete_reservation, on_deleted, deletion);
    }
}
