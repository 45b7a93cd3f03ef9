#include "wikibridge/slurm/jobs/job_table.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include <wikisched/base/slurm_ranges.h>
#include <wikisched/base/user_names.h>

#include "wikibridge/channel/channel.h"
#include "wikibridge/slurm/user_groups.h"

static struct user_names known_names = {.lifetime_seconds = 600};

static enum wiki_job_state job_state(uint32_t state)
{
    if (state & JOB_COMPLETING)
        return WIKI_JOB_COMPLETING;
    switch (state & JOB_STATE_BASE) {
    case JOB_PENDING:
        return WIKI_JOB_PENDING;
    case JOB_RUNNING:
        return WIKI_JOB_RUNNING;
    case JOB_SUSPENDED:
        return WIKI_JOB_SUSPENDED;
    case JOB_COMPLETE:
    case JOB_FAILED:
    case JOB_OOM:
        return WIKI_JOB_COMPLETED;
    default:
        return WIKI_JOB_REMOVED;
    }
}

/* Whether the reason keeps a job from starting on any node, and no other field shows it. The three
 * prefixes cover the limits of Slurm's accounting, and MaxMemPerLimit. */
static bool is_blocking_reason(uint32_t reason, const char *words)
{
    return reason == FAIL_ACCOUNT || reason == FAIL_QOS || reason == WAIT_ACCOUNT ||
           reason == WAIT_PART_CONFIG || reason == WAIT_BURST_BUFFER_RESOURCE ||
           reason == WAIT_BURST_BUFFER_STAGING || !strncmp(words, "QOS", 3) ||
           !strncmp(words, "Assoc", 5) || !strncmp(words, "Max", 3);
}

static void describe_blocks(const job_info_t *job, struct wiki_job *record)
{
    uint32_t reason = job->state_reason;
    const char *words = slurm_job_state_reason_string((enum job_state_reason)reason);
    const char *dependency = record->dependency;
    bool may_be_met = strchr(dependency, '?') && strstr(dependency, "(unfulfilled)");
    if (reason == WAIT_DEP_INVALID || (strstr(dependency, "(failed)") && !may_be_met))
        record->flags |= WIKI_JOB_DEPENDENCY_NEVER;
    else if (*dependency)
        record->flags |= WIKI_JOB_DEPENDENCY;

    if (!job->priority && strstr(or_empty(job->state_desc), SCHEDULER_HOLD_TEXT)) {
        record->flags |= WIKI_JOB_SCHEDULER_HOLD;
        record->reason = words;
    } else if (!job->priority) {
        record->flags |= reason == WAIT_HELD_USER ? WIKI_JOB_USER_HOLD : WIKI_JOB_ADMIN_HOLD;
        record->reason = words;
    } else if (is_blocking_reason(reason, words) && !slurm_reason_is_planned_limit(words)) {
        record->flags |= WIKI_JOB_BLOCKED;
        record->reason = words;
    }
}

static void describe_times(const job_info_t *job, struct wiki_job *record)
{
    record->limit_seconds = given32(job->time_limit) * INT64_C(60);
    if (record->state == WIKI_JOB_PENDING) {
        record->deadline_time = job->deadline == NO_VAL ? 0 : job->deadline;
        record->min_limit_seconds = given32(job->time_min) * INT64_C(60);
        /* With a deadline and no limit, a job gets the time that is left. */
        if (record->deadline_time && !record->limit_seconds && !record->min_limit_seconds)
            record->min_limit_seconds = 60;
    }
    record->submit_time = job->submit_time;
    record->begin_time = job->eligible_time > job->submit_time ? job->eligible_time : 0;
    if (record->state == WIKI_JOB_PENDING)
        return;
    if (record->state >= WIKI_JOB_COMPLETING)
        record->end_time = job->end_time;
    /* A job that was cancelled while it waited has a start time, but had no nodes. */
    if (record->state > WIKI_JOB_COMPLETING && !*or_empty(job->nodes))
        return;
    record->start_time = job->start_time;
    if (record->state == WIKI_JOB_RUNNING && job->preemptable_time > job->start_time)
        record->preemptable_time = job->preemptable_time;
    if (record->state == WIKI_JOB_RUNNING && job->preempt_time)
        record->grace_end_time = job->end_time;
    /* suspend_time is that of the last suspension or resumption. */
    if (job->suspend_time)
        record->suspended_seconds = MAX(job->suspend_time - job->start_time - job->pre_sus_time, 0);
    if (record->state == WIKI_JOB_SUSPENDED)
        record->suspend_time = job->suspend_time;
}

