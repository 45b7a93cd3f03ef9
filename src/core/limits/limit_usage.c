#include "core/limits/limit_usage.h"

static uint32_t measures_set(const struct limit *limits)
{
    uint32_t set = 0;
    for (int measure = 0; measure < MEASURES; measure++)
        set |= (uint32_t)limits[measure].set << measure;
    return set;
}

bool limits_any(const struct limits *limits)
{
    return measures_set(limits->running) || measures_set(limits->waiting);
}

void meter_set_limits(struct meter *meter, const struct limits *limits)
{
    meter->limits = limits;
    meter->limited_running = measures_set(limits->running);
    meter->limited_waiting = measures_set(limits->waiting);
}

static void bind(struct meters *meters, struct meter *meter, bool waiting)
{
    const struct credential_policy *qos = meters->items[CRED_QOS]->credential.policy;
    enum credential_kind kind = meter->user ? CRED_USER : meter->credential.kind;
    uint32_t binding =
        (waiting ? meter->limited_waiting : meter->limited_running) & ~qos->ignored_measures[kind];
    const struct limit *own = waiting ? meter->limits->waiting : meter->limits->running;
    const struct limit *overrides = waiting ? qos->overrides.waiting : qos->overrides.running;
    for (enum measure measure = 0; binding >> measure; measure++) {
        bool overridden = overrides[measure].set && kind != CRED_QOS;
        if (binding >> measure & 1)
            *meters->bounds_end++ =
                (struct bound){meter, &(overridden ? overrides : own)[measure], measure, waiting};
    }
}

void meters_bind(struct meters *meters, struct arena *arena)
{
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(meters->items) && meters->items[i]; i++)
        for (uint32_t set =
                 meters->items[i]->limited_running << MEASURES | meters->items[i]->limited_waiting;
             set; set &= set - 1)
            most++;
    if (most == 0)
        return;
    meters->bounds = meters->bounds_end = arena_alloc(arena, most, sizeof *meters->bounds);
    for (size_t i = 0; i < COUNT_OF(meters->items) && meters->items[i]; i++) {
        bind(meters, meters->items[i], false);
        bind(meters, meters->items[i], true);
    }
}

static bool within(const struct bound *bound, const struct charge *charge, int64_t used, bool hard,
                   enum reason_code code, struct reason *why)
{
    int64_t allowed = hard ? bound->limit->hard : bound->limit->soft;
    if (used + charge_amount(charge, bound->measure) <= allowed)
        return true;
    *why = (struct reason){
        .code = code,
        .per_user = bound->meter->user,
        .soft = allowed < bound->limit->hard,
        .measure = bound->measure,
        .kind = bound->meter->credential.kind,
        .name = bound->meter->credential.name,
        .wanted = charge_amount(charge, bound->measure),
        .used = used,
        .allowed = allowed,
    };
    return false;
}

bool meters_allow_ever(const struct meters *meters, const struct charge *charge, struct reason *why)
{
    for (const struct bound *bound = meters->bounds; bound != meters->bounds_end; bound++) {
        if (!within(bound, charge, 0, true, REASON_JOB_LIMIT, why)) {
            why->parameter = limit_parameter(bound->measure, bound->waiting);
            return false;
        }
    }
    return true;
}

static bool is_among(const struct meter *meter, const struct meters *meters)
{
    for (size_t i = 0; meters && i < COUNT_OF(meters->items); i++)
        if (meters->items[i] == meter)
            return true;
    return false;
}

bool meters_allow_waiting(const struct meters *meters, const struct charge *charge,
                          const struct meters *counted, struct reason *why)
{
    for (const struct bound *bound = meters->bounds; bound != meters->bounds_end; bound++)
        if (bound->waiting && !is_among(bound->meter, counted) &&
            !within(bound, charge, bound->meter->waiting[bound->measure], true,
                    REASON_WAITING_LIMIT, why))
            return false;
    return true;
}

bool meters_allow_running(const struct meters *meters, const struct charge *charge, bool hard,
                          struct reason *why)
{
    for (const struct bound *bound = meters->bounds; bound != meters->bounds_end; bound++)
        if (!bound->waiting &&
            !within(bound, charge, bound->meter->credential.running[bound->measure], hard,
                    REASON_LIMIT, why))
            return false;
    return true;
}

