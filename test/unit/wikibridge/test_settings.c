#include <criterion/criterion.h>

#include "wikibridge/settings.h"

Test(settings, defaults_stay_on_loopback_and_take_no_checksums)
{
    struct settings *settings = settings_load(SOURCE_DIR "/no-such-wiki.conf", false);
    cr_assert_null(settings->error);
    cr_assert_str_eq(settings->bind_address, "127.0.0.1");
    cr_assert_eq(settings->port, 7321);
    cr_assert(!*settings->auth_key && !settings->allows_cron && !settings->event_port);
    settings_destroy(settings);
}

Test(settings, a_named_file_must_exist)
{
    struct settings *settings = settings_load(SOURCE_DIR "/no-such-wiki.conf", true);
    cr_assert(strstr(settings->error, "no-such-wiki.conf: No such file"));
    settings_destroy(settings);
}

Test(settings, a_file_as_people_save_it)
{
    struct settings *settings =
        settings_parse("wiki.conf", "\xEF\xBB\xBF# note\r\n\r\n\teport = 15017 PORT=7000 # ours\r\n"
                                    "authusers=ann, bob ,cy\r\nAuthKey=\"12 34\"\nJobPriority=RUN");
    cr_assert(!settings->error && !settings->warning_count);
    cr_assert(settings->event_port == 15017 && settings->port == 7000);
    cr_assert_str_eq(settings->auth_users, "ann,bob,cy");
    cr_assert_str_eq(settings->auth_key, "12 34");
    cr_assert(settings->slurm_starts_jobs);
    settings_destroy(settings);
}

Test(settings, a_misspelt_key_is_a_warning)
{
    struct settings *settings = settings_parse("wiki.conf", "\nBindAdress=::1\n");
    cr_assert(!settings->error && settings->warning_count == 1);
    cr_assert_str_eq(settings->warnings[0],
                     "wiki.conf:2: unknown setting BindAdress; is it BindAddress?");
    settings_destroy(settings);
}

Test(settings, a_bad_value_is_an_error_that_names_it)
{
    const char *cases[][2] = {
        {"Port=70000", "wiki.conf:1: Port must be a number from 1 to 65535, not '70000'"},
        {"EPort=", "wiki.conf:1: EPort must be a number from 0 to 65535, not ''"},
        {"\nAllowCronJobs=maybe", "wiki.conf:2: AllowCronJobs must be no or yes, not 'maybe'"},
        {"Port 7321", "wiki.conf:1: expected NAME=VALUE, not 'Port'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = settings_parse("wiki.conf", cases[i][0]);
        cr_assert_str_eq(settings->error, cases[i][1]);
        settings_destroy(settings);
    }
}

Test(settings, a_list_covers_only_all_of_the_items)
{
    cr_assert(list_covers("a,b,c", "c,a"));
    cr_assert(!list_covers("a,b", "a,d") && !list_covers("a", "") && !list_covers("", "a"));
}
