#include "core/sched/slurm_choice.h"

#include <stdlib.h>
#include <string.h>

#include "core/sched/blocked_nodes.h"
#include "core/util/sort.h"

enum {
    /* Only the head of the queue gets them, and they leave room for the urgent questions. */
    MOST_SECOND_OPINIONS = 32,
    MOST_SECOND_QUESTIONS = MOST_QUESTIONS / 2,
};

/* The jobs that share one request to Slurm, in one partition. */
struct chooser {
    struct chooser_key {
        const struct shape *own;
        int64_t request_key;
    } key;
    const struct slurm_answer *answer; /* never NULL */
    struct shape shape;                /* a copy of `own`, with Slurm's verdict as its reason */
    /* The job's place in the policy, without its request: for one CPU, and for a whole node. */
    struct shape *any_cpu, *whole_node;
    uint32_t first_job;
    uint32_t jobs;
    bool has_asked;
    bool is_second_opinion;
    struct chooser *next;
};

static const struct slurm_answer *answer_for(const struct snapshot *snapshot, int64_t request_key,
                                             name_id partition)
{
    static const struct slurm_answer none;
    const struct slurm_answer *answers = snapshot->answers;
    uint32_t low = 0;
    for (uint32_t high = snapshot->answer_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (answers[middle].request_key < request_key)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < snapshot->answer_count && answers[low].request_key == request_key; low++)
        if (answers[low].partition == partition)
            return &answers[low];
    return &none;
}

/* Whether the reason rests on the planner's idea of which nodes suit the request. */
static bool is_in_doubt(const struct reason *reason)
{
    if (reason->code == REASON_NEVER_FITS)
        return !reason->parameter || strcmp(reason->parameter, ABOUT_LICENSES) != 0;
    return reason->code == REASON_BAD_REQUEST || reason->code == REASON_NODES_UNAVAILABLE ||
           reason->code == REASON_NEEDS_RESERVATION;
}

static struct reason verdict(const struct slurm_answer *answer, struct reason own)
{
    bool says_never = reason_group(own.code) == GROUP_NEVER;
    if (answer->choice_count)
        return (struct reason){0};
    if (!(answer->flags & ANSWER_GIVEN))
        return says_never ? (struct reason){.code = REASON_ASKING_SLURM} : own;
    bool is_never = answer->flags & ANSWER_NEVER;
    if (own.code == REASON_NEEDS_RESERVATION || (own.code && says_never == is_never))
        return own;
    return (struct reason){.code = is_never ? REASON_NEVER_FITS : REASON_NODES_UNAVAILABLE,
                           .parameter = ABOUT_SLURMS_ANSWER};
}

static struct shape *plain_shape(struct pass *pass, const struct job *job, struct shape_key key,
                                 uint32_t flags)
{
    /* With the last two, a job may span fabrics that no switch joins. */
    uint32_t kept = REQUEST_EXCLUSIVE_USER | REQUEST_SPREAD | REQUEST_CONTIGUOUS;
    key.request = (struct request){.excluded_nodes = job->request.excluded_nodes,
                                   .reservation = key.request.reservation,
                                   .flags = flags | (key.request.flags & kept)};
    return shape_for(&pass->shapes, &pass->cluster, &key);
}

static struct shape *chooser_shape(struct pass *pass, const struct job *job,
                                   const struct shape *shape, const struct slurm_answer *answer)
{
    struct cluster *cluster = &pass->cluster;
    bool is_new;
    struct chooser_key key = {shape, job->request_key};
    struct chooser *chooser =
        cluster_memo_get(cluster, &pass->choosers, &key, sizeof key, sizeof *chooser, &is_new);
    if (is_new) {
        chooser->answer = answer;
        chooser->shape = *shape;
        chooser->shape.chooser = chooser;
        chooser->shape.unswitched = NULL;
        chooser->shape.wait_reason = verdict(answer, shape->wait_reason);
        chooser->any_cpu =
            plain_shape(pass, job, shape->key, shape->key.request.flags & REQUEST_OVERSUBSCRIBE);
        chooser->whole_node =
            plain_shape(pass, job, shape->key, REQUEST_EXCLUSIVE | REQUEST_ALL_MEMORY);
        /* A query's job is not the plan's to ask about. */
        if (!cluster->trials.open_id) {
            chooser->first_job = pass->job_in_hand;
            chooser->next = pass->last_chooser;
            pass->last_chooser = chooser;
        }
    }
    chooser->jobs += cluster->trials.open_id ? 0 : max32(job->het_size, 1);
    return &chooser->shape;
}

