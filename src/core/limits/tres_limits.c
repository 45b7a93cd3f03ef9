/* For each limit and TRES, the first of these that sets it decides: the partition's QOS, the job's
 * QOS, and the association. The flag OverPartQOS swaps the first two. If the association decides,
 * the Grp limits of all the accounts above it bind as well. A job always counts towards all of
 * them, also towards those that do not bind it.
 *
 * Example: account lab has GrpTRES=cpu=8,gres/gpu=2, and QOS big has GrpTRES=cpu=64. A job of lab
 * in QOS big may go beyond lab's 8 CPUs, but not beyond its 2 GPUs. Its CPUs still count for lab,
 * so they can keep lab's jobs in other QOS waiting. */
#include "core/limits/tres_limits.h"

#include <string.h>

#include "core/resources/trial.h"

enum {
    MINUTE = 60
};

/* Binding */

static bool is_overridden(const struct tres_limit_set *set, const struct tres_counter *counter)
{
    for (const struct tres_limit *item = set->items;
         item < END_OF(set->items, set->count) && item->counter->owner->kind == CRED_QOS; item++) {
        if (item->limit == counter->limit && item->tres == counter->tres)
            return true;
        if (counter->limit == SLURM_LIMIT_MAX_JOBS &&
            (item->limit == SLURM_LIMIT_MAX_JOBS_PER_USER ||
             item->limit == SLURM_LIMIT_MAX_JOBS_PER_ACCOUNT))
            return true;
    }
    return false;
}

/* Slurm never gives a job more nodes than such a limit, even if the job is exempt from it. */
static bool bounds_nodes(const struct tres_limit *item)
{
    return item->kind == TRES_NODE && item->measure == SLURM_MEASURES_TRES &&
           item->limit != SLURM_LIMIT_MIN_TRES && item->limit != SLURM_LIMIT_MAX_TRES_PER_NODE;
}

static void add_limit(struct tres_limit_set *set, struct tres_counter *counter, double factor,
                      bool binds)
{
    const struct slurm_limit_info *info = slurm_limit_info(counter->limit);
    int64_t allowed = counter->allowed;
    if (factor > 0 && (double)allowed * factor < (double)TIME_NEVER)
        allowed = (int64_t)((double)allowed * factor);
    if (!binds && info->counts == SLURM_COUNTS_JOB)
        return;
    set->items[set->count++] = (struct tres_limit){counter,
                                                   counter->tres,
                                                   allowed,
                                                   (uint8_t)counter->limit,
                                                   (uint8_t)info->measure,
                                                   (uint8_t)counter->tres->kind,
                                                   info->counts == SLURM_COUNTS_JOB,
                                                   binds,
                                                   counter->owner->is_ours};
    if (binds && bounds_nodes(&set->items[set->count - 1]))
        set->most_nodes = min32(set->most_nodes, clamp32(allowed));
}

static void bind_qos(struct tres_limit_set *set, struct tres_counters *all,
                     const struct tres_owner *owner, const struct tres_limit_key *key)
{
    for (uint32_t i = 0; owner && i < owner->count; i++) {
        struct tres_counter *counter = &owner->counters[i];
        enum slurm_counted counts = slurm_limit_info(counter->limit)->counts;
        if (tres_counter_is_for_each(counter))
            counter = tres_counter_of_member(
                all, counter, counts == SLURM_COUNTS_USER ? key->user : key->association->account);
        add_limit(set, counter, 0, !is_overridden(set, counter));
    }
}

/* Slurm has already copied the Max limits of the accounts down to each user. */
static void bind_associations(struct tres_limit_set *set, const struct tres_owner *own,
                              double factor)
{
    for (const struct tres_owner *owner = own; owner; owner = owner->parent) {
        for (uint32_t i = 0; i < owner->count; i++) {
            struct tres_counter *counter = &owner->counters[i];
            enum slurm_limit limit = counter->limit;
            if (owner != own && (limit == SLURM_LIMIT_MAX_JOBS ||
                                 slurm_limit_info(limit)->counts == SLURM_COUNTS_JOB))
                continue;
            bool scales = limit == SLURM_LIMIT_GRP_TRES || limit == SLURM_LIMIT_MAX_TRES;
            add_limit(set, counter, scales ? factor : 0, !is_overridden(set, counter));
        }
    }
}

