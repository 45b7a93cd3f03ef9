/* Questions for Slurm's selector, which the plugin answers. */
#include <stdlib.h>

#include <wikisched/base/hostlist.h>

#include "wikibridge/backend/backend_parts.h"
#include "wikibridge/backend/plugin_channel.h"

struct sent_question {
    answer_handler *done;
    void *context;
};

static struct wiki_selection read_answer(struct channel_reader *report, struct arena *arena)
{
    static const enum wiki_answer_kind kinds[] = {
        [CHANNEL_ANSWER_NOW] = WIKI_ANSWER_NOW,
        [CHANNEL_ANSWER_WHEN_IDLE] = WIKI_ANSWER_WHEN_IDLE,
        [CHANNEL_ANSWER_UNFIT] = WIKI_ANSWER_UNFIT,
        [CHANNEL_ANSWER_NEVER] = WIKI_ANSWER_NEVER,
    };
    enum wiki_answer_kind kind = kinds[channel_number(report)];
    size_t count = kind == WIKI_ANSWER_NEVER ? 0 : channel_number(report);
    struct wiki_share *shares = arena_alloc(arena, count, sizeof *shares);
    for (size_t i = 0; i < count; i++) {
        shares[i].hosts = channel_text(report);
        if (kind != WIKI_ANSWER_NOW)
            continue;
        shares[i].cpus = (int64_t)channel_number(report);
        shares[i].memory_mb = (int64_t)channel_number(report);
        shares[i].gres = channel_text(report);
    }
    const char *victims = kind == WIKI_ANSWER_NOW ? channel_text(report) : "";
    return (struct wiki_selection){kind, {shares, count}, victims};
}

static void on_result(void *context, const struct plugin_result *result)
{
    struct sent_question *question = context;
    struct arena arena = {0};
    struct wiki_selection *answers = NULL;
    size_t count = 0;
    if (!result || result->outcome != OUTCOME_DONE) {
        *APPEND(answers, count) = (struct wiki_selection){.kind = WIKI_ANSWER_FAILED};
    } else {
        for (struct channel_reader report = result->rest; report.next < report.end;) {
            struct wiki_selection answer = read_answer(&report, &arena);
            *APPEND(answers, count) = answer;
        }
    }
    question->done(question->context, answers, count);
    arena_clear(&arena);
    free(answers);
    free(question);
}

static void offer_node(void *offer, const char *host, __attribute__((unused)) uint32_t count)
{
    plugin_order_number(*(enum channel_offer *)offer);
    plugin_order_text(host);
}

void backend_ask(struct job_name job, const struct wiki_question *question, answer_handler *done,
                 void *context)
{
    const char *const lists[] = {[CHANNEL_OFFER_NOW] = question->free_nodes,
                                 [CHANNEL_OFFER_LATER] = question->up_nodes,
                                 [CHANNEL_OFFER_DOWN] = question->down_nodes};
    /* Checked here, because the plugin would work through a longer list under Slurm's locks. */
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (hostlist_count(lists[i]) > slurm_cache_state(backend_cache())->nodes->count) {
            done(context, &(struct wiki_selection){.kind = WIKI_ANSWER_FAILED}, 1);
            return;
        }
    }
    plugin_order(ORDER_ASK);
    plugin_order_job(job);
    plugin_order_text(question->partition);
    plugin_order_number(question->choices > 0 ? (uint64_t)question->choices : 0);
    plugin_order_number(question->flags & WIKI_QUESTION_UNFIT);
    for (enum channel_offer offer = 0; offer < COUNT_OF(lists); offer++)
        hostlist_each(lists[offer], offer_node, &offer);
    struct sent_question *sent = xcalloc(1, sizeof *sent);
    *sent = (struct sent_question){done, context};
    plugin_order_await(on_result, sent);
}
