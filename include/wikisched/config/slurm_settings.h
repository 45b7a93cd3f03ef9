/* slurm_settings.h - which of a site's settings in Slurm still hold when wikisched schedules. */
#ifndef WIKISCHED_CONFIG_SLURM_SETTINGS_H
#define WIKISCHED_CONFIG_SLURM_SETTINGS_H

#include <stddef.h>

#include <wikisched/config/config.h>

enum setting_fate {
    SETTING_KEPT,
    SETTING_NOT_NEEDED, /* it tunes a loop of Slurm's that no longer runs */
    SETTING_NOT_KEPT,
};

struct setting_verdict {
    const char *setting; /* as the bridge gave it: "OverSubscribe=FORCE (partition a)" */
    enum setting_fate fate;
    const char *text; /* what happens instead; may be empty */
};

/* One for each item of the cluster record's SETTINGS, in `arena`. A setting that this release does
 * not know is not kept. */
const struct setting_verdict *slurm_settings_judge(const struct config *config,
                                                   const char *settings, struct arena *arena,
                                                   size_t *count);

/* The settings that can be not kept, one by one, as the manual must list them; NULL after the last.
 */
const char *slurm_setting_at_risk(size_t index);

#endif
