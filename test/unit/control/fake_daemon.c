#include "unit/control/fake_daemon.h"

#include <stdlib.h>
#include <time.h>

#include <wikisched/config/config.h>
#include <wikisched/core/fairshare.h>

#include "wikisched/control/view.h"
#include "wikisched/util/clock.h"
#include "wikisched/util/log.h"

struct counted_cycle {
    struct cycle cycle;
    struct daemon *daemon;
    uint32_t users;
};

struct daemon *fake_daemon_create(const char *config_text)
{
    struct daemon *daemon = xcalloc(1, sizeof *daemon);
    uv_loop_init(&daemon->loop);
    daemon->config = config_parse("test.conf", config_text);
    daemon->fairshare = fairshare_create();
    daemon->status = (struct daemon_status){.start_time = time(NULL), .stale = true};
    daemon->router = router_create(daemon);
    return daemon;
}

void fake_daemon_destroy(struct daemon *daemon)
{
    router_destroy(daemon->router);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    cycle_release(daemon->cycle);
    if (uv_loop_close(&daemon->loop) != 0 || daemon->live_cycles)
        abort();
    fairshare_destroy(daemon->fairshare);
    config_destroy(daemon->config);
    free(daemon);
}

static void add_cluster(struct snapshot *snapshot)
{
    static const uint32_t all[] = {0, 1, 2, 3};
    static const char *const names[] = {"n1", "n2", "n3", "n4"};
    static const struct reservation_share last_node = {.node = 3};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        *APPEND(snapshot->nodes, snapshot->node_count) =
            (struct node){.name = snapshot_intern(snapshot, names[i]),
                          .cpus = 4,
                          .memory_mb = 8000,
                          .features = snapshot_intern(snapshot, i % 2 ? "fast" : "slow"),
                          .gres = snapshot_intern(snapshot, "gpu:a100:2")};
    *APPEND(snapshot->partitions, snapshot->partition_count) =
        (struct partition){.name = snapshot_intern(snapshot, "batch"),
                           .is_default = true,
                           .default_seconds = 600,
                           .nodes = all,
                           .node_count = 4};
    *APPEND(snapshot->reservations, snapshot->reservation_count) =
        (struct reservation){.name = snapshot_intern(snapshot, "maint"),
                             .origin = RESERVATION_ADMIN,
                             .start_time = snapshot->now + 7200,
                             .end_time = snapshot->now + 10800,
                             .shares = &last_node,
                             .share_count = 1};
}

static struct job *add_job(struct snapshot *snapshot, uint32_t id, uint32_t nodes)
{
    struct job *job = APPEND(snapshot->jobs, snapshot->job_count);
    *job = (struct job){
        .id = job_id_plain(id),
        .name = snapshot_intern(snapshot, "work"),
        .user = snapshot_intern(snapshot, id % 2 ? "ann" : "bob"),
        .group = snapshot_intern(snapshot, "staff"),
        .request = {.min_nodes = nodes,
                    .max_nodes = nodes,
                    .tasks = 4 * nodes,
                    .partitions = snapshot->partitions[0].name},
        .limit_seconds = 3600,
        .submit_time = snapshot->now,
    };
    return job;
}

struct snapshot *fake_snapshot(uint32_t first_id, uint32_t waiting)
{
    static const struct node_share shares[] = {{.node = 0, .tasks = 4, .cpus = 4},
                                               {.node = 1, .tasks = 4, .cpus = 4}};
    struct snapshot *snapshot = snapshot_create();
    snapshot->now = time(NULL);
    add_cluster(snapshot);
    struct job *running = add_job(snapshot, 1, 2);
    running->state = JOB_RUNNING;
    running->start_time = snapshot->now;
    running->map = (struct task_map){shares, 2};
    for (uint32_t i = 0; i < waiting; i++)
        add_job(snapshot, first_id + i, 4);
    return snapshot;
}

void fake_daemon_publish(struct daemon *daemon, struct snapshot *snapshot)
{
    struct counted_cycle *counted = xcalloc(1, sizeof *counted);
    *counted = (struct counted_cycle){
        {snapshot, plan_create(snapshot, &daemon->config->policy), daemon->config}, daemon, 1};
    cycle_release(daemon->cycle);
    daemon->cycle = &counted->cycle;
    daemon->live_cycles++;
    views_drop_superseded(router_views(daemon->router));
    daemon->status.last_good_poll_time = snapshot->now;
    daemon->status.stale = false;
    daemon->status.counters.passes++;
}

