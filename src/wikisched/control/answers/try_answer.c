/* try_answer.c - questions about jobs that have not been submitted. */
#include <stdlib.h>
#include <string.h>

#include "wikisched/control/answers/answers.h"

enum {
    MOST_ALTERNATIVES = 32,
    MOST_COMPONENTS = 16,
    MOST_WINDOWS = 24,
};

/* `names` extends the snapshot's table, which a query must not change. */
static name_id intern_argument(struct query *query, struct names *names, const char *key)
{
    bool names_nodes = list_contains("required_nodes,excluded_nodes", key);
    const char *text = names_nodes ? argument_list(query, key) : argument_text(query, key);
    return names_intern(names, text);
}

static size_t count_items(const char *list, char separator)
{
    size_t count = 1;
    for (; list && *list; list++)
        count += *list == separator;
    return count;
}

/* The planner searches once for each partition and each choice in square brackets. */
static void check_alternatives(struct query *query)
{
    const char *constraint = argument_text(query, "constraint");
    size_t choices = count_items(constraint ? strchr(constraint, '[') : NULL, '|');
    if (choices * count_items(argument_text(query, "partition"), ',') > MOST_ALTERNATIVES)
        query_refuse(
            query, "bad_request",
            "the number of partitions times the number of choices in [a|b] must be at most %d",
            MOST_ALTERNATIVES);
}

static void read_request(struct query *query, struct names *names, struct request *request)
{
    check_alternatives(query);
    argument_nodes(query, "required_nodes");
    argument_nodes(query, "excluded_nodes");
#define X(member, wire, key, option) request->member = argument_count(query, key);
    REQUEST_NUMBERS(X)
#undef X
#define X(member, wire, key, option) request->member = intern_argument(query, names, key);
    REQUEST_TEXTS(X)
#undef X
#define X(name, wire, key, option) request->flags |= argument_flag(query, key) ? REQUEST_##name : 0;
    REQUEST_FLAGS(X)
#undef X
}

/* The first that the job names, having checked them all; NULL if it names none. */
static const struct partition *first_partition(struct query *query, const struct names *names,
                                               const struct job *job)
{
    const struct partition *first = NULL;
    char *rest = arena_strdup(&query->arena, names_text(names, job->request.partitions));
    for (const char *name; !query_refused(query) && (name = strsep(&rest, ",")) && *name;) {
        const struct partition *partition = find_partition(query, name);
        first = first ? first : partition;
    }
    return first;
}

/* The answer would show the limits and usage of whoever the job is said to be from. Without
 * associations anyone may name any account, and so learn as much from a real job. */
static void check_identity(struct query *query, const struct names *names, const struct job *job)
{
    struct viewer *viewer = &query->viewer;
    const char *user = names_text(names, job->user), *account = names_text(names, job->account);
    const char *group = names_text(names, job->group);
    if ((*user && !may_see_credential(viewer, CRED_USER, user) &&
         !(*account && may_see_association(viewer, account, user))) ||
        (*group && !may_see_credential(viewer, CRED_GROUP, group)) ||
        (*account && query->view->snapshot->accounting.association_count &&
         !may_see_credential(viewer, CRED_ACCOUNT, account)))
        query_refuse(
            query, "denied",
            "slurm.conf has PrivateData, so you may ask only as yourself, with a group and "
            "an account of your own");
}

/* The answer would show a reservation's nodes and times. One that is private is answered for as one
 * that does not exist. */
static void check_reservations(struct query *query, const char *list)
{
    if (!(query->viewer.withheld & PRIVATE_RESERVATIONS))
        return;
    const struct snapshot *snapshot = query->view->snapshot;
    char *rest = arena_strdup(&query->arena, list);
    for (const char *name; !query_refused(query) && (name = strsep(&rest, ","));) {
        name_id id = names_find(snapshot->names, name);
        bool is_shown = !*name;
        for (uint32_t i = 0; !is_shown && i < snapshot->reservation_count; i++)
            is_shown = snapshot->reservations[i].name == id &&
                       may_see_reservation(&query->viewer, &snapshot->reservations[i]);
        if (!is_shown)
            query_refuse(query, "not_found", "there is no reservation %s that you may use", name);
    }
}

