#include "core/sched/job/job_init.h"

#include <string.h>

#include "core/sched/job/job_choices.h"
#include "core/sched/job/job_limits.h"
#include "core/sched/slurm_choice.h"
#include "core/sched/slurm_order.h"

static struct job_creds *identify(struct pass *pass, const struct job *job, name_id partition)
{
    struct job_creds_key key = {
        .names = {[CRED_USER] = job->user,
                  [CRED_GROUP] = job->group,
                  [CRED_ACCOUNT] = job->account,
                  [CRED_CLASS] = partition,
                  [CRED_QOS] = job->qos},
        .qos_granted = job->flags & JOB_QOS_GRANTED,
        .association = job->association,
        .slurm_qos = job_slurm_qos(job),
        .allowed_groups = job->allowed_groups,
    };
    return job_creds_for(&pass->creds_table, &pass->cluster, &pass->shapes.eligible_table, &key);
}

static const struct resv_access *access_of(struct pass *pass, const struct job *job,
                                           struct job_creds *creds, name_id reservation)
{
    /* Only under Slurm's rules of preemption can a reservation get its nodes back. */
    int64_t yield_seconds = pass->cluster.policy->has_preemptor ? 0 : job->yield_seconds;
    struct access_request request = {creds->credentials, creds->flags, reservation,
                                     job->flags & JOB_IGNORES_RESERVATIONS, yield_seconds};
    if (request.reservation || request.ignores_ours || request.yield_seconds)
        return resv_access_for(&pass->access_rules, &pass->cluster, &request);
    if (!creds->access) {
        TRIAL_SAVE(&pass->cluster, creds->access);
        creds->access = resv_access_for(&pass->access_rules, &pass->cluster, &request);
    }
    return creds->access;
}

struct job_size size_of_map(const struct cluster *cluster, const struct job *job,
                            struct task_map map)
{
    struct job_size size = {
        .nodes = map.count, .disk_mb = product(map.count, job->request.disk_mb), .map = map};
    for (uint32_t i = 0; i < map.count; i++) {
        size.cpus += map.shares[i].cpus;
        size.memory_mb += map.shares[i].memory_mb;
    }
    cluster_compute_pe(cluster, &size);
    return size;
}

static void allocate_running(struct pass *pass, uint32_t index,
                             const struct running_job *running_job)
{
    struct cluster *cluster = &pass->cluster;
    const struct job *job = pass_job(pass, index);
    struct node_alloc alloc = {
        .start = cluster->now,
        .end = cluster->now + running_job->seconds_left,
        .job = index,
        .kind = ALLOC_RUNNING,
        .parts = ALLOC_ALL,
        .alloc_owner = &running_job->alloc_owner,
    };
    bool recent = job->state == JOB_RUNNING && job->start_time + LOAD_LAG_SECONDS > cluster->now;
    licenses_change(cluster, running_job->licenses, alloc.start, alloc.end, -1);
    /* Its time counts from when the last of its nodes has booted. */
    uint32_t boot_seconds = 0;
    for (uint32_t i = 0; job->state == JOB_RUNNING && i < job->map.count; i++)
        boot_seconds =
            max32(boot_seconds, cluster->node_states[job->map.shares[i].node].boot_seconds);
    alloc.end += boot_seconds;
    for (uint32_t i = 0; i < job->map.count; i++) {
        alloc.share = &job->map.shares[i];
        alloc.gres = running_job_gres(cluster, running_job, alloc.share);
        allocation_add(cluster, &alloc);
        if (recent)
            cluster->node_states[alloc.share->node].recent_cpus += alloc.share->cpus;
    }
}

/* The partitions that a list names, NULL-terminated. */
static const struct partition *const *partitions_in(struct pass *pass, name_id list)
{
    struct cluster *cluster = &pass->cluster;
    bool is_new;
    struct {
        name_id list;
        const struct partition **items;
    } *known = cluster_memo_get(cluster, &pass->partition_lists, &list, sizeof list, sizeof *known,
                                &is_new);
    if (is_new) {
        const char *text = cluster_text(cluster, list);
        known->items = arena_alloc(&cluster->arena, strlen(text) / 2 + 2, sizeof *known->items);
        size_t count = 0;
        for (struct text_span name; list_next(&text, &name);) {
            const struct partition *partition = cluster_partition(cluster, name);
            size_t earlier = 0;
            while (earlier < count && known->items[earlier] != partition)
                earlier++;
            if (partition && earlier == count)
                known->items[count++] = partition;
        }
    }
    return known->items;
}

