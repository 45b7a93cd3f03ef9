#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "unit/wikisim/support.h"
#include "wikisim/input/lines.h"

Test(swf, follows_the_loading_rules)
{
    cr_assert(read_trace(
        "; MaxProcs: 8 (6, 2)\n; UnixStartTime: 5000\n; Note: a|b\n" SWF(1, 20, 100, 2, 60, 7)
            SWF(2, 10, 30.4, 4, -1, -1) SWF(3, 10, 0, 1, 60, 7) SWF(4, 10, 5, -1, 60, 7)
                SWF(5, -1, 5, 1, 60, 7)
                    SWF(6, 10, 5, 9, 60, 7) "6 10 -1 2 9 -1 -1 -1 60 -1 2 7 1 -1 1 -1 -1 -1\n"));
    use_pool(workload.header_cpus);
    cr_assert_eq(workload.job_count, 2);
    const struct trace_job *first = &workload.jobs[0], *second = &workload.jobs[1];
    cr_expect_str_eq(first->label, "2");
    cr_expect(first->submit_time == 5010 && first->run_seconds == 30 && first->limit_seconds == 30);
    cr_expect(first->cpus == 4 && first->user == NO_NAME);
    cr_expect_eq(second->run_seconds, 60, "a job ends at its limit");
    cr_expect_str_eq(text_of(second->user), "7");
    const uint32_t skipped[SKIP_CAUSES] = {[SKIP_NEVER_RAN] = 1,
                                           [SKIP_NO_CPUS] = 1,
                                           [SKIP_NO_SUBMIT_TIME] = 1,
                                           [SKIP_TOO_LARGE] = 1,
                                           [SKIP_PART_OF_JOB] = 1};
    cr_expect_arr_eq(workload.skipped, skipped, sizeof skipped);
}

Test(swf, an_unreadable_line_is_named_and_stops_no_other)
{
    cr_assert(read_trace(SWF(1, 0, 5, 1, 5, 1) "\n1 2 3\n" SWF(2, 0, 5x, 1, 5, 1) SWF(
        3, 0, nan, 1, 5, 1) SWF(4, 1e99, 5, 1, 5, 1) SWF(5, 0, 5, 1, 5, 1)));
    cr_expect_eq(workload.job_count, 2);
    cr_expect_eq(workload.skipped[SKIP_UNREADABLE], 4);
    EXPECT_MENTION(workload.warnings.data, ":3: SWF has 18 fields");
    EXPECT_MENTION(workload.warnings.data, ":4: field 4 is \"5x\"");
}

Test(swf, reads_a_file_as_windows_saves_it)
{
    cr_assert(read_trace("\xEF\xBB\xBF; maxprocs:\t4\r\n\r\n"
                         "\t1\t0\t-1\t5\t3\t-1\t-1\t-1\t9\t-1\t1\t1\t1\t-1\t1\t-1\t-1\t-1 \r\n"));
    cr_expect(workload.header_cpus == 4 && workload.job_count == 1 && workload.jobs[0].cpus == 3);
}

Test(lines, a_gzipped_file_must_be_whole)
{
    const char *path = file_with("", 0);
    gzFile file = gzopen(path, "wb");
    for (int i = 0; i < 1000; i++)
        gzprintf(file, "%d %d -1 5 1 -1 -1 -1 5 -1 1 1 1 -1 1 -1 -1 -1\n", i + 1, i * i);
    gzclose(file);
    cr_assert(read_trace_file(path));
    cr_expect_eq(workload.job_count, 1000);
    cr_assert_eq(truncate(path, 2000), 0);
    cr_expect_not(read_trace_file(path));
    EXPECT_MENTION(error.data, "cut short");
}

