#include "wiki/codec/stock_fields.h"

#include <stddef.h>

#define X(name, shape, always) {#name, SHAPE_##shape, always},
const struct stock_field stock_job_fields[JOB_FIELDS] = {STOCK_JOB_FIELDS(X)};
const struct stock_field stock_node_fields[NODE_FIELDS] = {STOCK_NODE_FIELDS(X)};
#undef X

const char *const stock_job_states[] = {"Idle",      "Running", "Suspended", "Running",
                                        "Completed", "Removed", NULL};
const char *const stock_node_states[] = {"Idle", "Running", "Busy", "Drained",
                                         "Down", "Unknown", NULL};
