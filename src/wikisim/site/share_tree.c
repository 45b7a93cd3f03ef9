#include "wikisim/site/share_tree.h"

#include <math.h>
#include <stdlib.h>

struct share {
    const struct association *association;
    struct share *parent; /* an account with shares=parent is left out of the tree */
    struct share **children;
    uint32_t child_count;
    double child_shares, usage;
    double level;                              /* Fair Tree's LevelFS */
    double normalized_shares, effective_usage; /* for the classic formula */
    double factor;
};

struct share_tree {
    struct share *shares;
    uint32_t count, user_count;
    uint32_t next_rank;
};

struct share_tree *share_tree_create(const struct accounting *accounting)
{
    struct share_tree *tree = xcalloc(1, sizeof *tree);
    tree->count = accounting->association_count;
    tree->shares = xcalloc(tree->count, sizeof *tree->shares);
    for (uint32_t i = 0; i < tree->count; i++) {
        const struct association *association = &accounting->associations[i];
        struct share *share = &tree->shares[i];
        struct share *parent = NULL;
        if (association->parent_id) {
            parent = &tree->shares[association->parent_id - 1];
            if (parent->association->uses_parent_shares && parent->parent)
                parent = parent->parent;
        }
        *share = (struct share){.association = association, .parent = parent};
        tree->user_count += association->user != NO_NAME;
        if (parent && (association->user || !association->uses_parent_shares)) {
            *APPEND(parent->children, parent->child_count) = share;
            parent->child_shares += association->shares;
        }
    }
    return tree;
}

void share_tree_destroy(struct share_tree *tree)
{
    for (uint32_t i = 0; i < tree->count; i++)
        free(tree->shares[i].children);
    free(tree->shares);
    free(tree);
}

void share_tree_charge(struct share_tree *tree, uint32_t association, double amount)
{
    for (struct share *share = &tree->shares[association]; share; share = share->parent)
        share->usage += amount;
}

void share_tree_decay(struct share_tree *tree, double factor)
{
    for (uint32_t i = 0; i < tree->count; i++)
        tree->shares[i].usage *= factor;
}

static double part_of_siblings(const struct share *share)
{
    double all = share->parent ? share->parent->child_shares : 0;
    return all > 0 ? share->association->shares / all : !share->parent;
}

static double level_of(const struct share *share)
{
    double part = part_of_siblings(share);
    if (share->association->uses_parent_shares || (part > 0 && share->usage <= 0))
        return INFINITY;
    return part > 0 && share->parent ? part * share->parent->usage / share->usage : 0;
}

/* Best first; of equal ones, users first. */
static int compare_levels(const void *left, const void *right)
{
    const struct share *a = *(struct share *const *)left, *b = *(struct share *const *)right;
    if (a->level != b->level)
        return a->level > b->level ? -1 : 1;
    return (b->association->user != NO_NAME) - (a->association->user != NO_NAME);
}

/* Equal siblings share a rank, and the children of equal accounts are ranked together. */
static void rank_users(struct share_tree *tree, struct share **siblings, uint32_t count)
{
    if (count)
        qsort(siblings, count, sizeof *siblings, compare_levels);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        struct share **children = NULL;
        uint32_t child_count = 0, rank = tree->next_rank;
        for (; end < count && siblings[end]->level == siblings[first]->level; end++) {
            siblings[end]->factor = (double)rank / fmax(tree->user_count, 1);
            tree->next_rank -= siblings[end]->association->user != NO_NAME;
            for (uint32_t i = 0; i < siblings[end]->child_count; i++)
                *APPEND(children, child_count) = siblings[end]->children[i];
        }
        rank_users(tree, children, child_count);
        free(children);
    }
}

static void apply_classic_formula(struct share *share, double all_usage, double dampening)
{
    const struct share *parent = share->parent;
    double own = all_usage > 0 ? share->usage / all_usage : 0, part = part_of_siblings(share);
    if (parent && share->association->uses_parent_shares)
        part = 1;
    share->normalized_shares = part * (parent ? parent->normalized_shares : 1);
    share->effective_usage =
        parent && parent->parent ? own + (parent->effective_usage - own) * part : own;
    share->factor = share->normalized_shares > 0
                        ? exp2(-share->effective_usage / share->normalized_shares / dampening)
                        : 0;
}

void share_tree_update(struct share_tree *tree, const struct priority_settings *settings)
{
    for (uint32_t i = 0; i < tree->count; i++) {
        if (settings->uses_fair_tree)
            tree->shares[i].level = level_of(&tree->shares[i]);
        else
            apply_classic_formula(&tree->shares[i], tree->shares[0].usage,
                                  fmax(settings->dampening, 1));
    }
    tree->next_rank = tree->user_count;
    if (settings->uses_fair_tree && tree->count)
        rank_users(tree, &(struct share *){&tree->shares[0]}, 1);
}

double share_tree_factor(const struct share_tree *tree, uint32_t association)
{
    return tree->shares[association].factor;
}
