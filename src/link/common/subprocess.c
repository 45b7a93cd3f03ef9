#include "link/common/subprocess.h"

#include <signal.h>
#include <stdlib.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

enum {
    LONGEST_OUTPUT = 100 << 20,
    CHUNK_BYTES = 16 << 10,
    HANDLES = 3,
};

struct subprocess {
    uv_process_t process;
    uv_pipe_t pipe;
    uv_timer_t timer;
    int open_handles;
    bool running;
    enum subprocess_end end;
    char chunk[CHUNK_BYTES];
    struct text output;
    subprocess_handler *done;
    void *context;
};

/* The timer goes last, as it guards both of the others. */
static void on_closed(uv_handle_t *handle)
{
    struct subprocess *subprocess = handle->data;
    if (--subprocess->open_handles == 1)
        uv_close((uv_handle_t *)&subprocess->timer, on_closed);
    if (subprocess->open_handles > 0)
        return;
    char *output = text_take(&subprocess->output);
    if (subprocess->done)
        subprocess->done(subprocess->context, subprocess->end, output);
    free(output);
    free(subprocess);
}

static void close_once(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void stop(uv_timer_t *timer)
{
    struct subprocess *subprocess = timer->data;
    if (subprocess->running)
        uv_process_kill(&subprocess->process, SIGKILL);
    subprocess->end = SUBPROCESS_KILLED;
    close_once(&subprocess->pipe);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct subprocess *subprocess = process->data;
    subprocess->running = false;
    if (subprocess->end != SUBPROCESS_KILLED)
        subprocess->end = signal_number ? SUBPROCESS_KILLED
                          : status      ? SUBPROCESS_FAILED
                                        : SUBPROCESS_SUCCEEDED;
    close_once(process);
}

static void give_space(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct subprocess *subprocess = handle->data;
    (void)suggested;
    *buffer = (uv_buf_t){.base = subprocess->chunk, .len = sizeof subprocess->chunk};
}

static void on_output(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct subprocess *subprocess = stream->data;
    if (count < 0)
        close_once(stream);
    else if (subprocess->output.length > LONGEST_OUTPUT)
        stop(&subprocess->timer);
    else
        text_add_bytes(&subprocess->output, buffer->base, (size_t)count);
}

struct subprocess *subprocess_run(uv_loop_t *loop, const char *const *arguments, int stream,
                                  uint32_t timeout_ms, subprocess_handler *done, void *context)
{
    struct subprocess *subprocess = xcalloc(1, sizeof *subprocess);
    subprocess->done = done;
    subprocess->context = context;
    subprocess->open_handles = HANDLES;
    uv_pipe_init(loop, &subprocess->pipe, 0);
    uv_timer_init(loop, &subprocess->timer);
    subprocess->process.data = subprocess->pipe.data = subprocess->timer.data = subprocess;

    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE}, {.flags = UV_IGNORE}, {.flags = UV_IGNORE}};
    streams[stream].flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE;
    streams[stream].data.stream = (uv_stream_t *)&subprocess->pipe;
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .file = arguments[0],
        .args = (char **)arguments,
        .stdio_count = COUNT_OF(streams),
        .stdio = streams,
    };
    int error = uv_spawn(loop, &subprocess->process, &options);
    if (error) {
        subprocess->end = SUBPROCESS_FAILED;
        text_addf(&subprocess->output, "cannot run %s: %s", arguments[0], uv_strerror(error));
        close_once(&subprocess->process);
        close_once(&subprocess->pipe);
        return subprocess;
    }
    subprocess->running = true;
    uv_read_start((uv_stream_t *)&subprocess->pipe, give_space, on_output);
    uv_timer_start(&subprocess->timer, stop, timeout_ms, 0);
    return subprocess;
}

void subprocess_cancel(struct subprocess *subprocess)
{
    if (!subprocess)
        return;
    subprocess->done = NULL;
    stop(&subprocess->timer);
}
