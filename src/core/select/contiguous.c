#include "core/select/contiguous.h"

#include <string.h>

uint32_t contiguous_run(const struct shape *shape, struct node_candidate *candidates,
                        uint32_t count)
{
    uint32_t best = 0, best_length = 0, required = 0;
    int64_t tasks = 0, gres = 0;
    for (uint32_t first = 0, past = 0; first < count; first++) {
        bool enough;
        for (;; past++) {
            enough = past - first >= shape->min_nodes && tasks >= shape->tasks &&
                     gres >= shape->split_gres && required == shape->required_count;
            if ((enough && !shape->widest) || past == count || past - first == shape->max_nodes ||
                candidates[past].node != candidates[first].node + (past - first))
                break;
            tasks += candidates[past].tasks;
            gres += candidates[past].gres;
            required += shape_requires(shape, candidates[past].node);
        }
        uint32_t length = past - first;
        if (enough &&
            (!best_length || (shape->widest ? length > best_length : length < best_length))) {
            best = first;
            best_length = length;
        }
        tasks -= candidates[first].tasks;
        gres -= candidates[first].gres;
        required -= shape_requires(shape, candidates[first].node);
    }
    memmove(candidates, candidates + best, best_length * sizeof *candidates);
    return best_length;
}
