/* How lines, names and values may be written. */
#include <string.h>

#include "unit/config/support.h"

Test(syntax, a_file_means_the_same_however_it_was_typed_or_saved)
{
    static const char *const forms[] = {
        "LOGLEVEL 3\nBACKFILLPOLICY BESTFIT\nUSERCFG[DEFAULT] MAXJOB=2,4 QLIST=a,b\n",
        "LOGLEVEL 3\r\nBACKFILLPOLICY BESTFIT\r\nUSERCFG[DEFAULT] MAXJOB=2,4 QLIST=a,b\r\n",
        "LOGLEVEL 3\rBACKFILLPOLICY BESTFIT\rUSERCFG[DEFAULT] MAXJOB=2,4 QLIST=a,b",
        "\xef\xbb\xbfLOGLEVEL\t3 \n\n\tBACKFILLPOLICY\xc2\xa0"
        "BESTFIT\n  USERCFG[DEFAULT]\tMAXJOB=2,4\t\tQLIST=a,b\t",
        "loglevel 3\nBackfillPolicy bestfit\nusercfg[default] maxjob=2,4 qlist=a,b",
        "LOGLEVEL=3\nBACKFILLPOLICY = \"BESTFIT\"\nUSERCFG [ DEFAULT ] MAXJOB = 2, 4 QLIST='a,b'",
        "LOGLEVEL 3#x\nBACKFILLPOLICY[0] BESTFIT # it's\nUSERCFG[DEFAULT] MAXJOB=2,4 \\\r\n"
        "QLIST=a,\\ # more\nb #MAXJOB=1",
        "#include all users\nLOGLEVEL 3\nBACKFILLTYPE BESTFIT\nUSERCFG[DEFAULT] MAXJOB=2,4\n"
        "USERCFG[DEFAULT] QLIST=a, b \\",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_expect_str_eq(parse_clean(forms[i])->flattened,
                         "LOGLEVEL 3\nBACKFILLPOLICY BESTFIT\nUSERCFG[DEFAULT] MAXJOB=2,4\n"
                         "USERCFG[DEFAULT] QLIST=a,b\n");
}

Test(syntax, lines_are_counted_across_any_line_end_and_continuation)
{
    const struct config *config = parse("# one\r\n\r\nUSERCFG[a] \\\r\n  MAXJOB=x\r\nLOGLEVL 1");
    expect_error(config, 3, "USERCFG[a] MAXJOB: 'x' is not a number");
    cr_assert_eq(config->diagnostic_count, 2);
    cr_expect_str_eq(config->diagnostics[1].text,
                     "test.conf:5: warning: LOGLEVL is unknown and is ignored (did you mean "
                     "LOGLEVEL?)");
}

Test(syntax, the_last_value_wins_and_the_loser_is_named)
{
    const struct config *config = parse("LOGLEVEL 1\nUSERCFG[a] MAXJOB=1 MAXPROC=2\n"
                                        "USERCFG[a] MAXJOB=3\nLOGLEVEL 2\nLOGLEVEL 2");
    cr_expect_eq(config->settings.log_level, 2);
    cr_expect_eq(user(config, "a")->limits.running[LIMIT_JOBS].hard, 3);
    cr_expect_eq(user(config, "a")->limits.running[LIMIT_CPUS].hard, 2);
    cr_expect_eq(config->diagnostic_count, 2);
    expect_warning(config, 1, "2 from test.conf:5 replaces it");
    expect_warning(config, 2, "MAXJOB: has no effect");
}

Test(syntax, nothing_is_ignored_in_silence)
{
    static const char *const cases[][2] = {
        {"QOSCFG[DEFAULT] PRIOTIRY=1", "did you mean PRIORITY?"},
        {"USRCFG[a] MAXJOB=1", "did you mean USERCFG?"},
        {"RESERVATIONDEPHT 4", "did you mean RESERVATIONDEPTH?"},
        {"BACKFILLPOLICY FRISTFIT", "(did you mean FIRSTFIT?); the default, FIRSTFIT, is used"},
        {"BACKFILLPOLICY GREEDY", "BESTFIT is used instead"},
        {"BACKFILLPOLICY[fast] NONE", "one value serves all partitions"},
        {"QOSCFG[DEFAULT] QFLAGS=NOBF:PREEMTEE", "left out (did you mean PREEMPTEE?)"},
        {"QOSCFG[DEFAULT] FLAGS=NOBF", "did you mean QFLAGS?"},
        {"CLASSCFG[a] FLAGS=PREEMPTEE", "did you mean JOBFLAGS?"},
        {"FSPOLICY PSDEDICATED", "fairshare is off"},
        {"FSPOLICY [NONE]", "placeholder; NONE is used"},
        {"DEFERTIME [NONE]", "placeholder; the default, 1:00:00, is used"},
        {"RMCFG[a] AUTHTYPE=[NONE]", "the default, MUNGE, is used"},
        {"RESERVATIONQOSLIST[0] [ALL]", "placeholder; ALL is used"},
        {"USERCFG[a] MAXJOB=NONE", "placeholder"},
        {"USERCFG[a,b] MAXJOB=1", "a line of its own"},
        {"NODECFG[n*] SPEED=1", "is ignored"},
        {"SRCFG[a] MAXTIME=1:00:00*", "any job this short is admitted"},
        {"SRCFG[a] USERLIST=!ann", "admits no job"},
        {"SRCFG[a] HOSTLIST=n[0-24-6]", "read as a regular expression"},
        {"LOGLEVEL", "the value is empty"},
        {"LOGLEVEL -1", "stands for no value"},
        {"SYSCFG[base] PLIST= QDEF=a", "PLIST: the value is empty; it is left unset"},
        {"USERCFG[a] QLIST=,", "what [DEFAULT] has"},
        {"ENABLENEGJOBPRIORITY maybe", "neither TRUE nor FALSE"},
        {"DEFERTIME 5 minutes", "all after '5' is ignored"},
        {"USERCFG[a] MAXJOB 3", "write ATTRIBUTE=value"},
        {"USERCFG[a]", "sets nothing"},
        {"USERCFG MAXJOB=3", "needs a name in brackets"},
        {"USERCFG[a MAXJOB=3", "a [ with no ]"},
        {"NODECFG[a] PRIORITYF='LOAD", "unclosed quote"},
        {"USERCFG[a] MAXJOB[USER]=3", "only CLASSCFG's limits"},
        {"USERCFG[a] QFLAGS=NOBF", "an attribute of QOSCFG"},
        {"RMCFG[a] RMPOLLINTERVAL=3", "needs a line of its own"},
        {"AMCFG[bank] TYPE=NONE", "not supported: no allocation manager"},
        {"SRTPN[a] 1", "not supported"},
        {"MAXJOBPERUSERCOUNT 4", "use USERCFG[DEFAULT]"},
        {"RESERVATIONDEPTH[x] 4", "0 to 255"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_warning(parse(cases[i][0]), 1, cases[i][1]);
}

Test(syntax, an_unusable_value_leaves_the_earlier_one)
{
    const struct config *config = parse("BACKFILLPOLICY NONE\nBACKFILLPOLICY ON");
    cr_expect_eq(config->policy.backfill, BACKFILL_NONE);
    expect_warning(config, 2, "NONE from test.conf:1 is used instead");
}

Test(syntax, a_malformed_number_duration_or_range_is_an_error)
{
    static const char *const cases[] = {
        "LOGLEVEL three",
        "LOGLEVEL 3x",
        "FSDECAY 0,8",
        "FSDECAY nan",
        "FSWEIGHT 1e999",
        "SERVERPORT 70000",
        "SCHEDCFG[s] SERVER=h:p",
        "DEFERTIME 1:2:3:4:5",
        "DEFERTIME 1::2",
        "DEFERTIME 5min",
        "USERCFG[a] MAXJOB=1,2,3",
        "USERCFG[a] MAXJOB=1,",
        "USERCFG[a] MAXMEM=4Q",
        "USERCFG[a] FSTARGET=+",
        "SRCFG[a] RESOURCES=PROCS:x",
        "SRCFG[a] HOSTLIST=n[1-999999999]",
        "NODECFG[n[1-999999999]] SPEED=1",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct config *config = parse(cases[i]);
        cr_expect(config->error_count == 1 && config->diagnostics[0].line == 1, "%s", cases[i]);
    }
}

Test(syntax, the_rest_of_a_file_with_an_error_is_still_read)
{
    const struct config *config = parse("CLIENTTIMEOUT soon\nSERVERPORT 42559");
    cr_expect_eq(config->error_count, 1);
    cr_expect_eq(config->settings.server_port, 42559);
    cr_expect_eq(config->settings.client_timeout_seconds, 30);
}

Test(syntax, surprising_numbers_are_read_with_a_warning)
{
    const struct config *config = parse("DEFERCOUNT 010\nDEFERSTARTCOUNT 1.9\nLOGLEVEL 12\n"
                                        "DEFERTIME 10:30\nRMPOLLINTERVAL 5m\nLOGFILEMAXSIZE 2M\n"
                                        "BACKFILLDEPTH 0x10");
    const struct settings *settings = &config->settings;
    cr_expect_eq(settings->defer_count, 8);
    cr_expect_eq(settings->defer_start_count, 1);
    cr_expect_eq(settings->log_level, 9);
    cr_expect_eq(settings->defer_seconds, 37800);
    cr_expect_eq(settings->poll_seconds, 300);
    cr_expect_eq(settings->log_max_bytes, 2 << 20);
    cr_expect_eq(config->policy.backfill_depth, 16);
    cr_assert_eq(config->diagnostic_count, 6);
    for (uint32_t i = 0; i < 6; i++)
        cr_expect(config->diagnostics[i].line == i + 1 && !config->diagnostics[i].is_error);
}

Test(syntax, durations)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } good[] = {
        {"0", 0},       {"090", 90},           {"00:08:09", 489},        {"168:00:00", 604800},
        {"1:30", 5400}, {"1:00:00:01", 86401}, {"2-12", 216000},         {"1-00:00:30", 86430},
        {"1.5h", 5400}, {"2D", 172800},        {"infinity", TIME_NEVER},
    };
    int64_t seconds;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        cr_expect(config_parse_duration(good[i].text, &seconds) && seconds == good[i].seconds, "%s",
                  good[i].text);
    static const char *const bad[] = {"",  "-5",  "1:",    ":1",   "1:2-3",
                                      "h", "1e3", "1.2.3", "0x10", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(config_parse_duration(bad[i], &seconds), "%s", bad[i]);
}

Test(syntax, diagnostics_are_printable_and_short)
{
    const struct config *config = parse("\033[2J\xff] 1\nFSDECAY \033");
    cr_assert_eq(config->diagnostic_count, 2);
    for (uint32_t i = 0; i < 2; i++)
        cr_expect_null(strpbrk(config->diagnostics[i].text, "\033\xff"));

    char line[100000] = "";
    memset(line, 'x', sizeof line - 1);
    cr_expect_lt(strlen(parse(line)->diagnostics[0].text), 600);
}

Test(syntax, words_that_are_ignored_do_not_change_the_value)
{
    const struct config *config = parse("SERVERHOST head:4259 was:1\nRMHOST ctl old:7000");
    cr_expect_str_eq(config->flattened,
                     "SERVERPORT 4259\nSERVERHOST head\nRMCFG[slurm] HOST=ctl\n");
    expect_warning(config, 1, "all after 'head:4259' is ignored");
}
