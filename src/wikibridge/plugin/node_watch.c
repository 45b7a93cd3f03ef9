#include "wikibridge/plugin/node_watch.h"

#include "wikibridge/plugin/bridge_process.h"
#include "wikibridge/plugin/checksum.h"
#include "wikibridge/plugin/job_locks.h"

enum {
    BUSY_PAUSE = 20, /* as a multiple of the work before it */
    TABLES_PAUSE_US = 250000,
    NODES_PER_LOOK_AT_CLOCK = 256,
};

struct watched_node {
    uint64_t checksum;
    uint32_t state;
};

static struct {
    struct watched_node *nodes; /* by Slurm's index */
    int count;
    int next; /* 0 between scans */
    time_t scan_began, tables_reported;
    uint64_t scan_due_us, tables_due_us;
} watch;

/* A node's load changes all the time, and waits for the bridge's next routine load. */
static uint64_t node_checksum(const node_record_t *node)
{
    const uint64_t numbers[] = {node->cpus,     node->cpus_efctv, node->real_memory,
                                node->tmp_disk, node->weight,     node->mem_spec_limit};
    const char *const texts[] = {node->name, node->reason, node->features, node->features_act,
                                 node->gres};
    return mix_all(1, numbers, ARRAY_SIZE(numbers), texts, ARRAY_SIZE(texts));
}

/* Returns whether a node has changed in more than its state. */
static bool scan_nodes(void)
{
    bool changed = watch.count != node_record_count;
    if (changed) {
        watch.count = node_record_count;
        xrecalloc(watch.nodes, (size_t)watch.count + 1, sizeof *watch.nodes);
    }
    if (!watch.next)
        watch.scan_began = time(NULL);
    while (watch.next < watch.count) {
        const node_record_t *node = node_record_table_ptr[watch.next];
        struct watched_node *seen = &watch.nodes[watch.next++], now = {0};
        if (node && node->name)
            now = (struct watched_node){node_checksum(node), node->node_state};
        changed |= now.checksum != seen->checksum;
        if (now.checksum && now.checksum == seen->checksum && now.state != seen->state) {
            bridge_report(REPORT_NODE_STATE);
            bridge_report_text(node->name);
            bridge_report_number(now.state);
        }
        *seen = now;
        if (watch.next % NODES_PER_LOOK_AT_CLOCK == 0 && !job_locks_have_time())
            break;
    }
    if (watch.next >= watch.count)
        watch.next = 0;
    return changed;
}

/* Slurm's times are whole seconds, so a change in the second of the last look may be a new one. */
void node_watch_advance(void)
{
    uint64_t now_us = channel_clock_us();
    if (plugin_is_misbuilt())
        return;
    if (MAX(last_part_update, last_resv_update) >= watch.tables_reported &&
        now_us >= watch.tables_due_us) {
        watch.tables_reported = time(NULL);
        watch.tables_due_us = now_us + TABLES_PAUSE_US;
        bridge_report(REPORT_TABLES);
    }
    bool is_due = last_node_update >= watch.scan_began && now_us >= watch.scan_due_us;
    if ((!watch.next && !is_due) || !job_locks_take())
        return;
    now_us = channel_clock_us();
    if (scan_nodes())
        bridge_report(REPORT_NODES);
    watch.scan_due_us = now_us + (channel_clock_us() - now_us) * BUSY_PAUSE;
    job_locks_release();
}

void node_watch_reset(void)
{
    xfree(watch.nodes);
    memset(&watch, 0, sizeof watch);
}
