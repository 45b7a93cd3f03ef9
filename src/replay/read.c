#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text_file.h>

#include "replay/decode.h"

/* Far above any real date, and far below TIME_NEVER. */
#define LATEST_NOW (INT64_C(1) << 40)

struct reader {
    FILE *file;
    struct replay *replay;
    uint32_t records; /* read and accepted */
    uint32_t decision_count;
    bool ended;
    struct text cause;
};

static bool refuse(struct reader *reader, const char *cause)
{
    text_add(&reader->cause, cause);
    return false;
}

static bool has_more(FILE *file)
{
    int next;
    while ((next = getc(file)) == ' ' || next == '\t' || next == '\r' || next == '\n')
        continue;
    return next != EOF && ungetc(next, file) != EOF;
}

static void skip_byte_order_mark(FILE *file)
{
    for (const char *mark = BYTE_ORDER_MARK; *mark; mark++) {
        int next = getc(file);
        if (next != (unsigned char)*mark) {
            ungetc(next, file);
            return;
        }
    }
}

static bool decode(struct reader *reader, const struct json_layout *layout, json_t *json,
                   void *item)
{
    memset(item, 0, layout->size);
    return decode_item(reader->replay->snapshot, layout, json, item, &reader->cause);
}

static bool read_heading(struct reader *reader, json_t *json)
{
    const char *format;
    json_int_t version;
    if (json_unpack(json, "{sssI}", "format", &format, "version", &version) != 0 ||
        strcmp(format, REPLAY_FORMAT) != 0 || version < 1)
        return refuse(reader, "this is not a file that `wikiquery snapshot` saved");
    if (version > REPLAY_VERSION) {
        text_addf(&reader->cause,
                  "the format's version is %" JSON_INTEGER_FORMAT
                  ", and this release reads up to %d",
                  version, REPLAY_VERSION);
        return false;
    }
    json_object_del(json, "format");
    json_object_del(json, "version");
    struct saved_heading heading;
    if (!decode(reader, &heading_layout, json, &heading))
        return false;
    struct snapshot *snapshot = reader->replay->snapshot;
    snapshot->now = heading.now;
    snapshot->srun_deals_tasks = heading.srun_deals_tasks;
    snapshot->whole_nodes = heading.whole_nodes;
    snapshot->fills_cores = heading.fills_cores;
    snapshot->topology_optional = heading.topology_optional;
    snapshot->block_nodes = heading.block_nodes;
    snapshot->total_usage = heading.total_usage;
    snapshot->slurm = heading.slurm;
    snapshot->waits = heading.waits;
    reader->replay->config_text = heading.config_text ? heading.config_text : "";
    return (heading.now >= 0 && heading.now <= LATEST_NOW) ||
           refuse(reader, "\"now\" is not a date");
}

static bool read_node(struct reader *reader, json_t *json)
{
    struct snapshot *snapshot = reader->replay->snapshot;
    struct node *node = APPEND(snapshot->nodes, snapshot->node_count);
    return decode(reader, &node_layout, json, node) &&
           (node->cpus <= MOST_CPUS_IN_A_NODE || refuse(reader, "no node has so many \"cpus\""));
}

static bool is_ascending(const struct task_map *map)
{
    for (uint32_t i = 1; i < map->count; i++)
        if (map->shares[i - 1].node >= map->shares[i].node)
            return false;
    return true;
}

static bool read_job(struct reader *reader, json_t *json)
{
    struct replay *replay = reader->replay;
    struct saved_job saved;
    if (!decode(reader, &job_layout, json, &saved))
        return false;
    if (!saved.job.id)
        return refuse(reader, "a job needs an \"id\"");
    if (!is_ascending(&saved.job.map))
        return refuse(reader, "\"map\" must list its nodes in ascending order, each once");
    *APPEND(replay->snapshot->jobs, replay->snapshot->job_count) = saved.job;
    *APPEND(replay->decisions, reader->decision_count) = saved.decision;
    return true;
}

static bool read_answer(struct reader *reader, json_t *json)
{
    struct snapshot *snapshot = reader->replay->snapshot;
    struct slurm_answer *answer = APPEND(snapshot->answers, snapshot->answer_count);
    if (!decode(reader, &answer_layout, json, answer))
        return false;
    for (uint32_t i = 0; i < answer->choice_count; i++)
        if (!answer->choices[i].map.count || !is_ascending(&answer->choices[i].map))
            return refuse(reader, "\"map\" must list its nodes in ascending order, each once");
    return answer == snapshot->answers || answer[-1].request_key <= answer->request_key ||
           refuse(reader, "answers must be in ascending order of \"request_key\"");
}

static bool read_association(struct reader *reader, json_t *json)
{
    struct accounting *accounting = &reader->replay->snapshot->accounting;
    uint32_t count = accounting->association_count;
    uint32_t last_id = count ? accounting->associations[count - 1].id : 0;
    struct association *item = APPEND(accounting->associations, accounting->association_count);
    return decode(reader, &association_layout, json, item) &&
           (item->id > last_id || refuse(reader, "associations must be in ascending order of id"));
}

