#include <jansson.h>
#include <string.h>

#include "replay/json_layouts.h"

struct encoder {
    const struct snapshot *snapshot;
    struct text out;
    uint32_t records;
};

static json_t *encode_item(const struct encoder *encoder, const struct json_layout *layout,
                           const char *item);

/* Users' text need not be UTF-8, and JSON's must be: such text becomes a list of its bytes. */
static json_t *encode_text(const char *text)
{
    if (!text || !*text)
        return NULL;
    json_t *value = json_string(text);
    if (!value)
        for (value = json_array(); *text; text++)
            json_array_append_new(value, json_integer((unsigned char)*text));
    return value;
}

static json_t *encode_integer(json_int_t number)
{
    return number ? json_integer(number) : NULL;
}

/* A value with no word is written as a number, which reading refuses: better than losing it. */
static json_t *encode_word(const char *const *words, uint32_t index)
{
    for (uint32_t i = 0; words[i]; i++)
        if (i == index)
            return json_string(words[i]);
    return json_integer(index);
}

static json_t *encode_flags(const char *const *words, uint32_t flags)
{
    json_t *list = flags ? json_array() : NULL;
    for (uint32_t bit = 0; flags; bit++, flags >>= 1)
        if (flags & 1)
            json_array_append_new(list, encode_word(words, bit));
    return list;
}

static json_t *encode_list(const struct encoder *encoder, const struct json_field *field,
                           const char *owner)
{
    const char *items;
    memcpy(&items, owner + field->offset, sizeof items);
    uint32_t count = *(const uint32_t *)(owner + field->count_offset);
    json_t *list = count ? json_array() : NULL;
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(list,
                              encode_item(encoder, field->layout, items + i * field->layout->size));
    return list;
}

static json_t *unless_empty(json_t *object)
{
    if (json_object_size(object) > 0)
        return object;
    json_decref(object);
    return NULL;
}

/* NULL for zero, which is left out. */
static json_t *encode_field(const struct encoder *encoder, const struct json_field *field,
                            const char *owner)
{
    const void *value = owner + field->offset;
    switch (field->type) {
    case FIELD_BOOL:
        return *(const bool *)value ? json_true() : NULL;
    case FIELD_U32:
        return encode_integer(*(const uint32_t *)value);
    case FIELD_I32:
        return encode_integer(*(const int32_t *)value);
    case FIELD_I64:
    case FIELD_TIME:
        return encode_integer(*(const int64_t *)value);
    case FIELD_REAL:
        return *(const double *)value != 0 ? json_real(*(const double *)value) : NULL;
    case FIELD_NAME:
        return encode_text(snapshot_text(encoder->snapshot, *(const name_id *)value));
    case FIELD_TEXT:
        return encode_text(*(const char *const *)value);
    case FIELD_JOB:
        return *(const job_id *)value ? json_string(job_id_text(*(const job_id *)value).text)
                                      : NULL;
    case FIELD_NODE:
        return json_integer(*(const uint32_t *)value);
    case FIELD_ENUM:
        return *(const uint32_t *)value ? encode_word(field->words, *(const uint32_t *)value)
                                        : NULL;
    case FIELD_FLAGS:
        return encode_flags(field->words, *(const uint32_t *)value);
    case FIELD_RETIRED:
        return NULL;
    case FIELD_OBJECT:
        return unless_empty(encode_item(encoder, field->layout, value));
    case FIELD_LIST:
        return encode_list(encoder, field, owner);
    }
    return NULL;
}

static json_t *with_fields(const struct encoder *encoder, json_t *object,
                           const struct json_layout *layout, const char *item)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        json_t *value = encode_field(encoder, &layout->fields[i], item);
        if (value)
            json_object_set_new_nocheck(object, layout->fields[i].key, value);
    }
    return object;
}

static json_t *encode_item(const struct encoder *encoder, const struct json_layout *layout,
                           const char *item)
{
    if (!layout->fields[0].key)
        return encode_field(encoder, &layout->fields[0], item);
    return with_fields(encoder, json_object(), layout, item);
}

static int add_bytes(const char *bytes, size_t length, void *out)
{
    text_add_bytes(out, bytes, length);
    return 0;
}

static void write_record(struct encoder *encoder, json_t *first_keys,
                         const struct json_layout *layout, const void *item)
{
    json_t *record = with_fields(encoder, first_keys, layout, item);
    json_dump_callback(record, add_bytes, &encoder->out, JSON_COMPACT);
    json_decref(record);
    text_add(&encoder->out, "\n");
    encoder->records++;
}

static void write_records(struct encoder *encoder, const struct json_layout *layout,
                          const void *items, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        write_record(encoder, json_pack("{ss}", "record", layout->name), layout,
                     (const char *)items + i * layout->size);
}

char *replay_encode(const struct plan *plan, const char *config_text)
{
    const struct snapshot *snapshot = plan->snapshot;
    struct encoder encoder = {.snapshot = snapshot};
    struct saved_heading heading = {
        .now = snapshot->now,
        .srun_deals_tasks = snapshot->srun_deals_tasks,
        .whole_nodes = snapshot->whole_nodes,
        .fills_cores = snapshot->fills_cores,
        .topology_optional = snapshot->topology_optional,
        .block_nodes = snapshot->block_nodes,
        .total_usage = snapshot->total_usage,
        .waits = snapshot->waits,
        .config_text = config_text,
        .slurm = snapshot->slurm,
    };
    write_record(&encoder, json_pack("{sssi}", "format", REPLAY_FORMAT, "version", REPLAY_VERSION),
                 &heading_layout, &heading);
    write_records(&encoder, &node_layout, snapshot->nodes, snapshot->node_count);
    write_records(&encoder, &partition_layout, snapshot->partitions, snapshot->partition_count);
    write_records(&encoder, &license_layout, snapshot->licenses, snapshot->license_count);
    write_records(&encoder, &reservation_layout, snapshot->reservations,
                  snapshot->reservation_count);
    write_records(&encoder, &usage_layout, snapshot->usages, snapshot->usage_count);
    write_records(&encoder, &answer_layout, snapshot->answers, snapshot->answer_count);
    const struct accounting *accounting = &snapshot->accounting;
    write_records(&encoder, &accounting_layout, &accounting->settings,
                  accounting->settings.flags || accounting->settings.tres);
    write_records(&encoder, &association_layout, accounting->associations,
                  accounting->association_count);
    write_records(&encoder, &qos_layout, accounting->qos, accounting->qos_count);
    write_records(&encoder, &user_layout, accounting->users, accounting->user_count);
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        write_records(&encoder, &job_layout,
                      &(struct saved_job){snapshot->jobs[i], plan->decisions[i]}, 1);
    write_records(&encoder, &ending_layout, &(struct saved_ending){encoder.records}, 1);
    return text_take(&encoder.out);
}
