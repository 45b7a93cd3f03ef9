#include <wikisched/config/config.h>

#include <ctype.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>

#include "config/build/build.h"
#include "config/dump.h"
#include "config/no_effect.h"

const char *config_locate(const char *option)
{
    const char *from_environment = getenv("WIKISCHED_CONF");
    if (option)
        return option;
    return from_environment && *from_environment ? from_environment : SYSCONFDIR "/wikisched.conf";
}

static struct loader begin(const char *path)
{
    struct config *config = xcalloc(1, sizeof *config);
    config->private = xcalloc(1, sizeof *config->private);
    config->path = arena_strdup(&config->private->arena, path);
    return (struct loader){.config = config, .arena = &config->private->arena};
}

static struct config *finish(struct loader *loader, const char *folder)
{
    assignments_settle(loader);
    store_defaults(loader, SCOPE_GLOBAL, loader->config);
    store_group(assignments_group(loader, SCOPE_GLOBAL, ""), loader->config);
    build_settings(loader, folder);
    build_policy(loader);
    /* After an error, other settings would wrongly seem to have no effect. */
    if (loader->config->error_count == 0)
        no_effect_warn(loader);
    dump_values(loader);
    dump_flatten(loader);
    diagnostics_publish(loader);
    free(loader->assignments);
    free(loader->diagnostics);
    return loader->config;
}

struct config *config_load(const char *path)
{
    struct loader loader = begin(path);
    source_read_file(&loader, loader.config->path);
    if (loader.assignment_count == 0 && loader.diagnostic_count == 0)
        warn_at(&loader, (struct source_place){.file = loader.config->path},
                "the file sets nothing, so every default is used");
    char *folder = realpath(dirname(arena_strdup(loader.arena, path)), NULL);
    struct config *config = finish(&loader, folder ? folder : ".");
    free(folder);
    return config;
}

struct config *config_parse(const char *name, const char *text)
{
    struct loader loader = begin(name);
    source_read_text(&loader, loader.config->path, text);
    return finish(&loader, ".");
}

struct config *config_parse_saved(const char *name, const char *text)
{
    struct loader loader = begin(name);
    loader.was_accepted = true;
    source_read_text(&loader, loader.config->path, text);
    return finish(&loader, ".");
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    for (uint32_t i = 0; i < config->private->pattern_count; i++)
        regfree(config->private->patterns[i]);
    free(config->private->patterns);
    arena_clear(&config->private->arena);
    free(config->private);
    free(config);
}

void config_print_diagnostics(const struct config *config, bool warnings_too, FILE *out)
{
    for (uint32_t i = 0; i < config->diagnostic_count; i++)
        if (warnings_too || config->diagnostics[i].is_error)
            fprintf(out, "%s\n", config->diagnostics[i].text);
}

bool settings_user_id(const char *user, uid_t *uid)
{
    char *end;
    unsigned long number = strtoul(user, &end, 10);
    if (isdigit((unsigned char)*user) && !*end && number < (uid_t)-1) {
        *uid = (uid_t)number;
        return true;
    }
    char buffer[16384];
    struct passwd entry, *found = NULL;
    if (getpwnam_r(user, &entry, buffer, sizeof buffer, &found) != 0 || !found)
        return false;
    *uid = found->pw_uid;
    return true;
}
