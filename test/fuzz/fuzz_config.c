/* Any text loads without a fault, and what loads means the same once it has been flattened. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>

#include "inputs.h"

static void lay_out_reservations(const struct config *config)
{
    static const char *const names[] = {"n1", "n2", "gpu-01.example.org"};
    struct snapshot *snapshot = snapshot_create();
    snapshot->now = 1800000000;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        *APPEND(snapshot->nodes, snapshot->node_count) = (struct node){
            .name = snapshot_intern(snapshot, names[i]),
            .state = i == 0 ? NODE_DOWN : NODE_UP,
            .cpus = 8,
            .memory_mb = 4096,
        };
    if (config_add_standing_reservations(config, snapshot) <= snapshot->now)
        abort();
    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        const struct reservation *reservation = &snapshot->reservations[i];
        if (reservation->end_time <= reservation->start_time ||
            reservation->end_time <= snapshot->now)
            abort();
        for (uint32_t j = 0; j < reservation->share_count; j++)
            if (reservation->shares[j].cpus > 8 || reservation->shares[j].memory_mb > 4096)
                abort();
    }
    snapshot_destroy(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    spoil_long_ranges(text, 3);

    struct config *config = config_parse("fuzz", text);
    if (config->error_count == 0) {
        struct config *again = config_parse("flattened", config->flattened);
        if (again->error_count > 0 || strcmp(again->flattened, config->flattened) != 0)
            abort();
        config_destroy(again);
        lay_out_reservations(config);
    }
    config_destroy(config);
    free(text);
    return 0;
}
