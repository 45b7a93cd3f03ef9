/* slurmctld.h - the little that the plugins use of slurmctld beyond its public header. */
#ifndef WIKIBRIDGE_PLUGINS_SLURMCTLD_H
#define WIKIBRIDGE_PLUGINS_SLURMCTLD_H

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#define EXPORTED __attribute__((visibility("default")))

extern slurm_conf_t slurm_conf;

/* The strings of a job description belong to Slurm's allocator. */
char *slurm_xstrdup(const char *text);
void slurm_xfree(void **pointer);

__attribute__((format(printf, 1, 2))) void slurm_info(const char *format, ...);
__attribute__((format(printf, 1, 2))) int slurm_error(const char *format, ...);

#endif
