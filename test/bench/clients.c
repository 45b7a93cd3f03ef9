/* Keeps the daemon's control port busy, and prints how long its answers took as JSON.
 *
 *     clients PORT MUNGE_SOCKET CLIENTS SECONDS FIRST_JOB LAST_JOB
 *
 * Each client asks what `wikiquery job` asks, about a random job, once a second. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/wiki/client.h>

struct crowd {
    struct wiki_client *client;
    unsigned long first_job, job_count;
    uint64_t until_ns;
    unsigned short random[3];
    double *waits_ms;
    size_t answers;
};

struct asker {
    uv_timer_t timer;
    struct crowd *crowd;
    uint64_t asked_ns;
};

static void ask(uv_timer_t *timer);

static void take_answer(void *context, struct wiki_answer *answer)
{
    struct asker *asker = context;
    if (!answer->body || !strstr(answer->body, "\"reason\"")) {
        fprintf(stderr, "no account of a job: %s\n", answer->body ? answer->body : answer->error);
        exit(1);
    }
    double waited_ms = (double)(uv_hrtime() - asker->asked_ns) / 1e6;
    *APPEND(asker->crowd->waits_ms, asker->crowd->answers) = waited_ms;
    /* Not a whole second, so that clients who were answered together drift apart again. */
    if (uv_hrtime() < asker->crowd->until_ns)
        uv_timer_start(&asker->timer, ask, 500 + (uint64_t)nrand48(asker->crowd->random) % 1000, 0);
}

static void ask(uv_timer_t *timer)
{
    struct asker *asker = timer->data;
    struct crowd *crowd = asker->crowd;
    char *request =
        xasprintf("{\"version\":1,\"command\":\"job\",\"id\":\"%lu\"}",
                  crowd->first_job + (unsigned long)nrand48(crowd->random) % crowd->job_count);
    asker->asked_ns = uv_hrtime();
    wiki_client_call(crowd->client, request, take_answer, asker);
    free(request);
}

static int compare_waits(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

int main(int argc, char **argv)
{
    if (argc != 7) {
        fputs("usage: clients PORT MUNGE_SOCKET CLIENTS SECONDS FIRST_JOB LAST_JOB\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    uv_loop_t *loop = uv_default_loop();
    struct wiki_client_settings settings = {
        .host = "127.0.0.1",
        .port = (uint16_t)strtoul(argv[1], NULL, 10),
        .service = WIKI_SERVICE_CONTROL,
        .auth.munge_socket = argv[2],
    };
    struct crowd crowd = {.client = wiki_client_create(loop, &settings), .random = {1}};
    crowd.until_ns = uv_hrtime() + strtoul(argv[4], NULL, 10) * UINT64_C(1000000000);
    crowd.first_job = strtoul(argv[5], NULL, 10);
    crowd.job_count = strtoul(argv[6], NULL, 10) - crowd.first_job + 1;

    size_t count = strtoul(argv[3], NULL, 10);
    struct asker *askers = xcalloc(count, sizeof *askers);
    for (size_t i = 0; i < count; i++) {
        askers[i] = (struct asker){.crowd = &crowd};
        uv_timer_init(loop, &askers[i].timer);
        askers[i].timer.data = &askers[i];
        uv_timer_start(&askers[i].timer, ask, 1000 * i / count, 0);
    }
    uv_run(loop, UV_RUN_DEFAULT);

    free(askers);
    if (!crowd.waits_ms)
        return 1;
    qsort(crowd.waits_ms, crowd.answers, sizeof *crowd.waits_ms, compare_waits);
    printf("{\"median_ms\": %.1f, \"p99_ms\": %.1f, \"longest_ms\": %.1f}\n",
           crowd.waits_ms[crowd.answers / 2], crowd.waits_ms[crowd.answers * 99 / 100],
           crowd.waits_ms[crowd.answers - 1]);
    free(crowd.waits_ms);
    return 0;
}
