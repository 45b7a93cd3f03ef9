#include "wikisched/state/cycle.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>

/* The names that a job is found by. */
enum key_kind {
    KEY_NONE,
    KEY_ID,
    KEY_ARRAY,
    KEY_SLURM_NUMBER,
    KEY_STAND_IN, /* for the tasks of its array that are not listed */
    KEY_KINDS
};

struct whole_cycle {
    struct cycle cycle;
    uint32_t users;
    uint64_t poll;
    struct shared_config *config;
    /* A flat table, since one with an allocation per job would cost more than the plan. Each slot
     * is a job's index times KEY_KINDS, plus the kind of key. */
    uint32_t *slots;
    unsigned slot_bits;
    name_id *node_ids;
    uint32_t *node_places; /* by id: the index plus one */
    uint32_t node_place_count;
};

static const struct whole_cycle *whole(const struct cycle *cycle)
{
    return (const struct whole_cycle *)cycle;
}

struct shared_config *shared_config_create(struct config *config)
{
    struct shared_config *shared = xcalloc(1, sizeof *shared);
    *shared = (struct shared_config){config, 1};
    return shared;
}

void shared_config_release(struct shared_config *shared)
{
    if (!shared || --shared->users > 0)
        return;
    config_destroy(shared->config);
    free(shared);
}

/* The array's number in the low half alone, as in no job's id. */
static job_id stand_in_key(job_id id)
{
    return id >> 32;
}

static job_id key_of(const struct job *job, enum key_kind kind)
{
    if (kind == KEY_ID)
        return job->id;
    if (kind == KEY_STAND_IN)
        return stand_in_key(job->id);
    return kind == KEY_ARRAY ? job_array(job->id) : job_id_plain(job->slurm_number);
}

static const struct job *job_in(const struct whole_cycle *self, uint32_t slot)
{
    return &self->cycle.snapshot->jobs[slot / KEY_KINDS];
}

static uint32_t *slot_for(const struct whole_cycle *self, job_id key)
{
    size_t mask = ((size_t)1 << self->slot_bits) - 1;
    size_t at =
        (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - self->slot_bits));
    while (self->slots[at] &&
           key_of(job_in(self, self->slots[at]), self->slots[at] % KEY_KINDS) != key)
        at = (at + 1) & mask;
    return &self->slots[at];
}

static bool stands_better_for_array(const struct job *job, const struct job *other)
{
    if ((job->state == JOB_FINISHED) != (other->state == JOB_FINISHED))
        return other->state == JOB_FINISHED;
    return job->id < other->id;
}

static void index_job(struct whole_cycle *self, uint32_t index, enum key_kind kind)
{
    const struct job *job = &self->cycle.snapshot->jobs[index];
    uint32_t *slot = slot_for(self, key_of(job, kind));
    if (!*slot || kind == KEY_ID || stands_better_for_array(job, job_in(self, *slot)))
        *slot = index * KEY_KINDS + kind;
}

void cycle_take_snapshot(struct cycle *cycle, struct snapshot *snapshot)
{
    struct whole_cycle *self = (struct whole_cycle *)cycle;
    cycle->snapshot = snapshot;
    size_t keys = 1;
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        keys += job_is_task(snapshot->jobs[i].id) ? 3U + (snapshot->jobs[i].array_rest > 0) : 1;
    while (((size_t)1 << self->slot_bits) < 2 * keys)
        self->slot_bits++;
    self->slots = xcalloc((size_t)1 << self->slot_bits, sizeof *self->slots);

    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        index_job(self, i, KEY_ID);
        if (job_is_task(job->id))
            index_job(self, i, KEY_ARRAY);
        if (job_is_task(job->id) && job->slurm_number)
            index_job(self, i, KEY_SLURM_NUMBER);
        if (job_is_task(job->id) && job->array_rest)
            index_job(self, i, KEY_STAND_IN);
    }
}

void cycle_index_nodes(struct cycle *cycle, struct names *node_names)
{
    struct whole_cycle *self = (struct whole_cycle *)cycle;
    const struct snapshot *snapshot = self->cycle.snapshot;
    self->node_ids = xcalloc(snapshot->node_count, sizeof *self->node_ids);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        self->node_ids[i] =
            names_intern(node_names, snapshot_text(snapshot, snapshot->nodes[i].name));
    self->node_place_count = names_count(node_names);
    self->node_places = xcalloc(self->node_place_count, sizeof *self->node_places);
    for (uint32_t i = 0; i < snapshot->node_count; i++)
        self->node_places[self->node_ids[i]] = i + 1;
}

struct cycle *cycle_create(struct shared_config *config, uint64_t poll)
{
    struct whole_cycle *self = xcalloc(1, sizeof *self);
    self->cycle = (struct cycle){.config = config->config};
    self->users = 1;
    self->poll = poll;
    self->config = config;
    config->users++;
    return &self->cycle;
}

struct cycle *cycle_retain(struct cycle *cycle)
{
    ((struct whole_cycle *)cycle)->users++;
    return cycle;
}

void cycle_release(struct cycle *cycle)
{
    struct whole_cycle *self = (struct whole_cycle *)cycle;
    if (!self || --self->users > 0)
        return;
    plan_destroy(cycle->plan);
    snapshot_destroy(cycle->snapshot);
    shared_config_release(self->config);
    free(self->slots);
    free(self->node_ids);
    free(self->node_places);
    free(self);
}

uint64_t cycle_poll(const struct cycle *cycle)
{
    return whole(cycle)->poll;
}

bool cycle_find_job(const struct cycle *cycle, job_id id, uint32_t *index)
{
    uint32_t slot = *slot_for(whole(cycle), id);
    *index = slot / KEY_KINDS;
    return slot != 0;
}

bool cycle_find_stand_in(const struct cycle *cycle, job_id id, uint32_t *index)
{
    return cycle_find_job(cycle, stand_in_key(id), index) && cycle->snapshot->jobs[*index].id < id;
}

struct job *cycle_job(const struct cycle *cycle, job_id id)
{
    uint32_t index;
    bool found = cycle_find_job(cycle, id, &index) && cycle->snapshot->jobs[index].id == id;
    return found ? &cycle->snapshot->jobs[index] : NULL;
}

const struct job *cycle_job_or_sibling(const struct cycle *cycle, job_id id)
{
    const struct job *job = cycle ? cycle_job(cycle, id) : NULL;
    uint32_t index;
    if (job || !cycle || !cycle_find_job(cycle, job_array(id), &index))
        return job;
    job = &cycle->snapshot->jobs[index];
    return job_is_task(job->id) && job_array(job->id) == job_array(id) ? job : NULL;
}

bool cycle_job_leads_record(const struct cycle *cycle, const struct job *job)
{
    return !job_shares_record(job) || job == cycle->snapshot->jobs || !job_shares_record(job - 1) ||
           job_array(job[-1].id) != job_array(job->id);
}

name_id cycle_node_id(const struct cycle *cycle, uint32_t index)
{
    return whole(cycle)->node_ids[index];
}

bool cycle_find_node(const struct cycle *cycle, name_id id, uint32_t *index)
{
    uint32_t place = id < whole(cycle)->node_place_count ? whole(cycle)->node_places[id] : 0;
    *index = place - 1;
    return place != 0;
}

bool cycle_same_nodes(const struct cycle *a, const struct cycle *b)
{
    uint32_t count = a->snapshot->node_count;
    return count == b->snapshot->node_count &&
           memcmp(whole(a)->node_ids, whole(b)->node_ids, count * sizeof(name_id)) == 0;
}
