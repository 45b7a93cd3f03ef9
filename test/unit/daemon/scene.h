/* scene.h - a daemon with a fake Slurm and a fake clock, and the steps that tests take it through.
 */
#ifndef WIKISCHED_TEST_SCENE_H
#define WIKISCHED_TEST_SCENE_H

#include <criterion/criterion.h>

#include "unit/daemon/fake_clock.h"
#include "unit/daemon/fake_slurm.h"
#include "wikisched/admin/admin_request.h"
#include "wikisched/state/daemon_private.h"

#define JOB(number) job_id_plain(number)
#define PREEMPTING(method)                                                                         \
    "PREEMPTPOLICY " method "\nQOSWEIGHT 1\nSYSCFG QLIST=hi:lo\n"                                  \
    "QOSCFG[hi] PRIORITY=1000 QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE\n"

extern struct daemon *the_daemon;

void set_up(void);
void tear_down(void);
/* The text of a file in STATEDIR, such as "log". */
const char *state_file(const char *name);

/* Starts the daemon, and makes its first pass. */
void start(uint32_t node_count, const char *policy);
void stop(void);
/* One more whole pass, and the commands that follow from it. It takes a fraction of a second. */
void pass(void);
/* Moves the clock on, and then makes a tick and a pass. */
void elapse(int64_t seconds);

/* The commands that have had no answer: "start 1, suspend 2". */
void expect_open(const char *wanted);
void answer_oldest(enum link_result result, enum wiki_refusal refusal);
void succeed(void);

void running_victim(job_id id, uint32_t cpus, uint32_t node);
/* The author "root" is an admin. */
struct admin_outcome admin_request(enum admin_request_kind kind, const char *author, job_id job);

#endif
