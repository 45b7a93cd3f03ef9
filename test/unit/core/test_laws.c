/* What always holds, tried on every pass of seeded random sites.
 *
 * Besides the law that each test names, the driver has every plan checked, compares it with the
 * naive planner's, and keeps its own account of cores. */
#include "unit/core/support/compare.h"
#include "unit/core/support/random_site.h"
#include "unit/core/support/trial.h"

#include <stdlib.h>

/* What the brute force of trial.h understands. */
#define PLAIN (WITH_RESERVATIONS | WITH_LICENSES | WITH_BLOCKS | WITH_OVERTAKING | WITH_EARLY_ENDS)

static int64_t now(void)
{
    return site.snapshot->now;
}

static bool waits(uint32_t job)
{
    return job_at(job)->state == JOB_PENDING && decision_of(job)->kind != DECISION_START;
}

static bool is_promised(uint32_t job)
{
    return waits(job) && decision_of(job)->kind == DECISION_RESERVE;
}

static bool fits(uint32_t job, int64_t time)
{
    return trial_fewest_nodes(job, time) > 0;
}

static void note_contention(void)
{
    for (uint32_t job = 0; site.plan->action_count && job < site.snapshot->job_count; job++)
        if (is_promised(job)) {
            note_premise();
            return;
        }
}

Test(laws, nothing_is_overcommitted_and_the_naive_planner_agrees)
{
    PLAY(WITH_EVERYTHING, .seeds = 400, .on_plan = note_contention, .least_premises = 650);
}

Test(laws, the_same_holds_with_gpu_totals_switches_and_shared_cpus)
{
    const uint32_t traits = (WITH_EVERYTHING & ~WITH_PREEMPTION) | WITH_PLACEMENT;
    PLAY(traits, .seeds = 150, .on_plan = note_contention, .least_premises = 100);
    PLAY(traits | WITH_PREEMPTION, .seeds = 50, .on_plan = note_contention, .least_premises = 30);
    PLAY(WITH_SRUN_DEALING | WITH_PLACEMENT, .seeds = 12, .nodes = 24, .on_plan = note_contention,
         .least_premises = 10);
}

Test(laws, the_same_holds_with_short_limits_deadlines_and_slurms_reservations)
{
    PLAY(WITH_EVERYTHING | WITH_SLURM_TIMES, .seeds = 80, .on_plan = note_contention,
         .least_premises = 60);
    PLAY(PLAIN | WITH_SLURM_TIMES | WITH_PLACEMENT, .seeds = 40, .on_plan = note_contention,
         .least_premises = 30);
}

Test(laws, the_naive_planner_agrees_on_hundreds_of_nodes)
{
    PLAY(WITH_EVERYTHING, .seeds = 3, .nodes = 200, .on_plan = note_contention,
         .least_premises = 3);
    PLAY(WITH_EVERYTHING, .seeds = 20, .nodes = 30, .on_plan = note_contention,
         .least_premises = 70);
}

static void no_waiting_job_fits(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        if (!waits(job))
            continue;
        trial_begin();
        trial_drop(job);
        note_premise();
        REQUIRE(!fits(job, now()), "job %u fits now: %s", job + 1, outcome(job));
    }
}

Test(laws, a_job_that_fits_now_starts_now)
{
    PLAY(PLAIN | WITH_OVERRUNS, .seeds = 60, .on_plan = no_waiting_job_fits,
         .least_premises = 3000);
}

static void maps_are_tight(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        const struct request *request = &job_at(job)->request;
        struct task_map map = decision_of(job)->map;
        if (job_at(job)->state != JOB_PENDING)
            continue;
        for (uint32_t i = 0; i < map.count; i++) {
            struct node_share due = site_share(request, map.shares[i].node, map.shares[i].tasks);
            REQUIRE(due.cpus == map.shares[i].cpus && due.memory_mb == map.shares[i].memory_mb,
                    "job %u holds more than it needs", job + 1);
        }
        /* These put some nodes before others, whatever their number. */
        if (waits(job) || job_at(job)->promised_time || site.snapshot->reservation_count ||
            request->constraint == named("[a|b]") ||
            site.plan->policy->allocation == ALLOCATE_CONTIGUOUS)
            continue;
        trial_begin();
        trial_drop_behind(job);
        trial_drop(job);
        bool widest = !request->tasks && request->max_nodes;
        uint32_t best = (widest ? trial_most_nodes : trial_fewest_nodes)(job, now());
        note_premise();
        REQUIRE(map.count == best, "job %u could have had %u nodes", job + 1, best);
    }
}

