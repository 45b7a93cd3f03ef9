#include <stdlib.h>
#include <unistd.h>

#include "unit/wikisim/support.h"

/* The third job is short enough to pass the second, and the fourth is not. */
#define BACKFILL_TRACE                                                                             \
    SWF(1, 0, 100, 3, 100, 1)                                                                      \
    SWF(2, 10, 50, 4, 50, 2) SWF(3, 20, 5, 1, 80, 1) SWF(4, 30, 50, 1, 200, 1)

Test(simulate, backfills_around_a_promise_and_sums_it_up)
{
    read_trace(BACKFILL_TRACE);
    use_pool(4);
    run_policy("");
    cr_expect(start_of(0) == 0 && start_of(1) == 100 && start_of(2) == 20 && start_of(3) == 150);
    cr_expect_eq(figure(FIGURE_MEAN_WAIT), (90 + 120) / 4.0);
    cr_expect(figure(FIGURE_MEDIAN_WAIT) == 0 && figure(FIGURE_P95_WAIT) == 120 &&
              figure(FIGURE_MAX_WAIT) == 120);
    cr_expect_float_eq(figure(FIGURE_SLOWDOWN), (1 + 2.8 + 1 + 3.4) / 4, 1e-9);
    cr_expect_float_eq(figure(FIGURE_UTILIZATION), (300 + 200 + 5 + 50) / 800.0, 1e-9);
    cr_expect(figure(FIGURE_BACKFILLED) == 1 && figure(FIGURE_LATE) == 0);

    const struct summary *summary = &result.summary;
    cr_assert(summary->group_counts[BY_SIZE] == 2 && summary->group_counts[BY_USER] == 2);
    cr_expect(size_class_least(summary->groups[BY_SIZE][1].key) == 3 &&
              summary->groups[BY_SIZE][1].figures[FIGURE_MEAN_WAIT] == 45);
    cr_expect_str_eq(text_of(summary->groups[BY_USER][0].key), "1");
    cr_expect_eq(summary->groups[BY_USER][0].figures[FIGURE_MEAN_WAIT], 40);

    run_policy("BACKFILLPOLICY NONE\n");
    cr_expect_eq(start_of(2), 150);
}

static const struct sim_outcome *victim_under(const char *how)
{
    read_trace(SWF(1, 0, 300, 4, 300, 1) SWF(2, 100, 50, 2, 50, 2));
    use_pool(4);
    char *policy =
        xasprintf("PREEMPTPOLICY %s\nQOSWEIGHT 1\nUSERCFG[1] QDEF=lo\nUSERCFG[2] QDEF=hi\n"
                  "QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE\n",
                  how);
    run_policy(policy);
    free(policy);
    cr_expect(start_of(1) == 100 && figure(FIGURE_PREEMPTIONS) == 1, "%s", how);
    return &result.simulation.outcomes[0];
}

Test(simulate, preempts_in_each_way)
{
    const struct sim_outcome *victim = victim_under("SUSPEND");
    cr_expect(victim->end_time - workload.epoch == 350 && victim->run_seconds == 300);
    cr_expect_eq(figure(FIGURE_MAX_WAIT), 50);
    victim = victim_under("REQUEUE");
    cr_expect(start_of(0) == 150 && victim->end_time - workload.epoch == 450);
    victim = victim_under("CANCEL");
    cr_expect(victim->end_state == END_CANCELLED && victim->run_seconds == 100);
}

/* Job 2 waits from 1 to 100, and job 3 passes it. Job 5 requeues it at 200. By then job 4 has
 * waited since 110, so job 4 goes first unless job 2 keeps its old wait or its bypass. */
