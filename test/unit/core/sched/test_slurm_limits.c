/* The limits in Slurm's accounting, partitions that are closed to a job, and MAXGRES. The cluster
 * tests hold the same rules against a real Slurm. */
#include <wikisched/core/check.h>

#include "unit/core/support/random_site.h"

/* The associations of every site here. */
enum {
    ROOT = 1,
    FACULTY,
    LAB,
    ANN, /* in LAB, as is BOB */
    BOB,
    CY, /* in FACULTY */
};

static struct association *association(uint32_t id)
{
    return &site.snapshot->accounting.associations[id - 1];
}

static struct slurm_qos *add_qos(const char *name, const char *limits, uint32_t flags)
{
    struct accounting *accounting = &site.snapshot->accounting;
    struct slurm_qos *qos = APPEND(accounting->qos, accounting->qos_count);
    *qos = (struct slurm_qos){
        .name = named(name), .flags = flags, .usage_factor = 1, .limits = named(limits)};
    return qos;
}

static void add_tree(void)
{
    static const struct {
        uint32_t parent;
        const char *account, *user;
    } tree[] = {{0, "root", ""},     {ROOT, "faculty", ""}, {FACULTY, "lab", ""},
                {LAB, "lab", "ann"}, {LAB, "lab", "bob"},   {FACULTY, "faculty", "cy"}};
    struct accounting *accounting = &site.snapshot->accounting;
    accounting->settings.flags = ACCOUNTING_HAS_ASSOCIATIONS | ACCOUNTING_HAS_LIMITS;
    accounting->settings.tres = named("cpu,mem,node,billing,gres/gpu,gres/gpu:x,license/x");
    for (uint32_t i = 0; i < COUNT_OF(tree); i++)
        *APPEND(accounting->associations, accounting->association_count) =
            (struct association){.id = i + 1,
                                 .parent_id = tree[i].parent,
                                 .account = named(tree[i].account),
                                 .user = named(tree[i].user),
                                 .is_default = true};
}

static void open_site(const char *policy)
{
    site_open(policy);
    NODES("n[1-4]", .cpus = 8, .memory = 8000, .gres = "gpu:x:2,gpu:y:2");
    PARTITION("p", "n[1-4]");
    site_add_license("x", 20);
    add_tree();
}

static void limit(uint32_t id, const char *limits)
{
    association(id)->limits = named(limits);
}

static void give_associations(void)
{
    for (uint32_t i = 0; i < site.snapshot->job_count; i++) {
        struct job *job = job_at(i);
        const struct association *own =
            accounting_association_for(&site.snapshot->accounting, job->user, NO_NAME, NO_NAME);
        job->association = own->id;
        job->account = own->account;
        job->request.partitions = job->request.partitions ? job->request.partitions : named("p");
    }
}

static void plan_with_accounts(void)
{
    give_associations();
    plan_now();
}

static void expect_text(uint32_t job, const char *text)
{
    cr_expect(strstr(explain(job).text, text), "no '%s' in: %s", text, explain(job).text);
}

static uint32_t submit_measured(const char *user)
{
    return SUBMIT(.user = user, .qos = "q", .tasks = 2, .memory = 1000, .gres = "gpu:x:1",
                  .licenses = "x:2", .limit = 10 * MINUTE);
}

/* Each admits exactly two of those jobs. */
static const char *const two_jobs[][2] = {
    {"GrpJobs=2", "GrpJobsLimit"},
    {"GrpTRES.cpu=5", "GrpCpuLimit"},
    {"GrpTRES.mem=2999", "GrpMemLimit"},
    {"GrpTRES.billing=20", "GrpBilling"},
    {"GrpTRES.gres/gpu=2", "GrpGRES"},
    {"GrpTRES.gres/gpu:x=2", "GrpGRES"},
    {"GrpTRES.license/x=4", "GrpLicense"},
    {"GrpTRESRunMins.cpu=59", "GrpCPURunMinutesLimit"},
    {"GrpTRESMins.gres/gpu=20", "GrpGRESMinutes"},
};

