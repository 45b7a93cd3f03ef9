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

struct program {
    uv_process_t process;
    uv_pipe_t pipe;
    uv_timer_t timer;
    int open_handles;
    bool running;
    enum program_end end;
    char chunk[CHUNK_BYTES];
    struct text output;
    program_handler *done;
    void *context;
};

/* The timer goes last, as it guards both of the others. */
static void on_closed(uv_handle_t *handle)
{
    struct program *program = handle->data;
    if (--program->open_handles == 1)
        uv_close((uv_handle_t *)&program->timer, on_closed);
    if (program->open_handles > 0)
        return;
    char *output = text_take(&program->output);
    if (program->done)
        program->done(program->context, program->end, output);
    free(output);
    free(program);
}

static void close_once(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void stop(uv_timer_t *timer)
{
    struct program *program = timer->data;
    if (program->running)
        uv_process_kill(&program->process, SIGKILL);
    program->end = PROGRAM_KILLED;
    close_once(&program->pipe);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct program *program = process->data;
    program->running = false;
    if (program->end != PROGRAM_KILLED)
        program->end = signal_number ? PROGRAM_KILLED : status ? PROGRAM_FAILED : PROGRAM_SUCCEEDED;
    close_once(process);
}

static void give_space(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct program *program = handle->data;
    (void)suggested;
    *buffer = (uv_buf_t){.base = program->chunk, .len = sizeof program->chunk};
}

static void on_output(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct program *program = stream->data;
    if (count < 0)
        close_once(stream);
    else if (program->output.length > LONGEST_OUTPUT)
        stop(&program->timer);
    else
        text_add_bytes(&program->output, buffer->base, (size_t)count);
}

struct program *program_run(uv_loop_t *loop, const char *const *arguments, int stream,
                            uint32_t timeout_ms, program_handler *done, void *context)
{
    struct program *program = xcalloc(1, sizeof *program);
    program->done = done;
    program->context = context;
    program->open_handles = HANDLES;
    uv_pipe_init(loop, &program->pipe, 0);
    uv_timer_init(loop, &program->timer);
    program->process.data = program->pipe.data = program->timer.data = program;

    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE}, {.flags = UV_IGNORE}, {.flags = UV_IGNORE}};
    streams[stream].flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE;
    streams[stream].data.stream = (uv_stream_t *)&program->pipe;
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .file = arguments[0],
        .args = (char **)arguments,
        .stdio_count = COUNT_OF(streams),
        .stdio = streams,
    };
    int error = uv_spawn(loop, &program->process, &options);
    if (error) {
        program->end = PROGRAM_FAILED;
        text_addf(&program->output, "cannot run %s: %s", arguments[0], uv_strerror(error));
        close_once(&program->process);
        close_once(&program->pipe);
        return program;
    }
    program->running = true;
    uv_read_start((uv_stream_t *)&program->pipe, give_space, on_output);
    uv_timer_start(&program->timer, stop, timeout_ms, 0);
    return program;
}

void program_cancel(struct program *program)
{
    if (!program)
        return;
    program->done = NULL;
    stop(&program->timer);
}
