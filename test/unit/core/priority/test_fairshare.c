#include <string.h>

#include <wikisched/core/fairshare.h>

#include "unit/core/support/site.h"

#define DAILY "FSPOLICY DEDICATEDPS\nFSINTERVAL 24:00:00\nFSDEPTH 3\n"

static struct fairshare *ledger;

static void open_site(const char *policy)
{
    site_open(policy);
    NODES("n[1-2]", .cpus = 4, .memory = 8 * GB);
    ledger = fairshare_create();
}

static void close_ledger(void)
{
    fairshare_destroy(ledger);
    plan_destroy(site.plan);
}

TestSuite(fairshare, .fini = close_ledger);

/* Plans, and carries nothing out. */
static void pass_at(int64_t seconds)
{
    plan_destroy(site.plan);
    site.snapshot->now = SITE_EPOCH + seconds;
    fairshare_fill(ledger, &site.config->policy.fairshare, site.snapshot);
    site.plan = plan_create(site.snapshot, &site.config->policy);
    fairshare_track(ledger, site.plan);
}

static void end_at(uint32_t job, int64_t seconds)
{
    job_at(job)->state = JOB_FINISHED;
    job_at(job)->end_time = SITE_EPOCH + seconds;
}

static double usage_of(enum credential_kind kind, const char *name)
{
    for (uint32_t i = 0; i < site.snapshot->usage_count; i++)
        if (site.snapshot->usages[i].kind == kind && site.snapshot->usages[i].name == named(name))
            return site.snapshot->usages[i].amount;
    return 0;
}