struct shape *slurm_choice_shape(struct pass *pass, const struct job *job, struct shape *shape)
{
    struct cluster *cluster = &pass->cluster;
    if (!job->request_key || !shape->key.partition)
        return shape;
    const struct slurm_answer *answer =
        answer_for(cluster->snapshot, job->request_key, shape->key.partition->name);
    /* `wikictl run` may have excluded other nodes. */
    if (answer->excluded_nodes && !(job->flags & JOB_FORCED)) {
        struct shape_key key = shape->key;
        key.request.excluded_nodes = answer->excluded_nodes;
        shape = shape_for(&pass->shapes, cluster, &key);
    }
    if (shape->wait_reason.code ? !is_in_doubt(&shape->wait_reason)
                                : !(answer->flags & ANSWER_MAP_REFUSED))
        return shape;
    return chooser_shape(pass, job, shape, answer);
}

/* Slurm's rules for sockets have many special cases, and some are less strict than the plan. With
 * --spread-job, it can even use a specialized socket that it gives to no other job. */
static bool slurm_may_be_less_strict(const struct job *job, const struct shape *shape)
{
    return shape->minds_free_sockets || job->request.core_spec || job->request.thread_spec ||
           job->request.flags & REQUEST_SPREAD;
}

struct shape *slurm_choice_second_opinion(struct pass *pass, const struct job *job,
                                          const struct shape *shape)
{
    if (!slurm_may_be_less_strict(job, shape) || !job->request_key || !shape->key.partition ||
        shape->chooser)
        return NULL;
    struct shape *second = chooser_shape(
        pass, job, shape,
        answer_for(pass->cluster.snapshot, job->request_key, shape->key.partition->name));
    second->chooser->is_second_opinion = true;
    return second->wait_reason.code ? NULL : second;
}

static struct select_request select_with(struct shape *shape, const struct job *job,
                                         const struct credential *user)
{
    return (struct select_request){.shape = shape, .seconds = job_seconds(job), .user = user};
}

/* Slurm has not seen the starts of this pass, so it cannot have allowed for them. */
static const struct node_alloc *start_on(const struct cluster *cluster, uint32_t node)
{
    const struct node_alloc *alloc = cluster->node_states[node].allocs;
    while (alloc && alloc->kind != ALLOC_STARTED)
        alloc = alloc->next;
    return alloc;
}

static bool has_room(struct cluster *cluster, const struct select_request *select, bool alone,
                     const struct node_share *share)
{
    const struct node_state *node_state = &cluster->node_states[share->node];
    const struct resources *gres = cluster_resources(cluster, share->gres, NO_NAME);
    int64_t until;
    const int64_t *free = node_avail_resources(cluster, select, share->node, cluster->now, &until);
    if (!free || start_on(cluster, share->node) ||
        !bitmap_has(select->shape->eligible->nodes, share->node) || free[STEP_CPUS] < share->cpus ||
        free[STEP_SLOTS] < (alone ? node_state->slots : 1) ||
        (node_state->memory_mb && free[STEP_MEMORY] < share->memory_mb))
        return false;
    for (uint32_t i = 0; i < gres->count; i++) {
        uint32_t column = node_gres_column(node_state, gres->items[i].word);
        if (column && free[column] < gres->items[i].count)
            return false;
    }
    return true;
}

