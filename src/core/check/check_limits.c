/* Each limit has a group of jobs that it counts. The groups are first filled with the jobs that
 * have started. Then the plan's starts join them one by one, in the order of the actions, and each
 * is tested against the limits that bind it. A total is added up only when a start needs it.
 *
 * Where Slurm decides what a job gets, such as the type of a GPU, the least is counted. */
#include "core/check/checker.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct job_group {
    struct job_group_key {
        const void *owner; /* an association, a QOS or a credential */
        const void *user;  /* within a class */
        name_id member;    /* within a QOS */
        uint32_t counts;   /* enum slurm_counted */
    } key;
    uint32_t *jobs;
    uint32_t count;
    struct group_total {
        const char *limit; /* where its text begins */
        uint32_t jobs_added;
        int64_t amount;
        bool *nodes;
        struct group_total *next;
    } * totals;
    int64_t jobs_running, cpus, nodes, memory_mb;
    UT_hash_handle hh;
};

struct limit_check {
    struct checker *checker;
    const struct accounting *accounting;
    struct job_group *groups;
    uint32_t job; /* that is being added */
    bool is_start;
    const struct slurm_qos *qos[2]; /* in order of precedence */
};

/* One item of a text of limits. */
struct limit_item {
    struct word whole, tres; /* "GrpTRES.cpu" and "cpu" */
    enum slurm_limit limit;
    int64_t value;
};

static const char *text_of(const struct limit_check *check, name_id id)
{
    return snapshot_text(check->checker->snapshot, id);
}

static const struct job *job_at(const struct limit_check *check, uint32_t job)
{
    return &check->checker->snapshot->jobs[job];
}

static const struct task_map *map_of(const struct limit_check *check, uint32_t job)
{
    return job_at(check, job)->state == JOB_PENDING ? &check->checker->plan->decisions[job].map
                                                    : &job_at(check, job)->map;
}

static const struct partition *partition_of(const struct limit_check *check, uint32_t job)
{
    const struct snapshot *snapshot = check->checker->snapshot;
    const char *name = check->checker->plan->decisions[job].partition;
    for (uint32_t i = 0; name && i < snapshot->partition_count; i++)
        if (strcmp(text_of(check, snapshot->partitions[i].name), name) == 0)
            return &snapshot->partitions[i];
    return NULL;
}

static bool is_word(struct word word, const char *text)
{
    return check_same_word(word, (struct word){text, strlen(text)});
}

static int64_t at_most_huge(double amount)
{
    return amount < 0x1p42 ? (amount > 0 ? (int64_t)amount : 0) : INT64_C(1) << 42;
}

/* Amounts */

static int64_t gres_of(struct limit_check *check, uint32_t index, struct word name,
                       struct word type)
{
    const struct request *request = &job_at(check, index)->request;
    const struct task_map *map = map_of(check, index);
    struct checker *checker = check->checker;
    bool has_started = job_at(check, index)->state != JOB_PENDING;
    double total = 0;
    for (const struct node_share *share = map->shares; share < map->shares + map->count; share++) {
        if (has_started && share->gres)
            total += (double)check_amount_in(checker, share->gres, name, type);
        else if (request->flags & REQUEST_EXCLUSIVE)
            total += (double)check_amount_in(checker, checker->snapshot->nodes[share->node].gres,
                                             name, type);
        else
            total += (double)check_gres_of_share(checker, request, share, name, type);
    }
    return at_most_huge(total);
}

static int64_t amount_of(struct limit_check *check, uint32_t job, struct word tres);

