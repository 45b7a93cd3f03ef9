/* plugin_channel.h - the bridge's end of its channel to sched_wiki2.so. channel.h has the messages.
 */
#ifndef WIKIBRIDGE_BACKEND_PLUGIN_CHANNEL_H
#define WIKIBRIDGE_BACKEND_PLUGIN_CHANNEL_H

#include "wikibridge/channel/channel.h"
#include "wikibridge/common/job_name.h"

enum {
    /* The plugin tries no start that is older than this. A result is awaited a little longer. */
    PLUGIN_ORDER_LIFETIME_MS = 8000
};

struct plugin_listener {
    void (*on_mode)(enum plugin_mode mode, uint32_t controller_index);
    void (*on_reconfigured)(void);
    void (*on_job_changed)(uint32_t number);
    void (*on_node_state)(const char *name, uint32_t state);
    void (*on_changed)(unsigned load_scope);
    void (*on_priority)(struct channel_reader *report);
    /* Follows the reports that arrived together. */
    void (*on_reports_taken)(void);
};

struct plugin_result {
    enum order_outcome outcome;
    uint32_t reason;
    const char *text, *node;
    struct channel_reader rest; /* what the order adds to these */
};

/* `result` is NULL if none came in time. */
typedef void plugin_result_handler(void *context, const struct plugin_result *result);

/* Takes standard input as the channel. The process ends when slurmctld closes it, so that a new
 * slurmctld finds the port free. */
void plugin_channel_open(struct plugin_listener listener);

/* An order is its kind and then its values. Orders are sent together before the loop next waits. */
void plugin_order(enum channel_kind kind);
void plugin_order_number(uint64_t number);
void plugin_order_text(const char *text);
void plugin_order_job(struct job_name job);
/* Must follow each order that gets a result. */
void plugin_order_await(plugin_result_handler *done, void *context);

#endif
