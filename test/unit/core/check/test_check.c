/* The checker, given plans that are made by hand: each fault beside its nearest sound plan. */
#include "unit/core/support/site.h"

#include <string.h>

#include <wikisched/core/check.h>

static struct plan plan;
static uint32_t blamed;

static void *allocate(size_t count, size_t size)
{
    return arena_alloc(&site.snapshot->arena, count, size);
}

static const struct credential *const *credentials_of(const struct job *job)
{
    name_id names[CRED_KINDS] = {job->user, job->group, job->account, job->request.partitions,
                                 job->qos};
    const struct credential **list = allocate(CRED_KINDS, sizeof *list);
    for (int kind = 0; kind < CRED_KINDS; kind++) {
        struct credential *credential = allocate(1, sizeof *credential);
        credential->name = snapshot_text(site.snapshot, names[kind]);
        credential->policy = policy_credential(&site.config->policy, kind, credential->name);
        list[kind] = credential;
    }
    return list;
}

/* A plan that does nothing. */
static void new_plan(void)
{
    uint32_t jobs = site.snapshot->job_count;
    plan = (struct plan){.snapshot = site.snapshot, .policy = &site.config->policy};
    plan.decisions = allocate(jobs, sizeof *plan.decisions);
    plan.actions = allocate(2 * jobs, sizeof *plan.actions);
    for (uint32_t i = 0; i < jobs; i++) {
        plan.decisions[i].credentials = credentials_of(job_at(i));
        plan.decisions[i].partition = snapshot_text(site.snapshot, job_at(i)->request.partitions);
    }
}

static struct node_share *promise(uint32_t job, const char *map, int64_t seconds)
{
    struct decision *decision = &plan.decisions[job];
    decision->kind = DECISION_RESERVE;
    decision->time = SITE_EPOCH + seconds;
    decision->map = site_map(&job_at(job)->request, map);
    return (struct node_share *)decision->map.shares;
}

static struct node_share *start(uint32_t job, const char *map)
{
    struct node_share *shares = promise(job, map, 0);
    plan.decisions[job].kind = DECISION_START;
    plan.actions[plan.action_count++] = (struct action){.kind = ACTION_START, .job = job};
    return shares;
}

static void resume(uint32_t job)
{
    plan.decisions[job].kind = DECISION_RESUME;
    plan.actions[plan.action_count++] = (struct action){.kind = ACTION_RESUME, .job = job};
}

/* For the latest start. */
static void preempt(uint32_t victim, int64_t back_in)
{
    struct action *action = &plan.actions[plan.action_count - 1];
    action->victims = arena_copy(&site.snapshot->arena, &victim, 1, sizeof victim);
    action->victim_count = 1;
    plan.decisions[victim].kind = DECISION_PREEMPT;
    plan.decisions[victim].method = site.config->policy.preempt;
    plan.decisions[victim].time = SITE_EPOCH + back_in;
}

/* The complaint, or "". */
static const char *judge(void)
{
    struct text complaint = {0};
    bool safe = plan_check(&plan, &complaint, &blamed);
    cr_assert_eq(safe, complaint.length == 0);
    return site_keep(&complaint);
}

#define ACCEPTED(steps)                                                                            \
    do {                                                                                           \
        new_plan();                                                                                \
        steps;                                                                                     \
        const char *complaint = judge();                                                           \
        cr_expect(!*complaint, "rejected: %s", complaint);                                         \
    } while (0)

#define REJECTED(steps, job, words)                                                                \
    do {                                                                                           \
        new_plan();                                                                                \
        steps;                                                                                     \
        const char *complaint = judge();                                                           \
        cr_expect(strstr(complaint, words) && blamed == (job), "complaint: '%s'", complaint);      \
    } while (0)

