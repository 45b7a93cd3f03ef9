/* Each limit has a group of jobs that it counts. The check goes over the jobs three times. First
 * the plan's starts name the groups that matter. Then the jobs that have started are added to those
 * groups. Last, the starts are added in the order of the actions, and each is tested against the
 * limits that bind it. If there are more starts than started jobs, the first step would cost more
 * than it saves, and so every group is counted. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/check/check_tres.h"

enum limit_step {
    STEP_NAME_GROUPS,
    STEP_ADD,
    STEP_ADD_AND_TEST,
};

struct job_group {
    struct job_group_key {
        const void *owner; /* an association, a QOS or a credential */
        uintptr_t member;  /* a user or account within it, or 0 */
    } key;
    const struct checked_limits *limits;
    struct group_total {
        int64_t amount;
        bool has_grown;                 /* by the last job */
    } * totals;                         /* one for each of the limits */
    const struct limits *policy_limits; /* of a credential */
    int64_t policy_totals[LIMIT_KINDS];
    UT_hash_handle hh;
};

/* One of the totals in which a node is counted. Those are few, as few jobs share a node. */
struct node_count {
    const struct group_total *total;
    const struct node_count *next;
};

struct association_state {
    bool is_linked;
    const struct association *parent;
    struct job_group *group;
};

struct limit_check {
    struct checker *checker;
    const struct accounting *accounting;
    struct tres_reader reader;
    struct job_group *groups;
    const struct node_count **nodes;        /* by node */
    struct association_state *associations; /* by index */
    enum limit_step step;
    bool makes_groups; /* in this step */
    bool tests;        /* in this step, and for this job */
    struct checked_job job;
    const struct slurm_qos *own_qos, *qos[2]; /* the second pair is in order of precedence */
    const struct checked_limits *qos_limits[2];
};

static unsigned hash_of(const void *pointer, uintptr_t number)
{
    return (unsigned)(((uintptr_t)pointer + number * UINT64_C(0x10001)) *
                          UINT64_C(0x9e3779b97f4a7c15) >>
                      32);
}

/* Returns NULL if no start counts towards the group. A new one has no limits yet. */
static struct job_group *group_for(struct limit_check *check, const void *owner, uintptr_t member)
{
    struct job_group_key key = {owner, member};
    struct job_group *group;
    unsigned hash = hash_of(owner, member);
    HASH_FIND_BYHASHVALUE(hh, check->groups, &key, sizeof key, hash, group);
    if (!group && check->makes_groups) {
        group = arena_alloc(&check->checker->arena, 1, sizeof *group);
        group->key = key;
        HASH_ADD_BYHASHVALUE(hh, check->groups, key, sizeof key, hash, group);
    }
    return group;
}

static int64_t add_nodes(struct limit_check *check, const struct group_total *total)
{
    int64_t added = 0;
    for (uint32_t i = 0; i < check->job.map->count; i++) {
        const struct node_count **first = &check->nodes[check->job.map->shares[i].node];
        const struct node_count *count = *first;
        while (count && count->total != total)
            count = count->next;
        if (count)
            continue;
        *first = arena_copy(&check->checker->arena, &(struct node_count){total, *first}, 1,
                            sizeof *count);
        added++;
    }
    return added;
}

static bool is_on_time(const struct checked_limit *item)
{
    return item->info->measure != SLURM_MEASURES_JOBS && item->info->measure != SLURM_MEASURES_TRES;
}

static void add_to_group(struct limit_check *check, struct job_group *group,
                         const struct checked_limits *limits, enum slurm_counted counts)
{
    if (!group->limits) {
        group->limits = limits;
        group->totals = arena_alloc(&check->checker->arena, limits->count, sizeof *group->totals);
    }
    for (uint32_t i = 0; check->step != STEP_NAME_GROUPS && i < limits->count; i++) {
        const struct checked_limit *item = &limits->items[i];
        struct group_total *total = &group->totals[i];
        if (item->info->counts != counts || is_on_time(item))
            continue;
        int64_t added = item->tres->kind == CHECKED_NODES
                            ? add_nodes(check, total)
                            : check_tres_amount(&check->reader, &check->job, item->tres);
        total->amount += added;
        total->has_grown = added > 0;
    }
}

