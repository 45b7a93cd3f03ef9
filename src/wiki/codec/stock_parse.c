/* Records from Slurm's own plugin, which escapes nothing. A user's text can add fields before and
 * after the real ones, so only the exact grammar is accepted: any addition then breaks the order,
 * repeats a field or upsets the count. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "wiki/codec/list.h"
#include "wiki/codec/stock_fields.h"
#include "wiki/codec/wire_fields.h"

static const char unknown_job[] = "(null)";

struct parser {
    enum wiki_kind kind;
    const struct wiki_stock_style *style;
    struct wiki_records *records;
    /* Of the record being read; a value is NULL if its field is absent. */
    char *values[JOB_FIELDS];
    int64_t numbers[JOB_FIELDS];
};

static bool skip(char **text, const char *expected)
{
    size_t length = strlen(expected);
    if (strncmp(*text, expected, length) != 0)
        return false;
    *text += length;
    return true;
}

/* Ends the text at the first of `marks`, which must be `wanted`, and moves past that. */
static char *take_until(char **text, const char *marks, char wanted)
{
    char *start = *text, *end = start + strcspn(start, marks);
    if (*end != wanted)
        return NULL;
    *end = '\0';
    *text = end + 1;
    return start;
}

static char *take_value(char **text, enum stock_shape shape)
{
    if (shape == SHAPE_NUMBER || shape == SHAPE_BARE)
        return take_until(text, ";#\"", ';');
    if (!skip(text, "\""))
        return shape == SHAPE_PATH ? take_until(text, ";\"", ';') : NULL;
    char *value = take_until(text, "\"", '"');
    return value && skip(text, ";") ? value : NULL;
}

static bool skip_name(char **text, const char *name)
{
    char *rest = *text;
    if (*rest != *name || !skip(&rest, name) || !skip(&rest, "="))
        return false;
    *text = rest;
    return true;
}

static const char *read_fields(struct parser *parser, char **text, const struct stock_field *fields,
                               int count)
{
    for (int i = 0; i < count; i++) {
        parser->values[i] = NULL;
        parser->numbers[i] = 0;
        for (int left = fields[i].shape == SHAPE_REPEATED ? 2 : 1;
             left > 0 && skip_name(text, fields[i].name); left--)
            if (!(parser->values[i] = take_value(text, fields[i].shape)))
                return "a value is not closed as it should be";
        if (!parser->values[i] && fields[i].always && (i == 0 || !parser->style->brief))
            return "a field is missing, unknown or out of order";
        if (parser->values[i] && fields[i].shape == SHAPE_NUMBER &&
            (!number_parse(parser->values[i], &parser->numbers[i]) || parser->numbers[i] < 0 ||
             parser->numbers[i] > UINT32_MAX))
            return "a number is malformed";
    }
    return **text && **text != '#' ? "a field is unknown or out of order" : NULL;
}

static const char *text_of(const struct parser *parser, int field)
{
    return parser->values[field] ? parser->values[field] : "";
}

static const char *with_colons_as(struct parser *parser, int field, char mark)
{
    for (char *colon = parser->values[field]; colon && (colon = strchr(colon, ':'));)
        *colon = mark;
    return text_of(parser, field);
}

/* Nodes */

/* Turns "[batch:4][debug:4]" into "batch,debug". */
static const char *read_classes(char *text)
{
    if (!text)
        return "";
    char *list = text, *end = text;
    while (skip(&text, "[")) {
        char *name = take_until(&text, ":]", ':');
        if (!name || !take_until(&text, "]", ']'))
            return NULL;
        if (end > list)
            *end++ = ',';
        size_t length = strlen(name);
        end = (char *)memmove(end, name, length) + length;
    }
    if (*text)
        return NULL;
    *end = '\0';
    return list;
}

static const char *make_node(struct parser *parser, struct wiki_record *record)
{
    struct wiki_node *node = &record->node;
    if (!*record->key || hostlist_each(record->key, NULL, NULL))
        return "a node's name is malformed";
    const char *state = text_of(parser, NODE_STATE);
    node->state = word_index(stock_node_states, state);
    if (node->state < 0)
        node->state = strcmp(state, "Draining") == 0 ? WIKI_NODE_DRAINED : WIKI_NODE_UNKNOWN;
    char *end;
    double load = strtod(text_of(parser, NODE_CPULOAD), &end);
    if (parser->values[NODE_CPULOAD] && !*end && load >= 0 && load < INT32_MAX / 100.0) {
        node->flags |= WIKI_NODE_HAS_LOAD;
        node->load_percent = (int64_t)(load * 200 + 1) / 2;
    }
    node->reason = text_of(parser, NODE_CAT);
    node->arch = text_of(parser, NODE_ARCH);
    node->os = text_of(parser, NODE_OS);
    node->features = with_colons_as(parser, NODE_FEATURE, ',');
    node->gres = text_of(parser, NODE_GRES);
    node->memory_mb = parser->numbers[NODE_CMEMORY];
    node->disk_mb = parser->numbers[NODE_CDISK];
    node->cpus = parser->numbers[NODE_CPROC];
    node->partitions = read_classes(parser->values[NODE_CCLASS]);
    return node->partitions ? NULL : "a node's CCLASS is malformed";
}

