/* What each kind of setting becomes. */
#include <string.h>

#include "unit/config/support.h"

static const struct credential_policy *credential(const struct config *config,
                                                  enum credential_kind kind, const char *name)
{
    return policy_credential(&config->policy, kind, name);
}

Test(policy, an_empty_file_has_mauis_defaults)
{
    const struct config *config = parse_clean("");
    const struct policy *policy = &config->policy;
    for (int component = 0; component < PRIORITY_COMPONENTS; component++)
        cr_expect_eq(policy->priority.components[component].weight, 1);
    for (int part = 0; part < PRIORITY_PARTS; part++)
        cr_expect_eq(policy->priority.parts[part].weight, part == PART_QUEUE_TIME);
    cr_expect_eq(policy->priority.xfactor_min_seconds, 120);
    cr_expect(policy->fairshare.metric == FAIRSHARE_OFF && policy->fairshare.depth == 8 &&
              policy->fairshare.interval_seconds == 43200 && policy->fairshare.decay == 1);
    cr_expect(policy->backfill == BACKFILL_FIRSTFIT && policy->preempt == PREEMPT_REQUEUE &&
              policy->allocation == ALLOCATE_AS_SLURM && !policy->load_occupies_cpus);
    cr_expect(policy->bucket_count == 1 && policy->buckets[0].depth == 1 &&
              !policy->buckets[0].qos_list);

    const struct settings *settings = &config->settings;
    cr_expect(settings->server_port == 40559 && settings->poll_seconds == 60 &&
              settings->defer_seconds == 300 && settings->defer_count == 24 &&
              settings->max_overrun_seconds < 0 && settings->rm.timeout_seconds == 9);
    cr_expect_eq(settings->rm.auth, RM_AUTH_MUNGE);
    cr_expect_str_eq(settings->server_user, "root");
    cr_expect_null(value_of(config, "DEFERTIME")->file);
    cr_expect_str_eq(value_of(config, "RESERVATIONDEPTH[0]")->value, "1");
}

Test(policy, a_credential_takes_what_it_lacks_from_default)
{
    const struct config *config = parse("USERCFG[bob] MAXJOB=UNLIMITED PRIORITY=0 MAXPS=1:00:00\n"
                                        "USERCFG[DEFAULT] MAXJOB=2,4 MAXMEM=100 PRIORITY=-1\n"
                                        "USERCFG[ann] MAXJOB=8 PRIORITY=7\nUSERWEIGHT 1");
    struct limit jobs = user(config, "other")->limits.running[LIMIT_JOBS];
    cr_expect(jobs.set && jobs.soft == 2 && jobs.hard == 4);
    jobs = user(config, "ann")->limits.running[LIMIT_JOBS];
    cr_expect(jobs.set && jobs.soft == 8 && jobs.hard == 8);
    cr_expect_not(user(config, "bob")->limits.running[LIMIT_JOBS].set);
    cr_expect_eq(user(config, "bob")->limits.running[LIMIT_CPU_SECONDS].hard, 3600);
    cr_expect_eq(user(config, "ann")->limits.running[LIMIT_MEMORY_MB].hard, 100);
    cr_expect_eq(user(config, "ann")->priority.priority, 7);
    cr_expect_eq(user(config, "bob")->priority.priority, -1);
    expect_warning(config, 1, "[DEFAULT]'s -1 is used");
}

Test(policy, only_a_qos_with_no_line_takes_default)
{
    const struct config *config =
        parse_clean("SYSCFG QLIST=high:low^ QDEF=low\nQOSCFG[DEFAULT] QFLAGS=PREEMPTEE\n"
                    "QOSCFG[high] QFLAGS=PREEMPTOR,USERESERVED:fast:IGNJOBPERUSER OMAXPROC=-1\n"
                    "QOSCFG[high] JOBFLAGS=DEDICATED");
    const struct credential_policy *high = credential(config, CRED_QOS, "high");
    cr_expect_eq(credential(config, CRED_QOS, "low")->flags, FLAG_PREEMPTEE);
    cr_expect_eq(high->flags, FLAG_PREEMPTOR | FLAG_USE_RESERVED | FLAG_DEDICATED);
    cr_expect_str_eq(high->reservation, "fast");
    cr_expect_eq(high->ignored_limit_kinds[CRED_USER], 1 << LIMIT_JOBS);
    cr_expect_eq(high->ignored_limit_kinds[CRED_GROUP], 0);
    cr_expect(high->overrides.running[LIMIT_CPUS].set);
    cr_expect_gt(high->overrides.running[LIMIT_CPUS].soft, INT32_MAX);
    cr_expect_str_eq(config->policy.system.qos_list.names, "high,low");
    cr_expect_eq(config->policy.system.qos_list.mode, LIST_ALONE);
}

