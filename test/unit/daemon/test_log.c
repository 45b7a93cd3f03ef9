#include <wikisched/base/alloc.h>

#include "unit/daemon/folder.h"
#include "wikisched/util/log.h"

TestSuite(log, .init = folder_make, .fini = folder_remove);

static void open_log(int64_t most_bytes, int roll_depth)
{
    char *path = xasprintf("%s/log", folder);
    cr_assert(log_open(&(struct log_settings){path, 0, most_bytes, roll_depth}, NULL));
    free(path);
}

/* The lines without their time stamps. */
static const char *lines_of(const char *name)
{
    char *text = (char *)folder_read(name), *out = text;
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        line += strlen("2000-01-01 00:00:00 ");
        memmove(out, line, (size_t)(end + 1 - line));
        out += end + 1 - line;
    }
    *out = '\0';
    return text;
}

Test(log, users_text_stays_on_its_line)
{
    open_log(0, 0);
    log_info("job %s", "a\n2000-01-01 00:00:00 forged \x1b[2J");
    log_detail(LOG_WIRE, "hidden");
    cr_assert_str_eq(lines_of("log"), "job a\\x0a2000-01-01 00:00:00 forged \\x1b[2J\n");
}

Test(log, complaints_are_folded_even_when_they_alternate)
{
    open_log(0, 0);
    for (int i = 0; i < 3; i++) {
        log_error("a");
        log_warning("b");
    }
    log_close();
    cr_assert_str_eq(lines_of("log"), "error: a\nwarning: b\nrepeated 2 times: error: a\n"
                                      "repeated 2 times: warning: b\n");
}

Test(log, events_are_folded_only_when_adjacent)
{
    open_log(0, 0);
    log_info("suspended");
    log_info("resumed");
    log_info("resumed");
    log_info("suspended");
    cr_assert_str_eq(lines_of("log"), "suspended\nresumed\nrepeated 1 time: resumed\nsuspended\n");
}

Test(log, files_roll_to_the_set_depth)
{
    open_log(2 * strlen("2000-01-01 00:00:00 1\n"), 2);
    for (int i = 1; i <= 7; i++)
        log_info("%d", i);
    cr_assert_str_eq(lines_of("log"), "7\n");
    cr_assert_str_eq(lines_of("log.1"), "5\n6\n");
    cr_assert_str_eq(lines_of("log.2"), "3\n4\n");
    cr_assert_str_eq(lines_of("log.3"), "");
}
