/* het_start.h - heterogeneous jobs: all components start together, or none does. */
#ifndef WIKIBRIDGE_PLUGIN_HET_START_H
#define WIKIBRIDGE_PLUGIN_HET_START_H

#include "wikibridge/plugin/start/start.h"

/* As start_job, with one request for each component in Slurm's order. */
struct start_result het_start(struct start_request *requests, uint32_t count);

#endif
