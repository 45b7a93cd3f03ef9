/* subprocess.h - run one of Slurm's commands, with no shell, and collect what it writes. */
#ifndef WIKISCHED_LINK_COMMON_SUBPROCESS_H
#define WIKISCHED_LINK_COMMON_SUBPROCESS_H

#include <stdint.h>
#include <uv.h>

enum subprocess_end {
    SUBPROCESS_SUCCEEDED,
    SUBPROCESS_FAILED,
    SUBPROCESS_KILLED, /* for taking too long or writing too much, or by someone else */
};

/* `output` may be changed. If the program could not be run, it says why. */
typedef void subprocess_handler(void *context, enum subprocess_end end, char *output);

struct subprocess;

/* `stream` is STDOUT_FILENO or STDERR_FILENO; the other is dropped. `done` is never called from
 * inside this call. */
struct subprocess *subprocess_run(uv_loop_t *loop, const char *const *arguments, int stream,
                                  uint32_t timeout_ms, subprocess_handler *done, void *context);

/* Ends the program, and does not call its handler. Accepts NULL. */
void subprocess_cancel(struct subprocess *subprocess);

#endif
