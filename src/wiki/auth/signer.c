/* OpenSSL's newer interface to SHA-256 first sets up every algorithm that it has, which costs each
 * of our programs 2 MB and some milliseconds. */
#define OPENSSL_API_COMPAT 10101

#include "wiki/auth/signer.h"

#include <endian.h>
#include <munge.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include <wikisched/base/alloc.h>

enum {
    MOST_THREADS = 2, /* as many as munged has by default */
    /* munged also takes this as the most by which two clocks may differ. Slurm uses the same. */
    CREDENTIAL_SECONDS = 300,
};

struct signer_task {
    struct signer *signer;
    struct signer_task **queue; /* the one that it waits in, if it does */
    struct signer_task *prev, *next;
    struct digest digest;
    uid_t reader;
    struct signature signature;
    signature_handler *done;
    void *context;
};

struct signer {
    char *socket;
    uv_async_t wake_loop;
    pthread_mutex_t lock; /* guards all below, and each task's place in a queue */
    pthread_cond_t wake_thread;
    struct signer_task *to_sign, *to_check, *suspects, *finished;
    unsigned threads, idle_threads;
    unsigned holders; /* the threads and the loop; the last one frees the signer */
    bool closed;
};

static struct digest digest_of(const char *const *parts, size_t count)
{
    struct digest digest;
    SHA256_CTX hash;
    SHA256_Init(&hash);
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(parts[i]);
        uint64_t prefix = htobe64(length);
        SHA256_Update(&hash, &prefix, sizeof prefix);
        SHA256_Update(&hash, parts[i], length);
    }
    SHA256_Final(digest.bytes, &hash);
    return digest;
}

struct digest digest_of_request(const char *service, const char *body)
{
    const char *parts[] = {"wikisched 1 request", service, body};
    return digest_of(parts, COUNT_OF(parts));
}

struct digest digest_of_reply(const char *service, const char *body, const char *request_credential)
{
    const char *parts[] = {"wikisched 1 reply", service, body, request_credential};
    return digest_of(parts, COUNT_OF(parts));
}

static enum signature_verdict verdict_of(munge_err_t error)
{
    switch (error) {
    case EMUNGE_SUCCESS:
        return SIGNATURE_GOOD;
    case EMUNGE_SOCKET:
    case EMUNGE_TIMEOUT:
    case EMUNGE_NO_MEMORY:
        return SIGNATURE_NO_MUNGE;
    case EMUNGE_CRED_UNAUTHORIZED:
        return SIGNATURE_FOR_ANOTHER_UID;
    case EMUNGE_CRED_EXPIRED:
    case EMUNGE_CRED_REWOUND:
        return SIGNATURE_OUT_OF_TIME;
    default:
        return SIGNATURE_BAD;
    }
}

static munge_err_t encode(munge_ctx_t munge, struct signer_task *task)
{
    munge_err_t error = munge_ctx_set(munge, MUNGE_OPT_TTL, CREDENTIAL_SECONDS);
    if (!error)
        error = munge_ctx_set(munge, MUNGE_OPT_UID_RESTRICTION, task->reader);
    if (!error)
        error = munge_encode(&task->signature.credential, munge, task->digest.bytes,
                             sizeof task->digest.bytes);
    return error;
}

static munge_err_t decode(munge_ctx_t munge, struct signer_task *task)
{
    struct signature *signature = &task->signature;
    void *payload = NULL;
    int length = 0;
    munge_err_t error = munge_decode(signature->credential, munge, &payload, &length,
                                     &signature->uid, &signature->gid);
    if (!error && (length != sizeof task->digest.bytes ||
                   memcmp(payload, task->digest.bytes, sizeof task->digest.bytes) != 0)) {
        signature->problem = xstrdup("the credential was made for another message");
        error = EMUNGE_CRED_INVALID;
    }
    time_t made = 0;
    if (!error && !munge_ctx_get(munge, MUNGE_OPT_ENCODE_TIME, &made))
        signature->time = made;
    free(payload);
    return error;
}

static void carry_out(struct signer_task *task, const char *socket)
{
    munge_ctx_t munge = munge_ctx_create();
    munge_err_t error = munge ? EMUNGE_SUCCESS : EMUNGE_NO_MEMORY;
    if (!error && socket)
        error = munge_ctx_set(munge, MUNGE_OPT_SOCKET, socket);
    if (!error)
        error = task->signature.credential ? decode(munge, task) : encode(munge, task);
    task->signature.verdict = verdict_of(error);
    if (error && !task->signature.problem) {
        const char *detail = munge ? munge_ctx_strerror(munge) : NULL;
        task->signature.problem = xasprintf(
            "%s%s", detail ? detail : munge_strerror(error),
            error == EMUNGE_SOCKET ? "; munged must run, even if Slurm uses auth/slurm" : "");
    }
    munge_ctx_destroy(munge);
}