static void describe_identity(struct arena *arena, const job_info_t *job,
                              const struct job_entry *entry, struct wiki_job *record)
{
    const char *tasks = strchr(entry->id, '_');
    if (tasks) {
        record->array_number = job->array_job_id;
        record->array_tasks = tasks + 1;
        record->array_throttle = given32(job->array_max_tasks);
    }
    if (job->het_job_id) {
        record->het_leader = job->het_job_id;
        record->het_size = ranges_count(or_empty(job->het_job_id_set));
        record->het_offset = job->het_job_offset;
    }
    record->name = keep(arena, job->name);
    record->user = keep(arena, user_name_of(&known_names, job->user_id, time(NULL)));
    record->group = keep(arena, group_name_of(&known_names, job->group_id, time(NULL)));
    record->account = keep(arena, job->account);
    record->qos = keep(arena, job->qos);
    record->association = job->assoc_id;
    record->dependency = keep(arena, job->dependency);
    record->directory = keep(arena, job->work_dir);
    record->comment = keep(arena, job->comment);
    record->wckey = keep(arena, job->wckey);
    record->submit_host = job->batch_flag ? "" : keep(arena, job->alloc_node);
    record->flags |= !job->batch_flag ? WIKI_JOB_INTERACTIVE
                     : job->requeue   ? WIKI_JOB_REQUEUEABLE
                                      : 0;
}

static void describe(struct arena *arena, const job_info_t *job, const struct job_context *context,
                     struct job_entry *entry)
{
    char key[16];
    snprintf(key, sizeof key, "%u", entry->number);
    entry->record.kind = WIKI_JOB;
    entry->record.key = arena_strdup(arena, key);

    struct wiki_job *record = &entry->record.job;
    record->state = job_state(job->job_state);
    record->priority = record->state <= WIKI_JOB_SUSPENDED ? job->priority : 0;
    describe_identity(arena, job, entry, record);
    describe_request(arena, job, entry, context, record);
    describe_times(job, record);
    record->restart_count = job->restart_cnt;
    if (record->state == WIKI_JOB_PENDING) {
        describe_blocks(job, record);
        record->allowed_groups = keep(arena, user_groups_of(job->user_id, context->config));
        record->request_key = job_request_key(job, entry);
    } else if (record->state <= WIKI_JOB_COMPLETING) {
        record->shares = describe_shares(arena, job, record, context);
        if (context->config->has_slurmdbd)
            record->allocated_tres = keep(arena, job->tres_alloc_str);
    } else {
        record->reason = slurm_job_state_string(entry->state);
        record->exit_code = WIFSIGNALED(job->exit_code) ? 128 + WTERMSIG(job->exit_code)
                                                        : WEXITSTATUS(job->exit_code);
    }
}

static void put(struct job_table *table, struct job_entry *entry)
{
    struct job_entry *old;
    HASH_FIND(by_number, table->by_number, &entry->number, sizeof entry->number, old);
    if (old) {
        HASH_DELETE(by_number, table->by_number, old);
        if (old->name.task != NO_TASK)
            HASH_DELETE(by_name, table->by_name, old);
    }
    HASH_ADD(by_number, table->by_number, number, sizeof entry->number, entry);
    if (entry->name.task != NO_TASK)
        HASH_ADD(by_name, table->by_name, name, sizeof entry->name, entry);
}

struct job_table *job_table_create(void)
{
    return xcalloc(1, sizeof(struct job_table));
}

static void clear_indexes(struct job_table *table)
{
    HASH_CLEAR(by_number, table->by_number);
    HASH_CLEAR(by_name, table->by_name);
}

void job_table_destroy(struct job_table *table)
{
    while (table) {
        struct job_table *merged = table->merged;
        clear_indexes(table);
        arena_clear(&table->arena);
        free(table);
        table = merged;
    }
}

void job_table_add(struct job_table *table, job_info_msg_t *jobs, const struct job_context *context)
{
    table->updated = jobs->last_update;
    for (uint32_t i = 0; i < jobs->record_count; i++) {
        struct job_entry *entry = arena_alloc(&table->arena, 1, sizeof *entry);
        job_entry_read(&table->arena, &jobs->job_array[i], entry);
        describe(&table->arena, &jobs->job_array[i], context, entry);
        put(table, entry);
        job_message_drop_record(&jobs->job_array[i]);
    }
}

void job_table_merge(struct job_table *table, struct job_table *newer)
{
    struct job_entry *entry = newer->by_number;
    clear_indexes(newer);
    while (entry) {
        struct job_entry *next = entry->by_number.next;
        put(table, entry);
        entry = next;
    }
    newer->merged = table->merged;
    table->merged = newer;
}

const struct job_entry *job_table_find(const struct job_table *table, struct job_name name)
{
    struct job_entry *entry = NULL;
    if (name.task != NO_TASK)
        HASH_FIND(by_name, table->by_name, &name, sizeof name, entry);
    if (!entry)
        HASH_FIND(by_number, table->by_number, &name.number, sizeof name.number, entry);
    return entry && job_entry_covers(entry, name) ? entry : NULL;
}

size_t job_table_count(const struct job_table *table)
{
    return HASH_CNT(by_number, table->by_number);
}
