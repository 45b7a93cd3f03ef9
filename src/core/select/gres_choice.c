/* The nodes must reach two sums at once: the job's tasks and its GRES. Nearly always the nodes with
 * the most GRES also hold the tasks, or the other way round. Otherwise a table of all choices is
 * worked out. Once some choice is known, better-placed candidates replace its nodes wherever both
 * sums allow that.
 *
 * Example: `--gpus=5`, and the candidates have 1, 2, 4 and 4 GPUs free. The two with 4 show that
 * two nodes will do. The first candidate replaces one of them, since 1 + 4 is still enough. */
#include "core/select/gres_choice.h"

#include <stdlib.h>

#include "core/util/sort.h"

enum {
    /* A larger table is not made, and the job then gets more nodes than it might, or waits. */
    MOST_TABLE_CELLS = 1 << 20
};

struct sums {
    int64_t tasks, gres;
};

/* What is left to choose after the nodes of --nodelist. */
struct problem {
    const struct node_candidate *candidates;
    uint32_t count;
    struct sums needed;
    uint32_t least, most; /* nodes */
    uint32_t *members;    /* the choice, as indexes of candidates */
};

static struct keyed *largest_first(const struct problem *problem, bool by_gres)
{
    struct keyed *keyed = xcalloc(2 * (size_t)problem->count + 1, sizeof *keyed);
    for (uint32_t i = 0; i < problem->count; i++) {
        uint64_t tasks = problem->candidates[i].tasks, gres = problem->candidates[i].gres;
        keyed[i] = (struct keyed){~(by_gres ? gres << 32 | tasks : tasks << 32 | gres), i};
    }
    sort_by_key(keyed, keyed + problem->count, problem->count);
    return keyed;
}

/* How many of `order` reach `needed`; more than `most` if they do not. */
static uint32_t count_to_reach(const struct problem *problem, const struct keyed *order,
                               struct sums needed)
{
    uint32_t count = 0;
    for (; count < problem->least || needed.tasks > 0 || needed.gres > 0; count++) {
        if (count == problem->most)
            return count + 1;
        needed.tasks -= problem->candidates[order[count].item].tasks;
        needed.gres -= problem->candidates[order[count].item].gres;
    }
    return count;
}

/* Looks for a choice of `least` to `most` nodes, and returns its size or 0. A cell of the table has
 * the most tasks that so many nodes can hold while they have at least so much of the GRES. */
static uint32_t choose_by_table(struct problem *problem, uint32_t least, uint32_t most)
{
    size_t width = (size_t)max64(problem->needed.gres, 0) + 1, cells = (most + 1) * width;
    if (product((int64_t)cells, problem->count) > MOST_TABLE_CELLS)
        return 0;
    int64_t *tasks = xcalloc(cells, sizeof *tasks);
    bool *improves = xcalloc(cells * problem->count, sizeof *improves);
    for (size_t cell = 1; cell < cells; cell++)
        tasks[cell] = -1;
    for (uint32_t i = 0; i < problem->count; i++) {
        struct node_candidate candidate = problem->candidates[i];
        for (size_t cell = cells - 1; cell >= width; cell--) {
            int64_t without = tasks[cell - width - min32(candidate.gres, (uint32_t)(cell % width))];
            if (without >= 0 && without + candidate.tasks > tasks[cell]) {
                tasks[cell] = without + candidate.tasks;
                improves[i * cells + cell] = true;
            }
        }
    }
    uint32_t nodes = least;
    while (nodes <= most && tasks[(nodes + 1) * width - 1] < max64(problem->needed.tasks, 0))
        nodes++;
    size_t cell = (nodes + 1) * width - 1;
    for (uint32_t i = problem->count, found = 0; nodes <= most && found < nodes && i-- > 0;) {
        if (!improves[i * cells + cell])
            continue;
        problem->members[found++] = i;
        cell -= width + min32(problem->candidates[i].gres, (uint32_t)(cell % width));
    }
    free(improves);
    free(tasks);
    return nodes <= most ? nodes : 0;
}

/* Returns the size of the smallest choice that it finds; more than `most` if it finds none. */
static uint32_t choose_any(struct problem *problem)
{
    struct keyed *by_gres = largest_first(problem, true), *by_tasks = largest_first(problem, false);
    uint32_t bound =
        max32(count_to_reach(problem, by_gres, (struct sums){.gres = problem->needed.gres}),
              count_to_reach(problem, by_tasks, (struct sums){.tasks = problem->needed.tasks}));
    uint32_t with_gres = count_to_reach(problem, by_gres, problem->needed);
    uint32_t nodes = min32(with_gres, count_to_reach(problem, by_tasks, problem->needed));
    uint32_t fewer = bound < nodes ? choose_by_table(problem, bound, nodes - 1) : 0;
    for (uint32_t i = 0; !fewer && nodes <= problem->most && i < nodes; i++)
        problem->members[i] = (nodes == with_gres ? by_gres : by_tasks)[i].item;
    free(by_tasks);
    free(by_gres);
    return fewer ? fewer : nodes;
}

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)right, *(const uint32_t *)left);
}

/* Goes through the candidates in order. Each replaces the worst member that it can. */
static void prefer_earlier(const struct problem *problem, uint32_t nodes,
                           struct node_candidate *chosen)
{
    uint32_t *open = problem->members; /* those that may yet be replaced, the worst first */
    struct sums spare = {-problem->needed.tasks, -problem->needed.gres};
    for (uint32_t i = 0; i < nodes; i++) {
        spare.tasks += problem->candidates[open[i]].tasks;
        spare.gres += problem->candidates[open[i]].gres;
    }
    qsort(open, nodes, sizeof *open, compare_descending);
    for (uint32_t next = 0; nodes > 0; next++) {
        struct node_candidate candidate = problem->candidates[next];
        for (uint32_t i = open[nodes - 1] == next ? nodes - 1 : 0; i < nodes; i++) {
            struct node_candidate member = problem->candidates[open[i]];
            struct sums left = {spare.tasks + candidate.tasks - member.tasks,
                                spare.gres + candidate.gres - member.gres};
            if (left.tasks < 0 || left.gres < 0)
                continue;
            spare = left;
            *chosen++ = candidate;
            memmove(open + i, open + i + 1, (--nodes - i) * sizeof *open);
            break;
        }
    }
}

uint32_t gres_choice_make(const struct shape *shape, const struct node_candidate *candidates,
                          uint32_t count, struct node_candidate *chosen)
{
    struct node_candidate *others = xcalloc(count, sizeof *others);
    struct problem problem = {.candidates = others,
                              .needed = {shape->tasks, shape->split_gres},
                              .members = xcalloc(count, sizeof *problem.members)};
    uint32_t taken = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (shape_requires(shape, candidates[i].node)) {
            chosen[taken++] = candidates[i];
            problem.needed.tasks -= candidates[i].tasks;
            problem.needed.gres -= candidates[i].gres;
        } else {
            others[problem.count++] = candidates[i];
        }
    }
    problem.most = min32(shape->max_nodes - taken, problem.count);
    problem.least = clamp32((int64_t)shape->min_nodes - taken);
    if (shape->widest)
        problem.least = max32(problem.least, problem.most);
    uint32_t nodes = choose_any(&problem);
    bool found = taken == shape->required_count && nodes <= problem.most;
    if (found)
        prefer_earlier(&problem, nodes, chosen + taken);
    free(problem.members);
    free(others);
    return found ? taken + nodes : 0;
}
