/* The checker's own reading of -C. */
#include "core/check/checker.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_CONSTRAINT = 256
};

/* A constraint is evaluated for all of a map's nodes at once, to one flag per share. */
struct constraint_reader {
    const struct checker *checker;
    const struct task_map *map;
    const char *text;
};

static bool lists_word(const char *list, struct word word)
{
    for (; list && *list; list += *list == ',')
        if (check_same_word(check_take_word(&list, ","), word))
            return true;
    return false;
}

static bool has_feature(const struct checker *checker, uint32_t node, struct word feature)
{
    const struct snapshot *snapshot = checker->snapshot;
    return lists_word(snapshot_text(snapshot, snapshot->nodes[node].features), feature) ||
           lists_word(policy_node(checker->plan->policy, check_node_name(checker, node))->features,
                      feature);
}

/* Makes a demand on some nodes into one on the whole map. */
static void demand_count(const struct task_map *map, bool *met, unsigned long least)
{
    unsigned long count = 0;
    for (uint32_t i = 0; i < map->count; i++)
        count += met[i];
    memset(met, count >= least, map->count);
}

static bool *read_sequence(struct constraint_reader *reader, int depth, bool bracketed);

static bool *read_term(struct constraint_reader *reader, int depth)
{
    bool *met;
    char window = *reader->text;
    if ((window == '(' || window == '[') && depth < DEEPEST_CONSTRAINT) {
        reader->text++;
        met = read_sequence(reader, depth + 1, window == '[');
        reader->text += *reader->text != '\0';
    } else {
        struct word feature = check_take_word(&reader->text, "&|,*)]");
        met = xcalloc(reader->map->count, sizeof *met);
        for (uint32_t i = 0; i < reader->map->count; i++)
            met[i] = has_feature(reader->checker, reader->map->shares[i].node, feature);
    }
    if (*reader->text == '*') {
        char *end;
        demand_count(reader->map, met, strtoul(reader->text + 1, &end, 10));
        reader->text = end;
    }
    return met;
}

/* As in Slurm, & and | bind equally, from the left. In brackets one choice serves every node. */
static bool *read_sequence(struct constraint_reader *reader, int depth, bool bracketed)
{
    const struct task_map *map = reader->map;
    bool *met = read_term(reader, depth);
    while (*reader->text && strchr("&|,", *reader->text)) {
        bool either = *reader->text++ == '|';
        bool *next = read_term(reader, depth);
        if (either && bracketed) {
            demand_count(map, met, map->count);
            demand_count(map, next, map->count);
        }
        for (uint32_t i = 0; i < map->count; i++)
            met[i] = either ? met[i] || next[i] : met[i] && next[i];
        free(next);
    }
    return met;
}

bool check_constraint_met(const struct checker *checker, const char *constraint,
                          const struct task_map *map)
{
    struct constraint_reader reader = {checker, map, constraint};
    bool *met = read_sequence(&reader, 0, false);
    demand_count(map, met, map->count);
    bool all = met[0];
    free(met);
    return all;
}
