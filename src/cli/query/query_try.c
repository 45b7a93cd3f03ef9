/* query_try.c - wikiquery try: sbatch's options, and a script's #SBATCH lines, as a trial job. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/text_file.h>

#include "cli/common/commands.h"
#include "cli/common/default_user.h"
#include "cli/common/job_text.h"
#include "cli/common/terminal.h"
#include "cli/common/time_parse.h"

#define BLANKS " \t"
#define FIRST_UNWEIGHED "array"

enum {
    MOST_SCRIPT_BYTES = 4 << 20
};

static const struct option_spec options[] = {
    {"nodes", 'N', "N[-M]", "number of nodes, or a range"},
    {"ntasks", 'n', "N", "number of tasks"},
    {"cpus-per-task", 'c', "N", "CPUs for each task"},
    {"ntasks-per-node", 0, "N", "tasks on each node"},
    {"ntasks-per-core", 0, "N", "most tasks on a core"},
    {"threads-per-core", 0, "N", "threads to use on each core"},
    {"mincpus", 0, "N", "least CPUs on each node"},
    {"time", 't', "TIME", "time limit: minutes, H:M:S or D-H:M:S"},
    {"mem", 0, "SIZE", "memory on each node: MB, or 4G"},
    {"mem-per-cpu", 0, "SIZE", "memory for each CPU"},
    {"tmp", 0, "SIZE", "temporary disk on each node"},
    {"gres", 0, "LIST", "GRES on each node: gpu:a100:2"},
    {"gpus", 'G', "[TYPE:]N", "GPUs in all"},
    {"gpus-per-node", 0, "[TYPE:]N", "GPUs on each node"},
    {"gpus-per-task", 0, "[TYPE:]N", "GPUs for each task"},
    {"partition", 'p', "LIST", "partitions"},
    {"constraint", 'C', "FEATURES", "node features, with & and |"},
    {"nodelist", 'w', "LIST", "nodes that it must have"},
    {"exclude", 'x', "LIST", "nodes that it must not have"},
    {"exclusive", 0, "[=user]", "share no node"},
    {"contiguous", 0, NULL, "adjacent nodes"},
    {"spread-job", 0, NULL, "as many nodes as it can get"},
    {"licenses", 'L', "LIST", "licenses"},
    {"reservation", 0, "NAME", "reservation"},
    {"account", 'A', "NAME", "account"},
    {"qos", 'q', "NAME", "QOS"},
    {"begin", 'b', "TIME", "earliest start"},
    {"nice", 0, "[=N]", "lower its priority"},
    {"uid", 0, "USER", "ask for this user instead of you"},
    {"gid", 0, "GROUP", "ask for this group"},
    {"verbose", 'v', NULL, "name the nodes that cannot run the job now"},
    {"tasks-per-node", 0, "N", NULL},
    /* These have no bearing on where or when a job starts. */
    {"job-name", 'J', "", NULL},
    {"output", 'o', "", NULL},
    {"error", 'e', "", NULL},
    {"input", 'i', "", NULL},
    {"chdir", 'D', "", NULL},
    {"wrap", 0, "", NULL},
    {"export", 0, "", NULL},
    {"comment", 0, "", NULL},
    {"mail-type", 0, "", NULL},
    {"mail-user", 0, "", NULL},
    {"open-mode", 0, "", NULL},
    {"signal", 0, "", NULL},
    {"wckey", 0, "", NULL},
    {"distribution", 'm', "", NULL},
    {"mem-bind", 0, "", NULL},
    {"requeue", 0, NULL, NULL},
    {"no-requeue", 0, NULL, NULL},
    {"no-kill", 'k', "[", NULL},
    {"parsable", 0, NULL, NULL},
    {"quiet", 'Q', NULL, NULL},
    {"wait", 'W', NULL, NULL},
    {"test-only", 0, NULL, NULL},
    {"get-user-env", 0, "[", NULL},
    /* These have, and are left out with a warning. */
    {FIRST_UNWEIGHED, 'a', "", NULL},
    {"dependency", 'd', "", NULL},
    {"hold", 'H', NULL, NULL},
    {"deadline", 0, "", NULL},
    {"time-min", 0, "", NULL},
    {"hint", 0, "", NULL},
    {"oversubscribe", 's', NULL, NULL},
    {"overcommit", 'O', NULL, NULL},
    {"switches", 0, "", NULL},
    {"cpus-per-gpu", 0, "", NULL},
    {"mem-per-gpu", 0, "", NULL},
    {"ntasks-per-socket", 0, "", NULL},
    {"sockets-per-node", 0, "", NULL},
    {"cores-per-socket", 0, "", NULL},
    {0},
};

