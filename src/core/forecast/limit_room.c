#include "core/forecast/limit_room.h"

#include "core/sched/job/tres_start.h"

struct throttle {
    job_id array;
    int64_t tasks_at_once;
    bool reached;
};

void limit_rooms_count_task(struct limit_rooms *rooms, const struct job *job)
{
    if (!job_is_task(job->id) || job->state == JOB_FINISHED)
        return;
    job_id array = job_array(job->id);
    bool is_new;
    struct throttle *throttle =
        memo_get(&rooms->throttles, rooms->arena, &array, sizeof array, sizeof *throttle, &is_new);
    throttle->reached |= (job->blocks & BLOCK_ARRAY_THROTTLE) != 0;
    throttle->tasks_at_once += job->state != JOB_PENDING || !job->blocks;
}

/* `owner` and `measure` name the limit. Jobs whose QOS overrides it count only each other. */
static struct limit_claim *claim(struct limit_rooms *rooms, const void *owner, uint64_t measure,
                                 int64_t amount, int64_t allowed)
{
    const uint64_t key[] = {(uintptr_t)owner, measure, (uint64_t)allowed};
    bool is_new;
    struct {
        uint64_t key[3];
        struct capacity room[BASES];
    } *known = memo_get(&rooms->rooms, rooms->arena, key, sizeof key, sizeof *known, &is_new);
    for (enum basis basis = 0; is_new && basis < BASES; basis++)
        capacity_init(&known->room[basis], rooms->arena, allowed);
    if (rooms->claim_count == rooms->claim_room) {
        rooms->claim_room = 2 * rooms->claim_room + 1;
        rooms->claims = xrealloc(rooms->claims, rooms->claim_room, sizeof *rooms->claims);
    }
    rooms->claims[rooms->claim_count] = (struct limit_claim){known->room, amount, allowed, true};
    return &rooms->claims[rooms->claim_count++];
}

static void claim_slurms(struct limit_rooms *rooms, const struct tres_limit_set *set,
                         const struct tres_job *job)
{
    struct cluster *cluster = &rooms->pass->cluster;
    for (const struct tres_limit *item = set->items; item != END_OF(set->items, set->count);
         item++) {
        if (item->is_per_job || item->measure == SLURM_MEASURES_WALL ||
            item->measure == SLURM_MEASURES_MINUTES)
            continue;
        int64_t amount = tres_allocated(cluster, item->counter->tres, set->weights, job);
        int64_t allowed = item->allowed;
        if (item->measure == SLURM_MEASURES_RUN_MINUTES) {
            amount = product(amount, divide_up(job->seconds, 60));
        } else if (item->kind == TRES_NODE) {
            /* Jobs that share a node count it once, so count the CPUs of that many nodes. */
            int64_t node_cpus = divide_up(cluster->total_cpus, max32(cluster->node_count, 1));
            amount = job->whole_nodes ? product(amount, node_cpus) : job->size->cpus;
            allowed = product(allowed, node_cpus);
        }
        if (amount > 0)
            claim(rooms, item->counter, 0, amount, allowed)->binds = item->binds;
    }
}

static void claim_all(struct limit_rooms *rooms, const struct job_creds *creds,
                      const struct tres_job *tres_job)
{
    const struct job *job = tres_job->job;
    const struct job_size *size = tres_job->size;
    rooms->claim_count = 0;
    claim_slurms(rooms, &creds->tres_limits, tres_job);
    const struct job_limit_set *limit_set = &creds->limit_set;
    struct job_usage usage = job_usage_of(NO_JOB, size, 0, job_seconds(job));
    for (const struct active_limit *limit = limit_set->active_limits;
         limit != limit_set->active_limits_end; limit++)
        if (!limit->waiting)
            claim(rooms, limit->limit_usage, limit->limit_kind,
                  job_usage_amount(&usage, limit->limit_kind), limit->limit->hard);

    job_id array = job_array(job->id);
    const struct throttle *throttle =
        job_is_task(job->id) ? memo_find(&rooms->throttles, &array, sizeof array) : NULL;
    if (throttle && throttle->reached)
        claim(rooms, throttle, 0, 1, max64(throttle->tasks_at_once, 1));
}

void limit_rooms_claim(struct limit_rooms *rooms, const struct job *job,
                       const struct job_partition *job_part)
{
    struct tres_job tres_job = tres_job_of(job, NO_JOB, job_part, &job_part->shape->size);
    claim_all(rooms, job_part->creds, &tres_job);
}

void limit_rooms_claim_started(struct limit_rooms *rooms, uint32_t index)
{
    const struct job *job = pass_job(rooms->pass, index);
    const struct decision *decision = pass_decision(rooms->pass, index);
    const struct job_partition *part = &rooms->pass->job_scheds[index].job_part;
    const struct running_job *running = rooms->pass->job_scheds[index].running_job;
    while (part->next && part->creds->credentials != decision->credentials)
        part = part->next;
    struct tres_job tres_job = running
                                   ? (struct tres_job){.job = job,
                                                       .index = index,
                                                       .seconds = running->seconds_left,
                                                       .size = &running->size,
                                                       .gres = running->gres,
                                                       .licenses = running->licenses,
                                                       .whole_nodes = running->alloc_owner.alone}
                                   : tres_job_of(job, index, part, decision->size);
    claim_all(rooms, part->creds, &tres_job);
}

bool limit_rooms_is_budget(const struct reason *reason)
{
    return reason->tres && reason->parameter &&
           list_contains("GrpWall,GrpTRESMins", reason->parameter);
}
