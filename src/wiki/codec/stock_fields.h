/* stock_fields.h - the fields of Slurm's own records, in the only order that they come in. */
#ifndef WIKISCHED_WIKI_CODEC_STOCK_FIELDS_H
#define WIKISCHED_WIKI_CODEC_STOCK_FIELDS_H

#include <stdbool.h>

/* X(name, shape, whether every full record has it) */
#define STOCK_JOB_FIELDS(X)                                                                        \
    X(STATE, BARE, true)                                                                           \
    X(EXITCODE, NUMBER, false)                                                                     \
    X(RFEATURES, BARE, false)                                                                      \
    X(HOSTLIST, BARE, false)                                                                       \
    X(EXCLUDE_HOSTLIST, BARE, false)                                                               \
    X(STARTDATE, NUMBER, false)                                                                    \
    X(MAXNODES, NUMBER, false)                                                                     \
    X(TASKLIST, BARE, false)                                                                       \
    X(REJMESSAGE, QUOTED, false)                                                                   \
    X(IWD, PATH, false)                                                                            \
    X(FLAGS, BARE, false)                                                                          \
    X(GRES, QUOTED, false)                                                                         \
    X(SUBMITHOST, QUOTED, false)                                                                   \
    X(WCKEY, REPEATED, false)                                                                      \
    X(UPDATETIME, NUMBER, true)                                                                    \
    X(WCLIMIT, NUMBER, true)                                                                       \
    X(TASKS, NUMBER, true)                                                                         \
    X(NODES, NUMBER, false)                                                                        \
    X(DPROCS, NUMBER, true)                                                                        \
    X(QUEUETIME, NUMBER, true)                                                                     \
    X(STARTTIME, NUMBER, true)                                                                     \
    X(RCLASS, QUOTED, true)                                                                        \
    X(RMEM, NUMBER, true)                                                                          \
    X(RDISK, NUMBER, true)                                                                         \
    X(COMMENT, QUOTED, true)                                                                       \
    X(COMPLETETIME, NUMBER, false)                                                                 \
    X(SUSPENDTIME, NUMBER, false)                                                                  \
    X(ACCOUNT, QUOTED, false)                                                                      \
    X(NAME, QUOTED, true)                                                                          \
    X(UNAME, BARE, true)                                                                           \
    X(GNAME, BARE, true)

#define STOCK_NODE_FIELDS(X)                                                                       \
    X(STATE, BARE, true)                                                                           \
    X(CPULOAD, BARE, false)                                                                        \
    X(CAT, QUOTED, false)                                                                          \
    X(CCLASS, BARE, false)                                                                         \
    X(ARCH, BARE, false)                                                                           \
    X(OS, BARE, false)                                                                             \
    X(FEATURE, BARE, false)                                                                        \
    X(GRES, BARE, false)                                                                           \
    X(CMEMORY, NUMBER, true)                                                                       \
    X(CDISK, NUMBER, true)                                                                         \
    X(CPROC, NUMBER, true)

enum stock_job_field {
#define X(name, shape, always) JOB_##name,
    STOCK_JOB_FIELDS(X)
#undef X
    JOB_FIELDS
};

enum stock_node_field {
#define X(name, shape, always) NODE_##name,
    STOCK_NODE_FIELDS(X)
#undef X
    NODE_FIELDS
};

enum stock_shape {
    SHAPE_NUMBER,
    SHAPE_BARE,
    SHAPE_QUOTED,
    SHAPE_REPEATED, /* quoted, and sent twice if the value held a quote */
    SHAPE_PATH,     /* quoted; older releases send it bare, perhaps with each # as \# */
};

struct stock_field {
    const char *name;
    enum stock_shape shape;
    bool always;
};

extern const struct stock_field stock_job_fields[JOB_FIELDS], stock_node_fields[NODE_FIELDS];
/* In the order of enum wiki_job_state and enum wiki_node_state, and ending in NULL. */
extern const char *const stock_job_states[], *const stock_node_states[];

#endif
