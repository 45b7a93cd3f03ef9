/* sbatch_request.c - what sbatch's options ask of the scheduler. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/slurm_values.h>
#include <wikisched/base/text_file.h>
#include <wikisched/core/snapshot.h>

#include "cli/common/json_fields.h"
#include "cli/common/time_parse.h"
#include "cli/sbatch/sbatch_reading.h"

enum {
    USUAL_NICE = 100,
    USUAL_SIGNAL_SECONDS = 60,
    USUAL_SWITCH_WAIT_SECONDS = 300,
    MOST_NODE_FILE_BYTES = 1 << 20,
    MOST_HOSTS = 1 << 16,
};

static void set_number(struct sbatch_reading *reading, const char *key, int64_t number)
{
    if (number)
        json_object_set_new(reading->request, key, json_integer(number));
}

static void set_flag(struct sbatch_reading *reading, const char *key, bool flag)
{
    if (flag)
        json_object_set_new(reading->request, key, json_true());
}

static void set_text(struct sbatch_reading *reading, const char *key, const char *text)
{
    if (text && *text && json_object_set_new(reading->request, key, json_string(text)) != 0)
        sbatch_fail(reading, "'%s' is not valid UTF-8", text);
}

/* 0 for NULL. `name` is the option's. */
static int64_t count_in(struct sbatch_reading *reading, const char *name, const char *text,
                        uint32_t least)
{
    uint32_t count = 0;
    if (!text || (slurm_count(text, &count) && count >= least && count <= INT32_MAX))
        return count;
    sbatch_fail(reading, "--%s must be a whole number from %u to %d, not '%s'", name, least,
                INT32_MAX, text);
    return 0;
}

static char *copy_of(struct sbatch_reading *reading, const char *name)
{
    const char *value = sbatch_value(reading, name);
    return value ? arena_strdup(&reading->arena, value) : NULL;
}

static void add_plain_options(struct sbatch_reading *reading)
{
    static const char *const counts[][2] = {
        {"ntasks", "tasks"},
        {"cpus-per-task", "cpus_per_task"},
        {"cpus-per-gpu", "cpus_per_gpu"},
        {"ntasks-per-node", "tasks_per_node"},
        {"ntasks-per-socket", "tasks_per_socket"},
        {"ntasks-per-core", "tasks_per_core"},
        {"ntasks-per-gpu", "tasks_per_gpu"},
        {"mincpus", "min_cpus_per_node"},
        {"segment", "segment_nodes"},
    };
    static const char *const texts[][2] = {
        {"partition", "partition"},
        {"constraint", "constraint"},
        {"prefer", "prefer"},
        {"licenses", "licenses"},
        {"reservation", "reservation"},
        {"account", "account"},
        {"qos", "qos"},
        {"uid", "user"},
        {"gid", "group"},
    };
    static const char *const flags[][2] = {
        {"contiguous", "contiguous"},       {"spread-job", "spread"},
        {"oversubscribe", "oversubscribe"}, {"overcommit", "overcommit"},
        {"use-min-nodes", "use_min_nodes"},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        set_number(reading, counts[i][1],
                   count_in(reading, counts[i][0], sbatch_value(reading, counts[i][0]), 1));
    set_number(reading, "core_spec",
               count_in(reading, "core-spec", sbatch_value(reading, "core-spec"), 0));
    set_number(reading, "thread_spec",
               count_in(reading, "thread-spec", sbatch_value(reading, "thread-spec"), 0));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        set_text(reading, texts[i][1], sbatch_value(reading, texts[i][0]));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        set_flag(reading, flags[i][1], sbatch_value(reading, flags[i][0]) != NULL);
}

/* Each is a least count, or a range that begins with one; "*" is any. */
static void add_layout(struct sbatch_reading *reading)
{
    static const char *const parts[][2] = {{"sockets-per-node", "sockets_per_node"},
                                           {"cores-per-socket", "cores_per_socket"},
                                           {"threads-per-core", "threads_per_core"}};
    char *together = copy_of(reading, "extra-node-info");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *own = copy_of(reading, parts[i][0]), *part = strsep(&together, ":");
        char *text = own ? own : part;
        if (text && strcmp(text, "*") != 0 && (own || *text))
            set_number(
                reading, parts[i][1],
                count_in(reading, own ? parts[i][0] : "extra-node-info", strsep(&text, "-"), 1));
    }
    if (together)
        sbatch_fail(reading, "--extra-node-info takes SOCKETS[:CORES[:THREADS]]");
}