Test(laws, a_map_has_the_right_number_of_nodes_and_holds_no_more_than_it_needs)
{
    PLAY(PLAIN, .seeds = 100, .on_plan = maps_are_tight, .least_premises = 75);
}

static void promises_are_earliest(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        if (!is_promised(job) || decision_of(job)->position > 3)
            continue;
        trial_begin();
        trial_drop_behind(job);
        trial_drop(job);
        note_premise();
        for (int64_t time = now(); time < decision_of(job)->time; time += 10)
            REQUIRE(!fits(job, time), "job %u fits in %lld s", job + 1, (long long)(time - now()));
    }
}

Test(laws, a_promise_is_for_the_earliest_time_that_the_jobs_ahead_allow)
{
    PLAY(PLAIN, .seeds = 25, .on_plan = promises_are_earliest, .least_premises = 90);
}

static void require_promise_kept(uint32_t job)
{
    int64_t promised = job_at(job)->promised_time;
    if (!promised || !waits(job))
        return;
    note_premise();
    REQUIRE(is_promised(job) && decision_of(job)->time <= promised && promised > now(),
            "job %u was promised %+lld", job + 1, (long long)(promised - now()));
}

static void all_promises_are_kept(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        require_promise_kept(job);
}

static void the_first_promise_is_kept(void)
{
    for (uint32_t i = 0; i < site.plan->queue_length; i++)
        if (reason_group(decision_of(site.plan->queue[i])->reason.code) != GROUP_NEVER &&
            decision_of(site.plan->queue[i])->kind != DECISION_WAIT) {
            require_promise_kept(site.plan->queue[i]);
            return;
        }
}

static void every_job_that_can_run_has_run(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        enum reason_code code = decision_of(job)->reason.code;
        REQUIRE(job_at(job)->state == JOB_FINISHED ||
                    (job_at(job)->state == JOB_PENDING &&
                     (reason_group(code) == GROUP_NEVER || code == REASON_USER_HOLD ||
                      code == REASON_NODES_UNAVAILABLE || code == REASON_NEEDS_RESERVATION)),
                "job %u is left behind: %s", job + 1, outcome(job));
    }
}

Test(laws, backfill_never_delays_a_promised_start)
{
    uint32_t steady = WITH_RESERVATIONS | WITH_LICENSES;
    PLAY(steady, .seeds = 100, .on_plan = all_promises_are_kept,
         .on_end = every_job_that_can_run_has_run, .least_premises = 3000);
    /* When jobs end early, one that moves forward may displace the promises behind it. */
    PLAY(steady | WITH_EARLY_ENDS, .seeds = 100, .on_plan = the_first_promise_is_kept,
         .on_end = every_job_that_can_run_has_run, .least_premises = 800);
}

static void note_victims(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        if (decision_of(job)->kind == DECISION_PREEMPT && decision_of(job)->time)
            note_premise();
}

Test(laws, no_job_starves_and_every_victim_resumes)
{
    PLAY(WITH_EVERYTHING & ~(WITH_NODE_RULES | WITH_LIMITS), .seeds = 200, .on_plan = note_victims,
         .on_end = every_job_that_can_run_has_run, .least_premises = 40);
}

static void victims_are_necessary(void)
{
    for (uint32_t i = 0; i < site.plan->action_count; i++) {
        const struct action *action = &site.plan->actions[i];
        for (uint32_t v = 0; v < action->victim_count; v++) {
            trial_begin();
            trial_drop_behind(action->job);
            trial_spare(action->victims[v]);
            note_premise();
            REQUIRE(!trial_is_sound(), "job %u need not preempt job %u", action->job + 1,
                    action->victims[v] + 1);
        }
    }
}

/* On a site with no victim yet, the head of the queue owes nothing to anyone. */
static void the_first_preemptor_starts_if_it_can(void)
{
    uint32_t first = site.plan->queue_length ? site.plan->queue[0] : 0;
    if (site.plan->queue_length && site.plan->action_count && site.plan->actions[0].job == first &&
        site.plan->actions[0].victim_count)
        note_premise();
    if (!site.plan->queue_length || !waits(first) || job_at(first)->qos != named("hi"))
        return;
    trial_begin();
    trial_drop_behind(first);
    trial_drop(first);
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        if (job_at(job)->state == JOB_SUSPENDED)
            return;
        if (job_at(job)->state == JOB_RUNNING && job_at(job)->qos == named("lo"))
            trial_remove(job, site.plan->policy->preempt == PREEMPT_SUSPEND);
    }
    REQUIRE(!fits(first, now()), "job %u could preempt: %s", first + 1, outcome(first));
}