static int64_t billing_of(struct limit_check *check, uint32_t job)
{
    const struct partition *partition = partition_of(check, job);
    if (!partition || !partition->billing_weights)
        return amount_of(check, job, (struct word){"cpu", strlen("cpu")});
    uint32_t flags = check->accounting->settings.flags;
    double added = 0, largest = 0;
    for (const char *rest = text_of(check, partition->billing_weights); *rest;
         rest += *rest == ',') {
        struct word given = check_take_word(&rest, "=,"), tres = {"", 0};
        char *unit = NULL;
        double weight = *rest == '=' ? strtod(rest + 1, &unit) : 0;
        check_take_word(&rest, ",");
        for (const char *all = text_of(check, check->accounting->settings.tres); *all;
             all += *all == ',') {
            struct word known = check_take_word(&all, ",");
            if (known.length == given.length && !strncasecmp(known.text, given.text, given.length))
                tres = known;
        }
        if (!unit || !tres.length || is_word(tres, "billing"))
            continue;
        const char *units = is_word(tres, "mem") ? "PTG" : "PTGMK";
        for (const char *step = *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
             step && *step; step++)
            weight /= 1024;
        double cost = weight * (double)amount_of(check, job, tres);
        bool is_gres = strncmp(tres.text, "gres/", strlen("gres/")) == 0;
        bool on_node = is_gres ? !(flags & ACCOUNTING_HAS_MAX_TRES_GRES)
                               : !memchr(tres.text, '/', tres.length);
        if (!on_node || !(flags & (ACCOUNTING_HAS_MAX_TRES | ACCOUNTING_HAS_MAX_TRES_GRES)))
            added += cost;
        else if (cost > largest)
            largest = cost;
    }
    /* Slurm adds in another order, and so may end just below a whole number. */
    return at_most_huge(added + largest - 1e-6);
}

/* `tres` is empty for a count of jobs. */
static int64_t amount_of(struct limit_check *check, uint32_t index, struct word tres)
{
    const struct job *job = job_at(check, index);
    const struct task_map *map = map_of(check, index);
    const char *slash = memchr(tres.text, '/', tres.length);
    if (job->state != JOB_PENDING && job->allocated_tres &&
        (is_word(tres, "billing") || (slash && *tres.text == 'l'))) {
        for (const char *rest = text_of(check, job->allocated_tres); *rest; rest += *rest == ',') {
            if (check_same_word(check_take_word(&rest, "=,"), tres) && *rest == '=')
                return at_most_huge(strtod(rest + 1, NULL));
            check_take_word(&rest, ",");
        }
        return 0;
    }
    if (slash) {
        const char *rest = slash + 1, *end = tres.text + tres.length;
        const char *colon = memchr(rest, ':', (size_t)(end - rest));
        struct word name = {rest, (size_t)((colon ? colon : end) - rest)};
        struct word type =
            colon ? (struct word){colon + 1, (size_t)(end - colon - 1)} : (struct word){"", 0};
        struct word kind = {tres.text, (size_t)(slash - tres.text)};
        if (is_word(kind, "gres"))
            return gres_of(check, index, name, type);
        for (uint32_t i = 0;
             is_word(kind, "license") && i < check->checker->snapshot->license_count; i++)
            if (is_word(name, text_of(check, check->checker->snapshot->licenses[i].name)))
                return check_amount_in(check->checker, job->request.licenses, name, type);
        return 0;
    }
    if (is_word(tres, "billing"))
        return billing_of(check, index);
    bool is_cpu = is_word(tres, "cpu"), is_memory = is_word(tres, "mem");
    int64_t total = tres.length == 0 ? 1 : is_word(tres, "node") ? map->count : 0;
    for (const struct node_share *share = map->shares; share < map->shares + map->count; share++)
        if (is_cpu || (is_memory && check->checker->snapshot->nodes[share->node].memory_mb))
            total += is_cpu ? share->cpus : share->memory_mb;
    return total;
}

/* Groups */

static struct job_group *join(struct limit_check *check, struct job_group_key key)
{
    struct job_group *group;
    HASH_FIND(hh, check->groups, &key, sizeof key, group);
    if (!group) {
        group = arena_alloc(&check->checker->arena, 1, sizeof *group);
        group->key = key;
        HASH_ADD(hh, check->groups, key, sizeof key, group);
    }
    if (!group->count || group->jobs[group->count - 1] != check->job)
        *APPEND(group->jobs, group->count) = check->job;
    return group;
}

/* Returns the group's total with the start, which is its last job, or 0 if the start adds none. */
static int64_t total_with_start(struct limit_check *check, struct job_group *group,
                                const char *limit, struct word tres)
{
    struct arena *arena = &check->checker->arena;
    struct group_total *total = group->totals;
    while (total && total->limit != limit)
        total = total->next;
    if (!total) {
        total = arena_alloc(arena, 1, sizeof *total);
        *total = (struct group_total){.limit = limit, .next = group->totals};
        if (is_word(tres, "node"))
            total->nodes = arena_alloc(arena, check->checker->snapshot->node_count, sizeof(bool));
        group->totals = total;
    }
    int64_t before = total->amount;
    for (; total->jobs_added < group->count; total->jobs_added++) {
        uint32_t job = group->jobs[total->jobs_added];
        const struct task_map *map = map_of(check, job);
        before = total->amount;
        total->amount += total->nodes ? 0 : amount_of(check, job, tres);
        for (uint32_t i = 0; total->nodes && i < map->count; i++) {
            total->amount += !total->nodes[map->shares[i].node];
            total->nodes[map->shares[i].node] = true;
        }
    }
    return total->amount > before ? total->amount : 0;
}

