#include "core/resources/reservation_acl.h"

#include <string.h>

struct access_key {
    uint32_t resv_required;
    name_id required_word;
    uint8_t affinities[];
};

static size_t key_size(const struct access_rules *rules)
{
    return sizeof(struct access_key) + (rules->count + 7) / 8 * 8;
}

/* "name.N.0" without its last two parts. */
static struct text_span standing_name(const char *name)
{
    struct text_span span = {name, strlen(name)};
    for (int part = 0; part < 2; part++) {
        const char *dot = memrchr(name, '.', span.length);
        if (dot)
            span.length = (size_t)(dot - name);
    }
    return span;
}

static uint32_t rule_of(struct access_rules *rules, struct cluster *cluster, struct memo *known,
                        const struct reservation *reservation, bool is_window)
{
    const char *text = cluster_text(cluster, reservation->name);
    struct text_span name = reservation->origin == RESERVATION_STANDING
                                ? standing_name(text)
                                : (struct text_span){text, strlen(text)};
    uint32_t key[3 + CRED_KINDS] = {cluster_intern(cluster, name), reservation->origin,
                                    reservation->by_name + 2U * is_window};
    memcpy(key + 3, reservation->access, sizeof reservation->access);
    bool is_new;
    struct {
        uint32_t key[COUNT_OF(key)];
        uint32_t rule;
    } *sched = cluster_memo_get(cluster, known, key, sizeof key, sizeof *sched, &is_new);
    if (is_new) {
        sched->rule = rules->count++;
        rules->rules[sched->rule] =
            (struct access_rule){.first = reservation,
                                 .name = name,
                                 .is_window = is_window,
                                 .nodes = cluster_new_bitmap(cluster),
                                 .nodes_reserved_now = cluster_new_bitmap(cluster)};
    }
    struct access_rule *rule = &rules->rules[sched->rule];
    rule->periods++;
    rule->last_start = max64(rule->last_start, reservation->start_time);
    rule->longest_seconds =
        max64(rule->longest_seconds,
              reservation->end_time - max64(reservation->start_time, cluster->now));
    return sched->rule;
}

static void add_node_resvs(struct cluster *cluster, const struct reservation *reservation,
                           struct access_rule *rule, uint32_t rule_index)
{
    struct node_resv *resvs = arena_alloc(&cluster->arena, reservation->share_count, sizeof *resvs);
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        const struct reservation_share *share = &reservation->shares[i];
        struct node_state *node_state = &cluster->node_states[share->node];
        resvs[i] = (struct node_resv){
            .reservation = reservation,
            .rule = rule_index,
            .whole = share->cpus == 0 || share->cpus >= node_state->cpus,
            .cpus = share->cpus,
            .memory_mb = share->memory_mb,
            .gres = cluster_resources(cluster, share->gres, NO_NAME),
            .next = node_state->resvs,
        };
        /* More periods will follow the last one listed, so nothing is promised beyond it. */
        bool last = rule->periods > 1 && reservation->start_time == rule->last_start;
        resvs[i].closed_until = last && resvs[i].whole ? TIME_NEVER : reservation->end_time;
        node_state->resvs = &resvs[i];
        cluster->has_reservations = true;
        bitmap_add(rule->nodes, share->node);
        if (reservation->start_time <= cluster->now)
            bitmap_add(rule->nodes_reserved_now, share->node);
    }
}

static bool is_to_come(const struct reservation *reservation, int64_t now)
{
    return reservation->end_time > max64(now, reservation->start_time);
}

/* The same period on every node. It is open to all, and the reservation's own jobs must be in it.
 */
static const struct reservation *window_of(struct cluster *cluster,
                                           const struct reservation *reservation)
{
    struct reservation *window = arena_copy(&cluster->arena, reservation, 1, sizeof *window);
    struct reservation_share *shares =
        arena_alloc(&cluster->arena, cluster->node_count, sizeof *shares);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        shares[node].node = node;
    window->shares = shares;
    window->share_count = cluster->node_count;
    return window;
}