/* Slurm's limits */

/* Returns -1 if it is not there. */
static int64_t value_in(const struct checked_limits *limits, enum slurm_limit limit,
                        const struct checked_tres *tres)
{
    for (uint32_t i = 0; limits && i < limits->count; i++)
        if (limits->items[i].limit == limit && limits->items[i].tres == tres)
            return limits->items[i].value;
    return -1;
}

static bool qos_decides(const struct limit_check *check, size_t earlier,
                        const struct checked_limit *item)
{
    for (size_t i = 0; i < earlier; i++) {
        const struct checked_limits *limits = check->qos_limits[i];
        if (value_in(limits, item->limit, item->tres) >= 0 ||
            (item->limit == SLURM_LIMIT_MAX_JOBS &&
             (value_in(limits, SLURM_LIMIT_MAX_JOBS_PER_USER, item->tres) >= 0 ||
              value_in(limits, SLURM_LIMIT_MAX_JOBS_PER_ACCOUNT, item->tres) >= 0)))
            return true;
    }
    return false;
}

static bool is_exempt(const struct job *job, const struct checked_limit *item)
{
    enum checked_kind kind = item->tres->kind;
    return job->exemptions &
           (kind == CHECKED_CPUS                  ? EXEMPT_FROM_CPU
            : kind == CHECKED_NODES               ? EXEMPT_FROM_NODE
            : kind == CHECKED_MEMORY              ? EXEMPT_FROM_MEMORY
            : item->limit == SLURM_LIMIT_MAX_WALL ? EXEMPT_FROM_TIME | EXEMPT_FROM_MAX_WALL
            : item->limit == SLURM_LIMIT_GRP_WALL ? EXEMPT_FROM_TIME
                                                  : 0);
}

/* The start's minutes, and those that Slurm has reported for its group. Other jobs that Slurm has
 * not counted yet are left out. */
static int64_t minutes_with_start(struct limit_check *check, const struct checked_limit *item,
                                  name_id used)
{
    const struct slurm_qos *qos = check->own_qos;
    int64_t minutes = check_seconds_of(check->checker, check->job.index) / 60;
    if (qos && qos->flags & SLURM_QOS_USAGE_FACTOR_SAFE)
        minutes = check_whole((double)minutes * qos->usage_factor);
    int64_t own = check_whole((double)minutes *
                              (double)check_tres_amount(&check->reader, &check->job, item->tres));
    if (item->info->counts != SLURM_COUNTS_GROUP || own == 0)
        return own;
    int64_t reported =
        qos && qos->usage_factor == 0
            ? 0
            : value_in(check_read_limits(&check->reader, used), item->limit, item->tres) / 60;
    /* Without `safe`, one minute that is left lets any job start. */
    bool must_fit = item->limit == SLURM_LIMIT_GRP_TRES_RUN_MINS ||
                    check->accounting->settings.flags & ACCOUNTING_HAS_SAFE;
    return reported + (must_fit ? own : 1);
}

