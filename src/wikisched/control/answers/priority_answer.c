/* priority_answer.c - how each waiting job's priority is calculated. */
#include <string.h>

#include "wikisched/control/answers/answers.h"

static const char *const component_names[PRIORITY_COMPONENTS] = {
    [COMPONENT_CREDENTIAL] = "credential", [COMPONENT_FAIRSHARE] = "fairshare",
    [COMPONENT_SERVICE] = "service",       [COMPONENT_TARGET] = "target",
    [COMPONENT_RESOURCE] = "resource",     [COMPONENT_SLURM] = "slurm",
};

static const struct {
    const char *name;
    enum priority_component component;
} parts[PRIORITY_PARTS] = {
    [PART_USER] = {"user", COMPONENT_CREDENTIAL},
    [PART_GROUP] = {"group", COMPONENT_CREDENTIAL},
    [PART_ACCOUNT] = {"account", COMPONENT_CREDENTIAL},
    [PART_CLASS] = {"class", COMPONENT_CREDENTIAL},
    [PART_QOS] = {"qos", COMPONENT_CREDENTIAL},
    [PART_FS_USER] = {"user", COMPONENT_FAIRSHARE},
    [PART_FS_GROUP] = {"group", COMPONENT_FAIRSHARE},
    [PART_FS_ACCOUNT] = {"account", COMPONENT_FAIRSHARE},
    [PART_FS_CLASS] = {"class", COMPONENT_FAIRSHARE},
    [PART_FS_QOS] = {"qos", COMPONENT_FAIRSHARE},
    [PART_QUEUE_TIME] = {"queue_time", COMPONENT_SERVICE},
    [PART_XFACTOR] = {"xfactor", COMPONENT_SERVICE},
    [PART_STARVATION] = {"starvation", COMPONENT_SERVICE},
    [PART_WIDTH_TIME] = {"width_time", COMPONENT_SERVICE},
    [PART_BYPASS] = {"bypass", COMPONENT_SERVICE},
    [PART_SOFT_LIMIT_VIOLATION] = {"soft_limit", COMPONENT_SERVICE},
    [PART_TARGET_QUEUE_TIME] = {"queue_time", COMPONENT_TARGET},
    [PART_TARGET_XFACTOR] = {"xfactor", COMPONENT_TARGET},
    [PART_NODES] = {"nodes", COMPONENT_RESOURCE},
    [PART_CPUS] = {"cpus", COMPONENT_RESOURCE},
    [PART_MEMORY] = {"memory", COMPONENT_RESOURCE},
    [PART_DISK] = {"disk", COMPONENT_RESOURCE},
    [PART_WALLTIME] = {"walltime", COMPONENT_RESOURCE},
    [PART_CPU_SECONDS] = {"cpu_seconds", COMPONENT_RESOURCE},
    [PART_PE] = {"pe", COMPONENT_RESOURCE},
    [PART_USER_CPUS] = {"user_cpus", COMPONENT_RESOURCE},
    [PART_USER_JOBS] = {"user_jobs", COMPONENT_RESOURCE},
    [PART_SHORTNESS] = {"shortness", COMPONENT_RESOURCE},
    [PART_SMALLNESS] = {"smallness", COMPONENT_RESOURCE},
    [PART_SLURM_PRIORITY] = {"priority", COMPONENT_SLURM},
    [PART_SLURM_PERCENT] = {"percent", COMPONENT_SLURM},
};

/* Only parts that can add something are shown. A QOS can add its own weight to two parts. */
static bool has_weight(const struct policy *policy, enum priority_part part)
{
    bool weighted = policy->priority.parts[part].weight != 0;
    for (uint32_t i = 0; i < policy->credential_count[CRED_QOS]; i++) {
        const struct credential_priority *qos = &policy->credentials[CRED_QOS][i].priority;
        weighted |= part == PART_QUEUE_TIME && qos->queue_time_weight != 0;
        weighted |= part == PART_XFACTOR && qos->xfactor_weight != 0;
    }
    return weighted && parts[part].name;
}

/* The entry for a part, within {component: {"parts": {part: ...}}}. */
static json_t *add_part(json_t *components, enum priority_part part, json_t **component)
{
    const char *name = component_names[parts[part].component];
    *component = json_object_get(components, name);
    if (!*component) {
        *component = put_object(components, name);
        put_object(*component, "parts");
    }
    return put_object(json_object_get(*component, "parts"), parts[part].name);
}

static void put_weight(json_t *object, struct weight weight)
{
    put_real(object, "weight", weight.weight);
    put(object, "cap", weight.cap != 0 ? json_real(weight.cap) : json_null());
}