Test(slurm_limits, every_tres_binds_at_every_level_of_the_tree_and_in_a_qos)
{
    for (size_t i = 0; i < COUNT_OF(two_jobs); i++)
        for (uint32_t level = 0; level <= ANN; level++) {
            open_site("");
            site.snapshot->accounting.settings.flags |= ACCOUNTING_HAS_SAFE;
            site.snapshot->partitions[0].billing_weights = named("CPU=1.5,Mem=2G,GRES/gpu=3");
            add_qos("q", level ? "" : two_jobs[i][0], 0);
            if (level)
                limit(level, two_jobs[i][0]);
            submit_measured("ann");
            give_associations();
            step();
            uint32_t second = submit_measured("ann"), third = submit_measured("ann");
            uint32_t other = submit_measured("cy");
            plan_with_accounts();
            EXPECT_KIND(second, START);
            EXPECT_WAIT(third, LIMIT);
            EXPECT_DECISION(other, (it->kind == DECISION_START) == (level >= LAB));
            struct text word = {0};
            reason_add_slurm_limit_word(&decision_of(third)->reason, &word);
            cr_expect_str_eq(site_keep(&word) + strlen(level ? "Assoc" : "QOS"), two_jobs[i][1]);
        }
}

Test(slurm_limits, nothing_binds_unless_slurm_enforces_limits)
{
    open_site("");
    site.snapshot->accounting.settings.flags = ACCOUNTING_HAS_ASSOCIATIONS;
    limit(LAB, "GrpJobs=0");
    uint32_t job = SUBMIT(0);
    plan_with_accounts();
    EXPECT_KIND(job, START);
}

Test(slurm_limits, the_first_that_sets_a_limit_decides_and_all_count_the_job)
{
    open_site("");
    limit(LAB, "GrpTRES.cpu=2,GrpTRES.gres/gpu=1");
    add_qos("of_partition", "MaxTRES.cpu=4", 0);
    add_qos("big", "GrpTRES.cpu=64,MaxTRES.cpu=16", 0);
    add_qos("over", "GrpTRES.cpu=64,MaxTRES.cpu=16", SLURM_QOS_OVER_PARTITION_QOS);
    site.snapshot->partitions[0].qos = named("of_partition");
    uint32_t beyond_lab = SUBMIT(.qos = "big", .tasks = 4),
             too_large = SUBMIT(.qos = "big", .tasks = 5);
    uint32_t over = SUBMIT(.qos = "over", .tasks = 5),
             gpus = SUBMIT(.qos = "over", .gres = "gpu:2");
    uint32_t plain = SUBMIT(.user = "bob"), either = SUBMIT(.qos = "big,over", .tasks = 5);
    plan_with_accounts();
    EXPECT_KIND(beyond_lab, START);
    EXPECT_KIND(over, START);
    EXPECT_KIND(either, START);
    expect_text(too_large, "it can never run: MaxTRES for QOS of_partition allows 4 CPUs");
    expect_text(gpus, "GrpTRES for account lab allows 1 gres/gpu, but this job needs 2 gres/gpu");
    expect_text(plain, "GrpTRES for account lab allows 2 CPUs, and 9 CPUs are already in use");
}

Test(slurm_limits, factors_scale_limits_and_charges)
{
    open_site("");
    limit(LAB, "GrpTRES.cpu=4");
    limit(CY, "GrpTRESRunMins.cpu=100,MaxWall=100");
    add_qos("double", "", 0)->limit_factor = 2;
    add_qos("dear", "", SLURM_QOS_USAGE_FACTOR_SAFE)->usage_factor = 2;
    uint32_t large = SUBMIT(.qos = "double", .tasks = 8);
    uint32_t too_long = SUBMIT(.user = "cy", .qos = "dear", .limit = 51 * MINUTE);
    uint32_t dear = SUBMIT(.user = "cy", .qos = "dear", .limit = 40 * MINUTE);
    uint32_t next = SUBMIT(.user = "cy", .limit = 21 * MINUTE),
             last = SUBMIT(.user = "cy", .limit = 20 * MINUTE);
    plan_with_accounts();
    EXPECT_KIND(large, START);
    EXPECT_WAIT(too_long, JOB_LIMIT);
    EXPECT_KIND(dear, START);
    EXPECT_WAIT(next, LIMIT);
    EXPECT_KIND(last, START);
}

