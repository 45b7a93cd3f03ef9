/* user_groups.h - which of the groups in the partitions' AllowGroups, and in the Groups of
 * magnetic reservations, each user is in. */
#ifndef WIKIBRIDGE_SLURM_USER_GROUPS_H
#define WIKIBRIDGE_SLURM_USER_GROUPS_H

#include "wikibridge/slurm/slurm_tables.h"

/* Only one thread at a time may call these. */

/* These take the groups from the partitions, or from the magnetic reservations. They return whether
 * the groups differ from the last ones. */
bool user_groups_follow(const struct record_table *partitions);
bool user_groups_follow_reservations(const reserve_info_msg_t *reservations);

/* Slurm lets root and SlurmUser into every partition, so they get all the groups. May wait for a
 * directory server. The result is valid until the next call of either function. */
const char *user_groups_of(uid_t uid, const struct slurm_config *config);

#endif
