/* Slurm's backfill looks at the first bf_max_job_test waiting jobs, and reserves nodes for those
 * that can start within bf_window. It starts nothing that is further back in the queue. wikisched
 * backfills from the whole queue, so it must protect a little more. Each partition has an equal
 * part of bf_max_job_test, even if the jobs of other partitions have used up the whole. And the
 * first waiting job of each partition gets a reservation however late it starts.
 *
 * Example: 2,000 jobs wait in partition a, and behind them a wide job in partition b. The first 500
 * in a are searched for. The wide job is too, so small jobs in b cannot starve it. */
#include "core/sched/resv_depth.h"

struct partition_depth {
    int64_t searches, resvs;
};

struct resv_depth {
    int64_t searches, partition_share;
    struct partition_depth *partitions; /* and a last one for the jobs that name none */
    struct memo counts;
};

/* The limits on the searches for one user's, association's or array's jobs. */
enum count_kind {
    COUNT_USER,
    COUNT_USER_IN_PARTITION,
    COUNT_ASSOCIATION,
    COUNT_ARRAY,
    COUNT_KINDS
};

struct search_count {
    uint32_t key[3];
    uint32_t searches;
};

void resv_depth_init(struct pass *pass)
{
    const struct snapshot *snapshot = pass->cluster.snapshot;
    if (!resv_depth_is_slurms(pass) && !pass->cluster.policy->partition_depth)
        return;
    struct arena *arena = &pass->cluster.arena;
    struct resv_depth *depth = pass->resv_depth = arena_alloc(arena, 1, sizeof *depth);
    depth->partitions =
        arena_alloc(arena, (size_t)snapshot->partition_count + 1, sizeof *depth->partitions);
    depth->partition_share = snapshot->slurm.bf_max_job_test / max32(snapshot->partition_count, 1);
}

static struct partition_depth *depth_in(const struct pass *pass,
                                        const struct job_partition *job_part)
{
    const struct snapshot *snapshot = pass->cluster.snapshot;
    const struct partition *partition = job_part->shape->key.partition;
    return &pass->resv_depth->partitions[partition ? (size_t)(partition - snapshot->partitions)
                                                   : snapshot->partition_count];
}

/* Returns the limit, or 0 if none applies to the job. */
static int64_t count_key(const struct pass *pass, uint32_t index,
                         const struct job_partition *job_part, enum count_kind kind, uint32_t *key)
{
    const struct slurm_policy *slurm = &pass->cluster.snapshot->slurm;
    const struct job *job = pass_job(pass, index);
    key[0] = kind;
    key[1] = kind == COUNT_ARRAY ? job_id_number(job->id) : job->user;
    key[2] = kind == COUNT_USER          ? NO_NAME
             : kind == COUNT_ASSOCIATION ? job->account
                                         : job_part->creds->key.names[CRED_CLASS];
    return kind == COUNT_USER                ? slurm->bf_max_job_user
           : kind == COUNT_USER_IN_PARTITION ? slurm->bf_max_job_user_part
           : kind == COUNT_ASSOCIATION       ? slurm->bf_max_job_assoc
           : job_is_task(job->id)            ? slurm->bf_max_job_array_resv
                                             : 0;
}

static bool has_reached(int64_t count, int64_t limit)
{
    return limit && count >= limit;
}

static bool has_searches_left(const struct pass *pass, uint32_t job,
                              const struct job_partition *job_part)
{
    const struct slurm_policy *slurm = &pass->cluster.snapshot->slurm;
    const struct resv_depth *depth = pass->resv_depth;
    const struct partition_depth *partition = depth_in(pass, job_part);
    if ((depth->searches >= slurm->bf_max_job_test &&
         partition->searches >= depth->partition_share) ||
        has_reached(partition->searches, slurm->bf_max_job_part) ||
        has_reached(partition->resvs, slurm->bf_job_part_count_reserve))
        return false;
    for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++) {
        uint32_t key[3];
        int64_t limit = count_key(pass, job, job_part, kind, key);
        const struct search_count *count =
            limit ? memo_find(&depth->counts, key, sizeof key) : NULL;
        if (count && count->searches >= limit)
            return false;
    }
    return true;
}

/* Whether the site has said that such a job is to have no reservation at all. */
static bool is_ruled_out(const struct pass *pass, uint32_t index)
{
    const struct slurm_policy *slurm = &pass->cluster.snapshot->slurm;
    const struct job *job = pass_job(pass, index);
    int64_t since = max64(job->submit_time, job->begin_time);
    int64_t threshold = pass->job_scheds[index].job_part.creds->tres_limits.min_priority;
    return job->slurm_priority < (threshold ? threshold : slurm->bf_min_prio_reserve) ||
           (slurm->bf_min_age_reserve && pass->cluster.now - since < slurm->bf_min_age_reserve);
}

bool resv_depth_is_open(const struct pass *pass)
{
    return resv_depth_is_slurms(pass) &&
           pass->resv_depth->searches < pass->cluster.snapshot->slurm.bf_max_job_test;
}

int64_t resv_depth_horizon(const struct pass *pass, uint32_t job,
                           const struct job_partition *job_part)
{
    int64_t resvs = depth_in(pass, job_part)->resvs;
    if (!resv_depth_is_slurms(pass))
        return resvs < pass->cluster.policy->partition_depth ? TIME_NEVER : 0;
    if ((resvs > 0 && !has_searches_left(pass, job, job_part)) || is_ruled_out(pass, job))
        return 0;
    return resvs > 0 ? pass->cluster.now + pass->cluster.snapshot->slurm.bf_window_seconds
                     : TIME_NEVER;
}

void resv_depth_count_search(struct pass *pass, uint32_t job, const struct job_partition *job_part)
{
    struct resv_depth *depth = pass->resv_depth;
    depth->searches++;
    depth_in(pass, job_part)->searches++;
    for (enum count_kind kind = 0; resv_depth_is_slurms(pass) && kind < COUNT_KINDS; kind++) {
        uint32_t key[3];
        bool is_new;
        if (!count_key(pass, job, job_part, kind, key))
            continue;
        struct search_count *count =
            memo_get(&depth->counts, &pass->cluster.arena, key, sizeof key, sizeof *count, &is_new);
        count->searches++;
    }
}

void resv_depth_count_resv(struct pass *pass, const struct job_partition *job_part, int change)
{
    depth_in(pass, job_part)->resvs += change;
}
