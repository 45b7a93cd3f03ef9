#include "core/resources/reservation_acl.h"

#include <string.h>

struct access_key {
    uint32_t tied;
    name_id tied_word;
    uint8_t stances[];
};

static size_t key_size(const struct access_rules *rules)
{
    return sizeof(struct access_key) + (rules->count + 7) / 8 * 8;
}

/* "name.N.0" without its last two parts. */
static struct span standing_name(const char *name)
{
    struct span span = {name, strlen(name)};
    for (int part = 0; part < 2; part++) {
        const char *dot = memrchr(name, '.', span.length);
        if (dot)
            span.length = (size_t)(dot - name);
    }
    return span;
}

static uint32_t rule_of(struct access_rules *rules, struct cluster *cluster, struct memo *known,
                        const struct reservation *reservation)
{
    const char *text = cluster_text(cluster, reservation->name);
    struct span name = reservation->origin == RESERVATION_STANDING
                           ? standing_name(text)
                           : (struct span){text, strlen(text)};
    uint32_t key[3 + CRED_KINDS] = {cluster_word(cluster, name), reservation->origin,
                                    reservation->by_name};
    memcpy(key + 3, reservation->access, sizeof reservation->access);
    bool is_new;
    struct {
        uint32_t key[COUNT_OF(key)];
        uint32_t rule;
    } *entry = memo_get(known, &cluster->arena, key, sizeof key, sizeof *entry, &is_new);
    if (is_new) {
        entry->rule = rules->count++;
        rules->rules[entry->rule] =
            (struct access_rule){.first = reservation,
                                 .name = name,
                                 .nodes = cluster_new_bitmap(cluster),
                                 .nodes_held_now = cluster_new_bitmap(cluster)};
    }
    struct access_rule *rule = &rules->rules[entry->rule];
    rule->periods++;
    rule->last_start = max64(rule->last_start, reservation->start_time);
    rule->longest_seconds =
        max64(rule->longest_seconds,
              reservation->end_time - max64(reservation->start_time, cluster->now));
    return entry->rule;
}

static void lay_holds(struct cluster *cluster, const struct reservation *reservation,
                      struct access_rule *rule, uint32_t rule_index)
{
    struct hold *holds = arena_alloc(&cluster->arena, reservation->share_count, sizeof *holds);
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        const struct reservation_share *share = &reservation->shares[i];
        struct host *host = &cluster->hosts[share->node];
        holds[i] = (struct hold){
            .reservation = reservation,
            .rule = rule_index,
            .whole = share->cpus == 0 || share->cpus >= host->cpus,
            .cpus = share->cpus,
            .memory_mb = share->memory_mb,
            .next = host->holds,
        };
        /* More periods will follow the last one listed, so nothing is promised beyond it. */
        bool last = rule->periods > 1 && reservation->start_time == rule->last_start;
        holds[i].closed_until = last && holds[i].whole ? TIME_NEVER : reservation->end_time;
        host->holds = &holds[i];
        cluster->has_holds = true;
        bitmap_add(rule->nodes, share->node);
        if (reservation->start_time <= cluster->now)
            bitmap_add(rule->nodes_held_now, share->node);
    }
}

static bool is_to_come(const struct reservation *reservation, int64_t now)
{
    return reservation->end_time > max64(now, reservation->start_time);
}