/* sbatch drops the hint if an option says the same more exactly. */
static void add_hint(struct sbatch_reading *reading)
{
    if (sbatch_value(reading, "ntasks-per-core") || sbatch_value(reading, "threads-per-core") ||
        sbatch_value(reading, "extra-node-info"))
        return;
    char *rest = copy_of(reading, "hint");
    for (const char *hint; (hint = strsep(&rest, ","));) {
        if (strcasecmp(hint, "memory_bound") == 0)
            set_number(reading, "cores_per_socket", 1);
        else if (strcasecmp(hint, "multithread") == 0)
            continue;
        else if (strcasecmp(hint, "compute_bound") != 0 && strcasecmp(hint, "nomultithread") != 0)
            sbatch_fail(reading,
                        "--hint takes compute_bound, memory_bound, multithread or nomultithread");
        set_number(reading, "threads_per_core", 1);
    }
}

/* A list with a slash in it is the name of a file. */
static const char *node_list(struct sbatch_reading *reading, const char *list, bool is_file)
{
    if (!list || (!is_file && !strchr(list, '/')))
        return list;
    char *text = reading->input->is_local ? text_file_read(list, MOST_NODE_FILE_BYTES) : NULL;
    if (!text) {
        sbatch_fail(reading, "cannot read the list of nodes %s: %s", list,
                    reading->input->is_local ? text_file_problem(errno)
                                             : "files are not read here, so name the nodes");
        return NULL;
    }
    struct text nodes = {0};
    for (char *rest = text, *line; (line = text_file_next_line(&rest));) {
        line = trimmed(strsep(&line, "#"));
        if (*line)
            text_addf(&nodes, "%s%s", nodes.length ? "," : "", line);
    }
    list = arena_strdup(&reading->arena, nodes.length ? nodes.data : "");
    free(nodes.data);
    free(text);
    return list;
}

static void note_host(void *hosts, const char *host, uint32_t count)
{
    (void)count;
    json_object_set_new_nocheck(hosts, host, json_true());
}

static int64_t count_distinct_hosts(const char *list)
{
    json_t *hosts = json_object();
    if (hostlist_count(list) <= MOST_HOSTS)
        hostlist_each(list, note_host, hosts);
    int64_t count = (int64_t)json_object_size(hosts);
    json_decref(hosts);
    return count;
}

struct node_range {
    int64_t least, most;
};

/* "2", "2-8", or the only counts that will do: "2,4,8" and "2-8:2". */
static struct node_range read_node_counts(struct sbatch_reading *reading, char *rest)
{
    struct node_range all = {INT32_MAX, 0};
    if (strpbrk(rest, ",:"))
        set_text(reading, "node_counts", rest);
    for (char *step; (step = strsep(&rest, ","));) {
        char *last = strsep(&step, ":"), *first = strsep(&last, "-");
        int64_t least = count_in(reading, "nodes", first, 0);
        int64_t most = last ? count_in(reading, "nodes", last, (uint32_t)least) : least;
        int64_t given_step = count_in(reading, "nodes", step, 1), stride = MAX(given_step, 1);
        all = (struct node_range){MIN(all.least, least),
                                  MAX(all.most, most - (most - least) % stride)};
    }
    return all;
}