Test(slurm_limits, a_budget_must_cover_the_whole_job_only_with_safe)
{
    for (int round = 0; round < 3; round++) {
        open_site("");
        site.snapshot->accounting.settings.flags |= round == 1 ? ACCOUNTING_HAS_SAFE : 0;
        limit(LAB, "GrpTRESMins.cpu=100");
        association(LAB)->used =
            named(round == 2 ? "GrpTRESMins.cpu=6000" : "GrpTRESMins.cpu=5999");
        add_qos("free", "", 0)->usage_factor = 0;
        uint32_t job = SUBMIT(0), free_job = SUBMIT(.qos = "free");
        plan_with_accounts();
        EXPECT_DECISION(job, (it->kind == DECISION_START) == (round == 0));
        EXPECT_KIND(free_job, START);
        cr_expect_eq(explain(job).limit_clears_time, 0);
    }
}

Test(slurm_limits, running_minutes_start_from_slurms_own_figure)
{
    open_site("");
    add_qos("q", "MaxTRESRunMinsPerUser.cpu=100", 0)->used =
        named("MaxTRESRunMinsPerUser.cpu+ann=1200");
    site.snapshot->accounting.settings.counted_until = SITE_EPOCH - 5;
    uint32_t counted = RUNNING("n1", .qos = "q", .age = 40 * MINUTE);
    uint32_t recent = RUNNING("n1", .qos = "q", .age = 5, .limit = 30 * MINUTE);
    job_at(counted)->allocated_tres = job_at(recent)->allocated_tres = named("cpu=1");
    uint32_t long_job = SUBMIT(.qos = "q", .limit = 51 * MINUTE),
             job = SUBMIT(.qos = "q", .limit = 50 * MINUTE);
    plan_with_accounts();
    expect_text(long_job, "for user ann in QOS q allows 100 CPU-minutes, and 50 CPU-minutes are");
    EXPECT_KIND(job, START);
}

Test(slurm_limits, a_node_counts_once_and_a_job_joins_the_nodes_of_its_group)
{
    open_site("NODEALLOCATIONPOLICY FIRSTAVAILABLE");
    limit(LAB, "GrpTRES.node=2");
    RUNNING("n3*2", .limit = 2 * HOUR);
    RUNNING("n3,n4", .user = "bob");
    uint32_t joins = SUBMIT(.tasks = 4), whole = SUBMIT(.request_flags = REQUEST_EXCLUSIVE);
    plan_with_accounts();
    EXPECT_START(joins, "n3*4");
    EXPECT_WAIT(whole, LIMIT);
    cr_expect_eq(explain(whole).limit_clears_time, SITE_EPOCH + HOUR);
}

Test(slurm_limits, a_range_of_nodes_shrinks_to_what_is_left)
{
    open_site("");
    limit(LAB, "GrpTRES.cpu=20");
    limit(CY, "MaxTRES.node=2");
    RUNNING("n1", .user = "bob");
    uint32_t range = SUBMIT(.nodes = 1, .max_nodes = 4, .tasks_per_node = 6);
    uint32_t spread = SUBMIT(.user = "cy", .tasks = 4, .request_flags = REQUEST_SPREAD);
    plan_with_accounts();
    EXPECT_DECISION(range, it->kind == DECISION_START && it->map.count == 3);
    EXPECT_DECISION(spread, it->kind == DECISION_START && it->map.count == 2);
}

Test(slurm_limits, whole_nodes_count_all_their_gres_and_any_gpu_counts_under_its_type)
{
    open_site("");
    limit(LAB, "GrpTRES.gres/gpu=3");
    limit(CY, "GrpTRES.gres/gpu:x=1");
    uint32_t whole = SUBMIT(.request_flags = REQUEST_EXCLUSIVE);
    uint32_t any = SUBMIT(.user = "cy", .gres = "gpu:2"),
             typed = SUBMIT(.user = "cy", .gres = "gpu:x:1");
    plan_with_accounts();
    expect_text(whole, "allows 3 gres/gpu, but on the free nodes this job gets 4 gres/gpu");
    EXPECT_KIND(any, START);
    EXPECT_WAIT(typed, LIMIT);
}

