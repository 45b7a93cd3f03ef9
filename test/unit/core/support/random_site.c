#include "unit/core/support/random_site.h"

#include <stdlib.h>

enum {
    ROUNDS = 12,
    TICK = 10, /* times are multiples of this, so that they often coincide */
    MOST_PASSES = 5000,
};

static unsigned short stream[3];
static uint32_t traits, premises;

void note_premise(void)
{
    premises++;
}

uint32_t random_below(uint32_t bound)
{
    return (uint32_t)nrand48(stream) % bound;
}

static bool chance(uint32_t percent)
{
    return random_below(100) < percent;
}

static bool sometimes(enum trait trait, uint32_t percent)
{
    return traits & trait && chance(percent);
}

static uint32_t between(uint32_t least, uint32_t most)
{
    return least + random_below(most - least + 1);
}

#define ONE_OF(...)                                                                                \
    ((const char *[]){__VA_ARGS__})[random_below(COUNT_OF(((const char *[]){__VA_ARGS__})))]

static const char *some_nodes(uint32_t most)
{
    uint32_t count = site.snapshot->node_count, first = between(1, count);
    uint32_t last = first + random_below(most);
    struct text text = {0};
    text_addf(&text, "n[%u-%u]", first, last < count ? last : count);
    return site_keep(&text);
}

static void add_choice(struct text *policy, const char *parameter, const char *value)
{
    text_addf(policy, "%s %s\n", parameter, value);
}

static void add_node_rules(struct text *policy)
{
    if (sometimes(WITH_NODE_RULES, 25))
        add_choice(policy, "NODEACCESSPOLICY", ONE_OF("SINGLEUSER", "SINGLEJOB", "SINGLETASK"));
    if (sometimes(WITH_NODE_RULES, 25))
        add_choice(policy, "NODECFG[DEFAULT]", ONE_OF("MAXJOB=2", "MAXJOBPERUSER=1", "MAXLOAD=3"));
    if (sometimes(WITH_NODE_RULES, 15))
        text_add(policy,
                 ONE_OF("NODELOADPOLICY ADJUSTPROCS\nNODEMAXLOAD 5\n",
                        "NODEAVAILABILITYPOLICY COMBINED\n", "NODECFG[n[1-2]] PARTITION=old\n"));
    if (sometimes(WITH_NODE_RULES, 25)) {
        text_add(policy, "NODESETATTRIBUTE FEATURE\nNODESETLIST a b\n");
        add_choice(policy, "NODESETPOLICY", ONE_OF("ONEOF", "FIRSTOF", "ANYOF"));
        add_choice(policy, "NODESETDELAY", ONE_OF("0", "60"));
    }
}

static void open_with_policy(void)
{
    struct text policy = {0};
    add_choice(&policy, "RESERVATIONDEPTH", ONE_OF("1", "2", "3", "1000"));
    add_choice(&policy, "NODEALLOCATIONPOLICY",
               ONE_OF("CPULOAD", "MINRESOURCE", "FIRSTAVAILABLE", "LASTAVAILABLE", "CONTIGUOUS",
                      "PRIORITY\nNODECFG[DEFAULT] PRIORITYF='APROCS - 2 * JOBCOUNT'"));
    add_choice(&policy, "TASKLAYOUT", ONE_OF("BALANCED", "BALANCED", "PACKED"));
    if (sometimes(WITH_OVERTAKING, 70))
        text_add(&policy, ONE_OF("USERWEIGHT 1\nUSERCFG[bob] PRIORITY=50\n", "PROCWEIGHT 3\n",
                                 "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\nENABLENEGJOBPRIORITY TRUE\n"
                                 "USERCFG[DEFAULT] FSTARGET=33\n"));
    if (traits & WITH_PREEMPTION) {
        text_add(&policy, SUSPEND_SETUP);
        add_choice(&policy, "PREEMPTPOLICY", ONE_OF("SUSPEND", "SUSPEND", "REQUEUE", "CANCEL"));
    }
    if (sometimes(WITH_LIMITS, 80))
        add_choice(&policy, ONE_OF("USERCFG[DEFAULT]", "CLASSCFG[DEFAULT]"),
                   ONE_OF("MAXJOB=2", "MAXJOB=1,3", "MAXPROC=8", "MAXPROC=4,12", "MAXNODE=3",
                          "MAXMEM=3000", "MAXIJOB=3"));
    if (sometimes(WITH_ANY_BACKFILL, 50))
        text_add(&policy,
                 ONE_OF("BACKFILLPOLICY NONE\n", "BACKFILLPOLICY BESTFIT\n", "BACKFILLDEPTH 3\n",
                        "RESERVATIONPOLICY HIGHEST\n", "RESERVATIONPOLICY NEVER\n"));
    if (traits & WITH_PREDICTIONS)
        text_add(&policy, "BACKFILLPREDICTION 1\nRESERVATIONPOLICY HIGHEST\n"
                          "RESERVATIONFIRMFACTOR 1\nSTARVATIONMINWAIT 100\nSTARVATIONFACTOR 3\n");
    add_node_rules(&policy);
    site_open(policy.data);
    free(policy.data);
}