struct awaited {
    bool arrived;
    json_t *answer;
};

static void take_answer(void *context, const char *answer)
{
    *(struct awaited *)context = (struct awaited){true, json_loads(answer, 0, NULL)};
}

json_t *fake_daemon_ask(struct daemon *daemon, uid_t uid, const char *body, size_t length)
{
    struct awaited awaited = {0};
    router_submit(daemon->router, uid, uid, body, length, take_answer, &awaited);
    while (!awaited.arrived)
        uv_run(&daemon->loop, UV_RUN_NOWAIT);
    return awaited.answer;
}

/* The rest stands in for daemon.h, admin_request.h and log.h. */

bool cycle_find_job(const struct cycle *cycle, job_id id, uint32_t *index)
{
    for (*index = 0; *index < cycle->snapshot->job_count; ++*index)
        if (cycle->snapshot->jobs[*index].id == id ||
            job_array(cycle->snapshot->jobs[*index].id) == id)
            return true;
    return false;
}

bool cycle_find_stand_in(const struct cycle *cycle, job_id id, uint32_t *index)
{
    for (*index = 0; *index < cycle->snapshot->job_count; ++*index) {
        const struct job *job = &cycle->snapshot->jobs[*index];
        if (job->array_rest && job_array(job->id) == job_array(id) && job->id < id)
            return true;
    }
    return false;
}

struct cycle *cycle_retain(struct cycle *cycle)
{
    ((struct counted_cycle *)cycle)->users++;
    return cycle;
}

void cycle_release(struct cycle *cycle)
{
    struct counted_cycle *counted = (struct counted_cycle *)cycle;
    if (!counted || --counted->users > 0)
        return;
    counted->daemon->live_cycles--;
    plan_destroy(cycle->plan);
    snapshot_destroy(cycle->snapshot);
    free(counted);
}

int64_t clock_wall_ms(void)
{
    return 1000 * (int64_t)time(NULL);
}

uv_loop_t *daemon_loop(struct daemon *daemon)
{
    return &daemon->loop;
}

const struct config *daemon_config(const struct daemon *daemon)
{
    return daemon->config;
}

struct daemon_status daemon_status(const struct daemon *daemon)
{
    return daemon->status;
}

struct cycle *daemon_cycle(struct daemon *daemon)
{
    return daemon->cycle;
}

const struct fairshare_row *daemon_fairshare_rows(struct daemon *daemon,
                                                  const struct fairshare_policy *policy,
                                                  int64_t now, uint32_t *count, struct arena *arena)
{
    return fairshare_rows(daemon->fairshare, policy, now, count, arena);
}

void daemon_predict(struct daemon *daemon, const char *user, struct job *job)
{
    (void)daemon, (void)user, (void)job;
}

void daemon_await_job(struct daemon *daemon, job_id id, void (*done)(void *context), void *context)
{
    (void)id;
    daemon->refreshes++;
    done(context);
}

static const struct job_history finished = {
    .id = UINT64_C(999999) << 32,
    .finished = true,
    .name = "old\033[2J",
    .credentials = {"ann", "staff", "", "batch", "DEFAULT"},
    .outcome = "COMPLETED",
    .task_map = "n[1-2]*3,n4*1",
    .submit_time = 1,
    .start_time = 2,
    .end_time = 3,
};

const struct job_history *daemon_job_history(const struct daemon *daemon, job_id id)
{
    (void)daemon;
    return id == finished.id ? &finished : NULL;
}

void daemon_each_finished_job(const struct daemon *daemon,
                              void (*visit)(void *context, const struct job_history *job),
                              void *context)
{
    (void)daemon;
    visit(context, &finished);
}

void admin_request_submit(struct daemon *daemon, const struct admin_request *admin_request,
                          admin_request_callback *done, void *context)
{
    daemon->order_count++;
    daemon->last_order = *admin_request;
    snprintf(daemon->last_author, sizeof daemon->last_author, "%s", admin_request->author);
    done(context, &(struct admin_outcome){.done = true, .text = "done\nand more"}, 1);
}

void log_warning(const char *format, ...)
{
    (void)format;
}

void log_detail(enum log_level level, const char *format, ...)
{
    (void)level, (void)format;
}
