#include "wikisched/admin/admin_run.h"

#include <stdarg.h>
#include <stdlib.h>
#include <utlist.h>

#include "wikisched/loop/poller.h"

__attribute__((format(printf, 2, 0))) static void decide(struct item *item, const char *format,
                                                         va_list arguments)
{
    struct text words = {0};
    text_vaddf(&words, format, arguments);
    char *printable = printable_copy(words.data);
    item->outcome.text = arena_strdup(&item->errand->arena, printable);
    free(printable);
    free(words.data);
}

void item_done(struct item *item, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decide(item, format, arguments);
    va_end(arguments);
    item->outcome.done = true;
}

void item_failed(struct item *item, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decide(item, format, arguments);
    va_end(arguments);
    item->outcome.done = false;
}

void item_denied(struct item *item, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    decide(item, format, arguments);
    va_end(arguments);
    item->outcome.done = false;
    item->outcome.denied = true;
}

void errand_answer(void *context)
{
    struct errand *errand = context;
    struct outcome *outcomes = arena_alloc(&errand->arena, errand->item_count, sizeof *outcomes);
    for (uint32_t i = 0; i < errand->item_count; i++) {
        if (!errand->items[i].outcome.text)
            item_failed(&errand->items[i], "the scheduler is stopping");
        outcomes[i] = errand->items[i].outcome;
    }
    DL_DELETE(errand->daemon->errands, errand);
    errand->done(errand->context, outcomes, errand->item_count);
    arena_clear(&errand->arena);
    free(errand);
}

void errands_close(struct daemon *daemon)
{
    struct errand *errand, *next;
    DL_FOREACH_SAFE(daemon->errands, errand, next)
    {
        errand_answer(errand);
    }
}

void errand_conclude(struct errand *errand)
{
    for (uint32_t i = 0; i < errand->item_count; i++) {
        if (errand->items[i].outcome.done) {
            pass_replan(errand->daemon);
            daemon_refresh(errand->daemon, errand_answer, errand);
            return;
        }
    }
    errand_answer(errand);
}

void changes_add(struct changes *changes, struct record *record)
{
    *APPEND(changes->items, changes->count) =
        (struct change){record, stored_extras_copy(&record->extras->saved)};
}

bool changes_commit(struct changes *changes, struct errand *errand)
{
    struct store *store = errand->daemon->store;
    if (changes->count == 0)
        return true;
    store_begin(store, SURVIVES_POWER_LOSS);
    for (uint32_t i = 0; i < changes->count; i++)
        record_put(changes->items[i].record, store);
    bool saved = store_commit(store);

    /* Backwards, as an order may name a job twice. */
    while (changes->count) {
        struct change *change = &changes->items[--changes->count];
        struct stored_extras *after = &record_amend(change->record)->saved;
        stored_extras_clear(saved ? &change->before : after);
        if (!saved)
            *after = change->before;
    }
    free(changes->items);
    changes->items = NULL;
    for (uint32_t i = 0; !saved && i < errand->item_count; i++)
        if (errand->items[i].outcome.done || !errand->items[i].outcome.text)
            item_failed(&errand->items[i], "cannot save the change: %s", store_error(store));
    return saved;
}