Test(policy, limits_for_users_within_a_class)
{
    const struct config *config =
        parse_clean("CLASSCFG[DEFAULT] MAXNODE[USER:zed]=1\nCLASSCFG[b] MAXJOB=1\n"
                    "CLASSCFG[a] MAXPROC[USER:ann]=192 MAXPROCPERUSER=8 MAXJOB[user]=2");
    const struct credential_policy *class = credential(config, CRED_CLASS, "a");
    cr_expect_eq(class->per_user.running[LIMIT_CPUS].hard, 8);
    cr_assert_eq(class->named_user_count, 2);
    cr_expect_str_eq(class->named_users[0].user, "ann");
    cr_expect_eq(class->named_users[0].limits.running[LIMIT_CPUS].hard, 192);
    cr_expect_eq(class->named_users[0].limits.running[LIMIT_JOBS].hard, 2);
    cr_expect_eq(class->named_users[1].limits.running[LIMIT_NODES].hard, 1);
    cr_expect_eq(class->named_users[1].limits.running[LIMIT_CPUS].hard, 8);
    cr_expect_eq(credential(config, CRED_CLASS, "b")->named_user_count, 1);
}

Test(policy, fairshare)
{
    const struct config *config = parse_clean(
        "FSPOLICY dedicatedpes%\nUFSWEIGHT 2.5\nUSERCFG[0] FSTARGET=25\nUSERCFG[1] FSTARGET=25+\n"
        "USERCFG[2] FSTARGET=25.0-\nUSERCFG[3] FSTARGET=25%\nUSERCFG[4] FSTARGET=25^\n"
        "QOSCFG[DEFAULT] FSDISCOUNT=0.5");
    const struct policy *policy = &config->policy;
    cr_expect(policy->fairshare.metric == FAIRSHARE_DEDICATED_PES && policy->fairshare.relative);
    cr_expect_eq(policy->fairshare.depth, 8);
    cr_expect_eq(policy->priority.parts[PART_FS_USER].weight, 2.5);
    for (unsigned i = 0; i < 5; i++) {
        cr_expect_eq(policy->credentials[CRED_USER][i].priority.target_kind, TARGET_EXACT + i);
        cr_expect_eq(policy->credentials[CRED_USER][i].priority.target, 25);
    }
    cr_expect_eq(credential(config, CRED_QOS, "any")->priority.usage_discount, 0.5);
    cr_expect_eq(parse("FSPOLICY on")->policy.fairshare.metric, FAIRSHARE_DEDICATED_PS);
}

Test(policy, nodes_take_ranges_defaults_and_global_settings)
{
    const struct policy *policy =
        &parse_clean("NODECFG[n[08-11]] SPEED=2 FEATURES=a:b\nNODECFG[n09] SPEED=3\n"
                     "NODECFG[n[09,11]] ACCESS=SHARED\nNODECFG[big.example.org] MAXLOAD=9\n"
                     "NODECFG[DEFAULT] MAXJOB=4\nNODEACCESSPOLICY SINGLEUSER\nNODEMAXLOAD 2.5")
             ->policy;
    const struct node_policy *n08 = policy_node(policy, "n08"), *n09 = policy_node(policy, "n09");
    cr_expect(n08->speed == 2 && n08->max_jobs == 4 && n08->max_load == 2.5 &&
              n08->access == ACCESS_SINGLE_USER);
    cr_expect(n09->speed == 3 && n09->access == ACCESS_SHARED);
    cr_expect_str_eq(n09->features, "a,b");
    cr_expect_eq(policy_node(policy, "big")->max_load, 9);
    cr_expect_eq(policy_node(policy, "big.example.org")->max_load, 9);
    cr_expect_eq(policy_node(policy, "n8")->speed, 0);
    cr_expect_eq(policy_node(policy, "n8")->access, ACCESS_SINGLE_USER);
}