static void free_task(struct signer_task *task)
{
    free(task->signature.problem);
    free(task->signature.credential);
    free(task);
}

static void enqueue(struct signer_task **queue, struct signer_task *task)
{
    DL_APPEND(*queue, task);
    task->queue = queue;
}

static struct signer_task *dequeue(struct signer_task *task)
{
    if (task) {
        DL_DELETE(*task->queue, task);
        task->queue = NULL;
    }
    return task;
}

/* Call it with the lock held. */
static void unlock_and_let_go(struct signer *signer)
{
    bool last = --signer->holders == 0;
    pthread_mutex_unlock(&signer->lock);
    if (!last)
        return;
    pthread_cond_destroy(&signer->wake_thread);
    pthread_mutex_destroy(&signer->lock);
    free(signer->socket);
    free(signer);
}

static void *work(void *argument)
{
    struct signer *signer = argument;
    pthread_mutex_lock(&signer->lock);
    while (!signer->closed) {
        struct signer_task *task = dequeue(signer->to_sign    ? signer->to_sign
                                           : signer->to_check ? signer->to_check
                                                              : signer->suspects);
        if (!task) {
            signer->idle_threads++;
            pthread_cond_wait(&signer->wake_thread, &signer->lock);
            signer->idle_threads--;
            continue;
        }
        pthread_mutex_unlock(&signer->lock);
        carry_out(task, signer->socket);
        pthread_mutex_lock(&signer->lock);
        if (task->done) {
            enqueue(&signer->finished, task);
            uv_async_send(&signer->wake_loop);
        } else {
            free_task(task);
        }
    }
    unlock_and_let_go(signer);
    return NULL;
}

/* If this fails, tasks wait until their callers time out, and the next task tries again. */
static void add_thread(struct signer *signer)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, signer) == 0) {
        pthread_detach(thread);
        signer->threads++;
        signer->holders++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* One at a time, since a handler may cancel the tasks behind it. */
static void deliver(uv_async_t *handle)
{
    struct signer *signer = handle->data;
    for (;;) {
        pthread_mutex_lock(&signer->lock);
        struct signer_task *task = dequeue(signer->finished);
        pthread_mutex_unlock(&signer->lock);
        if (!task)
            return;
        task->done(task->context, &task->signature);
        free_task(task);
    }
}

struct signer *signer_create(uv_loop_t *loop, const char *munge_socket)
{
    struct signer *signer = xcalloc(1, sizeof *signer);
    signer->socket = munge_socket && *munge_socket ? xstrdup(munge_socket) : NULL;
    signer->holders = 1;
    pthread_mutex_init(&signer->lock, NULL);
    pthread_cond_init(&signer->wake_thread, NULL);
    uv_async_init(loop, &signer->wake_loop, deliver);
    uv_unref((uv_handle_t *)&signer->wake_loop);
    signer->wake_loop.data = signer;
    return signer;
}

static struct signer_task *submit(struct signer_task **queue, struct signer_task model)
{
    struct signer *signer = model.signer;
    struct signer_task *task = xcalloc(1, sizeof *task);
    *task = model;
    pthread_mutex_lock(&signer->lock);
    enqueue(queue, task);
    if (signer->idle_threads == 0 && signer->threads < MOST_THREADS)
        add_thread(signer);
    pthread_mutex_unlock(&signer->lock);
    pthread_cond_signal(&signer->wake_thread);
    return task;
}

struct signer_task *signer_sign(struct signer *signer, struct digest digest, uid_t reader,
                                signature_handler *done, void *context)
{
    struct signer_task task = {
        .signer = signer, .digest = digest, .reader = reader, .done = done, .context = context};
    return submit(&signer->to_sign, task);
}

struct signer_task *signer_check(struct signer *signer, struct digest digest,
                                 const char *credential, bool suspect, signature_handler *done,
                                 void *context)
{
    struct signer_task task = {
        .signer = signer, .digest = digest, .done = done, .context = context};
    task.signature.credential = xstrdup(credential);
    return submit(suspect ? &signer->suspects : &signer->to_check, task);
}

void signer_cancel(struct signer_task *task)
{
    if (!task)
        return;
    struct signer *signer = task->signer;
    pthread_mutex_lock(&signer->lock);
    if (task->queue)
        free_task(dequeue(task));
    else
        task->done = NULL; /* a thread has it, and will free it */
    pthread_mutex_unlock(&signer->lock);
}

static void on_closed(uv_handle_t *handle)
{
    struct signer *signer = handle->data;
    pthread_mutex_lock(&signer->lock);
    signer->closed = true;
    pthread_cond_broadcast(&signer->wake_thread);
    unlock_and_let_go(signer);
}

void signer_close(struct signer *signer)
{
    uv_close((uv_handle_t *)&signer->wake_loop, on_closed);
}
