"""What a Slurm user expects, with wikisched in front."""
import subprocess

import pytest

from cluster import OTHER_USER, THIRD_USER, wait_for


@pytest.fixture(scope="module")
def shared(make_shared_cluster):
    return make_shared_cluster({"n1": "CPUs=4", "n2": "CPUs=4", "spare": "CPUs=1"}, licenses="sw:2",
                               partitions=["batch Nodes=n[1-2] Default=YES", "probe Nodes=spare"])


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel()


def assert_waits(cluster, *jobs):
    """A later job has been scheduled and has run, so these have had their chance."""
    cluster.wait_for_state(cluster.submit("-p probe", script="true"), "COMPLETED")
    assert [cluster.state(job) for job in jobs] == ["PENDING"] * len(jobs)


def test_holds(cluster):
    own, admins = (cluster.submit("--hold", user=OTHER_USER) for _ in range(2))
    cluster.run(f"scontrol hold {admins}")
    assert_waits(cluster, own, admins)
    cluster.run(f"scontrol release {own}", user=OTHER_USER)
    assert not cluster.succeeds(f"scontrol release {admins}", user=OTHER_USER)
    cluster.wait_for_state(own, "RUNNING")
    assert cluster.field(admins, "%r") == "JobHeldAdmin"


def test_dependencies(cluster):
    parent = cluster.running(script="until [ -e fail ]; do sleep .1; done; exit 1")
    kinds = {kind: cluster.submit(f"-d {kind}:{parent}") for kind in ("afterok", "afternotok")}
    assert_waits(cluster, *kinds.values())
    (cluster.out / "fail").touch()
    cluster.wait_for_state(kinds["afternotok"], "RUNNING")
    assert_waits(cluster, kinds["afterok"])


def test_begin_times(cluster):
    soon, late = cluster.submit("--begin=now+2"), cluster.submit("--begin=now+1hour")
    cluster.wait_for_state(soon, "RUNNING")
    submitted, started = cluster.run(f"squeue -h -j {soon} -o '%V %S'",
                                     env={"SLURM_TIME_FORMAT": "%s"}).split()
    assert int(started) > int(submitted)
    assert_waits(cluster, late)


def test_arrays_and_their_throttles(cluster):
    array = cluster.submit("--array=1-5%2", script=(
        "echo $SLURM_ARRAY_TASK_ID >>tasks; until [ -e end ]; do sleep .1; done"))
    for task in (1, 2):
        cluster.wait_for_state(f"{array}_{task}", "RUNNING")
    assert_waits(cluster, f"{array}_3")
    cluster.run(f"scancel {array}_4")
    (cluster.out / "end").touch()
    wait_for(lambda: not cluster.queue(), "the array to end")
    assert sorted((cluster.out / "tasks").read_text().split()) == ["1", "2", "3", "5"]


def test_licenses(cluster):
    holder, waiter = cluster.running("-L sw:2"), cluster.submit("-L sw")
    assert_waits(cluster, waiter)
    cluster.cancel(holder)
    cluster.wait_for_state(waiter, "RUNNING")


def test_slurms_own_reservations(cluster):
    cluster.run("scontrol create reservation ReservationName=course Nodes=n1 StartTime=now"
                f" Duration=60 Users={THIRD_USER}")
    outsider = cluster.submit("-w n1")
    assert cluster.nodes_of(cluster.running("--reservation=course", user=THIRD_USER)) == ["n1"]
    assert cluster.nodes_of(cluster.running()) == ["n2"]
    assert_waits(cluster, outsider)
    cluster.cancel(*(job for job in cluster.queue() if job != outsider))
    cluster.run("scontrol delete ReservationName=course")
    cluster.wait_for_state(outsider, "RUNNING")


@pytest.mark.parametrize("command", ["srun -n8", "salloc -n8 srun"])
def test_interactive_jobs_wait_their_turn(cluster, command):
    blocker = cluster.running()
    waiting = cluster.spawn(f"{command} printenv SLURMD_NODENAME", user=OTHER_USER, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    job, = wait_for(lambda: set(cluster.queue()) - {blocker}, "the job to queue")
    assert_waits(cluster, job)
    cluster.cancel(blocker)
    assert sorted(waiting.communicate(timeout=60)[0].split()) == ["n1"] * 4 + ["n2"] * 4


def test_a_requeued_job_is_placed_anew(cluster):
    job = cluster.running("-n4", user=OTHER_USER)
    first_node, = cluster.nodes_of(job)
    cluster.run(f"scontrol requeue {job}", user=OTHER_USER)
    cluster.running(f"-w {first_node}")
    cluster.run(f"scontrol update JobId={job} StartTime=now")
    cluster.wait_for_state(job, "RUNNING")
    assert cluster.nodes_of(job) != [first_node]


@pytest.mark.parametrize("options, tasks", {
    "-n5 --ntasks-per-node=3": [2, 3],
    "-n8 --overcommit": [8],
}.items())
def test_tasks_that_slurm_counts_in_its_own_way(cluster, options, tasks):
    assert sorted(cluster.task_map(options).values()) == tasks


def test_a_range_of_nodes_gets_tasks_for_each(cluster):
    job = cluster.submit("-N1-2 --ntasks-per-node=3", script="srun echo task")
    cluster.wait_for_state(job, "COMPLETED")
    assert (cluster.out / f"slurm-{job}.out").read_text().split() == ["task"] * 6


@pytest.mark.torque
@pytest.mark.parametrize("resources, cpus", {"nodes=2:ppn=2": [2, 2], "nodes=n2:ppn=3": [3],
                                             "mppwidth=5": [1, 4]}.items())
def test_torque_wrappers(cluster, resources, cpus):
    (cluster.out / "job.sh").write_text("#!/bin/sh\nexec sleep 600\n")
    job = cluster.run(f"qsub -q batch -l {resources} job.sh")
    cluster.wait_for_state(job, "RUNNING")
    assert sorted(map(len, cluster.cpus_of(job).values())) == cpus
