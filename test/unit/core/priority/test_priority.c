#include <math.h>

#include "unit/core/support/site.h"

/* One job of 4 CPUs for an hour, whose credentials are all called "x", on 64 CPUs. */
static struct subject {
    struct job job;
    struct job_size size;
    struct credential credentials[CRED_KINDS];
    const struct credential *pointers[CRED_KINDS];
    struct priority_input input;
} it;

static struct priority_detail detail;

static void given(const char *policy)
{
    site_open(policy);
    it = (struct subject){
        .job = {.limit_seconds = HOUR},
        .size = {.nodes = 2, .cpus = 4, .memory_mb = 500, .disk_mb = 70, .pe = 4},
        .input = {SITE_EPOCH, &it.job, &it.size, it.pointers, .cluster_cpus = 64},
    };
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        it.credentials[kind] =
            (struct credential){kind, "x", policy_credential(&site.config->policy, kind, "x")};
        it.pointers[kind] = &it.credentials[kind];
    }
}

static double priority(void)
{
    const struct policy *policy = &site.config->policy;
    double plain = priority_of(&policy->priority, &policy->fairshare, &it.input, NULL);
    cr_expect_eq(plain, priority_of(&policy->priority, &policy->fairshare, &it.input, &detail));
    double total = detail.adjustment;
    for (unsigned component = 0; component < PRIORITY_COMPONENTS; component++)
        total += detail.components[component];
    cr_expect_float_eq(total, detail.total, 1e-6, "the detail does not add up");
    return plain;
}

#define EXPECT_PRIORITY(wanted)                                                                    \
    cr_expect_float_eq(priority(), wanted, 1e-6, "%f is not %s", priority(), #wanted)

#define SIGNED "ENABLENEGJOBPRIORITY TRUE\n"

Test(priority, by_default_is_minutes_waited_and_at_least_one)
{
    given("");
    EXPECT_PRIORITY(1);
    it.input.waited_seconds = 90 * MINUTE + 30;
    EXPECT_PRIORITY(90.5);
}

Test(priority, each_credential_has_its_own_weight)
{
    given("CREDWEIGHT 2\nUSERWEIGHT 1\nGROUPWEIGHT 10\nACCOUNTWEIGHT 100\nCLASSWEIGHT 1000\n"
          "QOSWEIGHT 10000\nUSERCFG[DEFAULT] PRIORITY=1\nGROUPCFG[x] PRIORITY=2\n"
          "ACCOUNTCFG[x] PRIORITY=3\nCLASSCFG[x] PRIORITY=4\nQOSCFG[x] PRIORITY=5\n");
    EXPECT_PRIORITY(2 * 54321);
}

Test(priority, caps_apply_before_weights_and_only_from_above)
{
    given("QUEUETIMEWEIGHT 3\nQUEUETIMECAP 10\nSERVICEWEIGHT 2\n");
    it.input.waited_seconds = HOUR;
    EXPECT_PRIORITY(2 * 3 * 10);
    cr_expect_eq(detail.values[PART_QUEUE_TIME], 60);
    cr_expect_eq(detail.points[PART_QUEUE_TIME], 30);

    given("QUEUETIMEWEIGHT 3\nSERVICEWEIGHT 2\nSERVICEWCAP 25\n");
    it.input.waited_seconds = HOUR;
    EXPECT_PRIORITY(2 * 25);

    given(SIGNED "USERWEIGHT 1\nUSERCAP 10\nUSERCFG[x] PRIORITY=-500\n");
    EXPECT_PRIORITY(-500);
}

static double fairshare_points(const char *metric, const char *target, double percent_used)
{
    struct text policy = {0};
    text_addf(&policy, SIGNED "FSPOLICY %s\nFSUSERWEIGHT 1\nUSERCFG[x] FSTARGET=%s\n", metric,
              target);
    given(policy.data);
    site_keep(&policy);
    it.credentials[CRED_USER].usage_percent = percent_used;
    return priority();
}

Test(priority, fairshare_follows_the_kind_of_target)
{
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25", 10), 15);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25", 40), -15);
    cr_expect_eq(fairshare_points("DEDICATEDPS%", "25", 50), -1);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25+", 10), 15);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25+", 40), 0);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25-", 10), 0);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25-", 40), -15);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25%", 10), 0);
    cr_expect_eq(fairshare_points("DEDICATEDPS", "25^", 10), 0);
    cr_expect_eq(fairshare_points("NONE", "25", 10), 0);
}