Test(lines, what_is_not_a_trace_is_refused_with_the_cause)
{
    cr_expect_not(read_trace_file("/no/such/file"));
    EXPECT_MENTION(error.data, "/no/such/file: No such file");
    cr_expect_not(read_trace("\n\n"));
    EXPECT_MENTION(error.data, "empty");
    cr_expect_not(read_trace_file(file_with("\xFF\xFE;\0 \0", 6)));
    EXPECT_MENTION(error.data, "UTF-16");
    cr_expect_not(read_trace("; one\r; two\r"));
    EXPECT_MENTION(error.data, "carriage return");
    cr_expect_not(read_trace("JobID    JobName  Partition\n"));
    EXPECT_MENTION(error.data, "--parsable2");
    cr_expect_not(read_trace("JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n"));
    EXPECT_MENTION(error.data, ":1: the first line names no Submit column");
    cr_expect_not(read_trace("$ sacct -P | tee history\nJobID|Submit|Elapsed|Timelimit|NCPUS\n"));
    EXPECT_MENTION(error.data, ":1: the first line is not sacct's heading");
    char *long_line = memset(xcalloc(LONGEST_LINE_BYTES + 10, 1), '1', LONGEST_LINE_BYTES + 9);
    cr_expect_not(read_trace(long_line));
    EXPECT_MENTION(error.data, "longer than");
    free(long_line);
}

#define SACCT_HEADING                                                                              \
    "JobID|User|Account|Partition|QOS|Submit|Eligible|Start|End|Elapsed|Timelimit|AllocTRES|"      \
    "Constraints\n"

Test(sacct, reads_a_history)
{
    cr_assert(read_trace(SACCT_HEADING
                         "7_1|ann|bio|gpu|high|2024-01-01T00:00:00|2024-01-01T00:01:40|2024-01-"
                         "01T01:00:00|2024-01-02T02:00:00|1-01:00:00|2-00:00:00|"
                         "billing=6,cpu=6,gres/gpu:a100=4,gres/gpu=4,mem=12G,node=2|intel|amd\n"
                         "7_1.batch||bio|||2024-01-01T01:00:00|2024-01-01T01:00:00|2024-01-01T01:"
                         "00:00|2024-01-02T02:00:00|1-01:00:00||cpu=3|\n"
                         "8|bob|bio|gpu|high|2024-01-01T00:00:00|Unknown|None|2024-01-01T00:00:09|"
                         "00:00:00|UNLIMITED||\n" SACCT_HEADING
                         "9|bob|bio|gpu|high|2024-01-01T00:00:00|Unknown|2024-01-01T00:00:09|"
                         "Unknown|00:10:00|UNLIMITED|cpu=1|\n"
                         "10|bob|bio|gpu|high|yesterday|Unknown|None|None|00:10:00|10:00|cpu=1|\n"
                         "11|bob\n||||||||||||\n"));
    cr_assert_eq(workload.job_count, 1);
    const struct trace_job *job = &workload.jobs[0];
    cr_expect_str_eq(job->label, "7_1");
    cr_expect_eq(job->submit_time, 1704067200 + 100, "it arrives when it is eligible");
    cr_expect(job->run_seconds == 90000 && job->limit_seconds == 172800);
    cr_expect(job->cpus == 6 && job->nodes == 2 && job->memory_per_cpu_mb == 2048);
    cr_expect_eq(job->gpus, 4);
    cr_expect_str_eq(text_of(job->constraint), "intel|amd");
    cr_expect_str_eq(text_of(job->qos), "high");
    const uint32_t skipped[SKIP_CAUSES] = {
        [SKIP_PART_OF_JOB] = 1, [SKIP_NEVER_RAN] = 1, [SKIP_UNFINISHED] = 1, [SKIP_UNREADABLE] = 2};
    cr_expect_arr_eq(workload.skipped, skipped, sizeof skipped);
    EXPECT_MENTION(workload.warnings.data, ":7: Submit is \"yesterday\"");
}

Test(sacct, takes_other_columns_in_any_order_and_case)
{
    cr_assert(
        read_trace("ncpus|JOBNAME|End|Start|Submit|timelimitraw|ReqMem|NNodes|JobIDRaw|Suspended|\n"
                   "4|a|b|1700000500|1700000100|1700000000|10|500Mc|1|5|00:01:00|\n"
                   "4|c|1700000500|1700000100|1700000001|Partition_Limit|2Gn|2|6|00:00:00|\n"));
    cr_assert_eq(workload.job_count, 2);
    cr_expect(workload.jobs[0].run_seconds == 340 && workload.jobs[0].limit_seconds == 600);
    cr_expect_eq(workload.jobs[0].memory_per_cpu_mb, 500);
    cr_expect(workload.jobs[1].memory_per_node_mb == 2048 &&
              workload.jobs[1].memory_per_cpu_mb == 0);
    cr_assert(use_slurm_conf(
        "NodeName=n[1-2] CPUs=4\nPartitionName=p Nodes=ALL Default=YES MaxTime=30\n"));
    cr_expect_eq(workload.jobs[1].limit_seconds, 1800);
}

