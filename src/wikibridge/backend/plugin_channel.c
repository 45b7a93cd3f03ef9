#include "wikibridge/backend/plugin_channel.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <utlist.h>

#include <wikisched/base/alloc.h>

#include "wikibridge/backend/job_yields.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/slurm/jobs/job_holdings.h"
#include "wikibridge/slurm/jobs/job_segments.h"
#include "wikibridge/slurm/load_rate.h"

enum {
    ALIVE_MS = 1000,
    RESULT_PATIENCE_MS = PLUGIN_ORDER_LIFETIME_MS + 2000,
    READ_BYTES = 1 << 16,
};

/* Results come in the order of their orders. One that was given up keeps its place. */
struct awaited_result {
    plugin_result_handler *done; /* NULL once given up */
    void *context;
    uint64_t give_up_ms;
    struct awaited_result *prev, *next;
};

static struct {
    struct plugin_listener listener;
    uv_pipe_t pipe;
    uv_prepare_t flush;
    uv_timer_t alive;
    struct text orders, reports;
    size_t last_order; /* where its header is */
    struct awaited_result *awaited;
} channel;

void plugin_order(enum channel_kind kind)
{
    struct channel_header header = {.kind = kind};
    channel.last_order = channel.orders.length;
    text_add_bytes(&channel.orders, (const char *)&header, sizeof header);
}

static void add_value(const void *bytes, size_t size)
{
    struct channel_header header;
    text_add_bytes(&channel.orders, bytes, size);
    memcpy(&header, channel.orders.data + channel.last_order, sizeof header);
    header.length += (uint32_t)size;
    memcpy(channel.orders.data + channel.last_order, &header, sizeof header);
}

void plugin_order_number(uint64_t number)
{
    add_value(&number, sizeof number);
}

void plugin_order_text(const char *text)
{
    add_value(text, strlen(text) + 1);
}

void plugin_order_job(struct job_name job)
{
    plugin_order_number(job.number);
    plugin_order_number(job.task == NO_TASK ? CHANNEL_NO_TASK : job.task);
}

void plugin_order_await(plugin_result_handler *done, void *context)
{
    struct awaited_result *awaited = xcalloc(1, sizeof *awaited);
    *awaited = (struct awaited_result){
        .done = done, .context = context, .give_up_ms = now_ms() + RESULT_PATIENCE_MS};
    DL_APPEND(channel.awaited, awaited);
}

static void on_written(uv_write_t *request, __attribute__((unused)) int status)
{
    free(request->data);
    free(request);
}

static void flush(__attribute__((unused)) uv_prepare_t *handle)
{
    if (!channel.orders.length)
        return;
    uv_buf_t bytes = {.base = channel.orders.data, .len = channel.orders.length};
    uv_write_t *request = xcalloc(1, sizeof *request);
    request->data = bytes.base;
    channel.orders = (struct text){0};
    if (uv_write(request, (uv_stream_t *)&channel.pipe, &bytes, 1, on_written) != 0)
        _exit(EXIT_SUCCESS);
}

static void on_alive_due(__attribute__((unused)) uv_timer_t *timer)
{
    plugin_order(ORDER_ALIVE);
    for (struct awaited_result *awaited = channel.awaited;
         awaited && awaited->give_up_ms <= now_ms(); awaited = awaited->next) {
        plugin_result_handler *done = awaited->done;
        awaited->done = NULL;
        if (done)
            done(awaited->context, NULL);
    }
}

static void take_result(struct channel_reader *report)
{
    struct plugin_result result;
    result.outcome = (enum order_outcome)channel_number(report);
    result.reason = (uint32_t)channel_number(report);
    result.text = channel_text(report);
    result.node = channel_text(report);
    result.rest = *report;
    struct awaited_result *awaited = channel.awaited;
    if (!awaited)
        return;
    DL_DELETE(channel.awaited, awaited);
    if (awaited->done)
        awaited->done(awaited->context, &result);
    free(awaited);
}

static void take_report(enum channel_kind kind, struct channel_reader *report)
{
    if (kind == REPORT_MODE) {
        enum plugin_mode mode = (enum plugin_mode)channel_number(report);
        channel.listener.on_mode(mode, (uint32_t)channel_number(report));
    } else if (kind == REPORT_RECONFIGURED) {
        channel.listener.on_reconfigured();
    } else if (kind == REPORT_NODE_STATE) {
        const char *name = channel_text(report);
        channel.listener.on_node_state(name, (uint32_t)channel_number(report));
    } else if (kind == REPORT_NODES || kind == REPORT_TABLES) {
        channel.listener.on_changed(kind == REPORT_NODES ? LOAD_NODES : LOAD_TABLES);
    } else if (kind == REPORT_SEGMENT) {
        uint32_t job = (uint32_t)channel_number(report);
        if (job_segments_note(job, (uint32_t)channel_number(report)))
            channel.listener.on_job_changed(job);
    } else if (kind == REPORT_HOLDINGS) {
        uint32_t job = (uint32_t)channel_number(report);
        if (job_holdings_note(job, *report))
            channel.listener.on_job_changed(job);
    } else if (kind == REPORT_RESULT) {
        take_result(report);
    } else if (kind == REPORT_YIELD) {
        uint32_t job = (uint32_t)channel_number(report), seconds = (uint32_t)channel_number(report);
        job_yields_note(job, seconds);
        if (seconds)
            channel.listener.on_job_changed(job);
    } else if (kind == REPORT_PRIORITY) {
        channel.listener.on_priority(report);
    } else {
        while (kind == REPORT_JOBS && report->next < report->end && !report->failed)
            channel.listener.on_job_changed((uint32_t)channel_number(report));
    }
}

static void give_buffer(__attribute__((unused)) uv_handle_t *handle,
                        __attribute__((unused)) size_t wanted, uv_buf_t *buffer)
{
    static char bytes[READ_BYTES];
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(__attribute__((unused)) uv_stream_t *stream, ssize_t count,
                    const uv_buf_t *buffer)
{
    if (count < 0)
        _exit(EXIT_SUCCESS);
    struct text *reports = &channel.reports;
    text_add_bytes(reports, buffer->base, (size_t)count);
    enum channel_kind kind;
    struct channel_reader report;
    size_t done = 0;
    for (size_t size;
         (size = channel_open(reports->data + done, reports->length - done, &kind, &report));
         done += size)
        take_report(kind, &report);
    reports->length -= done;
    memmove(reports->data, reports->data + done, reports->length);
    channel.listener.on_reports_taken();
}

void plugin_channel_open(struct plugin_listener listener)
{
    uv_loop_t *loop = uv_default_loop();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    channel.listener = listener;
    uv_pipe_init(loop, &channel.pipe, false);
    if (uv_pipe_open(&channel.pipe, STDIN_FILENO) != 0 ||
        uv_read_start((uv_stream_t *)&channel.pipe, give_buffer, on_read) != 0)
        _exit(EXIT_FAILURE);
    uv_prepare_init(loop, &channel.flush);
    uv_prepare_start(&channel.flush, flush);
    uv_timer_init(loop, &channel.alive);
    uv_timer_start(&channel.alive, on_alive_due, 0, ALIVE_MS);
}
