#include "core/limits/limit_usage.h"

static uint32_t limit_kinds_set(const struct limit *limits)
{
    uint32_t set = 0;
    for (int limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++)
        set |= (uint32_t)limits[limit_kind].set << limit_kind;
    return set;
}

void limit_usage_set_limits(struct limit_usage *limit_usage, const struct limits *limits)
{
    limit_usage->limits = limits;
    limit_usage->limited_running = limit_kinds_set(limits->running);
    limit_usage->limited_waiting = limit_kinds_set(limits->waiting);
}

static void bind(struct job_limit_set *limit_set, struct limit_usage *limit_usage, bool waiting)
{
    const struct credential_policy *qos = limit_set->items[CRED_QOS]->credential.policy;
    enum credential_kind kind = limit_usage->user ? CRED_USER : limit_usage->credential.kind;
    uint32_t binding = (waiting ? limit_usage->limited_waiting : limit_usage->limited_running) &
                       ~qos->ignored_limit_kinds[kind];
    const struct limit *own = waiting ? limit_usage->limits->waiting : limit_usage->limits->running;
    const struct limit *overrides = waiting ? qos->overrides.waiting : qos->overrides.running;
    for (enum limit_kind limit_kind = 0; binding >> limit_kind; limit_kind++) {
        bool overridden = overrides[limit_kind].set && kind != CRED_QOS;
        if (binding >> limit_kind & 1)
            *limit_set->active_limits_end++ = (struct active_limit){
                limit_usage, &(overridden ? overrides : own)[limit_kind], limit_kind, waiting};
    }
}

void limit_usage_bind(struct job_limit_set *limit_set, struct arena *arena)
{
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(limit_set->items) && limit_set->items[i]; i++)
        for (uint32_t set = limit_set->items[i]->limited_running << LIMIT_KINDS |
                            limit_set->items[i]->limited_waiting;
             set; set &= set - 1)
            most++;
    if (most == 0)
        return;
    limit_set->active_limits = limit_set->active_limits_end =
        arena_alloc(arena, most, sizeof *limit_set->active_limits);
    for (size_t i = 0; i < COUNT_OF(limit_set->items) && limit_set->items[i]; i++) {
        bind(limit_set, limit_set->items[i], false);
        bind(limit_set, limit_set->items[i], true);
    }
}

static bool within(const struct active_limit *active_limit, const struct job_usage *job_usage,
                   int64_t used, bool hard, enum reason_code code, struct reason *why)
{
    int64_t allowed = hard ? active_limit->limit->hard : active_limit->limit->soft;
    if (used + job_usage_amount(job_usage, active_limit->limit_kind) <= allowed)
        return true;
    *why = (struct reason){
        .code = code,
        .per_user = active_limit->limit_usage->user,
        .soft = allowed < active_limit->limit->hard,
        .limit_kind = active_limit->limit_kind,
        .kind = active_limit->limit_usage->credential.kind,
        .name = active_limit->limit_usage->credential.name,
        .wanted = job_usage_amount(job_usage, active_limit->limit_kind),
        .used = used,
        .allowed = allowed,
    };
    return false;
}

bool limit_usage_allows_ever(const struct job_limit_set *limit_set,
                             const struct job_usage *job_usage, struct reason *why)
{
    for (const struct active_limit *active_limit = limit_set->active_limits;
         active_limit != limit_set->active_limits_end; active_limit++) {
        if (!within(active_limit, job_usage, 0, true, REASON_JOB_LIMIT, why)) {
            why->parameter = limit_parameter(active_limit->limit_kind, active_limit->waiting);
            return false;
        }
    }
    return true;
}

static bool is_among(const struct limit_usage *limit_usage, const struct job_limit_set *limit_set)
{
    for (size_t i = 0; limit_set && i < COUNT_OF(limit_set->items); i++)
        if (limit_set->items[i] == limit_usage)
            return true;
    return false;
}

bool limit_usage_allows_waiting(const struct job_limit_set *limit_set,
                                const struct job_usage *job_usage,
                                const struct job_limit_set *counted, struct reason *why)
{
    for (const struct active_limit *active_limit = limit_set->active_limits;
         active_limit != limit_set->active_limits_end; active_limit++)
        if (active_limit->waiting && !is_among(active_limit->limit_usage, counted) &&
            !within(active_limit, job_usage,
                    active_limit->limit_usage->waiting[active_limit->limit_kind], true,
                    REASON_WAITING_LIMIT, why))
            return false;
    return true;
}

bool limit_usage_allows_running(const struct job_limit_set *limit_set,
                                const struct job_usage *job_usage, bool hard, struct reason *why)
{
    for (const struct active_limit *active_limit = limit_set->active_limits;
         active_limit != limit_set->active_limits_end; active_limit++)
        if (!active_limit->waiting &&
            !within(active_limit, job_usage,
                    active_limit->limit_usage->credential.running[active_limit->limit_kind], hard,
                    REASON_LIMIT, why))
            return false;
    return true;
}

bool limit_usage_over_soft_limit(const struct job_limit_set *limit_set,
                                 const struct job_usage *added)
{
    for (const struct active_limit *active_limit = limit_set->active_limits;
         active_limit != limit_set->active_limits_end; active_limit++) {
        int64_t more = added ? job_usage_amount(added, active_limit->limit_kind) : 0;
        if (!active_limit->waiting &&
            active_limit->limit_usage->credential.running[active_limit->limit_kind] + more >
                active_limit->limit->soft)
            return true;
    }
    return false;
}

