/* web_server.h - serves the page at the base path, and answers its questions at "api" below that.
 *
 * Each connection has a thread, so a slow answer of the daemon holds up no other. */
#ifndef WIKISCHED_CLI_WEB_WEB_SERVER_H
#define WIKISCHED_CLI_WEB_WEB_SERVER_H

#include "cli/web/admission.h"
#include "cli/web/questions.h"

struct web_server {
    const struct asker *asker;
    struct admission admission;
    const char *base_path; /* begins and ends with "/" */
    uint16_t port;         /* 0 asks for any free one, and is then replaced by it */

    struct MHD_Daemon *http; /* private */
};

/* A failure ends the program. `server` must stay in place until it is stopped. */
void web_server_start(struct web_server *server, const char *address);
void web_server_stop(struct web_server *server);

#endif
