/* dial.h - connect to a host, send some bytes, and perhaps read one frame back. */
#ifndef WIKISCHED_WIKI_NET_DIAL_H
#define WIKISCHED_WIKI_NET_DIAL_H

#include <uv.h>

#include <wikisched/base/text.h>

struct dial_result {
    const char *problem; /* NULL if all went well */
    bool connected;
    char *payload; /* of the reply; the handler frees it */
};

/* Never called from inside dial_start. The dial has ended by then. */
typedef void dial_handler(void *context, const struct dial_result *result);

struct dial;

/* Takes ownership of `bytes`. Its only time-out is `host_timeout_ms`; see wiki_client_settings. */
struct dial *dial_start(uv_loop_t *loop, const char *host, uint16_t port, struct text bytes,
                        bool wants_reply, uint32_t host_timeout_ms, dial_handler *done,
                        void *context);
bool dial_connected(const struct dial *dial);
/* Its handler will not be called. Accepts NULL. */
void dial_cancel(struct dial *dial);

#endif
