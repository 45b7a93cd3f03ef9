#include "wiki/codec/wire_fields.h"

#include <ctype.h>
#include <string.h>

#include <wikisched/base/private_data.h>

enum {
    MOST_DIGITS = 18
};

/* Each list is in the order of its enum. */
const char *const refusal_names[] = {"job", "passing", "node", "state", "unsure", "limit", NULL};
static const char *const cluster_flags[] = {"readonly",     "wholenodes", "nomemory", "bytasks",
                                            "topooptional", "fillscores", NULL};
static const char *const private_data_words[] = {PRIVATE_DATA_WORDS, NULL};
static const char *const node_states[] = {"idle", "running", "completing", "drained",
                                          "down", "unknown", NULL};
static const char *const node_flags[] = {"load", "asleep", "waking", NULL};
static const char *const partition_flags[] = {"down", "exclusive",     "default", "hidden",
                                              "lln",  "oversubscribe", NULL};
static const char *const reservation_flags[] = {"flexible", "keepstime", "magnetic",
                                                "maint",    "overlap",   NULL};
static const char *const repetitions[] = {"never",   "hourly", "daily", "weekday",
                                          "weekend", "weekly", NULL};
static const char *const job_states[] = {"pending",   "running", "suspended", "completing",
                                         "completed", "removed", NULL};
#define FLAG_WORD(name, wire, ...) wire,
static const char *const job_flags[] = {
    "interactive", "requeueable",   "userhold",
    "adminhold",   "dependency",    "dependencynever",
    "blocked",     "schedulerhold", REQUEST_FLAGS(FLAG_WORD) NULL};
#define SECOND_WORD(constant, word) word,
static const char *const accounting_flags[] = {ACCOUNTING_FLAGS(SECOND_WORD) NULL};
static const char *const association_flags[] = {"default", "parentshares", NULL};
static const char *const qos_flags[] = {SLURM_QOS_FLAGS(SECOND_WORD) NULL};
static const char *const qos_modes[] = {"cluster", "off", "cancel", "requeue", "suspend", NULL};
static const char *const exemptions[] = {LIMIT_EXEMPTIONS(SECOND_WORD) NULL};
static const char *const admin_levels[] = {"none", "operator", "administrator", NULL};
static const char *const start_flags[] = {"backfill", "slurmspreads", NULL};
static const char *const question_flags[] = {"unfit", NULL};
static const char *const answer_kinds[] = {"failed", "now", "whenidle", "unfit", "never", NULL};
static const char *const hold_owners[] = {"none", "user", "admin", NULL};

#define AT(member) offsetof(struct wiki_record, member)

static const struct wire_field cluster_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(cluster.flags), cluster_flags},
    {"VERSION", FIELD_TEXT, AT(cluster.slurm_version), NULL},
    {"PROBLEM", FIELD_TEXT, AT(cluster.problem), NULL},
    {"CONTROLLERS", FIELD_TEXT, AT(cluster.controllers), NULL},
    {"PRIVATE", FIELD_FLAGS, AT(cluster.private_data), private_data_words},
    {"SLURMUID", FIELD_NUMBER, AT(cluster.slurm_uid), NULL},
    {"SETTINGS", FIELD_TEXT, AT(cluster.settings), NULL},
    {"BLOCKNODES", FIELD_NUMBER, AT(cluster.block_nodes), NULL},
#define X(member, wire) {wire, FIELD_NUMBER, AT(cluster.policy.member), NULL},
    SLURM_POLICY_NUMBERS(X)
#undef X
};