static const struct tres_owner *owner_of_ours(struct tres_counters *all,
                                              const struct limit_usage *usage)
{
    return usage && usage->limits->gres
               ? tres_owner_of_credential(all, &usage->credential, usage->user, usage->limits->gres)
               : NULL;
}

/* A QOS that ignores all limits of a credential also ignores its MAXGRES. */
static void bind_ours(struct tres_limit_set *set, struct tres_counters *all,
                      const struct job_limit_set *ours)
{
    const uint32_t every_kind = (1U << LIMIT_KINDS) - 1;
    const uint32_t *ignored = ours->items[CRED_QOS]->credential.policy->ignored_limit_kinds;
    for (size_t i = 0; i < COUNT_OF(ours->items); i++) {
        const struct tres_owner *owner = owner_of_ours(all, ours->items[i]);
        bool binds = (ignored[i < CRED_KINDS ? i : CRED_USER] & every_kind) != every_kind;
        for (uint32_t c = 0; owner && c < owner->count; c++)
            add_limit(set, &owner->counters[c], 0, binds);
    }
}

void tres_limits_bind(struct tres_limit_set *set, struct tres_counters *all,
                      const struct tres_limit_key *key, const struct job_limit_set *ours)
{
    struct cluster *cluster = all->tres.cluster;
    const struct accounting *accounting = &cluster->snapshot->accounting;
    *set = (struct tres_limit_set){.most_nodes = UINT32_MAX, .qos = key->qos, .cluster = cluster};
    const struct tres_owner *owners[2] = {0}, *association = NULL;
    double factor = 0;
    size_t most = 0;
    if (key->association && accounting->settings.flags & ACCOUNTING_HAS_LIMITS) {
        const struct slurm_qos *of_partition =
            key->partition ? accounting_qos(accounting, key->partition->qos) : NULL;
        bool job_first = key->qos && key->qos->flags & SLURM_QOS_OVER_PARTITION_QOS;
        const struct slurm_qos *order[2];
        order[!job_first] = key->qos;
        order[job_first] = of_partition != key->qos ? of_partition : NULL;
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            if (!order[i])
                continue;
            owners[i] = tres_owner_of_qos(all, order[i]);
            most += owners[i]->count;
            factor = factor > 0 ? factor : order[i]->limit_factor;
            set->min_priority = set->min_priority ? set->min_priority : order[i]->min_priority;
        }
        set->min_priority = set->min_priority ? set->min_priority : key->association->min_priority;
        association = tres_owner_of_association(all, key->association);
        for (const struct tres_owner *owner = association; owner; owner = owner->parent)
            most += owner->count;
    }
    for (size_t i = 0; i < COUNT_OF(ours->items); i++) {
        const struct tres_owner *owner = owner_of_ours(all, ours->items[i]);
        most += owner ? owner->count : 0;
    }
    if (most == 0)
        return;
    if (key->partition)
        set->weights = tres_billing_weights(&all->tres, key->partition->billing_weights);
    set->items = arena_alloc(&cluster->arena, most, sizeof *set->items);
    bind_qos(set, all, owners[0], key);
    bind_qos(set, all, owners[1], key);
    bind_associations(set, association, factor);
    bind_ours(set, all, ours);
}

/* Amounts */

static double usage_factor(const struct tres_limit_set *set)
{
    return set->qos ? set->qos->usage_factor : 1;
}

static int64_t scaled(int64_t amount, double factor)
{
    double result = (double)amount * factor;
    return result < (double)TIME_NEVER ? max64((int64_t)result, 0) : TIME_NEVER;
}

/* Slurm takes the largest number that it has as the time limit of a job with none. */
static int64_t limit_minutes(const struct tres_job *job)
{
    return job->seconds == UNLIMITED_SECONDS ? UINT32_MAX : divide_up(job->seconds, MINUTE);
}

static int64_t tested_minutes(const struct tres_limit_set *set, const struct tres_job *job)
{
    bool scales = set->qos && set->qos->flags & SLURM_QOS_USAGE_FACTOR_SAFE;
    return scales ? scaled(limit_minutes(job), set->qos->usage_factor) : limit_minutes(job);
}

