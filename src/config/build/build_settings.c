/* build_settings.c - store the assignments in the settings of the daemon and clients. */
#include <string.h>
#include <strings.h>

#include "config/build/build.h"

static bool speaks_wiki(struct assignment_group manager)
{
    const struct assignment *type = group_find(manager, "TYPE");
    return type && strncasecmp(type->text, "WIKI", 4) == 0 &&
           (type->text[4] == '\0' || type->text[4] == ':');
}

static const struct assignment *first_written(struct assignment_group group)
{
    const struct assignment *first = group.first;
    for (uint32_t i = 1; i < group.count; i++)
        if (group.first[i].sequence < first->sequence)
            first = &group.first[i];
    return first;
}

/* The first of type WIKI, or else the first. */
static struct assignment_group choose_manager(const struct loader *loader)
{
    struct assignment_group best = {0};
    for (struct assignment_group next = {0}; assignments_next_group(loader, SCOPE_RM, &next);) {
        bool better = best.count == 0 ||
                      (speaks_wiki(next) != speaks_wiki(best)
                           ? speaks_wiki(next)
                           : first_written(next)->sequence < first_written(best)->sequence);
        if (better)
            best = next;
    }
    return best;
}

static void warn_other_managers(struct loader *loader, const char *chosen)
{
    for (struct assignment_group other = {0}; assignments_next_group(loader, SCOPE_RM, &other);)
        for (uint32_t i = 0; strcmp(other.first->index, chosen) != 0 && i < other.count; i++)
            warn_about(loader, &other.first[i],
                       "has no effect: there is one resource manager, and it is RMCFG[%s]", chosen);
}

static void find_key(struct loader *loader, bool manager_is_named, struct rm_settings *rm)
{
    for (struct assignment_group client = {0};
         assignments_next_group(loader, SCOPE_CLIENT, &client);) {
        const char *name = client.first->index + strlen("RM:");
        if (strcmp(name, rm->name) == 0 || (!manager_is_named && !rm->key))
            store_group(client, rm);
        else
            warn_about(loader, client.first, "has no effect: the resource manager is RMCFG[%s]",
                       rm->name);
    }
}

static void settle_signing(struct loader *loader, struct assignment_group manager,
                           struct rm_settings *rm)
{
    const struct assignment *auth = group_find(manager, "AUTHTYPE");
    if (!auth && rm->key)
        rm->auth = RM_AUTH_CHECKSUM;
    else if (auth && rm->auth == RM_AUTH_NONE)
        warn_about(loader, auth,
                   "requests are not signed, so anyone who can connect to Slurm's wiki port can "
                   "control jobs; use AUTHTYPE=MUNGE with wikibridge");
    else if (auth && rm->auth == RM_AUTH_CHECKSUM && !rm->key)
        warn_about(loader, auth,
                   "CHECKSUM needs a key; add CLIENTCFG[RM:%s] CSKEY= with wiki.conf's AuthKey",
                   rm->name);
}

static void build_resource_manager(struct loader *loader, struct rm_settings *rm)
{
    struct assignment_group manager = choose_manager(loader);
    store_defaults(loader, SCOPE_RM, rm);
    store_group(manager, rm);
    rm->name = manager.count ? manager.first->index : "slurm";
    warn_other_managers(loader, rm->name);

    const struct assignment *type = group_find(manager, "TYPE");
    if (type && !speaks_wiki(manager))
        warn_about(loader, type,
                   "%.80s is not supported: WIKI is used instead, to talk to Slurm at %s port %u",
                   type->text, rm->host, rm->port);
    find_key(loader, manager.count > 0, rm);
    settle_signing(loader, manager, rm);
}

static const char *join_lists(struct loader *loader, const char *first, const char *second)
{
    if (first && second)
        return loader_format(loader, "%s,%s", first, second);
    return first ? first : second ? second : "";
}

static void build_admins(struct loader *loader, struct settings *settings)
{
    for (int level = 0; level < ADMIN_LEVELS; level++) {
        struct admin_list more = {0}, *admins = &settings->admins[level];
        store_group(assignments_group(loader, SCOPE_ADMIN, loader_format(loader, "%d", level + 1)),
                    &more);
        admins->users = join_lists(loader, admins->users, more.users);
        admins->groups = join_lists(loader, NULL, more.groups);
    }
    if (settings->server_user)
        return;
    const char *users = settings->admins[0].users;
    const char *first = arena_strndup(loader->arena, users, strcspn(users, ","));
    settings->server_user = strcmp(first, "ALL") == 0 ? "root" : first;
}

static void resolve_path(struct loader *loader, const char *folder, const char **path)
{
    if (*path && **path != '/')
        *path = loader_format(loader, "%s/%s", folder, *path);
}

void build_settings(struct loader *loader, const char *folder)
{
    struct settings *settings = &loader->config->settings;
    build_resource_manager(loader, &settings->rm);
    build_admins(loader, settings);
    resolve_path(loader, folder, &settings->state_dir);
    resolve_path(loader, folder, &settings->munge_socket);
    if (strchr(settings->rm.scontrol, '/'))
        resolve_path(loader, folder, &settings->rm.scontrol);
    /* The one folder that the daemon can surely write to. */
    resolve_path(loader, settings->state_dir, &settings->log_file);
}
