/* gres_choice.h - choose the nodes of a job that asks for a total of a GRES, as --gpus does. */
#ifndef WIKISCHED_CORE_SELECT_GRES_CHOICE_H
#define WIKISCHED_CORE_SELECT_GRES_CHOICE_H

#include "core/select/shape.h"

/* As node_choice_make, for a shape with split_gres, but the nodes come in no particular order. */
uint32_t gres_choice_make(const struct shape *shape, const struct node_candidate *candidates,
                          uint32_t count, struct node_candidate *chosen);

#endif
