/* bridge_run.h - the running bridge, from its first look at slurmctld to its end. */
#ifndef WIKIBRIDGE_BRIDGE_RUN_H
#define WIKIBRIDGE_BRIDGE_RUN_H

#include "wikibridge/common/wiki_conf.h"

struct bridge_options {
    const char *wiki_conf, *slurm_conf;
    bool read_only, supervised;
};

/* Ends the process instead of returning. */
_Noreturn void bridge_run(const struct wiki_conf *conf, const struct bridge_options *options);

#endif
