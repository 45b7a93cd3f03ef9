/* Slurm's order of jobs, and its depth of protection. */
#include "unit/core/support/driver.h"

static void open_slurm_site(const char *policy, const char *scheduler_parameters)
{
    site_open(policy);
    slurm_policy_read_backfill(&site.snapshot->slurm, scheduler_parameters);
    site.snapshot->slurm.weight_sum = 1000;
}

static uint32_t with_priority(uint32_t priority, uint32_t job)
{
    job_at(job)->slurm_priority = priority;
    return job;
}

static uint32_t count_promises(void)
{
    uint32_t count = 0;
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        count += decision_of(job)->kind == DECISION_RESERVE;
    return count;
}

Test(slurm_order, each_kind_of_file_gives_its_order)
{
    static const struct {
        const char *policy, *positions; /* of old, favored, owner and reserved */
    } cases[] = {
        {"", "4321"},
        {"BACKFILLPOLICY BESTFIT", "4321"},
        {"QUEUETIMEWEIGHT 1", "1234"},
        {"SLURMPRIOWEIGHT 0.01", "3421"},
        {"SLURMPERCENTWEIGHT 100", "4321"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_slurm_site(cases[i].policy, "");
        NODES("n[1-2]", .cpus = 1);
        PARTITION("batch", "n[1-2]", .tier = 1);
        PARTITION("owners", "n1", .tier = 2);
        SLURM_RESERVE("class", "n2", .start = DAY);
        RUNNING("n1", .partition = "batch");
        with_priority(10, SUBMIT(.partition = "batch", .age = 4 * HOUR));
        with_priority(900, SUBMIT(.partition = "batch", .age = 3 * HOUR));
        with_priority(2, SUBMIT(.partition = "owners", .age = 2 * HOUR));
        with_priority(1, SUBMIT(.partition = "batch", .reservation = "class", .age = HOUR));
        plan_now();
        for (uint32_t job = 1; job <= 4; job++)
            cr_expect_eq(decision_of(job)->position, (uint32_t)(cases[i].positions[job - 1] - '0'),
                         "job %u under '%s'", job, cases[i].policy);
    }
}

Test(slurm_order, basic_priorities_keep_their_order_and_a_system_priority_beats_them)
{
    open_slurm_site("", "");
    site.snapshot->slurm.weight_sum = 0;
    NODES("n1", .cpus = 1);
    uint32_t second = with_priority(4294901758, SUBMIT(.age = DAY));
    uint32_t first = with_priority(4294901759, SUBMIT(.age = 1));
    uint32_t raised = with_priority(1, SUBMIT(.flags = JOB_SYSTEM_PRIORITY));
    plan_now();
    EXPECT_KIND(raised, START);
    EXPECT_PROMISE(first, HOUR);
    EXPECT_PROMISE(second, 2 * HOUR);
}

Test(slurm_order, a_high_tier_in_one_partition_gives_no_lead_in_another)
{
    for (uint32_t own_priority = 5; own_priority <= 50; own_priority += 45) {
        open_slurm_site("", "");
        NODES("n[1-2]", .cpus = 1);
        PARTITION("batch", "n1", .tier = 1);
        PARTITION("owners", "n2", .tier = 9);
        RUNNING("n2", .partition = "owners", .limit = 5 * HOUR);
        uint32_t both = with_priority(own_priority, SUBMIT(.partition = "batch,owners"));
        uint32_t plain = with_priority(10, SUBMIT(.partition = "batch"));
        plan_now();
        cr_expect_eq(decision_of(both)->position, 1);
        EXPECT_START(own_priority < 10 ? plain : both, "n1*1");
        EXPECT_PROMISE(own_priority < 10 ? both : plain, HOUR);
    }
}

Test(slurm_order, a_job_has_its_own_priority_in_each_partition)
{
    open_slurm_site("", "");
    NODES("n[1-2]", .cpus = 1);
    PARTITION("a", "n1", .tier = 1);
    PARTITION("ab", "n2", .tier = 1);
    uint32_t both = with_priority(1, SUBMIT(.partition = "a,ab"));
    job_at(both)->partition_priorities = named("ab=30,a=10");
    uint32_t in_a = with_priority(20, SUBMIT(.partition = "a"));
    uint32_t in_ab = with_priority(20, SUBMIT(.partition = "ab"));
    plan_now();
    EXPECT_START(both, "n2*1");
    EXPECT_START(in_a, "n1*1");
    EXPECT_PROMISE(in_ab, HOUR);
}

Test(slurm_order, slurms_backfill_settings_say_how_many_jobs_are_protected)
{
    static const struct {
        const char *policy, *parameters;
        uint32_t promises;
    } cases[] = {
        {"", "", 23}, /* the 24th would start after a day */
        {"", "bf_window=2880", 40},
        {"", "bf_window=1", 1},
        {"", "defer,bf_max_job_test=7", 7},
        {"", "bf_max_job_test=-4", 23},
        {"", "bf_max_job_user=3", 6},
        {"", "bf_max_job_user_part=2", 4},
        {"", "bf_max_job_assoc=4,bf_max_job_user=1", 8},
        {"", "bf_max_job_part=5", 5},
        {"", "bf_job_part_count_reserve=9", 9},
        {"", "bf_min_prio_reserve=96", 5},
        {"", "bf_min_age_reserve=61", 0},
        {"RESERVATIONDEPTH 2", "", 2},
        {"QUEUETIMEWEIGHT 1", "", 1},
        {"RESERVATIONPOLICY NEVER", "", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_slurm_site(cases[i].policy, cases[i].parameters);
        NODES("n1", .cpus = 1);
        RUNNING("n1", .limit = HOUR);
        for (uint32_t job = 0; job < 40; job++)
            with_priority(100 - job, SUBMIT(.user = job % 2 ? "ann" : "bob", .age = MINUTE));
        plan_now();
        cr_expect_eq(count_promises(), cases[i].promises, "%u under '%s' and '%s'",
                     count_promises(), cases[i].policy, cases[i].parameters);
    }
}

Test(slurm_order, one_array_does_not_use_up_the_depth)
{
    open_slurm_site("", "bf_max_job_test=5,bf_max_job_array_resv=2");
    NODES("n1", .cpus = 1);
    RUNNING("n1", .limit = HOUR);
    for (uint32_t task = 0; task < 9; task++)
        job_at(with_priority(9, SUBMIT(.tasks = 1)))->id = job_id_task(700, task);
    uint32_t behind = with_priority(1, SUBMIT(.tasks = 1));
    plan_now();
    EXPECT_PROMISE(behind, 3 * HOUR);
}

Test(slurm_order, a_full_queue_in_one_partition_leaves_another_protected)
{
    static const char *const policies[] = {"", "PARTITIONRESERVATIONDEPTH 1"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        open_slurm_site(policies[i], "bf_max_job_test=1");
        NODES("n[1-3]", .cpus = 1);
        PARTITION("a", "n1", .tier = 1);
        PARTITION("b", "n[2-3]", .tier = 1);
        RUNNING("n1", .partition = "a");
        RUNNING("n2", .partition = "b", .limit = 3 * DAY);
        for (int job = 0; job < 5; job++)
            with_priority(9, SUBMIT(.partition = "a"));
        uint32_t wide = with_priority(5, SUBMIT(.partition = "b", .nodes = 2));
        uint32_t lengthy = with_priority(2, SUBMIT(.partition = "b", .limit = 4 * DAY));
        uint32_t brief = with_priority(1, SUBMIT(.partition = "b"));
        plan_now();
        EXPECT_PROMISE(wide, 3 * DAY);
        EXPECT_KIND(lengthy, WAIT);
        EXPECT_START(brief, "n3*1");
    }
}

Test(slurm_order, without_a_qlist_a_job_keeps_the_qos_that_slurm_gave_it)
{
    static const char *const cases[][2] = {
        {"", "high"},
        {"QOSCFG[high] MAXJOB=1", "high"},
        {"QOSCFG[high] MAXJOB=1\nUSERCFG[DEFAULT] QDEF=low", "high"},
        {"USERCFG[DEFAULT] QDEF=low", "low"},
        {"QOSCFG[DEFAULT] MAXJOB=1", "DEFAULT"},
        {"QOSCFG[high] MAXJOB=1\nUSERCFG[bob] QDEF=high", "DEFAULT"},
        {"USERCFG[bob] QLIST=high", "DEFAULT"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site_open(cases[i][0]);
        NODES("n1", .cpus = 1);
        uint32_t job = SUBMIT(.qos = "high");
        plan_now();
        cr_expect_str_eq(decision_of(job)->credentials[CRED_QOS]->name, cases[i][1], "%s",
                         cases[i][0]);
    }
}

Test(slurm_order, a_preemptor_of_the_file_needs_no_higher_slurm_priority)
{
    open_slurm_site("QOSCFG[hi] QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE", "");
    NODES("n1", .cpus = 1);
    uint32_t victim = with_priority(9, RUNNING("n1", .qos = "lo", .flags = JOB_REQUEUEABLE));
    uint32_t urgent = with_priority(8, SUBMIT(.qos = "hi"));
    plan_now();
    EXPECT_KIND(victim, PREEMPT);
    EXPECT_KIND(urgent, START);
}
