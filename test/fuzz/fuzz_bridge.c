/* wiki.conf, and the texts that the bridge reads from Slurm. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "wikibridge/comment.h"
#include "wikibridge/plugins/gate.h"
#include "wikibridge/ranges.h"
#include "wikibridge/settings.h"
#include "wikibridge/tres.h"

static void check_gate(const char *licenses)
{
    char *shut = gate_rewrite(licenses, true), *open = gate_rewrite(licenses, false);
    if (gate_copies(shut) != 1 || gate_copies(open) != 0)
        abort();
    free(shut);
    free(open);
}

/* Whatever a user puts in a request, it must be found again and nothing else with it. */
static void check_saved_request(struct arena *arena, const char *text)
{
    struct comment comment = {"", text, COMMENT_STARTED, {2, 4, 6, 8, 1, -3, text, text, text}};
    char *stored = comment_format(&comment);
    comment = comment_parse(arena, stored);
    if (*comment.other || comment.stage != COMMENT_STARTED || comment.saved.max_nodes != 4)
        abort();
    free(stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    const char *text = arena_strndup(&arena, (const char *)data, size);
    settings_destroy(settings_parse("wiki.conf", text));
    check_gate(text);
    check_saved_request(&arena, text);
    struct comment comment = comment_parse(&arena, text);
    free(comment_format(&comment));
    gres_format(&arena, gres_parse(&arena, text));
    tres_count(text, "node");
    job_name_parse(text, &(struct job_name){0});
    ranges_contain(text, (uint32_t)ranges_count(text));
    arena_clear(&arena);
    return 0;
}