static struct job read_job(struct query *query, struct names *names)
{
    struct job job = {
        .state = JOB_PENDING,
        .user = intern_argument(query, names, "user"),
        .group = intern_argument(query, names, "group"),
        .account = intern_argument(query, names, "account"),
        .qos = intern_argument(query, names, "qos"),
        .nice = (int32_t)argument_number(query, "nice", -INT32_MAX, INT32_MAX),
        .limit_seconds = argument_number(query, "time_limit_seconds", 0, 100 * UNLIMITED_SECONDS),
        .min_limit_seconds =
            argument_number(query, "min_time_limit_seconds", 0, 100 * UNLIMITED_SECONDS),
        .deadline_time = argument_number(query, "deadline_time", 0, TIME_NEVER / 2),
        .yield_seconds = argument_count(query, "yield_seconds"),
        .begin_time = argument_number(query, "begin_time", 0, TIME_NEVER / 2),
        .submit_time = query->view->snapshot->now,
    };
    read_request(query, names, &job.request);
    check_identity(query, names, &job);
    check_reservations(query, names_text(names, job.request.reservation));
    return job;
}

static const struct partition *default_partition(const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].is_default)
            return &snapshot->partitions[i];
    return NULL;
}

/* What Slurm would fill in at submission, as far as it has told us. */
static void apply_defaults(struct query *query, const struct names *names, struct job *job)
{
    struct request *request = &job->request;
    const struct partition *partition = first_partition(query, names, job);
    partition = partition ? partition : default_partition(query->view->snapshot);
    if (partition && !request->partitions)
        request->partitions = partition->name;
    /* With a deadline and no limit, a job gets the time that is left. */
    if (job->deadline_time && !job->limit_seconds && !job->min_limit_seconds)
        job->min_limit_seconds = 60;
    if (partition && !job->limit_seconds)
        job->limit_seconds =
            partition->default_seconds ? partition->default_seconds : partition->max_seconds;
    if (!job->limit_seconds || job->limit_seconds >= TIME_NEVER)
        job->limit_seconds = UNLIMITED_SECONDS;
    if (partition && !request->memory_per_node_mb && !request->memory_per_cpu_mb &&
        !request->memory_per_gpu_mb && !(request->flags & REQUEST_ALL_MEMORY)) {
        request->memory_per_cpu_mb = partition->default_memory_per_cpu_mb;
        request->memory_per_node_mb = partition->default_memory_per_node_mb;
        if (partition->default_memory_per_gpu_mb)
            request->flags |= REQUEST_DEFAULT_MEMORY;
    }
}

/* Root may use every partition. Another user's groups are not known here, so they bar nothing. */
static name_id groups_of(const struct query *query, struct names *names, const struct job *job)
{
    const struct caller *caller = &query->caller;
    if (caller->uid != 0 && caller->name && strcmp(caller->name, names_text(names, job->user)) == 0)
        return names_intern(names, caller->groups);
    const struct snapshot *snapshot = query->view->snapshot;
    struct text all = {0};
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].allow_groups)
            text_addf(&all, "%s,", snapshot_text(snapshot, snapshot->partitions[i].allow_groups));
    name_id groups = names_intern(names, all.data);
    free(all.data);
    return groups;
}

/* Slurm also chooses the association, and with it the default account and QOS. */
static void apply_association(struct query *query, struct names *names, struct job *job)
{
    const struct snapshot *snapshot = query->view->snapshot;
    const struct association *association = accounting_association_for(
        &snapshot->accounting, job->user, job->account, job->request.partitions);
    job->allowed_groups = groups_of(query, names, job);
    if (!association)
        return;
    job->association = association->id;
    job->account = association->account;
    if (!job->qos)
        job->qos = association->default_qos ? association->default_qos
                                            : names_find(snapshot->names, "normal");
}

