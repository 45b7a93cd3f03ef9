#include <stdlib.h>

#include "unit/wikisim/support.h"
#include "wikisim/site/history.h"
#include "wikisim/site/share_tree.h"
#include "wikisim/site/site_report.h"
#include "wikisim/site/slurm_model.h"

#define HEADING "JobID|User|Account|QOS|Submit|Start|ElapsedRaw|Timelimit|NCPUS|NNodes\n"
#define NODES(count, cpus)                                                                         \
    "ClusterName=c\nNodeName=n[1-" #count "] CPUs=" #cpus                                          \
    "\nPartitionName=p Nodes=ALL Default=YES\n"
/* Accounts a and b have 3 shares and 1. ann and bob are in a, and cat is in b. */
#define TREE(bobs_limits)                                                                          \
    "c|root||||1||||||||||\r\n"                                                                    \
    "other|root||||1||||||||||\n"                                                                  \
    "c|a|||root|3||||||||||\n"                                                                     \
    "c|a|ann|||1||||||||||\n"                                                                      \
    "c|a|bob|||1||" bobs_limits "\n"                                                               \
    "c|b|||root|1||||||||||\n"                                                                     \
    "c|b|cat|||1||||||||||\n"

enum {
    ANN = 2,
    BOB = 3,
    CAT = 5,
};

static struct site site;

static void use_site(const char *history, const char *slurm_conf, const char *associations)
{
    char *table = xstrdup(associations), qos[] = "normal|0|1.0|\nhigh|10|2.0|NoReserve\n";
    cr_assert(read_trace(history) && use_slurm_conf(slurm_conf), "%s", error.data);
    cr_assert(site_read_slurm_conf(&site, cluster.snapshot,
                                   file_with(slurm_conf, strlen(slurm_conf)), &error));
    site_read_associations(&site, cluster.snapshot, table);
    site_read_qos(&site, cluster.snapshot, qos);
    free(table);
}

static void run_site(bool as_slurm)
{
    struct slurmctld_model *model =
        slurm_model_create(&site, cluster.snapshot, &workload, as_slurm);
    run_config(config_parse("empty", ""),
               (struct simulation_options){.check = true, .slurmctld = model});
    slurm_model_destroy(model);
}

Test(site, limits_are_read_in_the_planners_units_and_budgets_are_named_as_left_out)
{
    use_site(HEADING "1|bob|a|normal|600|600|5|1:00|1|1\n", NODES(1, 4),
             TREE("2|cpu=8,mem=4G,gres/gpu=1||cpu=99||1-00:00:00|||"));
    const struct accounting *accounting = &cluster.snapshot->accounting;
    cr_assert_eq(accounting->association_count, 6);
    cr_expect_str_eq(text_of(accounting->associations[BOB].limits),
                     "GrpJobs=2,GrpTRES.cpu=8,GrpTRES.mem=4096,GrpTRES.gres/gpu=1,MaxWall=1440");
    cr_expect(accounting->associations[BOB].parent_id == 2 &&
              accounting->associations[1].parent_id == 1);
    cr_expect(accounting->qos[1].usage_factor == 2 &&
              accounting->qos[1].flags == SLURM_QOS_NO_RESERVE);
    cr_assert_eq(site.not_modelled_count, 1);
    EXPECT_MENTION(site.not_modelled[0], "GrpTRESMins");
}