/* What the job needs of the limit, if no other job ran. */
static int64_t wanted_of(const struct tres_limit_set *set, const struct tres_limit *item,
                         const struct tres_job *job)
{
    int64_t amount = item->kind == TRES_NONE  ? 1
                     : item->kind == TRES_CPU ? job->size->cpus
                     : item->kind == TRES_NODE
                         ? job->size->nodes
                         : tres_requested(set->cluster, item->tres, set->weights, job);
    if (item->measure != SLURM_MEASURES_JOBS && item->measure != SLURM_MEASURES_TRES)
        return product(amount, tested_minutes(set, job));
    if (item->limit == SLURM_LIMIT_MAX_TRES_PER_NODE)
        return amount / max32(job->size->map.count ? job->size->nodes : job->most_nodes, 1);
    return amount;
}

static bool counts_distinct_nodes(const struct tres_limit *item)
{
    return item->kind == TRES_NODE && item->measure == SLURM_MEASURES_TRES;
}

/* Without a map, the job may share all the nodes that are in use, unless it takes whole ones. */
static int64_t new_nodes(const struct tres_counter *counter, const struct tres_job *job)
{
    const struct task_map map = job->size->map;
    if (!map.count)
        return max64(job->size->nodes - (job->whole_nodes ? 0 : counter->used), 0);
    int64_t count = 0;
    for (uint32_t i = 0; i < map.count; i++)
        count += !counter->nodes || !bitmap_has(counter->nodes, map.shares[i].node);
    return count;
}

static bool is_exempt(const struct tres_limit *item, uint32_t exemptions)
{
    if (item->measure == SLURM_MEASURES_WALL)
        return exemptions & (EXEMPT_FROM_TIME | (item->is_per_job ? EXEMPT_FROM_MAX_WALL : 0));
    return item->measure != SLURM_MEASURES_RUN_MINUTES &&
           exemptions & (item->kind == TRES_CPU      ? EXEMPT_FROM_CPU
                         : item->kind == TRES_NODE   ? EXEMPT_FROM_NODE
                         : item->kind == TRES_MEMORY ? EXEMPT_FROM_MEMORY
                                                     : 0);
}

static bool applies(const struct tres_limit *item, const struct tres_job *job)
{
    if (item->is_ours)
        return item->binds && !(job->job->flags & JOB_FORCED);
    return item->binds && !(job->job->exemptions && is_exempt(item, job->job->exemptions));
}

static bool is_safe(const struct tres_limit_set *set)
{
    return set->cluster->snapshot->accounting.settings.flags & ACCOUNTING_HAS_SAFE;
}

/* GrpWall and GrpTRESMins */
static bool is_budget(const struct tres_limit *item)
{
    return item->limit == SLURM_LIMIT_GRP_WALL || item->limit == SLURM_LIMIT_GRP_TRES_MINS;
}

/* Tests */

static bool refuse(const struct tres_limit *item, enum reason_code code, int64_t wanted,
                   int64_t used, struct reason *why)
{
    const struct tres_counter *counter = item->counter;
    *why = (struct reason){
        .code = code,
        .kind = counter->owner->kind,
        .name = counter->owner->name,
        .member = counter->member,
        .parameter = tres_counter_parameter(counter),
        .tres = counter->tres->name,
        .wanted = wanted,
        .used = used,
        .allowed = item->allowed,
    };
    return false;
}

/* A job may get more than its least request, so MinTRES can mostly be tested only on a map. */
static bool is_below_minimum(const struct tres_limit *item, const struct tres_job *job,
                             int64_t wanted)
{
    bool stays_none =
        wanted == 0 && !job->whole_nodes && (item->kind == TRES_GRES || item->kind == TRES_LICENSE);
    return wanted < item->allowed && item->kind != TRES_UNSEEN &&
           (job->size->map.count || stays_none);
}

bool tres_limits_allow_ever(const struct tres_limit_set *set, const struct tres_job *job,
                            struct reason *why)
{
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        if (!(applies(item, job) || (bounds_nodes(item) && item->binds)) ||
            (is_budget(item) && !is_safe(set)))
            continue;
        int64_t wanted = wanted_of(set, item, job);
        if (item->limit == SLURM_LIMIT_MIN_TRES ? is_below_minimum(item, job, wanted)
                                                : wanted > item->allowed)
            return refuse(item, REASON_JOB_LIMIT, wanted, 0, why);
    }
    return true;
}

