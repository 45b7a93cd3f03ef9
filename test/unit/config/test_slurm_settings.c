/* Which of Slurm's settings are said to be kept. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text_file.h>
#include <wikisched/config/slurm_settings.h>

#include "unit/config/support.h"

/* Of the first in the list. */
static enum setting_fate fate_of(const char *policy, const char *setting)
{
    struct config *config = config_parse("test.conf", policy);
    struct arena arena = {0};
    size_t count;
    cr_assert_eq(config->error_count, 0, "%s", policy);
    const struct setting_verdict *verdict = slurm_settings_judge(config, setting, &arena, &count);
    cr_assert_geq(count, 1);
    enum setting_fate fate = verdict->fate;
    cr_expect(fate == SETTING_KEPT || *verdict->text, "%s is lost with no explanation", setting);
    arena_clear(&arena);
    config_destroy(config);
    return fate;
}

Test(slurm_settings, a_setting_is_judged_by_its_name_and_value)
{
    cr_expect_eq(fate_of("", ";PreemptMode=REQUEUE;;"), SETTING_KEPT);
    cr_expect_eq(fate_of("", "PreemptMode=GANG"), SETTING_NOT_KEPT);
    cr_expect_eq(fate_of("", "SchedulerParameters=bf_hetjob_prio=min"), SETTING_KEPT);
    cr_expect_eq(fate_of("", "SchedulerParameters=bf_hetjob_prio=max"), SETTING_NOT_KEPT);
    cr_expect_eq(fate_of("", "OverSubscribe=FORCE (partition a)"), SETTING_KEPT);
    cr_expect_eq(fate_of("", "OverSubscribe=FORCE;SelectType=select/linear"), SETTING_NOT_KEPT);
    cr_expect_eq(fate_of("", "SchedulerParameters=bf_window=2880"), SETTING_KEPT);
    cr_expect_eq(fate_of("", "SchedulerParameters=bf_window_linear=30"), SETTING_NOT_NEEDED);
    cr_expect_eq(fate_of("", "SchedulerParameters=bf_yield_sleep=1"), SETTING_NOT_NEEDED);
}

Test(slurm_settings, what_is_not_known_is_not_kept)
{
    cr_expect_eq(fate_of("", "SchedulerParameters=bf_next_year"), SETTING_NOT_KEPT);
    cr_expect_eq(fate_of("", "PriorityType=priority/ours"), SETTING_NOT_KEPT);
    cr_expect_eq(fate_of("", "Nonsense"), SETTING_NOT_KEPT);
}

Test(slurm_settings, the_sites_own_policy_takes_the_place_of_slurms)
{
    static const char *const cases[][2] = {
        {"QUEUETIMEWEIGHT 1", "PriorityType=priority/multifactor"},
        {"QUEUETIMEWEIGHT 1", "PriorityTier=5 (partition a)"},
        {"RESERVATIONDEPTH 2", "SchedulerParameters=bf_max_job_user=3"},
        {"NODEALLOCATIONPOLICY FASTEST", "Weight=10 (node a, and 3 more)"},
        {"TASKLAYOUT BALANCED", "SelectTypeParameters=CR_PACK_NODES"},
        {"JOBMAXOVERRUN 0:10:00", "OverTimeLimit=UNLIMITED"},
        {"QOSCFG[high] QFLAGS=PREEMPTOR", "PreemptType=preempt/qos"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(fate_of("", cases[i][1]), SETTING_KEPT, "%s", cases[i][1]);
        cr_expect_eq(fate_of(cases[i][0], cases[i][1]), SETTING_NOT_KEPT, "%s", cases[i][0]);
    }
    cr_expect_eq(fate_of("QUEUETIMEWEIGHT 1\nSLURMPRIOWEIGHT 1", cases[0][1]), SETTING_KEPT);
}

Test(slurm_settings, the_manual_names_each_that_can_be_lost)
{
    char *page = text_file_read(SOURCE_DIR "/docs/slurm.md", 1 << 20);
    cr_assert(page);
    for (size_t i = 0; slurm_setting_at_risk(i); i++) {
        char *names = xstrdup(slurm_setting_at_risk(i)), *rest = names;
        for (const char *name; (name = strsep(&rest, ","));)
            cr_expect(strstr(page, name), "docs/slurm.md does not name %s", name);
        free(names);
    }
    free(page);
}
