/* Records as Slurm's own plugin writes them, but with users' text made harmless. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/wiki/record.h>

#include "wiki/codec/stock_fields.h"

enum {
    ONE_YEAR_SECONDS = 31536000
};

struct writer {
    struct text *out;
    const struct stock_field *fields;
    const struct wiki_stock_style *style;
    struct text value; /* one that is put together from parts */
};

static bool given(const char *text)
{
    return text && *text;
}

static int64_t at_least_one(int64_t number)
{
    return number > 1 ? number : 1;
}

static void add_replacing(struct text *out, const char *text, const char *unwanted, char substitute)
{
    for (; text && *text; text++) {
        bool replaced = strchr(unwanted, *text) || iscntrl((unsigned char)*text);
        text_add_bytes(out, replaced ? &substitute : text, 1);
    }
}

static void put_number(struct writer *writer, int field, int64_t number)
{
    text_addf(writer->out, "%s=%" PRId64 ";", writer->fields[field].name, number);
}

static void put_text(struct writer *writer, int field, const char *text)
{
    const struct stock_field *spec = &writer->fields[field];
    const char *quote = spec->shape == SHAPE_BARE ? "" : "\"";
    if (!given(text) && !spec->always)
        return;
    text_addf(writer->out, "%s=%s", spec->name, quote);
    add_replacing(writer->out, text, "\";#\\", '_');
    text_addf(writer->out, "%s;", quote);
}

static void put_value(struct writer *writer, int field)
{
    char *value = text_take(&writer->value);
    put_text(writer, field, value);
    free(value);
}

static void add_host(void *context, const char *host, uint32_t count)
{
    struct text *value = context;
    (void)count;
    text_addf(value, "%s%s", value->length ? ":" : "", host);
}

static void put_hosts(struct writer *writer, int field, const char *hosts)
{
    if (given(hosts) && writer->style->host_ranges)
        text_add(&writer->value, hosts);
    else if (given(hosts))
        hostlist_each(hosts, add_host, &writer->value);
    put_value(writer, field);
}

struct tally {
    struct text *list; /* NULL: only count */
    int64_t slots_each, nodes, slots;
};

static void tally_host(void *context, const char *host, uint32_t count)
{
    struct tally *tally = context;
    tally->nodes++;
    tally->slots += tally->slots_each;
    for (int64_t i = 0; tally->list && i < tally->slots_each; i++)
        add_host(tally->list, host, count);
}

/* Builds TASKLIST's value: each node once for each task that its CPUs could hold. */
static struct tally tally_shares(struct writer *writer, const struct wiki_job *job)
{
    struct text *value = &writer->value;
    struct tally tally = {.list = writer->style->host_ranges ? NULL : value};
    for (size_t i = 0; i < job->shares.count; i++) {
        const struct wiki_share *share = &job->shares.items[i];
        tally.slots_each = at_least_one(share->cpus / at_least_one(job->cpus_per_task));
        if (given(share->hosts) && !hostlist_each(share->hosts, tally_host, &tally) && !tally.list)
            text_addf(value, "%s%s*%" PRId64, value->length ? ":" : "", share->hosts,
                      tally.slots_each);
    }
    return tally;
}

static void put_waiting_fields(struct writer *writer, const struct wiki_job *job)
{
    if (given(job->constraint) && !strchr(job->constraint, '|'))
        add_replacing(&writer->value, job->constraint, "&", ':');
    put_value(writer, JOB_RFEATURES);
    put_hosts(writer, JOB_HOSTLIST, job->required_nodes);
    put_hosts(writer, JOB_EXCLUDE_HOSTLIST, job->excluded_nodes);
    if (job->begin_time)
        put_number(writer, JOB_STARTDATE, job->begin_time);
    put_number(writer, JOB_MAXNODES, job->max_nodes);
}

static void put_comment(struct writer *writer, const struct wiki_job *job)
{
    struct text *items = &writer->value;
    if (given(job->dependency))
        text_addf(items, "DEPEND=%s?", job->dependency);
    if (!(job->flags & WIKI_JOB_EXCLUSIVE))
        text_add(items, "NACCESSPOLICY:shared?");
    if (job->tasks_per_node)
        text_addf(items, "TPN:%" PRId64 "?", job->tasks_per_node);
    if (job->flags & WIKI_JOB_REQUEUEABLE)
        text_add(items, "JOBFLAGS:RESTARTABLE?");
    if (given(job->comment))
        add_replacing(items, job->comment, "?:=", '_');
    else if (items->length)
        items->data[--items->length] = '\0';
    put_value(writer, JOB_COMMENT);
}

