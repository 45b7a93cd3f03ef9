/* Keys and words are part of the format: add to them, and never rename one. */
#include "replay/json_layouts.h"

#define WORDS(...)                                                                                 \
    .words = (const char *const[])                                                                 \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define KEYED(name, member, kind)                                                                  \
    .key = (name), .type = FIELD_##kind, .offset = offsetof(OWNER, member)
#define PLAIN(member, kind) KEYED(#member, member, kind)
#define LIST(name, member, count, items)                                                           \
    KEYED(name, member, LIST), .layout = &(items), .count_offset = offsetof(OWNER, count)
#define LAYOUT(name, fields)                                                                       \
    {                                                                                              \
        name, sizeof(OWNER), fields, COUNT_OF(fields)                                              \
    }

static const char *const credential_words[] = {"user", "group", "account", "class", "qos", NULL};

static const char *const reason_words[] = {
#define X(constant, name, group, summary) name,
    REASON_TABLE(X)
#undef X
        NULL,
};

static const char *const decision_words[] = {"none",   "wait",    "promise", "start",
                                             "resume", "preempt", NULL};

const char *replay_decision_name(enum decision_kind decision_kind)
{
    return decision_words[decision_kind];
}

#define OWNER struct slurm_policy
#define POLICY_FIELD(member, wire) {PLAIN(member, TIME)},
static const struct json_field slurm_policy_fields[] = {SLURM_POLICY_NUMBERS(POLICY_FIELD)};
static const struct json_layout slurm_policy_layout = LAYOUT("slurm", slurm_policy_fields);
#undef OWNER

#define OWNER struct saved_heading
static const struct json_field heading_fields[] = {
    {PLAIN(now, TIME)},
    {KEYED("needs_fences", srun_deals_tasks, BOOL)},
    {.key = "allocates_by_tasks", .type = FIELD_RETIRED},
    {PLAIN(whole_nodes, BOOL)},
    {PLAIN(fills_cores, BOOL)},
    {PLAIN(topology_optional, BOOL)},
    {PLAIN(block_nodes, U32)},
    {PLAIN(total_usage, REAL)},
    {KEYED("longest_recent_wait", waits.longest_seconds, TIME)},
    {KEYED("config", config_text, TEXT)},
    {PLAIN(slurm, OBJECT), .layout = &slurm_policy_layout},
};
const struct json_layout heading_layout = LAYOUT("pass", heading_fields);
#undef OWNER

#define OWNER struct node
static const struct json_field node_fields[] = {
    {PLAIN(name, NAME)},
    {PLAIN(state, ENUM), WORDS("up", "completing", "drained", "down")},
    {PLAIN(state_reason, NAME)},
    {PLAIN(cpus, U32)},
    {PLAIN(threads_per_core, U32)},
    {PLAIN(memory_mb, U32)},
    {PLAIN(disk_mb, U32)},
    {PLAIN(load_percent, I32)},
    {PLAIN(features, NAME)},
    {PLAIN(gres, NAME)},
    {PLAIN(sockets, U32)},
    {PLAIN(cores_per_socket, U32)},
    {PLAIN(hardware_threads, U32)},
    {PLAIN(gres_sockets, NAME)},
    {PLAIN(weight, U32)},
    {PLAIN(power, ENUM), WORDS("on", "waking", "asleep")},
    {PLAIN(boot_seconds, U32)},
    {PLAIN(switches, NAME)},
};
const struct json_layout node_layout = LAYOUT("node", node_fields);
#undef OWNER

#define OWNER uint32_t
static const struct json_field node_index_fields[] = {{.type = FIELD_NODE}};
static const struct json_layout node_index_layout = LAYOUT("node", node_index_fields);
#undef OWNER

