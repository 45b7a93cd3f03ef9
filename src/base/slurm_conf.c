#include <wikisched/base/slurm_conf.h>

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/text_file.h>

#define BLANKS " \t"

struct reader {
    struct slurm_conf *conf;
    struct text *error;
    size_t bytes;
    uint32_t files, depth;
};

__attribute__((format(printf, 4, 5))) static bool refuse(struct reader *reader, const char *file,
                                                         uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_located(reader->error, file, line, format, arguments);
    va_end(arguments);
    return false;
}

/* Adds the line up to its comment. A backslash protects the next character, or at the end asks for
 * the next line, which is when this returns true. */
static bool add_line(struct text *statement, const char *line)
{
    for (;;) {
        size_t length = strcspn(line, "#\\");
        text_add_bytes(statement, line, length);
        line += length;
        if (*line++ != '\\')
            return false;
        char next = line[strspn(line, BLANKS)];
        if (next == '\0' || (next == '#' && *line != '#'))
            return true;
        text_add_bytes(statement, line++, 1);
    }
}

static bool take_pair(char **text, struct slurm_pair *pair)
{
    char *key = *text + strspn(*text, BLANKS), *key_end = key + strcspn(key, BLANKS "=");
    char *value = key_end + strspn(key_end, BLANKS);
    if (key == key_end || *value++ != '=')
        return false;
    value += strspn(value, BLANKS);
    bool quoted = *value == '"';
    char *value_end = value + quoted + strcspn(value + quoted, quoted ? "\"" : BLANKS);
    *text = value_end + (*value_end != '\0');
    *key_end = *value_end = '\0';
    *pair = (struct slurm_pair){key, value + quoted};
    return true;
}

static void add_pairs(struct slurm_conf *conf, struct slurm_line line, const char *statement)
{
    char *rest = arena_strdup(&conf->arena, statement);
    struct slurm_pair *pairs = NULL, pair;
    while (take_pair(&rest, &pair))
        *APPEND(pairs, line.pair_count) = pair;
    if (!pairs)
        return;
    line.pairs = arena_copy(&conf->arena, pairs, line.pair_count, sizeof *pairs);
    line.rest = trimmed(rest);
    *APPEND(conf->lines, conf->line_count) = line;
    free(pairs);
}

/* In the name, %c stands for ClusterName in lower case. */
static const char *included_path(struct slurm_conf *conf, const char *includer, const char *name)
{
    const char *cluster = strstr(name, "%c") ? slurm_conf_setting(conf, "ClusterName") : "";
    struct text expanded = {0};
    for (; *name && expanded.length < PATH_MAX; name++) {
        if (strncmp(name, "%c", 2) != 0) {
            text_add_bytes(&expanded, name, 1);
            continue;
        }
        for (const char *letter = cluster; *letter; letter++)
            text_addf(&expanded, "%c", tolower((unsigned char)*letter));
        name++;
    }
    char *relative = text_take(&expanded), *path = path_beside(includer, relative);
    const char *kept = arena_strdup(&conf->arena, path);
    free(relative);
    free(path);
    return kept;
}

static bool read_file(struct reader *reader, const char *path);

static bool read_statement(struct reader *reader, struct slurm_line line, char *statement)
{
    const size_t length = strlen("Include");
    if (strncasecmp(statement, "Include", length) != 0 ||
        !isblank((unsigned char)statement[length])) {
        add_pairs(reader->conf, line, statement);
        return true;
    }
    if (reader->depth == SLURM_CONF_DEEPEST_INCLUDE || ++reader->files == SLURM_CONF_MOST_FILES)
        return refuse(reader, line.file, line.number,
                      "more than %d files, or %d levels, are included", SLURM_CONF_MOST_FILES,
                      SLURM_CONF_DEEPEST_INCLUDE);
    reader->depth++;
    bool read =
        read_file(reader, included_path(reader->conf, line.file, trimmed(statement + length)));
    reader->depth--;
    return read;
}

static bool read_lines(struct reader *reader, const char *path, char *rest)
{
    struct text statement = {0};
    struct slurm_line first = {.file = path};
    bool read = true;
    char *line;
    for (uint32_t number = 1; read && (line = text_file_next_line(&rest)); number++) {
        if (statement.length == 0)
            first.number = number;
        else if (statement.data[statement.length - 1] == ',')
            line += strspn(line, BLANKS); /* a list goes on without a gap */
        if (add_line(&statement, line) && *rest)
            continue;
        read = read_statement(reader, first, trimmed(statement.data));
        statement.length = 0;
    }
    free(statement.data);
    return read;
}

static bool read_file(struct reader *reader, const char *path)
{
    char *content = text_file_read(path, SLURM_CONF_MOST_BYTES - reader->bytes);
    if (!content && errno == EFBIG)
        return refuse(reader, path, 0, "the configuration is larger than %d MB",
                      SLURM_CONF_MOST_BYTES >> 20);
    if (!content)
        return refuse(reader, path, 0, "%s", text_file_problem(errno));
    reader->bytes += strlen(content);
    bool read = read_lines(reader, path, content);
    free(content);
    return read;
}

bool slurm_conf_read(struct slurm_conf *conf, const char *path, struct text *error)
{
    *conf = (struct slurm_conf){0};
    struct reader reader = {.conf = conf, .error = error};
    return read_file(&reader, arena_strdup(&conf->arena, path));
}

void slurm_conf_clear(struct slurm_conf *conf)
{
    free(conf->lines);
    arena_clear(&conf->arena);
    *conf = (struct slurm_conf){0};
}

static bool describes_nodes(const struct slurm_line *line)
{
    static const char *const keys[] = {"NodeName", "PartitionName", "NodeSet", "DownNodes",
                                       "FrontendName"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(line->pairs[0].key, keys[i]) == 0)
            return true;
    return false;
}

const char *slurm_conf_setting(const struct slurm_conf *conf, const char *key)
{
    for (uint32_t i = conf->line_count; i-- > 0;) {
        const struct slurm_line *line = &conf->lines[i];
        for (uint32_t j = line->pair_count; j-- > 0;)
            if (strcasecmp(line->pairs[j].key, key) == 0 && !describes_nodes(line))
                return line->pairs[j].value;
    }
    return "";
}