Test(laws, a_preemptor_starts_if_it_would_fit_with_every_victim_gone)
{
    PLAY(WITH_PREEMPTION | WITH_EARLY_ENDS, .seeds = 300,
         .on_plan = the_first_preemptor_starts_if_it_can, .least_premises = 30);
}

Test(laws, every_victim_is_necessary)
{
    PLAY(PLAIN | WITH_PREEMPTION, .seeds = 400, .on_plan = victims_are_necessary,
         .least_premises = 110);
}

/* A reason describes the job's turn: jobs behind it may since have taken what it could not use. */
static bool reason_is_true(uint32_t job, const struct reason *reason)
{
    const struct job *record = job_at(job);
    trial_begin();
    trial_drop_promises();
    switch (reason->code) {
    case REASON_USER_HOLD:
        return record->blocks & BLOCK_SLURM_USER_HOLD;
    case REASON_BEGIN_TIME:
        return record->begin_time > now();
    case REASON_PRIORITY:
        trial_drop_behind(job);
        trial_drop_reservations();
        return fits(job, now());
    case REASON_RESOURCES:
        /* Of several partitions, the reason is about the first that could hold the job. */
        return !fits(job, now()) || record->request.partitions == named("some,all");
    case REASON_LICENSES:
        return record->request.licenses;
    case REASON_NEEDS_RESERVATION:
        return record->request.reservation && !fits(job, now());
    case REASON_RESERVATION:
        trial_drop_behind(job);
        trial_drop_reservations();
        return site.snapshot->reservation_count &&
               (fits(job, now()) || record->request.reservation);
    case REASON_NODES_UNAVAILABLE:
    case REASON_NEVER_FITS:
    case REASON_BAD_REQUEST:
        trial_empty_cluster(record->request.reservation);
        return !fits(job, now());
    default:
        return false;
    }
}

static void reasons_are_true(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        if (!waits(job))
            continue;
        struct explanation told = plan_explain(site.plan, job, false, &site.snapshot->arena);
        note_premise();
        REQUIRE(reason_is_true(job, &told.reason), "job %u: %s", job + 1, outcome(job));
        REQUIRE(told.promised == is_promised(job) && (!told.start_time || told.start_time > now()),
                "job %u is given a wrong start time", job + 1);
    }
}

Test(laws, every_waiting_job_has_a_true_reason)
{
    PLAY(PLAIN, .seeds = 40, .on_plan = reasons_are_true, .least_premises = 2000);
}

static void everything_is_explained(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        if (waits(job) ||
            (job_at(job)->state == JOB_SUSPENDED && decision_of(job)->kind != DECISION_RESUME)) {
            note_premise();
            REQUIRE(decision_of(job)->reason.code != REASON_NONE &&
                        explain(job).reason.code != REASON_NONE && *explain(job).text,
                    "job %u has no reason", job + 1);
        }
    require_same_plan(plan_create(site.snapshot, site.plan->policy),
                      "a plan that was not questioned");
}

Test(laws, every_waiting_job_can_be_explained_without_changing_the_plan)
{
    PLAY(WITH_EVERYTHING, .seeds = 60, .on_plan = everything_is_explained, .least_premises = 3500);
    PLAY(WITH_EVERYTHING | WITH_PLACEMENT | WITH_SLURM_TIMES, .seeds = 20,
         .on_plan = everything_is_explained, .least_premises = 1000);
}

/* A job that is like one in the queue, but often uses a name that the snapshot does not have. */
static struct job job_to_try(uint32_t model, uint32_t variant, struct names *names)
{
    struct job job = {.user = job_at(model)->user,
                      .request = job_at(model)->request,
                      .submit_time = now(),
                      .limit_seconds = 10 + variant % 200};
    const char *text = (const char *[]){"n1", "n2", "new", "one", "gpu:z"}[variant % 5];
    name_id *fields[] = {&job.user,
                         &job.qos,
                         &job.request.reservation,
                         &job.request.excluded_nodes,
                         &job.request.constraint,
                         &job.request.gres_per_node};
    uint32_t field = variant / 5 % 10;
    if (field < COUNT_OF(fields))
        *fields[field] = names_intern(names, text);
    if (variant % 7 == 0)
        job.begin_time = now() + 1;
    return job;
}

