#include "core/preempt/resume_resv.h"

#include <stdlib.h>

static bool next_core_range(const char **list, unsigned long range[2])
{
    struct span item;
    if (!list_next(list, &item))
        return false;
    char *end;
    range[0] = strtoul(item.text, &end, 10);
    range[1] = *end == '-' ? strtoul(end + 1, NULL, 10) : range[0];
    return true;
}

static bool cores_overlap(const char *a, const char *b)
{
    for (unsigned long left[2]; next_core_range(&a, left);) {
        const char *rest = b;
        for (unsigned long right[2]; next_core_range(&rest, right);)
            if (left[0] <= right[1] && right[0] <= left[1])
                return true;
    }
    return false;
}

/* Whether a suspended job may have done all its running while an older one was suspended. */
static bool ran_in_place_of(const struct job *job, const struct job *other, int64_t now)
{
    int64_t suspended = other->suspended_seconds;
    if (other->state == JOB_SUSPENDED)
        suspended += max64(now - other->suspend_time, 1);
    return other->start_time <= job->start_time && suspended > 0 &&
           suspended >= job_run_seconds(job, now);
}

/* Slurm resumes a job on its old cores whoever has them, and picks cores for new jobs itself. Two
 * jobs are known to be apart only by their core ids, or by having run side by side. */
static bool may_hold_cores_of(const struct pass *pass, const struct booking *booking,
                              uint32_t victim, const struct share *share)
{
    const struct job *own = pass_job(pass, victim), *other = pass_job(pass, booking->job);
    if (other->state == JOB_PENDING) {
        uint32_t started_by = pass->entries[booking->job].action;
        return own->state == JOB_SUSPENDED || !started_by ||
               (pass->entries[victim].action && started_by >= pass->entries[victim].action);
    }
    if (share->cores && booking->share->cores)
        return cores_overlap(cluster_text(&pass->cluster, share->cores),
                             cluster_text(&pass->cluster, booking->share->cores));
    if (own->state == JOB_RUNNING)
        return other->state == JOB_SUSPENDED && own->start_time >= other->suspend_time;
    return (own->suspend_time && other->start_time >= own->suspend_time) ||
           ran_in_place_of(own, other, pass->cluster.now);
}

/* Moves the claim past the jobs that may hold its cores. Returns the last of them, or NO_JOB. */
static uint32_t wait_for_cores(const struct pass *pass, struct claim *claim)
{
    struct task_map map = pass_job(pass, claim->job)->map;
    uint32_t last = NO_JOB;
    int64_t end = 0;
    for (uint32_t i = 0; i < map.count; i++) {
        const struct booking *booking = pass->cluster.hosts[map.shares[i].node].bookings;
        for (; booking; booking = booking->next) {
            if (!(booking->parts & PART_COMPUTE) || booking->kind == BOOKED_PROMISED ||
                booking->end < end || !may_hold_cores_of(pass, booking, claim->job, &map.shares[i]))
                continue;
            if (booking->end > end || pass_job(pass, booking->job)->id < pass_job(pass, last)->id)
                last = booking->job;
            end = booking->end;
        }
    }
    claim->resume_time = max64(claim->not_before, end);
    return last;
}

/* Without core ids, the count of free CPUs is a second guard. */
static void wait_for_cpus(const struct pass *pass, struct claim *claim)
{
    struct task_map map = pass_job(pass, claim->job)->map;
    int64_t seconds = pass->entries[claim->job].tenure->seconds_left;
    for (int64_t before = -1; before != claim->resume_time;) {
        before = claim->resume_time;
        for (uint32_t i = 0; i < map.count; i++) {
            const struct host *host = &pass->cluster.hosts[map.shares[i].node];
            claim->resume_time =
                profile_earliest(&host->profile, STEP_CPUS, min32(map.shares[i].cpus, host->cpus),
                                 claim->resume_time, seconds);
        }
        if (claim->resume_time > before)
            claim->not_before = claim->resume_time;
    }
}

