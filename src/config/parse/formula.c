/* formula.c - PRIORITYF, a weighted sum such as "SPEED - 10 * JOBCOUNT + FEATURE[fast]". */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/parse/values.h"

#define LARGEST_WEIGHT 1e15

const struct keyword formula_keywords[] = {
    {"APROCS", TERM_APROCS, NULL},
    {"CPROCS", TERM_CPROCS, NULL},
    {"AMEM", TERM_AMEM, NULL},
    {"CMEM", TERM_CMEM, NULL},
    {"ADISK", TERM_CDISK, NULL},
    {"CDISK", TERM_CDISK, NULL},
    {"LOAD", TERM_LOAD, NULL},
    {"JOBCOUNT", TERM_JOBCOUNT, NULL},
    {"SPEED", TERM_SPEED, NULL},
    {"PRIORITY", TERM_PRIORITY, NULL},
    {"USAGE", TERM_USAGE, NULL},
    {"ASWAP", 0, "Slurm reports no swap"},
    {"CSWAP", 0, "Slurm reports no swap"},
    {"PREF", 0, "jobs have no preferred features"},
    {"RESAFFINITY", 0, "jobs already prefer the reservations that they may use"},
    {0},
};

/* A product of numbers and at most one variable. */
struct term {
    double weight;
    const char *variable; /* or NULL */
    const char *feature;  /* what is in the variable's brackets, or NULL */
};

struct scan {
    struct loader *loader;
    const char *at;
};

static char peek(struct scan *scan)
{
    scan->at += strspn(scan->at, BLANKS);
    return *scan->at;
}

static const char *take(struct scan *scan, size_t length)
{
    scan->at += length;
    return arena_strndup(scan->loader->arena, scan->at - length, length);
}

static bool take_variable(struct scan *scan, struct term *term)
{
    size_t length = 0;
    while (isalnum((unsigned char)scan->at[length]) || scan->at[length] == '_')
        length++;
    if (length == 0 || term->variable)
        return false;
    term->variable = take(scan, length);
    if (*scan->at != '[')
        return true;
    length = strcspn(++scan->at, "]");
    if (length == 0 || !scan->at[length])
        return false;
    term->feature = take(scan, length);
    scan->at++;
    return true;
}

static bool take_factor(struct scan *scan, bool divides, struct term *term)
{
    for (; peek(scan) == '+' || peek(scan) == '-'; scan->at++)
        if (*scan->at == '-')
            term->weight = -term->weight;
    if (!isdigit((unsigned char)*scan->at) && *scan->at != '.')
        return !divides && take_variable(scan, term);

    char *end;
    double number = strtod(scan->at, &end);
    if (end == scan->at || (divides && number == 0))
        return false;
    term->weight = divides ? term->weight / number : term->weight * number;
    if (!(fabs(term->weight) <= LARGEST_WEIGHT))
        return false;
    scan->at = end;
    return true;
}

/* Leaves the scan at the next term's sign, at the end, or, returning false, at what is wrong. */
static bool take_term(struct scan *scan, struct term *term)
{
    *term = (struct term){.weight = 1};
    bool divides = false;
    while (take_factor(scan, divides, term)) {
        char next = peek(scan);
        if (next != '*' && next != '/')
            return next == '+' || next == '-' || next == '\0';
        divides = *scan->at++ == '/';
    }
    return false;
}

static void add_variable(struct loader *loader, const struct assignment *assignment,
                         struct term term, struct node_formula *formula)
{
    const struct keyword *found =
        term.feature ? NULL : keyword_find(formula_keywords, term.variable);
    if (!found)
        warn_about(loader, assignment, "the term %.80s is unknown and counts as 0%s", term.variable,
                   term.feature ? "" : keyword_suggestion(loader, formula_keywords, term.variable));
    else if (found->caveat)
        warn_about(loader, assignment, "the term %s is not supported and counts as 0: %s",
                   found->word, found->caveat);
    else
        formula->weights[found->value] += term.weight;
}

static void read_formula(struct loader *loader, struct assignment *assignment)
{
    struct node_formula *formula = arena_alloc(loader->arena, 1, sizeof *formula);
    struct feature_weight *features = NULL;
    struct scan scan = {loader, assignment->text};
    while (peek(&scan)) {
        struct term term;
        if (!take_term(&scan, &term)) {
            reject(loader, assignment, "this is not a sum of terms such as 10 * LOAD, at %s%.40s",
                   *scan.at ? "" : "its end", scan.at);
            break;
        }
        if (!term.variable)
            formula->weights[TERM_CONSTANT] += term.weight;
        else if (term.feature && strcasecmp(term.variable, "FEATURE") == 0)
            *APPEND(features, formula->feature_count) =
                (struct feature_weight){term.feature, term.weight};
        else
            add_variable(loader, assignment, term, formula);
    }
    if (features)
        formula->features =
            arena_copy(loader->arena, features, formula->feature_count, sizeof *features);
    free(features);
    assignment->value.formula = formula;
}

const struct value_type type_formula = {.read = read_formula, .takes_blanks = true};
