#include "core/preempt/resume_resv.h"

#include <stdlib.h>

#include <wikisched/base/slurm_ranges.h>

#include "core/sched/decision.h"

struct resume_resv {
    uint32_t job;
    int64_t not_before, resume_time;
    bool allocated;
};

/* `items` has space for every job that could be suspended, so it never moves during a trial. */
struct resume_resvs {
    struct resume_resv *items;
    uint32_t count;
};

/* Whether a suspended job may have done all its running while an older one was suspended. */
static bool ran_in_place_of(const struct job *job, const struct job *other, int64_t now)
{
    int64_t suspended = other->suspended_seconds;
    if (other->state == JOB_SUSPENDED)
        suspended += max64(now - other->suspend_time, 1);
    return other->start_time <= job->start_time && suspended > 0 &&
           suspended >= job_run_seconds(job, now);
}

/* Slurm resumes a job on its old cores even if they are in use, and it chooses the cores of new
 * jobs itself. So we know that two jobs have different cores only if their core ids say so, or if
 * they have run at the same time. */
static bool may_hold_cores_of(const struct pass *pass, const struct node_alloc *alloc,
                              uint32_t victim, const struct node_share *share)
{
    const struct job *own = pass_job(pass, victim), *other = pass_job(pass, alloc->job);
    if (other->state == JOB_PENDING) {
        uint32_t started_by = pass->job_scheds[alloc->job].action;
        return own->state == JOB_SUSPENDED || !started_by ||
               (pass->job_scheds[victim].action && started_by >= pass->job_scheds[victim].action);
    }
    if (share->cores && alloc->share->cores)
        return ranges_overlap(cluster_text(&pass->cluster, share->cores),
                              cluster_text(&pass->cluster, alloc->share->cores));
    if (own->state == JOB_RUNNING)
        return other->state == JOB_SUSPENDED && own->start_time >= other->suspend_time;
    return (own->suspend_time && other->start_time >= own->suspend_time) ||
           ran_in_place_of(own, other, pass->cluster.now);
}

/* Moves the resume reservation past the jobs that may hold its cores. Returns the last of them, or
 * NO_JOB. */
static uint32_t wait_for_cores(const struct pass *pass, struct resume_resv *resume_resv)
{
    struct task_map map = pass_job(pass, resume_resv->job)->map;
    uint32_t last = NO_JOB;
    int64_t end = 0;
    for (uint32_t i = 0; i < map.count; i++) {
        const struct node_alloc *alloc = pass->cluster.node_states[map.shares[i].node].allocs;
        for (; alloc; alloc = alloc->next) {
            if (!(alloc->parts & ALLOC_CPUS) || alloc->kind == ALLOC_RESERVED || alloc->end < end ||
                !may_hold_cores_of(pass, alloc, resume_resv->job, &map.shares[i]))
                continue;
            if (alloc->end > end || pass_job(pass, alloc->job)->id < pass_job(pass, last)->id)
                last = alloc->job;
            end = alloc->end;
        }
    }
    resume_resv->resume_time = max64(resume_resv->not_before, end);
    return last;
}

/* Without core ids, the count of free CPUs is a second guard. */
static void wait_for_cpus(const struct pass *pass, struct resume_resv *resume_resv)
{
    struct task_map map = pass_job(pass, resume_resv->job)->map;
    int64_t seconds = pass->job_scheds[resume_resv->job].running_job->seconds_left;
    for (int64_t before = -1; before != resume_resv->resume_time;) {
        before = resume_resv->resume_time;
        for (uint32_t i = 0; i < map.count; i++) {
            const struct node_state *node_state = &pass->cluster.node_states[map.shares[i].node];
            resume_resv->resume_time = profile_earliest(&node_state->profile, STEP_CPUS,
                                                        min32(map.shares[i].cpus, node_state->cpus),
                                                        resume_resv->resume_time, seconds);
        }
        if (resume_resv->resume_time > before)
            resume_resv->not_before = resume_resv->resume_time;
    }
}

static void allocate(struct pass *pass, uint32_t job, enum alloc_kind kind, unsigned parts,
                     int64_t start, int64_t end)
{
    const struct running_job *running_job = pass->job_scheds[job].running_job;
    struct task_map map = pass_job(pass, job)->map;
    struct node_alloc alloc = {.start = start,
                               .end = end,
                               .job = job,
                               .kind = (uint8_t)kind,
                               .parts = (uint8_t)parts,
                               .alloc_owner = &running_job->alloc_owner};
    for (uint32_t i = 0; i < map.count; i++) {
        alloc.share = &map.shares[i];
        alloc.gres = running_job_gres(&pass->cluster, running_job, alloc.share);
        allocation_add(&pass->cluster, &alloc);
    }
    if (parts & ALLOC_MEM_GRES)
        licenses_change(&pass->cluster, running_job->licenses, start, end, -1);
}

