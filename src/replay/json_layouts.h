/* json_layouts.h - how each of the planner's structures is spelt in a saved pass. One set of tables
 * drives both writing and reading. */
#ifndef WIKISCHED_REPLAY_JSON_LAYOUTS_H
#define WIKISCHED_REPLAY_JSON_LAYOUTS_H

#include <wikisched/replay/replay.h>

#define REPLAY_FORMAT "wikisched-snapshot"

enum json_field_type {
    FIELD_BOOL,
    FIELD_U32,
    FIELD_I32,
    FIELD_I64,
    FIELD_TIME, /* an int64_t no further from 0 than TIME_NEVER */
    FIELD_REAL,
    FIELD_NAME,    /* name_id */
    FIELD_TEXT,    /* const char * */
    FIELD_JOB,     /* job_id */
    FIELD_NODE,    /* the index of a node */
    FIELD_ENUM,    /* one of `words` */
    FIELD_FLAGS,   /* a list of `words`, each standing for the bit at its index */
    FIELD_OBJECT,  /* a structure laid out as `layout` */
    FIELD_RETIRED, /* a key that earlier releases wrote, which is read and ignored */
    FIELD_LIST,    /* a pointer to items laid out as `layout`, with a count at `count_offset` */
};

struct json_field {
    const char *key;
    enum json_field_type type;
    size_t offset;
    const char *const *words;  /* ends in NULL */
    const char *retired_words; /* flags that earlier releases wrote, which are read and ignored */
    const struct json_layout *layout;
    size_t count_offset;
};

/* A layout whose only field has no key stands for a bare value. */
struct json_layout {
    const char *name;
    size_t size;
    const struct json_field *fields;
    size_t field_count;
};

/* The first record, apart from its format and version. */
struct saved_heading {
    int64_t now;
    bool srun_deals_tasks, whole_nodes;
    double total_usage;
    struct recent_waits waits;
    const char *config_text;
    bool topology_optional, fills_cores;
    uint32_t block_nodes;
    struct slurm_policy slurm;
};

struct saved_job {
    struct job job;
    struct decision decision;
};

/* The last record, which shows that none was lost. */
struct saved_ending {
    uint32_t records_before;
};

extern const struct json_layout heading_layout, node_layout, partition_layout, license_layout,
    reservation_layout, usage_layout, answer_layout, job_layout, ending_layout;
extern const struct json_layout accounting_layout, association_layout, qos_layout, user_layout;

#endif
