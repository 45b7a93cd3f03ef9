#include "wikisched/dispatch/journal.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "wikisched/util/log_format.h"

enum {
    /* An older plan is not worth finishing; a new one is made instead. */
    OLDEST_ENTRY_SECONDS = 10 * 60,
};

static char *encode(const struct operation *operation)
{
    json_t *nodes = json_array(), *shares = json_array(), *victims = json_array();
    for (uint32_t i = 0; i < operation->node_count; i++)
        json_array_append_new(
            nodes, json_string(names_text(operation->daemon->node_names, operation->nodes[i])));
    for (uint32_t i = 0; i < operation->share_count; i++) {
        const struct node_share *share = &operation->shares[i];
        json_array_append_new(shares,
                              json_pack("[III]", (json_int_t)share->tasks, (json_int_t)share->cpus,
                                        (json_int_t)share->memory_mb));
    }
    for (uint32_t i = 0; i < operation->victim_count; i++) {
        const struct victim *victim = &operation->victims[i];
        json_array_append_new(victims, json_pack("[sIs]", job_id_text(victim->job).text,
                                                 (json_int_t)victim->start_time,
                                                 format_preemption(victim->method).verb));
    }
    char *words = printable_copy(operation->words);
    json_t *steps = json_pack("{sb ss ss ss so so so}", "by_slurm", operation->by_slurm, "user",
                              operation_record(operation)->user, "partition", operation->partition,
                              "words", words, "nodes", nodes, "shares", shares, "victims", victims);
    if (operation->slurm_chose)
        json_object_set_new(steps, "slurm_chose", json_true());
    if (operation->limit_seconds)
        json_object_set_new(steps, "limit_seconds", json_integer(operation->limit_seconds));
    char *text = json_dumps(steps, JSON_COMPACT);
    json_decref(steps);
    free(words);
    return text ? text : xstrdup("{}");
}

bool journal_write(struct operation *operation)
{
    struct daemon *daemon = operation->daemon;
    struct journal_entry entry = {(int64_t)operation->job, clock_wall(), encode(operation)};
    store_begin(daemon->store, SURVIVES_POWER_LOSS);
    store_put_journal(daemon->store, &entry);
    for (uint32_t i = 0; i < operation->victim_count; i++) {
        if (operation->victims[i].method != PREEMPT_SUSPEND)
            continue;
        struct job_record *record = job_records_find(&daemon->records, operation->victims[i].job);
        suspension_apply(&daemon->records, record, SUSPENSION_SENDING, entry.time);
        job_record_ext_mut(record)->saved.preemptor = entry.job;
        job_record_put(record, daemon->store);
    }
    operation->journalled = store_commit(daemon->store);
    free(entry.steps);
    return operation->journalled;
}

/* An entry that outlives its operation does no harm: recovery checks it against Slurm. */
static void erase(struct store *store, job_id job)
{
    store_begin(store, SURVIVES_CRASH);
    store_delete_journal(store, job);
    store_commit(store);
}

void journal_erase(struct operation *operation)
{
    if (operation->journalled)
        erase(operation->daemon->store, operation->job);
    operation->journalled = false;
}

static bool decode_method(const char *verb, enum preempt_policy *method)
{
    for (*method = 0; verb && *method <= PREEMPT_CANCEL; (*method)++)
        if (strcmp(verb, format_preemption(*method).verb) == 0)
            return true;
    return false;
}

/* Release 0.1 wrote one method for all the victims. */
static bool decode_lists(struct operation *operation, json_t *nodes, json_t *shares,
                         json_t *victims, const char *common_verb)
{
    size_t i;
    json_t *item;
    json_array_foreach(nodes, i, item)
    {
        name_id node = names_intern(operation->daemon->node_names, json_string_value(item));
        *APPEND(operation->nodes, operation->node_count) = node;
    }
    json_array_foreach(shares, i, item)
    {
        json_int_t tasks, cpus, memory_mb;
        if (json_unpack(item, "[III]", &tasks, &cpus, &memory_mb) != 0)
            return false;
        *APPEND(operation->shares, operation->share_count) = (struct node_share){
            .tasks = (uint32_t)tasks, .cpus = (uint32_t)cpus, .memory_mb = (uint32_t)memory_mb};
    }
    json_array_foreach(victims, i, item)
    {
        const char *id;
        json_int_t start_time;
        enum preempt_policy method;
        const char *verb = common_verb ? common_verb : json_string_value(json_array_get(item, 2));
        if (json_unpack(item, "[sI]", &id, &start_time) != 0 || !decode_method(verb, &method))
            return false;
        *APPEND(operation->victims, operation->victim_count) =
            (struct victim){.job = job_id_parse(id), .start_time = start_time, .method = method};
    }
    return operation->victim_count && operation->share_count &&
           operation->share_count <= operation->node_count;
}

static bool take_up(struct daemon *daemon, job_id job, json_t *steps)
{
    const char *method = NULL, *user, *partition, *words;
    json_t *nodes, *shares, *victims;
    if (json_unpack(steps, "{s?s ss ss ss so so so}", "method", &method, "user", &user, "partition",
                    &partition, "words", &words, "nodes", &nodes, "shares", &shares, "victims",
                    &victims) != 0)
        return false;
    struct operation *operation =
        operation_create(daemon, ACTION_START, job_records_get(&daemon->records, job, user));
    operation->phase = PHASE_WATCHING;
    operation->partition = xstrdup(partition);
    operation->words = xstrdup(words);
    operation->limit_seconds = json_integer_value(json_object_get(steps, "limit_seconds"));
    operation->by_slurm = json_is_true(json_object_get(steps, "by_slurm"));
    operation->slurm_chose = json_is_true(json_object_get(steps, "slurm_chose"));
    operation->journalled = decode_lists(operation, nodes, shares, victims, method);
    if (operation->journalled)
        return true;
    operation_abandon(operation);
    return false;
}

struct recovery {
    struct daemon *daemon;
    job_id *dropped;
    uint32_t dropped_count;
};

static void recover_one(void *context, const struct journal_entry *entry)
{
    struct recovery *recovery = context;
    job_id job = (job_id)entry->job;
    int64_t now = clock_wall();
    bool recent = entry->time <= now && entry->time >= now - OLDEST_ENTRY_SECONDS;
    json_t *steps = json_loads(entry->steps, 0, NULL);
    if (recent && take_up(recovery->daemon, job, steps))
        log_info(
            "the preemption for job %s was not finished when wikisched stopped, and continues now",
            job_id_text(job).text);
    else
        *APPEND(recovery->dropped, recovery->dropped_count) = job;
    json_decref(steps);
}

void journal_recover(struct daemon *daemon)
{
    struct recovery recovery = {.daemon = daemon};
    store_each_journal(daemon->store, recover_one, &recovery);
    for (uint32_t i = 0; i < recovery.dropped_count && !store_error(daemon->store); i++) {
        log_info("the preemption for job %s was not finished when wikisched stopped, and will be "
                 "planned again",
                 job_id_text(recovery.dropped[i]).text);
        erase(daemon->store, recovery.dropped[i]);
    }
    free(recovery.dropped);
}
