/* aliases.h - names that Maui and Moab files use, and that are not in the parameter table. */
#ifndef WIKISCHED_CONFIG_PARSE_ALIASES_H
#define WIKISCHED_CONFIG_PARSE_ALIASES_H

#include "config/parse/parameters.h"

/* The parameter that `name` means in *scope, under its own name or an older one; NULL if none.
 * An older name may move *scope, as SRDAYS on a line of its own does to SCOPE_STANDING. */
const struct parameter *alias_resolve(enum scope *scope, const char *name);

/* For a setting that is known but not offered: what happens instead. Otherwise NULL. */
const char *alias_unsupported(enum scope scope, const char *name);

/* For a spelling that is in circulation though Maui ignores it: the name to write. Else NULL. */
const char *alias_correction(enum scope scope, const char *name);

/* `patterns` are shell patterns, separated by spaces. Letter case is ignored. */
bool name_matches_any(const char *patterns, const char *name);

#endif
