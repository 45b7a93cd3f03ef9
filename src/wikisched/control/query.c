#include "wikisched/control/query.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

enum {
    LONGEST_REFUSAL = 512, /* it may quote an argument */
    LONGEST_TEXT = 1 << 10,
    LONGEST_LIST = 64 << 10,
    MOST_JOBS_NAMED = 1000,
    SPARE_NAMES = 1000,
};

void query_refuse(struct query *query, const char *code, const char *format, ...)
{
    if (query_refused(query))
        return;
    char words[LONGEST_REFUSAL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    query->refusal_code = code;
    text_add(&query->refusal, words);
}

bool query_refused(const struct query *query)
{
    return query->refusal_code != NULL;
}

static json_t *argument(const struct query *query, const char *key)
{
    json_t *value = json_object_get(query->arguments, key);
    return json_is_null(value) ? NULL : value;
}

static const char *text_within(struct query *query, const char *key, size_t longest)
{
    json_t *value = argument(query, key);
    if (value && (!json_is_string(value) || json_string_length(value) > longest)) {
        query_refuse(query, "bad_request", "\"%s\" must be text of at most %zu bytes", key,
                     longest);
        return NULL;
    }
    return json_string_value(value);
}

const char *argument_text(struct query *query, const char *key)
{
    return text_within(query, key, LONGEST_TEXT);
}

const char *argument_list(struct query *query, const char *key)
{
    return text_within(query, key, LONGEST_LIST);
}

bool argument_flag(struct query *query, const char *key)
{
    json_t *value = argument(query, key);
    if (value && !json_is_boolean(value))
        query_refuse(query, "bad_request", "\"%s\" must be true or false", key);
    return json_is_true(value);
}

int64_t argument_number(struct query *query, const char *key, int64_t least, int64_t most)
{
    json_t *value = argument(query, key);
    int64_t number = json_integer_value(value);
    if (!value || (json_is_integer(value) && number >= least && number <= most))
        return number;
    query_refuse(query, "bad_request", "\"%s\" must be a whole number from %" PRId64 " to %" PRId64,
                 key, least, most);
    return 0;
}

uint32_t argument_count(struct query *query, const char *key)
{
    return (uint32_t)argument_number(query, key, 0, INT32_MAX);
}

job_id *argument_jobs(struct query *query, const char *key, uint32_t *count)
{
    json_t *list = argument(query, key);
    *count = 0;
    if (list && (!json_is_array(list) || json_array_size(list) > MOST_JOBS_NAMED))
        query_refuse(query, "bad_request", "\"%s\" must be a list of at most %d job ids", key,
                     MOST_JOBS_NAMED);
    if (!list || query_refused(query))
        return NULL;

    job_id *ids = arena_alloc(&query->arena, json_array_size(list), sizeof *ids);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        ids[i] = text ? job_id_parse(text) : 0;
        if (!ids[i])
            query_refuse(query, "bad_request", "'%s' is not a job id such as 12 or 12_4",
                         text ? text : "");
    }
    *count = query_refused(query) ? 0 : (uint32_t)json_array_size(list);
    return ids;
}

struct marking {
    struct query *query;
    bool *marks;
};

static void mark_node(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct marking *marking = context;
    uint32_t node = 0;
    if (query_refused(marking->query))
        return;
    if (view_find_node(marking->query->view, host, &node) &&
        (marking->query->viewer.withheld & PRIVATE_NODES ||
         may_see_node(&marking->query->viewer, node)))
        marking->marks[node] = true;
    else
        query_refuse(marking->query, "not_found", "there is no node %s", host);
}

bool *argument_nodes(struct query *query, const char *key)
{
    const char *list = argument_list(query, key);
    if (!list)
        return NULL;
    struct marking marking = {
        .query = query,
        .marks = arena_alloc(&query->arena, query->view->snapshot->node_count, sizeof(bool)),
    };
    /* Checked first, as expanding a million names would hold up the loop. */
    if (hostlist_count(list) > 2 * (uint64_t)query->view->snapshot->node_count + SPARE_NAMES)
        query_refuse(query, "not_found", "the list names more nodes than the cluster has");
    const char *fault = query_refused(query) ? NULL : hostlist_each(list, mark_node, &marking);
    if (fault)
        query_refuse(query, "bad_request", "bad list of nodes: %s", fault);
    return marking.marks;
}

void add_page(struct query *query, json_t *answer, const char *key, uint32_t count,
              row_maker *make_row, const void *context)
{
    json_t *asked = argument(query, "page");
    json_int_t offset = json_integer_value(json_object_get(asked, "offset"));
    uint32_t index = offset < 0 || offset > count ? count : (uint32_t)offset;

    struct page page = {.query = query, .context = context};
    json_t *rows = json_array();
    for (; index < count && page.effort < PAGE_EFFORT && !query_refused(query); index++) {
        json_t *row = make_row(&page, index);
        page.effort += !row ? 1 : page.short_rows ? PAGE_ROW_EFFORT / 5 : PAGE_ROW_EFFORT;
        if (row)
            json_array_append_new(rows, row);
    }
    json_object_set_new(answer, key, rows);
    if (asked && query->view &&
        json_integer_value(json_object_get(asked, "view")) != query->view->number)
        json_object_set_new(answer, "shifted", json_true());
    if (index == count)
        return;

    json_int_t number = query->view ? view_keep(query->view) : 0;
    json_object_set_new(answer, "next_page",
                        json_pack("{sI sI}", "view", number, "offset", (json_int_t)index));
}
