/* values.c - what happens to every value before its own type reads it. */
#include "config/parse/values.h"

#include <string.h>
#include <strings.h>

/* Maui's showconfig prints [NONE], [ALL] and [DEFAULT], and sites paste that back. Returns whether
 * the assignment still has a text to read. */
static bool replace_placeholder(struct loader *loader, struct assignment *assignment)
{
    const struct parameter *parameter = assignment->parameter;
    const char *text = assignment->text;
    size_t length = strlen(text);
    bool bracketed = length >= 2 && text[0] == '[' && strcspn(text, "]") == length - 1;
    if (!bracketed && (strcasecmp(text, "NONE") != 0 || keyword_find(parameter->keywords, text)))
        return true;
    const char *word = bracketed ? arena_strndup(loader->arena, text + 1, length - 2) : text;
    /* The safe reading of "no way of signing is set" is not "do not sign". */
    bool means_itself =
        (keyword_find(parameter->keywords, word) && strcmp(parameter->name, "AUTHTYPE") != 0) ||
        (parameter->type == &type_qos_bucket && strcasecmp(word, "ALL") == 0);
    if (means_itself) {
        warn_about(loader, assignment, "%s is a placeholder; %s is used instead", text, word);
        assignment->text = word;
    } else {
        reject(loader, assignment, "%.80s is a placeholder",
               parameter->type == &type_key ? "the key" : text);
    }
    return means_itself;
}

void value_keep_first_word(struct loader *loader, struct assignment *assignment)
{
    const char *text = assignment->text;
    size_t length = strcspn(text, BLANKS);
    if (!text[length] || assignment->parameter->type->takes_blanks)
        return;
    assignment->text = arena_strndup(loader->arena, text, length);
    warn_about(loader, assignment,
               "only one value is allowed, so everything after '%.80s' is ignored",
               assignment->text);
}

void value_read(struct loader *loader, struct assignment *assignment)
{
    if (!*assignment->text)
        reject(loader, assignment, "the value is empty");
    else if (replace_placeholder(loader, assignment))
        assignment->parameter->type->read(loader, assignment);
}
