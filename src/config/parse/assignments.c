/* assignments.c - decide which assignments are in force, find them, and store their values. */
#include <stdlib.h>
#include <string.h>

#include "config/parse/values.h"

const char *assignment_name(struct loader *loader, const struct assignment *assignment)
{
    const char *header = scope_header(assignment->scope), *name = assignment->parameter->name;
    if (*assignment->user)
        name = loader_format(loader, "%.*s[USER:%s]", (int)(strlen(name) - strlen("PERUSER")), name,
                             assignment->user);
    if (!*assignment->index)
        return header ? loader_format(loader, "%s %s", header, name) : name;
    if (!header)
        return loader_format(loader, "%s[%s]", name, assignment->index);
    return loader_format(loader, "%s[%s] %s", header, assignment->index, name);
}

static int compare_group(const struct assignment *assignment, enum scope scope, const char *index)
{
    if (assignment->scope != scope)
        return assignment->scope < scope ? -1 : 1;
    return strcmp(assignment->index, index);
}

static int compare_subject(const struct assignment *a, const struct assignment *b)
{
    int order = compare_group(a, b->scope, b->index);
    if (order == 0 && a->parameter != b->parameter)
        order = a->parameter < b->parameter ? -1 : 1;
    return order ? order : strcmp(a->user, b->user);
}

static int compare_assignments(const void *left, const void *right)
{
    const struct assignment *a = left, *b = right;
    int order = compare_subject(a, b);
    return order ? order : a->sequence < b->sequence ? -1 : a->sequence > b->sequence;
}

/* A resource manager's line with no index is about the first one that is named. */
static void name_resource_managers(struct loader *loader)
{
    const char *first = NULL;
    struct assignment *all = loader->assignments;
    for (uint32_t i = 0; !first && i < loader->assignment_count; i++)
        if (all[i].scope == SCOPE_RM && *all[i].index)
            first = all[i].index;
    for (uint32_t i = 0; i < loader->assignment_count; i++)
        if (all[i].scope == SCOPE_RM && !*all[i].index)
            all[i].index = first ? first : "slurm";
}

static const char *shown(const struct assignment *assignment)
{
    return assignment->parameter->type == &type_key ? "the key" : assignment->text;
}

static void warn_rejected(struct loader *loader, const struct assignment *rejected,
                          const struct assignment *winner)
{
    const char *why = rejected->rejection, *initial = rejected->parameter->initial;
    bool inherits = (rejected->scope < SCOPE_QOS || rejected->scope == SCOPE_NODE) &&
                    strcmp(rejected->index, "DEFAULT") != 0;
    if (winner)
        warn_about(loader, rejected, "%s; %.80s from %s:%u is used instead", why, shown(winner),
                   winner->place.file, winner->place.line);
    else if (initial)
        warn_about(loader, rejected, "%s; the default, %s, is used instead", why, initial);
    else if (inherits)
        warn_about(loader, rejected, "%s; the value of [DEFAULT], if there is one, is used instead",
                   why);
    else
        warn_about(loader, rejected, "%s; it is left unset", why);
}

/* Of `count` assignments to one thing, the last usable one wins. Returns it, or NULL. */
static const struct assignment *settle_one(struct loader *loader, const struct assignment *rivals,
                                           uint32_t count)
{
    const struct assignment *winner = NULL;
    for (uint32_t i = 0; i < count; i++)
        if (!rivals[i].rejection)
            winner = &rivals[i];
    for (const struct assignment *rival = rivals; rival < END_OF(rivals, count); rival++) {
        if (rival->rejection && *rival->rejection)
            warn_rejected(loader, rival, winner);
        else if (!rival->rejection && winner && strcmp(rival->text, winner->text) != 0)
            warn_about(loader, rival, "has no effect: %.80s from %s:%u replaces it", shown(winner),
                       winner->place.file, winner->place.line);
    }
    return winner;
}

void assignments_settle(struct loader *loader)
{
    struct assignment *all = loader->assignments;
    uint32_t count = loader->assignment_count, kept = 0;
    if (count == 0)
        return;
    name_resource_managers(loader);
    qsort(all, count, sizeof *all, compare_assignments);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_subject(&all[first], &all[end]) == 0)
            end++;
        const struct assignment *winner = settle_one(loader, &all[first], end - first);
        if (winner)
            all[kept++] = *winner;
    }
    loader->assignment_count = kept;
}

/* The position of the first assignment that does not sort before the group. */
static uint32_t group_position(const struct loader *loader, enum scope scope, const char *index)
{
    uint32_t low = 0, high = loader->assignment_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_group(&loader->assignments[middle], scope, index) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct assignment_group assignments_group(const struct loader *loader, enum scope scope,
                                          const char *index)
{
    uint32_t first = group_position(loader, scope, index), end = first;
    while (end < loader->assignment_count &&
           compare_group(&loader->assignments[end], scope, index) == 0)
        end++;
    return (struct assignment_group){end > first ? &loader->assignments[first] : NULL, end - first};
}

bool assignments_next_group(const struct loader *loader, enum scope scope,
                            struct assignment_group *group)
{
    uint32_t next = group->first ? (uint32_t)(group->first - loader->assignments) + group->count
                                 : group_position(loader, scope, "");
    if (next == loader->assignment_count || loader->assignments[next].scope != scope)
        return false;
    *group = assignments_group(loader, scope, loader->assignments[next].index);
    return true;
}

const struct assignment *group_find(struct assignment_group group, const char *name)
{
    for (uint32_t i = 0; i < group.count; i++)
        if (strcmp(group.first[i].parameter->name, name) == 0)
            return &group.first[i];
    return NULL;
}

void store_assignment(const struct assignment *assignment, void *target)
{
    const struct parameter *parameter = assignment->parameter;
    void *field = (char *)target + parameter->offset;
    if (parameter->type->store)
        parameter->type->store(assignment, field);
    else
        memcpy(field, &assignment->value, parameter->size);
}

void store_group(struct assignment_group group, void *target)
{
    for (uint32_t i = 0; i < group.count; i++)
        if (!*group.first[i].user)
            store_assignment(&group.first[i], target);
}

void store_defaults(struct loader *loader, enum scope scope, void *target)
{
    for (const struct parameter *row = parameters; row < parameters + parameter_count; row++) {
        if (!(row->scopes & IN(scope)) || !row->initial)
            continue;
        struct assignment assignment = {
            .parameter = row,
            .scope = scope,
            .index = "",
            .user = "",
            .place = {.file = loader->config->path},
            .text = row->initial,
        };
        value_read(loader, &assignment);
        store_assignment(&assignment, target);
    }
}