/* What sprio shows, and what Slurm puts before the priority. */
static void put_slurm_priority(json_t *row, const struct view *view, uint32_t index)
{
    static const char *const factor_names[] = {
#define X(member, wire) #member,
        SLURM_FACTORS(X)
#undef X
    };
    const struct job *job = &view->snapshot->jobs[index];
    json_t *slurm = put_object(row, "slurm");
    const struct partition *partition = plan_first_partition(view->plan, index);
    put_integer(slurm, "tier", partition ? partition->tier : 0);
    put_integer(slurm, "priority", job->slurm_priority);
    put_integer(slurm, "nice", job->nice);
    json_t *factors = put_object(slurm, "factors");
    for (size_t i = 0; i < SLURM_FACTOR_COUNT; i++)
        put_integer(factors, factor_names[i], job->slurm_factors[i]);
    put_text(slurm, "by_partition", view_text(view, job->partition_priorities));
}

struct priority_listing {
    bool shown[PRIORITY_PARTS];
    const uint32_t *jobs;
    const char *user;
};

static json_t *priority_row(struct page *page, uint32_t position)
{
    const struct priority_listing *listing = page->context;
    const struct view *view = page->query->view;
    uint32_t index = listing->jobs[position];
    const struct job *job = &view->snapshot->jobs[index];
    if (!may_see_job(&page->query->viewer, index) ||
        (listing->user && strcmp(listing->user, view_text(view, job->user)) != 0))
        return NULL;

    struct priority_detail detail;
    plan_priority_detail(view->plan, index, &detail);
    json_t *row = json_object();
    put_text(row, "id", job_id_text(job->id).text);
    put_text(row, "user", view_text(view, job->user));
    put_integer(row, "position", view->plan->decisions[index].position);
    put_real(row, "priority", view->plan->decisions[index].priority);
    put_real(row, "total", detail.total);
    put_real(row, "adjustment", detail.adjustment);
    put(row, "system_priority", json_boolean(job->flags & JOB_SYSTEM_PRIORITY));
    if (priority_uses_slurms(&view->plan->policy->priority, &view->snapshot->slurm)) {
        put_slurm_priority(row, view, index);
        page->effort += PAGE_ROW_EFFORT;
    }
    json_t *components = put_object(row, "components"), *component = NULL;
    for (enum priority_part part = 0; part < PRIORITY_PARTS; part++) {
        if (!listing->shown[part])
            continue;
        json_t *entry = add_part(components, part, &component);
        put_real(entry, "value", detail.values[part]);
        put_real(entry, "points", detail.points[part]);
        put_real(component, "points", detail.components[parts[part].component]);
        page->effort += PAGE_ROW_EFFORT / 4;
    }
    return row;
}

static const uint32_t *find_waiting_jobs(struct query *query, const job_id *ids, uint32_t count)
{
    uint32_t *jobs = arena_alloc(&query->arena, count, sizeof *jobs);
    for (uint32_t i = 0; i < count; i++)
        if (!cycle_find_job(query->view->cycle, ids[i], &jobs[i]) ||
            !may_see_job(&query->viewer, jobs[i]) ||
            query->view->snapshot->jobs[jobs[i]].state != JOB_PENDING)
            query_refuse(query, "not_found", "job %s is not waiting", job_id_text(ids[i]).text);
    return jobs;
}

void answer_priority(struct query *query)
{
    const struct plan *plan = query->view->plan;
    uint32_t named = 0;
    const job_id *ids = argument_jobs(query, "ids", &named);
    struct priority_listing listing = {
        .jobs = named ? find_waiting_jobs(query, ids, named) : plan->queue,
        .user = argument_text(query, "user"),
    };

    json_t *answer = json_object(), *weights = put_object(answer, "weights"), *component = NULL;
    bool only_slurms = priority_is_slurms(&plan->policy->priority, &plan->snapshot->slurm);
    bool mixed = priority_uses_slurms(&plan->policy->priority, &plan->snapshot->slurm);
    put_text(answer, "order", only_slurms ? "slurm" : mixed ? "mixed" : "own");
    for (enum priority_part part = 0; part < PRIORITY_PARTS; part++) {
        listing.shown[part] =
            only_slurms ? part == PART_SLURM_PRIORITY : has_weight(plan->policy, part);
        if (!listing.shown[part])
            continue;
        put_weight(add_part(weights, part, &component),
                   only_slurms ? (struct weight){.weight = 1} : plan->policy->priority.parts[part]);
        put_weight(component, plan->policy->priority.components[parts[part].component]);
    }
    add_page(query, answer, "jobs", named ? named : plan->queue_length, priority_row, &listing);
    query_finish(query, answer);
}
