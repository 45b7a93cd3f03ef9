#include <criterion/criterion.h>

#include "wikisched/util/plan_delay.h"

static const struct link_poll running = {.has_passing_change = true},
                              completing = {.has_passing_change = true, .unsettled = true},
                              news = {.has_lasting_change = true},
                              news_while_completing = {.has_lasting_change = true,
                                                       .unsettled = true};

Test(plan_delay, a_quick_plan_never_waits)
{
    cr_expect_eq(plan_delay_until(0, &completing, 1000, 4), 0);
}

Test(plan_delay, passing_changes_wait_no_longer_than_the_first_of_them)
{
    cr_expect_eq(plan_delay_until(0, &running, 1000, 5), 1040);
    cr_expect_eq(plan_delay_until(0, &completing, 1000, 500), 1080);
    cr_expect_eq(plan_delay_until(1080, &running, 1079, 500), 1080);
    cr_expect_eq(plan_delay_until(1080, &running, 1080, 500), 0);
}

Test(plan_delay, other_news_ends_the_wait_unless_a_slow_plan_awaits_a_completing_job)
{
    cr_expect_eq(plan_delay_until(1080, &news, 1010, 500), 0);
    cr_expect_eq(plan_delay_until(1080, &news_while_completing, 1010, 20), 0);
    cr_expect_eq(plan_delay_until(1080, &news_while_completing, 1010, 500), 1080);
}

Test(plan_delay, a_long_epilog_delays_only_one_plan)
{
    cr_expect_eq(plan_delay_until(0, &news_while_completing, 5000, 500), 0);
}