static const struct wire_field node_fields[] = {
    {"STATE", FIELD_CHOICE, AT(node.state), node_states},
    {"FLAGS", FIELD_FLAGS, AT(node.flags), node_flags},
    {"INDEX", FIELD_NUMBER, AT(node.index), NULL},
    {"LOAD", FIELD_NUMBER, AT(node.load_percent), NULL},
    {"CPUS", FIELD_NUMBER, AT(node.cpus), NULL},
    {"THREADS", FIELD_NUMBER, AT(node.threads_per_core), NULL},
    {"MEMORY", FIELD_NUMBER, AT(node.memory_mb), NULL},
    {"DISK", FIELD_NUMBER, AT(node.disk_mb), NULL},
    {"REASON", FIELD_TEXT, AT(node.reason), NULL},
    {"FEATURES", FIELD_TEXT, AT(node.features), NULL},
    {"GRES", FIELD_TEXT, AT(node.gres), NULL},
    {"ARCH", FIELD_TEXT, AT(node.arch), NULL},
    {"OS", FIELD_TEXT, AT(node.os), NULL},
    {"SOCKETS", FIELD_NUMBER, AT(node.sockets), NULL},
    {"CORES", FIELD_NUMBER, AT(node.cores_per_socket), NULL},
    {"HWTHREADS", FIELD_NUMBER, AT(node.hardware_threads), NULL},
    {"GRESSOCKETS", FIELD_TEXT, AT(node.gres_sockets), NULL},
    {"WEIGHT", FIELD_NUMBER, AT(node.weight), NULL},
    {"BOOTTIME", FIELD_NUMBER, AT(node.boot_seconds), NULL},
    {"SWITCHES", FIELD_TEXT, AT(node.switches), NULL},
    {NULL, FIELD_TEXT, AT(node.partitions), NULL},
};

static const struct wire_field partition_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(partition.flags), partition_flags},
    {"MAXTIME", FIELD_NUMBER, AT(partition.max_seconds), NULL},
    {"MINNODES", FIELD_NUMBER, AT(partition.min_nodes), NULL},
    {"MAXNODES", FIELD_NUMBER, AT(partition.max_nodes), NULL},
    {"MAXCPUSPERNODE", FIELD_NUMBER, AT(partition.max_cpus_per_node), NULL},
    {"QOS", FIELD_TEXT, AT(partition.qos), NULL},
    {"BILLING", FIELD_TEXT, AT(partition.billing_weights), NULL},
    {"ALLOWACCOUNTS", FIELD_TEXT, AT(partition.allow_accounts), NULL},
    {"DENYACCOUNTS", FIELD_TEXT, AT(partition.deny_accounts), NULL},
    {"ALLOWQOS", FIELD_TEXT, AT(partition.allow_qos), NULL},
    {"DENYQOS", FIELD_TEXT, AT(partition.deny_qos), NULL},
    {"TIER", FIELD_NUMBER, AT(partition.tier), NULL},
    {"PREEMPTMODE", FIELD_NUMBER, AT(partition.preempt_mode), NULL},
    {"DEFAULTTIME", FIELD_NUMBER, AT(partition.default_seconds), NULL},
    {"DEFMEMPERCPU", FIELD_NUMBER, AT(partition.default_memory_per_cpu_mb), NULL},
    {"DEFMEMPERNODE", FIELD_NUMBER, AT(partition.default_memory_per_node_mb), NULL},
    {"ALLOWGROUPS", FIELD_TEXT, AT(partition.allow_groups), NULL},
    {"DEFCPUPERGPU", FIELD_NUMBER, AT(partition.default_cpus_per_gpu), NULL},
    {"DEFMEMPERGPU", FIELD_NUMBER, AT(partition.default_memory_per_gpu_mb), NULL},
    {"JOBSPERCPU", FIELD_NUMBER, AT(partition.jobs_per_cpu), NULL},
    {"NODES", FIELD_TEXT, AT(partition.nodes), NULL},
};

static const struct wire_field reservation_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(reservation.flags), reservation_flags},
    {"START", FIELD_NUMBER, AT(reservation.start_time), NULL},
    {"END", FIELD_NUMBER, AT(reservation.end_time), NULL},
    {"LICENSES", FIELD_TEXT, AT(reservation.licenses), NULL},
    {"USERS", FIELD_TEXT, AT(reservation.users), NULL},
    {"GROUPS", FIELD_TEXT, AT(reservation.groups), NULL},
    {"ACCOUNTS", FIELD_TEXT, AT(reservation.accounts), NULL},
    {"PARTITIONS", FIELD_TEXT, AT(reservation.partitions), NULL},
    {"QOS", FIELD_TEXT, AT(reservation.qos), NULL},
    {"REPEAT", FIELD_CHOICE, AT(reservation.repetition), repetitions},
    {"MAXSTARTDELAY", FIELD_NUMBER, AT(reservation.max_start_delay), NULL},
    {"SHARE", FIELD_SHARES, AT(reservation.shares), NULL},
};

static const struct wire_field license_fields[] = {
    {"COUNT", FIELD_NUMBER, AT(license.count), NULL},
};

