#include "worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include <wikisched/base/alloc.h>

/* Left for signing and name look-ups while slurmctld hangs. */
enum {
    SPARE_THREADS = 4
};

struct task {
    uv_work_t request;
    struct queue *queue;
    worker_step *work, *done;
    void *context;
    struct task *prev, *next;
};

static struct queue {
    unsigned threads, running;
    struct task *waiting;
} queues[LANES] = {
    [LANE_READ] = {.threads = 1},
    [LANE_START] = {.threads = 8},
    [LANE_COMMAND] = {.threads = 8},
    [LANE_UPKEEP] = {.threads = 2},
};

void worker_reserve_threads(void)
{
    unsigned threads = SPARE_THREADS;
    for (size_t i = 0; i < LANES; i++)
        threads += queues[i].threads;
    char text[16];
    snprintf(text, sizeof text, "%u", threads);
    setenv("UV_THREADPOOL_SIZE", text, true);
}

static void advance(struct queue *queue);

static void on_work(uv_work_t *request)
{
    struct task *task = request->data;
    task->work(task->context);
}

static void on_done(uv_work_t *request, __attribute__((unused)) int status)
{
    struct task *task = request->data;
    task->queue->running--;
    advance(task->queue);
    task->done(task->context);
    free(task);
}

static void advance(struct queue *queue)
{
    while (queue->waiting && queue->running < queue->threads) {
        struct task *task = queue->waiting;
        DL_DELETE(queue->waiting, task);
        queue->running++;
        uv_queue_work(uv_default_loop(), &task->request, on_work, on_done);
    }
}

void worker_run(enum lane lane, worker_step *work, worker_step *done, void *context)
{
    struct task *task = xcalloc(1, sizeof *task);
    *task = (struct task){.queue = &queues[lane], .work = work, .done = done, .context = context};
    task->request.data = task;
    DL_APPEND(queues[lane].waiting, task);
    advance(&queues[lane]);
}

bool worker_is_idle(void)
{
    for (size_t i = 0; i < LANES; i++) {
        if (queues[i].running)
            return false;
    }
    return true;
}
