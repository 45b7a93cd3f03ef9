/* used_settings.h - the settings that a site uses and that bear on scheduling, for the cluster's
 * record. Each result is a list such as "PreemptMode=GANG;LLN=YES (partition a)", in `arena`. */
#ifndef WIKIBRIDGE_SLURM_USED_SETTINGS_H
#define WIKIBRIDGE_SLURM_USED_SETTINGS_H

#include "wikibridge/slurm/slurm_api.h"

const char *settings_of_cluster(struct arena *arena, slurm_conf_t *conf);
const char *settings_of_partitions(struct arena *arena, const partition_info_msg_t *partitions);
const char *settings_of_nodes(struct arena *arena, const node_info_msg_t *nodes);
const char *settings_of_licenses(struct arena *arena, const license_info_msg_t *licenses);

#endif
