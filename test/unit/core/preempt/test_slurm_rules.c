/* Preemption under Slurm's PreemptType, with no policy in wikisched.conf. */
#include <wikisched/core/check.h>

#include "unit/core/support/driver.h"

#define LOW(map, ...) RUNNING(map, .partition = "low", __VA_ARGS__)
#define EXPECT_VICTIM(job, how)                                                                    \
    EXPECT_DECISION(job, it->kind == DECISION_PREEMPT && it->method == PREEMPT_##how)

static void open_by(enum slurm_preempt_type type, const char *policy, const char *nodes,
                    uint32_t cpus)
{
    site_open(policy);
    slurm_policy_read_backfill(&site.snapshot->slurm, "");
    site.snapshot->slurm.preempt_type = type;
    site.snapshot->slurm.preempt_mode = SLURM_MODE_REQUEUE;
    NODES(nodes, .cpus = cpus);
    PARTITION("low", nodes, .tier = 1, .preempt_mode = SLURM_MODE_REQUEUE);
    PARTITION("paused", nodes, .tier = 1, .preempt_mode = SLURM_MODE_SUSPEND);
    PARTITION("safe", nodes, .tier = 1);
    PARTITION("middle", nodes, .tier = 2, .preempt_mode = SLURM_MODE_CANCEL);
    PARTITION("high", nodes, .tier = 3, .preempt_mode = SLURM_MODE_CANCEL);
}

static void add_qos(const char *name, const char *preempts, uint32_t flags)
{
    struct accounting *accounting = &site.snapshot->accounting;
    *APPEND(accounting->qos, accounting->qos_count) =
        (struct slurm_qos){.name = named(name), .preempts = named(preempts), .flags = flags};
}

Test(slurm_rules, each_victim_gives_way_as_its_partition_says)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "", "n[1-6]", 1);
    uint32_t requeued = LOW("n1", .tasks = 1), no_requeue = RUNNING("n2", .partition = "low");
    uint32_t paused = RUNNING("n3", .partition = "paused");
    uint32_t cancelled = RUNNING("n4", .partition = "middle");
    job_at(no_requeue)->flags = 0;
    RUNNING("n5", .partition = "safe");
    RUNNING("n6", .partition = "high");
    uint32_t urgent = SUBMIT(.partition = "high", .nodes = 4), more = SUBMIT(.partition = "high");
    plan_now();
    EXPECT_START(urgent, "n1*1,n2*1,n3*1,n4*1");
    EXPECT_VICTIM(requeued, REQUEUE);
    EXPECT_VICTIM(no_requeue, CANCEL);
    EXPECT_VICTIM(paused, SUSPEND);
    EXPECT_VICTIM(cancelled, CANCEL);
    EXPECT_KIND(more, RESERVE);
}

Test(slurm_rules, an_exempt_job_is_left_alone_and_the_checker_knows)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "", "n1", 1);
    uint32_t victim = LOW("n1", .tasks = 1), urgent = SUBMIT(.partition = "high");
    plan_now();
    EXPECT_KIND(urgent, START);

    job_at(victim)->preemptable_time = SITE_EPOCH + MINUTE;
    struct text complaint = {0};
    uint32_t culprit;
    cr_expect(!plan_check(site.plan, &complaint, &culprit) && strstr(complaint.data, "exempt"));
    free(complaint.data);
    plan_now();
    EXPECT_KIND(urgent, RESERVE);
    cr_expect_eq(site.plan->next_change, SITE_EPOCH + MINUTE);
}

Test(slurm_rules, the_fewest_victims_are_taken_unless_that_loses_much_more)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "", "n1", 8);
    uint32_t large = LOW("n1*4", .tasks = 4), small = LOW("n1*2", .tasks = 2);
    LOW("n1*2", .tasks = 2, .age = 1);
    uint32_t urgent = SUBMIT(.partition = "high", .tasks = 4);
    plan_now();
    EXPECT_KIND(large, PREEMPT);
    cr_expect_eq(site.plan->actions[0].victim_count, 1);

    job_at(urgent)->request.tasks = 2;
    plan_now();
    EXPECT_KIND(small, PREEMPT);
    cr_expect_eq(site.plan->actions[0].victim_count, 1);

    open_by(SLURM_PREEMPTS_BY_TIER, "", "n[1-4]", 8);
    uint32_t huge = LOW("n1*6,n2*8,n3*8,n4*8", .tasks = 30);
    LOW("n1", .tasks = 1);
    LOW("n1", .tasks = 1);
    SUBMIT(.partition = "high", .tasks = 2);
    plan_now();
    EXPECT_KIND(huge, NONE);
    cr_expect_eq(site.plan->actions[0].victim_count, 2);
}

Test(slurm_rules, the_site_can_ask_for_the_lowest_or_the_youngest_victims)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "", "n[1-3]", 8);
    uint32_t cheapest = RUNNING("n1", .partition = "middle", .age = 40);
    RUNNING("n1*7", .partition = "safe", .tasks = 7);
    uint32_t lowest = LOW("n2*8", .tasks = 8, .age = 90);
    uint32_t youngest = RUNNING("n3*8", .partition = "middle", .tasks = 8, .age = 30);
    SUBMIT(.partition = "high");
    const uint32_t victims[] = {[SLURM_VICTIMS_FEWEST] = cheapest,
                                [SLURM_VICTIMS_LOWEST] = lowest,
                                [SLURM_VICTIMS_YOUNGEST] = youngest};
    for (uint32_t order = 0; order < COUNT_OF(victims); order++) {
        site.snapshot->slurm.victim_order = order;
        plan_now();
        EXPECT_KIND(victims[order], PREEMPT);
        cr_expect_eq(site.plan->actions[0].victim_count, 1);
    }
}

