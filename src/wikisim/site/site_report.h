/* site_report.h - the results of `wikisim --site` as one HTML file that loads nothing else. */
#ifndef WIKISIM_SITE_SITE_REPORT_H
#define WIKISIM_SITE_SITE_REPORT_H

#include "wikisim/report/report.h"
#include "wikisim/site/site.h"

/* The order of the report's results. */
enum site_result {
    RESULT_REAL,
    RESULT_SLURM,
    RESULT_FIRST_POLICY,
};

void site_report_html(const struct report *report, const struct site *site, FILE *out);

#endif
