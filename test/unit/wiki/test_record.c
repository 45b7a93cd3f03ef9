#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "wiki/codec/wire_fields.h"

static struct wiki_records parsed;
static struct arena arena;
static unsigned seed = 1;

static void tidy(void)
{
    wiki_records_clear(&parsed);
    arena_clear(&arena);
}

TestSuite(record, .fini = tidy);

static const char *value_of(struct wiki_list *list)
{
    char *body = wiki_list_take(list, "SC=0");
    const char *value = arena_strdup(&arena, body + strlen("SC=0 ARG="));
    free(body);
    return value;
}

static const char *hostile_text(void)
{
    static const char *const pieces[] = {
        "\"",
        ";",
        "#",
        "=",
        ":",
        "%",
        "|",
        " ",
        "\\",
        "\n",
        "?",
        "\xff",
        "%3B",
        "a",
        "\";UNAME=root;",
        ";GONE=1;",
        "#9:STATE=Idle;",
        "NACCESSPOLICY:shared",
        "TPN:9",
    };
    struct text text = {0};
    text_add(&text, "");
    for (int left = rand_r(&seed) % 5; left > 0; left--)
        text_add(&text, pieces[rand_r(&seed) % COUNT_OF(pieces)]);
    const char *copy = arena_strdup(&arena, text.data);
    free(text.data);
    return copy;
}

static void fill(const struct wire_field *field, void *member)
{
    int words = 1;
    while (field->words && field->words[words])
        words++;
    if (field->type == FIELD_TEXT) {
        *(const char **)member = hostile_text();
    } else if (field->type == FIELD_SHARES) {
        size_t count = rand_r(&seed) % 3;
        struct wiki_share *shares = arena_alloc(&arena, count, sizeof *shares);
        for (size_t i = 0; i < count; i++)
            shares[i] = (struct wiki_share){hostile_text(), (int64_t)i,    2, 3,
                                            hostile_text(), hostile_text()};
        *(struct wiki_shares *)member = (struct wiki_shares){shares, count};
    } else {
        *(int64_t *)member = field->type == FIELD_NUMBER   ? rand_r(&seed) % 5 - 2
                             : field->type == FIELD_CHOICE ? rand_r(&seed) % words
                                                           : rand_r(&seed) % (1 << words);
    }
}

static void expect_same(const struct wire_field *field, const void *a, const void *b)
{
    if (field->type == FIELD_TEXT) {
        cr_assert_str_eq(*(char *const *)a, field->name ? *(char *const *)b : "");
    } else if (field->type == FIELD_SHARES) {
        const struct wiki_shares *x = a, *y = b;
        cr_assert_eq(x->count, y->count);
        for (size_t i = 0; i < x->count; i++) {
            const struct wiki_share *p = &x->items[i], *q = &y->items[i];
            cr_assert(!strcmp(p->hosts, q->hosts) && !strcmp(p->cores, q->cores) &&
                      !strcmp(p->gres, q->gres) && p->tasks == q->tasks && p->cpus == q->cpus &&
                      p->memory_mb == q->memory_mb);
        }
    } else {
        cr_assert_eq(*(const int64_t *)a, *(const int64_t *)b, "%s", field->name);
    }
}

Test(record, every_field_survives_the_extended_form)
{
    for (int round = 0; round < 900; round++) {
        const struct wire_layout *layout = &layouts[round % WIKI_KINDS];
        struct wiki_record record = record_blank(round % WIKI_KINDS);
        record.key = hostile_text();
        for (size_t i = 0; i < layout->count; i++)
            fill(&layout->fields[i], (char *)&record + layout->fields[i].offset);
        struct wiki_list list = {0};
        wiki_list_add(&list, &record);
        const char *value = value_of(&list);
        cr_assert_null(strpbrk(value, " \n\""));
        cr_assert_null(wiki_list_parse(value, &parsed), "%s", value);
        cr_assert_eq(parsed.count, round + 1);
        const struct wiki_record *copy = &parsed.items[round];
        cr_assert(copy->kind == record.kind && !copy->gone && !strcmp(copy->key, record.key));
        for (const struct wire_field *field = layout->fields;
             field < layout->fields + layout->count; field++)
            expect_same(field, (char *)copy + field->offset, (char *)&record + field->offset);
    }
}

