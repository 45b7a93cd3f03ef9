#include "core/check/check_tres.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct checked_weights {
    const struct checked_tres *tres;
    double weight;
    const struct checked_weights *next;
};

static const char *text_of(const struct tres_reader *reader, name_id id)
{
    return snapshot_text(reader->checker->snapshot, id);
}

static bool is_word(struct word word, const char *text)
{
    return check_same_word(word, (struct word){text, strlen(text)});
}

/* Licenses that Slurm does not list are left to it. */
static bool is_listed_license(const struct tres_reader *reader, struct word name)
{
    const struct snapshot *snapshot = reader->checker->snapshot;
    for (uint32_t i = 0; i < snapshot->license_count; i++)
        if (is_word(name, text_of(reader, snapshot->licenses[i].name)))
            return true;
    return false;
}

static const struct checked_tres *tres_of(struct tres_reader *reader, struct word whole)
{
    for (const struct checked_tres *known = reader->known; known; known = known->next)
        if (check_same_word(known->whole, whole))
            return known;
    struct arena *arena = &reader->checker->arena;
    const char *rest = arena_strndup(arena, whole.text, whole.length);
    struct checked_tres tres = {.whole = {rest, whole.length}, .next = reader->known};
    struct word kind = check_take_word(&rest, "/");
    rest += *rest == '/';
    tres.name = check_take_word(&rest, ":");
    rest += *rest == ':';
    tres.type = check_take_word(&rest, "");
    tres.kind = !whole.length                                                      ? CHECKED_JOBS
                : is_word(whole, "cpu")                                            ? CHECKED_CPUS
                : is_word(whole, "mem")                                            ? CHECKED_MEMORY
                : is_word(whole, "node")                                           ? CHECKED_NODES
                : is_word(whole, "billing")                                        ? CHECKED_BILLING
                : is_word(kind, "gres")                                            ? CHECKED_GRES
                : is_word(kind, "license") && is_listed_license(reader, tres.name) ? CHECKED_LICENSE
                                                                                   : CHECKED_OTHER;
    return reader->known = arena_copy(arena, &tres, 1, sizeof tres);
}

static struct checked_limits *limits_with_room_for(struct tres_reader *reader, const char *text)
{
    size_t most = 1;
    for (; *text; text++)
        most += *text == ',';
    struct checked_limits *limits = arena_alloc(&reader->checker->arena, 1, sizeof *limits);
    limits->items = arena_alloc(&reader->checker->arena, most, sizeof *limits->items);
    return limits;
}

static void add_limit(struct checked_limits *limits, enum slurm_limit limit,
                      const struct checked_tres *tres, int64_t value)
{
    const struct slurm_limit_info *info = slurm_limit_info(limit);
    if (value < 0 || (tres->kind == CHECKED_JOBS) != (info->measure < SLURM_MEASURES_TRES))
        return;
    limits->items[limits->count++] = (struct checked_limit){limit, info, tres, value};
    limits->counted |= 1U << info->counts;
}

const struct checked_limits *check_read_limits(struct tres_reader *reader, name_id text)
{
    if (!reader->limits)
        reader->limits =
            arena_alloc(&reader->checker->arena, names_count(reader->checker->snapshot->names),
                        sizeof *reader->limits);
    if (reader->limits[text])
        return reader->limits[text];
    struct checked_limits *limits = limits_with_room_for(reader, text_of(reader, text));
    for (const char *rest = text_of(reader, text); *rest; rest += *rest == ',') {
        struct word name = check_take_word(&rest, ".=,");
        rest += *rest == '.';
        struct word tres = check_take_word(&rest, "+=,");
        enum slurm_limit limit = slurm_limit_named(name.text, name.length);
        if (*rest == '=' && limit != SLURM_LIMIT_COUNT)
            add_limit(limits, limit, tres_of(reader, tres), strtoll(rest + 1, NULL, 10));
        check_take_word(&rest, ",");
    }
    return reader->limits[text] = limits;
}

const struct checked_limits *check_read_gres_limits(struct tres_reader *reader, const char *text)
{
    struct checked_limits *limits = limits_with_room_for(reader, text);
    for (; *text; text += *text == ',') {
        struct word item = check_take_word(&text, ",");
        const char *colon = memrchr(item.text, ':', item.length);
        uint64_t count;
        if (!colon || !gres_read_count(colon + 1, (size_t)(text - colon - 1), &count))
            continue;
        char *name = xasprintf("gres/%.*s", (int)(colon - item.text), item.text);
        add_limit(limits, SLURM_LIMIT_GRP_TRES, tres_of(reader, (struct word){name, strlen(name)}),
                  (int64_t)count);
        free(name);
    }
    return limits;
}

struct checked_job check_job_of(const struct checker *checker, uint32_t index)
{
    struct checked_job job = {.index = index,
                              .job = &checker->snapshot->jobs[index],
                              .decision = &checker->plan->decisions[index]};
    job.map = job.job->state == JOB_PENDING ? &job.decision->map : &job.job->map;
    for (uint32_t i = 0; i < job.map->count; i++) {
        job.cpus += job.map->shares[i].cpus;
        job.memory_mb += job.map->shares[i].memory_mb;
    }
    return job;
}

