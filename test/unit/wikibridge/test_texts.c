/* The texts that the bridge reads from Slurm and writes to it. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "wikibridge/comment.h"
#include "wikibridge/plugins/gate.h"
#include "wikibridge/ranges.h"
#include "wikibridge/tres.h"

static struct arena arena;

static void clear_arena(void)
{
    arena_clear(&arena);
}

TestSuite(texts, .fini = clear_arena);

static void expect_and_free(char *text, const char *wanted)
{
    cr_expect_str_eq(text, wanted);
    free(text);
}

Test(texts, every_mention_of_the_gate_gives_way_to_one)
{
    expect_and_free(gate_rewrite(NULL, true), "wiki2");
    expect_and_free(gate_rewrite("wiki2:0", true), "wiki2");
    expect_and_free(gate_rewrite("a:2;WIKI2=0,,wiki2,wiki22", true), "a:2,wiki22,wiki2");
    expect_and_free(gate_rewrite("wiki2:1,a", false), "a");
    expect_and_free(gate_rewrite("wiki2", false), "");
    cr_expect_eq(gate_copies("a:5,wiki2:1"), 1);
    cr_expect_eq(gate_copies("wiki2,wiki2:2"), 3);
    cr_expect_eq(gate_copies("wiki2:0,wiki2x,xwiki2"), 0);
}

Test(texts, a_comment_keeps_its_stored_form)
{
    const char *stored = "ticket 7 {wiki2/1 waits: resources} {wiki2/1 started nodes=1-4 tasks=6 "
                         "cpus=12/2 nice=-5 hosts=n[1-2],m exclude=k partition=a,b}";
    struct comment comment = comment_parse(&arena, stored);
    cr_assert_str_eq(comment.other, "ticket 7");
    cr_assert_str_eq(comment.waiting, "resources");
    cr_assert_eq(comment.stage, COMMENT_STARTED);
    const struct shape *saved = &comment.saved;
    cr_assert(saved->min_nodes == 1 && saved->max_nodes == 4 && saved->tasks == 6);
    cr_assert(saved->cpus == 12 && saved->cpus_per_node == 2 && saved->nice == -5);
    cr_assert_str_eq(saved->nodes, "n[1-2],m");
    cr_assert_str_eq(saved->excluded, "k");
    cr_assert_str_eq(saved->partitions, "a,b");
    expect_and_free(comment_format(&comment), stored);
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
        cr_expect_str_eq(comment_parse(&arena, cases[i][0]).other, cases[i][1]);
}

Test(texts, a_reason_cannot_forge_a_part)
{
    struct comment comment = {.other = "", .waiting = "x} {wiki2/1 released}\n"};
    char *text = comment_format(&comment);
    cr_assert_eq(comment_parse(&arena, text).stage, COMMENT_UNTOUCHED);
    cr_assert_null(strchr(text, '\n'));
    free(text);
}

Test(texts, every_spelling_of_a_generic_resource)
{
    const char *cases[][2] = {
        {"gpu:a100:2(S:0-1),widget:4K", "gpu:a100:2,widget:4096"},
        {"gpu:a100:2(IDX:0,3),widget(CNT:2)", "gpu:a100:2,widget:2"},
        {"gres:gpu:1080ti,gres:widget", "gpu:1080ti:1,widget:1"},
        {"cpu=2,gres/gpu:a100=3", "gpu:a100:3"},
        {"gpu:(null):1,flag:no_consume:1,gpu:0", "gpu:1"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(gres_format(&arena, gres_parse(&arena, cases[i][0])), cases[i][1]);
    cr_expect_eq(tres_count("cpu=20,gres/node=9,node=3", "node"), 3);
    cr_expect_eq(tres_count(NULL, "node"), 0);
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

Test(texts, ranges)
{
    cr_expect(ranges_contain("1-9:2,20", 7) && ranges_contain("1-9:2,20", 20));
    cr_expect(!ranges_contain("1-9:2,20", 8) && !ranges_contain("", 0));
    cr_expect_eq(ranges_count("1-9:2,20"), 6);
    cr_expect(ranges_overlap("0-1,6", "3,5-7") && !ranges_overlap("0-1,6", "2-5,7"));
}
