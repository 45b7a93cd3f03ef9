/* bridge_backend.h - the functions of struct link_backend for the bridge. */
#ifndef WIKISCHED_LINK_BRIDGE_BRIDGE_BACKEND_H
#define WIKISCHED_LINK_BRIDGE_BRIDGE_BACKEND_H

#include "link/common/link_private.h"

void bridge_poll_start(struct link *link);
void bridge_poll_free(struct link *link);
void bridge_await_change(struct link *link);
void bridge_send_commands(struct link *link);

#endif