void job_init_started(struct pass *pass, uint32_t index)
{
    struct cluster *cluster = &pass->cluster;
    const struct job *job = pass_job(pass, index);
    const struct request *request = &job->request;
    struct job_creds *creds = identify(pass, job, request->partitions);
    struct running_job *running_job = arena_alloc(&cluster->arena, 1, sizeof *running_job);
    running_job->size = size_of_map(cluster, job, job->map);
    running_job->alloc_owner = (struct alloc_owner){
        .user = creds->credentials[CRED_USER],
        .access = access_of(pass, job, creds, request->reservation),
        .partition = request->partitions,
        .alone = request->flags & REQUEST_EXCLUSIVE || creds->flags & FLAG_DEDICATED ||
                 cluster->snapshot->whole_nodes,
        .own_user = request->flags & REQUEST_EXCLUSIVE_USER,
    };
    running_job->alloc_owner.oversubscribes =
        !running_job->alloc_owner.alone && pass->shapes.any_oversubscribe &&
        request_oversubscribes(request, partitions_in(pass, request->partitions)[0]);
    running_job->gres = cluster_request_gres(cluster, request);
    running_job->licenses = licenses_needed(&pass->shapes.licenses, cluster, request, 0);
    /* A job that has overrun, or is completing, may end at any moment. */
    running_job->seconds_left =
        job->state == JOB_COMPLETING
            ? 1
            : max64(job_seconds(job) - job_run_seconds(job, cluster->now), 1);
    pass->job_scheds[index] =
        (struct job_sched){.job_part.creds = creds, .running_job = running_job};

    struct decision *decision = pass_decision(pass, index);
    decision->credentials = creds->credentials;
    decision->size = &running_job->size;
    decision->partition = creds->credentials[CRED_CLASS]->name;
    if (job->flags & JOB_PREEMPTING)
        decision->reason.code = REASON_PREEMPTING;

    if (job->state != JOB_SUSPENDED)
        allocate_running(pass, index, running_job);
    if (job->state != JOB_COMPLETING) {
        struct job_usage job_usage =
            job_usage_of(index, &running_job->size, cluster->now, running_job->seconds_left);
        limit_usage_count_running(&creds->limit_set, &job_usage, &cluster->arena);
        struct tres_job tres_job = {.job = job,
                                    .index = index,
                                    .seconds = job_seconds(job),
                                    .size = &running_job->size,
                                    .gres = running_job->gres,
                                    .licenses = running_job->licenses,
                                    .whole_nodes = request->flags & REQUEST_EXCLUSIVE};
        tres_limits_count_started(&creds->tres_limits, &tres_job, running_job->seconds_left);
    }
}

static struct reason own_block(struct pass *pass, const struct job *job)
{
    static const struct {
        uint32_t blocks;
        enum reason_code code;
    } causes[] = {
        {BLOCK_UNREADABLE, REASON_UNREADABLE},
        {BLOCK_DEPENDENCY_NEVER, REASON_DEPENDENCY_NEVER},
        {BLOCK_SLURM_ADMIN_HOLD | BLOCK_CTL_ADMIN_HOLD, REASON_ADMIN_HOLD},
        {BLOCK_SLURM_USER_HOLD | BLOCK_CTL_USER_HOLD, REASON_USER_HOLD},
        {BLOCK_BATCH_HOLD, REASON_BATCH_HOLD},
        {BLOCK_DEPENDENCY, REASON_DEPENDENCY},
        {BLOCK_ARRAY_THROTTLE, REASON_ARRAY_THROTTLE},
        {BLOCK_SLURM, REASON_SLURM},
    };
    const struct cluster *cluster = &pass->cluster;
    bool forced = job->flags & JOB_FORCED;
    uint32_t blocks = job->blocks;
    if (forced)
        blocks &= ~(uint32_t)(BLOCK_CTL_USER_HOLD | BLOCK_CTL_ADMIN_HOLD | BLOCK_BATCH_HOLD);
    for (size_t i = 0; blocks && i < COUNT_OF(causes); i++) {
        uint32_t found = blocks & causes[i].blocks;
        if (!found)
            continue;
        bool depends = found & (BLOCK_DEPENDENCY | BLOCK_DEPENDENCY_NEVER);
        return (struct reason){
            .code = causes[i].code,
            .name = cluster_text(cluster, depends ? job->dependency : job->block_text),
            .parameter =
                found & (BLOCK_SLURM_USER_HOLD | BLOCK_SLURM_ADMIN_HOLD) ? "scontrol" : "wikictl",
        };
    }
    if (job->begin_time > cluster->now)
        return (struct reason){.code = REASON_BEGIN_TIME, .time = job->begin_time};
    if (job->deferred_until > cluster->now && !forced)
        return (struct reason){
            .code = job->flags & JOB_SUSPEND_FAILED ? REASON_SUSPEND_FAILED : REASON_DEFERRED,
            .name = cluster_text(cluster, job->block_text),
            .time = job->deferred_until,
        };
    return (struct reason){0};
}