static const struct wire_field accounting_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(accounting.flags), accounting_flags},
    {"TRES", FIELD_TEXT, AT(accounting.tres), NULL},
    {"COUNTED", FIELD_NUMBER, AT(accounting.counted_until), NULL},
};

static const struct wire_field association_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(association.flags), association_flags},
    {"PARENT", FIELD_NUMBER, AT(association.parent_id), NULL},
    {"ACCOUNT", FIELD_TEXT, AT(association.account), NULL},
    {"USER", FIELD_TEXT, AT(association.user), NULL},
    {"PARTITION", FIELD_TEXT, AT(association.partition), NULL},
    {"DEFAULTQOS", FIELD_TEXT, AT(association.default_qos), NULL},
    {"SHARES", FIELD_NUMBER, AT(association.shares), NULL},
    {"USAGE", FIELD_NUMBER, AT(association.raw_usage), NULL},
    {"MINPRIORITY", FIELD_NUMBER, AT(association.min_priority), NULL},
    {"NORMSHARES", FIELD_NUMBER, AT(association.normalized_shares), NULL},
    {"EFFECTIVEUSAGE", FIELD_NUMBER, AT(association.effective_usage), NULL},
    {"FAIRSHARE", FIELD_NUMBER, AT(association.fairshare), NULL},
    {"LIMITS", FIELD_TEXT, AT(association.limits), NULL},
    {"USED", FIELD_TEXT, AT(association.used), NULL},
};

static const struct wire_field qos_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(qos.flags), qos_flags},
    {"PRIORITY", FIELD_NUMBER, AT(qos.priority), NULL},
    {"MINPRIORITY", FIELD_NUMBER, AT(qos.min_priority), NULL},
    {"PREEMPT", FIELD_TEXT, AT(qos.preempts), NULL},
    {"PREEMPTMODE", FIELD_CHOICE, AT(qos.preempt_mode), qos_modes},
    {"GRACE", FIELD_NUMBER, AT(qos.grace_seconds), NULL},
    {"EXEMPT", FIELD_NUMBER, AT(qos.exempt_seconds), NULL},
    {"USAGEFACTOR", FIELD_NUMBER, AT(qos.usage_factor), NULL},
    {"LIMITFACTOR", FIELD_NUMBER, AT(qos.limit_factor), NULL},
    {"THRESHOLD", FIELD_NUMBER, AT(qos.usage_threshold), NULL},
    {"LIMITS", FIELD_TEXT, AT(qos.limits), NULL},
    {"USED", FIELD_TEXT, AT(qos.used), NULL},
};

static const struct wire_field user_fields[] = {
    {"ADMIN", FIELD_CHOICE, AT(user.admin_level), admin_levels},
    {"COORDINATES", FIELD_TEXT, AT(user.coordinates), NULL},
};

