/* signer.h - MUNGE credentials, made and checked on threads of their own.
 *
 * libmunge blocks for as long as munged hangs. On libuv's shared pool that would starve the planner
 * and hold up the program's exit. */
#ifndef WIKISCHED_WIKI_AUTH_SIGNER_H
#define WIKISCHED_WIKI_AUTH_SIGNER_H

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct digest {
    unsigned char bytes[32];
};

struct digest digest_of_request(const char *service, const char *body);
struct digest digest_of_reply(const char *service, const char *body,
                              const char *request_credential);

enum signature_verdict {
    SIGNATURE_GOOD,
    SIGNATURE_NO_MUNGE,
    SIGNATURE_FOR_ANOTHER_UID,
    SIGNATURE_OUT_OF_TIME,
    SIGNATURE_BAD, /* forged, altered or replayed */
};

struct signature {
    enum signature_verdict verdict;
    char *problem;    /* unless good */
    char *credential; /* the one that was made or checked */
    uid_t uid;        /* who made a checked one, and when */
    gid_t gid;
    int64_t time;
};

/* Runs on the loop's thread. The signature and its task end when it returns. */
typedef void signature_handler(void *context, const struct signature *signature);

struct signer;
struct signer_task;

struct signer *signer_create(uv_loop_t *loop, const char *munge_socket);

/* Makes a credential that only `reader` can decode. It goes ahead of all checks, which anyone can
 * cause. */
struct signer_task *signer_sign(struct signer *signer, struct digest digest, uid_t reader,
                                signature_handler *done, void *context);
/* A `suspect` one waits for all the others. */
struct signer_task *signer_check(struct signer *signer, struct digest digest,
                                 const char *credential, bool suspect, signature_handler *done,
                                 void *context);

/* Its handler will not be called. Accepts NULL. */
void signer_cancel(struct signer_task *task);

/* Every task must have ended or been cancelled. Waits for no thread. */
void signer_close(struct signer *signer);

#endif
