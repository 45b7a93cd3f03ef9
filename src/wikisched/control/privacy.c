#include "wikisched/control/privacy.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "wikisched/control/json_values.h"

bool privacy_needs_name(const struct view *view, const struct caller *caller)
{
    if (caller->uid == 0 || !view)
        return false;
    const struct snapshot *snapshot = view->snapshot;
    bool hides = snapshot->private_data & PRIVATE_ANYTHING;
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        hides |= snapshot->partitions[i].hidden || snapshot->partitions[i].allow_groups;
    return hides;
}

static void add_item(struct text *list, const char *item)
{
    if (*item && !(list->data && list_contains(list->data, item)))
        text_addf(list, "%s%s", list->length ? "," : "", item);
}

/* NULL if the list is empty. */
static const char *keep_list(struct arena *arena, struct text *list)
{
    const char *kept = list->data ? arena_strdup(arena, list->data) : NULL;
    free(list->data);
    return kept;
}

static const char *find_hidden_partitions(const struct viewer *viewer, const char *named)
{
    const struct snapshot *snapshot = viewer->view->snapshot;
    struct text hidden = {0};
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        const struct partition *partition = &snapshot->partitions[i];
        const char *name = snapshot_text(snapshot, partition->name);
        if ((partition->hidden && !(named && list_contains(named, name))) ||
            (partition->allow_groups &&
             !caller_in_any_group(viewer->caller,
                                  snapshot_text(snapshot, partition->allow_groups))))
            add_item(&hidden, name);
    }
    return keep_list(viewer->arena, &hidden);
}

struct viewer viewer_of(const struct caller *caller, const struct settings *settings,
                        struct view *view, const char *named, struct arena *arena)
{
    struct viewer viewer = {.caller = caller, .view = view, .arena = arena, .coordinated = ""};
    if (!view) {
        viewer.withheld = caller->uid == 0 ? 0 : PRIVATE_ANYTHING;
        return viewer;
    }
    if (!privacy_needs_name(view, caller))
        return viewer;
    const struct snapshot *snapshot = view->snapshot;
    const struct slurm_user *user =
        accounting_user(&snapshot->accounting, names_find(snapshot->names, caller->name));
    /* ADMIN3 is not enough: many a maui.cfg gives it to ALL. */
    if (caller->uid == snapshot->slurm_uid || caller_role(caller, settings) >= ROLE_OPERATOR ||
        (user && user->admin_level >= ADMIN_LEVEL_OPERATOR))
        return viewer;
    viewer.withheld = snapshot->private_data;
    viewer.coordinated = user ? snapshot_text(snapshot, user->coordinates) : "";
    viewer.hidden_partitions = find_hidden_partitions(&viewer, named);
    return viewer;
}

bool viewer_is_restricted(const struct viewer *viewer)
{
    return viewer->withheld & PRIVATE_JOBS || viewer->hidden_partitions;
}

static bool is_caller(const struct viewer *viewer, const char *user)
{
    return viewer->caller->name && strcmp(viewer->caller->name, user) == 0;
}

static bool coordinates(const struct viewer *viewer, const char *account)
{
    return *account && list_contains(viewer->coordinated, account);
}

/* Whether the list has a partition that is not hidden, or is empty. */
static bool shows_any_partition(const struct viewer *viewer, const char *partitions)
{
    if (!viewer->hidden_partitions || !*partitions)
        return true;
    char *copy = xstrdup(partitions), *rest = copy;
    bool shown = false;
    for (const char *name; !shown && (name = strsep(&rest, ","));)
        shown = !list_contains(viewer->hidden_partitions, name);
    free(copy);
    return shown;
}

static bool may_see_job_of(const struct viewer *viewer, const char *user, const char *account,
                           const char *partitions)
{
    if (!viewer_is_restricted(viewer) || is_caller(viewer, user))
        return true;
    if (viewer->withheld & PRIVATE_JOBS &&
        (viewer->withheld & PRIVATE_BY_MCS || !coordinates(viewer, account)))
        return false;
    return shows_any_partition(viewer, partitions);
}

bool may_see_job(const struct viewer *viewer, uint32_t index)
{
    if (!viewer_is_restricted(viewer))
        return true;
    const struct view *view = viewer->view;
    const struct job *job = &view->snapshot->jobs[index];
    return may_see_job_of(viewer, view_text(view, job->user), view_text(view, job->account),
                          view_text(view, job->request.partitions));
}

bool may_see_finished_job(const struct viewer *viewer, const struct job_history *job)
{
    return may_see_job_of(viewer, job->credentials[CRED_USER], job->credentials[CRED_ACCOUNT],
                          job->credentials[CRED_CLASS]);
}