/* clang-format off */
static const struct wire_field job_fields[] = {
    {"STATE", FIELD_CHOICE, AT(job.state), job_states},
    {"FLAGS", FIELD_FLAGS, AT(job.flags), job_flags},
    {"REASON", FIELD_TEXT, AT(job.reason), NULL},
    {"EXITCODE", FIELD_NUMBER, AT(job.exit_code), NULL},
    {"RESTARTS", FIELD_NUMBER, AT(job.restart_count), NULL},
    {"ARRAY", FIELD_NUMBER, AT(job.array_number), NULL},
    {"ARRAYTASKS", FIELD_TEXT, AT(job.array_tasks), NULL},
    {"THROTTLE", FIELD_NUMBER, AT(job.array_throttle), NULL},
    {"HETJOB", FIELD_NUMBER, AT(job.het_leader), NULL},
    {"HETSIZE", FIELD_NUMBER, AT(job.het_size), NULL},
    {"HETOFFSET", FIELD_NUMBER, AT(job.het_offset), NULL},
    {"REQUESTKEY", FIELD_NUMBER, AT(job.request_key), NULL},
    {"NAME", FIELD_TEXT, AT(job.name), NULL},
    {"USER", FIELD_TEXT, AT(job.user), NULL},
    {"GROUP", FIELD_TEXT, AT(job.group), NULL},
    {"ACCOUNT", FIELD_TEXT, AT(job.account), NULL},
    {"QOS", FIELD_TEXT, AT(job.qos), NULL},
    {"ASSOC", FIELD_NUMBER, AT(job.association), NULL},
    {"EXEMPT", FIELD_FLAGS, AT(job.exemptions), exemptions},
    {"GROUPS", FIELD_TEXT, AT(job.allowed_groups), NULL},
    {"TRES", FIELD_TEXT, AT(job.allocated_tres), NULL},
    {"DEPEND", FIELD_TEXT, AT(job.dependency), NULL},
    {"NICE", FIELD_NUMBER, AT(job.nice), NULL},
    {"PRIORITY", FIELD_NUMBER, AT(job.priority), NULL},
    {"PRIORITIES", FIELD_TEXT, AT(job.partition_priorities), NULL},
#define X(member, wire) {wire, FIELD_NUMBER, AT(job.factors[SLURM_FACTOR_##member]), NULL},
    SLURM_FACTORS(X)
#undef X
#define X(member, wire, ...) {wire, FIELD_NUMBER, AT(job.member), NULL},
    REQUEST_NUMBERS(X)
#undef X
#define X(member, wire, ...) {wire, FIELD_TEXT, AT(job.member), NULL},
    REQUEST_TEXTS(X)
#undef X
    {"LIMIT", FIELD_NUMBER, AT(job.limit_seconds), NULL},
    {"MINLIMIT", FIELD_NUMBER, AT(job.min_limit_seconds), NULL},
    {"DEADLINE", FIELD_NUMBER, AT(job.deadline_time), NULL},
    {"YIELD", FIELD_NUMBER, AT(job.yield_seconds), NULL},
    {"SUBMIT", FIELD_NUMBER, AT(job.submit_time), NULL},
    {"BEGIN", FIELD_NUMBER, AT(job.begin_time), NULL},
    {"START", FIELD_NUMBER, AT(job.start_time), NULL},
    {"END", FIELD_NUMBER, AT(job.end_time), NULL},
    {"SUSPEND", FIELD_NUMBER, AT(job.suspend_time), NULL},
    {"SUSPENDED", FIELD_NUMBER, AT(job.suspended_seconds), NULL},
    {"PREEMPTABLE", FIELD_NUMBER, AT(job.preemptable_time), NULL},
    {"GRACEEND", FIELD_NUMBER, AT(job.grace_end_time), NULL},
    {"SHARE", FIELD_SHARES, AT(job.shares), NULL},
    {NULL, FIELD_TEXT, AT(job.directory), NULL},
    {NULL, FIELD_TEXT, AT(job.comment), NULL},
    {NULL, FIELD_TEXT, AT(job.wckey), NULL},
    {NULL, FIELD_TEXT, AT(job.submit_host), NULL},
};
/* clang-format on */

static const struct wire_field start_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(start.flags), start_flags},
    {"PARTITION", FIELD_TEXT, AT(start.partition), NULL},
    {"LIMIT", FIELD_NUMBER, AT(start.limit_seconds), NULL},
    {"LICENSE", FIELD_TEXT, AT(start.license), NULL},
    {"SHARE", FIELD_SHARES, AT(start.shares), NULL},
    {"COMPONENTS", FIELD_TEXT, AT(start.components), NULL},
};

static const struct wire_field question_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(question.flags), question_flags},
    {"PARTITION", FIELD_TEXT, AT(question.partition), NULL},
    {"CHOICES", FIELD_NUMBER, AT(question.choices), NULL},
    {"FREE", FIELD_TEXT, AT(question.free_nodes), NULL},
    {"UP", FIELD_TEXT, AT(question.up_nodes), NULL},
    {"DOWN", FIELD_TEXT, AT(question.down_nodes), NULL},
};

static const struct wire_field answer_fields[] = {
    {"KIND", FIELD_CHOICE, AT(answer.kind), answer_kinds},
    {"SHARE", FIELD_SHARES, AT(answer.shares), NULL},
    {"VICTIMS", FIELD_TEXT, AT(answer.victims), NULL},
};

static const struct wire_field result_fields[] = {
    {"SC", FIELD_NUMBER, AT(result.status), NULL},
    {"KIND", FIELD_CHOICE, AT(result.refusal), refusal_names},
    {"RESPONSE", FIELD_TEXT, AT(result.text), NULL},
    {"NODES", FIELD_TEXT, AT(result.nodes), NULL},
    {"NOROOM", FIELD_NUMBER, AT(result.no_room), NULL},
};

