/* Whether all that a plan adds has room at every instant.
 *
 * The present second is stretched backwards into one instant for each action, so that the same
 * sweep also finds a start that comes before the preemption that it relies on. */
#include "checker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LONG_AGO (-TIME_NEVER)

/* From `start` up to but not including `end`. */
struct span {
    int64_t start, end;
};

/* When a job holds what it holds. */
struct tenure {
    const struct task_map *map; /* NULL if it holds nothing */
    struct span cpus, rest;     /* the rest is memory, GRES and licences */
    bool new_cpus, new_rest;    /* by this plan's doing */
};

/* A job's share of a node, or a reservation's. */
struct occupant {
    uint32_t owner, share;
};

struct occupants {
    struct occupant *items;
    uint32_t count;
};

struct step {
    int64_t time, change;
    uint32_t job;
    bool is_new;
};

struct load {
    struct checker *checker;
    const struct snapshot *snapshot;
    struct tenure *tenures;                /* by job */
    bool *touched;                         /* by node: the plan adds something to it */
    struct occupants *jobs, *reservations; /* by touched node */

    /* The ledger of one resource. */
    struct step *steps;
    size_t step_count;
    int64_t sum;
};

static bool overlap(struct span a, struct span b)
{
    return a.start < b.end && b.start < a.end;
}

static int64_t action_instant(const struct checker *checker, uint32_t job)
{
    return checker->snapshot->now - checker->plan->action_count + checker->action_of[job];
}

/* Where the plan does not say how long a suspension lasts, this gives the least that is certain. */
static struct tenure tenure_of(const struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    const struct decision *decision = &checker->plan->decisions[index];
    int64_t now = checker->snapshot->now, left = job->limit_seconds - job_run_seconds(job, now);
    if (left < 1 || job->state == JOB_COMPLETING)
        left = 1;
    struct span present = {LONG_AGO, now + left}, later = {decision->time, decision->time + left};
    struct span until_later = {LONG_AGO, later.end}, none = {0, 0};

    switch (decision->verdict) {
    case VERDICT_START:
        present.start = action_instant(checker, index);
        return (struct tenure){&decision->map, present, present, true, true};
    case VERDICT_RESUME:
        later = (struct span){action_instant(checker, index), present.end};
        return (struct tenure){&job->map, later, present, true, false};
    case VERDICT_PROMISE:
        if (job->state == JOB_PENDING)
            return (struct tenure){&decision->map, later, later, true, true};
        return (struct tenure){&job->map, later, until_later, true, false};
    case VERDICT_PREEMPT:
        if (checker->plan->policy->preempt == PREEMPT_SUSPEND)
            return (struct tenure){&job->map, later, until_later, true, false};
        present.end = action_instant(checker, index);
        return (struct tenure){&job->map, present, present, false, false};
    default:
        if (job->state == JOB_PENDING || job->state == JOB_FINISHED)
            return (struct tenure){0};
        return (struct tenure){&job->map, job->state == JOB_SUSPENDED ? none : present, present,
                               false, false};
    }
}

/* It returns to its own nodes and licences, whatever has been reserved meanwhile. */
static bool is_victim(const struct tenure *tenure)
{
    return tenure->new_cpus && !tenure->new_rest;
}

static void list_occupants(struct load *load)
{
    const struct snapshot *snapshot = load->snapshot;
    for (uint32_t job = 0; job < snapshot->job_count; job++) {
        const struct tenure *tenure = &load->tenures[job];
        for (uint32_t i = 0; tenure->new_cpus && i < tenure->map->count; i++)
            load->touched[tenure->map->shares[i].node] = true;
    }
    for (uint32_t job = 0; job < snapshot->job_count; job++) {
        const struct task_map *map = load->tenures[job].map;
        for (uint32_t i = 0; map && i < map->count; i++) {
            struct occupants *list = &load->jobs[map->shares[i].node];
            if (load->touched[map->shares[i].node])
                *APPEND(list->items, list->count) = (struct occupant){job, i};
        }
    }
    for (uint32_t r = 0; r < snapshot->reservation_count; r++) {
        const struct reservation *reservation = &snapshot->reservations[r];
        for (uint32_t i = 0; i < reservation->share_count; i++) {
            struct occupants *list = &load->reservations[reservation->shares[i].node];
            if (load->touched[reservation->shares[i].node])
                *APPEND(list->items, list->count) = (struct occupant){r, i};
        }
    }
}

static const struct share *share_of(const struct load *load, struct occupant occupant)
{
    return &load->tenures[occupant.owner].map->shares[occupant.share];
}

