/* Limits, QOS access, and what priority and fairshare do to the queue. */
#include "unit/core/support/driver.h"

#define CREDENTIALS .group = "g", .account = "a", .partition = "p", .qos = "q"

static void open_site(const char *policy)
{
    site_open(policy);
    NODES("n[1-4]", .cpus = 8, .memory = 8000);
    PARTITION("p", "n[1-4]");
    PARTITION("other", "n[1-4]");
}

/* Each admits exactly two of the jobs below. */
static const struct {
    const char *name;
    int value;
} two_jobs[LIMIT_KINDS] = {
    {"JOB", 2}, {"PROC", 5}, {"NODE", 5}, {"PE", 5}, {"MEM", 1000}, {"PS", 3000}, {"WC", 1500},
};

static uint32_t submit_measured(uint32_t blocks)
{
    return SUBMIT(.nodes = 2, .memory = 200, .limit = 600, .blocks = blocks, CREDENTIALS);
}

static void open_with_limit(enum credential_kind kind, enum limit_kind limit_kind,
                            const char *prefix)
{
    static const char *const sections[] = {"USERCFG[ann]", "GROUPCFG[g]", "ACCOUNTCFG[a]",
                                           "CLASSCFG[p]", "QOSCFG[q]"};
    char policy[128];
    snprintf(policy, sizeof policy, "SYSCFG QLIST=q\n%s %s%s=%d", sections[kind], prefix,
             two_jobs[limit_kind].name, two_jobs[limit_kind].value);
    open_site(policy);
}

static void expect_limit(uint32_t job, enum reason_code code, enum credential_kind kind,
                         enum limit_kind limit_kind)
{
    const struct reason *why = &decision_of(job)->reason;
    REQUIRE(why->code == code && why->kind == kind && why->limit_kind == limit_kind &&
                why->allowed == two_jobs[limit_kind].value && why->used == 2 * why->wanted,
            "wrong limit: %s", outcome(job));
}

Test(limits, every_measure_binds_running_jobs_of_every_credential)
{
    for (int kind = 0; kind < CRED_KINDS; kind++)
        for (int limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++) {
            open_with_limit(kind, limit_kind, "MAX");
            submit_measured(0);
            step();
            uint32_t second = submit_measured(0), third = submit_measured(0);
            uint32_t stranger = SUBMIT(.user = "bob", .partition = "other");
            plan_now();
            EXPECT_KIND(second, START);
            expect_limit(third, REASON_LIMIT, kind, limit_kind);
            EXPECT_KIND(stranger, START);
        }
}

Test(limits, every_measure_binds_waiting_jobs_of_every_credential)
{
    for (int kind = 0; kind < CRED_KINDS; kind++)
        for (int limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++) {
            open_with_limit(kind, limit_kind, "MAXI");
            RUNNING("n[1-4]*8", .user = "bob");
            submit_measured(BLOCK_SLURM_USER_HOLD);
            submit_measured(0);
            uint32_t second = submit_measured(0), third = submit_measured(0);
            plan_now();
            EXPECT_DECISION(second, reason_group(it->reason.code) == GROUP_QUEUED);
            expect_limit(third, REASON_WAITING_LIMIT, kind, limit_kind);
        }
}

Test(limits, seconds_still_to_run_shrink_with_time)
{
    open_site("USERCFG[DEFAULT] MAXWC=1:30:00");
    RUNNING("n1");
    uint32_t job = SUBMIT();
    run_until(29 * MINUTE);
    EXPECT_WAIT(job, LIMIT);
    run_until(30 * MINUTE);
    cr_expect_eq(started_at(job), 30 * MINUTE);
}

Test(limits, count_what_a_job_is_really_given)
{
    open_site("USERCFG[ann] MAXPROC=7\nUSERCFG[bob] MAXNODE=2\nUSERCFG[cy] MAXNODE=1");
    RUNNING("n[1-3]*4", .user = "dee");
    uint32_t whole = SUBMIT(.request_flags = REQUEST_EXCLUSIVE);
    uint32_t range = SUBMIT(.user = "bob", .nodes = 1, .max_nodes = 4);
    RUNNING("n4*4", .user = "dee", .limit = 1);
    uint32_t split = SUBMIT(.user = "cy", .tasks = 6);
    run_until(1);
    cr_expect_eq(started_at(whole), -1);
    cr_expect_eq(started_at(range), 0);
    cr_expect_eq(job_at(range)->map.count, 2);
    cr_expect(started_at(split) < 0 || job_at(split)->map.count == 1);
}