static const struct wire_field note_fields[] = {
    {"REASON", FIELD_TEXT, AT(note.reason), NULL},
    {"START", FIELD_NUMBER, AT(note.start_time), NULL},
    {"SLURMREASON", FIELD_TEXT, AT(note.slurm_reason), NULL},
    {"NODES", FIELD_TEXT, AT(note.nodes), NULL},
};

static const char *const preemption_flags[] = {"byslurm", NULL};
static const struct wire_field preemption_fields[] = {
    {"FLAGS", FIELD_FLAGS, AT(preemption.flags), preemption_flags},
    {"PARTITION", FIELD_TEXT, AT(preemption.partition), NULL},
    {"SHARE", FIELD_SHARES, AT(preemption.shares), NULL},
    {"VICTIMS", FIELD_TEXT, AT(preemption.victims), NULL},
    {"LIMIT", FIELD_NUMBER, AT(preemption.limit_seconds), NULL},
    {"COMPONENTS", FIELD_TEXT, AT(preemption.components), NULL},
};

static const struct wire_field hold_fields[] = {
    {"OWNER", FIELD_CHOICE, AT(hold.owner), hold_owners},
};

static const struct wire_field scheduler_fields[] = {
    {"UNSAFE", FIELD_TEXT, AT(scheduler.unsafe), NULL},
    {"VICTIMS", FIELD_TEXT, AT(scheduler.victims), NULL},
};

const struct wire_layout layouts[WIKI_KINDS] = {
    [WIKI_CLUSTER] = {"cluster", cluster_fields, COUNT_OF(cluster_fields)},
    [WIKI_NODE] = {"node", node_fields, COUNT_OF(node_fields)},
    [WIKI_PARTITION] = {"partition", partition_fields, COUNT_OF(partition_fields)},
    [WIKI_RESERVATION] = {"reservation", reservation_fields, COUNT_OF(reservation_fields)},
    [WIKI_LICENSE] = {"license", license_fields, COUNT_OF(license_fields)},
    [WIKI_ACCOUNTING] = {"accounting", accounting_fields, COUNT_OF(accounting_fields)},
    [WIKI_ASSOCIATION] = {"association", association_fields, COUNT_OF(association_fields)},
    [WIKI_QOS] = {"qos", qos_fields, COUNT_OF(qos_fields)},
    [WIKI_USER] = {"user", user_fields, COUNT_OF(user_fields)},
    [WIKI_JOB] = {"job", job_fields, COUNT_OF(job_fields)},
    [WIKI_START] = {"start", start_fields, COUNT_OF(start_fields)},
    [WIKI_RESULT] = {"result", result_fields, COUNT_OF(result_fields)},
    [WIKI_NOTE] = {"note", note_fields, COUNT_OF(note_fields)},
    [WIKI_HOLD] = {"hold", hold_fields, COUNT_OF(hold_fields)},
    [WIKI_PREEMPTION] = {"preemption", preemption_fields, COUNT_OF(preemption_fields)},
    [WIKI_SCHEDULER] = {"scheduler", scheduler_fields, COUNT_OF(scheduler_fields)},
    [WIKI_QUESTION] = {"question", question_fields, COUNT_OF(question_fields)},
    [WIKI_ANSWER] = {"answer", answer_fields, COUNT_OF(answer_fields)},
};

struct wiki_record record_blank(enum wiki_kind kind)
{
    struct wiki_record record;
    memset(&record, 0, sizeof record); /* an initialiser would zero only the union's first member */
    record.kind = kind;
    record.key = "";
    const struct wire_layout *layout = &layouts[kind];
    for (size_t i = 0; i < layout->count; i++)
        if (layout->fields[i].type == FIELD_TEXT)
            *(const char **)((char *)&record + layout->fields[i].offset) = "";
    return record;
}

bool number_parse(const char *text, int64_t *number)
{
    bool negative = *text == '-';
    const char *digits = text + negative;
    int64_t size = 0;
    size_t length = 0;
    for (; length < MOST_DIGITS && isdigit((unsigned char)digits[length]); length++)
        size = size * 10 + (digits[length] - '0');
    if (length == 0 || digits[length])
        return false;
    *number = negative ? -size : size;
    return true;
}

int word_index(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], word) == 0)
            return i;
    return -1;
}
