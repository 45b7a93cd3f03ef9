/* Finding files, including them, and the limits on them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unit/config/support.h"

static char folder[] = "/tmp/wikisched-config-XXXXXX";

static void enter_folder(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void remove_folder(void)
{
    static const char *const names[] = {"main.conf", "more.conf", "maui-private.cfg"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unlink(names[i]);
    rmdir(folder);
}

TestSuite(files, .init = enter_folder, .fini = remove_folder);

static void write_repeated(const char *name, const char *bytes, size_t length, size_t times)
{
    FILE *stream = fopen(name, "w");
    cr_assert(stream);
    while (times-- > 0)
        fwrite(bytes, 1, length, stream);
    cr_assert_eq(fclose(stream), 0);
}

static void write_file(const char *name, const char *text)
{
    write_repeated(name, text, strlen(text), 1);
}

Test(files, the_option_beats_the_environment_which_beats_the_default)
{
    unsetenv("WIKISCHED_CONF");
    cr_expect_str_eq(config_locate(NULL), SYSCONFDIR "/wikisched.conf");
    setenv("WIKISCHED_CONF", "environment.conf", 1);
    cr_expect_str_eq(config_locate(NULL), "environment.conf");
    cr_expect_str_eq(config_locate("option.conf"), "option.conf");
}

Test(files, an_included_file_is_found_beside_its_parent_and_wins)
{
    write_file("main.conf", "#INCLUDE more.conf # ours\nLOGLEVEL 1\nSTATEDIR state\nLOGFILE log");
    write_file("more.conf", "\nLOGLEVEL 2\n");
    char *path = xasprintf("%s/main.conf", folder), *log = xasprintf("%s/state/log", folder);
    cr_assert_eq(chdir("/"), 0);
    const struct config *config = load(path);
    cr_assert_eq(chdir(folder), 0);

    cr_expect_eq(config->settings.log_level, 2);
    cr_expect(strstr(value_of(config, "LOGLEVEL")->file, "/more.conf"));
    cr_expect_eq(value_of(config, "LOGLEVEL")->line, 2);
    cr_expect_str_eq(config->settings.log_file, log);
    free(path);
    free(log);
}

Test(files, the_private_key_is_used_and_never_shown)
{
    write_file("main.conf", "RMCFG[old] TYPE=WIKI\nCLIENTCFG[RM:old] CSKEY=777001 777002");
    write_file("maui-private.cfg", "CLIENTCFG[rm:old] CSKEY=777003 CSKYE=777004 CSALGO=DES");
    const struct config *config = load("main.conf");
    cr_expect_str_eq(config->settings.rm.key, "777003");
    cr_expect_eq(config->settings.rm.auth, RM_AUTH_CHECKSUM);
    cr_expect_str_eq(value_of(config, "RMCFG[old] AUTHTYPE")->value, "CHECKSUM");

    cr_expect_null(strstr(config->flattened, "77700"));
    for (uint32_t i = 0; i < config->value_count; i++)
        cr_expect_null(strstr(config->values[i].value, "77700"));
    cr_expect_eq(config->diagnostic_count, 4);
    for (uint32_t i = 0; i < config->diagnostic_count; i++)
        cr_expect_null(strstr(config->diagnostics[i].message, "77700"));
}

Test(files, only_the_main_file_must_be_readable)
{
    expect_error(load("main.conf"), 0, "No such file");
    expect_error(load("."), 0, "Is a directory");
    write_file("main.conf", "");
    expect_warning(load("main.conf"), 0, "sets nothing");
    write_file("main.conf", "\n#INCLUDE more.conf");
    expect_warning(load("main.conf"), 2, "more.conf cannot be read");
}

Test(files, a_text_opens_no_file)
{
    write_file("more.conf", "LOGLEVEL 2");
    expect_error(parse("#INCLUDE more.conf"), 1, "cannot be used here");
}

Test(files, includes_are_limited)
{
    write_file("main.conf", "#INCLUDE main.conf");
    expect_error(load("main.conf"), 1, "does a file include itself?");
    write_file("more.conf", "");
    write_repeated("main.conf", "#INCLUDE more.conf\n", 19, CONFIG_MOST_FILES);
    expect_error(load("main.conf"), CONFIG_MOST_FILES, "more than 1000 files");
}

Test(files, size_is_limited_and_utf16_is_named)
{
    char comment[1024];
    write_repeated("more.conf", memset(comment, '#', sizeof comment), sizeof comment,
                   CONFIG_MOST_BYTES / sizeof comment);
    cr_expect_eq(load("more.conf")->error_count, 0);
    write_file("main.conf", "#INCLUDE more.conf");
    expect_error(load("main.conf"), 0, "larger than 16 MB");
    expect_error(load("/dev/zero"), 0, "zero bytes");
    write_repeated("main.conf", "\xff\xfeL\0O\0G\0", 8, 1);
    expect_error(load("main.conf"), 0, "UTF-16");
}

Test(files, an_error_is_reported_behind_any_number_of_warnings)
{
    struct text text = {0};
    for (int i = 0; i < 20000; i++)
        text_add(&text, "RESDEPTH 1\n");
    text_add(&text, "LOGLEVEL x");
    const struct config *config = parse(text.data);
    expect_error(config, 20001, "not a number");
    cr_expect_eq(config->diagnostic_count, 10002);
    cr_expect(strstr(config->diagnostics[10001].message, "only the first 10000"));
    free(text.data);
}

Test(files, node_ranges_are_limited_in_all)
{
    expect_error(parse("NODECFG[n[1-900000]] SPEED=1 MAXJOB=1 MAXLOAD=1"), 1, "in total");
}