void check_find_partition(const struct checker *checker, struct checked_job *job)
{
    const struct snapshot *snapshot = checker->snapshot;
    const char *chosen = job->job->state == JOB_PENDING ? job->decision->partition : NULL;
    name_id name = job->job->request.partitions;
    if (chosen && strcmp(chosen, snapshot_text(snapshot, name)) != 0)
        name = names_find(snapshot->names, chosen);
    for (uint32_t i = 0; !job->partition && i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].name == name)
            job->partition = &snapshot->partitions[i];
}

static int64_t gres_of(struct checker *checker, const struct checked_job *job,
                       const struct checked_tres *tres)
{
    const struct request *request = &job->job->request;
    double total = 0;
    for (uint32_t i = 0; i < job->map->count; i++) {
        const struct node_share *share = &job->map->shares[i];
        if (job->job->state != JOB_PENDING && share->gres)
            total += (double)check_amount_in(checker, share->gres, tres->name, tres->type);
        else if (request->flags & REQUEST_EXCLUSIVE)
            total += (double)check_amount_in(checker, checker->snapshot->nodes[share->node].gres,
                                             tres->name, tres->type);
        else
            total += (double)check_gres_of_share(checker, request, share, tres->name, tres->type);
    }
    return check_whole(total);
}

/* Reads "CPU=1.0,Mem=0.25G". A letter says how much of the TRES has that weight. */
static const struct checked_weights *read_weights(struct tres_reader *reader, const char *rest)
{
    const struct checked_weights *first = NULL;
    for (; *rest; rest += *rest == ',') {
        struct word given = check_take_word(&rest, "=,");
        char *unit = NULL;
        struct checked_weights item = {.weight = *rest == '=' ? strtod(rest + 1, &unit) : 0,
                                       .next = first};
        check_take_word(&rest, ",");
        for (const char *all = text_of(reader, reader->checker->snapshot->accounting.settings.tres);
             *all; all += *all == ',') {
            struct word known = check_take_word(&all, ",");
            if (known.length == given.length && !strncasecmp(known.text, given.text, given.length))
                item.tres = tres_of(reader, known);
        }
        if (!unit || !item.tres || item.tres->kind == CHECKED_BILLING)
            continue;
        const char *units = item.tres->kind == CHECKED_MEMORY ? "PTG" : "PTGMK";
        for (const char *step = *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
             step && *step; step++)
            item.weight /= 1024;
        first = arena_copy(&reader->checker->arena, &item, 1, sizeof item);
    }
    return first;
}

static int64_t billing_of(struct tres_reader *reader, const struct checked_job *job)
{
    const struct snapshot *snapshot = reader->checker->snapshot;
    const struct partition *partition = job->partition;
    if (!partition || !partition->billing_weights)
        return job->cpus;
    if (!reader->weights)
        reader->weights = arena_alloc(&reader->checker->arena, snapshot->partition_count,
                                      sizeof *reader->weights);
    const struct checked_weights **weights = &reader->weights[partition - snapshot->partitions];
    if (!*weights)
        *weights = read_weights(reader, text_of(reader, partition->billing_weights));
    uint32_t flags = snapshot->accounting.settings.flags;
    enum checked_kind last_compared = flags & ACCOUNTING_HAS_MAX_TRES_GRES ? CHECKED_NODES
                                      : flags & ACCOUNTING_HAS_MAX_TRES    ? CHECKED_GRES
                                                                           : CHECKED_JOBS;
    double added = 0, largest = 0;
    for (const struct checked_weights *item = *weights; item; item = item->next) {
        double cost = item->weight * (double)check_tres_amount(reader, job, item->tres);
        if (item->tres->kind > last_compared)
            added += cost;
        else if (cost > largest)
            largest = cost;
    }
    /* Slurm adds in another order, and so may end just below a whole number. */
    return check_whole(added + largest - 1e-6);
}

static int64_t reported_amount(const char *rest, const struct checked_tres *tres)
{
    for (; *rest; rest += *rest == ',') {
        if (check_same_word(check_take_word(&rest, "=,"), tres->whole) && *rest == '=')
            return check_whole(strtod(rest + 1, NULL));
        check_take_word(&rest, ",");
    }
    return 0;
}

int64_t check_tres_amount(struct tres_reader *reader, const struct checked_job *job,
                          const struct checked_tres *tres)
{
    const struct job *own = job->job;
    if (tres->kind >= CHECKED_BILLING && own->state != JOB_PENDING && own->allocated_tres)
        return reported_amount(text_of(reader, own->allocated_tres), tres);
    switch (tres->kind) {
    case CHECKED_JOBS:
        return 1;
    case CHECKED_CPUS:
        return job->cpus;
    case CHECKED_MEMORY: /* Slurm counts none where it does not schedule memory. */
        return job->map->count &&
                       reader->checker->snapshot->nodes[job->map->shares[0].node].memory_mb
                   ? job->memory_mb
                   : 0;
    case CHECKED_NODES:
        return job->map->count;
    case CHECKED_GRES:
        return gres_of(reader->checker, job, tres);
    case CHECKED_BILLING:
        return billing_of(reader, job);
    case CHECKED_LICENSE:
        if (strchr(text_of(reader, own->request.licenses), '|'))
            return 0;
        return check_amount_in(reader->checker, own->request.licenses, tres->name, tres->type);
    default:
        return 0;
    }
}
