#include "wikibridge/common/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include <wikisched/base/alloc.h>

/* Left for signing and name look-ups while slurmctld hangs. */
enum {
    SPARE_THREADS = 4
};

struct worker_task {
    uv_work_t request;
    struct lane_queue *queue;
    worker_step *work, *done;
    void *context;
    struct worker_task *prev, *next;
};

static struct lane_queue {
    unsigned threads, running;
    struct worker_task *waiting;
} queues[LANES] = {
    [LANE_READ] = {.threads = 1},
    [LANE_COMMAND] = {.threads = 8},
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

static void advance(struct lane_queue *queue);

static void on_work(uv_work_t *request)
{
    struct worker_task *task = request->data;
    task->work(task->context);
}

static void on_done(uv_work_t *request, __attribute__((unused)) int status)
{
    struct worker_task *task = request->data;
    task->queue->running--;
    advance(task->queue);
    task->done(task->context);
    free(task);
}

static void advance(struct lane_queue *queue)
{
    while (queue->waiting && queue->running < queue->threads) {
        struct worker_task *task = queue->waiting;
        DL_DELETE(queue->waiting, task);
        queue->running++;
        uv_queue_work(uv_default_loop(), &task->request, on_work, on_done);
    }
}

void worker_run(enum worker_lane lane, worker_step *work, worker_step *done, void *context)
{
    struct worker_task *task = xcalloc(1, sizeof *task);
    *task = (struct worker_task){
        .queue = &queues[lane], .work = work, .done = done, .context = context};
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
