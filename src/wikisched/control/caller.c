#include "wikisched/control/caller.h"

#include <grp.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

static char *group_names(struct user_names *known, const char *user, gid_t primary)
{
    int count = 0;
    getgrouplist(user, primary, NULL, &count);
    gid_t *ids = xcalloc((size_t)count, sizeof *ids);
    if (getgrouplist(user, primary, ids, &count) < 0)
        count = 0;

    struct text names = {0};
    for (int i = 0; i < count; i++)
        text_addf(&names, "%s%s", i ? "," : "", group_name_of(known, ids[i], 0));
    free(ids);
    return text_take(&names);
}

void caller_look_up(struct caller *caller, struct user_names *known)
{
    caller->name = xstrdup(user_name_of(known, caller->uid, 0));
    caller->groups = group_names(known, caller->name, caller->gid);
}

void caller_clear(struct caller *caller)
{
    free(caller->name);
    free(caller->groups);
    caller->name = caller->groups = NULL;
}

bool caller_in_any_group(const struct caller *caller, const char *groups)
{
    char *own = xstrdup(caller->groups), *rest = own;
    bool found = false;
    for (const char *group; !found && (group = strsep(&rest, ","));)
        found = *group && list_contains(groups, group);
    free(own);
    return found;
}

static bool is_listed(const struct caller *caller, const struct admin_list *list)
{
    char *number = xasprintf("%u", caller->uid);
    bool listed = list_contains(list->users, caller->name) || list_contains(list->users, number) ||
                  list_contains(list->users, "ALL") || caller_in_any_group(caller, list->groups);
    free(number);
    return listed;
}

enum role caller_role(const struct caller *caller, const struct settings *settings)
{
    static const enum role roles[ADMIN_LEVELS] = {ROLE_MANAGER, ROLE_OPERATOR, ROLE_OBSERVER};
    for (int level = 0; level < ADMIN_LEVELS; level++)
        if (is_listed(caller, &settings->admins[level]))
            return roles[level];
    return ROLE_USER;
}

const char *role_holders(enum role role)
{
    static const char *const holders[] = {
        [ROLE_USER] = "anyone",
        [ROLE_OBSERVER] = "ADMIN1, ADMIN2 or ADMIN3",
        [ROLE_OPERATOR] = "ADMIN1 or ADMIN2",
        [ROLE_MANAGER] = "ADMIN1",
    };
    return holders[role];
}
