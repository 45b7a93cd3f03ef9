/* query_policy.h - the options that wikiquery fairshare and wikiquery limits share. */
#ifndef WIKISCHED_CLI_QUERY_QUERY_POLICY_H
#define WIKISCHED_CLI_QUERY_QUERY_POLICY_H

#include <jansson.h>

#include "cli/common/command.h"

extern const struct option_spec credential_options[];

/* A request with the credential that the options choose, if any. */
json_t *credential_request(const struct call *call, const char *command);

#endif
