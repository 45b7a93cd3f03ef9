"""Jobs that Slurm confines and tracks with cgroups. They stay inside a group of the test's own."""
import os
import tempfile
from pathlib import Path

import pytest

from cluster import wait_for
from preemption import PARTITIONS, preempting_policy

pytestmark = pytest.mark.long

# Slurm's cgroup/v2 needs systemd and the machine's own tree, so it cannot be kept apart like this.
HIERARCHIES = [Path("/sys/fs/cgroup", name) for name in ("cpuset", "freezer")]


@pytest.fixture
def groups():
    if os.cpu_count() < 2 or not all(os.access(top / "tasks", os.W_OK) for top in HIERARCHIES):
        pytest.skip("needs two CPUs, and the cpuset and freezer of cgroup v1")
    made = {top.name: Path(tempfile.mkdtemp(prefix="wikisched-", dir=top)) for top in HIERARCHIES}
    for name in ("cpuset.cpus", "cpuset.mems"):
        (made["cpuset"] / name).write_text((made["cpuset"].parent / name).read_text())
    yield made
    for group in made.values():
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


@pytest.fixture
def cluster(groups, make_cluster):
    cluster = make_cluster({"n1": "CPUs=2"}, partitions=PARTITIONS, start=False,
                           policy=preempting_policy("SUSPEND"),
                           settings={"ProctrackType": "proctrack/cgroup",
                                     "TaskPlugin": "task/cgroup"})
    for name, group in groups.items():
        cluster.run(["mount", "--bind", "--mkdir", group, cluster.dir / "cgroup" / name])
    cluster.files["cgroup.conf"] = ["CgroupPlugin=cgroup/v1", "ConstrainCores=yes",
                                    f"CgroupMountpoint={cluster.dir}/cgroup"]
    yield cluster.start()
    # A frozen process does not end with the sandbox.
    for state in groups["freezer"].rglob("freezer.state"):
        state.write_text("THAWED")


def confined(cluster, name, options=""):
    """Starts a job, and returns it with the CPUs that the kernel allows its task."""
    job = cluster.running(options, script=f"exec srun sh -c 'cat /proc/self/cpuset >{name}.set; "
                          f"grep Cpus_allowed_list /proc/self/status >{name}; exec sleep 3600'")
    found = wait_for(lambda: cluster.attempt(["cat", name]).stdout.split(), "the task to start")
    assert f"/job_{job}/" in (cluster.out / f"{name}.set").read_text()
    return job, found[1]


def test_jobs_keep_to_their_cores_and_a_victim_is_frozen_and_thawed(groups, cluster):
    def freezer(job):
        return {path.read_text().strip()
                for path in groups["freezer"].glob(f"*/*/job_{job}/step_0/freezer.state")}

    victim, victims_cpus = confined(cluster, "victim")
    other, others_cpus = confined(cluster, "other", "-p plain")
    assert victims_cpus.isdigit() and others_cpus.isdigit() and victims_cpus != others_cpus

    urgent, urgents_cpus = confined(cluster, "urgent", "-p urgent")
    assert urgents_cpus == victims_cpus
    wait_for(lambda: freezer(victim) == {"FROZEN"}, "the victim to be frozen")
    assert freezer(other) == {"THAWED"}
    cluster.cancel(urgent)
    wait_for(lambda: freezer(victim) == {"THAWED"}, "the victim to be thawed")
    cluster.cancel()
