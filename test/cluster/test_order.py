"""Slurm's own order of jobs, with a real slurmdbd and no policy in wikisched.conf."""
import re
import signal
from pathlib import Path

import pytest

from cluster import OTHER_USER, THIRD_USER, wait_for
from preemption import settle

RECOMMENDED = (Path(__file__).parents[2] / "conf/recommended.conf").read_text()


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    cluster = make_shared_cluster(
        {"n1": "CPUs=1", "n2": "CPUs=1", "n3": "CPUs=1", "n4": "CPUs=1"},
        partitions=["batch Nodes=n1 Default=YES PriorityJobFactor=1",
                    "owners Nodes=n1 PriorityTier=5 PriorityJobFactor=1",
                    "favored Nodes=n2 PriorityJobFactor=10", "wide Nodes=n[3-4]"],
        settings={"PriorityType": "priority/multifactor", "PriorityWeightFairshare": 10000,
                  "PriorityWeightQOS": 100000, "PriorityWeightPartition": 1000},
        accounting=["add account big fairshare=100", "add account small fairshare=1",
                    f"add user {OTHER_USER} account=small", f"add user {THIRD_USER} account=big",
                    "add qos high Priority=10", f"modify user {OTHER_USER} set qos+=high"])
    cluster.run("srun -t 1 sleep 1", user=OTHER_USER)
    cluster.restart_slurmctld_with()  # or fairshare is 0 until PriorityCalcPeriod ends
    cluster.wait_for_idle_nodes()
    return cluster


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()
    shared.write_policy("")
    shared.run("wikictl reload")


def priorities(cluster):
    return {job["id"]: job for job in cluster.query("priority")["jobs"]}


def wait_for_order(cluster, *jobs):
    wait_for(lambda: tuple(priorities(cluster)) == jobs, f"the order {jobs}")


def test_tier_then_slurms_priority_decide_and_the_factors_are_sprios(cluster):
    blocker = cluster.running()
    plain = cluster.submit(user=OTHER_USER)
    nicer = cluster.submit("--nice=7", user=OTHER_USER)
    urgent = cluster.submit("-q high", user=OTHER_USER)
    owner = cluster.submit("-p owners --nice=50", user=OTHER_USER)
    wait_for_order(cluster, owner, urgent, plain, nicer)
    assert priorities(cluster)[plain]["slurm"]["factors"]["fairshare"] > 0

    for job, row in priorities(cluster).items():
        shown = [int(word) for word in cluster.run(f"sprio -h -j {job} -o '%Y %F %Q %P'").split()]
        factors = row["slurm"]["factors"]
        ours = [row["priority"], factors["fairshare"], factors["qos"], factors["partition"]]
        assert ours == pytest.approx(shown, abs=1)
    assert "FAIRSHARE" in cluster.run("wikiquery priority")
    assert cluster.query(f"job {urgent}")["qos"] == "high"

    cluster.run(f"scontrol update job {nicer} Priority=5000000")
    wait_for_order(cluster, owner, nicer, urgent, plain)
    cluster.restart("wikibridge", signal.SIGKILL)
    cluster.cancel(blocker)
    cluster.wait_for_state(owner, "RUNNING")
    wait_for(lambda: priorities(cluster)[urgent]["slurm"]["factors"]["qos"] == 100000,
             "the new bridge to know the factors")


def test_fairshare_puts_a_later_job_first(cluster):
    blocker = cluster.running()
    jobs = [cluster.submit(user=user) for user in (OTHER_USER, THIRD_USER, OTHER_USER)]
    by_slurm = sorted(jobs, key=lambda job: -int(cluster.field(job, "%Q")))
    assert by_slurm != jobs
    wait_for_order(cluster, *by_slurm)
    cluster.cancel(blocker)
    cluster.wait_for_state(by_slurm[0], "RUNNING")


def test_a_job_in_two_partitions_has_its_rank_in_each(cluster):
    blocker, _ = cluster.running(), cluster.running("-p favored -t 600")
    older = cluster.submit(user=OTHER_USER)
    both = cluster.submit("-p batch,favored", user=OTHER_USER)
    wait_for_order(cluster, both, older)
    listed = dict(item.split("=") for item in
                  priorities(cluster)[both]["slurm"]["by_partition"].split(","))
    assert int(listed["favored"]) - int(listed["batch"]) == pytest.approx(900, abs=1)
    cluster.cancel(blocker)
    cluster.wait_for_state(older, "RUNNING")
    assert cluster.state(both) == "PENDING"


@pytest.mark.parametrize("policy", ["", RECOMMENDED], ids=["slurm", "recommended"])
def test_each_partition_is_protected_and_tiers_and_qos_count(cluster, policy):
    cluster.write_policy(policy)
    cluster.run("wikictl reload")
    cluster.running()
    cluster.running("-p wide")
    plain = cluster.submit("-t 5", user=OTHER_USER)
    urgent = cluster.submit("-q high -t 600", user=OTHER_USER)
    owner = cluster.submit("-p owners -t 600", user=OTHER_USER)
    wide = cluster.submit("-p wide -N2", user=OTHER_USER)
    lengthy = cluster.submit("-p wide -t 600", user=OTHER_USER)
    wait_for_order(cluster, owner, urgent, plain, wide, lengthy)
    settle(cluster)
    assert cluster.state(lengthy) == "PENDING"
    cluster.running("-p wide -t 2", user=OTHER_USER)


def test_the_recipe_gives_slurms_qos_and_fairshare_the_worth_that_the_site_chooses(cluster):
    two_weeks, qos_percent = 20160, 100 * 100000 / 111000
    cluster.write_policy(re.sub(r"(?m)^(SLURMPERCENTWEIGHT) .*",
                                rf"\1 {round(two_weeks / qos_percent)}", RECOMMENDED))
    assert "warning" not in cluster.run("wikictl reload")
    cluster.running()
    heavy, light = cluster.submit(user=OTHER_USER), cluster.submit(user=THIRD_USER)
    urgent = cluster.submit("-q high", user=OTHER_USER)
    wait_for(lambda: list(priorities(cluster))[:1] == [urgent], "the better QOS to go first")
    points = {job: row["components"]["slurm"]["points"] for job, row in priorities(cluster).items()}
    by_slurm = {job: int(cluster.field(job, "%Q")) for job in points}
    assert by_slurm[light] != by_slurm[heavy]
    assert points[light] - points[heavy] == pytest.approx(
        (by_slurm[light] - by_slurm[heavy]) * two_weeks / 100000, rel=0.01)
    assert points[urgent] - points[heavy] == pytest.approx(two_weeks, rel=0.01)
    assert "not kept" not in cluster.attempt("wikiquery doctor").stdout


@pytest.mark.long
def test_priorities_that_slurm_computes_again_arrive_without_a_change_to_the_job(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1"}, settings={
        "PriorityType": "priority/multifactor", "PriorityWeightAge": 100000,
        "PriorityMaxAge": "1:00:00", "PriorityCalcPeriod": 1})
    cluster.running()
    job = cluster.submit()
    wait_for(lambda: job in priorities(cluster) and
             priorities(cluster)[job]["slurm"]["factors"]["age"] > 0, "the job to age", 150)
    assert priorities(cluster)[job]["priority"] == int(cluster.field(job, "%Q"))