/* Without `safe`, a job starts while anything is left, and Slurm ends it when nothing is. */
static bool minutes_allow(const struct tres_limit_set *set, const struct tres_limit *item,
                          int64_t wanted, struct reason *why)
{
    const struct tres_counter *counter = item->counter;
    bool is_free = usage_factor(set) == 0 && item->limit != SLURM_LIMIT_GRP_WALL &&
                   item->limit != SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_USER;
    int64_t past = is_free ? 0 : counter->past / MINUTE;
    int64_t running = is_free ? 0 : counter->used / MINUTE;
    if (wanted == 0 && item->limit != SLURM_LIMIT_GRP_WALL)
        return true;
    if (is_budget(item) && past >= item->allowed)
        return refuse(item, REASON_LIMIT, wanted, past, why);
    return (is_budget(item) && !is_safe(set)) || past + running + wanted <= item->allowed ||
           refuse(item, REASON_LIMIT, wanted, past + running, why);
}

static int64_t used_at(struct cluster *cluster, struct tres_counter *counter,
                       struct tres_promise *promise)
{
    if (promise->is_counted)
        return promise->used;
    TRIAL_SAVE(cluster, *promise);
    TRIAL_SAVE(cluster, counter->counted_promises);
    for (const struct tres_holder *holder = counter->holders; holder; holder = holder->next)
        if (holder->start <= promise->time && promise->time < holder->end)
            promise->used += holder->amount;
    promise->is_counted = true;
    counter->counted_promises++;
    return promise->used;
}

static bool keeps_promises(const struct tres_limit_set *set, const struct tres_limit *item,
                           const struct tres_job *job, int64_t wanted, struct reason *why)
{
    const struct cluster *cluster = set->cluster;
    for (struct tres_promise *promise = item->counter->promises; promise; promise = promise->next) {
        if (promise->job == job->index || promise->time >= cluster->now + job->seconds ||
            used_at(set->cluster, item->counter, promise) + wanted <= item->allowed)
            continue;
        refuse(item, REASON_LIMIT, wanted, promise->used, why);
        why->time = promise->time;
        why->other_job = cluster->snapshot->jobs[promise->job].id;
        return false;
    }
    return true;
}

static bool is_held(const struct tres_limit *item)
{
    return !item->is_per_job &&
           (item->measure == SLURM_MEASURES_JOBS || item->measure == SLURM_MEASURES_TRES);
}

static int64_t added_to(const struct tres_limit_set *set, const struct tres_limit *item,
                        const struct tres_job *job)
{
    return counts_distinct_nodes(item) ? new_nodes(item->counter, job) : wanted_of(set, item, job);
}

/* A limit that is full now is the better reason, so promises are looked at last. */
bool tres_limits_allow_start(const struct tres_limit_set *set, const struct tres_job *job,
                             struct reason *why)
{
    bool is_near_promises = false;
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        if (item->is_per_job || !applies(item, job))
            continue;
        const struct tres_counter *counter = item->counter;
        int64_t wanted = added_to(set, item, job);
        if (!is_held(item)) {
            if (!minutes_allow(set, item, wanted, why))
                return false;
        } else if (wanted && counter->used + counter->promised + wanted > item->allowed) {
            if (counter->used + wanted > item->allowed)
                return refuse(item, REASON_LIMIT, wanted, counter->used, why);
            is_near_promises = true;
        }
    }
    if (!is_near_promises || job->job->flags & JOB_FORCED)
        return true;
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        int64_t wanted = is_held(item) && applies(item, job) ? added_to(set, item, job) : 0;
        if (wanted && item->counter->used + item->counter->promised + wanted > item->allowed &&
            !keeps_promises(set, item, job, wanted, why))
            return false;
    }
    return true;
}