/* From REJMESSAGE to RDISK. */
static void put_request(struct writer *writer, const struct wiki_job *job, struct tally size)
{
    bool finished = job->state >= WIKI_JOB_COMPLETING;
    put_text(writer, JOB_REJMESSAGE, finished ? job->reason : NULL);
    put_text(writer, JOB_IWD, finished ? NULL : job->directory);
    put_text(writer, JOB_FLAGS, job->flags & WIKI_JOB_INTERACTIVE ? "INTERACTIVE" : NULL);
    put_text(writer, JOB_GRES, job->gres_per_node);
    put_text(writer, JOB_SUBMITHOST, job->submit_host);
    put_text(writer, JOB_WCKEY, job->wckey);
    put_number(writer, JOB_UPDATETIME, job->start_time ? job->start_time : job->submit_time);
    put_number(writer, JOB_WCLIMIT, job->limit_seconds ? job->limit_seconds : ONE_YEAR_SECONDS);
    put_number(writer, JOB_TASKS, size.slots);
    if (!finished)
        put_number(writer, JOB_NODES, size.nodes);
    put_number(writer, JOB_DPROCS, at_least_one(job->cpus_per_task));
    put_number(writer, JOB_QUEUETIME, job->submit_time);
    put_number(writer, JOB_STARTTIME, job->start_time);
    if (given(job->partitions))
        text_add_bytes(&writer->value, job->partitions, strcspn(job->partitions, ","));
    put_value(writer, JOB_RCLASS);
    put_number(writer, JOB_RMEM,
               job->memory_per_cpu_mb ? job->memory_per_cpu_mb : job->memory_per_node_mb);
    put_number(writer, JOB_RDISK, job->disk_mb);
}

static void put_job(struct writer *writer, const struct wiki_job *job)
{
    put_text(writer, JOB_STATE, stock_job_states[job->state]);
    if (job->state >= WIKI_JOB_COMPLETED)
        put_number(writer, JOB_EXITCODE, job->exit_code);
    if (writer->style->brief)
        return;
    struct tally size = {.nodes = at_least_one(job->min_nodes)};
    size.slots = job->tasks ? job->tasks : size.nodes * at_least_one(job->tasks_per_node);
    if (job->state == WIKI_JOB_PENDING) {
        put_waiting_fields(writer, job);
    } else if (job->state < WIKI_JOB_COMPLETING) {
        size = tally_shares(writer, job);
        put_value(writer, JOB_TASKLIST);
    }
    put_request(writer, job, size);
    put_comment(writer, job);
    if (job->state >= WIKI_JOB_COMPLETING && job->end_time)
        put_number(writer, JOB_COMPLETETIME, job->end_time);
    if (job->state == WIKI_JOB_SUSPENDED && job->suspend_time &&
        writer->style->now > job->suspend_time)
        put_number(writer, JOB_SUSPENDTIME, writer->style->now - job->suspend_time);
    put_text(writer, JOB_ACCOUNT, job->account);
    put_text(writer, JOB_NAME, job->name);
    put_text(writer, JOB_UNAME, job->user);
    put_text(writer, JOB_GNAME, job->group);
}

static void put_node(struct writer *writer, const struct wiki_node *node)
{
    put_text(writer, NODE_STATE, stock_node_states[node->state]);
    if (node->flags & WIKI_NODE_HAS_LOAD)
        text_addf(&writer->value, "%" PRId64 ".%02" PRId64 "0000", node->load_percent / 100,
                  node->load_percent % 100);
    put_value(writer, NODE_CPULOAD);
    put_text(writer, NODE_CAT, node->reason);
    if (writer->style->brief)
        return;
    for (const char *name = node->partitions; given(name);) {
        int length = (int)strcspn(name, ",");
        text_addf(&writer->value, "[%.*s:%" PRId64 "]", length, name, node->cpus);
        name += length + (name[length] == ',');
    }
    put_value(writer, NODE_CCLASS);
    put_text(writer, NODE_ARCH, node->arch);
    put_text(writer, NODE_OS, node->os);
    add_replacing(&writer->value, node->features, ",", ':');
    put_value(writer, NODE_FEATURE);
    put_text(writer, NODE_GRES, node->gres);
    put_number(writer, NODE_CMEMORY, node->memory_mb);
    put_number(writer, NODE_CDISK, node->disk_mb);
    put_number(writer, NODE_CPROC, node->cpus);
}

void wiki_stock_add(struct wiki_list *list, const struct wiki_record *record,
                    const struct wiki_stock_style *style)
{
    bool is_job = record->kind == WIKI_JOB;
    struct writer writer = {&list->text, is_job ? stock_job_fields : stock_node_fields, style, {0}};
    text_add(&list->text, "#");
    add_replacing(&list->text, record->key, "\";#\\:", '_');
    text_add(&list->text, ":");
    if (is_job)
        put_job(&writer, &record->job);
    else
        put_node(&writer, &record->node);
    list->count++;
}