static int64_t end_of(const struct pass *pass, const struct resume_resv *resume_resv)
{
    return resume_resv->resume_time + pass->job_scheds[resume_resv->job].running_job->seconds_left;
}

static void allocate_resume_resv(struct pass *pass, struct resume_resv *resume_resv,
                                 uint32_t in_its_way)
{
    allocate(pass, resume_resv->job, ALLOC_SUSPENDED, ALLOC_MEM_GRES, pass->cluster.now,
             end_of(pass, resume_resv));
    allocate(pass, resume_resv->job, ALLOC_RESUME, ALLOC_CPUS, resume_resv->resume_time,
             end_of(pass, resume_resv));
    resume_resv->allocated = true;
    const struct job *job = pass_job(pass, resume_resv->job);
    if (job->state == JOB_RUNNING)
        decide_preempt(pass, resume_resv->job, resume_resv->resume_time);
    else
        decide_reserve(pass, resume_resv->job,
                       &(struct place){NULL, resume_resv->resume_time, job->map});
    pass_decision(pass, resume_resv->job)->reason = (struct reason){
        .code = REASON_SUSPENDED,
        .time = resume_resv->resume_time,
        .other_job = in_its_way == NO_JOB ? 0 : pass_job(pass, in_its_way)->id,
    };
}

static void deallocate_resume_resv(struct pass *pass, struct resume_resv *resume_resv)
{
    if (!resume_resv->allocated)
        return;
    struct task_map map = pass_job(pass, resume_resv->job)->map;
    allocation_remove_map(&pass->cluster, map, resume_resv->job, ALLOC_RESUME);
    allocation_remove_map(&pass->cluster, map, resume_resv->job, ALLOC_SUSPENDED);
    licenses_change(&pass->cluster, pass->job_scheds[resume_resv->job].running_job->licenses,
                    pass->cluster.now, end_of(pass, resume_resv), 1);
    resume_resv->allocated = false;
}

static void count_suspended(struct pass *pass, uint32_t job)
{
    struct task_map map = pass_job(pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++) {
        trial_save_node(&pass->cluster, map.shares[i].node);
        pass->cluster.node_states[map.shares[i].node].suspended_jobs++;
    }
}

static void resume(struct pass *pass, const struct resume_resv *resume_resv)
{
    struct plan *plan = pass->plan;
    allocate(pass, resume_resv->job, ALLOC_STARTED, ALLOC_ALL, resume_resv->resume_time,
             end_of(pass, resume_resv));
    decide_start(
        pass, resume_resv->job,
        &(struct place){NULL, resume_resv->resume_time, pass_job(pass, resume_resv->job)->map});
    *APPEND(plan->actions, plan->action_count) =
        (struct action){ACTION_RESUME, resume_resv->job, NULL, 0};
    pass->job_scheds[resume_resv->job].action = plan->action_count;
}

/* The list is processed from its end, so the job that was suspended last resumes first. That job
 * may have started on the cores of a job that was suspended earlier. */
static int compare_resume_resvs(const void *left, const void *right, void *pass)
{
    uint32_t a = ((const struct resume_resv *)left)->job,
             b = ((const struct resume_resv *)right)->job;
    const struct job *first = pass_job(pass, a), *second = pass_job(pass, b);
    if (first->suspend_time != second->suspend_time)
        return COMPARE(first->suspend_time, second->suspend_time);
    if (first->start_time != second->start_time)
        return COMPARE(first->start_time, second->start_time);
    return COMPARE(second->id, first->id);
}

static void list_suspended(struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    struct resume_resv *found = NULL;
    uint32_t count = 0;
    for (uint32_t index = 0; index < cluster->snapshot->job_count; index++) {
        const struct job *job = pass_job(pass, index);
        if (job->state != JOB_SUSPENDED)
            continue;
        if (job->flags & JOB_PREEMPTED) {
            *APPEND(found, count) = (struct resume_resv){
                .job = index, .not_before = max64(cluster->now, job->deferred_until)};
            pass_expect_change(pass, job->deferred_until);
        } else {
            decide_wait(pass, index, NULL);
            pass_decision(pass, index)->reason.code = REASON_ADMIN_SUSPENDED;
            count_suspended(pass, index);
            allocate(pass, index, ALLOC_SUSPENDED, ALLOC_MEM_GRES, cluster->now, TIME_NEVER);
        }
    }
    struct resume_resv *items =
        arena_alloc(&cluster->arena, (size_t)count + pass->preemptible_count, sizeof *items);
    for (uint32_t i = 0; i < count; i++)
        items[i] = found[i];
    free(found);
    pass->resume_resvs = arena_copy(&cluster->arena, &(struct resume_resvs){items, count}, 1,
                                    sizeof *pass->resume_resvs);
}