/* Slurm's limits */

static bool take_limit(const char **rest, struct limit_item *item)
{
    while (**rest) {
        const char *start = *rest;
        struct word name = check_take_word(rest, ".=,");
        *rest += **rest == '.';
        item->tres = check_take_word(rest, "=,");
        item->whole = (struct word){start, (size_t)(*rest - start)};
        item->limit = **rest == '=' ? slurm_limit_named(name.text, name.length) : SLURM_LIMIT_COUNT;
        item->value = **rest == '=' ? strtoll(*rest + 1, NULL, 10) : 0;
        check_take_word(rest, ",");
        *rest += **rest == ',';
        if (item->limit != SLURM_LIMIT_COUNT && item->value >= 0 &&
            (item->tres.length > 0) ==
                (slurm_limit_info(item->limit)->measure >= SLURM_MEASURES_TRES))
            return true;
    }
    return false;
}

/* Returns -1 if the text does not have it. */
static int64_t value_in(const char *text, enum slurm_limit limit, struct word tres)
{
    for (struct limit_item item; take_limit(&text, &item);)
        if (item.limit == limit && check_same_word(item.tres, tres))
            return item.value;
    return -1;
}

static bool qos_decides(const struct limit_check *check, size_t earlier,
                        const struct limit_item *item)
{
    for (size_t i = 0; i < earlier; i++) {
        const char *text = check->qos[i] ? text_of(check, check->qos[i]->limits) : "";
        if (value_in(text, item->limit, item->tres) >= 0 ||
            (item->limit == SLURM_LIMIT_MAX_JOBS &&
             (value_in(text, SLURM_LIMIT_MAX_JOBS_PER_USER, item->tres) >= 0 ||
              value_in(text, SLURM_LIMIT_MAX_JOBS_PER_ACCOUNT, item->tres) >= 0)))
            return true;
    }
    return false;
}

/* For a limit on time: the start's minutes, and those that Slurm has reported for its group. Other
 * jobs that Slurm has not counted yet are left out. */
static int64_t minutes_with_start(struct limit_check *check, const struct limit_item *item,
                                  const char *used)
{
    const struct job *job = job_at(check, check->job);
    const struct slurm_qos *qos = accounting_qos(check->accounting, job_slurm_qos(job));
    int64_t minutes = check_seconds_of(check->checker, check->job) / 60;
    if (qos && qos->flags & SLURM_QOS_USAGE_FACTOR_SAFE)
        minutes = at_most_huge((double)minutes * qos->usage_factor);
    int64_t own = at_most_huge((double)minutes * (double)amount_of(check, check->job, item->tres));
    if (slurm_limit_info(item->limit)->counts != SLURM_COUNTS_GROUP || own == 0)
        return own;
    int64_t reported =
        qos && qos->usage_factor == 0 ? 0 : value_in(used, item->limit, item->tres) / 60;
    if (item->limit == SLURM_LIMIT_GRP_TRES_RUN_MINS)
        return own + reported;
    /* Without `safe`, one minute that is left lets any job start. */
    return reported + (check->accounting->settings.flags & ACCOUNTING_HAS_SAFE ? own : 1);
}

static bool keeps_limit(struct limit_check *check, const struct limit_item *item,
                        struct job_group *group, const char *used, name_id owner)
{
    const struct slurm_limit_info *info = slurm_limit_info(item->limit);
    uint32_t exemption = is_word(item->tres, "cpu")    ? EXEMPT_FROM_CPU
                         : is_word(item->tres, "node") ? EXEMPT_FROM_NODE
                         : is_word(item->tres, "mem")  ? EXEMPT_FROM_MEMORY
                         : item->limit == SLURM_LIMIT_MAX_WALL
                             ? EXEMPT_FROM_TIME | EXEMPT_FROM_MAX_WALL
                         : item->limit == SLURM_LIMIT_GRP_WALL ? EXEMPT_FROM_TIME
                                                               : 0;
    if (job_at(check, check->job)->exemptions & exemption)
        return true;
    int64_t amount;
    if (info->measure != SLURM_MEASURES_JOBS && info->measure != SLURM_MEASURES_TRES)
        amount = minutes_with_start(check, item, used);
    else if (info->counts != SLURM_COUNTS_JOB)
        amount = total_with_start(check, group, item->whole.text, item->tres);
    else
        amount = amount_of(check, check->job, item->tres);
    if (item->limit == SLURM_LIMIT_MAX_TRES_PER_NODE)
        amount /= map_of(check, check->job)->count;
    /* Only these two amounts are exact, and a minimum needs that. */
    bool is_exact = is_word(item->tres, "cpu") || is_word(item->tres, "node");
    if (item->limit == SLURM_LIMIT_MIN_TRES ? !is_exact || amount >= item->value
                                            : amount <= item->value)
        return true;
    return check_fault(
        check->checker, check->job, "makes %.*s of %s %" PRId64 ", but the limit is %" PRId64,
        (int)item->whole.length, item->whole.text, text_of(check, owner), amount, item->value);
}

