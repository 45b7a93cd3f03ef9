/* share_tree.h - Slurm's fairshare factors, by Fair Tree or by the classic formula.
 *
 * A real slurmctld works these out itself, so only the simulator needs them. Associations are
 * given by their index. Parents come before their children. */
#ifndef WIKISIM_SITE_SHARE_TREE_H
#define WIKISIM_SITE_SHARE_TREE_H

#include "wikisim/site/site.h"

struct share_tree;

struct share_tree *share_tree_create(const struct accounting *accounting);
void share_tree_destroy(struct share_tree *tree);

/* Adds to the usage of the association and of those above it. */
void share_tree_charge(struct share_tree *tree, uint32_t association, double amount);
void share_tree_decay(struct share_tree *tree, double factor);

/* The factors change only here. Each is from 0 to 1. */
void share_tree_update(struct share_tree *tree, const struct priority_settings *settings);
double share_tree_factor(const struct share_tree *tree, uint32_t association);

#endif