static bool covers(const struct job_usage *job_usage, int64_t time)
{
    return job_usage->start <= time && time < job_usage->end;
}

/* Whether running the job on top of everything running and promised would stay within the bound. */
static bool is_far_from(const struct active_limit *active_limit, const struct job_usage *job_usage)
{
    const struct limit_usage *limit_usage = active_limit->limit_usage;
    return limit_usage->credential.running[active_limit->limit_kind] +
               limit_usage->promised[active_limit->limit_kind] +
               job_usage_amount(job_usage, active_limit->limit_kind) <=
           active_limit->limit->soft;
}

static void add(int64_t *totals, const struct job_usage *job_usage)
{
    for (enum limit_kind limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++)
        totals[limit_kind] += job_usage_amount(job_usage, limit_kind);
}

static const int64_t *used_at(struct limit_usage *limit_usage, struct usage_at_resv *point)
{
    if (!point->counted)
        for (const struct job_usage_link *link = limit_usage->job_usages; link; link = link->next)
            if (covers(link->job_usage, point->time))
                add(point->used, link->job_usage);
    point->counted = limit_usage->has_counted = true;
    return point->used;
}

bool limit_usage_keeps_priority_resvs(const struct job_limit_set *limit_set,
                                      const struct job_usage *job_usage, struct reason *why)
{
    for (const struct active_limit *active_limit = limit_set->active_limits;
         active_limit != limit_set->active_limits_end; active_limit++) {
        if (active_limit->waiting || is_far_from(active_limit, job_usage))
            continue;
        for (struct usage_at_resv *point = active_limit->limit_usage->at_resvs; point;
             point = point->next) {
            if (point->job != job_usage->job && covers(job_usage, point->time) &&
                !within(active_limit, job_usage,
                        used_at(active_limit->limit_usage, point)[active_limit->limit_kind], false,
                        REASON_LIMIT, why)) {
                why->time = point->time;
                return false;
            }
        }
    }
    return true;
}

bool limit_usage_allows_priority_resv(const struct job_limit_set *limit_set,
                                      const struct job_usage *job_usage, int64_t now)
{
    for (const struct active_limit *active_limit = limit_set->active_limits;
         active_limit != limit_set->active_limits_end; active_limit++) {
        if (active_limit->waiting || is_far_from(active_limit, job_usage))
            continue;
        if (job_usage->start <= now)
            return false;
        int64_t used = job_usage_amount(job_usage, active_limit->limit_kind);
        for (const struct job_usage_link *link = active_limit->limit_usage->job_usages; link;
             link = link->next)
            if (link->job_usage->end > job_usage->start)
                used += job_usage_amount(link->job_usage, active_limit->limit_kind);
        if (used > active_limit->limit->soft)
            return false;
    }
    return true;
}

void limit_usage_count_waiting(const struct job_limit_set *limit_set,
                               const struct job_usage *job_usage)
{
    for (size_t i = 0; i < COUNT_OF(limit_set->items) && limit_set->items[i]; i++)
        if (limit_set->items[i]->limited_waiting)
            add(limit_set->items[i]->waiting, job_usage);
}

static void remember(const struct job_limit_set *limit_set, const struct job_usage *job_usage,
                     struct arena *arena)
{
    const struct job_usage *kept = NULL;
    for (size_t i = 0; i < COUNT_OF(limit_set->items) && limit_set->items[i]; i++) {
        struct limit_usage *limit_usage = limit_set->items[i];
        if (!limit_usage->limited_running)
            continue;
        kept = kept ? kept : arena_copy(arena, job_usage, 1, sizeof *job_usage);
        limit_usage->job_usages =
            arena_copy(arena, &(struct job_usage_link){kept, limit_usage->job_usages}, 1,
                       sizeof *limit_usage->job_usages);
        for (struct usage_at_resv *point = limit_usage->has_counted ? limit_usage->at_resvs : NULL;
             point; point = point->next)
            if (point->counted && covers(job_usage, point->time))
                add(point->used, job_usage);
    }
}

void limit_usage_count_running(const struct job_limit_set *limit_set,
                               const struct job_usage *job_usage, struct arena *arena)
{
    /* Every pass does this for every running job, so the amounts are worked out only once. */
    int64_t amounts[LIMIT_KINDS] = {0};
    uint32_t limited = 0;
    add(amounts, job_usage);
    for (size_t i = 0; i < COUNT_OF(limit_set->items) && limit_set->items[i]; i++) {
        for (enum limit_kind limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++)
            limit_set->items[i]->credential.running[limit_kind] += amounts[limit_kind];
        limited |= limit_set->items[i]->limited_running;
    }
    if (limited)
        remember(limit_set, job_usage, arena);
}

void limit_usage_count_priority_resv(const struct job_limit_set *limit_set,
                                     const struct job_usage *job_usage, struct arena *arena)
{
    remember(limit_set, job_usage, arena);
    for (size_t i = 0; i < COUNT_OF(limit_set->items) && limit_set->items[i]; i++) {
        struct limit_usage *limit_usage = limit_set->items[i];
        if (!limit_usage->limited_running)
            continue;
        add(limit_usage->promised, job_usage);
        struct usage_at_resv *point = arena_alloc(arena, 1, sizeof *point);
        *point = (struct usage_at_resv){
            .time = job_usage->start, .job = job_usage->job, .next = limit_usage->at_resvs};
        limit_usage->at_resvs = point;
    }
}