/* Puts one query to the plan, frees its memory as the daemon would, and returns the answer. */
static const char *answer_of(struct plan *plan, uint32_t job, uint32_t variant)
{
    struct arena arena = {0};
    struct names *names = names_extend(site.snapshot->names);
    struct job tried = job_to_try(job, variant, names);
    struct text answer = {0};
    if (variant % 11 == 0) {
        struct backfill_windows found = plan_backfill_windows(plan, &tried, names, &arena);
        for (const struct backfill_window *it = found.items; it && it < found.items + found.count;
             it++)
            text_addf(&answer, "%u:%u:%lld ", it->node, it->cpus, (long long)it->seconds);
    } else {
        struct explanation told = variant % 3 ? plan_explain(plan, job, true, &arena)
                                              : plan_try(plan, &tried, names, &arena);
        text_addf(&answer, "%s at %lld on %s", told.text, (long long)told.start_time,
                  map_text(told.map));
        for (uint32_t i = 0; i < told.advice_count; i++)
            text_addf(&answer, ", advice %d=%lld", told.advice[i].kind,
                      (long long)told.advice[i].value);
    }
    uint32_t credentials;
    (void)plan_limit_uses(plan, &credentials, &arena);
    text_addf(&answer, "; %u credentials", credentials);
    arena_clear(&arena);
    names_destroy(names);
    return site_keep(&answer);
}

static void queries_leave_no_trace(void)
{
    uint32_t name_count = names_count(site.snapshot->names);
    int64_t next_change = site.plan->next_change;
    for (int i = 0; site.plan->queue_length && i < 12; i++) {
        uint32_t job = site.plan->queue[random_below(site.plan->queue_length)];
        uint32_t variant = random_below(1 << 20);
        struct plan *fresh = plan_create(site.snapshot, site.plan->policy);
        const char *first = answer_of(fresh, job, variant),
                   *later = answer_of(site.plan, job, variant);
        plan_destroy(fresh);
        REQUIRE(!strcmp(first, later), "a new plan answers '%s', but after %d queries it is '%s'",
                first, i, later);
        if (is_promised(job))
            note_premise();
    }
    REQUIRE(names_count(site.snapshot->names) == name_count, "a query added to the snapshot");
    REQUIRE(site.plan->next_change == next_change, "a query moved the time of the next pass");
    require_same_plan(plan_create(site.snapshot, site.plan->policy), "a plan that had no queries");
}

Test(laws, queries_change_neither_the_plan_nor_later_answers)
{
    PLAY(WITH_EVERYTHING, .seeds = 150, .on_plan = queries_leave_no_trace, .least_premises = 1200);
}

/* The waiting job keeps its place in the queue, as it does when its owner runs scontrol update. */
static void advice_works(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        struct explanation told = waits(job) ? explain(job) : (struct explanation){0};
        for (uint32_t i = 0; i < told.advice_count; i++) {
            struct job original = *job_at(job);
            job_at(job)->request = told.advice[i].request;
            job_at(job)->limit_seconds = told.advice[i].limit_seconds;
            struct plan *changed = plan_create(site.snapshot, site.plan->policy);
            *job_at(job) = original;
            note_premise();
            REQUIRE(changed->decisions[job].kind == DECISION_START,
                    "job %u does not start on advice of kind %d, value %lld: %s", job + 1,
                    told.advice[i].kind, (long long)told.advice[i].value,
                    decision_text(&changed->decisions[job]));
            plan_destroy(changed);
        }
    }
}

Test(laws, advice_starts_the_job)
{
    PLAY(WITH_EVERYTHING, .seeds = 100, .on_plan = advice_works, .least_premises = 650);
    PLAY(WITH_EVERYTHING | WITH_PLACEMENT, .seeds = 40, .on_plan = advice_works,
         .least_premises = 150);
}

