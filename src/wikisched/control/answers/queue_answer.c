/* queue_answer.c - one screenful of the jobs, searched, filtered and sorted, for the web page.
 *
 * It runs on the loop's thread for every reader, so it sorts only the rows that it returns. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "wikisched/control/answers/answers.h"

enum {
    MOST_ROWS = 200,
};

/* X(constant, the value of "sort") */
#define SORT_COLUMNS(X)                                                                            \
    X(ORDER, "order")                                                                              \
    X(ID, "id")                                                                                    \
    X(NAME, "name")                                                                                \
    X(USER, "user")                                                                                \
    X(ACCOUNT, "account")                                                                          \
    X(PARTITION, "partition")                                                                      \
    X(CPUS, "cpus")                                                                                \
    X(TIME_LIMIT, "time_limit_seconds")                                                            \
    X(SUBMIT_TIME, "submit_time")

enum sort_column {
#define X(constant, name) SORT_BY_##constant,
    SORT_COLUMNS(X)
#undef X
};

struct ranked_job {
    const char *text; /* NULL if the column holds numbers */
    uint64_t number;
    uint32_t rank;         /* in the usual order, which breaks ties */
    uint32_t folded_tasks; /* later tasks of its array that it stands for */
};

/* The first listed task of an array that waits for one reason. */
struct first_task {
    uint64_t array_and_reason;
    struct ranked_job *row;
    UT_hash_handle hh;
};

struct queue_search {
    const struct view *view;
    const char *words;
    uint8_t *verdicts; /* by name: 0 if not yet tried, or 1 plus whether it has the words */
    const char *user, *account, *partition;
};

static bool name_matches(struct queue_search *search, name_id name)
{
    if (!search->verdicts[name])
        search->verdicts[name] = strcasestr(view_text(search->view, name), search->words) ? 2 : 1;
    return search->verdicts[name] == 2;
}

static bool is_listed(const struct view *view, name_id list, const char *wanted)
{
    return !wanted || list_contains(view_text(view, list), wanted);
}

static bool job_matches(struct queue_search *search, const struct job *job)
{
    const struct view *view = search->view;
    if (!is_listed(view, job->user, search->user) ||
        !is_listed(view, job->account, search->account) ||
        !is_listed(view, job->request.partitions, search->partition))
        return false;
    return !search->words || name_matches(search, job->name) || name_matches(search, job->user) ||
           name_matches(search, job->account) || name_matches(search, job->request.partitions) ||
           (isdigit((unsigned char)*search->words) &&
            strncmp(job_id_text(job->id).text, search->words, strlen(search->words)) == 0);
}

static enum sort_column read_column(struct query *query)
{
    static const char *const names[] = {
#define X(constant, name) name,
        SORT_COLUMNS(X)
#undef X
    };
    const char *name = argument_text(query, "sort");
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (enum sort_column)i;
    if (name)
        query_refuse(query, "bad_request", "the jobs cannot be sorted by '%s'", name);
    return SORT_BY_ORDER;
}

static struct ranked_job ranked(const struct view *view, uint32_t index, uint32_t rank,
                                enum sort_column column)
{
    const struct job *job = &view->snapshot->jobs[index];
    const struct job_size *size = view->plan->decisions[index].size;
    switch (column) {
    case SORT_BY_ID:
        return (struct ranked_job){NULL, job->id, rank, 0};
    case SORT_BY_NAME:
        return (struct ranked_job){view_text(view, job->name), 0, rank, 0};
    case SORT_BY_USER:
        return (struct ranked_job){view_text(view, job->user), 0, rank, 0};
    case SORT_BY_ACCOUNT:
        return (struct ranked_job){view_text(view, job->account), 0, rank, 0};
    case SORT_BY_PARTITION:
        return (struct ranked_job){view_text(view, job->request.partitions), 0, rank, 0};
    case SORT_BY_CPUS:
        return (struct ranked_job){NULL, size ? (uint64_t)size->cpus : 0, rank, 0};
    case SORT_BY_TIME_LIMIT:
        return (struct ranked_job){NULL, (uint64_t)job->limit_seconds, rank, 0};
    case SORT_BY_SUBMIT_TIME:
        return (struct ranked_job){NULL, (uint64_t)job->submit_time, rank, 0};
    case SORT_BY_ORDER:
        break;
    }
    return (struct ranked_job){NULL, 0, rank, 0};
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_job *a = left, *b = right;
    int order = a->text == b->text ? 0 : strcmp(a->text, b->text);
    if (order)
        return order;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void swap_ranked(struct ranked_job *a, struct ranked_job *b)
{
    struct ranked_job held = *a;
    *a = *b;
    *b = held;
}

/* Quickselect: moves the `wanted` smallest to the front, in any order. The pivots are random, as
 * users choose the names that are compared. */
static void move_smallest_first(struct ranked_job *jobs, uint32_t count, uint32_t wanted)
{
    for (uint32_t low = 0, high = count; low < wanted && wanted < high;) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): low < wanted < high
        swap_ranked(&jobs[low + (uint32_t)random() % (high - low)], &jobs[high - 1]);
        uint32_t split = low;
        for (uint32_t i = low; i < high - 1; i++)
            if (compare_ranked(&jobs[i], &jobs[high - 1]) < 0)
                swap_ranked(&jobs[i], &jobs[split++]);
        swap_ranked(&jobs[split], &jobs[high - 1]);
        if (split < wanted)
            low = split + 1;
        else
            high = split;
    }
}

