/* statement.c - one logical line into assignments. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/hostlist.h>

#include "config/parse/aliases.h"
#include "config/parse/restriction.h"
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

static bool is_separator(char character)
{
    return character == ',' || character == ';';
}

/* Whether `text` is a comma or semicolon that is followed by the next attribute, as in
 * "MAXJOB=2, MAXPROC=8". `current` is the attribute whose value is being read, or NULL if unknown.
 *
 * Some values contain both a comma and '=': "USERLIST=ann,bob=" and "RESOURCES=PROCS=2,MEM=9". */
static bool separates_attributes(enum scope scope, const struct parameter *current, char *text)
{
    if (!is_separator(*text) || (current && current->type == &type_key))
        return false;
    char *name = skip_blanks(text + 1);
    size_t length = strcspn(name, BLANKS "[=,;\"'");
    char *equals = name + length;
    if (*equals == '[') {
        equals += 1 + strcspn(equals + 1, "[]");
        equals += *equals == ']';
    }
    equals = skip_blanks(equals);
    if (!length || *equals != '=')
        return false;
    if (current && current->type == &type_access_names && strchr(BLANKS ",:", equals[1]) &&
        name == text + 1)
        return false;
    if (name > text + 1 || (current && current->type != &type_task_size &&
                            current->type != &type_path && current->type != &type_gres_limits))
        return true;
    char *word = xstrndup(name, length);
    bool known = alias_resolve(&scope, word) != NULL;
    free(word);
    return known;
}

/* Takes one value, without its quotes. A plain parameter's value is the rest of the line. An
 * attribute's ends at a space or a separator, but "a, b" is one list. `attribute` is NULL for a
 * plain parameter. Returns NULL if a quote is never closed. */
static const char *take_value(struct loader *loader, char **rest,
                              const struct assignment *attribute)
{

    char *in = *rest, *out = in, quote = '\0';
    for (; *in; in++) {
        bool after_comma = out > *rest && out[-1] == ',' && strchr(BLANKS, *in);
        bool is_within_list = !quote && after_comma && in[1 + strcspn(in + 1, BLANKS "=,;")] != '=';
        if (quote ? *in == quote : *in == '"' || *in == '\'')
            quote = (char)(quote ? '\0' : *in);
        else if (!quote && attribute &&
                 (separates_attributes(attribute->scope, attribute->parameter, in) ||
                  (!is_within_list && strchr(BLANKS, *in))))
            break;
        else if (!is_within_list)
            *out++ = *in;
    }
    const char *value = copy_trimmed(loader, *rest, out);
    *rest = skip_blanks(in);
    return quote ? NULL : value;
}

/* The known name that `name` most likely means, or NULL. */
static const char *closest_name(enum scope scope, const char *name)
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
    const char *text = closest_word(name, names, count);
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

/* Whether an unknown name was probably meant to restrict jobs. `rest` is what follows it. */
static bool unknown_name_restricts(enum scope scope, const char *name, const char *closest,
                                   const char *rest)
{
    if (name_restricts_jobs(scope, name) || (closest && name_restricts_jobs(scope, closest)))
        return true;
    if (scope != SCOPE_GLOBAL)
        return false;
    /* A misspelled header such as USRCFG, or an old form such as SRUSERLIST. */
    return (strchr(rest, '=') && text_restricts_jobs(scope, rest)) ||
           (closest && strcmp(closest, scope_header(SCOPE_STANDING)) == 0) ||
           (strncasecmp(name, "SR", 2) == 0 && closest_name(SCOPE_STANDING, name + 2));
}

static void report_unknown(struct loader *loader, struct source_place place, enum scope scope,
                           const char *name, const char *rest)
{
    /* The search for a similar name is too slow for a huge file of unknown names. */
    if (diagnostics_full(loader) &&
        (loader->config->error_count || !name_restricts_jobs(scope, name)))
        return;
    const char *header = scope_header(scope), *remark;
    const char *label = header ? loader_format(loader, "%s %s", header, name) : name;
    if ((remark = alias_correction(scope, name))) {
        warn_at(loader, place, "%s is ignored, as in Maui (did you mean %s?)", label, remark);
    } else if ((remark = alias_unsupported(scope, name))) {
        warn_at(loader, place, "%s is not supported: %s", label, remark);
    } else if ((remark = home_of(name))) {
        report_unusable(loader, place, name_restricts_jobs(scope, name),
                        "%s is in the wrong place: it is an attribute of %s", label, remark);
    } else if (header && parameter_find(SCOPE_GLOBAL, name)) {
        report_unusable(loader, place, name_restricts_jobs(SCOPE_GLOBAL, name),
                        "%s is in the wrong place: it needs a line of its own", label);
    } else {
        const char *closest = closest_name(scope, name);
        report_unusable(loader, place, unknown_name_restricts(scope, name, closest, rest),
                        "%.200s is unknown%s", label,
                        closest ? loader_format(loader, " (did you mean %s?)", closest) : "");
    }
}

/* Reads a whole number from `least` to `most` and returns it in decimal; NULL if it is not one. */
static const char *small_number(struct loader *loader, const char *text, long least, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    bool valid = isdigit((unsigned char)*text) && !*end && number >= least && number <= most;
    return valid ? loader_format(loader, "%ld", number) : NULL;
}