static void ledger_add(struct load *load, uint32_t job, struct span span, int64_t amount,
                       bool is_new)
{
    if (amount == 0 || span.start >= span.end)
        return;
    load->steps[load->step_count++] = (struct step){span.start, amount, job, is_new};
    load->steps[load->step_count++] = (struct step){span.end, -amount, job, is_new};
    load->sum += amount;
}

/* At one instant: ends, then what was there already, then what is new. */
static int compare_steps(const void *a, const void *b)
{
    const struct step *left = a, *right = b;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    if ((left->change < 0) != (right->change < 0))
        return left->change < 0 ? -1 : 1;
    if (left->is_new != right->is_new)
        return left->is_new ? 1 : -1;
    return (left->job > right->job) - (left->job < right->job);
}

/* The job whose new use is in force at this step and began last. */
static uint32_t culprit(const struct load *load, size_t at)
{
    for (size_t i = at;; i--) {
        const struct step *step = &load->steps[i];
        bool ended = false;
        for (size_t j = i + 1; step->is_new && j <= at; j++)
            ended |= load->steps[j].job == step->job && load->steps[j].is_new;
        if (step->is_new && step->change > 0 && !ended)
            return step->job;
    }
}

/* Empties the ledger. An excess is a fault only while something new is part of it. */
static bool ledger_settle(struct load *load, int64_t capacity, struct word what, const char *where)
{
    size_t count = load->sum > capacity ? load->step_count : 0;
    load->step_count = 0;
    load->sum = 0;
    qsort(load->steps, count, sizeof *load->steps, compare_steps);

    int64_t used = 0, new_uses = 0, now = load->snapshot->now;
    for (size_t i = 0; i < count; i++) {
        const struct step *step = &load->steps[i];
        used += step->change;
        if (step->is_new)
            new_uses += step->change > 0 ? 1 : -1;
        if (step->change > 0 && new_uses > 0 && used > capacity)
            return check_fault(load->checker, culprit(load, i),
                               "overcommits %.*s of %s in %" PRId64 " s: %" PRId64 " of %" PRId64,
                               (int)what.length, what.text, where,
                               step->time > now ? step->time - now : 0, used, capacity);
    }
    return true;
}

static struct word word_of(const char *text)
{
    return (struct word){text, strlen(text)};
}

static bool check_cpus(struct load *load, uint32_t node)
{
    const struct checker *checker = load->checker;
    uint32_t capacity = load->snapshot->nodes[node].cpus;
    for (uint32_t i = 0; i < load->jobs[node].count; i++) {
        uint32_t job = load->jobs[node].items[i].owner;
        const struct tenure *tenure = &load->tenures[job];
        uint32_t cpus = share_of(load, load->jobs[node].items[i])->cpus;

        /* A node may have shrunk under a suspended job. */
        if (!tenure->new_rest && cpus > capacity)
            cpus = capacity;
        ledger_add(load, job, tenure->cpus, cpus, tenure->new_cpus);
        if (tenure->new_cpus && checker->plan->decisions[job].verdict == VERDICT_PREEMPT)
            ledger_add(load, job, (struct span){LONG_AGO, action_instant(checker, job)}, cpus,
                       false);
    }
    return ledger_settle(load, capacity, word_of("the CPUs"), check_node_name(checker, node));
}

static bool check_memory(struct load *load, uint32_t node)
{
    uint32_t capacity = load->snapshot->nodes[node].memory_mb;
    for (uint32_t i = 0; capacity && i < load->jobs[node].count; i++) {
        struct occupant occupant = load->jobs[node].items[i];
        const struct tenure *tenure = &load->tenures[occupant.owner];
        ledger_add(load, occupant.owner, tenure->rest, share_of(load, occupant)->memory_mb,
                   tenure->new_rest);
    }
    return ledger_settle(load, capacity, word_of("the memory"),
                         check_node_name(load->checker, node));
}

static int64_t gres_held(struct load *load, struct occupant occupant, struct word name,
                         struct word type)
{
    const struct share *share = share_of(load, occupant);
    const struct request *request = &load->snapshot->jobs[occupant.owner].request;
    if (share->gres && !load->tenures[occupant.owner].new_rest)
        return check_amount_in(load->checker, share->gres, name, type);
    int64_t per_node = check_amount_in(load->checker, request->gres_per_node, name, type);
    int64_t for_tasks =
        check_amount_in(load->checker, request->gres_per_task, name, type) * share->tasks;
    return per_node > for_tasks ? per_node : for_tasks;
}