/* A bit for each section that "standing" names. */
static unsigned read_sections(struct query *query)
{
    const char *standing = argument_text(query, "standing");
    unsigned sections = 0;
    for (enum queue_section section = 0; section < SECTION_FINISHED; section++)
        if (!standing || list_contains(standing, section_name(section)))
            sections |= 1U << section;
    if (!sections)
        query_refuse(query, "bad_request", "\"standing\" must list active, queued or blocked");
    return sections;
}

/* Returns whether an earlier row stands for the job. If none does, `row` will for later ones. */
static bool fold_task(struct query *query, struct first_task **firsts, uint32_t index,
                      struct ranked_job *row)
{
    const struct job *job = &query->view->snapshot->jobs[index];
    if (!job_is_task(job->id) || view_job_state(query->view, index) != JOB_PENDING)
        return false;
    uint64_t key = job_array(job->id) | view_job_reason(query->view, index).code;
    struct first_task *first;
    HASH_FIND(hh, *firsts, &key, sizeof key, first);
    if (first) {
        first->row->folded_tasks += 1 + job->array_rest;
        return true;
    }
    first = arena_alloc(&query->arena, 1, sizeof *first);
    *first = (struct first_task){.array_and_reason = key, .row = row};
    HASH_ADD(hh, *firsts, array_and_reason, sizeof key, first);
    return false;
}

/* Returns the jobs to list, and adds how many match in each section, listed or not. */
static struct ranked_job *find_jobs(struct query *query, json_t *answer, enum sort_column column,
                                    uint32_t *found)
{
    struct view *view = query->view;
    struct queue_search search = {
        .view = view,
        .words = argument_text(query, "search"),
        .verdicts = arena_alloc(&query->arena, names_count(view->snapshot->names) + 1, 1),
        .user = argument_text(query, "user"),
        .account = argument_text(query, "account"),
        .partition = argument_text(query, "partition"),
    };
    unsigned sections = read_sections(query);
    bool folds = argument_flag(query, "fold_arrays");
    struct first_task *firsts = NULL;
    uint32_t count = 0, rank = 0;
    const uint32_t *order = view_job_order(view, &count);
    struct ranked_job *jobs = arena_alloc(&query->arena, count, sizeof *jobs);
    json_t *counts = put_object(answer, "counts");
    for (enum queue_section section = 0; section < SECTION_FINISHED; section++) {
        uint32_t matches = 0;
        for (uint32_t end = rank + view_counts(view)->listed[section]; rank < end; rank++) {
            if (!job_matches(&search, &view->snapshot->jobs[order[rank]]) ||
                !may_see_job(&query->viewer, order[rank]))
                continue;
            matches++;
            if (sections & 1U << section &&
                !(folds && fold_task(query, &firsts, order[rank], &jobs[*found])))
                jobs[(*found)++] = ranked(view, order[rank], rank, column);
        }
        put_integer(counts, section_name(section), matches);
    }
    HASH_CLEAR(hh, firsts);
    return jobs;
}

void answer_queue(struct query *query)
{
    json_t *answer = json_object();
    enum sort_column column = read_column(query);
    uint32_t total = 0, listed = 0;
    struct ranked_job *jobs = find_jobs(query, answer, column, &total);

    uint32_t offset = argument_count(query, "offset");
    uint32_t count = (uint32_t)argument_number(query, "count", 0, MOST_ROWS);
    bool descending = argument_flag(query, "descending");
    offset = offset < total ? offset : total;
    count = count < total - offset ? count : total - offset;
    uint32_t first = descending ? total - offset - count : offset;
    if (column != SORT_BY_ORDER) {
        move_smallest_first(jobs, total, first + count);
        move_smallest_first(jobs, first + count, first);
        qsort(jobs + first, count, sizeof *jobs, compare_ranked);
    }

    const uint32_t *order = view_job_order(query->view, &listed);
    put_integer(answer, "total", total);
    json_t *rows = put_array(answer, "jobs");
    for (uint32_t i = 0; i < count; i++) {
        const struct ranked_job *job = &jobs[first + (descending ? count - 1 - i : i)];
        json_t *row = job_row(query, order[job->rank]);
        if (job->folded_tasks)
            put_integer(row, "later_array_tasks",
                        job->folded_tasks +
                            query->view->snapshot->jobs[order[job->rank]].array_rest);
        json_array_append_new(rows, row);
    }
    query_finish(query, answer);
}