static void book(struct pass *pass, uint32_t job, enum booking_kind kind, unsigned parts,
                 int64_t start, int64_t end)
{
    const struct tenure *tenure = pass->entries[job].tenure;
    struct task_map map = pass_job(pass, job)->map;
    struct booking booking = {.start = start,
                              .end = end,
                              .job = job,
                              .kind = (uint8_t)kind,
                              .parts = (uint8_t)parts,
                              .tenant = &tenure->tenant};
    for (uint32_t i = 0; i < map.count; i++) {
        booking.share = &map.shares[i];
        booking.gres = tenure_gres(&pass->cluster, tenure, booking.share);
        booking_add(&pass->cluster, &booking);
    }
    if (parts & PART_STORAGE)
        licenses_change(&pass->cluster, tenure->licenses, start, end, -1);
}

static int64_t end_of(const struct pass *pass, const struct claim *claim)
{
    return claim->resume_time + pass->entries[claim->job].tenure->seconds_left;
}

static void book_claim(struct pass *pass, struct claim *claim, uint32_t in_its_way)
{
    book(pass, claim->job, BOOKED_SUSPENDED, PART_STORAGE, pass->cluster.now, end_of(pass, claim));
    book(pass, claim->job, BOOKED_CLAIM, PART_COMPUTE, claim->resume_time, end_of(pass, claim));
    claim->booked = true;
    struct decision *decision = pass_decision(pass, claim->job);
    decision->time = claim->resume_time;
    decision->reason = (struct reason){
        .code = REASON_SUSPENDED,
        .time = claim->resume_time,
        .other_job = in_its_way == NO_JOB ? 0 : pass_job(pass, in_its_way)->id,
    };
}

static void unbook_claim(struct pass *pass, struct claim *claim)
{
    if (!claim->booked)
        return;
    struct task_map map = pass_job(pass, claim->job)->map;
    bookings_remove(&pass->cluster, map, claim->job, BOOKED_CLAIM);
    bookings_remove(&pass->cluster, map, claim->job, BOOKED_SUSPENDED);
    licenses_change(&pass->cluster, pass->entries[claim->job].tenure->licenses, pass->cluster.now,
                    end_of(pass, claim), 1);
    claim->booked = false;
}

static void count_suspended(struct pass *pass, uint32_t job, int sign)
{
    struct task_map map = pass_job(pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++)
        pass->cluster.hosts[map.shares[i].node].suspended_jobs += (uint32_t)sign;
}

static void resume(struct pass *pass, const struct claim *claim)
{
    struct plan *plan = pass->plan;
    book(pass, claim->job, BOOKED_STARTED, PART_BOTH, claim->resume_time, end_of(pass, claim));
    pass_decision(pass, claim->job)->verdict = VERDICT_RESUME;
    pass_decision(pass, claim->job)->time = claim->resume_time;
    *APPEND(plan->actions, plan->action_count) =
        (struct action){ACTION_RESUME, claim->job, NULL, 0};
    pass->entries[claim->job].action = plan->action_count;
}

/* Claims are met from the end of the list. A job may have started on the cores of one that was
 * suspended before it, so the last to be suspended resumes first. */
static int compare_claims(const void *left, const void *right, void *pass)
{
    uint32_t a = ((const struct claim *)left)->job, b = ((const struct claim *)right)->job;
    const struct job *first = pass_job(pass, a), *second = pass_job(pass, b);
    if (first->suspend_time != second->suspend_time)
        return COMPARE(first->suspend_time, second->suspend_time);
    if (first->start_time != second->start_time)
        return COMPARE(first->start_time, second->start_time);
    return COMPARE(second->id, first->id);
}

static void list_suspended(struct pass *pass)
{
    const struct cluster *cluster = &pass->cluster;
    for (uint32_t index = 0; index < cluster->snapshot->job_count; index++) {
        const struct job *job = pass_job(pass, index);
        if (job->state != JOB_SUSPENDED)
            continue;
        struct decision *decision = pass_decision(pass, index);
        if (job->flags & JOB_PREEMPTED) {
            decision->verdict = VERDICT_PROMISE;
            decision->map = job->map;
            *APPEND(pass->claims, pass->claim_count) = (struct claim){
                .job = index, .not_before = max64(cluster->now, job->deferred_until)};
            pass_expect_change(pass, job->deferred_until);
        } else {
            decision->verdict = VERDICT_WAIT;
            decision->reason.code = REASON_ADMIN_SUSPENDED;
            count_suspended(pass, index, 1);
            book(pass, index, BOOKED_SUSPENDED, PART_STORAGE, cluster->now, TIME_NEVER);
        }
    }
}

