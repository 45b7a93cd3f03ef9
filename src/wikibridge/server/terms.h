/* terms.h - keeps a scheduler that was deposed from acting.
 *
 * A daemon that takes over gets a higher term than any before it, and puts that in each request.
 * The bridge remembers the highest that it has seen, on disk, and refuses requests with a lower
 * one. A daemon's first poll carries its term too, so all that it reads is from after the last
 * order of the old daemon was accepted. */
#ifndef WIKIBRIDGE_SERVER_TERMS_H
#define WIKIBRIDGE_SERVER_TERMS_H

#include "wikibridge/common/bridge_state.h"
#include "wikibridge/server/wiki_router.h"

/* `state` must outlive it. Free it with free. */
struct terms *terms_create(struct bridge_state *state);

/* To be called once a second, while the cluster can be read. */
void terms_tick(struct terms *terms);

/* Returns false, having refused the call, if its term is an old one. A request with no term is
 * from a person or from another scheduler, and passes. */
bool terms_admit(struct terms *terms, struct wiki_call *call);

#endif
