/* site_accounting.c - associations and QOS, as `sacctmgr --noheader --parsable2` prints them. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/slurm_values.h>
#include <wikisched/base/text_file.h>

#include "wikisim/site/site.h"

/* Both formats end in limits, under the names that base/slurm_limits.h gives them. */
#define ASSOCIATION_LIMITS                                                                         \
    "GrpJobs,GrpTRES,GrpTRESRunMins,GrpTRESMins,GrpWall,MaxWall,MaxTRES,MaxTRESPerNode,MaxJobs"
#define QOS_LIMITS                                                                                 \
    "GrpJobs,GrpTRES,GrpTRESRunMins,GrpTRESMins,GrpWall,MaxWall,MaxTRES,MaxTRESPerNode,"           \
    "MaxJobsPerUser,MaxJobsPerAccount,MaxTRESPerUser,MaxTRESPerAccount"

const char *const sacctmgr_association_format =
    "Cluster,Account,User,Partition,ParentName,Share,Priority," ASSOCIATION_LIMITS;
const char *const sacctmgr_qos_format = "Name,Priority,UsageFactor,Flags," QOS_LIMITS;

static const char *next_cell(char **line)
{
    return *line ? trimmed(strsep(line, "|")) : "";
}

static uint32_t next_count(char **line)
{
    uint32_t count = 0;
    return slurm_count(next_cell(line), &count) ? count : 0;
}

/* `cell` is such as "cpu=8,mem=4G". */
static void add_tres_limits(struct text *limits, const char *name, const char *cell)
{
    char *copy = xstrdup(cell), *rest = copy;
    for (char *value; (value = strsep(&rest, ","));) {
        const char *tres = strsep(&value, "=");
        uint32_t count;
        if (value && (strcmp(tres, "mem") ? slurm_count : slurm_megabytes)(value, &count))
            text_addf(limits, "%s%s.%s=%u", limits->length ? "," : "", name, tres, count);
    }
    free(copy);
}

static name_id read_limits(struct site *site, struct snapshot *snapshot, const char *names,
                           char *line)
{
    struct text limits = {0};
    for (size_t length; (length = strcspn(names, ",")); names += length + (names[length] == ',')) {
        enum slurm_limit limit = slurm_limit_named(names, length);
        const struct slurm_limit_info *info = slurm_limit_info(limit);
        const char *cell = next_cell(&line), *comma = limits.length ? "," : "";
        int64_t seconds;
        uint32_t count;
        if (!*cell)
            continue;
        if (limit == SLURM_LIMIT_GRP_TRES_MINS || limit == SLURM_LIMIT_GRP_WALL)
            site_lacks(site, "Budgets (GrpTRESMins and GrpWall), since their past is unknown.");
        else if (info->measure == SLURM_MEASURES_WALL && slurm_duration(cell, &seconds))
            text_addf(&limits, "%s%s=%lld", comma, info->name, (long long)(seconds / 60));
        else if (info->measure == SLURM_MEASURES_JOBS && slurm_count(cell, &count))
            text_addf(&limits, "%s%s=%u", comma, info->name, count);
        else
            add_tres_limits(&limits, info->name, cell);
    }
    name_id interned = limits.length ? snapshot_intern(snapshot, limits.data) : NO_NAME;
    free(limits.data);
    return interned;
}

/* An association's id is its place in the list, from 1. */
static void link_parents(struct accounting *accounting, const name_id *parents, size_t name_count)
{
    uint32_t *ids = xcalloc(name_count, sizeof *ids);
    for (uint32_t i = 0; i < accounting->association_count; i++)
        if (!accounting->associations[i].user)
            ids[accounting->associations[i].account] = i + 1;
    for (uint32_t i = 0; i < accounting->association_count; i++) {
        struct association *association = &accounting->associations[i];
        uint32_t parent = ids[association->user ? association->account : parents[i]];
        /* sacctmgr lists parents first, so this also rules out a loop. */
        association->parent_id = parent < association->id ? parent : 0;
    }
    free(ids);
}

void site_read_associations(struct site *site, struct snapshot *snapshot, char *table)
{
    struct accounting *accounting = &snapshot->accounting;
    name_id *parents = NULL;
    uint32_t parent_count = 0, priority_count = 0;
    for (char *line; (line = text_file_next_line(&table));) {
        if (strcasecmp(next_cell(&line), site->cluster_name) != 0 || !line)
            continue;
        struct association association = {.id = accounting->association_count + 1};
        association.account = snapshot_intern(snapshot, next_cell(&line));
        association.user = snapshot_intern(snapshot, next_cell(&line));
        association.partition = snapshot_intern(snapshot, next_cell(&line));
        *APPEND(parents, parent_count) = snapshot_intern(snapshot, next_cell(&line));
        const char *shares = next_cell(&line);
        association.uses_parent_shares = !strcasecmp(shares, "parent");
        slurm_count(shares, &association.shares);
        *APPEND(site->association_priorities, priority_count) = next_count(&line);
        association.limits = read_limits(site, snapshot, ASSOCIATION_LIMITS, line);
        *APPEND(accounting->associations, accounting->association_count) = association;
    }
    if (parents)
        link_parents(accounting, parents, names_count(snapshot->names));
    free(parents);
}

void site_read_qos(struct site *site, struct snapshot *snapshot, char *table)
{
    struct accounting *accounting = &snapshot->accounting;
    for (char *line; (line = text_file_next_line(&table));) {
        struct slurm_qos qos = {.name = snapshot_intern(snapshot, next_cell(&line))};
        if (!line)
            continue;
        qos.priority = next_count(&line);
        double factor = strtod(next_cell(&line), NULL);
        qos.usage_factor = factor > 0 && factor <= UINT32_MAX ? factor : 0;
        const char *flags = next_cell(&line);
#define X(constant, word) qos.flags |= list_contains(flags, word) ? SLURM_QOS_##constant : 0;
        SLURM_QOS_FLAGS(X)
#undef X
        /* A history does not tell which jobs had a reservation. */
        qos.flags &= ~(uint32_t)SLURM_QOS_REQUIRES_RESERVATION;
        qos.limits = read_limits(site, snapshot, QOS_LIMITS, line);
        *APPEND(accounting->qos, accounting->qos_count) = qos;
    }
}