Test(site, fair_tree_ranks_by_the_account_first_and_the_classic_formula_does_not)
{
    use_site(HEADING "1|bob|a|normal|600|600|5|1:00|1|1\n", NODES(1, 4), TREE(""));
    struct share_tree *tree = share_tree_create(&cluster.snapshot->accounting);
    struct priority_settings settings = {.uses_fair_tree = true};
    share_tree_update(tree, &settings);
    cr_expect(share_tree_factor(tree, ANN) == 1 && share_tree_factor(tree, CAT) == 1);

    /* a has used 80% on 75% of the shares, so even bob, who has used nothing, is behind cat. */
    share_tree_charge(tree, ANN, 80);
    share_tree_charge(tree, CAT, 20);
    share_tree_update(tree, &settings);
    cr_expect(share_tree_factor(tree, CAT) == 1 && share_tree_factor(tree, BOB) == 2.0 / 3 &&
              share_tree_factor(tree, ANN) == 1.0 / 3);

    settings.uses_fair_tree = false;
    share_tree_update(tree, &settings);
    cr_expect_float_eq(share_tree_factor(tree, BOB), 0.47742, 1e-4); /* 2^-(0.4 / 0.375) */
    cr_expect_float_eq(share_tree_factor(tree, CAT), 0.57435, 1e-4); /* 2^-(0.2 / 0.25) */
    share_tree_destroy(tree);
}

#define THREE_USERS                                                                                \
    HEADING "1|ann|a|normal|600|600|1000|20:00|4|1\n2|ann|a|normal|601|1600|100|20:00|4|1\n"       \
            "3|bob|a|high|602|1700|100|20:00|4|1\n4|cat|b|normal|603|1800|100|20:00|4|1\n"

Test(site, fairshare_puts_the_user_who_has_run_last)
{
    use_site(THREE_USERS, NODES(1, 4) "PriorityWeightFairshare=1000\n", TREE(""));
    run_site(true);
    cr_expect(start_of(3) == 1600 && start_of(2) == 1700 && start_of(1) == 1800);
}

Test(site, a_qos_outweighs_age_if_its_weight_says_so)
{
    use_site(THREE_USERS, NODES(1, 4) "PriorityWeightQOS=1000 PriorityWeightAge=10\n", TREE(""));
    run_site(true);
    cr_expect(start_of(2) == 1600 && start_of(1) == 1700 && start_of(3) == 1800);
}

Test(site, an_enforced_limit_holds_a_job_back)
{
    use_site(HEADING "1|bob|a|normal|600|600|50|1:00|1|1\n2|bob|a|normal|600|650|50|1:00|1|1\n",
             NODES(1, 4) "AccountingStorageEnforce=limits\n", TREE("1||||||||"));
    run_site(true);
    cr_expect(start_of(0) == 600 && start_of(1) == 650);
}

/* Job 2 reserves three CPUs from 1200. Job 3 ends before that, and job 4 fits beside it. */
#define BACKFILL                                                                                   \
    HEADING "1|ann|a|normal|600|600|600|10:00|2|1\n2|ann|a|normal|601|1200|600|10:00|3|1\n"        \
            "3|bob|a|normal|602|630|60|1:00|1|1\n4|bob|a|normal|603|1200|60|60:00|1|1\n"

Test(site, slurm_backfills_in_cycles_and_not_beside_a_reserved_job)
{
    use_site(BACKFILL, NODES(1, 4), TREE(""));
    run_site(true);
    cr_expect(start_of(1) == 1200 && start_of(2) == 630 && start_of(3) == 1200);
    run_site(false);
    cr_expect(start_of(1) == 1200 && start_of(2) == 602 && start_of(3) == 603);
}

Test(site, slurm_backfills_nothing_behind_bf_max_job_test)
{
    use_site(BACKFILL, NODES(1, 4) "SchedulerParameters=bf_max_job_test=1\n", TREE(""));
    run_site(true);
    cr_expect_eq(start_of(2), 1200);
}

/* Job 3 reserves the node of job 1. Job 4 would fit beside both, but must go beside job 2. */
Test(site, slurm_backfills_on_another_node_than_the_reserved_one)
{
    use_site(HEADING "1|ann|a|normal|600|600|600|10:00|2|1\n2|ann|a|normal|600|600|900|15:00|3|1\n"
                     "3|ann|a|normal|601|1200|600|10:00|3|1\n4|bob|a|normal|602|630|60|60:00|1|1\n",
             NODES(2, 4), TREE(""));
    run_site(true);
    cr_expect(start_of(2) == 1200 && start_of(3) == 630);
}

