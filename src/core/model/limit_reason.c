#include "core/model/limit_reason.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static enum slurm_limit limit_of(const struct reason *reason)
{
    const char *name = reason->parameter ? reason->parameter : "";
    enum slurm_limit limit = slurm_limit_named(name, strlen(name));
    return limit == SLURM_LIMIT_COUNT ? SLURM_LIMIT_GRP_TRES : limit;
}

static const char *tres_of(const struct reason *reason)
{
    return reason->tres ? reason->tres : "";
}

static void add_amount(struct text *out, const struct reason *reason, int64_t count)
{
    static const char *const units[][3] = {{NO_TRES, "job", "jobs"},
                                           {"cpu", "CPU", "CPUs"},
                                           {"mem", "MB", "MB"},
                                           {"node", "node", "nodes"},
                                           {"billing", "billing unit", "billing units"}};
    enum slurm_measure measure = slurm_limit_info(limit_of(reason))->measure;
    if (measure == SLURM_MEASURES_WALL) {
        text_add(out, count >= UINT32_MAX ? "unlimited time" : duration_text(count * 60).text);
        return;
    }
    bool in_minutes = measure >= SLURM_MEASURES_MINUTES;
    const char *unit = tres_of(reason);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(tres_of(reason), units[i][0]) == 0)
            unit = units[i][count == 1 || in_minutes ? 1 : 2];
    text_addf(out, "%" PRId64 " ", count);
    text_add_printable(out, unit);
    if (in_minutes)
        text_add(out, count == 1 ? "-minute" : "-minutes");
}

void reason_name_tres_limit(const struct reason *reason, struct text *out)
{
    text_add_printable(out, reason->parameter ? reason->parameter : "");
    text_add(out, " for ");
    if (reason->member) {
        bool is_account = slurm_limit_info(limit_of(reason))->counts == SLURM_COUNTS_ACCOUNT;
        text_add(out, is_account ? "account " : "user ");
        text_add_printable(out, reason->member);
        text_add(out, " in ");
    }
    text_addf(out, "%s ", reason->kind == CRED_QOS ? "QOS" : credential_kind_name(reason->kind));
    text_add_printable(out, reason->name ? reason->name : "");
    text_add(out, limit_of(reason) == SLURM_LIMIT_MIN_TRES ? " requires " : " allows ");
    add_amount(out, reason, reason->allowed);
}

void limit_reason_describe(const struct reason *reason, int64_t now, struct text *out)
{
    enum slurm_limit limit = limit_of(reason);
    const struct slurm_limit_info *info = slurm_limit_info(limit);
    reason_name_tres_limit(reason, out);
    if (reason->code == REASON_JOB_LIMIT || info->counts == SLURM_COUNTS_JOB || !reason->used) {
        text_add(out, reason->code != REASON_JOB_LIMIT ? ", but on the free nodes this job gets "
                      : limit == SLURM_LIMIT_MIN_TRES  ? ", but this job asks for "
                                                       : ", but this job needs ");
        add_amount(out, reason, reason->wanted);
        return;
    }
    bool is_one = reason->used == 1 || info->measure == SLURM_MEASURES_WALL;
    text_add(out, ", and ");
    add_amount(out, reason, reason->used);
    text_addf(out, " %s %s",
              reason->time ? "will be"
              : is_one     ? "is already"
                           : "are already",
              info->measure == SLURM_MEASURES_JOBS      ? "running"
              : info->measure == SLURM_MEASURES_WALL    ? "used"
              : info->measure == SLURM_MEASURES_MINUTES ? "used or held by running jobs"
                                                        : "in use");
    if (reason->time)
        text_addf(out, " when job %s has its promised start in %s",
                  job_id_text(reason->other_job).text, duration_text(reason->time - now).text);
    if (info->measure == SLURM_MEASURES_JOBS)
        return;
    text_add(out, "; this job needs ");
    add_amount(out, reason, reason->wanted);
    text_add(out, " more");
}

