/* The wiki2 server, against a fake cluster. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "unit/wikibridge/fake_backend.h"
#include "wikibridge/server/excluded_jobs.h"
#include "wikibridge/server/publisher.h"

static void open_cluster(void)
{
    fake_open("ExcludePartitions=own,other HidePartitionJobs=secret");
    fake_put("node=n1;CPUS=8;#node=n2;CPUS=8;#job=1;TASKS=6;PARTITIONS=batch;#"
             "job=2;ARRAY=2;ARRAYTASKS=1-9;PARTITIONS=batch;#job=3;PARTITIONS=secret;#"
             "job=4;TASKSPERNODE=2;PARTITIONS=batch;");
    orders_given();
}

TestSuite(server, .init = open_cluster, .fini = fake_close);

static bool begins(const char *text, const char *beginning)
{
    return text && !strncmp(text, beginning, strlen(beginning));
}

Test(server, a_task_list_becomes_one_share_for_each_node)
{
    cr_assert_null(ask("STARTJOB ARG=1 TASKLIST=n2:n[1-2]*2:n1 PARTITION=batch"));
    cr_assert_str_eq(orders_given(), "start 1 in batch n1*3 n2*3; ");
    fake_answer(0, 0, "");
    cr_assert_str_eq(fake.reply, "SC=0 RESPONSE=job 1 started successfully");
}

Test(server, a_batch_is_answered_in_order_once_all_have_results)
{
    cr_assert_null(ask("STARTJOBS EXT=1 ARG=3#start=2_4;FLAGS=backfill;SHARE=n1|1||||;#"
                       "start=x;SHARE=n1|1||||;#start=1;SHARE=n2|6||||;"));
    cr_assert_str_eq(orders_given(), "start 2_4 backfilled n1*1; start 1 n2*6; ");
    fake_answer(0, 0, "");
    cr_assert_null(fake.reply);
    fake_answer(-913, WIKI_REFUSAL_PASSING, "busy");
    struct wiki_records results = {0};
    cr_assert_null(wiki_list_parse(strstr(fake.reply, "ARG=") + 4, &results));
    cr_assert_eq(results.count, 3);
    cr_assert(!results.items[0].result.status && results.items[1].result.status == -300);
    cr_assert_eq(results.items[2].result.refusal, WIKI_REFUSAL_PASSING);
    wiki_records_clear(&results);
    cr_assert_str_eq(ask("STARTJOBS EXT=1 ARG=0"), "SC=0 EXT=1 ARG=0#");
}

Test(server, a_start_that_cannot_be_right_never_reaches_slurm)
{
    const char *cases[][2] = {
        {"STARTJOB ARG=1 TASKLIST=n1*5", "number of tasks"},
        {"STARTJOB ARG=4 TASKLIST=n1*3:n2", "number of tasks"},
        {"STARTJOB ARG=1 TASKLIST=n[1-999999999]", "Invalid TASKLIST"},
        {"STARTJOB ARG=1 TASKLIST=", "Invalid TASKLIST"},
        {"STARTJOB ARG=1", "lacks TASKLIST"},
        {"STARTJOB ARG=99 TASKLIST=n1", "no such job"},
        {"STARTJOBS EXT=1 ARG=1#note=1;", "wrong kind"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect(strstr(ask(cases[i][0]), cases[i][1]), "%s: %s", cases[i][0], fake.reply);
    cr_assert_str_eq(orders_given(), "");
}

Test(server, a_job_that_the_client_knew_first_is_looked_for)
{
    fake.unread = "job=9;";
    cr_assert_null(ask("STARTJOBS EXT=1 ARG=1#start=9;SHARE=n1|1||||;"));
    cr_assert_str_eq(orders_given(), "start 9 n1*1; ");
    fake_answer(0, 0, "");
}

Test(server, a_silent_slurmctld_is_not_an_empty_cluster)
{
    fake.error = "timed out";
    const char *requests[] = {"GETSTATE EXT=1", "GETJOBS ARG=0:ALL", "GETNODES ARG=0:ALL",
                              "STARTJOB ARG=1 TASKLIST=n1*6"};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        cr_expect(begins(ask(requests[i]), "SC=-140 "), "%s", requests[i]);
}

Test(server, strangers_are_refused_and_a_read_only_bridge_takes_no_order)
{
    fake.caller = 1234;
    cr_assert(begins(ask("GETSTATE EXT=1"), "SC=-423 "));
    fake.caller = 0;
    fake.bridge.read_only = true;
    const char *orders[] = {"STARTJOB",  "STARTJOBS", "SETNOTES",   "SETHOLDS",
                            "HEARTBEAT", "RESUMEJOB", "REQUEUEJOB", "SUSPENDJOB",
                            "CANCELJOB", "MODIFYJOB", "SIGNALJOB",  "NOTIFYJOB"};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        cr_expect(begins(ask(orders[i]), "SC=-423 "), "%s", orders[i]);
    cr_assert(begins(ask("GETSTATE EXT=1"), "SC=0 "));
    cr_assert_str_eq(orders_given(), "");
}

Test(server, a_refusal_has_a_kind_only_for_an_extended_client)
{
    ask("SUSPENDJOB ARG=2_4");
    fake_answer(-700, WIKI_REFUSAL_STATE, "Job is pending");
    cr_assert_str_eq(fake.reply, "SC=-700 RESPONSE=Job is pending");
    ask("SUSPENDJOB EXT=1 ARG=2_4");
    fake_answer(-700, WIKI_REFUSAL_STATE, "Job is pending");
    cr_assert_str_eq(fake.reply, "SC=-700 KIND=state RESPONSE=Job is pending");
}

Test(server, a_preemption_reaches_slurm_only_if_it_is_well_formed)
{
    const char *malformed[] = {
        "PREEMPT EXT=1 ARG=0",
        "PREEMPT EXT=1 ARG=1#start=1;SHARE=n1|1|1|||;",
        "PREEMPT EXT=1 ARG=1#preemption=1;SHARE=n1|1|1|||;",
        "PREEMPT EXT=1 ARG=1#preemption=1;VICTIMS=3;",
        "PREEMPT EXT=1 ARG=1#preemption=1;SHARE=n1|0|1|||;VICTIMS=3;",
        "PREEMPT EXT=1 ARG=1#preemption=1;SHARE=n1|1|1|||;VICTIMS=3,,;",
        "PREEMPT EXT=1 ARG=1#preemption=x;SHARE=n1|1|1|||;VICTIMS=3;",
    };
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        cr_expect(strncmp(ask(malformed[i]), "SC=-300 ", 8) == 0, "%s", malformed[i]);
    cr_assert_eq(fake.orders.length, 0);
    ask("PREEMPT EXT=1 ARG=1#preemption=1;FLAGS=byslurm;SHARE=n1|2|2|||;VICTIMS=3,5_4;");
    cr_assert_str_eq(fake.orders.data, "end 3 5_4 to start 1 n1*2; ");
}

Test(server, malformed_job_orders_are_refused)
{
    const char *requests[] = {"CANCELJOB ARG=1",
                              "SUSPENDJOB ARG=1,2",
                              "SIGNALJOB ARG=1 VALUE=SIGNOPE",
                              "NOTIFYJOB ARG=1",
                              "MODIFYJOB ARG=1 TIMELIMIT=soon",
                              "MODIFYJOB ARG=1 NODES=4294967295"};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        cr_expect(begins(ask(requests[i]), "SC=-300 "), "%s", requests[i]);
    cr_assert_str_eq(orders_given(), "");
}

Test(server, notes_are_answered_at_once_and_holds_when_they_are_set)
{
    cr_assert(begins(ask("SETNOTES EXT=1 ARG=2#note=1;REASON=why;#note=bad;"), "SC=0 "));
    cr_assert_null(ask("SETHOLDS EXT=1 ARG=2#hold=2_3;OWNER=admin;#hold=1;"));
    cr_assert_str_eq(orders_given(), "note 1 why; hold 2_3 2; hold 1 0; ");
    fake_answer(0, 0, "");
    cr_assert(begins(fake.reply, "SC=0 "));
}

Test(server, hidden_jobs_are_in_no_list)
{
    cr_assert_null(strstr(ask("GETSTATE EXT=1"), "job=3;"));
    cr_assert(strstr(fake.reply, "job=4;"));
    cr_assert(begins(ask("GETJOBS ARG=0:ALL"), "SC=0 ARG=3#"));
}

Test(server, both_forms_of_will_run)
{
    cr_assert_str_eq(ask("JOBWILLRUN ARG=1 NODES=n2 STARTTIME=77"),
                     "SC=0 ARG=STARTINFO=1 TASKS=4 STARTTIME=77 NODES=n2");
    cr_assert_str_eq(ask("JOBWILLRUN ARG=JOBID=1,n[1-2]"), "SC=0 ARG=STARTINFO=1:4@0,n[1-2]");
}

Test(server, an_event_is_awaited_until_there_is_news_or_the_time_is_up)
{
    const char *cursor = strstr(ask("GETSTATE EXT=1"), "CURSOR=");
    char *request = xasprintf("AWAITEVENT EXT=1 WAIT=2 %.*s", (int)strcspn(cursor, " "), cursor);
    cr_assert_null(ask(request));
    fake_put("node=n1;CPUS=8;");
    publisher_tick(fake.bridge.publisher);
    cr_assert_null(fake.reply);
    publisher_tick(fake.bridge.publisher);
    cr_assert_str_eq(fake.reply, "SC=0 CHANGED=0");

    cr_assert_null(ask(request));
    fake_put("job=5;");
    cr_assert_str_eq(fake.reply, "SC=0 CHANGED=1");
    cr_assert_str_eq(ask(request), "SC=0 CHANGED=1");
    cr_assert(begins(ask("AWAITEVENT EXT=1 WAIT=61"), "SC=-300 "));
    free(request);
}

Test(server, excluded_partitions_go_by_priority_and_stop_at_the_first_job_without_room)
{
    fake_put("job=10;PARTITIONS=own;PRIORITY=5;#job=11;PARTITIONS=own;PRIORITY=9;#"
             "job=12;PARTITIONS=own;PRIORITY=4;#job=13;PARTITIONS=other;PRIORITY=1;#"
             "job=14;PARTITIONS=own;FLAGS=userhold;#job=15;PARTITIONS=own,batch;PRIORITY=99;");
    cr_assert(strstr(ask("STARTJOB ARG=10 TASKLIST=n1"), EXCLUDED_JOB_REASON));
    excluded_jobs_tick(fake.bridge.excluded_jobs);
    excluded_jobs_tick(fake.bridge.excluded_jobs);
    fake_answer(0, 0, "");
    fake_answer(-913, WIKI_REFUSAL_PASSING, "busy");
    fake_answer(0, 0, "");
    cr_assert_str_eq(orders_given(), "start 11; start 10; start 13; ");
}
