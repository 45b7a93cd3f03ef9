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
    bool is_from_slurm_1_1; /* it has the form "SC=<n>;RESPONSE=<text>" */
};

static inline bool reply_is_success(const struct reply *reply)
{
    return reply->failure == WIKI_ANSWERED && reply->status == WIKI_SC_OK;
}

struct link_hearing hearing_in(const struct reply *reply);

typedef void reply_handler(void *context, const struct reply *reply);

struct link_rpc;

struct link_rpc *link_rpc_create(uv_loop_t *loop, const struct link_settings *settings);
/* Requests under way end under the old settings. */
void link_rpc_configure(struct link_rpc *rpc, const struct link_settings *settings);
/* From now on it logs nothing and calls no handler. Closing implies it. */
void link_rpc_silence(struct link_rpc *rpc);
void link_rpc_close(struct link_rpc *rpc);

/* Frees `body`. `done` is never called from inside this call. */
void link_rpc_ask(struct link_rpc *rpc, char *body, reply_handler *done, void *context);

/* The hosts are RMCFG HOST, then BACKUPHOST, then the controllers that a bridge has named. */
void link_rpc_learn(struct link_rpc *rpc, const char *controllers);
const char *link_rpc_controllers(const struct link_rpc *rpc);
uint32_t link_rpc_host_count(const struct link_rpc *rpc);
bool link_rpc_on_first_host(const struct link_rpc *rpc);
void link_rpc_use_first_host(struct link_rpc *rpc);
/* The first follows the last. */
void link_rpc_use_next_host(struct link_rpc *rpc);
const char *link_rpc_host(const struct link_rpc *rpc);
/* Slurm's clock less ours, as of the last reply. */
int64_t link_rpc_clock_skew(const struct link_rpc *rpc);
struct link_hearing link_rpc_deposer(const struct link_rpc *rpc);

__attribute__((format(printf, 3, 4))) void
link_rpc_log(const struct link_rpc *rpc, enum link_log_level level, const char *format, ...);

#endif