static void join(uint32_t first, uint32_t second)
{
    job_at(first)->het_leader = job_at(second)->het_leader = job_id_number(job_at(first)->id);
    job_at(first)->het_size = job_at(second)->het_size = 2;
    job_at(second)->het_offset = 1;
}

Test(slurm_rules, a_heterogeneous_job_gives_way_as_a_whole)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "", "n[1-3]", 1);
    uint32_t first = LOW("n1", .tasks = 1), plain = LOW("n2", .tasks = 1);
    uint32_t second = LOW("n3", .tasks = 1), urgent = SUBMIT(.partition = "high", .nodes = 1);
    join(first, second);
    plan_now();
    EXPECT_START(urgent, "n2*1");
    EXPECT_KIND(first, NONE);

    struct request *request = &job_at(urgent)->request;
    request->min_nodes = request->max_nodes = request->tasks = 2;
    plan_now();
    EXPECT_START(urgent, "n1*1,n3*1");
    EXPECT_KIND(plain, NONE);

    request->min_nodes = request->max_nodes = request->tasks = 1;
    request->required_nodes = named("n3");
    plan_now();
    EXPECT_VICTIM(first, REQUEUE);
    EXPECT_VICTIM(second, REQUEUE);

    join(first, plain);
    struct text complaint = {0};
    uint32_t culprit;
    cr_expect(!plan_check(site.plan, &complaint, &culprit) && strstr(complaint.data, "components"));
    free(complaint.data);
}

Test(slurm_rules, one_component_can_protect_a_heterogeneous_job)
{
    static const char *const partitions[] = {"safe", "paused", "high", "middle"};
    for (size_t i = 0; i < COUNT_OF(partitions); i++) {
        open_by(SLURM_PREEMPTS_BY_TIER, "", "n1", 2);
        uint32_t first = LOW("n1", .tasks = 1);
        join(first, RUNNING("n1", .partition = partitions[i]));
        uint32_t urgent = SUBMIT(.partition = "high");
        plan_now();
        cr_expect_eq(decision_of(urgent)->kind == DECISION_START, i == 3, "%s", partitions[i]);
    }
}

Test(slurm_rules, a_preemptor_counts_on_the_victims_that_are_already_leaving)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "", "n1", 4);
    uint32_t leaving = LOW("n1*2", .tasks = 2), other = LOW("n1*2", .tasks = 2);
    job_at(leaving)->flags |= JOB_NO_PREEMPT;
    job_at(leaving)->grace_end_time = SITE_EPOCH + MINUTE;
    RUNNING("n1", .partition = "high", .flags = JOB_PREEMPTING | JOB_NO_PREEMPT);
    uint32_t second = SUBMIT(.partition = "high");
    plan_now();
    EXPECT_KIND(second, START);
    EXPECT_KIND(other, NONE);
}

Test(slurm_rules, a_qos_preempts_those_on_its_list)
{
    static const struct {
        const char *preemptor, *victim;
        uint32_t priority; /* the victim's is 5 */
        bool preempts;
    } cases[] = {
        {"top", "spare", 1, true},     {"top", "normal", 9, false},
        {"top", "top", 9, false},      {"spare", "top", 9, false},
        {"ranked", "ranked", 6, true}, {"ranked", "ranked", 5, false},
        {"polite", "spare", 5, false}, {"polite", "spare", 6, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_by(SLURM_PREEMPTS_BY_QOS, "", "n1", 1);
        add_qos("top", "spare,ranked", 0);
        add_qos("normal", "", 0);
        add_qos("spare", "", 0);
        add_qos("ranked", "", SLURM_QOS_PREEMPT_WITHIN);
        add_qos("polite", "spare", SLURM_QOS_PREEMPT_PRIORITY);
        uint32_t victim = RUNNING("n1", .partition = "high", .qos = cases[i].victim);
        uint32_t job = SUBMIT(.partition = "low", .qos = cases[i].preemptor);
        job_at(victim)->slurm_priority = 5;
        job_at(job)->slurm_priority = cases[i].priority;
        plan_now();
        cr_expect_eq(decision_of(job)->kind == DECISION_START, cases[i].preempts, "case %zu", i);
    }
}

Test(slurm_rules, a_job_goes_behind_those_that_may_preempt_it)
{
    open_by(SLURM_PREEMPTS_BY_QOS, "", "n1", 1);
    add_qos("spare", "", 0);
    add_qos("normal", "spare", 0);
    add_qos("top", "normal", 0);
    add_qos("apart", "", 0);
    static const char *const by_priority[] = {"spare", "normal", "apart", "top", "apart"};
    static const uint32_t positions[] = {4, 3, 1, 2, 5};
    for (uint32_t i = 0; i < COUNT_OF(by_priority); i++)
        job_at(SUBMIT(.partition = "low", .qos = by_priority[i]))->slurm_priority = 9 - i;
    plan_now();
    for (uint32_t i = 0; i < COUNT_OF(positions); i++)
        cr_expect_eq(decision_of(i)->position, positions[i], "job %u", i);
}

Test(slurm_rules, a_preemptor_in_the_file_replaces_slurms_rules)
{
    open_by(SLURM_PREEMPTS_BY_TIER, "QOSCFG[hi] QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE",
            "n1", 1);
    LOW("n1", .tasks = 1);
    uint32_t urgent = SUBMIT(.partition = "high");
    plan_now();
    EXPECT_KIND(urgent, RESERVE);
}
