#include "unit/core/support/driver.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/core/check.h>
#include <wikisched/core/fairshare.h>
#include <wikisched/core/job_carryover.h>

#include "unit/core/support/compare.h"
#include "unit/core/support/naive.h"

enum {
    CORE_MASK_BITS = 64
};

struct job_record {
    struct job_carryover memory;
    uint64_t *cores; /* a mask for each share, on nodes small enough for one */
};

static struct driver {
    uint32_t generation;
    struct plan *plan;
    struct fairshare *ledger;
    struct job_record *records;
    uint32_t record_count;
    bool reveals_cores;
} driver;

static void follow_site(void)
{
    if (driver.generation != site.generation) {
        for (uint32_t i = 0; i < driver.record_count; i++)
            job_carryover_drop_priority_resv(&driver.records[i].memory);
        free(driver.records);
        fairshare_destroy(driver.ledger);
        plan_destroy(driver.plan);
        driver = (struct driver){.generation = site.generation, .ledger = fairshare_create()};
    }
    while (driver.record_count < site.snapshot->job_count)
        *APPEND(driver.records, driver.record_count) = (struct job_record){0};
}

void reveal_cores(void)
{
    follow_site();
    driver.reveals_cores = true;
}

static uint64_t cores_in_use(uint32_t node, uint32_t apart_from)
{
    uint64_t used = 0;
    for (uint32_t j = 0; j < driver.record_count; j++) {
        const struct job *job = job_at(j);
        if (j == apart_from || job->state != JOB_RUNNING || !driver.records[j].cores)
            continue;
        for (uint32_t i = 0; i < job->map.count; i++)
            if (job->map.shares[i].node == node)
                used |= driver.records[j].cores[i];
    }
    return used;
}

static name_id core_list(uint64_t mask)
{
    struct text text = {0};
    for (int core = 0; core < CORE_MASK_BITS; core++)
        if (mask >> core & 1)
            text_addf(&text, "%s%d", text.length ? "," : "", core);
    name_id list = named(text.data);
    free(text.data);
    return list;
}

/* Only the checker tests that such jobs fit. */
static bool may_share_cores(const struct job *job)
{
    for (uint32_t i = 0; i < site.snapshot->partition_count; i++) {
        const struct partition *partition = &site.snapshot->partitions[i];
        if (partition->name == job->request.partitions && partition->jobs_per_cpu)
            return partition->forces_oversubscribe || job->request.flags & REQUEST_OVERSUBSCRIBE;
    }
    return false;
}

/* The lowest that are free, a suspended job's included. Returns whether there were enough. */
static bool take_cores(uint32_t index)
{
    struct job *job = job_at(index);
    struct arena *arena = &site.snapshot->arena;
    struct node_share *shares = arena_copy(arena, job->map.shares, job->map.count, sizeof *shares);
    uint64_t *masks = arena_alloc(arena, job->map.count, sizeof *masks);
    bool enough = true;

    for (uint32_t i = 0; i < job->map.count; i++) {
        uint32_t cpus = site.snapshot->nodes[shares[i].node].cpus, wanted = shares[i].cpus;
        if (cpus > CORE_MASK_BITS || may_share_cores(job))
            continue;
        uint64_t used = cores_in_use(shares[i].node, index);
        for (uint32_t core = 0; core < cpus && wanted; core++)
            if (!(used >> core & 1)) {
                masks[i] |= UINT64_C(1) << core;
                wanted--;
            }
        enough &= wanted == 0;
        if (driver.reveals_cores)
            shares[i].cores = core_list(masks[i]);
    }
    job->map.shares = shares;
    driver.records[index].cores = masks;
    return enough;
}

static void renew_standing_reservations(void)
{
    struct snapshot *snapshot = site.snapshot;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        if (snapshot->reservations[i].origin != RESERVATION_STANDING)
            snapshot->reservations[kept++] = snapshot->reservations[i];
    snapshot->reservation_count = kept;
    config_add_standing_reservations(site.config, snapshot);
}

