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
    bool has_alternatives; /* a | outside parentheses */
    uint32_t open_parentheses;
    struct counted_features *counted;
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
    reader->open_parentheses += !bracketed;
    if (depth == DEEPEST_NESTING)
        fail(reader, "its constraint is nested more than 16 levels deep");
    else
        read_expression(reader, depth + 1, bracketed, nodes);
    reader->open_parentheses -= !bracketed;
    if (*reader->at == (bracketed ? ']' : ')'))
        reader->at++;
    else
        fail(reader, "its constraint has an unclosed bracket");
}

static void read_count(struct reader *reader, uint64_t *nodes)
{
    struct cluster *cluster = reader->cluster;
    struct counted_features *counted = reader->counted;
    uint32_t least = 0;
    for (reader->at++; *reader->at >= '0' && *reader->at <= '9'; reader->at++)
        least = (uint32_t)min64(least * INT64_C(10) + (*reader->at - '0'), INT32_MAX);
    if (!counted || !least)
        return;
    if (reader->has_alternatives || reader->open_parentheses) {
        counted->least_nodes = max32(counted->least_nodes, least);
        return;
    }
    *APPEND(counted->items, counted->count) =
        (struct counted_feature){cluster_copy_bitmap(cluster, nodes), least};
    counted->least_nodes = (uint32_t)min64((int64_t)counted->least_nodes + least, INT32_MAX);
    bitmap_copy(nodes, cluster->all_nodes, cluster->bitmap_words);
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
        read_count(reader, nodes);
}

static void read_expression(struct reader *reader, int depth, bool bracketed, uint64_t *nodes)
{
    uint32_t words = reader->cluster->bitmap_words;
    uint64_t *term = xcalloc(words, sizeof *term);
    read_term(reader, depth, nodes);
    while (!reader->fault && *reader->at && strchr("&,|", *reader->at)) {
        bool either = *reader->at++ == '|';
        if (bracketed && !either && reader->has_alternatives)
            fail(reader, "its constraint mixes | with & in square brackets");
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

static bool has_alternatives(const char *expression)
{
    for (int open = 0; *expression; expression++) {
        open += (*expression == '(') - (*expression == ')');
        if (*expression == '|' && open == 0)
            return true;
    }
    return false;
}

const char *constraint_nodes(struct cluster *cluster, const char *expression, uint32_t choice,
                             uint32_t *choices, uint64_t *nodes, struct counted_features *counted)
{
    struct reader reader = {.cluster = cluster,
                            .at = expression,
                            .choice = choice,
                            .choices = 1,
                            .has_alternatives = has_alternatives(expression),
                            .counted = counted};
    if (*expression)
        read_expression(&reader, 0, false, nodes);
    else
        bitmap_copy(nodes, cluster->all_nodes, cluster->bitmap_words);
    if (*reader.at)
        fail(&reader, "its constraint is malformed");
    *choices = reader.choices;
    return reader.fault;
}