Test(priority, service_counts_expansion_bypasses_and_soft_limits)
{
    given("QUEUETIMEWEIGHT 0\nXFACTORWEIGHT 10\nQOSCFG[x] XFWEIGHT=5 QTWEIGHT=2\n"
          "BYPASSWEIGHT 1000\nSPVIOLATIONWEIGHT -7\n");
    it.input.waited_seconds = 2 * HOUR;
    it.job.bypass_count = 3;
    it.input.over_soft_limit = true;
    EXPECT_PRIORITY(15 * 3 + 2 * 120 + 3000 - 7);

    given("QUEUETIMEWEIGHT 0\nXFACTORWEIGHT 1\n");
    it.job.limit_seconds = 10;
    it.input.waited_seconds = 590;
    EXPECT_PRIORITY(600.0 / 120);
}

Test(priority, a_target_pulls_harder_as_it_nears)
{
    given("QUEUETIMEWEIGHT 0\nTARGETXFACTORWEIGHT 100\nQOSCFG[x] XFTARGET=4\n");
    it.input.waited_seconds = HOUR;
    EXPECT_PRIORITY(100.0 / 4);
    it.input.waited_seconds = 5 * HOUR;
    EXPECT_PRIORITY(1e9);

    given("QUEUETIMEWEIGHT 0\nTARGETQUEUETIMEWEIGHT 400\nQOSCFG[x] QTTARGET=1:00:00\n");
    it.input.waited_seconds = 50 * MINUTE;
    EXPECT_PRIORITY(4);
}

Test(priority, resources_are_the_jobs_totals)
{
    static const struct {
        const char *policy;
        double points;
    } cases[] = {
        {"NODEWEIGHT 1", 2},  {"PROCWEIGHT 1", 4},        {"MEMWEIGHT 1", 500},
        {"DISKWEIGHT 1", 70}, {"WALLTIMEWEIGHT 1", HOUR}, {"PSWEIGHT 1", 4 * HOUR},
        {"PEWEIGHT 1", 6.5},  {"UPROCWEIGHT 1", 11},      {"UJOBWEIGHT 1", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        given(cases[i].policy);
        it.size.pe = 6.5;
        it.credentials[CRED_USER].running[LIMIT_CPUS] = 11;
        it.credentials[CRED_USER].running[LIMIT_JOBS] = 3;
        cr_expect_eq(priority(), cases[i].points, "%s", cases[i].policy);
    }
}

Test(priority, each_halving_of_the_expected_area_is_worth_the_same)
{
    given("SMALLNESSWEIGHT 60\n");
    double whole = priority();
    cr_expect_float_eq(whole, 60 * log2(365 * 24 * 16), 1e-6);
    it.job.predicted_seconds = HOUR / 2;
    EXPECT_PRIORITY(whole + 60);
    it.size.pe = 16;
    EXPECT_PRIORITY(whole - 60);
    it.job.predicted_seconds = DAY;
    EXPECT_PRIORITY(whole - 120);
}

Test(priority, a_wide_job_ages_faster)
{
    given("WIDTHTIMEWEIGHT 2\n");
    it.input.waited_seconds = 160 * MINUTE;
    EXPECT_PRIORITY(160 + 2 * 160.0 / 16);
}

Test(priority, an_admin_adds_to_it_or_overrules_it)
{
    given("");
    it.input.waited_seconds = HOUR;
    it.job.admin_priority = 40;
    EXPECT_PRIORITY(100);
    it.job.flags = JOB_SYSTEM_PRIORITY;
    it.job.nice = 5;
    EXPECT_PRIORITY(1e9 + 40);
}

Test(priority, nice_yields_even_at_the_floor_and_never_gets_a_job_rejected)
{
    given("");
    it.job.nice = 100;
    double nice = priority();
    it.job.nice = 200;
    cr_expect(0 < priority() && priority() < nice && nice < 1);
    it.input.waited_seconds = 300 * MINUTE;
    EXPECT_PRIORITY(100);

    given("REJECTNEGPRIOJOBS TRUE\n");
    it.job.nice = 100;
    EXPECT_PRIORITY(0);
    it.job.admin_priority = -1;
    EXPECT_PRIORITY(-101);
}

static double rank_by(const char *metric)
{
    given(metric);
    return backfill_rank(&site.config->policy.priority, &it.input);
}

Test(priority, best_fit_ranks_by_its_metric)
{
    cr_expect_eq(rank_by(""), 4);
    cr_expect_eq(rank_by("BACKFILLMETRIC NODES"), 2);
    cr_expect_eq(rank_by("BACKFILLMETRIC SECONDS"), HOUR);
    cr_expect_eq(rank_by("BACKFILLMETRIC PROCSECONDS"), 4 * HOUR);
}