Test(check, counts_nodes_and_tasks)
{
    site_open("");
    NODES("n[1-3]", .cpus = 4);
    uint32_t job = SUBMIT(.nodes = 2, .tasks = 5, .tasks_per_node = 3), bare = SUBMIT(.nodes = 2);
    uint32_t old_slurm = SUBMIT(.nodes = 2, .tasks = 1);
    ACCEPTED(start(job, "n1*3,n3*2"));
    REJECTED(start(job, "n1*2,n2*2"), job, "4 tasks instead of 5");
    REJECTED(start(job, "n1*2,n2*2,n3"), job, "3 nodes");
    REJECTED(promise(job, "n1*4,n2", HOUR), job, "more tasks on n1");
    REJECTED(start(job, "n2*3,n1*2"), job, "malformed");
    REJECTED(start(job, "n1*3,n2*2")[1].node = 3, job, "malformed");
    REJECTED(start(job, ""), job, "empty map");
    ACCEPTED(start(bare, "n1,n2"); start(old_slurm, "n1,n2"));
    REJECTED(start(bare, "n1*2,n2"), bare, "3 tasks instead of 2");
    REJECTED(start(old_slurm, "n1"), old_slurm, "1 nodes");
}

Test(check, wants_the_cpus_and_memory_that_slurm_will_allocate)
{
    site_open("");
    NODES("n1", .cpus = 8, .threads = 2, .memory = 8000, .disk = 10);
    uint32_t odd = SUBMIT(.cpus_per_task = 3, .memory_per_cpu = 100);
    uint32_t whole = SUBMIT(.request_flags = REQUEST_EXCLUSIVE | REQUEST_ALL_MEMORY);
    uint32_t least = SUBMIT(.min_cpus = 5), disk = SUBMIT(.disk = 11);
    uint32_t unthreaded = SUBMIT(.tasks = 3, .threads = 1);
    uint32_t apart = SUBMIT(.tasks = 2, .cpus_per_task = 3, .tasks_per_core = 1);
    ACCEPTED(start(odd, "n1"));
    REJECTED(start(odd, "n1")->cpus = 3, odd, "too few CPUs");
    REJECTED(start(odd, "n1")->memory_mb = 300, odd, "too little memory");
    ACCEPTED(start(whole, "n1"));
    REJECTED(start(whole, "n1")->cpus = 6, whole, "too few CPUs");
    REJECTED(start(whole, "n1")->memory_mb = 7999, whole, "too little memory");
    REJECTED(start(least, "n1")->cpus = 4, least, "too few CPUs");
    REJECTED(start(unthreaded, "n1*3")->cpus = 4, unthreaded, "too few CPUs");
    ACCEPTED(start(apart, "n1*2"));
    REJECTED(start(apart, "n1*2")->cpus = 6, apart, "too few CPUs");
    REJECTED(start(disk, "n1"), disk, "too little disk");
}

Test(check, keeps_a_job_to_its_partition_and_named_nodes)
{
    site_open("");
    NODES("n[1-4]", .cpus = 4);
    PARTITION("a", "n[1-2]", .max_nodes = 1);
    PARTITION("b", "n3", .down = true);
    uint32_t job = SUBMIT(.tasks = 2, .partition = "a"), down = SUBMIT(.partition = "b");
    uint32_t picky = SUBMIT(.nodes = 2, .with = "n2", .without = "n[3-3],gone");
    uint32_t row = SUBMIT(.nodes = 2, .request_flags = REQUEST_CONTIGUOUS);
    ACCEPTED(start(job, "n2*2"); start(picky, "n2,n4"); start(row, "n3,n4"));
    REJECTED(start(job, "n3*2"), job, "not in partition a");
    REJECTED(start(job, "n1,n2"), job, "more nodes than partition a");
    REJECTED(start(job, "n3*2"); plan.decisions[job].partition = "b", job, "did not ask for");
    REJECTED(start(down, "n3"), down, "is down");
    REJECTED(start(picky, "n1,n4"), picky, "does not get n2");
    REJECTED(start(picky, "n2,n3"), picky, "excludes");
    REJECTED(start(row, "n2,n4"), row, "not contiguous");
}

