/* report.h - the results of one workload under one or more configurations, in each output form. */
#ifndef WIKISIM_REPORT_REPORT_H
#define WIKISIM_REPORT_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "wikisim/report/summary.h"

struct result {
    char *name; /* the configuration's file, printable */
    struct simulation simulation;
    struct summary summary;
};

struct report {
    const char *trace_name;
    const struct workload *workload;
    const struct sim_cluster *cluster;
    const struct result *results;
    uint32_t result_count;
    uint32_t most_users; /* in the table */
};

void report_table(const struct report *report, FILE *out);
void report_json(const struct report *report, FILE *out);
void report_csv(const struct report *report, FILE *out);
void report_svg(const struct report *report, FILE *out);

/* Any bytes as a JSON string. */
json_t *json_from_text(const char *untrusted);
/* Frees `json`. */
void print_json(json_t *json, FILE *out);

#endif
