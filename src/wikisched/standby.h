/* standby.h - waiting while another daemon is the active one.
 *
 * The wait ends when the other daemon no longer renews its lease in STATEDIR. It also ends when
 * that daemon is cut off from Slurm and this one is not, which only the bridge can tell. */
#ifndef WIKISCHED_DAEMON_STANDBY_H
#define WIKISCHED_DAEMON_STANDBY_H

#include <wikisched/config/config.h>
#include <wikisched/store/lease.h>

enum standby_end {
    STANDBY_TAKES_OVER, /* the lease is held now */
    STANDBY_STOPPED,    /* by a signal */
    STANDBY_FAILED,     /* `error` says why */
};

/* Meanwhile its control port tells clients that this is not the active daemon. */
enum standby_end standby_wait(const struct config *config, struct lease *lease, bool echo_log,
                              struct text *error);

#endif
