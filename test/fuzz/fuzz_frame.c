/* Any stream, in pieces of any size, is a frame or is refused; and a frame's body is a request, a
 * reply or neither. What is read survives being sent on. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/wiki/message.h>

#include "wiki/auth/frame.h"

enum {
    LONGEST = 1 << 16
};

static bool read_frame(struct frame_reader *reader, const char *bytes, size_t size, size_t piece)
{
    enum frame_progress progress = FRAME_INCOMPLETE;
    for (size_t done = 0, count; done < size && progress == FRAME_INCOMPLETE; done += count) {
        char *space = frame_space(reader, &count);
        if (count == 0 || reader->capacity > reader->longest)
            abort();
        count = count < piece ? count : piece;
        count = count < size - done ? count : size - done;
        memcpy(space, bytes + done, count);
        progress = frame_advance(reader, count);
    }
    return progress == FRAME_COMPLETE;
}

static void send_on(const char *body)
{
    struct text frame = frame_build(&(struct seal){WIKI_AUTH_CHECKSUM, NULL, 7, 1}, body);
    struct frame_reader reader = {.longest = LONGEST + LONGEST_ENVELOPE};
    struct envelope envelope;
    if (!read_frame(&reader, frame.data, frame.length, frame.length) ||
        envelope_open(reader.payload, &envelope) || !envelope_checksum_matches(&envelope, 7) ||
        strcmp(envelope.body, body) != 0)
        abort();
    free(reader.payload);
    free(frame.data);
}

static void read_words(const char *body)
{
    struct wiki_message message;
    int64_t status;
    if (!wiki_reply_parse(body, &message) && !wiki_number(&message, "SC", &status))
        abort();
    wiki_message_clear(&message);
    if (!wiki_request_parse(body, &message) && !wiki_value(&message, "CMD"))
        abort();
    wiki_message_clear(&message);

    struct text request = {0};
    text_add(&request, "CMD=X");
    wiki_add_free_text(&request, "COMMENT", body);
    if (wiki_request_parse(request.data, &message) || message.count != 2)
        abort();
    wiki_message_clear(&message);
    free(request.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame_reader reader = {.longest = LONGEST};
    struct envelope envelope;
    if (read_frame(&reader, (const char *)data, size, size % 61 + 1) &&
        !envelope_open(reader.payload, &envelope)) {
        (void)envelope_checksum_matches(&envelope, 7);
        send_on(envelope.body);
        read_words(envelope.body);
    }
    free(reader.payload);
    return 0;
}