static struct shape *shape_within(struct pass *pass, const struct tres_limit_set *limits,
                                  struct shape_key key)
{
    struct shape *shape = shape_for(&pass->shapes, &pass->cluster, &key);
    /* A job that needs more nodes keeps its own shape, so that the limit is its reason. */
    if (limits->most_nodes >= shape->max_nodes || limits->most_nodes < shape->size.nodes)
        return shape;
    key.most_nodes = limits->most_nodes;
    return shape_for(&pass->shapes, &pass->cluster, &key);
}

static struct job_partition job_partition_in(struct pass *pass, const struct job *job,
                                             const struct partition *partition,
                                             const struct job_choice *choice, bool lenient)
{
    struct job_creds *creds = identify(pass, job, partition ? partition->name : NO_NAME);
    const struct tres_limit_set *limits = &creds->tres_limits;
    struct shape_key key = {.partition = partition,
                            .access = access_of(pass, job, creds, choice->reservation),
                            .request = job->request,
                            .dedicated = creds->flags & FLAG_DEDICATED,
                            .site_partitions = creds->site_partitions,
                            .license = choice->license};
    if (limits->qos)
        key.qos_flags =
            limits->qos->flags & (SLURM_QOS_PARTITION_MIN_NODES | SLURM_QOS_PARTITION_MAX_NODES);
    key.request.partitions = NO_NAME;
    key.request.reservation = choice->reservation;
    if (key.request.switches && job_switch_wait_end(job) <= pass->cluster.now)
        key.request.switches = 0;
    else if (key.request.switches)
        pass_expect_change(pass, job_switch_wait_end(job));
    struct shape *shape = shape_within(pass, limits, key);
    if ((lenient || shape->wait_reason.code) && shape_can_be_lenient(shape)) {
        key.request.flags |= REQUEST_LENIENT;
        shape = shape_within(pass, limits, key);
    }
    /* Most jobs are too large for a magnetic reservation, which is not worth a question. */
    if (!choice->is_magnetic || !shape->wait_reason.code)
        shape = slurm_choice_shape(pass, job, shape);
    return (struct job_partition){creds, shape, NULL, choice->attracts};
}

/* Adds what to try if the job does not fit as `last` has it. Returns the new end of the list. */
static struct job_partition *add_other_readings(struct pass *pass, const struct job *job,
                                                const struct job_choice *choice,
                                                struct job_partition *last)
{
    struct job_partition other = *last;
    if (!last->shape->chooser && shape_can_be_lenient(last->shape)) {
        other = job_partition_in(pass, job, last->shape->key.partition, choice, true);
        if (!job_limits_reason(pass, job, &other).code)
            last = last->next = arena_copy(&pass->cluster.arena, &other, 1, sizeof other);
    }
    other.shape = slurm_choice_second_opinion(pass, job, last->shape);
    if (other.shape)
        last = last->next = arena_copy(&pass->cluster.arena, &other, 1, sizeof other);
    return last;
}

static struct reason init_with_one_qos(struct pass *pass, const struct job *job,
                                       struct job_partition *first)
{
    name_id list = job->request.partitions;
    const struct partition *const *partitions = list ? partitions_in(pass, list) : NULL;
    struct reason why = {0};
    struct job_partition *last = NULL;
    for (size_t i = 0; i == 0 || (partitions && partitions[0] && partitions[i]); i++) {
        const struct partition *partition = partitions ? partitions[i] : NULL;
        struct job_choice only;
        struct job_choices choices = job_choices_in(pass, job, partition, &only);
        for (uint32_t k = 0; k < choices.count; k++) {
            struct job_partition job_part =
                job_partition_in(pass, job, partition, &choices.items[k], false);
            struct reason own = job_limits_reason(pass, job, &job_part);
            /* A reservation that the job did not name is no reason for it to wait. */
            if (own.code && choices.items[k].is_magnetic)
                continue;
            if (!last || reason_group(own.code) < reason_group(why.code)) {
                *(last = first) = job_part;
                why = own;
            } else if (!own.code) {
                last = last->next = arena_copy(&pass->cluster.arena, &job_part, 1, sizeof job_part);
            }
            if (!own.code)
                last = add_other_readings(pass, job, &choices.items[k], last);
        }
    }
    if (partitions && !partitions[0])
        return (struct reason){.code = REASON_BAD_REQUEST,
                               .name = "its partition does not exist, or has no nodes"};
    if (last && first->next && pass->uses_slurm_order)
        slurm_order_sort_partitions(pass, job, first);
    return why;
}

