#include "parent.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

static struct {
    bool attached;
    uv_poll_t poll;
    parent_handler *handler;
} parent;

void parent_attach(void)
{
    parent.attached = true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void on_readable(__attribute__((unused)) uv_poll_t *poll, int status,
                        __attribute__((unused)) int events)
{
    static const char messages[] = {TO_BRIDGE_SUBMITTED, TO_BRIDGE_MODIFIED,
                                    TO_BRIDGE_RECONFIGURED};
    char bytes[4096];
    ssize_t count = status < 0 ? 0 : recv(STDIN_FILENO, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        _exit(0);
    for (size_t i = 0; count > 0 && i < sizeof messages; i++) {
        if (memchr(bytes, messages[i], (size_t)count))
            parent.handler((enum channel_message)messages[i]);
    }
}

void parent_listen(parent_handler *handler)
{
    parent.handler = handler;
    if (parent.attached && uv_poll_init(uv_default_loop(), &parent.poll, STDIN_FILENO) == 0)
        uv_poll_start(&parent.poll, UV_READABLE, on_readable);
}

void parent_tell(enum channel_message message)
{
    char byte = (char)message;
    if (parent.attached)
        send(STDIN_FILENO, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}