static struct job submit_as_slurm_would(struct query *query, struct names *names)
{
    struct job job = read_job(query, names);
    apply_defaults(query, names, &job);
    apply_association(query, names, &job);
    if (!query_refused(query))
        daemon_predict(query->daemon, names_text(names, job.user), &job);
    return job;
}

/* The query's own arguments are the first component, and give the owner of all. */
static struct job *read_components(struct query *query, struct names *names, uint32_t *count)
{
    json_t *first = query->arguments, *later = json_object_get(first, "later_components");
    if (later && (!json_is_array(later) || json_array_size(later) >= MOST_COMPONENTS))
        query_refuse(query, "bad_request", "a job that is tried may have at most %d components",
                     MOST_COMPONENTS);
    *count = query_refused(query) ? 1 : 1 + (uint32_t)json_array_size(later);
    struct job *jobs = arena_alloc(&query->arena, *count, sizeof *jobs);
    jobs[0] = submit_as_slurm_would(query, names);
    for (uint32_t i = 1; i < *count && !query_refused(query); i++) {
        query->arguments = json_array_get(later, i - 1);
        if (!json_is_object(query->arguments)) {
            query_refuse(query, "bad_request", "each of \"later_components\" must be an object");
            break;
        }
        put_text(query->arguments, "user", names_text(names, jobs[0].user));
        put_text(query->arguments, "group", names_text(names, jobs[0].group));
        jobs[i] = submit_as_slurm_would(query, names);
    }
    query->arguments = first;
    return jobs;
}

static void add_tried_job(const struct names *names, json_t *answer, const struct job *job)
{
    put_integer(answer, "time_limit_seconds", job->limit_seconds);
    add_request(names, answer, &job->request);
}

static struct explanation try_components(struct query *query, struct names *names,
                                         const struct job *jobs, uint32_t count, json_t *answer)
{
    struct task_map *maps = arena_alloc(&query->arena, count, sizeof *maps);
    struct explanation explanation =
        plan_try_components(query->view->plan, jobs, count, names, maps, &query->arena);
    json_t *components = put_array(answer, "components");
    for (uint32_t i = 0; i < count; i++) {
        json_t *component = append_object(components);
        add_tried_job(names, component, &jobs[i]);
        put(component, "task_map", task_map_value(query->view, maps[i]));
    }
    return explanation;
}

void answer_try(struct query *query)
{
    struct names *names = names_extend(query->view->snapshot->names);
    uint32_t count;
    const struct job *jobs = read_components(query, names, &count);
    json_t *answer = json_object();
    if (!query_refused(query)) {
        struct explanation explanation =
            count > 1 ? try_components(query, names, jobs, count, answer)
                      : plan_try(query->view->plan, jobs, names, &query->arena);
        bool starts_now = explanation.reason.code == REASON_NONE;
        explanation.start_time = starts_now ? query->now : explanation.start_time;
        if (starts_now)
            explanation.times.likely = explanation.times.bound = query->now;
        put_flag(answer, "starts_now", starts_now);
        add_tried_job(names, answer, jobs);
        add_explanation(query, answer, &explanation);
    }
    names_destroy(names);
    query_finish(query, answer);
}

