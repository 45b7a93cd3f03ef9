#include "core/select/feasibility.h"

#include <stdlib.h>

#include "core/select/contiguous.h"
#include "core/select/fit.h"

struct idle_offer {
    uint32_t tasks, nodes;
};

static int compare_idle_offers(const void *left, const void *right)
{
    const struct idle_offer *a = left, *b = right;
    return COMPARE(b->tasks, a->tasks);
}

/* Counts the -w nodes, and takes them out of `offers`, which follow the domain's kinds. */
static bool reach_required(const struct cluster *cluster, const struct shape *shape,
                           const struct domain *domain, bool up_only, struct idle_offer *offers,
                           struct reach *reach)
{
    BITMAP_EACH (node, shape->required, cluster->words) {
        const struct host *host = &cluster->hosts[node];
        if (!bitmap_has(domain->nodes, node) || (up_only && host->closed_until == TIME_NEVER))
            return false;
        uint32_t i = 0;
        while (domain->kinds[i].kind != host->kind)
            i++;
        if (offers[i].tasks == 0)
            return false;
        offers[i].nodes--;
        reach->tasks += offers[i].tasks;
        reach->nodes_needed++;
    }
    return true;
}

static void reach_largest(const struct shape *shape, const struct idle_offer *offers,
                          uint32_t count, struct reach *reach)
{
    int64_t wanted = shape_tasks(shape);
    uint32_t taken = reach->nodes_needed;
    for (uint32_t i = 0; i < count && offers[i].tasks; i++) {
        uint32_t nodes = min32(offers[i].nodes, shape->max_nodes - taken);
        if (reach->tasks < wanted)
            reach->nodes_needed +=
                min32(nodes, clamp32(divide_up(wanted - reach->tasks, offers[i].tasks)));
        reach->tasks += (int64_t)nodes * offers[i].tasks;
        taken += nodes;
    }
    reach->nodes_needed = max32(reach->nodes_needed, shape->min_nodes);
    reach->enough = taken >= shape->min_nodes && reach->tasks >= wanted;
}

static bool has_adjacent_run(struct cluster *cluster, const struct shape *shape,
                             const struct domain *domain, bool up_only)
{
    struct offer *offers = xcalloc(cluster->node_count, sizeof *offers);
    uint32_t count = 0;
    BITMAP_EACH (node, domain->nodes, cluster->words) {
        const struct host *host = &cluster->hosts[node];
        uint32_t tasks = fit_when_idle(cluster, shape, host);
        if (tasks && (!up_only || host->closed_until < TIME_NEVER))
            offers[count++] = (struct offer){node, tasks};
    }
    bool found = adjacent_run(shape, offers, count) > 0;
    free(offers);
    return found;
}

static struct reach reach_in(struct cluster *cluster, const struct shape *shape,
                             const struct domain *domain, bool up_only)
{
    struct reach reach = {.least_cpus = UINT32_MAX};
    struct idle_offer *offers = xcalloc(domain->kind_count, sizeof *offers);
    for (uint32_t i = 0; i < domain->kind_count; i++) {
        const struct kind_count *kind = &domain->kinds[i];
        const struct host *host = &cluster->hosts[cluster->kinds[kind->kind]];
        uint32_t nodes = up_only ? kind->nodes_up : kind->nodes;
        offers[i] = (struct idle_offer){nodes ? fit_when_idle(cluster, shape, host) : 0, nodes};
        if (offers[i].tasks) {
            reach.nodes_usable += nodes;
            reach.most_tasks = max32(reach.most_tasks, offers[i].tasks);
            reach.least_cpus = min32(reach.least_cpus, host->cpus);
        }
    }
    if (!shape->required || reach_required(cluster, shape, domain, up_only, offers, &reach)) {
        if (domain->kind_count > 1)
            qsort(offers, domain->kind_count, sizeof *offers, compare_idle_offers);
        reach_largest(shape, offers, domain->kind_count, &reach);
    }
    free(offers);
    if (reach.enough && shape->key.request.flags & REQUEST_CONTIGUOUS)
        reach.enough = has_adjacent_run(cluster, shape, domain, up_only);
    return reach;
}

struct reach reach_of(struct cluster *cluster, const struct shape *shape, bool up_only)
{
    struct reach best = {.nodes_needed = UINT32_MAX, .least_cpus = UINT32_MAX};
    for (uint32_t i = 0; i < shape->pool->domain_count; i++) {
        if (shape->pool->domains[i].preferred_only)
            continue;
        struct reach reach = reach_in(cluster, shape, &shape->pool->domains[i], up_only);
        best.enough |= reach.enough;
        best.tasks = max64(best.tasks, reach.tasks);
        best.nodes_usable = max32(best.nodes_usable, reach.nodes_usable);
        best.most_tasks = max32(best.most_tasks, reach.most_tasks);
        best.least_cpus = min32(best.least_cpus, reach.least_cpus);
        if (reach.enough)
            best.nodes_needed = min32(best.nodes_needed, reach.nodes_needed);
    }
    return best;
}
