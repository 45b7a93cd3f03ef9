#include "wikibridge/plugin/holdings.h"

#include "wikibridge/plugin/bridge_process.h"

static int is_gpu(void *state, __attribute__((unused)) void *nothing)
{
    return !xstrcmp(((gres_state_t *)state)->gres_name, "gpu");
}

/* Returns -1 unless this line of gres.conf names the cores of just one socket. */
static int socket_of(const node_record_t *node, const gres_node_state_t *gpus, int line)
{
    bitstr_t *cores = gpus->topo_core_bitmap ? gpus->topo_core_bitmap[line] : NULL;
    if (!cores || !node->cores || !gpus->topo_gres_bitmap || !gpus->topo_gres_bitmap[line])
        return -1;
    bitoff_t first = bit_ffs(cores), socket = first / node->cores;
    return first >= 0 && socket == bit_fls(cores) / node->cores && socket < node->tot_sockets
               ? (int)socket
               : -1;
}

/* The scheduler knows only which sockets have GPUs, and takes them to have equally many. */
static bool are_spread_evenly(const node_record_t *node, const gres_node_state_t *gpus)
{
    int *counts = xcalloc(node->tot_sockets + 1U, sizeof *counts), most = 0;
    bool even = true;
    for (int line = 0; line < gpus->topo_cnt && even; line++) {
        int socket = socket_of(node, gpus, line);
        if ((even = socket >= 0)) {
            counts[socket] += (int)bit_set_count(gpus->topo_gres_bitmap[line]);
            most = MAX(most, counts[socket]);
        }
    }
    for (int socket = 0; socket < node->tot_sockets; socket++)
        even &= !counts[socket] || counts[socket] == most;
    xfree(counts);
    return even;
}

static void add_sockets(char **text, const node_record_t *node, const gres_node_state_t *gpus,
                        bitstr_t *held)
{
    for (int line = 0; line < gpus->topo_cnt; line++) {
        bitstr_t *devices = gpus->topo_gres_bitmap[line];
        int count = bit_size(devices) == bit_size(held) ? (int)bit_overlap(devices, held) : 0;
        while (count-- > 0)
            xstrfmtcat(*text, "%s%d", *text ? "," : "", socket_of(node, gpus, line));
    }
}

/* "0,0,1", or NULL. `offset` is the node's place among the job's. */
static char *gpu_sockets(const job_record_t *job, const node_record_t *node, uint32_t offset)
{
    const gres_state_t *of_node = job->gres_list_alloc && node->gres_list
                                      ? list_find_first(node->gres_list, is_gpu, NULL)
                                      : NULL;
    if (!of_node || !are_spread_evenly(node, of_node->gres_data))
        return NULL;
    char *text = NULL;
    list_itr_t *each = list_iterator_create(job->gres_list_alloc);
    for (gres_state_t *state; (state = list_next(each));) {
        const gres_job_state_t *held = state->gres_data;
        if (is_gpu(state, NULL) && held->gres_bit_alloc && offset < held->node_cnt &&
            held->gres_bit_alloc[offset])
            add_sockets(&text, node, of_node->gres_data, held->gres_bit_alloc[offset]);
    }
    list_iterator_destroy(each);
    return text;
}

static void report_node(const job_record_t *job, const node_record_t *node, uint32_t offset)
{
    bitstr_t *held = copy_job_resources_node(job->job_resrcs, offset);
    char *cores = held ? bit_fmt_full(held) : NULL;
    char *sockets = node ? gpu_sockets(job, node, offset) : NULL;
    bridge_report_text(cores ? cores : "");
    bridge_report_text(sockets ? sockets : "");
    xfree(sockets);
    xfree(cores);
    FREE_NULL_BITMAP(held);
}

void holdings_report_gone(uint32_t number, uint64_t reported)
{
    if (!reported)
        return;
    bridge_report(REPORT_HOLDINGS);
    bridge_report_number(number);
}

void holdings_report_change(const job_record_t *job, uint64_t *reported)
{
    const job_resources_t *resources = job->job_resrcs;
    bool holds = (IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job)) && resources &&
                 resources->core_bitmap && resources->node_bitmap;
    /* They change only when the job loses nodes, or starts again. */
    uint64_t version = holds ? (uint64_t)job->restart_cnt << 32 | resources->nhosts : 0;
    if (version == *reported)
        return;
    *reported = version;
    bridge_report(REPORT_HOLDINGS);
    bridge_report_number(job->job_id);
    if (!holds)
        return;
    bitoff_t last = MIN(bit_fls(resources->node_bitmap), node_record_count - 1);
    uint32_t offset = 0;
    for (bitoff_t index = MAX(bit_ffs(resources->node_bitmap), 0); index <= last; index++)
        if (bit_test(resources->node_bitmap, index) && offset < resources->nhosts)
            report_node(job, node_record_table_ptr[index], offset++);
}
