/* support.h - traces and clusters given as text, for one test at a time. */
#ifndef TEST_WIKISIM_SUPPORT_H
#define TEST_WIKISIM_SUPPORT_H

#include <criterion/criterion.h>
#include <string.h>

#include "wikisim/report/report.h"

/* The fields of an SWF line that are read. */
#define SWF(number, submit, run, cpus, limit, user)                                                \
#number " " #submit " -1 " #run " " #cpus " -1 -1 -1 " #limit " -1 1 " #user                   \
            " 1 -1 1 -1 -1 -1\n"

#define EXPECT_MENTION(text, part)                                                                 \
    cr_expect((text) && strstr(text, part), "\"%s\" is not in: %s", part, text)

extern struct sim_cluster cluster;
extern struct workload workload;
extern struct result result;
extern struct text error;

/* The path of a file in memory, which lasts as long as the test. */
const char *file_with(const void *bytes, size_t length);

/* Each replaces the workload, and the cluster with an empty one. */
bool read_trace_file(const char *path);
bool read_trace(const char *text);

/* Each fits the workload to the cluster. */
void use_pool(uint32_t cpus);
bool use_slurm_conf(const char *text);

/* Sets `result`. */
void run_config(struct config *config, struct simulation_options options);
/* With the checker on. */
void run_policy(const char *policy);

const char *text_of(name_id name);
/* Counted from the trace's epoch. */
int64_t start_of(uint32_t job);
double figure(enum figure which);
/* What one of the report_ functions writes for `result`. Lasts until the next call. */
const char *output_of(void (*write_to)(const struct report *, FILE *));

#endif