Test(limits, the_default_applies_to_each_user_separately)
{
    open_site("USERCFG[DEFAULT] MAXJOB=1\nUSERCFG[cy] MAXJOB=2");
    RUNNING("n1");
    RUNNING("n1", .user = "cy");
    uint32_t ann = SUBMIT(), bob = SUBMIT(.user = "bob"), cy = SUBMIT(.user = "cy");
    plan_now();
    EXPECT_WAIT(ann, LIMIT);
    EXPECT_KIND(bob, START);
    EXPECT_KIND(cy, START);
    struct explanation told = explain(ann);
    cr_expect(told.limit_filler_count == 1 && told.limit_fillers[0] == job_at(0)->id);
    cr_expect_neq(told.start_time, SITE_EPOCH, "a blocked job is not about to start");
}

Test(limits, a_class_limits_each_of_its_users)
{
    open_site("CLASSCFG[p] MAXJOBPERUSER=1 MAXJOB[USER:cy]=2");
    RUNNING("n1", .partition = "p");
    RUNNING("n1", .partition = "p", .user = "cy");
    uint32_t ann = SUBMIT(.partition = "p"), either = SUBMIT(.partition = "p,other");
    uint32_t bob = SUBMIT(.partition = "p", .user = "bob");
    uint32_t cy = SUBMIT(.partition = "p", .user = "cy");
    plan_now();
    EXPECT_DECISION(ann, it->reason.code == REASON_LIMIT && it->reason.per_user);
    EXPECT_DECISION(either, it->kind == DECISION_START && !strcmp(it->partition, "other"));
    EXPECT_KIND(bob, START);
    EXPECT_KIND(cy, START);
}

Test(limits, past_the_soft_limit_a_job_gets_only_what_nobody_else_wants)
{
    open_site("USERCFG[ann] MAXJOB=1,2");
    RUNNING("n[1-3]*8,n4*7");
    uint32_t ann = SUBMIT(.age = DAY), more = SUBMIT(.age = DAY), bob = SUBMIT(.user = "bob");
    plan_now();
    EXPECT_KIND(bob, START);
    EXPECT_KIND(ann, WAIT);

    finish(bob);
    node_named("n4")->cpus = 16;
    plan_now();
    EXPECT_KIND(ann, START);
    EXPECT_WAIT(more, LIMIT);

    site_set_policy("USERCFG[ann] MAXJOB=1,2\nBACKFILLPOLICY NONE");
    plan_now();
    EXPECT_DECISION(ann, it->reason.code == REASON_LIMIT && it->reason.soft);
}

Test(limits, backfill_does_not_fill_a_limit_that_a_promise_needs)
{
    open_site("USERCFG[ann] MAXPROC=16");
    RUNNING("n[1-3]*8", .user = "bob");
    uint32_t wide = SUBMIT(.tasks = 16, .age = HOUR);
    SUBMIT(.limit = DAY);
    step();
    EXPECT_PROMISE(wide, HOUR);
    run_until(HOUR);
    cr_expect_eq(started_at(wide), HOUR);
}

Test(limits, a_job_too_large_for_one_can_never_run)
{
    static const char *const policies[] = {
        "SYSTEMMAXJOBWALLTIME 59:00",       "SYSTEMMAXPROCPERJOB 3",
        "SYSTEMMAXPROCSECONDPERJOB 863999", "CLASSCFG[p] MAX.WCLIMIT=1:00:00",
        "CLASSCFG[p] MAXPROCPERJOB=3",      "CLASSCFG[p] MAXNODEPERJOB=1",
        "USERCFG[ann] MAXPROC=3",
    };
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        open_site(policies[i]);
        uint32_t large = SUBMIT(.nodes = 2, .tasks = 4, .limit = 60 * HOUR, .partition = "p");
        uint32_t small = SUBMIT(.partition = "p");
        plan_now();
        EXPECT_WAIT(large, JOB_LIMIT);
        EXPECT_KIND(small, START);
    }
}

Test(limits, a_waiting_limit_names_its_scope_and_the_jobs_that_fill_it)
{
    site_open("USERCFG[DEFAULT] MAXIJOB=2");
    NODES("n[1-2]", .cpus = 1);
    PARTITION("full", "n1");
    PARTITION("free", "n2");
    RUNNING("n1", .user = "bob", .partition = "full");
    uint32_t first = SUBMIT(.partition = "full");
    SUBMIT(.partition = "full");
    uint32_t third = SUBMIT(.partition = "full");
    plan_now();
    struct explanation told = explain(third);
    cr_expect_eq(told.reason.code, REASON_WAITING_LIMIT);
    cr_expect(strstr(told.text, "MAXIJOB") && strstr(told.text, "ann"), "%s", told.text);
    cr_expect(told.limit_filler_count == 2 && told.limit_fillers[0] == job_at(first)->id);

    site_set_policy("CLASSCFG[DEFAULT] MAXIJOB[USER]=2");
    uint32_t elsewhere = SUBMIT(.partition = "free");
    plan_now();
    EXPECT_WAIT(third, WAITING_LIMIT);
    EXPECT_KIND(elsewhere, START);
}

