#include "link/cache/from_wire.h"

#include <string.h>

#include <wikisched/base/hostlist.h>

struct flag_pair {
    int64_t wire;
    uint32_t ours;
};

static const struct flag_pair request_flags[] = {
#define X(name, ...) {WIKI_JOB_##name, REQUEST_##name},
    REQUEST_FLAGS(X)
#undef X
};

static const struct flag_pair job_flags[] = {
    {WIKI_JOB_INTERACTIVE, JOB_INTERACTIVE},
    {WIKI_JOB_REQUEUEABLE, JOB_REQUEUEABLE},
    {WIKI_JOB_SCHEDULER_HOLD, JOB_HOLD_MIRRORED},
};

static const struct flag_pair job_blocks[] = {
    {WIKI_JOB_USER_HOLD, BLOCK_SLURM_USER_HOLD},
    {WIKI_JOB_ADMIN_HOLD, BLOCK_SLURM_ADMIN_HOLD},
    {WIKI_JOB_DEPENDENCY, BLOCK_DEPENDENCY},
    {WIKI_JOB_DEPENDENCY_NEVER, BLOCK_DEPENDENCY_NEVER},
    {WIKI_JOB_BLOCKED, BLOCK_SLURM},
    {WIKI_JOB_SCHEDULER_HOLD, BLOCK_SLURM},
};

static uint32_t translate(int64_t flags, const struct flag_pair *pairs, size_t count)
{
    uint32_t ours = 0;
    for (size_t i = 0; i < count; i++)
        ours |= flags & pairs[i].wire ? pairs[i].ours : 0;
    return ours;
}

static int64_t clamp(int64_t number, int64_t least, int64_t most)
{
    return number < least ? least : number > most ? most : number;
}

static uint32_t to_count(int64_t number)
{
    return (uint32_t)clamp(number, 0, INT32_MAX);
}

static uint32_t to_id(int64_t number)
{
    return (uint32_t)clamp(number, 0, UINT32_MAX);
}

static double from_millionths(int64_t number)
{
    return number > 0 ? (double)number / 1e6 : 0;
}

/* Far enough below TIME_NEVER that a sum of times and durations never reaches it. */
static int64_t to_time(int64_t seconds)
{
    return clamp(seconds, 0, INT64_C(1) << 40);
}

static name_id intern(struct wire_conversion *conversion, const char *text)
{
    return names_intern(conversion->names, text);
}

static void add_share(void *context, const char *host, uint32_t count)
{
    struct wire_conversion *conversion = context;
    (void)count;
    conversion->model.node = intern(conversion, host);
    *APPEND(conversion->shares, conversion->share_count) = conversion->model;
}

static void convert_shares(struct wire_conversion *conversion, struct wiki_shares shares)
{
    for (size_t i = 0; i < shares.count && conversion->share_count < HOSTLIST_MOST_HOSTS; i++) {
        const struct wiki_share *share = &shares.items[i];
        conversion->model = (struct node_share){
            .tasks = to_count(share->tasks),
            .cpus = to_count(share->cpus),
            .memory_mb = to_count(share->memory_mb),
            .gres = intern(conversion, share->gres),
            .cores = intern(conversion, share->cores),
            .gpu_sockets = intern(conversion, share->gpu_sockets),
        };
        hostlist_each(share->hosts, add_share, conversion);
    }
}

static void convert_cluster(struct wire_conversion *conversion, const struct wiki_cluster *from)
{
    conversion->data.cluster.flags = from->flags;
    conversion->data.cluster.slurm_version = intern(conversion, from->slurm_version);
    conversion->data.cluster.problem = intern(conversion, from->problem);
    conversion->data.cluster.controllers = intern(conversion, from->controllers);
    conversion->data.cluster.settings = intern(conversion, from->settings);
    conversion->data.cluster.private_data = to_count(from->private_data);
    conversion->data.cluster.slurm_uid = (uint32_t)clamp(from->slurm_uid, 0, UINT32_MAX);
    conversion->data.cluster.block_nodes = to_count(from->block_nodes);
#define X(member, wire) conversion->data.cluster.policy.member = to_time(from->policy.member);
    SLURM_POLICY_NUMBERS(X)
#undef X
}

