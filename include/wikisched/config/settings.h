/* settings.h - the part of wikisched.conf that is not scheduling policy.
 *
 * Lists are comma-separated. A text is NULL only where that is stated. Relative paths have been
 * resolved. */
#ifndef WIKISCHED_CONFIG_SETTINGS_H
#define WIKISCHED_CONFIG_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum server_mode {
    MODE_NORMAL,
    MODE_TEST, /* plans and answers, and changes nothing in Slurm */
};

enum rm_auth {
    RM_AUTH_MUNGE,
    RM_AUTH_CHECKSUM,
    RM_AUTH_NONE,
};

enum rm_suspend {
    RM_SUSPEND_AUTO,
    RM_SUSPEND_WIKI,
    RM_SUSPEND_SCONTROL,
};

/* RMCFG: the one resource manager in use. */
struct rm_settings {
    const char *name;
    const char *host;          /* HOST */
    const char *backup_host;   /* BACKUPHOST, on the same port; or NULL */
    uint32_t port;             /* PORT */
    const char *event_address; /* EHOST: where the event port listens; loopback by default */
    uint32_t event_port;       /* EPORT; 0: do not listen */
    int64_t timeout_seconds;   /* TIMEOUT, at least 1 */
    enum rm_auth auth;         /* AUTHTYPE; by default CHECKSUM if there is a key, else MUNGE */
    const char *key;           /* CLIENTCFG[RM:name] CSKEY as written; or NULL */
    enum rm_suspend suspend;   /* SUSPEND */
    const char *scontrol;      /* SCONTROL: the program, looked up in PATH if it has no slash */
    const char *slurm_user;    /* SLURMUSER: whom the bridge runs as; or NULL if not given */
};

enum {
    ADMIN_LEVELS = 3
};

/* ADMIN1 to ADMIN3, and ADMINCFG. Either list may be empty; the user ALL stands for everyone. */
struct admin_list {
    const char *users, *groups;
};

struct settings {
    const char *server_host; /* SERVERHOST: the control port's address */
    uint32_t server_port;
    const char *standby_host; /* STANDBYHOST: the same for `wikisched --standby`; or NULL */
    uint32_t standby_port;
    const char *server_user; /* SERVERUSER: whom the daemon runs as; by default the first ADMIN1 */
    enum server_mode mode;
    struct admin_list admins[ADMIN_LEVELS]; /* [0] is ADMIN1, which is root by default */
    int64_t client_timeout_seconds;         /* CLIENTTIMEOUT, at least 1 */
    const char *munge_socket;               /* or NULL for libmunge's own default */

    struct rm_settings rm;
    int64_t poll_seconds; /* RMPOLLINTERVAL, at least 1 */

    const char *state_dir;
    int64_t checkpoint_seconds; /* CHECKPOINTINTERVAL: how often usage is saved; at least 1 */

    const char *log_file;  /* or NULL for standard error */
    uint32_t log_level;    /* 0 to 9 */
    int64_t log_max_bytes; /* 0: never rotated */
    uint32_t log_roll_depth;

    int64_t defer_seconds; /* DEFERTIME; 0: no deferral */
    uint32_t defer_start_count, defer_count;
    int64_t max_overrun_seconds; /* JOBMAXOVERRUN; negative: never cancel */

    const char *metrics_host; /* METRICSHOST; loopback by default */
    uint32_t metrics_port;    /* METRICSPORT; 0: off */

    uint32_t notes_per_minute; /* JOBNOTERATE: changes to what squeue shows; 0: none */
};

/* Looks up a user's name, or reads a number. Returns false if there is no such user. */
bool settings_user_id(const char *user, uid_t *uid);

#endif