Test(site, a_job_that_waits_in_one_partition_delays_none_in_another)
{
    use_site("JobID|Partition|Submit|Start|ElapsedRaw|Timelimit|NCPUS\n"
             "1|p|600|600|600|10:00|4\n2|p|601|1200|60|10:00|4\n3|q|602|602|60|10:00|4\n",
             "NodeName=n[1-2] CPUs=4\nPartitionName=p Nodes=n1\nPartitionName=q Nodes=n2\n", "");
    run_site(true);
    cr_expect(start_of(1) == 1200 && start_of(2) == 602);
}

Test(site, a_flood_of_equal_jobs_needs_fewer_passes_and_gets_the_same_starts)
{
    static const char *const owners[] = {"ann|a", "bob|a", "cat|b"};
    unsigned seed = 1;
    struct text trace = {0};
    text_add(&trace, HEADING);
    for (int job = 1, time = 600; job <= 150; job++, time += rand_r(&seed) % 3 * 7)
        text_addf(&trace, "%d|%s|normal|%d|%d|%d|20:00|%d|1\n", job, owners[job / 20 % 3], time,
                  time, 1 + rand_r(&seed) % 900, 1 + job / 20 % 3);
    use_site(trace.data,
             NODES(2, 4) "PriorityWeightFairshare=1000 PriorityWeightAge=1000 PriorityMaxAge=60\n",
             TREE(""));
    free(trace.data);
    for (int as_slurm = 0; as_slurm < 2; as_slurm++) {
        struct simulation runs[2];
        for (int hides = 0; hides < 2; hides++) {
            struct slurmctld_model *model =
                slurm_model_create(&site, cluster.snapshot, &workload, as_slurm);
            run_config(config_load(SOURCE_DIR "/conf/recommended.conf"),
                       (struct simulation_options){.check = !hides, .slurmctld = model});
            slurm_model_destroy(model);
            runs[hides] = result.simulation;
            result.simulation = (struct simulation){0};
        }
        cr_expect(as_slurm || runs[1].passes < runs[0].passes);
        for (uint32_t job = 0; job < workload.job_count; job++)
            cr_assert_eq(runs[1].outcomes[job].start_time, runs[0].outcomes[job].start_time,
                         "job %u, as Slurm: %d", job, as_slurm);
        simulation_clear(&runs[0]);
        simulation_clear(&runs[1]);
    }
}

Test(site, the_report_compares_the_waits_and_keeps_names_as_text)
{
    use_site(BACKFILL "5|<b>|a&b|normal|604|1800|60|60:00|4|1\n", NODES(1, 4), TREE(""));
    struct result results[3] = {{.name = "real"}, {.name = "slurm"}, {.name = "ours"}};
    cr_assert(history_as_simulation(&results[RESULT_REAL].simulation, &workload));
    for (int i = RESULT_SLURM; i <= RESULT_FIRST_POLICY; i++) {
        run_site(i == RESULT_SLURM);
        results[i].simulation = result.simulation;
        result.simulation = (struct simulation){0};
    }
    for (int i = 0; i < 3; i++)
        summarize(&results[i].summary, &results[i].simulation, &workload, &cluster);
    cr_expect_eq(results[RESULT_REAL].summary.all.figures[FIGURE_MEAN_WAIT],
                 (599 + 28 + 597 + 1196) / 5.0);
    char *html = NULL;
    size_t length;
    FILE *out = open_memstream(&html, &length);
    site_report_html(&(struct report){"", &workload, &cluster, results, 3, 0}, &site, out);
    fclose(out);
    EXPECT_MENTION(html, "the mean wait is 26% shorter");
    EXPECT_MENTION(html, "The two are close");
    EXPECT_MENTION(html, "<th>a&amp;b</th>");
    cr_expect(html && !strstr(html, "<b>"));
    free(html);
}
