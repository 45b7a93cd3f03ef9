/* orders.h - carries out the bridge's orders, which channel.h lists. */
#ifndef WIKIBRIDGE_PLUGIN_ORDERS_H
#define WIKIBRIDGE_PLUGIN_ORDERS_H

#include <stdbool.h>

/* Takes at most one turn of the locks, for orders and the launches that they cause. Returns whether
 * orders are still waiting. */
bool orders_advance(void);

/* Whether the bridge has last asked for Slurm's own scheduler. A turn ends at such an order, so
 * that the caller can follow it before the next. */
bool orders_want_own_scheduler(void);

void orders_reset(void);

#endif
