"""Whatever runs under Slurm's backfill runs under wikisched, and its srun works.

Random requests go to wikisched first. Those that do not succeed there go to the same slurm.conf
under backfill, where none of them may succeed either. `pytest -rP` shows how many needed Slurm's
own choice of nodes; WIKISCHED_TEST_SEED tries other requests.
"""
import os
import re
import shlex

import pytest

import random_requests as made_up
from cluster import wait_for

SEED = int(os.environ.get("WIKISCHED_TEST_SEED", 1))
# Enough to meet each other, but few enough that the first of them find the cluster as it was.
WAVE = 10
# srun would give the first component's tasks to one that names none, and fail unless they happen to
# fit there.
HET_STEP = "env -u SLURM_NTASKS -u SLURM_NPROCS -u SLURM_NTASKS_PER_NODE srun --het-group=0,1"


class Side:
    """One of the two clusters, and the requests that it was given."""

    def __init__(self, make_cluster, unit, wiki2):
        self.cluster = cluster = make_cluster(
            made_up.NODES, partitions=made_up.PARTITIONS, licenses=f"{made_up.LICENSES},taken:1",
            start=False, wiki2=wiki2, scheduler=wiki2, policy="RMPOLLINTERVAL 1")
        self.version = cluster.slurm_version()
        self.has_blocks = unit == "CR_CPU" and self.version >= (24, 5)
        cluster.settings = {
            "SelectTypeParameters": f"{unit}_Memory", "AllowSpecResourcesUsage": "YES",
            "TopologyPlugin": "topology/block" if self.has_blocks else "topology/tree",
            "SchedulerParameters": "batch_sched_delay=0,bf_interval=1"}
        cluster.files = {"topology.conf": made_up.BLOCKS if self.has_blocks else made_up.TREE,
                         "gres.conf": made_up.gres_lines(cluster.dir / "devices")}
        cluster.may_shift_maps = True
        cluster.start()
        for reservation in made_up.RESERVATIONS:
            cluster.run(f"scontrol create reservation {reservation}")
        # Backfill counts no cycle while nothing could start, so one job always waits for a license.
        cluster.run("scontrol create reservation ReservationName=taken Users=nobody StartTime=now"
                    " Duration=UNLIMITED Licenses=taken Flags=LICENSE_ONLY")
        self.jobs, self.fillers = {}, [] if wiki2 else [cluster.submit("-L taken --nice=1000")]

    def fill(self):
        self.fillers += [self.cluster.running(f"-t 600 {options}") for options in made_up.FILLERS]

    def submit(self, requests):
        """Takes {number: components}, and leaves out those that Slurm rejects."""
        lines = []
        for number, components in requests.items():
            step = HET_STEP if len(components) > 1 else "srun"
            if step == "srun" and "arbitrary" in components[0]:
                step += f" {components[0]}"  # srun does not inherit the list
            script = f"timeout 40 {step} true && : >./{number}.ok"
            words = " : ".join(f"-t 2 {shlex.join(options.split())}" for options in components)
            lines.append(f"echo {number} $(sbatch --parsable -o ./{number}.out {words} "
                         f"--wrap {shlex.quote(script)} 2>/dev/null)")
        for line in self.cluster.run(["sh", "-c", "\n".join(lines)]).splitlines():
            number, *job = line.split()
            self.jobs.update({int(number): job[0]} if job else {})

    def states(self):
        return {job.split("+")[0]: state for job, state in self.cluster.queue().items()
                if job not in self.fillers}

    def passes(self):
        if self.cluster.wiki2:
            return self.cluster.query("status")["passes"]
        return int(re.findall(r"Total cycles: *(\d+)", self.cluster.run("sdiag"))[-1])

    def settle(self):
        """Waits until nothing runs, and the scheduler has had its chance with what is left."""
        while True:
            wait_for(lambda: set(self.states().values()) <= {"PENDING"}, "the jobs to end")
            left, wanted = self.states(), self.passes() + 2
            if not left:
                return
            # Backfill looks again only after a change.
            wait_for(lambda: self.passes() >= wanted or not self.cluster.wiki2 and not
                     self.cluster.succeeds("scontrol update PartitionName=batch State=UP"),
                     "two more passes")
            if self.states() == left:
                return

    def succeeded(self, number):
        return (self.cluster.out / f"{number}.ok").exists()

    def story(self, number):
        if number not in self.jobs:
            return "sbatch rejects it"
        job, output = self.jobs[number], self.cluster.out / f"{number}.out"
        if job in self.states():
            return f"job {job} waits: {self.cluster.field(job, '%r')}"
        return (f"job {job} failed on {self.cluster.cpus_of(job)}:"
                f" {output.read_text() if output.exists() else 'no output'}")


