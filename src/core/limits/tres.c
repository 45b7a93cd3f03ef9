#include "core/limits/tres.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/core/reason.h>

#include "core/resources/trial.h"

#define GRES_PREFIX "gres/"
#define LICENSE_PREFIX "license/"

static bool take_prefix(struct text_span *name, const char *prefix)
{
    size_t length = strlen(prefix);
    if (name->length <= length || memcmp(name->text, prefix, length) != 0)
        return false;
    *name = (struct text_span){name->text + length, name->length - length};
    return true;
}

/* If Slurm tracks only types of a GRES, a request with no type goes to the first of them. */
static bool is_first_of_only_types(const struct cluster *cluster, const char *name)
{
    size_t untyped = strcspn(name, ":");
    const char *list = cluster_text(cluster, cluster->snapshot->accounting.settings.tres);
    struct text_span first = {0};
    for (struct text_span item; list_next(&list, &item);) {
        if (item.length < untyped || memcmp(item.text, name, untyped) != 0)
            continue;
        if (item.length == untyped)
            return false;
        if (!first.text && item.text[untyped] == ':')
            first = item;
    }
    return first.text && text_span_equals(first, name);
}

const struct tres *tres_named(struct tres_table *table, struct text_span name)
{
    static const char *const plain[] = {[TRES_NONE] = NO_TRES,
                                        [TRES_CPU] = "cpu",
                                        [TRES_MEMORY] = "mem",
                                        [TRES_NODE] = "node",
                                        [TRES_BILLING] = "billing"};
    for (const struct tres *known = table->first; known; known = known->next)
        if (text_span_equals(name, known->name))
            return known;
    struct cluster *cluster = table->cluster;
    struct tres *tres = arena_alloc(&cluster->arena, 1, sizeof *tres);
    *tres = (struct tres){.name = arena_strndup(&cluster->arena, name.text, name.length),
                          .kind = TRES_UNSEEN,
                          .next = table->first};
    for (enum tres_kind kind = 0; kind < COUNT_OF(plain); kind++)
        if (text_span_equals(name, plain[kind]))
            tres->kind = kind;
    if (take_prefix(&name, GRES_PREFIX)) {
        const char *colon = memchr(name.text, ':', name.length);
        tres->kind = TRES_GRES;
        tres->word = cluster_intern(cluster, name);
        name.length = colon ? (size_t)(colon - name.text) : name.length;
        tres->untyped_word = cluster_intern(cluster, name);
        tres->takes_untyped = colon && is_first_of_only_types(cluster, tres->name);
    } else if (take_prefix(&name, LICENSE_PREFIX)) {
        tres->kind = TRES_LICENSE;
        tres->word = cluster_intern(cluster, name);
    }
    TRIAL_SAVE(cluster, table->first);
    table->first = tres;
    return tres;
}

/* Finds "name=1.5G" in a list, ignoring case. `unit` gets what the letter stands for: Slurm keeps
 * memory in MB, and all else in ones. Returns false if the name is not there. */
static bool find_number(const char *list, const struct tres *tres, double *number, double *unit)
{
    size_t length = strlen(tres->name);
    for (struct text_span item; list_next(&list, &item);) {
        if (item.length <= length || item.text[length] != '=' ||
            strncasecmp(item.text, tres->name, length) != 0)
            continue;
        char *end;
        *number = strtod(item.text + length + 1, &end);
        const char *letters = tres->kind == TRES_MEMORY ? "GTP" : "KMGTP";
        const char *letter = *end ? strchr(letters, toupper((unsigned char)*end)) : NULL;
        *unit = letter ? (double)(INT64_C(1) << 10 * (letter - letters + 1)) : 1;
        return *number >= 0;
    }
    return false;
}

static int64_t whole(double amount)
{
    const int64_t most = product(INT64_MAX, INT64_MAX);
    return amount < (double)most ? (int64_t)amount : most;
}

/* In Slurm's order of TRES, so that the sum is rounded in the same way. */
const struct billing_weights *tres_billing_weights(struct tres_table *table, name_id text)
{
    struct cluster *cluster = table->cluster;
    if (!text)
        return NULL;
    bool is_new;
    struct billing_weights *weights = cluster_memo_get(cluster, &table->billing_weights, &text,
                                                       sizeof text, sizeof *weights, &is_new);
    if (!is_new)
        return weights;
    const char *tracked = cluster_text(cluster, cluster->snapshot->accounting.settings.tres);
    weights->items = arena_alloc(&cluster->arena, strlen(tracked) / 2 + 1, sizeof *weights->items);
    for (struct text_span name; list_next(&tracked, &name);) {
        const struct tres *tres = tres_named(table, name);
        double weight, unit;
        if (tres->kind != TRES_BILLING &&
            find_number(cluster_text(cluster, text), tres, &weight, &unit))
            weights->items[weights->count++] = (struct billing_weight){tres, weight / unit};
    }
    return weights;
}