Test(check, reads_constraints)
{
    static const struct {
        const char *constraint, *good, *bad;
    } cases[] = {
        {"a", "n1,n2", "n1,n3"},
        {"a&b", "n2", "n1"},
        {"a,b", "n2", "n3"},
        {"a|b", "n1,n3", "n1,n4"},
        {"c|a&b", "n2", "n4"},
        {"c|(a&b)", "n2,n4", "n1"},
        {"[a|b]", "n2,n3", "n1,n3"},
        {"a*1", "n1,n4", "n3,n4"},
        {"[a*2&c*1]", "n1,n2,n4", "n1,n3,n4"},
        {"ours", "n4", "n1"},
    };
    site_open("NODECFG[n4] FEATURES=ours");
    NODES("n1", .cpus = 1, .features = "a,bb");
    NODES("n2", .cpus = 1, .features = "a,b");
    NODES("n3", .cpus = 1, .features = "b");
    NODES("n4", .cpus = 1, .features = "c");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t job = SUBMIT(.nodes = 1, .max_nodes = 4, .constraint = cases[i].constraint);
        ACCEPTED(start(job, cases[i].good));
        REJECTED(start(job, cases[i].bad), job, "do not satisfy");
    }
}

Test(check, starts_nothing_that_is_blocked_or_on_a_closed_node)
{
    site_open("");
    NODES("up", .cpus = 4);
    NODES("ending", .cpus = 4, .state = NODE_COMPLETING);
    NODES("drained", .cpus = 4, .state = NODE_DRAINED);
    uint32_t job = SUBMIT(), held = SUBMIT(.blocks = BLOCK_DEPENDENCY), late = SUBMIT(.begin = 5);
    uint32_t deferred = SUBMIT(), running = RUNNING("up");
    job_at(deferred)->deferred_until = SITE_EPOCH + 1;
    ACCEPTED(promise(job, "ending", 1); promise(late, "up", 5));
    REJECTED(start(job, "ending"), job, "takes no new jobs");
    REJECTED(promise(job, "drained", HOUR), job, "takes no new jobs");
    REJECTED(promise(job, "up", -1), job, "in the past");
    REJECTED(start(held, "up"), held, "held or blocked");
    REJECTED(start(late, "up"), late, "begin time");
    REJECTED(promise(late, "up", 4), late, "begin time");
    REJECTED(start(deferred, "up"), deferred, "deferred");
    REJECTED(start(running, "up"), running, "not pending");
    REJECTED(start(job, "up"); start(job, "up"), job, "two actions");
    REJECTED(start(job, "up"); plan.action_count = 0, job, "no action");
    REJECTED(start(job, "up"); promise(job, "up", 9), job, "does not call for");
}

Test(check, finds_an_overcommitment_at_any_instant)
{
    site_open("");
    NODES("n1", .cpus = 4, .memory = 1000);
    RUNNING("n1*2", .limit = 100, .age = 40, .memory = 600);
    uint32_t wide = SUBMIT(.tasks = 4), fits = SUBMIT(.tasks = 2, .limit = 60);
    uint32_t longer = SUBMIT(.limit = 61), fat = SUBMIT(.memory = 401);
    ACCEPTED(promise(wide, "n1*4", 60); start(fits, "n1*2"));
    REJECTED(start(wide, "n1*4"), wide, "CPUs of n1 in 0 s: 6 of 4");
    REJECTED(promise(wide, "n1*4", 59), wide, "in 59 s");
    REJECTED(promise(wide, "n1*4", 60); start(longer, "n1"), wide, "in 60 s: 5 of 4");
    REJECTED(start(fat, "n1"), fat, "memory of n1");
}

Test(check, takes_an_overrun_or_completing_job_to_end_in_a_second)
{
    site_open("");
    NODES("n[1-2]", .cpus = 1);
    RUNNING("n1", .limit = 10, .age = 20);
    job_at(RUNNING("n2"))->state = JOB_COMPLETING;
    uint32_t job = SUBMIT();
    ACCEPTED(promise(job, "n1", 1));
    ACCEPTED(promise(job, "n2", 1));
    REJECTED(start(job, "n1"), job, "overcommits");
    REJECTED(start(job, "n2"), job, "overcommits");
}