Test(limits, a_qos_may_replace_or_lift_them)
{
    static const char *const lifts[] = {"OMAXJOB=2", "QFLAGS=IGNUSER", "QFLAGS=IGNJOBPERUSER",
                                        "QFLAGS=IGNALL"};
    for (size_t i = 0; i < COUNT_OF(lifts); i++) {
        char policy[128];
        snprintf(policy, sizeof policy, "USERCFG[ann] MAXJOB=1 QLIST=q\nQOSCFG[q] %s", lifts[i]);
        open_site(policy);
        RUNNING("n1");
        uint32_t plain = SUBMIT(), lifted = SUBMIT(.qos = "q");
        plan_now();
        EXPECT_WAIT(plain, LIMIT);
        EXPECT_KIND(lifted, START);
    }
    open_site("SYSTEMMAXPROCPERJOB 1\nUSERCFG[ann] QDEF=q\nQOSCFG[q] QFLAGS=IGNSYSTEM");
    uint32_t large = SUBMIT(.tasks = 2);
    plan_now();
    EXPECT_KIND(large, START);
}

Test(limits, a_forced_job_goes_first_whatever_they_say)
{
    open_site("USERCFG[ann] MAXJOB=1");
    RUNNING("n[1-3]*8,n4*7");
    uint32_t older = SUBMIT(.user = "bob", .age = DAY), forced = SUBMIT(.flags = JOB_FORCED);
    plan_now();
    EXPECT_KIND(forced, START);
    EXPECT_KIND(older, RESERVE);
}

