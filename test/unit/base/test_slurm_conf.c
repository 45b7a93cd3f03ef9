#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/slurm_conf.h>

static char folder[] = "/tmp/wikisched-test-XXXXXX";
static struct slurm_conf conf;
static struct text error;

static void enter_folder(void)
{
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static void remove_folder(void)
{
    slurm_conf_clear(&conf);
    free(error.data);
    unlink("slurm.conf");
    unlink("north.conf");
    rmdir(folder);
}

TestSuite(slurm_conf, .init = enter_folder, .fini = remove_folder);

static void save(const char *name, const char *text)
{
    FILE *file = fopen(name, "we");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool read_text(const char *text)
{
    save("slurm.conf", text);
    slurm_conf_clear(&conf);
    free(text_take(&error));
    return slurm_conf_read(&conf, "./slurm.conf", &error);
}

static void expect_setting(const char *key, const char *wanted)
{
    const char *value = slurm_conf_setting(&conf, key);
    cr_expect_str_eq(value, wanted);
}

Test(slurm_conf, as_people_write_it)
{
    cr_assert(read_text("\xEF\xBB\xBFschedulertype = sched/wiki2 # ours\r\n\r\n#Licenses=old\r\n"
                        "\tLicenses=a:2,\\\r\n  wiki2:1 EPort=\"15017\"\r"
                        "NodeName=n1 Port=17001 oops\n"
                        "MailProg=/bin/ma\\ # split\nil\\#2\nLast=1\\"));
    expect_setting("SchedulerType", "sched/wiki2");
    expect_setting("Licenses", "a:2,wiki2:1");
    expect_setting("EPort", "15017");
    expect_setting("Port", "");
    expect_setting("MailProg", "/bin/mail#2");
    expect_setting("Last", "1");
    cr_expect(conf.lines[1].number == 4 && conf.lines[2].number == 6);
    cr_expect_str_eq(conf.lines[2].rest, "oops");
}

Test(slurm_conf, an_include_may_name_the_cluster)
{
    save("north.conf", "A=included\nB=included\n");
    cr_assert(read_text("ClusterName=North\nA=before\ninclude %c.conf\nB=after\n"));
    expect_setting("A", "included");
    expect_setting("B", "after");
}

Test(slurm_conf, what_cannot_be_included_is_named)
{
    cr_expect_not(read_text("Include missing.conf\n"));
    cr_expect_str_eq(error.data, "./missing.conf: No such file or directory");
    cr_expect_not(read_text("\nInclude slurm.conf\n"));
    cr_expect_not_null(strstr(error.data, "./slurm.conf:2: more than"));
    cr_expect_not(read_text("Include /dev/zero\n"));
    cr_expect_not_null(strstr(error.data, "zero bytes"));
}