Test(simulate, a_requeued_job_waits_like_a_new_one)
{
    read_trace(SWF(1, 0, 100, 3, 100, 3) SWF(2, 1, 300, 4, 300, 1) SWF(3, 2, 10, 1, 10, 3)
                   SWF(4, 110, 50, 4, 50, 3) SWF(5, 200, 50, 4, 50, 2));
    use_pool(4);
    run_policy("PREEMPTPOLICY REQUEUE\nBYPASSWEIGHT 100\nQOSWEIGHT 1\n"
               "USERCFG[1] QDEF=lo\nUSERCFG[2] QDEF=hi\n"
               "QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE\n");
    cr_expect(start_of(2) == 2 && start_of(4) == 200);
    cr_expect(start_of(3) == 250 && start_of(1) == 300);
}

/* At 3,290 s a try to preempt is given up. If that leaves a suspended job's resume time moved, the
 * plan overcommits the CPUs, and the checker rejects it. */
Test(simulate, a_preemption_that_is_given_up_moves_no_resume_time)
{
    static const struct {
        int submit, run, cpus, user;
    } jobs[] = {{0, 410, 1, 1},    {300, 380, 10, 1}, {420, 60, 10, 1},   {510, 210, 3, 2},
                {640, 130, 10, 1}, {730, 380, 8, 1},  {860, 240, 2, 2},   {940, 180, 2, 2},
                {1070, 570, 1, 1}, {1290, 520, 3, 1}, {1450, 320, 6, 1},  {1620, 580, 2, 1},
                {1870, 70, 3, 1},  {2160, 490, 8, 2}, {2230, 590, 10, 2}, {2700, 320, 8, 2},
                {3100, 40, 1, 2}};
    struct text trace = {0};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        text_addf(&trace, "%zu %d -1 %d %d -1 -1 -1 %d -1 1 %d 1 -1 1 -1 -1 -1\n", i + 1,
                  jobs[i].submit, jobs[i].run, jobs[i].cpus, jobs[i].run, jobs[i].user);
    read_trace(trace.data);
    free(trace.data);
    use_pool(10);
    run_policy("PREEMPTPOLICY SUSPEND\nQOSWEIGHT 1\nUSERCFG[1] QDEF=lo\nUSERCFG[2] QDEF=hi\n"
               "QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE\n");
    cr_expect_gt(figure(FIGURE_PREEMPTIONS), 0);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        cr_expect_eq(result.simulation.outcomes[i].end_state, END_COMPLETED);
}

Test(simulate, gpus_are_spread_as_for_a_real_job)
{
    read_trace("JobID|Submit|Elapsed|Timelimit|AllocTRES\n"
               "1|1700000000|1:00|5:00|cpu=8,gres/gpu=6\n"
               "2|1700000000|1:00|5:00|cpu=6,gres/gpu=5,node=2\n");
    cr_assert(use_slurm_conf("NodeName=g1 CPUs=8 Gres=gpu:4\nNodeName=g2 CPUs=8 Gres=gpu:2\n"
                             "PartitionName=all Nodes=ALL Default=YES\n"));
    cr_expect_str_eq(text_of(workload.jobs[0].gres_per_job), "gpu:6");
    run_policy("");
    for (uint32_t i = 0; i < 2; i++)
        cr_expect_eq(result.simulation.outcomes[i].end_state, END_COMPLETED);
}

Test(simulate, gpus_without_their_cpus_count_as_stranded)
{
    read_trace("JobID|Submit|Elapsed|Timelimit|AllocTRES\n"
               "1|1700000000|2:00:00|2:00:00|cpu=6,gres/gpu=1\n");
    cr_assert(use_slurm_conf("NodeName=g1 CPUs=8 Gres=gpu:4\n"));
    run_policy("");
    cr_expect_float_eq(figure(FIGURE_STRANDED), 4, 1e-9);
}