Test(check, does_not_blame_the_plan_for_what_slurm_overcommitted)
{
    site_open("");
    NODES("n1", .cpus = 2, .memory = 100, .gres = "gpu:1");
    RUNNING("n1*3", .limit = 60);
    RUNNING("n1", .memory = 200, .gres = "gpu:2");
    site_add_license("x", 1);
    RUNNING("n1", .limit = 60, .licenses = "x:2");
    uint32_t job = SUBMIT(.licenses = "x");
    ACCEPTED(promise(job, "n1", 60));
    REJECTED(start(job, "n1"), job, "overcommits");
}

Test(check, counts_gres_by_name_and_by_type)
{
    site_open("");
    NODES("n1", .cpus = 8, .gres = "gpu:a100:2,gpu:2080ti:1,scratch:2K");
    struct node_share *held = (struct node_share *)job_at(RUNNING("n1", .gres = "gpu"))->map.shares;
    held->gres = named("gpu:a100:1");
    uint32_t any = SUBMIT(.gres = "gpu:2,scratch:2048"), typed = SUBMIT(.gres = "gpu:a100:2");
    uint32_t old = SUBMIT(.gres = "gpu:2080ti"), other = SUBMIT(.gres = "fpga");
    uint32_t each = SUBMIT(.tasks = 3, .gres_per_task = "gpu");
    ACCEPTED(start(any, "n1"));
    ACCEPTED(start(old, "n1"));
    REJECTED(start(typed, "n1"), typed, "3 of 2");
    REJECTED(start(any, "n1"); start(old, "n1"), old, "4 of 3");
    REJECTED(start(each, "n1*3"), each, "gpu of n1");
    REJECTED(start(other, "n1"), other, "none of a GRES");
}

Test(check, counts_licenses_and_those_that_a_reservation_holds)
{
    site_open("");
    NODES("n1", .cpus = 8);
    site_add_license("x", 3);
    SLURM_RESERVE("kept", "", .start = 2 * HOUR, .licenses = "x:2");
    site_suspend(RUNNING("n1", .licenses = "x"));
    uint32_t two = SUBMIT(.licenses = "x:2"), three = SUBMIT(.licenses = "x:3");
    uint32_t owner = SUBMIT(.licenses = "x:2", .reservation = "kept");
    ACCEPTED(start(two, "n1"); promise(owner, "n1", 2 * HOUR));
    REJECTED(start(three, "n1"), three, "licenses of x");
    REJECTED(promise(two, "n1", HOUR + 1), two, "licenses of x");
}

Test(check, admits_to_a_reservation_only_its_own_jobs)
{
    site_open("QOSCFG[tied] QFLAGS=USERESERVED:named");
    NODES("n[1-4]", .cpus = 4);
    RESERVE("team", "n1", .start = HOUR, .users = "bob-,cy", .max_job_seconds = 2 * HOUR);
    RESERVE("half", "n2", .cpus = 2);
    SLURM_RESERVE("theirs", "n3", .start = 0, .end = DAY);
    RESERVE("named", "n4", .users = "ann", .by_name = true);
    uint32_t outsider = SUBMIT(.limit = DAY, .user = "bo"),
             bob = SUBMIT(.limit = DAY, .user = "bob");
    uint32_t brief = SUBMIT(.tasks = 2), guest = SUBMIT(.reservation = "theirs");
    uint32_t forced = SUBMIT(.flags = JOB_IGNORES_RESERVATIONS), tied = SUBMIT(.qos = "tied");
    ACCEPTED(start(bob, "n1"); start(brief, "n1*2"); start(guest, "n3"); start(forced, "n4"));
    ACCEPTED(start(tied, "n4"); start(brief, "n2*2"); promise(outsider, "n3", DAY));
    REJECTED(start(outsider, "n1"), outsider, "unreserved CPUs of n1 in 3600 s");
    REJECTED(start(brief, "n2*2"); start(bob, "n2"), bob, "3 of 2");
    REJECTED(start(brief, "n4*2"), brief, "unreserved");
    REJECTED(start(forced, "n3"), forced, "unreserved");
    REJECTED(start(guest, "n1"), guest, "outside reservation theirs");
    REJECTED(promise(guest, "n3", DAY), guest, "outside the time");
}

