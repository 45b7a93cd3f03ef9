/* When Slurm's own scheduler stands in, and when it must not. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdio.h>
#include <stdlib.h>

#include "unit/wikibridge/fake_backend.h"
#include "wikibridge/server/fallback.h"
#include "wikibridge/server/terms.h"

static void open_cluster(void)
{
    cr_redirect_stderr();
    fake_open("");
    fake_put("job=1;#job=7;STATE=running;");
    cr_assert_str_eq(orders_given(), "stand down; ");
}

TestSuite(fallback, .init = open_cluster, .fini = fake_close);

static const char *orders_within(unsigned seconds)
{
    while (seconds--)
        fallback_tick(fake.bridge.fallback);
    return orders_given();
}

static const char *heartbeat(const char *fields)
{
    char *request = xasprintf("HEARTBEAT EXT=1 ARG=1#scheduler=wikisched;%s", fields);
    const char *reply = ask(request);
    free(request);
    return reply;
}

static long long number_in(const char *reply, const char *key)
{
    return strtoll(strstr(reply, key) + strlen(key), NULL, 10);
}

Test(fallback, slurm_stands_in_after_two_minutes_and_down_at_the_next_heartbeat)
{
    long long epoch = number_in(heartbeat(""), "EPOCH=");
    cr_assert(strstr(fake.reply, "AFTER=120 STANDINGIN=0 STOODIN=0 "));
    cr_assert_str_eq(orders_within(120), "");
    cr_assert_str_eq(orders_within(31), "stand in; ");
    cr_assert(strstr(ask("GETFALLBACK EXT=1"), "STANDINGIN=1"));
    cr_assert(strstr(heartbeat(""), "STANDINGIN=0 STOODIN=30 "));
    cr_assert_neq(number_in(fake.reply, "EPOCH="), epoch);
    cr_assert_str_eq(orders_given(), "stand down; ");
    cr_assert(strstr(heartbeat(""), "STOODIN=0 "));
}

Test(fallback, slurm_stands_down_ahead_of_an_order)
{
    orders_within(121);
    ask("STARTJOB ARG=1 TASKLIST=n1");
    cr_assert_str_eq(orders_given(), "stand down; start 1 n1*1; ");
    fake_answer(0, 0, "");
}

Test(fallback, a_stock_poll_is_a_sign_of_life_and_a_mere_look_is_not)
{
    orders_within(100);
    ask("GETJOBS ARG=0:ALL");
    cr_assert_str_eq(orders_within(100), "");
    ask("GETSTATE EXT=1");
    ask("GETFALLBACK EXT=1");
    cr_assert_str_eq(orders_within(21), "stand in; ");
}

Test(fallback, a_veto_holds_across_a_restart_of_the_bridge)
{
    cr_assert(strstr(heartbeat("UNSAFE=it%20is%20paused;"), "is down, because it is paused"));
    fake_open("");
    cr_assert_str_eq(orders_within(1000), "stand down; ");
    heartbeat("");
    cr_assert_str_eq(orders_within(121), "stand in; ");
    fake_open("");
    cr_assert_str_eq(orders_given(), "stand in; ");
}

Test(fallback, victims_forbid_it_for_as_long_as_they_are_suspended)
{
    heartbeat("VICTIMS=7,8_2;");
    fake_put("job=7;STATE=suspended;");
    cr_assert_str_eq(orders_within(1000), "watch; ");
    fake_put("job=7;STATE=running;");
    cr_assert_str_eq(orders_within(1), "stand in; ");
}

Test(fallback, zero_means_never_and_job_priority_run_means_always)
{
    orders_within(121);
    fake_open("FallbackAfter=0");
    cr_assert_str_eq(orders_within(1000), "stand down; ");
    fake_open("JobPriority=run");
    cr_assert(strstr(heartbeat(""), "STANDINGIN=1"));
    cr_assert_str_eq(orders_given(), "stand in; ");
}

static void restart_on(const char *text)
{
    FILE *file = fopen(fake.state.path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    fake_open("");
}

Test(fallback, version_1_of_the_state_file_opens_whole)
{
    restart_on("wiki2_scheduler VERSION=1 STANDINGIN=1 UIDS=998,1000 "
               "ARG=1#scheduler=last;UNSAFE=it%20is%20paused;VICTIMS=7,8_2;\n");
    cr_assert(fake.state.standing_in);
    cr_assert_str_eq(fake.state.uids, "998,1000");
    cr_assert_str_eq(fake.state.unsafe, "it is paused");
    cr_assert_str_eq(fake.state.victims, "7,8_2");
}

Test(fallback, a_state_file_that_cannot_be_read_may_have_held_a_veto)
{
    const char *texts[] = {"", "wiki2_scheduler VERSION=1", "wiki2_scheduler VERSION=2 ARG=0"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        restart_on(texts[i]);
        cr_expect_str_eq(orders_within(1000), "stand down; ", "%s", texts[i]);
    }
}

Test(fallback, a_heartbeat_that_cannot_be_stored_is_refused_until_it_can)
{
    char *path = fake.state.path;
    fake.state.path = "/no/such/folder/wiki2_scheduler";
    cr_assert(strstr(heartbeat("UNSAFE=x;"), "SC=-700 KIND=passing"));
    cr_assert(strstr(heartbeat("UNSAFE=x;"), "SC=-700 KIND=passing"));
    fake.state.path = path;
    cr_assert(strstr(heartbeat("UNSAFE=x;"), "SC=0 "));
}

Test(fallback, a_deposed_scheduler_is_refused_also_by_the_next_bridge)
{
    cr_assert(strstr(ask("HEARTBEAT EXT=1 TERM=7 ARG=1#scheduler=wikisched;"), "SC=0 "));
    terms_tick(fake.bridge.terms);
    cr_assert_str_eq(ask("GETTERM EXT=1"), "SC=0 TERM=7 SILENT=1");
    cr_assert(strstr(ask("GETFALLBACK EXT=1 TERM=8"), "SC=0 "));
    fake_open("");
    orders_given();
    static const char *const requests[] = {
        "STARTJOBS EXT=1 TERM=7 ARG=1#start=1;", "SUSPENDJOB ARG=7 EXT=1 TERM=7",
        "SETHOLDS EXT=1 TERM=7 ARG=1#hold=1;", "HEARTBEAT EXT=1 TERM=7 ARG=1#scheduler=wikisched;"};
    terms_tick(fake.bridge.terms);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        cr_expect(strstr(ask(requests[i]), "SC=-425 TERM=8 SILENT=1 "), "%s", requests[i]);
    cr_expect_str_eq(orders_given(), "");
    ask("SUSPENDJOB ARG=7");
    cr_expect_str_neq(orders_given(), "", "a person needs no term");
}