bool slurm_choice_fits(struct pass *pass, const struct start_attempt *attempt,
                       const struct job_partition *job_part, struct task_map map)
{
    struct select_request select = select_with(job_part->shape->chooser->any_cpu, attempt->job,
                                               job_part->creds->credentials[CRED_USER]);
    const uint64_t *held =
        try_start_may_backfill(pass, job_part) ? NULL : blocked_nodes(pass, attempt->position);
    for (uint32_t i = 0; i < map.count; i++)
        if ((held && bitmap_has(held, map.shares[i].node)) ||
            !has_room(&pass->cluster, &select, job_part->shape->alone, &map.shares[i]))
            return false;
    return true;
}

/* The first time from `from` on at which the job could have the whole node. */
static int64_t idle_from(struct cluster *cluster, const struct select_request *whole_node,
                         uint32_t node, int64_t from)
{
    while (from < TIME_NEVER) {
        struct node_avail avail = node_avail_tasks(cluster, whole_node, node, from);
        if (avail.tasks)
            return from;
        from = max64(avail.until, from + 1);
    }
    return TIME_NEVER;
}

static int64_t all_idle_from(struct cluster *cluster, const struct select_request *whole_node,
                             struct task_map map, int64_t from)
{
    for (uint32_t i = 0, agreeing = 0; agreeing < map.count && from < TIME_NEVER;
         i = (i + 1) % map.count) {
        uint32_t node = map.shares[i].node;
        int64_t time = bitmap_has(whole_node->shape->eligible->nodes, node)
                           ? idle_from(cluster, whole_node, node, from)
                           : TIME_NEVER;
        agreeing = time == from ? agreeing + 1 : 1;
        from = time;
    }
    return from;
}

/* Whether Slurm has no choice for now, although nodes that it says would do are idle. Waiting for
 * them would then change nothing, and keep them from others. */
static bool slurm_declines(struct pass *pass, const struct job *job,
                           const struct job_partition *job_part)
{
    const struct chooser *chooser = job_part->shape->chooser;
    const struct slurm_answer *answer = chooser->answer;
    struct select_request select =
        select_with(chooser->whole_node, job, job_part->creds->credentials[CRED_USER]);
    bool has_idle_nodes = false;
    for (uint32_t i = 0; i < answer->choice_count; i++) {
        const struct slurm_choice *choice = &answer->choices[i];
        if (choice->for_now)
            return false;
        has_idle_nodes |= all_idle_from(&pass->cluster, &select, choice->map, pass->cluster.now) ==
                          pass->cluster.now;
    }
    return has_idle_nodes;
}

bool slurm_choice_now(struct pass *pass, const struct start_attempt *attempt,
                      const struct job_partition *job_part, struct task_map *map,
                      struct reason *why)
{
    const struct slurm_answer *answer = job_part->shape->chooser->answer;
    *why = (struct reason){.code = REASON_SLURM_NO_ROOM};
    for (uint32_t i = 0; i < answer->choice_count; i++) {
        *map = answer->choices[i].map;
        if (answer->choices[i].for_now && !answer->choices[i].victims &&
            slurm_choice_fits(pass, attempt, job_part, *map) &&
            try_start_map_within_limits(pass, attempt, job_part, *map, why))
            return true;
    }
    /* Another choice may be smaller, so the limit is not final. */
    if (why->code == REASON_JOB_LIMIT)
        why->code = REASON_LIMIT;
    if (slurm_declines(pass, attempt->job, job_part))
        *why = (struct reason){.code = REASON_SLURM_DECLINES,
                               .name = cluster_text(&pass->cluster, answer->refusal)};
    if (attempt->index != NO_JOB && !pass->cluster.trials.open_id)
        slurm_choice_ask(pass, attempt->index, job_part);
    return false;
}

const struct slurm_choice *slurm_choice_with_victims(const struct job_partition *job_part)
{
    const struct slurm_answer *answer = job_part->shape->chooser->answer;
    for (uint32_t i = 0; i < answer->choice_count; i++)
        if (answer->choices[i].victims)
            return &answer->choices[i];
    return NULL;
}

