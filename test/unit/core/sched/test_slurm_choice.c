/* What the planner asks Slurm's selector, and what it does with the answers. */
#include <wikisched/core/check.h>

#include "unit/core/support/driver.h"

enum {
    KEY = 7
};

static void open_site(const char *policy)
{
    site_open(policy);
    NODES("n[1-3]", .cpus = 4);
    PARTITION("p", "n[1-3]");
}

static uint32_t submit_known(struct job_spec spec)
{
    spec.partition = "p";
    uint32_t job = site_submit(spec);
    job_at(job)->request_key = KEY;
    return job;
}

#define SUBMIT_KNOWN(...) submit_known((struct job_spec){__VA_ARGS__})

/* Each map is NULL, or gives CPUs by node, as "n1*2". */
static struct slurm_answer *answer(uint32_t flags, const char *now, const char *when_idle)
{
    struct snapshot *snapshot = site.snapshot;
    struct slurm_choice *choices = arena_alloc(&snapshot->arena, 2, sizeof *choices);
    struct slurm_answer *item = snapshot->answer_count
                                    ? snapshot->answers
                                    : APPEND(snapshot->answers, snapshot->answer_count);
    *item = (struct slurm_answer){
        .request_key = KEY, .partition = named("p"), .flags = flags, .choices = choices};
    if (now)
        choices[item->choice_count++] =
            (struct slurm_choice){.for_now = true, .map = site_map(&(struct request){0}, now)};
    if (when_idle)
        choices[item->choice_count++] =
            (struct slurm_choice){.map = site_map(&(struct request){0}, when_idle)};
    return item;
}

Test(slurm_choice, never_is_said_only_once_slurm_agrees)
{
    open_site("");
    uint32_t job = SUBMIT_KNOWN(.cpus_per_task = 5);
    plan_now();
    EXPECT_WAIT(job, ASKING_SLURM);
    cr_assert_eq(site.plan->question_count, 1);
    cr_expect_eq(site.plan->questions->job, job);

    answer(ANSWER_GIVEN | ANSWER_NEVER, NULL, NULL);
    plan_now();
    EXPECT_WAIT(job, NEVER_FITS);
    answer(ANSWER_GIVEN, NULL, NULL);
    plan_now();
    EXPECT_WAIT(job, NODES_UNAVAILABLE);
    answer(ANSWER_GIVEN, "n2*4", "n1*4");
    plan_now();
    EXPECT_START(job, "n2*4");
}

Test(slurm_choice, only_what_stays_free_is_offered)
{
    open_site("");
    RUNNING("n1*2", .tasks = 2, .limit = 10 * MINUTE);
    RUNNING("n2", .limit = 5 * HOUR);
    SUBMIT(.nodes = 1, .tasks = 4, .with = "n1", .age = HOUR);
    SUBMIT_KNOWN();
    SUBMIT_KNOWN();
    answer(ANSWER_MAP_REFUSED, NULL, NULL);
    plan_now();
    cr_assert_eq(site.plan->question_count, 1);
    const struct node_offer *offer = site.plan->questions->offers;
    cr_expect_eq(site.plan->questions->jobs, 2);
    cr_assert_eq(offer->free_count, 2);
    cr_expect_arr_eq(offer->free_nodes, ((uint32_t[]){1, 2}), 2 * sizeof(uint32_t));
    cr_assert_eq(offer->up_count, 3);
    cr_expect_arr_eq(offer->up_nodes, ((uint32_t[]){2, 0, 1}), 3 * sizeof(uint32_t));
}

Test(slurm_choice, a_choice_serves_one_job_and_is_booked)
{
    open_site("");
    uint32_t first = SUBMIT_KNOWN(), second = SUBMIT_KNOWN();
    uint32_t other = SUBMIT(.nodes = 1, .tasks = 3, .with = "n2");
    answer(ANSWER_MAP_REFUSED | ANSWER_GIVEN, "n2*2", NULL);
    plan_now();
    EXPECT_START(first, "n2*2");
    EXPECT_WAIT(second, SLURM_NO_ROOM);
    EXPECT_DECISION(other, it->kind != DECISION_START);
}

Test(slurm_choice, a_choice_must_keep_the_limits)
{
    open_site("USERCFG[ann] MAXPROC=2");
    uint32_t job = SUBMIT_KNOWN();
    answer(ANSWER_MAP_REFUSED | ANSWER_GIVEN, "n2*4", "n2*4");
    plan_now();
    EXPECT_WAIT(job, LIMIT);
}

Test(slurm_choice, busy_nodes_are_promised_but_idle_ones_that_slurm_declines_are_not)
{
    open_site("");
    uint32_t blocker = RUNNING("n1", .limit = HOUR);
    uint32_t job = SUBMIT_KNOWN(), later = SUBMIT(.with = "n1", .limit = 2 * HOUR);
    answer(ANSWER_MAP_REFUSED | ANSWER_GIVEN, NULL, "n1*4");
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    EXPECT_WAIT(later, PRIORITY);
    finish(blocker);
    plan_now();
    EXPECT_WAIT(job, SLURM_DECLINES);
    EXPECT_KIND(later, START);
}

Test(slurm_choice, unfit_nodes_are_left_out_of_the_planners_own_maps)
{
    open_site("");
    uint32_t job = SUBMIT_KNOWN();
    answer(ANSWER_GIVEN, NULL, NULL)->excluded_nodes = named("n1,n3");
    plan_now();
    EXPECT_START(job, "n2*1");
    cr_expect_not(decision_of(job)->slurm_chose);
}

Test(slurm_choice, the_checker_rejects_what_slurm_did_not_choose)
{
    open_site("");
    uint32_t job = SUBMIT_KNOWN();
    answer(ANSWER_MAP_REFUSED | ANSWER_GIVEN, "n2", NULL);
    plan_now();
    answer(ANSWER_MAP_REFUSED | ANSWER_GIVEN, "n3", "n2");
    struct text complaint = {0};
    cr_expect_not(plan_check(site.plan, &complaint, &job));
    cr_expect(strstr(site_keep(&complaint), "Slurm did not choose"));
}

Test(slurm_choice, slurm_may_find_room_for_tasks_per_socket_where_the_planner_has_none)
{
    site_open("");
    NODES("n1", .cpus = 4, .gres = "gpu:2");
    PARTITION("p", "n1");
    RUNNING("n1", .limit = HOUR);
    uint32_t job = SUBMIT_KNOWN();
    job_at(job)->request.tasks_per_socket = 4;
    site.snapshot->srun_deals_tasks = true;
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    cr_expect_eq(site.plan->question_count, 1);
    answer(ANSWER_GIVEN, "n1*1", "n1*4");
    plan_now();
    EXPECT_START(job, "n1*1");
}

Test(slurm_choice, slurm_is_asked_about_a_waiting_job_with_spread_job)
{
    open_site("");
    RUNNING("n1", .limit = HOUR);
    uint32_t job = SUBMIT_KNOWN(.tasks = 12);
    plan_now();
    cr_expect_eq(site.plan->question_count, 0);
    job_at(job)->request.flags |= REQUEST_SPREAD;
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    cr_expect_eq(site.plan->question_count, 1);
}
