/* build.h - storing the settled assignments in the settings and the policy. */
#ifndef WIKISCHED_CONFIG_BUILD_BUILD_H
#define WIKISCHED_CONFIG_BUILD_BUILD_H

#include "config/parse/loader.h"

/* Relative paths start from `folder`. */
void build_settings(struct loader *loader, const char *folder);
void build_policy(struct loader *loader);

#endif