void slurm_choice_earliest(struct pass *pass, const struct job *job,
                           const struct job_partition *job_part, int64_t from, struct place *best)
{
    struct cluster *cluster = &pass->cluster;
    const struct chooser *chooser = job_part->shape->chooser;
    struct select_request select =
        select_with(chooser->whole_node, job, job_part->creds->credentials[CRED_USER]);
    if (from >= best->time || slurm_declines(pass, job, job_part))
        return;
    for (uint32_t i = 0; i < chooser->answer->choice_count; i++) {
        const struct slurm_choice *choice = &chooser->answer->choices[i];
        int64_t time =
            choice->for_now ? TIME_NEVER : all_idle_from(cluster, &select, choice->map, from);
        if (time < min64(best->time, job_too_late(job)) &&
            !licenses_lacking(job_part->shape->licenses, time, select.seconds))
            *best = (struct place){job_part, time, choice->map};
    }
}

static uint64_t mix(uint64_t checksum, int64_t value)
{
    checksum = (checksum ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15);
    return checksum ^ checksum >> 32;
}

/* Slurm would take anything that is free on the node now, so all of that must stay free. Returns a
 * checksum of it, or 0 if the node cannot be offered. */
static uint64_t stays_free(struct cluster *cluster, const struct select_request *select,
                           uint32_t node)
{
    struct select_request instant = *select;
    instant.seconds = 1;
    const struct select_request *spans[] = {&instant, select};
    uint64_t checksums[2] = {1, 1};
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        int64_t until;
        const int64_t *free = node_avail_resources(cluster, spans[i], node, cluster->now, &until);
        if (!free || free[STEP_SLOTS] < 1)
            return 0;
        checksums[i] = mix(mix(node + 1, free[STEP_CPUS]), free[STEP_MEMORY]);
        for (uint32_t column = STEP_GRES; column < cluster->node_states[node].profile.width;
             column++)
            checksums[i] = mix(checksums[i], free[column]);
    }
    return checksums[0] == checksums[1] && !start_on(cluster, node) ? checksums[0] | 1 : 0;
}

/* `user` is NULL for a job that has no turn, and is offered nothing for now. */
static struct node_offer offer_of(struct pass *pass, const struct chooser *chooser,
                                  const struct job *job, const struct credential *user,
                                  const uint64_t *nodes, const uint64_t *held, uint64_t *checksum)
{
    struct cluster *cluster = &pass->cluster;
    struct select_request any_cpu = select_with(chooser->any_cpu, job, user);
    struct select_request whole_node = select_with(chooser->whole_node, job, user);
    bool shares_nodes_among_tasks = shape_tasks(&chooser->shape) > chooser->shape.min_nodes;
    uint32_t count = bitmap_count(nodes, cluster->bitmap_words);
    uint32_t *free_nodes = arena_alloc(&cluster->arena, count, sizeof *free_nodes);
    uint32_t *listed = arena_alloc(&cluster->arena, count, sizeof *listed), *down = listed + count;
    struct keyed *order = xcalloc(count, 2 * sizeof *order);
    struct node_offer offer = {.free_nodes = free_nodes, .up_nodes = listed};
    BITMAP_EACH (node, nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        if (node_state->single_task && shares_nodes_among_tasks)
            continue;
        if (node_state->closed_until == TIME_NEVER) {
            *--down = node;
            continue;
        }
        int64_t idle = user ? idle_from(cluster, &whole_node, node, cluster->now) : 0;
        order[offer.up_count++] = (struct keyed){key_of_integer(idle), node};
        bool is_open = user && !(held && bitmap_has(held, node)) &&
                       (!chooser->shape.key.dedicated || idle == cluster->now);
        uint64_t free = is_open ? stays_free(cluster, &any_cpu, node) : 0;
        if (free)
            free_nodes[offer.free_count++] = node;
        *checksum = mix(mix(*checksum, node), (int64_t)free);
    }
    sort_by_key(order, order + count, offer.up_count);
    for (uint32_t i = 0; i < offer.up_count; i++)
        listed[i] = order[i].item;
    free(order);
    offer.down_nodes = down;
    offer.down_count = (uint32_t)(listed + count - down);
    return offer;
}

