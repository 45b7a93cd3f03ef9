/* no_effect.c - find the settings that are valid but have no effect. */
#include <stdlib.h>
#include <string.h>

#include "config/no_effect.h"
#include "config/parse/values.h"

/* What the whole configuration has, gathered once. */
struct survey {
    struct loader *loader;
    const struct policy *policy;
    bool has_input[PRIORITY_PARTS]; /* for the parts that need a PRIORITY or a target */
    bool has_qos_weight[PRIORITY_PARTS];
    bool has_usage_cap, has_max_load;
    uint32_t flags; /* of any credential */
    struct names *granted_qos, *node_partitions;
};

static void intern_each(struct names *names, const char *list)
{
    char *copy = xstrdup(list ? list : "");
    for (char *rest = copy; rest;)
        names_intern(names, strsep(&rest, ","));
    free(copy);
}

static bool is_cap(enum fairshare_target kind)
{
    return kind == TARGET_CAP_PERCENT || kind == TARGET_CAP_ABSOLUTE;
}

static void survey_credential(struct survey *survey, enum credential_kind kind,
                              const struct credential_policy *credential)
{
    const struct credential_priority *priority = &credential->priority;
    survey->has_input[PART_USER + kind] |= priority->priority != 0;
    survey->has_input[PART_FS_USER + kind] |=
        priority->target_kind != TARGET_NONE && !is_cap(priority->target_kind);
    survey->has_input[PART_TARGET_QUEUE_TIME] |= priority->queue_time_target_seconds != 0;
    survey->has_input[PART_TARGET_XFACTOR] |= priority->xfactor_target != 0;
    survey->has_qos_weight[PART_QUEUE_TIME] |= priority->queue_time_weight != 0;
    survey->has_qos_weight[PART_XFACTOR] |= priority->xfactor_weight != 0;
    survey->has_usage_cap |= is_cap(priority->target_kind);
    survey->flags |= credential->flags;
}

static void survey_assignment(struct survey *survey, const struct assignment *assignment)
{
    const char *name = assignment->parameter->name;
    if (strcmp(name, "QLIST") == 0)
        intern_each(survey->granted_qos, assignment->value.access.names);
    else if (strcmp(name, "QDEF") == 0)
        names_intern(survey->granted_qos, assignment->value.text);
    else if (assignment->scope == SCOPE_NODE && strcmp(name, "PARTITION") == 0)
        names_intern(survey->node_partitions, assignment->value.text);
    else if (strcmp(name, "MAXLOAD") == 0 || strcmp(name, "NODEMAXLOAD") == 0)
        survey->has_max_load |= assignment->value.real > 0;
}

static void take_survey(struct survey *survey)
{
    const struct policy *policy = survey->policy;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++) {
        survey_credential(survey, kind, &policy->default_credentials[kind]);
        for (uint32_t i = 0; i < policy->credential_count[kind]; i++)
            survey_credential(survey, kind, &policy->credentials[kind][i]);
    }
    survey->flags |= policy->system.flags;
    names_intern(survey->granted_qos, "DEFAULT");
    for (uint32_t i = 0; i < survey->loader->assignment_count; i++)
        survey_assignment(survey, &survey->loader->assignments[i]);
}

/* Each function below returns why a setting does nothing, or NULL if it does something. */

static const struct parameter *part_row(enum priority_part part)
{
    const struct parameter *row = parameters;
    while (row->need != NEED_PART_INPUT || row->part != part)
        row++;
    return row;
}

static const char *component_unweighted(const struct survey *survey,
                                        enum priority_component component)
{
    if (survey->policy->priority.components[component].weight != 0)
        return NULL;
    const struct parameter *row = parameters;
    while (row->need != NEED_WEIGHTED_PART || row->component != component)
        row++;
    return loader_format(survey->loader, "%s is 0", row->name);
}

static bool part_is_weighted(const struct survey *survey, enum priority_part part)
{
    return survey->policy->priority.parts[part].weight != 0 || survey->has_qos_weight[part];
}

