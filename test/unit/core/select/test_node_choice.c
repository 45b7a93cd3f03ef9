/* Which of several usable nodes a job gets, and who may share one. */
#include "unit/core/support/driver.h"

static const char *const allocation_policies[] = {
    "CPULOAD", "MINRESOURCE", "FIRSTAVAILABLE", "LASTAVAILABLE",
    "FASTEST", "CONTIGUOUS",  "PRIORITY",
};

static uint32_t jobs_on(const char *map)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < site.snapshot->job_count; i++)
        count += job_at(i)->state == JOB_RUNNING && !strcmp(map_text(job_at(i)->map), map);
    return count;
}

static void submit_serial_jobs(int count)
{
    while (count--)
        SUBMIT();
}

Test(cpuload, a_burst_alternates_between_equal_nodes)
{
    site_open("NODEALLOCATIONPOLICY CPULOAD");
    NODES("n[1-2]", .cpus = 20);
    submit_serial_jobs(10);
    step();
    cr_expect_eq(jobs_on("n1*1"), 5);
    for (int i = 1; i <= 4; i++) {
        SUBMIT();
        run_until(i);
    }
    cr_expect_eq(jobs_on("n1*1"), 7);
}

Test(cpuload, load_from_outside_sends_jobs_to_the_quiet_node)
{
    site_open("NODEALLOCATIONPOLICY CPULOAD");
    NODES("n1", .cpus = 20);
    NODES("n2", .cpus = 20, .load = 8);
    submit_serial_jobs(8);
    step();
    cr_expect_geq(jobs_on("n1*1"), 7);

    /* The load does not show those eight yet, but they count. */
    submit_serial_jobs(8);
    run_until(5);
    cr_expect_eq(jobs_on("n1*1"), 12);
}

Test(cpuload, a_node_that_reports_no_load_is_not_the_least_loaded)
{
    site_open("NODEALLOCATIONPOLICY CPULOAD");
    NODES("n1", .cpus = 8, .load = -1);
    NODES("n2", .cpus = 8, .load = 0.5);
    NODES("n3", .cpus = 8, .load = -1);
    uint32_t job = SUBMIT(), all = SUBMIT(.nodes = 3);
    plan_now();
    EXPECT_START(job, "n2*1");
    EXPECT_KIND(all, START);
}

Test(load, every_policy_passes_over_a_down_or_overloaded_node)
{
    for (size_t i = 0; i < COUNT_OF(allocation_policies); i++) {
        char policy[128];
        snprintf(policy, sizeof policy, "NODEALLOCATIONPOLICY %s\nNODECFG[DEFAULT] MAXLOAD=4",
                 allocation_policies[i]);
        site_open(policy);
        NODES("n1", .cpus = 8, .state = NODE_DOWN);
        NODES("n2", .cpus = 64, .load = 4);
        NODES("n3", .cpus = 8, .load = 3.9);
        NODES("n4", .cpus = 8, .state = NODE_DRAINED);
        uint32_t job = SUBMIT();
        plan_now();
        EXPECT_START(job, "n3*1");
    }
}

Test(load, adjustprocs_offers_what_is_left_under_the_limit)
{
    site_open("NODEMAXLOAD 6\nNODELOADPOLICY ADJUSTPROCS");
    NODES("n1", .cpus = 8, .load = 2.5);
    uint32_t four = SUBMIT(.tasks = 4), three = SUBMIT(.tasks = 3);
    plan_now();
    EXPECT_DECISION(four, it->kind != DECISION_START);
    EXPECT_KIND(three, START);
}

Test(load, takes_cpus_away_only_if_the_site_says_so)
{
    site_open("");
    NODES("n1", .cpus = 4, .load = 3);
    uint32_t job = SUBMIT(.tasks = 2);
    plan_now();
    EXPECT_KIND(job, START);
    site_set_policy("NODEAVAILABILITYPOLICY COMBINED");
    plan_now();
    EXPECT_DECISION(job, it->kind != DECISION_START);
}

static void expect_choice(const char *policy, uint32_t job, const char *map)
{
    site_set_policy(policy);
    plan_now();
    cr_expect_str_eq(map_text(decision_of(job)->map), map, "%s: %s", policy, outcome(job));
}

