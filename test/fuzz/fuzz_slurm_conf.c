/* Any text is read as a slurm.conf or refused, and partitions list only nodes that exist. */
#include <string.h>

#include "memory_file.h"
#include "wikisim/input/sim_cluster.h"

/* Include would read this machine's files, and long ranges take seconds under the sanitizers. */
static bool is_worth_trying(const char *text, size_t size)
{
    size_t ranges = 0;
    for (const char *at = text; (at = strchr(at, '-')); at++) {
        size_t digits = strspn(at + 1, "0123456789");
        ranges += digits < 8 ? digits : 0;
    }
    return ranges < 5 && strlen(text) == size && !strcasestr(text, "include") && text[0] != '\x1f';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct sim_cluster cluster = {.snapshot = snapshot_create()};
    const struct snapshot *snapshot = cluster.snapshot;
    struct text error = {0};
    if (is_worth_trying(text, size) &&
        sim_cluster_read_slurm_conf(&cluster, memory_file(data, size), &error) ==
            (error.length > 0))
        abort();
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        for (uint32_t j = 0; j < snapshot->partitions[i].node_count; j++)
            if (snapshot->partitions[i].nodes[j] >= snapshot->node_count)
                abort();
    free(error.data);
    sim_cluster_clear(&cluster);
    free(text);
    return 0;
}
