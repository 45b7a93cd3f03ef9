/* service.h - the running bridge, from its first look at slurmctld to its end. */
#ifndef WIKIBRIDGE_SERVICE_H
#define WIKIBRIDGE_SERVICE_H

#include "settings.h"

struct service_options {
    const char *wiki_conf;
    bool read_only;
};

/* Ends the process instead of returning. */
_Noreturn void service_run(const struct settings *settings, const struct service_options *options);

#endif