/* Normalizes the index. Returns NULL, or why the line cannot be used. */
static const char *settle_index(struct loader *loader, enum scope scope, const char **index)
{
    const char *given = *index ? *index : "";
    *index = strcasecmp(given, "DEFAULT") == 0 ? "DEFAULT" : given;
    switch (scope) {
    case SCOPE_GLOBAL:
        *index = "";
        return !*given || strcmp(given, "0") == 0 || strcasecmp(given, "ALL") == 0
                   ? NULL
                   : "one value applies to all partitions, so write it without an index";
    case SCOPE_SYSTEM:
    case SCOPE_SCHED:
        *index = "";
        return NULL;
    case SCOPE_RM:
        return NULL;
    case SCOPE_BUCKET:
        *index = *given ? small_number(loader, given, 0, RESERVATION_BUCKETS - 1) : "0";
        return *index ? NULL : "the index must be a number from 0 to 255";
    case SCOPE_ADMIN:
        *index = small_number(loader, given, 1, ADMIN_LEVELS);
        return *index ? NULL : "the admin level must be 1, 2 or 3";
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

/* Such as DEFUALT, which would be taken for the name of a user who has no jobs. */
static bool is_misspelled_default(const char *index)
{
    const char *right = "DEFAULT";
    return *index == *right && !strpbrk(index, "abcdefghijklmnopqrstuvwxyz0123456789") &&
           strcmp(index, right) != 0 && closest_word(index, &right, 1);
}

static bool admit_index(struct loader *loader, struct source_place place, enum scope scope,
                        struct head *head, bool restricts)
{
    const char *given = head->index ? head->index : "";
    const char *problem = settle_index(loader, scope, &head->index);
    if (!problem && scope == SCOPE_NODE)
        problem = hostlist_each(given, NULL, NULL);
    if (!problem && restricts && scope != SCOPE_STANDING && !loader->was_accepted &&
        is_misspelled_default(given))
        problem = "this name is probably a mistake (did you mean DEFAULT?)";
    if (problem == hostlist_too_many)
        fail_at(loader, place, "%s[%.100s]: %s", head->name, given, problem);
    else if (problem)
        report_unusable(loader, place, restricts, "%s[%.100s]: %s", head->name, given, problem);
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
    const char *port = strcmp(name, "SERVERHOST") == 0    ? "SERVERPORT"
                       : strcmp(name, "STANDBYHOST") == 0 ? "STANDBYPORT"
                       : strcmp(name, "HOST") == 0        ? "PORT"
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
        report_unusable(loader, assignment->place,
                        name_restricts_jobs(assignment->scope, head.name) ||
                            assignment->scope == SCOPE_CLASS,
                        "%s[%s] is unknown: only CLASSCFG's limits take an index, which is [USER] "
                        "or [USER:name]",
                        head.name, head.index);
    return assignment->parameter;
}

static void assign_attribute(struct loader *loader, struct assignment assignment, struct head head)
{
    /* Slurm calls this limit MaxNodes, and sites have written that in maui.cfg. */
    if (strcasecmp(head.name, "MAXNODES") == 0 && parameter_find(assignment.scope, "MAXNODE")) {
        warn_at(loader, assignment.place,
                "%s MAXNODES is read as MAXNODE, which is the name to write",
                scope_header(assignment.scope));
        head.name = "MAXNODE";
    }
    if (head.index) {
        if (resolve_per_user(loader, head, &assignment))
            assign(loader, assignment);
    } else if ((assignment.parameter = alias_resolve(&assignment.scope, head.name))) {
        assign(loader, assignment);
    } else {
        report_unknown(loader, assignment.place, assignment.scope, head.name, "");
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
        if (is_separator(*rest)) {
            rest = skip_blanks(rest + 1);
            continue;
        }
        struct head head;
        if (!take_head(loader, &rest, &head)) {
            report_unusable(loader, line.place, text_restricts_jobs(line.scope, rest),
                            "the end of this %s line has a [ with no ]", header);
            return;
        }
        if (*rest != '=') {
            /* The stray word may be a secret key, so it is not shown for CLIENTCFG. */
            report_unusable(
                loader, line.place, text_restricts_jobs(line.scope, head.name),
                "%s: '%s' has no value: write ATTRIBUTE=value, and quote a value that has spaces",
                header, line.scope == SCOPE_CLIENT ? "..." : head.name);
            continue;
        }
        char *value = skip_blanks(++rest);
        bool empty = value > rest && starts_attribute(value);
        rest = value;
        line.parameter = alias_resolve(&(enum scope){line.scope}, head.name);
        line.text = empty ? "" : take_value(loader, &rest, &line);
        if (line.text)
            assign_attribute(loader, line, head);
        else
            report_unusable(loader, line.place,
                            name_restricts_jobs(line.scope, head.name) ||
                                text_restricts_jobs(line.scope, value),
                            "the line from %s %s to its end has an unclosed quote", header,
                            head.name);
    }
}

static void read_plain(struct loader *loader, struct assignment line, struct head head, char *rest)
{
    line.parameter = alias_resolve(&line.scope, head.name);
    if (!line.parameter) {
        report_unknown(loader, line.place, SCOPE_GLOBAL, head.name, rest);
        return;
    }
    bool restricts = name_restricts_jobs(line.scope, line.parameter->name);
    if (!admit_index(loader, line.place, line.scope, &head, restricts))
        return;
    line.index = head.index;
    rest = skip_blanks(rest + (*rest == '='));
    line.text = take_value(loader, &rest, NULL);
    if (line.text)
        assign(loader, line);
    else
        report_unusable(loader, line.place, restricts, "%s has an unclosed quote", head.name);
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
        report_unusable(loader, place, text_restricts_jobs(scope_of_header(head.name), line),
                        "%s has a [ with no ]", head.name);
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
    if (!admit_index(loader, place, assignment.scope, &head,
                     text_restricts_jobs(assignment.scope, line)))
        return;
    assignment.index = head.index;
    read_attributes(loader, assignment, line);
}
