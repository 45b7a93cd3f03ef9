#include "gate.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const size_t name_length = sizeof GATE_LICENSE - 1;

/* Moves to the next item, and returns its length; 0 at the end. */
static size_t next_item(const char **list)
{
    *list += strspn(*list, ",;");
    return strcspn(*list, ",;");
}

static bool is_gate(const char *item)
{
    return strcspn(item, ",;:=") == name_length && !strncasecmp(item, GATE_LICENSE, name_length);
}

int64_t gate_copies(const char *licenses)
{
    int64_t copies = 0;
    for (size_t length; licenses && (length = next_item(&licenses)); licenses += length) {
        if (is_gate(licenses))
            copies += length == name_length ? 1 : (int32_t)atoll(licenses + name_length + 1);
    }
    return copies;
}

char *gate_rewrite(const char *licenses, bool gated)
{
    const char *item = licenses ? licenses : "";
    char *result = malloc(strlen(item) + sizeof "," GATE_LICENSE), *end = result;
    if (!result)
        return NULL;
    for (size_t length; (length = next_item(&item)); item += length) {
        if (is_gate(item))
            continue;
        end = mempcpy(end, item, length);
        *end++ = ',';
    }
    if (gated)
        end = mempcpy(end, GATE_LICENSE, name_length);
    else if (end > result)
        end--;
    *end = '\0';
    return result;
}
