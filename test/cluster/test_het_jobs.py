"""Heterogeneous jobs: all components start together or none does."""
import json
import time
from collections import Counter

import pytest

from cluster import OTHER_USER, wait_for
from preemption import PARTITIONS, preempting_policy

NODES = {"g1": "CPUs=4 Gres=gpu:2", "n1": "CPUs=4", "n2": "CPUs=4"}
WHERE = "srun --het-group=0,1 printenv SLURMD_NODENAME"


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster(
        NODES, licenses="matlab:1",
        partitions=("batch Nodes=ALL Default=YES PriorityTier=2", "low Nodes=ALL"),
        settings={"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"},
        policy=f"NODEALLOCATIONPOLICY FIRSTAVAILABLE\nUSERCFG[{OTHER_USER}] MAXPROC=5\n"
               "RMPOLLINTERVAL 1")


@pytest.fixture
def cluster(shared):
    yield shared
    for partition in ("batch", "low"):
        shared.run(f"scancel --partition={partition}")
    wait_for(lambda: not shared.queue(), "the jobs to end")
    assert shared.query("status")["counters"]["rejected_plans"] == 0


def components(cluster, job, form):
    return cluster.run(["squeue", "-h", "-j", job, "-o", form]).splitlines()


def wait_for_reason(cluster, job, words):
    wait_for(lambda: [words in reason for reason in components(cluster, job, "%r")] == [True] * 2,
             f"both components to show '{words}'")


def wait_for_start(cluster, job):
    wait_for(lambda: components(cluster, job, "%T") == ["RUNNING"] * 2, "both components to run")


def test_sbatch(cluster):
    """The first component would take the only node with GPUs, if it chose first."""
    cluster.submit("-o het.out -N2 -n6 : -t 10 -n1 --gres=gpu:1", WHERE)
    output = cluster.out / "het.out"
    wait_for(lambda: output.exists() and len(output.read_text().split()) == 7, "seven tasks")
    assert Counter(output.read_text().split()) == {"n1": 3, "n2": 3, "g1": 1}


@pytest.mark.parametrize("command", ["srun -n2 : -n3 printenv SLURMD_NODENAME",
                                     f"salloc -n2 : -n3 {WHERE}"])
def test_interactive(cluster, command):
    assert sorted(Counter(cluster.run(command).split()).values()) == [2, 3]


def test_one_promise_and_one_reason(cluster):
    blocker = cluster.running("--gres=gpu:2 -t 20")
    job = cluster.submit("-N2 -n8 : -t 10 --gres=gpu:1")
    wait_for_reason(cluster, job, "Resources")
    assert len(set(components(cluster, job, "%T %S %r"))) == 1
    blocker_end = time.mktime(time.strptime(cluster.field(blocker, "%e"), "%Y-%m-%dT%H:%M:%S"))
    for component in (int(job), int(job) + 1):
        assert cluster.query(f"job {component}")["promised_start_time"] == blocker_end

    too_long = cluster.submit("-w n1 -t 60")
    cluster.cancel(cluster.running("-w n1 -t 5"))
    assert cluster.state(too_long) == "PENDING"
    cluster.cancel(blocker)
    wait_for_start(cluster, job)


def test_a_held_component_holds_all(cluster):
    job = cluster.submit("--hold -n1 : -t 10 -n1")
    cluster.run(f"scontrol release {job}+0")
    cluster.run(f"scontrol hold {job}+1")
    cluster.wait_for_passes()
    assert components(cluster, job, "%T") == ["PENDING"] * 2
    cluster.run(f"scontrol release {job}")
    wait_for_start(cluster, job)


def test_the_components_add_up_under_a_limit(cluster):
    job = cluster.submit("-n3 : -t 10 -n3", user=OTHER_USER)
    wait_for_reason(cluster, job, "MAXPROC")
    wait_for_start(cluster, cluster.submit("-n3 : -t 10 -n2", user=OTHER_USER))


def test_each_component_gets_its_own_time_limit(cluster):
    cluster.run("scontrol create reservation ReservationName=work Users=daemon Nodes=g1"
                " StartTime=now+30minutes Duration=600")
    try:
        job = cluster.submit("-w n1 -t 90 --time-min=5 : -w g1 -t 90 --time-min=5")
        wait_for_start(cluster, job)
        whole, cut = (cluster.show(f"{job}+{offset}")["TimeLimit"] for offset in (0, 1))
        assert whole == "01:30:00" and "00:28:00" <= cut <= "00:30:00"
    finally:
        cluster.run("scontrol delete ReservationName=work")