void access_rules_init(struct access_rules *rules, struct cluster *cluster)
{
    const struct snapshot *snapshot = cluster->snapshot;
    size_t most = 2 * (size_t)snapshot->reservation_count, count = 0;
    *rules = (struct access_rules){0};
    rules->rules = arena_alloc(&cluster->arena, most, sizeof *rules->rules);
    struct memo known = {0};
    struct {
        const struct reservation *reservation;
        uint32_t rule;
    } *periods = arena_alloc(&cluster->arena, most, sizeof *periods);
    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        const struct reservation *reservation = &snapshot->reservations[i];
        if (!is_to_come(reservation, cluster->now))
            continue;
        rules->has_magnetic |= reservation->magnetic;
        for (int is_window = 0; is_window <= reservation->keeps_time; is_window++, count++) {
            periods[count].reservation = is_window ? window_of(cluster, reservation) : reservation;
            periods[count].rule =
                rule_of(rules, cluster, &known, periods[count].reservation, is_window);
        }
    }
    for (size_t i = 0; i < count; i++)
        add_node_resvs(cluster, periods[i].reservation, &rules->rules[periods[i].rule],
                       periods[i].rule);
    rules->scratch = arena_alloc(&cluster->arena, 1, key_size(rules));
}

void access_rules_split_profiles(struct cluster *cluster)
{
    for (uint32_t node = 0; cluster->has_reservations && node < cluster->node_count; node++) {
        struct node_state *node_state = &cluster->node_states[node];
        for (const struct node_resv *resv = node_state->resvs; resv; resv = resv->next) {
            if (resv->whole)
                continue;
            profile_split(&node_state->profile, &cluster->arena, resv->reservation->start_time);
            if (resv->reservation->end_time < TIME_NEVER)
                profile_split(&node_state->profile, &cluster->arena, resv->reservation->end_time);
        }
    }
}

static enum resv_affinity affinity_in_list(const char *list, const char *name)
{
    for (struct text_span item; list_next(&list, &item);) {
        if (text_span_equals(item, name) || text_span_equals(item, "ALL"))
            return AFFINITY_PREFERRED;
        char last = item.text[--item.length];
        if ((last == '+' || last == '=' || last == '-') && item.length &&
            text_span_equals(item, name))
            return last == '+'   ? AFFINITY_PREFERRED
                   : last == '=' ? AFFINITY_NEUTRAL
                                 : AFFINITY_AVOIDED;
    }
    return AFFINITY_CLOSED;
}

static enum resv_affinity affinity_to_ours(const struct cluster *cluster,
                                           const struct access_rule *rule,
                                           const struct access_request *request)
{
    const struct reservation *reservation = rule->first;
    uint32_t affinity = AFFINITY_CLOSED;
    for (int kind = 0; kind < CRED_KINDS; kind++)
        if (reservation->access[kind])
            affinity =
                max32(affinity, affinity_in_list(cluster_text(cluster, reservation->access[kind]),
                                                 request->credentials[kind]->name));
    const char *wanted = request->credentials[CRED_QOS]->policy->reservation;
    bool named = wanted && (text_span_equals(rule->name, wanted) ||
                            strcmp(cluster_text(cluster, reservation->name), wanted) == 0);
    if (request->policy_flags & FLAG_USE_RESERVED && !request->reservation &&
        affinity != AFFINITY_CLOSED && (named || (!wanted && !reservation->by_name)))
        return AFFINITY_REQUIRED;
    if (request->ignores_ours)
        return AFFINITY_NEUTRAL;
    return reservation->by_name ? AFFINITY_CLOSED : (enum resv_affinity)affinity;
}

static bool gives_way(const struct reservation *own, const struct reservation *other)
{
    bool takes_whole_nodes = other->share_count && !other->shares[0].cpus;
    return takes_whole_nodes && (own->rank == RANK_BELOW_ALL ||
                                 (own->rank == RANK_BELOW_MAINTENANCE && other->maintenance));
}

