#include "slurm_conf.h"

#include <ctype.h>
#include <glob.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

enum {
    MOST_FILES = 200 /* which also ends a circle of includes */
};

#define BLANKS " \t\r\n"

const char *slurm_conf_path(void)
{
    static const char *const places[] = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                                         "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"};
    const char *named = getenv("SLURM_CONF");
    if (named && *named)
        return named;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], F_OK) == 0)
            return places[i];
    return places[0];
}

static char *beside(const char *path, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    return xasprintf("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

char *beside_slurm_conf(const char *name)
{
    return beside(slurm_conf_path(), name);
}

static void add_settings(json_t *settings, char *line)
{
    for (;;) {
        char *key = line + strspn(line, BLANKS), *key_end = key + strcspn(key, "=" BLANKS);
        char *value = key_end + strspn(key_end, BLANKS);
        if (*value++ != '=')
            return;
        value += strspn(value, BLANKS);
        bool quoted = *value == '"';
        char *end = value + quoted + strcspn(value + quoted, quoted ? "\"" : BLANKS);
        line = end + (*end != 0);
        *key_end = *end = 0;
        for (char *letter = key; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (list_contains("nodename,partitionname,downnodes,nodeset,frontendname", key))
            return;
        json_object_set_new(settings, key, json_string(value + quoted));
    }
}

static bool read_file(json_t *settings, const char *path, int *files_left);

static void read_included(json_t *settings, const char *path, char *name, int *files_left)
{
    name += strspn(name, BLANKS);
    name[strcspn(name, BLANKS)] = 0;
    char *pattern = beside(path, name);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_file(settings, found.gl_pathv[i], files_left);
    globfree(&found);
    free(pattern);
}

static bool read_file(json_t *settings, const char *path, int *files_left)
{
    FILE *file = (*files_left)-- > 0 ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    struct text whole = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        size_t length = strcspn(line, "#\r\n");
        bool continues = length && line[length - 1] == '\\';
        text_add_bytes(&whole, line, length - continues);
        if (continues)
            continue;
        char *text = text_take(&whole), *start = text + strspn(text, BLANKS "\xEF\xBB\xBF");
        if (strncasecmp(start, "include", 7) == 0 && isblank((unsigned char)start[7]))
            read_included(settings, path, start + 7, files_left);
        else
            add_settings(settings, start);
        free(text);
    }
    free(whole.data);
    free(line);
    fclose(file);
    return true;
}

json_t *slurm_conf_read(const char *path)
{
    json_t *settings = json_object();
    int files_left = MOST_FILES;
    if (read_file(settings, path, &files_left))
        return settings;
    json_decref(settings);
    return NULL;
}
