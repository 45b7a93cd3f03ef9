/* accounting_table.h - the associations, QOS and users that slurmctld holds at one moment.
 *
 * slurmctld answers from its own copy, so this works while slurmdbd is down. */
#ifndef WIKIBRIDGE_SLURM_ACCOUNTING_TABLE_H
#define WIKIBRIDGE_SLURM_ACCOUNTING_TABLE_H

#include "wikibridge/slurm/slurm_tables.h"

struct accounting_table {
    struct record_table records; /* of four kinds; the first is the WIKI_ACCOUNTING */
    bool counts_minutes;         /* a limit depends on figures that each start and end changes */
};

/* `info` is NULL for a site with no slurmdbd. */
struct accounting_table *accounting_table_create(const assoc_mgr_info_msg_t *info,
                                                 const struct slurm_config *config,
                                                 int64_t counted_until);
/* Accepts NULL. */
void accounting_table_destroy(struct accounting_table *table);

/* Of enum accounting_flag. */
uint32_t accounting_flags_of(const slurm_conf_t *conf);

#endif