Test(node_choice, follows_order_speed_or_a_formula)
{
    site_open("");
    NODES("n1", .cpus = 4, .memory = 8 * GB);
    NODES("n2", .cpus = 8, .memory = 4 * GB, .features = "ssd");
    NODES("n3", .cpus = 4, .memory = 64 * GB, .load = 2);
    NODES("n4", .cpus = 4, .memory = 8 * GB);
    RUNNING("n1");
    uint32_t job = SUBMIT();
    expect_choice("", job, "n4*1");
    expect_choice("NODEALLOCATIONPOLICY FIRSTAVAILABLE", job, "n1*1");
    expect_choice("NODEALLOCATIONPOLICY FASTEST\nNODECFG[n3] SPEED=1.5", job, "n3*1");
    expect_choice("NODEALLOCATIONPOLICY FASTEST\nNODECFG[n[1-4]] PROCSPEED=2000\n"
                  "NODECFG[n2] PROCSPEED=3000",
                  job, "n2*1");
#define FORMULA "NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF="
    expect_choice(FORMULA "APROCS", job, "n2*1");
    expect_choice(FORMULA "AMEM", job, "n3*1");
    expect_choice(FORMULA "JOBCOUNT", job, "n1*1");
    expect_choice(FORMULA "USAGE", job, "n1*1");
    expect_choice(FORMULA "'-1 * CMEM'", job, "n2*1");
    expect_choice(FORMULA "'CPROCS + 3 * LOAD'", job, "n3*1");
    expect_choice(FORMULA "'FEATURE[ssd]'", job, "n2*1");
    expect_choice(FORMULA "PRIORITY\nNODECFG[n3] PRIORITY=5", job, "n3*1");
}

Test(node_choice, a_formula_sees_the_starts_of_the_same_pass)
{
    site_open("NODEALLOCATIONPOLICY PRIORITY\nNODECFG[DEFAULT] PRIORITYF='-JOBCOUNT'");
    NODES("n[1-3]", .cpus = 8);
    submit_serial_jobs(6);
    step();
    cr_expect_eq(jobs_on("n1*1"), 2);
    cr_expect_eq(jobs_on("n3*1"), 2);
}

Test(node_choice, minresource_spares_memory_gpus_and_rare_features)
{
    site_open("NODEALLOCATIONPOLICY MINRESOURCE");
    NODES("n[1-2]", .cpus = 1, .memory = 64 * GB, .features = "x86");
    NODES("n3", .cpus = 1, .memory = 512 * GB, .features = "x86");
    NODES("n4", .cpus = 1, .memory = 64 * GB, .features = "x86", .gres = "gpu:1");
    NODES("n5", .cpus = 1, .memory = 64 * GB, .features = "x86,rare");
    uint32_t job = SUBMIT(.nodes = 2);
    plan_now();
    EXPECT_START(job, "n1*1,n2*1");
}

Test(node_choice, contiguous_prefers_neighbours_but_does_not_insist)
{
    site_open("NODEALLOCATIONPOLICY CONTIGUOUS");
    NODES("n[1-7]", .cpus = 1);
    RUNNING("n2,n6");
    uint32_t three = SUBMIT(.nodes = 3), two = SUBMIT(.nodes = 2);
    plan_now();
    EXPECT_START(three, "n3*1,n4*1,n5*1");
    EXPECT_START(two, "n1*1,n7*1");
}

Test(node_access, says_who_may_share)
{
    site_open("NODEALLOCATIONPOLICY FIRSTAVAILABLE\nNODEACCESSPOLICY SINGLEUSER");
    NODES("n[1-4]", .cpus = 4);
    RUNNING("n1");
    uint32_t own = SUBMIT(.tasks = 2), other = SUBMIT(.user = "bob");
    plan_now();
    EXPECT_START(own, "n1*2");
    EXPECT_START(other, "n2*1");

    site_set_policy("NODEALLOCATIONPOLICY FIRSTAVAILABLE\nNODEACCESSPOLICY SINGLEJOB");
    plan_now();
    EXPECT_START(own, "n2*2");
    EXPECT_START(other, "n3*1");

    site_set_policy("NODEALLOCATIONPOLICY FIRSTAVAILABLE\nNODEACCESSPOLICY SINGLETASK\n"
                    "NODECFG[n1] ACCESS=SHARED MAXJOB=1");
    plan_now();
    EXPECT_START(own, "n2*1,n3*1");
    EXPECT_START(other, "n4*1");
}

Test(node_access, a_single_user_node_is_promised_for_when_the_other_user_leaves)
{
    site_open("NODEACCESSPOLICY SINGLEUSER");
    NODES("n1", .cpus = 4);
    RUNNING("n1", .user = "bob");
    uint32_t job = SUBMIT(), brief = SUBMIT(.user = "bob");
    uint32_t longer = SUBMIT(.user = "bob", .limit = HOUR + 1);
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    EXPECT_KIND(brief, START);
    EXPECT_KIND(longer, WAIT);
}

Test(node_access, a_dedicated_qos_gets_nodes_to_itself)
{
    site_open("NODEALLOCATIONPOLICY FIRSTAVAILABLE\nUSERCFG[ann] QDEF=alone\n"
              "QOSCFG[alone] QFLAGS=DEDICATED");
    NODES("n[1-3]", .cpus = 4);
    RUNNING("n1*4", .user = "bob");
    RUNNING("n2", .limit = DAY);
    uint32_t other = SUBMIT(.user = "bob"), own = SUBMIT();
    plan_now();
    EXPECT_START(other, "n3*1");
    EXPECT_PROMISE(own, HOUR);
}