#define OWNER struct partition
static const struct json_field partition_fields[] = {
    {PLAIN(name, NAME)},
    {PLAIN(down, BOOL)},
    {PLAIN(exclusive, BOOL)},
    {PLAIN(hidden, BOOL)},
    {PLAIN(max_seconds, TIME)},
    {PLAIN(min_nodes, U32)},
    {PLAIN(max_nodes, U32)},
    {PLAIN(max_cpus_per_node, U32)},
    {PLAIN(qos, NAME)},
    {PLAIN(billing_weights, NAME)},
    {PLAIN(allow_groups, NAME)},
    {PLAIN(allow_accounts, NAME)},
    {PLAIN(deny_accounts, NAME)},
    {PLAIN(allow_qos, NAME)},
    {PLAIN(deny_qos, NAME)},
    {PLAIN(least_loaded, BOOL)},
    {PLAIN(forces_oversubscribe, BOOL)},
    {PLAIN(jobs_per_cpu, U32)},
    {PLAIN(default_cpus_per_gpu, U32)},
    {PLAIN(default_memory_per_gpu_mb, U32)},
    {PLAIN(tier, U32)},
    {PLAIN(preempt_mode, U32)},
    {PLAIN(is_default, BOOL)},
    {PLAIN(default_seconds, TIME)},
    {PLAIN(default_memory_per_cpu_mb, U32)},
    {PLAIN(default_memory_per_node_mb, U32)},
    {LIST("nodes", nodes, node_count, node_index_layout)},
};
const struct json_layout partition_layout = LAYOUT("partition", partition_fields);
#undef OWNER

#define OWNER struct license
static const struct json_field license_fields[] = {
    {PLAIN(name, NAME)},
    {PLAIN(count, U32)},
};
const struct json_layout license_layout = LAYOUT("license", license_fields);
#undef OWNER

#define SECOND_WORD(constant, word) word,
static const char *const accounting_words[] = {ACCOUNTING_FLAGS(SECOND_WORD) NULL};
static const char *const exemption_words[] = {LIMIT_EXEMPTIONS(SECOND_WORD) NULL};
static const char *const qos_words[] = {SLURM_QOS_FLAGS(SECOND_WORD) NULL};

#define OWNER struct accounting_settings
static const struct json_field accounting_fields[] = {
    {PLAIN(flags, FLAGS), .words = accounting_words},
    {PLAIN(tres, NAME)},
    {PLAIN(counted_until, TIME)},
};
const struct json_layout accounting_layout = LAYOUT("accounting", accounting_fields);
#undef OWNER

#define OWNER struct association
static const struct json_field association_fields[] = {
    {PLAIN(id, U32)},
    {PLAIN(parent_id, U32)},
    {PLAIN(account, NAME)},
    {PLAIN(user, NAME)},
    {PLAIN(partition, NAME)},
    {PLAIN(default_qos, NAME)},
    {PLAIN(is_default, BOOL)},
    {PLAIN(uses_parent_shares, BOOL)},
    {PLAIN(shares, U32)},
    {PLAIN(min_priority, U32)},
    {PLAIN(limits, NAME)},
    {PLAIN(used, NAME)},
    {PLAIN(normalized_shares, REAL)},
    {PLAIN(raw_usage, REAL)},
    {PLAIN(effective_usage, REAL)},
    {PLAIN(fairshare, REAL)},
};
const struct json_layout association_layout = LAYOUT("association", association_fields);
#undef OWNER

#define OWNER struct slurm_qos
static const struct json_field qos_fields[] = {
    {PLAIN(name, NAME)},
    {PLAIN(flags, FLAGS), .words = qos_words},
    {PLAIN(priority, U32)},
    {PLAIN(min_priority, U32)},
    {PLAIN(preempts, NAME)},
    {PLAIN(preempt_mode, ENUM), WORDS("cluster", "off", "cancel", "requeue", "suspend")},
    {PLAIN(grace_seconds, TIME)},
    {PLAIN(exempt_seconds, TIME)},
    {PLAIN(usage_factor, REAL)},
    {PLAIN(limit_factor, REAL)},
    {PLAIN(usage_threshold, REAL)},
    {PLAIN(limits, NAME)},
    {PLAIN(used, NAME)},
};
const struct json_layout qos_layout = LAYOUT("qos", qos_fields);
#undef OWNER

#define OWNER struct slurm_user
static const struct json_field user_fields[] = {
    {PLAIN(name, NAME)},
    {PLAIN(admin_level, ENUM), WORDS("none", "operator", "administrator")},
    {PLAIN(coordinates, NAME)},
};
const struct json_layout user_layout = LAYOUT("user", user_fields);
#undef OWNER

#define OWNER struct reservation_share
static const struct json_field reserved_share_fields[] = {
    {PLAIN(node, NODE)},
    {PLAIN(cpus, U32)},
    {PLAIN(memory_mb, U32)},
    {PLAIN(gres, NAME)},
};
static const struct json_layout reserved_share_layout = LAYOUT("share", reserved_share_fields);
#undef OWNER

