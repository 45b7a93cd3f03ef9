/* node_table.h - Slurm's nodes at one moment. */
#ifndef WIKIBRIDGE_SLURM_NODE_TABLE_H
#define WIKIBRIDGE_SLURM_NODE_TABLE_H

#include <uthash.h>

#include <wikisched/base/slurm_gres.h>
#include <wikisched/wiki/record.h>

#include "wikibridge/slurm/slurm_config.h"

struct node_entry {
    struct wiki_record record; /* its key is NULL where Slurm's table has a gap */
    uint32_t threads_per_core; /* the record has the unit of allocation, which may be a socket */
    uint32_t allocated_cpus;
    uint64_t allocated_memory_mb;
    UT_hash_handle hh;
};

struct node_table {
    time_t updated;
    struct node_entry *entries; /* by Slurm's index */
    size_t count;
    struct node_entry *by_name;
    const char *settings; /* see used_settings.h */
    size_t next_asked;    /* private to cloud_nodes.c */
    struct arena arena;
};

struct node_table *node_table_create(const node_info_msg_t *nodes,
                                     const struct slurm_config *config);
/* These fill a gap in the table. */
void node_table_set(struct node_table *table, size_t index, const node_info_t *node,
                    const struct slurm_config *config);
void node_table_copy(struct node_table *table, size_t index, const struct node_entry *from);
/* Accepts NULL. */
void node_table_destroy(struct node_table *table);

/* An empty share for each node of Slurm's pairs of first and last index, which may be NULL. */
struct wiki_share *node_table_shares(struct arena *arena, const struct node_table *table,
                                     const int32_t *spans, size_t *count);

/* NULL if there is none. */
const struct node_entry *node_table_find(const struct node_table *table, const char *name);

/* Takes Slurm's state with its flags. Returns the node, or NULL if there is none. */
const struct node_entry *node_table_set_state(struct node_table *table, const char *name,
                                              uint32_t state);

/* All nodes but the listed ones, as a list that the caller frees; NULL if `hosts` is malformed. */
char *node_table_others(const struct node_table *table, const char *hosts);

/* Whether each node has the same state and as much allocated in both. `before` may be NULL. */
bool node_tables_show_same_use(const struct node_table *before, const struct node_table *after);

#endif
