/* list.h - "<count>#<record>#<record>", in which both forms of record come. */
#ifndef WIKISCHED_WIKI_CODEC_LIST_H
#define WIKISCHED_WIKI_CODEC_LIST_H

#include <wikisched/wiki/record.h>

/* Reads one record in place, and moves `text` to its end. Returns NULL or what is wrong. */
typedef const char *record_reader(void *context, char **text);

/* Has `read` add each record of a copy of `list`, which lives in `records`. Returns NULL, or what
 * is wrong, having added nothing. */
const char *list_parse(const char *list, int64_t most_records, struct wiki_records *records,
                       record_reader *read, void *context);

#endif
