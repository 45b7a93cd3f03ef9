/* credential_answer.c - users, groups, accounts, classes and QOSs: their shares and limits. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/core/fairshare.h>

#include "wikisched/control/answers/answers.h"

struct credential_filter {
    const char *kind, *name;
    struct slurm_limit_rows slurms;
};

static struct credential_filter read_filter(struct query *query)
{
    return (struct credential_filter){.kind = argument_text(query, "kind"),
                                      .name = argument_text(query, "name")};
}

/* NULL if the filter leaves it out. Jobs with no account share one that has no name. */
static json_t *credential_row(struct page *page, enum credential_kind kind, const char *name)
{
    const struct credential_filter *filter = page->context;
    if (!*name || !may_see_usage(&page->query->viewer, kind, name) ||
        (filter->kind && strcmp(filter->kind, credential_kind_name(kind)) != 0) ||
        (filter->name && strcmp(filter->name, name) != 0))
        return NULL;
    json_t *row = json_object();
    put_text(row, "kind", credential_kind_name(kind));
    put_text(row, "name", name);
    return row;
}

static int compare_uses(const void *left, const void *right)
{
    const struct limit_use *a = left, *b = right;
    if (a->credential->kind != b->credential->kind)
        return a->credential->kind < b->credential->kind ? -1 : 1;
    int order = strcmp(a->credential->name, b->credential->name);
    if (order || !a->user || !b->user)
        return order ? order : !!a->user - !!b->user;
    return strcmp(a->user->name, b->user->name);
}

/* A configured credential with no job has its limits too, with nothing used. */
static void add_idle_credentials(struct view *view, struct limit_use *uses, uint32_t *count)
{
    const struct policy *policy = view->plan->policy;
    uint32_t busy = *count;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++) {
        for (uint32_t i = 0; i < policy->credential_count[kind]; i++) {
            const struct credential_policy *settings = &policy->credentials[kind][i];
            struct credential *credential = arena_alloc(&view->arena, 1, sizeof *credential);
            *credential = (struct credential){kind, settings->name, settings, .usage = 0};
            struct limit_use use = {.credential = credential, .limits = &settings->limits};
            if (!bsearch(&use, uses, busy, sizeof use, compare_uses))
                uses[(*count)++] = use;
        }
    }
}

static void cache_limit_uses(struct view *view)
{
    if (view->limit_uses)
        return;
    uint32_t count = 0;
    const struct limit_use *found = plan_limit_uses(view->plan, &count, &view->arena);
    size_t capacity = count;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        capacity += view->plan->policy->credential_count[kind];
    struct limit_use *uses = arena_alloc(&view->arena, capacity, sizeof *uses);
    for (uint32_t i = 0; i < count; i++)
        uses[i] = found[i];
    qsort(uses, count, sizeof *uses, compare_uses);
    add_idle_credentials(view, uses, &count);
    qsort(uses, count, sizeof *uses, compare_uses);
    view->limit_uses = uses;
    view->limit_use_count = count;
}

static void add_limit(json_t *list, struct limit limit, enum limit_kind limit_kind, bool waiting,
                      int64_t used)
{
    if (!limit.set)
        return;
    json_t *item = append_object(list);
    put_text(item, "parameter", limit_parameter(limit_kind, waiting));
    put_integer(item, "used", used);
    put_integer(item, "soft", waiting ? limit.hard : limit.soft);
    put_integer(item, "hard", limit.hard);
}

static json_t *limit_row(struct page *page, uint32_t index)
{
    const struct credential_filter *filter = page->context;
    if (index >= page->query->view->limit_use_count)
        return slurm_limit_row(page, &filter->slurms, index - page->query->view->limit_use_count);
    const struct limit_use *use = &page->query->view->limit_uses[index];
    const struct credential_policy *settings = use->credential->policy;
    if (use->user && !may_see_usage(&page->query->viewer, CRED_USER, use->user->name))
        return NULL;
    json_t *row = credential_row(page, use->credential->kind, use->credential->name);
    if (!row)
        return NULL;
    put(row, "user", use->user ? text_value(use->user->name) : json_null());
    put_real(row, "priority", settings->priority.priority);
    put_text(row, "default_qos", settings->default_qos);
    put(row, "qos_list", list_value(settings->qos_list.names));
    put_integer(row, "running_jobs", use->running[LIMIT_JOBS]);
    put_integer(row, "running_cpus", use->running[LIMIT_CPUS]);
    json_t *limits = put_array(row, "limits");
    for (enum limit_kind limit_kind = 0; use->limits && limit_kind < LIMIT_KINDS; limit_kind++) {
        add_limit(limits, use->limits->running[limit_kind], limit_kind, false,
                  use->running[limit_kind]);
        add_limit(limits, use->limits->waiting[limit_kind], limit_kind, true,
                  use->waiting[limit_kind]);
    }
    if (use->limits && use->limits->gres)
        add_tres_limits(page, limits, &(struct tres_limit_owner){.ours = use});
    return row;
}

