/* doctor_slurm.c - checks of slurm.conf and wiki.conf against what wikisched needs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/slurm_conf.h>
#include <wikisched/base/text_file.h>
#include <wikisched/config/slurm_settings.h>

#include "cli/doctor/doctor.h"

enum {
    DEFAULT_WIKI_PORT = 7321,
    DEFAULT_BRIDGE_EVENT_PORT = 15017,
};

/* Without PluginDir, slurmctld looks in a folder that only it knows. */
static void check_plugin_folders(struct checkup *checkup, const struct slurm_conf *conf)
{
    char *folders = xstrdup(slurm_conf_setting(conf, "PluginDir")), *rest = folders;
    bool found = !*folders;
    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        char *path = xasprintf("%s/sched_wiki2.so", folder);
        found = access(path, F_OK) == 0;
        free(path);
    }
    free(folders);
    if (!found)
        report(
            checkup, "slurm.conf", HEALTH_FAILED,
            "set PluginDir to wikisched's folder (PREFIX/lib/wikisched), a colon, and Slurm's own",
            "no folder in PluginDir has sched_wiki2.so");
}

static bool uses_stock_plugin(const struct checkup *checkup, const struct slurm_conf *conf)
{
    return checkup->stock_plugin ||
           (!checkup->bridge_answers && *slurm_conf_setting(conf, "SchedulerPort") &&
            checkup->settings->rm.auth != RM_AUTH_MUNGE);
}

/* Their setting `name` must equal RMCFG's attribute `ours`. */
static void check_port(struct checkup *checkup, const char *file, const struct slurm_conf *conf,
                       const char *name, uint32_t otherwise, const char *ours, uint32_t wanted,
                       enum health health)
{
    const char *value = slurm_conf_setting(conf, name);
    unsigned long number = *value ? strtoul(value, NULL, 10) : otherwise;
    if (number == wanted)
        return;
    char *fix = xasprintf("set %s=%u in %s, or change RMCFG %s", name, wanted, file, ours);
    report(checkup, file, health, fix, "%s is %s, but RMCFG %s is %u", name,
           *value ? value : "not set", ours, wanted);
    free(fix);
}

static void judge_slurm_conf(struct checkup *checkup, const struct slurm_conf *conf)
{
    const char *type = slurm_conf_setting(conf, "SchedulerType");
    if (strcmp(type, "sched/wiki2") != 0) {
        if (checkup->settings->mode != MODE_TEST)
            report(checkup, "slurm.conf", HEALTH_FAILED,
                   "set SchedulerType=sched/wiki2 and restart slurmctld; or, only to watch, "
                   "SERVERMODE TEST",
                   "SchedulerType is %s", *type ? type : "not set");
        return;
    }
    if (checkup->settings->mode == MODE_TEST)
        report(checkup, "slurm.conf", HEALTH_WARNING,
               "remove SERVERMODE TEST, unless another scheduler runs",
               "with sched/wiki2 and SERVERMODE TEST, jobs start only once Slurm stands in "
               "(FallbackAfter in wiki.conf)");
    if (uses_stock_plugin(checkup, conf)) {
        checkup->stock_plugin = true;
        check_port(checkup, "slurm.conf", conf, "SchedulerPort", DEFAULT_WIKI_PORT, "PORT",
                   checkup->settings->rm.port, HEALTH_FAILED);
        return;
    }
    const char *hooks = slurm_conf_setting(conf, "JobSubmitPlugins");
    if (list_contains(hooks, "wiki2") || list_contains(hooks, "job_submit/wiki2"))
        report(checkup, "slurm.conf", HEALTH_FAILED,
               "take wiki2 out of JobSubmitPlugins, and restart slurmctld",
               "JobSubmitPlugins names wiki2, which only release 0.1 of wikisched had");
    if (!checkup->bridge_answers)
        check_plugin_folders(checkup, conf);
}

static void judge_wiki_conf(struct checkup *checkup, const struct slurm_conf *conf)
{
    const struct rm_settings *rm = &checkup->settings->rm;
    const char *key = slurm_conf_setting(conf, "AuthKey");
    if (!checkup->stock_plugin)
        check_port(checkup, "wiki.conf", conf, "Port", DEFAULT_WIKI_PORT, "PORT", rm->port,
                   HEALTH_FAILED);
    if (rm->event_port)
        check_port(checkup, "wiki.conf", conf, "EPort",
                   checkup->stock_plugin ? 0 : DEFAULT_BRIDGE_EVENT_PORT, "EPORT", rm->event_port,
                   HEALTH_WARNING);
    if (checkup->stock_plugin && strcmp(slurm_conf_setting(conf, "JobAggregationTime"), "0") != 0)
        report(checkup, "wiki.conf", HEALTH_WARNING, "set JobAggregationTime=0",
               "Slurm delays its events");
    if (rm->auth == RM_AUTH_CHECKSUM && rm->key &&
        (!*key || wiki_key_parse(key) != wiki_key_parse(rm->key)))
        report(checkup, "wiki.conf", HEALTH_FAILED,
               "give AuthKey and CLIENTCFG CSKEY the same number", "AuthKey %s",
               *key ? "differs from CSKEY" : "is not set");
}

