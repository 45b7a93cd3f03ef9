/* --time-min and --deadline. */
#include <wikisched/core/check.h>

#include "unit/core/support/driver.h"

static uint32_t submit_with_least(int64_t least, struct job_spec spec)
{
    uint32_t job = site_submit(spec);
    job_at(job)->min_limit_seconds = least;
    return job;
}

#define FLEXIBLE(least, ...) submit_with_least(least, (struct job_spec){__VA_ARGS__})
#define EXPECT_GRANTED(job, seconds)                                                               \
    EXPECT_DECISION(job, it->kind == DECISION_START && it->limit_seconds == (seconds))

static bool checker_accepts(void)
{
    struct text fault = {0};
    bool accepts = plan_check(site.plan, &fault, &(uint32_t){0});
    site_keep(&fault);
    return accepts;
}

Test(time_min, a_job_gets_all_of_a_gap_and_delays_no_promise)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n1", .cpus = 2);
    RUNNING("n1", .limit = 100 * MINUTE + 30);
    uint32_t wide = SUBMIT(.tasks = 2), too_long = FLEXIBLE(2 * HOUR, .limit = DAY);
    uint32_t job = FLEXIBLE(10 * MINUTE, .limit = DAY);
    plan_now();
    EXPECT_PROMISE(wide, 100 * MINUTE + 30);
    EXPECT_KIND(too_long, RESERVE);
    EXPECT_GRANTED(job, 100 * MINUTE);
    site.plan->decisions[job].limit_seconds += MINUTE;
    cr_expect_not(checker_accepts());
    site.plan->decisions[job].limit_seconds = 9 * MINUTE;
    cr_expect_not(checker_accepts());
}

Test(time_min, a_job_gets_its_whole_limit_wherever_it_can)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n[1-3]", .cpus = 1);
    SLURM_RESERVE("works", "n1,n3", .start = HOUR, .end = 2 * HOUR);
    uint32_t first = FLEXIBLE(MINUTE, .limit = DAY), second = FLEXIBLE(MINUTE, .limit = DAY);
    uint32_t later = SUBMIT(.with = "n2");
    plan_now();
    EXPECT_START(first, "n2*1");
    EXPECT_GRANTED(first, DAY);
    EXPECT_GRANTED(second, HOUR);
    EXPECT_PROMISE(later, DAY);
}

Test(time_min, the_limit_is_cut_to_the_partition_the_policy_the_licenses_and_the_deadline)
{
    site_open("USERCFG[bob] MAXPS=7200");
    NODES("n1", .cpus = 8);
    PARTITION("short", "n1", .max_seconds = 5 * HOUR);
    site_add_license("x", 1);
    SLURM_RESERVE("kept", "", .start = 3 * HOUR, .licenses = "x", .flexible = true);
    uint32_t plain = FLEXIBLE(HOUR, .limit = DAY, .partition = "short");
    uint32_t limited = FLEXIBLE(HOUR, .limit = DAY, .user = "bob");
    uint32_t licensed = FLEXIBLE(HOUR, .limit = DAY, .licenses = "x");
    uint32_t urgent = FLEXIBLE(HOUR, .limit = DAY);
    job_at(urgent)->deadline_time = SITE_EPOCH + 4 * HOUR + 59;
    plan_now();
    EXPECT_GRANTED(plain, 5 * HOUR);
    EXPECT_GRANTED(limited, 2 * HOUR);
    EXPECT_GRANTED(licensed, 3 * HOUR);
    EXPECT_GRANTED(urgent, 4 * HOUR);
}

Test(deadline, no_start_is_promised_from_which_the_job_would_end_too_late)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n1", .cpus = 2);
    RUNNING("n1*2", .tasks = 2);
    uint32_t late = SUBMIT(.tasks = 2), just = SUBMIT(.tasks = 2), hopeless = SUBMIT(.tasks = 1);
    uint32_t plain = SUBMIT(.tasks = 2);
    job_at(late)->deadline_time = SITE_EPOCH + 2 * HOUR - 1;
    job_at(just)->deadline_time = SITE_EPOCH + 2 * HOUR;
    job_at(hopeless)->deadline_time = SITE_EPOCH + HOUR - 1;
    plan_now();
    EXPECT_KIND(late, WAIT);
    cr_expect(strstr(explain(late).text, "deadline, it must start within 00:59:59"), "%s",
              explain(late).text);
    EXPECT_PROMISE(just, HOUR);
    EXPECT_WAIT(hopeless, DEADLINE);
    EXPECT_PROMISE(plain, 2 * HOUR);
    job_at(just)->deadline_time--;
    cr_expect_not(checker_accepts());
}
