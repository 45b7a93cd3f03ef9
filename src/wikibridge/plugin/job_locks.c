#include "wikibridge/plugin/job_locks.h"

#include <dlfcn.h>
#include <link.h>

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/slurmctld.h"

/* Work stops being taken up after this, which leaves as long again for the last piece. */
enum {
    TURN_US = 10000
};

static const slurmctld_lock_t locks = {
    .conf = READ_LOCK, .job = WRITE_LOCK, .node = WRITE_LOCK, .part = READ_LOCK, .fed = READ_LOCK};

static bool misbuilt, federated;
static uint64_t turn_ends_us;

static void compare_size(const char *what, size_t theirs, size_t ours)
{
    if (theirs == ours || misbuilt)
        return;
    error("sched/wiki2: the plugin was not built from the source of this slurmctld: %s has %zu "
          "bytes here, and had %zu there. Slurm's backfill schedules until it is built again.",
          what, theirs, ours);
    misbuilt = true;
}

static void compare_variable(const char *name, const void *address, size_t ours)
{
    Dl_info library;
    ElfW(Sym) *symbol = NULL;
    if (dladdr1(address, &library, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
        compare_size(name, symbol->st_size, ours);
}

/* Slurm's allocator records the size of each block. Returns whether the fields may be read. */
static bool compare_record(const char *what, void *record, size_t ours)
{
    if (record && !misbuilt)
        compare_size(what, xsize(record), ours);
    return record && !misbuilt;
}

/* Each turn checks again, because there may have been no job to check before. */
static void compare_records(void)
{
    int index = 0;
    compare_record("a node", next_node(&index), sizeof(node_record_t));
    compare_record("a partition", list_peek(part_list), sizeof(part_record_t));
    job_record_t *job = list_peek(job_list);
    if (!compare_record("a job", job, sizeof *job))
        return;
    /* Fields can also have moved within a record of the same size. */
    if (find_job_record(job->job_id) != job) {
        error(
            "sched/wiki2: the plugin was not built from the source of this slurmctld: it misreads "
            "a job's number. Slurm's backfill schedules until it is built again.");
        misbuilt = true;
        return;
    }
    compare_record("a job's request", job->details, sizeof(job_details_t));
}

void job_locks_init(void)
{
    misbuilt = federated = false;
    compare_variable("slurm_conf", &slurm_conf, sizeof slurm_conf);
    compare_variable("slurmctld_config", &slurmctld_config, sizeof slurmctld_config);
}

bool plugin_is_misbuilt(void)
{
    return misbuilt;
}

bool cluster_is_federated(void)
{
    return federated;
}

bool job_locks_take_at_stop(void)
{
    if (misbuilt)
        return false;
    lock_slurmctld(locks);
    turn_ends_us = channel_clock_us() + TURN_US;
    federated = fed_mgr_fed_rec;
    compare_records();
    if (misbuilt)
        job_locks_release();
    return !misbuilt;
}

bool job_locks_take(void)
{
    if (misbuilt || slurmctld_config.shutdown_time || !job_locks_take_at_stop())
        return false;
    if (!slurmctld_config.shutdown_time)
        return true;
    job_locks_release();
    return false;
}

bool job_locks_have_time(void)
{
    return channel_clock_us() < turn_ends_us && !slurmctld_config.shutdown_time;
}

void job_locks_release(void)
{
    unlock_slurmctld(locks);
}
