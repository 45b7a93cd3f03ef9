/* Whether all that a plan adds has room at every instant. */
#include "core/check/check_holders.h"

#include <stdlib.h>
#include <string.h>

struct load {
    struct checker *checker;
    const struct snapshot *snapshot;
    struct holders holders;
    struct check_timeline timeline;
};

static struct word word_of(const char *text)
{
    return (struct word){text, strlen(text)};
}

static bool settle(struct load *load, uint32_t node, int64_t limit, struct word what)
{
    return check_timeline_settle(&load->timeline, limit, what,
                                 check_node_name(load->checker, node));
}

/* For all that a job keeps while it is suspended. */
static void add_kept(struct load *load, const struct holder *holder, int64_t amount)
{
    check_timeline_add(&load->timeline, holder->job, holder->rest, amount, holder->new_rest);
}

/* Where n jobs may share a CPU, each counts as holding one nth of it. */
enum {
    CPU_PARTS = 1 << 16
};

static int64_t cpu_parts_held(const struct load *load, uint32_t job)
{
    const struct snapshot *snapshot = load->snapshot;
    const char *name = load->checker->plan->decisions[job].partition;
    for (uint32_t i = 0; name && i < snapshot->partition_count; i++) {
        const struct partition *partition = &snapshot->partitions[i];
        if (partition->jobs_per_cpu > 1 &&
            (partition->forces_oversubscribe ||
             snapshot->jobs[job].request.flags & REQUEST_OVERSUBSCRIBE) &&
            strcmp(name, snapshot_text(snapshot, partition->name)) == 0)
            return CPU_PARTS / partition->jobs_per_cpu;
    }
    return CPU_PARTS;
}

static bool check_cpus(struct load *load, uint32_t node)
{
    uint32_t capacity = load->snapshot->nodes[node].cpus;
    for (const struct occupant *each = load->holders.occupants[node]; each; each = each->next) {
        const struct holder *holder = each->holder;
        int64_t cpus = each->share->cpus;

        /* A node may have shrunk under a suspended job. */
        if (!holder->new_rest && cpus > capacity)
            cpus = capacity;
        cpus *= cpus > capacity ? CPU_PARTS : cpu_parts_held(load, holder->job);
        check_timeline_add(&load->timeline, holder->job, holder->cpus, cpus, holder->new_cpus);
        if (holder->new_cpus && holder->kind == DECISION_PREEMPT) {
            struct check_interval until_suspended = {
                LONG_AGO, holders_action_instant(load->checker, holder->job)};
            check_timeline_add(&load->timeline, holder->job, until_suspended, cpus, false);
        }
    }
    load->timeline.parts = CPU_PARTS;
    return settle(load, node, (int64_t)capacity * CPU_PARTS, word_of("the CPUs"));
}

static bool check_memory(struct load *load, uint32_t node)
{
    uint32_t capacity = load->snapshot->nodes[node].memory_mb;
    if (!capacity)
        return true;
    for (const struct occupant *each = load->holders.occupants[node]; each; each = each->next)
        add_kept(load, each->holder, each->share->memory_mb);
    return settle(load, node, capacity, word_of("the memory"));
}

static int64_t gres_held(struct load *load, const struct occupant *occupant, struct word name,
                         struct word type)
{
    const struct node_share *share = occupant->share;
    const struct request *request = &load->snapshot->jobs[occupant->holder->job].request;
    if ((share->gres && !occupant->holder->new_rest) ||
        load->checker->plan->decisions[occupant->holder->job].slurm_chose)
        return check_amount_in(load->checker, share->gres, name, type);
    return check_gres_of_share(load->checker, request, share, name, type);
}

static bool check_gres_kind(struct load *load, uint32_t node, struct word name, struct word type)
{
    for (const struct occupant *each = load->holders.occupants[node]; each; each = each->next)
        add_kept(load, each->holder, gres_held(load, each, name, type));
    int64_t capacity = check_amount_in(load->checker, load->snapshot->nodes[node].gres, name, type);
    return settle(load, node, capacity, name);
}

static bool check_gres(struct load *load, uint32_t node)
{
    const struct amounts *gres = check_amounts(load->checker, load->snapshot->nodes[node].gres);
    for (uint32_t i = 0; i < gres->count; i++) {
        const struct amount *item = &gres->items[i];
        if (!check_gres_kind(load, node, item->name, (struct word){0}) ||
            (item->type.length && !check_gres_kind(load, node, item->name, item->type)))
            return false;
    }
    return true;
}

static struct check_interval period_of(const struct load *load,
                                       const struct reservation *reservation)
{
    int64_t now = load->snapshot->now;
    if (reservation->end_time <= now)
        return (struct check_interval){LONG_AGO, LONG_AGO};
    return (struct check_interval){
        reservation->start_time <= now ? LONG_AGO : reservation->start_time, reservation->end_time};
}

