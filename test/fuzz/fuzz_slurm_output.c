/* What the daemon reads from sacct and squeue, and the values and settings in Slurm's spelling. */
#include <wikisched/base/private_data.h>
#include <wikisched/base/slurm_values.h>
#include <wikisched/config/slurm_settings.h>

#include "inputs.h"
#include "link/common/past_runs.c" /* NOLINT(bugprone-suspicious-include) */
#include "link/stock/squeue_scan.h"

static void check_runs(void *context, const char *error, const struct link_past_run *runs,
                       size_t count)
{
    (void)context, (void)error;
    for (size_t i = 0; i < count; i++)
        if (!runs[i].job || runs[i].end_time <= 0 || runs[i].run_seconds < 0 || !runs[i].account)
            abort();
}

static void read_commands(const char *text)
{
    struct arena arena = {0};
    static struct link link = {.past_runs_done = check_runs};
    on_sacct_done(&link, SUBPROCESS_SUCCEEDED, arena_strdup(&arena, text));
    struct squeue_scan scan = {0};
    for (int is_slurm_1_1 = 0; is_slurm_1_1 <= 1; is_slurm_1_1++) {
        squeue_scan_read(&scan, is_slurm_1_1, arena_strdup(&arena, text));
        for (size_t i = 0; i < scan.count; i++)
            if (squeue_scan_find(&scan, scan.jobs[i].number).number != scan.jobs[i].number)
                abort();
    }
    squeue_scan_clear(&scan);
    arena_clear(&arena);
}

static void read_values(const char *text)
{
    static struct config *config;
    config = config ? config : config_parse("fuzz", "");
    struct arena arena = {0};
    size_t count;
    slurm_settings_judge(config, text, &arena, &count);
    arena_clear(&arena);
    slurm_policy_read_backfill(&(struct slurm_policy){0}, text);
    uint32_t number;
    int64_t seconds;
    (void)slurm_count(text, &number);
    (void)slurm_megabytes(text, &number);
    (void)slurm_date(text, &seconds);
    if (slurm_duration(text, &seconds) && seconds < 0)
        abort();
    free(mask_job_ids(text, NULL, NULL));
    free(mask_reservation(text, "maint"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    read_commands(text);
    read_values(text);
    free(text);
    return 0;
}