/* `own` is the reservation of Slurm's that the job names, or NULL. */
static enum resv_affinity affinity_to_slurms(const struct access_rule *rule,
                                             const struct access_request *request,
                                             const struct reservation *own, bool resv_required)
{
    const struct reservation *reservation = rule->first;
    if (reservation->name == request->reservation)
        return resv_required && (rule->is_window || !reservation->flexible) ? AFFINITY_REQUIRED
                                                                            : AFFINITY_PREFERRED;
    if (rule->is_window)
        return AFFINITY_NEUTRAL;
    if (!request->reservation && request->yield_seconds &&
        request->yield_seconds <= reservation->max_start_delay)
        return AFFINITY_AVOIDED;
    bool stays_inside = resv_required && !(own && (own->flexible || gives_way(own, reservation)));
    return stays_inside ? AFFINITY_NEUTRAL : AFFINITY_CLOSED;
}

static const struct reservation *slurms_called(const struct access_rules *rules, name_id name)
{
    for (uint32_t i = 0; name && i < rules->count; i++)
        if (rules->rules[i].first->origin == RESERVATION_SLURM &&
            rules->rules[i].first->name == name)
            return rules->rules[i].first;
    return NULL;
}

static const uint64_t *nodes_with_affinity(const struct access_rules *rules,
                                           struct cluster *cluster, const uint8_t *affinities,
                                           enum resv_affinity affinity)
{
    uint64_t *nodes = affinity == AFFINITY_REQUIRED ? cluster_new_bitmap(cluster) : NULL;
    for (uint32_t i = 0; i < rules->count; i++) {
        if (affinities[i] != affinity)
            continue;
        if (!nodes)
            nodes = cluster_new_bitmap(cluster);
        const struct access_rule *rule = &rules->rules[i];
        bitmap_or(nodes, affinity == AFFINITY_REQUIRED ? rule->nodes : rule->nodes_reserved_now,
                  cluster->bitmap_words);
    }
    return nodes;
}

const struct resv_access *resv_access_for(struct access_rules *rules, struct cluster *cluster,
                                          const struct access_request *request)
{
    bool required_by_us = request->policy_flags & FLAG_USE_RESERVED && !request->reservation;
    if (rules->count == 0 && !request->reservation && !required_by_us)
        return &rules->none;

    const struct reservation *own = slurms_called(rules, request->reservation);
    bool required_by_slurm = own ? own->keeps_time || (!own->flexible && own->share_count > 0)
                                 : request->reservation != NO_NAME;
    const char *name = request->reservation ? cluster_text(cluster, request->reservation)
                       : required_by_us     ? request->credentials[CRED_QOS]->policy->reservation
                                            : NULL;
    struct access_key *key = rules->scratch;
    key->resv_required = (uint32_t)required_by_us | (uint32_t)required_by_slurm << 1;
    key->required_word =
        name ? cluster_intern(cluster, (struct text_span){name, strlen(name)}) : NO_NAME;
    for (uint32_t i = 0; i < rules->count; i++) {
        const struct access_rule *rule = &rules->rules[i];
        key->affinities[i] =
            (uint8_t)(rule->first->origin == RESERVATION_SLURM
                          ? affinity_to_slurms(rule, request, own, required_by_slurm)
                          : affinity_to_ours(cluster, rule, request));
    }

    bool is_new;
    size_t size = key_size(rules);
    key = cluster_memo_get(cluster, &rules->accesses, key, size, size + sizeof(struct resv_access),
                           &is_new);
    struct resv_access *access = (struct resv_access *)((char *)key + size);
    if (is_new) {
        access->affinities = key->affinities;
        access->resv_required = key->resv_required;
        access->required_resv_name = name;
        access->longest_required_seconds = required_by_us ? 0 : TIME_NEVER;
        for (uint32_t i = 0; i < rules->count; i++)
            if (key->affinities[i] == AFFINITY_REQUIRED)
                access->longest_required_seconds =
                    max64(access->longest_required_seconds, rules->rules[i].longest_seconds);
        if (access->resv_required)
            access->required_resv_nodes =
                nodes_with_affinity(rules, cluster, key->affinities, AFFINITY_REQUIRED);
        access->preferred_nodes =
            nodes_with_affinity(rules, cluster, key->affinities, AFFINITY_PREFERRED);
        access->avoided_nodes =
            nodes_with_affinity(rules, cluster, key->affinities, AFFINITY_AVOIDED);
    }
    return access;
}
