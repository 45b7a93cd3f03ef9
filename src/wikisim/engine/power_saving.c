#include "wikisim/engine/power_saving.h"

#include <stdlib.h>
#include <sys/param.h>

void power_saving_init(struct power_saving *power, const struct sim_cluster *cluster, int64_t time)
{
    const struct snapshot *snapshot = cluster->snapshot;
    *power = (struct power_saving){.cluster = cluster};
    if (!cluster->suspend_seconds)
        return;
    power->nodes = xcalloc(snapshot->node_count, sizeof *power->nodes);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        power->nodes[i] =
            (struct powered_node){.idle_since = time, .at_first = snapshot->nodes[i].power};
}

void power_saving_clear(struct power_saving *power)
{
    struct snapshot *snapshot = power->cluster->snapshot;
    for (uint32_t i = 0; power->nodes && i < snapshot->node_count; i++)
        snapshot->nodes[i].power = power->nodes[i].at_first;
    free(power->nodes);
    power->nodes = NULL;
}

void power_saving_advance(struct power_saving *power)
{
    struct snapshot *snapshot = power->cluster->snapshot;
    for (uint32_t i = 0; power->nodes && i < snapshot->node_count; i++) {
        const struct powered_node *own = &power->nodes[i];
        struct node *node = &snapshot->nodes[i];
        if (node->power == POWER_WAKING && own->boot_end_time <= snapshot->now)
            node->power = POWER_ON;
        if (node->power == POWER_ON && !own->jobs &&
            snapshot->now - own->idle_since >= power->cluster->suspend_seconds[i])
            node->power = POWER_ASLEEP;
    }
}

int64_t power_saving_take(struct power_saving *power, struct task_map map)
{
    struct snapshot *snapshot = power->cluster->snapshot;
    int64_t boot_end_time = 0;
    for (uint32_t i = 0; power->nodes && i < map.count; i++) {
        struct powered_node *own = &power->nodes[map.shares[i].node];
        struct node *node = &snapshot->nodes[map.shares[i].node];
        own->jobs++;
        if (node->power == POWER_ASLEEP) {
            node->power = POWER_WAKING;
            own->boot_end_time = snapshot->now + node->boot_seconds;
        }
        if (own->boot_end_time > snapshot->now)
            boot_end_time = MAX(boot_end_time, own->boot_end_time);
    }
    return boot_end_time;
}

void power_saving_release(struct power_saving *power, struct task_map map)
{
    for (uint32_t i = 0; power->nodes && i < map.count; i++) {
        struct powered_node *own = &power->nodes[map.shares[i].node];
        own->jobs--;
        own->idle_since = power->cluster->snapshot->now;
    }
}
