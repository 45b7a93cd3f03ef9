#include <criterion/criterion.h>

#include "wikibridge/slurm/load_rate.h"

enum {
    JOBS = 10000,
    FULL_MS = 100
};

/* A Slurm with a long queue that always answers with data, as it does while notes are written. */
static struct {
    struct load_rate rate;
    uint64_t now;
    size_t changed_jobs;
    bool nodes_moved;
    unsigned full_loads;
    bool counts_minutes;
    unsigned accounting_loads;
    uint64_t accounting_delay_us;
} slurm;

static unsigned load(void)
{
    size_t reported = slurm.rate.follows_plugin ? slurm.changed_jobs : 0;
    uint64_t next = load_rate_next(&slurm.rate, reported);
    slurm.now = next > slurm.now ? next : slurm.now;
    unsigned scope = load_rate_begin(&slurm.rate, slurm.now, reported);
    bool full = scope & LOAD_ALL_JOBS;
    slurm.full_loads += full;
    slurm.accounting_loads += (scope & LOAD_ACCOUNTING) != 0;
    slurm.now += full ? FULL_MS : 1;
    load_rate_end(&slurm.rate, slurm.now,
                  &(struct load_outcome){.scope = scope,
                                         .cost_us = UINT64_C(1000) * (full ? FULL_MS : 1),
                                         .accounting_records = 10,
                                         .accounting_cost_us = 1000 + slurm.accounting_delay_us,
                                         .counts_minutes = slurm.counts_minutes,
                                         .job_count = JOBS,
                                         .jobs_sent = full ? JOBS : reported,
                                         .changed = slurm.changed_jobs && (full || reported),
                                         .nodes_moved = slurm.nodes_moved});
    if (full || reported)
        slurm.changed_jobs = 0;
    slurm.nodes_moved = false;
    return scope & ~(unsigned)LOAD_ACCOUNTING;
}

static uint64_t ms_until_all_jobs(void)
{
    uint64_t began = slurm.now;
    while (!(load() & LOAD_ALL_JOBS))
        continue;
    return slurm.now - began;
}

static void come_to_rest(bool follows_plugin)
{
    slurm.rate.follows_plugin = follows_plugin;
    slurm.now = 1000000;
    cr_assert_eq(load(), LOAD_AFRESH | LOAD_CONFIG);
    while (slurm.now < 1005000)
        load();
    ms_until_all_jobs();
}

static unsigned full_loads_while_changing(size_t jobs_each_time)
{
    slurm.full_loads = 0;
    for (uint64_t end = slurm.now + 100 * FULL_MS; slurm.now < end; load())
        slurm.changed_jobs = jobs_each_time;
    return slurm.full_loads;
}

Test(load_rate, at_rest_the_queue_is_loaded_for_under_half_a_percent_of_the_time)
{
    come_to_rest(true);
    cr_assert_gt(ms_until_all_jobs(), 200 * FULL_MS);
}

Test(load_rate, a_changed_job_is_loaded_alone_and_at_once)
{
    come_to_rest(true);
    uint64_t changed_at = slurm.now;
    slurm.changed_jobs = 1;
    cr_assert(!(load() & LOAD_ALL_JOBS) && !slurm.changed_jobs);
    cr_assert_eq(slurm.now, changed_at + 1);
}

Test(load_rate, with_the_plugin_nodes_and_tables_are_loaded_when_it_reports_them)
{
    come_to_rest(true);
    while (!(load() & LOAD_CONFIG))
        continue;
    while (!(load() & LOAD_NODES))
        continue;
    uint64_t began = slurm.now;
    slurm.changed_jobs = 1;
    cr_assert_eq(load(), 0);
    slurm.rate.reported = LOAD_TABLES;
    cr_assert_eq(load(), LOAD_TABLES);
    slurm.rate.reported = LOAD_NODES;
    cr_assert_eq(load(), LOAD_NODES);
    cr_assert_lt(slurm.now, began + 10);
    cr_assert_gt(load_rate_next(&slurm.rate, 0), began + 1000);
}

Test(load_rate, changes_to_many_jobs_neither_starve_nor_hasten_the_full_loads)
{
    come_to_rest(true);
    unsigned loads = full_loads_while_changing(JOBS / 2);
    cr_assert(loads >= 15 && loads <= 20, "%u", loads);
}

Test(load_rate, single_loads_lead_to_a_full_one_before_they_outnumber_the_queue)
{
    come_to_rest(true);
    cr_assert_gt(full_loads_while_changing(50), 1);
}

Test(load_rate, an_order_waits_only_for_a_load_of_all_jobs_and_a_second_at_most)
{
    come_to_rest(true);
    slurm.rate.is_urgent = true;
    cr_assert_eq(load_rate_next(&slurm.rate, 1), 0);
    uint64_t pause = load_rate_next(&slurm.rate, JOBS) - slurm.now;
    cr_assert(pause > 0 && pause <= 1000);
}

Test(load_rate, without_the_plugin_a_change_on_a_node_ends_the_pause)
{
    come_to_rest(false);
    cr_assert_gt(ms_until_all_jobs(), 15 * FULL_MS);
    slurm.nodes_moved = true;
    cr_assert_lt(ms_until_all_jobs(), 6 * FULL_MS);
    unsigned loads = full_loads_while_changing(1);
    cr_assert(loads >= 15 && loads <= 20, "%u", loads);
}

Test(load_rate, accounting_follows_each_job_only_if_a_limit_counts_minutes)
{
    come_to_rest(true);
    for (int round = 0; round < 2; round++) {
        slurm.counts_minutes = round == 1;
        for (slurm.accounting_loads = 0; !slurm.accounting_loads;)
            load();
        slurm.now += 100;
        slurm.changed_jobs = 1;
        load();
        cr_assert_eq(slurm.accounting_loads, slurm.counts_minutes ? 2 : 1);
    }
}

static uint64_t ms_until_accounting(void)
{
    uint64_t began = slurm.now;
    for (slurm.accounting_loads = 0; !slurm.accounting_loads;)
        load();
    return slurm.now - began;
}

Test(load_rate, accounting_is_loaded_after_a_refusal_and_no_later_after_a_delay)
{
    come_to_rest(true);
    slurm.accounting_delay_us = 500000;
    ms_until_accounting();
    cr_assert_leq(ms_until_accounting(), 2000 + FULL_MS);
    slurm.rate.reported = LOAD_TABLES | LOAD_ACCOUNTING;
    cr_assert_leq(ms_until_accounting(), 10 + FULL_MS);
}

Test(load_rate, a_burst_of_starts_puts_off_a_load_of_all_jobs_but_not_for_long)
{
    struct load_rate rate = {
        .follows_plugin = true, .is_urgent = true, .job_count = JOBS, .loaded_at = 1000};
    rate.order_done_at = 1500;
    cr_expect_eq(load_rate_next(&rate, JOBS), 1525);
    cr_expect_eq(load_rate_next(&rate, 1), 0);
    rate.order_done_at = 9000;
    cr_expect_eq(load_rate_next(&rate, JOBS), 2500);
}