#define OWNER struct reservation
static const struct json_field reservation_fields[] = {
    {PLAIN(name, NAME)},
    {PLAIN(origin, ENUM), WORDS("slurm", "standing", "admin")},
    {PLAIN(start_time, TIME)},
    {PLAIN(end_time, TIME)},
    {LIST("shares", shares, share_count, reserved_share_layout)},
    {PLAIN(licenses, NAME)},
    {KEYED("users", access[CRED_USER], NAME)},
    {KEYED("groups", access[CRED_GROUP], NAME)},
    {KEYED("accounts", access[CRED_ACCOUNT], NAME)},
    {KEYED("classes", access[CRED_CLASS], NAME)},
    {KEYED("qos", access[CRED_QOS], NAME)},
    {PLAIN(max_job_seconds, TIME)},
    {PLAIN(by_name, BOOL)},
    {PLAIN(flexible, BOOL)},
    {PLAIN(keeps_time, BOOL)},
    {PLAIN(magnetic, BOOL)},
    {PLAIN(maintenance, BOOL)},
    {PLAIN(rank, ENUM), WORDS("above_all", "below_maintenance", "below_all")},
    {PLAIN(max_start_delay, TIME)},
    {KEYED("slurm_users", slurm_access[CRED_USER], NAME)},
    {KEYED("slurm_groups", slurm_access[CRED_GROUP], NAME)},
    {KEYED("slurm_accounts", slurm_access[CRED_ACCOUNT], NAME)},
    {KEYED("slurm_partitions", slurm_access[CRED_CLASS], NAME)},
    {KEYED("slurm_qos", slurm_access[CRED_QOS], NAME)},
};
const struct json_layout reservation_layout = LAYOUT("reservation", reservation_fields);
#undef OWNER

#define OWNER struct usage
static const struct json_field usage_fields[] = {
    {PLAIN(kind, ENUM), .words = credential_words},
    {PLAIN(name, NAME)},
    {PLAIN(amount, REAL)},
};
const struct json_layout usage_layout = LAYOUT("usage", usage_fields);
#undef OWNER

#define OWNER struct request
#define NUMBER_FIELD(member, ...) {PLAIN(member, U32)},
#define TEXT_FIELD(member, ...) {PLAIN(member, NAME)},
#define FLAG_WORD(name, wire, key, option) key,
static const char *const request_flag_words[] = {REQUEST_FLAGS(FLAG_WORD) NULL};
static const struct json_field request_fields[] = {
    {PLAIN(flags, FLAGS), .words = request_flag_words, .retired_words = "slurm_order"},
    REQUEST_NUMBERS(NUMBER_FIELD) REQUEST_TEXTS(TEXT_FIELD)};
static const struct json_layout request_layout = LAYOUT("request", request_fields);
#undef OWNER

#define OWNER struct node_share
static const struct json_field share_fields[] = {
    {PLAIN(node, NODE)}, {PLAIN(tasks, U32)},  {PLAIN(cpus, U32)},     {PLAIN(memory_mb, U32)},
    {PLAIN(gres, NAME)}, {PLAIN(cores, NAME)}, {PLAIN(job_gres, U32)}, {PLAIN(gpu_sockets, NAME)},
};
static const struct json_layout share_layout = LAYOUT("share", share_fields);
#undef OWNER

#define OWNER struct slurm_choice
static const struct json_field choice_fields[] = {
    {PLAIN(for_now, BOOL)},
    {PLAIN(victims, NAME)},
    {LIST("map", map.shares, map.count, share_layout)},
};
static const struct json_layout choice_layout = LAYOUT("choice", choice_fields);
#undef OWNER

#define OWNER struct slurm_answer
static const struct json_field answer_fields[] = {
    {PLAIN(request_key, I64)},
    {PLAIN(partition, NAME)},
    {PLAIN(flags, FLAGS), WORDS("map_refused", "given", "never", "resting")},
    {PLAIN(excluded_nodes, NAME)},
    {PLAIN(refusal, NAME)},
    {LIST("choices", choices, choice_count, choice_layout)},
};
const struct json_layout answer_layout = LAYOUT("answer", answer_fields);
#undef OWNER

#define OWNER struct reason
static const struct json_field reason_fields[] = {
    {PLAIN(code, ENUM), .words = reason_words},
    {PLAIN(per_user, BOOL)},
    {PLAIN(soft, BOOL)},
    {KEYED("measure", limit_kind, ENUM),
     WORDS("jobs", "cpus", "nodes", "pe", "memory_mb", "cpu_seconds", "seconds")},
    {PLAIN(kind, ENUM), .words = credential_words},
    {PLAIN(name, TEXT)},
    {PLAIN(parameter, TEXT)},
    {PLAIN(tres, TEXT)},
    {PLAIN(member, TEXT)},
    {PLAIN(wanted, I64)},
    {PLAIN(used, I64)},
    {PLAIN(allowed, I64)},
    {PLAIN(time, TIME)},
    {PLAIN(other_job, JOB)},
};
static const struct json_layout reason_layout = LAYOUT("reason", reason_fields);
#undef OWNER