Test(slurm_limits, a_job_at_a_limit_takes_no_promise)
{
    open_site("RESERVATIONDEPTH 1");
    limit(ANN, "GrpTRES.cpu=16");
    limit(BOB, "MaxJobs=1");
    RUNNING("n1*8", .user = "bob");
    uint32_t never = SUBMIT(.tasks = 32), not_now = SUBMIT(.user = "bob", .tasks = 32);
    uint32_t wide = SUBMIT(.user = "cy", .tasks = 32);
    plan_with_accounts();
    EXPECT_DECISION(never, it->kind == DECISION_WAIT && it->reason.code == REASON_JOB_LIMIT);
    EXPECT_DECISION(not_now, it->kind == DECISION_WAIT && it->reason.code == REASON_LIMIT);
    EXPECT_PROMISE(wide, HOUR);
}

Test(slurm_limits, a_later_job_leaves_a_promised_job_its_part_of_the_limit)
{
    open_site("RESERVATIONDEPTH 5");
    limit(LAB, "GrpTRES.cpu=9");
    RUNNING("n1*8", .user = "cy");
    uint32_t promised = SUBMIT(.tasks = 8, .with = "n1"), second = SUBMIT(.tasks = 8, .with = "n1");
    uint32_t long_job = SUBMIT(.tasks = 2, .limit = 2 * HOUR), short_job = SUBMIT(.tasks = 2);
    plan_with_accounts();
    EXPECT_PROMISE(promised, HOUR);
    EXPECT_KIND(second, WAIT);
    expect_text(long_job, "8 CPUs will be in use when job 2 has its promised start in 1:00:00");
    EXPECT_KIND(short_job, START);
}

Test(slurm_limits, a_preemptor_at_a_limit_preempts_nobody)
{
    static const char *const limits[] = {"MaxJobsPerUser=0", "GrpTRES.cpu=7", "MaxTRES.gres/gpu=3",
                                         ""};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        open_site(SUSPEND_SETUP "PREEMPTPOLICY CANCEL");
        add_qos("hi", limits[i], 0);
        uint32_t victim = RUNNING("n1*8,n2*8,n3*8,n4*8", .user = "cy", .qos = "lo");
        SUBMIT(.qos = "hi", .request_flags = REQUEST_EXCLUSIVE);
        plan_with_accounts();
        EXPECT_DECISION(victim, (it->kind == DECISION_PREEMPT) == !*limits[i]);
    }
}

Test(slurm_limits, an_operators_change_exempts_a_job_but_wikictl_run_does_not)
{
    open_site("");
    limit(ANN, "MaxWall=10,GrpTRES.cpu=1");
    uint32_t forced = SUBMIT(.flags = JOB_FORCED), half = SUBMIT(.tasks = 2),
             exempt = SUBMIT(.tasks = 2);
    job_at(half)->exemptions = EXEMPT_FROM_TIME;
    job_at(exempt)->exemptions = EXEMPT_FROM_TIME | EXEMPT_FROM_CPU;
    plan_with_accounts();
    EXPECT_WAIT(forced, JOB_LIMIT);
    EXPECT_WAIT(half, JOB_LIMIT);
    EXPECT_KIND(exempt, START);
}