static const char *part_unweighted(const struct survey *survey, enum priority_part part)
{
    const struct parameter *row = part_row(part);
    return part_is_weighted(survey, part) ? component_unweighted(survey, row->component)
                                          : loader_format(survey->loader, "%s is 0", row->name);
}

static const char *no_part_weighted(const struct survey *survey, enum priority_component component)
{
    const char *example = NULL;
    for (const struct parameter *row = parameters; row < parameters + parameter_count; row++) {
        if (row->need != NEED_PART_INPUT || row->component != component)
            continue;
        if (part_is_weighted(survey, row->part))
            return component_unweighted(survey, component);
        example = example ? example : row->name;
    }
    return loader_format(survey->loader, "%s and all other weights of its component are 0",
                         example);
}

static const char *fairshare_off(const struct survey *survey)
{
    return survey->policy->fairshare.metric == FAIRSHARE_OFF ? "FSPOLICY is not set" : NULL;
}

static const char *part_without_input(const struct survey *survey, const struct parameter *row)
{
    const char *why = component_unweighted(survey, row->component);
    if (!why && row->component == COMPONENT_FAIRSHARE)
        why = fairshare_off(survey);
    if (why || survey->has_input[row->part])
        return why;
    switch (row->component) {
    case COMPONENT_CREDENTIAL:
        return loader_format(survey->loader, "no %s has a PRIORITY",
                             scope_header((enum scope)(row->part - PART_USER)));
    case COMPONENT_FAIRSHARE:
        return loader_format(survey->loader, "no %s has an FSTARGET",
                             scope_header((enum scope)(row->part - PART_FS_USER)));
    case COMPONENT_TARGET:
        return row->part == PART_TARGET_XFACTOR ? "no QOSCFG has an XFTARGET"
                                                : "no QOSCFG has a QTTARGET";
    default:
        return NULL;
    }
}

static const char *target_unused(const struct survey *survey, const struct assignment *target)
{
    if (fairshare_off(survey) || is_cap(target->value.target.kind))
        return fairshare_off(survey);
    return part_unweighted(survey, (enum priority_part)(PART_FS_USER + target->scope));
}

static const char *no_preemption(const struct survey *survey)
{
    if (!(survey->flags & FLAG_PREEMPTOR))
        return "no job is a PREEMPTOR";
    if (!(survey->flags & (FLAG_PREEMPTEE | FLAG_PREEMPT_OVER_SOFT_LIMIT)))
        return "no job is a PREEMPTEE";
    return NULL;
}

/* A list that names none of the partitions still closes them all. */
static const char *no_such_partition(const struct survey *survey, const struct assignment *setting)
{
    bool matters = setting->parameter->type == &type_access_list
                       ? names_count(survey->node_partitions) > 1
                       : names_find(survey->node_partitions, setting->value.text) != NO_NAME;
    return matters ? NULL : "no NODECFG has such a PARTITION";
}

static const char *unless(bool holds, const char *why)
{
    return holds ? NULL : why;
}

/* Sites write a zero to turn something off, so a zero with no effect needs no warning. */
static bool is_zero(const struct assignment *assignment)
{
    const struct value_type *type = assignment->parameter->type;
    return ((type == &type_real || type == &type_real_or_duration) &&
            assignment->value.real == 0) ||
           (type == &type_duration && assignment->value.wide == 0) ||
           (type == &type_fairshare_policy && assignment->value.fairshare.metric == FAIRSHARE_OFF);
}

