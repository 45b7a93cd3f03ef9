#include "core/resources/sockets.h"

#include <wikisched/base/slurm_ranges.h>

#include "core/resources/allocation.h"

static void take_cores(struct free_socket *sockets, const struct node *node, const char *cores)
{
    uint64_t size = node->cores_per_socket;
    for (struct number_range range; ranges_next(&cores, &range);)
        for (uint64_t at = range.first / size; at < node->sockets && at * size <= range.last;
             at++) {
            int64_t held = min64((int64_t)range.last + 1, (int64_t)((at + 1) * size)) -
                           max64((int64_t)range.first, (int64_t)(at * size));
            sockets[at].cores = clamp32(sockets[at].cores - held);
        }
}

static void take_gpus(struct free_socket *sockets, const struct node *node, const char *list)
{
    for (struct number_range range; ranges_next(&list, &range);)
        if (range.first < node->sockets && sockets[range.first].gpus)
            sockets[range.first].gpus--;
}

static void fill_idle(struct cluster *cluster, const struct node_state *node_state)
{
    const struct node *node = node_state->node;
    for (uint32_t at = 0; at < node->sockets; at++)
        cluster->sockets[at] = (struct free_socket){.cores = node->cores_per_socket};
    const char *bound = cluster_text(cluster, node->gres_sockets);
    for (struct text_span item; list_next(&bound, &item);) {
        struct counted socket = counted_read(item);
        if (text_span_equals(socket.name, "gpu") && socket.count < node->sockets)
            cluster->sockets[socket.count].gpus = node_state->socket_gpus;
    }
}

/* Slurm has yet to choose this job's cores and GPUs, so they could be on any socket. */
static void take_from_each(struct free_socket *sockets, const struct node_state *node_state,
                           const struct node_alloc *alloc)
{
    int64_t cores = divide_up(alloc->share->cpus, node_state->core_threads), gpus = 0;
    if (node_state->gpu_column)
        gpus = allocation_gres(alloc,
                               node_state->gres->items[node_state->gpu_column - STEP_GRES].word);
    for (uint32_t at = 0; at < node_state->node->sockets; at++)
        sockets[at] = (struct free_socket){clamp32(sockets[at].cores - cores),
                                           clamp32(sockets[at].gpus - gpus)};
}

struct free_socket *sockets_free(struct cluster *cluster, const struct node_state *node_state,
                                 int64_t start, int64_t *until)
{
    fill_idle(cluster, node_state);
    for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next) {
        const struct node_share *share = alloc->share;
        if (alloc->kind == ALLOC_STARTED && alloc->alloc_owner->starts_alone &&
            start == cluster->now) {
            take_from_each(cluster->sockets, node_state, alloc);
            *until = min64(*until, start + 1);
        }
        /* What comes later, such as a suspended job's return, is left to the sums. */
        if (!share->cores || alloc->start > cluster->now || alloc->end <= start)
            continue;
        if (alloc->parts & ALLOC_CPUS)
            take_cores(cluster->sockets, node_state->node, cluster_text(cluster, share->cores));
        if (alloc->parts & ALLOC_MEM_GRES)
            take_gpus(cluster->sockets, node_state->node,
                      cluster_text(cluster, share->gpu_sockets));
        *until = min64(*until, alloc->end);
    }
    return cluster->sockets;
}