Test(policy, node_formulas)
{
    const struct config *config =
        parse("NODEALLOCATIONPOLICY PRIORITY\n"
              "NODECFG[a] PRIORITYF='-1.0*JOBCOUNT + speed - LOAD * 2 + 3*FEATURE[x] + -CMEM/4+7'\n"
              "NODECFG[b] PRIORITYF='SPED + ASWAP + APROCS'\nNODECFG[c] PRIORITYF=LOAD*SPEED");
    const struct node_formula *formula = policy_node(&config->policy, "a")->formula;
    const double expected[NODE_TERMS] = {[TERM_JOBCOUNT] = -1,
                                         [TERM_SPEED] = 1,
                                         [TERM_LOAD] = -2,
                                         [TERM_CMEM] = -0.25,
                                         [TERM_CONSTANT] = 7};
    cr_expect_arr_eq(formula->weights, expected, sizeof expected);
    cr_assert_eq(formula->feature_count, 1);
    cr_expect(strcmp(formula->features[0].feature, "x") == 0 && formula->features[0].weight == 3);

    cr_expect_eq(policy_node(&config->policy, "b")->formula->weights[TERM_APROCS], 1);
    expect_warning(config, 3, "SPED is unknown and counts as 0 (did you mean SPEED?)");
    expect_warning(config, 3, "ASWAP is not supported");
    cr_expect_null(policy_node(&config->policy, "c")->formula);
    expect_warning(config, 4, "not a sum of terms");
}

Test(policy, reservation_buckets)
{
    const struct policy *policy =
        &parse_clean("RESERVATIONDEPTH[10] 7\nRESERVATIONDEPTH 3\nRESERVATIONQOSLIST[0] a b\n"
                     "RESERVATIONQOSLIST[2] c")
             ->policy;
    cr_assert_eq(policy->bucket_count, 3);
    cr_expect(policy->buckets[0].depth == 3 && strcmp(policy->buckets[0].qos_list, "a,b") == 0);
    cr_expect(policy->buckets[1].depth == 1 && strcmp(policy->buckets[1].qos_list, "c") == 0);
    cr_expect(policy->buckets[2].depth == 7 && !policy->buckets[2].qos_list);

    policy = &parse_clean("RESERVATIONTHRESHOLDTYPE QUEUETIME\nRESERVATIONTHRESHOLDVALUE 1:30:00")
                  ->policy;
    cr_expect_eq(policy->threshold_value, 5400);

    policy = &parse_clean("RESERVATIONQOSLIST a")->policy;
    cr_expect(policy->bucket_count == 2 && policy->buckets[1].depth == 0);
}

Test(policy, every_form_of_a_resource_manager)
{
    static const char *const forms[] = {
        "RMCFG[x] TYPE=WIKI HOST=h PORT=99",
        "RMTYPE[0] WIKI\nRMHOST[0] h\nRMSERVER[0] h\nRMPORT[0] 99",
        "RMHOST h\nRMCFG[x] TYPE=WIKI:SLURM\nRMPORT 99",
        "RMCFG[x] SERVER=h:99",
        "RMCFG[a] TYPE=NATIVE PORT=1\nRMCFG[b] TYPE=WIKI HOST=h PORT=99",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct config *config = i < 4 ? parse_clean(forms[i]) : parse(forms[i]);
        cr_expect(strcmp(config->settings.rm.host, "h") == 0 && config->settings.rm.port == 99,
                  "%s", forms[i]);
    }
    cr_expect_str_eq(parse_clean("RMHOST ::1")->settings.rm.host, "::1");
}

