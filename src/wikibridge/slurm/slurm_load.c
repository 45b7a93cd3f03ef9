#include "wikibridge/slurm/slurm_load.h"

#include <sys/param.h>
#include <uv.h>

#include "wikibridge/slurm/cloud_nodes.h"
#include "wikibridge/slurm/slurm_rpc.h"
#include "wikibridge/slurm/topology_load.h"
#include "wikibridge/slurm/used_settings.h"
#include "wikibridge/slurm/user_groups.h"

enum {
    JOB_DETAIL = SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL
};

#define LATEST(load, part) ((load)->fresh.part ? (load)->fresh.part : (load)->known->part)

/* The time to ask for changes since. All that is derived from a new slurm.conf is loaded anew. */
#define SINCE(load, part)                                                                          \
    ((load)->fresh.config || !(load)->known->part ? 0 : not_ahead((load)->known->part->updated))

/* After the clock was set back, nothing would seem to have changed. */
static time_t not_ahead(time_t updated)
{
    return updated > time(NULL) ? 0 : updated;
}

/* Whether the call brought data. */
static bool loaded(struct slurm_load *load, int result)
{
    int error = rpc_error(result);
    if (error && error != SLURM_NO_CHANGE_IN_DATA)
        load->error = error;
    return !error;
}

static void load_config(struct slurm_load *load)
{
    slurm_conf_t *conf = NULL;
    if (loaded(load, slurm_load_ctl_conf(SINCE(load, config), &conf))) {
        load->fresh.config = slurm_config_create(conf);
        load->fresh.config->settings = settings_of_cluster(&load->fresh.config->arena, conf);
        load->scope |= LOAD_AFRESH | LOAD_ACCOUNTING;
        slurm_free_conf(conf);
        if (load->fresh.config->has_topology)
            loaded(load, topology_load(&load->fresh.config->topology));
    }
    license_info_msg_t *licenses = NULL;
    if (!load->error && loaded(load, slurm_load_licenses(0, &licenses, SHOW_ALL))) {
        load->fresh.licenses = license_table_create(licenses);
        load->fresh.licenses->settings =
            settings_of_licenses(&load->fresh.licenses->arena, licenses);
        slurm_free_license_info_msg(licenses);
    }
}

/* Returns how many messages it has put in `messages`. A job that is gone can leave the table only
 * through a load of all jobs. */
static size_t fetch_jobs(struct slurm_load *load, job_info_msg_t **messages)
{
    size_t count = 0;
    for (size_t i = 0; i < load->job_count && !load->error && !(load->scope & LOAD_ALL_JOBS); i++) {
        struct job_name name = {load->job_numbers[i], NO_TASK};
        int error = rpc_error(slurm_load_job(&messages[count], name.number, JOB_DETAIL));
        if (error != ESLURM_INVALID_JOB_ID)
            count += loaded(load, error);
        else if (job_table_find(load->known->jobs, name))
            load->scope |= LOAD_ALL_JOBS;
    }
    if (!(load->scope & LOAD_ALL_JOBS) || load->error)
        return count;
    while (count)
        job_message_free(messages[--count]);
    time_t since = load->job_count || load->has_new_groups ? 0 : SINCE(load, jobs);
    return loaded(load, slurm_load_jobs(since, messages, JOB_DETAIL));
}

/* Jobs come first, so that the nodes of a job that is seen to be gone are seen to be free. */
static void load_jobs_and_nodes(struct slurm_load *load)
{
    job_info_msg_t **messages = xcalloc(load->job_count + 1, sizeof *messages);
    size_t count = fetch_jobs(load, messages);
    node_info_msg_t *nodes = NULL;
    if (!load->error && load->scope & LOAD_NODES &&
        loaded(load, slurm_load_node(SINCE(load, nodes), &nodes, SHOW_ALL | SHOW_LOCAL))) {
        load->fresh.nodes = node_table_create(nodes, LATEST(load, config));
        load->fresh.nodes->settings = settings_of_nodes(&load->fresh.nodes->arena, nodes);
        slurm_free_node_info_msg(nodes);
        loaded(load,
               cloud_nodes_add(load->fresh.nodes, load->fresh.config ? NULL : load->known->nodes,
                               LATEST(load, config)));
    }
    if (count && !load->error)
        load->fresh.jobs = job_table_create();
    struct job_context context = {LATEST(load, config), LATEST(load, nodes), load->known->jobs};
    for (size_t i = 0; i < count; i++) {
        if (load->fresh.jobs)
            job_table_add(load->fresh.jobs, messages[i], &context);
        job_message_free(messages[i]);
    }
    free(messages);
}

