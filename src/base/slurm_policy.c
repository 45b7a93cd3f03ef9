#include <wikisched/base/slurm_policy.h>

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_JOBS_TESTED = 500,
    MOST_JOBS_TESTED = 1000000,
    DEFAULT_WINDOW_MINUTES = 24 * 60,
    MOST_MINUTES = 30 * 24 * 60,
    DEFAULT_ARRAY_TASKS = 20,
    MOST_ARRAY_TASKS = 1000,
    MOST_RESERVED_IN_A_PARTITION = 100000,
};

int64_t slurm_parameter(const char *list, const char *name, int64_t least, int64_t most,
                        int64_t otherwise)
{
    size_t length = strlen(name);
    for (const char *item = list; item; item = strchr(item, ',')) {
        item += strspn(item, ", \t");
        if (strncasecmp(item, name, length) != 0 || item[length] != '=')
            continue;
        int64_t value = strtoll(item + length + 1, NULL, 10);
        return value >= least && value <= most ? value : otherwise;
    }
    return otherwise;
}

void slurm_policy_read_backfill(struct slurm_policy *policy, const char *scheduler_parameters)
{
    const char *list = scheduler_parameters;
    policy->has_priorities = 1;
    policy->bf_max_job_test =
        slurm_parameter(list, "bf_max_job_test", 1, MOST_JOBS_TESTED, DEFAULT_JOBS_TESTED);
    policy->bf_window_seconds =
        60 * slurm_parameter(list, "bf_window", 1, MOST_MINUTES, DEFAULT_WINDOW_MINUTES);
    policy->bf_max_job_user = slurm_parameter(list, "bf_max_job_user", 0, MOST_JOBS_TESTED, 0);
    policy->bf_max_job_part = slurm_parameter(list, "bf_max_job_part", 0, MOST_JOBS_TESTED, 0);
    policy->bf_max_job_user_part =
        slurm_parameter(list, "bf_max_job_user_part", 0, MOST_JOBS_TESTED, 0);
    policy->bf_max_job_assoc = slurm_parameter(list, "bf_max_job_assoc", 0, MOST_JOBS_TESTED, 0);
    /* Slurm obeys only one of these two. */
    if (policy->bf_max_job_assoc)
        policy->bf_max_job_user = 0;
    /* Slurm always plans an array's first task, so its 0 is the same as 1. */
    policy->bf_max_job_array_resv =
        slurm_parameter(list, "bf_max_job_array_resv", 0, MOST_ARRAY_TASKS, DEFAULT_ARRAY_TASKS);
    policy->bf_max_job_array_resv += !policy->bf_max_job_array_resv;
    policy->bf_job_part_count_reserve =
        slurm_parameter(list, "bf_job_part_count_reserve", 0, MOST_RESERVED_IN_A_PARTITION, 0);
    policy->bf_min_age_reserve =
        slurm_parameter(list, "bf_min_age_reserve", 0, INT64_C(60) * MOST_MINUTES, 0);
    policy->bf_min_prio_reserve = slurm_parameter(list, "bf_min_prio_reserve", 0, UINT32_MAX, 0);
}