Test(sacct, a_bar_that_could_shift_a_column_is_not_guessed_at)
{
    cr_assert(read_trace("JobID|JobName|NCPUS|Comment|Submit|Elapsed|Timelimit\n"
                         "1|a|64|1|c|1700000000|10:00|20:00\n"));
    cr_expect_eq(workload.skipped[SKIP_UNREADABLE], 1);
}

#define WIDE_HEADING                                                                               \
    "AdminComment|AllocCPUS|Comment|Constraints|Container|Elapsed|JobID|JobName|State|Submit|"     \
    "SubmitLine|Suspended|SystemComment|Timelimit|TimelimitRaw|User|WorkDir\n"
#define WIDE_RECORD(id, comment, constraint, name, submit_line, folder)                            \
    "|4|" comment "|" constraint "||00:10:00|" #id "|" name                                        \
    "|COMPLETED|2024-01-01T00:00:00|" submit_line "|00:00:00||01:00:00|60|ann|" folder "\n"

Test(sacct, bars_and_line_breaks_in_free_text_lose_no_job)
{
    static const char *const records[][2] = {
        {WIDE_RECORD(1, "", "a|b", "x", "sbatch -C a|b x.sh", "/home"), "a|b"},
        {WIDE_RECORD(2, "", "[a|b|c]&d", "x|7|y", "sbatch --wrap=a || b | c", "/a|b"), "[a|b|c]&d"},
        {WIDE_RECORD(3, "", "a", "x", "sbatch --wrap=a\n\n# b | c\n|\nd", "/home"), "a"},
        {WIDE_RECORD(4, "", "a|b", "x", "sbatch --wrap=a|b|c|d|e|f\ng", "/home"), "a|b"},
        {WIDE_RECORD(5, "one\ntwo|three", "", "x", "sbatch", "/home"), ""},
        {WIDE_RECORD(6, "a note", "a", "|x|", "sbatch", "/home/two\nlines"), "a"},
    };
    struct text all = {0};
    text_add(&all, WIDE_HEADING);
    for (size_t i = 0; i < COUNT_OF(records); i++)
        text_add(&all, records[i][0]);
    cr_assert(read_trace(all.data));
    cr_assert_eq(workload.job_count, COUNT_OF(records), "%s", workload.warnings.data);
    cr_expect_eq(workload.skipped[SKIP_UNREADABLE], 0, "%s", workload.warnings.data);
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        const struct trace_job *job = &workload.jobs[i];
        cr_expect(job->label[0] == (char)('1' + i) && job->cpus == 4 && job->run_seconds == 600 &&
                  job->limit_seconds == 3600 && !strcmp(text_of(job->user), "ann"));
        cr_expect_str_eq(text_of(job->constraint), records[i][1]);
    }
    free(all.data);
}

Test(sacct, a_record_that_is_cut_short_or_ambiguous_costs_no_other)
{
    cr_assert(read_trace(
        WIDE_HEADING "|4||||00:10:00|1|x|COMPLETED|2024-01-01T00:00:00|sbat\n" WIDE_RECORD(
            2, "", "", "x", "sbatch", "/home") WIDE_RECORD(3, "note", "a|b", "x", "sbatch", "/home")
            WIDE_RECORD(4, "", "", "x", "sbatch\nx", "/home")));
    cr_assert_eq(workload.job_count, 2);
    cr_expect(*workload.jobs[0].label == '2' && *workload.jobs[1].label == '4');
    EXPECT_MENTION(workload.warnings.data, ":2: 11 columns");
    EXPECT_MENTION(workload.warnings.data, ":4: a | in its text could belong to more than one");
}

Test(sacct, quotes_around_cells_or_lines_are_not_part_of_them)
{
    static const char *const files[] = {
        "\"JobID\"|\"Submit\"|\"Elapsed\"|\"Timelimit\"|\"NCPUS\"|\"Constraints\"\r\n"
        "\"1\"|1700000000|\"10:00\"|\"20:00\"|2|\"a|b\"\r\n",
        "\"Submit|JobID|Elapsed|Timelimit|NCPUS|Constraints\"\n1700000000|1|10:00|20:00|2|a|b\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        cr_assert(read_trace(files[i]), "%s", error.data);
        cr_assert(workload.job_count == 1 && workload.jobs[0].cpus == 2);
        cr_expect_str_eq(text_of(workload.jobs[0].constraint), "a|b");
    }
}