def test_it_preempts_for_all_components_or_for_none(cluster):
    low = {node: cluster.running(f"-p low -w {node} -n4") for node in ("n1", "n2")}
    blocker = cluster.running("-w g1 --gres=gpu:2")
    spared = cluster.running("-p low -w g1 -n2")
    job = cluster.submit("-N1 -n4 -w n1 : -t 10 --gres=gpu:1 : -t 10 -N1 -n4 -w n2")
    wait_for(lambda: "Resources" in components(cluster, job, "%r")[0], "the job to wait")
    cluster.wait_for_passes()
    assert [cluster.state(victim) for victim in low.values()] == ["RUNNING"] * 2
    cluster.cancel(blocker)
    wait_for(lambda: components(cluster, job, "%T") == ["RUNNING"] * 3, "all components to run")
    assert [cluster.state(victim) for victim in (*low.values(), spared)] == [
        "PREEMPTED", "PREEMPTED", "RUNNING"]


def test_it_suspends_victims_and_they_resume(make_cluster):
    cluster = make_cluster({"n1": "CPUs=1", "n2": "CPUs=1"}, partitions=PARTITIONS,
                           policy=preempting_policy("SUSPEND"))
    victims = [cluster.running() for _ in range(2)]
    job = cluster.submit("-p urgent : -t 10 -p urgent")
    wait_for_start(cluster, job)
    assert [cluster.state(victim) for victim in victims] == ["SUSPENDED"] * 2
    cluster.run(["scancel", job])
    for victim in victims:
        cluster.wait_for_state(victim, "RUNNING")


def test_they_are_accepted_after_a_reconfiguration(cluster):
    """From Slurm 23.11 that is a restart, so the job comes before the plugin is ready."""
    cluster.run("scontrol reconfigure")
    wait_for_start(cluster, cluster.submit("-n1 : -t 10 -n1"))
    assert "sched/wiki2" in cluster.run("scontrol show config")


def test_slurms_limits_count_the_components_together(make_cluster):
    cluster = make_cluster(NODES, accounting=[
        "add account lab GrpTRES=cpu=6", f"add user {OTHER_USER} account=lab"])
    blocker = cluster.running("-n2", user=OTHER_USER)
    # Slurm 26.05.3 forgets what an account uses when a heterogeneous job is submitted, also under
    # backfill. Only the planner's own count keeps the limit there.
    if cluster.slurm_version() >= (26, 5):
        wait_for(lambda: "GrpTRES" in cluster.run("wikiquery limits"), "the limit to be seen")
    job = cluster.submit("-n3 : -t 10 -n3", user=OTHER_USER)
    wait_for(lambda: "AssocGrpCpuLimit" in "".join(components(cluster, job, "%r")), "the limit")
    assert components(cluster, job, "%T") == ["PENDING"] * 2
    cluster.cancel(blocker)
    wait_for_start(cluster, job)
    assert "Deallocate" not in cluster.log("slurmctld")
    assert "cpu=6(6)" in cluster.run("scontrol show assoc_mgr flags=assoc accounts=lab")


def test_try_places_all_components_as_a_real_job_would_have_them(cluster):
    def tried(options, user=None):
        return json.loads(cluster.run(f"wikiquery try --json -t5 {options}", user=user))

    maps = [part["task_map"] for part in tried("-n4 : -n1 --gres=gpu:1")["components"]]
    assert maps == [{"n1": 4}, {"g1": 1}]
    assert "not all at once" in tried("-N2 : -N2")["reason"]["text"]
    assert "MAXPROC" in tried("-n3 : -n3", OTHER_USER)["reason"]["text"]
    assert tried("-n1 : -n99")["reason"]["never"]

    cluster.running("-t 30 -w g1 --gres=gpu:2")
    waiting = wait_for(lambda: (answer := tried("-n1 : --gres=gpu:1"))["reason"]["code"] != "none"
                       and answer, "the daemon to know of the running job")
    assert "component 2 of 2" in waiting["reason"]["text"]
    assert waiting["likely_start_time"] > waiting["now"]
    assert "\nand " in cluster.run("wikiquery try -t5 -n1 : -n2")