bool tres_limits_allow_priority_resv(const struct tres_limit_set *set, const struct tres_job *job,
                                     int64_t start)
{
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        if (item->is_per_job || !applies(item, job))
            continue;
        const struct tres_counter *counter = item->counter;
        int64_t wanted = added_to(set, item, job);
        struct reason why;
        if (!is_held(item)) {
            if (!minutes_allow(set, item, wanted + counter->promised / MINUTE * !!wanted, &why))
                return false;
        } else if (wanted && counter->used + counter->promised + wanted > item->allowed) {
            if (start <= set->cluster->now)
                return false;
            for (const struct tres_holder *holder = counter->holders; holder; holder = holder->next)
                wanted += holder->end > start ? holder->amount : 0;
            if (wanted > item->allowed)
                return false;
        }
    }
    return true;
}

/* Counting */

static int64_t charge_of(const struct tres_limit_set *set, const struct tres_limit *item,
                         const struct tres_job *job)
{
    if (counts_distinct_nodes(item))
        return new_nodes(item->counter, job);
    int64_t amount = tres_allocated(set->cluster, item->tres, set->weights, job);
    if (is_held(item))
        return amount;
    return item->limit == SLURM_LIMIT_GRP_WALL
               ? 0
               : product(amount, scaled(limit_minutes(job) * MINUTE, usage_factor(set)));
}

static void add_holder(struct cluster *cluster, struct tres_counter *counter,
                       struct tres_holder holder)
{
    holder.next = counter->holders;
    counter->holders = arena_copy(&cluster->arena, &holder, 1, sizeof holder);
    for (struct tres_promise *promise = counter->counted_promises ? counter->promises : NULL;
         promise; promise = promise->next) {
        TRIAL_SAVE(cluster, promise->used);
        if (promise->is_counted && holder.start <= promise->time && promise->time < holder.end)
            promise->used += holder.amount;
    }
}

void tres_limits_count_started(const struct tres_limit_set *set, const struct tres_job *job,
                               int64_t seconds_left)
{
    struct cluster *cluster = set->cluster;
    /* Slurm lowers its figure for running minutes only now and then, so we start from its own. */
    bool slurm_has_counted =
        job->job->state != JOB_PENDING && job->job->allocated_tres &&
        job->job->start_time < cluster->snapshot->accounting.settings.counted_until;
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        if (item->is_per_job)
            continue;
        struct tres_counter *counter = item->counter;
        TRIAL_SAVE(cluster, *counter);
        int64_t amount = charge_of(set, item, job);
        if (is_held(item) || !slurm_has_counted)
            counter->used += amount;
        if (amount || counts_distinct_nodes(item))
            add_holder(cluster, counter,
                       (struct tres_holder){.amount = amount,
                                            .start = cluster->now,
                                            .end = cluster->now + seconds_left,
                                            .job = job->index});
        if (!counts_distinct_nodes(item))
            continue;
        counter->nodes = counter->nodes ? counter->nodes : cluster_new_bitmap(cluster);
        undo_log_save(&cluster->trials.log, counter->nodes,
                      cluster->bitmap_words * sizeof *counter->nodes);
        for (uint32_t i = 0; i < job->size->map.count; i++)
            bitmap_add(counter->nodes, job->size->map.shares[i].node);
    }
}

void tres_limits_count_priority_resv(const struct tres_limit_set *set, const struct tres_job *job,
                                     int64_t start)
{
    struct cluster *cluster = set->cluster;
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        struct tres_counter *counter = item->counter;
        int64_t amount = item->is_per_job ? 0 : charge_of(set, item, job);
        counter->promised += amount;
        if (!amount || !is_held(item))
            continue;
        add_holder(
            cluster, counter,
            (struct tres_holder){amount, start, start + job->seconds, job->index, true, NULL});
        struct tres_promise promise = {.time = start, .job = job->index, .next = counter->promises};
        if (item->binds)
            counter->promises = arena_copy(&cluster->arena, &promise, 1, sizeof promise);
    }
}

const struct tres_limit *tres_limits_find(const struct tres_limit_set *set,
                                          const struct reason *reason)
{
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        const struct tres_counter *counter = item->counter;
        if (counter->tres->name == reason->tres && counter->owner->name == reason->name &&
            counter->owner->kind == reason->kind && counter->member == reason->member &&
            strcmp(tres_counter_parameter(counter), reason->parameter) == 0)
            return item;
    }
    return NULL;
}