Test(simulate, kept_cores_and_shared_cpus_are_as_in_slurm_conf)
{
    read_trace(SWF(1, 0, 100, 4, 100, 1) SWF(2, 0, 100, 4, 100, 1) SWF(3, 0, 100, 1, 100, 1));
    cr_assert(use_slurm_conf("NodeName=n1 Sockets=1 CoresPerSocket=3 ThreadsPerCore=2 "
                             "CoreSpecCount=1 Weight=7\n"
                             "PartitionName=all Nodes=ALL Default=YES OverSubscribe=force:2\n"));
    cr_expect_eq(cluster.snapshot->nodes[0].weight, 7);
    run_policy("");
    cr_expect_eq(start_of(1), 0);
    cr_expect_eq(start_of(2), 100);
}

Test(simulate, a_job_waits_for_a_sleeping_node_to_boot)
{
    read_trace(SWF(1, 0, 100, 1, 100, 1) SWF(2, 10, 100, 1, 100, 1) SWF(3, 200, 100, 2, 100, 1)
                   SWF(4, 1000, 100, 2, 100, 1));
    cr_assert(use_slurm_conf("ResumeProgram=/bin/true\nResumeTimeout=40\nSuspendTime=300\n"
                             "NodeName=c[1-2] CPUs=2 State=CLOUD\n"
                             "PartitionName=all Nodes=ALL Default=YES\n"));
    for (int run = 0; run < 2; run++) {
        run_policy("");
        cr_expect_eq(start_of(0), 40);
        cr_expect_eq(start_of(1), 40, "it joins the node that is waking");
        cr_expect_eq(start_of(2), 200, "that node is still awake");
        cr_expect_eq(start_of(3), 1040);
    }
}

Test(simulate, partitions_and_exclusions_say_when_a_node_sleeps)
{
    const char *conf = "ResumeProgram=/bin/true\nSuspendTime=300\nSuspendExcParts=kept\n"
                       "SuspendExcNodes=n[1-2]:1,n3\nNodeName=n[1-6] CPUs=1\n"
                       "PartitionName=all Nodes=ALL Default=YES\nPartitionName=kept Nodes=n4\n"
                       "PartitionName=quick Nodes=n5 SuspendTime=20 ResumeTimeout=5\n";
    read_trace(SWF(1, 0, 100, 1, 100, 1));
    cr_assert(use_slurm_conf(conf));
    const int64_t expected[] = {TIME_NEVER, 300, TIME_NEVER, TIME_NEVER, 20, 300};
    cr_expect_arr_eq(cluster.suspend_seconds, expected, sizeof expected);
    cr_expect_eq(cluster.snapshot->nodes[4].boot_seconds, 5);
    cr_expect_eq(cluster.snapshot->nodes[5].boot_seconds, 60);

    read_trace(SWF(1, 0, 100, 1, 100, 1));
    cr_expect_not(use_slurm_conf("ResumeProgram=x\nSuspendTime=soon\nNodeName=n1 CPUs=1\n"));
    EXPECT_MENTION(error.data, "SuspendTime=soon");
}

Test(simulate, fairshare_counts_a_job_that_is_still_running_or_just_ended)
{
    read_trace(SWF(1, 0, 1000, 4, 1000, 1) SWF(2, 10, 10, 4, 10, 1) SWF(3, 20, 10, 4, 10, 2));
    use_pool(4);
    run_policy("");
    cr_expect_lt(start_of(1), start_of(2));
    run_config(
        config_parse("policy",
                     "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 10\nUSERCFG[DEFAULT] FSTARGET=50\n"),
        (struct simulation_options){0});
    cr_expect_gt(start_of(1), start_of(2));
}

Test(simulate, time_alone_frees_a_job_from_a_reservation_or_a_cap)
{
    read_trace(SWF(1, 100, 10, 1, 10, 1));
    use_pool(4);
    run_policy("SRCFG[night] HOSTLIST=pool STARTTIME=0:00:00 ENDTIME=6:00:00 USERLIST=root\n");
    cr_expect_eq(start_of(0), 6 * 3600);

    read_trace(SWF(1, 0, 90, 1, 90, 1) SWF(2, 100, 90, 1, 90, 1));
    use_pool(4);
    run_policy("FSPOLICY DEDICATEDPS\nFSINTERVAL 1:00:00\nFSDEPTH 2\nUSERCFG[1] FSTARGET=100^\n");
    cr_expect_eq(start_of(1), 2 * 3600);
}

