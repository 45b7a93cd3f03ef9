#include "core/sched/job/job_choices.h"

#include <stdlib.h>
#include <string.h>

/* Such a list admits the names in it, or all but those that it has after a "-". */
static bool list_admits(const char *list, const char *names)
{
    bool denies = *list == '-';
    for (struct text_span item; list_next(&list, &item);) {
        size_t mark = *item.text == '-';
        const char *rest = names;
        for (struct text_span name; list_next(&rest, &name);)
            if (name.length == item.length - mark &&
                memcmp(name.text, item.text + mark, name.length) == 0)
                return !denies;
    }
    return denies;
}

/* Where Slurm enforces associations, an account in the list also stands for those below it. */
static bool admits_account(const struct cluster *cluster, const char *list, const struct job *job)
{
    const struct accounting *accounting = &cluster->snapshot->accounting;
    bool denies = *list == '-', admitted = list_admits(list, cluster_text(cluster, job->account));
    const struct association *above = accounting->settings.flags & ACCOUNTING_HAS_ASSOCIATIONS
                                          ? accounting_association(accounting, job->association)
                                          : NULL;
    for (uint32_t steps = accounting->association_count; above && steps && admitted == denies;
         steps--, above = accounting_association(accounting, above->parent_id))
        admitted = list_admits(list, cluster_text(cluster, above->account));
    return admitted;
}

static bool may_use(const struct cluster *cluster, const struct reservation *reservation,
                    const struct job *job, const struct partition *partition)
{
    if (strcmp(cluster_text(cluster, job->user), "root") == 0)
        return true;
    const name_id names[CRED_KINDS] = {[CRED_USER] = job->user,
                                       [CRED_GROUP] = job->allowed_groups,
                                       [CRED_CLASS] = partition ? partition->name : NO_NAME,
                                       [CRED_QOS] = job_slurm_qos(job)};
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++) {
        const char *list = cluster_text(cluster, reservation->slurm_access[kind]);
        if (*list &&
            !(kind == CRED_ACCOUNT ? admits_account(cluster, list, job)
                                   : list_admits(list, cluster_text(cluster, names[kind])) ||
                                         (kind == CRED_GROUP && *list != '-' &&
                                          list_admits(list, cluster_text(cluster, job->group)))))
            return false;
    }
    return true;
}

struct choice_list {
    struct job_choice *items;
    uint32_t count;
};

static void add_choice(struct choice_list *list, struct job_choice choice, uint32_t licenses)
{
    for (choice.license = licenses > 0; choice.license <= licenses; choice.license++)
        *APPEND(list->items, list->count) = choice;
}

/* The order of the snapshot's reservations must have no effect. */
static int compare_choices(const void *left, const void *right, void *cluster)
{
    const struct job_choice *a = left, *b = right;
    if (a->is_magnetic != b->is_magnetic)
        return COMPARE(a->is_magnetic, b->is_magnetic);
    int by_name =
        strcmp(cluster_text(cluster, a->reservation), cluster_text(cluster, b->reservation));
    return by_name ? by_name : COMPARE(a->license, b->license);
}

struct job_choices job_choices_in(struct pass *pass, const struct job *job,
                                  const struct partition *partition, struct job_choice *only)
{
    struct cluster *cluster = &pass->cluster;
    const struct access_rules *rules = &pass->access_rules;
    name_id named = job->request.reservation;
    *only = (struct job_choice){.reservation = named};
    if (!named && !job->request.licenses && !rules->has_magnetic)
        return (struct job_choices){only, 1};
    const char *names = cluster_text(cluster, named);
    uint32_t licenses = licenses_count_choices(cluster_text(cluster, job->request.licenses));
    bool is_list = strchr(names, ',') != NULL;

    struct choice_list list = {0};
    for (uint32_t i = 0; is_list && i < rules->count; i++) {
        const struct reservation *reservation = rules->rules[i].first;
        if (reservation->origin == RESERVATION_SLURM && !rules->rules[i].is_window &&
            list_contains(names, cluster_text(cluster, reservation->name)))
            add_choice(&list, (struct job_choice){.reservation = reservation->name}, licenses);
    }
    if (!list.count)
        add_choice(&list, *only, licenses);
    for (uint32_t i = 0; !named && rules->has_magnetic && i < rules->count; i++) {
        const struct reservation *reservation = rules->rules[i].first;
        if (!reservation->magnetic || rules->rules[i].is_window ||
            !may_use(cluster, reservation, job, partition))
            continue;
        bool attracts = cluster->now + job_seconds(job) <= reservation->end_time;
        add_choice(&list, (struct job_choice){reservation->name, 0, true, attracts}, licenses);
    }
    qsort_r(list.items, list.count, sizeof *list.items, compare_choices, cluster);
    struct job_choices choices = {only, list.count};
    if (list.count == 1)
        *only = list.items[0];
    else
        choices.items = arena_copy(&cluster->arena, list.items, list.count, sizeof *list.items);
    free(list.items);
    return choices;
}