/* `total` is read only for a limit that adds up jobs or TRES. */
static bool keeps_limit(struct limit_check *check, const struct checked_limit *item,
                        const struct group_total *total, name_id used, name_id owner)
{
    if (is_exempt(check->job.job, item))
        return true;
    int64_t amount = is_on_time(item) ? minutes_with_start(check, item, used)
                     : item->info->counts == SLURM_COUNTS_JOB
                         ? check_tres_amount(&check->reader, &check->job, item->tres)
                     : total && total->has_grown ? total->amount
                                                 : 0;
    if (item->limit == SLURM_LIMIT_MAX_TRES_PER_NODE)
        amount /= check->job.map->count;
    /* Only these two amounts are exact, and a minimum needs that. */
    bool is_exact = item->tres->kind == CHECKED_CPUS || item->tres->kind == CHECKED_NODES;
    if (item->limit == SLURM_LIMIT_MIN_TRES ? !is_exact || amount >= item->value
                                            : amount <= item->value)
        return true;
    return check_fault(check->checker, check->job.index,
                       "makes %s%s%.*s of %s %" PRId64 ", but the limit is %" PRId64,
                       item->info->name, item->tres->whole.length ? " " : "",
                       (int)item->tres->whole.length, item->tres->whole.text,
                       snapshot_text(check->checker->snapshot, owner), amount, item->value);
}

static bool add_to_qos(struct limit_check *check, size_t place, name_id account)
{
    const struct slurm_qos *qos = check->qos[place];
    const struct checked_limits *limits = check->qos_limits[place];
    const name_id members[] = {
        [SLURM_COUNTS_USER] = check->job.job->user, [SLURM_COUNTS_ACCOUNT] = account};
    struct job_group *groups[COUNT_OF(members)] = {0};
    for (enum slurm_counted counts = SLURM_COUNTS_GROUP; limits && counts < COUNT_OF(groups);
         counts++) {
        if (limits->counted >> counts & 1)
            groups[counts] = group_for(check, qos, members[counts] * COUNT_OF(groups) + counts);
        if (groups[counts])
            add_to_group(check, groups[counts], limits, counts);
    }
    for (uint32_t i = 0; limits && check->tests && i < limits->count; i++) {
        const struct checked_limit *item = &limits->items[i];
        const struct job_group *group = groups[item->info->counts];
        if (!qos_decides(check, place, item) &&
            !keeps_limit(check, item, group ? &group->totals[i] : NULL, qos->used, qos->name))
            return false;
    }
    return true;
}

static bool test_association(struct limit_check *check, const struct association *association,
                             const struct job_group *group, bool is_own)
{
    double factor = check->qos[0] ? check->qos[0]->limit_factor : 0;
    factor = factor <= 0 && check->qos[1] ? check->qos[1]->limit_factor : factor;
    for (uint32_t i = 0; i < group->limits->count; i++) {
        struct checked_limit item = group->limits->items[i];
        if ((!is_own && strncmp(item.info->name, "Grp", strlen("Grp")) != 0) ||
            qos_decides(check, COUNT_OF(check->qos), &item))
            continue;
        double scaled = (double)item.value * factor;
        if (factor > 0 &&
            (item.limit == SLURM_LIMIT_GRP_TRES || item.limit == SLURM_LIMIT_MAX_TRES))
            item.value = scaled < 0x1p60 ? (int64_t)scaled : INT64_MAX;
        if (!keeps_limit(check, &item, &group->totals[i], association->used, association->account))
            return false;
    }
    return true;
}

static bool add_to_associations(struct limit_check *check, const struct association *own)
{
    const struct accounting *accounting = check->accounting;
    const struct association *at = own;
    /* The count ends a circle, which a saved pass could have. */
    for (uint32_t left = accounting->association_count; at && left; left--) {
        struct association_state *state = &check->associations[at - accounting->associations];
        if (!state->is_linked)
            state->parent = accounting_association(accounting, at->parent_id);
        state->is_linked = true;
        if (!state->group && check->makes_groups && at->limits)
            state->group = arena_alloc(&check->checker->arena, 1, sizeof *state->group);
        if (state->group) {
            const struct checked_limits *limits = state->group->limits;
            add_to_group(check, state->group,
                         limits ? limits : check_read_limits(&check->reader, at->limits),
                         SLURM_COUNTS_GROUP);
            if (check->tests && !test_association(check, at, state->group, at == own))
                return false;
        }
        at = state->parent;
    }
    return true;
}

