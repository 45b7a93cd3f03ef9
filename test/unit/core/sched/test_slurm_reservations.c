/* Slurm's reservations beyond the plain kind, and licenses with alternatives. */
#include <wikisched/core/check.h>

#include "unit/core/support/driver.h"

static struct reservation *last_reservation(void)
{
    return &site.snapshot->reservations[site.snapshot->reservation_count - 1];
}

Test(slurm_reservations, a_job_that_names_several_takes_the_first_with_room)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n[1-4]", .cpus = 1);
    SLURM_RESERVE("a", "n1", .end = DAY);
    SLURM_RESERVE("b", "n2", .end = DAY);
    SLURM_RESERVE("c", "n3", .start = 10 * MINUTE, .end = DAY);
    uint32_t first = SUBMIT(.reservation = "a,b,c"), second = SUBMIT(.reservation = "a,b,c");
    uint32_t third = SUBMIT(.reservation = "a,b,c"),
             wide = SUBMIT(.reservation = "a,b", .nodes = 2);
    plan_now();
    EXPECT_START(first, "n1*1");
    EXPECT_START(second, "n2*1");
    EXPECT_PROMISE(third, 10 * MINUTE);
    EXPECT_WAIT(wide, NEEDS_RESERVATION);
    cr_expect_eq(decision_of(third)->reservation, named("c"));
}

Test(slurm_reservations, a_magnetic_one_attracts_the_jobs_that_may_use_it)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n[1-4]", .cpus = 1);
    SLURM_RESERVE("pull", "n[3-4]", .end = 2 * HOUR);
    last_reservation()->magnetic = true;
    last_reservation()->slurm_access[CRED_USER] = named("ann");
    uint32_t lasting = SUBMIT(.limit = DAY), own = SUBMIT(.tasks = 1);
    uint32_t other = SUBMIT(.user = "bob"), barred = SUBMIT(.user = "bob");
    uint32_t overflow = SUBMIT(.limit = DAY), wide = SUBMIT(.nodes = 3);
    plan_now();
    cr_expect_lt(decision_of(lasting)->map.shares[0].node, 2, "it would be ended early inside");
    cr_expect_eq(decision_of(own)->reservation, named("pull"));
    EXPECT_KIND(other, START);
    EXPECT_KIND(barred, RESERVE);
    EXPECT_DECISION(overflow, it->kind == DECISION_START && it->reservation == named("pull"));
    EXPECT_DECISION(wide, it->kind == DECISION_RESERVE && it->time >= SITE_EPOCH + 2 * HOUR);

    last_reservation()->magnetic = false;
    struct text fault = {0};
    cr_expect_not(plan_check(site.plan, &fault, &(uint32_t){0}));
    site_keep(&fault);
}

Test(slurm_reservations, an_account_in_the_list_stands_for_those_below_it)
{
    static const struct {
        const char *accounts;
        bool admits;
    } cases[] = {{"science", true}, {"arts", false}, {"-science", false}, {"-arts", true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site_open("");
        NODES("n1", .cpus = 1);
        SLURM_RESERVE("pull", "n1", .end = DAY);
        last_reservation()->magnetic = true;
        last_reservation()->slurm_access[CRED_ACCOUNT] = named(cases[i].accounts);
        struct accounting *accounting = &site.snapshot->accounting;
        accounting->settings.flags = ACCOUNTING_HAS_ASSOCIATIONS;
        *APPEND(accounting->associations, accounting->association_count) =
            (struct association){.id = 1, .account = named("science")};
        *APPEND(accounting->associations, accounting->association_count) = (struct association){
            .id = 2, .parent_id = 1, .account = named("lab"), .user = named("ann")};
        uint32_t job = SUBMIT(.account = "lab");
        job_at(job)->association = 2;
        plan_now();
        cr_expect_eq(decision_of(job)->kind == DECISION_START, cases[i].admits, "%s", outcome(job));
    }
}

Test(slurm_reservations, promises_go_around_and_into_the_later_periods)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n1", .cpus = 2);
    for (int64_t day = 0; day < 3; day++)
        SLURM_RESERVE("daily", "n1", .start = day * DAY, .end = day * DAY + HOUR);
    RUNNING("n1*2", .tasks = 2, .limit = 20 * HOUR, .reservation = "daily");
    uint32_t outsider = SUBMIT(.limit = 6 * HOUR), guest = SUBMIT(.reservation = "daily");
    plan_now();
    EXPECT_PROMISE(outsider, DAY + HOUR);
    EXPECT_PROMISE(guest, DAY);
}

Test(slurm_reservations, one_for_any_nodes_keeps_its_jobs_to_its_time)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n[1-2]", .cpus = 1);
    site_add_license("x", 1);
    SLURM_RESERVE("kept", "", .start = HOUR, .end = DAY, .licenses = "x", .flexible = true);
    last_reservation()->keeps_time = true;
    uint32_t guest = SUBMIT(.reservation = "kept"), other = SUBMIT(.limit = DAY);
    plan_now();
    EXPECT_PROMISE(guest, HOUR);
    EXPECT_KIND(other, START);
}

