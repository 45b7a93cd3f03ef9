#include <criterion/criterion.h>

#include "wikibridge/cadence.h"

enum {
    JOBS = 10000,
    FULL_MS = 100
};

/* A Slurm with a long queue that always answers with data, as it does while notes are written. */
static struct {
    struct cadence cadence;
    uint64_t now;
    uint32_t cancellations;
    bool has_new_job;
    unsigned full_readings;
} slurm;

static unsigned look(void)
{
    uint64_t next = cadence_next_look(&slurm.cadence);
    slurm.now = next > slurm.now ? next : slurm.now;
    unsigned scope = cadence_begin(&slurm.cadence, slurm.now, 0);
    bool full = scope & READ_ALL_JOBS, found = slurm.has_new_job && (full || scope & READ_NEW_JOBS);
    slurm.has_new_job &= !found;
    slurm.full_readings += full;
    slurm.now += full ? FULL_MS : 1;
    slurm.cadence.echo_until = UINT64_MAX;
    cadence_end(&slurm.cadence, slurm.now,
                &(struct sighting){.scope = scope,
                                   .cost_us = UINT64_C(1000) * (full ? FULL_MS : 1),
                                   .job_count = JOBS,
                                   .jobs_sent = full || found,
                                   .changed = found,
                                   .found_new_job = found,
                                   .cancellations = slurm.cancellations});
    return scope;
}

static uint64_t ms_until(unsigned scope)
{
    uint64_t began = slurm.now;
    while (!(look() & scope))
        continue;
    return slurm.now - began;
}

static void come_to_rest(void)
{
    slurm.now = 1000000;
    cr_assert_eq(look(), READ_AFRESH | READ_SITE);
    while (slurm.now < 1005000)
        look();
}

static void submit(void)
{
    slurm.has_new_job = true;
    cadence_nudge(&slurm.cadence, slurm.now, TO_BRIDGE_SUBMITTED);
}

TestSuite(cadence, .init = come_to_rest);

Test(cadence, at_rest_the_queue_is_read_for_under_half_a_percent_of_the_time)
{
    ms_until(READ_ALL_JOBS);
    cr_assert_gt(ms_until(READ_ALL_JOBS), 200 * FULL_MS);
}

Test(cadence, a_cancellation_ends_the_pause_within_two_seconds)
{
    slurm.cancellations++;
    cr_assert_lt(ms_until(READ_ALL_JOBS), 2000);
    cr_assert_gt(ms_until(READ_ALL_JOBS), 200 * FULL_MS);
}

Test(cadence, a_new_job_is_read_alone_at_once_and_the_queue_soon_after)
{
    submit();
    cr_assert_eq(ms_until(READ_NEW_JOBS), 1);
    cr_assert(cadence_is_recent(&slurm.cadence, slurm.now + 10 * FULL_MS));
    cr_assert_lt(ms_until(READ_ALL_JOBS), 4 * FULL_MS);
}

Test(cadence, a_job_that_is_not_there_yet_is_sought_again)
{
    cadence_nudge(&slurm.cadence, slurm.now, TO_BRIDGE_SUBMITTED);
    cr_assert(look() & READ_NEW_JOBS);
    cr_assert_lt(ms_until(READ_NEW_JOBS), 10);
}

Test(cadence, a_stream_of_submissions_neither_starves_nor_hastens_the_full_readings)
{
    slurm.full_readings = 0;
    for (uint64_t end = slurm.now + 100 * FULL_MS; slurm.now < end; look())
        submit();
    cr_assert(slurm.full_readings >= 15 && slurm.full_readings <= 20, "%u", slurm.full_readings);
}
