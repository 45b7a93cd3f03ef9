/* The queries behind the web page, compared with the listings that wikiquery prints. */
#include <criterion/criterion.h>
#include <string.h>

#include "cli/common/json_fields.h"
#include "unit/control/fake_daemon.h"

static struct daemon *server;
static json_t *answers; /* all of a test's, to free at its end */

/* Names and limits repeat, so that a sort has ties to break. Every fifth job is held. */
static void start(uint32_t waiting)
{
    static const char *const names[] = {"Relax", "align", "zeta", "relax-2", "md"};
    struct snapshot *snapshot = fake_snapshot(2, waiting);
    unsigned seed = waiting;
    for (uint32_t i = 1; i <= waiting; i++) {
        snapshot->jobs[i].name = snapshot_intern(snapshot, names[rand_r(&seed) % COUNT_OF(names)]);
        snapshot->jobs[i].limit_seconds = 60 * (1 + rand_r(&seed) % 40);
        snapshot->jobs[i].blocks = i % 5 ? 0 : BLOCK_SLURM_USER_HOLD;
    }
    server = fake_daemon_create("");
    answers = json_array();
    fake_daemon_publish(server, snapshot);
}

static void finish(void)
{
    json_decref(answers);
    fake_daemon_destroy(server);
}

TestSuite(web_queries, .fini = finish);

/* Takes over `request`. */
static json_t *ask(const char *command, json_t *request)
{
    json_object_set_new(request, "version", json_integer(1));
    json_object_set_new(request, "command", json_string(command));
    char *body = json_dumps(request, 0);
    json_t *answer = fake_daemon_ask(server, 0, body, strlen(body));
    json_array_append_new(answers, answer);
    json_decref(request);
    free(body);
    return answer;
}

/* Stable, as the daemon's sort must be. */
static json_t *sorted_by(const json_t *jobs, const char *key)
{
    json_t *sorted = json_array(), *job;
    json_array_append_new(answers, sorted);
    EACH_ITEM (job, jobs) {
        size_t place = json_array_size(sorted);
        for (; place > 0; place--) {
            const json_t *before = json_array_get(sorted, place - 1);
            if (integer_at(before, key) <= integer_at(job, key) &&
                strcmp(text_at(before, key), text_at(job, key)) <= 0)
                break;
        }
        json_array_insert(sorted, place, job);
    }
    return sorted;
}

Test(web_queries, any_window_of_the_queue_is_part_of_a_whole_sort)
{
    static const char *const columns[] = {"order", "name", "user", "cpus", "time_limit_seconds"};
    start(300);
    const json_t *all = field(ask("jobs", json_object()), "jobs");
    int total = (int)json_array_size(all);
    unsigned seed = 1;
    cr_assert_eq(total, 301);
    for (size_t round = 0; round < 100; round++) {
        const char *column = columns[round % COUNT_OF(columns)];
        int offset = rand_r(&seed) % 320, count = rand_r(&seed) % 40,
            descending = rand_r(&seed) % 2;
        json_t *window = ask("queue", json_pack("{ss si si sb}", "sort", column, "offset", offset,
                                                "count", count, "descending", descending));
        const json_t *sorted = sorted_by(all, column), *job;
        int left = offset < total ? total - offset : 0;
        cr_assert_eq(integer_at(window, "total"), total);
        cr_assert_eq(json_array_size(field(window, "jobs")), (size_t)(count < left ? count : left));
        EACH_ITEM (job, field(window, "jobs")) {
            size_t place = offset + job_index;
            cr_assert_str_eq(
                text_at(job, "id"),
                text_at(json_array_get(sorted, descending ? total - 1 - place : place), "id"),
                "by %s, at %zu", column, place);
        }
    }
}

Test(web_queries, a_search_ignores_case_and_counts_every_standing)
{
    start(100);
    int64_t queued = 0, blocked = 0;
    const json_t *job, *bobs = field(ask("jobs", json_pack("{ss}", "user", "bob")), "jobs");
    EACH_ITEM (job, bobs) {
        bool matches = strcasestr(text_at(job, "name"), "relax");
        queued += matches && text_is(job, "standing", "queued");
        blocked += matches && text_is(job, "standing", "blocked");
    }
    json_t *found = ask(
        "queue", json_pack("{ss ss ss}", "search", "RELAX", "user", "bob", "standing", "blocked"));
    cr_assert(queued && blocked);
    cr_expect_eq(integer_at(found, "counts.queued"), queued);
    cr_expect_eq(integer_at(found, "total"), blocked);
    /* 10, 100 and 101. */
    cr_expect_eq(integer_at(ask("queue", json_pack("{ss}", "search", "10")), "total"), 3);
}

Test(web_queries, bad_arguments_are_refused)
{
    start(1);
    json_t *requests[] = {json_pack("{ss}", "sort", "colour"), json_pack("{si}", "count", 201),
                          json_pack("{ss}", "standing", "lost"), json_pack("{si}", "offset", -1)};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        cr_expect_str_eq(text_at(ask("queue", requests[i]), "error.code"), "bad_request");
}

static bool has_booking(const json_t *rows, size_t node, const json_t *booking)
{
    const json_t *row;
    EACH_ITEM (row, rows) {
        const json_t *shares = json_array_get(row, 8);
        for (size_t i = 0; i < json_array_size(shares); i += 2)
            if (json_integer_value(json_array_get(shares, i)) == (json_int_t)node &&
                json_equal(json_array_get(row, 0), field(booking, "kind")) &&
                json_equal(json_array_get(row, 1), field(booking, "id")) &&
                json_equal(json_array_get(row, 6), field(booking, "start_time")) &&
                json_equal(json_array_get(row, 7), field(booking, "end_time")))
                return json_equal(json_array_get(shares, i + 1), field(booking, "cpus"));
    }
    return false;
}

Test(web_queries, the_plan_has_the_bookings_of_the_timeline)
{
    start(10);
    const json_t *plan = ask("plan", json_object()), *row, *node, *booking;
    const json_t *nodes = field(ask("nodes", json_pack("{sb}", "bookings", true)), "nodes");
    size_t listed = 0, shares = 0;
    EACH_ITEM (node, nodes) {
        EACH_ITEM (booking, field(node, "bookings"))
            cr_expect(has_booking(field(plan, "rows"), node_index, booking));
        listed += json_array_size(field(node, "bookings"));
    }
    EACH_ITEM (row, field(plan, "rows"))
        shares += json_array_size(json_array_get(row, 8)) / 2;
    cr_expect_geq(listed, 7);
    cr_expect_eq(shares, listed);
    cr_expect_eq(integer_at(json_array_get(field(plan, "demand"), 0), "queued"), 8);
    cr_expect_eq(integer_at(json_array_get(field(plan, "demand"), 0), "blocked"), 2);

    /* Job 1 runs on n1 and n2 only. */
    plan = ask("plan", json_pack("{ss}", "nodes", "n3"));
    cr_expect_geq(json_array_size(field(plan, "rows")), 2);
    EACH_ITEM (row, field(plan, "rows"))
        cr_expect_str_neq(json_string_value(json_array_get(row, 0)), "running");
}