void resume_resv_init(struct pass *pass)
{
    list_suspended(pass);
    if (pass->resume_resvs->count > 1)
        qsort_r(pass->resume_resvs->items, pass->resume_resvs->count, sizeof(struct resume_resv),
                compare_resume_resvs, pass);
    for (uint32_t i = pass->resume_resvs->count; i-- > 0;) {
        struct resume_resv *resume_resv = &pass->resume_resvs->items[i];
        uint32_t in_its_way = wait_for_cores(pass, resume_resv);
        wait_for_cpus(pass, resume_resv);
        if (resume_resv->resume_time == pass->cluster.now) {
            resume(pass, resume_resv);
            continue;
        }
        resume_resv->not_before = max64(resume_resv->not_before, pass->cluster.now + 1);
        count_suspended(pass, resume_resv->job);
        allocate_resume_resv(pass, resume_resv, in_its_way);
    }
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < pass->resume_resvs->count; i++)
        if (pass->resume_resvs->items[i].allocated)
            pass->resume_resvs->items[waiting++] = pass->resume_resvs->items[i];
    pass->resume_resvs->count = waiting;
}

void resume_resv_add(struct pass *pass, uint32_t job)
{
    TRIAL_SAVE(&pass->cluster, pass->resume_resvs->count);
    pass->resume_resvs->items[pass->resume_resvs->count++] =
        (struct resume_resv){.job = job, .not_before = pass->cluster.now + 1};
    count_suspended(pass, job);
}

uint32_t resume_resv_count(const struct pass *pass)
{
    return pass->resume_resvs->count;
}

static bool is_broken(const struct node_state *node_state, const struct node_alloc *priority_resv)
{
    const struct profile *profile = &node_state->profile;
    for (uint32_t index = profile_find(profile, priority_resv->start); index < profile->steps;
         index++) {
        const int64_t *step = profile_step(profile, index);
        if (step[STEP_TIME] >= priority_resv->end)
            break;
        if (step[STEP_RESUMES] && step[STEP_TIME] > priority_resv->start)
            return true;
        for (uint32_t column = STEP_CPUS; column < profile->width; column++)
            if (step[column] < 0)
                return true;
    }
    return false;
}

/* A preemptor may be waiting for memory or GRES that preemptable jobs hold. Its priority
 * reservation must not protect those jobs from other preemptors, so it may be moved. */
static bool gives_way(const struct pass *pass, uint32_t job)
{
    enum reason_code code = pass_decision(pass, job)->reason.code;
    return code == REASON_PREEMPT_MEMORY || code == REASON_PREEMPT_GRES;
}

uint32_t resume_resv_displaced_job(const struct pass *pass)
{
    for (uint32_t resume_resv = 0; resume_resv < pass->resume_resvs->count; resume_resv++) {
        struct task_map map = pass_job(pass, pass->resume_resvs->items[resume_resv].job)->map;
        for (uint32_t i = 0; i < map.count; i++) {
            const struct node_state *node_state = &pass->cluster.node_states[map.shares[i].node];
            for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next)
                if (alloc->kind == ALLOC_RESERVED && gives_way(pass, alloc->job) &&
                    is_broken(node_state, alloc))
                    return alloc->job;
        }
    }
    return NO_JOB;
}

static bool breaks_a_priority_resv(const struct pass *pass, uint32_t job)
{
    struct task_map map = pass_job(pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++) {
        const struct node_state *node_state = &pass->cluster.node_states[map.shares[i].node];
        for (const struct node_alloc *alloc = node_state->allocs; alloc; alloc = alloc->next)
            if (alloc->kind == ALLOC_RESERVED && !gives_way(pass, alloc->job) &&
                is_broken(node_state, alloc))
                return true;
    }
    return licenses_overdrawn(pass->job_scheds[job].running_job->licenses);
}

uint32_t resume_resv_settle(struct pass *pass)
{
    int64_t *before = xcalloc(pass->resume_resvs->count, sizeof *before);
    for (uint32_t i = 0; i < pass->resume_resvs->count; i++) {
        before[i] = pass->resume_resvs->items[i].resume_time;
        TRIAL_SAVE(&pass->cluster, pass->resume_resvs->items[i]);
        deallocate_resume_resv(pass, &pass->resume_resvs->items[i]);
    }
    for (uint32_t i = pass->resume_resvs->count; i-- > 0;)
        allocate_resume_resv(pass, &pass->resume_resvs->items[i],
                             wait_for_cores(pass, &pass->resume_resvs->items[i]));

    uint32_t culprit = NO_JOB;
    for (uint32_t i = 0; i < pass->resume_resvs->count && culprit == NO_JOB; i++)
        if (pass->resume_resvs->items[i].resume_time != before[i] &&
            breaks_a_priority_resv(pass, pass->resume_resvs->items[i].job))
            culprit = pass->resume_resvs->items[i].job;
    free(before);
    return culprit;
}