bool may_see_job_id(const struct viewer *viewer, const struct daemon *daemon, job_id id)
{
    if (!viewer_is_restricted(viewer))
        return true;
    uint32_t index;
    const struct cycle *cycle = viewer->view ? viewer->view->cycle : NULL;
    if (id && cycle &&
        (cycle_find_job(cycle, id, &index) || cycle_find_stand_in(cycle, id, &index)))
        return may_see_job(viewer, index);
    const struct job_history *history = daemon_job_history(daemon, id);
    return history && history->finished && may_see_finished_job(viewer, history);
}

bool partition_is_hidden(const struct viewer *viewer, const char *name)
{
    return !shows_any_partition(viewer, name);
}

bool may_see_partition(const struct viewer *viewer, const char *name)
{
    return !(viewer->withheld & PRIVATE_PARTITIONS) && !partition_is_hidden(viewer, name);
}

bool may_see_node(const struct viewer *viewer, uint32_t node)
{
    if (viewer->withheld & PRIVATE_NODES || !viewer->hidden_partitions)
        return !(viewer->withheld & PRIVATE_NODES);
    struct view *view = viewer->view;
    const struct node_use *use = &view_node_uses(view)[node];
    for (uint32_t i = 0; i < use->partition_count; i++)
        if (!list_contains(viewer->hidden_partitions,
                           view_text(view, view->snapshot->partitions[use->partitions[i]].name)))
            return true;
    return use->partition_count == 0;
}

static const char *own_accounts(struct viewer *viewer)
{
    if (viewer->accounts || !viewer->view)
        return viewer->accounts ? viewer->accounts : "";
    const struct snapshot *snapshot = viewer->view->snapshot;
    name_id user = names_find(snapshot->names, viewer->caller->name);
    struct text accounts = {0};
    text_add(&accounts, viewer->coordinated);
    for (uint32_t i = 0; user && i < snapshot->job_count; i++)
        if (snapshot->jobs[i].user == user)
            add_item(&accounts, snapshot_text(snapshot, snapshot->jobs[i].account));
    const struct accounting *accounting = &snapshot->accounting;
    for (uint32_t i = 0; user && i < accounting->association_count; i++) {
        const struct association *own = &accounting->associations[i];
        /* The count only guards against parents that form a ring. */
        uint32_t steps = own->user == user ? accounting->association_count : 0;
        for (; own && steps--; own = accounting_association(accounting, own->parent_id))
            add_item(&accounts, snapshot_text(snapshot, own->account));
    }
    viewer->accounts = arena_strdup(viewer->arena, accounts.data ? accounts.data : "");
    free(accounts.data);
    return viewer->accounts;
}

/* Whether an access list has one of `names`, with or without a mark of affinity after it. */
static bool lists_any(const char *list, const char *names)
{
    char *copy = xstrdup(list), *rest = copy;
    bool found = false;
    for (char *item; !found && (item = strsep(&rest, ","));) {
        size_t length = strlen(item);
        found = length && (list_contains(names, item) || strcmp(item, "ALL") == 0);
        if (!found && length > 1 && strchr("+=-", item[length - 1])) {
            item[length - 1] = '\0';
            found = list_contains(names, item);
        }
    }
    free(copy);
    return found;
}

/* A list of Slurm's admits those that it names, or all but those that it names after a "-". */
static bool slurm_list_admits(const char *list, const char *names)
{
    if (*list != '-')
        return !*list || lists_any(list, names);
    char *copy = xstrdup(list), *rest = copy;
    bool barred = false;
    for (const char *item; !barred && (item = strsep(&rest, ","));)
        barred = list_contains(names, item + (*item == '-'));
    free(copy);
    return !barred;
}

bool may_see_reservation(struct viewer *viewer, const struct reservation *reservation)
{
    if (!(viewer->withheld & PRIVATE_RESERVATIONS))
        return true;
    const struct view *view = viewer->view;
    const char *user = viewer->caller->name, *groups = viewer->caller->groups;
    if (reservation->origin != RESERVATION_SLURM)
        return lists_any(view_text(view, reservation->access[CRED_USER]), user) ||
               lists_any(view_text(view, reservation->access[CRED_GROUP]), groups) ||
               lists_any(view_text(view, reservation->access[CRED_ACCOUNT]), own_accounts(viewer));
    return (reservation->slurm_access[CRED_USER] || reservation->slurm_access[CRED_GROUP] ||
            reservation->slurm_access[CRED_ACCOUNT]) &&
           slurm_list_admits(view_text(view, reservation->slurm_access[CRED_USER]), user) &&
           slurm_list_admits(view_text(view, reservation->slurm_access[CRED_GROUP]), groups) &&
           slurm_list_admits(view_text(view, reservation->slurm_access[CRED_ACCOUNT]),
                             own_accounts(viewer));
}

