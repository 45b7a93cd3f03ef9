/* The texts that the bridge reads from Slurm. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "wikibridge/backend/old_comment.h"
#include "wikibridge/common/job_name.h"

static struct arena arena;

static void clear_arena(void)
{
    arena_clear(&arena);
}

TestSuite(texts, .fini = clear_arena);

Test(texts, a_comment_of_release_0_1_is_read_whole)
{
    const char *stored = "ticket 7 {wiki2/1 waits: resources} {wiki2/1 started nodes=1-4 tasks=6 "
                         "cpus=12/2 nice=-5 hosts=n[1-2],m exclude=k partition=a,b}";
    struct old_comment comment = old_comment_parse(&arena, stored);
    cr_assert_str_eq(comment.other, "ticket 7");
    cr_assert_eq(comment.stage, COMMENT_STARTED);
    const struct job_shape *saved = &comment.saved;
    cr_assert(saved->min_nodes == 1 && saved->max_nodes == 4 && saved->tasks == 6);
    cr_assert(saved->cpus == 12 && saved->cpus_per_node == 2 && saved->nice == -5);
    cr_assert_str_eq(saved->nodes, "n[1-2],m");
    cr_assert_str_eq(saved->excluded, "k");
    cr_assert_str_eq(saved->partitions, "a,b");
}

Test(texts, the_sites_text_survives)
{
    const char *cases[][2] = {
        {"{wiki2/1 released} after", "after"},
        {"before {wiki2/1 waits: x} after", "before after"},
        {"{\"json\": {}} {wiki2/1 released}", "{\"json\": {}}"},
        {"{wiki2/2 future}", "{wiki2/2 future}"},
        {"{wiki2/1 started nodes=x}", "{wiki2/1 started nodes=x}"},
        {"} {wiki2/1 waits: cut", "} {wiki2/1 waits: cut"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(old_comment_parse(&arena, cases[i][0]).other, cases[i][1]);
}

Test(texts, a_job_that_release_0_1_rolled_back_keeps_later_changes_and_gets_the_rest_back)
{
    struct job_shape current = {.min_nodes = 2, .tasks = 9}, own;
    struct old_comment comment = old_comment_parse(
        &arena, "{wiki2/1 restored nodes=1-4 tasks=6 cpus=6/1 nice=5 hosts= exclude= partition=a}");
    cr_assert(old_comment_own_shape(&comment, &current, &own));
    cr_assert(own.min_nodes == 2 && own.max_nodes == 4 && own.tasks == 9 && own.nice == 5);
    comment = old_comment_parse(&arena, "{wiki2/1 waits: resources}");
    cr_assert(!old_comment_own_shape(&comment, &current, &own));
}

Test(texts, job_ids_are_read_strictly)
{
    struct job_name name;
    cr_assert(job_name_parse("12", &name) && name.number == 12 && name.task == NO_TASK);
    cr_assert(job_name_parse("12_0", &name) && name.task == 0);
    const char *bad[] = {"", "0", "-1", " 1", "12_", "12_1-5", "12+1", "1,2", "4294967295"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect(!job_name_parse(bad[i], &name), "%s", bad[i]);
}