/* Jobs */

struct task_list {
    struct arena *arena;
    struct wiki_share *shares;
    size_t count;
};

static void add_slots(void *context, const char *host, uint32_t count)
{
    struct task_list *list = context;
    if (!list->count || strcmp(list->shares[list->count - 1].hosts, host) != 0)
        *APPEND(list->shares, list->count) =
            (struct wiki_share){.hosts = arena_strdup(list->arena, host), .cores = "", .gres = ""};
    list->shares[list->count - 1].tasks += count;
}

static const char *read_task_list(struct arena *arena, const char *text, struct wiki_job *job)
{
    struct task_list list = {.arena = arena};
    const char *problem = hostlist_each(text, add_slots, &list);
    for (size_t i = 0; i < list.count; i++) {
        struct wiki_share *share = &list.shares[i];
        if (__builtin_mul_overflow(share->tasks, job->cpus_per_task ? job->cpus_per_task : 1,
                                   &share->cpus))
            problem = "too many CPUs";
    }
    job->shares.items = arena_copy(arena, list.shares, list.count, sizeof *list.shares);
    job->shares.count = list.count;
    free(list.shares);
    return problem ? "a TASKLIST is malformed" : NULL;
}

static bool skip_item(char **text, const char *item)
{
    char *rest = *text;
    if (!skip(&rest, item) || (*rest && !skip(&rest, "?")))
        return false;
    *text = rest;
    return true;
}

/* A dependency joins its alternatives with the same mark that joins the comment's items. */
static char *end_of_dependency(char *text)
{
    static const char *const kinds[] = {"?after", "?singleton", "?expand"};
    for (bool more = true; more;) {
        text += strcspn(text, "?");
        more = false;
        for (size_t i = 0; !more && i < COUNT_OF(kinds); i++)
            more = skip(&text, kinds[i]);
    }
    return text;
}

static void read_comment(char *text, struct wiki_job *job)
{
    if (skip(&text, "DEPEND=")) {
        job->dependency = text;
        text = end_of_dependency(text);
        if (*text)
            *text++ = '\0';
    }
    if (!skip_item(&text, "NACCESSPOLICY:shared"))
        job->flags |= WIKI_JOB_EXCLUSIVE;
    if (skip(&text, "TPN:")) {
        job->tasks_per_node = (uint16_t)strtoul(text, &text, 10);
        skip(&text, "?");
    }
    if (skip_item(&text, "JOBFLAGS:RESTARTABLE"))
        job->flags |= WIKI_JOB_REQUEUEABLE;
    job->comment = text;
}

static bool is_job_number(const char *key)
{
    int64_t number;
    return *key != '0' && number_parse(key, &number) && number > 0 && number < UINT32_MAX;
}

static void copy_job_fields(struct parser *parser, struct wiki_job *job)
{
    const int64_t *numbers = parser->numbers;
    job->exit_code = numbers[JOB_EXITCODE];
    job->constraint = with_colons_as(parser, JOB_RFEATURES, '&');
    job->required_nodes = with_colons_as(parser, JOB_HOSTLIST, ',');
    job->excluded_nodes = with_colons_as(parser, JOB_EXCLUDE_HOSTLIST, ',');
    job->begin_time = numbers[JOB_STARTDATE];
    job->max_nodes = numbers[JOB_MAXNODES];
    job->reason = text_of(parser, JOB_REJMESSAGE);
    job->directory = text_of(parser, JOB_IWD);
    job->gres_per_node = text_of(parser, JOB_GRES);
    job->submit_host = text_of(parser, JOB_SUBMITHOST);
    job->wckey = text_of(parser, JOB_WCKEY);
    job->limit_seconds = numbers[JOB_WCLIMIT];
    job->tasks = numbers[JOB_TASKS];
    job->min_nodes = numbers[JOB_NODES];
    job->cpus_per_task = numbers[JOB_DPROCS];
    job->submit_time = numbers[JOB_QUEUETIME];
    job->start_time = numbers[JOB_STARTTIME];
    job->partitions = text_of(parser, JOB_RCLASS);
    job->memory_per_node_mb = numbers[JOB_RMEM];
    job->disk_mb = numbers[JOB_RDISK];
    job->end_time = numbers[JOB_COMPLETETIME];
    job->account = text_of(parser, JOB_ACCOUNT);
    job->name = text_of(parser, JOB_NAME);
    job->user = text_of(parser, JOB_UNAME);
    job->group = text_of(parser, JOB_GNAME);
}

