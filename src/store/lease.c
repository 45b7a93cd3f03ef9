#include <wikisched/store/lease.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>

#define LINK_PREFIX "lease."
#define STANDBY_LOCK "standby.lock"
#define LAST_TERM (INT64_MAX - 1)

enum {
    FIRST_PATIENCE_MS = 5000,
    CONFIRMED_MS = 1500,
    LONGEST_HOLDER = HOST_NAME_MAX + 32,
};

struct lease {
    char *folder;
    char name[LONGEST_HOLDER];
    bool is_standby;
    int lock;

    int64_t term;
    bool is_held, was_renewed, has_rival;
    int64_t confirmed_ms;

    int64_t patience_ms;
    int64_t highest_seen_term;
    int64_t seen_term, first_seen_ms, touch_seen_ms;
    struct statx_timestamp seen_touch;
    char seen_holder[LONGEST_HOLDER];
};

struct link_path {
    char text[PATH_MAX];
};

static int64_t steady_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct link_path path_of(const struct lease *lease, int64_t term)
{
    struct link_path path;
    snprintf(path.text, sizeof path.text, "%s/" LINK_PREFIX "%lld", lease->folder, (long long)term);
    return path;
}

static void read_holder(const struct lease *lease, int64_t term, char holder[LONGEST_HOLDER])
{
    ssize_t length = readlink(path_of(lease, term).text, holder, LONGEST_HOLDER - 1);
    holder[MAX(length, 0)] = '\0';
}

/* The highest term that is less than `limit`, or 0. NFS reads a folder afresh when it is opened,
 * whereas it may answer a look-up of one name from its cache. */
static int64_t highest_term(const struct lease *lease, int64_t limit)
{
    int64_t highest = 0;
    DIR *folder = opendir(lease->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, LINK_PREFIX, strlen(LINK_PREFIX)) != 0)
            continue;
        const char *digits = entry->d_name + strlen(LINK_PREFIX);
        char *end;
        int64_t term = strtoll(digits, &end, 10);
        /* A name such as lease.07 is no link of ours, and could never be removed by its number. */
        if (*digits >= '1' && *digits <= '9' && !*end && term < limit)
            highest = MAX(highest, term);
    }
    if (folder)
        closedir(folder);
    return highest;
}

struct lease *lease_open(const char *folder, bool is_standby, struct text *error)
{
    struct lease *lease = xcalloc(1, sizeof *lease);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    snprintf(lease->name, sizeof lease->name, "%s on %s", is_standby ? "standby" : "primary", host);
    lease->folder = xstrdup(folder);
    lease->is_standby = is_standby;
    lease->patience_ms = FIRST_PATIENCE_MS;
    lease->seen_term = -1;

    char *standby_lock = xasprintf("%s/" STANDBY_LOCK, folder);
    lease->lock = is_standby ? open(standby_lock, O_RDWR | O_CREAT | O_CLOEXEC, 0640)
                             : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(standby_lock);
    if (lease->lock >= 0 && flock(lease->lock, LOCK_EX | LOCK_NB) == 0 && access(folder, W_OK) == 0)
        return lease;
    if (errno == EWOULDBLOCK)
        text_addf(error, "another wikisched%s is already running on STATEDIR %s",
                  is_standby ? " --standby" : "", folder);
    else
        text_addf(error, "cannot use STATEDIR %s: %s", folder, strerror(errno));
    lease_close(lease);
    return NULL;
}

/* A link with the time 0 was given up. */
void lease_close(struct lease *lease)
{
    if (!lease)
        return;
    if (lease->is_held)
        utimensat(AT_FDCWD, path_of(lease, lease->term).text, (struct timespec[2]){0},
                  AT_SYMLINK_NOFOLLOW);
    if (lease->lock >= 0)
        close(lease->lock);
    free(lease->folder);
    free(lease);
}

const char *lease_folder(const struct lease *lease)
{
    return lease->folder;
}

bool lease_is_standby(const struct lease *lease)
{
    return lease->is_standby;
}

int64_t lease_term(const struct lease *lease)
{
    return lease->term;
}

