/* doctor_slurm.c - checks of slurm.conf and wiki.conf against what wikisched needs. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/slurm_conf.h>
#include <wikisched/base/text_file.h>

#include "cli/doctor/doctor.h"

enum {
    DEFAULT_WIKI_PORT = 7321
};

/* An item that a comma-separated setting must have, or must not. */
static const struct {
    const char *key, *item, *other_spelling;
    bool wanted;
    enum health health;
    const char *consequence, *fix;
} bridge_rules[] = {
    {"JobSubmitPlugins", "wiki2", "job_submit/wiki2", true, HEALTH_FAILED,
     "Slurm would start new jobs by itself", "add wiki2 to JobSubmitPlugins"},
    {"Licenses", "wiki2:1", "wiki2", true, HEALTH_FAILED, "Slurm would refuse every job",
     "add wiki2:1 to Licenses"},
    {"SchedulerParameters", "disable_job_shrink", "", true, HEALTH_FAILED,
     "undoing a slow start could shrink a running job",
     "add disable_job_shrink to SchedulerParameters"},
    {"SchedulerParameters", "batch_sched_delay=0", "", true, HEALTH_WARNING, "starts may be slow",
     "add batch_sched_delay=0 to SchedulerParameters"},
    {"SchedulerParameters", "sched_interval=-1", "", false, HEALTH_FAILED,
     "Slurm would not carry out our starts", "remove sched_interval=-1 from SchedulerParameters"},
};

static void check_bridge_rules(struct checkup *checkup, const struct slurm_conf *conf)
{
    for (size_t i = 0; i < COUNT_OF(bridge_rules); i++) {
        const char *list = slurm_conf_setting(conf, bridge_rules[i].key),
                   *other = bridge_rules[i].other_spelling;
        bool present =
            list_contains(list, bridge_rules[i].item) || (*other && list_contains(list, other));
        if (present != bridge_rules[i].wanted)
            report(checkup, "slurm.conf", bridge_rules[i].health, bridge_rules[i].fix, "%s %s, %s",
                   present ? "with" : "without", bridge_rules[i].item, bridge_rules[i].consequence);
    }
}

static void check_plugin_folders(struct checkup *checkup, const struct slurm_conf *conf)
{
    char *folders = xstrdup(slurm_conf_setting(conf, "PluginDir")), *rest = folders;
    bool found = false;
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
               "with sched/wiki2 and SERVERMODE TEST, neither Slurm nor wikisched starts jobs");
    if (uses_stock_plugin(checkup, conf)) {
        checkup->stock_plugin = true;
        check_port(checkup, "slurm.conf", conf, "SchedulerPort", DEFAULT_WIKI_PORT, "PORT",
                   checkup->settings->rm.port, HEALTH_FAILED);
        return;
    }
    check_bridge_rules(checkup, conf);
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
        check_port(checkup, "wiki.conf", conf, "EPort", 0, "EPORT", rm->event_port, HEALTH_WARNING);
    if (checkup->stock_plugin && strcmp(slurm_conf_setting(conf, "JobAggregationTime"), "0") != 0)
        report(checkup, "wiki.conf", HEALTH_WARNING, "set JobAggregationTime=0",
               "Slurm delays its events");
    if (rm->auth == RM_AUTH_CHECKSUM && rm->key &&
        (!*key || wiki_key_parse(key) != wiki_key_parse(rm->key)))
        report(checkup, "wiki.conf", HEALTH_FAILED,
               "give AuthKey and CLIENTCFG CSKEY the same number", "AuthKey %s",
               *key ? "differs from CSKEY" : "is not set");
}

static void check_file(struct checkup *checkup, const char *name, const char *path,
                       void (*judge)(struct checkup *, const struct slurm_conf *))
{
    struct slurm_conf conf;
    struct text error = {0};
    size_t before = json_array_size(checkup->findings);
    if (slurm_conf_read(&conf, path, &error))
        judge(checkup, &conf);
    else
        report(checkup, name, HEALTH_SKIPPED, NULL,
               "cannot read %s (SLURM_CONF names slurm.conf, and wiki.conf is beside it)",
               error.data);
    if (json_array_size(checkup->findings) == before)
        report(checkup, name, HEALTH_OK, NULL, "%s", path);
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
    check_file(checkup, "wiki.conf", wiki_conf, judge_wiki_conf);
    free(wiki_conf);
}
