#include <criterion/criterion.h>

#include "unit/core/support/driver.h"

static const char *repeated(const char *first, const char *middle, int times, const char *last)
{
    struct text text = {0};
    text_add(&text, first);
    for (int i = 0; i < times; i++)
        text_add(&text, middle);
    text_add(&text, last);
    return site_keep(&text);
}

Test(constraints, a_malformed_or_oversized_one_stops_only_its_own_job)
{
    site_open("");
    NODES("n1", .cpus = 4, .features = "a,b");
    const char *bad[] = {
        "a&",
        "(a",
        "a)",
        "[a|b]&[a|b]",
        "[a*1&b*1|c]",
        repeated("[", "a|", 256, "b]"),
        repeated(repeated("", "(", 17, "a"), ")", 17, ""),
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        SUBMIT(.constraint = bad[i]);
    SUBMIT(.constraint = repeated("[", "c|", 255, "b]"));
    SUBMIT(.constraint = repeated(repeated("", "(", 16, "a"), ")", 16, ""));
    plan_now();
    for (uint32_t job = 0; job < COUNT_OF(bad); job++)
        EXPECT_WAIT(job, BAD_REQUEST);
    EXPECT_START(COUNT_OF(bad), "n1*1");
    EXPECT_START(COUNT_OF(bad) + 1, "n1*1");
}