struct lease_sighting lease_watch(struct lease *lease)
{
    int64_t now_ms = steady_ms(), term = highest_term(lease, LAST_TERM + 1);
    struct statx link = {0};
    bool exists = term && statx(AT_FDCWD, path_of(lease, term).text,
                                AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_MTIME, &link) == 0;
    if (term != lease->seen_term)
        lease->first_seen_ms = now_ms;
    if (term != lease->seen_term || link.stx_mtime.tv_sec != lease->seen_touch.tv_sec ||
        link.stx_mtime.tv_nsec != lease->seen_touch.tv_nsec)
        lease->touch_seen_ms = now_ms;
    lease->seen_term = term;
    lease->highest_seen_term = MAX(lease->highest_seen_term, term);
    lease->seen_touch = link.stx_mtime;
    read_holder(lease, term, lease->seen_holder);

    /* The lock shows that an earlier holder of our own name has ended. A standby does not hurry to
     * take a lease that was given up, so the primary can be restarted and keep it. A link that has
     * vanished was deleted by someone, and its holder is about to make it again. */
    bool is_ours = strcmp(lease->seen_holder, lease->name) == 0;
    bool is_given_up = !lease->highest_seen_term || (exists && link.stx_mtime.tv_sec == 0);
    return (struct lease_sighting){
        .term = term,
        .holder = lease->seen_holder,
        .watched_ms = now_ms - lease->first_seen_ms,
        .is_vacant = is_ours || (is_given_up && !lease->is_standby) ||
                     now_ms - lease->touch_seen_ms >= lease->patience_ms,
    };
}

static bool find_rival(const struct lease *lease)
{
    for (int64_t term = lease->term; (term = highest_term(lease, term));) {
        char holder[LONGEST_HOLDER];
        read_holder(lease, term, holder);
        if (strcmp(holder, lease->name) != 0)
            return true;
    }
    return false;
}

/* The first term is the time, so that a new STATEDIR is ahead of the term that the bridge knows. */
bool lease_take(struct lease *lease, int64_t least)
{
    int64_t last = MAX(lease->highest_seen_term, lease->term);
    int64_t term = MAX(last > 0 ? last : time(NULL), least);
    if (term >= LAST_TERM) {
        errno = ERANGE;
        return false;
    }
    term++;
    if (symlink(lease->name, path_of(lease, term).text) != 0) {
        /* A full disk must not stop a daemon that takes the lease from nobody else. */
        bool is_ours = strcmp(lease->seen_holder, lease->name) == 0;
        if ((errno != ENOSPC && errno != EDQUOT) || least || (last && !is_ours))
            return false;
        if (is_ours)
            term = last;
    }
    lease->term = term;
    lease->is_held = true;
    lease->was_renewed = false;
    lease->has_rival = find_rival(lease);
    lease_confirm(lease);
    errno = EEXIST;
    return lease->is_held;
}

bool lease_confirm(struct lease *lease)
{
    int64_t now_ms = steady_ms();
    if (!lease->is_held || highest_term(lease, LAST_TERM + 1) <= lease->term) {
        lease->confirmed_ms = now_ms;
        return lease->is_held;
    }
    /* If starting takes longer than the patience, two daemons would depose each other for ever. */
    if (!lease->was_renewed)
        lease->patience_ms *= 2;
    lease->is_held = false;
    return false;
}

bool lease_is_held(struct lease *lease)
{
    return steady_ms() - lease->confirmed_ms < CONFIRMED_MS ? lease->is_held : lease_confirm(lease);
}

bool lease_renew(struct lease *lease)
{
    if (!lease_confirm(lease))
        return false;
    lease->was_renewed = true;
    lease->patience_ms = FIRST_PATIENCE_MS;
    struct link_path path = path_of(lease, lease->term);
    if (utimensat(AT_FDCWD, path.text, NULL, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT)
        return true;
    /* Somebody has deleted it. */
    return symlink(lease->name, path.text) == 0 || lease_confirm(lease);
}

bool lease_has_rival(const struct lease *lease)
{
    return lease->has_rival;
}

void lease_forget_rivals(struct lease *lease)
{
    for (int64_t term = lease->term; (term = highest_term(lease, term));)
        unlink(path_of(lease, term).text);
    lease->has_rival = false;
}
