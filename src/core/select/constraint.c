#include "core/select/constraint.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_NESTING = 16,
    MOST_FEATURES = 256,
};

struct reader {
    struct cluster *cluster;
    const char *at;
    const char *fault;
    uint32_t choice, choices, features;
    bool seen_brackets;
};

static void read_expression(struct reader *reader, int depth, bool bracketed, uint64_t *nodes);

static void fail(struct reader *reader, const char *fault)
{
    if (!reader->fault)
        reader->fault = fault;
}

static void read_group(struct reader *reader, int depth, uint64_t *nodes)
{
    bool bracketed = *reader->at++ == '[';
    if (bracketed && reader->seen_brackets)
        fail(reader, "its constraint has more than one pair of square brackets");
    reader->seen_brackets |= bracketed;
    if (depth == DEEPEST_NESTING)
        fail(reader, "its constraint is nested more than 16 levels deep");
    else
        read_expression(reader, depth + 1, bracketed, nodes);
    if (*reader->at == (bracketed ? ']' : ')'))
        reader->at++;
    else
        fail(reader, "its constraint has an unclosed bracket");
}

static void read_term(struct reader *reader, int depth, uint64_t *nodes)
{
    memset(nodes, 0, reader->cluster->bitmap_words * sizeof *nodes);
    if (*reader->at == '(' || *reader->at == '[') {
        read_group(reader, depth, nodes);
    } else {
        struct text_span name = {reader->at, strcspn(reader->at, "&,|*()[]")};
        reader->at += name.length;
        const struct feature *feature = cluster_feature(reader->cluster, name);
        if (feature)
            bitmap_or(nodes, feature->nodes, reader->cluster->bitmap_words);
        if (++reader->features > MOST_FEATURES)
            fail(reader, "its constraint names more than 256 features");
        if (name.length == 0)
            fail(reader, "a feature name is missing in its constraint");
    }
    if (*reader->at == '*')
        reader->at += 1 + strspn(reader->at + 1, "0123456789");
}

static void read_expression(struct reader *reader, int depth, bool bracketed, uint64_t *nodes)
{
    uint32_t words = reader->cluster->bitmap_words;
    uint64_t *term = xcalloc(words, sizeof *term);
    read_term(reader, depth, nodes);
    while (!reader->fault && *reader->at && strchr("&,|", *reader->at)) {
        bool either = *reader->at++ == '|';
        if (bracketed && !either)
            fail(reader, "counts of several features, as in [a*1&b*2], are not supported");
        read_term(reader, depth, term);
        if (!either)
            bitmap_and(nodes, term, words);
        else if (!bracketed)
            bitmap_or(nodes, term, words);
        else if (reader->choices++ == reader->choice)
            bitmap_copy(nodes, term, words);
    }
    free(term);
}

const char *constraint_nodes(struct cluster *cluster, const char *expression, uint32_t choice,
                             uint32_t *choices, uint64_t *nodes)
{
    struct reader reader = {.cluster = cluster, .at = expression, .choice = choice, .choices = 1};
    if (*expression)
        read_expression(&reader, 0, false, nodes);
    else
        bitmap_copy(nodes, cluster->all_nodes, cluster->bitmap_words);
    if (*reader.at)
        fail(&reader, "its constraint is malformed");
    *choices = reader.choices;
    return reader.fault;
}