static void convert_node(struct wire_conversion *conversion, name_id name,
                         const struct wiki_node *from)
{
    static const enum node_status states[] = {
        [WIKI_NODE_IDLE] = NODE_UP,         [WIKI_NODE_RUNNING] = NODE_UP,
        [WIKI_NODE_BUSY] = NODE_COMPLETING, [WIKI_NODE_DRAINED] = NODE_DRAINED,
        [WIKI_NODE_DOWN] = NODE_DOWN,       [WIKI_NODE_UNKNOWN] = NODE_DOWN,
    };
    struct node *node = &conversion->data.node.node;
    conversion->data.node.index = from->index;
    conversion->data.node.unknown = from->state == WIKI_NODE_UNKNOWN;
    node->name = name;
    node->state = states[from->state];
    node->state_reason = intern(conversion, from->reason);
    node->cpus = (uint32_t)clamp(from->cpus, 0, MOST_CPUS_IN_A_NODE);
    node->threads_per_core = to_count(from->threads_per_core);
    node->memory_mb = to_count(from->memory_mb);
    node->disk_mb = to_count(from->disk_mb);
    node->load_percent =
        from->flags & WIKI_NODE_HAS_LOAD ? (int32_t)to_count(from->load_percent) : LOAD_UNKNOWN;
    node->features = intern(conversion, from->features);
    node->gres = intern(conversion, from->gres);
    node->sockets = to_count(from->sockets);
    node->cores_per_socket = to_count(from->cores_per_socket);
    node->hardware_threads = to_count(from->hardware_threads);
    node->gres_sockets = intern(conversion, from->gres_sockets);
    node->weight = (uint32_t)clamp(from->weight, 0, UINT32_MAX);
    node->power = from->flags & WIKI_NODE_ASLEEP   ? POWER_ASLEEP
                  : from->flags & WIKI_NODE_WAKING ? POWER_WAKING
                                                   : POWER_ON;
    node->boot_seconds = to_count(from->boot_seconds);
    node->switches = intern(conversion, from->switches);
}

static void convert_partition(struct wire_conversion *conversion, name_id name,
                              const struct wiki_partition *from)
{
    struct partition *partition = &conversion->data.partition;
    partition->name = name;
    partition->down = from->flags & WIKI_PARTITION_DOWN;
    partition->exclusive = from->flags & WIKI_PARTITION_EXCLUSIVE;
    partition->hidden = from->flags & WIKI_PARTITION_HIDDEN;
    partition->max_seconds = to_time(from->max_seconds);
    partition->min_nodes = to_count(from->min_nodes);
    partition->max_nodes = to_count(from->max_nodes);
    partition->max_cpus_per_node = to_count(from->max_cpus_per_node);
    partition->qos = intern(conversion, from->qos);
    partition->billing_weights = intern(conversion, from->billing_weights);
    partition->allow_groups = intern(conversion, from->allow_groups);
    partition->allow_accounts = intern(conversion, from->allow_accounts);
    partition->deny_accounts = intern(conversion, from->deny_accounts);
    partition->allow_qos = intern(conversion, from->allow_qos);
    partition->deny_qos = intern(conversion, from->deny_qos);
    partition->least_loaded = from->flags & WIKI_PARTITION_LEAST_LOADED;
    partition->forces_oversubscribe = from->flags & WIKI_PARTITION_FORCES_OVERSUBSCRIBE;
    partition->jobs_per_cpu = to_count(from->jobs_per_cpu);
    partition->default_cpus_per_gpu = to_count(from->default_cpus_per_gpu);
    partition->default_memory_per_gpu_mb = to_count(from->default_memory_per_gpu_mb);
    partition->tier = to_count(from->tier);
    partition->preempt_mode = to_count(from->preempt_mode);
    partition->is_default = from->flags & WIKI_PARTITION_DEFAULT;
    partition->default_seconds = to_time(from->default_seconds);
    partition->default_memory_per_cpu_mb = to_count(from->default_memory_per_cpu_mb);
    partition->default_memory_per_node_mb = to_count(from->default_memory_per_node_mb);
    hostlist_each(from->nodes, add_share, conversion);
}

static void convert_reservation(struct wire_conversion *conversion, name_id name,
                                const struct wiki_reservation *from)
{
    struct reservation *reservation = &conversion->data.reservation.first;
    reservation->name = name;
    reservation->origin = RESERVATION_SLURM;
    reservation->start_time = to_time(from->start_time);
    reservation->end_time = from->end_time ? to_time(from->end_time) : TIME_NEVER;
    reservation->licenses = intern(conversion, from->licenses);
    reservation->flexible = from->flags & WIKI_RESERVATION_FLEXIBLE;
    reservation->keeps_time = from->flags & WIKI_RESERVATION_KEEPS_TIME;
    reservation->magnetic = from->flags & WIKI_RESERVATION_MAGNETIC;
    reservation->maintenance = from->flags & WIKI_RESERVATION_MAINTENANCE;
    reservation->rank = reservation->maintenance                 ? RANK_ABOVE_ALL
                        : from->flags & WIKI_RESERVATION_OVERLAP ? RANK_BELOW_MAINTENANCE
                                                                 : RANK_BELOW_ALL;
    reservation->max_start_delay = to_time(from->max_start_delay);
    const char *const lists[CRED_KINDS] = {from->users, from->groups, from->accounts,
                                           from->partitions, from->qos};
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        reservation->slurm_access[kind] = intern(conversion, lists[kind]);
    conversion->data.reservation.repetition = (enum wiki_repetition)from->repetition;
    convert_shares(conversion, from->shares);
}

