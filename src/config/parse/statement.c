/* statement.c - one logical line into assignments. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/hostlist.h>

#include "config/parse/aliases.h"
#include "config/parse/values.h"

/* NAME or NAME[index], at the start of a line or of an attribute. */
struct head {
    const char *name, *index; /* the index is NULL if there are no brackets */
};

static char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

static const char *copy_trimmed(struct loader *loader, const char *start, const char *end)
{
    while (start < end && strchr(BLANKS, *start))
        start++;
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return arena_strndup(loader->arena, start, (size_t)(end - start));
}

/* Returns false if a bracket is never closed. Brackets nest, as in NODECFG[n[1-4]]. */
static bool take_head(struct loader *loader, char **rest, struct head *head)
{
    char *at = *rest + strcspn(*rest, BLANKS "[=");
    *head = (struct head){copy_trimmed(loader, *rest, at), NULL};
    if (*at == '[') {
        char *open = at;
        for (size_t depth = 1; depth > 0;) {
            if (!*++at)
                return false;
            depth += *at == '[';
            depth -= *at == ']';
        }
        head->index = copy_trimmed(loader, open + 1, at++);
    }
    *rest = skip_blanks(at);
    return true;
}

/* Takes text up to an unquoted character of `stops`, without its quotes. "a, b" is one list.
 * Returns NULL if a quote is never closed. */
static const char *take_value(struct loader *loader, char **rest, const char *stops)
{
    char *in = *rest, *out = in, quote = '\0';
    for (; *in; in++) {
        bool after_comma = out > *rest && out[-1] == ',' && strchr(BLANKS, *in);
        if (quote ? *in == quote : *in == '"' || *in == '\'')
            quote = (char)(quote ? '\0' : *in);
        else if (!quote && after_comma && in[1 + strcspn(in + 1, BLANKS "=")] != '=')
            continue;
        else if (!quote && strchr(stops, *in))
            break;
        else
            *out++ = *in;
    }
    const char *value = copy_trimmed(loader, *rest, out);
    *rest = skip_blanks(in);
    return quote ? NULL : value;
}

static const char *suggest_name(struct loader *loader, enum scope scope, const char *name)
{
    const char **names = NULL;
    size_t count = 0;
    uint32_t scopes = IN(scope) | (scope == SCOPE_GLOBAL ? IN(SCOPE_BUCKET) : 0);
    for (size_t i = 0; i < parameter_count; i++)
        if (parameters[i].scopes & scopes)
            *APPEND(names, count) = parameters[i].name;
    for (enum scope other = 0; scope == SCOPE_GLOBAL && other < SCOPES; other++)
        if (scope_header(other))
            *APPEND(names, count) = scope_header(other);
    const char *text = suggestion(loader, name, names, count);
    free(names);
    return text;
}

/* The header of the first scope that has such an attribute, or NULL. */
static const char *home_of(const char *name)
{
    for (enum scope scope = 0; scope < SCOPES; scope++)
        if (scope_header(scope) && parameter_find(scope, name))
            return scope_header(scope);
    return NULL;
}

static void warn_unknown(struct loader *loader, struct source_place place, enum scope scope,
                         const char *name)
{
    if (diagnostics_full(loader))
        return;
    const char *header = scope_header(scope), *remark;
    const char *label = header ? loader_format(loader, "%s %s", header, name) : name;
    if ((remark = alias_correction(scope, name)))
        warn_at(loader, place, "%s is ignored, as in Maui (did you mean %s?)", label, remark);
    else if ((remark = alias_unsupported(scope, name)))
        warn_at(loader, place, "%s is not supported: %s", label, remark);
    else if ((remark = home_of(name)))
        warn_at(loader, place, "%s is ignored here: it is an attribute of %s", label, remark);
    else if (header && parameter_find(SCOPE_GLOBAL, name))
        warn_at(loader, place, "%s is ignored here: it needs a line of its own", label);
    else
        warn_at(loader, place, "%s is unknown and is ignored%s", label,
                suggest_name(loader, scope, name));
}

