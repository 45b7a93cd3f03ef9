#include "cli/web/admission.h"

#include <openssl/crypto.h>
#include <stdbool.h>
#include <string.h>

/* Any port will do, as ssh -L may use another. */
static bool names_host(const char *header, const char *name)
{
    size_t length = strlen(name);
    if (strncasecmp(header, name, length) != 0)
        return false;
    const char *port = header + length;
    return !*port || (*port == ':' && port[1] && !port[1 + strspn(port + 1, "0123456789")]);
}

/* Another site can point a name of its own at this address, and the browser then sends that name.
 */
static bool is_own_host(const struct admission *admission, const char *host)
{
    return names_host(host, "localhost") || names_host(host, "127.0.0.1") ||
           names_host(host, "[::1]") || names_host(host, admission->listen_host) ||
           (admission->origin && names_host(host, strstr(admission->origin, "//") + 2));
}

static bool is_own_origin(const struct admission *admission, const char *host, const char *origin)
{
    static const char scheme[] = "http://";
    return (admission->origin && strcasecmp(origin, admission->origin) == 0) ||
           (strncmp(origin, scheme, strlen(scheme)) == 0 &&
            strcasecmp(origin + strlen(scheme), host) == 0);
}

const char *admission_refusal(const struct admission *admission, const char *host,
                              const char *origin, const char *token)
{
    size_t length = strlen(admission->token);
    if (!token || strlen(token) != length || CRYPTO_memcmp(token, admission->token, length) != 0)
        return "This address has no token, or an old one. Open the whole address that "
               "'wikiquery web' printed.";
    if (!host || !is_own_host(admission, host))
        return "The request is for another host. Behind a proxy, start 'wikiquery web' with "
               "--origin.";
    if (origin && !is_own_origin(admission, host, origin))
        return "The request comes from another site. Behind a proxy, start 'wikiquery web' with "
               "--origin.";
    return NULL;
}