static bool add_to_slurms_limits(struct limit_check *check)
{
    const struct job *job = check->job.job;
    const struct association *own = accounting_association(check->accounting, job->association);
    if (!own)
        return true;
    check_find_partition(check->checker, &check->job);
    const struct partition *partition = check->job.partition;
    const struct slurm_qos *qos = accounting_qos(check->accounting, job_slurm_qos(job));
    const struct slurm_qos *other =
        partition ? accounting_qos(check->accounting, partition->qos) : NULL;
    bool own_first = qos && qos->flags & SLURM_QOS_OVER_PARTITION_QOS;
    check->own_qos = qos;
    check->qos[0] = own_first ? qos : other;
    check->qos[1] = qos == other ? NULL : own_first ? other : qos;
    for (size_t i = 0; i < COUNT_OF(check->qos); i++)
        check->qos_limits[i] =
            check->qos[i] ? check_read_limits(&check->reader, check->qos[i]->limits) : NULL;
    /* Slurm chooses among several QOS, so it is not known which limits bind such a job. */
    check->tests = check->step == STEP_ADD_AND_TEST &&
                   !strchr(snapshot_text(check->checker->snapshot, job_slurm_qos(job)), ',');
    return add_to_qos(check, 0, own->account) && add_to_qos(check, 1, own->account) &&
           add_to_associations(check, own);
}

/* The policy's limits */

/* `kind` is that by which a QOS overrides or ignores the limits. */
static bool test_credential(struct limit_check *check, const struct job_group *group,
                            const char *name, enum credential_kind kind)
{
    const struct credential_policy *qos = check->job.decision->credentials[CRED_QOS]->policy;
    for (enum limit_kind what = 0; what < LIMIT_KINDS; what++) {
        const struct limit *own = &group->policy_limits->running[what];
        const struct limit *override = &qos->overrides.running[what];
        const struct limit *limit = override->set && kind != CRED_QOS ? override : own;
        if (own->set && !(qos->ignored_limit_kinds[kind] >> what & 1) &&
            group->policy_totals[what] > limit->hard && group->policy_totals[what] > limit->soft)
            return check_fault(check->checker, check->job.index, "takes %s beyond its %s", name,
                               limit_parameter(what, false));
    }
    for (uint32_t i = 0; group->limits && i < group->limits->count; i++)
        if (!qos->ignored_limit_kinds[kind] && group->totals[i].has_grown &&
            group->totals[i].amount > group->limits->items[i].value)
            return check_fault(check->checker, check->job.index, "takes %s beyond its MAXGRES",
                               name);
    return true;
}

static const struct limits *limits_of(const struct credential *credential,
                                      const struct credential *user)
{
    const struct credential_policy *policy = credential->policy;
    for (uint32_t i = 0; user && i < policy->named_user_count; i++)
        if (strcmp(policy->named_users[i].user, user->name) == 0)
            return &policy->named_users[i].limits;
    return user ? &policy->per_user : &policy->limits;
}

/* `user` is NULL, except for a class's limits on each user. */
static bool add_to_credential(struct limit_check *check, const struct credential *credential,
                              const struct credential *user, enum credential_kind kind)
{
    if (check->makes_groups && !limits_any(limits_of(credential, user)))
        return true;
    struct job_group *group = group_for(check, credential, (uintptr_t)user);
    if (!group)
        return true;
    if (!group->policy_limits)
        group->policy_limits = limits_of(credential, user);
    if (group->policy_limits->gres)
        add_to_group(check, group,
                     group->limits
                         ? group->limits
                         : check_read_gres_limits(&check->reader, group->policy_limits->gres),
                     SLURM_COUNTS_GROUP);
    if (check->step == STEP_NAME_GROUPS)
        return true;
    group->policy_totals[LIMIT_JOBS]++;
    group->policy_totals[LIMIT_NODES] += check->job.map->count;
    group->policy_totals[LIMIT_CPUS] += check->job.cpus;
    group->policy_totals[LIMIT_MEMORY_MB] += check->job.memory_mb;
    return check->step != STEP_ADD_AND_TEST || check->job.job->flags & JOB_FORCED ||
           test_credential(check, group, credential->name, kind);
}