Test(simulate, jobs_that_can_never_start_are_counted_and_stop_nothing)
{
    read_trace(SWF(1, 0, 10, 3, 10, 1) SWF(2, 0, 10, 1, 90000, 1) SWF(3, 5, 10, 1, 10, 1));
    use_pool(4);
    run_policy("SYSTEMMAXPROCPERJOB 2\nSRCFG[daily] HOSTLIST=pool STARTTIME=12:00:00 "
               "ENDTIME=13:00:00 USERLIST=root\n");
    cr_expect(figure(FIGURE_JOBS) == 1 && start_of(2) == 5);
    cr_expect_eq(result.summary.never_started[REASON_JOB_LIMIT], 1);
    cr_expect_eq(result.simulation.outcomes[1].end_state, END_NEVER_STARTED);
}

Test(simulate, a_job_of_centuries_keeps_its_cpus)
{
    read_trace(SWF(1, 0, 9999999999, 3, 9999999999, 1) SWF(2, 60, 10, 4, 10, 1));
    use_pool(4);
    run_policy("");
    cr_expect_eq(start_of(1), INT32_MAX);
}

Test(simulate, a_history_runs_on_real_nodes)
{
    read_trace("JobID|Partition|Submit|ElapsedRaw|Timelimit|AllocTRES\n"
               "1|p|1000|100|10:00|cpu=6,node=2,mem=6G\n"
               "2|p|1001|100|10:00|cpu=1,node=1,mem=7G\n"
               "3|p|1002|100|10:00|cpu=1,node=1,gres/gpu=1\n"
               "4|gone|1003|100|10:00|cpu=1,node=1\n");
    cr_assert(
        use_slurm_conf("NodeName=n[1-2] CPUs=4 RealMemory=8192\nPartitionName=p Nodes=ALL\n"));
    run_policy("");
    cr_expect(start_of(0) == 1000 && start_of(1) == 1100, "the second waits for memory");
    cr_expect_eq(result.summary.never_started[REASON_NEVER_FITS], 1);
    cr_expect_eq(workload.skipped[SKIP_UNKNOWN_PARTITION], 1);
}

/* About as much work as 32 CPUs can do, from five users, with limits that are mostly too long. */
static void make_busy_workload(unsigned seed)
{
    struct text trace = {0};
    for (int job = 1, time = 0; job <= 600; job++, time += rand_r(&seed) % 4000) {
        int user = rand_r(&seed) % 5, run = 1 + rand_r(&seed) % (30 << (5 * user / 2));
        text_addf(&trace, "%d %d -1 %d %d -1 -1 -1 %d -1 1 %d 1 -1 1 -1 -1 -1\n", job, time, run,
                  1 << rand_r(&seed) % 6, run * (1 + rand_r(&seed) % 4), user);
    }
    read_trace(trace.data);
    free(trace.data);
    use_pool(32);
}

/* No poll falls within the workload. */
static const struct simulation_options every_pass = {.check = true, .poll_seconds = INT32_MAX};

