/* Trials on a finished plan, used as the start of a heterogeneous job would use them. */
#include "core/resources/trial.h"
#include "core/sched/queued_job.h"
#include "unit/core/support/driver.h"

/* Two idle nodes, and three held jobs that each need a whole node. */
static struct pass *open_pass(void)
{
    site_open("");
    site_add_nodes("n[1-2]", (struct node_spec){.cpus = 4});
    for (int i = 0; i < 3; i++)
        site_submit((struct job_spec){.tasks = 4, .limit = 100, .blocks = BLOCK_SLURM_USER_HOLD});
    plan_now();
    return site.plan->pass;
}

static bool allocate(struct pass *pass, uint32_t job)
{
    struct start_attempt attempt = queued_job_attempt(pass, job);
    struct place place;
    struct reason why;
    if (!try_start(pass, &attempt, &place, &why))
        return false;
    place.map = place_keep(pass, place.map);
    place_allocate(pass, job, &place, ALLOC_STARTED);
    return true;
}

Test(trial, a_rollback_frees_the_nodes_and_forgets_the_failures)
{
    struct pass *pass = open_pass();
    for (int round = 0; round < 2; round++) {
        struct trial trial = cluster_begin(&pass->cluster);
        cr_assert(allocate(pass, 0) && allocate(pass, 1));
        cr_assert_not(allocate(pass, 2));
        cluster_rollback(&pass->cluster, &trial);
    }
}

Test(trial, a_commit_lasts_unless_an_outer_trial_is_rolled_back)
{
    struct pass *pass = open_pass();
    struct trial first = cluster_begin(&pass->cluster);
    cr_assert(allocate(pass, 0));
    cluster_commit(&pass->cluster, &first);

    struct trial outer = cluster_begin(&pass->cluster), inner = cluster_begin(&pass->cluster);
    cr_assert(allocate(pass, 1));
    cluster_commit(&pass->cluster, &inner);
    cr_assert_not(allocate(pass, 2));
    cluster_rollback(&pass->cluster, &outer);
    cr_assert(allocate(pass, 2));
    cr_assert_not(allocate(pass, 1));
}
