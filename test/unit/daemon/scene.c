#include "unit/daemon/scene.h"

#include "unit/daemon/folder.h"

struct daemon *the_daemon;
static struct lease *lease;

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

/* The poller rests between passes, so the clock moves on a little whenever it has nothing to do. */
static void turn(void)
{
    if (!the_daemon->pipeline && the_daemon->polls_begun == fake.polls_answered) {
        fake_clock_advance(5);
        the_daemon->replan.on_earlier(the_daemon);
    }
    uv_run(daemon_loop(the_daemon), the_daemon->pipeline ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}

static void run_until(const bool *flag)
{
    while (!*flag)
        turn();
}

void pass(void)
{
    uint64_t polls = the_daemon->polls_begun;
    fake.changed = true;
    while (!the_daemon->cycle || cycle_poll(the_daemon->cycle) <= polls) {
        bool done = false;
        daemon_refresh(the_daemon, set_flag, &done);
        run_until(&done);
    }
    uv_run(daemon_loop(the_daemon), UV_RUN_NOWAIT);
}

void start(uint32_t node_count, const char *policy)
{
    char *text = xasprintf("STATEDIR %s\nLOGFILE %s/log\nRMCFG[x] TYPE=WIKI EPORT=0\n%s", folder,
                           folder, policy);
    struct text error = {0};
    fake.node_count = node_count;
    lease = lease_open(folder, false, &error);
    cr_assert(lease && lease_watch(lease).is_vacant && lease_take(lease, 0));
    the_daemon = daemon_create(config_parse("test", text), lease, false, &error);
    cr_assert_not_null(the_daemon, "%s", error.data);
    free(text);
    pass();
}

void stop(void)
{
    daemon_stop(the_daemon);
    fake_clock_advance(2000); /* the time that it gives to open commands */
    daemon_run(the_daemon);
    lease_close(lease);
}

void set_up(void)
{
    folder_make();
}

const char *state_file(const char *name)
{
    return folder_read(name);
}

void elapse(int64_t seconds)
{
    fake_clock_advance(1000 * seconds);
    daemon_tick(the_daemon);
    pass();
}

void tear_down(void)
{
    stop();
    folder_remove();
}

void expect_open(const char *wanted)
{
    static const char *const verbs[] = {"start", "suspend", "resume", "requeue", "cancel"};
    struct text seen = {0};
    for (uint32_t i = 0; i < fake.command_count; i++)
        if (fake.commands[i].done)
            text_addf(&seen, "%s%s %s", seen.length ? ", " : "", verbs[fake.commands[i].action],
                      job_id_text(fake.commands[i].job).text);
    char *text = text_take(&seen);
    cr_assert_str_eq(text, wanted, "open: \"%s\", not \"%s\"\n%s", text, wanted,
                     folder_read("log"));
    free(text);
}

void answer_oldest(enum link_result result, enum wiki_refusal refusal)
{
    uint32_t index = 0;
    while (!fake.commands[index].done)
        index++;
    fake_answer(index, result, refusal);
    uv_run(daemon_loop(the_daemon), UV_RUN_NOWAIT);
}

void succeed(void)
{
    answer_oldest(LINK_DONE, 0);
}

void running_victim(job_id id, uint32_t cpus, uint32_t node)
{
    struct fake_job *job = fake_submit(id, cpus, node);
    job->state = JOB_RUNNING;
    job->start_time = clock_wall() - 10;
    job->qos = "lo";
}

struct reply {
    bool answered;
    struct admin_outcome outcome;
};

static void take_reply(void *context, const struct admin_outcome *outcomes, uint32_t count)
{
    *(struct reply *)context = (struct reply){true, outcomes[0]};
}

struct admin_outcome admin_request(enum admin_request_kind kind, const char *author, job_id job)
{
    struct reply reply = {0};
    struct admin_request admin_request = {kind, author, strcmp(author, "root") == 0, &job, 1};
    admin_request_submit(the_daemon, &admin_request, take_reply, &reply);
    run_until(&reply.answered);
    return reply.outcome;
}
