#include "scontrol.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_OUTPUT = 512,
    HANDLES = 3,
};

struct scontrol {
    uv_process_t process;
    uv_pipe_t errors;
    uv_timer_t timer;
    int open_handles;
    bool running, killed, failed;
    char *spawn_error;
    char output[LONGEST_OUTPUT + 1];
    size_t length;
    link_outcome_handler *done;
    void *context;
};

static bool mentions_any(const char *words, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(words, phrases[i]))
            return true;
    return false;
}

enum wiki_refusal refusal_in_words(const char *words)
{
    static const char *const phrases[] = {
        "Invalid job id", "No such job",   "already",     "is pending",
        "not running",    "not suspended", "not pending", "is finished",
    };
    return mentions_any(words, phrases, COUNT_OF(phrases)) ? WIKI_REFUSAL_STATE : WIKI_REFUSAL_JOB;
}

static enum link_result result_of(const struct scontrol *scontrol)
{
    static const char *const unanswered[] = {"timed out", "Zero Bytes", "receive failure"};
    if (scontrol->killed || mentions_any(scontrol->output, unanswered, COUNT_OF(unanswered)))
        return LINK_UNKNOWN;
    if (!scontrol->failed)
        return LINK_DONE;
    return strstr(scontrol->output, "Unable to contact") ? LINK_UNSENT : LINK_REFUSED;
}

static void report(struct scontrol *scontrol)
{
    struct text words = {0};
    scontrol->output[strcspn(scontrol->output, "\n")] = '\0';
    text_add_printable(&words, scontrol->spawn_error ? scontrol->spawn_error
                               : scontrol->killed    ? "scontrol did not finish"
                               : scontrol->failed && !scontrol->output[0] ? "scontrol failed"
                                                                          : scontrol->output);
    struct link_outcome outcome = {.result = result_of(scontrol),
                                   .refusal = refusal_in_words(words.data),
                                   .text = words.data,
                                   .nodes = ""};
    scontrol->done(scontrol->context, &outcome);
    free(words.data);
}

static void on_closed(uv_handle_t *handle)
{
    struct scontrol *scontrol = handle->data;
    if (--scontrol->open_handles == 1)
        uv_close((uv_handle_t *)&scontrol->timer, on_closed);
    if (scontrol->open_handles > 0)
        return;
    if (scontrol->done)
        report(scontrol);
    free(scontrol->spawn_error);
    free(scontrol);
}

static void close_once(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct scontrol *scontrol = process->data;
    scontrol->running = false;
    scontrol->failed = status != 0;
    scontrol->killed = signal_number != 0;
    close_once(process);
}

static void give_space(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct scontrol *scontrol = handle->data;
    (void)suggested;
    buffer->base = scontrol->output + scontrol->length;
    buffer->len = LONGEST_OUTPUT - scontrol->length;
}

/* A full buffer comes as an error too. */
static void on_output(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct scontrol *scontrol = stream->data;
    (void)buffer;
    if (count < 0)
        close_once(stream);
    else
        scontrol->length += (size_t)count;
}

static void stop(uv_timer_t *timer)
{
    struct scontrol *scontrol = timer->data;
    if (scontrol->running)
        uv_process_kill(&scontrol->process, SIGKILL);
    close_once(&scontrol->errors);
}

struct scontrol *scontrol_run(uv_loop_t *loop, const char *program, const char *verb, job_id job,
                              uint32_t timeout_ms, link_outcome_handler *done, void *context)
{
    struct scontrol *scontrol = xcalloc(1, sizeof *scontrol);
    scontrol->done = done;
    scontrol->context = context;
    scontrol->open_handles = HANDLES;
    uv_pipe_init(loop, &scontrol->errors, 0);
    uv_timer_init(loop, &scontrol->timer);
    scontrol->process.data = scontrol->errors.data = scontrol->timer.data = scontrol;

    struct short_text id = job_id_text(job);
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_IGNORE},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE,
         .data.stream = (uv_stream_t *)&scontrol->errors},
    };
    uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .file = program,
        .args = (char *[]){(char *)program, (char *)verb, id.text, NULL},
        .stdio_count = COUNT_OF(streams),
        .stdio = streams,
    };
    int error = uv_spawn(loop, &scontrol->process, &options);
    if (error) {
        scontrol->failed = true;
        scontrol->spawn_error = xasprintf("cannot run %s: %s", program, uv_strerror(error));
        close_once(&scontrol->process);
        close_once(&scontrol->errors);
        return scontrol;
    }
    scontrol->running = true;
    uv_read_start((uv_stream_t *)&scontrol->errors, give_space, on_output);
    uv_timer_start(&scontrol->timer, stop, timeout_ms, 0);
    return scontrol;
}

void scontrol_cancel(struct scontrol *scontrol)
{
    if (!scontrol)
        return;
    scontrol->done = NULL;
    stop(&scontrol->timer);
}
