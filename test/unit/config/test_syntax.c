/* How lines, names and values may be written. */
#include <string.h>

#include "config/parse/aliases.h"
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
    cr_expect_str_eq(
        config->diagnostics[1].text,
        "test.conf:5: warning: LOGLEVL is unknown (did you mean LOGLEVEL?); it is ignored");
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
        {"USRCFG[a] PRIORITY=1", "did you mean USERCFG?"},
        {"RESERVATIONDEPHT 4", "did you mean RESERVATIONDEPTH?"},
        {"BACKFILLPOLICY FRISTFIT", "(did you mean FIRSTFIT?); the default, FIRSTFIT, is used"},
        {"BACKFILLPOLICY GREEDY", "BESTFIT is used instead"},
        {"BACKFILLPOLICY[fast] NONE", "one value applies to all partitions"},
        {"QOSCFG[DEFAULT] QFLAGS=NOBF:PROVISION", "'PROVISION' is unknown; it is ignored"},
        {"QOSCFG[DEFAULT] FLAGS=NOBF", "did you mean QFLAGS?"},
        {"CLASSCFG[a] FLAGS=PREEMPTEE", "did you mean JOBFLAGS?"},
        {"FSPOLICY PSDEDICATED", "fairshare is off"},
        {"FSPOLICY [NONE]", "placeholder; NONE is used"},
        {"DEFERTIME [NONE]", "placeholder; the default, 00:05:00, is used"},
        {"RMCFG[a] AUTHTYPE=[NONE]", "the default, MUNGE, is used"},
        {"RESERVATIONQOSLIST[0] [ALL]", "placeholder; ALL is used"},
        {"USERCFG[a] MAXJOB=NONE", "placeholder"},
        {"USERCFG[a,b] PRIORITY=1", "a line of its own"},
        {"NODECFG[n*] SPEED=1", "is ignored"},
        {"SRCFG[a] MAXTIME=1:00:00*", "any job this short is admitted"},
        {"SRCFG[a] USERLIST=!ann", "admits no job"},
        {"SRCFG[a] HOSTLIST=n[0-24-6]", "read as a regular expression"},
        {"LOGLEVEL", "the value is empty"},
        {"LOGLEVEL -1", "means that no value is set"},
        {"SYSCFG[base] PLIST= QDEF=a", "PLIST: the value is empty; it is left unset"},
        {"USERCFG[a] QLIST=,", "the value of [DEFAULT]"},
        {"ENABLENEGJOBPRIORITY maybe", "neither TRUE nor FALSE"},
        {"DEFERTIME 5 minutes", "everything after '5' is ignored"},
        {"USERCFG[a] PRIORITY 3", "write ATTRIBUTE=value"},
        {"USERCFG[a]", "sets nothing"},
        {"USERCFG PRIORITY=3", "needs a name in brackets"},
        {"USERCFG[a PRIORITY=3", "a [ with no ]"},
        {"NODECFG[a] PRIORITYF='LOAD", "unclosed quote"},
        {"USERCFG[a] PRIORITY[USER]=3", "only CLASSCFG's limits"},
        {"USERCFG[a] QTWEIGHT=1", "an attribute of QOSCFG"},
        {"RMCFG[a] RMPOLLINTERVAL=3", "needs a line of its own"},
        {"AMCFG[bank] TYPE=NONE", "not supported: no allocation manager"},
        {"SRTPN[a] 1", "not supported"},
        {"MAXJOBPERUSERCOUNT 4", "use USERCFG[DEFAULT]"},
        {"RESERVATIONDEPTH[x] 4", "0 to 255"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_warning(parse(cases[i][0]), 1, cases[i][1]);
}

Test(syntax, a_comma_or_semicolon_may_separate_attributes)
{
    static const char *const separators[] = {", ", ",", " , ", " ,", "; ", ";", ",\t", ", \\\n "};
    static const char *const lines[][3] = {
        {"USERCFG[a]", "MAXJOB=2", "MAXPROC=8"},
        {"USERCFG[a]", "MAXJOB=2,4", "MAXPROC = 8, 16"},
        {"USERCFG[a]", "QDEF=high", "MAXJOB=2"},
        {"USERCFG[a]", "MAXGRES=gpu:4,gres/gpu:a100=2", "MAXJOB=2"},
        {"USERCFG[a]", "QLIST='a,b'", "QDEF=a"},
        {"USERCFG[a]", "QLIST=a, b&", "MAXWC=1:00:00"},
        {"CLASSCFG[a]", "MAXJOB[USER]=2", "MAXPROC[USER:ann]=8"},
        {"NODECFG[n1]", "ACCESS=SINGLEJOB", "FEATURES=a,b"},
        {"SRCFG[a] TASKCOUNT=1", "RESOURCES=PROCS=2,MEM=9", "USERLIST=ann,days=,bob="},
        {"SRCFG[a] USERLIST=ann", "HOSTLIST=n[1,3],n5", "DAYS=MON,TUE"},
        {"RMCFG[a]", "HOST=head", "PORT=7000"},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char *plain = xasprintf("%s %s %s", lines[i][0], lines[i][1], lines[i][2]);
        char *expected = xstrdup(parse_clean(plain)->flattened);
        for (size_t j = 0; j < COUNT_OF(separators); j++) {
            char *text =
                xasprintf("%s %s%s%s", lines[i][0], lines[i][1], separators[j], lines[i][2]);
            cr_expect_str_eq(parse_clean(text)->flattened, expected, "%s", text);
            free(text);
        }
        free(expected);
        free(plain);
    }
    const struct config *config = parse_clean("USERCFG[a] MAXJOB=2, MAXPROC=8");
    cr_expect_eq(user(config, "a")->limits.running[LIMIT_JOBS].hard, 2);
    cr_expect_eq(user(config, "a")->limits.running[LIMIT_CPUS].hard, 8);
    config = parse_clean("SRCFG[a] TASKCOUNT=1 RESOURCES=PROCS=2,MEM=9 USERLIST=ann,days=,bob=");
    cr_expect_str_eq(value_of(config, "SRCFG[a] USERLIST")->value, "ann,days=,bob=");
    cr_expect_str_eq(parse_clean("CLIENTCFG[RM:slurm] CSKEY=a,KEY=b")->settings.rm.key, "a,KEY=b");
    expect_error(parse("USERCFG[a] MAXJOB=2,"), 1, "a number on each side of the comma");
}

