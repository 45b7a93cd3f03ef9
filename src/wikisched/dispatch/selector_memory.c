#include "wikisched/dispatch/selector_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>

#include "wikisched/util/poll_rate.h"

enum {
    /* So that a slow or restless Slurm cannot hold up the jobs that are not in question. */
    LONGEST_WAIT_MS = 2000,
    MOST_SUPERSEDED_IN_A_ROW = 3,
    MOST_CHOICES = 64,
    /* Time alone can change an answer, as when the wait for --switches ends. */
    ASK_AGAIN_MS = 10000,
    /* When a pass has more questions than it may ask, those that were answered stand back. */
    CROWDED_REST_MS = 2000,
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 60000,
    FIRST_DISTRUST_MS = 15000,
    LESSON_LIFETIME_MS = 10 * 60 * 1000,
};

struct chosen_share {
    name_id node; /* in the daemon's node_names */
    uint32_t cpus, memory_mb;
    char *gres;
};

struct kept_choice {
    bool for_now;
    char *victims;
    struct chosen_share *shares;
    uint32_t count;
};

/* What is known about one request in one partition. */
struct lesson {
    char *partition;
    uint32_t flags; /* enum slurm_answer_flag */
    struct kept_choice *choices;
    uint32_t choice_count;
    char *unfit_nodes; /* NULL until Slurm has said */
    int64_t unfit_until_ms;
    uint32_t map_refusals, choice_refusals;
    int64_t last_refusal_ms;
    char *refusal;
    uint64_t checksum; /* of the last question; 0: any question is new */
    int64_t ask_again_ms, rest_until_ms;
};

struct known_request {
    int64_t key;
    struct lesson *lessons;
    uint32_t lesson_count;
    const struct job *job; /* one that waits, during the overlay */
    UT_hash_handle hh;
};

/* One record of the request to the bridge. Those of one question follow each other. */
struct sent_offer {
    int64_t key;
    char *partition;
    uint64_t checksum;
    bool is_first, is_urgent, wants_unfit;
    bool failed, is_never;
};

struct selector_memory {
    struct known_request *requests;
    struct sent_offer *sent; /* under way, if `is_asking` */
    uint32_t sent_count;
    bool is_asking, is_crowded, has_news;
    int64_t wait_until_ms;
    uint32_t superseded;
};

static struct lesson *lesson_for(struct selector_memory *memory, int64_t key, const char *partition)
{
    struct known_request *request;
    HASH_FIND(hh, memory->requests, &key, sizeof key, request);
    if (!request) {
        request = xcalloc(1, sizeof *request);
        request->key = key;
        HASH_ADD(hh, memory->requests, key, sizeof key, request);
    }
    for (uint32_t i = 0; i < request->lesson_count; i++)
        if (strcmp(request->lessons[i].partition, partition) == 0)
            return &request->lessons[i];
    struct lesson *lesson = APPEND(request->lessons, request->lesson_count);
    *lesson = (struct lesson){.partition = xstrdup(partition)};
    return lesson;
}

static void drop_choices(struct lesson *lesson, bool only_for_now)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < lesson->choice_count; i++) {
        struct kept_choice choice = lesson->choices[i];
        if (only_for_now && !choice.for_now) {
            lesson->choices[kept++] = choice;
            continue;
        }
        for (uint32_t share = 0; share < choice.count; share++)
            free(choice.shares[share].gres);
        free(choice.shares);
        free(choice.victims);
    }
    lesson->choice_count = kept;
    if (kept)
        return;
    free(lesson->choices);
    lesson->choices = NULL;
}

static void forget(struct selector_memory *memory, struct known_request *request)
{
    HASH_DEL(memory->requests, request);
    for (struct lesson *lesson = request->lessons;
         lesson < END_OF(request->lessons, request->lesson_count); lesson++) {
        drop_choices(lesson, false);
        free(lesson->partition);
        free(lesson->unfit_nodes);
        free(lesson->refusal);
    }
    free(request->lessons);
    free(request);
}

static void clear_sent(struct selector_memory *memory)
{
    for (uint32_t i = 0; i < memory->sent_count; i++)
        free(memory->sent[i].partition);
    free(memory->sent);
    memory->sent = NULL;
    memory->sent_count = 0;
}

