/* hostlist.h - lists of node names in Slurm's range notation, with wiki2's counts. */
#ifndef WIKISCHED_BASE_HOSTLIST_H
#define WIKISCHED_BASE_HOSTLIST_H

#include <stddef.h>
#include <stdint.h>

enum {
    HOSTLIST_MOST_HOSTS = 1000000,
    HOSTLIST_LONGEST_NAME = 255,
};

/* The problem of a list that is well formed, but past that limit. */
extern const char hostlist_too_many[];

/* `host` is only valid during the call. */
typedef void hostlist_visitor(void *context, const char *host, uint32_t count);

/* Visits each host of a list such as "a,n[01-03,7]" or "n[1-2]*4:b", in the order written; count
 * is 1 unless the list gives one. The whole list is checked first, without expanding it, so a bad
 * or oversized one causes no visit; `visit` may be NULL to do only that.
 *
 * Returns NULL, or a static string that says what is wrong. */
const char *hostlist_each(const char *list, hostlist_visitor *visit, void *context);

/* How many visits the list would cause, found without expanding it; 0 if it is bad. */
uint64_t hostlist_count(const char *list);

/* The hosts in range notation, in the order given. The caller frees the result. */
char *hostlist_compress(const char *const *hosts, size_t count);

#endif
