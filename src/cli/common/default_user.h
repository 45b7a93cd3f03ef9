/* default_user.h - the user and group of a job that is not yet submitted. */
#ifndef WIKISCHED_CLI_COMMON_DEFAULT_USER_H
#define WIKISCHED_CLI_COMMON_DEFAULT_USER_H

#include "cli/common/control_client.h"

/* "" if this process's user has no name. Valid until the next call here. */
const char *own_user(void);

/* Sets "user" and "group". A NULL user is this process's, and a NULL group that user's own. */
void request_identity(json_t *request, const char *user, const char *group);

#endif
