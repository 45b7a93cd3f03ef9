#include <criterion/criterion.h>

#include "wikibridge/common/wiki_conf.h"

Test(wiki_conf, the_defaults_match_the_shipped_scheduler_and_take_no_checksums)
{
    struct wiki_conf *conf = wiki_conf_load(SOURCE_DIR "/no-such-wiki.conf", false);
    cr_assert_null(conf->error);
    cr_assert(conf->port == 7321 && conf->event_port == 15017 && conf->fallback_seconds == 120);
    cr_assert_str_eq(conf->auth_users, "wikisched");
    cr_assert(!*conf->auth_key && !*conf->bind_address);
    wiki_conf_destroy(conf);
}

Test(wiki_conf, a_named_file_must_exist)
{
    struct wiki_conf *conf = wiki_conf_load(SOURCE_DIR "/no-such-wiki.conf", true);
    cr_assert(strstr(conf->error, "no-such-wiki.conf: No such file"));
    wiki_conf_destroy(conf);
}

Test(wiki_conf, a_file_as_people_save_it)
{
    struct wiki_conf *conf = wiki_conf_parse(
        "wiki.conf", "\xEF\xBB\xBF# note\r\n\r\n\teport = 15018 PORT=7000 # ours\r\n"
                     "authusers=ann, bob ,cy\r\nAuthKey=\"12 34\"\nJobPriority=RUN");
    cr_assert(!conf->error && !conf->warning_count);
    cr_assert(conf->event_port == 15018 && conf->port == 7000);
    cr_assert_str_eq(conf->auth_users, "ann,bob,cy");
    cr_assert_str_eq(conf->auth_key, "12 34");
    cr_assert(conf->slurm_starts_jobs);
    wiki_conf_destroy(conf);
}

Test(wiki_conf, a_misspelt_key_is_a_warning)
{
    struct wiki_conf *conf = wiki_conf_parse("wiki.conf", "\nBindAdress=::1\n");
    cr_assert(!conf->error && conf->warning_count == 1);
    cr_assert_str_eq(conf->warnings[0],
                     "wiki.conf:2: unknown setting BindAdress; is it BindAddress?");
    wiki_conf_destroy(conf);
}

Test(wiki_conf, a_bad_value_is_an_error_that_names_it)
{
    const char *cases[][2] = {
        {"Port=70000", "wiki.conf:1: Port must be a number from 1 to 65535, not '70000'"},
        {"EPort=", "wiki.conf:1: EPort must be a number from 0 to 65535, not ''"},
        {"\nJobPriority=maybe", "wiki.conf:2: JobPriority must be hold or run, not 'maybe'"},
        {"Port 7321", "wiki.conf:1: expected NAME=VALUE, not 'Port'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wiki_conf *conf = wiki_conf_parse("wiki.conf", cases[i][0]);
        cr_assert_str_eq(conf->error, cases[i][1]);
        wiki_conf_destroy(conf);
    }
}

Test(wiki_conf, a_list_covers_only_all_of_the_items)
{
    cr_assert(list_covers("a,b,c", "c,a"));
    cr_assert(!list_covers("a,b", "a,d") && !list_covers("a", "") && !list_covers("", "a"));
}
