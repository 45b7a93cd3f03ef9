#include "link/stock/slurm_1_1.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text.h>

/* Each in the only order that they come in. */
/* clang-format off */
#define JOB_FIELDS(X) \
    X(STATE) X(EXITCODE) X(HOSTLIST) X(UPDATETIME) X(WCLIMIT) X(TASKS) X(QUEUETIME) X(STARTTIME) \
    X(RCLASS) X(NODES) X(RMEM) X(RDISK) X(COMMENT) X(COMPLETETIME) X(SUSPENDTIME) X(UNAME) X(GNAME)
#define NODE_FIELDS(X) X(STATE) X(CCLASS) X(CMEMORY) X(CDISK) X(CPROC) X(FEATURES)
/* clang-format on */

#define JOB_INDEX(name) JOB_##name,
#define NODE_INDEX(name) NODE_##name,
#define NAME(name) #name "=",
enum {
    JOB_FIELDS(JOB_INDEX) MOST_FIELDS
};
enum {
    NODE_FIELDS(NODE_INDEX)
};
static const char *const job_names[] = {JOB_FIELDS(NAME) NULL};
static const char *const node_names[] = {NODE_FIELDS(NAME) NULL};

struct old_record {
    const char *key;
    char *values[MOST_FIELDS]; /* NULL if absent */
};

typedef void record_writer(struct text *out, const struct old_record *record,
                           const struct squeue_scan *squeue_scan);

static bool read_record(char *text, const char *const *names, struct old_record *record)
{
    *record = (struct old_record){.key = strsep(&text, ":")};
    for (size_t i = 0; text && names[i]; i++) {
        if (strncmp(text, names[i], strlen(names[i])) != 0)
            continue;
        text += strlen(names[i]);
        record->values[i] = strsep(&text, ";");
    }
    return text && !*text && record->values[0];
}

static char *rewrite(const char *list, const char *const *names, record_writer *write,
                     const struct squeue_scan *squeue_scan)
{
    if (strcmp(list, "0#(null)") == 0)
        return xstrdup("0#");
    struct text out = {0};
    char *copy = xstrdup(list), *rest = copy;
    text_add(&out, strsep(&rest, "#"));
    bool is_whole = !strchr(list, '"');
    for (char *text; is_whole && (text = strsep(&rest, "#"));) {
        struct old_record record;
        text_add(&out, "#");
        if (strcmp(text, "(null)") == 0) /* a job that Slurm does not know */
            text_add(&out, text);
        else if ((is_whole = read_record(text, names, &record)))
            write(&out, &record, squeue_scan);
    }
    free(copy);
    if (is_whole)
        return text_take(&out);
    free(out.data);
    return xstrdup(list);
}

/* Adds nothing if there is no value. It takes the place of the $. */
static void add(struct text *out, const char *format, const char *value)
{
    const char *mark = strchr(format, '$');
    if (value)
        text_addf(out, "%.*s%s%s;", (int)(mark - format), format, value, mark + 1);
}

static void write_job(struct text *out, const struct old_record *record,
                      const struct squeue_scan *squeue_scan)
{
    char *const *value = record->values;
    const char *state = value[JOB_STATE];
    const char *nodes =
        squeue_scan_find(squeue_scan, (uint32_t)strtoul(record->key, NULL, 10)).nodes;
    bool is_running = strcmp(state, "Running") == 0 && !value[JOB_COMPLETETIME];
    if (value[JOB_UPDATETIME] && is_running && !nodes) /* it has started since squeue was run */
        state = "Idle";
    text_addf(out, "%s:STATE=%s;", record->key, state);
    if (!value[JOB_UPDATETIME]) /* a brief record */
        return;
    add(out, "EXITCODE=$", value[JOB_EXITCODE]);
    add(out, "HOSTLIST=$", value[JOB_HOSTLIST]);
    add(out, "TASKLIST=$", is_running || strcmp(state, "Suspended") == 0 ? nodes : NULL);
    add(out, "UPDATETIME=$", value[JOB_UPDATETIME]);
    add(out, "WCLIMIT=$", value[JOB_WCLIMIT]);
    add(out, "TASKS=$", value[JOB_TASKS]);
    add(out, "NODES=$;DPROCS=1", value[JOB_NODES]);
    add(out, "QUEUETIME=$", value[JOB_QUEUETIME]);
    add(out, "STARTTIME=$", value[JOB_STARTTIME]);
    add(out, "RCLASS=\"$\"", value[JOB_RCLASS]);
    add(out, "RMEM=$", value[JOB_RMEM]);
    add(out, "RDISK=$;COMMENT=\"JOBFLAGS:RESTARTABLE\"", value[JOB_RDISK]);
    add(out, "COMPLETETIME=$", value[JOB_COMPLETETIME]);
    add(out, "SUSPENDTIME=$", value[JOB_SUSPENDTIME]);
    add(out, "ACCOUNT=\"$\"", value[JOB_COMMENT]);
    add(out, "NAME=\"\";UNAME=$", value[JOB_UNAME]);
    add(out, "GNAME=$", value[JOB_GNAME]);
}

static void write_node(struct text *out, const struct old_record *record,
                       const struct squeue_scan *squeue_scan)
{
    (void)squeue_scan;
    char *const *value = record->values;
    text_addf(out, "%s:STATE=%s;CCLASS=", record->key, value[NODE_STATE]);
    for (char *classes = value[NODE_CCLASS], *class; (class = strsep(&classes, ","));)
        text_addf(out, "[%s]", class);
    text_add(out, ";");
    add(out, "FEATURE=$", value[NODE_FEATURES]);
    add(out, "CMEMORY=$", value[NODE_CMEMORY]);
    add(out, "CDISK=$", value[NODE_CDISK]);
    add(out, "CPROC=$", value[NODE_CPROC]);
}

char *slurm_1_1_jobs(const char *list, const struct squeue_scan *squeue_scan)
{
    return rewrite(list, job_names, write_job, squeue_scan);
}

char *slurm_1_1_nodes(const char *list)
{
    return rewrite(list, node_names, write_node, NULL);
}