void selector_memory_open(struct daemon *daemon)
{
    daemon->selector_memory = xcalloc(1, sizeof *daemon->selector_memory);
}

void selector_memory_free(struct daemon *daemon)
{
    struct selector_memory *memory = daemon->selector_memory;
    while (memory->requests)
        forget(memory, memory->requests); // NOLINT(clang-analyzer-unix.Malloc): uthash
    clear_sent(memory);
    free(memory);
}

/* Into a snapshot */

/* Returns false if a node is gone, or the nodes are no longer in the same order. */
static bool recall_choice(const struct cycle *cycle, const struct kept_choice *kept,
                          struct slurm_choice *choice)
{
    struct snapshot *snapshot = cycle->snapshot;
    struct node_share *shares = arena_alloc(&snapshot->arena, kept->count, sizeof *shares);
    for (uint32_t i = 0; i < kept->count; i++) {
        const struct chosen_share *from = &kept->shares[i];
        uint32_t index;
        if (!cycle_find_node(cycle, from->node, &index) || (i && index <= shares[i - 1].node))
            return false;
        const struct node *node = &snapshot->nodes[index];
        shares[i] = (struct node_share){
            .node = index,
            .tasks = 1,
            .cpus = kept->for_now ? MIN(from->cpus, node->cpus) : node->cpus,
            .memory_mb = kept->for_now ? MIN(from->memory_mb, node->memory_mb) : node->memory_mb,
            .gres = snapshot_intern(snapshot, from->gres),
        };
    }
    *choice = (struct slurm_choice){
        kept->for_now, {shares, kept->count}, snapshot_intern(snapshot, kept->victims)};
    return true;
}

static struct slurm_answer recall(struct daemon *daemon, const struct cycle *cycle,
                                  const struct known_request *request, struct lesson *lesson)
{
    struct snapshot *snapshot = cycle->snapshot;
    /* Nodes can be given more memory or other features. */
    if (lesson->unfit_nodes && clock_ms() >= lesson->unfit_until_ms) {
        replace_text(&lesson->unfit_nodes, NULL);
        if (!(lesson->flags & ANSWER_MAP_REFUSED))
            lesson->map_refusals = 0;
    }
    struct slurm_choice *choices =
        arena_alloc(&snapshot->arena, lesson->choice_count, sizeof *choices);
    struct slurm_answer answer = {.request_key = request->key,
                                  .partition = snapshot_intern(snapshot, lesson->partition),
                                  .flags = lesson->flags,
                                  .refusal = snapshot_intern(snapshot, lesson->refusal),
                                  .choices = choices};
    for (uint32_t i = 0; i < lesson->choice_count; i++)
        answer.choice_count +=
            recall_choice(cycle, &lesson->choices[i], &choices[answer.choice_count]);
    if (lesson->unfit_nodes && *lesson->unfit_nodes && !(request->job->flags & JOB_FORCED)) {
        const char *own = snapshot_text(snapshot, request->job->request.excluded_nodes);
        char *both = xasprintf("%s%s%s", own, *own ? "," : "", lesson->unfit_nodes);
        answer.excluded_nodes = snapshot_intern(snapshot, both);
        free(both);
    }
    if (clock_ms() < lesson->rest_until_ms) {
        answer.flags |= ANSWER_RESTING;
        replan_at_ms(daemon, lesson->rest_until_ms);
    }
    return answer;
}

static int compare_answers(const void *left, const void *right)
{
    const struct slurm_answer *a = left, *b = right;
    if (a->request_key != b->request_key)
        return a->request_key < b->request_key ? -1 : 1;
    return (a->partition > b->partition) - (a->partition < b->partition);
}

