/* commands.c - lets the real commands talk to the real control port, with no daemon or cluster.
 *
 * It is linked with src/cli/main.c. The linker's --wrap puts these functions in the place of the
 * network, the clock and the user database, so the output is the same on every machine. */
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>
#include <wikisched/wiki/client.h>

#include "unit/control/fake_daemon.h"

#define NOW INT64_C(1806148800) /* 2027-03-27 12:00 UTC */

enum {
    MINUTE = 60,
    HOUR = 3600,
    MISSING_JOB = 404,
};

static struct daemon *server;
static const char *request_body;

time_t __wrap_time(time_t *out)
{
    if (out)
        *out = NOW;
    return NOW;
}

struct passwd *__wrap_getpwuid(uid_t uid)
{
    static struct passwd ann = {.pw_name = "ann"};
    return &ann;
}

struct passwd *__wrap_getpwnam(const char *name)
{
    return NULL;
}

struct group *__wrap_getgrgid(gid_t gid)
{
    static struct group staff = {.gr_name = "staff"};
    return &staff;
}

/* Prints the request, which is what a command that changes something must get right. */
void __wrap_admin_request_submit(struct daemon *daemon, const struct admin_request *request,
                                 admin_request_callback *done, void *context)
{
    printf("(request) %s\n", request_body);
    uint32_t count = request->job_count ? request->job_count : 1;
    struct admin_outcome *outcomes = xcalloc(count, sizeof *outcomes);
    for (uint32_t i = 0; i < count; i++) {
        job_id job = request->job_count ? request->jobs[i] : 0;
        bool found = job != job_id_plain(MISSING_JOB);
        outcomes[i] = (struct admin_outcome){
            .job = job, .done = found, .text = found ? "(the daemon's report)" : "(its refusal)"};
    }
    done(context, outcomes, count);
    free(outcomes);
}

/* A job of one task in the default partition. Jobs with lower ids have waited longer. */
static struct job *add_job(struct snapshot *snapshot, uint32_t id, const char *user,
                           const char *name)
{
    struct job *job = APPEND(snapshot->jobs, snapshot->job_count);
    *job = (struct job){
        .id = job_id_plain(id),
        .name = snapshot_intern(snapshot, name),
        .user = snapshot_intern(snapshot, user),
        .group = snapshot_intern(snapshot, "staff"),
        .account = snapshot_intern(snapshot, "physics"),
        .request = {.tasks = 1, .partitions = snapshot->partitions[0].name},
        .limit_seconds = 2 * (int64_t)HOUR,
        .submit_time = NOW - (int64_t)(60 - id) * MINUTE,
    };
    return job;
}

/* The cluster of fake_snapshot, with a node that is down and a job for each common reason. */
static struct snapshot *busy_cluster(void)
{
    static const struct node_share on_n3 = {.node = 2, .tasks = 2, .cpus = 2, .memory_mb = 2000};
    struct snapshot *snapshot = fake_snapshot(2, 1);
    snapshot->jobs[1].submit_time = NOW - 10 * (int64_t)HOUR;
    *APPEND(snapshot->nodes, snapshot->node_count) =
        (struct node){.name = snapshot_intern(snapshot, "n5"),
                      .state = NODE_DOWN,
                      .state_reason = snapshot_intern(snapshot, "bad fan"),
                      .cpus = 4,
                      .load_percent = LOAD_UNKNOWN};
    *APPEND(snapshot->licenses, snapshot->license_count) =
        (struct license){snapshot_intern(snapshot, "matlab"), 1};

    struct job *job = add_job(snapshot, 3, "carl", "solver");
    job->state = JOB_RUNNING;
    job->request.tasks = 2;
    job->request.licenses = snapshot_intern(snapshot, "matlab");
    job->limit_seconds = HOUR;
    job->start_time = NOW - HOUR / 2;
    job->map = (struct task_map){&on_n3, 1};

    add_job(snapshot, 4, "ann", "long");
    add_job(snapshot, 5, "carl", "over-limit");
    add_job(snapshot, 6, "bob", "held")->blocks = BLOCK_SLURM_USER_HOLD;
    job = add_job(snapshot, 7, "bob", "next");
    job->blocks = BLOCK_DEPENDENCY;
    job->dependency = snapshot_intern(snapshot, "afterok:2");
    job = add_job(snapshot, 8, "ann", "huge");
    job->request.min_nodes = job->request.tasks = 9;
    add_job(snapshot, 9, "ann", "licensed")->request.licenses = snapshot_intern(snapshot, "matlab");
    add_job(snapshot, 10, "bob", "short\033[2J")->limit_seconds = HOUR / 6;
    return snapshot;
}

static void stop_server(void)
{
    fake_daemon_destroy(server);
}

static void start_server(void)
{
    static const struct fairshare_entry usage[] = {
        {CRED_USER, "ann", NOW - HOUR, 30000},
        {CRED_USER, "bob", NOW - HOUR, 10000},
        {FAIRSHARE_TOTAL, "", NOW - HOUR, 40000},
    };
    server = fake_daemon_create("");
    config_destroy(server->config);
    server->config = config_load(config_locate(NULL));
    for (size_t i = 0; i < COUNT_OF(usage); i++)
        fairshare_restore(server->fairshare, &usage[i]);
    struct snapshot *snapshot = busy_cluster();
    fairshare_fill(server->fairshare, &server->config->policy.fairshare, snapshot);
    fake_daemon_publish(server, snapshot);
    atexit(stop_server);
}

struct wiki_answer __wrap_wiki_call(const struct wiki_client_settings *port, const char *body)
{
    if (strcmp(port->service, WIKI_SERVICE_CONTROL) != 0)
        return (struct wiki_answer){.failure = WIKI_UNREACHABLE, .error = xstrdup("no Slurm")};
    if (!server)
        start_server();
    request_body = body;
    json_t *answer = fake_daemon_ask(server, 0, body, strlen(body));
    char *text = json_dumps(answer, 0);
    json_decref(answer);
    return (struct wiki_answer){.body = text, .length = strlen(text)};
}
