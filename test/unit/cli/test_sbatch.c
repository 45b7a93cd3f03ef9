/* Batch scripts and sbatch's options. The cluster tests compare these with a real sbatch. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

#include "cli/common/json_fields.h"
#include "cli/sbatch/sbatch.h"

#define NOW INT64_C(1806148800) /* 2027-03-27T12:00:00 UTC */

static void use_utc(void)
{
    setenv("TZ", "UTC", 1);
    tzset();
}

TestSuite(sbatch, .init = use_utc);

/* `wanted` is the request, with ' for ". */
static void expect_request(struct sbatch_input input, const char *wanted)
{
    input.now = NOW;
    char *text = xstrdup(wanted);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *expected = json_loads(text, 0, NULL), *read = sbatch_read(&input);
    char *got = json_dumps(read, 0);
    cr_expect(json_equal(field(read, "request"), expected), "%s gives %s",
              input.script ? input.script : input.option_line, got);
    free(got);
    free(text);
    json_decref(expected);
    json_decref(read);
}

static void expect_said(const char *script, const char *key, const char *words)
{
    json_t *read = sbatch_read(&(struct sbatch_input){.script = script, .now = NOW});
    char *said = json_dumps(field(read, key), JSON_ENCODE_ANY);
    cr_expect(said && strstr(said, words), "%s gives %s", script, said ? said : "nothing");
    free(said);
    json_decref(read);
}

