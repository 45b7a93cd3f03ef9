#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/wiki/feed.h>

enum {
    KEYS = 6000
};

/* The server's truth and a client's copy: a license's count by its number, 0 if it is absent. */
static int64_t truth[KEYS], copy[KEYS];
static struct wiki_feed *feed;
static char cursor[64];

struct page {
    int64_t full, more;
    size_t count;
};

static void set_up(void)
{
    feed = wiki_feed_create();
}

static void tear_down(void)
{
    wiki_feed_destroy(feed);
}

TestSuite(feed, .init = set_up, .fini = tear_down);

static bool publish(int keys)
{
    bool changed = false;
    for (int i = 0; i < keys; i++) {
        char key[16];
        snprintf(key, sizeof key, "%d", i);
        if (truth[i])
            changed |= wiki_feed_put(
                feed, &(struct wiki_record){WIKI_LICENSE, key, .license = {truth[i]}});
    }
    return wiki_feed_sweep(feed, WIKI_LICENSE) || changed;
}

static struct page read_page(int bytes)
{
    struct wiki_message request, reply;
    struct wiki_records records = {0};
    struct page page;
    char *question = xasprintf("CMD=GETSTATE EXT=1 PAGE=%d CURSOR=%s", bytes, cursor);
    cr_assert_null(wiki_request_parse(question, &request));
    char *answer = wiki_feed_answer(feed, &request, 1);
    cr_assert_null(wiki_reply_parse(answer, &reply));
    cr_assert(wiki_number(&reply, "FULL", &page.full) && wiki_number(&reply, "MORE", &page.more));
    cr_assert_null(wiki_list_parse(wiki_value(&reply, "ARG"), &records));
    snprintf(cursor, sizeof cursor, "%s", wiki_value(&reply, "CURSOR"));
    if (page.full)
        memset(copy, 0, sizeof copy);
    for (size_t i = 0; i < records.count; i++)
        copy[atoi(records.items[i].key)] =
            records.items[i].gone ? 0 : records.items[i].license.count;
    page.count = records.count;
    wiki_records_clear(&records);
    wiki_message_clear(&request);
    wiki_message_clear(&reply);
    free(question);
    free(answer);
    return page;
}

Test(feed, gives_only_what_changed)
{
    truth[0] = truth[1] = truth[2] = 1;
    cr_expect(publish(3));
    struct page page = read_page(1000);
    cr_expect(page.full && !page.more && page.count == 3);

    cr_expect_not(publish(3));
    page = read_page(1000);
    cr_expect(!page.full && page.count == 0);

    truth[0] = 0;
    truth[2] = 5;
    cr_expect(publish(3));
    cr_expect_eq(read_page(1000).count, 2);
    cr_expect_arr_eq(copy, truth, sizeof truth);
}

Test(feed, pages_converge_while_records_change)
{
    unsigned seed = 1;
    int complete = 0;
    for (int round = 0; round < 3000; round++) {
        for (int left = rand_r(&seed) % 4; left > 0; left--)
            truth[rand_r(&seed) % 40] = rand_r(&seed) % 3;
        publish(40);
        if (rand_r(&seed) % 50 == 0)
            cursor[0] = '\0';
        if (!read_page(1 + rand_r(&seed) % 120).more) {
            cr_assert_arr_eq(copy, truth, 40 * sizeof *truth);
            complete++;
        }
    }
    cr_expect(complete > 500 && complete < 2900);
}

Test(feed, a_cursor_from_before_forgotten_removals_starts_afresh)
{
    for (int i = 0; i < KEYS; i++)
        truth[i] = 1;
    publish(KEYS);
    read_page(1 << 20);
    memset(truth + 3, 0, sizeof truth - 3 * sizeof *truth);
    publish(KEYS);
    int64_t restarts = 0;
    for (struct page page = {.more = true}; page.more; restarts += page.full) {
        page = read_page(1);
        cr_assert_leq(restarts, 1);
    }
    cr_expect_eq(restarts, 1);
    cr_expect_arr_eq(copy, truth, sizeof truth);
}

Test(feed, so_does_one_from_before_a_restart)
{
    truth[0] = 1;
    publish(1);
    read_page(100);
    tear_down();
    set_up();
    publish(1);
    cr_expect(read_page(100).full);
}
