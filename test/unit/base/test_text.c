#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

static void expect_cleaned(void (*add)(struct text *, const char *), const char *raw,
                           const char *wanted)
{
    struct text text = {0};
    add(&text, raw);
    cr_expect_str_eq(text.data, wanted);
    free(text.data);
}

Test(text, grows_to_any_length)
{
    struct text text = {0};
    for (int width = 1; width <= 300; width++) {
        size_t before = text.length;
        text_addf(&text, "%*d", width, 7);
        cr_assert_eq(text.length, before + width);
        cr_assert_eq(strlen(text.data), text.length);
        cr_assert_eq(text.data[text.length - 1], '7');
    }
    free(text_take(&text));
    char *empty = text_take(&text);
    cr_expect_str_eq(empty, "");
    free(empty);
}

Test(text, printable_keeps_utf8_and_shows_the_rest)
{
    const char *cases[][2] = {
        {"", ""},
        {"caf\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80", "caf\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80"},
        {"a\n\t\x1b[31m\x7f", "a\\x0a\\x09\\x1b[31m\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   /* a terminal's CSI */
        {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},          /* a line separator */
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past the last code */
        {"\xff\xe2\x82", "\\xff\\xe2\\x82"},          /* cut short */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_cleaned(text_add_printable, cases[i][0], cases[i][1]);
}

Test(text, xml_has_no_markup)
{
    expect_cleaned(text_add_xml, "<a b=\"c\">&'\n", "&lt;a b=&quot;c&quot;&gt;&amp;&#39;\\x0a");
}

Test(text, durations)
{
    cr_expect_str_eq(duration_text(0).text, "00:00:00");
    cr_expect_str_eq(duration_text(3599).text, "00:59:59");
    cr_expect_str_eq(duration_text(3600).text, "1:00:00");
    cr_expect_str_eq(duration_text(36000).text, "10:00:00");
    cr_expect_str_eq(duration_text(90061).text, "1:01:01:01");
    cr_expect_str_eq(duration_text(-61).text, "-00:01:01");
    cr_expect_str_eq(duration_text(INT64_MIN).text, "-106751991167300:15:30:08");
}

Test(text, lists_match_whole_items)
{
    cr_expect(list_contains("a,bc,d", "bc"));
    cr_expect(list_contains("a,bc,d", "d"));
    cr_expect_not(list_contains("a,bc,d", "b"));
    cr_expect_not(list_contains("", ""));
}

Test(text, suggests_only_close_words)
{
    const char *words[] = {"status", "nodes", "node", "jobs", "BACKFILLPOLICY"};
    cr_expect_str_eq(closest_word("stauts", words, COUNT_OF(words)), "status");
    cr_expect_str_eq(closest_word("jbos", words, COUNT_OF(words)), "jobs");
    cr_expect_str_eq(closest_word("NODE", words, COUNT_OF(words)), "node");
    cr_expect_str_eq(closest_word("backfilpolicey", words, COUNT_OF(words)), "BACKFILLPOLICY");
    cr_expect_null(closest_word("reserve", words, COUNT_OF(words)));
    cr_expect_null(closest_word("", words, COUNT_OF(words)));
}
