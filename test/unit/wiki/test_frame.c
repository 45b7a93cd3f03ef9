#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>
#include <wikisched/wiki/message.h>

#include "wiki/auth/frame.h"
#include "wiki/auth/signer.h"

static enum frame_progress feed(struct frame_reader *reader, const char *bytes, size_t length,
                                size_t piece)
{
    enum frame_progress progress = FRAME_INCOMPLETE;
    while (length && progress == FRAME_INCOMPLETE) {
        size_t count;
        char *space = frame_space(reader, &count);
        count = count < piece ? count : piece;
        count = count < length ? count : length;
        memcpy(space, bytes, count);
        bytes += count;
        length -= count;
        progress = frame_advance(reader, count);
    }
    return progress;
}

Test(frame, arrives_in_pieces_of_any_size)
{
    char *body = xasprintf("CMD=NOTIFYJOB ARG=1 MSG=%20000s", "\xff");
    struct text frame = frame_build(&(struct seal){WIKI_AUTH_CHECKSUM, NULL, 42, 1000}, body);
    for (size_t piece = 1; piece < 50000; piece *= 3) {
        struct frame_reader reader = {.longest = 30000};
        struct envelope envelope;
        cr_assert_eq(feed(&reader, frame.data, frame.length - 1, piece), FRAME_INCOMPLETE);
        cr_assert_eq(feed(&reader, "", 1, piece), FRAME_COMPLETE);
        cr_assert_null(envelope_open(reader.payload, &envelope));
        cr_expect_str_eq(envelope.body, body);
        cr_expect_eq(envelope.time, 1000);
        cr_expect(envelope_checksum_matches(&envelope, 42));
        cr_expect_not(envelope_checksum_matches(&envelope, 43));
        free(reader.payload);
    }
    free(frame.data);
    free(body);
}

Test(frame, a_header_alone_takes_no_memory)
{
    const struct {
        const char *header;
        enum frame_progress progress;
    } cases[] = {
        {"00001000\n", FRAME_INCOMPLETE}, {"    1000l", FRAME_INCOMPLETE},
        {"00001001\n", FRAME_TOO_LONG},   {"000000080", FRAME_BAD_HEADER},
        {"-0000001\n", FRAME_BAD_HEADER}, {"        \n", FRAME_BAD_HEADER},
        {"GET / HTT", FRAME_BAD_HEADER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct frame_reader reader = {.longest = 1000};
        cr_expect_eq(feed(&reader, cases[i].header, 9, 9), cases[i].progress, "%zu", i);
        cr_expect_null(reader.payload);
    }
}

Test(frame, bad_envelopes)
{
    const char *cases[][2] = {
        {"", "TS"},
        {"CK=0 TS=1 AUTH=a DT=x", "hex"},
        {"TS=1 DT=x", "AUTH"},
        {"TS=1 AUTH=a CMD=x", "DT"},
        {"SIG=1 DT=x", "CRED"},
        {"SIG=2 CRED=c DT=x", "version"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *payload = xstrdup(cases[i][0]);
        struct envelope envelope;
        const char *problem = envelope_open(payload, &envelope);
        cr_expect(problem && strstr(problem, cases[i][1]), "%s: %s", cases[i][0], problem);
        free(payload);
    }
}

Test(frame, a_digest_fits_one_use)
{
    struct digest digests[] = {
        digest_of_request("wiki2", "body"),    digest_of_request("control", "body"),
        digest_of_request("wiki2b", "ody"),    digest_of_reply("wiki2", "body", ""),
        digest_of_reply("wiki2", "body", "a"), digest_of_reply("wiki2", "bod", "ya"),
    };
    for (size_t i = 0; i < COUNT_OF(digests); i++)
        for (size_t j = 0; j < i; j++)
            cr_expect_arr_neq(digests[i].bytes, digests[j].bytes, sizeof digests[i].bytes);
}

Test(auth, keys_are_read_as_slurm_reads_them)
{
    cr_expect_eq(wiki_key_parse("0x4d2"), 1234);
    cr_expect_eq(wiki_key_parse("02322"), 1234);
    cr_expect_eq(wiki_key_parse("4294968530"), 1234);
    cr_expect_eq(wiki_key_parse("12ab"), 12);
    cr_expect_eq(wiki_key_parse("secret"), 0);
    cr_expect_eq(wiki_key_parse("-1"), UINT32_MAX);
}

Test(auth, slurm_user_comes_from_slurm_conf)
{
    char path[] = "/tmp/wikisched-slurm-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    fputs("SlurmdUser=root\r\n  slurmuser = 54321 # was: SlurmUser=root\r\n#SlurmUser=root\n",
          file);
    fclose(file);
    setenv("SLURM_CONF", path, 1);
    cr_expect_eq(wiki_slurm_user(), 54321);
    unlink(path);
}

Test(message, keywords_inside_text_stay_text)
{
    struct wiki_message message;
    cr_assert_null(wiki_request_parse(
        "CMD=X ARG=JOBID=1,n COMMENT=\"needs NODES=3\" E= MSG=a TYPE=\"b", &message));
    cr_expect_eq(message.count, 5);
    cr_expect_str_eq(wiki_value(&message, "ARG"), "JOBID=1,n");
    cr_expect_str_eq(wiki_value(&message, "COMMENT"), "needs NODES=3");
    cr_expect_str_eq(wiki_value(&message, "E"), "");
    cr_expect_str_eq(wiki_value(&message, "MSG"), "a TYPE=\"b");
    cr_expect_null(wiki_value(&message, "NODES"));
    wiki_message_clear(&message);
}

Test(message, malformed_ones_are_refused)
{
    const char *requests[] = {
        "", "ARG=1 CMD=X", "CMD=X ARG=1 ARG=2", "CMD=X word", "CMD=X A=\"open", "CMD=X A=\"a\"B=1",
    };
    struct wiki_message message;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        cr_expect_not_null(wiki_request_parse(requests[i], &message), "%s", requests[i]);
        wiki_message_clear(&message);
    }
    cr_expect_not_null(wiki_reply_parse("SC=x RESPONSE=y", &message));
    wiki_message_clear(&message);
}

Test(message, built_text_cannot_add_words)
{
    struct text body = {0};
    wiki_add_free_text(&body, "COMMENT", "a\" NODES=3\n");
    cr_expect_str_eq(body.data, " COMMENT=\"a  NODES 3 \"");
    free(body.data);

    char *refusal = wiki_refusal_body(-700, WIKI_REFUSAL_NODE, "down\n KIND=job");
    struct wiki_message message;
    cr_assert_null(wiki_reply_parse(refusal, &message));
    cr_expect_eq(wiki_refusal_parse(wiki_value(&message, "KIND")), WIKI_REFUSAL_NODE);
    cr_expect_str_eq(wiki_value(&message, "RESPONSE"), "down\\x0a KIND=job");
    wiki_message_clear(&message);
    free(refusal);
}