static const char *make_job(struct parser *parser, struct wiki_record *record)
{
    struct wiki_job *job = &record->job;
    if (!is_job_number(record->key))
        return "a job's id is malformed";
    job->state = word_index(stock_job_states, text_of(parser, JOB_STATE));
    if (job->state < 0)
        return "a job's STATE is unknown";
    copy_job_fields(parser, job);
    if (!parser->values[JOB_COMMENT]) /* a brief record */
        return NULL;
    read_comment(parser->values[JOB_COMMENT], job);
    if (list_contains(text_of(parser, JOB_FLAGS), "INTERACTIVE"))
        job->flags |= WIKI_JOB_INTERACTIVE;
    if (job->state == WIKI_JOB_SUSPENDED)
        job->suspend_time = parser->style->now - parser->numbers[JOB_SUSPENDTIME];
    /* Only a started job has a TASKLIST; any other could have forged one after its features. */
    bool started = job->state == WIKI_JOB_RUNNING || job->state == WIKI_JOB_SUSPENDED;
    if (parser->values[JOB_TASKLIST] && (!started || parser->values[JOB_MAXNODES]))
        return "a job that is not running has a TASKLIST";
    if (job->state == WIKI_JOB_RUNNING && !parser->values[JOB_TASKLIST])
        job->state = WIKI_JOB_COMPLETING;
    return read_task_list(&parser->records->arena, text_of(parser, JOB_TASKLIST), job);
}

/* Lists */

static const char *read_record(void *context, char **text)
{
    struct parser *parser = context;
    enum wiki_kind kind = parser->kind;
    if (kind == WIKI_JOB && skip(text, unknown_job))
        return NULL;
    struct wiki_record record = record_blank(kind);
    if (!(record.key = take_until(text, ":;#\"", ':')))
        return "a record does not start with its name";
    const char *problem = kind == WIKI_JOB
                              ? read_fields(parser, text, stock_job_fields, JOB_FIELDS)
                              : read_fields(parser, text, stock_node_fields, NODE_FIELDS);
    if (!problem)
        problem = (kind == WIKI_JOB ? make_job : make_node)(parser, &record);
    if (!problem)
        *APPEND(parser->records->items, parser->records->count) = record;
    return problem;
}

const char *wiki_stock_parse(const char *list, enum wiki_kind kind,
                             const struct wiki_stock_style *style, struct wiki_records *records)
{
    struct parser parser = {.kind = kind, .style = style, .records = records};
    /* Slurm's own plugin has no pages, so the ids of all its jobs come in one list. */
    return list_parse(list, INT64_MAX, records, read_record, &parser);
}

/* The value of the field that ends the text, which is cut off before it. */
static const char *cut_last_field(char *text, const char *name)
{
    char *end = strrchr(text, ';');
    if (!end || end[1])
        return "";
    *end = '\0';
    char *start = strrchr(text, ';');
    if (!start)
        return "";
    char *value = start + 1;
    if (!skip_name(&value, name))
        return "";
    start[1] = '\0';
    return value;
}

const char *wiki_stock_salvage(const char *list, struct wiki_records *records)
{
    char *text = arena_strdup(&records->arena, list), *state = NULL, *task_list = NULL;
    struct wiki_record record = record_blank(WIKI_JOB);
    struct wiki_job *job = &record.job;
    if (!skip(&text, "1#") || !(record.key = take_until(&text, ":;#", ':')) ||
        !is_job_number(record.key) || !skip_name(&text, "STATE") ||
        !(state = take_value(&text, SHAPE_BARE)) ||
        (job->state = word_index(stock_job_states, state)) < 0)
        return "it is not the record of one job";
    if (skip_name(&text, "TASKLIST"))
        task_list = take_value(&text, SHAPE_BARE);
    if (job->state == WIKI_JOB_RUNNING && !task_list)
        job->state = WIKI_JOB_COMPLETING;
    job->group = cut_last_field(text, "GNAME");
    job->user = cut_last_field(text, "UNAME");
    const char *problem = read_task_list(&records->arena, task_list ? task_list : "", job);
    if (!problem)
        *APPEND(records->items, records->count) = record;
    return problem;
}
