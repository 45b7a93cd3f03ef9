/* bridge_process.h - keeps wikibridge running, passes its log on to slurmctld's, and carries the
 * channel's messages. No call waits for the bridge, so one that hangs cannot hold slurmctld up. */
#ifndef WIKIBRIDGE_PLUGIN_BRIDGE_PROCESS_H
#define WIKIBRIDGE_PLUGIN_BRIDGE_PROCESS_H

#include "wikibridge/channel/channel.h"

/* `slurm_conf_path` must outlive bridge_close. */
void bridge_open(const char *slurm_conf_path);
void bridge_close(void);

/* Sends what is queued, and waits up to `timeout_ms` for an order. Starts or replaces the bridge if
 * need be, and returns true when it has started one. */
bool bridge_exchange(int timeout_ms);

/* The first order that is not yet done, valid until the next bridge_exchange. Orders of a bridge
 * that has ended are dropped. */
bool bridge_peek_order(enum channel_kind *kind, struct channel_reader *reader);
void bridge_finish_order(void);

/* A report is its kind and then its values. They are dropped while there is no bridge. */
void bridge_report(enum channel_kind kind);
void bridge_report_number(uint64_t number);
void bridge_report_text(const char *text);
/* Adds to a REPORT_JOBS. */
void bridge_report_job(uint32_t number);

#endif