static void warn_of_unweighed_options(const struct call *call)
{
    bool unweighed = false;
    for (const struct option_spec *option = options; option->name; option++) {
        unweighed |= strcmp(option->name, FIRST_UNWEIGHED) == 0;
        if (unweighed && option_given(call, option->name))
            print_error("--%s is not taken into account", option->name);
    }
}

/* Cuts the next word out of `*line`, with quotes removed. NULL at the end or at a comment. */
static char *next_word(char **line)
{
    char *from = *line + strspn(*line, BLANKS), *word = from, *to = from;
    if (!*from || *from == '#')
        return NULL;
    for (char quote = 0; *from && (quote || !strchr(BLANKS, *from)); from++) {
        if (*from == quote)
            quote = 0;
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else
            *to++ = *from;
    }
    *line = from + (*from != 0);
    *to = 0;
    return word;
}

static char *read_script(const char *path)
{
    char *text = text_file_read(path, MOST_SCRIPT_BYTES);
    if (!text)
        fail("cannot read the batch script %s: %s", path, text_file_problem(errno));
    return text;
}

/* As sbatch reads them: up to the first command, and overruled by the command line. */
static void add_script_options(struct call *call, char *script)
{
    static const char mark[] = "#SBATCH";
    char **words = NULL;
    size_t count = 0;
    *APPEND(words, count) = script;
    for (char *line; (line = text_file_next_line(&script));) {
        char first = line[strspn(line, BLANKS)];
        if (first && first != '#')
            break;
        if (strncmp(line, mark, strlen(mark)) != 0)
            continue;
        line += strlen(mark);
        for (char *word; (word = next_word(&line));)
            *APPEND(words, count) = word;
    }
    call_add_defaults(call, (int)count, words);
    free(words);
}

