/* standing_hosts.c - a standing reservation's HOSTLIST: names, ranges and regular expressions. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/hostlist.h>

#include "config/parse/values.h"

enum {
    LONGEST_PATTERN = 1000,
    MOST_PATTERNS = 1000,
    MOST_REPEATS = 100,
};

/* Commas and blanks separate items, except inside brackets of any kind. */
static size_t item_length(const char *text)
{
    size_t length = 0, depth = 0;
    for (; text[length] && (depth > 0 || !strchr(BLANKS ",", text[length])); length++) {
        depth += strchr("[({", text[length]) != NULL;
        depth -= depth > 0 && strchr("])}", text[length]);
    }
    return length;
}

/* Alone, [0-13] is Slurm's range of fourteen numbers. It is a set of three digits only in an item
 * that could not be a list of hosts. */
static bool is_pattern(struct loader *loader, const struct assignment *assignment, const char *item)
{
    if (strpbrk(item, "^$*+?|(\\{"))
        return true;
    const char *problem = hostlist_each(item, NULL, NULL);
    if (!problem || problem == hostlist_too_many)
        return false;
    warn_about(loader, assignment,
               "%.80s is read as a regular expression, because it is not a valid host list: %s",
               item, problem);
    return true;
}

/* regcomp copies what is repeated, so nested repeats can take any amount of time and memory. */
static const char *pattern_excess(const char *pattern)
{
    if (strlen(pattern) > LONGEST_PATTERN)
        return "it is longer than 1000 characters";
    long repeats = 0;
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\' && isalnum((unsigned char)at[1]))
            return "only punctuation may follow a backslash";
        if (*at == '\\' && at[1]) {
            at++;
        } else if (strchr("*+?}", *at) && at[1] && strchr("*+?{", at[1])) {
            return "one repetition directly follows another";
        } else if (*at == ')' && at[1] && strchr("*+{", at[1])) {
            return "only ? may follow a group";
        } else if (*at == '{' || (*at == ',' && repeats > 0)) {
            long count = strtol(at + 1, NULL, 10);
            repeats += count > 0 && count <= MOST_REPEATS ? count + 1
                       : count                            ? MOST_REPEATS + 1
                                                          : 1;
        }
    }
    return repeats > MOST_REPEATS ? "its repetition counts add up to more than 100" : NULL;
}

/* Returns NULL after a warning. */
static const regex_t *compile(struct loader *loader, const struct assignment *assignment,
                              const char *text)
{
    struct config_private *private = loader->config->private;
    const char *problem = private->pattern_count < MOST_PATTERNS
                              ? pattern_excess(text)
                              : "the file has more than 1000 regular expressions";
    regex_t *pattern = arena_alloc(loader->arena, 1, sizeof *pattern);
    char message[100];
    int error = problem ? 0 : regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (error) {
        regerror(error, pattern, message, sizeof message);
        problem = message;
    }
    if (problem) {
        warn_about(loader, assignment, "the regular expression %.80s is ignored: %s", text,
                   problem);
        return NULL;
    }
    *APPEND(private->patterns, private->pattern_count) = pattern;
    return pattern;
}

static void read_hosts(struct loader *loader, struct assignment *assignment)
{
    struct host_choice *choice = &assignment->value.hosts;
    const regex_t **patterns = NULL;
    struct text names = {0};
    for (const char *at = assignment->text; *(at += strspn(at, BLANKS ","));) {
        size_t length = item_length(at);
        const char *item = arena_strndup(loader->arena, at, length);
        const regex_t *pattern;
        at += length;
        if (strcasecmp(item, "ALL") == 0)
            choice->all = true;
        else if (!is_pattern(loader, assignment, item))
            text_addf(&names, "%s%s", names.length ? "," : "", item);
        else if ((pattern = compile(loader, assignment, item)))
            *APPEND(patterns, choice->pattern_count) = pattern;
    }

    const char *problem = names.length ? hostlist_each(names.data, NULL, NULL) : NULL;
    if (problem)
        fail_about(loader, assignment, "%.80s: %s", names.data, problem);
    else if (names.length)
        choice->names = arena_strdup(loader->arena, names.data);
    if (patterns)
        choice->patterns =
            arena_copy(loader->arena, patterns, choice->pattern_count, sizeof *patterns);
    choice->given = true;
    free(patterns);
    free(names.data);
}

const struct value_type type_hosts = {.read = read_hosts, .takes_blanks = true};