/* Before the jobs, whose records depend on AllowGroups. */
static void load_partitions(struct slurm_load *load)
{
    partition_info_msg_t *partitions = NULL;
    if (loaded(load, slurm_load_partitions(SINCE(load, partitions), &partitions,
                                           SHOW_ALL | SHOW_LOCAL))) {
        load->fresh.partitions = partition_table_create(partitions, LATEST(load, config));
        load->fresh.partitions->settings =
            settings_of_partitions(&load->fresh.partitions->arena, partitions);
        slurm_free_partition_info_msg(partitions);
        load->has_new_groups = user_groups_follow(load->fresh.partitions);
        load->scope |= load->has_new_groups ? LOAD_ALL_JOBS : 0;
    }
}

/* Likewise before the jobs. NULL if nothing has changed. */
static reserve_info_msg_t *fetch_reservations(struct slurm_load *load)
{
    reserve_info_msg_t *reservations = NULL;
    if (!loaded(load, slurm_load_reservations(SINCE(load, reservations), &reservations)))
        return NULL;
    if (user_groups_follow_reservations(reservations)) {
        load->has_new_groups = true;
        load->scope |= LOAD_ALL_JOBS;
    }
    return reservations;
}

/* After the nodes, to which they refer. */
static void take_reservations(struct slurm_load *load, reserve_info_msg_t *reservations)
{
    if (!load->error)
        load->fresh.reservations = reservation_table_create(reservations, LATEST(load, nodes));
    for (uint32_t i = 0; i < reservations->record_count; i++) /* libslurm 22.05 forgets it */
        slurm_xfree((void **)&reservations->reservation_array[i].groups);
    slurm_free_reservation_info_msg(reservations);
}

static int64_t latest_start(const struct job_table *jobs)
{
    int64_t latest = 0;
    for (const struct job_entry *job = jobs ? jobs->by_number : NULL; job;
         job = job->by_number.next)
        latest = MAX(latest, job->record.job.start_time);
    return latest;
}

/* It comes after the jobs, so its figures cover all that the jobs show. The time up to which it has
 * counted moves only when a job starts, so that a quiet cluster sends no news. */
static void load_accounting(struct slurm_load *load)
{
    const struct slurm_config *config = LATEST(load, config);
    assoc_mgr_info_request_msg_t request = {
        .flags = ASSOC_MGR_INFO_FLAG_ASSOC | ASSOC_MGR_INFO_FLAG_USERS | ASSOC_MGR_INFO_FLAG_QOS};
    assoc_mgr_info_msg_t *info = NULL;
    int64_t now = time(NULL);
    uint64_t began_ns = uv_hrtime();
    if (config->has_slurmdbd && !loaded(load, slurm_load_assoc_mgr_info(&request, &info)))
        return;
    int64_t after_starts =
        info ? 1 + MAX(latest_start(load->known->jobs), latest_start(load->fresh.jobs)) : 0;
    load->fresh.accounting = accounting_table_create(info, config, MIN(now, after_starts));
    load->accounting_is_behind = after_starts > now;
    if (info)
        slurm_free_assoc_mgr_info_msg(info);
    load->accounting_cost_us = (uv_hrtime() - began_ns) / 1000;
}

void slurm_load_run(struct slurm_load *load)
{
    if (load->scope & LOAD_CONFIG)
        load_config(load);
    if (!load->error && load->scope & LOAD_TABLES)
        load_partitions(load);
    reserve_info_msg_t *reservations =
        !load->error && load->scope & LOAD_TABLES ? fetch_reservations(load) : NULL;
    if (!load->error)
        load_jobs_and_nodes(load);
    if (reservations)
        take_reservations(load, reservations);
    if (!load->error && load->scope & LOAD_ACCOUNTING)
        load_accounting(load);
    if (!load->error)
        return;
    if (load->has_new_groups && load->known->partitions)
        user_groups_follow(load->known->partitions);
    struct slurm_state *fresh = &load->fresh;
    slurm_config_destroy(fresh->config);
    node_table_destroy(fresh->nodes);
    record_table_destroy(fresh->partitions);
    record_table_destroy(fresh->reservations);
    record_table_destroy(fresh->licenses);
    job_table_destroy(fresh->jobs);
    accounting_table_destroy(fresh->accounting);
    *fresh = (struct slurm_state){0};
}
