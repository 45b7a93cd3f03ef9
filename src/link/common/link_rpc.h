/* link_rpc.h - requests to whichever controller is in use, with their replies parsed and logged. */
#ifndef WIKISCHED_LINK_COMMON_LINK_RPC_H
#define WIKISCHED_LINK_COMMON_LINK_RPC_H

#include <wikisched/link/link.h>
#include <wikisched/wiki/client.h>

struct reply {
    enum wiki_failure failure;
    int64_t status;    /* SC, if answered */
    const char *words; /* printable: the error, or Slurm's RESPONSE; never NULL */
    struct wiki_message message;
    int64_t server_time;
};

static inline bool reply_is_success(const struct reply *reply)
{
    return reply->failure == WIKI_ANSWERED && reply->status == WIKI_SC_OK;
}

typedef void reply_handler(void *context, const struct reply *reply);

struct channel;

struct channel *channel_create(uv_loop_t *loop, const struct link_settings *settings);
/* Requests under way end under the old settings. */
void channel_configure(struct channel *channel, const struct link_settings *settings);
/* From now on it logs nothing and calls no handler. Closing implies it. */
void channel_silence(struct channel *channel);
void channel_close(struct channel *channel);

/* Frees `body`. `done` is never called from inside this call. */
void channel_ask(struct channel *channel, char *body, reply_handler *done, void *context);

bool channel_has_backup(const struct channel *channel);
bool channel_on_backup(const struct channel *channel);
void channel_use_backup(struct channel *channel, bool backup);
const char *channel_host(const struct channel *channel);
/* Slurm's clock less ours, as of the last reply. */
int64_t channel_clock_skew(const struct channel *channel);

__attribute__((format(printf, 3, 4))) void
channel_log(const struct channel *channel, enum link_log_level level, const char *format, ...);

#endif
