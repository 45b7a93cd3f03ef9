/* licenses.h - what is free of each license over time. */
#ifndef WIKISCHED_CORE_RESOURCES_LICENSES_H
#define WIKISCHED_CORE_RESOURCES_LICENSES_H

#include "core/resources/node_state.h"

/* Those that a Slurm reservation holds form a stock of their own, for its jobs. */
struct license_stock {
    name_id word, reservation;
    const char *name;
    int64_t total;
    struct profile free;
};

struct license_needs {
    struct license_need {
        struct license_stock *stock;
        int64_t count;
    } * items;
    uint32_t count;
};

struct licenses {
    struct memo stocks, needs;
};

void licenses_init(struct licenses *licenses, struct cluster *cluster);

/* How many alternatives a list such as "a:2|b" has; 0 for a list with no "|". */
uint32_t licenses_count_choices(const char *list);

/* Never NULL. Licenses that the snapshot does not list are left to Slurm. Of alternatives, `choice`
 * picks one, from 1. With 0, a job that has only just started is taken to hold them all. */
const struct license_needs *licenses_needed(struct licenses *licenses, struct cluster *cluster,
                                            const struct request *request, uint32_t choice);

/* A sign of -1 takes them, and 1 gives them back. */
void licenses_change(struct cluster *cluster, const struct license_needs *needs, int64_t start,
                     int64_t end, int sign);

/* The first time at or after `from` at which all are free for `seconds`, or TIME_NEVER. */
int64_t licenses_earliest(const struct license_needs *needs, int64_t from, int64_t seconds);

/* The first that is not free from `start` for `seconds`; NULL if all are. */
const struct license_need *licenses_lacking(const struct license_needs *needs, int64_t start,
                                            int64_t seconds);

/* Whether any of them is allocated beyond its total at some time after now. */
bool licenses_overdrawn(const struct license_needs *needs);

int64_t license_free_now(const struct license_stock *stock);

#endif
