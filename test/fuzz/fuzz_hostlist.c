/* Any text is a host list or is refused, and compressing its hosts loses nothing. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/hostlist.h>

enum {
    MOST_KEPT = 2000
};

struct hosts {
    struct arena arena;
    const char *names[MOST_KEPT];
    size_t count, checked;
};

static void keep(void *context, const char *host, uint32_t count)
{
    struct hosts *hosts = context;
    if (count == 0 || !*host || strlen(host) > HOSTLIST_LONGEST_NAME)
        abort();
    if (hosts->count < MOST_KEPT)
        hosts->names[hosts->count++] = arena_strdup(&hosts->arena, host);
}

static void compare(void *context, const char *host, uint32_t count)
{
    struct hosts *hosts = context;
    if (count != 1 || hosts->checked == hosts->count ||
        strcmp(host, hosts->names[hosts->checked++]) != 0)
        abort();
}

/* Lists that are within the limit can take seconds to expand under the sanitizers. */
static bool may_be_long(const char *text)
{
    size_t digits = 0;
    for (const char *at = text; (at = strchr(at, '-')); at++)
        digits += strspn(at + 1, "0123456789");
    return digits > 3;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct hosts hosts = {0};
    if (hostlist_each(text, may_be_long(text) ? NULL : keep, &hosts) && hosts.count)
        abort();
    char *list = hostlist_compress(hosts.names, hosts.count);
    if (hostlist_each(list, compare, &hosts) || hosts.checked != hosts.count)
        abort();
    free(list);
    free(text);
    arena_clear(&hosts.arena);
    return 0;
}