static void add_node(uint32_t number)
{
    struct node_spec spec = {.threads = chance(25) ? 2 : 1};
    spec.cpus = spec.threads * between(1, 8 / spec.threads);
    spec.memory = 1000 * between(1, 4);
    spec.features = ONE_OF("", "a", "a", "b", "a,b");
    spec.gres = ONE_OF("", "", "gpu:x:2", "gpu:y:1", "gpu:x:1,gpu:y:2");
    spec.state = chance(5) ? NODE_DOWN : NODE_UP;
    spec.load = chance(30) ? random_below(5) : 0;
    char name[16];
    snprintf(name, sizeof name, "n%u", number);
    site_add_nodes(name, spec);
}

static void add_reservation(const char *name, enum reservation_origin origin, bool partial)
{
    struct reservation_spec spec = {.origin = origin, .start = TICK * random_below(20)};
    spec.end = spec.start + TICK * between(1, 30);
    if (origin == RESERVATION_ADMIN) {
        spec.users = ONE_OF("", "ann", "bob-", "ann=,cy");
        spec.cpus = partial ? 2 : 0;
        spec.max_job_seconds = (!partial || traits & WITH_NODE_RULES) && chance(20) ? 3 * TICK : 0;
    }
    site_reserve(name, some_nodes(1 + site.snapshot->node_count / 2), spec);
}

static void describe_hardware(void)
{
    struct snapshot *snapshot = site.snapshot;
    uint32_t leaf_nodes = between(2, 4), leaves_in_group = between(1, 2) * 2;
    bool has_topology = chance(75), has_blocks = has_topology && chance(35);
    snapshot->block_nodes = has_blocks ? leaf_nodes : 0;
    const char *top = has_blocks || chance(20) ? "" : "top,";
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        struct node *node = &snapshot->nodes[i];
        uint32_t cores = node->cpus / node->threads_per_core;
        node->sockets = cores % 2 ? 1 : 2;
        node->cores_per_socket = cores / node->sockets;
        node->hardware_threads = node->threads_per_core;
        if (node->gres && node->sockets == 2 && chance(60))
            node->gres_sockets = named(ONE_OF("gpu:0,gpu:1", "gpu:0,gpu:1", "gpu:1"));
        node->weight = chance(25) ? 10 : 1;
        node->power = chance(10) ? POWER_ASLEEP : POWER_ON;
        char path[64];
        snprintf(path, sizeof path, "%sg%u,s%u", top, i / leaf_nodes / leaves_in_group,
                 i / leaf_nodes);
        node->switches = has_topology ? named(path) : NO_NAME;
    }
    snapshot->partitions[1].least_loaded = chance(30);
    snapshot->partitions[0].default_cpus_per_gpu = chance(20) ? 2 : 0;
    /* The driver gives each job cores of its own, where it shows them. */
    snapshot->partitions[1].jobs_per_cpu = traits & WITH_PREEMPTION || chance(50) ? 0 : 2;
    snapshot->partitions[1].forces_oversubscribe = chance(50);
    snapshot->fills_cores = chance(50);
}

static void add_slurms_reservation(void)
{
    site_add_license("y", 2);
    add_reservation("pull", RESERVATION_SLURM, false);
    struct reservation *added = &site.snapshot->reservations[site.snapshot->reservation_count - 1];
    added->magnetic = chance(50);
    added->flexible = chance(30);
    added->slurm_access[CRED_USER] = named(ONE_OF("ann", "ann,bob", "-ann"));
}

