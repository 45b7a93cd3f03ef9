"""A site on release 0.1, which rewrote jobs in order to start them, upgrades with jobs in every
state. That release is built from the git history."""
import os
import subprocess
from pathlib import Path

import pytest

from bridge_client import request_of, slurm_request_of
from cluster import OTHER_USER, wait_for
from preemption import PARTITIONS, preempting_policy
from slurmconf import release_0_1_settings

RELEASE = "160750f"


@pytest.fixture(scope="module")
def old_prefix(pytestconfig, tmp_path_factory):
    top, folder = Path(__file__).parents[2], tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "-c", "safe.directory=*", "-C", top, "archive", RELEASE],
                             capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the git history, with commit {RELEASE}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    slurm = pytestconfig.getoption("slurm")
    options = f"--with-slurm={os.path.abspath(slurm)}" if slurm else ""
    subprocess.run(f"autoreconf -i && ./configure -q --prefix=$PWD/prefix CFLAGS=-O0 {options}"
                   " --disable-dependency-tracking && make -s -j2 install", shell=True, cwd=folder,
                   check=True, stdout=subprocess.DEVNULL)
    return folder / "prefix"


def whole_request(cluster, job):
    """For a job that has run, `scontrol show job` counts the nodes that it had."""
    return {**slurm_request_of(cluster, job), "nodes": None}, request_of(cluster, job)


def test_every_job_gets_its_own_request_back(make_cluster, old_prefix):
    cluster = make_cluster({"n1": "CPUs=4", "n2": "CPUs=4"}, partitions=PARTITIONS, start=False,
                           policy=preempting_policy("SUSPEND"), licenses="matlab:3")
    new_prefix, cluster.prefix = cluster.prefix, old_prefix
    cluster.start()
    requests = {"victim": "-N1-2 -n8 --nice=5 -L matlab:1", "running": "-p urgent,plain -n5",
                "queued": "-p plain -n8 -L matlab:2", "held": "-p plain"}
    cluster.run("wikictl pause")
    jobs = {"victim": cluster.submit(requests["victim"], user=OTHER_USER)}
    cluster.run(f"scontrol update JobId={jobs['victim']} AdminComment=ticket-7")
    cluster.run("wikictl continue")
    cluster.wait_for_state(jobs["victim"], "RUNNING")
    jobs["running"] = cluster.running(requests["running"], user=OTHER_USER)
    cluster.run("wikictl pause")
    for name in ("queued", "held"):
        jobs[name] = cluster.submit(requests[name], user=OTHER_USER)
    cluster.run(f"wikictl hold {jobs['held']}")
    states = cluster.queue()
    assert states[jobs["victim"]] == "SUSPENDED" and cluster.reservations() == ["wiki2-gate"]

    cluster.stop("wikisched")
    cluster.run(["mount", "--bind", new_prefix, cluster.dir / "prefix"])
    old_lines = {**release_0_1_settings(cluster.licenses), "JobSubmitPlugins": None}
    cluster.restart_slurmctld_with(prefix=new_prefix, settings=old_lines)
    wait_for(lambda: not cluster.reservations() and "wiki2" not in cluster.run(
        "squeue -h -O licenses:99,admin_comment:999"), "release 0.1's marks to go")
    assert cluster.queue() == states

    # Without the old lines too, nothing is lost.
    cluster.restart_slurmctld_with(settings={})
    cluster.start_daemon("wikisched")
    assert cluster.query(f"job {jobs['held']}")["reason"]["code"] == "admin_hold"
    cluster.run(f"scontrol requeuehold {jobs['running']}")
    cluster.run("wikictl continue")
    cluster.wait_for_state(jobs["victim"], "RUNNING")
    cluster.run("wikictl pause")
    cluster.run(f"scontrol requeuehold {jobs['victim']}")
    for name, job in jobs.items():
        cluster.wait_for_state(job, "PENDING", "REQUEUE_HOLD")
        twin = cluster.submit(requests[name], user=OTHER_USER)
        if name == "victim":
            cluster.run(f"scontrol update JobId={twin} AdminComment=ticket-7")
        wait_for(lambda: whole_request(cluster, job) == whole_request(cluster, twin),
                 f"the {name} job to have its own request")
