/* frame.h - the length header and the signature envelope around a body. */
#ifndef WIKISCHED_WIKI_AUTH_FRAME_H
#define WIKISCHED_WIKI_AUTH_FRAME_H

#include <wikisched/base/text.h>
#include <wikisched/wiki/auth.h>

enum {
    FRAME_HEADER_BYTES = 9,
    LONGEST_PAYLOAD = 99999999, /* all that the header's eight digits can say */
    LONGEST_ENVELOPE = 1024,
};

/* Takes one frame from a stream. Start it zeroed but for `longest`, and free `payload`. Memory
 * grows with the bytes that arrive, not with those that the header announces. */
struct frame_reader {
    size_t longest;
    char header[FRAME_HEADER_BYTES];
    size_t header_length;
    char *payload; /* ends in NUL once complete */
    size_t length, capacity, announced;
};

enum frame_progress {
    FRAME_INCOMPLETE,
    FRAME_COMPLETE,
    FRAME_BAD_HEADER,
    FRAME_TOO_LONG,
};

/* Where the next bytes go, and how many may. Then say how many came. */
char *frame_space(struct frame_reader *reader, size_t *size);
enum frame_progress frame_advance(struct frame_reader *reader, size_t count);

/* Points into the payload. */
struct envelope {
    enum wiki_auth_type type;
    const char *credential; /* for MUNGE */
    uint64_t checksum;
    const char *stamped; /* from TS= on, which is what a checksum covers */
    int64_t time;
    const char *body;
    size_t body_length;
};

/* Splits a payload in place; it ends at its first NUL. Returns NULL or what is wrong. */
const char *envelope_open(char *payload, struct envelope *envelope);
bool envelope_checksum_matches(const struct envelope *envelope, uint32_t key);

struct seal {
    enum wiki_auth_type type;
    const char *credential;
    uint32_t key;
    int64_t time;
};

/* A whole frame, with the NUL that ends a reply. The body must leave space for the envelope. */
struct text frame_build(const struct seal *seal, const char *body);

#endif
