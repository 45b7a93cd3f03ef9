#include "link/stock/task_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct task_entry {
    const struct link_share *share;
    name_id name;
};

static int by_longer_name(const void *left, const void *right)
{
    const struct task_entry *a = left, *b = right;
    size_t length_a = strlen(a->share->node), length_b = strlen(b->share->node);
    if (length_a != length_b)
        return length_a > length_b ? -1 : 1;
    return (a->share > b->share) - (a->share < b->share);
}

char *task_list_for_stock(const struct link_share *shares, uint32_t count)
{
    struct names *names = names_create();
    struct task_entry *entries = xcalloc(count, sizeof *entries);
    for (uint32_t i = 0; i < count; i++)
        entries[i] = (struct task_entry){&shares[i], names_intern(names, shares[i].node)};
    qsort(entries, count, sizeof *entries, by_longer_name);

    uint64_t *counted = xcalloc(names_count(names), sizeof *counted); /* from longer names */
    struct text list = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct link_share *share = entries[i].share;
        uint64_t already = counted[entries[i].name];
        uint64_t repeats = share->tasks > already ? share->tasks - already : 1;
        text_addf(&list, "%s%s*%" PRIu64, i ? ":" : "", share->node, repeats);
        for (const char *tail = share->node; *tail;)
            counted[names_find(names, ++tail)] += repeats;
    }
    free(counted);
    free(entries);
    names_destroy(names);
    return text_take(&list);
}
