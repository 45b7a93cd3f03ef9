/* association_answer.c - Slurm's associations and QOS, as rows of the answer to "limits". */
#include <stdlib.h>
#include <string.h>

#include "wikisched/control/answers/answers.h"

#define NO_PARENT UINT32_MAX

/* The tree as sshare prints it: under each account its users, and then its accounts. */
struct association_tree {
    struct tree_row {
        const struct association *association;
        uint32_t depth;
        uint32_t end; /* the rows after this one and before `end` are below it */
    } * rows;
    uint32_t count;
};

struct child {
    uint32_t parent, index;
    const char *account, *user, *partition;
};

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left, *b = right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (!*a->user != !*b->user)
        return *a->user ? -1 : 1;
    int order = *a->user ? strcmp(a->user, b->user) : strcmp(a->account, b->account);
    return order ? order : strcmp(a->partition, b->partition);
}

static void cache_tree(struct view *view)
{
    if (view->association_tree)
        return;
    const struct accounting *accounting = &view->snapshot->accounting;
    uint32_t count = accounting->association_count;
    struct child *children = xcalloc(count, sizeof *children);
    for (uint32_t i = 0; i < count; i++) {
        const struct association *own = &accounting->associations[i];
        const struct association *parent = accounting_association(accounting, own->parent_id);
        children[i] =
            (struct child){parent ? (uint32_t)(parent - accounting->associations) : NO_PARENT, i,
                           view_text(view, own->account), view_text(view, own->user),
                           view_text(view, own->partition)};
    }
    qsort(children, count, sizeof *children, compare_children);
    /* For each association, and last for the roots: its next child that has no row yet. */
    uint32_t *next = xcalloc((size_t)count + 1, sizeof *next);
    for (uint32_t i = count; i-- > 0;)
        next[children[i].parent == NO_PARENT ? count : children[i].parent] = i;

    struct association_tree *tree = arena_alloc(&view->arena, 1, sizeof *tree);
    tree->rows = arena_alloc(&view->arena, count, sizeof *tree->rows);
    uint32_t *path = xcalloc((size_t)count + 1, sizeof *path); /* of rows */
    for (uint32_t depth = 0;;) {
        uint32_t parent =
            depth ? (uint32_t)(tree->rows[path[depth - 1]].association - accounting->associations)
                  : NO_PARENT;
        uint32_t *at = &next[depth ? parent : count];
        if (*at < count && children[*at].parent == parent) {
            tree->rows[tree->count] =
                (struct tree_row){&accounting->associations[children[(*at)++].index], depth, 0};
            path[depth++] = tree->count++;
        } else if (depth) {
            tree->rows[path[--depth]].end = tree->count;
        } else {
            break;
        }
    }
    free(path);
    free(next);
    free(children);
    view->association_tree = tree;
}

/* A filter keeps the rows that it names, all below them, and the way from the root to them. */
static const bool *chosen_rows(struct query *query, const char *kind, const char *name)
{
    const struct association_tree *tree = query->view->association_tree;
    bool *chosen = arena_alloc(&query->arena, tree->count, sizeof *chosen);
    bool by_user = kind && strcmp(kind, "user") == 0,
         by_account = kind && strcmp(kind, "account") == 0;
    for (uint32_t i = tree->count, next_named = tree->count; i-- > 0;) {
        const struct association *own = tree->rows[i].association;
        bool is_named = (by_user && own->user) || (by_account && !own->user);
        if (is_named && name)
            is_named =
                strcmp(name, view_text(query->view, by_user ? own->user : own->account)) == 0;
        next_named = is_named ? i : next_named;
        if (is_named)
            memset(chosen + i, true, tree->rows[i].end - i);
        chosen[i] = !kind || next_named < tree->rows[i].end;
    }
    return chosen;
}

struct slurm_limit_rows slurm_limit_rows_open(struct query *query, const char *kind,
                                              const char *name)
{
    cache_tree(query->view);
    return (struct slurm_limit_rows){.count = query->view->association_tree->count +
                                              query->view->snapshot->accounting.qos_count,
                                     .chosen = chosen_rows(query, kind, name),
                                     .kind = kind,
                                     .name = name};
}

static const char *unit_of(const struct tres_limit_use *use)
{
    enum slurm_limit limit = slurm_limit_named(use->parameter, strlen(use->parameter));
    enum slurm_measure measure =
        limit < SLURM_LIMIT_COUNT ? slurm_limit_info(limit)->measure : SLURM_MEASURES_TRES;
    bool is_memory = strcmp(use->tres, "mem") == 0;
    return measure == SLURM_MEASURES_JOBS   ? "jobs"
           : measure == SLURM_MEASURES_TRES ? (is_memory ? "MB" : "count")
           : is_memory                      ? "MB-minutes"
                                            : "minutes";
}

