#include "reading.h"

#include "controller.h"

enum {
    JOB_DETAIL = SHOW_ALL | SHOW_DETAIL | SHOW_LOCAL,
    MOST_NEW_JOBS = 4,
};

/* The time to ask for changes since. All that is derived from a new slurm.conf is read anew. */
#define SINCE(reading, part)                                                                       \
    ((reading)->fresh.site || !(reading)->known->part                                              \
         ? 0                                                                                       \
         : not_ahead((reading)->known->part->updated))

void view_clear(struct view *view)
{
    site_destroy(view->site);
    node_table_destroy(view->nodes);
    table_destroy(view->partitions);
    table_destroy(view->reservations);
    table_destroy(view->licenses);
    job_table_destroy(view->jobs);
    *view = (struct view){0};
}

/* After the clock was set back, nothing would seem to have changed. */
static time_t not_ahead(time_t updated)
{
    return updated > time(NULL) ? 0 : updated;
}

/* Whether the call brought data. */
static bool loaded(struct reading *reading, int result)
{
    int error = controller_error(result);
    if (error && error != SLURM_NO_CHANGE_IN_DATA)
        reading->error = error;
    return !error;
}

static void read_site(struct reading *reading)
{
    slurm_conf_t *conf = NULL;
    if (loaded(reading, slurm_load_ctl_conf(SINCE(reading, site), &conf))) {
        reading->fresh.site = site_create(conf);
        reading->scope |= READ_ALL_JOBS | READ_TABLES;
        slurm_free_conf(conf);
    }
    license_info_msg_t *licenses = NULL;
    if (!reading->error && loaded(reading, slurm_load_licenses(0, &licenses, SHOW_ALL))) {
        reading->fresh.licenses = license_table_create(licenses);
        slurm_free_license_info_msg(licenses);
    }
}

/* Returns whether there is such a job. */
static bool fetch_job(struct reading *reading, uint32_t number, job_info_msg_t **message)
{
    int result = slurm_load_job(message, number, JOB_DETAIL);
    return controller_error(result) != ESLURM_INVALID_JOB_ID && loaded(reading, result);
}

/* Returns how many messages it has put in `messages`. */
static size_t fetch_jobs(struct reading *reading, job_info_msg_t **messages)
{
    if (reading->scope & READ_ALL_JOBS)
        return loaded(reading, slurm_load_jobs(SINCE(reading, jobs), messages, JOB_DETAIL));
    size_t count = 0;
    for (size_t i = 0; i < reading->job_count && !reading->error; i++)
        count += fetch_job(reading, reading->job_numbers[i], &messages[count]);
    for (uint32_t i = 1;
         reading->scope & READ_NEW_JOBS && i <= MOST_NEW_JOBS && !reading->error &&
         fetch_job(reading, reading->known->jobs->highest_number + i, &messages[count]);
         i++) {
        reading->found_new_job = true;
        count++;
    }
    return count;
}

static void read_nodes(struct reading *reading)
{
    node_info_msg_t *nodes = NULL;
    if (loaded(reading, slurm_load_node(SINCE(reading, nodes), &nodes, SHOW_ALL | SHOW_LOCAL))) {
        reading->fresh.nodes = node_table_create(nodes, LATEST(reading, site));
        slurm_free_node_info_msg(nodes);
    }
}

/* Jobs come first, so that the nodes of a job that is seen to be gone are seen to be free. */
static void read_jobs_and_nodes(struct reading *reading)
{
    job_info_msg_t **messages = xcalloc(reading->job_count + MOST_NEW_JOBS, sizeof *messages);
    size_t count = fetch_jobs(reading, messages);
    if (!reading->error)
        read_nodes(reading);
    if (count && !reading->error)
        reading->fresh.jobs = job_table_create();
    struct job_context context = {reading->settings, LATEST(reading, site), LATEST(reading, nodes),
                                  reading->known->jobs};
    for (size_t i = 0; i < count; i++) {
        if (reading->fresh.jobs)
            job_table_add(reading->fresh.jobs, messages[i], &context);
        job_message_free(messages[i]);
    }
    free(messages);
}

static void read_tables(struct reading *reading)
{
    partition_info_msg_t *partitions = NULL;
    if (loaded(reading, slurm_load_partitions(SINCE(reading, partitions), &partitions,
                                              SHOW_ALL | SHOW_LOCAL))) {
        reading->fresh.partitions = partition_table_create(partitions, LATEST(reading, site));
        slurm_free_partition_info_msg(partitions);
    }
    /* The gate ages even when no reservation changes. */
    time_t since = reading->scope & READ_SITE ? 0 : SINCE(reading, reservations);
    reserve_info_msg_t *reservations = NULL;
    if (!reading->error && loaded(reading, slurm_load_reservations(since, &reservations))) {
        reading->fresh.reservations =
            reservation_table_create(reservations, LATEST(reading, nodes));
        for (uint32_t i = 0; i < reservations->record_count; i++) /* libslurm 22.05 forgets it */
            slurm_xfree((void **)&reservations->reservation_array[i].groups);
        slurm_free_reservation_info_msg(reservations);
    }
}

static void count_cancellations(struct reading *reading)
{
    stats_info_request_msg_t request = {.command_id = STAT_COMMAND_GET};
    stats_info_response_msg_t *statistics = NULL;
    if (loaded(reading, slurm_get_statistics(&statistics, &request))) {
        reading->cancellations = statistics->jobs_canceled;
        slurm_free_stats_response_msg(statistics);
    }
}

void reading_take(struct reading *reading)
{
    if (reading->scope & READ_SITE)
        read_site(reading);
    if (!reading->error)
        read_jobs_and_nodes(reading);
    if (!reading->error && reading->scope & READ_TABLES)
        read_tables(reading);
    if (!reading->error && reading->scope & READ_CANCELLATIONS)
        count_cancellations(reading);
    if (reading->error)
        view_clear(&reading->fresh);
}