Test(node_limits, count_jobs_and_each_users_jobs)
{
    site_open("NODECFG[DEFAULT] MAXJOB=3 MAXJOBPERUSER=2");
    NODES("n1", .cpus = 8);
    RUNNING("n1");
    uint32_t second = SUBMIT(), third = SUBMIT();
    uint32_t bob = SUBMIT(.user = "bob"), cy = SUBMIT(.user = "cy");
    plan_now();
    EXPECT_KIND(second, START);
    EXPECT_PROMISE(third, HOUR);
    EXPECT_KIND(bob, START);
    EXPECT_KIND(cy, WAIT);
}

#define SWITCHES                                                                                   \
    "NODEALLOCATIONPOLICY FIRSTAVAILABLE\nNODESETATTRIBUTE FEATURE\nNODESETLIST sw1 sw2 sw3\n"

static void add_switches(void)
{
    NODES("a1", .cpus = 1, .features = "sw1");
    NODES("b[1-4]", .cpus = 1, .features = "sw2");
    NODES("c[1-2]", .cpus = 1, .features = "sw3");
    NODES("d1", .cpus = 1);
}

Test(node_sets, keep_a_job_on_one_switch)
{
    site_open("");
    add_switches();
    uint32_t job = SUBMIT(.nodes = 2);
    expect_choice(SWITCHES "NODESETPOLICY FIRSTOF", job, "b1*1,b2*1");
    expect_choice(SWITCHES "NODESETPOLICY ONEOF\nNODESETPRIORITYTYPE BESTFIT", job, "c1*1,c2*1");
    expect_choice(SWITCHES "NODESETPOLICY ONEOF\nNODESETPRIORITYTYPE WORSTFIT", job, "b1*1,b2*1");
    expect_choice(SWITCHES "NODESETPOLICY ONEOF\nNODESETPRIORITYTYPE BESTRESOURCE\n"
                           "NODECFG[c[1-2]] SPEED=2 PROCSPEED=3000",
                  job, "c1*1,c2*1");
    expect_choice(SWITCHES "NODESETPOLICY ANYOF", job, "a1*1,b1*1");
}

Test(node_sets, are_a_preference_unless_a_delay_is_set)
{
    site_open(SWITCHES "NODESETPOLICY ONEOF");
    add_switches();
    RUNNING("b1,b2");
    uint32_t job = SUBMIT(.nodes = 3);
    plan_now();
    EXPECT_KIND(job, START);

    site_set_policy(SWITCHES "NODESETPOLICY ONEOF\nNODESETDELAY 1:00:00");
    uint32_t huge = SUBMIT(.nodes = 5);
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    EXPECT_DECISION(job, !strpbrk(map_text(it->map), "acd"));
    EXPECT_WAIT(huge, NEVER_FITS);
}

Test(node_sets, may_group_nodes_by_memory_or_speed)
{
    site_open("");
    NODES("n1", .cpus = 1, .memory = GB);
    NODES("n[2-3]", .cpus = 1, .memory = 2 * GB);
    uint32_t job = SUBMIT(.nodes = 2);
#define LIKE_NODES "NODEALLOCATIONPOLICY FIRSTAVAILABLE\nNODESETPOLICY ONEOF\nNODESETATTRIBUTE "
    expect_choice(LIKE_NODES "MEMORY", job, "n2*1,n3*1");
    expect_choice(LIKE_NODES "PROCSPEED\nNODECFG[n1] PROCSPEED=2000\nNODECFG[n2] PROCSPEED=3000\n"
                             "NODECFG[n3] PROCSPEED=2100\nNODESETTOLERANCE 0.1",
                  job, "n1*1,n3*1");
}

Test(node_partitions, hold_a_job_within_one_that_it_may_use)
{
    site_open("NODEALLOCATIONPOLICY FIRSTAVAILABLE\nNODECFG[n1] PARTITION=old\n"
              "NODECFG[n[2-4]] PARTITION=new\nUSERCFG[bob] PLIST=old^\n"
              "USERCFG[cy] PLIST=old:new PDEF=new");
    NODES("n[1-4]", .cpus = 4);
    uint32_t pair = SUBMIT(.nodes = 2), bob = SUBMIT(.user = "bob", .nodes = 2);
    uint32_t cy = SUBMIT(.user = "cy");
    plan_now();
    EXPECT_START(pair, "n2*1,n3*1");
    EXPECT_WAIT(bob, NEVER_FITS);
    EXPECT_START(cy, "n2*1");
}
