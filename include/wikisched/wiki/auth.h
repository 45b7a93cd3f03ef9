/* auth.h - how messages are signed, and whose signature is believed. */
#ifndef WIKISCHED_WIKI_AUTH_H
#define WIKISCHED_WIKI_AUTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A MUNGE signature made for one service is worthless to the other. */
#define WIKI_SERVICE_SLURM "wiki2"
#define WIKI_SERVICE_CONTROL "control"

enum wiki_auth_type {
    WIKI_AUTH_MUNGE,
    WIKI_AUTH_CHECKSUM, /* wiki2's own, which proves nothing about the sender */
    WIKI_AUTH_NONE,
};

/* A client's side. Zeroed, it means MUNGE at its default socket. */
struct wiki_auth {
    enum wiki_auth_type type;
    uint32_t key;             /* for the checksum */
    const char *munge_socket; /* NULL or empty: MUNGE's default */
    /* Who may run the server besides root and this process's user, likeliest first. */
    const uid_t *trusted;
    size_t trusted_count;
};

/* The number that Slurm makes of an AuthKey. */
uint32_t wiki_key_parse(const char *auth_key);

uint64_t wiki_checksum(uint32_t key, const char *text, size_t length);

/* SlurmUser, from the file that $SLURM_CONF names or else from /etc/slurm/slurm.conf; failing
 * those, the user "slurm"; failing that, root. */
uid_t wiki_slurm_user(void);

#endif
