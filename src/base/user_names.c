#include <wikisched/base/user_names.h>

#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <uthash.h>

#include <wikisched/base/alloc.h>

enum {
    ENTRY_BYTES = 1 << 20, /* a group's entry lists all its members */
    RETRY_SECONDS = 30,
};

struct known_name {
    uint32_t id;
    int64_t looked_up;
    bool was_found; /* by the last look-up */
    char *text;
    UT_hash_handle hh;
};

/* NULL if there is no answer. */
static char *look_up(uint32_t id, bool is_group)
{
    char *buffer = xrealloc(NULL, ENTRY_BYTES, 1);
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    if (is_group)
        getgrgid_r(id, &group, buffer, ENTRY_BYTES, &found_group);
    else
        getpwuid_r(id, &user, buffer, ENTRY_BYTES, &found_user);
    char *name = found_user ? xstrdup(user.pw_name) : found_group ? xstrdup(group.gr_name) : NULL;
    free(buffer);
    return name;
}

static const char *name_of(struct user_names *names, uint32_t id, bool is_group, int64_t now)
{
    struct known_name **table = is_group ? &names->groups : &names->users, *name;
    HASH_FIND(hh, *table, &id, sizeof id, name);
    if (name) {
        int64_t age = llabs(now - name->looked_up);
        if (age < names->lifetime_seconds && (name->was_found || age < RETRY_SECONDS))
            return name->text;
    } else {
        name = xcalloc(1, sizeof *name);
        name->id = id;
        name->text = xasprintf("%u", id);
        HASH_ADD(hh, *table, id, sizeof id, name);
    }
    char *found = look_up(id, is_group);
    name->looked_up = now;
    name->was_found = found != NULL;
    if (found) {
        free(name->text);
        name->text = found;
    }
    return name->text;
}

const char *user_name_of(struct user_names *names, uint32_t uid, int64_t now)
{
    return name_of(names, uid, false, now);
}

const char *group_name_of(struct user_names *names, uint32_t gid, int64_t now)
{
    return name_of(names, gid, true, now);
}

static void clear_table(struct known_name **table)
{
    struct known_name *name = *table;
    HASH_CLEAR(hh, *table);
    while (name) {
        struct known_name *next = name->hh.next;
        free(name->text);
        free(name);
        name = next;
    }
}

void user_names_clear(struct user_names *names)
{
    clear_table(&names->users);
    clear_table(&names->groups);
}
