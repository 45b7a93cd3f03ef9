#include "wikibridge/slurm/user_groups.h"

#include <grp.h>
#include <pwd.h>
#include <uthash.h>

#include <wikisched/base/text.h>
#include <wikisched/base/user_names.h>

enum {
    LIFETIME_SECONDS = 60,
    PASSWD_BUFFER_BYTES = 64 << 10,
};

struct known_user {
    uid_t uid;
    time_t looked_up;
    char *groups;
    UT_hash_handle hh;
};

static struct {
    char *of_partitions, *of_reservations;
    char *named; /* both together; NULL if there are none */
    struct known_user *users;
    struct user_names names;
} known = {.names.lifetime_seconds = LIFETIME_SECONDS};

/* Takes over `groups`. */
static bool follow(char **part, char *groups)
{
    bool changed = strcmp(or_empty(groups), or_empty(*part)) != 0;
    free(*part);
    *part = groups;
    free(known.named);
    known.named = known.of_partitions || known.of_reservations
                      ? xasprintf("%s%s%s", or_empty(known.of_partitions),
                                  known.of_partitions && known.of_reservations ? "," : "",
                                  or_empty(known.of_reservations))
                      : NULL;
    for (struct known_user *user = known.users; changed && user; user = user->hh.next)
        user->looked_up = 0;
    return changed;
}

bool user_groups_follow_reservations(const reserve_info_msg_t *reservations)
{
    struct text named = {0};
    for (size_t i = 0; i < reservations->record_count; i++) {
        const reserve_info_t *reservation = &reservations->reservation_array[i];
        if (reservation->flags & RESERVE_FLAG_MAGNETIC && *or_empty(reservation->groups))
            text_addf(&named, "%s%s", named.length ? "," : "", reservation->groups);
    }
    return follow(&known.of_reservations, named.data);
}

bool user_groups_follow(const struct record_table *partitions)
{
    struct text named = {0};
    for (size_t i = 0; i < partitions->count; i++) {
        const char *groups = partitions->records[i].partition.allow_groups;
        if (*or_empty(groups))
            text_addf(&named, "%s%s", named.length ? "," : "", groups);
    }
    return follow(&known.of_partitions, named.data);
}

/* Returns NULL if the user is not found, as happens while a directory server is down. */
static char *look_up(uid_t uid, time_t now)
{
    char *buffer = xrealloc(NULL, PASSWD_BUFFER_BYTES, 1);
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, buffer, PASSWD_BUFFER_BYTES, &found);
    gid_t *gids = NULL;
    int count = 0;
    while (found && getgrouplist(entry.pw_name, entry.pw_gid, gids, &count) < 0)
        gids = xrealloc(gids, (size_t)count, sizeof *gids);
    struct text groups = {0};
    for (int i = 0; gids && i < count; i++) {
        const char *name = group_name_of(&known.names, gids[i], now);
        if (list_contains(known.named, name))
            text_addf(&groups, "%s%s", groups.length ? "," : "", name);
    }
    free(gids);
    free(buffer);
    return found ? text_take(&groups) : NULL;
}

const char *user_groups_of(uid_t uid, const struct slurm_config *config)
{
    if (!known.named || uid == 0 || uid == config->slurm_user)
        return or_empty(known.named);
    struct known_user *user;
    HASH_FIND(hh, known.users, &uid, sizeof uid, user);
    if (!user) {
        user = xcalloc(1, sizeof *user);
        user->uid = uid;
        HASH_ADD(hh, known.users, uid, sizeof uid, user);
    }
    time_t now = time(NULL);
    if (labs(now - user->looked_up) > LIFETIME_SECONDS) {
        char *groups = look_up(uid, now);
        if (groups) {
            free(user->groups);
            user->groups = groups;
        }
        user->looked_up = now;
    }
    return or_empty(user->groups);
}