static bool check_gres_kind(struct load *load, uint32_t node, struct word name, struct word type)
{
    for (uint32_t i = 0; i < load->jobs[node].count; i++) {
        struct occupant occupant = load->jobs[node].items[i];
        const struct tenure *tenure = &load->tenures[occupant.owner];
        ledger_add(load, occupant.owner, tenure->rest, gres_held(load, occupant, name, type),
                   tenure->new_rest);
    }
    int64_t capacity = check_amount_in(load->checker, load->snapshot->nodes[node].gres, name, type);
    return ledger_settle(load, capacity, name, check_node_name(load->checker, node));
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

static struct span period_of(const struct load *load, const struct reservation *reservation)
{
    int64_t now = load->snapshot->now;
    if (reservation->end_time <= now)
        return (struct span){LONG_AGO, LONG_AGO};
    return (struct span){reservation->start_time <= now ? LONG_AGO : reservation->start_time,
                         reservation->end_time};
}

/* Keeps the jobs that a reservation does not admit to what it leaves of the node. */
static bool check_reserved(struct load *load, uint32_t node, struct occupant reserved, bool memory)
{
    const struct reservation *reservation = &load->snapshot->reservations[reserved.owner];
    const struct reservation_share *held = &reservation->shares[reserved.share];
    const struct node *whole = &load->snapshot->nodes[node];
    struct span period = period_of(load, reservation);
    if (memory && (!held->memory_mb || !whole->memory_mb))
        return true;

    for (uint32_t i = 0; i < load->jobs[node].count; i++) {
        uint32_t job = load->jobs[node].items[i].owner;
        const struct tenure *tenure = &load->tenures[job];
        const struct share *share = share_of(load, load->jobs[node].items[i]);
        struct span span = memory ? tenure->rest : tenure->cpus;
        if (!overlap(span, period) || is_victim(tenure) ||
            check_admits(load->checker, reservation, job))
            continue;
        span.start = span.start > period.start ? span.start : period.start;
        span.end = span.end < period.end ? span.end : period.end;
        ledger_add(load, job, span, memory ? share->memory_mb : share->cpus, tenure->new_rest);
    }
    int64_t left = memory       ? (int64_t)whole->memory_mb - held->memory_mb
                   : held->cpus ? (int64_t)whole->cpus - held->cpus
                                : 0;
    return ledger_settle(load, left,
                         word_of(memory ? "the unreserved memory" : "the unreserved CPUs"),
                         check_node_name(load->checker, node));
}

static bool check_reservations(struct load *load, uint32_t node)
{
    const struct occupants *list = &load->reservations[node];
    for (uint32_t i = 0; i < list->count; i++)
        if (!check_reserved(load, node, list->items[i], false) ||
            !check_reserved(load, node, list->items[i], true))
            return false;
    return true;
}

static bool may_hold_cores_of(const struct load *load, struct occupant other,
                              struct occupant victim)
{
    const struct snapshot *snapshot = load->snapshot;
    name_id theirs = share_of(load, other)->cores, own = share_of(load, victim)->cores;
    if (theirs && own)
        return check_cores_overlap(snapshot_text(snapshot, theirs), snapshot_text(snapshot, own));
    int64_t suspended = snapshot->jobs[victim.owner].suspend_time;
    return suspended && snapshot->jobs[other.owner].start_time >= suspended;
}

/* Slurm resumes a job on its old cores, whoever has them. */
static bool check_resume(struct load *load, uint32_t node, struct occupant victim)
{
    struct checker *checker = load->checker;
    for (uint32_t i = 0; i < load->jobs[node].count; i++) {
        struct occupant other = load->jobs[node].items[i];
        const struct job *job = &load->snapshot->jobs[other.owner];
        enum verdict verdict = checker->plan->decisions[other.owner].verdict;
        bool acts_first = checker->action_of[other.owner] < checker->action_of[victim.owner];
        bool runs = verdict == VERDICT_RESUME
                        ? other.owner != victim.owner
                        : job->state == JOB_RUNNING && !(verdict == VERDICT_PREEMPT && acts_first);
        if ((runs && may_hold_cores_of(load, other, victim)) ||
            (verdict == VERDICT_START && acts_first))
            return check_fault(checker, victim.owner,
                               "resumes on %s, where job %s may hold its cores",
                               check_node_name(checker, node), job_id_text(job->id).text);
    }
    return true;
}

/* Slurm may give a suspended job's cores to any job that starts on its node. */
static bool check_claim(struct load *load, uint32_t node, uint32_t victim)
{
    struct checker *checker = load->checker;
    for (uint32_t i = 0; i < load->jobs[node].count; i++) {
        uint32_t job = load->jobs[node].items[i].owner;
        if (checker->plan->decisions[job].verdict != VERDICT_START ||
            load->tenures[job].cpus.end <= load->tenures[victim].cpus.start)
            continue;
        bool before_suspension = checker->action_of[victim] != NO_ACTION &&
                                 checker->action_of[job] < checker->action_of[victim];
        if (!before_suspension && !(check_job_flags(checker, job) & FLAG_PREEMPTOR))
            return check_fault(checker, job, "would keep job %s from resuming on %s",
                               job_id_text(load->snapshot->jobs[victim].id).text,
                               check_node_name(checker, node));
    }
    return true;
}

static bool check_victims(struct load *load, uint32_t node)
{
    for (uint32_t i = 0; i < load->jobs[node].count; i++) {
        struct occupant occupant = load->jobs[node].items[i];
        if (!is_victim(&load->tenures[occupant.owner]))
            continue;
        bool resumes = load->checker->plan->decisions[occupant.owner].verdict == VERDICT_RESUME;
        if (!(resumes ? check_resume(load, node, occupant)
                      : check_claim(load, node, occupant.owner)))
            return false;
    }
    return true;
}

static bool check_nodes(struct load *load)
{
    for (uint32_t node = 0; node < load->snapshot->node_count; node++)
        if (load->touched[node] &&
            !(check_cpus(load, node) && check_memory(load, node) && check_gres(load, node) &&
              check_reservations(load, node) && check_victims(load, node)))
            return false;
    return true;
}

/* With `reserved`, reservations stand in for the jobs that name one. */
static bool check_license(struct load *load, const struct license *license,
                          const struct occupants *users, bool reserved)
{
    const struct snapshot *snapshot = load->snapshot;
    struct word name = word_of(snapshot_text(snapshot, license->name)), any = {0};

    for (uint32_t i = 0; i < users->count; i++) {
        uint32_t job = users->items[i].owner;
        const struct request *request = &snapshot->jobs[job].request;
        if (!reserved || !(request->reservation || is_victim(&load->tenures[job])))
            ledger_add(load, job, load->tenures[job].rest,
                       check_amount_in(load->checker, request->licenses, name, any),
                       load->tenures[job].new_rest);
    }
    for (uint32_t i = 0; reserved && i < snapshot->reservation_count; i++) {
        const struct reservation *reservation = &snapshot->reservations[i];
        ledger_add(load, 0, period_of(load, reservation),
                   check_amount_in(load->checker, reservation->licenses, name, any), false);
    }
    return ledger_settle(load, license->count, word_of("the licences"), name.text);
}

static bool check_licenses(struct load *load)
{
    const struct snapshot *snapshot = load->snapshot;
    struct occupants users = {0};
    for (uint32_t job = 0; snapshot->license_count && job < snapshot->job_count; job++)
        if (load->tenures[job].map && snapshot->jobs[job].request.licenses)
            *APPEND(users.items, users.count) = (struct occupant){.owner = job};

    bool safe = true;
    for (uint32_t i = 0; safe && users.count && i < snapshot->license_count; i++)
        safe = check_license(load, &snapshot->licenses[i], &users, false) &&
               check_license(load, &snapshot->licenses[i], &users, true);
    free(users.items);
    return safe;
}

bool check_load(struct checker *checker)
{
    const struct snapshot *snapshot = checker->snapshot;
    struct arena *arena = &checker->arena;
    struct load load = {
        .checker = checker,
        .snapshot = snapshot,
        .tenures = xcalloc(snapshot->job_count, sizeof *load.tenures),
        .touched = arena_alloc(arena, snapshot->node_count, sizeof *load.touched),
        .jobs = arena_alloc(arena, snapshot->node_count, sizeof *load.jobs),
        .reservations = arena_alloc(arena, snapshot->node_count, sizeof *load.reservations),
    };
    size_t holders = snapshot->reservation_count;
    for (uint32_t job = 0; job < snapshot->job_count; job++) {
        struct tenure tenure = tenure_of(checker, job);
        if (tenure.map) {
            load.tenures[job] = tenure;
            holders++;
        }
    }
    /* A victim holds its CPUs twice, and each time is two steps. */
    load.steps = xcalloc(4 * holders, sizeof *load.steps);
    list_occupants(&load);

    bool safe = check_nodes(&load) && check_licenses(&load);
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        free(load.jobs[node].items);
        free(load.reservations[node].items);
    }
    free(load.steps);
    free(load.tenures);
    return safe;
}