void access_rules_init(struct access_rules *rules, struct cluster *cluster)
{
    const struct snapshot *snapshot = cluster->snapshot;
    *rules = (struct access_rules){0};
    rules->rules = arena_alloc(&cluster->arena, snapshot->reservation_count, sizeof *rules->rules);
    struct memo known = {0};
    uint32_t *rule_by_reservation =
        arena_alloc(&cluster->arena, snapshot->reservation_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        if (is_to_come(&snapshot->reservations[i], cluster->now))
            rule_by_reservation[i] = rule_of(rules, cluster, &known, &snapshot->reservations[i]);
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        if (is_to_come(&snapshot->reservations[i], cluster->now))
            lay_holds(cluster, &snapshot->reservations[i], &rules->rules[rule_by_reservation[i]],
                      rule_by_reservation[i]);
    rules->scratch = arena_alloc(&cluster->arena, 1, key_size(rules));
}

void access_rules_split_profiles(struct cluster *cluster)
{
    for (uint32_t node = 0; cluster->has_holds && node < cluster->node_count; node++) {
        struct host *host = &cluster->hosts[node];
        for (const struct hold *hold = host->holds; hold; hold = hold->next) {
            if (hold->whole)
                continue;
            profile_split(&host->profile, &cluster->arena, hold->reservation->start_time);
            if (hold->reservation->end_time < TIME_NEVER)
                profile_split(&host->profile, &cluster->arena, hold->reservation->end_time);
        }
    }
}

static enum stance stance_in_list(const char *list, const char *name)
{
    for (struct span item; list_next(&list, &item);) {
        if (span_equals(item, name) || span_equals(item, "ALL"))
            return STANCE_PREFERRED;
        char last = item.text[--item.length];
        if ((last == '+' || last == '=' || last == '-') && item.length && span_equals(item, name))
            return last == '+' ? STANCE_PREFERRED : last == '=' ? STANCE_NEUTRAL : STANCE_AVOIDED;
    }
    return STANCE_CLOSED;
}

static enum stance stance_to_ours(const struct cluster *cluster, const struct access_rule *rule,
                                  const struct access_request *request)
{
    const struct reservation *reservation = rule->first;
    uint32_t stance = STANCE_CLOSED;
    for (int kind = 0; kind < CRED_KINDS; kind++)
        if (reservation->access[kind])
            stance = max32(stance, stance_in_list(cluster_text(cluster, reservation->access[kind]),
                                                  request->credentials[kind]->name));
    const char *wanted = request->credentials[CRED_QOS]->policy->reservation;
    bool named = wanted && (span_equals(rule->name, wanted) ||
                            strcmp(cluster_text(cluster, reservation->name), wanted) == 0);
    if (request->policy_flags & FLAG_USE_RESERVED && !request->reservation &&
        stance != STANCE_CLOSED && (named || (!wanted && !reservation->by_name)))
        return STANCE_TIED;
    if (request->ignores_ours)
        return STANCE_NEUTRAL;
    return reservation->by_name ? STANCE_CLOSED : (enum stance)stance;
}

/* Slurm lets its reservations overlap only where the jobs of one may use the other's nodes. */
static enum stance stance_to_slurms(const struct reservation *reservation, name_id named, bool tied)
{
    if (reservation->name == named)
        return tied ? STANCE_TIED : STANCE_PREFERRED;
    return tied ? STANCE_NEUTRAL : STANCE_CLOSED;
}

static bool is_tied_by_slurm(const struct access_rules *rules, name_id named)
{
    for (uint32_t i = 0; named && i < rules->count; i++) {
        const struct reservation *reservation = rules->rules[i].first;
        if (reservation->origin == RESERVATION_SLURM && reservation->name == named)
            return !reservation->flexible && reservation->share_count > 0;
    }
    return named != NO_NAME;
}

static const uint64_t *nodes_with_stance(const struct access_rules *rules, struct cluster *cluster,
                                         const uint8_t *stances, enum stance stance)
{
    uint64_t *nodes = stance == STANCE_TIED ? cluster_new_bitmap(cluster) : NULL;
    for (uint32_t i = 0; i < rules->count; i++) {
        if (stances[i] != stance)
            continue;
        if (!nodes)
            nodes = cluster_new_bitmap(cluster);
        const struct access_rule *rule = &rules->rules[i];
        bitmap_or(nodes, stance == STANCE_TIED ? rule->nodes : rule->nodes_held_now,
                  cluster->words);
    }
    return nodes;
}

const struct access *access_for(struct access_rules *rules, struct cluster *cluster,
                                const struct access_request *request)
{
    bool tied_by_us = request->policy_flags & FLAG_USE_RESERVED && !request->reservation;
    if (rules->count == 0 && !request->reservation && !tied_by_us)
        return &rules->none;

    bool tied_by_slurm = is_tied_by_slurm(rules, request->reservation);
    const char *name = request->reservation ? cluster_text(cluster, request->reservation)
                       : tied_by_us         ? request->credentials[CRED_QOS]->policy->reservation
                                            : NULL;
    struct access_key *key = rules->scratch;
    key->tied = (uint32_t)tied_by_us | (uint32_t)tied_by_slurm << 1;
    key->tied_word = name ? cluster_word(cluster, (struct span){name, strlen(name)}) : NO_NAME;
    for (uint32_t i = 0; i < rules->count; i++) {
        const struct access_rule *rule = &rules->rules[i];
        key->stances[i] =
            (uint8_t)(rule->first->origin == RESERVATION_SLURM
                          ? stance_to_slurms(rule->first, request->reservation, tied_by_slurm)
                          : stance_to_ours(cluster, rule, request));
    }

    bool is_new;
    size_t size = key_size(rules);
    key = memo_get(&rules->accesses, &cluster->arena, key, size, size + sizeof(struct access),
                   &is_new);
    struct access *access = (struct access *)((char *)key + size);
    if (is_new) {
        access->stances = key->stances;
        access->tied = key->tied;
        access->in_slurm_reservation = request->reservation;
        access->tied_name = name;
        access->longest_tied_seconds = tied_by_us ? 0 : TIME_NEVER;
        for (uint32_t i = 0; i < rules->count; i++)
            if (key->stances[i] == STANCE_TIED)
                access->longest_tied_seconds =
                    max64(access->longest_tied_seconds, rules->rules[i].longest_seconds);
        if (access->tied)
            access->tied_nodes = nodes_with_stance(rules, cluster, key->stances, STANCE_TIED);
        access->preferred_nodes = nodes_with_stance(rules, cluster, key->stances, STANCE_PREFERRED);
        access->avoided_nodes = nodes_with_stance(rules, cluster, key->stances, STANCE_AVOIDED);
    }
    return access;
}
