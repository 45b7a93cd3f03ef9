#include <criterion/criterion.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/slurm_values.h>

Test(slurm_values, durations_counts_and_dates)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } durations[] = {{"30", 1800},       {"10:05", 605},
                     {"1:00:00", 3600},  {"2-12", 216000},
                     {"1-00:30", 88200}, {"1-00:00:01", 86401},
                     {"unlimited", 0},   {"", -1},
                     {"1:", -1},         {"1:2:3:4", -1},
                     {"-5", -1},         {"1.5", -1},
                     {"1-2-3", -1},      {"99999999999999999999", -1}};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        int64_t seconds;
        cr_expect_eq(slurm_duration(durations[i].text, &seconds) ? seconds : -1,
                     durations[i].seconds, "%s", durations[i].text);
    }
    uint32_t count;
    cr_expect(slurm_count("2K", &count) && count == 2048);
    cr_expect(slurm_megabytes("1.50G", &count) && count == 1536);
    cr_expect(slurm_megabytes("700", &count) && count == 700);
    cr_expect_not(slurm_count("1.5", &count) || slurm_count("0x10", &count) ||
                  slurm_count("9T", &count));
    int64_t time;
    cr_expect_not(slurm_date("2024-02-31T00:00:00", &time) || slurm_date("01/02/2024", &time));
}
