#include "core/forecast/limit_room.h"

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
static void claim(struct limit_rooms *rooms, const void *owner, uint64_t measure, int64_t amount,
                  int64_t allowed)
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
    rooms->claims[rooms->claim_count++] = (struct limit_claim){known->room, amount, allowed};
}

void limit_rooms_claim(struct limit_rooms *rooms, const struct job *job,
                       const struct job_creds *creds, const struct job_size *size)
{
    rooms->claim_count = 0;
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
