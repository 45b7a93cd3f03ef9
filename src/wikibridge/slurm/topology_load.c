/* From Slurm 23.11 only a topology plugin can read slurmctld's reply, and those plugins need more
 * than libslurm exports. So this reads what `scontrol show topology` prints. */
#include "wikibridge/slurm/topology_load.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

#include "wikibridge/common/bridge_log.h"
#include "wikibridge/slurm/slurm_api.h"

/* Set by --with-slurm=PREFIX. */
#ifndef SCONTROL
#define SCONTROL "scontrol"
#endif

enum {
    EXIT_NO_SUCH_COMMAND = 127
};

static void read_line(struct slurm_topology *topology, char *line)
{
    const char *name = NULL, *nodes = NULL, *switches = NULL;
    for (char *value; (value = strsep(&line, " \n"));) {
        const char *key = strsep(&value, "=");
        if (!value)
            continue;
        if (!strcmp(key, "SwitchName") || !strcmp(key, "BlockName"))
            name = value;
        else if (!strcmp(key, "Nodes"))
            nodes = value;
        else if (!strcmp(key, "Switches"))
            switches = value;
        else if (!strcmp(key, "BlockSize"))
            slurm_topology_add_block_size(topology, (uint32_t)strtoul(value, NULL, 10));
    }
    const char *fault = name ? slurm_topology_add(topology, name, nodes, switches) : NULL;
    if (fault)
        log_error("cannot read %s of Slurm's topology: %s", name, fault);
}

int topology_load(struct slurm_topology *topology)
{
    /* NOLINTNEXTLINE(cert-env33-c): the command is a constant */
    FILE *output = popen("unset SLURM_TOPO_LEN SLURM_CLUSTERS SLURM_JSON SLURM_YAML; '" SCONTROL
                         "' --oneliner show topology </dev/null",
                         "re");
    if (!output)
        return SLURM_ERROR;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, output) > 0;)
        read_line(topology, line);
    free(line);
    int status = pclose(output);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NO_SUCH_COMMAND) {
        log_error("cannot run " SCONTROL ", so jobs are planned without Slurm's topology");
    } else if (status != 0) {
        errno = SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR;
        return SLURM_ERROR;
    }
    const char *fault = slurm_topology_finish(topology);
    if (fault)
        log_error("cannot read Slurm's topology: %s", fault);
    return SLURM_SUCCESS;
}
