/* bridge.h - the parts of the running bridge. All are used on the default loop's thread. */
#ifndef WIKIBRIDGE_BRIDGE_H
#define WIKIBRIDGE_BRIDGE_H

#include <stdbool.h>
#include <sys/types.h>

struct bridge {
    const struct settings *settings; /* never changes: a new wiki.conf restarts the bridge */
    bool read_only;
    uid_t *trusted; /* the AuthUsers */
    size_t trusted_count;
    unsigned host_format;
    struct mirror *mirror;
    struct publisher *publisher;
    struct starts *starts;
    struct upkeep *upkeep;
};

#endif