#define EXPECT_USAGE(kind, name, wanted)                                                           \
    cr_expect_float_eq(usage_of(CRED_##kind, name), wanted, 1e-6, "%s has %f, not %s", name,       \
                       usage_of(CRED_##kind, name), #wanted)

static void copy_entry(void *copy, const struct fairshare_entry *entry)
{
    fairshare_restore(copy, entry);
}

/* As a daemon that has saved all and starts again. */
static void restart(void)
{
    struct fairshare *copy = fairshare_create();
    fairshare_each_unsaved(ledger, copy_entry, copy);
    fairshare_restore_charged_until(copy, fairshare_charged_until(ledger));
    fairshare_destroy(ledger);
    ledger = copy;
}

Test(fairshare, a_running_job_is_charged_to_all_five_credentials)
{
    open_site(DAILY "USERCFG[ann] QDEF=gold\nQOSCFG[gold] PRIORITY=1\n");
    PARTITION("batch", "n[1-2]");
    RUNNING("n1*4,n2", .group = "staff", .account = "physics", .partition = "batch");
    RUNNING("n2", .user = "bob");
    pass_at(0);
    pass_at(100);
    EXPECT_USAGE(USER, "ann", 500);
    EXPECT_USAGE(GROUP, "staff", 500);
    EXPECT_USAGE(ACCOUNT, "physics", 500);
    EXPECT_USAGE(CLASS, "batch", 500);
    EXPECT_USAGE(QOS, "gold", 500);
    EXPECT_USAGE(QOS, "DEFAULT", 100);
    cr_expect_eq(site.snapshot->total_usage, 600);
}

Test(fairshare, windows_decay_and_expire)
{
    open_site(DAILY "FSDECAY 0.5\n");
    uint32_t job = RUNNING("n1", .limit = 7 * DAY);
    pass_at(0);
    pass_at(DAY + 1000);
    EXPECT_USAGE(USER, "ann", 0.5 * DAY + 1000);
    end_at(job, DAY + 2000);
    pass_at(2 * DAY);
    EXPECT_USAGE(USER, "ann", 0.25 * DAY + 1000);
    pass_at(3 * DAY);
    EXPECT_USAGE(USER, "ann", 500);
    pass_at(4 * DAY);
    EXPECT_USAGE(USER, "ann", 0);
}

Test(fairshare, processor_equivalents_count_memory)
{
    open_site("FSPOLICY DEDICATEDPES\n");
    RUNNING("n1", .memory = 8 * GB);
    pass_at(0);
    pass_at(10);
    EXPECT_USAGE(USER, "ann", 4 * 10);
}

Test(fairshare, a_discounted_qos_leaves_its_user_level_with_an_idle_one)
{
    open_site(DAILY "FSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=50 QLIST=free,half\n"
                    "QOSCFG[free] FSDISCOUNT=1\nQOSCFG[half] FSDISCOUNT=0.5\n");
    RUNNING("n1*4", .qos = "free", .limit = DAY);
    RUNNING("n2*4", .user = "cat", .qos = "half", .limit = DAY);
    uint32_t anns = SUBMIT(.user = "ann"), bobs = SUBMIT(.user = "bob");
    pass_at(0);
    pass_at(HOUR);
    EXPECT_USAGE(USER, "cat", 2 * HOUR);
    cr_expect_eq(site.plan->decisions[anns].priority, site.plan->decisions[bobs].priority);
}

Test(fairshare, time_suspended_is_never_charged)
{
    open_site(DAILY);
    struct job *job = job_at(RUNNING("n1"));
    pass_at(0);
    job->state = JOB_SUSPENDED;
    job->suspend_time = SITE_EPOCH + 100;
    pass_at(150);
    pass_at(500);
    EXPECT_USAGE(USER, "ann", 100);
    job->state = JOB_RUNNING;
    job->suspended_seconds = 500;
    pass_at(650);
    EXPECT_USAGE(USER, "ann", 150);

    job->suspended_seconds += 30; /* between two passes */
    pass_at(750);
    EXPECT_USAGE(USER, "ann", 220);

    restart();
    job->suspended_seconds += 1000; /* with no daemon */
    pass_at(1750);
    pass_at(1750);
    EXPECT_USAGE(USER, "ann", 220);
}

Test(fairshare, a_job_that_starts_and_ends_between_passes_is_charged_once)
{
    open_site(DAILY);
    uint32_t ours = SUBMIT(.tasks = 3);
    pass_at(0);
    job_at(ours)->start_time = SITE_EPOCH + 1;
    end_at(ours, 11);
    uint32_t unseen = RUNNING("n2*2", .user = "bob", .age = -20);
    end_at(unseen, 25);
    for (int pass = 1; pass <= 3; pass++)
        pass_at(60 * pass);
    EXPECT_USAGE(USER, "ann", 3 * 10);
    EXPECT_USAGE(USER, "bob", 2 * 5);
}

Test(fairshare, what_ran_while_the_daemon_was_down_is_charged_once)
{
    open_site(DAILY);
    RUNNING("n1*2");
    uint32_t ends = RUNNING("n2", .user = "bob");
    uint32_t ended_before = RUNNING("n2", .user = "cat");
    pass_at(0);
    end_at(ended_before, 50);
    pass_at(100);
    restart();
    end_at(ends, 300);
    pass_at(1000);
    pass_at(1010);
    EXPECT_USAGE(USER, "ann", 2 * 1010);
    EXPECT_USAGE(USER, "bob", 300);
    EXPECT_USAGE(USER, "cat", 50);
}

Test(fairshare, a_requeued_job_pays_for_both_runs)
{
    open_site(DAILY);
    struct job *job = job_at(RUNNING("n1"));
    pass_at(0);
    pass_at(100);
    job->start_time = SITE_EPOCH + 150;
    pass_at(160);
    EXPECT_USAGE(USER, "ann", 110);
}

Test(fairshare, a_clock_that_jumps_and_comes_back_loses_nothing)
{
    open_site(DAILY);
    uint32_t job = RUNNING("n1");
    pass_at(0);
    end_at(job, 100);
    pass_at(100);
    pass_at(400 * DAY);
    pass_at(200);
    pass_at(300);
    EXPECT_USAGE(USER, "ann", 100);
}

Test(fairshare, a_new_interval_applies_to_past_usage)
{
    open_site("FSPOLICY DEDICATEDPS\nFSINTERVAL 1:00:00\nFSDECAY 0.5\n");
    RUNNING("n1", .limit = DAY);
    pass_at(0);
    pass_at(2 * HOUR);
    EXPECT_USAGE(USER, "ann", 0.75 * HOUR);
    site_set_policy(DAILY "FSDECAY 0.5\n");
    pass_at(3 * HOUR);
    EXPECT_USAGE(USER, "ann", 3 * HOUR);
}

static void count_entry(void *count, const struct fairshare_entry *entry)
{
    cr_expect_str_neq(entry->name, "bob");
    cr_expect_eq(entry->start_time, SITE_EPOCH + DAY);
    ++*(int *)count;
}

Test(fairshare, only_what_changed_is_unsaved)
{
    open_site(DAILY);
    RUNNING("n1", .limit = 7 * DAY);
    uint32_t bobs = RUNNING("n2", .user = "bob");
    pass_at(0);
    end_at(bobs, 10);
    pass_at(DAY + 10);
    fairshare_mark_saved(ledger);
    pass_at(DAY + 20);
    int count = 0;
    fairshare_each_unsaved(ledger, count_entry, &count);
    cr_expect_eq(count, 3, "the user, the QOS and the total, not %d", count);
    cr_expect_eq(fairshare_horizon(&site.config->policy.fairshare, SITE_EPOCH + 5 * DAY + 1),
                 SITE_EPOCH + 3 * DAY);
}

Test(fairshare, rows_show_each_window)
{
    open_site(DAILY "FSDECAY 0.5\n");
    RUNNING("n1", .user = "zed", .limit = 7 * DAY);
    RUNNING("n2*2", .limit = 7 * DAY);
    pass_at(0);
    pass_at(DAY + 10);
    uint32_t count;
    const struct fairshare_row *rows = fairshare_rows(
        ledger, &site.config->policy.fairshare, site.snapshot->now, &count, &site.snapshot->arena);
    cr_assert_eq(count, 4);
    cr_expect(rows[0].kind == FAIRSHARE_TOTAL && rows[0].usage == site.snapshot->total_usage);
    cr_expect_str_eq(rows[1].name, "ann");
    cr_expect_str_eq(rows[2].name, "zed");
    cr_expect(rows[1].windows[0] == 20 && rows[1].windows[1] == 2 * DAY && rows[1].windows[2] == 0);
    cr_expect_eq(rows[1].usage, DAY + 20);
}