static void open_random_site(uint32_t nodes)
{
    open_with_policy();
    for (uint32_t i = 1, count = nodes ? nodes : between(2, 6); i <= count; i++)
        add_node(i);
    char all[32];
    snprintf(all, sizeof all, "n[1-%u]", site.snapshot->node_count);
    PARTITION("all", all);
    PARTITION("some", some_nodes(site.snapshot->node_count));
    if (traits & WITH_PLACEMENT)
        describe_hardware();
    site_add_license("x", 3);
    site.snapshot->srun_deals_tasks = sometimes(WITH_SRUN_DEALING, 70);
    if (sometimes(WITH_RESERVATIONS, 60))
        add_reservation("one", RESERVATION_ADMIN, chance(30));
    if (sometimes(WITH_RESERVATIONS, 30))
        add_reservation("two", RESERVATION_ADMIN, sometimes(WITH_NODE_RULES, 50));
    if (sometimes(WITH_RESERVATIONS, 30))
        add_reservation("theirs", RESERVATION_SLURM, false);
    if (sometimes(WITH_PREEMPTION, 50) || sometimes(WITH_PLACEMENT, 70))
        reveal_cores();
    if (traits & WITH_SLURM_TIMES)
        add_slurms_reservation();
}

static void choose_size(struct job_spec *spec)
{
    uint32_t widest = chance(80) ? 3 : 1 + site.snapshot->node_count / 2;
    if (chance(45)) {
        spec->nodes = between(1, widest);
        spec->max_nodes = spec->nodes + (chance(25) ? between(1, 2) : 0);
    }
    if (chance(65))
        spec->tasks = (spec->nodes ? spec->nodes : 1) + random_below(chance(50) ? 3 : 3 * widest);
    if (chance(20)) {
        spec->tasks_per_node = between(1, 3);
        if (spec->max_nodes && spec->tasks > spec->max_nodes * spec->tasks_per_node)
            spec->tasks = 0;
    }
    spec->cpus_per_task = chance(25) ? between(2, 3) : 0;
    spec->min_cpus = chance(8) ? between(2, 4) : 0;
}

static void choose_needs(struct job_spec *spec)
{
    if (chance(40))
        *(chance(50) ? &spec->memory : &spec->memory_per_cpu) = 250 * between(1, 4);
    if (chance(15))
        *(chance(80) ? &spec->gres : &spec->gres_per_task) =
            ONE_OF("gpu", "gpu:2", "gpu:x:1", "gpu:y");
    if (chance(15))
        spec->constraint = ONE_OF("a", "b", "a&b", "a|b", "[a|b]");
    if (chance(12))
        *(chance(50) ? &spec->with : &spec->without) = some_nodes(spec->max_nodes == 1 ? 1 : 2);
    spec->partition = ONE_OF("all", "all", "all", "some", "some,all");
    spec->request_flags = chance(10) ? REQUEST_EXCLUSIVE : 0;
    spec->request_flags |= chance(4) ? REQUEST_CONTIGUOUS : 0;
    spec->request_flags |= sometimes(WITH_NODE_RULES, 5) ? REQUEST_EXCLUSIVE_USER : 0;
    (void)sometimes(WITH_SRUN_DEALING,
                    10); /* without this draw, the laws' named seeds give other sites */
    if (sometimes(WITH_LICENSES, 15))
        spec->licenses = ONE_OF("x", "x:2", "x:3");
    if (sometimes(WITH_RESERVATIONS, 15) && names_find(site.snapshot->names, "theirs"))
        spec->reservation = "theirs";
}

static void choose_placement(struct job_spec *spec)
{
    struct request *more = &spec->more;
    if (!spec->gres && !spec->gres_per_task && chance(25)) {
        more->gres_per_job = named(ONE_OF("gpu:1", "gpu:3", "gpu:4", "gpu:5", "gpu:x:3"));
        more->tasks_per_gpu = !spec->tasks && !spec->tasks_per_node && chance(20) ? 2 : 0;
    }
    more->cpus_per_gpu = chance(20) ? 2 : 0;
    more->memory_per_gpu_mb = (spec->gres || more->gres_per_job) && chance(20) ? 600 : 0;
    more->tasks_per_socket = chance(8) ? between(1, 2) : 0;
    more->sockets_per_node = chance(5) ? 2 : 0;
    more->cores_per_socket = chance(6) ? between(2, 3) : 0;
    if (!spec->gres && !spec->gres_per_task && !more->gres_per_job && chance(4)) {
        more->gres_per_socket = named("gpu:1");
        more->sockets_per_node = between(1, 2);
    }
    more->core_spec = chance(3);
    more->switches = chance(20) ? between(1, 2) : 0;
    more->switch_wait_seconds = more->switches ? TICK * between(1, 20) : 0;
    more->segment_nodes = spec->nodes > 1 && chance(20) ? 2 : 0;
    more->prefer = chance(10) ? named(ONE_OF("a", "b", "a&b")) : NO_NAME;
    more->node_counts = spec->max_nodes > spec->nodes && chance(40) ? named("1,2-20:2") : NO_NAME;
    if (chance(8))
        spec->constraint = ONE_OF("a*1", "b*2", "[a*1&b*1]");
    spec->request_flags |= chance(30) ? REQUEST_OVERSUBSCRIBE : 0;
    spec->request_flags |= chance(10) ? REQUEST_USE_MIN_NODES : 0;
    spec->request_flags |= chance(30) ? REQUEST_ENFORCE_BINDING : 0;
    spec->request_flags |= chance(4) ? REQUEST_OVERCOMMIT : 0;
    spec->threads = chance(8) ? between(1, 2) : 0;
    if (chance(3))
        *spec = (struct job_spec){
            .partition = "all", .tasks = 3, .with = "n1,n2,n1", .request_flags = REQUEST_ARBITRARY};
}

