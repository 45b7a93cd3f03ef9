#include "wikibridge/plugin/submit/immediate.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/job_locks.h"
#include "wikibridge/plugin/pending.h"
#include "wikibridge/plugin/submit/rpc_hook.h"

#if SLURM_SINCE(25, 5)

void immediate_open(void)
{
}

void immediate_close(void)
{
}

void immediate_advance(__attribute__((unused)) bool obeys)
{
}

#else

enum {
    LONGEST_WAIT_MS = 3000,
    MOST_CLIENTS = 256, /* each keeps a descriptor open */
};

struct client {
    slurm_msg_t request; /* only what a reply needs */
    uint32_t job;
    uint64_t until_ms;
    resource_allocation_response_msg_t *allocation;
    int refusal;
};

static const slurmctld_lock_t read_locks = {.conf = READ_LOCK, .job = READ_LOCK, .fed = READ_LOCK};

static list_t *clients;
static atomic_bool is_wanted;
/* Two of these requests can look the same, so they are submitted one at a time. */
static pthread_mutex_t submitting = PTHREAD_MUTEX_INITIALIZER;

struct search {
    const job_desc_msg_t *asked;
    time_t since;
    uint32_t first_id, next_id;
};

/* Any other interactive job has a port on which its client waits. */
static int is_the_job(void *item, void *context)
{
    const job_record_t *job = item;
    const struct search *search = context;
    bool has_wrapped = search->next_id < search->first_id;
    return (job->job_id >= search->first_id || (has_wrapped && job->job_id < search->next_id)) &&
           !IS_JOB_FINISHED(job) && !job->batch_flag && !job->alloc_resp_port && !job->het_job_id &&
           job->user_id == search->asked->user_id && job->alloc_sid == search->asked->alloc_sid &&
           job->details && job->details->submit_time >= search->since;
}

/* Returns the job's number, or 0 if Slurm has rejected it. */
static uint32_t submit(slurm_msg_t *request, rpc_handler *slurms)
{
    struct search search = {.asked = request->data, .since = time(NULL)};
    slurm_mutex_lock(&submitting);
    lock_slurmctld(read_locks);
    search.first_id = get_next_job_id(true);
    unlock_slurmctld(read_locks);

    slurms(request);

    lock_slurmctld(read_locks);
    search.next_id = get_next_job_id(true);
    const job_record_t *job = list_find_first(job_list, is_the_job, &search);
    uint32_t id = job ? job->job_id : 0;
    unlock_slurmctld(read_locks);
    slurm_mutex_unlock(&submitting);
    return id;
}

static void pass_on(int from, int to)
{
    char bytes[4096];
    ssize_t length;
    while ((length = read(from, bytes, sizeof bytes)) > 0 &&
           send(to, bytes, (size_t)length, MSG_NOSIGNAL) == length)
        continue;
}

/* Slurm would look these up from the connection that it is given. */
static void note_peer(slurm_msg_t *request)
{
    job_desc_msg_t *asked = request->data;
    if (request->address.ss_family == AF_UNSPEC)
        slurm_get_peer_addr(request->conn_fd, &request->address);
    if (!asked->resp_host) {
        asked->resp_host = xmalloc(INET6_ADDRSTRLEN);
        slurm_get_ip_str(&request->address, asked->resp_host, INET6_ADDRSTRLEN);
    }
}

static void add_client(const slurm_msg_t *request, int connection, uint32_t job)
{
    struct client *client = xmalloc(sizeof *client);
    client->request = *request;
    client->request.conn_fd = connection;
    client->request.data = client->request.auth_cred = NULL;
    client->request.buffer = NULL;
    client->request.ret_list = NULL;
    client->job = job;
    client->until_ms = channel_clock_ms() + MIN(LONGEST_WAIT_MS, slurm_conf.msg_timeout * 500U);
    list_append(clients, client);
}

static void on_request(slurm_msg_t *request, rpc_handler *slurms)
{
    job_desc_msg_t *asked = request->data;
    int connection = -1, own = request->conn_fd, pair[2];
    if (asked->immediate && is_wanted && asked->job_id == NO_VAL && !request->conn &&
        !request->forward.cnt && list_count(clients) < MOST_CLIENTS)
        connection = fcntl(own, F_DUPFD_CLOEXEC, 0);
    if (connection < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair)) {
        slurms(request);
    } else {
        note_peer(request);
        asked->immediate = asked->alloc_resp_port = 0;
        request->conn_fd = pair[0];
        uint32_t job = submit(request, slurms);
        request->conn_fd = own;
        if (job) {
            add_client(request, connection, job);
            connection = -1;
        } else {
            pass_on(pair[1], own);
        }
        close(pair[0]);
        close(pair[1]);
    }
    if (connection >= 0)
        close(connection);
}

static void cancel(job_record_t *job)
{
    if (job && !IS_JOB_FINISHED(job))
        job_signal(job, SIGKILL, 0, slurm_conf.slurm_user_id, false);
}

static int refusal_for(job_record_t *job)
{
    return job->state_reason == WAIT_DEPENDENCY ? ESLURM_DEPENDENCY
           : is_accounting_reason(job)          ? ESLURM_ACCOUNTING_POLICY
           : !job->priority                     ? ESLURM_JOB_HELD
                                                : ESLURM_NODES_BUSY;
}

static int decide(void *item, void *now_ms)
{
    struct client *client = item;
    job_record_t *job = find_job_record(client->job);
    if (!job || IS_JOB_FINISHED(job)) {
        client->refusal = ESLURM_ALREADY_DONE;
    } else if (!IS_JOB_PENDING(job)) {
        client->allocation = build_alloc_msg(job, SLURM_SUCCESS, NULL);
    } else if (job->state_desc || !reason_is_schedulers(job->state_reason) ||
               *(uint64_t *)now_ms >= client->until_ms) {
        client->refusal = refusal_for(job);
        cancel(job);
    }
    return 0;
}

static int is_decided(void *item, __attribute__((unused)) void *nothing)
{
    const struct client *client = item;
    return client->allocation || client->refusal;
}

static void answer(struct client *client)
{
    if (client->allocation) {
        if (!send_reply(&client->request, RESPONSE_RESOURCE_ALLOCATION, client->allocation) &&
            job_locks_take_at_stop()) {
            cancel(find_job_record(client->job));
            job_locks_release();
        }
        client->allocation->working_cluster_rec = NULL; /* slurmctld's own */
        slurm_free_resource_allocation_response_msg(client->allocation);
    } else {
        slurm_send_rc_msg(&client->request, client->refusal);
    }
    close(client->request.conn_fd);
    xfree(client);
}

static int refuse(void *client, __attribute__((unused)) void *nothing)
{
    ((struct client *)client)->refusal = ESLURM_NODES_BUSY;
    return 0;
}

static void answer_as_of(uint64_t now_ms)
{
    if (!clients || !list_count(clients))
        return;
    if (job_locks_take_at_stop()) {
        list_for_each(clients, decide, &now_ms);
        job_locks_release();
    } else {
        list_for_each(clients, refuse, NULL);
    }
    for (struct client *client; (client = list_remove_first(clients, is_decided, NULL));)
        answer(client);
}

void immediate_open(void)
{
    clients = list_create(NULL);
    rpc_hook_add(REQUEST_RESOURCE_ALLOCATION, on_request);
}

void immediate_advance(bool obeys)
{
    is_wanted = obeys && !slurmctld_config.shutdown_time;
    answer_as_of(is_wanted ? channel_clock_ms() : UINT64_MAX);
}

void immediate_close(void)
{
    immediate_advance(false);
    FREE_NULL_LIST(clients);
}

#endif
