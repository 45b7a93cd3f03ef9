/* slurm_tables.h - Slurm's partitions, reservations and licenses at one moment. */
#ifndef WIKIBRIDGE_SLURM_SLURM_TABLES_H
#define WIKIBRIDGE_SLURM_SLURM_TABLES_H

#include "wikibridge/slurm/node_table.h"

struct record_table {
    time_t updated;
    struct wiki_record *records;
    size_t count;
    const char *settings; /* of partitions; see used_settings.h */
    struct arena arena;
};

struct record_table *partition_table_create(const partition_info_msg_t *partitions,
                                            const struct slurm_config *config);
struct record_table *reservation_table_create(const reserve_info_msg_t *reservations,
                                              const struct node_table *nodes);
struct record_table *license_table_create(const license_info_msg_t *licenses);
/* Accepts NULL. */
void record_table_destroy(struct record_table *table);

/* Fills in each node's `partitions`. */
void list_partitions_of_nodes(struct node_table *nodes, const struct record_table *partitions);

#endif