/* Of the QOS that a job names, the next after `last` in the order in which Slurm tries them. */
static const struct slurm_qos *next_qos(const struct snapshot *snapshot, const char *list,
                                        const struct slurm_qos *last)
{
    const struct slurm_qos *all = snapshot->accounting.qos, *next = NULL;
    for (const struct slurm_qos *qos = all; qos < END_OF(all, snapshot->accounting.qos_count);
         qos++) {
        bool follows = !last || qos->priority < last->priority ||
                       (qos->priority == last->priority && qos > last);
        if (follows && (!next || qos->priority > next->priority) &&
            list_contains(list, snapshot_text(snapshot, qos->name)))
            next = qos;
    }
    return next;
}

struct reason job_init_partitions(struct pass *pass, const struct job *job,
                                  struct job_partition *first)
{
    const struct snapshot *snapshot = pass->cluster.snapshot;
    struct reason why = init_with_one_qos(pass, job, first);
    if (!snapshot->accounting.qos_count || first->creds->tres_limits.qos)
        return why;
    /* The job may name several QOS, and can then start under any of them. */
    const char *list = snapshot_text(snapshot, job_slurm_qos(job));
    const struct slurm_qos *best = next_qos(snapshot, list, NULL);
    for (const struct slurm_qos *qos = best; qos; qos = next_qos(snapshot, list, qos)) {
        struct job with_one = *job;
        *(job->slurm_qos ? &with_one.slurm_qos : &with_one.qos) = qos->name;
        struct job_partition job_parts, *last = first;
        struct reason own = init_with_one_qos(pass, &with_one, &job_parts);
        while (last->next)
            last = last->next;
        if (qos == best || reason_group(own.code) < reason_group(why.code)) {
            *first = job_parts;
            why = own;
        } else if (!own.code) {
            last->next = arena_copy(&pass->cluster.arena, &job_parts, 1, sizeof job_parts);
        }
    }
    return why;
}

struct reason job_init_pending(struct pass *pass, const struct job *job,
                               struct job_partition *first)
{
    struct reason wait_reason = job_init_partitions(pass, job, first);
    if (!job->blocks && job->begin_time <= pass->cluster.now && !job->deferred_until)
        return wait_reason;
    struct reason block = own_block(pass, job);
    pass_expect_change(pass, block.time);
    /* If a job can never run, that reason is more useful than the delay. */
    bool hopeless = block.time && reason_group(wait_reason.code) == GROUP_NEVER;
    return block.code && !hopeless ? block : wait_reason;
}

struct priority_input job_init_priority_input(const struct pass *pass, const struct job *job,
                                              const struct job_creds *creds,
                                              const struct job_size *size)
{
    const struct cluster *cluster = &pass->cluster;
    bool pending = job->state == JOB_PENDING;
    int64_t since = job->submit_time;
    if (cluster->policy->priority.accrual != ACCRUE_ALWAYS)
        since = max64(since, max64(job->eligible_time, job->begin_time));
    struct priority_input input = {
        .now = cluster->now,
        .job = job,
        .size = size,
        .credentials = creds->credentials,
        .waited_seconds = max64((pending ? cluster->now : job->start_time) - since, 0),
        .cluster_cpus = clamp32(cluster->total_cpus),
        .longest_recent_wait = cluster->snapshot->waits.longest_seconds,
        .someone_starves = pass->someone_starves,
        .slurm = &cluster->snapshot->slurm,
        .slurm_priority = job->partition_priorities
                              ? slurm_priority_in(cluster, job, creds->key.names[CRED_CLASS])
                              : job->slurm_priority,
    };
    if (creds->limit_set.active_limits) {
        struct job_usage job_usage = job_usage_of(NO_JOB, size, cluster->now, job_seconds(job));
        input.over_soft_limit =
            limit_usage_over_soft_limit(&creds->limit_set, pending ? &job_usage : NULL);
    }
    return input;
}