void answer_limits(struct query *query)
{
    struct credential_filter filter = read_filter(query);
    cache_limit_uses(query->view);
    json_t *answer = json_object();
    if (argument_flag(query, "slurm"))
        filter.slurms = slurm_limit_rows_open(query, filter.kind, filter.name);
    put_flag(answer, "slurm_limits_enforced",
             query->view->snapshot->accounting.settings.flags & ACCOUNTING_HAS_LIMITS);
    add_page(query, answer, "credentials", query->view->limit_use_count + filter.slurms.count,
             limit_row, &filter);
    query_finish(query, answer);
}

static int compare_shares(const void *left, const void *right)
{
    const struct fairshare_row *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* The total, then those with usage, and those with none that have jobs or settings. */
static void cache_shares(struct query *query)
{
    struct view *view = query->view;
    if (view->fairshare_rows)
        return;
    cache_limit_uses(view);
    uint32_t charged = 0;
    const struct fairshare_row *found = daemon_fairshare_rows(
        query->daemon, &view->plan->policy->fairshare, view->snapshot->now, &charged, &view->arena);
    struct fairshare_row *rows =
        arena_alloc(&view->arena, (size_t)charged + view->limit_use_count, sizeof *rows);
    memcpy(rows, found, charged * sizeof *rows);
    uint32_t count = charged;
    for (uint32_t i = 0; i < view->limit_use_count; i++) {
        const struct limit_use *use = &view->limit_uses[i];
        struct fairshare_row row = {.kind = use->credential->kind, .name = use->credential->name};
        if (!use->user && !bsearch(&row, rows + 1, charged - 1, sizeof row, compare_shares))
            rows[count++] = row;
    }
    qsort(rows + 1, count - 1, sizeof *rows, compare_shares);
    view->fairshare_rows = rows;
    view->fairshare_row_count = count;
}

static double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static json_t *share_row(struct page *page, uint32_t index)
{
    static const char *const target_kinds[] = {
        [TARGET_NONE] = "none",
        [TARGET_EXACT] = "target",
        [TARGET_FLOOR] = "floor",
        [TARGET_CEILING] = "ceiling",
        [TARGET_CAP_PERCENT] = "cap_percent",
        [TARGET_CAP_ABSOLUTE] = "cap_absolute",
    };
    const struct view *view = page->query->view;
    const struct fairshare_row *total = view->fairshare_rows, *share = total + 1 + index;
    json_t *row = credential_row(page, share->kind, share->name);
    if (!row)
        return NULL;
    const struct credential_priority *settings =
        &policy_credential(view->plan->policy, share->kind, share->name)->priority;
    put_real(row, "usage", share->usage);
    put_real(row, "percent", percent_of(share->usage, total->usage));
    const struct priority_policy *weights = &view->plan->policy->priority;
    put_real(row, "weight",
             weights->components[COMPONENT_FAIRSHARE].weight *
                 weights->parts[PART_FS_USER + share->kind].weight);
    put_text(row, "target_kind", target_kinds[settings->target_kind]);
    put(row, "target", settings->target_kind ? json_real(settings->target) : json_null());
    json_t *windows = put_array(row, "window_percents");
    for (uint32_t i = 0; i < view->plan->policy->fairshare.depth; i++, page->effort += 4)
        json_array_append_new(
            windows,
            json_real(share->windows ? percent_of(share->windows[i], total->windows[i]) : 0));
    return row;
}

void answer_fairshare(struct query *query)
{
    static const char *const metrics[] = {
        [FAIRSHARE_OFF] = "NONE",
        [FAIRSHARE_DEDICATED_PS] = "DEDICATEDPS",
        [FAIRSHARE_DEDICATED_PES] = "DEDICATEDPES",
    };
    struct credential_filter filter = read_filter(query);
    const struct fairshare_policy *policy = &query->view->plan->policy->fairshare;
    cache_shares(query);
    const struct fairshare_row *total = query->view->fairshare_rows;

    json_t *answer = json_object();
    put_text(answer, "policy", metrics[policy->metric]);
    put_integer(answer, "interval_seconds", policy->interval_seconds);
    put_real(answer, "decay", policy->decay);
    put_real(answer, "usage", total->usage);
    json_t *windows = put_array(answer, "windows");
    for (uint32_t i = 0; i < policy->depth; i++) {
        json_t *window = append_object(windows);
        put_real(window, "weight", pow(policy->decay, i));
        put_real(window, "usage", total->windows[i]);
    }
    uint32_t count = policy->metric == FAIRSHARE_OFF ? 0 : query->view->fairshare_row_count - 1;
    add_page(query, answer, "credentials", count, share_row, &filter);
    query_finish(query, answer);
}