static void convert_accounting(struct wire_conversion *conversion,
                               const struct wiki_accounting *from)
{
    conversion->data.accounting.flags = to_count(from->flags);
    conversion->data.accounting.tres = intern(conversion, from->tres);
    conversion->data.accounting.counted_until = to_time(from->counted_until);
}

static void convert_association(struct wire_conversion *conversion, uint32_t id,
                                const struct wiki_association *from)
{
    struct association *association = &conversion->data.association;
    association->id = id;
    association->parent_id = to_id(from->parent_id);
    association->account = intern(conversion, from->account);
    association->user = intern(conversion, from->user);
    association->partition = intern(conversion, from->partition);
    association->default_qos = intern(conversion, from->default_qos);
    association->is_default = from->flags & WIKI_ASSOCIATION_DEFAULT;
    association->uses_parent_shares = from->flags & WIKI_ASSOCIATION_PARENT_SHARES;
    association->shares = to_id(from->shares);
    association->min_priority = to_id(from->min_priority);
    association->limits = intern(conversion, from->limits);
    association->used = intern(conversion, from->used);
    association->normalized_shares = from_millionths(from->normalized_shares);
    association->raw_usage = (double)clamp(from->raw_usage, 0, INT64_MAX);
    association->effective_usage = from_millionths(from->effective_usage);
    association->fairshare = from_millionths(from->fairshare);
}

static void convert_qos(struct wire_conversion *conversion, name_id name,
                        const struct wiki_qos *from)
{
    static const enum qos_preempt_mode modes[] = {
        [WIKI_PREEMPT_CLUSTER] = QOS_PREEMPT_CLUSTER, [WIKI_PREEMPT_OFF] = QOS_PREEMPT_OFF,
        [WIKI_PREEMPT_CANCEL] = QOS_PREEMPT_CANCEL,   [WIKI_PREEMPT_REQUEUE] = QOS_PREEMPT_REQUEUE,
        [WIKI_PREEMPT_SUSPEND] = QOS_PREEMPT_SUSPEND,
    };
    struct slurm_qos *qos = &conversion->data.qos;
    qos->name = name;
    qos->flags = to_count(from->flags);
    qos->priority = to_id(from->priority);
    qos->min_priority = to_id(from->min_priority);
    qos->preempts = intern(conversion, from->preempts);
    qos->preempt_mode = modes[from->preempt_mode];
    qos->grace_seconds = to_time(from->grace_seconds);
    qos->exempt_seconds = to_time(from->exempt_seconds);
    qos->usage_factor = from_millionths(from->usage_factor);
    qos->limit_factor = from_millionths(from->limit_factor);
    qos->usage_threshold = from_millionths(from->usage_threshold);
    qos->limits = intern(conversion, from->limits);
    qos->used = intern(conversion, from->used);
}

static void convert_user(struct wire_conversion *conversion, name_id name,
                         const struct wiki_user *from)
{
    static const enum admin_level levels[] = {
        [WIKI_ADMIN_NONE] = ADMIN_LEVEL_NONE,
        [WIKI_ADMIN_OPERATOR] = ADMIN_LEVEL_OPERATOR,
        [WIKI_ADMIN_ADMINISTRATOR] = ADMIN_LEVEL_ADMINISTRATOR,
    };
    conversion->data.user.name = name;
    conversion->data.user.admin_level = levels[from->admin_level];
    conversion->data.user.coordinates = intern(conversion, from->coordinates);
}

static void convert_request(struct wire_conversion *conversion, const struct wiki_job *from)
{
    struct request *request = &conversion->data.job.job.request;
#define X(member, ...) request->member = to_count(from->member);
    REQUEST_NUMBERS(X)
#undef X
#define X(member, ...) request->member = intern(conversion, from->member);
    REQUEST_TEXTS(X)
#undef X
    request->flags = translate(from->flags, request_flags, COUNT_OF(request_flags));
}

