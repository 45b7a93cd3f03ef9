/* Against what a real slurmctld 16.05 sent and accepted. */
#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/wiki/record.h>

#include "wiki/auth/frame.h"

#define RECORDINGS SHARED_DIR "/wiki2"

static void need_recordings(void)
{
    if (access(RECORDINGS, R_OK) != 0)
        cr_skip_test("the recordings are not in " RECORDINGS);
}

/* Undoes \xHH and \\ in place, and returns the length. */
static size_t decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from && *from != '\n'; to++) {
        if (from[0] == '\\' && from[1] == 'x') {
            *to = (char)strtol((char[]){from[2], from[3], 0}, NULL, 16);
            from += 4;
        } else {
            from += from[0] == '\\';
            *to = *from++;
        }
    }
    *to = '\0';
    return (size_t)(to - text);
}

Test(recorded, checksum_vectors)
{
    need_recordings();
    FILE *file = fopen(RECORDINGS "/checksum-vectors.tsv", "r");
    cr_assert_not_null(file);
    char *line = NULL;
    size_t capacity = 0, count = 0;
    while (getline(&line, &capacity, file) > 0) {
        if (line[0] == '#')
            continue;
        char *rest = line, *spelling = strsep(&rest, "\t"), *text = strsep(&rest, "\t");
        char *checksum = strsep(&rest, "\t"), *key = strsep(&rest, "\t");
        size_t length = decode(text);
        cr_expect_eq(wiki_key_parse(spelling), strtoul(key, NULL, 10), "%s", spelling);
        cr_expect_eq(wiki_checksum(wiki_key_parse(spelling), text, length),
                     strtoull(checksum, NULL, 16), "%s", text);
        count++;
    }
    cr_expect_gt(count, 10);
    free(line);
    fclose(file);
}

struct transcript {
    const char *path;
    uint32_t key;
    char *request; /* the last one's body */
    size_t replies, lists, forged;
};

/* The recordings whose forged text breaks the grammar. */
static bool is_forged(const char *list)
{
    const char *marks[] = {"X=", "x=\"", "#9999:", "b#c\"d", "#77:", "WCLIMIT=1;UNAME"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(list, marks[i]))
            return true;
    return false;
}

static void check_list(struct transcript *transcript, const char *list)
{
    bool of_jobs = strncmp(transcript->request, "CMD=GETJOBS", 11) == 0;
    if (!of_jobs && strncmp(transcript->request, "CMD=GETNODES", 12) != 0)
        return;
    struct wiki_stock_style style = {.brief = !strstr(transcript->request, "ARG=0:")};
    struct wiki_records records = {0};
    const char *problem = wiki_stock_parse(list, of_jobs ? WIKI_JOB : WIKI_NODE, &style, &records);
    transcript->lists++;
    if (is_forged(list)) {
        transcript->forged++;
        cr_expect(problem && records.count == 0, "%s: accepted %s", transcript->path, list);
        if (strncmp(list, "1#", 2) == 0) {
            cr_assert_null(wiki_stock_salvage(list, &records));
            cr_expect_eq(atoi(records.items[0].key), atoi(list + 2));
            cr_expect_str_eq(records.items[0].job.user, "daemon");
        }
    } else {
        size_t unknown = 0;
        for (const char *at = list; (at = strstr(at, "#(null)")); at++)
            unknown++;
        cr_expect_null(problem, "%s: %s: %s", transcript->path, problem, list);
        cr_expect_eq(records.count + unknown, strtoul(list, NULL, 10));
    }
    wiki_records_clear(&records);
}

static void check_payload(struct transcript *transcript, char *payload, bool is_reply)
{
    struct envelope envelope;
    cr_assert_null(envelope_open(payload, &envelope), "%s: %s", transcript->path, payload);
    cr_expect(envelope_checksum_matches(&envelope, transcript->key), "%s", payload);
    if (!is_reply) {
        free(transcript->request);
        transcript->request = xstrdup(envelope.body);
        return;
    }
    struct wiki_message reply;
    cr_expect_null(wiki_reply_parse(envelope.body, &reply), "%s", envelope.body);
    if (wiki_value(&reply, "ARG") && transcript->request)
        check_list(transcript, wiki_value(&reply, "ARG"));
    wiki_message_clear(&reply);
    transcript->replies++;
}

static void check_stream(struct transcript *transcript, const char *bytes, size_t length)
{
    struct frame_reader reader = {.longest = 4096};
    enum frame_progress progress = FRAME_INCOMPLETE;
    for (size_t i = 0, room; i < length && progress == FRAME_INCOMPLETE; i++) {
        *frame_space(&reader, &room) = bytes[i];
        progress = frame_advance(&reader, 1);
    }
    cr_assert_eq(progress, FRAME_COMPLETE);
    free(transcript->request);
    transcript->request = NULL;
    check_payload(transcript, reader.payload, true);
    free(reader.payload);
}

static void check_transcript(struct transcript *transcript)
{
    FILE *file = fopen(transcript->path, "r");
    char *line = NULL;
    size_t capacity = 0;
    transcript->key = 1234;
    while (getline(&line, &capacity, file) > 0) {
        const char *key = strstr(line, " acts as ");
        if (key)
            transcript->key = (uint32_t)strtoul(key + 9, NULL, 10);
        if (strncmp(line, "> ", 2) == 0 || strncmp(line, "< ", 2) == 0) {
            decode(line);
            check_payload(transcript, line + 2, line[0] == '<');
        } else if (strncmp(line, "<< 0", 4) == 0) {
            check_stream(transcript, line + 3, decode(line + 3));
        }
    }
    free(line);
    fclose(file);
}

Test(recorded, every_transcript)
{
    need_recordings();
    glob_t paths;
    cr_assert_eq(glob(RECORDINGS "/transcripts/*.txt", 0, NULL, &paths), 0);
    struct transcript transcript = {0};
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        transcript.path = paths.gl_pathv[i];
        check_transcript(&transcript);
    }
    cr_expect_gt(transcript.replies, 500);
    cr_expect_gt(transcript.lists, 200);
    cr_expect_geq(transcript.forged, 10);
    free(transcript.request);
    globfree(&paths);
}
