/* What the commands read from people, and what they draw. The cluster tests run the commands. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/core/snapshot.h>

#include "cli/common/job_text.h"
#include "cli/common/time_parse.h"
#include "cli/query/timeline.h"

/* Saturday 2027-03-27 12:00 in central Europe, the day before the clocks go forward. */
#define NOON INT64_C(1806145200)

enum {
    HOUR = 3600,
    DAY = 86400,
};

static void in_central_europe(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
}

TestSuite(cli, .init = in_central_europe);

Test(cli, times)
{
    static const struct {
        const char *text;
        int64_t offset;
    } cases[] = {
        {"now", 0},
        {"+1:00:00", HOUR},
        {"now+90m", 5400},
        {"18:00", 6 * HOUR},
        {"today 13:00:05", HOUR + 5},
        {"11:00", 22 * HOUR},
        {"tomorrow 12:00", 23 * HOUR},
        {"Tomorrow", 12 * HOUR},
        {"2027-03-28T12:00", 23 * HOUR},
        {"2027-03-27 14:30", 9000},
        {"2027-03-28", 12 * HOUR},
        {"12:00:00_03/28/27", 23 * HOUR},
        {"12:00_03/28/2027", 23 * HOUR},
        {"_03/28", 12 * HOUR},
        {"12:00_03/26", 365 * DAY - HOUR},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t time = 0;
        cr_expect(parse_time(cases[i].text, NOON, &time), "%s", cases[i].text);
        cr_expect_eq(time - NOON, cases[i].offset, "%s: %ld", cases[i].text, time - NOON);
    }
    static const char *const bad[] = {"",  "soon",      "25:00",  "2027-02-31", "18:00x",
                                      "+", "+INFINITY", "now-1h", "18"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(parse_time(bad[i], NOON, &(int64_t){0}), "%s", bad[i]);
}

struct reading {
    const char *text;
    int64_t value; /* -1: refused */
};

static void expect_readings(bool (*parse)(const char *, int64_t *), const struct reading *cases,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value = 0;
        cr_expect_eq(parse(cases[i].text, &value) ? value : -1, cases[i].value, "%s",
                     cases[i].text);
    }
}

Test(cli, time_limits_are_read_as_sbatch_reads_them)
{
    static const struct reading cases[] = {
        {"30", 1800},
        {"10:30", 660},
        {"1:00:00", HOUR},
        {"2-12", 60 * HOUR},
        {"1-0:30", DAY + 1800},
        {"1-1:01:01", DAY + 3720},
        {"UNLIMITED", 0},
        {"0", 0},
        {"", -1},
        {"1h", -1},
        {"1:", -1},
        {"1:2:3:4", -1},
        {"-5", -1},
        {"99999999999999999999", -1},
    };
    expect_readings(parse_sbatch_duration, cases, COUNT_OF(cases));
}

Test(cli, sizes)
{
    static const struct reading cases[] = {
        {"500", 500}, {"4G", 4096}, {"4gb", 4096}, {"1T", 1 << 20}, {"1025K", 2},       {"0", 0},
        {"", -1},     {"G", -1},    {"4X", -1},    {"1.5G", -1},    {"999999999T", -1},
    };
    expect_readings(parse_megabytes, cases, COUNT_OF(cases));
}

static void expect_text(char *(*word)(const json_t *), const char *json, const char *expected)
{
    json_t *value = json_loads(json, 0, NULL);
    char *text = word(value);
    cr_expect_str_eq(text, expected);
    free(text);
    json_decref(value);
}

Test(cli, maps_and_requests_in_words)
{
    expect_text(task_map_text, "{\"n1\":3,\"n2\":3,\"n5\":1}", "n[1-2]*3 n5*1");
    expect_text(task_map_text, "{}", "");
    expect_text(request_options_text,
                "{\"min_nodes\":2,\"max_nodes\":4,\"cpus_per_task\":1,\"memory_per_cpu_mb\":50,"
                "\"partition\":\"a,b\",\"exclusive\":true}",
                "-N2-4 --mem-per-cpu=50M -p a,b --exclusive");
    expect_text(request_options_text, "{\"gres_per_task\":\"gpu:a100:1\"}",
                "--gpus-per-task=a100:1");
}

static struct timeline one_node(const char *kind, const char *name, int64_t start, int64_t end)
{
    struct timeline timeline = {.start_time = NOON};
    json_t *node =
        json_pack("{ss si s[{ss ss ss ss sI sI si}]}", "name", "n1", "cpus", 4, "bookings", "kind",
                  kind, "id", name, "name", name, "user", name, "start_time",
                  (json_int_t)(NOON + start), "end_time", (json_int_t)(NOON + end), "cpus", 4);
    timeline_add_node(&timeline, node);
    json_decref(node);
    timeline.end_time = timeline_natural_end(&timeline);
    return timeline;
}

Test(cli, markup_in_a_picture_stays_text)
{
    struct timeline timeline = one_node("running", "<script>&\"]]>", 0, HOUR);
    char *svg = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&svg, &length);
    timeline_write_svg(&timeline, out);
    fclose(out);
    cr_expect_null(strstr(svg, "<script"));
    cr_expect_not_null(strstr(svg, "&lt;script&gt;&amp;"));
    free(svg);
    timeline_clear(&timeline);
}

Test(cli, a_job_without_a_limit_does_not_stretch_the_timeline)
{
    struct timeline timeline = one_node("running", "1", 0, UNLIMITED_SECONDS);
    cr_expect_lt(timeline.end_time, NOON + 2 * HOUR);
    timeline_clear(&timeline);
    timeline = one_node("reservation", "maint", DAY, DAY + HOUR);
    cr_expect_gt(timeline.end_time, NOON + DAY + HOUR);
    timeline_clear(&timeline);
}

Test(cli, ticks_stay_on_round_times_when_the_clocks_change)
{
    static const char *const expected[] = {"18:00", "Mar 28", "06:00", "12:00"};
    int64_t tick = NOON;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        tick = timeline_next_tick(tick, 6 * HOUR);
        struct short_text label = timeline_tick_text(tick);
        cr_expect_str_eq(label.text, expected[i]);
    }
}
