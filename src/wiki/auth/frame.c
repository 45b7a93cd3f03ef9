#include "wiki/auth/frame.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>

enum {
    LENGTH_DIGITS = FRAME_HEADER_BYTES - 1,
    FIRST_CAPACITY = 4096,
    CHECKSUM_DIGITS = 16,
};

char *frame_space(struct frame_reader *reader, size_t *size)
{
    if (reader->header_length < FRAME_HEADER_BYTES) {
        *size = FRAME_HEADER_BYTES - reader->header_length;
        return reader->header + reader->header_length;
    }
    if (reader->length == reader->capacity) {
        size_t wanted = reader->capacity ? 2 * reader->capacity : FIRST_CAPACITY;
        reader->capacity = wanted < reader->announced ? wanted : reader->announced;
        reader->payload = xrealloc(reader->payload, reader->capacity + 1, 1);
    }
    *size = reader->capacity - reader->length;
    return reader->payload + reader->length;
}

/* As in Slurm, the length may be padded with spaces, and any byte but a digit may follow it. */
static bool read_header(const char *header, size_t *length)
{
    size_t i = 0;
    while (i < LENGTH_DIGITS - 1 && header[i] == ' ')
        i++;
    for (*length = 0; i < LENGTH_DIGITS && isdigit((unsigned char)header[i]); i++)
        *length = *length * 10 + (size_t)(header[i] - '0');
    return i == LENGTH_DIGITS && !isdigit((unsigned char)header[i]);
}

enum frame_progress frame_advance(struct frame_reader *reader, size_t count)
{
    if (reader->header_length == FRAME_HEADER_BYTES)
        reader->length += count;
    else if ((reader->header_length += count) < FRAME_HEADER_BYTES)
        return FRAME_INCOMPLETE;
    else if (!read_header(reader->header, &reader->announced))
        return FRAME_BAD_HEADER;
    else if (reader->announced > reader->longest)
        return FRAME_TOO_LONG;
    if (reader->length < reader->announced)
        return FRAME_INCOMPLETE;
    if (!reader->payload)
        reader->payload = xcalloc(1, 1);
    reader->payload[reader->length] = '\0';
    return FRAME_COMPLETE;
}

/* Moves past "KEY=value " and gives the value, which ends at a space; NULL if that is not next. */
static char *take_word(char **text, const char *key)
{
    size_t key_length = strlen(key);
    if (strncmp(*text, key, key_length) != 0)
        return NULL;
    char *value = *text + key_length;
    char *end = memchr(value, ' ', strnlen(value, LONGEST_ENVELOPE));
    if (!end)
        return NULL;
    *text = end + 1;
    return value;
}

static const char *open_munge(char **text, struct envelope *envelope)
{
    envelope->credential = take_word(text, "CRED=");
    if (!envelope->credential)
        return "it has no CRED";
    (*text)[-1] = '\0';
    envelope->type = WIKI_AUTH_MUNGE;
    return NULL;
}

static const char *open_stamped(char **text, struct envelope *envelope)
{
    const char *checksum = take_word(text, "CK=");
    if (checksum && (strspn(checksum, "0123456789abcdef") != CHECKSUM_DIGITS ||
                     checksum[CHECKSUM_DIGITS] != ' '))
        return "its CK is not 16 lower-case hex digits";
    envelope->type = checksum ? WIKI_AUTH_CHECKSUM : WIKI_AUTH_NONE;
    envelope->checksum = checksum ? strtoull(checksum, NULL, 16) : 0;
    envelope->stamped = *text;
    const char *time = take_word(text, "TS=");
    if (!time)
        return "it has no TS";
    unsigned long long seconds = strtoull(time, NULL, 10);
    envelope->time = seconds > INT64_MAX / 2 ? 0 : (int64_t)seconds;
    return take_word(text, "AUTH=") ? NULL : "it has no AUTH";
}

const char *envelope_open(char *payload, struct envelope *envelope)
{
    *envelope = (struct envelope){0};
    const char *version = take_word(&payload, "SIG=");
    if (version && strncmp(version, "1 ", 2) != 0)
        return "its signature has a newer version";
    const char *problem = (version ? open_munge : open_stamped)(&payload, envelope);
    if (problem)
        return problem;
    if (strncmp(payload, "DT=", 3) != 0)
        return "it has no DT";
    envelope->body = payload + 3;
    envelope->body_length = strlen(envelope->body);
    return NULL;
}

bool envelope_checksum_matches(const struct envelope *envelope, uint32_t key)
{
    return envelope->type == WIKI_AUTH_CHECKSUM &&
           envelope->checksum == wiki_checksum(key, envelope->stamped, strlen(envelope->stamped));
}

struct text frame_build(const struct seal *seal, const char *body)
{
    struct text frame = {0};
    struct short_text digits;
    text_addf(&frame, "%*s\n", LENGTH_DIGITS, "");
    if (seal->type == WIKI_AUTH_CHECKSUM)
        text_addf(&frame, "CK=%*s ", CHECKSUM_DIGITS, "");
    size_t stamped = frame.length;
    if (seal->type == WIKI_AUTH_MUNGE)
        text_addf(&frame, "SIG=1 CRED=%s DT=", seal->credential);
    else
        text_addf(&frame, "TS=%" PRId64 " AUTH=wikisched DT=", seal->time);
    text_add(&frame, body);
    if (seal->type == WIKI_AUTH_CHECKSUM) {
        snprintf(digits.text, sizeof digits.text, "%016" PRIx64,
                 wiki_checksum(seal->key, frame.data + stamped, frame.length - stamped));
        memcpy(frame.data + stamped - 1 - CHECKSUM_DIGITS, digits.text, CHECKSUM_DIGITS);
    }
    frame.length++;
    snprintf(digits.text, sizeof digits.text, "%08zu", frame.length - FRAME_HEADER_BYTES);
    memcpy(frame.data, digits.text, LENGTH_DIGITS);
    return frame;
}
