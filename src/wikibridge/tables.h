/* tables.h - Slurm's partitions, reservations and licences at one moment. */
#ifndef WIKIBRIDGE_TABLES_H
#define WIKIBRIDGE_TABLES_H

#include "nodes.h"

enum gate_state {
    GATE_MISSING,
    GATE_WRONG,
    GATE_EXPIRING,
    GATE_CLOSED,
};

/* The gate and the fences have no records. */
struct table {
    time_t updated;
    struct wiki_record *records;
    size_t count;
    /* Of a table of reservations. */
    enum gate_state gate;
    const char **fences;
    size_t fence_count;
    struct arena arena;
};

struct table *partition_table_create(const partition_info_msg_t *partitions,
                                     const struct site *site);
struct table *reservation_table_create(const reserve_info_msg_t *reservations,
                                       const struct node_table *nodes);
struct table *license_table_create(const license_info_msg_t *licenses);
/* Accepts NULL. */
void table_destroy(struct table *table);

/* The CPUs of a node that reservations of single cores hold at `now`. */
uint32_t reserved_cpus(const struct table *reservations, const char *node, time_t now);

#endif
