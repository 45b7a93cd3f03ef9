/* sbatch_foreign.c - the #PBS and #BSUB directives that sbatch takes as its own options. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/sbatch/sbatch_reading.h"

static void set_owned(struct sbatch_reading *reading, const char *name, char *value)
{
    sbatch_set(reading, name, arena_strdup(&reading->arena, value));
    free(value);
}

static int64_t leading_number(const char *text)
{
    int64_t number = text ? strtoll(text, NULL, 10) : 0;
    return number < 0 ? 0 : number > INT32_MAX ? INT32_MAX : number;
}

/* "2:ppn=4:gpus=1" or "n1+n2:ppn=4". sbatch adds up all counts, and all ppn. */
static void set_pbs_nodes(struct sbatch_reading *reading, char *rest)
{
    int64_t nodes = 0, per_node = 0;
    struct text hosts = {0};
    for (const char *part; (part = strsep(&rest, "+:"));) {
        if (strncmp(part, "gpus=", strlen("gpus=")) == 0)
            sbatch_set(reading, "gpus-per-node", strchr(part, '=') + 1);
        else if (strncmp(part, "ppn=", strlen("ppn=")) == 0)
            per_node += leading_number(strchr(part, '=') + 1);
        else if (isdigit((unsigned char)*part))
            nodes += leading_number(part);
        else if (*part)
            text_addf(&hosts, "%s%s", hosts.length ? "," : "", part);
    }
    if (nodes)
        set_owned(reading, "nodes", xasprintf("%lld", (long long)nodes));
    if (per_node)
        set_owned(reading, "ntasks",
                  xasprintf("%.0f", (double)per_node * (double)(nodes ? nodes : 1)));
    if (hosts.length)
        set_owned(reading, "nodelist", text_take(&hosts));
}

static void set_pbs_resources(struct sbatch_reading *reading, char *rest)
{
    static const char *const same[][2] = {
        {"walltime", "time"}, {"cput", "time"},
        {"pcput", "time"},    {"mem", "mem"},
        {"file", "tmp"},      {"nice", "nice"},
        {"select", "nodes"},  {"proc", "constraint"},
        {"ncpus", "mincpus"}, {"mpiprocs", "ntasks-per-node"},
    };
    bool selects = strcasestr(rest, "select=") != NULL;
    for (char *item; (item = strsep(&rest, ","));) {
        /* PBS Pro joins the resources of a chunk with colons: select=2:ncpus=8:mem=4gb. */
        for (char *name; item && (name = strsep(&item, "=")) && item;) {
            bool has_colons = list_contains("walltime,cput,pcput,nodes", name);
            char *value = strsep(&item, has_colons ? "" : ":");
            for (size_t i = 0; i < COUNT_OF(same); i++)
                if (strcasecmp(name, same[i][0]) == 0)
                    sbatch_set(reading, same[i][1], value);
            if (strcmp(name, "nodes") == 0)
                set_pbs_nodes(reading, value);
            else if (strcasecmp(name, "naccelerators") == 0)
                set_owned(reading, "gres", xasprintf("gpu:%s", value));
            else if (strcasecmp(name, "accelerator") == 0 && strcasecmp(value, "true") == 0 &&
                     !sbatch_value(reading, "gres"))
                sbatch_set(reading, "gres", "gpu:1");
        }
    }
    int64_t cpus = leading_number(sbatch_value(reading, "mincpus"));
    int64_t tasks = leading_number(sbatch_value(reading, "ntasks-per-node"));
    if (selects && tasks && cpus > tasks)
        set_owned(reading, "cpus-per-task", xasprintf("%lld", (long long)(cpus / tasks)));
}

struct foreign_option {
    char letter;
    const char *name; /* sbatch's */
};

static void set_foreign(struct sbatch_reading *reading, const struct foreign_option *options,
                        int letter, const char *mark)
{
    if (letter == '?' || letter == ':')
        sbatch_fail(reading, "%s -%c %s", mark, optopt,
                    letter == ':' ? "needs a value" : "is not an option that sbatch knows");
    for (; options->letter; options++)
        if (options->letter == letter)
            sbatch_set(reading, options->name, optarg ? optarg : "");
}

static void refuse_rest(struct sbatch_reading *reading, char **words, size_t count)
{
    if (optind > 0 && (size_t)optind < count)
        sbatch_fail(reading, "'%s' is not an option", words[optind]);
}

void sbatch_set_pbs_words(struct sbatch_reading *reading, char **words, size_t count)
{
    static const struct foreign_option options[] = {
        {'a', "begin"}, {'A', "account"}, {'h', "hold"},      {'J', "array"},
        {'t', "array"}, {'p', "nice"},    {'q', "partition"}, {0}};
    optind = 0;
    for (int letter;
         (letter = getopt((int)count, words,
                          "+:a:A:c:C:d:e:hIj:J:k:l:m:M:N:o:p:q:r:S:t:u:v:VW:w:z")) != -1;) {
        set_foreign(reading, options, letter, "#PBS");
        if (letter == 'l')
            set_pbs_resources(reading, optarg);
        if (letter == 'W' && strncasecmp(optarg, "depend=", strlen("depend=")) == 0)
            sbatch_set(reading, "dependency", optarg);
    }
    refuse_rest(reading, words, count);
}

void sbatch_set_bsub_words(struct sbatch_reading *reading, char **words, size_t count)
{
    static const struct foreign_option options[] = {
        {'m', "nodelist"}, {'q', "partition"}, {'W', "time"}, {'x', "exclusive"}, {0}};
    for (size_t i = 1; i < count; i++)
        if (strcmp(words[i], "-cwd") == 0)
            words[i][2] = '\0';
    optind = 0;
    for (int letter; (letter = getopt((int)count, words, "+:c:e:J:m:M:n:o:q:W:x")) != -1;) {
        for (char *blank; letter == 'm' && (blank = strchr(optarg, ' '));)
            *blank = ',';
        set_foreign(reading, options, letter, "#BSUB");
        if (letter == 'n') /* of "least,most", the most */
            sbatch_set(reading, "ntasks", strchr(optarg, ',') ? strchr(optarg, ',') + 1 : optarg);
        if (letter == 'M')
            set_owned(reading, "mem-per-cpu",
                      xasprintf("%s%s", optarg, optarg[strspn(optarg, "0123456789")] ? "" : "K"));
    }
    refuse_rest(reading, words, count);
}