/* Keeps the jobs that a reservation does not admit to what it leaves of the node. */
static bool check_reserved(struct load *load, const struct reserved_part *part, bool memory)
{
    const struct reservation_share *held = part->share;
    const struct node *whole = &load->snapshot->nodes[held->node];
    struct check_interval period = period_of(load, part->reservation);
    if (memory && (!held->memory_mb || !whole->memory_mb))
        return true;

    for (const struct occupant *each = load->holders.occupants[held->node]; each;
         each = each->next) {
        const struct holder *holder = each->holder;
        struct check_interval span = memory ? holder->rest : holder->cpus;
        span.start = span.start > period.start ? span.start : period.start;
        span.end = span.end < period.end ? span.end : period.end;
        if (span.start < span.end && !holder_is_victim(holder) &&
            !check_admits(load->checker, part->reservation, holder->job))
            check_timeline_add(&load->timeline, holder->job, span,
                               memory ? each->share->memory_mb : each->share->cpus,
                               holder->new_rest);
    }
    if (memory)
        return settle(load, held->node, (int64_t)whole->memory_mb - held->memory_mb,
                      word_of("the unreserved memory"));
    return settle(load, held->node, held->cpus ? (int64_t)whole->cpus - held->cpus : 0,
                  word_of("the unreserved CPUs"));
}

static bool check_reserved_gres(struct load *load, const struct reserved_part *part)
{
    const struct amounts *kept = check_amounts(load->checker, part->share->gres);
    uint32_t node = part->share->node;
    struct check_interval period = period_of(load, part->reservation);
    for (const struct amount *item = kept->items; item < END_OF(kept->items, kept->count); item++) {
        for (const struct occupant *each = load->holders.occupants[node]; each; each = each->next) {
            struct check_interval span = each->holder->rest;
            span.start = span.start > period.start ? span.start : period.start;
            span.end = span.end < period.end ? span.end : period.end;
            if (span.start < span.end && !holder_is_victim(each->holder) &&
                !check_admits(load->checker, part->reservation, each->holder->job))
                check_timeline_add(&load->timeline, each->holder->job, span,
                                   gres_held(load, each, item->name, item->type),
                                   each->holder->new_rest);
        }
        int64_t rest = check_amount_in(load->checker, load->snapshot->nodes[node].gres, item->name,
                                       item->type) -
                       check_amount_in(load->checker, part->share->gres, item->name, item->type);
        if (!settle(load, node, rest > 0 ? rest : 0, word_of("the unreserved GRES")))
            return false;
    }
    return true;
}

static bool check_reservations(struct load *load, uint32_t node)
{
    for (const struct reserved_part *part = load->holders.reserved[node]; part; part = part->next)
        if (!check_reserved(load, part, false) || !check_reserved(load, part, true) ||
            (part->share->gres && !check_reserved_gres(load, part)))
            return false;
    return true;
}

static bool check_nodes(struct load *load)
{
    for (uint32_t node = 0; node < load->snapshot->node_count; node++) {
        const struct occupant *occupants = load->holders.occupants[node];
        if (occupants &&
            !(check_cpus(load, node) && check_memory(load, node) && check_gres(load, node) &&
              check_reservations(load, node) && check_resume(load->checker, node, occupants)))
            return false;
    }
    return true;
}

/* Of "a:2|b", a job takes the one that its decision names. Once started, it names only that one. */
static int64_t licenses_held(struct load *load, uint32_t job, struct word name)
{
    name_id licenses = load->snapshot->jobs[job].request.licenses;
    const char *item = snapshot_text(load->snapshot, licenses);
    if (!strchr(item, '|'))
        return check_amount_in(load->checker, licenses, name, (struct word){0});
    for (uint32_t i = 1; i < load->checker->plan->decisions[job].license && strchr(item, '|'); i++)
        item = strchr(item, '|') + 1;
    if (strncmp(item, name.text, name.length) != 0 || !strchr(":|", item[name.length]))
        return 0;
    return item[name.length] == ':' ? strtol(item + name.length + 1, NULL, 10) & INT32_MAX : 1;
}

/* With `reserved`, reservations stand in for the jobs that name one. */
static bool check_license(struct load *load, const struct license *license, bool reserved)
{
    const struct snapshot *snapshot = load->snapshot;
    struct word name = word_of(snapshot_text(snapshot, license->name)), any = {0};

    for (const struct occupant *each = load->holders.licensees; each; each = each->next) {
        uint32_t job = each->holder->job;
        if (!reserved ||
            !(check_reservation_of(load->checker, job) || holder_is_victim(each->holder)))
            add_kept(load, each->holder, licenses_held(load, job, name));
    }
    for (uint32_t i = 0; reserved && i < snapshot->reservation_count; i++) {
        const struct reservation *reservation = &snapshot->reservations[i];
        check_timeline_add(&load->timeline, 0, period_of(load, reservation),
                           check_amount_in(load->checker, reservation->licenses, name, any), false);
    }
    return check_timeline_settle(&load->timeline, license->count, word_of("the licenses"),
                                 name.text);
}

static bool check_licenses(struct load *load)
{
    for (uint32_t i = 0; load->holders.licensees && i < load->snapshot->license_count; i++)
        if (!check_license(load, &load->snapshot->licenses[i], false) ||
            !check_license(load, &load->snapshot->licenses[i], true))
            return false;
    return true;
}

bool check_overcommit(struct checker *checker)
{
    struct load load = {checker, checker->snapshot, holders_find(checker), {.checker = checker}};
    bool safe = check_nodes(&load) && check_licenses(&load);
    free(load.timeline.steps);
    return safe;
}
