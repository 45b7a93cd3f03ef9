/* Heterogeneous jobs start whole, on nodes of their own, or share one promise and one reason. */
#include <wikisched/core/check.h>

#include "unit/core/support/driver.h"

static void join(uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        job_at(first + i)->het_leader = job_id_number(job_at(first)->id);
        job_at(first + i)->het_offset = i;
        job_at(first + i)->het_size = count;
    }
}

Test(het_jobs, a_component_leaves_the_only_suitable_node_to_another)
{
    site_open("NODEALLOCATIONPOLICY FIRSTAVAILABLE");
    NODES("n1", .cpus = 4, .features = "big");
    NODES("n2", .cpus = 4);
    uint32_t any = SUBMIT(), choosy = SUBMIT(.constraint = "big");
    join(any, 2);
    plan_now();
    EXPECT_START(any, "n2*1");
    EXPECT_START(choosy, "n1*1");
}

Test(het_jobs, the_promise_is_when_all_fit_at_once)
{
    site_open("");
    NODES("n[1-3]", .cpus = 2);
    RUNNING("n1*2", .tasks = 2, .limit = HOUR);
    RUNNING("n2*2", .tasks = 2, .limit = 2 * HOUR);
    uint32_t first = SUBMIT(.nodes = 2, .tasks = 4), second = SUBMIT(.tasks = 2);
    join(first, 2);
    uint32_t too_long = SUBMIT(.limit = 3 * HOUR), short_enough = SUBMIT(.limit = 2 * HOUR);
    plan_now();
    EXPECT_PROMISE(first, 2 * HOUR);
    EXPECT_PROMISE(second, 2 * HOUR);
    cr_expect_eq(decision_of(first)->reason.code, decision_of(second)->reason.code);
    cr_expect_eq(explain(first).times.likely, explain(second).times.likely);
    cr_expect_eq(explain(second).advice_count, 0, "the others would still keep it waiting");
    EXPECT_KIND(short_enough, START);
    EXPECT_DECISION(too_long, it->kind != DECISION_START);
    run_until(2 * HOUR);
    cr_expect_eq(started_at(first), 2 * HOUR);
    cr_expect_eq(started_at(second), 2 * HOUR);
}

Test(het_jobs, one_blocked_or_missing_component_stops_all)
{
    site_open("");
    NODES("n[1-3]", .cpus = 2);
    uint32_t free_one = SUBMIT(), held = SUBMIT(.blocks = BLOCK_SLURM_USER_HOLD);
    join(free_one, 2);
    uint32_t lonely = SUBMIT();
    join(lonely, 1);
    job_at(lonely)->het_size = 2;
    plan_now();
    EXPECT_WAIT(free_one, USER_HOLD);
    EXPECT_WAIT(held, USER_HOLD);
    EXPECT_WAIT(lonely, COMPONENTS);
}

Test(het_jobs, limits_and_licenses_add_up)
{
    site_open("USERCFG[bob] MAXPROC=3");
    NODES("n[1-4]", .cpus = 2);
    site_add_license("lic", 1);
    uint32_t limited = SUBMIT(.tasks = 2, .user = "bob");
    SUBMIT(.tasks = 2, .user = "bob");
    join(limited, 2);
    uint32_t licensed = SUBMIT(.licenses = "lic");
    SUBMIT(.licenses = "lic");
    join(licensed, 2);
    plan_now();
    EXPECT_WAIT(limited, LIMIT);
    EXPECT_WAIT(licensed, LICENSES);
    cr_expect_eq(site.plan->action_count, 0);
}

Test(het_jobs, the_checker_rejects_a_start_of_only_some)
{
    site_open("");
    NODES("n1", .cpus = 1);
    uint32_t first = SUBMIT();
    SUBMIT(.blocks = BLOCK_SLURM_USER_HOLD);
    plan_now();
    join(first, 2);
    struct text complaint = {0};
    cr_expect_not(plan_check(site.plan, &complaint, &first));
    cr_expect(strstr(site_keep(&complaint), "without all its components"));
}

Test(het_jobs, components_that_need_the_same_node_are_promised_nothing)
{
    site_open("");
    NODES("n1", .cpus = 4, .features = "big");
    NODES("n2", .cpus = 4);
    uint32_t first = SUBMIT(.tasks = 3, .constraint = "big");
    SUBMIT(.tasks = 3, .constraint = "big");
    join(first, 2);
    plan_now();
    EXPECT_WAIT(first, COMPONENTS);
}

Test(het_jobs, a_longer_limit_leaves_the_other_component_its_license)
{
    site_open("");
    NODES("n[1-3]", .cpus = 1);
    site_add_license("lic", 2);
    RUNNING("n3", .limit = HOUR);
    SUBMIT(.with = "n3", .licenses = "lic", .age = HOUR);
    uint32_t elastic = SUBMIT(.licenses = "lic", .limit = 3 * HOUR);
    uint32_t fixed = SUBMIT(.licenses = "lic", .limit = 3 * HOUR);
    job_at(elastic)->min_limit_seconds = 10 * MINUTE;
    join(elastic, 2);
    plan_now();
    EXPECT_KIND(fixed, START);
    EXPECT_DECISION(elastic, it->kind == DECISION_START && it->limit_seconds == HOUR);
}

Test(het_jobs, victims_are_taken_only_if_all_components_then_fit)
{
    site_open("CLASSCFG[high] QDEF=high\nQOSCFG[high] QFLAGS=PREEMPTOR PRIORITY=1000\n"
              "CLASSCFG[low] QDEF=low\nQOSCFG[low] QFLAGS=PREEMPTEE\nPREEMPTPOLICY SUSPEND");
    NODES("n[1-3]", .cpus = 1);
    PARTITION("high", "n[1-3]");
    PARTITION("low", "n[1-3]");
    uint32_t victim = RUNNING("n1", .partition = "low"), other = RUNNING("n2", .partition = "high");
    uint32_t first = SUBMIT(.partition = "high"), wide = SUBMIT(.partition = "high", .nodes = 2);
    join(first, 2);
    plan_now();
    cr_expect_eq(site.plan->action_count, 0);

    job_at(other)->request.partitions = named("low");
    plan_now();
    EXPECT_KIND(first, START);
    EXPECT_KIND(wide, START);
    EXPECT_KIND(victim, PREEMPT);
    cr_expect_eq(site.plan->actions[0].victim_count, 2);
}

Test(het_jobs, a_limit_on_any_component_is_the_reason)
{
    site_open("CLASSCFG[b] MAXPROC=1");
    NODES("n[1-3]", .cpus = 1);
    PARTITION("a", "n1");
    PARTITION("b", "n[2-3]");
    RUNNING("n1", .partition = "a");
    RUNNING("n2", .partition = "b");
    uint32_t first = SUBMIT(.partition = "a");
    SUBMIT(.partition = "b");
    join(first, 2);
    plan_now();
    EXPECT_WAIT(first, LIMIT);
}
