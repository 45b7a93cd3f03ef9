/* wiki.conf, and the texts that the bridge reads from Slurm. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/slurm_gres.h>
#include <wikisched/base/slurm_ranges.h>

#include "wikibridge/backend/old_comment.h"
#include "wikibridge/common/job_name.h"
#include "wikibridge/common/wiki_conf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    const char *text = arena_strndup(&arena, (const char *)data, size);
    wiki_conf_destroy(wiki_conf_parse("wiki.conf", text));
    struct old_comment comment = old_comment_parse(&arena, text);
    if (strlen(comment.other) > strlen(text))
        abort();
    (void)old_comment_own_shape(&comment, &comment.saved, &(struct job_shape){0});
    (void)gres_bound_sockets(&arena, text);
    (void)tres_count(text, "mem");
    (void)ranges_overlap(text, "2-5,9");
    gres_format(&arena, gres_parse(&arena, text));
    job_name_parse(text, &(struct job_name){0});
    ranges_contain(text, (uint32_t)ranges_count(text));
    arena_clear(&arena);
    return 0;
}