/* A job has a chooser for each of its reservations, and they share one question and one answer. */
static struct slurm_question *find_question(struct pass *pass, const struct chooser *chooser)
{
    struct plan *plan = pass->plan;
    for (uint32_t i = 0; i < plan->question_count; i++)
        if (plan->questions[i].partition == chooser->shape.key.partition->name &&
            pass_job(pass, plan->questions[i].job)->request_key == chooser->key.request_key)
            return &plan->questions[i];
    return NULL;
}

/* Returns NULL if the plan has no room for another. */
static struct slurm_question *question_for(struct pass *pass, const struct chooser *chooser,
                                           uint32_t job)
{
    struct plan *plan = pass->plan;
    name_id partition = chooser->shape.key.partition->name;
    struct slurm_question *asked = find_question(pass, chooser);
    if (asked)
        return asked;
    if (plan->question_count == MOST_QUESTIONS)
        return NULL;
    if (!plan->questions)
        plan->questions =
            arena_alloc(&pass->cluster.arena, MOST_QUESTIONS, sizeof *plan->questions);
    plan->questions[plan->question_count] = (struct slurm_question){
        .job = job, .partition = partition, .jobs = chooser->jobs, .checksum = 1};
    return &plan->questions[plan->question_count++];
}

static void ask(struct pass *pass, struct chooser *chooser, uint32_t job,
                const struct credential *user, const uint64_t *held)
{
    bool is_wanted = !chooser->has_asked && !(chooser->answer->flags & ANSWER_RESTING);
    if (chooser->is_second_opinion && !find_question(pass, chooser))
        is_wanted &= !chooser->has_asked && pass->second_opinions++ < MOST_SECOND_OPINIONS &&
                     pass->plan->question_count < MOST_SECOND_QUESTIONS;
    struct slurm_question *question = is_wanted ? question_for(pass, chooser, job) : NULL;
    chooser->has_asked = true;
    if (!question)
        return;
    question->is_urgent |= !chooser->is_second_opinion;
    const struct eligible_nodes *eligible = chooser->any_cpu->eligible;
    struct node_offer *offers =
        arena_alloc(&pass->cluster.arena, question->offer_count + eligible->placement_set_count,
                    sizeof *offers);
    for (uint32_t i = 0; i < question->offer_count; i++)
        offers[i] = question->offers[i];
    question->offers = offers;
    for (uint32_t i = 0; i < eligible->placement_set_count; i++)
        if (!eligible->placement_sets[i].preferred_only)
            offers[question->offer_count++] =
                offer_of(pass, chooser, pass_job(pass, job), user,
                         eligible->placement_sets[i].nodes, held, &question->checksum);
}

static bool has_used_a_choice(const struct pass *pass, const struct chooser *chooser)
{
    for (uint32_t i = 0; i < chooser->answer->choice_count; i++) {
        const struct node_alloc *start =
            start_on(&pass->cluster, chooser->answer->choices[i].map.shares[0].node);
        if (start && pass_job(pass, start->job)->request_key == chooser->key.request_key)
            return true;
    }
    return false;
}

void slurm_choice_ask(struct pass *pass, uint32_t job, const struct job_partition *job_part)
{
    struct chooser *chooser = job_part->shape->chooser;
    /* Equal jobs have just started, so the next pass will ask with what they have left. */
    if (chooser->has_asked || has_used_a_choice(pass, chooser)) {
        chooser->has_asked = true;
        return;
    }
    ask(pass, chooser, job, job_part->creds->credentials[CRED_USER],
        try_start_may_backfill(pass, job_part) ? NULL : blocked_nodes(pass, 0));
}

void slurm_choice_ask_the_rest(struct pass *pass)
{
    for (struct chooser *chooser = pass->last_chooser; chooser; chooser = chooser->next)
        if (chooser->shape.wait_reason.code)
            ask(pass, chooser, chooser->first_job, NULL, NULL);
    /* An answer about only some of a job's reservations would be taken to hold for all. */
    for (struct chooser *chooser = pass->last_chooser; chooser; chooser = chooser->next)
        if (!chooser->has_asked && find_question(pass, chooser))
            ask(pass, chooser, chooser->first_job, NULL, NULL);
}