static void add_nodes(struct sbatch_reading *reading)
{
    const char *file = sbatch_value(reading, "nodefile");
    const char *required =
        node_list(reading, file ? file : sbatch_value(reading, "nodelist"), file);
    set_text(reading, "required_nodes", required);
    set_text(reading, "excluded_nodes",
             node_list(reading, sbatch_value(reading, "exclude"), false));

    const char *distribution = sbatch_value(reading, "distribution");
    bool arbitrary =
        distribution && strncasecmp(distribution, "arbitrary", strlen("arbitrary")) == 0;
    char *counts = copy_of(reading, "nodes");
    struct node_range nodes = {required ? count_distinct_hosts(required) : 0, 0};
    if (counts)
        nodes = read_node_counts(reading, counts);
    int64_t tasks = integer_at(reading->request, "tasks");
    if (arbitrary && !required)
        sbatch_fail(reading, "--distribution=arbitrary needs --nodelist");
    else if (arbitrary && !tasks)
        tasks = (int64_t)hostlist_count(required);
    set_flag(reading, "arbitrary", arbitrary);

    /* With a number of nodes but not of tasks, sbatch gives each named socket, core and thread a
     * task. And it gives no node that would have no task. */
    static const char *const layout[] = {"sockets_per_node", "cores_per_socket",
                                         "threads_per_core"};
    bool is_fixed = (nodes.least || sbatch_value(reading, "extra-node-info")) &&
                    (nodes.least == nodes.most || !nodes.most);
    if (!tasks && is_fixed && !sbatch_value(reading, "ntasks-per-node")) {
        for (size_t i = 0; i < COUNT_OF(layout); i++)
            if (field(reading->request, layout[i]))
                tasks = MIN((tasks ? tasks : MAX(nodes.least, 1)) *
                                integer_at(reading->request, layout[i]),
                            INT32_MAX);
    } else if (tasks) {
        nodes = (struct node_range){MIN(nodes.least, tasks), MIN(nodes.most, tasks)};
    }
    set_flag(reading, "from_list",
             required && !arbitrary && count_distinct_hosts(required) > nodes.least);
    set_number(reading, "tasks", tasks);
    set_number(reading, "min_nodes", nodes.least);
    set_number(reading, "max_nodes", nodes.most);
}

static void add_sizes(struct sbatch_reading *reading)
{
    static const char *const sizes[][2] = {{"mem", "memory_per_node_mb"},
                                           {"mem-per-cpu", "memory_per_cpu_mb"},
                                           {"mem-per-gpu", "memory_per_gpu_mb"},
                                           {"tmp", "disk_mb"}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *name = sizes[i][0], *text = sbatch_value(reading, name);
        int64_t megabytes = 0;
        if (text && !parse_megabytes(text, &megabytes))
            sbatch_fail(reading, "--%s: '%s' is not a size such as 500 (MB) or 4G", name, text);
        set_number(reading, sizes[i][1], megabytes);
        set_flag(reading, "all_memory",
                 text && !megabytes && list_contains("mem,mem-per-cpu", name));
    }
}

static void add_times(struct sbatch_reading *reading)
{
    static const char *const limits[][2] = {{"time", "time_limit_seconds"},
                                            {"time-min", "min_time_limit_seconds"}};
    static const char *const times[][2] = {{"begin", "begin_time"}, {"deadline", "deadline_time"}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *text = sbatch_value(reading, limits[i][0]);
        int64_t seconds = 0;
        if (text && strcmp(text, "-1") != 0 && !parse_sbatch_duration(text, &seconds))
            sbatch_fail(reading,
                        "--%s: '%s' is not a time limit such as 30 (minutes), 1:00:00 or 2-12",
                        limits[i][0], text);
        set_number(reading, limits[i][1], !text ? 0 : seconds ? seconds : UNLIMITED_SECONDS);
    }
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        const char *text = sbatch_value(reading, times[i][0]);
        int64_t time = 0;
        if (text && !sbatch_parse_time(text, reading->input->now, &time))
            sbatch_fail(reading,
                        "--%s: '%s' is not a time such as now+2hours, 18:00, tomorrow or "
                        "2027-01-31T18:00",
                        times[i][0], text);
        set_number(reading, times[i][1], time);
    }
    int64_t deadline = integer_at(reading->request, "deadline_time");
    if (deadline && deadline < integer_at(reading->request, "begin_time"))
        sbatch_fail(reading, "--deadline is before --begin");
    int64_t limit = integer_at(reading->request, "time_limit_seconds");
    if (limit && limit < integer_at(reading->request, "min_time_limit_seconds"))
        sbatch_fail(reading, "--time-min is longer than --time");

    /* [{R|B}:]SIGNAL[@SECONDS] */
    const char *signal = sbatch_value(reading, "signal");
    if (signal && strchr(signal, ':') && strcspn(signal, "Rr") < strcspn(signal, ":"))
        set_number(reading, "yield_seconds",
                   strchr(signal, '@')
                       ? MAX(count_in(reading, "signal", strchr(signal, '@') + 1, 0), 1)
                       : USUAL_SIGNAL_SECONDS);
}