/* Sites that are too rare for the seeds above, by what would mislead a try on the finished plan. */
Test(laws, advice_is_left_out_where_it_would_be_wrong)
{
    const uint32_t stock_slurm = WITH_EVERYTHING & ~WITH_SRUN_DEALING;
    const struct {
        uint32_t traits, seed;
    } sites[] = {
        {stock_slurm, 391},      /* a start under the hard limits gives up a promise */
        {stock_slurm, 434},      /* one partition is over a soft limit, and another is full */
        {stock_slurm, 1327},     /* a later preemptor moves a victim's claim */
        {stock_slurm, 2094},     /* a later job loses its kept promise */
        {stock_slurm, 2194},     /* its own promise sways those that pass a soft limit */
        {stock_slurm, 2628},     /* it would be counted twice against MAXIJOB */
        {stock_slurm, 26684},    /* likewise, though it was not in line before */
        {stock_slurm, 2719},     /* a later job preempts */
        {WITH_EVERYTHING, 69},   /* its kept promise sways a job ahead */
        {WITH_EVERYTHING, 4343}, /* it would be given larger nodes, and pass MAXPROC */
        {WITH_EVERYTHING, 4484}, /* its kept promise sways one behind */
        {WITH_EVERYTHING, 5620}, /* it would be given whole cores, and pass MAXMEM */
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++)
        play_seed(&(struct game){sites[i].traits, .on_plan = advice_works}, sites[i].seed);
}

/* Whether `job` would start if it were submitted now, and on what map. */
static const char *start_of_newcomer(const struct job *job)
{
    struct snapshot larger = *site.snapshot;
    larger.jobs = xcalloc(larger.job_count + 1, sizeof *job);
    for (uint32_t i = 0; i < larger.job_count; i++)
        larger.jobs[i] = *job_at(i);
    larger.jobs[larger.job_count++] = *job;
    struct plan *plan = plan_create(&larger, site.plan->policy);
    const struct decision *decision = &plan->decisions[larger.job_count - 1];
    const char *map = decision->kind == DECISION_START ? map_text(decision->map) : "";
    plan_destroy(plan);
    free(larger.jobs);
    return map;
}

static void trying_matches_submitting(void)
{
    for (uint32_t i = 0; i < site.snapshot->job_count; i += 3) {
        struct job copy = site_job((struct job_spec){.limit = 10 + 10 * random_below(20)});
        copy.request = job_at(i)->request;
        struct explanation told =
            plan_try(site.plan, &copy, site.snapshot->names, &site.snapshot->arena);
        const char *tried = told.reason.code ? "" : map_text(told.map);
        const char *real = start_of_newcomer(&copy);
        if (*real)
            note_premise();
        REQUIRE(!strcmp(tried, real), "a %lld s copy of job %u is tried on '%s' but starts on '%s'",
                (long long)copy.limit_seconds, i + 1, tried, real);
    }
}

Test(laws, trying_a_job_gives_what_submitting_it_would)
{
    PLAY(WITH_RESERVATIONS | WITH_LICENSES | WITH_NODE_RULES | WITH_SRUN_DEALING, .seeds = 60,
         .on_plan = trying_matches_submitting, .least_premises = 170);
}

static void openings_are_real(void)
{
    struct job job = site_job((struct job_spec){.partition = "all"});
    struct backfill_windows room =
        plan_backfill_windows(site.plan, &job, site.snapshot->names, &site.snapshot->arena);
    for (uint32_t i = 0; i < room.count; i++) {
        const struct backfill_window *opening = &room.items[i];
        job.request.required_nodes = site.snapshot->nodes[opening->node].name;
        job.request.cpus_per_task = opening->cpus;
        job.request.memory_per_node_mb = opening->memory_mb;
        job.limit_seconds = opening->seconds < TIME_NEVER ? opening->seconds : UNLIMITED_SECONDS;
        note_premise();
        REQUIRE(*start_of_newcomer(&job), "n%u does not have %u CPUs for %lld s", opening->node + 1,
                opening->cpus, (long long)job.limit_seconds);
    }
}

Test(laws, a_job_that_fills_an_opening_starts)
{
    PLAY(WITH_RESERVATIONS | WITH_NODE_RULES | WITH_PREEMPTION, .seeds = 60,
         .on_plan = openings_are_real, .least_premises = 600);
}

static void *shuffled(const void *items, uint32_t count, size_t size)
{
    char *copy = arena_alloc(&site.snapshot->arena, count, size);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = random_below(i + 1);
        memmove(copy + i * size, copy + place * size, size);
        memcpy(copy + place * size, (const char *)items + i * size, size);
    }
    return copy;
}

static void order_does_not_matter(void)
{
    note_contention();
    struct snapshot other = *site.snapshot;
    other.jobs = shuffled(other.jobs, other.job_count, sizeof *other.jobs);
    other.partitions = shuffled(other.partitions, other.partition_count, sizeof *other.partitions);
    other.reservations =
        shuffled(other.reservations, other.reservation_count, sizeof *other.reservations);
    other.usages = shuffled(other.usages, other.usage_count, sizeof *other.usages);
    require_same_plan(plan_create(&other, site.plan->policy), "the shuffled snapshot");
}