/* Lists of users, groups and accounts would show whose jobs there are, so PrivateData=jobs covers
 * them too. A group often has the name of its one user. */
bool may_see_credential(struct viewer *viewer, enum credential_kind kind, const char *name)
{
    const uint32_t hide_people = PRIVATE_JOBS | PRIVATE_USERS | PRIVATE_USAGE;
    switch (kind) {
    case CRED_USER:
        return !(viewer->withheld & hide_people) || is_caller(viewer, name);
    case CRED_GROUP:
        return !(viewer->withheld & hide_people) ||
               (viewer->caller->groups && list_contains(viewer->caller->groups, name));
    case CRED_ACCOUNT:
        return !(viewer->withheld & (hide_people | PRIVATE_ACCOUNTS)) ||
               list_contains(own_accounts(viewer), name);
    case CRED_CLASS:
        return may_see_partition(viewer, name);
    default:
        return true;
    }
}

bool may_see_usage(struct viewer *viewer, enum credential_kind kind, const char *name)
{
    if (viewer->withheld & PRIVATE_USAGE && (kind == CRED_GROUP || kind == CRED_ACCOUNT))
        return kind == CRED_ACCOUNT && coordinates(viewer, name);
    return may_see_credential(viewer, kind, name);
}

bool may_see_association(struct viewer *viewer, const char *account, const char *user)
{
    if (!viewer->withheld || coordinates(viewer, account))
        return true;
    if (!*user)
        return may_see_usage(viewer, CRED_ACCOUNT, account);
    return is_caller(viewer, user) || (may_see_credential(viewer, CRED_USER, user) &&
                                       may_see_credential(viewer, CRED_ACCOUNT, account));
}

struct masking {
    struct viewer *viewer;
    const struct daemon *daemon;
};

static bool may_name_job(void *context, const char *id)
{
    const struct masking *masking = context;
    return may_see_job_id(masking->viewer, masking->daemon, id ? job_id_parse(id) : 0);
}

static json_t *masked_sentence(struct masking *masking, const char *sentence)
{
    struct viewer *viewer = masking->viewer;
    char *text = mask_job_ids(sentence, may_name_job, masking);
    bool names_one = viewer->view && strstr(text, "reservation ");
    for (uint32_t i = 0; names_one && i < viewer->view->snapshot->reservation_count; i++) {
        const struct reservation *reservation = &viewer->view->snapshot->reservations[i];
        char *name = printable_copy(view_text(viewer->view, reservation->name));
        if (strstr(text, name) && !may_see_reservation(viewer, reservation)) {
            char *masked = mask_reservation(text, name);
            free(text);
            text = masked;
        }
        free(name);
    }
    json_t *value = json_string_nocheck(text);
    free(text);
    return value;
}

static void mask_members(struct masking *masking, json_t *object)
{
    const char *sentence = json_string_value(json_object_get(object, "text"));
    if (sentence)
        put(object, "text", masked_sentence(masking, sentence));
    if (!may_name_job(masking, json_string_value(json_object_get(object, "other_job"))))
        json_object_del(object, "other_job");
    json_t *fillers = json_object_get(object, "limit_filled_by");
    for (size_t i = json_array_size(fillers); i-- > 0;)
        if (!may_name_job(masking, json_string_value(json_array_get(fillers, i))))
            json_array_remove(fillers, i);
}

void privacy_mask_answer(struct viewer *viewer, const struct daemon *daemon, json_t *answer)
{
    if (!viewer_is_restricted(viewer) && !(viewer->withheld & PRIVATE_RESERVATIONS))
        return;
    struct masking masking = {viewer, daemon};
    json_t **values = NULL, *inner;
    size_t count = 0, index;
    const char *key;
    *APPEND(values, count) = answer;
    for (size_t i = 0; i < count; i++) {
        json_t *value = values[i];
        if (json_is_object(value))
            mask_members(&masking, value);
        json_object_foreach (value, key, inner)
            *APPEND(values, count) = inner;
        json_array_foreach(value, index, inner) * APPEND(values, count) = inner;
    }
    free(values);
}

const char *private_data_name(uint32_t private_data)
{
    static const char *const words[] = {PRIVATE_DATA_WORDS};
    return words[ffs((int)private_data) - 1];
}
