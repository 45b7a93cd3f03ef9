/* formats.h - between workload_read and the reader of each format. */
#ifndef WIKISIM_INPUT_FORMATS_H
#define WIKISIM_INPUT_FORMATS_H

#include "wikisim/input/lines.h"
#include "wikisim/input/workload.h"

/* No time or duration in a trace is larger: about 300 years. */
#define TRACE_MOST_SECONDS INT64_C(9999999999)

struct trace_reader {
    struct lines lines;
    struct workload *workload;
    struct names *names;
};

/* Each reads `first_line` and the rest. */
void swf_read(struct trace_reader *reader, char *first_line);
void sacct_read(struct trace_reader *reader, char *first_line);

/* Copies the label. */
void trace_add(struct trace_reader *reader, struct trace_job job);

/* Skips and names the current line. Returns false. */
__attribute__((format(printf, 2, 3))) bool trace_unreadable(struct trace_reader *reader,
                                                            const char *format, ...);

#endif
