/* sbatch_options.c - the table of sbatch's options, and how words and variables set them. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cli/sbatch/sbatch_reading.h"

enum {
    FIRST_CODE = 256 /* getopt's code for the first option that has no letter */
};

const struct option_spec sbatch_options[] = {
    {"nodes", 'N', "N[-M]", "number of nodes, a range or a list"},
    {"ntasks", 'n', "N", "number of tasks"},
    {"cpus-per-task", 'c', "N", "CPUs for each task"},
    {"ntasks-per-node", 0, "N", "tasks on each node"},
    {"time", 't', "TIME", "time limit: minutes, H:M:S or D-H:M:S"},
    {"time-min", 0, "TIME", "the shortest time limit that will do"},
    {"mem", 0, "SIZE", "memory on each node: MB, or 4G"},
    {"mem-per-cpu", 0, "SIZE", "memory for each CPU"},
    {"gres", 0, "LIST", "GRES on each node: gpu:a100:2"},
    {"gpus", 'G', "[TYPE:]N", "GPUs in all"},
    {"gpus-per-node", 0, "[TYPE:]N", "GPUs on each node"},
    {"gpus-per-task", 0, "[TYPE:]N", "GPUs for each task"},
    {"partition", 'p', "LIST", "partitions"},
    {"constraint", 'C', "FEATURES", "node features, with & and |"},
    {"nodelist", 'w', "LIST", "nodes that it must have"},
    {"exclude", 'x', "LIST", "nodes that it must not have"},
    {"exclusive", 0, "[=user]", "share no node"},
    {"licenses", 'L', "LIST", "licenses"},
    {"reservation", 0, "LIST", "reservations"},
    {"account", 'A', "NAME", "account"},
    {"qos", 'q', "NAME", "QOS"},
    {"begin", 'b', "TIME", "earliest start"},
    {"deadline", 0, "TIME", "latest end"},
    {"uid", 0, "USER", "ask for this user instead of you"},
    {"gid", 0, "GROUP", "ask for this group"},
    {"verbose", 'v', NULL, "name the nodes that cannot run the job now"},
    /* clang-format off */
    {"acctg-freq", 0, "", NULL},        {"array", 'a', "", NULL},
    {"autocomplete", 0, "", NULL},      {"batch", 0, "", NULL},
    {"bb", 0, "", NULL},                {"bbf", 0, "", NULL},
    {"chdir", 'D', "", NULL},           {"cluster", 0, "", NULL},
    {"cluster-constraint", 0, "", NULL}, {"clusters", 'M', "", NULL},
    {"comment", 0, "", NULL},           {"consolidate-segments", 0, NULL, NULL},
    {"container", 0, "", NULL},         {"container-id", 0, "", NULL},
    {"container-type", 0, "", NULL},    {"context", 0, "", NULL},
    {"contiguous", 0, NULL, NULL},      {"core-spec", 'S', "", NULL},
    {"cores-per-socket", 0, "", NULL},  {"cpu-freq", 0, "", NULL},
    {"cpus-per-gpu", 0, "", NULL},      {"delay-boot", 0, "", NULL},
    {"dependency", 'd', "", NULL},      {"distribution", 'm', "", NULL},
    {"error", 'e', "", NULL},           {"export", 0, "", NULL},
    {"export-file", 0, "", NULL},       {"external", 0, NULL, NULL},
    {"extra", 0, "", NULL},             {"extra-node-info", 'B', "", NULL},
    {"get-user-env", 0, "[", NULL},     {"gpu-bind", 0, "", NULL},
    {"gpu-freq", 0, "", NULL},          {"gpus-per-socket", 0, "", NULL},
    {"gres-flags", 0, "", NULL},        {"hint", 0, "", NULL},
    {"hold", 'H', NULL, NULL},          {"ignore-pbs", 0, NULL, NULL},
    {"input", 'i', "", NULL},           {"job-name", 'J', "", NULL},
    {"kill-on-invalid-dep", 0, "", NULL}, {"mail-type", 0, "", NULL},
    {"mail-user", 0, "", NULL},         {"mcs-label", 0, "", NULL},
    {"mem-bind", 0, "", NULL},          {"mem-per-gpu", 0, "", NULL},
    {"mem-update", 0, "", NULL},        {"mincpus", 0, "", NULL},
    {"network", 0, "", NULL},           {"nice", 0, "[", NULL},
    {"no-kill", 'k', "[", NULL},        {"no-requeue", 0, NULL, NULL},
    {"nodefile", 'F', "", NULL},        {"ntasks-per-core", 0, "", NULL},
    {"ntasks-per-gpu", 0, "", NULL},    {"ntasks-per-socket", 0, "", NULL},
    {"ntasks-per-tres", 0, "", NULL},   {"oom-kill-step", 0, "[", NULL},
    {"open-mode", 0, "", NULL},         {"output", 'o', "", NULL},
    {"overcommit", 'O', NULL, NULL},    {"oversubscribe", 's', NULL, NULL},
    {"parsable", 0, NULL, NULL},        {"power", 0, "", NULL},
    {"prefer", 0, "", NULL},            {"priority", 0, "", NULL},
    {"profile", 0, "", NULL},           {"propagate", 0, "[", NULL},
    {"quiet", 'Q', NULL, NULL},         {"reboot", 0, NULL, NULL},
    {"requeue", 0, "[", NULL},          {"resources", 0, "", NULL},
    {"resv-ports", 0, "[", NULL},       {"segment", 0, "", NULL},
    {"signal", 0, "", NULL},            {"sockets-per-node", 0, "", NULL},
    {"spread-job", 0, NULL, NULL},      {"spread-segments", 0, NULL, NULL},
    {"stepmgr", 0, NULL, NULL},         {"switches", 0, "", NULL},
    {"tasks-per-node", 0, "", NULL},    {"test-only", 0, NULL, NULL},
    {"thread-spec", 0, "", NULL},       {"threads-per-core", 0, "", NULL},
    {"tmp", 0, "", NULL},               {"tres-bind", 0, "", NULL},
    {"tres-per-task", 0, "", NULL},     {"usage", 0, NULL, NULL},
    {"use-min-nodes", 0, NULL, NULL},   {"version", 'V', NULL, NULL},
    {"wait", 'W', NULL, NULL},          {"wait-all-nodes", 0, "", NULL},
    {"wckey", 0, "", NULL},             {"wrap", 0, "", NULL},
    /* clang-format on */
    {0},
};

