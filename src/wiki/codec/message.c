#include <wikisched/wiki/message.h>

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>

#include "wiki/codec/wire_fields.h"

enum {
    MOST_WORDS = 64,
};

enum wiki_refusal wiki_refusal_parse(const char *name)
{
    int refusal = name ? word_index(refusal_names, name) : -1;
    return refusal < 0 ? WIKI_REFUSAL_JOB : (enum wiki_refusal)refusal;
}

/* Ends the value at *text with a NUL, and moves past it. */
static const char *take_value(char **text, bool runs_to_end, char **value)
{
    bool quoted = !runs_to_end && **text == '"';
    *value = *text + quoted;
    char *end = *value + strcspn(*value, runs_to_end ? "" : quoted ? "\"" : " \r\n");
    if (quoted && *end != '"')
        return "a quote is not closed";
    if (quoted && end[1] && !isspace((unsigned char)end[1]))
        return "text follows a closing quote";
    *text = end + (*end != '\0');
    *end = '\0';
    return NULL;
}

static const char *split(const char *body, const char *last_keys, struct wiki_message *message)
{
    *message = (struct wiki_message){.storage = xstrdup(body)};
    for (char *text = message->storage; *(text += strspn(text, " \r\n"));) {
        struct wiki_word word = {.key = text};
        text += strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        if (text == word.key || *text != '=')
            return "a word is not KEY=value, with the key in capitals";
        *text++ = '\0';
        if (wiki_value(message, word.key))
            return "a key is given twice";
        if (message->count == MOST_WORDS)
            return "it has more than 64 words";
        const char *problem = take_value(&text, list_contains(last_keys, word.key), &word.value);
        if (problem)
            return problem;
        *APPEND(message->words, message->count) = word;
    }
    return NULL;
}

const char *wiki_request_parse(const char *body, struct wiki_message *message)
{
    const char *problem = split(body, "MSG", message);
    return strncmp(body, "CMD=", 4) == 0 ? problem : "it does not start with CMD=";
}

const char *wiki_reply_parse(const char *body, struct wiki_message *message)
{
    const char *problem = split(body, "ARG,RESPONSE", message);
    int64_t status;
    if (strncmp(body, "SC=", 3) != 0 || !wiki_number(message, "SC", &status))
        return "it does not start with SC=<number>";
    return problem;
}

void wiki_message_clear(struct wiki_message *message)
{
    free(message->words);
    free(message->storage);
    *message = (struct wiki_message){0};
}

const char *wiki_value(const struct wiki_message *message, const char *key)
{
    for (size_t i = 0; i < message->count; i++)
        if (strcmp(message->words[i].key, key) == 0)
            return message->words[i].value;
    return NULL;
}

bool wiki_number(const struct wiki_message *message, const char *key, int64_t *number)
{
    const char *value = wiki_value(message, key);
    return value && number_parse(value, number);
}

void wiki_add_free_text(struct text *body, const char *key, const char *untrusted)
{
    text_addf(body, " %s=\"", key);
    for (; *untrusted; untrusted++) {
        bool harmful = *untrusted == '=' || *untrusted == '"' || iscntrl((unsigned char)*untrusted);
        text_add_bytes(body, harmful ? " " : untrusted, 1);
    }
    text_add(body, "\"");
}

char *wiki_status_body(int status, const char *format, ...)
{
    struct text body = {0};
    text_addf(&body, "SC=%d RESPONSE=", status);
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&body, format, arguments);
    va_end(arguments);
    return text_take(&body);
}

char *wiki_refusal_body(int status, enum wiki_refusal refusal, const char *text)
{
    struct text body = {0};
    text_addf(&body, "SC=%d KIND=%s RESPONSE=", status, refusal_names[refusal]);
    text_add_printable(&body, text);
    return text_take(&body);
}