/* Reads a whole number from `least` to `most` into its plain spelling; NULL if it is not one. */
static const char *small_number(struct loader *loader, const char *text, long least, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    bool valid = isdigit((unsigned char)*text) && !*end && number >= least && number <= most;
    return valid ? loader_format(loader, "%ld", number) : NULL;
}

/* Puts the index in its one spelling. Returns NULL, or why the line cannot be used. */
static const char *settle_index(struct loader *loader, enum scope scope, const char **index)
{
    const char *given = *index ? *index : "";
    *index = strcasecmp(given, "DEFAULT") == 0 ? "DEFAULT" : given;
    switch (scope) {
    case SCOPE_GLOBAL:
        *index = "";
        return !*given || strcmp(given, "0") == 0 || strcasecmp(given, "ALL") == 0
                   ? NULL
                   : "one value serves all partitions, so write it without an index";
    case SCOPE_SYSTEM:
    case SCOPE_SCHED:
        *index = "";
        return NULL;
    case SCOPE_RM:
        return NULL;
    case SCOPE_BUCKET:
        *index = *given ? small_number(loader, given, 0, RESERVATION_BUCKETS - 1) : "0";
        return *index ? NULL : "a bucket's number is 0 to 255";
    case SCOPE_ADMIN:
        *index = small_number(loader, given, 1, ADMIN_LEVELS);
        return *index ? NULL : "an admin's level is 1, 2 or 3";
    case SCOPE_CLIENT:
        if (strncasecmp(given, "RM:", 3) != 0)
            return "only a resource manager has a key, as in CLIENTCFG[RM:slurm]";
        *index = loader_format(loader, "RM:%s", given + 3);
        return NULL;
    default:
        if (scope != SCOPE_NODE && strchr(given, ','))
            return "each name needs a line of its own";
        return *given ? NULL : "it needs a name in brackets, or [DEFAULT]";
    }
}

static bool admit_index(struct loader *loader, struct source_place place, enum scope scope,
                        struct head *head)
{
    const char *given = head->index ? head->index : "";
    const char *problem = settle_index(loader, scope, &head->index);
    if (!problem && scope == SCOPE_NODE)
        problem = hostlist_each(given, NULL, NULL);
    /* Maui ran with any other bad name. */
    if (problem == hostlist_too_many)
        fail_at(loader, place, "%s[%.100s]: %s", head->name, given, problem);
    else if (problem)
        warn_at(loader, place, "%s[%.100s] is ignored: %s", head->name, given, problem);
    return !problem;
}

static void append(struct loader *loader, struct assignment assignment)
{
    assignment.sequence = loader->assignment_count;
    value_read(loader, &assignment);
    *APPEND(loader->assignments, loader->assignment_count) = assignment;
}

/* SERVER=host:port sets two parameters. An IPv6 address has more than one colon. */
static void assign(struct loader *loader, struct assignment assignment)
{
    value_keep_first_word(loader, &assignment);
    const char *name = assignment.parameter->name, *colon = strchr(assignment.text, ':');
    const char *port = strcmp(name, "SERVERHOST") == 0 ? "SERVERPORT"
                       : strcmp(name, "HOST") == 0     ? "PORT"
                                                       : NULL;
    if (port && colon && !strchr(colon + 1, ':')) {
        struct assignment second = assignment;
        second.parameter = parameter_find(assignment.scope, port);
        second.text = colon + 1;
        append(loader, second);
        assignment.text =
            arena_strndup(loader->arena, assignment.text, (size_t)(colon - assignment.text));
    }
    append(loader, assignment);
}

