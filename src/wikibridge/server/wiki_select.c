/* ASKSELECTOR: where Slurm's own selector would put waiting jobs. It changes nothing. */
#include <stdio.h>
#include <stdlib.h>

#include <wikisched/base/hostlist.h>

#include "wikibridge/server/wiki_router.h"

struct asking {
    struct wiki_call *call;
    struct wiki_records questions;
    struct wiki_list answers;
    size_t unanswered;
};

struct open_question {
    struct asking *asking;
    size_t place;
};

static void count_answer(struct asking *asking)
{
    if (--asking->unanswered)
        return;
    call_reply(asking->call, wiki_list_take(&asking->answers, "SC=0 EXT=1"));
    wiki_records_clear(&asking->questions);
    free(asking);
}

static void add_answers(const struct open_question *question, const struct wiki_selection *answers,
                        size_t count)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%zu", question->place);
    for (size_t i = 0; i < count; i++)
        wiki_list_add(
            &question->asking->answers,
            &(struct wiki_record){.kind = WIKI_ANSWER, .key = key.text, .answer = answers[i]});
}

static void on_answers(void *context, const struct wiki_selection *answers, size_t count)
{
    const struct open_question *question = context;
    add_answers(question, answers, count);
    count_answer(question->asking);
}

static bool is_host_list(const char *list)
{
    return !*list || !hostlist_each(list, NULL, NULL);
}

static void ask_all(void *context, const char *error)
{
    struct asking *asking = context;
    size_t count = asking->questions.count;
    struct open_question *open = arena_alloc(&asking->questions.arena, count, sizeof *open);
    asking->unanswered = 1; /* so that it outlives this loop */
    for (size_t i = 0; i < count; i++) {
        const struct wiki_question *question = &asking->questions.items[i].question;
        open[i] = (struct open_question){asking, i};
        struct job_name job;
        if (!error && job_name_parse(asking->questions.items[i].key, &job) &&
            is_host_list(question->free_nodes) && is_host_list(question->up_nodes) &&
            is_host_list(question->down_nodes)) {
            asking->unanswered++;
            asking->call->bridge->backend->ask(job, question, on_answers, &open[i]);
        } else {
            add_answers(&open[i], &(struct wiki_selection){.kind = WIKI_ANSWER_FAILED}, 1);
        }
    }
    count_answer(asking);
}

void serve_ask_selector(struct wiki_call *call)
{
    struct wiki_records questions = {0};
    if (!call_read_list(call, WIKI_QUESTION, &questions)) {
        wiki_records_clear(&questions);
        return;
    }
    struct asking *asking = xcalloc(1, sizeof *asking);
    *asking = (struct asking){.call = call, .questions = questions};
    call->bridge->backend->refresh(true, ask_all, asking);
}