void add_tres_limits(struct page *page, json_t *list, const struct tres_limit_owner *owner)
{
    struct query *query = page->query;
    struct tres_limit_uses uses = plan_tres_limit_uses(query->view->plan, owner, &query->arena);
    /* Slurm's limits are counted only if it enforces them. */
    bool shows_use =
        owner->ours || (query->view->snapshot->accounting.settings.flags & ACCOUNTING_HAS_LIMITS);
    for (const struct tres_limit_use *use = uses.items; use != END_OF(uses.items, uses.count);
         use++) {
        if (use->member && !may_see_usage(&query->viewer, use->member_kind, use->member))
            continue;
        json_t *item = append_object(list);
        put_text(item, "parameter", use->parameter);
        put(item, "tres", strcmp(use->tres, NO_TRES) ? text_value(use->tres) : json_null());
        put(item, "member", use->member ? text_value(use->member) : json_null());
        put_text(item, "unit", unit_of(use));
        put(item, "used", use->is_counted && shows_use ? json_integer(use->used) : json_null());
        put_integer(item, "soft", use->allowed);
        put_integer(item, "hard", use->allowed);
        page->effort += PAGE_ROW_EFFORT;
    }
}

static void put_name(const struct view *view, json_t *row, const char *key, name_id name)
{
    put(row, key, name ? text_value(view_text(view, name)) : json_null());
}

static json_t *association_row(struct page *page, const struct tree_row *from)
{
    const struct view *view = page->query->view;
    const struct association *own = from->association;
    if (!may_see_association(&page->query->viewer, view_text(view, own->account),
                             view_text(view, own->user)) ||
        partition_is_hidden(&page->query->viewer, view_text(view, own->partition)))
        return NULL;
    json_t *row = json_object();
    put_text(row, "kind", "association");
    put_name(view, row, "name", own->account);
    put_name(view, row, "user", own->user);
    put_name(view, row, "partition", own->partition);
    put_integer(row, "id", own->id);
    put(row, "parent_id", from->depth ? json_integer(own->parent_id) : json_null());
    put_integer(row, "depth", from->depth);
    put(row, "shares", own->uses_parent_shares ? json_null() : json_integer(own->shares));
    put_real(row, "normalized_shares", own->normalized_shares);
    put_real(row, "effective_usage", own->effective_usage);
    put_real(row, "fairshare", own->fairshare);
    add_tres_limits(page, put_array(row, "limits"), &(struct tres_limit_owner){.association = own});
    return row;
}

static json_t *qos_row(struct page *page, const struct slurm_qos *qos)
{
#define X(constant, word) word,
    static const char *const words[] = {SLURM_QOS_FLAGS(X)};
#undef X
    const struct view *view = page->query->view;
    json_t *row = json_object();
    put_text(row, "kind", "slurm_qos");
    put_name(view, row, "name", qos->name);
    put_integer(row, "priority", qos->priority);
    json_t *flags = put_array(row, "flags");
    for (uint32_t bit = 0; bit < SLURM_QOS_BIT_PREEMPT_WITHIN; bit++)
        if (qos->flags >> bit & 1)
            json_array_append_new(flags, json_string(words[bit]));
    put_real(row, "usage_factor", qos->usage_factor);
    put(row, "limit_factor", qos->limit_factor > 0 ? json_real(qos->limit_factor) : json_null());
    json_t *partitions = put_array(row, "partitions");
    for (uint32_t i = 0; i < view->snapshot->partition_count; i++) {
        const char *name = view_text(view, view->snapshot->partitions[i].name);
        if (view->snapshot->partitions[i].qos == qos->name &&
            may_see_partition(&page->query->viewer, name))
            json_array_append_new(partitions, text_value(name));
    }
    add_tres_limits(page, put_array(row, "limits"), &(struct tres_limit_owner){.qos = qos});
    return row;
}

json_t *slurm_limit_row(struct page *page, const struct slurm_limit_rows *rows, uint32_t index)
{
    const struct view *view = page->query->view;
    const struct association_tree *tree = view->association_tree;
    if (index < tree->count)
        return rows->chosen[index] ? association_row(page, &tree->rows[index]) : NULL;
    const struct slurm_qos *qos = &view->snapshot->accounting.qos[index - tree->count];
    bool is_chosen = (!rows->kind || strcmp(rows->kind, "qos") == 0) &&
                     (!rows->name || strcmp(rows->name, view_text(view, qos->name)) == 0);
    return is_chosen ? qos_row(page, qos) : NULL;
}
