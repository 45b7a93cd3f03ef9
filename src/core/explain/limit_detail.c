#include "core/explain/limit_detail.h"

#include <stdlib.h>
#include <string.h>

#include "core/explain/query_scope.h"

static int compare_ends(const void *left, const void *right)
{
    const struct tres_holder *a = left, *b = right;
    return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->job, b->job);
}

/* A shared node is free only when the last of its jobs ends, so that job gets it. */
static void recount_nodes(struct pass *pass, struct tres_holder *holders, uint32_t count)
{
    uint64_t *seen = cluster_new_bitmap(&pass->cluster);
    for (uint32_t i = count; i-- > 0;) {
        const struct job *job = pass_job(pass, holders[i].job);
        struct task_map map =
            job->state == JOB_PENDING ? pass_decision(pass, holders[i].job)->map : job->map;
        holders[i].amount = 0;
        for (uint32_t s = 0; s < map.count; s++) {
            holders[i].amount += !bitmap_has(seen, map.shares[s].node);
            bitmap_add(seen, map.shares[s].node);
        }
    }
}

/* The holders are in the order of their ends. Returns 0 if no end makes enough room. */
static int64_t clears_at(const struct tres_limit *limit, const struct reason *reason,
                         const struct tres_holder *holders, uint32_t count)
{
    int64_t left = 0, unit = limit->measure == SLURM_MEASURES_RUN_MINUTES ? 60 : 1;
    for (uint32_t i = 0; i < count; i++)
        left += holders[i].amount;
    for (uint32_t i = 0; i < count; i++) {
        left -= holders[i].amount;
        if (left / unit + reason->wanted <= reason->allowed)
            return holders[i].end;
    }
    return 0;
}

void limit_detail_find(struct pass *pass, const struct job_partition *job_parts,
                       uint32_t most_fillers, struct explanation *explanation)
{
    const struct reason *reason = &explanation->reason;
    const struct tres_limit *limit = NULL;
    for (const struct job_partition *part = job_parts; part && !limit; part = part->next)
        limit = tres_limits_find(&part->creds->tres_limits, reason);
    if (!limit)
        return;
    struct tres_holder *holders = NULL;
    uint32_t count = 0;
    for (const struct tres_holder *holder = limit->counter->holders; holder; holder = holder->next)
        if (reason->time ? holder->start <= reason->time && reason->time < holder->end
                         : !holder->is_promised)
            *APPEND(holders, count) = *holder;
    if (count == 0)
        return;
    qsort(holders, count, sizeof *holders, compare_ends);
    if (limit->counter->nodes)
        recount_nodes(pass, holders, count);
    /* What a job has used of GrpTRESMins stays used after its end. */
    if (limit->measure != SLURM_MEASURES_MINUTES)
        explanation->limit_clears_time = clears_at(limit, reason, holders, count);
    explanation->limit_filler_count = min32(count, most_fillers);
    job_id *ids = arena_alloc(&pass->cluster.arena, most_fillers, sizeof *ids);
    for (uint32_t i = 0; i < explanation->limit_filler_count; i++)
        ids[i] = pass_job(pass, holders[i].job)->id;
    explanation->limit_fillers = ids;
    free(holders);
}

static void add_use(const struct tres_counter *counter, struct tres_limit_uses *uses,
                    struct tres_limit_use **items)
{
    const struct slurm_limit_info *info = slurm_limit_info(counter->limit);
    bool in_minutes = info->measure != SLURM_MEASURES_JOBS && info->measure != SLURM_MEASURES_TRES;
    bool is_for_each = tres_counter_is_for_each(counter);
    *APPEND(*items, uses->count) = (struct tres_limit_use){
        .parameter = tres_counter_parameter(counter),
        .tres = counter->tres->name,
        .member = is_for_each ? counter->member : NULL,
        .member_kind = info->counts == SLURM_COUNTS_ACCOUNT ? CRED_ACCOUNT : CRED_USER,
        .allowed = counter->allowed,
        .used = in_minutes ? counter->past / 60 + counter->used / 60 : counter->used,
        .is_counted = info->counts != SLURM_COUNTS_JOB && (!is_for_each || counter->member) &&
                      (counter->limit != SLURM_LIMIT_MAX_JOBS || counter->member),
    };
}

static int compare_members(const void *left, const void *right)
{
    const struct tres_limit_use *a = left, *b = right;
    return strcmp(a->member, b->member);
}

static struct tres_limit_uses uses_of(const struct tres_owner *owner, struct arena *arena)
{
    struct tres_limit_uses uses = {0};
    struct tres_limit_use *items = NULL;
    for (uint32_t i = 0; i < owner->count; i++) {
        add_use(&owner->counters[i], &uses, &items);
        uint32_t first = uses.count;
        for (const struct tres_counter *member = owner->counters[i].next_member; member;
             member = member->next_member)
            if (member->used)
                add_use(member, &uses, &items);
        qsort(items + first, uses.count - first, sizeof *items, compare_members);
    }
    uses.items = arena_copy(arena, items, uses.count, sizeof *items);
    free(items);
    return uses;
}

struct tres_limit_uses plan_tres_limit_uses(struct plan *plan, const struct tres_limit_owner *of,
                                            struct arena *arena)
{
    struct pass *pass = plan->pass;
    struct tres_counters *all = &pass->creds_table.tres_counters;
    struct query_scope scope;
    query_scope_open(&scope, pass, plan->snapshot->names, arena);
    const struct tres_owner *owner =
        of->association ? tres_owner_of_association(all, of->association)
        : of->qos       ? tres_owner_of_qos(all, of->qos)
                        : tres_owner_of_credential(all, of->ours->credential, of->ours->user,
                                                   of->ours->limits->gres);
    struct tres_limit_uses uses = uses_of(owner, &pass->cluster.arena);
    query_scope_close(&scope, pass);
    return uses;
}
