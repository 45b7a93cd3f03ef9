#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/hostlist.h>
#include <wikisched/base/text.h>

static void note(void *context, const char *host, uint32_t count)
{
    text_addf(context, count == 1 ? "%s " : "%s*%u ", host, count);
}

Test(hostlist, expands)
{
    const char *cases[][2] = {
        {"", ""},
        {"a,n[01-03,7]", "a n01 n02 n03 n7 "},
        {"n[8-10]", "n8 n9 n10 "},
        {"r[1-2]n[1-2]-ib", "r1n1-ib r1n2-ib r2n1-ib r2n2-ib "},
        {"n[1-2]*4:b", "n1*4 n2*4 b "},
        {"a,b*2", "a*2 b*2 "},
        {"a:b*2", "a b*2 "},
        {"a*2,b*3", "a*2 b*3 "},
        {":a:a, b\t,,c:", "a a b c "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text seen = {0};
        text_add(&seen, "");
        cr_expect_null(hostlist_each(cases[i][0], note, &seen), "%s", cases[i][0]);
        cr_expect_str_eq(seen.data, cases[i][1]);
        free(seen.data);
    }
}

Test(hostlist, a_bad_list_causes_no_visit)
{
    const char *cases[][2] = {
        {"a,n[1-999999999]", "1,000,000"},
        {"a,n[1-1000]m[1-1001]", "1,000,000"},
        {"n[1-600000]:m[1-600000]", "1,000,000"},
        {"a,n[1-99999999999999999999]", "end"},
        {"a,n[3-1]", "backwards"},
        {"a,n[1-2", "not closed"},
        {"a,n[]", "numbers"},
        {"a,n[1,]", "numbers"},
        {"a,n1]", "character"},
        {"a,b;STATE=Idle", "character"},
        {"a*0", "count"},
        {"a*4294967296", "count"},
        {"a*2x", "count"},
        {"a:*2", "no host"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text seen = {0};
        const char *problem = hostlist_each(cases[i][0], note, &seen);
        cr_expect(problem && strstr(problem, cases[i][1]), "%s: %s", cases[i][0], problem);
        cr_expect_eq(seen.length, 0);
    }
}

Test(hostlist, limits_are_exact)
{
    cr_expect_eq(hostlist_count("n[1-999999]*2:a"), 1000000);
    cr_expect_eq(hostlist_count("a,n["), 0);
    cr_expect_not_null(hostlist_each("n[0-1000000]", NULL, NULL));
    char name[HOSTLIST_LONGEST_NAME + 16] = {0};
    memset(name, 'n', HOSTLIST_LONGEST_NAME - 1);
    snprintf(name + HOSTLIST_LONGEST_NAME - 1, 16, "[8-9]");
    cr_expect_null(hostlist_each(name, NULL, NULL));
    snprintf(name + HOSTLIST_LONGEST_NAME - 1, 16, "[9-10]");
    cr_expect_not_null(hostlist_each(name, NULL, NULL));
}

Test(hostlist, compresses)
{
    const char *hosts[] = {"a", "n8", "n9", "n10", "n12", "n007", "n008", "m1", "n", "n1"};
    char *list = hostlist_compress(hosts, COUNT_OF(hosts));
    cr_expect_str_eq(list, "a,n[8-10,12,007-008],m1,n,n1");
    free(list);
}

Test(hostlist, expanding_undoes_compressing)
{
    const char *stems[] = {"n", "n", "n", "r1n", "", "node-"};
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        char names[12][32];
        const char *hosts[12];
        struct text wanted = {0}, seen = {0};
        for (int i = 0, number = 0; i < 12; i++) {
            number = rand_r(&seed) % 4 ? number + 1 : rand_r(&seed) % 102;
            snprintf(names[i], sizeof names[i], "%s%0*d", stems[rand_r(&seed) % COUNT_OF(stems)],
                     rand_r(&seed) % 5 ? 1 : 3, number);
            note(&wanted, hosts[i] = names[i], 1);
        }
        char *list = hostlist_compress(hosts, COUNT_OF(hosts));
        cr_assert_null(hostlist_each(list, note, &seen));
        cr_assert_str_eq(seen.data, wanted.data, "%s", list);
        free(list);
        free(wanted.data);
        free(seen.data);
    }
}