Test(slurm_limits, qos_flags_lift_a_partitions_bounds_and_forbid_promises)
{
    open_site("");
    PARTITION("bounded", "n[1-4]", .max_seconds = MINUTE, .min_nodes = 2, .max_nodes = 2);
    add_qos("long", "", SLURM_QOS_PARTITION_TIME_LIMIT);
    add_qos("any", "",
            SLURM_QOS_PARTITION_TIME_LIMIT | SLURM_QOS_PARTITION_MIN_NODES |
                SLURM_QOS_PARTITION_MAX_NODES);
    add_qos("modest", "", SLURM_QOS_NO_RESERVE);
    uint32_t too_long = SUBMIT(.partition = "bounded", .nodes = 2);
    uint32_t long_job = SUBMIT(.partition = "bounded", .nodes = 2, .qos = "long");
    uint32_t too_wide = SUBMIT(.partition = "bounded", .nodes = 3, .qos = "long");
    uint32_t wide = SUBMIT(.partition = "bounded", .nodes = 3, .qos = "any");
    uint32_t narrow = SUBMIT(.partition = "bounded", .nodes = 1, .qos = "any");
    uint32_t modest = SUBMIT(.tasks = 32, .qos = "modest");
    plan_with_accounts();
    EXPECT_WAIT(too_long, JOB_LIMIT);
    EXPECT_WAIT(too_wide, JOB_LIMIT);
    EXPECT_KIND(long_job, START);
    EXPECT_KIND(wide, START);
    EXPECT_DECISION(narrow, it->kind == DECISION_START && it->map.count == 1);
    EXPECT_KIND(modest, WAIT);
}

Test(slurm_limits, a_list_of_accounts_covers_those_below_only_in_later_releases)
{
    for (int round = 0; round < 2; round++) {
        open_site("");
        site.snapshot->accounting.settings.flags |= round ? ACCOUNTING_HAS_SUBACCOUNTS : 0;
        PARTITION("allows", "n1", .allow_accounts = named("faculty"),
                  .deny_accounts = named("faculty"));
        PARTITION("denies", "n2", .deny_accounts = named("faculty"));
        PARTITION("staff", "n3", .allow_groups = named("staff,wheel"), .deny_qos = named("low"));
        uint32_t job = SUBMIT(.partition = "allows,denies"),
                 stranger = SUBMIT(.partition = "staff");
        uint32_t member = SUBMIT(.partition = "staff"),
                 low = SUBMIT(.partition = "staff", .qos = "low");
        job_at(member)->allowed_groups = job_at(low)->allowed_groups = named("audio,wheel");
        plan_with_accounts();
        EXPECT_START(job, round ? "n1*1" : "n2*1");
        EXPECT_KIND(member, START);
        expect_text(stranger, "AllowGroups of partition staff does not admit it");
        expect_text(low, "DenyQos of partition staff");
    }
}

Test(slurm_limits, maxgres_works_without_slurmdbd)
{
    site_open("USERCFG[DEFAULT] MAXGRES=gpu:3,gres/gpu:x=1\nUSERCFG[cy] MAXGRES=UNLIMITED\n"
              "CLASSCFG[p] MAXGRES[USER:cy]=gpu:4");
    NODES("n[1-4]", .cpus = 8, .gres = "gpu:x:2,gpu:y:2");
    PARTITION("p", "n[1-4]");
    uint32_t first = RUNNING("n1", .gres = "gpu:x:1");
    uint32_t typed = SUBMIT(.gres = "gpu:x:1"), other_type = SUBMIT(.gres = "gpu:y:2"),
             more = SUBMIT(.gres = "gpu:y:1");
    uint32_t cy = SUBMIT(.user = "cy", .partition = "p", .gres = "gpu:4");
    uint32_t cy_more = SUBMIT(.user = "cy", .partition = "p", .gres = "gpu:1");
    plan_now();
    expect_text(typed, "MAXGRES for user ann allows 1 gres/gpu:x, and 1 gres/gpu:x is already");
    cr_expect_eq(explain(typed).limit_fillers[0], job_at(first)->id);
    EXPECT_KIND(other_type, START);
    EXPECT_WAIT(more, LIMIT);
    EXPECT_KIND(cy, START);
    expect_text(cy_more, "MAXGRES for user cy in class p allows 4 gres/gpu");
}

Test(slurm_limits, a_broken_tree_or_text_stops_no_other_job)
{
    open_site("");
    association(FACULTY)->parent_id = LAB;
    association(CY)->parent_id = 99;
    limit(LAB, ",=,Later.cpu=0,GrpTRES=0,GrpJobs.cpu=0,GrpJobs,GrpTRES.bb/"
               "x=0,GrpTRES.cpu=99999999999999999999");
    uint32_t in_circle = SUBMIT(0), orphan = SUBMIT(.user = "cy");
    plan_with_accounts();
    EXPECT_KIND(in_circle, START);
    EXPECT_KIND(orphan, START);
}

