/* snapshot_answer.c - a saved pass, encoded off the loop and handed over in pieces. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>
#include <wikisched/replay/replay.h>

#include "wikisched/control/answers/answers.h"

enum {
    PIECE_BYTES = 256 << 10,
    ABANDONED_MILLISECONDS = 10000,
};

struct saved_pass {
    struct cycle *cycle; /* while it is being encoded */
    struct query *query; /* likewise */
    uv_work_t work;
    char *text;
    size_t length;
    uint32_t number;
    uv_timer_t expiry;
};

struct saved_pass *saved_pass_create(uv_loop_t *loop)
{
    struct saved_pass *saved = xcalloc(1, sizeof *saved);
    uv_timer_init(loop, &saved->expiry);
    saved->expiry.data = saved->work.data = saved;
    return saved;
}

static void discard(uv_timer_t *expiry)
{
    struct saved_pass *saved = expiry->data;
    uv_timer_stop(expiry);
    free(saved->text);
    saved->text = NULL;
}

static void free_saved_pass(uv_handle_t *handle)
{
    free(handle->data);
}

void saved_pass_destroy(struct saved_pass *saved)
{
    discard(&saved->expiry);
    uv_close((uv_handle_t *)&saved->expiry, free_saved_pass);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static void send_piece(struct query *query, size_t offset)
{
    struct saved_pass *saved = query->saved_pass;
    size_t end = saved->length - offset > PIECE_BYTES ? offset + PIECE_BYTES : saved->length;
    while (continues_character(saved->text[end]))
        end--;
    json_t *answer = json_object();
    put(answer, "text", json_stringn_nocheck(saved->text + offset, end - offset));
    if (end < saved->length) {
        put(answer, "next_piece",
            json_pack("{sI sI}", "file", (json_int_t)saved->number, "offset", (json_int_t)end));
        uv_timer_start(&saved->expiry, discard, ABANDONED_MILLISECONDS, 0);
    } else {
        discard(&saved->expiry);
    }
    query_finish(query, answer);
}

static void encode(uv_work_t *work)
{
    struct saved_pass *saved = work->data;
    saved->text = replay_encode(saved->cycle->plan, saved->cycle->config->flattened);
    saved->length = strlen(saved->text);
}

static void encoded(uv_work_t *work, int status)
{
    (void)status;
    struct saved_pass *saved = work->data;
    cycle_release(saved->cycle);
    saved->cycle = NULL;
    send_piece(saved->query, 0);
}

static void continue_file(struct query *query, json_t *piece)
{
    const struct saved_pass *saved = query->saved_pass;
    size_t offset = (size_t)json_integer_value(json_object_get(piece, "offset"));
    if (!saved->cycle && saved->text &&
        json_integer_value(json_object_get(piece, "file")) == saved->number &&
        offset < saved->length && !continues_character(saved->text[offset])) {
        send_piece(query, offset);
        return;
    }
    query_refuse(query, "not_found", "the snapshot expired before it was fully read; try again");
    query_finish(query, NULL);
}

void answer_snapshot(struct query *query)
{
    struct saved_pass *saved = query->saved_pass;
    json_t *piece = json_object_get(query->arguments, "piece");
    if (viewer_is_restricted(&query->viewer)) {
        query_refuse(query, "denied",
                     "a snapshot has the partitions that are hidden from you, so it is only for "
                     "Slurm's operators, ADMIN1 and ADMIN2");
        query_finish(query, NULL);
    } else if (json_is_object(piece)) {
        continue_file(query, piece);
    } else if (saved->cycle || saved->text) {
        query_refuse(query, "busy", "another snapshot is being saved; try again shortly");
        query_finish(query, NULL);
    } else {
        saved->cycle = cycle_retain(query->view->cycle);
        saved->query = query;
        saved->number++;
        uv_queue_work(daemon_loop(query->daemon), &saved->work, encode, encoded);
    }
}