void selector_memory_overlay(struct daemon *daemon, struct cycle *cycle)
{
    struct selector_memory *memory = daemon->selector_memory;
    struct snapshot *snapshot = cycle->snapshot;
    bool may_ask = daemon_may(daemon, ACT_INFORM);
    struct known_request *request, *next;
    for (uint32_t i = 0; i < snapshot->job_count && (memory->requests || !may_ask); i++) {
        struct job *job = &snapshot->jobs[i];
        if (!may_ask)
            job->request_key = 0;
        HASH_FIND(hh, memory->requests, &job->request_key, sizeof job->request_key, request);
        if (request)
            request->job = job;
    }
    HASH_ITER(hh, memory->requests, request, next)
    {
        if (!request->job) {
            forget(memory, request); // NOLINT(clang-analyzer-unix.Malloc): uthash
            continue;
        }
        for (uint32_t i = 0; i < request->lesson_count; i++) {
            struct slurm_answer answer = recall(daemon, cycle, request, &request->lessons[i]);
            *APPEND(snapshot->answers, snapshot->answer_count) = answer;
        }
        request->job = NULL;
    }
    if (snapshot->answer_count)
        qsort(snapshot->answers, snapshot->answer_count, sizeof *snapshot->answers,
              compare_answers);
}

/* Asking */

static void keep_choice(struct daemon *daemon, struct lesson *lesson,
                        const struct wiki_selection *answer)
{
    struct kept_choice choice = {.for_now = answer->kind == WIKI_ANSWER_NOW,
                                 .victims = xstrdup(answer->victims),
                                 .shares = xcalloc(answer->shares.count, sizeof *choice.shares),
                                 .count = (uint32_t)answer->shares.count};
    for (uint32_t i = 0; i < choice.count; i++) {
        const struct wiki_share *share = &answer->shares.items[i];
        choice.shares[i] = (struct chosen_share){
            names_find(daemon->node_names, share->hosts), (uint32_t)MAX(share->cpus, 1),
            (uint32_t)MAX(share->memory_mb, 0), xstrdup(share->gres)};
    }
    *APPEND(lesson->choices, lesson->choice_count) = choice;
}

static void keep_unfit_nodes(struct lesson *lesson, const struct wiki_selection *answer)
{
    const char **hosts = xcalloc(answer->shares.count, sizeof *hosts);
    for (size_t i = 0; i < answer->shares.count; i++)
        hosts[i] = answer->shares.items[i].hosts;
    char *list = hostlist_compress(hosts, answer->shares.count), *old = lesson->unfit_nodes;
    lesson->unfit_nodes = xasprintf("%s%s%s", old ? old : "", old && *old ? "," : "", list);
    free(old);
    free(list);
    free(hosts);
}

/* Takes the answers to the offers from `first` to before `end`, which make one question. */
static void learn(struct daemon *daemon, const struct wiki_records *answers, uint32_t first,
                  uint32_t end)
{
    struct selector_memory *memory = daemon->selector_memory;
    const struct sent_offer *sent = &memory->sent[first];
    struct lesson *lesson = lesson_for(memory, sent->key, sent->partition);
    bool is_never = true, has_choice_now = false, had_choices = lesson->choice_count;
    for (uint32_t i = first; i < end; i++) {
        is_never &= memory->sent[i].is_never;
        if (memory->sent[i].failed) {
            lesson->rest_until_ms = clock_ms() + FIRST_PAUSE_MS;
            replan_at_ms(daemon, lesson->rest_until_ms);
            return;
        }
    }
    drop_choices(lesson, false);
    for (size_t i = 0; i < answers->count; i++) {
        const struct wiki_selection *answer = &answers->items[i].answer;
        unsigned long place = strtoul(answers->items[i].key, NULL, 10);
        if (place < first || place >= end || !answer->shares.count)
            continue;
        if (answer->kind == WIKI_ANSWER_UNFIT)
            keep_unfit_nodes(lesson, answer);
        else
            keep_choice(daemon, lesson, answer);
        has_choice_now |= answer->kind == WIKI_ANSWER_NOW;
    }
    if (sent->wants_unfit) {
        lesson->unfit_nodes = lesson->unfit_nodes ? lesson->unfit_nodes : xstrdup("");
        lesson->unfit_until_ms = clock_ms() + LESSON_LIFETIME_MS;
    }
    uint32_t old_flags = lesson->flags;
    lesson->flags = (old_flags & ANSWER_MAP_REFUSED) | ANSWER_GIVEN | (is_never ? ANSWER_NEVER : 0);
    /* One refusal may be a race, or have an unfit node as its whole cause. The planner's own maps
     * are better for a job that has to wait, so they get a second chance at once, and more later.
     */
    int64_t distrust_ms =
        backoff(FIRST_DISTRUST_MS, MAX(lesson->map_refusals, 1), LESSON_LIFETIME_MS);
    if (!has_choice_now && (lesson->map_refusals == 1 ||
                            (!is_never && clock_ms() >= lesson->last_refusal_ms + distrust_ms)))
        lesson->flags &= ~(uint32_t)ANSWER_MAP_REFUSED;
    lesson->checksum = sent->checksum;
    lesson->ask_again_ms = clock_ms() + ASK_AGAIN_MS;
    if (memory->is_crowded && !has_choice_now)
        lesson->rest_until_ms =
            clock_ms() + (lesson->choice_count ? CROWDED_REST_MS : ASK_AGAIN_MS);
    if (!sent->is_urgent && !has_choice_now)
        lesson->rest_until_ms = clock_ms() + ASK_AGAIN_MS;
    memory->has_news |=
        has_choice_now || lesson->flags != old_flags || had_choices != (lesson->choice_count > 0);
}

