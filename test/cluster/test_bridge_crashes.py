"""The bridge or slurmctld is killed after each call of a start, and of a start that fails."""
import subprocess
from pathlib import Path

import pytest

from bridge_client import (cpu_counts, is_gated, let_slurm_schedule, request_of, slurm_request_of,
                           start)
from cluster import wait_for

REQUEST = "-N2-3 -n7 -C fast --nice=4 -p batch,other -L matlab:1"
GOOD_MAP, BAD_MAP = "n1*2:n2*2:n3*3", "n1*2:n2*2:slow*3"
STEPS = {GOOD_MAP: ["fence", "second fence", "release", "unfence", "second unfence", "gate"],
         BAD_MAP: ["fence", "second fence", "release", "gate", "restore", "unfence",
                   "second unfence"]}


@pytest.fixture(scope="module")
def cluster(make_shared_cluster):
    cluster = make_shared_cluster(
        {**{f"n{i}": "CPUs=4 Feature=fast" for i in (1, 2, 3)}, "slow": "CPUs=4"},
        partitions=["batch Nodes=ALL Default=YES", "other Nodes=ALL"], licenses="matlab:1",
        scheduler=False, start=False)
    library = cluster.dir / "pause_bridge.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name("pause_bridge.c")], check=True)
    cluster.env.update(LD_PRELOAD=str(library), PAUSE_BRIDGE_AFTER=str(cluster.dir / "calls"),
                       ASAN_OPTIONS="verify_asan_link_order=0")
    return cluster.start()


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")


def is_saved(cluster, job):
    """slurmctld saves its state a moment after a change, and a kill loses what it has not."""
    state = cluster.dir / "state" / "job_state"
    return state.exists() and f"saved-{job}".encode() in state.read_bytes()


@pytest.mark.parametrize("victim", ["wikibridge", "slurmctld"])
@pytest.mark.parametrize("tasks, calls", [
    pytest.param(tasks, calls, id=f"{'good' if tasks == GOOD_MAP else 'bad'}-{step}")
    for tasks, steps in STEPS.items() for calls, step in enumerate(steps, 1)])
def test_a_kill_after_each_step(cluster, victim, tasks, calls):
    cluster.cancel()
    cluster.wait_for_idle_nodes()
    job = cluster.submit(REQUEST)
    asked, held = request_of(cluster, job), slurm_request_of(cluster, job)
    bridge = cluster.pid("wikibridge")
    (cluster.dir / "calls").write_bytes(b"." * calls)
    cluster.spawn(["wikiquery", "raw", f"CMD=STARTJOB ARG={job} TASKLIST={tasks}"],
                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: is_stopped(bridge), "the bridge to reach the step")
    if victim == "slurmctld":
        cluster.run(f"scontrol update JobId={job} Comment=saved-{job}")
        wait_for(lambda: is_saved(cluster, job), "slurmctld to save its state")
    cluster.restart(victim)
    cluster.wait_for_bridge()

    wait_for(lambda: is_gated(cluster, job) and cluster.reservations() == ["wiki2-gate"],
             "the gate, and no fence")
    assert request_of(cluster, job) == asked
    if cluster.state(job) == "PENDING":
        wait_for(lambda: slurm_request_of(cluster, job) == held, "the request to be restored")
        cluster.wait_for_idle_nodes()
        let_slurm_schedule(cluster, "slow")
        assert cluster.state(job) == "PENDING"
        start(cluster, job, GOOD_MAP)
    assert cpu_counts(cluster, job) == {"n1": 2, "n2": 2, "n3": 3}
    assert cluster.show(job)["Restarts"] == "0"