Test(sbatch, options_become_a_request)
{
    static const char *const cases[][2] = {
        {"--gpus-per-task 2 -n3", "{'gres_per_task':'gpu:2','tasks':3}"},
        {"-G 2 --gpu-bind=closest", "{'gres_per_job':'gpu:2'}"},
        {"--gpus-per-node=a:1,b:2 --gres=gres/fpga", "{'gres_per_node':'fpga,gpu:a:1,gpu:b:2'}"},
        {"--gres=none -G0", "{}"},
        {"--tres-per-task=cpu=2,gres/gpu:a=1", "{'cpus_per_task':2,'gres_per_task':'gpu:a:1'}"},
        {"--ntasks-per-tres 2 --gres-flags enforce-binding",
         "{'tasks_per_gpu':2,'enforce_binding':true}"},
        {"-N2-9:2", "{'node_counts':'2-9:2','min_nodes':2,'max_nodes':8}"},
        {"-N4-8 -n2", "{'tasks':2,'min_nodes':2,'max_nodes':2}"},
        {"-N2 -B 2:*:2", "{'sockets_per_node':2,'threads_per_core':2,'tasks':8,'min_nodes':2,"
                         "'max_nodes':2}"},
        {"--hint=nomultithread", "{'threads_per_core':1}"},
        {"--hint=nomultithread --ntasks-per-core=2", "{'tasks_per_core':2}"},
        {"-m arbitrary -w a,a,b", "{'required_nodes':'a,a,b','arbitrary':true,'tasks':3,"
                                  "'min_nodes':2}"},
        {"--switches=1@2", "{'switches':1,'switch_wait_seconds':120}"},
        {"--exclusive -sO", "{'oversubscribe':true,'overcommit':true}"},
        {"--part=a --mem 0 --nice", "{'partition':'a','all_memory':true,'nice':100}"},
        {"-t 1-0 --time-min 90:01 --signal=RB:USR1@60",
         "{'time_limit_seconds':86400,'min_time_limit_seconds':5460,'yield_seconds':60}"},
        {"--signal=B:USR1 --nice=-5", "{'nice':-5}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_request((struct sbatch_input){.option_line = cases[i][0]}, cases[i][1]);
}

Test(sbatch, times_are_written_as_for_slurm)
{
    static const struct {
        const char *text;
        int64_t from_now;
    } cases[] = {
        {"now+90", 90},        {"now+2hours", 7200},
        {"NOW+1week", 604800}, {"now-1minute", -60},
        {"teatime", 14400},    {"midnight", 43200},
        {"3:30PM", 12600},     {"11:00", 82800},
        {"tomorrow", 43200},   {"noon-tomorrow", 86400},
        {"03/28/27", 43200},   {"0328", 43200},
        {"03.28-1:00", 46800}, {"2027-03-28T01:00", 46800},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *line = xasprintf("--begin=%s", cases[i].text);
        char *wanted = xasprintf("{'begin_time':%lld}", (long long)(NOW + cases[i].from_now));
        expect_request((struct sbatch_input){.option_line = line}, wanted);
        free(line);
        free(wanted);
    }
}

Test(sbatch, a_script_is_read_up_to_its_first_command)
{
    expect_request((struct sbatch_input){.script =
                                             "\xEF\xBB\xBF#!/bin/sh\r\n\r\n#SBATCH\t-n 2#two\r\n"
                                             "  # a remark\n##SBATCH -c9\n#SBATCH -J 'a b' -p\n"
                                             "#SBATCH x\\ y -C \"a|b\" # -t 5\n#SBATCH -n3\n"
                                             "true\n#SBATCH -c2"},
                   "{'tasks':3,'partition':'x y','constraint':'a|b'}");
    expect_said("true\n#SBATCH -c2", "warnings", "line 2, which comes after a command");
    expect_said(" #SBATCH -c2", "warnings", "line 1, which is indented");
    expect_said("#SBATCH -d afterok:1", "warnings", "--dependency is not taken into account");
}

Test(sbatch, each_component_has_its_own_options_and_inherits_some)
{
    expect_request((struct sbatch_input){.script = "#SBATCH -n1 -t2 -p a --mem=5\n#SBATCH hetjob\n"
                                                   "#SBATCH -n2 --mem-per-cpu=7",
                                         .option_line = "-c3 : -n4 : -A b"},
                   "{'tasks':1,'cpus_per_task':3,'time_limit_seconds':120,'partition':'a',"
                   "'memory_per_node_mb':5,'later_components':["
                   "{'tasks':4,'time_limit_seconds':120,'memory_per_cpu_mb':7},"
                   "{'account':'b','time_limit_seconds':120}]}");
    expect_said("#SBATCH -n1\n#SBATCH hetjob\n#SBATCH --nosuch", "error", "no option --nosuch");
    char *operands[] = {":", "-n", "2", ":", "-N1", "job.sh", ":", NULL};
    cr_expect_eq(sbatch_count_later_words(operands), 5);
}

Test(sbatch, the_command_line_overrules_the_environment_which_overrules_the_script)
{
    setenv("SBATCH_PARTITION", "b", 1);
    setenv("SBATCH_ACCOUNT", "b", 1);
    setenv("SBATCH_MEM_PER_CPU", "7", 1);
    struct sbatch_input input = {.script = "#SBATCH -p a -A a -q a --mem=9", .option_line = "-A c"};
    expect_request(input, "{'partition':'a','account':'c','qos':'a','memory_per_node_mb':9}");
    input.is_local = true;
    expect_request(input, "{'partition':'b','account':'c','qos':'a','memory_per_node_mb':9}");
}

Test(sbatch, directives_of_other_batch_systems_count_too)
{
    struct sbatch_input input = {.script = "#PBS -l nodes=2:ppn=4,walltime=1:00:00 -q a -j oe"};
    expect_request(input, "{'min_nodes':2,'max_nodes':2,'tasks':8,'partition':'a',"
                          "'time_limit_seconds':3600}");
    input.option_line = "--ignore-pbs";
    expect_request(input, "{}");
    expect_request((struct sbatch_input){.script = "#PBS -l select=2:ncpus=8:mpiprocs=2:mem=1gb"},
                   "{'min_nodes':2,'max_nodes':2,'min_cpus_per_node':8,'tasks_per_node':2,"
                   "'cpus_per_task':4,'memory_per_node_mb':1024}");
    expect_request((struct sbatch_input){.script = "#BSUB -cwd /tmp -n 2,4 -M 2048 -x"},
                   "{'tasks':4,'memory_per_cpu_mb':2,'exclusive':true}");
}

Test(sbatch, an_error_names_its_cause)
{
    static const char *const cases[][2] = {
        {"#SBATCH --ntask-per-node=2", "did you mean --ntasks-per-node?"},
        {"#SBATCH --gpu 2", "several options begin with --gpu"},
        {"#SBATCH -Z", "there is no option -Z"},
        {"#SBATCH -n", "-n needs a value"},
        {"#SBATCH --hold=1", "--hold takes no value"},
        {"#SBATCH -n 2 3", "'3' is not an option"},
        {"#SBATCH -J 'a", "line 1 of the script has a quote"},
        {"#SBATCH -n \033[2J", "not '\\\\x1"},
        {"#SBATCH -N 4-2", "--nodes must be a whole number from 4"},
        {"#SBATCH -p \xff", "not valid UTF-8"},
        {"#SBATCH --mem=1 --mem-per-gpu=1", "only one of --mem and --mem-per-gpu"},
        {"#SBATCH -b 02/30", "is not a time"},
        {"#SBATCH -t 5 --time-min 6", "longer than --time"},
        {"#SBATCH -F nodes.txt", "files are not read here"},
        {"#PBS -Y", "#PBS -Y is not an option"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_said(cases[i][0], "error", cases[i][1]);
}

Test(sbatch, any_mix_of_options_and_values_gives_a_request_or_an_error)
{
    static const char *const values[] = {"1",  "0",   "",     "-1", "2-4:2", "a:1,b",  "9999999999",
                                         "1k", "*:*", "R:1@", "\"", "now+",  "a[1-3]", "\xff"};
    size_t count = 0;
    while (sbatch_options[count].name)
        count++;
    if (!count)
        abort();
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        struct text script = {0};
        for (int i = rand_r(&seed) % 4; i >= 0; i--) {
            const char *name = sbatch_options[(size_t)rand_r(&seed) % count].name;
            text_addf(&script, "#SBATCH --%s=%s\n", name,
                      values[(size_t)rand_r(&seed) % COUNT_OF(values)]);
        }
        json_t *read = sbatch_read(&(struct sbatch_input){.script = script.data, .now = NOW});
        cr_assert(!field(read, "request") != !*text_at(read, "error"), "%s", script.data);
        json_decref(read);
        free(script.data);
    }
}
