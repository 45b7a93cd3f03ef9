"""The bridge or slurmctld ends in the middle of a batch of starts."""
import signal
import subprocess

import pytest

from bridge_client import ask, cpu_counts, job_record, slurm_request_of, start
from cluster import wait_for

JOBS = 12
SHARES = "SHARE=n1|1||||;SHARE=n2|2||||;"


@pytest.fixture(scope="module")
def cluster(make_shared_cluster):
    return make_shared_cluster({"n1": f"CPUs={JOBS}", "n2": f"CPUs={2 * JOBS}"}, scheduler=False,
                               wiki_conf="FallbackAfter=0")


def runs(cluster, job):
    path = cluster.out / f"{job}.runs"
    return len(path.read_text()) if path.exists() else 0


def send_starts(cluster, jobs):
    starts = "#".join(f"start={job};{SHARES}" for job in jobs)
    return cluster.spawn(["wikiquery", "raw", f"CMD=STARTJOBS EXT=1 ARG={len(jobs)}#{starts}"],
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


# slurmctld is not killed outright, because it would then forget starts under any scheduler.
@pytest.mark.parametrize("victim, number", [("wikibridge", signal.SIGKILL),
                                            ("slurmctld", signal.SIGTERM)])
def test_each_job_runs_once_or_waits_unchanged(cluster, victim, number):
    cluster.cancel()
    jobs = [cluster.submit("-N1-2 -n3 --nice=4", "echo >>$SLURM_JOB_ID.runs; exec sleep 3600")
            for _ in range(JOBS)]
    asked = slurm_request_of(cluster, jobs[0])
    job_record(cluster, jobs[-1])
    # While the node hangs, the launches that have been sent to it stay under way.
    with cluster.frozen("n1"):
        client = send_starts(cluster, jobs)
        cluster.wait_for_log(f"Allocate JobId={jobs[0]} ", "slurmctld")
        cluster.send_signal(victim, number)
    if victim == "slurmctld":
        cluster.daemons.pop(victim).wait(60)
        cluster.start_daemon(victim)
    client.wait(60)
    wait_for(lambda: cluster.succeeds("wikiquery raw 'CMD=GETSTATE EXT=1'"), "a new bridge")

    for job in jobs:
        if cluster.state(job) == "PENDING":
            assert slurm_request_of(cluster, job) == asked
            # After a start of slurmctld, a node takes no job until it has registered.
            wait_for(lambda: "not responding" not in ask(
                cluster, f"STARTJOB ARG={job} TASKLIST=n1:n2*2"), "the nodes to register")
    wait_for(lambda: all(runs(cluster, job) for job in jobs), "every job to run")
    assert [(runs(cluster, job), cpu_counts(cluster, job), cluster.show(job)["Restarts"])
            for job in jobs] == [(1, {"n1": 1, "n2": 2}, "0")] * JOBS


@pytest.mark.parametrize("suspended", [False, True])
def test_a_launch_that_never_left_a_stopping_slurmctld_is_sent_by_the_next(make_cluster, suspended):
    cluster = make_cluster({"n1": "CPUs=2"}, scheduler=False, settings={"BatchStartTimeout": 1})
    job = cluster.submit(script="echo >>$SLURM_JOB_ID.runs; exec sleep 3600")
    # The node is out of reach, as it is for a launch that is still queued when slurmctld ends.
    cluster.run("nft -f -", input="""table ip test { chain out { type filter hook output priority 0
        tcp dport 17001 reject with tcp reset; }; }""")
    start(cluster, job, "n1")
    if suspended:
        cluster.run(f"scontrol suspend {job}")
    cluster.stop("slurmctld")
    cluster.run("nft delete table ip test")
    assert not runs(cluster, job)
    cluster.start_daemon("slurmctld")
    if suspended:
        cluster.wait_for_log("is launched once it has resumed", "slurmctld")
        assert not runs(cluster, job)
        cluster.run(f"scontrol resume {job}")
    wait_for(lambda: runs(cluster, job), "the job to run")
    assert (cluster.state(job), cluster.show(job)["Restarts"]) == ("RUNNING", "0")


def test_of_a_burst_that_is_partly_cancelled_each_other_job_runs_once(make_cluster):
    """The launches wait for the later starts, so a job can be cancelled before its launch."""
    cluster = make_cluster({"n1": "CPUs=60", "n2": "CPUs=60"})
    blocker = cluster.running("-N2 --exclusive")
    submit = "sbatch --parsable -t10 --mem=1 --wrap 'echo >>$SLURM_JOB_ID.runs; exec sleep 3600'"
    jobs = cluster.run(["sh", "-c", f"for _ in $(seq 120); do {submit}; done"]).split()
    kept, cancelled = jobs[::2], " ".join(jobs[1::2])
    cluster.run(["sh", "-c", f"scancel {blocker}; until squeue -h -t R -j {jobs[0]} | grep -q .;"
                             f" do :; done; scancel {cancelled}"])
    wait_for(lambda: all(runs(cluster, job) for job in kept), "the other jobs to run")
    assert {runs(cluster, job) for job in kept} == {1}
    assert {job for job, state in cluster.queue().items() if state == "RUNNING"} == set(kept)