Test(laws, the_order_of_the_input_does_not_change_the_plan)
{
    PLAY(WITH_EVERYTHING, .seeds = 200, .on_plan = order_does_not_matter, .least_premises = 340);
    PLAY(WITH_EVERYTHING | WITH_PLACEMENT | WITH_SLURM_TIMES, .seeds = 40,
         .on_plan = order_does_not_matter, .least_premises = 30);
}

static bool runs_after_plan(uint32_t job)
{
    enum decision_kind decision_kind = decision_of(job)->kind;
    return decision_kind == DECISION_START || decision_kind == DECISION_RESUME ||
           (job_at(job)->state == JOB_RUNNING && decision_kind != DECISION_PREEMPT);
}

static struct task_map map_after_plan(uint32_t job)
{
    return job_at(job)->state == JOB_PENDING ? decision_of(job)->map : job_at(job)->map;
}

static void require_within_limits(const struct credential *credential)
{
    int64_t used[LIMIT_KINDS] = {0};
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        if (!runs_after_plan(job) || decision_of(job)->credentials[credential->kind] != credential)
            continue;
        struct task_map map = map_after_plan(job);
        used[LIMIT_JOBS]++;
        used[LIMIT_NODES] += map.count;
        for (uint32_t i = 0; i < map.count; i++) {
            used[LIMIT_CPUS] += map.shares[i].cpus;
            used[LIMIT_MEMORY_MB] += map.shares[i].memory_mb;
        }
    }
    for (int limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++) {
        const struct limit *limit = &credential->policy->limits.running[limit_kind];
        if (limit->set && used[limit_kind] == limit->hard)
            note_premise();
        REQUIRE(!limit->set || used[limit_kind] <= limit->hard, "%s is over its %s",
                credential->name, limit_parameter(limit_kind, false));
    }
}

static void limits_hold(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        for (int kind = 0; decision_of(job)->kind == DECISION_START && kind < CRED_KINDS; kind++)
            require_within_limits(decision_of(job)->credentials[kind]);
}

Test(laws, no_start_passes_a_hard_limit)
{
    PLAY(WITH_EVERYTHING & ~WITH_PREEMPTION, .seeds = 200, .on_plan = limits_hold,
         .least_premises = 160);
}

static const struct node_share *share_on(uint32_t job, uint32_t node)
{
    struct task_map map = map_after_plan(job);
    for (uint32_t i = 0; i < map.count; i++)
        if (map.shares[i].node == node)
            return &map.shares[i];
    return NULL;
}

static void require_fair_sharing(uint32_t job, const struct node_share *share)
{
    const struct node *node = &site.snapshot->nodes[share->node];
    const struct node_policy *rules =
        policy_node(site.plan->policy, snapshot_text(site.snapshot, node->name));
    uint32_t jobs = 0, own = 0, flags = 0;
    for (uint32_t other = 0; other < site.snapshot->job_count; other++)
        if (runs_after_plan(other) && share_on(other, share->node)) {
            jobs++;
            own += job_at(other)->user == job_at(job)->user;
            flags |= job_at(other)->request.flags;
        }
    bool one_user = rules->access == ACCESS_SINGLE_USER || flags & REQUEST_EXCLUSIVE_USER;
    if (one_user || rules->access >= ACCESS_SINGLE_JOB || rules->max_jobs ||
        rules->max_jobs_per_user || rules->max_load)
        note_premise();
    REQUIRE((!one_user || own == jobs) && (rules->access < ACCESS_SINGLE_JOB || jobs == 1) &&
                (rules->access != ACCESS_SINGLE_TASK || share->tasks == 1) &&
                (!rules->max_jobs || jobs <= rules->max_jobs) &&
                (!rules->max_jobs_per_user || own <= rules->max_jobs_per_user) &&
                (!rules->max_load || node->load_percent < 100 * rules->max_load),
            "job %u breaks a rule of node n%u", job + 1, share->node + 1);
}

static void node_rules_hold(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        for (uint32_t i = 0;
             decision_of(job)->kind == DECISION_START && i < decision_of(job)->map.count; i++)
            require_fair_sharing(job, &decision_of(job)->map.shares[i]);
}

Test(laws, no_start_breaks_a_nodes_rules)
{
    PLAY(WITH_EVERYTHING, .seeds = 300, .on_plan = node_rules_hold, .least_premises = 750);
}