static void on_answers(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    struct selector_memory *memory = daemon->selector_memory;
    struct wiki_records answers = {0};
    bool failed = outcome->result != LINK_DONE || !outcome->list ||
                  wiki_list_parse(outcome->list, &answers) != NULL;
    for (size_t i = 0; i < answers.count && !failed; i++) {
        const struct wiki_record *record = &answers.items[i];
        unsigned long place = strtoul(record->key, NULL, 10);
        failed = record->kind != WIKI_ANSWER || place >= memory->sent_count;
        if (failed)
            break;
        memory->sent[place].failed |= record->answer.kind == WIKI_ANSWER_FAILED;
        memory->sent[place].is_never |= record->answer.kind == WIKI_ANSWER_NEVER;
    }
    if (failed)
        log_warning("cannot ask Slurm where jobs could run: %s",
                    outcome->result == LINK_DONE ? "its answer is malformed" : outcome->text);
    for (uint32_t first = 0, end = 1; first < memory->sent_count; first = end++) {
        while (end < memory->sent_count && !memory->sent[end].is_first)
            end++;
        memory->sent[first].failed |= failed;
        learn(daemon, &answers, first, end);
    }
    wiki_records_clear(&answers);
    clear_sent(memory);
    memory->is_asking = false;
    /* Also without news, since the nodes to wait for may have changed. */
    replan_now(daemon);
}

static char *host_list(const struct snapshot *snapshot, const uint32_t *nodes, uint32_t count)
{
    const char **hosts = xcalloc(count, sizeof *hosts);
    for (uint32_t i = 0; i < count; i++)
        hosts[i] = snapshot_text(snapshot, snapshot->nodes[nodes[i]].name);
    char *list = hostlist_compress(hosts, count);
    free(hosts);
    return list;
}

static void add_question(struct selector_memory *memory, const struct snapshot *snapshot,
                         const struct slurm_question *question, bool wants_unfit,
                         struct wiki_list *list)
{
    static const struct node_offer nothing;
    const struct job *job = &snapshot->jobs[question->job];
    const char *partition = snapshot_text(snapshot, question->partition);
    for (uint32_t i = 0; i < MAX(question->offer_count, 1); i++) {
        const struct node_offer *offer = question->offer_count ? &question->offers[i] : &nothing;
        char *free_nodes = host_list(snapshot, offer->free_nodes, offer->free_count);
        char *up_nodes = host_list(snapshot, offer->up_nodes, offer->up_count);
        char *down_nodes = host_list(snapshot, offer->down_nodes, offer->down_count);
        struct short_text id = job_id_text(job->id);
        /* A spare choice, in case the policy rules one out. */
        struct wiki_question record = {.flags = wants_unfit ? WIKI_QUESTION_UNFIT : 0,
                                       .partition = partition,
                                       .choices = MIN(question->jobs + 1, MOST_CHOICES),
                                       .free_nodes = free_nodes,
                                       .up_nodes = up_nodes,
                                       .down_nodes = down_nodes};
        wiki_list_add(
            list, &(struct wiki_record){.kind = WIKI_QUESTION, .key = id.text, .question = record});
        *APPEND(memory->sent, memory->sent_count) =
            (struct sent_offer){.key = job->request_key,
                                .partition = xstrdup(partition),
                                .checksum = question->checksum,
                                .is_first = i == 0,
                                .is_urgent = question->is_urgent,
                                .wants_unfit = wants_unfit};
        free(free_nodes);
        free(up_nodes);
        free(down_nodes);
    }
}

