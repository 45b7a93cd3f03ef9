/* worker.h - runs libslurm's blocking calls off the event loop, a bounded number at a time. */
#ifndef WIKIBRIDGE_COMMON_WORKER_H
#define WIKIBRIDGE_COMMON_WORKER_H

#include <stdbool.h>
#include <uv.h>

/* Each lane has threads of its own, so that a long queue in one delays no other. */
enum worker_lane {
    LANE_READ,
    LANE_COMMAND,
    LANES
};

typedef void worker_step(void *context);

/* Must come before any other use of libuv, which sizes its thread pool once. */
void worker_reserve_threads(void);

/* Calls `work` on another thread and then `done` on the default loop's. A lane keeps order. */
void worker_run(enum worker_lane lane, worker_step *work, worker_step *done, void *context);

bool worker_is_idle(void);

/* The loop's steady clock. */
static inline uint64_t now_ms(void)
{
    return uv_now(uv_default_loop());
}

#endif