def fails_alike(ours, theirs, number, components):
    """On some nodes, Slurm's own srun fails for some requests. True if the job failed under
    wikisched, and backfill starts it on the same nodes and it fails there too."""
    job = ours.jobs.get(number)
    if len(components) > 1 or not job or job in ours.states():
        return False
    others = set(made_up.NODES) - set(ours.cluster.cpus_of(job))
    theirs.submit({-number - 1: [f"{components[0]} -x {','.join(others)}"]})
    theirs.settle()
    again = theirs.jobs.get(-number - 1)
    return (again and again not in theirs.states() and not theirs.succeeded(-number - 1)
            and theirs.cluster.cpus_of(again).keys() == ours.cluster.cpus_of(job).keys())


def compare(ours, theirs, requests):
    """Returns what went wrong under wikisched alone."""
    numbers = list(requests)
    for first in range(0, len(numbers), WAVE):
        ours.submit({number: requests[number] for number in numbers[first:first + WAVE]})
        wait_for(lambda: set(ours.states().values()) <= {"PENDING"}, "the jobs to end")
    ours.settle()
    doubtful = {number: requests[number] for number in numbers if not ours.succeeded(number)}
    theirs.submit(doubtful)
    theirs.settle()
    owed = [number for number in doubtful if theirs.succeeded(number)]
    # What Slurm accepts can depend on the running jobs, which the two sides now have in common.
    ours.submit({number: requests[number] for number in owed if number not in ours.jobs})
    try:
        wait_for(lambda: not {ours.jobs.get(number) for number in owed} & set(ours.states()),
                 "the jobs that ran under backfill", 20)
    except AssertionError:
        pass  # they are named below
    findings = [f"{' : '.join(requests[number])}: {ours.story(number)}" for number in owed
                if not ours.succeeded(number)
                and not fails_alike(ours, theirs, number, requests[number])]
    for side in (ours, theirs):
        if left := list(side.states()):
            side.cluster.cancel(*left)
    return findings


def report(ours, requests, unit):
    log = ours.cluster.log("wikisched")
    ran = [number for number in ours.jobs if ours.succeeded(number)]
    print(f"\n{unit}: {len(requests)} requests, {len(ours.jobs)} accepted, {len(ran)} ran")
    chosen = ".*chosen by Slurm"
    for kind, pattern in (("needed the fallback", f"(was refused by Slurm on [^:]*|{chosen})"),
                          ("ran on Slurm's choice", f"({chosen})")):
        events = dict(reversed(re.findall(rf"job (\d+) {pattern}", log)))
        lines = [f"{' : '.join(requests[number])}  ({job}: {found[0].split(':')[0]})"
                 for number, job in ours.jobs.items()
                 if (found := [events[part] for offset in range(len(requests[number]))
                               if (part := str(int(job) + offset)) in events])]
        print(f"{len(lines)} {kind}:", *lines, sep="\n    ")
    return ran


@pytest.mark.parametrize("count", [100, pytest.param(1668, marks=pytest.mark.long)])
@pytest.mark.parametrize("unit", ["CR_Core", "CR_CPU", "CR_Socket"])
def test_whatever_runs_under_backfill_runs_here(make_cluster, unit, count):
    ours, theirs = Side(make_cluster, unit, True), Side(make_cluster, unit, False)
    requests = dict(enumerate(made_up.requests(f"{SEED} {unit} {count}", count, ours.version,
                                               ours.has_blocks)))
    findings = []
    for first in range(0, count, batch := min(count // 2, 139)):
        if first == count // 2:
            ours.fill()
            theirs.fill()
        findings += compare(ours, theirs, {number: requests[number]
                                           for number in range(first, first + batch)})
    ran = report(ours, requests, unit)
    assert not findings, "\n".join(findings)
    assert len(ran) > count / 2, "too few of the requests are sound for the test to mean much"
    assert ours.cluster.query("status")["counters"]["rejected_plans"] == 0
    assert not re.search("is deferred|is held|keeps refusing", ours.cluster.log("wikisched"))
