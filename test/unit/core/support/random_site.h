/* random_site.h - seeded sites, played forward so that a law can be tried on every pass. */
#ifndef TEST_CORE_SUPPORT_RANDOM_SITE_H
#define TEST_CORE_SUPPORT_RANDOM_SITE_H

#include "unit/core/support/driver.h"

/* What a site may have. All have uneven nodes, partitions and every kind of request. */
enum trait {
    WITH_RESERVATIONS = 1 << 0,
    WITH_LICENSES = 1 << 1,
    WITH_BLOCKS = 1 << 2,     /* holds and begin times */
    WITH_OVERTAKING = 1 << 3, /* priorities other than queue time */
    WITH_EARLY_ENDS = 1 << 4,
    WITH_OVERRUNS = 1 << 5,
    WITH_PREEMPTION = 1 << 6,
    WITH_LIMITS = 1 << 7,
    WITH_NODE_RULES = 1 << 8, /* sharing, load, node sets, and reservations that share a node */
    WITH_ANY_BACKFILL = 1 << 9,
    WITH_SRUN_DEALING = 1 << 10,
    WITH_EVERYTHING = (1 << 11) - 1,
    /* GPU totals, sockets, switches or blocks, weights, sleeping nodes and shared CPUs. It is apart
     * from the rest, because some laws work out maps by simpler rules. */
    WITH_PLACEMENT = 1 << 15,
    /* --time-min, --deadline, licenses with |, and magnetic, flexible and listed reservations. */
    WITH_SLURM_TIMES = 1 << 16,
    WITH_PREDICTIONS = 1 << 20, /* random ones, and backfill by them */
};

struct game {
    uint32_t traits;
    uint32_t seeds;            /* from 1; SEEDS=first-last in the environment replaces them */
    uint32_t nodes;            /* 0: two to six */
    void (*before_plan)(void); /* may change the site; may be NULL */
    void (*on_plan)(void);     /* before each plan is carried out; may be NULL */
    void (*on_end)(void);      /* once nothing more will happen; may be NULL, to stop sooner */
    /* The law fails unless note_premise is called at least this often. Choose about half of what
     * the seeds give, which the test prints under --verbose. */
    uint32_t least_premises;
};

/* A law calls this each time that it meets the case which it is about. Without the count, a change
 * to the generator could leave a law passing although it no longer tests anything. */
void note_premise(void);

void play(struct game game);
#define PLAY(...) play((struct game){__VA_ARGS__})
void play_seed(const struct game *game, uint32_t seed);

/* From the site's own stream. */
uint32_t random_below(uint32_t bound);

#endif