static bool add_to_qos(struct limit_check *check, size_t place, name_id account)
{
    const struct slurm_qos *qos = check->qos[place];
    if (!qos || !qos->limits)
        return true;
    const name_id members[] = {
        [SLURM_COUNTS_USER] = job_at(check, check->job)->user, [SLURM_COUNTS_ACCOUNT] = account};
    struct job_group *groups[COUNT_OF(members)] = {0};
    for (uint32_t counts = SLURM_COUNTS_GROUP; counts < COUNT_OF(groups); counts++)
        groups[counts] = join(check, (struct job_group_key){qos, NULL, members[counts], counts});
    const char *rest = check->is_start ? text_of(check, qos->limits) : "";
    for (struct limit_item item; take_limit(&rest, &item);)
        if (!qos_decides(check, place, &item) &&
            !keeps_limit(check, &item, groups[slurm_limit_info(item.limit)->counts],
                         text_of(check, qos->used), qos->name))
            return false;
    return true;
}

static bool add_to_association(struct limit_check *check, const struct association *association,
                               bool is_own)
{
    struct job_group *group = join(check, (struct job_group_key){.owner = association});
    double factor = check->qos[0] ? check->qos[0]->limit_factor : 0;
    factor = factor <= 0 && check->qos[1] ? check->qos[1]->limit_factor : factor;
    const char *rest = check->is_start ? text_of(check, association->limits) : "";
    for (struct limit_item item; take_limit(&rest, &item);) {
        if (qos_decides(check, COUNT_OF(check->qos), &item) ||
            (!is_own && strncmp(item.whole.text, "Grp", strlen("Grp")) != 0))
            continue;
        if (factor > 0 &&
            (item.limit == SLURM_LIMIT_GRP_TRES || item.limit == SLURM_LIMIT_MAX_TRES))
            item.value = (double)item.value * factor < 0x1p60
                             ? (int64_t)((double)item.value * factor)
                             : INT64_MAX;
        if (!keeps_limit(check, &item, group, text_of(check, association->used),
                         association->account))
            return false;
    }
    return true;
}

static bool add_to_slurms_limits(struct limit_check *check, bool is_start)
{
    const struct job *job = job_at(check, check->job);
    const struct association *own = accounting_association(check->accounting, job->association);
    if (!own)
        return true;
    const struct partition *partition = partition_of(check, check->job);
    const struct slurm_qos *qos = accounting_qos(check->accounting, job_slurm_qos(job));
    const struct slurm_qos *other =
        partition ? accounting_qos(check->accounting, partition->qos) : NULL;
    bool own_first = qos && qos->flags & SLURM_QOS_OVER_PARTITION_QOS;
    check->qos[0] = own_first ? qos : other;
    check->qos[1] = qos == other ? NULL : own_first ? other : qos;
    /* Slurm chooses among several QOS, so it is not known which limits bind such a job. */
    check->is_start = is_start && !strchr(text_of(check, job_slurm_qos(job)), ',');
    if (!add_to_qos(check, 0, own->account) || !add_to_qos(check, 1, own->account))
        return false;
    /* The count ends a circle, which a saved pass could have. */
    const struct association *at = own;
    for (uint32_t left = check->accounting->association_count; at && left; left--) {
        if (at->limits && !add_to_association(check, at, at == own))
            return false;
        at = accounting_association(check->accounting, at->parent_id);
    }
    return true;
}

/* The policy's limits */