/* `share` is NULL for what a node has, or what a started job is known to hold. */
static int64_t count_in(const struct resources *list, name_id word, const struct node_share *share)
{
    for (const struct resource *item = list->items; item != END_OF(list->items, list->count);
         item++)
        if (item->word == word)
            return share ? resource_amount(item, share->tasks, share->job_gres) : item->count;
    return 0;
}

static int64_t gres_on_node(struct cluster *cluster, const struct tres *tres,
                            const struct tres_job *job, const struct node_share *share,
                            bool allocated)
{
    const struct node_state *node = &cluster->node_states[share->node];
    if (job->whole_nodes && !(allocated && share->gres && job->job->state != JOB_PENDING))
        return count_in(node->gres, tres->word, NULL);
    if (allocated && share->gres)
        return count_in(cluster_resources(cluster, share->gres, NO_NAME), tres->word, NULL);
    int64_t asked = count_in(job->gres, tres->word, share);
    if (asked || !(allocated || tres->takes_untyped))
        return asked;
    /* Slurm chooses the type, so allow for this one. */
    int64_t untyped = count_in(job->gres, tres->untyped_word, share);
    return allocated && untyped ? min64(untyped, count_in(node->gres, tres->word, NULL)) : untyped;
}

static int64_t gres_amount(struct cluster *cluster, const struct tres *tres,
                           const struct tres_job *job, bool allocated)
{
    const struct task_map map = job->size->map;
    if (!map.count)
        return resources_total(job->gres, tres->word, job->size->nodes, job->least_tasks);
    int64_t total = 0;
    for (uint32_t i = 0; i < map.count; i++)
        total += gres_on_node(cluster, tres, job, &map.shares[i], allocated);
    return total;
}

static int64_t amount(struct cluster *cluster, const struct tres *tres,
                      const struct billing_weights *weights, const struct tres_job *job,
                      bool allocated);

static int64_t billing(struct cluster *cluster, const struct billing_weights *weights,
                       const struct tres_job *job, bool allocated)
{
    if (!weights)
        return job->size->cpus;
    uint32_t flags = cluster->snapshot->accounting.settings.flags;
    double largest = 0, gres = 0, sum = 0;
    for (uint32_t i = 0; i < weights->count; i++) {
        const struct tres *tres = weights->items[i].tres;
        double cost =
            (double)amount(cluster, tres, NULL, job, allocated) * weights->items[i].weight;
        if (!(flags & (ACCOUNTING_HAS_MAX_TRES | ACCOUNTING_HAS_MAX_TRES_GRES)) ||
            tres->kind > TRES_GRES)
            sum += cost;
        else if (flags & ACCOUNTING_HAS_MAX_TRES_GRES && tres->kind == TRES_GRES)
            gres += cost;
        else if (cost > largest)
            largest = cost;
    }
    return whole(largest + gres + sum);
}

static int64_t amount(struct cluster *cluster, const struct tres *tres,
                      const struct billing_weights *weights, const struct tres_job *job,
                      bool allocated)
{
    switch (tres->kind) {
    case TRES_NONE:
        return 1;
    case TRES_CPU:
        return job->size->cpus;
    case TRES_MEMORY: /* Slurm counts none where it does not schedule memory. */
        return cluster->total_memory_mb ? job->size->memory_mb : 0;
    case TRES_NODE:
        return job->size->nodes;
    case TRES_BILLING:
        return billing(cluster, weights, job, allocated);
    case TRES_GRES:
        return gres_amount(cluster, tres, job, allocated);
    case TRES_LICENSE:
        for (uint32_t i = 0; i < job->licenses->count; i++)
            if (job->licenses->items[i].stock->word == tres->word)
                return job->licenses->items[i].count;
        return 0;
    default:
        return 0;
    }
}

int64_t tres_requested(struct cluster *cluster, const struct tres *tres,
                       const struct billing_weights *weights, const struct tres_job *job)
{
    return amount(cluster, tres, weights, job, false);
}

/* For these kinds Slurm's own figure is better than ours: weights may have changed since the start,
 * and Slurm may have chosen among licenses. */
int64_t tres_allocated(struct cluster *cluster, const struct tres *tres,
                       const struct billing_weights *weights, const struct tres_job *job)
{
    bool as_reported = tres->kind == TRES_BILLING || tres->kind >= TRES_LICENSE;
    if (!as_reported || !job->job->allocated_tres || job->job->state == JOB_PENDING)
        return amount(cluster, tres, weights, job, true);
    double number, unit;
    return find_number(cluster_text(cluster, job->job->allocated_tres), tres, &number, &unit)
               ? whole(number * unit)
               : 0;
}
