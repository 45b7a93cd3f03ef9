/* dump.h - a configuration written out again. */
#ifndef WIKISCHED_CONFIG_DUMP_H
#define WIKISCHED_CONFIG_DUMP_H

#include "config/parse/loader.h"

/* Lists each value with its source. */
void dump_values(struct loader *loader);
/* Writes the whole configuration as one text. */
void dump_flatten(struct loader *loader);

#endif
