/* channel.h - what the two plugins inside slurmctld and the bridge outside it agree on. */
#ifndef WIKIBRIDGE_PLUGINS_CHANNEL_H
#define WIKIBRIDGE_PLUGINS_CHANNEL_H

#include <stdbool.h>

/* Every job needs this licence, and a reservation owns the only copy. */
#define GATE_LICENSE "wiki2"

/* As the submit_line of a request from root or SlurmUser: the bridge's own, to be left alone. */
#define BRIDGE_SIGNATURE "wikibridge"
/* The same from another process, so the running bridge has to hear of it. */
#define RELEASE_SIGNATURE BRIDGE_SIGNATURE " --release-all"

/* The bridge's standard input is a socket to sched_wiki2.so. Each byte on it is one message. */
enum channel_message {
    TO_BRIDGE_SUBMITTED = 's',
    TO_BRIDGE_MODIFIED = 'm',
    TO_BRIDGE_RECONFIGURED = 'r',
    TO_PLUGIN_DOZE = 'z', /* until the next wake, since a batch of updates is coming */
    TO_PLUGIN_WAKE = 'w',
    TO_PLUGIN_WAKE_FULL_QUEUE = 'W',
    TO_PLUGIN_ALLOW_CRON = 'C',
    TO_PLUGIN_REFUSE_CRON = 'c',
};

/* The bridge's exit status when it wants to be started again at once. */
enum {
    EXIT_RESTART = 75
};

/* What sched_wiki2.so exports to job_submit_wiki2.so. Neither call blocks. */
struct channel {
    void (*tell)(enum channel_message message);
    bool (*allows_cron)(void);
};

#define CHANNEL_LIBRARY "sched_wiki2.so"
#define CHANNEL_SYMBOL "wiki2_channel"

#endif