bool meters_over_soft_limit(const struct meters *meters, const struct charge *added)
{
    for (const struct bound *bound = meters->bounds; bound != meters->bounds_end; bound++) {
        int64_t more = added ? charge_amount(added, bound->measure) : 0;
        if (!bound->waiting &&
            bound->meter->credential.running[bound->measure] + more > bound->limit->soft)
            return true;
    }
    return false;
}

static bool covers(const struct charge *charge, int64_t time)
{
    return charge->start <= time && time < charge->end;
}

/* Whether running the job on top of everything running and promised would stay within the bound. */
static bool is_far_from(const struct bound *bound, const struct charge *charge)
{
    const struct meter *meter = bound->meter;
    return meter->credential.running[bound->measure] + meter->promised[bound->measure] +
               charge_amount(charge, bound->measure) <=
           bound->limit->soft;
}

static void add(int64_t *totals, const struct charge *charge)
{
    for (enum measure measure = 0; measure < MEASURES; measure++)
        totals[measure] += charge_amount(charge, measure);
}

static const int64_t *used_at(struct meter *meter, struct checkpoint *point)
{
    if (!point->counted)
        for (const struct charge_link *link = meter->charges; link; link = link->next)
            if (covers(link->charge, point->time))
                add(point->used, link->charge);
    point->counted = meter->has_counted = true;
    return point->used;
}

bool meters_keep_promises(const struct meters *meters, const struct charge *charge,
                          struct reason *why)
{
    for (const struct bound *bound = meters->bounds; bound != meters->bounds_end; bound++) {
        if (bound->waiting || is_far_from(bound, charge))
            continue;
        for (struct checkpoint *point = bound->meter->checkpoints; point; point = point->next) {
            if (point->job != charge->job && covers(charge, point->time) &&
                !within(bound, charge, used_at(bound->meter, point)[bound->measure], false,
                        REASON_LIMIT, why)) {
                why->time = point->time;
                return false;
            }
        }
    }
    return true;
}

bool meters_allow_promise(const struct meters *meters, const struct charge *charge, int64_t now)
{
    for (const struct bound *bound = meters->bounds; bound != meters->bounds_end; bound++) {
        if (bound->waiting || is_far_from(bound, charge))
            continue;
        if (charge->start <= now)
            return false;
        int64_t used = charge_amount(charge, bound->measure);
        for (const struct charge_link *link = bound->meter->charges; link; link = link->next)
            if (link->charge->end > charge->start)
                used += charge_amount(link->charge, bound->measure);
        if (used > bound->limit->soft)
            return false;
    }
    return true;
}

void meters_count_waiting(const struct meters *meters, const struct charge *charge)
{
    for (size_t i = 0; i < COUNT_OF(meters->items) && meters->items[i]; i++)
        if (meters->items[i]->limited_waiting)
            add(meters->items[i]->waiting, charge);
}

static void remember(const struct meters *meters, const struct charge *charge, struct arena *arena)
{
    const struct charge *kept = NULL;
    for (size_t i = 0; i < COUNT_OF(meters->items) && meters->items[i]; i++) {
        struct meter *meter = meters->items[i];
        if (!meter->limited_running)
            continue;
        kept = kept ? kept : arena_copy(arena, charge, 1, sizeof *charge);
        meter->charges = arena_copy(arena, &(struct charge_link){kept, meter->charges}, 1,
                                    sizeof *meter->charges);
        for (struct checkpoint *point = meter->has_counted ? meter->checkpoints : NULL; point;
             point = point->next)
            if (point->counted && covers(charge, point->time))
                add(point->used, charge);
    }
}

void meters_count_running(const struct meters *meters, const struct charge *charge,
                          struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(meters->items) && meters->items[i]; i++)
        add(meters->items[i]->credential.running, charge);
    remember(meters, charge, arena);
}

void meters_count_promise(const struct meters *meters, const struct charge *charge,
                          struct arena *arena)
{
    remember(meters, charge, arena);
    for (size_t i = 0; i < COUNT_OF(meters->items) && meters->items[i]; i++) {
        struct meter *meter = meters->items[i];
        if (!meter->limited_running)
            continue;
        add(meter->promised, charge);
        struct checkpoint *point = arena_alloc(arena, 1, sizeof *point);
        *point = (struct checkpoint){
            .time = charge->start, .job = charge->job, .next = meter->checkpoints};
        meter->checkpoints = point;
    }
}