/* Adds "2" or "a100:2,v100:1" to a list of GRES. */
static void add_gpus(struct sbatch_reading *reading, const char *name, struct text *list)
{
    char *rest = copy_of(reading, name);
    for (const char *item; (item = strsep(&rest, ","));) {
        if (count_in(reading, name, strchr(item, ':') ? strrchr(item, ':') + 1 : item, 0))
            text_addf(list, ",gpu:%s", item);
    }
}

static const char *without_gres_prefix(const char *item)
{
    return strncasecmp(item, "gres", 4) == 0 && item[4] && strchr("/:", item[4]) ? item + 5 : item;
}

/* "cpu=2,gres/gpu:a100=1" */
static void add_tres_per_task(struct sbatch_reading *reading, struct text *list)
{
    char *rest = copy_of(reading, "tres-per-task");
    for (char *item; (item = strsep(&rest, ","));) {
        if (strchr(item, '='))
            *strchr(item, '=') = ':';
        if (strncasecmp(item, "cpu:", strlen("cpu:")) == 0)
            set_number(reading, "cpus_per_task",
                       count_in(reading, "tres-per-task", item + strlen("cpu:"), 1));
        else if (without_gres_prefix(item) != item)
            text_addf(list, ",%s", without_gres_prefix(item));
        else
            sbatch_warn(reading, "--tres-per-task=%s is not taken into account", item);
    }
}

static void add_gres(struct sbatch_reading *reading)
{
    static const char *const kinds[][2] = {{"gpus-per-node", "gres_per_node"},
                                           {"gpus-per-task", "gres_per_task"},
                                           {"gpus-per-socket", "gres_per_socket"},
                                           {"gpus", "gres_per_job"}};
    struct text lists[COUNT_OF(kinds)] = {{0}};
    char *rest = copy_of(reading, "gres");
    for (const char *item; (item = strsep(&rest, ","));)
        if (*item && strcasecmp(item, "none") != 0)
            text_addf(&lists[0], ",%s", without_gres_prefix(item));
    add_tres_per_task(reading, &lists[1]);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        add_gpus(reading, kinds[i][0], &lists[i]);
        set_text(reading, kinds[i][1], lists[i].length ? lists[i].data + 1 : NULL);
        free(lists[i].data);
    }
    const char *flags = sbatch_value(reading, "gres-flags");
    set_flag(reading, "enforce_binding", flags && strcasestr(flags, "enforce-binding"));
}

static void add_sharing(struct sbatch_reading *reading)
{
    const char *kind = sbatch_value(reading, "exclusive");
    if (!kind)
        return;
    if (!*kind || strcasecmp(kind, "exclusive") == 0)
        set_flag(reading, "exclusive", true);
    else if (strcasecmp(kind, "user") == 0)
        set_flag(reading, "exclusive_user", true);
    else if (strcasecmp(kind, "oversubscribe") == 0)
        set_flag(reading, "oversubscribe", true);
    else if (strcasecmp(kind, "mcs") == 0 || strcasecmp(kind, "topo") == 0)
        sbatch_warn(reading, "--exclusive=%s is not taken into account", kind);
    else
        sbatch_fail(reading, "--exclusive takes no value but user, mcs or topo");
}

static void add_switches(struct sbatch_reading *reading)
{
    char *wait = copy_of(reading, "switches");
    if (!wait)
        return;
    int64_t seconds = USUAL_SWITCH_WAIT_SECONDS;
    set_number(reading, "switches", count_in(reading, "switches", strsep(&wait, "@"), 0));
    if (wait && !slurm_duration(wait, &seconds))
        sbatch_fail(reading, "--switches: '%s' is not a time to wait such as 30 (minutes)", wait);
    set_number(reading, "switch_wait_seconds", MIN(seconds, INT32_MAX));
}

static void add_nice(struct sbatch_reading *reading)
{
    const char *text = sbatch_value(reading, "nice");
    if (text && !*text)
        set_number(reading, "nice", USUAL_NICE);
    else if (text)
        set_number(reading, "nice",
                   (*text == '-' ? -1 : 1) *
                       count_in(reading, "nice", text + (*text == '-' || *text == '+'), 0));
}