Test(sacct, a_job_with_several_partitions_runs_in_any_of_them)
{
    static const char history[] = "JobID|Partition|Submit|Elapsed|Timelimit|NCPUS\n"
                                  "1|batch|1700000000|10:00|20:00|1\n"
                                  "2|batch,gpu|1700000000|10:00|20:00|1\n"
                                  "3|gone,gpu|1700000000|10:00|Partition_Limit|1\n"
                                  "4|gone,lost|1700000000|10:00|20:00|1\n";
    cr_assert(read_trace(history));
    cr_assert(use_slurm_conf("NodeName=n[1-2] CPUs=1\nPartitionName=batch Nodes=n1\n"
                             "PartitionName=gpu Nodes=n2 MaxTime=30\n"));
    cr_assert(workload.job_count == 3 && workload.skipped[SKIP_UNKNOWN_PARTITION] == 1);
    cr_expect_eq(workload.jobs[2].limit_seconds, 1800);
    run_policy("");
    cr_expect(start_of(1) == start_of(0) && start_of(2) == start_of(0) + 600);

    cr_assert(read_trace(history));
    use_pool(4);
    run_policy("");
    cr_expect_eq(figure(FIGURE_JOBS), 4);
}

Test(slurm_conf, gives_nodes_and_partitions)
{
    const char nodes[] = "NodeName=g1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 "
                         "Gres=gpu:a100:2,nic Features=fast\n";
    char *text = xasprintf(
        "ClusterName=x # NodeName=none\r\n"
        "partitionname=DEFAULT maxtime=1-00 \r\n"
        "PartitionName=small Nodes=n[1-2],quick \\\r\n  OverSubscribe=EXCLUSIVE MaxNodes=2\r\n"
        "PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE\r\n"
        "NodeSet=quick Feature=fast\r\n"
        "NodeName=DEFAULT RealMemory=4000\r\n"
        "NodeName=n[1-3]\tCPUs = 4 Reason=\"two words\"\r\n"
        "NodeName=spare Procs=4 State=FUTURE\r\ninclude %s\r\n",
        file_with(nodes, strlen(nodes)));
    read_trace(SWF(1, 0, 5, 1, 5, 1));
    cr_assert(use_slurm_conf(text), "%s", error.data);
    free(text);
    const struct snapshot *snapshot = cluster.snapshot;
    cr_assert(snapshot->node_count == 5 && snapshot->partition_count == 2);
    cr_expect_eq(cluster.cpus, 3 * 4 + 16);
    cr_expect(snapshot->nodes[4].threads_per_core == 2 && snapshot->nodes[4].memory_mb == 4000);
    cr_expect_str_eq(text_of(snapshot->nodes[4].gres), "gpu:a100:2,nic:1");
    const struct partition *small = &snapshot->partitions[0];
    cr_expect(small->exclusive && small->max_nodes == 2 && small->max_seconds == 86400);
    cr_expect(small->node_count == 3 && small->nodes[2] == 4);
    cr_expect_eq(snapshot->partitions[1].max_seconds, 0);
    cr_expect_str_eq(text_of(workload.jobs[0].partition), "all");
}

Test(slurm_conf, names_the_line_at_fault)
{
    static const char *const cases[][2] = {
        {"ClusterName=x\n", "no NodeName line"},
        {"\nNodeName=n1 CPUs=four\n", ":2: CPUs=four is not a count"},
        {"NodeName=n[1-999999999]\n", ":1: \"n[1-999999999]\""},
        {"NodeName=n1 CPUs\n", ":1: expected KEY=value"},
        {"NodeName=n1\nNodeName=n1\n", "node n1 is defined twice"},
        {"NodeName=n1\nPartitionName=p Nodes=n2\n", ":2: no NodeName line defines n2"},
        {"NodeName=n1\nPartitionName=p Nodes=n1 MaxTime=soon\n", ":2: MaxTime=soon"},
        {"Include /no/such.conf\n", "/no/such.conf: No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        read_trace(SWF(1, 0, 5, 1, 5, 1));
        cr_expect_not(use_slurm_conf(cases[i][0]));
        EXPECT_MENTION(error.data, cases[i][1]);
    }
}
