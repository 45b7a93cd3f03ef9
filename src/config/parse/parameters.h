/* parameters.h - the one table of everything that wikisched.conf can set. */
#ifndef WIKISCHED_CONFIG_PARSE_PARAMETERS_H
#define WIKISCHED_CONFIG_PARSE_PARAMETERS_H

#include <wikisched/core/policy.h>

#include "config/parse/standing_resv.h"

/* What a parameter belongs to, and the type that its values are stored in. */
enum scope {
    SCOPE_USER = CRED_USER, /* struct credential_policy, down to SCOPE_SYSTEM */
    SCOPE_GROUP = CRED_GROUP,
    SCOPE_ACCOUNT = CRED_ACCOUNT,
    SCOPE_CLASS = CRED_CLASS,
    SCOPE_QOS = CRED_QOS,
    SCOPE_SYSTEM,
    SCOPE_GLOBAL,   /* struct config */
    SCOPE_BUCKET,   /* struct reservation_bucket */
    SCOPE_NODE,     /* struct node_policy */
    SCOPE_STANDING, /* struct standing_resv */
    SCOPE_RM,       /* struct rm_settings */
    SCOPE_CLIENT,   /* struct rm_settings */
    SCOPE_ADMIN,    /* struct admin_list */
    SCOPE_SCHED,    /* has only other names for global parameters */
    SCOPES
};

#define IN(scope) (1U << (scope))
#define IN_CREDENTIALS (IN(SCOPE_SYSTEM) - 1)

enum {
    RESERVATION_BUCKETS = 256
};

/* "USERCFG"; NULL for a scope whose parameters have lines of their own. */
const char *scope_header(enum scope scope);

struct qos_flags {
    uint32_t flags;
    uint32_t ignored_limit_kinds[CRED_KINDS];
    const char *reservation;
};

/* Unless its type stores it another way, a value is copied to its field byte for byte. */
union value {
    bool truth;
    uint32_t narrow; /* also an enum */
    int64_t wide;
    double real;
    const char *text;
    struct limit limit;
    struct access_list access;
    struct qos_flags qos_flags;
    const struct node_formula *formula;
    struct host_choice hosts;
    struct task_size task_size;
    struct {
        uint32_t kind;
        double amount;
    } target;
    struct {
        uint32_t metric;
        bool relative;
    } fairshare;
};

struct loader;
struct assignment;

struct value_type {
    /* Sets assignment->value from its text, or rejects it, or fails. */
    void (*read)(struct loader *loader, struct assignment *assignment);
    void (*store)(const struct assignment *assignment, void *field); /* may be NULL */
    bool takes_blanks;
};

struct keyword {
    const char *word; /* NULL ends a list */
    uint32_t value;
    const char
        *caveat; /* if set, Maui's meaning is not supported; this says what happens instead */
};

/* What must also be true for a setting to have any effect. */
enum parameter_need {
    NEED_NOTHING,
    NEED_WEIGHTED_PART,
    NEED_PART_INPUT,
    NEED_PART_WEIGHT,
    NEED_CREDENTIAL_WEIGHT,
    NEED_SERVICE_WEIGHT,
    NEED_FAIRSHARE,
    NEED_FAIRSHARE_USE,
    NEED_FAIRSHARE_WEIGHT,
    NEED_OLDER_WINDOWS,
    NEED_BACKFILL,
    NEED_BESTFIT,
    NEED_RESERVATIONS,
    NEED_THRESHOLD,
    NEED_PREEMPTION,
    NEED_PREEMPTION_PARTNER,
    NEED_NODE_PRIORITY,
    NEED_MAX_LOAD,
    NEED_NODE_SETS,
    NEED_NODE_PARTITION,
    NEED_METRICS,
    NEED_CHECKSUM,
};

struct parameter {
    const char *name;
    const struct value_type *type;
    size_t offset, size; /* of its field */
    const char *initial; /* the default, as it would be written; NULL: zero, or worked out */
    double least, most;  /* of a number or duration; a `most` of 0 is the type's own bound */
    const struct keyword *keywords;
    uint32_t scopes; /* IN(scope) for each */
    enum parameter_need need;
    enum priority_part part; /* for the needs that concern weights */
    enum priority_component component;
};

extern const struct parameter parameters[];
extern const size_t parameter_count;

/* Ignores case. NULL if the scope has no such parameter. */
const struct parameter *parameter_find(enum scope scope, const char *name);

#endif