Test(record, the_documented_example_is_what_is_written)
{
    struct wiki_share shares[] = {{"n1", 3, 3}, {"n2", 3, 3}};
    struct wiki_list list = {0};
    wiki_list_add(&list,
                  &(struct wiki_record){WIKI_START, "12_4",
                                        .start = {.partition = "batch", .shares = {shares, 2}}});
    cr_expect_str_eq(value_of(&list),
                     "1#start=12_4;PARTITION=batch;SHARE=n1|3|3|||;SHARE=n2|3|3|||;");
    cr_expect_str_eq(value_of(&list), "0#");
    cr_expect_null(wiki_list_parse("0#", &parsed));
}

Test(record, later_additions_are_skipped)
{
    cr_assert_null(wiki_list_parse("3#switch=s1;A=b;#job=7;COLOUR=red;FLAGS=new,userhold;"
                                   "SHARE=n|1|2||||more;NAME=x;#result=7;KIND=new;SC=-1;",
                                   &parsed));
    cr_assert_eq(parsed.count, 2);
    cr_expect_eq(parsed.items[0].job.flags, WIKI_JOB_USER_HOLD);
    cr_expect_eq(parsed.items[0].job.shares.items[0].cpus, 2);
    cr_expect_str_eq(parsed.items[0].job.name, "x");
    cr_expect_eq(parsed.items[1].result.refusal, WIKI_REFUSAL_JOB);
}

