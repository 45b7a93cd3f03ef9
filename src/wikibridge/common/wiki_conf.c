#include "wikibridge/common/wiki_conf.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/text_file.h>

enum {
    DEFAULT_PORT = 7321,
    DEFAULT_EVENT_PORT = 15017,
    DEFAULT_FALLBACK_SECONDS = 120,
    LONGEST_FILE = 1 << 20,
};

static const char blanks[] = " \t";

static const struct conf_key {
    const char *name;
    enum {
        TEXT,
        NUMBER,
        CHOICE
    } type;
    size_t offset;
    uint32_t least, most;
    const char *no, *yes;
} keys[] = {
#define FIELD(name) .offset = offsetof(struct wiki_conf, name)
    {"AuthKey", TEXT, FIELD(auth_key)},
    {"AuthUsers", TEXT, FIELD(auth_users)},
    {"BindAddress", TEXT, FIELD(bind_address)},
    {"EHost", TEXT, FIELD(event_host)},
    {"EHostBackup", TEXT, FIELD(backup_event_host)},
    {"EPort", NUMBER, FIELD(event_port), .most = UINT16_MAX},
    {"ExcludePartitions", TEXT, FIELD(excluded_partitions)},
    {"FallbackAfter", NUMBER, FIELD(fallback_seconds), .most = INT32_MAX},
    {"HidePartitionJobs", TEXT, FIELD(partitions_hiding_jobs)},
    {"HidePartitionNodes", TEXT, FIELD(partitions_hiding_nodes)},
    {"HostFormat", NUMBER, FIELD(host_format), .most = 2},
    {"JobAggregationTime", NUMBER, FIELD(aggregation_seconds), .most = UINT16_MAX},
    {"JobPriority", CHOICE, FIELD(slurm_starts_jobs), .no = "hold", .yes = "run"},
    {"Port", NUMBER, FIELD(port), .least = 1, .most = UINT16_MAX},
#undef FIELD
};

struct conf_parser {
    struct wiki_conf *conf;
    const char *path;
    unsigned line;
};

__attribute__((format(printf, 2, 3))) static const char *finding(const struct conf_parser *parser,
                                                                 const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_located(&text, parser->path, parser->line, format, arguments);
    va_end(arguments);
    const char *kept = arena_strdup(&parser->conf->arena, text.data);
    free(text.data);
    return kept;
}

static void warn_of_unknown_key(const struct conf_parser *parser, const char *name)
{
    const char *names[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        names[i] = keys[i].name;
    const char *likely = closest_word(name, names, COUNT_OF(names));
    const char *warning = likely ? finding(parser, "unknown setting %s; is it %s?", name, likely)
                                 : finding(parser, "unknown setting %s", name);
    *APPEND(parser->conf->warnings, parser->conf->warning_count) = warning;
}

/* This and its callers return NULL, or what is wrong. */
static const char *assign(const struct conf_parser *parser, const struct conf_key *key,
                          const char *value)
{
    void *field = (char *)parser->conf + key->offset;
    if (key->type == TEXT) {
        *(const char **)field = value;
    } else if (key->type == CHOICE) {
        if (strcasecmp(value, key->no) != 0 && strcasecmp(value, key->yes) != 0)
            return finding(parser, "%s must be %s or %s, not '%s'", key->name, key->no, key->yes,
                           value);
        *(bool *)field = !strcasecmp(value, key->yes);
    } else {
        char *end;
        long long number = strtoll(value, &end, 10);
        if (end == value || *end || number < key->least || number > key->most)
            return finding(parser, "%s must be a number from %u to %u, not '%s'", key->name,
                           key->least, key->most, value);
        *(uint32_t *)field = (uint32_t)number;
    }
    return NULL;
}

static const char *apply(const struct conf_parser *parser, const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!strcasecmp(name, keys[i].name))
            return assign(parser, &keys[i], value);
    }
    warn_of_unknown_key(parser, name);
    return NULL;
}

/* A value is quoted, or ends at a blank that is not beside a comma. */
static const char *take_value(struct arena *arena, const char **cursor)
{
    const char *from = *cursor;
    if (*from == '"') {
        size_t length = strcspn(++from, "\"");
        *cursor = from + length + (from[length] == '"');
        return arena_strndup(arena, from, length);
    }
    struct text value = {0};
    do {
        size_t length = strcspn(from, blanks);
        text_add_bytes(&value, from, length);
        from += length + strspn(from + length, blanks);
    } while (*from && (*from == ',' || value.data[value.length - 1] == ','));
    *cursor = from;
    const char *kept = arena_strndup(arena, value.length ? value.data : "", value.length);
    free(value.data);
    return kept;
}

/* As in slurm.conf, a line may hold several settings. */
static const char *parse_line(const struct conf_parser *parser, const char *line)
{
    struct arena *arena = &parser->conf->arena;
    while (*(line += strspn(line, blanks))) {
        size_t length = strcspn(line, "= \t");
        const char *name = arena_strndup(arena, line, length);
        line += length + strspn(line + length, blanks);
        if (*line != '=')
            return finding(parser, "expected NAME=VALUE, not '%s'", name);
        line += 1 + strspn(line + 1, blanks);
        const char *error = apply(parser, name, take_value(arena, &line));
        if (error)
            return error;
    }
    return NULL;
}

struct wiki_conf *wiki_conf_parse(const char *path, const char *text)
{
    struct wiki_conf *conf = xcalloc(1, sizeof *conf);
    struct conf_parser parser = {conf, path, 0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].type == TEXT)
            (void)assign(&parser, &keys[i], "");
    }
    conf->event_host = "127.0.0.1";
    conf->auth_users = DEFAULT_AUTH_USER;
    conf->port = DEFAULT_PORT;
    conf->event_port = DEFAULT_EVENT_PORT;
    conf->fallback_seconds = DEFAULT_FALLBACK_SECONDS;
    conf->source = arena_strdup(&conf->arena, text);

    char *rest = arena_strdup(&conf->arena, text);
    for (char *line; !conf->error && (line = text_file_next_line(&rest));) {
        line[strcspn(line, "#")] = '\0';
        parser.line++;
        conf->error = parse_line(&parser, line);
    }
    return conf;
}

struct wiki_conf *wiki_conf_load(const char *path, bool required)
{
    char *text = text_file_read(path, LONGEST_FILE);
    int error = text || (errno == ENOENT && !required) ? 0 : errno;
    struct wiki_conf *conf = wiki_conf_parse(path, text ? text : "");
    if (error)
        conf->error = finding(&(struct conf_parser){conf, path, 0}, "%s", text_file_problem(error));
    free(text);
    return conf;
}

void wiki_conf_destroy(struct wiki_conf *conf)
{
    if (!conf)
        return;
    free(conf->warnings);
    arena_clear(&conf->arena);
    free(conf);
}

bool list_covers(const char *list, const char *items)
{
    if (!*list || !items || !*items)
        return false;
    char *copy = xstrdup(items), *rest = copy;
    bool covered = true;
    while (rest && covered)
        covered = list_contains(list, strsep(&rest, ","));
    free(copy);
    return covered;
}