static int compare_seconds(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The distinct lengths of the openings, shortest first. */
static int64_t *window_lengths(struct query *query, const struct backfill_windows *found,
                               int64_t shortest, uint32_t *count)
{
    int64_t *lengths = arena_alloc(&query->arena, found->count, sizeof *lengths);
    for (uint32_t i = 0; i < found->count; i++)
        lengths[i] = found->items[i].seconds;
    qsort(lengths, found->count, sizeof *lengths, compare_seconds);
    *count = 0;
    for (uint32_t i = 0; i < found->count; i++)
        if (lengths[i] >= shortest && (!*count || lengths[i] != lengths[*count - 1]))
            lengths[(*count)++] = lengths[i];
    return lengths;
}

/* All that stays free for `seconds`: on each node, its first opening that lasts so long. */
static void add_window(struct query *query, json_t *list, const struct backfill_windows *found,
                       int64_t seconds, uint32_t *nodes)
{
    uint32_t count = 0;
    int64_t cpus = 0;
    for (uint32_t i = 0; i < found->count; i++) {
        const struct backfill_window *window = &found->items[i];
        if (window->seconds < seconds || (count && nodes[count - 1] == window->node))
            continue;
        nodes[count++] = window->node;
        cpus += window->cpus;
    }
    json_t *window = append_object(list);
    put_time(window, "seconds", window_left(query, seconds));
    put_integer(window, "cpus", cpus < found->cpus_allowed ? cpus : found->cpus_allowed);
    put_integer(window, "nodes", count);
    put(window, "node_list", node_list_value(query->view, nodes, count));
}

static void add_windows(struct query *query, json_t *answer, const struct backfill_windows *found,
                        int64_t shortest)
{
    uint32_t count = 0;
    const int64_t *lengths = window_lengths(query, found, shortest, &count);
    uint32_t *nodes = arena_alloc(&query->arena, found->count, sizeof *nodes);
    json_t *windows = put_array(answer, "windows");
    /* If there are too many, show an even selection that includes the first and the last. */
    uint32_t shown = found->cpus_allowed <= 0 ? 0 : count < MOST_WINDOWS ? count : MOST_WINDOWS;
    for (uint64_t i = 0; i < shown; i++)
        add_window(query, windows, found, lengths[i ? i * (count - 1) / (shown - 1) : 0], nodes);
}

struct window_listing {
    const struct backfill_window *items;
    int64_t shortest;
};

static json_t *window_row(struct page *page, uint32_t index)
{
    const struct window_listing *listing = page->context;
    const struct backfill_window *window = &listing->items[index];
    const struct view *view = page->query->view;
    if (window->seconds < listing->shortest)
        return NULL;
    json_t *row = json_object();
    put_text(row, "node", view_text(view, view->snapshot->nodes[window->node].name));
    put_integer(row, "cpus", window->cpus);
    put_integer(row, "memory_mb", window->memory_mb);
    put_time(row, "seconds", window_left(page->query, window->seconds));
    return row;
}

static void drop_hidden_nodes(struct query *query, struct backfill_windows *found)
{
    struct backfill_window *shown = arena_alloc(&query->arena, found->count, sizeof *shown);
    uint32_t count = 0;
    for (uint32_t i = 0; i < found->count; i++)
        if (may_see_node(&query->viewer, found->items[i].node))
            shown[count++] = found->items[i];
    found->items = shown;
    found->count = count;
}

static void answer_wait_table(struct query *query)
{
    struct names *names = names_extend(query->view->snapshot->names);
    struct job asker = read_job(query, names);
    int64_t limit_seconds = asker.limit_seconds;
    apply_defaults(query, names, &asker);
    apply_association(query, names, &asker);
    const struct partition *partition = first_partition(query, names, &asker);
    json_t *answer = json_object();
    if (!query_refused(query))
        add_wait_table(query, answer, &asker, partition, limit_seconds, names);
    names_destroy(names);
    query_finish(query, answer);
}

void answer_free(struct query *query)
{
    if (argument_flag(query, "table")) {
        answer_wait_table(query);
        return;
    }
    struct names *names = names_extend(query->view->snapshot->names);
    struct job asker = read_job(query, names);
    first_partition(query, names, &asker);
    apply_association(query, names, &asker);
    bool per_node = argument_flag(query, "per_node");
    if (query_refused(query)) {
        names_destroy(names);
        query_finish(query, NULL);
        return;
    }

    struct backfill_windows found =
        plan_backfill_windows(query->view->plan, &asker, names, &query->arena);
    drop_hidden_nodes(query, &found);
    json_t *answer = json_object();
    put(answer, "cpus_allowed",
        found.cpus_allowed == INT64_MAX ? json_null() : json_integer(found.cpus_allowed));
    put(answer, "reason", reason_value(&found.reason, NULL, query->now));
    struct window_listing listing = {found.items, asker.limit_seconds};
    if (per_node)
        add_page(query, answer, "openings", found.count, window_row, &listing);
    else
        add_windows(query, answer, &found, asker.limit_seconds);
    names_destroy(names);
    query_finish(query, answer);
}