Test(slurm_reservations, their_jobs_stay_out_of_maintenance_unless_they_are_part_of_it)
{
    static const struct {
        enum reservation_rank rank;
        bool maintenance, starts;
    } cases[] = {{RANK_BELOW_ALL, false, false},
                 {RANK_BELOW_MAINTENANCE, false, true},
                 {RANK_BELOW_MAINTENANCE, true, false},
                 {RANK_ABOVE_ALL, true, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site_open("");
        NODES("n1", .cpus = 1);
        SLURM_RESERVE("own", "n1", .end = DAY);
        last_reservation()->rank = cases[i].rank;
        SLURM_RESERVE("later", "n1", .start = HOUR, .end = 2 * HOUR);
        last_reservation()->maintenance = cases[i].maintenance;
        uint32_t job = SUBMIT(.reservation = "own", .limit = 3 * HOUR);
        plan_now();
        cr_expect_eq(decision_of(job)->kind == DECISION_START, cases[i].starts, "case %zu", i);
    }
}

Test(slurm_reservations, a_job_that_yields_in_time_may_borrow_one)
{
    site_open("");
    NODES("n[1-3]", .cpus = 1);
    SLURM_RESERVE("lent", "n[1-2]", .end = DAY);
    last_reservation()->max_start_delay = MINUTE;
    uint32_t first = SUBMIT(.tasks = 1), second = SUBMIT(.tasks = 1), slow = SUBMIT(.tasks = 1);
    job_at(first)->yield_seconds = job_at(second)->yield_seconds = MINUTE;
    job_at(slow)->yield_seconds = MINUTE + 1;
    plan_now();
    EXPECT_START(first, "n3*1");
    EXPECT_KIND(second, START);
    EXPECT_KIND(slow, RESERVE);
}

Test(slurm_reservations, their_jobs_preempt_only_borrowers)
{
    site_open("");
    NODES("n[1-2]", .cpus = 1);
    PARTITION("all", "n[1-2]", .tier = 1, .preempt_mode = SLURM_MODE_CANCEL);
    site.snapshot->slurm.preempt_type = SLURM_PREEMPTS_BY_TIER;
    SLURM_RESERVE("lent", "n[1-2]", .end = DAY);
    last_reservation()->max_start_delay = MINUTE;
    uint32_t stayer = RUNNING("n1", .partition = "all"),
             borrower = RUNNING("n2", .partition = "all");
    job_at(borrower)->yield_seconds = MINUTE;
    uint32_t owner = SUBMIT(.reservation = "lent", .partition = "all");
    SUBMIT(.reservation = "lent", .partition = "all");
    plan_now();
    EXPECT_START(owner, "n2*1");
    EXPECT_KIND(borrower, PREEMPT);
    EXPECT_KIND(stayer, NONE);
}

Test(slurm_reservations, a_job_too_large_for_a_flexible_one_still_uses_all_of_it)
{
    site_open("");
    NODES("n[1-9]", .cpus = 1);
    SLURM_RESERVE("flex", "n1,n5,n9", .flexible = true);
    uint32_t job = SUBMIT(.reservation = "flex", .nodes = 5), rest = SUBMIT(.nodes = 4);
    plan_now();
    EXPECT_KIND(job, START);
    EXPECT_KIND(rest, START);
}

Test(slurm_reservations, keep_their_gres_for_their_jobs_and_give_them_no_more)
{
    site_open("");
    NODES("n1", .cpus = 8, .gres = "gpu:a100:4");
    SLURM_RESERVE("kept", "n1", .end = DAY, .cpus = 4);
    ((struct reservation_share *)last_reservation()->shares)->gres = named("gpu:2");
    uint32_t greedy = SUBMIT(.gres = "gpu:3"), outsider = SUBMIT(.gres = "gpu:1");
    uint32_t owner = SUBMIT(.gres = "gpu:2", .reservation = "kept");
    uint32_t second = SUBMIT(.gres = "gpu:1", .reservation = "kept");
    plan_now();
    EXPECT_PROMISE(greedy, DAY);
    EXPECT_KIND(outsider, START);
    EXPECT_KIND(owner, START);
    EXPECT_KIND(second, WAIT);
}

Test(license_choices, a_job_takes_the_first_that_is_free_for_its_whole_run)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n1", .cpus = 8);
    site_add_license("a", 2);
    site_add_license("ab", 1);
    RUNNING("n1", .licenses = "a");
    uint32_t both = SUBMIT(.licenses = "a:2"), lasting = SUBMIT(.licenses = "a|ab", .limit = DAY);
    uint32_t brief = SUBMIT(.licenses = "ab:1|a:1"), last = SUBMIT(.licenses = "ab|a");
    uint32_t second_only = SUBMIT(.licenses = "ab:2|a:2"), never = SUBMIT(.licenses = "a:3|ab:2");
    plan_now();
    EXPECT_PROMISE(both, HOUR);
    EXPECT_DECISION(lasting, it->kind == DECISION_START && it->license == 2);
    EXPECT_DECISION(brief, it->kind == DECISION_START && it->license == 2);
    EXPECT_PROMISE(last, 2 * HOUR);
    EXPECT_WAIT(last, LICENSES);
    EXPECT_PROMISE(second_only, 3 * HOUR);
    EXPECT_WAIT(never, NEVER_FITS);

    site.plan->decisions[brief].license = 1;
    struct text fault = {0};
    cr_expect_not(plan_check(site.plan, &fault, &(uint32_t){0}));
    site_keep(&fault);
}