Test(policy, admins_and_the_server)
{
    const struct settings *settings =
        &parse_clean("SCHEDCFG[m] SERVER=head:42559 MODE=TEST\nADMIN1 maui root\nADMIN3 all\n"
                     "ADMINCFG[1] USERS=ann GROUPS=ops\nJOBMAXOVERRUN -1")
             ->settings;
    cr_expect_str_eq(settings->server_host, "head");
    cr_expect(settings->server_port == 42559 && settings->mode == MODE_TEST);
    cr_expect_str_eq(settings->server_user, "maui");
    cr_expect_str_eq(settings->admins[0].users, "maui,root,ann");
    cr_expect_str_eq(settings->admins[0].groups, "ops");
    cr_expect_str_eq(settings->admins[1].users, "");
    cr_expect_str_eq(settings->admins[2].users, "ALL");
    cr_expect_lt(settings->max_overrun_seconds, 0);

    uid_t uid;
    cr_expect(settings_user_id("root", &uid) && uid == 0);
    cr_expect(settings_user_id("4242", &uid) && uid == 4242);
    cr_expect_not(settings_user_id("no such user", &uid));
}

Test(policy, a_setting_without_effect_is_flagged_until_its_need_is_met)
{
    static const char *const cases[][3] = {
        {"FSPOLICY DEDICATEDPS", "FSUSERWEIGHT and all other weights", "USERCFG[a] FSTARGET=5%"},
        {"FSUSERWEIGHT 1\nUSERCFG[a] FSTARGET=5", "FSPOLICY is not set", "FSPOLICY DEDICATEDPS"},
        {"FSQOSWEIGHT 1\nFSPOLICY ON", "no QOSCFG has an FSTARGET", "QOSCFG[DEFAULT] FSTARGET=5"},
        {"GROUPCFG[a] FSTARGET=5\nFSPOLICY ON", "FSGROUPWEIGHT is 0", "FSGROUPWEIGHT 1"},
        {"CLASSCFG[a] PRIORITY=5", "CLASSWEIGHT is 0", "CLASSWEIGHT 1"},
        {"USERWEIGHT 5", "no USERCFG has a PRIORITY", "USERCFG[a] PRIORITY=1"},
        {"RESWEIGHT 5", "its component are 0", "PROCWEIGHT 1"},
        {"XFACTORCAP 5", "XFACTORWEIGHT is 0", "QOSCFG[DEFAULT] XFWEIGHT=1"},
        {"QOSCFG[DEFAULT] XFTARGET=5", "TARGETXFACTORWEIGHT is 0", "TARGETXFACTORWEIGHT 1"},
        {"QOSCFG[a] MAXJOB=1\nUSERCFG[c] QLIST=x", "no QLIST or QDEF", "USERCFG[b] QLIST=x:a"},
        {"BACKFILLMETRIC NODES", "not BESTFIT", "BACKFILLPOLICY BESTFIT"},
        {"RESERVATIONDEPTH[1] 2", "no RESERVATIONQOSLIST[1]", "RESERVATIONQOSLIST[1] a"},
        {"PREEMPTPOLICY SUSPEND", "no job is a PREEMPTOR", "SYSCFG JOBFLAGS=PREEMPTOR:PREEMPTEE"},
        {"USERCFG[a] JOBFLAGS=PREEMPTOR", "is a PREEMPTEE", "QOSCFG[DEFAULT] QFLAGS=PREEMPTEE"},
        {"NODECFG[a] PRIORITYF=LOAD", "is not PRIORITY", "NODEALLOCATIONPOLICY PRIORITY"},
        {"NODELOADPOLICY ADJUSTPROCS", "no node has a MAXLOAD", "NODECFG[a] MAXLOAD=1"},
        {"NODESETLIST a b", "NODESETPOLICY is not set", "NODESETPOLICY ONEOF"},
        {"USERCFG[a] PLIST=p", "no NODECFG has such a PARTITION", "NODECFG[n] PARTITION=p"},
        {"METRICSHOST ::", "METRICSPORT is not set", "METRICSPORT 9559"},
        {"RMAUTHTYPE CHECKSUM", "needs a key", "CLIENTCFG[RM:slurm] CSKEY=1"},
        {"SRCFG[a] USERLIST=b", "needs a HOSTLIST or a TASKCOUNT", "SRCFG[a] TASKCOUNT=1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_warning(parse(cases[i][0]), 1, cases[i][1]);
        char mended[200];
        snprintf(mended, sizeof mended, "%s\n%s", cases[i][0], cases[i][2]);
        parse_clean(mended);
    }
    expect_warning(parse("PROCWEIGHT 1\nRESWEIGHT 0"), 1, "RESWEIGHT is 0");
}