static void convert_times(struct job *job, const struct wiki_job *from)
{
    job->limit_seconds = from->limit_seconds > 0 ? to_time(from->limit_seconds) : UNLIMITED_SECONDS;
    job->min_limit_seconds = to_time(from->min_limit_seconds);
    job->deadline_time = to_time(from->deadline_time);
    job->yield_seconds = to_time(from->yield_seconds);
    job->submit_time = to_time(from->submit_time);
    /* Otherwise every job would wait for as long as Slurm's clock is ahead of ours. */
    job->begin_time = from->begin_time > from->submit_time ? to_time(from->begin_time) : 0;
    if (job->state == JOB_PENDING)
        return;
    job->start_time = to_time(from->start_time);
    job->end_time = job->state >= JOB_COMPLETING ? to_time(from->end_time) : 0;
    job->suspend_time = to_time(from->suspend_time);
    job->suspended_seconds = to_time(from->suspended_seconds);
    job->preemptable_time = to_time(from->preemptable_time);
    job->grace_end_time = to_time(from->grace_end_time);
}

static void convert_job(struct wire_conversion *conversion, uint32_t number,
                        const struct wiki_job *from)
{
    static const enum job_state states[] = {
        [WIKI_JOB_PENDING] = JOB_PENDING,     [WIKI_JOB_RUNNING] = JOB_RUNNING,
        [WIKI_JOB_SUSPENDED] = JOB_SUSPENDED, [WIKI_JOB_COMPLETING] = JOB_COMPLETING,
        [WIKI_JOB_COMPLETED] = JOB_FINISHED,  [WIKI_JOB_REMOVED] = JOB_FINISHED,
    };
    struct cached_job *cached = &conversion->data.job;
    struct job *job = &cached->job;
    job->id = job_id_plain(number);
    job->state = states[from->state];
    job->flags = translate(from->flags, job_flags, COUNT_OF(job_flags));
    if (job->state == JOB_PENDING)
        job->blocks = translate(from->flags, job_blocks, COUNT_OF(job_blocks));
    job->name = intern(conversion, from->name);
    job->user = intern(conversion, from->user);
    job->group = intern(conversion, from->group);
    job->account = intern(conversion, from->account);
    job->qos = intern(conversion, from->qos);
    job->association = to_id(from->association);
    job->exemptions = to_count(from->exemptions);
    job->allowed_groups = intern(conversion, from->allowed_groups);
    job->allocated_tres = intern(conversion, from->allocated_tres);
    job->dependency = intern(conversion, from->dependency);
    if (job->blocks || job->state >= JOB_COMPLETING)
        job->block_text = intern(conversion, from->reason);
    job->exit_status = to_count(from->exit_code);
    job->may_be_requeued = from->restart_count > 0;
    job->nice = (int32_t)clamp(from->nice, -INT32_MAX, INT32_MAX);
    job->slurm_priority = (uint32_t)clamp(from->priority, 0, UINT32_MAX);
    job->partition_priorities = intern(conversion, from->partition_priorities);
    for (size_t i = 0; i < SLURM_FACTOR_COUNT; i++)
        job->slurm_factors[i] = (int32_t)clamp(from->factors[i], -INT32_MAX, INT32_MAX);
    job->het_leader = (uint32_t)clamp(from->het_leader, 0, UINT32_MAX);
    job->het_size = to_count(from->het_size);
    job->het_offset = to_count(from->het_offset);
    job->request_key = from->request_key;
    convert_request(conversion, from);
    convert_times(job, from);

    cached->array_number = (uint32_t)clamp(from->array_number, 0, UINT32_MAX - 1);
    cached->array_throttle = to_count(from->array_throttle);
    cached->array_tasks = intern(conversion, from->array_tasks);
    if (job->state != JOB_PENDING)
        convert_shares(conversion, from->shares);
}

void from_wire_record(struct wire_conversion *conversion, struct names *names, uint32_t key,
                      const struct wiki_record *record)
{
    memset(conversion, 0, sizeof *conversion);
    conversion->names = names;
    switch (record->kind) {
    case WIKI_CLUSTER:
        convert_cluster(conversion, &record->cluster);
        break;
    case WIKI_NODE:
        convert_node(conversion, key, &record->node);
        break;
    case WIKI_PARTITION:
        convert_partition(conversion, key, &record->partition);
        break;
    case WIKI_RESERVATION:
        convert_reservation(conversion, key, &record->reservation);
        break;
    case WIKI_LICENSE:
        conversion->data.license = (struct license){key, to_count(record->license.count)};
        break;
    case WIKI_ACCOUNTING:
        convert_accounting(conversion, &record->accounting);
        break;
    case WIKI_ASSOCIATION:
        convert_association(conversion, key, &record->association);
        break;
    case WIKI_QOS:
        convert_qos(conversion, key, &record->qos);
        break;
    case WIKI_USER:
        convert_user(conversion, key, &record->user);
        break;
    default:
        convert_job(conversion, key, &record->job);
    }
}
