#include "job_gres.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Takes the next name[:type][:count] off a list, in place, and returns it without its count. */
static char *take_gres(char **list, uint64_t *count)
{
    char *name = strsep(list, ",");
    char *colon = name ? strrchr(name, ':') : NULL, *end = NULL;
    *count = colon ? strtoull(colon + 1, &end, 10) : 0;
    if (colon && !*end && *count < UINT32_MAX)
        *colon = '\0';
    else
        *count = 1;
    return name;
}

static void raise_maximum(struct node_maxima *maxima, const char *name, uint64_t count)
{
    name_id id = names_intern(maxima->gres, name);
    while (maxima->count_length <= id)
        *APPEND(maxima->counts, maxima->count_length) = 0;
    if (count > maxima->counts[id])
        maxima->counts[id] = count;
}

static void find_maxima(const struct snapshot *snapshot, struct node_maxima *maxima)
{
    maxima->gres = names_create();
    raise_maximum(maxima, "", 0);
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        const struct node *node = &snapshot->nodes[i];
        maxima->cpus = node->cpus > maxima->cpus ? node->cpus : maxima->cpus;
        char *copy = xstrdup(snapshot_text(snapshot, node->gres)), *list = copy;
        uint64_t count;
        for (char *name; (name = take_gres(&list, &count)) && *name;) {
            raise_maximum(maxima, name, count);
            name[strcspn(name, ":")] = '\0';
            raise_maximum(maxima, name, count);
        }
        free(copy);
    }
}

static uint64_t divide_up(uint64_t amount, uint64_t divisor)
{
    return divisor ? (amount + divisor - 1) / divisor : 0;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint32_t fewest_nodes(const struct node_maxima *maxima, const char *gres,
                             const struct request *request)
{
    uint64_t tasks_that_fit = maxima->cpus / larger(request->cpus_per_task, 1);
    uint64_t nodes = larger(divide_up(request->tasks, tasks_that_fit),
                            divide_up(request->tasks, request->tasks_per_node));
    char *copy = xstrdup(gres), *list = copy;
    uint64_t count;
    for (const char *name; (name = take_gres(&list, &count));)
        nodes = larger(nodes, divide_up(count, maxima->counts[names_find(maxima->gres, name)]));
    free(copy);
    if (request->max_nodes && nodes > request->max_nodes)
        nodes = request->max_nodes;
    return (uint32_t)larger(larger(nodes, request->min_nodes), 1);
}

void job_gres_spread(struct snapshot *snapshot, struct node_maxima *maxima, name_id gres_per_job,
                     struct request *request)
{
    if (!maxima->gres)
        find_maxima(snapshot, maxima);
    char *copy = xstrdup(snapshot_text(snapshot, gres_per_job)), *list = copy;
    request->min_nodes = request->max_nodes = fewest_nodes(maxima, copy, request);
    struct text per_node = {0};
    text_add(&per_node, snapshot_text(snapshot, request->gres_per_node));
    uint64_t count;
    for (const char *name; (name = take_gres(&list, &count));)
        text_addf(&per_node, "%s%s:%" PRIu64, per_node.length ? "," : "", name,
                  divide_up(count, request->min_nodes));
    request->gres_per_node = snapshot_intern(snapshot, per_node.data);
    free(per_node.data);
    free(copy);
}

void node_maxima_clear(struct node_maxima *maxima)
{
    names_destroy(maxima->gres);
    free(maxima->counts);
    *maxima = (struct node_maxima){0};
}
