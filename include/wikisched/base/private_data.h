/* private_data.h - what PrivateData in slurm.conf can keep from ordinary users. */
#ifndef WIKISCHED_BASE_PRIVATE_DATA_H
#define WIKISCHED_BASE_PRIVATE_DATA_H

#include <stdbool.h>

enum private_data {
    PRIVATE_JOBS = 1 << 0,
    PRIVATE_NODES = 1 << 1,
    PRIVATE_PARTITIONS = 1 << 2,
    PRIVATE_RESERVATIONS = 1 << 3,
    PRIVATE_USAGE = 1 << 4,
    PRIVATE_USERS = 1 << 5,
    PRIVATE_ACCOUNTS = 1 << 6,
    PRIVATE_BY_MCS = 1 << 7, /* MCSParameters=privatedata: coordinators see no more than others */
    PRIVATE_ANYTHING = PRIVATE_BY_MCS - 1,
};

/* The name of each bit, lowest first, on the wire and in saved passes. */
#define PRIVATE_DATA_WORDS                                                                         \
    "jobs", "nodes", "partitions", "reservations", "usage", "users", "accounts", "mcs"

/* Stands for a name or an id that the reader may not know. */
#define PRIVATE_NAME "(private)"

/* A copy of a sentence, in which each id in "job 12" and "jobs 12, 13_4" is PRIVATE_NAME unless
 * `may_name` allows it. `may_name` may be NULL. The caller frees the result. */
char *mask_job_ids(const char *sentence, bool (*may_name)(void *context, const char *id),
                   void *context);

/* Likewise for each "reservation `name`". */
char *mask_reservation(const char *sentence, const char *name);

#endif
