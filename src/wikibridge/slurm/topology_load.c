/* From Slurm 23.11 the reply is opaque, so it is read from the text that libslurm makes of it. That
 * is what `scontrol show topology` prints. */
#include "wikibridge/slurm/topology_load.h"

#include <stdio.h>

#include "wikibridge/common/bridge_log.h"
#include "wikibridge/slurm/slurm_api.h"

static void read_line(struct slurm_topology *topology, char *line)
{
    const char *name = NULL, *nodes = NULL, *switches = NULL;
    for (char *value; (value = strsep(&line, " "));) {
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
    topo_info_response_msg_t *reply = NULL;
#if SLURM_SINCE(25, 5)
    int result = slurm_load_topo(&reply, NULL);
#else
    int result = slurm_load_topo(&reply);
#endif
    if (result != SLURM_SUCCESS || !reply)
        return result;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        abort();
#if SLURM_SINCE(25, 5)
    slurm_print_topo_info_msg(out, reply, NULL, NULL, 1);
#elif SLURM_SINCE(23, 11)
    slurm_print_topo_info_msg(out, reply, NULL, 1);
#else
    slurm_print_topo_info_msg(out, reply, 1);
#endif
    fclose(out);
    slurm_free_topo_info_msg(reply);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        read_line(topology, line);
    free(text);
    const char *fault = slurm_topology_finish(topology);
    if (fault)
        log_error("cannot read Slurm's topology: %s", fault);
    return SLURM_SUCCESS;
}
