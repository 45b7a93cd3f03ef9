/* no_effect.h - warnings about settings that are well formed, and yet change nothing. */
#ifndef WIKISCHED_CONFIG_NO_EFFECT_H
#define WIKISCHED_CONFIG_NO_EFFECT_H

#include "config/parse/loader.h"

void no_effect_warn(struct loader *loader);

#endif