/* Slurm's words follow a pattern, except for these. */
static const char *irregular_word(const char *regular)
{
    static const char *const pairs[][2] = {
        {"GrpCpu", "GrpCpuLimit"},
        {"GrpMem", "GrpMemLimit"},
        {"GrpMemory", "GrpMemLimit"},
        {"GrpNode", "GrpNodeLimit"},
        {"GrpCpuMinutes", "GrpCPUMinutesLimit"},
        {"GrpCpuRunMinutes", "GrpCPURunMinutesLimit"},
        {"MaxCpuPerJob", "MaxCpuPerJobLimit"},
        {"MaxNodePerJob", "MaxNodePerJobLimit"},
        {"MaxCpuMinutesPerJob", "MaxCpuMinutesPerJobLimit"},
        {"MaxCpuPerUser", "MaxCpuPerUserLimit"},
        {"MaxNodePerUser", "MaxNodePerUserLimit"},
        {"MinCpu", "MinCpuNotSatisfied"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcmp(regular, pairs[i][0]) == 0)
            return pairs[i][1];
    return regular;
}

static const char *tres_word(const struct reason *reason)
{
    static const char *const pairs[][2] = {{"cpu", "Cpu"},
                                           {"node", "Node"},
                                           {"billing", "Billing"},
                                           {"gres/", "GRES"},
                                           {"license/", "License"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(tres_of(reason), pairs[i][0], strlen(pairs[i][0])) == 0)
            return pairs[i][1];
    if (strcmp(tres_of(reason), "mem") == 0)
        return reason->kind == CRED_QOS ? "Memory" : "Mem";
    return "";
}

void reason_add_slurm_limit_word(const struct reason *reason, struct text *out)
{
    /* What stands before and after the TRES. */
    static const char *const parts[SLURM_LIMIT_COUNT][2] = {
        [SLURM_LIMIT_GRP_JOBS] = {"GrpJobs", "Limit"},
        [SLURM_LIMIT_GRP_WALL] = {"GrpWall", "Limit"},
        [SLURM_LIMIT_MAX_JOBS_PER_ACCOUNT] = {"MaxJobs", "PerAccount"},
        [SLURM_LIMIT_MAX_JOBS_PER_USER] = {"MaxJobs", "PerUserLimit"},
        [SLURM_LIMIT_MAX_JOBS] = {"MaxJobs", "Limit"},
        [SLURM_LIMIT_MAX_WALL] = {"MaxWallDuration", "PerJobLimit"},
        [SLURM_LIMIT_GRP_TRES_MINS] = {"Grp", "Minutes"},
        [SLURM_LIMIT_GRP_TRES] = {"Grp", ""},
        [SLURM_LIMIT_GRP_TRES_RUN_MINS] = {"Grp", "RunMinutes"},
        [SLURM_LIMIT_MAX_TRES_MINS] = {"Max", "MinutesPerJob"},
        [SLURM_LIMIT_MAX_TRES] = {"Max", "PerJob"},
        [SLURM_LIMIT_MAX_TRES_PER_NODE] = {"Max", "PerNode"},
        [SLURM_LIMIT_MIN_TRES] = {"Min", ""},
        [SLURM_LIMIT_MAX_TRES_PER_ACCOUNT] = {"Max", "PerAccount"},
        [SLURM_LIMIT_MAX_TRES_PER_USER] = {"Max", "PerUser"},
        [SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_ACCOUNT] = {"Max", "RunMinsPerAccount"},
        [SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_USER] = {"Max", "RunMinsPerUser"},
    };
    enum slurm_limit limit = limit_of(reason);
    char word[64];
    snprintf(word, sizeof word, "%s%s%s", parts[limit][0], tres_word(reason), parts[limit][1]);
    if (slurm_limit_info(limit)->counts != SLURM_COUNTS_ACCOUNT &&
        limit != SLURM_LIMIT_MAX_TRES_RUN_MINS_PER_USER)
        text_add(out, reason->kind == CRED_QOS ? "QOS" : "Assoc");
    text_add(out, irregular_word(word));
}
