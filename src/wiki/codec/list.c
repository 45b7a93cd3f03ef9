#include "wiki/codec/list.h"

#include <stdlib.h>
#include <string.h>

#include "wiki/codec/wire_fields.h"

void wiki_records_clear(struct wiki_records *records)
{
    free(records->items);
    arena_clear(&records->arena);
    *records = (struct wiki_records){0};
}

char *wiki_list_take(struct wiki_list *list, const char *head)
{
    struct text body = {0};
    text_addf(&body, "%s ARG=%zu", head, list->count);
    text_add(&body, list->count ? list->text.data : "#");
    free(list->text.data);
    *list = (struct wiki_list){0};
    return text_take(&body);
}

/* Reads the count that starts a list, and moves to its first record's '#'. */
static bool read_count(char **text, int64_t *count)
{
    char *end = *text + strcspn(*text, "#");
    char mark = *end;
    *end = '\0';
    bool good = number_parse(*text, count) && *count >= 0;
    *end = mark;
    *text = good && *count == 0 && mark && !end[1] ? end + 1 : end;
    return good;
}

const char *list_parse(const char *list, int64_t most_records, struct wiki_records *records,
                       record_reader *read, void *context)
{
    char *text = arena_strdup(&records->arena, list);
    size_t count_before = records->count;
    int64_t left;
    if (!read_count(&text, &left))
        return "the list does not start with its count";
    const char *problem = left > most_records ? "the list has too many records" : NULL;
    for (; !problem && left > 0 && *text == '#'; left--) {
        text++;
        problem = read(context, &text);
    }
    if (!problem && (left > 0 || *text))
        problem = "the list's count is wrong";
    if (problem)
        records->count = count_before;
    return problem;
}