static void choose_times(uint32_t index)
{
    struct job *job = job_at(index);
    if (chance(25))
        job->min_limit_seconds = MINUTE * between(1, 2);
    if (job->min_limit_seconds >= job->limit_seconds)
        job->min_limit_seconds = 0;
    if (chance(20))
        job->deadline_time = site.snapshot->now + job->limit_seconds + TICK * between(1, 30);
    if (chance(15))
        job->request.reservation = named(ONE_OF("pull", "pull,theirs"));
    if (chance(15))
        job->request.licenses = named(ONE_OF("x|y", "y:2|x:2", "y"));
}

/* Often several with one request, which is what the planner's caches feed on. */
static void submit_random_jobs(void)
{
    struct job_spec spec = {0};
    choose_size(&spec);
    choose_needs(&spec);
    if (traits & WITH_PLACEMENT)
        choose_placement(&spec);
    if (traits & WITH_PREEMPTION)
        spec.qos = ONE_OF("hi", "lo", "lo", NULL);
    do {
        spec.user = ONE_OF("ann", "ann", "bob", "cy");
        spec.takes = spec.limit = TICK * between(1, 20);
        if (sometimes(WITH_EARLY_ENDS, 50))
            spec.takes = TICK * between(1, (uint32_t)spec.limit / TICK);
        else if (sometimes(WITH_OVERRUNS, 10))
            spec.takes += between(1, 3);
        spec.blocks = sometimes(WITH_BLOCKS, 4) ? BLOCK_SLURM_USER_HOLD : 0;
        spec.begin = sometimes(WITH_BLOCKS, 8) ? TICK * between(1, 50) : 0;
        uint32_t job = site_submit(spec);
        if (traits & WITH_SLURM_TIMES)
            choose_times(job);
        if (traits & WITH_PREDICTIONS)
            job_at(job)->predicted_seconds = between(1, (uint32_t)spec.limit / 2);
    } while (chance(35));
}

static void play_pass(const struct game *game)
{
    if (game->before_plan)
        game->before_plan();
    plan_now();
    if (game->on_plan)
        game->on_plan();
    carry_out();
}

void play_seed(const struct game *game, uint32_t seed)
{
    stream[0] = (unsigned short)(traits = game->traits);
    stream[1] = (unsigned short)(seed * 40503);
    stream[2] = (unsigned short)(seed * 2654435761u >> 16);
    site_label("SEEDS=%u", seed);
    open_random_site(game->nodes);

    for (int round = 0; round < ROUNDS; round++) {
        for (uint32_t i = random_below(4 + game->nodes / 2); i > 0; i--)
            submit_random_jobs();
        play_pass(game);
        int64_t pause = site.snapshot->now + TICK * between(1, 5);
        advance_to(next_event() < pause ? next_event() : pause);
    }
    if (!game->on_end)
        return;
    /* A pass that acts is followed by another, as its actions raise events. */
    for (int passes = 0; play_pass(game), site.plan->action_count || next_event() != TIME_NEVER;
         passes++) {
        REQUIRE(passes < MOST_PASSES, "the site never comes to rest");
        if (!site.plan->action_count)
            advance_to(next_event());
    }
    game->on_end();
}

void play(struct game game)
{
    unsigned long first = 1, last = game.seeds;
    char *asked = getenv("SEEDS");
    if (asked) {
        first = last = strtoul(asked, &asked, 10);
        if (*asked == '-')
            last = strtoul(asked + 1, NULL, 10);
    }
    premises = 0;
    for (unsigned long seed = first; seed <= last; seed++)
        play_seed(&game, (uint32_t)seed);
    cr_log_info("%s: the premise held %u times", criterion_current_test->name, premises);
    cr_assert(game.least_premises > 0, "the law must set least_premises");
    /* Seeds that were chosen by hand may be too few to meet the premise. */
    cr_assert(asked || premises >= game.least_premises,
              "the law's premise held only %u times, and it must hold %u times", premises,
              game.least_premises);
}