/* `kind` is that by which a QOS overrides or ignores the limits. */
static bool add_to_policy_limits(struct limit_check *check, const struct credential *credential,
                                 const struct credential *user, const struct limits *limits,
                                 enum credential_kind kind)
{
    if (!limits_any(limits))
        return true;
    struct job_group *group =
        join(check, (struct job_group_key){.owner = credential, .user = user});
    const struct task_map *map = map_of(check, check->job);
    group->jobs_running++;
    group->nodes += map->count;
    for (uint32_t i = 0; i < map->count; i++) {
        group->cpus += map->shares[i].cpus;
        group->memory_mb += map->shares[i].memory_mb;
    }
    const struct credential_policy *qos =
        check->checker->plan->decisions[check->job].credentials[CRED_QOS]->policy;
    if (!check->is_start)
        return true;
    const int64_t totals[LIMIT_KINDS] = {[LIMIT_JOBS] = group->jobs_running,
                                         [LIMIT_CPUS] = group->cpus,
                                         [LIMIT_NODES] = group->nodes,
                                         [LIMIT_MEMORY_MB] = group->memory_mb};
    for (enum limit_kind what = 0; what < LIMIT_KINDS; what++) {
        const struct limit *limit = qos->overrides.running[what].set && kind != CRED_QOS
                                        ? &qos->overrides.running[what]
                                        : &limits->running[what];
        if (limits->running[what].set && !(qos->ignored_limit_kinds[kind] >> what & 1) &&
            totals[what] > limit->hard && totals[what] > limit->soft)
            return check_fault(check->checker, check->job, "takes %s beyond its %s",
                               credential->name, limit_parameter(what, false));
    }
    for (const char *rest = qos->ignored_limit_kinds[kind] ? NULL : limits->gres; rest && *rest;
         rest += *rest == ',') {
        struct word item = check_take_word(&rest, ",");
        const char *colon = memrchr(item.text, ':', item.length);
        uint64_t allowed;
        if (!colon || !gres_read_count(colon + 1, (size_t)(rest - colon - 1), &allowed))
            continue;
        char *tres = xasprintf("gres/%.*s", (int)(colon - item.text), item.text);
        int64_t total =
            total_with_start(check, group, item.text, (struct word){tres, strlen(tres)});
        free(tres);
        if (total > (int64_t)allowed)
            return check_fault(check->checker, check->job, "takes %s beyond its MAXGRES",
                               credential->name);
    }
    return true;
}

static bool add_to_credentials(struct limit_check *check, bool is_start)
{
    const struct credential *const *credentials =
        check->checker->plan->decisions[check->job].credentials;
    if (!credentials)
        return true;
    check->is_start = is_start && !(job_at(check, check->job)->flags & JOB_FORCED);
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        if (!add_to_policy_limits(check, credentials[kind], NULL,
                                  &credentials[kind]->policy->limits, kind))
            return false;
    const struct credential_policy *class = credentials[CRED_CLASS]->policy;
    const struct limits *limits = &class->per_user;
    for (uint32_t i = 0; i < class->named_user_count; i++)
        if (strcmp(class->named_users[i].user, credentials[CRED_USER]->name) == 0)
            limits = &class->named_users[i].limits;
    return add_to_policy_limits(check, credentials[CRED_CLASS], credentials[CRED_USER], limits,
                                CRED_USER);
}

static bool add_job(struct limit_check *check, uint32_t job, bool is_start)
{
    check->job = job;
    return add_to_credentials(check, is_start) &&
           (!(check->accounting->settings.flags & ACCOUNTING_HAS_LIMITS) ||
            add_to_slurms_limits(check, is_start));
}

/* A victim counts until it has ended, and a suspended job counts all the time. */
bool check_limits(struct checker *checker)
{
    const struct plan *plan = checker->plan;
    struct limit_check check = {.checker = checker, .accounting = &checker->snapshot->accounting};
    for (uint32_t job = 0; plan->action_count && job < checker->snapshot->job_count; job++)
        if (job_at(&check, job)->state == JOB_RUNNING ||
            job_at(&check, job)->state == JOB_SUSPENDED)
            add_job(&check, job, false);
    bool within = true;
    for (uint32_t i = 0; within && i < plan->action_count; i++)
        if (plan->actions[i].kind == ACTION_START)
            within = add_job(&check, plan->actions[i].job, true);
    for (struct job_group *group = check.groups; group; group = group->hh.next)
        free(group->jobs);
    HASH_CLEAR(hh, check.groups);
    return within;
}