/* In a class, MAXJOB[USER] is MAXJOBPERUSER, and MAXJOB[USER:ann] is that for one user. */
static bool resolve_per_user(struct loader *loader, struct head head, struct assignment *assignment)
{
    bool named = strncasecmp(head.index, "USER:", 5) == 0 && head.index[5];
    assignment->parameter =
        named || strcasecmp(head.index, "USER") == 0
            ? parameter_find(assignment->scope, loader_format(loader, "%sPERUSER", head.name))
            : NULL;
    if (named && strcasecmp(head.index + 5, "DEFAULT") != 0)
        assignment->user = head.index + 5;
    if (!assignment->parameter)
        warn_at(loader, assignment->place,
                "%s[%s] is ignored: only CLASSCFG's limits take [USER] or [USER:name]", head.name,
                head.index);
    return assignment->parameter;
}

static void assign_attribute(struct loader *loader, struct assignment assignment, struct head head)
{
    if (head.index) {
        if (resolve_per_user(loader, head, &assignment))
            assign(loader, assignment);
    } else if ((assignment.parameter = alias_resolve(&assignment.scope, head.name))) {
        assign(loader, assignment);
    } else {
        warn_unknown(loader, assignment.place, assignment.scope, head.name);
    }
}

/* In "PLIST= PDEF=a" the first value is empty; in "PLIST = a" it is not. */
static bool starts_attribute(const char *text)
{
    size_t length = strcspn(text, BLANKS "=\"'");
    return length > 0 && text[length + strspn(text + length, BLANKS)] == '=';
}

static void read_attributes(struct loader *loader, struct assignment line, char *rest)
{
    const char *header = scope_header(line.scope);
    if (!*rest)
        warn_at(loader, line.place, "%s has no ATTRIBUTE=value, so it sets nothing", header);
    while (*rest) {
        struct head head;
        if (!take_head(loader, &rest, &head)) {
            warn_at(loader, line.place, "%s has a [ with no ]; the rest is ignored", header);
            return;
        }
        if (*rest != '=') {
            /* The stray word may be a key. */
            warn_at(loader, line.place,
                    "%s: '%s' is ignored: write ATTRIBUTE=value, and quote a value with blanks",
                    header, line.scope == SCOPE_CLIENT ? "..." : head.name);
            continue;
        }
        char *value = skip_blanks(++rest);
        bool empty = value > rest && starts_attribute(value);
        rest = value;
        line.text = empty ? "" : take_value(loader, &rest, BLANKS);
        if (line.text)
            assign_attribute(loader, line, head);
        else
            warn_at(loader, line.place, "%s %s has an unclosed quote; the rest is ignored", header,
                    head.name);
    }
}

static void read_plain(struct loader *loader, struct assignment line, struct head head, char *rest)
{
    line.parameter = alias_resolve(&line.scope, head.name);
    if (!line.parameter) {
        warn_unknown(loader, line.place, SCOPE_GLOBAL, head.name);
        return;
    }
    if (!admit_index(loader, line.place, line.scope, &head))
        return;
    line.index = head.index;
    rest = skip_blanks(rest + (*rest == '='));
    line.text = take_value(loader, &rest, "\n");
    if (line.text)
        assign(loader, line);
    else
        warn_at(loader, line.place, "%s has an unclosed quote, and is ignored", head.name);
}

static enum scope scope_of_header(const char *name)
{
    for (enum scope scope = 0; scope < SCOPES; scope++)
        if (scope_header(scope) && strcasecmp(scope_header(scope), name) == 0)
            return scope;
    return SCOPE_GLOBAL;
}

void statement_read(struct loader *loader, struct source_place place, char *line)
{
    struct head head;
    if (!take_head(loader, &line, &head)) {
        warn_at(loader, place, "%s has a [ with no ], and is ignored", head.name);
        return;
    }
    struct assignment assignment = {
        .scope = scope_of_header(head.name), .place = place, .user = ""};
    if (assignment.scope == SCOPE_GLOBAL) {
        read_plain(loader, assignment, head, line);
        return;
    }

    struct head detached; /* as in "USERCFG [ann]" */
    if (!head.index && *line == '[' && take_head(loader, &line, &detached))
        head.index = detached.index;
    if (!admit_index(loader, place, assignment.scope, &head))
        return;
    assignment.index = head.index;
    read_attributes(loader, assignment, line);
}
