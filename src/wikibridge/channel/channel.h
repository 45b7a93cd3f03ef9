/* channel.h - what the plugin inside slurmctld and the bridge outside it say to each other.
 *
 * The bridge's standard input is a socket to the plugin. A message is a header and then its
 * values, in the order given below: each number is a uint64_t, and each text ends in a NUL. Both
 * ends come from one build and run on one host, so there is no version and no byte order. */
#ifndef WIKIBRIDGE_CHANNEL_H
#define WIKIBRIDGE_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

enum channel_kind {
    /* Orders to the plugin, which carries them out in turn. Those marked * get one REPORT_RESULT
     * each. A job is its number and its array task, or CHANNEL_NO_TASK. */
    ORDER_ALIVE,    /* sent every second */
    ORDER_STAND_IN, /* 1 or 0: whether Slurm's own scheduler is to run */
    /* * job, deadline on channel_clock_ms, flags, partition or "", minutes or 0, license or "",
     * number of nodes, and for each node its name, tasks and CPUs. With no nodes, Slurm chooses
     * them. All this is repeated for each further component of a heterogeneous job. */
    ORDER_START,
    /* * job, partition, the most choices for now, whether to find unfit nodes; and for each node an
     * enum channel_offer and its name. Answers follow the usual values of the result. */
    ORDER_ASK,
    ORDER_NOTE, /* job, start time, Slurm's reason number, text, nodes */
    ORDER_HOLD, /* job, enum channel_hold */
    /* job, admin_comment, whether a request follows; and then least and most nodes, tasks, CPUs,
     * CPUs per node, nice, required nodes, excluded nodes, partitions */
    ORDER_RESTORE,
    /* Whether Slurm's rules of preemption apply, and then any number of jobs. The ORDER_START that
     * follows starts nothing: see plugin/preempt.h. */
    ORDER_VICTIMS,
    ORDER_CONFIRM, /* * does nothing; its result shows that all earlier orders are done */

    /* Reports to the bridge. */
    REPORT_MODE,         /* enum plugin_mode, the index of this SlurmctldHost */
    REPORT_RECONFIGURED, /* no values */
    REPORT_NODE_STATE,   /* its name, and Slurm's state with its flags */
    REPORT_NODES,        /* no values: something else about the nodes has changed */
    REPORT_TABLES,       /* no values: partitions or reservations may have changed */
    REPORT_SEGMENT,      /* a waiting job's number and its --segment; repeated, for a new bridge */
    REPORT_JOBS,         /* the numbers of changed jobs; comes before the results that cause it */
    /* A waiting job's number and its priority, which is 0 when it no longer waits or is held. Any
     * other priority is followed by SLURM_FACTORS, by "a=10,b=25" or "" for its partitions, and by
     * its enum limit_exemption. */
    REPORT_PRIORITY,
    /* A job's number, and for each of its nodes its cores, as "0-3", and the socket of each of its
     * GPUs, as "0,0,1". It has no nodes once it no longer runs. */
    REPORT_HOLDINGS,
    REPORT_YIELD,  /* the number of a job with --signal=R:, and its seconds; 0 when it is gone */
    REPORT_RESULT, /* enum order_outcome, Slurm's reason number, text, the node at fault */
};

struct channel_header {
    uint32_t kind, length;
};

#define CHANNEL_NO_TASK UINT32_MAX

enum {
    CHANNEL_LONGEST_MESSAGE = 64 << 20,
    /* The bridge's exit status when it wants to be started again at once. */
    EXIT_RESTART = 75,
};

enum channel_start_flag {
    CHANNEL_START_BACKFILL = 1 << 0,
    CHANNEL_START_SLURM_SPREADS = 1 << 1, /* the nodes were Slurm's choice, and so is their use */
};

enum channel_offer {
    CHANNEL_OFFER_NOW,   /* the job may have what is free on it; it is also listed as the next */
    CHANNEL_OFFER_LATER, /* in the order in which the nodes will be idle */
    CHANNEL_OFFER_DOWN,
};

/* All but the last are followed by a number of nodes, and each node's name. */
enum channel_answer {
    /* Each name is followed by the CPUs, the memory and the GRES. Then come the jobs that Slurm
     * would preempt, as "12,13_4" or "". */
    CHANNEL_ANSWER_NOW,
    CHANNEL_ANSWER_WHEN_IDLE,
    CHANNEL_ANSWER_UNFIT,
    CHANNEL_ANSWER_NEVER,
};

enum channel_hold {
    CHANNEL_RELEASE,
    CHANNEL_USER_HOLD,
    CHANNEL_ADMIN_HOLD,
};

/* Follows Slurm's word in the reason of a job that ORDER_HOLD has held. Slurm saves that text with
 * the job and drops it at the next `scontrol hold` or `release`, so it tells whose hold it is. */
#define SCHEDULER_HOLD_TEXT ": held in wikisched"

/* Release 0.1 added this license to every job. */
#define OLD_LICENSE "wiki2"

enum plugin_mode {
    PLUGIN_ABSENT, /* never sent: the bridge was started by hand */
    PLUGIN_OBEYING,
    PLUGIN_STANDING_IN, /* Slurm's own scheduler runs, as the bridge asked */
    PLUGIN_MISBUILT,    /* it runs because the plugin was built for another slurmctld */
    PLUGIN_FEDERATED,   /* it runs because the cluster is in a federation */
};

enum order_outcome {
    OUTCOME_DONE,
    OUTCOME_OTHER_LAYOUT, /* started on the given nodes, but with Slurm's own spread of tasks */
    OUTCOME_NOT_WAITING,  /* the job is gone, or has started */
    OUTCOME_BLOCKED,      /* it may not start now, wherever that would be */
    OUTCOME_COMPLETING,   /* an ending job still holds one of the nodes */
    OUTCOME_BUSY,         /* the nodes or licenses are in use or reserved */
    OUTCOME_NODE_DOWN,
    OUTCOME_UNSUITABLE, /* the nodes do not meet the request */
    OUTCOME_NOT_TRIED,  /* the order came too late, or the plugin takes none */
};

/* Reading past the end gives 0 or "", and sets `failed`. */
struct channel_reader {
    const char *next, *end;
    bool failed;
};

static inline uint64_t channel_number(struct channel_reader *reader)
{
    uint64_t number = 0;
    if ((size_t)(reader->end - reader->next) < sizeof number) {
        reader->failed = true;
        return 0;
    }
    memcpy(&number, reader->next, sizeof number);
    reader->next += sizeof number;
    return number;
}

static inline const char *channel_text(struct channel_reader *reader)
{
    const char *text = reader->next, *nul = memchr(text, '\0', (size_t)(reader->end - text));
    if (!nul) {
        reader->failed = true;
        return "";
    }
    reader->next = nul + 1;
    return text;
}

/* If `bytes` begin with a whole message, returns its size and opens it. Otherwise returns 0. */
static inline size_t channel_open(const char *bytes, size_t count, enum channel_kind *kind,
                                  struct channel_reader *reader)
{
    struct channel_header header;
    if (count < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    if (count - sizeof header < header.length)
        return 0;
    *kind = (enum channel_kind)header.kind;
    *reader = (struct channel_reader){.next = bytes + sizeof header,
                                      .end = bytes + sizeof header + header.length};
    return sizeof header + header.length;
}

static inline uint64_t channel_clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline uint64_t channel_clock_ms(void)
{
    return channel_clock_us() / 1000;
}

#endif