/* With no path, it judges the defaults. */
static void check_file(struct checkup *checkup, const char *name, const char *path,
                       void (*judge)(struct checkup *, const struct slurm_conf *))
{
    struct slurm_conf conf = {0};
    struct text error = {0};
    size_t before = json_array_size(checkup->findings);
    if (!path || slurm_conf_read(&conf, path, &error))
        judge(checkup, &conf);
    else
        report(checkup, name, HEALTH_SKIPPED, NULL,
               "cannot read %s (SLURM_CONF names slurm.conf, and wiki.conf is beside it)",
               error.data);
    if (json_array_size(checkup->findings) == before)
        report(checkup, name, HEALTH_OK, NULL, "%s",
               path ? path : "there is none, and the defaults will do");
    slurm_conf_clear(&conf);
    free(error.data);
}

static const char *slurm_conf_path(void)
{
    static const char *const places[] = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                                         "/usr/local/etc/slurm.conf", "/run/slurm/conf/slurm.conf"};
    const char *named = getenv("SLURM_CONF");
    if (named && *named)
        return named;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], F_OK) == 0)
            return places[i];
    return places[0];
}

void check_slurm_files(struct checkup *checkup)
{
    char *wiki_conf = path_beside(slurm_conf_path(), "wiki.conf");
    check_file(checkup, "slurm.conf", slurm_conf_path(), judge_slurm_conf);
    bool is_optional = !checkup->stock_plugin && access(slurm_conf_path(), F_OK) == 0;
    bool is_absent = access(wiki_conf, F_OK) != 0 && errno == ENOENT;
    check_file(checkup, "wiki.conf", is_optional && is_absent ? NULL : wiki_conf, judge_wiki_conf);
    free(wiki_conf);
}

static char *setting_in_file(const char *name)
{
    struct slurm_conf conf = {0};
    struct text error = {0};
    char *value = xstrdup(
        slurm_conf_read(&conf, slurm_conf_path(), &error) ? slurm_conf_setting(&conf, name) : "");
    slurm_conf_clear(&conf);
    free(error.data);
    return value;
}

bool slurm_signs_without_munge(void)
{
    char *type = setting_in_file("AuthType");
    bool is_slurms = list_contains("auth/slurm,slurm", type);
    free(type);
    return is_slurms;
}

/* Slurm's own plugin reports none of these, so none of them holds. */
static void check_stock_settings(struct checkup *checkup)
{
    static const char *const settings[][2] = {
        {"PrivateData", "none"},
        {"AccountingStorageEnforce", "none,0"},
        {"PriorityType", "priority/basic"},
        {"PreemptType", "preempt/none"},
        {"TopologyPlugin", "topology/none"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char *value = setting_in_file(settings[i][0]);
        if (*value && !list_contains(settings[i][1], value))
            report(checkup, "not kept", HEALTH_WARNING, NULL,
                   "%s=%s: Slurm's own wiki2 plugin does not tell wikisched of it", settings[i][0],
                   value);
        free(value);
    }
}

void check_slurm_settings(struct checkup *checkup)
{
    static const char *const titles[] = {[SETTING_KEPT] = "kept",
                                         [SETTING_NOT_NEEDED] = "not needed",
                                         [SETTING_NOT_KEPT] = "not kept"};
    if (checkup->stock_plugin) {
        check_stock_settings(checkup);
        return;
    }
    if (!checkup->slurm_settings) {
        report(checkup, "settings", HEALTH_SKIPPED, NULL,
               "only the bridge can say which of Slurm's settings are in use");
        return;
    }
    struct arena arena = {0};
    size_t count;
    const struct setting_verdict *verdicts =
        slurm_settings_judge(checkup->config, checkup->slurm_settings, &arena, &count);
    for (enum setting_fate fate = SETTING_KEPT; fate <= SETTING_NOT_KEPT; fate++)
        for (size_t i = 0; i < count; i++)
            if (verdicts[i].fate == fate)
                report(checkup, titles[fate], fate == SETTING_NOT_KEPT ? HEALTH_WARNING : HEALTH_OK,
                       NULL, "%s%s%s", verdicts[i].setting, *verdicts[i].text ? ": " : "",
                       verdicts[i].text);
    arena_clear(&arena);
}