/* Without reservations, a pass that starts nothing leaves no trace, so the starts must be equal. */
Test(simulate, no_pass_is_skipped_in_which_a_job_fits_on_nodes)
{
    static const char *const partitions[] = {"all", "all", "big", "small,big"};
    unsigned seed = 1;
    struct text trace = {0};
    text_add(&trace, "JobID|Partition|Submit|ElapsedRaw|Timelimit|AllocTRES\n");
    for (int job = 1, time = 1; job <= 400; job++, time += rand_r(&seed) % 60) {
        int nodes = 1 + rand_r(&seed) % 5 / 3, cpus = nodes + rand_r(&seed) % (3 * nodes + 1);
        int memory = 100 + rand_r(&seed) % 900, gpus = rand_r(&seed) % 6 ? 0 : nodes;
        const char *partition = partitions[rand_r(&seed) % 4];
        text_addf(&trace, "%d|%s|%d|%d|20:00|cpu=%d,node=%d,mem=%dM,gres/gpu=%d\n", job, partition,
                  time, 1 + rand_r(&seed) % 900, cpus, nodes, memory * nodes, gpus);
    }
    cr_assert(read_trace(trace.data) &&
              use_slurm_conf("NodeName=s[1-3] CPUs=4 RealMemory=1000\n"
                             "NodeName=b[1-2] CPUs=8 RealMemory=2000 Gres=gpu:2\n"
                             "PartitionName=all Nodes=ALL\nPartitionName=small Nodes=s[1-3]\n"
                             "PartitionName=big Nodes=b[1-2]\n"));
    free(trace.data);
    run_config(config_parse("policy", "RESERVATIONPOLICY NEVER"), every_pass);
    struct simulation thorough = result.simulation;
    result.simulation = (struct simulation){0};
    run_policy("RESERVATIONPOLICY NEVER");
    cr_expect(figure(FIGURE_JOBS) == 400 && result.simulation.passes < thorough.passes);
    for (uint32_t job = 0; job < workload.job_count; job++)
        cr_assert_eq(result.simulation.outcomes[job].start_time, thorough.outcomes[job].start_time,
                     "job %u", job);
    simulation_clear(&thorough);
}

Test(simulate, skipped_passes_change_no_start)
{
    static const char *const policies[] = {
        "",
        "XFACTORWEIGHT 100\nBYPASSWEIGHT 50\nBACKFILLPOLICY BESTFIT\nRESERVATIONDEPTH 1\n",
        "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=20\n",
        "RESERVATIONDEPTH 100\n",
    };
    for (unsigned i = 0; i < COUNT_OF(policies); i++) {
        make_busy_workload(i);
        run_config(config_parse("policy", policies[i]), every_pass);
        struct simulation thorough = result.simulation;
        result.simulation = (struct simulation){0};
        run_config(config_parse("policy", policies[i]), (struct simulation_options){0});
        cr_expect_leq(result.simulation.passes, thorough.passes - (i == 0));
        for (uint32_t job = 0; job < workload.job_count; job++)
            cr_assert_eq(result.simulation.outcomes[job].start_time,
                         thorough.outcomes[job].start_time, "job %u under: %s", job, policies[i]);
        simulation_clear(&thorough);
    }
}

Test(simulate, hiding_equal_jobs_changes_no_start)
{
    static const char *const policies[] = {
        "",
        "RESERVATIONDEPTH 20\n",
        "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=20\n",
        "SMALLNESSWEIGHT 300\nBACKFILLPREDICTION 1\nRESERVATIONDEPTH 3\nSTARVATIONWEIGHT 1000\n"
        "RESERVATIONPOLICY HIGHEST\nRESERVATIONFIRMFACTOR 1\n",
    };
    unsigned seed = 1;
    struct text trace = {0};
    for (int job = 1, time = 0; job <= 300; job++, time += rand_r(&seed) % 3 * 20) {
        int user = job / 25 % 4;
        text_addf(&trace, "%d %d -1 %d %d -1 -1 -1 9000 -1 1 %d 1 -1 1 -1 -1 -1\n", job, time,
                  1 + rand_r(&seed) % (100 << 2 * user), 1 << (5 - user * 5 / 3), user);
    }
    read_trace(trace.data);
    free(trace.data);
    use_pool(40);
    for (unsigned i = 0; i < COUNT_OF(policies); i++) {
        run_policy(policies[i]);
        struct simulation thorough = result.simulation;
        result.simulation = (struct simulation){0};
        struct config *config = config_parse("policy", policies[i]);
        cr_assert(policy_lets_equal_jobs_be_hidden(&config->policy));
        run_config(config, (struct simulation_options){0});
        for (uint32_t job = 0; job < workload.job_count; job++)
            cr_assert_eq(result.simulation.outcomes[job].start_time,
                         thorough.outcomes[job].start_time, "job %u under: %s", job, policies[i]);
        simulation_clear(&thorough);
    }
}