/* All options that nothing here names have no bearing on where or when a job starts. */
static void warn_of_the_rest(struct sbatch_reading *reading)
{
    static const char *const names[] = {"array",
                                        "batch",
                                        "bb",
                                        "bbf",
                                        "cluster-constraint",
                                        "clusters",
                                        "consolidate-segments",
                                        "dependency",
                                        "external",
                                        "hold",
                                        "mcs-label",
                                        "priority",
                                        "reboot",
                                        "resources",
                                        "resv-ports",
                                        "spread-segments"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (sbatch_value(reading, names[i]))
            sbatch_warn(reading, "--%s is not taken into account", names[i]);
}

static void set_typed_options(struct sbatch_reading *reading)
{
    const struct sbatch_input *input = reading->input;
    if (input->is_local)
        sbatch_set_environment(reading);
    reading->words_read = sbatch_set_leading_words(reading, reading->words, reading->word_count);
    for (size_t i = 0; input->values && !reading->component && i < sbatch_option_count(); i++)
        if (input->values[i])
            sbatch_set(reading, sbatch_options[i].name, input->values[i]);
}

/* A ":" is left as the next component's first word, which is never read. */
static void pass_read_words(struct sbatch_reading *reading)
{
    size_t read = reading->words_read;
    if (read >= reading->word_count) {
        reading->word_count = 1;
    } else if (strcmp(reading->words[read], ":") == 0) {
        reading->words += read;
        reading->word_count -= read;
        reading->has_more = true;
    } else {
        sbatch_fail(reading, "'%s' is not an option", reading->words[read]);
    }
}

static void set_options(struct sbatch_reading *reading)
{
    const char *script = reading->input->script;
    if (script && strnlen(script, SBATCH_MOST_SCRIPT_BYTES + 1) > SBATCH_MOST_SCRIPT_BYTES) {
        sbatch_fail(reading, "the script is longer than %d bytes", SBATCH_MOST_SCRIPT_BYTES);
    } else if (script) {
        /* Twice, since --ignore-pbs decides how the script is read. */
        set_typed_options(reading);
        sbatch_set_script(reading, script);
    }
    set_typed_options(reading);
    pass_read_words(reading);
    sbatch_choose_one(reading, "mem,mem-per-cpu,mem-per-gpu");
    sbatch_choose_one(reading, "cpus-per-task,cpus-per-gpu");
    sbatch_choose_one(reading, "ntasks-per-gpu,gpus-per-task");
    sbatch_choose_one(reading, "ntasks-per-gpu,gpus-per-socket");
    sbatch_choose_one(reading, "ntasks-per-gpu,ntasks-per-node");
}

static json_t *read_component(struct sbatch_reading *reading)
{
    reading->request = json_object();
    set_options(reading);
    add_plain_options(reading);
    add_layout(reading);
    add_hint(reading);
    add_nodes(reading);
    add_sizes(reading);
    add_times(reading);
    add_gres(reading);
    add_sharing(reading);
    add_switches(reading);
    add_nice(reading);
    warn_of_the_rest(reading);
    return reading->request;
}

json_t *sbatch_read(const struct sbatch_input *input)
{
    struct sbatch_reading reading = {.input = input, .warnings = json_array()};
    reading.values = arena_alloc(&reading.arena, sbatch_option_count(), sizeof *reading.values);
    reading.from_environment = arena_alloc(&reading.arena, sbatch_option_count(), sizeof(bool));
    sbatch_gather_words(&reading);
    json_t *request = read_component(&reading), *later = json_array();
    while (reading.has_more && !reading.error.length) {
        sbatch_begin_next_component(&reading);
        if (reading.component == SBATCH_MOST_COMPONENTS)
            sbatch_fail(&reading, "a job that is tried may have at most %d components",
                        SBATCH_MOST_COMPONENTS);
        json_array_append_new(later, read_component(&reading));
    }
    if (json_array_size(later))
        json_object_set(request, "later_components", later);
    json_t *result = reading.error.length
                         ? json_pack("{ss}", "error", reading.error.data)
                         : json_pack("{sO sO}", "request", request, "warnings", reading.warnings);
    json_decref(later);
    json_decref(request);
    json_decref(reading.warnings);
    free(reading.error.data);
    arena_clear(&reading.arena);
    return result;
}