void selector_memory_ask(struct daemon *daemon, const struct cycle *cycle)
{
    struct selector_memory *memory = daemon->selector_memory;
    const struct plan *plan = cycle->plan;
    const struct snapshot *snapshot = cycle->snapshot;
    memory->has_news = false;
    if (memory->is_asking)
        return;
    memory->is_crowded = plan->question_count == MOST_QUESTIONS;
    struct wiki_list list = {0};
    for (uint32_t i = 0; i < plan->question_count; i++) {
        const struct slurm_question *question = &plan->questions[i];
        struct lesson *lesson = lesson_for(memory, snapshot->jobs[question->job].request_key,
                                           snapshot_text(snapshot, question->partition));
        if (question->checksum != lesson->checksum || clock_ms() >= lesson->ask_again_ms) {
            add_question(memory, snapshot, question, lesson->map_refusals && !lesson->unfit_nodes,
                         &list);
        } else if (memory->is_crowded) {
            lesson->rest_until_ms =
                lesson->choice_count ? clock_ms() + CROWDED_REST_MS : lesson->ask_again_ms;
            replan_now(daemon);
        } else {
            replan_at_ms(daemon, lesson->ask_again_ms);
        }
    }
    if (!list.count)
        return;
    memory->is_asking = true;
    memory->wait_until_ms = clock_ms() + LONGEST_WAIT_MS;
    link_ask_selector(daemon->link, &list, on_answers, daemon);
}

enum plan_standing selector_memory_standing(struct daemon *daemon)
{
    struct selector_memory *memory = daemon->selector_memory;
    if (memory->is_asking && clock_ms() < memory->wait_until_ms && !daemon->stopping)
        return PLAN_AWAITS_ANSWERS;
    if (memory->has_news && memory->superseded++ < MOST_SUPERSEDED_IN_A_ROW)
        return PLAN_SUPERSEDED;
    memory->superseded = 0;
    return PLAN_STANDS;
}

/* Starts */

void selector_memory_note_start(struct daemon *daemon, const struct operation *start)
{
    if (!start->slurm_chose)
        return;
    struct lesson *lesson =
        lesson_for(daemon->selector_memory, start->request_key, start->partition);
    drop_choices(lesson, true);
    lesson->checksum = 0;
    if (!lesson->choice_count)
        lesson->flags &= ~(uint32_t)ANSWER_GIVEN;
}

void selector_memory_note_success(struct daemon *daemon, const struct operation *start)
{
    if (!start->slurm_chose)
        return;
    struct lesson *lesson =
        lesson_for(daemon->selector_memory, start->request_key, start->partition);
    /* The refusals may have been races, so equal jobs go back to the planner's maps in time. */
    if (lesson->map_refusals < 2 || clock_ms() >= lesson->last_refusal_ms + LESSON_LIFETIME_MS)
        lesson->flags &= ~(uint32_t)ANSWER_MAP_REFUSED;
    lesson->choice_refusals = 0;
    replace_text(&lesson->refusal, NULL);
}

void selector_memory_note_refusal(struct daemon *daemon, const struct operation *start,
                                  const char *words)
{
    struct lesson *lesson =
        lesson_for(daemon->selector_memory, start->request_key, start->partition);
    lesson->checksum = 0;
    if (start->slurm_chose) {
        replace_text(&lesson->refusal, words);
        if (lesson->choice_refusals++)
            lesson->rest_until_ms =
                clock_ms() + backoff(FIRST_PAUSE_MS, lesson->choice_refusals - 1, LONGEST_PAUSE_MS);
    } else if (!(lesson->flags & ANSWER_MAP_REFUSED)) {
        lesson->map_refusals++;
        lesson->last_refusal_ms = clock_ms();
        lesson->flags = ANSWER_MAP_REFUSED;
        lesson->rest_until_ms = 0;
        drop_choices(lesson, false);
    }
}