Test(syntax, a_restriction_that_cannot_be_used_is_an_error)
{
    static const char *const cases[][2] = {
        {"USERCFG[a] MAXJOBS=2", "did you mean MAXJOB?"},
        {"USERCFG[a] MXAPROC=2", "did you mean MAXPROC?"},
        {"USERCFG[a] QDEF=b,maxporc=2", "did you mean MAXPROC?"},
        {"USERCFG[a] MAXGRAPHICS=2", "MAXGRAPHICS is unknown"},
        {"GROUPCFG[a] QLSIT=b", "did you mean QLIST?"},
        {"CLASSCFG[a] MAXWCLIMIT=60", "did you mean MAX.WCLIMIT?"},
        {"CLASSCFG[a] MAXJOB[USR]=1", "[USER] or [USER:name]"},
        {"NODECFG[a] ACESS=SINGLEJOB", "did you mean ACCESS?"},
        {"SRCFG[a] HOSTLIST=n1 STRATTIME=8:00:00", "did you mean STARTTIME?"},
        {"SRHOSTLSIT[a] n1", "SRHOSTLSIT is unknown"},
        {"SYSTEMMAXJOBWALTIME 60", "did you mean SYSTEMMAXJOBWALLTIME?"},
        {"NODEACESSPOLICY SINGLEJOB", "did you mean NODEACCESSPOLICY?"},
        {"USRCFG[a] MAXJOB=1", "did you mean USERCFG?"},
        {"USERCFG[DEFUALT] MAXJOB=1", "did you mean DEFAULT?"},
        {"NODEACCESSPOLICY SINGLEUSR", "did you mean SINGLEUSER?"},
        {"QOSCFG[DEFAULT] QFLAGS=NOBF:USERESERVD", "did you mean USERESERVED?"},
        {"SRCFG[a] HOSTLIST=n1 DAYS=MON,THURSDAY", "'THURSDAY' is unknown"},
        {"REJECTNEGPRIOJOBS TURE", "neither TRUE nor FALSE"},
        {"MAXPROC=8", "an attribute of USERCFG"},
        {"USERCFG[a] QFLAGS=NOBF", "an attribute of QOSCFG"},
        {"USERCFG[a] SYSTEMMAXPROCPERJOB=4", "a line of its own"},
        {"USERCFG[a] MAXJOB[USER]=3", "only CLASSCFG's limits"},
        {"USERCFG[a,b] MAXJOB=1", "a line of its own"},
        {"USERCFG MAXJOB=3", "needs a name in brackets"},
        {"USERCFG[a] MAXJOB 3", "write ATTRIBUTE=value"},
        {"USERCFG[a MAXJOB=3", "a [ with no ]"},
        {"USERCFG[a] PRIORITY='1 MAXJOB=3", "unclosed quote"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_error(parse(cases[i][0]), 1, cases[i][1]);
        expect_error(parse(cases[i][0]), 1, "jobs would run without this restriction");
        struct config *saved = config_parse_saved("saved", cases[i][0]);
        cr_expect_eq(saved->error_count, 0, "%s", cases[i][0]);
        config_destroy(saved);
    }
}

Test(syntax, no_limit_can_lose_a_letter_without_an_error)
{
    for (const struct parameter *row = parameters; row < parameters + parameter_count; row++) {
        enum scope scope = __builtin_ctz(row->scopes);
        if (!scope_header(scope) || !strstr(row->name, "MAX"))
            continue;
        for (int i = 0; row->name[i]; i++) {
            char *name = xasprintf("%.*s%s", i, row->name, row->name + i + 1);
            char *text = xasprintf("%s[a] %s=1", scope_header(scope), name);
            if (!parameter_find(scope, name) && !alias_unsupported(scope, name))
                cr_expect_gt(parse(text)->error_count, 0, "%s", text);
            free(text);
            free(name);
        }
    }
}

Test(syntax, slurms_name_for_the_node_limit_is_obeyed)
{
    const struct config *config = parse("USERCFG[a] MAXNODES=3");
    cr_expect_eq(user(config, "a")->limits.running[LIMIT_NODES].hard, 3);
    expect_warning(config, 1, "is read as MAXNODE");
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
        "USERCFG[a] MAXGRES=gpu",
        "USERCFG[a] MAXGRES=gpu:2,4",
        "USERCFG[a] MAXGRES=gpu::2",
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
    expect_warning(config, 1, "everything after 'head:4259' is ignored");
}