void plan_now(void)
{
    follow_site();
    for (uint32_t i = 0; i < site.snapshot->job_count; i++)
        if (job_at(i)->map.count && job_at(i)->state != JOB_PENDING && !driver.records[i].cores)
            take_cores(i);
    renew_standing_reservations();
    if (!site.usage_is_given)
        fairshare_fill(driver.ledger, &site.config->policy.fairshare, site.snapshot);

    plan_destroy(driver.plan);
    site.plan = driver.plan = plan_create(site.snapshot, &site.config->policy);
    fairshare_track(driver.ledger, site.plan);

    struct text complaint = {0};
    uint32_t job;
    REQUIRE(plan_check(site.plan, &complaint, &job), "the checker says: %s", complaint.data);
    require_same_plan(plan_naively(site.snapshot, &site.config->policy), "the naive planner");
}

void finish(uint32_t index)
{
    struct job *job = job_at(index);
    job->state = JOB_FINISHED;
    job->end_time = site.snapshot->now;
}

static void preempt(uint32_t index)
{
    struct job *job = job_at(index);
    if (decision_of(index)->method == PREEMPT_SUSPEND) {
        site_suspend(index);
    } else if (decision_of(index)->method == PREEMPT_CANCEL) {
        finish(index);
    } else {
        job->state = JOB_PENDING;
        job->start_time = 0;
        job->map = (struct task_map){0};
    }
}

static void resume(uint32_t index)
{
    struct job *job = job_at(index);
    for (uint32_t i = 0; i < job->map.count; i++)
        REQUIRE(!(driver.records[index].cores[i] & cores_in_use(job->map.shares[i].node, index)),
                "job %u resumed on top of another", index + 1);
    job->state = JOB_RUNNING;
    job->flags &= ~JOB_PREEMPTED;
    job->suspended_seconds += site.snapshot->now - job->suspend_time;
    job->suspend_time = 0;
}

static void start(uint32_t index)
{
    struct job *job = job_at(index);
    job->state = JOB_RUNNING;
    job->start_time = site.snapshot->now;
    job->promised_time = 0;
    job->map = decision_of(index)->map;
    job->request.partitions = named(decision_of(index)->partition);
    REQUIRE(take_cores(index), "job %u started without free cores", index + 1);
}

void carry_out(void)
{
    for (uint32_t i = 0; i < site.snapshot->job_count; i++)
        if (job_at(i)->state == JOB_PENDING) {
            job_at(i)->map = (struct task_map){0};
            job_carryover_note(&driver.records[i].memory, decision_of(i), site.snapshot->now);
            job_carryover_recall(&driver.records[i].memory, job_at(i), &site.snapshot->arena);
        }
    for (uint32_t i = 0; i < site.plan->action_count; i++) {
        const struct action *action = &site.plan->actions[i];
        for (uint32_t v = 0; v < action->victim_count; v++)
            preempt(action->victims[v]);
        (action->kind == ACTION_START ? start : resume)(action->job);
    }
}

void step(void)
{
    plan_now();
    carry_out();
}

static int64_t end_of(uint32_t index)
{
    const struct job *job = job_at(index);
    if (job->state != JOB_RUNNING)
        return TIME_NEVER;
    return job->start_time + job->suspended_seconds + site.run_seconds[index];
}

int64_t next_event(void)
{
    int64_t next = site.plan ? site.plan->next_change : TIME_NEVER;
    for (uint32_t i = 0; i < site.snapshot->job_count; i++)
        if (end_of(i) < next)
            next = end_of(i);
    return next > site.snapshot->now ? next : site.snapshot->now + 1;
}

void advance_to(int64_t time)
{
    site.snapshot->now = time;
    for (uint32_t i = 0; i < site.snapshot->job_count; i++)
        if (end_of(i) <= time)
            finish(i);
}

void run_until(int64_t seconds)
{
    step();
    while (site.snapshot->now < SITE_EPOCH + seconds) {
        /* Actions raise events, and so bring another pass at once. */
        int64_t next = site.plan->action_count ? site.snapshot->now : next_event();
        advance_to(next < SITE_EPOCH + seconds ? next : SITE_EPOCH + seconds);
        step();
    }
}

const struct decision *decision_of(uint32_t job)
{
    return &site.plan->decisions[job];
}

struct explanation explain(uint32_t job)
{
    return plan_explain(site.plan, job, true, &site.snapshot->arena);
}

int64_t started_at(uint32_t job)
{
    return job_at(job)->start_time ? job_at(job)->start_time - SITE_EPOCH : -1;
}