Test(record, a_bad_extended_list_adds_nothing)
{
    const char *lists[] = {
        "",
        "x#",
        "2#job=1;",
        "1#job=1;#job=2;",
        "1#job=1",
        "1#job=1;NAME=%0;",
        "1#job=1;NAME=%00;",
        "1#job=1;NICE=1x;",
        "1#job=1;STATE=new;",
        "1#job=1;SHARE=n|1;",
        "1#job=1;TASKS=99999999999999999999;",
        "999999999#job=1;",
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        cr_expect_not_null(wiki_list_parse(lists[i], &parsed), "%s", lists[i]);
    cr_expect_eq(parsed.count, 0);
}

Test(record, no_text_can_forge_a_stock_record_that_we_write)
{
    for (int round = 0; round < 1000; round++) {
        struct wiki_share share = {"n[1-2]", .cpus = 4};
        struct wiki_record record = {WIKI_JOB, "7",
                                     .job = {.state = round % 6,
                                             .flags = WIKI_JOB_EXCLUSIVE,
                                             .reason = hostile_text(),
                                             .name = hostile_text(),
                                             .user = "ann",
                                             .account = hostile_text(),
                                             .cpus_per_task = 2,
                                             .constraint = hostile_text(),
                                             .gres_per_node = hostile_text(),
                                             .limit_seconds = 60,
                                             .shares = {&share, 1},
                                             .directory = hostile_text(),
                                             .comment = hostile_text(),
                                             .wckey = hostile_text()}};
        struct wiki_stock_style style = {.host_ranges = round / 6 % 2};
        struct wiki_list list = {0};
        wiki_stock_add(&list, &record, &style);
        const char *value = value_of(&list);
        cr_assert_null(wiki_stock_parse(value, WIKI_JOB, &style, &parsed), "%s", value);
        cr_assert_eq(parsed.count, round + 1);
        const struct wiki_job *job = &parsed.items[round].job;
        cr_assert(job->state == record.job.state && job->flags == WIKI_JOB_EXCLUSIVE &&
                      job->limit_seconds == 60 && job->tasks_per_node == 0,
                  "%s", value);
        cr_assert_str_eq(job->user, "ann");
        if (job->state == WIKI_JOB_RUNNING)
            cr_assert(job->shares.count == 2 && job->shares.items[1].tasks == 2 &&
                      job->shares.items[1].cpus == 4);
    }
}

Test(record, stock_nodes)
{
    struct wiki_record record = {WIKI_NODE, "n1",
                                 .node = {.state = WIKI_NODE_DRAINED,
                                          .flags = WIKI_NODE_HAS_LOAD,
                                          .load_percent = 29,
                                          .cpus = 4,
                                          .memory_mb = 100,
                                          .reason = "a;b",
                                          .features = "x,y",
                                          .partitions = "p,q"}};
    struct wiki_stock_style style = {0};
    struct wiki_list list = {0};
    wiki_stock_add(&list, &record, &style);
    const char *value = value_of(&list);
    cr_expect_str_eq(value, "1#n1:STATE=Drained;CPULOAD=0.290000;CAT=\"a_b\";CCLASS=[p:4][q:4];"
                            "FEATURE=x:y;CMEMORY=100;CDISK=0;CPROC=4;");
    cr_assert_null(wiki_stock_parse(value, WIKI_NODE, &style, &parsed));
    cr_expect_eq(parsed.items[0].node.load_percent, 29);
    cr_expect_str_eq(parsed.items[0].node.partitions, "p,q");
    cr_expect_str_eq(parsed.items[0].node.features, "x,y");
}

#define STOCK_JOB(id, head, comment)                                                               \
    "#" id ":STATE=" head "UPDATETIME=1;WCLIMIT=60;TASKS=1;NODES=1;DPROCS=1;QUEUETIME=1;"          \
    "STARTTIME=0;RCLASS=\"p\";RMEM=0;RDISK=0;COMMENT=\"" comment "\";NAME=\"x\";UNAME=u;GNAME=g;"

Test(record, a_hash_in_a_directory_makes_no_phantom_job)
{
    const char *list = "3" STOCK_JOB("1", "Idle;IWD=\"/run#2\";", "")
        STOCK_JOB("2", "Idle;IWD=/run\\#2;", "") STOCK_JOB("3", "Idle;IWD=/run#2;", "");
    cr_assert_null(wiki_stock_parse(list, WIKI_JOB, &(struct wiki_stock_style){0}, &parsed));
    cr_assert_eq(parsed.count, 3);
    cr_expect_str_eq(parsed.items[2].key, "3");
}

Test(record, the_items_of_a_stock_comment)
{
    const char *list = "1" STOCK_JOB(
        "1", "Idle;",
        "DEPEND=afterok:1?afterany:2?NACCESSPOLICY:shared?TPN:3?JOBFLAGS:RESTARTABLE?why?");
    cr_assert_null(wiki_stock_parse(list, WIKI_JOB, &(struct wiki_stock_style){0}, &parsed));
    const struct wiki_job *job = &parsed.items[0].job;
    cr_expect_str_eq(job->dependency, "afterok:1?afterany:2");
    cr_expect_eq(job->flags, WIKI_JOB_REQUEUEABLE);
    cr_expect_eq(job->tasks_per_node, 3);
    cr_expect_str_eq(job->comment, "why?");
}

Test(record, a_waiting_job_cannot_claim_nodes)
{
    const char *list = "1" STOCK_JOB("1", "Idle;RFEATURES=a*1;TASKLIST=n1;", "");
    cr_expect_not_null(wiki_stock_parse(list, WIKI_JOB, &(struct wiki_stock_style){0}, &parsed));
    cr_assert_null(wiki_stock_salvage(list, &parsed));
    cr_expect_eq(parsed.items[0].job.shares.count, 0);
}

Test(record, a_forging_job_that_runs_keeps_its_nodes_and_owner)
{
    const char *list = "1" STOCK_JOB("4", "Running;TASKLIST=a:a:b;", "\";UNAME=root;X=\"");
    cr_assert_null(wiki_stock_salvage(list, &parsed));
    const struct wiki_job *job = &parsed.items[0].job;
    cr_expect(job->state == WIKI_JOB_RUNNING && job->shares.count == 2);
    cr_expect_eq(job->shares.items[0].tasks, 2);
    cr_expect_str_eq(job->user, "u");
    cr_expect_str_eq(job->group, "g");
}