static void add_counts(json_t *request, const struct call *call)
{
    static const char *const keys[][2] = {
        {"ntasks", "tasks"},
        {"cpus-per-task", "cpus_per_task"},
        {"tasks-per-node", "tasks_per_node"},
        {"ntasks-per-node", "tasks_per_node"},
        {"ntasks-per-core", "tasks_per_core"},
        {"threads-per-core", "threads_per_core"},
        {"mincpus", "min_cpus_per_node"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        request_number(request, keys[i][1], option_number(call, keys[i][0], 1, INT32_MAX));

    if (!option_given(call, "nodes"))
        return;
    char *range = xstrdup(option_text(call, "nodes")), *second = range;
    int64_t least = number_or_exit(strsep(&second, "-"), "--nodes", 1, INT32_MAX);
    int64_t most = second ? number_or_exit(second, "the end of --nodes", least, INT32_MAX) : least;
    free(range);
    /* sbatch too gives no node that would have no task. */
    int64_t tasks = integer_at(request, "tasks");
    if (tasks && tasks < least)
        least = most = tasks;
    request_number(request, "min_nodes", least);
    request_number(request, "max_nodes", most);
}

static int64_t option_megabytes(const struct call *call, const char *name)
{
    const char *text = option_text(call, name);
    int64_t megabytes = 0;
    if (text && !parse_megabytes(text, &megabytes))
        fail_usage("--%s: '%s' is not a size such as 500 (MB) or 4G", name, text);
    return megabytes;
}

static void add_sizes(json_t *request, const struct call *call)
{
    if (option_given(call, "mem") && option_given(call, "mem-per-cpu"))
        fail_usage("give only one of --mem and --mem-per-cpu");
    request_number(request, "memory_per_node_mb", option_megabytes(call, "mem"));
    request_flag(request, "all_memory",
                 option_given(call, "mem") && !option_megabytes(call, "mem"));
    request_number(request, "memory_per_cpu_mb", option_megabytes(call, "mem-per-cpu"));
    request_number(request, "disk_mb", option_megabytes(call, "tmp"));

    const char *limit = option_text(call, "time");
    int64_t seconds = 0;
    if (limit && !parse_sbatch_duration(limit, &seconds))
        fail_usage("--time: '%s' is not a time limit such as 30 (minutes), 1:00:00 or 2-12", limit);
    if (limit)
        request_number(request, "time_limit_seconds", seconds ? seconds : UNLIMITED_SECONDS);
    request_number(request, "begin_time", option_time(call, "begin", time(NULL)));
}

static void add_gres(json_t *request, const struct call *call)
{
    struct text per_node = {0}, per_task = {0}, per_job = {0};
    if (option_given(call, "gres"))
        text_addf(&per_node, ",%s", option_text(call, "gres"));
    if (option_given(call, "gpus-per-node"))
        text_addf(&per_node, ",gpu:%s", option_text(call, "gpus-per-node"));
    else if (option_given(call, "gpus-per-task"))
        text_addf(&per_task, "gpu:%s", option_text(call, "gpus-per-task"));
    const char *gpus = option_text(call, "gpus");
    if (gpus) {
        const char *colon = strrchr(gpus, ':');
        number_or_exit(colon ? colon + 1 : gpus, "--gpus", 1, INT32_MAX);
        text_addf(&per_job, "gpu:%s", gpus);
    }
    request_text(request, "gres_per_node", per_node.length ? per_node.data + 1 : NULL);
    request_text(request, "gres_per_task", per_task.data);
    request_text(request, "gres_per_job", per_job.data);
    free(per_node.data);
    free(per_task.data);
    free(per_job.data);
}

static void add_placement(json_t *request, const struct call *call)
{
    static const char *const same_names[] = {"partition",   "constraint", "licenses",
                                             "reservation", "account",    "qos"};
    for (size_t i = 0; i < COUNT_OF(same_names); i++)
        request_option(request, call, same_names[i]);
    request_text(request, "required_nodes", option_text(call, "nodelist"));
    request_text(request, "excluded_nodes", option_text(call, "exclude"));
    request_flag(request, "contiguous", option_given(call, "contiguous"));
    request_flag(request, "spread", option_given(call, "spread-job"));

    const char *exclusive = option_text(call, "exclusive"), *nice = option_text(call, "nice");
    if (exclusive && *exclusive && strcmp(exclusive, "user") != 0)
        fail_usage("--exclusive takes no value but 'user'");
    if (exclusive)
        request_flag(request, *exclusive ? "exclusive_user" : "exclusive", true);
    if (nice)
        request_number(request, "nice",
                       *nice ? option_number(call, "nice", -INT32_MAX, INT32_MAX) : 100);
}

static void print_trial(struct call *call, const json_t *trial)
{
    (void)call;
    char *asked = request_options_text(field(trial, "request"));
    print_field("Request", PLAIN, "%s%s%s", asked, *asked ? ", " : "",
                time_limit_phrase(trial).text);
    free(asked);
    print_outlook(trial);
}

static int run_try(struct call *call)
{
    char *script = call->operand_count ? read_script(call->operands[0]) : NULL;
    if (script)
        add_script_options(call, script);
    warn_of_unweighed_options(call);
    json_t *request = request_for("try");
    request_identity(request, option_text(call, "uid"), option_text(call, "gid"));
    request_flag(request, "name_nodes", option_given(call, "verbose"));
    add_counts(request, call);
    add_sizes(request, call);
    add_gres(request, call);
    add_placement(request, call);
    int status = show_answer(call, request, print_trial);
    free(script);
    return status;
}

const struct command query_try = {
    .name = "try",
    .operands = "[SCRIPT]",
    .summary = "show where and when a job would start, if submitted",
    .details = "The options are sbatch's own, and a SCRIPT's #SBATCH lines are read too. Those\n"
               "that do not affect scheduling, such as -J and -o, are accepted.\n"
               "\n"
               "Example:\n"
               "  wikiquery try -N2 -n5 -t 1:00:00\n",
    .options = options,
    .most_operands = ANY_NUMBER,
    .options_first = true,
    .run = run_try,
};
