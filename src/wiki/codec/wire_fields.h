/* wire_fields.h - the wire name and type of each member of each record, and what both forms share.
 */
#ifndef WIKISCHED_WIKI_CODEC_WIRE_FIELDS_H
#define WIKISCHED_WIKI_CODEC_WIRE_FIELDS_H

#include <wikisched/wiki/record.h>

enum wire_field_type {
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_CHOICE, /* one of `words` */
    FIELD_FLAGS,  /* `words` name the bits, lowest first */
    FIELD_SHARES,
};

struct wire_field {
    const char *name; /* NULL: not in the extended form */
    enum wire_field_type type;
    size_t offset;            /* in struct wiki_record */
    const char *const *words; /* ends in NULL */
};

struct wire_layout {
    const char *name;
    const struct wire_field *fields;
    size_t count;
};

extern const struct wire_layout layouts[WIKI_KINDS];
extern const char *const refusal_names[];

/* A record of `kind` with nothing given, and no text NULL. */
struct wiki_record record_blank(enum wiki_kind kind);

/* Whole numbers of up to 18 digits, so that sums of a few cannot overflow. */
bool number_parse(const char *text, int64_t *number);

/* Its place among `words`, which end in NULL; -1 if it is not there. */
int word_index(const char *const *words, const char *word);

/* The record alone, with no '#'. */
void record_write(struct text *out, const struct wiki_record *record);

#endif