static bool read_ending(struct reader *reader, json_t *json)
{
    struct saved_ending ending;
    if (!decode(reader, &ending_layout, json, &ending))
        return false;
    if (ending.records_before != reader->records) {
        text_addf(&reader->cause, "\"records_before\" is %u, but %u came before it",
                  ending.records_before, reader->records);
        return false;
    }
    reader->ended = true;
    return true;
}

/* Whether the record is of this kind; if so, the key that says it is taken out. */
static bool take_kind(json_t *json, const struct json_layout *layout)
{
    const char *kind = json_string_value(json_object_get(json, "record"));
    return kind && strcmp(kind, layout->name) == 0 && json_object_del(json, "record") == 0;
}

static bool read_record(struct reader *reader, json_t *json)
{
    struct snapshot *all = reader->replay->snapshot;
    if (reader->records == 0)
        return read_heading(reader, json);
    if (take_kind(json, &job_layout))
        return read_job(reader, json);
    if (take_kind(json, &node_layout))
        return read_node(reader, json);
    if (take_kind(json, &partition_layout))
        return decode(reader, &partition_layout, json,
                      APPEND(all->partitions, all->partition_count));
    if (take_kind(json, &license_layout))
        return decode(reader, &license_layout, json, APPEND(all->licenses, all->license_count));
    if (take_kind(json, &reservation_layout))
        return decode(reader, &reservation_layout, json,
                      APPEND(all->reservations, all->reservation_count));
    if (take_kind(json, &usage_layout))
        return decode(reader, &usage_layout, json, APPEND(all->usages, all->usage_count));
    struct accounting *accounting = &all->accounting;
    if (take_kind(json, &accounting_layout))
        return decode(reader, &accounting_layout, json, &accounting->settings);
    if (take_kind(json, &association_layout))
        return read_association(reader, json);
    if (take_kind(json, &qos_layout))
        return decode(reader, &qos_layout, json, APPEND(accounting->qos, accounting->qos_count));
    if (take_kind(json, &user_layout))
        return decode(reader, &user_layout, json,
                      APPEND(accounting->users, accounting->user_count));
    if (take_kind(json, &answer_layout))
        return read_answer(reader, json);
    if (take_kind(json, &ending_layout))
        return read_ending(reader, json);
    return refuse(reader, "\"record\" names no kind that this version knows");
}

static bool read_next(struct reader *reader)
{
    if (!has_more(reader->file))
        return refuse(reader, ferror(reader->file) ? strerror(errno)
                              : reader->records    ? "the file is cut short"
                                                   : "the file is empty");
    json_error_t error;
    json_t *json =
        json_loadf(reader->file, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    if (!json) {
        refuse(reader, feof(reader->file) ? "the file is cut short: " : "this is not JSON: ");
        text_add_printable(&reader->cause, error.text);
        return false;
    }
    bool accepted = read_record(reader, json);
    json_decref(json);
    reader->records += accepted;
    return accepted;
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A key that occurs twice, or 0. */
static uint64_t repeated_key(uint64_t *keys, uint32_t count)
{
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 1; i < count; i++)
        if (keys[i] == keys[i - 1])
            return keys[i];
    return 0;
}

static bool is_each_listed_once(const struct snapshot *snapshot, struct text *error)
{
    uint64_t *keys = xcalloc((size_t)snapshot->job_count + snapshot->node_count, sizeof *keys);
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        keys[i] = snapshot->jobs[i].id;
    job_id job = repeated_key(keys, snapshot->job_count);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        keys[i] = snapshot->nodes[i].name;
    name_id node = (name_id)repeated_key(keys, snapshot->node_count);
    free(keys);
    if (!job && !node)
        return true;
    text_add(error, job ? "job " : "node ");
    text_add_printable(error, job ? job_id_text(job).text : snapshot_text(snapshot, node));
    text_add(error, " is listed twice");
    return false;
}

static bool read_all(struct reader *reader)
{
    skip_byte_order_mark(reader->file);
    while (!reader->ended)
        if (!read_next(reader))
            return false;
    return !has_more(reader->file) || refuse(reader, "text follows the end");
}

struct replay *replay_read(FILE *file, struct text *error)
{
    struct replay *replay = xcalloc(1, sizeof *replay);
    replay->snapshot = snapshot_create();
    struct reader reader = {.file = file, .replay = replay};
    if (!read_all(&reader))
        text_addf(error, "record %u: %s", reader.records + 1, reader.cause.data);
    else if (is_each_listed_once(replay->snapshot, error))
        return replay;
    free(reader.cause.data);
    replay_destroy(replay);
    return NULL;
}

void replay_destroy(struct replay *replay)
{
    if (!replay)
        return;
    snapshot_destroy(replay->snapshot);
    free(replay->decisions);
    free(replay);
}
