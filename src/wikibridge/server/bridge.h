/* bridge.h - the parts of the wiki2 server. All are used on the default loop's thread. */
#ifndef WIKIBRIDGE_SERVER_BRIDGE_H
#define WIKIBRIDGE_SERVER_BRIDGE_H

#include <wikisched/wiki/server.h>

#include "wikibridge/common/backend.h"
#include "wikibridge/common/wiki_conf.h"

struct bridge {
    const struct wiki_conf *conf; /* never changes: a new wiki.conf restarts the bridge */
    const struct bridge_backend *backend;
    void (*send_reply)(struct wiki_request *request, char *body); /* as wiki_reply */
    bool read_only;
    uid_t *trusted; /* besides root */
    size_t trusted_count;
    unsigned host_format;
    struct publisher *publisher;
    struct fallback *fallback; /* NULL in a bridge that slurmctld did not start */
    struct terms *terms;       /* likewise */
    struct excluded_jobs *excluded_jobs;
};

#endif
