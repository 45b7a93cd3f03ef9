#include <wikisched/base/slurm_tasks.h>

static int64_t dealt_in_rounds(const uint32_t *most, uint32_t count, uint32_t rounds)
{
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += most[i] < rounds ? most[i] : rounds;
    return sum;
}

/* Searches for the number of complete rounds, because a job can have millions of tasks. */
void slurm_deal_tasks(uint32_t *tasks, uint32_t count, uint32_t total)
{
    uint32_t rounds = 1;
    for (uint32_t high = total; rounds < high;) {
        uint32_t middle = high - (high - rounds) / 2;
        if (dealt_in_rounds(tasks, count, middle) <= total)
            rounds = middle;
        else
            high = middle - 1;
    }
    int64_t left = total - dealt_in_rounds(tasks, count, rounds);
    for (uint32_t i = 0; i < count; i++)
        if (tasks[i] > rounds)
            tasks[i] = left-- > 0 ? rounds + 1 : rounds;
}