Test(qos, is_granted_by_lists_and_defaults)
{
    static const struct {
        const char *policy, *asked, *given;
    } cases[] = {
        {"USERCFG[bob] QLIST=a", "a", "DEFAULT"},
        {"USERCFG[ann] QLIST=a:b", "b", "b"},
        {"USERCFG[ann] QLIST=a QDEF=a", "b", "a"},
        {"USERCFG[ann] QLIST=a\nGROUPCFG[g] QLIST=b", "b", "b"},
        {"USERCFG[ann] QLIST=a:b\nGROUPCFG[g] QLIST=b&", "a", "DEFAULT"},
        {"USERCFG[ann] QLIST=a:b\nGROUPCFG[g] QLIST=b&", "b", "b"},
        {"USERCFG[ann] QLIST=a^\nSYSCFG QLIST=b", "b", "DEFAULT"},
        {"USERCFG[ann] QDEF=a\nGROUPCFG[g] QDEF=b", NULL, "a"},
        {"CLASSCFG[p] QDEF=a\nGROUPCFG[g] QDEF=b", NULL, "b"},
        {"CLASSCFG[p] QDEF=a\nSYSCFG QDEF=b", NULL, "a"},
        {"SYSCFG QDEF=b", NULL, "b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_site(cases[i].policy);
        uint32_t job = SUBMIT(.group = "g", .partition = "p", .qos = cases[i].asked);
        plan_now();
        const char *given = decision_of(job)->credentials[CRED_QOS]->name;
        cr_expect_str_eq(given, cases[i].given, "%s: got %s", cases[i].policy, given);
    }
}

Test(queue, ties_go_to_the_earlier_job_and_admins_overrule)
{
    site_open("QUEUETIMEWEIGHT 0");
    NODES("n1", .cpus = 1);
    uint32_t later = SUBMIT(), earlier = SUBMIT(.age = 1), same = SUBMIT(.age = 1);
    plan_now();
    EXPECT_KIND(earlier, START);
    EXPECT_DECISION(same, it->position == 2);
    job_at(later)->admin_priority = 5;
    plan_now();
    EXPECT_KIND(later, START);
    job_at(same)->flags |= JOB_SYSTEM_PRIORITY;
    plan_now();
    EXPECT_KIND(same, START);
}

Test(queue, a_job_gains_no_priority_while_a_limit_keeps_it_out)
{
    site_open("USERCFG[ann] MAXIJOB=1");
    NODES("n1", .cpus = 1);
    RUNNING("n1", .user = "cy");
    SUBMIT(.age = MINUTE);
    uint32_t stuffed = SUBMIT(.age = MINUTE), bob = SUBMIT(.user = "bob");
    for (int minutes = 10; minutes <= 120; minutes += 10)
        run_until(minutes * MINUTE);
    EXPECT_KIND(bob, START);
    EXPECT_KIND(stuffed, RESERVE);
}

#define FAIRSHARE "FSPOLICY DEDICATEDPS\nFSWEIGHT 100\nFSUSERWEIGHT 10\n"

Test(fairshare_order, a_target_never_blocks_and_a_cap_says_so)
{
    open_site(FAIRSHARE "USERCFG[DEFAULT] FSTARGET=10");
    site_add_usage("ann", 4e6);
    site_add_usage("bob", 6e6);
    uint32_t job = SUBMIT();
    plan_now();
    EXPECT_KIND(job, START);

    site_set_policy(FAIRSHARE "USERCFG[DEFAULT] FSTARGET=10%");
    plan_now();
    EXPECT_WAIT(job, FAIRSHARE_CAP);
    cr_expect(strstr(explain(job).text, "40") && strstr(explain(job).text, "10"), "%s",
              outcome(job));

    site_set_policy(FAIRSHARE "USERCFG[DEFAULT] FSTARGET=4005000^");
    uint32_t larger = SUBMIT(.tasks = 2);
    plan_now();
    EXPECT_KIND(job, START);
    EXPECT_WAIT(larger, FAIRSHARE_CAP);
}

Test(fairshare_order, a_light_user_passes_a_heavy_users_backlog)
{
    site_open(FAIRSHARE "USERCFG[DEFAULT] FSTARGET=50\nENABLENEGJOBPRIORITY TRUE");
    NODES("n1", .cpus = 4);
    site_add_usage("ann", 1e6);
    uint32_t newest = SUBMIT(.age = HOUR);
    for (int i = 1; i < 500; i++)
        SUBMIT(.age = DAY);
    uint32_t bob = SUBMIT(.user = "bob");
    plan_now();
    EXPECT_DECISION(bob, it->kind == DECISION_START && it->position == 1);
    EXPECT_DECISION(newest, it->priority < 0 && it->position == 501);

    site_set_policy("FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\nUSERCFG[DEFAULT] FSTARGET=50");
    plan_now();
    struct priority_detail detail;
    plan_priority_detail(site.plan, newest + 1, &detail);
    cr_expect_float_eq(detail.components[COMPONENT_FAIRSHARE], -50, 1e-9);
    cr_expect_float_eq(detail.components[COMPONENT_SERVICE], 1440, 1e-9);
    EXPECT_DECISION(bob, it->position == 500);

    site_set_policy(FAIRSHARE "USERCFG[DEFAULT] FSTARGET=50\nREJECTNEGPRIOJOBS TRUE");
    plan_now();
    EXPECT_WAIT(newest, NEGATIVE_PRIORITY);
}

Test(fairshare_order, a_long_job_is_charged_while_it_runs)
{
    site_open(FAIRSHARE "FSINTERVAL 24:00:00\nFSDEPTH 2\nUSERCFG[DEFAULT] FSTARGET=50");
    NODES("n[1-2]", .cpus = 4);
    SUBMIT(.tasks = 8, .limit = 7 * DAY);
    run_until(3 * DAY);
    uint32_t ann = SUBMIT(.tasks = 8, .age = 1), bob = SUBMIT(.tasks = 8, .user = "bob");
    step();
    EXPECT_DECISION(bob, it->position == 1);
    run_until(7 * DAY);
    EXPECT_KIND(bob, START);
    EXPECT_KIND(ann, RESERVE);
}

Test(limits, bestfit_does_not_change_which_waiting_jobs_are_admitted)
{
    site_open("BACKFILLPOLICY BESTFIT\nUSERCFG[bob] MAXIJOB=1");
    NODES("n1", .cpus = 4);
    RUNNING("n1*4");
    SUBMIT(.user = "ann");
    uint32_t earlier = SUBMIT(.user = "bob"), larger = SUBMIT(.user = "bob", .tasks = 4);
    plan_now();
    EXPECT_WAIT(earlier, RESOURCES);
    EXPECT_WAIT(larger, WAITING_LIMIT);
}

Test(limits, a_job_in_line_does_not_count_against_itself_in_its_second_partition)
{
    site_open("BACKFILLPOLICY BESTFIT\nUSERCFG[bob] MAXIJOB=1");
    NODES("n[1-2]", .cpus = 4);
    PARTITION("full", "n1");
    PARTITION("free", "n2");
    RUNNING("n1*4", .partition = "full");
    SUBMIT(.user = "ann", .partition = "full");
    uint32_t job = SUBMIT(.user = "bob", .partition = "full,free");
    plan_now();
    EXPECT_KIND(job, START);
}