/* Those that bear on scheduling. Of two for one option, the later counts. */
static const char *const variables[][2] = {
    {"SBATCH_ACCOUNT", "account"},
    {"SBATCH_ARRAY_INX", "array"},
    {"SBATCH_BURST_BUFFER", "bb"},
    {"SBATCH_CLUSTERS", "clusters"},
    {"SLURM_CLUSTERS", "clusters"},
    {"SBATCH_CONSTRAINT", "constraint"},
    {"SBATCH_CORE_SPEC", "core-spec"},
    {"SBATCH_CPUS_PER_GPU", "cpus-per-gpu"},
    {"SBATCH_DISTRIBUTION", "distribution"},
    {"SBATCH_EXCLUSIVE", "exclusive"},
    {"SBATCH_GPUS", "gpus"},
    {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
    {"SBATCH_GPUS_PER_SOCKET", "gpus-per-socket"},
    {"SBATCH_GPUS_PER_TASK", "gpus-per-task"},
    {"SBATCH_GRES", "gres"},
    {"SBATCH_GRES_FLAGS", "gres-flags"},
    {"SLURM_HINT", "hint"},
    {"SBATCH_HINT", "hint"},
    {"SBATCH_IGNORE_PBS", "ignore-pbs"},
    {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
    {"SBATCH_MEM_PER_GPU", "mem-per-gpu"},
    {"SBATCH_MEM_PER_NODE", "mem"},
    {"SBATCH_OVERCOMMIT", "overcommit"},
    {"SBATCH_PARTITION", "partition"},
    {"SBATCH_QOS", "qos"},
    {"SBATCH_REQ_SWITCH", "switches"},
    {"SBATCH_RESERVATION", "reservation"},
    {"SBATCH_SEGMENT_SIZE", "segment"},
    {"SBATCH_SIGNAL", "signal"},
    {"SBATCH_SPREAD_JOB", "spread-job"},
    {"SBATCH_THREAD_SPEC", "thread-spec"},
    {"SBATCH_THREADS_PER_CORE", "threads-per-core"},
    {"SBATCH_TIMELIMIT", "time"},
    {"SBATCH_TRES_PER_TASK", "tres-per-task"},
    {"SBATCH_USE_MIN_NODES", "use-min-nodes"},
};

size_t sbatch_option_count(void)
{
    return COUNT_OF(sbatch_options) - 1;
}

/* The name must be in the table. */
static size_t index_of(const char *name)
{
    size_t index = 0;
    while (strcmp(sbatch_options[index].name, name) != 0)
        index++;
    return index;
}

const char *sbatch_value(const struct sbatch_reading *reading, const char *name)
{
    return reading->values[index_of(name)];
}

void sbatch_set(struct sbatch_reading *reading, const char *name, const char *value)
{
    static const char *const synonyms[][2] = {{"tasks-per-node", "ntasks-per-node"},
                                              {"ntasks-per-tres", "ntasks-per-gpu"},
                                              {"cluster", "clusters"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        name = strcmp(name, synonyms[i][0]) == 0 ? synonyms[i][1] : name;
    /* These two are one setting in Slurm, so the later counts. */
    if (value && list_contains("exclusive,oversubscribe", name))
        reading->values[index_of(*name == 'e' ? "oversubscribe" : "exclusive")] = NULL;
    reading->values[index_of(name)] = value;
    reading->from_environment[index_of(name)] = false;
}

void sbatch_fail(struct sbatch_reading *reading, const char *format, ...)
{
    if (reading->error.length)
        return;
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&reading->error, format, arguments);
    va_end(arguments);
}

void sbatch_warn(struct sbatch_reading *reading, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&text, format, arguments);
    va_end(arguments);
    /* A script is read again for each component. */
    bool is_new = true;
    for (size_t i = 0; i < json_array_size(reading->warnings); i++)
        is_new &= strcmp(json_string_value(json_array_get(reading->warnings, i)), text.data) != 0;
    if (is_new)
        json_array_append_new(reading->warnings, json_string(text.data));
    free(text.data);
}

static void refuse_word(struct sbatch_reading *reading, const char *word)
{
    if (strncmp(word, "--", 2) != 0) {
        sbatch_fail(reading, "there is no option -%c", optopt);
        return;
    }
    const char *names[COUNT_OF(sbatch_options)];
    const char *name = arena_strndup(&reading->arena, word + 2, strcspn(word + 2, "="));
    size_t beginning_so = 0;
    for (size_t i = 0; i < sbatch_option_count(); i++) {
        names[i] = sbatch_options[i].name;
        beginning_so += strncmp(names[i], name, strlen(name)) == 0;
    }
    const char *likely = closest_word(name, names, sbatch_option_count());
    if (optopt)
        sbatch_fail(reading, "--%s takes no value", name);
    else if (beginning_so > 1)
        sbatch_fail(reading, "several options begin with --%s", name);
    else if (likely)
        sbatch_fail(reading, "there is no option --%s; did you mean --%s?", name, likely);
    else
        sbatch_fail(reading, "there is no option --%s", name);
}

size_t sbatch_set_leading_words(struct sbatch_reading *reading, char **words, size_t count)
{
    struct option known[COUNT_OF(sbatch_options)] = {{0}};
    struct text letters = {0};
    text_add(&letters, "+:");
    for (size_t i = 0; i < sbatch_option_count(); i++) {
        const struct option_spec *spec = &sbatch_options[i];
        known[i] = (struct option){spec->name, option_takes(spec), NULL,
                                   spec->letter ? spec->letter : FIRST_CODE + (int)i};
        if (spec->letter)
            text_addf(&letters, "%c%.*s", spec->letter, known[i].has_arg, "::");
    }
    optind = 0;
    for (int code; !reading->error.length &&
                   (code = getopt_long((int)count, words, letters.data, known, NULL)) != -1;) {
        const struct option *option = known;
        while (option->name && option->val != code)
            option++;
        if (option->name)
            sbatch_set(reading, option->name, optarg ? optarg : "");
        else if (code == ':')
            sbatch_fail(reading, "%s needs a value", words[optind - 1]);
        else
            refuse_word(reading, words[optind - 1]);
    }
    free(letters.data);
    return reading->error.length ? count : (size_t)optind;
}

void sbatch_set_words(struct sbatch_reading *reading, char **words, size_t count)
{
    size_t read = sbatch_set_leading_words(reading, words, count);
    if (read < count)
        sbatch_fail(reading, "'%s' is not an option", words[read]);
}

size_t sbatch_count_later_words(char **operands)
{
    const char *values[COUNT_OF(sbatch_options)];
    bool from_environment[COUNT_OF(sbatch_options)];
    struct sbatch_reading scratch = {.values = values, .from_environment = from_environment};
    size_t count = 0, read = 0;
    while (operands[count])
        count++;
    while (read < count && strcmp(operands[read], ":") == 0)
        read += sbatch_set_leading_words(&scratch, operands + read, count - read);
    free(scratch.error.data);
    arena_clear(&scratch.arena);
    return read;
}

void sbatch_begin_next_component(struct sbatch_reading *reading)
{
    static const char inherited[] =
        "account,begin,deadline,exclude,gid,ignore-pbs,mem,nice,prefer,qos,"
        "reservation,signal,time,time-min,uid";
    for (size_t i = 0; i < sbatch_option_count(); i++) {
        if (!list_contains(inherited, sbatch_options[i].name))
            reading->values[i] = NULL;
        reading->from_environment[i] = true; /* so that the component's own options overrule it */
    }
    reading->component++;
    reading->has_more = false;
}

void sbatch_set_environment(struct sbatch_reading *reading)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = variables[i][1], *value = getenv(variables[i][0]);
        if (!value)
            continue;
        if (!sbatch_options[index_of(name)].value)
            value = list_contains("0,no,NO", value) ? NULL : "";
        sbatch_set(reading, name, value);
        reading->from_environment[index_of(name)] = true;
    }
}

void sbatch_choose_one(struct sbatch_reading *reading, const char *names)
{
    bool any_typed = false;
    for (size_t i = 0; i < sbatch_option_count(); i++)
        any_typed |= reading->values[i] && !reading->from_environment[i] &&
                     list_contains(names, sbatch_options[i].name);
    const char *chosen = NULL;
    for (size_t i = 0; i < sbatch_option_count(); i++) {
        if (!reading->values[i] || !list_contains(names, sbatch_options[i].name))
            continue;
        if (any_typed && reading->from_environment[i])
            reading->values[i] = NULL;
        else if (chosen)
            sbatch_fail(reading, "give only one of --%s and --%s", chosen, sbatch_options[i].name);
        else
            chosen = sbatch_options[i].name;
    }
}