#define OWNER struct decision
static const struct json_field decision_fields[] = {
    {KEYED("verdict", kind, ENUM), .words = decision_words},
    {PLAIN(provisional, BOOL)},
    {PLAIN(position, U32)},
    {PLAIN(priority, REAL)},
    {PLAIN(time, TIME)},
    {LIST("map", map.shares, map.count, share_layout)},
    {PLAIN(partition, TEXT)},
    {PLAIN(limit_seconds, TIME)},
    {PLAIN(reason, OBJECT), .layout = &reason_layout},
};
static const struct json_layout decision_layout = LAYOUT("decision", decision_fields);
#undef OWNER

#define OWNER struct saved_job
#define JOB(member, kind) KEYED(#member, job.member, kind)
/* clang-format off */
static const struct json_field job_fields[] = {
    {JOB(id, JOB)},
    {JOB(slurm_number, U32)},
    {JOB(array_rest, U32)},
    {JOB(het_leader, U32)},
    {JOB(het_offset, U32)},
    {JOB(het_size, U32)},
    {JOB(state, ENUM), WORDS("pending", "running", "suspended", "completing", "finished")},
    {JOB(flags, FLAGS),
     WORDS("interactive", "requeueable", "preempted", "spared", "system_priority", "forced",
           "ignores_reservations", "suspend_failed", "preempting", "qos_granted")},
    {JOB(blocks, FLAGS),
     WORDS("user_hold", "admin_hold", "dependency", "dependency_never", "array_throttle", "slurm",
           "unreadable", "owner_hold", "system_hold", "batch_hold")},
    {JOB(name, NAME)},
    {JOB(user, NAME)},
    {JOB(group, NAME)},
    {JOB(account, NAME)},
    {JOB(association, U32)},
    {JOB(exemptions, FLAGS), .words = exemption_words},
    {JOB(slurm_qos, NAME)},
    {JOB(allowed_groups, NAME)},
    {JOB(allocated_tres, NAME)},
    {JOB(qos, NAME)},
    {JOB(dependency, NAME)},
    {JOB(block_text, NAME)},
    {JOB(nice, I32)},
    {JOB(exit_status, U32)},
    {JOB(may_be_requeued, BOOL)},
    {JOB(slurm_priority, U32)},
    {JOB(partition_priorities, NAME)},
    {JOB(preemptable_time, TIME)},
    {JOB(grace_end_time, TIME)},
    {JOB(request, OBJECT), .layout = &request_layout},
    {JOB(request_key, I64)},
    {JOB(limit_seconds, TIME)},
    {JOB(min_limit_seconds, TIME)},
    {JOB(deadline_time, TIME)},
    {JOB(yield_seconds, TIME)},
    {JOB(submit_time, TIME)},
    {JOB(begin_time, TIME)},
    {JOB(start_time, TIME)},
    {JOB(end_time, TIME)},
    {JOB(suspend_time, TIME)},
    {JOB(suspended_seconds, TIME)},
    {LIST("map", job.map.shares, job.map.count, share_layout)},
    {JOB(eligible_time, TIME)},
    {JOB(deferred_until, TIME)},
    {JOB(promised_time, TIME)},
    {JOB(promise_is_firm, BOOL)},
    {JOB(predicted_seconds, TIME)},
    {JOB(predicted_short_seconds, TIME)},
    {JOB(admin_priority, I32)},
    {JOB(bypass_count, U32)},
    {JOB(avoided_nodes, NAME)},
#define X(member, wire) {KEYED("slurm_factor_" #member, job.slurm_factors[SLURM_FACTOR_##member], I32)},
    SLURM_FACTORS(X)
#undef X
    {PLAIN(decision, OBJECT), .layout = &decision_layout},
};
/* clang-format on */
const struct json_layout job_layout = LAYOUT("job", job_fields);
#undef OWNER

#define OWNER struct saved_ending
static const struct json_field ending_fields[] = {{PLAIN(records_before, U32)}};
const struct json_layout ending_layout = LAYOUT("end", ending_fields);
#undef OWNER
