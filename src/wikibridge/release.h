/* release.h - hands every job back to Slurm's own scheduler. */
#ifndef WIKIBRIDGE_RELEASE_H
#define WIKIBRIDGE_RELEASE_H

#include "settings.h"

/* Blocks, and prints what it did. Returns whether everything was handed back. May be repeated. */
bool release_all(const struct settings *settings);

#endif
