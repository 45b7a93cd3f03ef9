#include "core/explain/query_scope.h"

void query_scope_open(struct query_scope *scope, struct pass *pass, struct names *names,
                      struct arena *arena)
{
    struct cluster *cluster = &pass->cluster;
    /* This order is made on first use, and it must be in the plan's arena. */
    (void)node_order_busiest_first(&pass->order, cluster);

    *scope =
        (struct query_scope){cluster_begin(cluster), *cluster->snapshot, cluster->arena, arena};
    TRIAL_SAVE(cluster, pass->plan->next_change);
    TRIAL_SAVE(cluster, cluster->snapshot);
    TRIAL_SAVE(cluster, cluster->names);
    TRIAL_SAVE(cluster, cluster->lasting_arena);
    scope->snapshot.names = names;
    cluster->snapshot = &scope->snapshot;
    cluster->names = cluster->names ? names_extend(cluster->names) : NULL;
    cluster->lasting_arena = &scope->plan_arena;
    cluster->arena = *arena;
}

void query_scope_close(struct query_scope *scope, struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    uint32_t access_count = pass->access_rules.accesses.count;
    names_destroy(cluster->names);
    *scope->caller_arena = cluster->arena;
    cluster->arena = scope->plan_arena;
    cluster_rollback(cluster, &scope->trial);
    /* An index is found by the address of a resv_access, and those of the query are now gone. */
    if (access_count != pass->access_rules.accesses.count)
        search_forget(pass->search);
}
