/* admission.h - which HTTP requests the web server answers. */
#ifndef WIKISCHED_CLI_WEB_ADMISSION_H
#define WIKISCHED_CLI_WEB_ADMISSION_H

struct admission {
    const char *token;
    const char *listen_host; /* as it stands in an address: "node1", "[::1]" */
    const char *origin;      /* of a proxy, such as "https://portal.example.org"; or NULL */
};

/* Why a request with these headers and this token is refused, as a sentence; NULL if it is not.
 * Each is NULL if the request has none. */
const char *admission_refusal(const struct admission *admission, const char *host,
                              const char *origin, const char *token);

#endif
