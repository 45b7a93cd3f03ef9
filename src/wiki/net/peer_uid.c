#include "wiki/net/peer_uid.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

union end {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void copy_address(void *to, const union end *end)
{
    if (end->any.sa_family == AF_INET)
        memcpy(to, &end->v4.sin_addr, sizeof end->v4.sin_addr);
    else
        memcpy(to, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
}

/* Asks the kernel who has the other end; see sock_diag(7). */
static bool find_owner(const union end *peer, const union end *own, uid_t *uid)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        .header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
        .body = {.sdiag_family = (uint8_t)peer->any.sa_family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .id = {.idiag_sport = peer->v4.sin_port, /* at the same place in both families */
                        .idiag_dport = own->v4.sin_port,
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    copy_address(request.body.id.idiag_src, peer);
    copy_address(request.body.id.idiag_dst, own);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};

    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return false;
    bool answered = send(kernel, &request, sizeof request, 0) == sizeof request &&
                    recv(kernel, &reply, sizeof reply, 0) == sizeof reply;
    close(kernel);
    *uid = reply.body.idiag_uid;
    /* A socket that has been closed is said to be root's, and for a caller from another host the
     * kernel may find whoever listens here on its port. */
    return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && reply.body.idiag_inode &&
           reply.body.idiag_state != TCP_LISTEN;
}

struct peer_uid peer_uid_of(const uv_tcp_t *connection)
{
    struct peer_uid origin = {.uid = (uid_t)-1};
    union end peer, own;
    int peer_length = sizeof peer, own_length = sizeof own;
    uid_t uid;
    if (uv_tcp_getpeername(connection, &peer.any, &peer_length) != 0 ||
        uv_tcp_getsockname(connection, &own.any, &own_length) != 0)
        return origin;
    if (find_owner(&peer, &own, &uid))
        origin.uid = uid;
    else
        copy_address(&origin.address, &peer);
    return origin;
}
