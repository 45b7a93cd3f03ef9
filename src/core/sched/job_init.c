#include "core/sched/job_init.h"

#include <string.h>

#include "core/sched/job_limits.h"

static struct identity *identify(struct pass *pass, const struct job *job, name_id partition)
{
    struct identity_key key = {
        .names = {[CRED_USER] = job->user,
                  [CRED_GROUP] = job->group,
                  [CRED_ACCOUNT] = job->account,
                  [CRED_CLASS] = partition,
                  [CRED_QOS] = job->qos},
        .qos_granted = job->flags & JOB_QOS_GRANTED,
    };
    return identity_for(&pass->identities, &pass->cluster, &pass->shapes.pools, &key);
}

static const struct access *access_of(struct pass *pass, const struct job *job,
                                      struct identity *identity)
{
    struct access_request request = {identity->credentials, identity->flags,
                                     job->request.reservation,
                                     job->flags & JOB_IGNORES_RESERVATIONS};
    if (request.reservation || request.ignores_ours)
        return access_for(&pass->access_rules, &pass->cluster, &request);
    if (!identity->access)
        identity->access = access_for(&pass->access_rules, &pass->cluster, &request);
    return identity->access;
}

struct job_size size_of_map(const struct cluster *cluster, const struct job *job,
                            struct task_map map)
{
    struct job_size size = {.nodes = map.count,
                            .disk_mb = product(map.count, job->request.disk_mb)};
    for (uint32_t i = 0; i < map.count; i++) {
        size.cpus += map.shares[i].cpus;
        size.memory_mb += map.shares[i].memory_mb;
    }
    cluster_weigh(cluster, &size);
    return size;
}

static void book_running(struct pass *pass, uint32_t index, const struct tenure *tenure)
{
    struct cluster *cluster = &pass->cluster;
    const struct job *job = pass_job(pass, index);
    struct booking booking = {
        .start = cluster->now,
        .end = cluster->now + tenure->seconds_left,
        .job = index,
        .kind = BOOKED_RUNNING,
        .parts = PART_BOTH,
        .tenant = &tenure->tenant,
    };
    bool recent = job->state == JOB_RUNNING && job->start_time + LOAD_LAG_SECONDS > cluster->now;
    for (uint32_t i = 0; i < job->map.count; i++) {
        booking.share = &job->map.shares[i];
        booking.gres = tenure_gres(cluster, tenure, booking.share);
        booking_add(cluster, &booking);
        if (recent)
            cluster->hosts[booking.share->node].recent_cpus += booking.share->cpus;
    }
    licenses_change(cluster, tenure->licenses, booking.start, booking.end, -1);
}

