/* lease.h - decides which of the daemons that share a STATEDIR is the active one.
 *
 * A lock cannot decide that, because a frozen daemon keeps its locks, and so does a dead NFS client
 * for a while. The lease is the symbolic link STATEDIR/lease.TERM with the highest TERM. The link's
 * text names its holder, who touches it every second. Another daemon takes the lease by making the
 * next link, which only one can do. No clocks of two hosts are compared.
 *
 * For example, lease.7 has not been touched for five seconds, so the standby makes lease.8. If the
 * holder of lease.7 wakes up, it sees lease.8 and stops. Until then the bridge refuses its orders,
 * because they carry an older term. */
#ifndef WIKISCHED_STORE_LEASE_H
#define WIKISCHED_STORE_LEASE_H

#include <wikisched/base/text.h>

struct lease;

/* Takes no lease yet. A folder may have one standby and one other daemon on each host. Returns
 * NULL, with the cause in `error`, if there is one of this kind already. */
struct lease *lease_open(const char *folder, bool is_standby, struct text *error);
/* Gives the lease up if it is held. Accepts NULL. */
void lease_close(struct lease *lease);

const char *lease_folder(const struct lease *lease);
bool lease_is_standby(const struct lease *lease);

struct lease_sighting {
    int64_t term;       /* 0: there is no lease */
    const char *holder; /* such as "standby on ctl2"; valid until the next call */
    int64_t watched_ms; /* since this term was first seen */
    bool is_vacant;     /* nobody has it, or its holder has not touched it for too long */
};

/* For a daemon that waits. Call it at least once a second. */
struct lease_sighting lease_watch(struct lease *lease);

/* Takes a term above both `least` and the last one seen. Returns false, with errno set, if it
 * cannot; EEXIST means that another daemon was faster. */
bool lease_take(struct lease *lease, int64_t least);
int64_t lease_term(const struct lease *lease);

/* Each returns whether the lease is still held. The holder calls the first once a second. The
 * second reads the folder, and the third does so only if that was last done over a second ago. */
bool lease_renew(struct lease *lease);
bool lease_confirm(struct lease *lease);
bool lease_is_held(struct lease *lease);

/* Whether an earlier holder may still have the state file open. */
bool lease_has_rival(const struct lease *lease);
/* Removes the links of earlier terms, once no earlier holder can reach the state file. */
void lease_forget_rivals(struct lease *lease);

#endif
