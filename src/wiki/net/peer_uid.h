/* peer_uid.h - where a connection comes from, as far as can be told before anything is read.
 *
 * It grants nothing, and serves only to share a port fairly. */
#ifndef WIKISCHED_WIKI_NET_PEER_UID_H
#define WIKISCHED_WIKI_NET_PEER_UID_H

#include <uv.h>

struct peer_uid {
    uid_t uid;               /* of a caller on this host; otherwise (uid_t)-1 */
    struct in6_addr address; /* of any other; for IPv4, in its first bytes */
};

struct peer_uid peer_uid_of(const uv_tcp_t *connection);

#endif