static bool add_job(struct limit_check *check, uint32_t index)
{
    check->job = check_job_of(check->checker, index);
    const struct credential *const *credentials = check->job.decision->credentials;
    for (enum credential_kind kind = 0; credentials && kind < CRED_KINDS; kind++)
        if (!add_to_credential(check, credentials[kind], NULL, kind))
            return false;
    if (credentials &&
        !add_to_credential(check, credentials[CRED_CLASS], credentials[CRED_USER], CRED_USER))
        return false;
    return !check->associations || add_to_slurms_limits(check);
}

/* The starts are not in the order of the snapshot, so each would begin with cache misses. Each step
 * follows what the one before it fetched a few starts ago. */
static void prefetch_starts(const struct limit_check *check, uint32_t at)
{
    enum {
        STEP_STARTS = 4
    };
    const struct plan *plan = check->checker->plan;
    const struct job *jobs = check->checker->snapshot->jobs;
    if (at + 2 * STEP_STARTS >= plan->action_count)
        return;
    uint32_t far = plan->actions[at + 2 * STEP_STARTS].job;
    __builtin_prefetch(&jobs[far].state);
    __builtin_prefetch(&jobs[far].association);
    __builtin_prefetch(&jobs[far].request);
    __builtin_prefetch(&plan->decisions[far].map);
    __builtin_prefetch(&plan->decisions[far].credentials);
    const struct decision *near = &plan->decisions[plan->actions[at + STEP_STARTS].job];
    __builtin_prefetch(near->map.shares);
    __builtin_prefetch(near->credentials);
}

static bool add_starts(struct limit_check *check, enum limit_step step)
{
    const struct plan *plan = check->checker->plan;
    check->step = step;
    for (uint32_t i = 0; i < plan->action_count; i++) {
        prefetch_starts(check, i);
        if (plan->actions[i].kind == ACTION_START && !add_job(check, plan->actions[i].job))
            return false;
    }
    return true;
}

static bool counts_as_started(const struct job *job)
{
    return job->state == JOB_RUNNING || job->state == JOB_SUSPENDED;
}

/* A victim counts until it has ended, and a suspended job counts all the time. */
bool check_limits(struct checker *checker)
{
    const struct snapshot *snapshot = checker->snapshot;
    struct limit_check check = {
        .checker = checker, .accounting = &snapshot->accounting, .reader.checker = checker};
    if (!checker->plan->action_count)
        return true;
    if (snapshot->accounting.settings.flags & ACCOUNTING_HAS_LIMITS)
        check.associations =
            arena_alloc(&checker->arena, snapshot->accounting.association_count + 1,
                        sizeof *check.associations);
    check.nodes = arena_alloc(&checker->arena, snapshot->node_count, sizeof *check.nodes);
    uint32_t *started = NULL, started_count = 0;
    for (uint32_t job = 0; job < snapshot->job_count; job++)
        if (counts_as_started(&snapshot->jobs[job]))
            *APPEND(started, started_count) = job;
    check.makes_groups = true;
    if (checker->plan->action_count < started_count) {
        add_starts(&check, STEP_NAME_GROUPS);
        check.makes_groups = false;
    }
    check.step = STEP_ADD;
    bool has_groups = check.makes_groups || check.groups || check.associations;
    for (uint32_t i = 0; has_groups && i < started_count; i++)
        add_job(&check, started[i]);
    free(started);
    bool within = add_starts(&check, STEP_ADD_AND_TEST);
    HASH_CLEAR(hh, check.groups);
    return within;
}