static const char *why_idle(const struct survey *survey, const struct assignment *assignment)
{
    const struct parameter *row = assignment->parameter;
    const struct policy *policy = survey->policy;
    const struct settings *settings = &survey->loader->config->settings;
    switch (row->need) {
    case NEED_NOTHING:
    case NEED_PREEMPTION_PARTNER:
        return NULL;
    case NEED_WEIGHTED_PART:
        return no_part_weighted(survey, row->component);
    case NEED_PART_INPUT:
        return part_without_input(survey, row);
    case NEED_PART_WEIGHT:
        return part_unweighted(survey, row->part);
    case NEED_CREDENTIAL_WEIGHT:
        return part_unweighted(survey, (enum priority_part)(PART_USER + assignment->scope));
    case NEED_SERVICE_WEIGHT:
        return component_unweighted(survey, COMPONENT_SERVICE);
    case NEED_FAIRSHARE:
        return fairshare_off(survey);
    case NEED_FAIRSHARE_USE:
        return survey->has_usage_cap ? NULL : no_part_weighted(survey, COMPONENT_FAIRSHARE);
    case NEED_FAIRSHARE_WEIGHT:
        return target_unused(survey, assignment);
    case NEED_OLDER_WINDOWS:
        return policy->fairshare.depth > 1 ? fairshare_off(survey) : "FSDEPTH is 1";
    case NEED_BACKFILL:
        return unless(policy->backfill != BACKFILL_NONE, "BACKFILLPOLICY is NONE");
    case NEED_BESTFIT:
        return unless(policy->backfill == BACKFILL_BESTFIT, "BACKFILLPOLICY is not BESTFIT");
    case NEED_RESERVATIONS:
        return unless(policy->reservation != RESERVE_NEVER, "RESERVATIONPOLICY is NEVER");
    case NEED_THRESHOLD:
        return unless(policy->threshold != THRESHOLD_NONE, "RESERVATIONTHRESHOLDTYPE is not set");
    case NEED_PREEMPTION:
        return no_preemption(survey);
    case NEED_NODE_PRIORITY:
        return unless(policy->allocation == ALLOCATE_PRIORITY,
                      "NODEALLOCATIONPOLICY is not PRIORITY");
    case NEED_MAX_LOAD:
        return unless(survey->has_max_load, "no node has a MAXLOAD");
    case NEED_NODE_SETS:
        return unless(policy->node_sets.policy != NODE_SET_NONE, "NODESETPOLICY is not set");
    case NEED_NODE_PARTITION:
        return no_such_partition(survey, assignment);
    case NEED_METRICS:
        return unless(settings->metrics_port != 0, "METRICSPORT is not set");
    case NEED_CHECKSUM:
        return unless(settings->rm.auth == RM_AUTH_CHECKSUM, "AUTHTYPE is not CHECKSUM");
    }
    return NULL;
}

static void review_flags(const struct survey *survey, const struct assignment *assignment)
{
    uint32_t flags = assignment->parameter->type == &type_qos_flags
                         ? assignment->value.qos_flags.flags
                         : assignment->value.narrow;
    bool preempts = flags & (FLAG_PREEMPTOR | FLAG_PREEMPTEE | FLAG_PREEMPT_OVER_SOFT_LIMIT);
    if (preempts && no_preemption(survey))
        warn_about(survey->loader, assignment, "no job can be preempted, because %s",
                   no_preemption(survey));
}

static void review_qos_access(const struct survey *survey)
{
    if (survey->policy->has_no_qos_list || names_find(survey->granted_qos, "ALL") != NO_NAME)
        return;
    for (struct assignment_group qos = {0};
         assignments_next_group(survey->loader, SCOPE_QOS, &qos);)
        if (names_find(survey->granted_qos, qos.first->index) == NO_NAME)
            warn_at(survey->loader, qos.first->place,
                    "QOSCFG[%s] has no effect: no QLIST or QDEF gives a job this QOS",
                    qos.first->index);
}

void no_effect_warn(struct loader *loader)
{
    struct survey survey = {
        .loader = loader,
        .policy = &loader->config->policy,
        .granted_qos = names_create(),
        .node_partitions = names_create(),
    };
    take_survey(&survey);
    for (uint32_t i = 0; i < loader->assignment_count; i++) {
        const struct assignment *assignment = &loader->assignments[i];
        const char *why = is_zero(assignment) ? NULL : why_idle(&survey, assignment);
        if (why)
            warn_about(loader, assignment, "has no effect: %s", why);
        if (assignment->parameter->need == NEED_PREEMPTION_PARTNER)
            review_flags(&survey, assignment);
    }
    review_qos_access(&survey);
    names_destroy(survey.granted_qos);
    names_destroy(survey.node_partitions);
}