Test(simulate, the_recommended_policy_shortens_waits_and_keeps_its_promises)
{
    for (unsigned seed = 0; seed < 3; seed++) {
        make_busy_workload(seed);
        run_policy("");
        double easy_wait = figure(FIGURE_MEAN_WAIT);
        run_config(config_load(SOURCE_DIR "/conf/recommended.conf"),
                   (struct simulation_options){.check = true});
        cr_expect_lt(figure(FIGURE_MEAN_WAIT), easy_wait, "seed %u", seed);
        cr_expect(figure(FIGURE_PROMISES) > 0 && figure(FIGURE_LATE) == 0, "seed %u", seed);
    }
}

Test(simulate, easy_agrees_with_the_reference_on_a_real_trace)
{
    const char *path = SHARED_DIR "/traces/KTH-SP2-1996-2.1-cln.swf.gz";
    if (access(path, R_OK) != 0)
        cr_skip_test("the KTH-SP2 trace is not in ../shared/traces");
    cr_assert(read_trace_file(path));
    use_pool(100);
    run_config(config_load(SOURCE_DIR "/conf/easy.conf"), (struct simulation_options){0});
    cr_expect_eq(figure(FIGURE_JOBS), 28467);
    cr_expect_float_eq(figure(FIGURE_MEAN_WAIT) / 6892.9, 1, 0.03);
    cr_expect_float_eq(figure(FIGURE_SLOWDOWN) / 92.72, 1, 0.03);
    cr_expect_eq(figure(FIGURE_LATE), 0);
}

Test(report, each_form_gives_the_figures)
{
    read_trace(BACKFILL_TRACE SWF(5, 0, 0, 1, 1, 1));
    use_pool(4);
    run_policy("");
    json_t *json = json_loads(output_of(report_json), 0, NULL);
    int jobs, longest, skipped;
    double wait, slowdown, utilization;
    cr_assert_eq(json_unpack(json, "{si sf sf si sf s{si}}", "jobs", &jobs, "mean_wait_seconds",
                             &wait, "mean_bounded_slowdown", &slowdown, "max_wait_seconds",
                             &longest, "utilization", &utilization, "skipped", "never_ran",
                             &skipped),
                 0);
    cr_expect(jobs == 4 && wait == 52.5 && longest == 120 && skipped == 1);
    cr_expect_eq(json_integer_value(json_object_get(json, "estimates")), 2);
    cr_expect_eq(json_real_value(json_object_get(json, "estimate_hit_rate")), 1);
    json_decref(json);
    EXPECT_MENTION(output_of(report_csv),
                   "\npolicy,2,2,4,50,10,100,150,90,50,2.800,0,0,completed,100,100\n");
    EXPECT_MENTION(output_of(report_table), "Skipped 1: it has no run time\n");
    EXPECT_MENTION(output_of(report_table), " 52.5\n");
    EXPECT_MENTION(output_of(report_svg), "<polyline");
}

Test(report, text_from_a_trace_stays_text)
{
    read_trace("JobID|User|Submit|Elapsed|Timelimit|NCPUS\n1|=a,\"b\033[2J\xff|1000|1:00|2:00|1\n");
    use_pool(1);
    run_policy("");
    EXPECT_MENTION(output_of(report_csv), ",\"'=a,\"\"b\\x1");
    cr_expect_null(strpbrk(output_of(report_table), "\033\xff"));
    EXPECT_MENTION(output_of(report_json), "\"user\": \"=a,\\\"b\\\\x1");
    EXPECT_MENTION(output_of(report_svg), "&lt;trace&gt;");
}