void claims_init(struct pass *pass)
{
    list_suspended(pass);
    if (pass->claim_count > 1)
        qsort_r(pass->claims, pass->claim_count, sizeof *pass->claims, compare_claims, pass);
    for (uint32_t i = pass->claim_count; i-- > 0;) {
        struct claim *claim = &pass->claims[i];
        uint32_t in_its_way = wait_for_cores(pass, claim);
        wait_for_cpus(pass, claim);
        if (claim->resume_time == pass->cluster.now) {
            resume(pass, claim);
            continue;
        }
        claim->not_before = max64(claim->not_before, pass->cluster.now + 1);
        count_suspended(pass, claim->job, 1);
        book_claim(pass, claim, in_its_way);
    }
    uint32_t waiting = 0;
    for (uint32_t i = 0; i < pass->claim_count; i++)
        if (pass->claims[i].booked)
            pass->claims[waiting++] = pass->claims[i];
    pass->claim_count = waiting;
}

void claims_add(struct pass *pass, uint32_t job)
{
    *APPEND(pass->claims, pass->claim_count) =
        (struct claim){.job = job, .not_before = pass->cluster.now + 1};
    count_suspended(pass, job, 1);
}

void claims_drop_last(struct pass *pass)
{
    struct claim *claim = &pass->claims[--pass->claim_count];
    unbook_claim(pass, claim);
    count_suspended(pass, claim->job, -1);
    pass_decision(pass, claim->job)->reason = (struct reason){0};
    pass_decision(pass, claim->job)->time = 0;
}

static bool is_broken(const struct host *host, const struct booking *promise)
{
    const struct profile *profile = &host->profile;
    for (uint32_t index = profile_find(profile, promise->start); index < profile->steps; index++) {
        const int64_t *step = profile_step(profile, index);
        if (step[STEP_TIME] >= promise->end)
            break;
        if (step[STEP_CLAIMS] && step[STEP_TIME] > promise->start)
            return true;
        for (uint32_t column = STEP_CPUS; column < profile->width; column++)
            if (step[column] < 0)
                return true;
    }
    return false;
}

/* A preemptor that waits for what its victims keep must not shield them from other preemptors. */
static bool gives_way(const struct pass *pass, uint32_t job)
{
    enum reason_code code = pass_decision(pass, job)->reason.code;
    return code == REASON_PREEMPT_MEMORY || code == REASON_PREEMPT_GRES;
}

uint32_t claims_displaced_promise(const struct pass *pass)
{
    for (uint32_t claim = 0; claim < pass->claim_count; claim++) {
        struct task_map map = pass_job(pass, pass->claims[claim].job)->map;
        for (uint32_t i = 0; i < map.count; i++) {
            const struct host *host = &pass->cluster.hosts[map.shares[i].node];
            for (const struct booking *booking = host->bookings; booking; booking = booking->next)
                if (booking->kind == BOOKED_PROMISED && gives_way(pass, booking->job) &&
                    is_broken(host, booking))
                    return booking->job;
        }
    }
    return NO_JOB;
}

static bool breaks_a_promise(const struct pass *pass, uint32_t job)
{
    struct task_map map = pass_job(pass, job)->map;
    for (uint32_t i = 0; i < map.count; i++) {
        const struct host *host = &pass->cluster.hosts[map.shares[i].node];
        for (const struct booking *booking = host->bookings; booking; booking = booking->next)
            if (booking->kind == BOOKED_PROMISED && !gives_way(pass, booking->job) &&
                is_broken(host, booking))
                return true;
    }
    return licenses_overdrawn(pass->entries[job].tenure->licenses);
}

uint32_t claims_settle(struct pass *pass)
{
    int64_t *before = xcalloc(pass->claim_count, sizeof *before);
    for (uint32_t i = 0; i < pass->claim_count; i++) {
        before[i] = pass->claims[i].resume_time;
        unbook_claim(pass, &pass->claims[i]);
    }
    for (uint32_t i = pass->claim_count; i-- > 0;)
        book_claim(pass, &pass->claims[i], wait_for_cores(pass, &pass->claims[i]));
    pass->preemption_work += pass->claim_count;

    uint32_t culprit = NO_JOB;
    for (uint32_t i = 0; i < pass->claim_count && culprit == NO_JOB; i++)
        if (pass->claims[i].resume_time != before[i] && breaks_a_promise(pass, pass->claims[i].job))
            culprit = pass->claims[i].job;
    free(before);
    return culprit;
}
