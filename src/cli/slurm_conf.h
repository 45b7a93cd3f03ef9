/* slurm_conf.h - the plain settings of slurm.conf or wiki.conf, for a diagnosis that needs no
 * Slurm. */
#ifndef WIKISCHED_CLI_SLURM_CONF_H
#define WIKISCHED_CLI_SLURM_CONF_H

#include <jansson.h>

/* $SLURM_CONF, or else the first of the usual places that has the file. */
const char *slurm_conf_path(void);
/* A file beside that one. The caller frees the result. */
char *beside_slurm_conf(const char *name);

/* {"key in lower case": "value"}, following Include lines and leaving out those that describe nodes
 * and partitions. NULL, with errno set, if the file cannot be read. */
json_t *slurm_conf_read(const char *path);

#endif