/* The plan is made with no limits, and then checked with one. */
Test(slurm_limits, the_checker_rejects_a_start_beyond_any_limit)
{
    static const char *const more[] = {
        "MaxJobs=2",          "MaxWall=9",      "MaxTRES.cpu=1",         "MaxTRESPerNode.mem=999",
        "MaxTRESMins.cpu=19", "GrpTRES.node=0", "GrpTRESRunMins.cpu=19", "GrpWall=0"};
    for (size_t i = 0; i < COUNT_OF(more) + COUNT_OF(two_jobs); i++) {
        const char *limits = i < COUNT_OF(more) ? more[i] : two_jobs[i - COUNT_OF(more)][0];
        if (i >= COUNT_OF(more) && strstr(limits, "Mins"))
            continue;
        open_site("");
        site.snapshot->partitions[0].billing_weights = named("CPU=1.5,Mem=2G,GRES/gpu=3");
        submit_measured("ann");
        give_associations();
        step();
        submit_measured("ann");
        submit_measured("ann");
        plan_with_accounts();
        limit(ANN, limits);
        struct text complaint = {0};
        uint32_t blamed;
        cr_expect_not(plan_check(site.plan, &complaint, &blamed), "%s", limits);
        cr_expect(strstr(site_keep(&complaint), "but the limit is"), "%s", limits);
    }
}

static void add_random_limits(void)
{
    static const char *const choices[] = {"",
                                          "GrpJobs=2",
                                          "GrpTRES.cpu=8",
                                          "GrpTRES.node=2",
                                          "GrpTRES.mem=2500,GrpTRES.gres/gpu=2",
                                          "GrpTRES.billing=12,GrpTRES.license/x=2",
                                          "GrpTRES.gres/gpu:x=1,MaxTRES.node=2",
                                          "GrpTRESRunMins.cpu=40",
                                          "MaxTRESPerNode.cpu=3"};
    if (!site.snapshot->accounting.association_count) {
        add_tree();
        for (uint32_t id = FACULTY; id <= CY; id++)
            limit(id, choices[random_below(2) ? 0 : random_below(COUNT_OF(choices))]);
        add_qos("hi", "MaxJobsPerUser=1", random_below(2) ? SLURM_QOS_OVER_PARTITION_QOS : 0);
        add_qos("lo", choices[random_below(COUNT_OF(choices))], 0)->limit_factor = random_below(3);
        add_qos("some", "MaxTRESPerAccount.node=2,MaxJobsPerUser=3", 0);
        site.snapshot->partitions[1].qos = named("some");
        site.snapshot->partitions[0].billing_weights = named("CPU=0.7,Mem=1.5G,GRES/gpu=2");
    }
    give_associations();
}

static void limit_reasons_add_up(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        const struct reason *why = &decision_of(job)->reason;
        if (why->code != REASON_LIMIT || !why->tres)
            continue;
        note_premise();
        struct explanation explanation = explain(job);
        REQUIRE(why->used + why->wanted > why->allowed, "the limit has room: %s", outcome(job));
        REQUIRE(!why->used || explanation.limit_filler_count, "nobody fills it: %s", outcome(job));
    }
}

static void no_job_waits_for_others(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        const struct reason *why = &decision_of(job)->reason;
        REQUIRE(!why->tres || !why->used, "nothing runs, but a limit is in use: %s", outcome(job));
    }
}

Test(slurm_limits, the_checker_and_the_planner_agree_on_random_sites)
{
    PLAY(.traits = WITH_LICENSES | WITH_PREEMPTION | WITH_EARLY_ENDS | WITH_ANY_BACKFILL |
                   WITH_SRUN_DEALING | WITH_OVERTAKING,
         .seeds = 40, .before_plan = add_random_limits, .on_plan = limit_reasons_add_up,
         .on_end = no_job_waits_for_others, .least_premises = 1000);
}