Test(check, allows_only_eligible_victims)
{
    site_open(SUSPEND_SETUP);
    NODES("n[1-4]", .cpus = 1);
    uint32_t low = RUNNING("n1", .qos = "lo"), plain = RUNNING("n2");
    uint32_t spared = RUNNING("n3", .qos = "lo", .flags = JOB_NO_PREEMPT);
    uint32_t high = SUBMIT(.qos = "hi"), ordinary = SUBMIT();
    ACCEPTED(start(high, "n1"); preempt(low, HOUR));
    REJECTED(start(high, "n2"); preempt(plain, HOUR), high, "may not be preempted");
    REJECTED(start(high, "n3"); preempt(spared, HOUR), high, "may not be preempted");
    REJECTED(start(high, "n4"); preempt(low, HOUR), high, "none of its nodes");
    REJECTED(start(ordinary, "n1"); preempt(low, HOUR), ordinary, "PREEMPTOR");
    REJECTED(start(high, "n1"); preempt(low, HOUR);
             plan.decisions[low].priority = 1, high, "higher priority");
    site.config->policy.preempt_min_run_seconds = 1;
    REJECTED(start(high, "n1"); preempt(low, HOUR), high, "minimum run time");
}

Test(check, knows_what_each_kind_of_preemption_frees_and_when)
{
    site_open(SUSPEND_SETUP);
    NODES("n1", .cpus = 4, .memory = 100);
    uint32_t low = RUNNING("n1*4", .qos = "lo", .memory = 60);
    uint32_t high = SUBMIT(.qos = "hi"), fat = SUBMIT(.qos = "hi", .memory = 50);
    uint32_t filler = SUBMIT(), longer = SUBMIT(.limit = HOUR + 1);
    ACCEPTED(start(high, "n1"); preempt(low, HOUR); start(filler, "n1"));
    REJECTED(start(filler, "n1"); start(high, "n1"); preempt(low, HOUR), filler, "overcommits");
    REJECTED(start(high, "n1"); preempt(low, HOUR - 1), low, "overcommits");
    REJECTED(start(high, "n1"); preempt(low, HOUR); start(longer, "n1"), low, "overcommits");
    REJECTED(start(fat, "n1"); preempt(low, HOUR), fat, "memory");
    site.config->policy.preempt = PREEMPT_REQUEUE;
    ACCEPTED(start(fat, "n1"); preempt(low, 0); start(longer, "n1"));
}

Test(check, resumes_a_job_only_when_its_cores_are_surely_free)
{
    site_open(SUSPEND_SETUP);
    NODES("n1", .cpus = 8);
    uint32_t victim = RUNNING("n1*2", .age = 9), older = RUNNING("n1", .age = 5), late = SUBMIT();
    site_suspend(victim);
    ACCEPTED(resume(victim); start(late, "n1"));
    REJECTED(start(late, "n1"); resume(victim), victim, "may hold its cores");
    REJECTED(resume(older), older, "not preempted");

    uint32_t newer = RUNNING("n1", .limit = 60);
    REJECTED(resume(victim), victim, "job 4 may hold");
    REJECTED(promise(victim, "n1*2", 60); start(late, "n1"), late, "keep job 1 from resuming");
    ((struct node_share *)job_at(victim)->map.shares)->cores = named("0,4-5");
    ((struct node_share *)job_at(newer)->map.shares)->cores = named("1-3");
    ACCEPTED(resume(victim));
    ((struct node_share *)job_at(older)->map.shares)->cores = named("5");
    REJECTED(resume(victim), victim, "job 2 may hold");

    job_at(victim)->flags = 0;
    REJECTED(resume(victim), victim, "not preempted");
}

Test(check, words_its_complaint_printably)
{
    site_open("");
    NODES("n1", .cpus = 1);
    uint32_t job = SUBMIT(.constraint = "a\033[2J\n");
    REJECTED(start(job, "n1"), job, "job 1 is put on nodes that do not satisfy 'a\\x1");
}