void intake_started(struct pass *pass, uint32_t index)
{
    struct cluster *cluster = &pass->cluster;
    const struct job *job = pass_job(pass, index);
    const struct request *request = &job->request;
    struct identity *identity = identify(pass, job, request->partitions);
    struct tenure *tenure = arena_alloc(&cluster->arena, 1, sizeof *tenure);
    tenure->size = size_of_map(cluster, job, job->map);
    tenure->tenant = (struct tenant){
        .user = identity->credentials[CRED_USER],
        .access = access_of(pass, job, identity),
        .partition = request->partitions,
        .alone = request->flags & REQUEST_EXCLUSIVE || identity->flags & FLAG_DEDICATED ||
                 cluster->snapshot->whole_nodes,
        .own_user = request->flags & REQUEST_EXCLUSIVE_USER,
    };
    tenure->gres = cluster_resources(cluster, request->gres_per_node, request->gres_per_task);
    tenure->licenses = licenses_needed(&pass->shapes.licenses, cluster, request);
    /* A job that has overrun, or is completing, may end at any moment. */
    tenure->seconds_left = job->state == JOB_COMPLETING
                               ? 1
                               : max64(job_seconds(job) - job_run_seconds(job, cluster->now), 1);
    pass->entries[index] = (struct entry){.option.identity = identity, .tenure = tenure};

    struct decision *decision = pass_decision(pass, index);
    decision->credentials = identity->credentials;
    decision->size = &tenure->size;
    decision->partition = identity->credentials[CRED_CLASS]->name;
    if (job->flags & JOB_PREEMPTING)
        decision->reason.code = REASON_PREEMPTING;

    if (job->state != JOB_SUSPENDED)
        book_running(pass, index, tenure);
    if (job->state != JOB_COMPLETING) {
        struct charge charge = charge_of(index, &tenure->size, cluster->now, tenure->seconds_left);
        meters_count_running(&identity->meters, &charge, &cluster->arena);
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
        {BLOCK_ADMIN_HOLD | BLOCK_SYSTEM_HOLD, REASON_ADMIN_HOLD},
        {BLOCK_USER_HOLD | BLOCK_OWNER_HOLD, REASON_USER_HOLD},
        {BLOCK_BATCH_HOLD, REASON_BATCH_HOLD},
        {BLOCK_DEPENDENCY, REASON_DEPENDENCY},
        {BLOCK_ARRAY_THROTTLE, REASON_ARRAY_THROTTLE},
        {BLOCK_SLURM, REASON_SLURM},
    };
    const struct cluster *cluster = &pass->cluster;
    bool forced = job->flags & JOB_FORCED;
    uint32_t blocks = job->blocks;
    if (forced)
        blocks &= ~(uint32_t)(BLOCK_OWNER_HOLD | BLOCK_SYSTEM_HOLD | BLOCK_BATCH_HOLD);
    for (size_t i = 0; blocks && i < COUNT_OF(causes); i++) {
        uint32_t found = blocks & causes[i].blocks;
        if (!found)
            continue;
        bool depends = found & (BLOCK_DEPENDENCY | BLOCK_DEPENDENCY_NEVER);
        return (struct reason){
            .code = causes[i].code,
            .name = cluster_text(cluster, depends ? job->dependency : job->block_text),
            .parameter = found & (BLOCK_USER_HOLD | BLOCK_ADMIN_HOLD) ? "scontrol" : "wikictl",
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

static struct option option_in(struct pass *pass, const struct job *job,
                               const struct partition *partition)
{
    struct identity *identity = identify(pass, job, partition ? partition->name : NO_NAME);
    struct shape_key key = {partition, access_of(pass, job, identity), job->request,
                            identity->flags & FLAG_DEDICATED, identity->site_partitions};
    key.request.partitions = NO_NAME;
    return (struct option){identity, shape_for(&pass->shapes, &pass->cluster, &key), NULL};
}

/* The partitions that a list names, NULL-terminated. */
static const struct partition *const *partitions_in(struct pass *pass, name_id list)
{
    struct cluster *cluster = &pass->cluster;
    bool is_new;
    struct {
        name_id list;
        const struct partition **items;
    } *known = memo_get(&pass->partition_lists, &cluster->arena, &list, sizeof list, sizeof *known,
                        &is_new);
    if (is_new) {
        const char *text = cluster_text(cluster, list);
        known->items = arena_alloc(&cluster->arena, strlen(text) / 2 + 2, sizeof *known->items);
        size_t count = 0;
        for (struct span name; list_next(&text, &name);) {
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

struct reason intake_options(struct pass *pass, const struct job *job, struct option *first)
{
    name_id list = job->request.partitions;
    const struct partition *const *partitions = list ? partitions_in(pass, list) : NULL;
    *first = option_in(pass, job, partitions ? partitions[0] : NULL);
    if (partitions && !partitions[0])
        return (struct reason){.code = REASON_BAD_REQUEST,
                               .name = "its partition does not exist, or has no nodes"};

    struct reason why = job_limits_obstacle(pass, job, first);
    struct option *last = first;
    for (size_t i = 1; partitions && partitions[i]; i++) {
        struct option option = option_in(pass, job, partitions[i]);
        struct reason own = job_limits_obstacle(pass, job, &option);
        if (reason_group(own.code) < reason_group(why.code)) {
            *first = option;
            why = own;
        } else if (!own.code) {
            last = last->next = arena_copy(&pass->cluster.arena, &option, 1, sizeof option);
        }
    }
    return why;
}

struct reason intake_pending(struct pass *pass, const struct job *job, struct option *first)
{
    struct reason obstacle = intake_options(pass, job, first);
    if (!job->blocks && job->begin_time <= pass->cluster.now && !job->deferred_until)
        return obstacle;
    struct reason block = own_block(pass, job);
    pass_expect_change(pass, block.time);
    /* Waiting out a delay is no use to a job that can never run. */
    bool hopeless = block.time && reason_group(obstacle.code) == GROUP_NEVER;
    return block.code && !hopeless ? block : obstacle;
}

struct priority_input intake_priority_input(const struct pass *pass, const struct job *job,
                                            const struct identity *identity,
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
        .credentials = identity->credentials,
        .waited_seconds = max64((pending ? cluster->now : job->start_time) - since, 0),
        .cluster_cpus = clamp32(cluster->total_cpus),
    };
    if (identity->meters.bounds) {
        struct charge charge = charge_of(NO_JOB, size, cluster->now, job_seconds(job));
        input.over_soft_limit = meters_over_soft_limit(&identity->meters, pending ? &charge : NULL);
    }
    return input;
}
